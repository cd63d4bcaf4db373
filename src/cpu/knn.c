#include "cpu/knn.h"

#include "core/scope.h"
#include "core/threads.h"
#include "cpu/kernel.h"

enum { BATCH = 32 }; // candidates that are measured at once

static cs_status sketch(cs_device *device, const cs_kmeans_frame *frame, cs_knn_points *points) {
  (void)device;
  cs_sketched_centres sketched;
  CS_TRY(cs_cpu_sketch_centres(frame, points->exact, &sketched));
  points->values.f32 = (float *)sketched.values;
  points->bias = sketched.bias;
  points->tiles = sketched.tiles;
  points->bounds = sketched.bounds;
  return CS_OK;
}

static void set_limit(const cs_knn_job *job, int64_t query) {
  cs_row_state heap = cs_knn_empty_heap(job, query);
  const float *minima = job->minima + query * cs_knn_groups(job);
  for (int64_t i = 0; i < cs_knn_groups(job); i++)
    cs_heap_offer(heap, job->k, (cs_neighbour){minima[i], (double)i});
  cs_knn_set_limit(job, query, (float)*heap.first);
}

static void copy_to_row(cs_array to, int64_t row, cs_array column) {
  if (to.type == CS_F64)
    for (int64_t j = 0; j < to.cols; j++) to.data.f64[j * to.stride + row] = column.data.f64[j];
  else
    for (int64_t j = 0; j < to.cols; j++) to.data.f32[j * to.stride + row] = column.data.f32[j];
}

// The distances from `query`, a column, to the rows of `batch`.
static cs_pairs pairs_of(cs_array query, cs_array batch) {
  return (cs_pairs){
      .kernel = {.shape = CS_SHAPE_DISTANCE, .scale = 1, .groups = 1, .ends = {(int)query.rows}},
      .x = cs_reshape(query, 1, query.rows),
      .y = batch,
      .reduction = CS_REDUCE_STORE};
}

// The direct search's own loops measure, so that the sums round alike. `work` holds a batch, its
// distances, and what those loops need.
static void measure_candidates(const cs_knn_job *job, int64_t query, cs_array queries,
                               cs_array points, cs_array work) {
  cs_row_state heap = cs_knn_empty_heap(job, query);
  cs_array batch = cs_reshape(work, BATCH, job->dim), out = cs_rows(work, cs_length(batch), BATCH);
  for (int64_t first = 0; first < job->listed[query]; first += BATCH) {
    const int32_t *list = job->candidates + query * job->capacity + first;
    int64_t count = cs_min(BATCH, job->listed[query] - first);
    for (int64_t i = 0; i < count; i++) copy_to_row(batch, i, cs_cols(points, list[i], 1));
    cs_pairs_task task = {pairs_of(cs_cols(queries, query, 1), cs_rows(batch, 0, count)), 0, out,
                          cs_rows(out, BATCH, 0).data};
    CS_PICK(cs_pairs, work.type)->run(&task);
    for (int64_t i = 0; i < count; i++) {
      double value = out.type == CS_F64 ? out.data.f64[i] : out.data.f32[i];
      cs_heap_offer(heap, job->k,
                    (cs_neighbour){value, (double)cs_shuffled(job->shuffle, list[i])});
    }
  }
  cs_heap_sort(heap, job->k);
}

static cs_status search(cs_device *device, const cs_points *queries, const cs_knn_points *points,
                        const cs_knn_job *job) {
  (void)device;
  const cs_knn_loops *loops = CS_PICK(cs_knn, CS_F32);
  cs_sketched_centres sketched = {points->tiles, points->values.f32, points->bias, points->bounds};
  int threads = (int)cs_min(cs_threads(), cs_ceil_div(job->count, CS_SKETCH_PANEL));
  cs_array x = queries->x, work;
  cs_pairs like = pairs_of(x, x);
  int64_t elements = BATCH * (job->dim + 1) + CS_PICK(cs_pairs, x.type)->work_elements(&like);
  CS_TRY(cs_host_scratch(x.type, elements, threads, &work));
  CS_OMP(parallel for num_threads(threads) schedule(dynamic))
  for (int64_t top = 0; top < job->count; top += CS_SKETCH_PANEL) {
    const float *panel = queries->sketch.data.f32 + top * job->dim;
    int64_t end = cs_min(top + CS_SKETCH_PANEL, job->count);
    loops->find_minima(job, top, panel, &sketched);
    for (int64_t query = top; query < end; query++) set_limit(job, query);
    loops->list_candidates(job, top, panel, &sketched);
    for (int64_t query = top; query < end; query++)
      if (cs_knn_is_certain(job, job->listed[query]))
        measure_candidates(job, query, x, points->exact, cs_cols(work, cs_thread_index(), 1));
  }
  return CS_OK;
}

const cs_knn_ops cs_cpu_knn = {.sketch = sketch, .search = search};
