#include "cpu/kmeans.h"

#include "core/host.h"
#include "core/scope.h"
#include "core/threads.h"

enum { BLOCK = 4 * CS_SKETCH_PANEL, GRAIN = 1 << 16 };

// Threads take blocks of rows, from `first` to end_of(first).
#define FOR_BLOCKS(first, rows, threads)                                                           \
  CS_OMP(parallel for num_threads(threads) schedule(guided))                                       \
  for (int64_t first = 0; first < (rows); first += BLOCK) // NOLINT(bugprone-macro-parentheses)

static int64_t end_of(const cs_points *points, int64_t first) {
  return cs_min(first + BLOCK, points->run.count);
}

static const cs_kmeans_loops *loops_for(const cs_points *points) {
  return CS_PICK(cs_kmeans, points->x.type);
}

// For a sweep that reads each row `times` over.
static int threads_for(const cs_points *points, int64_t times) {
  return cs_threads_for(points->run.count * (points->run.dim + 8) * times, GRAIN);
}

static int64_t sketch_bytes(int64_t dim) { return dim * (int64_t)sizeof(float); }

static cs_status load(cs_device *device, cs_array from, cs_array to) {
  (void)device;
  const cs_kmeans_loops *loops = CS_PICK(cs_kmeans, to.type);
  FOR_BLOCKS(first, from.rows, cs_threads_for(cs_length(from), GRAIN)) {
    loops->load(from, to, first, cs_min(first + BLOCK, from.rows));
  }
  return CS_OK;
}

static cs_status sketch(cs_device *device, const cs_points *points) {
  (void)device;
  const cs_kmeans_loops *loops = loops_for(points);
  FOR_BLOCKS(first, points->run.count, threads_for(points, 1)) {
    loops->sketch(points, first, end_of(points, first));
  }
  return CS_OK;
}

// `list` has room for all centres.
static void list_block(const cs_centre_grid *grid, int dim, int32_t block, int32_t *list) {
  cs_box box = cs_grid_box(grid, dim, block, -1);
  int32_t anchor = cs_box_anchor(grid, dim, &box, NULL, grid->k);
  int32_t count = cs_box_filter(grid, dim, &box, anchor, NULL, grid->k, list);
  for (int32_t cell = 0; cell < cs_grid_power(grid->side, dim); cell++)
    cs_grid_fill(grid, dim, block, cell, list, count);
}

// Slices are cut for the worst case, where each cell and each row meets every centre.
static cs_status nearest_by_grid(cs_device *device, const cs_points *points,
                                 const cs_centre_grid *grid, int32_t *nearest) {
  (void)device;
  int dim = (int)points->run.dim, threads = threads_for(points, 2);
  int64_t blocks = cs_grid_power(grid->blocks, dim),
          slice = threads * cs_ceil_div(1 << 18, grid->k);
  cs_array lists;
  CS_TRY(cs_host_scratch(CS_I32, grid->k, threads, &lists));
  for (int64_t start = 0; start < blocks; start += slice) {
    CS_OMP(parallel for num_threads(threads) schedule(dynamic))
    for (int64_t block = start; block < cs_min(start + slice, blocks); block++)
      list_block(grid, dim, (int32_t)block, cs_cols(lists, cs_thread_index(), 1).data.i32);
    CS_TRY(cs_poll());
  }
  const cs_kmeans_loops *loops = loops_for(points);
  slice *= 4 * BLOCK;
  for (int64_t start = 0; start < points->run.count; start += slice) {
    FOR_BLOCKS(first, cs_min(slice, points->run.count - start), threads) {
      loops->look_up(points, start + first, end_of(points, start + first), grid, nearest);
    }
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

cs_status cs_cpu_sketch_centres(const cs_kmeans_frame *frame, cs_array centres,
                                cs_sketched_centres *out) {
  int64_t dim = centres.rows, k = centres.cols, places = cs_round_up(k, CS_CENTRE_TILE);
  cs_array values, bias;
  CS_TRY(cs_host_scratch(CS_F32, dim, places, &values));
  CS_TRY(cs_host_scratch(CS_F32, places, 1, &bias));
  double least = INFINITY, most = 0;
  CS_OMP(parallel for num_threads(cs_threads_for(dim * k, GRAIN)) reduction(min : least)
             reduction(max : most))
  for (int64_t j = 0; j < places; j++) {
    int64_t within = j % CS_CENTRE_TILE;
    float *to = values.data.f32 + (j - within) * dim + within;
    double squares = 0;
    for (int64_t col = 0; col < dim; col++) {
      int64_t at = j * dim + col;
      double value = 0;
      if (j < k)
        value = frame->mean[col] -
                (centres.type == CS_F64 ? centres.data.f64[at] : centres.data.f32[at]);
      value *= frame->sketch_scale;
      squares += value * value;
      to[col * CS_CENTRE_TILE] =
          (float)(fabs(value) < CS_SKETCH_LIMIT ? value : copysign(CS_SKETCH_LIMIT, value));
    }
    bias.data.f32[j] = j < k ? (float)fmin(squares / 2, CS_SKETCH_FAR) : INFINITY;
    if (j >= k) continue;
    least = fmin(least, squares);
    most = fmax(most, squares);
  }
  *out = (cs_sketched_centres){places / CS_CENTRE_TILE,
                               values.data.f32,
                               bias.data.f32,
                               {(float)sqrt(least), (float)sqrt(most), 6e-8f}};
  return CS_OK;
}

static cs_status nearest_by_sketch(cs_device *device, const cs_points *points, cs_array centres,
                                   int32_t *nearest, int32_t *second) {
  (void)device;
  cs_sketched_centres sketched;
  CS_TRY(cs_cpu_sketch_centres(points->frame, centres, &sketched));
  if (second) sketched.bounds = cs_bounds_for_two(sketched.bounds);
  const cs_kmeans_loops *exact = loops_for(points), *rough = CS_PICK(cs_kmeans, CS_F32);
  CS_OMP(parallel for num_threads(threads_for(points, 1 + centres.cols / 16)) schedule(guided))
  for (int64_t first = 0; first < points->run.count; first += CS_SKETCH_PANEL) {
    int32_t found[CS_SKETCH_PANEL], next[CS_SKETCH_PANEL] = {0};
    rough->rank(points, first, &sketched, found, second ? next : NULL);
    for (int64_t i = 0; i < cs_min(CS_SKETCH_PANEL, points->run.count - first); i++) {
      cs_nearest_two two = {.nearest = found[i], .second = next[i]};
      if (found[i] < 0) two = exact->nearest(points, first + i, centres, 0, centres.cols);
      nearest[first + i] = two.nearest;
      if (second) second[first + i] = two.second;
    }
  }
  return CS_OK;
}

static cs_status nearest_child(cs_device *device, const cs_points *points, cs_array centres,
                               const int32_t *parents, int64_t branching, int32_t *nearest) {
  (void)device;
  const cs_kmeans_loops *loops = loops_for(points);
  CS_OMP(parallel for num_threads(threads_for(points, branching)))
  for (int64_t row = 0; row < points->run.count; row++)
    nearest[row] =
        loops->nearest(points, row, centres, parents[row] * branching, branching).nearest;
  return CS_OK;
}

static cs_thread_tally thread_tally(cs_tally tally, int threads) {
  uint64_t *words = tally.words ? cs_tally_copy(tally, (uint32_t)cs_thread_index()) : NULL;
  return (cs_thread_tally){tally, words, tally.copies < threads};
}

static cs_status move(cs_device *device, const cs_points *points, const int32_t *nearest,
                      int32_t *labels, bool fresh, cs_tally sums) {
  (void)device;
  const cs_kmeans_loops *loops = loops_for(points);
  int threads = threads_for(points, 1);
  FOR_BLOCKS(first, points->run.count, threads) {
    loops->move(points, first, end_of(points, first), nearest, labels, fresh,
                thread_tally(sums, threads));
  }
  return CS_OK;
}

static cs_status total(cs_device *device, cs_tally tally, double *totals) {
  (void)device;
  CS_OMP(parallel for num_threads(cs_threads_for(tally.cells * tally.copies, GRAIN / 4)))
  for (int64_t cell = 0; cell < tally.cells; cell++) totals[cell] = cs_tally_total(tally, cell);
  return CS_OK;
}

static cs_status average(cs_device *device, const cs_kmeans_frame *frame, const double *totals,
                         cs_array centres, cs_array means, double *report) {
  (void)device;
  int64_t dim = centres.rows, k = centres.cols;
  CS_OMP(parallel for num_threads(cs_threads_for(dim * k, GRAIN)))
  for (int64_t j = 0; j < k; j++) {
    const double *sums = totals + j * (dim + 1), *old = centres.data.f64 + j * dim;
    double weight = sums[dim] / frame->limb, squares = 0;
    for (int64_t col = 0; col < dim; col++) {
      double value = weight > 0 ? sums[col] / frame->unit[col] / weight : old[col];
      means.data.f64[j * dim + col] = value;
      squares += (value - frame->mean[col]) * (value - frame->mean[col]);
    }
    report[j] = weight;
    report[k + j] = weight * squares;
  }
  report[2 * k] = totals[k * (dim + 1)];
  return CS_OK;
}

static cs_status measure(cs_device *device, const cs_points *points, const cs_measurement *job) {
  (void)device;
  const cs_kmeans_loops *loops = loops_for(points);
  int threads = threads_for(points, job->labels ? 1 : job->centres.cols);
  FOR_BLOCKS(first, points->run.count, threads) {
    loops->measure(points, first, end_of(points, first), job, thread_tally(job->tally, threads));
  }
  return CS_OK;
}

static cs_status place_bids(cs_device *device, const cs_points *points, const double *distances,
                            const int32_t *buckets, cs_sampling rules, uint64_t *bids) {
  (void)device;
  CS_OMP(parallel for num_threads(cs_threads_for(points->run.count, GRAIN / 16)))
  for (int64_t row = 0; row < points->run.count; row++) {
    int64_t bucket;
    uint64_t bid = cs_bid_of(rules, points->run, row, distances[row], &bucket);
    uint64_t *best = bids + (buckets ? buckets[row] : bucket);
    uint64_t seen = __atomic_load_n(best, __ATOMIC_RELAXED);
    while (bid > seen)
      if (__atomic_compare_exchange_n(best, &seen, bid, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        break;
  }
  return CS_OK;
}

static cs_status gather(cs_device *device, const cs_points *points, const double *distances,
                        const uint64_t *bids, cs_array out, double *details) {
  (void)device;
  for (int64_t i = 0; i < out.cols; i++) {
    int64_t row = cs_bid_row(bids[i]) - points->run.first;
    if (row < 0 || row >= points->run.count) continue;
    cs_array values = cs_cols(points->x, row, 1);
    memcpy(cs_cols(out, i, 1).data.raw, values.data.raw, (size_t)cs_bytes(values));
    cs_record_draw(details + CS_DETAILS * i, bids[i], cs_weight_at(points->run, row),
                   distances[row]);
  }
  return CS_OK;
}

const cs_kmeans_ops cs_cpu_kmeans = {.sketch_bytes = sketch_bytes,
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
