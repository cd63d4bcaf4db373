// Brings the data of a clustering to the device, and walks over them.
#include "methods/kmeans_data.h"

#include "core/chunks.h"
#include "core/host.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/threads.h"
#include "core/transfer.h"

enum { PORT_X, PORT_WEIGHTS, PORT_PARENTS, PORT_LABELS, PORT_DISTANCES };

int64_t cs_spare_bytes(const cs_cluster_data *data) {
  return cs_max(0, data->most_bytes - data->device->used);
}

static int64_t point_bytes(const cs_cluster_data *data, bool sketched) {
  return data->dim * cs_type_size(data->input.type) +
         (sketched ? data->ops->sketch_bytes(data->dim) + 8 : 0);
}

int64_t cs_cluster_row_bytes(const cs_cluster_data *data) {
  return point_bytes(data, data->sketched) + 24; // a label, a parent, a distance and a weight
}

static cs_status add_sketch(const cs_cluster_data *data, cs_points *points) {
  int64_t padded = cs_round_up(points->run.count, CS_SKETCH_PANEL);
  CS_TRY(
      cs_scratch(data->device, CS_U8, data->ops->sketch_bytes(data->dim), padded, &points->sketch));
  return cs_scratch(data->device, CS_F32, 2, padded, &points->lengths);
}

static cs_status sketch_block(const cs_cluster_data *data, const cs_row_block *block,
                              const void *state) {
  (void)state;
  return data->ops->sketch(data->device, &block->points);
}

// Completes data whose rows are on the device.
static cs_status hold(cs_cluster_data *data, cs_array x, cs_array weights) {
  data->points = (cs_points){
      .frame = &data->frame, .run = {0, data->rows, data->dim, weights.data.f64}, .x = x};
  CS_TRY(cs_scratch(data->device, CS_I32, data->rows, 1, &data->labels));
  CS_TRY(cs_scratch(data->device, CS_F64, data->rows, 1, &data->distances));
  if (!data->sketched) return CS_OK;
  CS_TRY(add_sketch(data, &data->points));
  return cs_run_sweep(data, (cs_sweep){.centres = 1, .work = sketch_block});
}

static cs_port source_port(const cs_cluster_data *data) {
  const cs_cluster_input *input = &data->input;
  return (cs_port){input->x, input->type, .centre = data->shifted ? data->shift : NULL};
}

static cs_status load_chunk(cs_device *device, const cs_chunk *chunk, void *state) {
  const cs_cluster_data *data = state;
  return data->ops->load(device, chunk->in[0], cs_cols(data->points.x, chunk->first, chunk->count));
}

static cs_status load_all(cs_cluster_data *data) {
  CS_TRY(cs_scratch(data->device, data->input.type, data->dim, data->rows, &data->points.x));
  cs_chunk_job job = {.items = data->rows,
                      .most_items = cs_ceil_div(1 << 28, data->dim),
                      .quiet = true,
                      .in = {source_port(data)},
                      .work = load_chunk,
                      .state = data};
  CS_TRY(cs_run_chunks(data->device, &job));
  cs_array weights = data->input.weights;
  if (weights.data.raw) CS_TRY(cs_fetch(data->device, weights, CS_F64, NULL, &weights));
  return hold(data, data->points.x, weights);
}

static cs_status host_zeros(cs_type type, int64_t rows, cs_array *out) {
  CS_TRY(cs_host_scratch(type, rows, 1, out));
  memset(out->data.raw, 0, (size_t)cs_bytes(*out));
  return CS_OK;
}

// A quarter of the memory is left for centres, sums and each sweep's own needs.
static bool fits(const cs_cluster_data *data) {
  return data->rows * cs_cluster_row_bytes(data) < cs_spare_bytes(data) / 4 * 3;
}

cs_status cs_open_cluster_data(cs_device *device, const cs_cluster_input *input, cs_data_use use,
                               cs_cluster_data *data) {
  *data = (cs_cluster_data){.device = device,
                            .ops = CS_OPS(device, kmeans),
                            .input = *input,
                            .rows = input->x.rows,
                            .dim = input->x.cols,
                            .sketched = input->x.cols > CS_GRID_DIMS && use != CS_FOR_TREE,
                            .streamed = true,
                            .quiet = use != CS_FOR_ONE_SWEEP};
  CS_TRY(cs_make_frame(data));
  data->most_bytes = device->used + cs_memory_available(device);
  if (use == CS_FOR_ONE_SWEEP) return CS_OK;
  if (!fits(data)) {
    CS_TRY(cs_host.collect(true));
    data->most_bytes = device->used + cs_memory_available(device);
  }
  if (fits(data)) {
    data->streamed = false;
    CS_TRY(load_all(data));
    return use == CS_FOR_TREE ? cs_scratch_zeros(device, CS_I32, data->rows, 1, &data->parents)
                              : CS_OK;
  }
  // Each iteration reads and writes the labels, so they stay if they take little room.
  if (4 * data->rows < cs_spare_bytes(data) / 8)
    CS_TRY(cs_scratch_zeros(device, CS_I32, data->rows, 1, &data->labels));
  else
    CS_TRY(host_zeros(CS_I32, data->rows, &data->labels));
  CS_TRY(host_zeros(CS_F64, data->rows, &data->distances));
  return use == CS_FOR_TREE ? host_zeros(CS_I32, data->rows, &data->parents) : CS_OK;
}

cs_status cs_open_cluster_sample(const cs_cluster_data *whole, cs_array x, cs_array weights,
                                 cs_cluster_data *data) {
  *data = *whole;
  data->rows = x.cols;
  data->streamed = false;
  return hold(data, x, weights);
}

static bool uses_sketch(const cs_cluster_data *data, cs_sweep sweep) {
  return (sweep.needs & CS_SEARCHES) && data->sketched;
}

// What a search takes for each row: its answer, and its record as a close call.
static int64_t search_bytes(const cs_cluster_data *data, cs_sweep sweep) {
  bool marks = uses_sketch(data, sweep) && !cs_is_cpu(data->device);
  return 4 + (marks ? 8 + 16 * cs_ceil_div(sweep.centres, 128) : 0);
}

// As many rows as take well under a second, and little memory.
static int64_t slice_rows(const cs_cluster_data *data, cs_sweep sweep) {
  double products = (double)sweep.centres * (double)cs_max(data->dim, 8); // for each row
  bool searches = sweep.needs & CS_SEARCHES;
  // A search multiplies in single or half precision; other sweeps add doubles into tallies.
  double budget = searches ? cs_threaded_slice_work(data->device, CS_F32) / 2
                           : cs_threaded_slice_work(data->device, CS_F64) / 32;
  int64_t least = CS_SKETCH_PANEL;
  if (cs_is_cpu(data->device)) {
    least *= cs_threads();
    // A grid costs too much to make for each slice, so the CPU's search polls by itself.
    if (searches && !data->sketched) products = 100;
  }
  int64_t rows = cs_max((int64_t)(budget / products), least);
  int64_t room = cs_min(1 << 30, cs_spare_bytes(data) / 2);
  rows = cs_min(cs_min(rows, room / search_bytes(data, sweep)), cs_host.chunk_items);
  return cs_max(rows / CS_SKETCH_PANEL, 1) * CS_SKETCH_PANEL;
}

static cs_row_block held_block(const cs_cluster_data *data, int64_t first, int64_t count) {
  cs_row_block block = {data->points, data->labels.data.i32 + first,
                        data->distances.data.f64 + first,
                        data->parents.data.raw ? data->parents.data.i32 + first : NULL};
  cs_points *points = &block.points;
  points->run.first = first;
  points->run.count = count;
  if (points->run.weights) points->run.weights += first;
  points->x = cs_cols(points->x, first, count);
  if (!data->sketched) return block;
  points->sketch = cs_cols(points->sketch, first, count);
  points->lengths = cs_cols(points->lengths, first, count);
  return block;
}

typedef struct {
  const cs_cluster_data *data;
  cs_sweep sweep;
} streamed_sweep;

// Where a sweep finds an array that it reads, writes or both.
static cs_status take_port(cs_device *device, const cs_chunk *chunk, int port, cs_pointer *data) {
  cs_array in = chunk->in[port], out = chunk->out[port];
  *data = out.data.raw ? out.data : in.data;
  return in.data.raw && in.data.raw != data->raw ? cs_copy(device, out, in) : CS_OK;
}

static cs_status work_on_chunk(cs_device *device, const cs_chunk *chunk, void *state) {
  const cs_cluster_data *data = ((streamed_sweep *)state)->data;
  cs_sweep sweep = ((streamed_sweep *)state)->sweep;
  cs_pointer labels, distances;
  CS_TRY(take_port(device, chunk, PORT_LABELS, &labels));
  CS_TRY(take_port(device, chunk, PORT_DISTANCES, &distances));
  cs_row_run run = {data->first + chunk->first, chunk->count, data->dim,
                    chunk->in[PORT_WEIGHTS].data.f64};
  cs_row_block block = {{.frame = &data->frame, .run = run, .x.type = data->input.type},
                        labels.i32,
                        distances.f64,
                        chunk->in[PORT_PARENTS].data.i32};
  if (sweep.needs & CS_NEEDS_ROWS) {
    CS_TRY(cs_scratch(device, data->input.type, data->dim, chunk->count, &block.points.x));
    CS_TRY(data->ops->load(device, chunk->in[PORT_X], block.points.x));
  }
  if (uses_sketch(data, sweep)) {
    CS_TRY(add_sketch(data, &block.points));
    CS_TRY(data->ops->sketch(device, &block.points));
  }
  return sweep.work(data, &block, sweep.state);
}

static cs_port port_if(int needed, cs_array array) {
  return needed ? (cs_port){.array = array, .type = array.type} : (cs_port){0};
}

static cs_status stream(const cs_cluster_data *data, cs_sweep sweep) {
  streamed_sweep state = {data, sweep};
  cs_chunk_job job = {
      .items = data->rows,
      .most_items = slice_rows(data, sweep),
      .work_bytes = point_bytes(data, uses_sketch(data, sweep)) + search_bytes(data, sweep),
      .quiet = data->quiet,
      .in = {[PORT_X] = sweep.needs & CS_NEEDS_ROWS ? source_port(data) : (cs_port){.centre = NULL},
             [PORT_WEIGHTS] = {data->input.weights, CS_F64},
             [PORT_PARENTS] = {data->parents, CS_I32},
             [PORT_LABELS] = port_if(sweep.needs & CS_READS_LABELS, data->labels),
             [PORT_DISTANCES] = port_if(sweep.needs & CS_READS_DISTANCES, data->distances)},
      .out = {[PORT_LABELS] = port_if(sweep.needs & CS_WRITES_LABELS, data->labels),
              [PORT_DISTANCES] = port_if(sweep.needs & CS_WRITES_DISTANCES, data->distances)},
      .work = work_on_chunk,
      .state = &state};
  return cs_run_chunks(data->device, &job);
}

cs_status cs_run_sweep(const cs_cluster_data *data, cs_sweep sweep) {
  CS_TRY(cs_progress(data->done));
  if (data->streamed) return stream(data, sweep);
  int64_t slice = slice_rows(data, sweep);
  for (int64_t first = 0; first < data->rows; first += slice) {
    if (first > 0) {
      CS_TRY(cs_synchronize(data->device));
      CS_TRY(cs_progress(data->done));
    }
    cs_scope scope = cs_scope_open();
    cs_row_block block = held_block(data, first, cs_min(slice, data->rows - first));
    CS_TRY(sweep.work(data, &block, sweep.state));
    cs_scope_close(scope);
  }
  return CS_OK;
}
