// A block's tile of a matrix product, for products too small to fill a card by tiles alone. Its
// eight warps lie WARPS_M by WARPS_N over the tile, 32 by WARP_N each, and those that share a place
// split the inner dimension. Operands arrive DEPTH at a time through STAGES buffers.
//
// TERMS is how many TF32 products the tensor cores take: 1, or 3 for single's accuracy, or 0 to use
// the ordinary units instead.
#pragma once

#include "tensor_cores.cuh"

#include "maths/mlp_units.h"

constexpr int THREADS = 256, WARPS_K = 8 / (WARPS_M * WARPS_N);
constexpr int TILE_M = 32 * WARPS_M, TILE_N = WARP_N * WARPS_N, WARP_DEPTH = DEPTH / WARPS_K;
constexpr int PITCH = TILE_M + 4; // of the partial sums in shared memory

extern __shared__ mlp_run shared_runs[];

// EXTENT rows or columns of an operand, whose memory runs along the inner dimension or across it.
// It keeps that layout in shared memory, padded so that a warp's reads fall in distinct banks.
template <int EXTENT, bool ALONG> struct operand {
  static constexpr int LINE = ALONG ? DEPTH : EXTENT, LINES = ALONG ? EXTENT : DEPTH;
  static constexpr int STRIDE = LINE + (ALONG ? 4 : 8), SIZE = LINES * STRIDE;
  const real *data;
  int64_t stride;
  int extent;

  __device__ operand(mlp_matrix x, int first, int end)
      : data(ALONG ? mlp_at(x, 0, first) : mlp_at(x, first, 0)), stride(x.stride),
        extent(end - first) {}

  __device__ void load(real *stage, int first_k, int depth) const {
    constexpr int PIECE = 16 / sizeof(real), PIECES = LINE / PIECE, AT_ONCE = THREADS / PIECES;
    int offset = threadIdx.x % PIECES * PIECE;
    MLP_EACH(turn, (LINES + AT_ONCE - 1) / AT_ONCE) {
      int line = turn * AT_ONCE + threadIdx.x / PIECES;
      if (LINES % AT_ONCE && line >= LINES) break;
      int i = ALONG ? line : offset, k = first_k + (ALONG ? offset : line);
      bool inside = i < extent && k < depth;
      const real *from = data + (ALONG ? i * stride + k : k * stride + i);
      start_copy<true>((int4 *)(stage + line * STRIDE + offset),
                       (const int4 *)(inside ? from : data), inside);
    }
  }

  static __device__ real at(const real *stage, int i, int k) {
    return stage[ALONG ? i * STRIDE + k : k * STRIDE + i];
  }
};

// As the tensor cores lay them out: element [i][j][e] of a lane is in row 16 i + 8 (e / 2) +
// lane / 4 and column 8 j + 2 (lane % 4) + e % 2 of its warp's part.
typedef real warp_sums[2][WARP_N / 8][4];

#if TERMS > 0

CS_INLINE tf32_parts split(float x) {
  tf32_parts parts = split_to_tf32(x);
  // Rounding by addition can turn NaN into zero, which only a low part makes up for.
  if (TERMS == 1) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(parts.high) : "f"(x));
  return parts;
}

template <bool LOW_A, bool LOW_B>
CS_INLINE void mma(warp_sums &c, const tf32_parts (&a)[2][4],
                   const tf32_parts (&b)[WARP_N / 8][2]) {
  auto of_a = [&](int i, int e) { return LOW_A ? a[i][e].low : a[i][e].high; };
  auto of_b = [&](int j, int e) { return LOW_B ? b[j][e].low : b[j][e].high; };
  MLP_EACH(i, 2) MLP_EACH(j, WARP_N / 8) {
    mma_tf32(c[i][j], of_a(i, 0), of_a(i, 1), of_a(i, 2), of_a(i, 3), of_b(j, 0), of_b(j, 1));
  }
}

// Tensor cores truncate as they add, so in single a stage is summed alone and then added properly.
template <typename A, typename B>
CS_INLINE void multiply_stage(warp_sums &sums, const real *a, const real *b, int m, int n, int k) {
  int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  warp_sums fresh = {};
  MLP_EACH(step, WARP_DEPTH / 8) {
    int inner = k + 8 * step + member;
    tf32_parts left[2][4], right[WARP_N / 8][2];
    MLP_EACH(i, 2) MLP_EACH(e, 4) {
      left[i][e] = split(A::at(a, m + 16 * i + 8 * (e % 2) + group, inner + 4 * (e / 2)));
    }
    MLP_EACH(j, WARP_N / 8) MLP_EACH(e, 2) {
      right[j][e] = split(B::at(b, n + 8 * j + group, inner + 4 * e));
    }
    if (TERMS == 3) mma<true, false>(fresh, left, right), mma<false, true>(fresh, left, right);
    mma<false, false>(TERMS == 3 ? fresh : sums, left, right);
  }
  if (TERMS == 3) {
    MLP_EACH(i, 2) MLP_EACH(j, WARP_N / 8) MLP_EACH(e, 4) sums[i][j][e] += fresh[i][j][e];
  }
}

#else

template <typename A, typename B>
CS_INLINE void multiply_stage(warp_sums &sums, const real *a, const real *b, int m, int n, int k) {
  int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
#pragma unroll 4
  for (int step = 0; step < WARP_DEPTH; step++) {
    MLP_EACH(i, 2) MLP_EACH(j, WARP_N / 8) MLP_EACH(e, 4) {
      sums[i][j][e] += A::at(a, m + 16 * i + 8 * (e / 2) + group, k + step) *
                       B::at(b, n + 8 * j + 2 * member + e % 2, k + step);
    }
  }
}

#endif

// Leaves WARPS_K partial sums of the tile in shared memory.
template <typename A, typename B> CS_INLINE void multiply_tile(A a, B b, int depth) {
  real *shared = shared_runs->unit;
  int warp = threadIdx.x / 32, share = warp / (WARPS_M * WARPS_N);
  int m = warp % WARPS_M * 32, n = warp / WARPS_M % WARPS_N * WARP_N;
  int stages = (depth + DEPTH - 1) / DEPTH;
  auto buffer = [&](int stage) { return shared + stage % STAGES * (A::SIZE + B::SIZE); };
  auto request = [&](int stage) {
    if (stage < stages) {
      a.load(buffer(stage), stage * DEPTH, depth);
      b.load(buffer(stage) + A::SIZE, stage * DEPTH, depth);
    }
    end_copy_group();
  };

  warp_sums sums = {};
#pragma unroll 1
  for (int stage = 0; stage < STAGES - 1; stage++) request(stage);
#pragma unroll 1
  for (int stage = 0; stage < stages; stage++) {
    await_copy_groups<STAGES - 2>();
    request(stage + STAGES - 1);
    if (m < a.extent && n < b.extent)
      multiply_stage<A, B>(sums, buffer(stage), buffer(stage) + A::SIZE, m, n, share * WARP_DEPTH);
  }

  await_copy_groups<0>();
  real *mine =
      shared + (share * TILE_N + n + threadIdx.x % 4 * 2) * PITCH + m + threadIdx.x % 32 / 4;
  MLP_EACH(i, 2) MLP_EACH(j, WARP_N / 8) MLP_EACH(e, 4) {
    mine[(8 * j + e % 2) * PITCH + 16 * i + 8 * (e / 2)] = sums[i][j][e];
  }
  __syncthreads();
}

// Tile `tile` of the rows x cols product of `a` and `b`; finish(row, col, sums) takes each run.
template <bool A_ALONG, bool B_ALONG, typename Finish>
CS_INLINE void product_tile(int tile, mlp_matrix a, mlp_matrix b, int rows, int cols, int depth,
                            Finish finish) {
  int down = (rows + TILE_M - 1) / TILE_M;
  int first_row = tile % down * TILE_M, first_col = tile / down * TILE_N;
  multiply_tile(operand<TILE_M, A_ALONG>(a, first_row, rows),
                operand<TILE_N, B_ALONG>(b, first_col, cols), depth);
  constexpr int RUNS = TILE_M / MLP_RUN;
#pragma unroll 1
  for (int i = threadIdx.x; i < RUNS * TILE_N; i += THREADS) {
    int row = i % RUNS * MLP_RUN, col = i / RUNS;
    if (first_row + row >= rows || first_col + col >= cols) continue;
    mlp_run sums = {};
    MLP_EACH(share, WARPS_K) {
      mlp_run part = shared_runs[((share * TILE_N + col) * PITCH + row) / MLP_RUN];
      MLP_EACH(e, MLP_RUN) sums.unit[e] += part.unit[e];
    }
    finish(first_row + row, first_col + col, &sums);
  }
}
