#include "cpu/kernel.h"

#include "core/scope.h"
#include "core/threads.h"

enum { TASK_ROWS = 64, PART_COLS = 16384, MOST_PARTS = 64, GRAIN = 1 << 16, RUN = 2048 };

static double element(cs_array x, int64_t row, int64_t col) {
  return x.type == CS_F64 ? x.data.f64[col * x.stride + row] : x.data.f32[col * x.stride + row];
}

static void set_element(cs_array x, int64_t row, int64_t col, double value) {
  if (x.type == CS_F64)
    x.data.f64[col * x.stride + row] = value;
  else
    x.data.f32[col * x.stride + row] = (float)value;
}

static cs_status features(cs_device *device, cs_array x, cs_array recipe, cs_array out) {
  (void)device;
  const cs_feature *feature = recipe.data.raw;
  CS_OMP(parallel for collapse(2) num_threads(cs_threads_for(cs_length(out), GRAIN)))
  for (int64_t j = 0; j < out.cols; j++)
    for (int64_t i = 0; i < out.rows; i++)
      set_element(out, i, j,
                  cs_feature_value(feature[j], element(x, i, (int64_t)feature[j].column)));
  return CS_OK;
}

// Differences cost the CPU little more than dot products, and never cancel.
static cs_status expand(cs_device *device, cs_pairs *pairs) {
  (void)device, (void)pairs;
  return CS_OK;
}

// The parts depend on the columns alone, so sums do not change with the number of threads.
static int64_t part_count(const cs_pairs *pairs) {
  return cs_min(cs_ceil_div(pairs->y.rows, PART_COLS), MOST_PARTS);
}

// `out` is the states of all parts, or the transposed matrix.
static cs_status run_tasks(const cs_pairs *pairs, cs_array out) {
  const cs_pairs_loops *loops = CS_PICK(cs_pairs, pairs->x.type);
  int64_t n = pairs->x.rows, m = pairs->y.rows, parts = part_count(pairs);
  int64_t tasks = cs_ceil_div(n, TASK_ROWS) * parts;
  int threads = (int)cs_min(tasks, cs_threads_for(n * m, GRAIN));
  threads = cs_threads_beside_blas(threads, n * m * (8 + pairs->x.cols) / 4);
  cs_scope scope = cs_scope_open();
  cs_array work;
  CS_TRY(cs_host_scratch(pairs->x.type, loops->work_elements(pairs), threads, &work));
  CS_OMP(parallel for num_threads(threads) schedule(dynamic))
  for (int64_t i = 0; i < tasks; i++) {
    int64_t row = i / parts * TASK_ROWS, rows = cs_min(TASK_ROWS, n - row), part = i % parts;
    int64_t col = m * part / parts, cols = m * (part + 1) / parts - col;
    cs_pairs_task task = {cs_pairs_block(*pairs, row, col, rows, cols), col,
                          pairs->reduction == CS_REDUCE_STORE ? cs_block(out, col, row, cols, rows)
                                                              : cs_rows(out, part * n + row, rows),
                          cs_cols(work, cs_thread_index(), 1).data};
    loops->run(&task);
  }
  cs_scope_close(scope);
  return CS_OK;
}

static cs_status reduce(cs_device *device, const cs_pairs *pairs, cs_array *slots) {
  int64_t n = pairs->x.rows, parts = part_count(pairs), width = pairs->width;
  cs_array states;
  CS_TRY(cs_scratch(device, CS_F64, n * parts, cs_slot_count(pairs->reduction, width), &states));
  for (int64_t slot = 0; slot < states.cols; slot++)
    for (int64_t i = 0; i < states.rows; i++)
      states.data.f64[slot * states.stride + i] = cs_slot_start(pairs->reduction, width, slot);
  CS_TRY(run_tasks(pairs, states));
  CS_OMP(parallel for num_threads(cs_threads_for(cs_length(states), GRAIN)))
  for (int64_t row = 0; row < n; row++) {
    cs_row_state state = cs_state_at(states, n, 0, row);
    for (int64_t part = 1; part < parts; part++)
      cs_merge_states(pairs->reduction, width, state, cs_state_at(states, n, part, row));
    if (pairs->reduction == CS_REDUCE_SMALLEST) cs_heap_sort(state, width);
  }
  *slots = cs_rows(states, 0, n);
  return CS_OK;
}

// Kernels are symmetric, so swapping the points lays the lanes along the columns of `out`.
static cs_status store(cs_device *device, const cs_pairs *pairs, cs_array out) {
  (void)device;
  cs_pairs swapped = {
      .kernel = pairs->kernel, .x = pairs->y, .y = pairs->x, .reduction = CS_REDUCE_STORE};
  return run_tasks(&swapped, out);
}

static cs_status gather(cs_device *device, cs_array x, cs_array rows, cs_array out) {
  (void)device;
  CS_OMP(parallel for collapse(2) num_threads(cs_threads_for(cs_length(out), GRAIN)))
  for (int64_t j = 0; j < out.cols; j++)
    for (int64_t i = 0; i < out.rows; i++) set_element(out, i, j, element(x, rows.data.i64[i], j));
  return CS_OK;
}

static cs_status subtract_squares(cs_device *device, cs_array x, cs_array totals) {
  (void)device;
  CS_OMP(parallel for num_threads(cs_threads_for(cs_length(x), GRAIN)))
  for (int64_t first = 0; first < x.rows; first += RUN)
    for (int64_t j = 0; j < x.cols; j++)
      for (int64_t i = first; i < cs_min(first + RUN, x.rows); i++)
        totals.data.f64[i] -= x.data.f64[j * x.stride + i] * x.data.f64[j * x.stride + i];
  return CS_OK;
}

static cs_status add_to_row(cs_device *device, cs_array x, double amount) {
  (void)device;
  for (int64_t j = 0; j < x.cols; j++) set_element(x, 0, j, element(x, 0, j) + amount);
  return CS_OK;
}

const cs_kernel_ops cs_cpu_kernel = {.features = features,
                                     .expand = expand,

                                     .reduce = reduce,
                                     .store = store,
                                     .gather = gather,
                                     .subtract_squares = subtract_squares,
                                     .add_to_row = add_to_row};
