// Chooses how a kernel matrix is tiled, and launches the loop over its pairs.
#include "cuda/kernel.h"

#include "core/memory.h"
#include "core/scope.h"
#include "cuda/blas.h"

#include <stdio.h>

enum {
  FEW_ROWS = 192,
  FEW_NEIGHBOURS = 256,
  MANY_ROWS = 2048,
  HELD_FEATURES = 16,
  BLOCKED_VECTORS = 6, // from here, the tensor cores multiply by the vectors too
  WAVES = 8,           // of blocks, so that the last, which is not full, costs little
  MERGED_AT_ONCE = 8,
  PRODUCT_TILE = 1 << 27, // elements
  TURING_SHARED = 1 << 16,
  TURING_STEPS = 13 // whose stages fit in that
};

typedef struct {
  cs_function function;
  int64_t block_rows; // that a block takes
  int64_t parts;      // states that a block keeps for each row
  int64_t batch;      // columns that a block takes at once
  int64_t shared;
} tiling;

static int vector_count(const cs_pairs *pairs) { return pairs->v.data.raw ? (int)pairs->width : 0; }

static int power_of_two_within(int64_t room, int most) {
  while (most > 1 && most > room) most /= 2;
  return most;
}

// A thread's share in visit_pairs().
typedef struct {
  cs_pairs_source source;
  int rows, batch, col_threads;
} thread_tile;

// Do all of a block's threads share rows? Each then keeps a state, so it takes many columns to pay.
static bool has_few_rows(const cs_pairs *pairs) {
  int64_t cols_each = pairs->y.rows / CS_PAIRS_THREADS;
  return pairs->x.rows <= FEW_ROWS && pairs->width <= FEW_NEIGHBOURS &&
         cols_each >= cs_max(32, pairs->width);
}

static thread_tile choose_thread_tile(const cs_pairs *pairs) {
  const cs_kernel *kernel = &pairs->kernel;
  bool few_rows = has_few_rows(pairs), single = pairs->x.type == CS_F32;
  cs_pairs_source source = pairs->expanded_x.data.raw       ? CS_SOURCE_GIVEN
                           : pairs->x.cols <= HELD_FEATURES ? CS_SOURCE_HELD
                           : few_rows                       ? CS_SOURCE_CACHED
                                                            : CS_SOURCE_STAGED;
  bool held = source == CS_SOURCE_HELD, staged = source == CS_SOURCE_STAGED;
  thread_tile tile = {source, .col_threads = few_rows ? CS_PAIRS_THREADS : staged ? 8 : 1};

  // More rows spread the cost of reading a column, as far as there are registers, and rows.
  int registers = single ? 128 : 64; // for points, sums and measures, in reals
  bool lean = single && !kernel->formula && pairs->reduction == CS_REDUCE_SUM;
  int most_rows = lean && !few_rows && (held || staged) ? 8 : 4;
  if (tile.col_threads == 1 && pairs->x.rows < MANY_ROWS) most_rows = 2;
  if (held && !few_rows && pairs->reduction == CS_REDUCE_SMALLEST) most_rows = 2;
  int64_t per_row = held * pairs->x.cols + (staged ? 2 : 1) * vector_count(pairs) + 4;
  tile.rows = power_of_two_within(registers / per_row, most_rows);

  // A formula's code may be long, and is repeated for each pair of a batch.
  int most_cols = kernel->formula ? (staged ? 4 : 1) : held || few_rows ? 4 : 8;
  tile.batch = power_of_two_within(registers / 2 / tile.rows / kernel->groups, most_cols);
  return tile;
}

static cs_status direct_tiling(cs_device *device, const cs_pairs *pairs, tiling *out) {
  const cs_kernel *kernel = &pairs->kernel;
  thread_tile tile = choose_thread_tile(pairs);
  *out = (tiling){.block_rows = tile.rows * CS_PAIRS_THREADS / tile.col_threads,
                  .parts = tile.col_threads,
                  .batch = tile.batch * tile.col_threads};
  char ends[12 * CS_MAX_GROUPS];
  for (int i = 0, used = 0; i < kernel->groups; i++)
    used += snprintf(ends + used, sizeof ends - (size_t)used, i ? ",%d" : "%d", kernel->ends[i]);
  const char *formula = NULL;
  if (kernel->formula) CS_TRY(cs_expression_source(kernel->formula, "formula", &formula));
  return cs_cuda_generated_function(
      device, &out->function, formula ? "kernel_formula.cu" : "kernel_pairs.cu", "reduce_pairs",
      formula,
      "-DCS_BITS=%d -DSHAPE=%d -DREDUCTION=%d -DVECTORS=%d -DFEATURES=%d -DENDS=%s -DDOTS=%u "
      "-DSOURCE=%d -DROWS=%d -DBATCH=%d -DCOL_THREADS=%d",
      cs_type_bits(pairs->x.type), kernel->shape, pairs->reduction, vector_count(pairs),
      (int)pairs->x.cols, ends, kernel->dots, tile.source, tile.rows, tile.batch, tile.col_threads);
}

static int64_t tensor_steps(const cs_pairs *pairs) {
  return pairs->expanded_x.rows * cs_type_size(pairs->expanded_x.type) / CS_TENSOR_STEP;
}

static cs_status tensor_tiling(cs_device *device, const cs_pairs *pairs, tiling *out) {
  int bits = cs_type_bits(pairs->x.type), vectors = vector_count(pairs);
  int steps = (int)tensor_steps(pairs);
  bool blocked = vectors >= BLOCKED_VECTORS && cs_cuda(device)->capability >= 80;
  int tile_registers = 4 * steps + ((blocked ? 16 : 2 * vectors) + 8) * bits / 32;
  int tiles = power_of_two_within(200 / tile_registers, 4);
  int share = steps == 1 && vectors <= 2 ? 2 : 0; // of 8 exponentials, for the multipliers
  int cols = CS_TENSOR_TILE * (steps <= CS_TENSOR_FEW_STEPS ? 2 : 1);
  *out = (tiling){.block_rows = 16 * tiles * CS_PAIRS_THREADS / 32,
                  .parts = 1,
                  .batch = cols,
                  .shared = 2 * (cols * (steps | 1) * CS_TENSOR_STEP +
                                 (cols + CS_TENSOR_PADDING) * vectors * bits / 8)};
  return cs_cuda_function(
      device, &out->function, "kernel_tensor.cu", "reduce_pairs",
      "-DCS_BITS=%d -DSHAPE=%d -DVECTORS=%d -DSTEPS=%d -DTILES=%d -DSHARE=%d -DBLOCKED=%d", bits,
      pairs->kernel.shape, vectors, steps, tiles, share, blocked);
}

// How many columns a block takes, so that few rows fill the card too. A block has enough of them to
// be worth its states, above all heaps, whose first entries are soon replaced.
static cs_status block_cols(cs_device *device, const cs_pairs *pairs, const tiling *t,
                            int64_t *cols) {
  int64_t resident, n = pairs->x.rows, m = pairs->y.rows;
  CS_TRY(cs_resident_blocks(device, t->function, CS_PAIRS_THREADS, t->shared, &resident));
  int64_t row_blocks = cs_ceil_div(n, t->block_rows), ranges = WAVES * resident / row_blocks;
  if (pairs->reduction != CS_REDUCE_STORE) {
    int64_t slots = cs_slot_count(pairs->reduction, pairs->width);
    int64_t worthwhile = m / t->parts / (32 + 32 * slots);
    int64_t waves = pairs->reduction == CS_REDUCE_SMALLEST ? 1 : worthwhile * row_blocks / resident;
    ranges = cs_min(worthwhile, cs_max(cs_min(waves, WAVES), 1) * resident / row_blocks);
    ranges = cs_min(ranges, cs_memory_available(device) / 16 / (n * t->parts * slots));
  }
  *cols = cs_min(m, cs_round_up(cs_ceil_div(m, cs_max(ranges, 1)), t->batch));
  return CS_OK;
}

static cs_status launch(cs_device *device, const cs_pairs *pairs, const tiling *t, cs_array x,
                        cs_array y, int64_t cols, cs_array out) {
  cs_pairs_layout layout = {.rows = (int32_t)pairs->x.rows,
                            .cols = (int32_t)pairs->y.rows,
                            .block_cols = (int32_t)cols,
                            .width = (int32_t)pairs->width,
                            .x_stride = x.stride,
                            .y_stride = y.stride,
                            .v_stride = pairs->v.stride,
                            .out_stride = out.stride,
                            .scale = pairs->kernel.scale,
                            .shuffle = pairs->shuffle};
  cs_grid grid = cs_grid_of(cs_ceil_div(layout.rows, t->block_rows), CS_PAIRS_THREADS, t->shared);
  grid.blocks_y = (int)cs_ceil_div(layout.cols, cols);
  if (!pairs->kernel.formula)
    return CS_LAUNCH(device, t->function, grid, &x.data, &y.data, &pairs->v.data, &out.data,
                     &layout);
  cs_numbers numbers = cs_expression_numbers(pairs->kernel.formula, pairs->x.type);
  return CS_LAUNCH(device, t->function, grid, &x.data, &y.data, &pairs->v.data, &out.data, &layout,
                   &numbers);
}

// Sizes the blocks, and makes a fresh state for each part of each row.
static cs_status start_states(cs_device *device, const cs_pairs *pairs, const tiling *t,
                              int64_t *cols, cs_array *states) {
  CS_TRY(block_cols(device, pairs, t, cols));
  int64_t count = pairs->x.rows * cs_ceil_div(pairs->y.rows, *cols) * t->parts;
  CS_TRY(cs_scratch(device, CS_F64, count, cs_slot_count(pairs->reduction, pairs->width), states));
  cs_function start;
  CS_TRY(cs_kernel_support(device, pairs->x.type, "start_states", &start));
  cs_grid grid = cs_grid_over(device, count, 256);
  grid.blocks_y = (int)cs_min(states->cols, 64);
  return CS_LAUNCH(device, start, grid, &states->data, &count, &pairs->reduction, &pairs->width);
}

// Leaves each row's result in its first part.
static cs_status merge_states(cs_device *device, const cs_pairs *pairs, cs_array states) {
  cs_function merge;
  CS_TRY(cs_kernel_support(device, pairs->x.type, "merge_states", &merge));
  int64_t n = pairs->x.rows, count = states.rows;
  for (int is_last = 0; !is_last;) {
    int64_t kept = n * cs_ceil_div(count / n, MERGED_AT_ONCE);
    is_last = kept == n;
    CS_TRY(CS_LAUNCH(device, merge, cs_grid_over(device, kept, 128), &states.data, &states.stride,
                     &count, &kept, &pairs->reduction, &pairs->width, &is_last));
    count = kept;
  }
  return CS_OK;
}

static cs_status expanded_distances(cs_device *device, const cs_pairs *pairs, cs_array out) {
  cublasHandle_t handle;
  CS_TRY(cs_cublas(device, &handle));
  cs_array x = pairs->expanded_x, y = pairs->expanded_y;
  int m = (int)x.cols, n = (int)y.cols, k = (int)x.rows, stride = (int)out.stride;
  if (out.type == CS_F64)
    CS_CUBLAS(device,
              cublasDgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &(double){1}, x.data.f64, k,
                          y.data.f64, k, &(double){0}, out.data.f64, stride));
  else
    CS_CUBLAS(device,
              cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &(float){1}, x.data.u16,
                           CUDA_R_16F, k, y.data.u16, CUDA_R_16F, k, &(float){0}, out.data.f32,
                           CUDA_R_32F, stride, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  return CS_OK;
}

// Points too long for registers: cuBLAS makes the squared distances, a tile at a time.
static cs_status sum_through_tiles(cs_device *device, const cs_pairs *pairs, cs_array *states) {
  int64_t n = pairs->x.rows, m = pairs->y.rows, stride = cs_round_up(n, 64), cols;
  int64_t elements = cs_min(PRODUCT_TILE, cs_memory_available(device) / 32);
  int64_t step = cs_min(m, cs_max(elements / stride / 256 * 256, 16));
  cs_array tile;
  CS_TRY(cs_scratch(device, pairs->x.type, stride, step, &tile));
  tiling t;
  cs_pairs block = cs_pairs_block(*pairs, 0, 0, n, step);
  CS_TRY(direct_tiling(device, &block, &t));
  CS_TRY(start_states(device, &block, &t, &cols, states));
  for (int64_t first = 0; first < m; first += step) {
    block = cs_pairs_block(*pairs, 0, first, n, cs_min(step, m - first));
    CS_TRY(expanded_distances(device, &block, tile));
    CS_TRY(launch(device, &block, &t, tile, tile, cols, *states));
  }
  return CS_OK;
}

static cs_status reduce_in_one_launch(cs_device *device, const cs_pairs *pairs, cs_array *states) {
  bool expanded = pairs->expanded_x.data.raw;
  tiling t;
  int64_t cols;
  CS_TRY(expanded ? tensor_tiling(device, pairs, &t) : direct_tiling(device, pairs, &t));
  CS_TRY(start_states(device, pairs, &t, &cols, states));
  return launch(device, pairs, &t, expanded ? pairs->expanded_x : pairs->x,
                expanded ? pairs->expanded_y : pairs->y, cols, *states);
}

cs_status cs_cuda_reduce_pairs(cs_device *device, const cs_pairs *pairs, cs_array *slots) {
  int64_t most_steps =
      cs_cuda(device)->shared_per_block > TURING_SHARED ? CS_TENSOR_STEPS : TURING_STEPS;
  bool fits = !pairs->expanded_x.data.raw || tensor_steps(pairs) <= most_steps;
  cs_array states;
  CS_TRY(fits ? reduce_in_one_launch(device, pairs, &states)
              : sum_through_tiles(device, pairs, &states));
  *slots = cs_rows(states, 0, pairs->x.rows);
  return merge_states(device, pairs, states);
}

cs_status cs_cuda_store_pairs(cs_device *device, const cs_pairs *pairs, cs_array out) {
  cs_pairs stored = {
      .kernel = pairs->kernel, .x = pairs->x, .y = pairs->y, .reduction = CS_REDUCE_STORE};
  tiling t;
  int64_t cols;
  CS_TRY(direct_tiling(device, &stored, &t));
  CS_TRY(block_cols(device, &stored, &t, &cols));
  return launch(device, &stored, &t, stored.x, stored.y, cols, out);
}
