// compile-with: -DCS_BITS=32 -DSHAPE=1 -DVECTORS=1 -DSTEPS=2 -DTILES=4 -DSHARE=2 -DBLOCKED=0
// compile-with: -DCS_BITS=32 -DSHAPE=1 -DVECTORS=9 -DSTEPS=1 -DTILES=1 -DSHARE=0 -DBLOCKED=1
// compile-with: -DCS_BITS=64 -DSHAPE=3 -DVECTORS=7 -DSTEPS=3 -DTILES=1 -DSHARE=0 -DBLOCKED=1
#define REDUCTION CS_REDUCE_SUM
#include "kernel_reducers.cuh"
#include "tensor_cores.cuh"

// A thread's `fragment` is eight bytes of a point, for one step. A dot product does not care about
// the order of its terms, so they are simply consecutive. It has rows lane / 4 (`upper`) and 8 more
// (`lower`), and column lane / 4.
//
// multiply_block() adds a tile of results times 8 rows of 8 vectors, of which a thread gives rows
// 2 (lane % 4) and the next of vector lane / 4.
#if CS_BITS == 32

typedef uint2 fragment;

CS_INLINE void multiply(real (&sums)[4], fragment upper, fragment lower, fragment col) {
  mma_half(sums, upper.x, lower.x, upper.y, lower.y, col.x, col.y);
}

CS_INLINE void multiply_block(real (&sums)[4], const real (&block)[4], real even, real odd) {
  tf32_parts a = split_to_tf32(block[0]), b = split_to_tf32(block[1]), c = split_to_tf32(block[2]),
             d = split_to_tf32(block[3]), first = split_to_tf32(even), second = split_to_tf32(odd);
  float product[4] = {};
  mma_tf32(product, a.low, c.low, b.low, d.low, first.high, second.high);
  mma_tf32(product, a.high, c.high, b.high, d.high, first.low, second.low);
  mma_tf32(product, a.high, c.high, b.high, d.high, first.high, second.high);
  CS_UNROLL
  for (int i = 0; i < 4; i++) sums[i] += product[i];
}

#else

typedef double fragment;

CS_INLINE void multiply(real (&sums)[4], fragment upper, fragment lower, fragment col) {
  mma_double(sums, upper, lower, col);
}

CS_INLINE void multiply_block(real (&sums)[4], const real (&block)[4], real even, real odd) {
  multiply(sums, block[0], block[2], even);
  multiply(sums, block[1], block[3], odd);
}

#endif

constexpr int STEP_FRAGMENTS = CS_TENSOR_STEP / sizeof(fragment);
constexpr int POINT_FRAGMENTS = STEPS * STEP_FRAGMENTS;
constexpr int STAGED_FRAGMENTS = (STEPS | 1) * STEP_FRAGMENTS; // an odd count avoids bank conflicts
constexpr int STAGE_COLS = CS_TENSOR_TILE * (STEPS <= CS_TENSOR_FEW_STEPS ? 2 : 1);
constexpr int RUN_STAGES = 2048 / STAGE_COLS; // between flushes

struct stage {
  fragment y[STAGE_COLS][STAGED_FRAGMENTS];
  real v[VECTORS][STAGE_COLS + CS_TENSOR_PADDING];
};

// Columns past `count` are zeros in `v`, and so add nothing.
CS_INLINE void start_stage(stage &to, const fragment *y, const real *v, int64_t v_stride,
                           int count) {
  constexpr int pieces = POINT_FRAGMENTS / 2;
  CS_UNROLL
  for (int round = 0; round < STAGE_COLS * pieces / CS_PAIRS_THREADS; round++) {
    unsigned i = round * CS_PAIRS_THREADS + threadIdx.x;
    bool present = i < count * pieces;
    start_copy((uint4 *)to.y[i / pieces] + i % pieces, (const uint4 *)y + (present ? i : 0),
               present);
  }
  if (threadIdx.x >= STAGE_COLS) return;
  bool present = threadIdx.x < count;
  CS_UNROLL
  for (int i = 0; i < VECTORS; i++)
    start_copy(&to.v[i][threadIdx.x], v + i * v_stride + (present ? threadIdx.x : 0), present);
}

// The special-function units would limit a single Gaussian with few features, so SHARE in every 8
// values use a polynomial. Expanded points are close enough together to need no range check.
CS_INLINE real value_at(int place, real square) {
  bool by_arithmetic = SHAPE == CS_SHAPE_GAUSSIAN && (CS_BITS == 64 || place % 8 < SHARE);
  return by_arithmetic ? shape_decay_in_range(square) : value_of_expanded(square);
}

// A warp's running sums. add() takes the values of its rows in 8 columns of a stage, and flush()
// moves the sums into the states of `row`, which is this thread's first, and every eighth after it.
#if BLOCKED

// Many vectors are multiplied on the tensor cores too, eight at a time.
struct warp_sums {
  static constexpr int EIGHTS = (VECTORS + 7) / 8;
  real sums[TILES][EIGHTS][4] = {};

  __device__ void add(const stage &from, int col, const real (&values)[TILES][4]) {
    int lane = threadIdx.x % 32;
    CS_UNROLL
    for (int eight = 0; eight < EIGHTS; eight++) {
      const real *v = &from.v[min(8 * eight + lane / 4, VECTORS - 1)][col + lane % 4 * 2];
      CS_UNROLL
      for (int t = 0; t < TILES; t++) multiply_block(sums[t][eight], values[t], v[0], v[1]);
    }
  }

  __device__ void flush(double *out, const cs_pairs_layout &layout, int64_t row) {
    CS_UNROLL
    for (int r = 0; r < 2 * TILES; r++) {
      row_target<double> to = target_of(out, layout, blockIdx.y, row + 8 * r);
      CS_UNROLL
      for (int i = 0; i < 2 * EIGHTS; i++) {
        int vector = i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2;
        real &sum = sums[r / 2][i / 2][r % 2 * 2 + i % 2];
        if (to.live && vector < VECTORS) to.first[vector * to.stride] += layout.scale * sum;
        sum = 0;
      }
    }
  }
};

#else

struct warp_sums {
  reducer rows[2 * TILES];

  __device__ void add(const stage &from, int col, const real (&values)[TILES][4]) {
    real v[2][VECTORS];
    CS_UNROLL
    for (int i = 0; i < 2 * VECTORS; i++)
      v[i % 2][i / 2] = from.v[i / 2][col + threadIdx.x % 4 * 2 + i % 2];
    CS_UNROLL
    for (int i = 0; i < 4 * TILES; i++) rows[i / 2].add({}, {}, 0, values[i / 4][i % 4], v[i % 2]);
  }

  // Four neighbouring threads share a row, and the first of them writes for all.
  __device__ void flush(double *out, const cs_pairs_layout &layout, int64_t row) {
    CS_UNROLL
    for (int r = 0; r < 2 * TILES; r++) {
      CS_UNROLL
      for (int i = 0; i < 2 * VECTORS; i++)
        rows[r].sums[i / 2] += __shfl_xor_sync(FULL_WARP, rows[r].sums[i / 2], 1 + i % 2);
      row_target<double> to = target_of(out, layout, blockIdx.y, row + 8 * r);
      to.live &= threadIdx.x % 4 == 0;
      rows[r].flush(to, layout.scale);
    }
  }
};

#endif

CS_INLINE void visit_columns(const stage &from, int col, const fragment (&x)[2 * TILES][STEPS],
                             warp_sums &sums) {
  int lane = threadIdx.x % 32;
  real values[TILES][4] = {};
  CS_UNROLL
  for (int step = 0; step < STEPS; step++) {
    fragment y = from.y[col + lane / 4][step * STEP_FRAGMENTS + lane % 4];
    CS_UNROLL
    for (int t = 0; t < TILES; t++) multiply(values[t], x[2 * t][step], x[2 * t + 1][step], y);
  }
  CS_UNROLL
  for (int i = 0; i < 4 * TILES; i++) values[i / 4][i % 4] = value_at(i, values[i / 4][i % 4]);
  sums.add(from, col, values);
}

// Sums over expanded points, whose dot products on the tensor cores are squared distances. A warp
// keeps TILES times 16 rows in registers; the block streams its range of the columns through two
// stages of shared memory. The kernel function bounds it with few features, and the tensor cores
// with many.
KERNEL __launch_bounds__(CS_PAIRS_THREADS)
    reduce_pairs(const fragment *x, const fragment *y, const real *v, double *out,
                 cs_pairs_layout layout) {
  extern __shared__ __align__(16) stage stages[];
  int lane = threadIdx.x % 32;
  int64_t first_row = grid_index() / 32 * (16 * TILES) + lane / 4;
  fragment held[2 * TILES][STEPS];
  warp_sums sums;
  CS_UNROLL
  for (int r = 0; r < 2 * TILES; r++) {
    const fragment *point = x + cs_min(first_row + 8 * r, layout.rows - 1) * POINT_FRAGMENTS;
    CS_UNROLL
    for (int step = 0; step < STEPS; step++)
      held[r][step] = point[step * STEP_FRAGMENTS + lane % 4];
  }

  int64_t first = (int64_t)blockIdx.y * layout.block_cols;
  int left = (int)cs_min(layout.block_cols, layout.cols - first);
  y += first * POINT_FRAGMENTS;
  v += first;
  start_stage(stages[0], y, v, layout.v_stride, min(left, STAGE_COLS));
  for (int turn = 0; left > 0; turn++) {
    await_copies();
    left -= STAGE_COLS;
    y += STAGE_COLS * POINT_FRAGMENTS;
    v += STAGE_COLS;
    if (left > 0) start_stage(stages[~turn & 1], y, v, layout.v_stride, min(left, STAGE_COLS));
#pragma unroll 4
    for (int col = 0; col < STAGE_COLS; col += 8) visit_columns(stages[turn & 1], col, held, sums);
    if (left <= 0 || (turn + 1) % RUN_STAGES == 0) sums.flush(out, layout, first_row);
  }
}
