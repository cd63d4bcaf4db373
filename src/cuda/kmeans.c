#include "cuda/kmeans.h"

#include "core/scope.h"
#include "core/transfer.h"

enum { THREADS = 256, MOST_HELD_SLABS = 4 };
// The sums of a strip of columns and the list of its rows fill at most 44 KiB of shared memory.
enum { STRIP = 32, STRIP_ROWS = 2048, MOST_STRIP_CLUSTERS = 48 };

static cs_status find(cs_device *device, const char *name, cs_type type, cs_function *out) {
  return cs_cuda_function(device, out, "kmeans.cu", name, "-DCS_BITS=%d", cs_type_bits(type));
}

static int power_of_two(int64_t at_least, int at_most) {
  int power = 1;
  while (power < at_least && power < at_most) power *= 2;
  return power;
}

// The lanes that share a row.
static int team_size(const cs_points *points) { return power_of_two(points->run.dim / 4, 32); }

static cs_grid teams_over(cs_device *device, int64_t items, int team) {
  return cs_grid_over(device, items * team, THREADS);
}

static cs_status load(cs_device *device, cs_array from, cs_array to) {
  cs_function function;
  CS_TRY(find(device, "load", to.type, &function));
  int width = power_of_two(from.cols, 32);
  int64_t tiles = cs_ceil_div(from.rows, 1024 / width) * cs_ceil_div(from.cols, width);
  return CS_LAUNCH(device, function, cs_grid_of(tiles, THREADS, 0), &from.data, &from.stride,
                   &from.rows, &from.cols, &width, &to.data);
}

// Narrow slabs serve where they save padding, and so few that a warp holds them all.
static int slab_width(int64_t dim) { return dim <= 16 || (dim > 32 && dim <= 48) ? 16 : 32; }
static int sketch_width(int64_t dim) { return (int)cs_round_up(dim, slab_width(dim)); }
static int64_t sketch_bytes(int64_t dim) { return 2 * (int64_t)sketch_width(dim); }

static cs_status find_sketcher(cs_device *device, const char *name, cs_type type,
                               cs_function *out) {
  return cs_cuda_function(device, out, "kmeans_sketch.cu", name, "-DCS_BITS=%d",
                          cs_type_bits(type));
}

static cs_status sketch(cs_device *device, const cs_points *points) {
  cs_function function;
  CS_TRY(find_sketcher(device, "sketch_rows", points->x.type, &function));
  int team = team_size(points), width = sketch_width(points->run.dim);
  return CS_LAUNCH(device, function, teams_over(device, points->run.count, team), &points->x.data,
                   &points->run, &team, &points->frame->mean, &points->frame->sketch_scale, &width,
                   &points->sketch.data, &points->lengths.data);
}

static cs_status nearest_by_grid(cs_device *device, const cs_points *points,
                                 const cs_centre_grid *grid, int32_t *nearest) {
  int dim = (int)points->run.dim, bits = cs_type_bits(points->x.type);
  cs_function list, look_up;
  CS_TRY(cs_cuda_function(device, &list, "kmeans_grid.cu", "list_centres", "-DCS_BITS=%d -DDIM=%d",
                          bits, dim));
  CS_TRY(cs_cuda_function(device, &look_up, "kmeans_grid.cu", "look_up", "-DCS_BITS=%d -DDIM=%d",
                          bits, dim));
  CS_TRY(CS_LAUNCH(device, list, cs_grid_of(cs_grid_power(grid->blocks, dim), CS_GRID_BLOCK, 0),
                   grid));
  return CS_LAUNCH(device, look_up, cs_grid_over(device, points->run.count, THREADS),
                   &points->x.data, &points->run.count, grid, &nearest);
}

cs_filter_shape cs_filter_shape_for(int64_t dim, int64_t k) {
  int slab = slab_width(dim), slabs = sketch_width(dim) / slab;
  if (slabs <= MOST_HELD_SLABS) return (cs_filter_shape){slab, slabs, 4, 1, false};
  return (cs_filter_shape){slab, 0, 2, k <= 32 ? 4 : 8, k <= 64};
}

cs_status cs_filter_function(cs_device *device, const char *file, const char *name,
                             cs_filter_shape shape, cs_function *out) {
  return cs_cuda_function(
      device, out, file, name, "-DSLAB=%d -DHELD=%d -DROW_TILES=%d -DCENTRE_TILES=%d -DAT_ONCE=%d",
      shape.slab, shape.held, shape.row_tiles, shape.centre_tiles, shape.at_once);
}

cs_status cs_cuda_sketch_centres(cs_device *device, const cs_points *points, cs_array centres,
                                 cs_filter_shape shape, cs_filter_job *job) {
  int k = (int)centres.cols, width = sketch_width(centres.rows);
  job->slabs = width / shape.slab;
  job->tiles = (int32_t)cs_round_up(cs_ceil_div(k, 8), shape.centre_tiles);
  int64_t places = 8 * ((int64_t)job->tiles + 1);
  cs_array sketched, bias, counters;
  CS_TRY(cs_scratch(device, CS_U16, width, places, &sketched));
  CS_TRY(cs_scratch(device, CS_F32, places, 1, &bias));
  CS_TRY(cs_scratch_zeros(device, CS_I32, 4, 1, &counters));
  job->centres = sketched.data.u16;
  job->bias = bias.data.f32;
  job->bounds = counters.data.raw;
  job->close_count = counters.data.i32 + 3;

  cs_function function;
  const char *name = centres.type == CS_F64 ? "sketch_double_centres" : "sketch_float_centres";
  CS_TRY(find_sketcher(device, name, points->x.type, &function));
  cs_grid grid = cs_grid_of(places, (int)cs_max(32, power_of_two(width / 2, THREADS)), 0);
  return CS_LAUNCH(device, function, grid, &centres.data, &k, &centres.rows, &points->frame->mean,
                   &points->frame->sketch_scale, &width, &shape.slab, &sketched.data, &bias.data,
                   &counters.data);
}

static cs_status nearest_by_sketch(cs_device *device, const cs_points *points, cs_array centres,
                                   int32_t *nearest, int32_t *second) {
  int64_t rows = points->run.count;
  int k = (int)centres.cols, team = team_size(points);
  cs_filter_shape shape = cs_filter_shape_for(centres.rows, k);
  cs_array close, marks;
  CS_TRY(cs_scratch(device, CS_I32, rows, 2, &close));
  CS_TRY(cs_scratch(device, CS_I32, 4 * cs_ceil_div(k, 128), rows, &marks));
  cs_filter_job job = {.count = rows,
                       .rows = points->sketch.data.u16,
                       .lengths = points->lengths.data.f32,
                       .nearest = nearest,
                       .close_rows = close.data.i32,
                       .limits = close.data.f32 + rows,
                       .marks = marks.data.raw,
                       .wants_two = second != NULL};
  CS_TRY(cs_cuda_sketch_centres(device, points, centres, shape, &job));

  cs_function rank, mark, recheck;
  CS_TRY(cs_filter_function(device, "kmeans_filter.cu", "rank", shape, &rank));
  CS_TRY(cs_filter_function(device, "kmeans_filter.cu", "mark", shape, &mark));
  CS_TRY(find(device, "recheck", points->x.type, &recheck));
  int64_t blocks = cs_ceil_div(rows, CS_FILTER_THREADS / 2 * shape.row_tiles);
  CS_TRY(CS_LAUNCH(device, rank, cs_grid_of(blocks, CS_FILTER_THREADS, 0), &job));
  // Only the card knows how many calls are close, so these two stride over them.
  blocks = cs_min(blocks * cs_ceil_div(k, 128), 8 * cs_cuda(device)->multiprocessors);
  if (!shape.at_once)
    CS_TRY(CS_LAUNCH(device, mark, cs_grid_of(blocks, CS_FILTER_THREADS, 0), &job));
  return CS_LAUNCH(device, recheck, teams_over(device, cs_ceil_div(rows, 8), team), &points->x.data,
                   &points->run, &team, &centres.data, &k, &job.close_count, &job.close_rows,
                   &job.marks, &nearest, &second);
}

static cs_status nearest_child(cs_device *device, const cs_points *points, cs_array centres,
                               const int32_t *parents, int64_t branching, int32_t *nearest) {
  cs_function function;
  CS_TRY(find(device, "nearest_child", points->x.type, &function));
  int team = team_size(points), children = (int)branching;
  return CS_LAUNCH(device, function, teams_over(device, points->run.count, team), &points->x.data,
                   &points->run, &team, &centres.data, &parents, &children, &nearest);
}

static cs_status find_summer(cs_device *device, const char *name, cs_type type, cs_function *out) {
  return cs_cuda_function(device, out, "kmeans_sums.cu", name, "-DCS_BITS=%d", cs_type_bits(type));
}

static cs_status move_strips(cs_device *device, const cs_points *points, int k,
                             const int32_t *nearest, int32_t *labels, bool fresh, cs_tally sums) {
  cs_function function;
  CS_TRY(find_summer(device, "move_strips", points->x.type, &function));
  int64_t rows = points->run.count;
  int span = STRIP_ROWS;
  cs_grid grid = cs_grid_of(cs_ceil_div(rows, span) * (points->run.dim / STRIP + 1), THREADS,
                            8 * CS_LIMBS * STRIP * k + 4 * span);
  CS_TRY(CS_LAUNCH(device, function, grid, &points->x.data, &points->run, &k, &span,
                   &points->frame->unit, &nearest, &labels, &fresh, &sums));
  CS_CUDA(device, cudaMemcpyAsync(labels, nearest, (size_t)rows * sizeof *labels,
                                  cudaMemcpyDeviceToDevice, cs_stream(device)));
  return CS_OK;
}

static cs_status move(cs_device *device, const cs_points *points, const int32_t *nearest,
                      int32_t *labels, bool fresh, cs_tally sums) {
  int64_t k = sums.cells / (points->run.dim + 1);
  if (k <= MOST_STRIP_CLUSTERS && points->run.dim >= 2 * STRIP)
    return move_strips(device, points, (int)k, nearest, labels, fresh, sums);
  cs_function function;
  CS_TRY(find_summer(device, "move", points->x.type, &function));
  int team = power_of_two(cs_max(points->run.dim / 2, 4), 32);
  int span = points->run.dim > 256 ? 32 : THREADS;
  return CS_LAUNCH(device, function, cs_grid_of(cs_ceil_div(points->run.count, span), THREADS, 0),
                   &points->x.data, &points->run, &team, &span, &points->frame->unit, &nearest,
                   &labels, &fresh, &sums);
}

// total() and average() read no data, so either precision's build serves.
static cs_status total(cs_device *device, cs_tally tally, double *totals) {
  cs_function function;
  CS_TRY(find_summer(device, "total", CS_F64, &function));
  return CS_LAUNCH(device, function, cs_grid_over(device, tally.cells, 64), &tally, &totals);
}

static cs_status average(cs_device *device, const cs_kmeans_frame *frame, const double *totals,
                         cs_array centres, cs_array means, double *report) {
  cs_function function;
  CS_TRY(find_summer(device, "average", CS_F64, &function));
  cs_grid grid = cs_grid_of(centres.cols, (int)cs_max(32, power_of_two(centres.rows, THREADS)), 0);
  return CS_LAUNCH(device, function, grid, &totals, &centres.rows, &frame->unit, &frame->limb,
                   &frame->mean, &centres.data, &means.data, &report);
}

static cs_status measure_in_single(cs_device *device, const cs_points *points,
                                   const cs_measurement *job) {
  cs_scope scope = cs_scope_open();
  cs_function function;
  cs_array rounded;
  CS_TRY(find(device, "measure_in_single", CS_F32, &function));
  CS_TRY(cs_clone(device, job->centres, CS_F32, &rounded));
  int team = team_size(points), k = (int)job->centres.cols;
  CS_TRY(CS_LAUNCH(device, function, teams_over(device, points->run.count, team), &points->x.data,
                   &points->run, &team, &job->mode, &job->centres.data, &rounded.data, &k,
                   &job->labels, &job->distances, &points->frame->square_unit, &job->tally));
  cs_scope_close(scope);
  return CS_OK;
}

static cs_status measure(cs_device *device, const cs_points *points, const cs_measurement *job) {
  if (job->mode != CS_MEASURE_SET && points->x.type == CS_F32 && !cs_has_fast_doubles(device))
    return measure_in_single(device, points, job);
  cs_function function;
  CS_TRY(find(device, "measure", points->x.type, &function));
  int team = team_size(points), k = (int)job->centres.cols;
  return CS_LAUNCH(device, function, teams_over(device, points->run.count, team), &points->x.data,
                   &points->run, &team, &job->mode, &job->centres.data, &k, &job->labels,
                   &job->distances, &points->frame->square_unit, &job->tally);
}

static cs_status place_bids(cs_device *device, const cs_points *points, const double *distances,
                            const int32_t *buckets, cs_sampling rules, uint64_t *bids) {
  cs_function function;
  CS_TRY(find(device, "place_bids", points->x.type, &function));
  // With several rows a thread, most meet a bid that spares them the atomic operation.
  return CS_LAUNCH(device, function,
                   cs_grid_over(device, cs_ceil_div(points->run.count, 8), THREADS), &points->run,
                   &distances, &buckets, &rules, &bids);
}

static cs_status gather(cs_device *device, const cs_points *points, const double *distances,
                        const uint64_t *bids, cs_array out, double *details) {
  cs_function function;
  CS_TRY(find(device, "gather", points->x.type, &function));
  int team = team_size(points);
  return CS_LAUNCH(device, function, teams_over(device, out.cols, team), &points->x.data,
                   &points->run, &team, &distances, &bids, &out.cols, &out.data, &details);
}

const cs_kmeans_ops cs_cuda_kmeans = {.sketch_bytes = sketch_bytes,
                                      .load = load,
                                      .sketch = sketch,
                                      .nearest_by_grid = nearest_by_grid,
                                      .nearest_by_sketch = nearest_by_sketch,
                                      .nearest_child = nearest_child,
                                      .move = move,
                                      .total = total,
                                      .average = average,
                                      .measure = measure,
                                      .place_bids = place_bids,
                                      .gather = gather};
