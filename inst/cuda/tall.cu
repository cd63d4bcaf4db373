// A tall, thin matrix, or its transpose, times a vector. The memory's bandwidth bounds both.
// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
#include "prelude.cuh"

#include "maths/real.h"

constexpr int threads = 256, warps = threads / 32, tile_cols = 8;

// A thread for each row.
KERNEL __launch_bounds__(threads)
    times_vector(real *__restrict__ y, const real *__restrict__ a, int64_t stride,
                 const real *__restrict__ x, int64_t rows, int cols) {
  int64_t i = grid_index();
  if (i >= rows) return;
  real sum = 0;
#pragma unroll 16
  for (int j = 0; j < cols; j++) sum += a[i + j * stride] * x[j];
  y[i] = sum;
}

// For each group of columns, the blocks that have finished. Launches on one card do not overlap.
__device__ unsigned finished[64];

// Blocks along x share out the rows, and those along y take `tile_cols` columns each. The last of a
// group of columns to finish adds up their sums, in a fixed order.
KERNEL __launch_bounds__(threads)
    transposed_times_vector(real *__restrict__ y, const real *__restrict__ a, int64_t stride,
                            const real *__restrict__ x, int64_t rows, int cols,
                            volatile real *partial) {
  int first = blockIdx.y * tile_cols, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  real sums[tile_cols] = {};
#pragma unroll 4
  for (int64_t i = grid_index(); i < rows; i += grid_size()) {
    CS_UNROLL
    for (int k = 0; k < tile_cols; k++) sums[k] += a[i + min(first + k, cols - 1) * stride] * x[i];
  }
  __shared__ real of_warp[tile_cols][warps];
  __shared__ bool is_last;
  CS_UNROLL
  for (int k = 0; k < tile_cols; k++) {
    real sum = warp_reduce(sums[k], plus_op());
    if (lane == 0) of_warp[k][warp] = sum;
  }
  __syncthreads();

  static_assert(warps == tile_cols, "from here on, a warp has a column");
  partial += (int64_t)(first + warp) * gridDim.x;
  real sum = warp_reduce(lane < warps ? of_warp[warp][lane] : RL(0), plus_op());
  if (lane == 0) partial[blockIdx.x] = sum;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(&finished[blockIdx.y], gridDim.x - 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  sum = 0;
  for (unsigned block = lane; block < gridDim.x; block += 32) sum += partial[block];
  sum = warp_reduce(sum, plus_op());
  if (lane == 0 && first + warp < cols) y[first + warp] = sum;
}
