#include "core/knn.h"

#include "core/transfer.h"
#include "cuda/kmeans.h"

enum { THREADS = 128 };

static cs_filter_shape shape_for(const cs_knn_points *points) {
  return cs_filter_shape_for(points->exact.rows, points->exact.cols);
}

static cs_status sketch(cs_device *device, const cs_kmeans_frame *frame, cs_knn_points *points) {
  cs_filter_job product;
  cs_points like = {.frame = frame, .x = points->exact};
  CS_TRY(cs_cuda_sketch_centres(device, &like, points->exact, shape_for(points), &product));
  points->values.u16 = (uint16_t *)product.centres;
  points->bias = product.bias;
  points->tiles = product.tiles;

  uint32_t bits[3] = {0};
  cs_array bounds = cs_host_array(product.bounds, CS_I32, 3, 1);
  bounds.on_host = false;
  CS_TRY(cs_copy(device, cs_host_array(bits, CS_I32, 3, 1), bounds));
  bits[0] = ~bits[0];
  memcpy(&points->bounds, bits, sizeof points->bounds);
  return CS_OK;
}

static cs_status search(cs_device *device, const cs_points *queries, const cs_knn_points *points,
                        const cs_knn_job *job) {
  cs_filter_shape shape = shape_for(points);
  int bits = cs_type_bits(queries->x.type);
  cs_function minima, limits, list, measure;
  CS_TRY(cs_filter_function(device, "knn_filter.cu", "find_minima", shape, &minima));
  CS_TRY(cs_filter_function(device, "knn_filter.cu", "list_candidates", shape, &list));
  CS_TRY(cs_cuda_function(device, &limits, "knn.cu", "set_limits", "-DCS_BITS=%d", bits));
  CS_TRY(cs_cuda_function(device, &measure, "knn.cu", "measure_candidates", "-DCS_BITS=%d", bits));

  cs_filter_job product = {.count = job->count,
                           .slabs = (int32_t)cs_ceil_div(job->dim, shape.slab),
                           .tiles = (int32_t)points->tiles,
                           .rows = queries->sketch.data.u16,
                           .centres = points->values.u16,
                           .bias = points->bias};
  int64_t blocks = cs_ceil_div(job->count, CS_FILTER_THREADS / 2 * shape.row_tiles);
  int64_t ranges = cs_ceil_div(8 * points->tiles, CS_KNN_LONGEST_RANGE);
  cs_grid warps = cs_grid_of(cs_ceil_div(32 * job->count, THREADS), THREADS, 0);
  CS_TRY(CS_LAUNCH(device, minima, cs_grid_of(blocks * job->ranges, CS_FILTER_THREADS, 0), &product,
                   job));
  CS_TRY(CS_LAUNCH(device, limits, warps, job));
  CS_TRY(CS_LAUNCH(device, list, cs_grid_of(blocks * ranges, CS_FILTER_THREADS, 0), &product, job));
  return CS_LAUNCH(device, measure, warps, job, &queries->x.data, &points->exact.data);
}

const cs_knn_ops cs_cuda_knn = {.sketch = sketch, .search = search};
