#include "methods/knn.h"

#include "core/knn.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/select.h"
#include "core/threads.h"
#include "core/transfer.h"
#include "methods/kernel.h"
#include "methods/kmeans.h"

enum {
  FEWEST_COLUMNS = 17,  // with fewer, the direct search unrolls its sums, which may round otherwise
  MOST_COLUMNS = 16384, // for which the error bound was worked out
  FEWEST_POINTS = 256,
  POINTS_PER_NEIGHBOUR = 32, // at least, so that there are twice as many groups as neighbours
  FRAME_SAMPLE = 63,
  TRIAL = 1024, // queries, after which the filter gives up if it fails most
  SLICE_BYTES = 1 << 28,
  BLOCK = 256 // queries; a multiple of what a thread or a block takes
};

// Writes row i of `slots`, on the host, to row rows[i] of the results, unless that is negative.
static void deliver(const cs_knn_search *search, cs_array slots, const int64_t *rows) {
  int64_t k = search->pairs.width, n = search->index.rows;
  CS_OMP(parallel for collapse(2) num_threads(cs_threads_for(cs_length(slots), 1 << 14)))
  for (int64_t j = 0; j < k; j++)
    for (int64_t i = 0; i < slots.rows; i++) {
      if (rows[i] < 0) continue;
      const double *slot = slots.data.f64 + j * slots.stride + i;
      search->distance.data.f64[j * n + rows[i]] = sqrt(*slot) / search->scale;
      search->index.data.i32[j * n + rows[i]] = cs_integer_of_double(slot[k * slots.stride] + 1);
    }
}

// `rows` names queries, in order, on the host.
static cs_status search_directly(cs_device *device, const cs_knn_search *search, cs_array rows) {
  cs_pairs pairs = search->pairs;
  cs_array slots, on_device;
  if (rows.rows < pairs.x.rows) {
    CS_TRY(cs_fetch(device, rows, CS_I64, NULL, &on_device));
    CS_TRY(cs_scratch(device, pairs.x.type, rows.rows, pairs.x.cols, &pairs.x));
    CS_TRY(CS_OPS(device, kernel)->gather(device, search->pairs.x, on_device, pairs.x));
  }
  CS_TRY(cs_host_scratch(CS_F64, rows.rows, 2 * pairs.width, &slots));
  CS_TRY(cs_kernel_reduce(device, pairs, slots));
  deliver(search, slots, rows.data.i64);
  return CS_OK;
}

// The value of this rank, from 0.
static cs_status order_statistic(const double *values, int64_t count, int64_t rank, double *out) {
  cs_scope scope = cs_scope_open();
  cs_ranked *ranked;
  CS_TRY(cs_rank_values(values, count, &ranked));
  *out = ranked[rank].value;
  cs_scope_close(scope);
  return CS_OK;
}

// Centres the sketch on a sample's medians, and scales most of the sample to lengths below 32.
// Outliers then cost the rest no digits, and there is room for points hundreds of times as far out.
static cs_status make_frame(cs_device *device, cs_array points, cs_kmeans_frame *frame) {
  cs_array sample, centre;
  CS_TRY(cs_host_scratch(CS_F64, points.rows, FRAME_SAMPLE, &sample));
  CS_TRY(cs_host_scratch(CS_F64, points.rows, 1, &centre));
  CS_TRY(cs_copy(device, sample, cs_cols(points, 0, FRAME_SAMPLE)));
  double values[FRAME_SAMPLE], squares[FRAME_SAMPLE] = {0}, usual;
  for (int64_t col = 0; col < points.rows; col++) {
    double *median = centre.data.f64 + col;
    for (int i = 0; i < FRAME_SAMPLE; i++) values[i] = sample.data.f64[i * sample.stride + col];
    CS_TRY(order_statistic(values, FRAME_SAMPLE, FRAME_SAMPLE / 2, median));
    for (int i = 0; i < FRAME_SAMPLE; i++)
      squares[i] += (values[i] - *median) * (values[i] - *median);
  }
  CS_TRY(order_statistic(squares, FRAME_SAMPLE, FRAME_SAMPLE * 3 / 4, &usual));
  // Under this scale, what the direct search loses to underflow is well within the margin.
  double most = ldexp(1, points.type == CS_F32 ? 28 : 470);
  frame->sketch_scale = usual > 0 ? fmin(most, ldexp(16, -ilogb(sqrt(usual)))) : most;
  CS_TRY(cs_fetch(device, centre, CS_F64, NULL, &centre));
  frame->mean = centre.data.f64;
  return CS_OK;
}

// A length in the sketch that k of the points do not exceed.
static cs_status length_of_k(cs_device *device, const cs_knn_points *points, int64_t k,
                             float *length) {
  int64_t count = cs_min(points->exact.cols, 4 * k + FEWEST_POINTS);
  cs_array bias = cs_host_array(points->bias, CS_F32, count, 1), on_host;
  bias.on_host = cs_is_cpu(device);
  CS_TRY(cs_host_scratch(CS_F64, count, 1, &on_host));
  CS_TRY(cs_copy(device, on_host, bias));
  double half_square;
  CS_TRY(order_statistic(on_host.data.f64, count, k - 1, &half_square));
  *length = (float)sqrt(2 * half_square);
  return CS_OK;
}

// Shuffles the points, so that the first are a fair sample, and sketches them.
static cs_status prepare_points(cs_device *device, cs_pairs pairs, cs_kmeans_frame *frame,
                                cs_knn_points *points, cs_knn_job *job) {
  CS_TRY(cs_scratch_zeros(device, pairs.y.type, job->dim, pairs.y.rows, &points->exact));
  cs_scope scope = cs_scope_open();
  CS_TRY(cs_shuffle_columns(device, &pairs));
  CS_TRY(cs_transpose(device, cs_rows(points->exact, 0, pairs.y.cols), pairs.y));
  cs_scope_close(scope);
  CS_TRY(make_frame(device, points->exact, frame));
  CS_TRY(CS_OPS(device, knn)->sketch(device, frame, points));
  job->shuffle = pairs.shuffle;
  job->bounds = points->bounds;
  return length_of_k(device, points, job->k, &job->bounds.shortest);
}

// A sample of one point in `thinning` leaves about thinning * k candidates, and each costs as much
// as hundreds of scores. Lists are as long as is still quicker than the direct search.
static cs_knn_job plan_job(const cs_pairs *pairs) {
  int64_t m = pairs->y.rows, k = pairs->width;
  double thinning = fmin(8, fmax(1, sqrt((double)m / (512 * (double)k))));
  int64_t sample = (int64_t)((double)m / thinning);
  int64_t steps = cs_max(1, sample / cs_max(k, 16) / CS_KNN_RANGE_STEP);
  int64_t length = cs_min(steps * CS_KNN_RANGE_STEP, CS_KNN_LONGEST_RANGE);
  return (cs_knn_job){.k = k,
                      .dim = cs_round_up(pairs->y.cols, 4),
                      .ranges = sample / length,
                      .range_length = length,
                      .capacity = cs_max(cs_min(m / 32, 8192), (int64_t)(4 * thinning) * k + 128)};
}

// How many queries a slice has, or 0 if the filter cannot be used.
static int64_t slice_rows(cs_device *device, const cs_pairs *pairs, const cs_knn_job *job) {
  int64_t m = pairs->y.rows, columns = pairs->y.cols;
  if (columns < FEWEST_COLUMNS || columns > MOST_COLUMNS ||
      m < cs_max(FEWEST_POINTS, POINTS_PER_NEIGHBOUR * job->k))
    return 0;
  int64_t exact = job->dim * cs_type_size(pairs->y.type);
  int64_t room = cs_memory_available(device) - (m + BLOCK) * (2 * exact + 128);
  int64_t each = 2 * exact + 4 * (cs_knn_groups(job) + job->capacity) + 32 * job->k + 128;
  if (room / 2 < BLOCK * each) return 0;
  double rows_in_time = cs_pairs_slice_work(device, pairs) / (double)(m * columns);
  int64_t rows = cs_min(cs_min(room / 2, SLICE_BYTES) / each, (int64_t)rows_in_time);
  // On the CPU, each thread gets as many panels as the next.
  int64_t step = cs_is_cpu(device) ? CS_SKETCH_PANEL * cs_threads() : BLOCK;
  return cs_min(cs_max(rows / step, 1) * step, room / 2 / each);
}

// Searches for the queries `x`, and copies the job's `slots` and `listed` to those on the host.
static cs_status filter_slice(cs_device *device, cs_array x, const cs_kmeans_frame *frame,
                              const cs_knn_points *points, cs_knn_job job, cs_array slots,
                              cs_array listed) {
  const cs_kmeans_ops *kmeans = CS_OPS(device, kmeans);
  cs_scope scope = cs_scope_open();
  int64_t n = job.count = x.rows, padded = cs_round_up(n, CS_SKETCH_PANEL);
  cs_points queries = {.frame = frame, .run = {.count = n, .dim = job.dim}};
  CS_TRY(cs_scratch_zeros(device, x.type, job.dim, n, &queries.x));
  CS_TRY(cs_scratch(device, CS_U8, kmeans->sketch_bytes(job.dim), padded, &queries.sketch));
  CS_TRY(cs_scratch(device, CS_F32, 2, padded, &queries.lengths));
  CS_TRY(cs_transpose(device, cs_rows(queries.x, 0, x.cols), x));
  CS_TRY(kmeans->sketch(device, &queries));

  cs_array scores, lists, heaps;
  CS_TRY(cs_scratch(device, CS_F32, n, 1 + cs_knn_groups(&job), &scores));
  CS_TRY(cs_scratch(device, CS_I32, n, 1 + job.capacity, &lists));
  CS_TRY(cs_scratch(device, CS_F64, n, 2 * job.k, &heaps));
  job.lengths = queries.lengths.data.f32;
  job.limits = scores.data.f32;
  job.minima = scores.data.f32 + n;
  job.listed = lists.data.i32;
  job.candidates = lists.data.i32 + n;
  job.slots = heaps.data.f64;
  CS_TRY(CS_OPS(device, knn)->search(device, &queries, points, &job));
  CS_TRY(cs_copy(device, slots, heaps));
  CS_TRY(cs_copy(device, listed, cs_cols(lists, 0, 1)));
  cs_scope_close(scope);
  return CS_OK;
}

// Answers what it can. It sets `*done` to the number of queries that it tried, and adds those that
// it failed to `left`.
static cs_status filter(cs_device *device, const cs_knn_search *search, int64_t *done,
                        cs_array *left) {
  const cs_pairs *pairs = &search->pairs;
  cs_knn_job job = plan_job(pairs);
  int64_t n = pairs->x.rows, step = cs_min(n, slice_rows(device, pairs, &job));
  if (step == 0) return CS_OK;
  cs_scope scope = cs_scope_open();
  cs_kmeans_frame frame = {0};
  cs_knn_points points;
  cs_array buffer, listed, rows;
  CS_TRY(prepare_points(device, *pairs, &frame, &points, &job));
  CS_TRY(cs_host_scratch(CS_F64, step, 2 * job.k, &buffer));
  CS_TRY(cs_host_scratch(CS_I32, step, 1, &listed));
  CS_TRY(cs_host_scratch(CS_I64, step, 1, &rows));
  while (*done < n && (*done < TRIAL || 4 * left->rows < 3 * *done)) {
    CS_TRY(cs_progress((double)(*done - left->rows) / (double)n));
    int64_t count = cs_min(step, n - *done);
    cs_array slots = cs_reshape(buffer, count, 2 * job.k);
    CS_TRY(filter_slice(device, cs_rows(pairs->x, *done, count), &frame, &points, job, slots,
                        cs_reshape(listed, count, 1)));
    for (int64_t i = 0; i < count; i++, ++*done) {
      bool is_certain = cs_knn_is_certain(&job, listed.data.i32[i]);
      rows.data.i64[i] = is_certain ? *done : -1;
      if (!is_certain) left->data.i64[left->rows++] = *done;
    }
    deliver(search, slots, rows.data.i64);
  }
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_find_neighbours(cs_device *device, cs_knn_search *search) {
  int64_t n = search->pairs.x.rows, done = 0;
  cs_array left;
  CS_TRY(cs_host_scratch(CS_I64, n, 1, &left));
  left.rows = 0;
  if (search->wants_filter) CS_TRY(filter(device, search, &done, &left));
  while (done < n) left.data.i64[left.rows++] = done++;
  search->filtered = n - left.rows;
  return left.rows > 0 ? search_directly(device, search, cs_reshape(left, left.rows, 1)) : CS_OK;
}
