#include "methods/kernel.h"

#include "core/blas.h"
#include "core/host.h"
#include "core/memory.h"
#include "core/recorder.h"
#include "core/scope.h"
#include "core/transfer.h"

enum {
  WHOLE_TILES = 1024, // rows; a multiple of every tiling's
  SLICE_SLOTS = 1 << 26,
  TILE_ELEMENTS = 1 << 26,
  CPU_TILE_ELEMENTS = 1 << 21
};

static double operations_per_row(const cs_pairs *pairs) {
  double function = pairs->kernel.formula ? 20 + 2 * cs_expression_cost(pairs->kernel.formula) : 20;
  double each = 2 * (double)pairs->x.cols + function, m = (double)pairs->y.rows;
  double width = (double)pairs->width;
  // Heaps and stored values cost more in memory traffic than in arithmetic.
  if (pairs->reduction == CS_REDUCE_SMALLEST) return m * each + 2000 * width * log2(1 + width);
  return m * (each + (pairs->reduction == CS_REDUCE_STORE ? 100 : width));
}

static int64_t slice_rows(cs_device *device, const cs_pairs *pairs) {
  double rows = cs_pairs_slice_work(device, pairs) / operations_per_row(pairs);
  double slots = fmin(SLICE_SLOTS, (double)cs_memory_available(device) / 256);
  rows = fmax(8, fmin(rows, slots / (double)(cs_slot_count(pairs->reduction, pairs->width) + 1)));
  int64_t even = cs_ceil_div(pairs->x.rows, cs_ceil_div(pairs->x.rows, (int64_t)rows));
  return cs_round_up(even, even > WHOLE_TILES ? WHOLE_TILES : 8);
}

// Waiting keeps the queue short, so that an interrupt leaves little work behind.
static cs_status between_slices(cs_device *device, const cs_pairs *pairs, double done) {
  if (done >= 1) return CS_OK;
  CS_TRY(cs_synchronize(device));
  return pairs->quiet ? cs_poll() : cs_progress(done);
}

// This is sweep number `sweep` of `sweeps`, for the progress bar.
static cs_status reduce_slices(cs_device *device, cs_pairs pairs, cs_array out, int64_t sweep,
                               int64_t sweeps) {
  int64_t n = pairs.x.rows, step = slice_rows(device, &pairs);
  for (int64_t first = 0; first < n; first += step) {
    int64_t rows = cs_min(step, n - first);
    cs_pairs slice = cs_pairs_block(pairs, first, 0, rows, pairs.y.rows);
    cs_scope scope = cs_scope_open();
    cs_array slots;
    CS_TRY(CS_OPS(device, kernel)->reduce(device, &slice, &slots));
    CS_TRY(cs_copy(device, cs_rows(out, first, rows), slots));
    cs_scope_close(scope);
    CS_TRY(
        between_slices(device, &pairs, (double)(sweep * n + first + rows) / (double)(sweeps * n)));
  }
  return CS_OK;
}

static int64_t common_divisor(int64_t a, int64_t b) {
  while (b != 0) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

// A stride of the golden ratio (a Weyl sequence) spreads any run of the new order over all columns.
cs_status cs_shuffle_columns(cs_device *device, cs_pairs *pairs) {
  cs_array y = pairs->y, order;
  pairs->shuffle = (cs_shuffle){(int64_t)(0.6180339887498949 * (double)y.rows), y.rows};
  while (common_divisor(pairs->shuffle.step, y.rows) != 1) pairs->shuffle.step++;
  CS_TRY(cs_host_scratch(CS_I64, y.rows, 1, &order));
  for (int64_t j = 0; j < y.rows; j++) order.data.i64[j] = cs_shuffled(pairs->shuffle, j);
  CS_TRY(cs_fetch(device, order, CS_I64, NULL, &order));
  CS_TRY(cs_scratch(device, y.type, y.rows, y.cols, &pairs->y));
  return CS_OPS(device, kernel)->gather(device, y, order, pairs->y);
}

cs_status cs_kernel_reduce(cs_device *device, cs_pairs pairs, cs_array out) {
  if (pairs.reduction == CS_REDUCE_SMALLEST) CS_TRY(cs_shuffle_columns(device, &pairs));
  return reduce_slices(device, pairs, out, 0, 1);
}

// With many vectors the products outweigh the kernel function, and BLAS does them best.
static cs_status multiply_by_tiles(cs_device *device, cs_pairs pairs, cs_array out) {
  int64_t n = pairs.x.rows, m = pairs.y.rows;
  double work = cs_pairs_slice_work(device, &pairs);
  double elements = fmin(
      cs_is_cpu(device) ? CPU_TILE_ELEMENTS : TILE_ELEMENTS,
      fmin(work / (double)(2 * pairs.x.cols + out.cols), (double)cs_memory_available(device) / 32));
  int64_t tile_cols = cs_min(m, cs_max((int64_t)sqrt(elements) / 128 * 64, 64));
  int64_t tile_rows = cs_min(n, cs_max((int64_t)elements / tile_cols / 64 * 64, 64));
  cs_array tile;
  CS_TRY(cs_scratch(device, out.type, tile_rows, tile_cols, &tile));
  for (int64_t row = 0; row < n; row += tile_rows) {
    for (int64_t col = 0; col < m; col += tile_cols) {
      int64_t rows = cs_min(tile_rows, n - row), cols = cs_min(tile_cols, m - col);
      cs_pairs block = cs_pairs_block(pairs, row, col, rows, cols);
      cs_product product = {.a = cs_block(tile, 0, 0, rows, cols),
                            .b = block.v,
                            .c = cs_rows(out, row, rows),
                            .alpha = 1,
                            .beta = col > 0};
      CS_TRY(CS_OPS(device, kernel)->store(device, &block, product.a));
      CS_TRY(cs_gemm(device, product));
      CS_TRY(between_slices(device, &pairs,
                            (double)(row * m + rows * (col + cols)) / (double)(n * m)));
    }
  }
  return CS_OK;
}

static cs_status multiply_in_sweeps(cs_device *device, cs_pairs pairs, cs_array out) {
  CS_TRY(CS_OPS(device, kernel)->expand(device, &pairs));
  cs_array v = pairs.v;
  int64_t sweeps = cs_ceil_div(v.cols, CS_MAX_VECTORS), each = cs_ceil_div(v.cols, sweeps);
  for (int64_t sweep = 0; sweep < sweeps; sweep++) {
    pairs.width = cs_min(each, v.cols - sweep * each);
    pairs.v = cs_cols(v, sweep * each, pairs.width);
    CS_TRY(reduce_slices(device, pairs, cs_cols(out, sweep * each, pairs.width), sweep, sweeps));
  }
  return CS_OK;
}

// A command's options describe the kernel, with its `ends` as the bytes of the last four. Its pass
// only carries the formula.
static cs_status run_multiply(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  const double *is = command->options;
  cs_pairs pairs = {.x = x[1], .y = x[2], .v = x[3], .width = x[3].cols, .quiet = true};
  pairs.kernel = (cs_kernel){(cs_shape)is[0], is[1], (int)is[2], .dots = (unsigned)is[3],
                             .formula = command->pass ? &command->pass->expression : NULL};
  memcpy(pairs.kernel.ends, is + 4, sizeof pairs.kernel.ends);
  return cs_kernel_multiply(device, pairs, x[0]);
}

static cs_status record_multiply(cs_pairs pairs, cs_array out) {
  const cs_kernel *k = &pairs.kernel;
  cs_command command = {run_multiply,
                        {out, pairs.x, pairs.y, pairs.v},
                        .writes = 1,
                        .waits = true,
                        .options = {k->shape, k->scale, k->groups, k->dots}};
  _Static_assert(sizeof k->ends == 4 * sizeof(double), "The ends must fill four options.");
  memcpy(command.options + 4, k->ends, sizeof k->ends);
  cs_pass pass = {0};
  if (k->formula) {
    pass.expression = *k->formula;
    for (int i = 0; i < k->groups; i++) pass.inputs[i] = (cs_pass_input){pairs.x, .each = 1};
    command.pass = &pass;
  }
  return cs_record(&command);
}

cs_status cs_kernel_multiply(cs_device *device, cs_pairs pairs, cs_array out) {
  if (cs_is_recorder(device)) return record_multiply(pairs, out);
  cs_scope scope = cs_scope_open();
  pairs.reduction = CS_REDUCE_SUM;
  bool many = out.cols > 2 * (int64_t)CS_MAX_VECTORS;
  CS_TRY(many ? multiply_by_tiles(device, pairs, out) : multiply_in_sweeps(device, pairs, out));
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_kernel_store(cs_device *device, cs_pairs pairs, double ridge, cs_array out) {
  const cs_kernel_ops *ops = CS_OPS(device, kernel);
  pairs.reduction = CS_REDUCE_STORE;
  pairs.width = 0;
  int64_t n = pairs.x.rows, step = slice_rows(device, &pairs);
  for (int64_t first = 0; first < n; first += step) {
    int64_t rows = cs_min(step, n - first);
    cs_pairs slice = cs_pairs_block(pairs, first, 0, rows, pairs.y.rows);
    CS_TRY(ops->store(device, &slice, cs_rows(out, first, rows)));
    CS_TRY(between_slices(device, &pairs, (double)(first + rows) / (double)n));
  }
  if (ridge == 0) return CS_OK;
  return ops->add_to_row(device, cs_diagonal(out), ridge);
}
