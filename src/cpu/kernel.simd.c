// A tile of ROWS rows, with its columns across the lanes, goes through three short loops while it
// is in the nearest cache: the measures, the kernel function, and the reduction.
#include "cpu/kernel.h"

#include "cpu/expression.h"
#include "maths/kernel_shapes.h"

enum { ROWS = 4, STEP = 2 * LANES };

typedef struct {
  int64_t row, rows; // `rows` of the ROWS are real
  int64_t col, cols; // in the task's block
  int64_t padded;    // `cols` in whole steps; the stride of everything below
  real *y, *v;       // copies, padded with zeros
  real *values;      // ROWS rows for each group, and for a formula's two outputs
} tile;

static int64_t tile_cols(const cs_pairs *pairs) { return pairs->x.cols > 32 ? 64 : 256; }

static int64_t work_elements(const cs_pairs *pairs) {
  return tile_cols(pairs) * (pairs->x.cols + CS_MAX_VECTORS + (int64_t)ROWS * (CS_MAX_GROUPS + 2));
}

static real *column_of(cs_array x, int64_t col) { return (real *)x.data.raw + col * x.stride; }

static void pack(cs_array from, const tile *t, real *to) {
  for (int64_t i = 0; i < from.cols; i++, to += t->padded) {
    memcpy(to, column_of(from, i) + t->col, (size_t)t->cols * sizeof(real));
    memset(to + t->cols, 0, (size_t)(t->padded - t->cols) * sizeof(real));
  }
}

CS_INLINE void measure_group(cs_array x, const tile *t, int first, int end, bool dot, real *out) {
  int64_t padded = t->padded, rows[ROWS];
  for (int r = 0; r < ROWS; r++) rows[r] = t->row + cs_min(r, t->rows - 1);
  for (int64_t j = 0; j < padded; j += STEP) {
    lanes sums[2 * ROWS] = {{0}};
    for (int feature = first; feature < end; feature++) {
      const real *own = column_of(x, feature), *others = t->y + feature * padded + j;
      CS_UNROLL
      for (int i = 0; i < 2 * ROWS; i++) {
        lanes a = lanes_of(own[rows[i / 2]]), b = lanes_load(others + i % 2 * LANES);
        sums[i] += dot ? a * b : (a - b) * (a - b);
      }
    }
    CS_UNROLL
    for (int i = 0; i < 2 * ROWS; i++)
      lanes_store(out + i / 2 * padded + j + i % 2 * LANES, sums[i]);
  }
}

static void measure(const cs_pairs *pairs, const tile *t) {
  const cs_kernel *kernel = &pairs->kernel;
  for (int group = 0, first = 0; group < kernel->groups; first = kernel->ends[group++]) {
    real *out = t->values + t->padded * ROWS * group;
    if (kernel->dots >> group & 1)
      measure_group(pairs->x, t, first, kernel->ends[group], true, out);
    else
      measure_group(pairs->x, t, first, kernel->ends[group], false, out);
  }
}

CS_INLINE void apply_shape(cs_shape shape, real *values, int64_t count) {
  for (int64_t i = 0; i < count; i += STEP) {
    lanes_store(values + i, shape_value(shape, lanes_load(values + i)));
    lanes_store(values + i + LANES, shape_value(shape, lanes_load(values + i + LANES)));
  }
}

static real *apply_formula(const cs_kernel *kernel, const tile *t) {
  cs_pointer parts[CS_MAX_GROUPS + 2];
  for (int i = 0; i < kernel->groups + 2; i++) parts[i].raw = t->values + t->padded * ROWS * i;
  const cs_pointer *out = parts + kernel->groups;
  CS_VARIANT(cs_interpreter).evaluate(kernel->formula, parts, out, t->rows * t->padded);
  return out[kernel->formula->output_count - 1].raw;
}

// Returns where the values are.
static real *apply_function(const cs_kernel *kernel, const tile *t) {
  if (kernel->shape == CS_SHAPE_FORMULA) return apply_formula(kernel, t);
  int64_t count = t->rows * t->padded;
  if (kernel->shape == CS_SHAPE_GAUSSIAN) apply_shape(CS_SHAPE_GAUSSIAN, t->values, count);
  if (kernel->shape == CS_SHAPE_MATERN1) apply_shape(CS_SHAPE_MATERN1, t->values, count);
  if (kernel->shape == CS_SHAPE_MATERN3) apply_shape(CS_SHAPE_MATERN3, t->values, count);
  if (kernel->shape == CS_SHAPE_MATERN5) apply_shape(CS_SHAPE_MATERN5, t->values, count);
  return t->values;
}

static void add_sums(const tile *t, real *values, double factor, int64_t width,
                     cs_row_state state) {
  for (int64_t j = t->cols; j < t->padded; j++) values[j] = 0;
  for (int64_t i = 0; i < width; i++) {
    const real *v = t->v + i * t->padded;
    lanes even = lanes_of(0), odd = lanes_of(0);
    for (int64_t j = 0; j < t->padded; j += STEP) {
      even += lanes_load(values + j) * lanes_load(v + j);
      odd += lanes_load(values + j + LANES) * lanes_load(v + j + LANES);
    }
    *cs_slot(state, i) += factor * lanes_sum(even + odd);
  }
}

static real least_of(const tile *t, real *values) {
  for (int64_t j = t->cols; j < t->padded; j++) values[j] = REAL_MAX;
  lanes least = lanes_of(REAL_MAX);
  for (int64_t j = 0; j < t->padded; j += LANES) least = lanes_min(least, lanes_load(values + j));
  real result = least[0];
  for (int i = 1; i < LANES; i++) result = least[i] < result ? least[i] : result;
  return result;
}

static void add_log_sums(const tile *t, real *values, int64_t width, cs_row_state state) {
  real least = (real)fmin(least_of(t, values), *cs_slot(state, width));
  for (int64_t j = 0; j < t->padded; j += LANES)
    lanes_store(values + j, shape_decay(lanes_load(values + j) - least));
  add_sums(t, values, cs_log_sum_rebase(state, width, least), width, state);
}

static void keep_smallest(const cs_pairs_task *task, const tile *t, const real *values,
                          cs_row_state heap) {
  for (int64_t first = 0; first < t->cols; first += LANES) {
    if (!lanes_any(lanes_load(values + first) <= (real)*heap.first)) continue;
    for (int64_t j = first; j < cs_min(first + LANES, t->cols); j++) {
      if (values[j] > *heap.first) continue;
      int64_t col = cs_shuffled(task->pairs.shuffle, task->first_col + t->col + j);
      cs_heap_offer(heap, task->pairs.width, (cs_neighbour){values[j], (double)col});
    }
  }
}

static void store(const tile *t, const real *values, real scale, real *out) {
  int64_t j = 0;
  for (; j + LANES <= t->cols; j += LANES) lanes_store(out + j, lanes_load(values + j) * scale);
  for (; j < t->cols; j++) out[j] = values[j] * scale;
}

static void reduce(const cs_pairs_task *task, const tile *t, int64_t row, real *values) {
  const cs_pairs *pairs = &task->pairs;
  if (pairs->reduction == CS_REDUCE_STORE) {
    store(t, values, (real)pairs->kernel.scale, column_of(task->out, row) + t->col);
    return;
  }
  cs_row_state state = cs_state_at(task->out, 0, 0, row);
  if (pairs->reduction == CS_REDUCE_SUM)
    add_sums(t, values, pairs->kernel.scale, pairs->width, state);
  else if (pairs->reduction == CS_REDUCE_LOG_SUM)
    add_log_sums(t, values, pairs->width, state);
  else
    keep_smallest(task, t, values, state);
}

static void run(const cs_pairs_task *task) {
  const cs_pairs *pairs = &task->pairs;
  int64_t most = tile_cols(pairs);
  tile t = {.y = task->work.raw};
  t.v = t.y + most * pairs->y.cols;
  t.values = t.v + most * CS_MAX_VECTORS;
  for (t.col = 0; t.col < pairs->y.rows; t.col += most) {
    t.cols = cs_min(most, pairs->y.rows - t.col);
    t.padded = cs_round_up(t.cols, STEP);
    pack(pairs->y, &t, t.y);
    pack(pairs->v, &t, t.v);
    for (t.row = 0; t.row < pairs->x.rows; t.row += ROWS) {
      t.rows = cs_min(ROWS, pairs->x.rows - t.row);
      measure(pairs, &t);
      real *values = apply_function(&pairs->kernel, &t);
      for (int64_t r = 0; r < t.rows; r++) reduce(task, &t, t.row + r, values + r * t.padded);
    }
  }
}

const cs_pairs_loops CS_VARIANT(cs_pairs) = {.work_elements = work_elements, .run = run};
