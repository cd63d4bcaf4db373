// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
#include "prelude.cuh"

#include "maths/real.h"

constexpr int TILE = 32, TILE_THREADS = 256, COLUMNS_AT_ONCE = TILE_THREADS / TILE;

// A block reads one tile of a triangle into shared memory, then writes the tile at (blockIdx.x,
// blockIdx.y) and its mirror image, so `from` may be `to`. Memory bandwidth bounds it.
KERNEL __launch_bounds__(TILE_THREADS)
    triangle(real *to, int64_t to_stride, const real *from, int64_t from_stride, int64_t n,
             int from_lower, int mirror) {
  if (blockIdx.x > blockIdx.y) return;
  __shared__ real upper[TILE][TILE + 1]; // [column][row]
  int64_t top = (int64_t)blockIdx.x * TILE, left = (int64_t)blockIdx.y * TILE;
  int i = threadIdx.x % TILE, first = threadIdx.x / TILE;

  CS_UNROLL
  for (int step = 0; step < TILE; step += COLUMNS_AT_ONCE) {
    int j = first + step;
    int64_t row = (from_lower ? left : top) + i, col = (from_lower ? top : left) + j;
    if (row < n && col < n)
      (from_lower ? upper[i][j] : upper[j][i]) = from[row + col * from_stride];
  }
  __syncthreads();
  CS_UNROLL
  for (int step = 0; step < TILE; step += COLUMNS_AT_ONCE) {
    int j = first + step;
    if (top + i <= left + j && left + j < n) to[top + i + (left + j) * to_stride] = upper[j][i];
    if (top + j < left + i && left + i < n)
      to[left + i + (top + j) * to_stride] = mirror ? upper[i][j] : 0;
  }
}

// Threads stride over the rows and blockIdx.y over the columns; the scattered reads bound it.
KERNEL permute_rows(real *__restrict__ to, int64_t to_stride, const real *__restrict__ from,
                    int64_t from_stride, int64_t rows, int64_t cols, const int32_t *order) {
  for (int64_t col = blockIdx.y; col < cols; col += gridDim.y)
    for (int64_t row = grid_index(); row < rows; row += grid_size())
      to[row + col * to_stride] = from[order[row] + col * from_stride];
}

// A block sums the magnitudes of one column; memory bandwidth bounds it.
KERNEL column_norms(const real *__restrict__ a, int64_t stride, int64_t rows, double *norms) {
  double sum = 0;
  for (int64_t row = threadIdx.x; row < rows; row += blockDim.x)
    sum += fabs((double)a[row + blockIdx.x * stride]);
  sum = block_reduce(sum, plus_op());
  if (threadIdx.x == 0) norms[blockIdx.x] = sum;
}

// One block factorises a matrix in shared memory, by outer products. Rows are scaled only at the
// end, so step k writes nothing that it reads from another thread. Its n barriers bound it.
KERNEL __launch_bounds__(TILE_THREADS)
    small_cholesky(real *r, int64_t r_stride, const real *a, int64_t a_stride, int n) {
  constexpr int LARGEST_SMALL = 64;
  __shared__ real upper[LARGEST_SMALL][LARGEST_SMALL + 1]; // [column][row]
  int lane = threadIdx.x % TILE, first = threadIdx.x / TILE;
  for (int j = first; j < n; j += COLUMNS_AT_ONCE)
    for (int i = lane; i <= j; i += TILE) upper[j][i] = a[i + j * a_stride];
  __syncthreads();
  for (int k = 0; k < n - 1; k++) {
    real scale = 1 / REAL_MATH(sqrt)(upper[k][k]);
    for (int j = k + 1 + first; j < n; j += COLUMNS_AT_ONCE)
      for (int i = k + 1 + lane; i <= j; i += TILE)
        upper[j][i] -= (upper[i][k] * scale) * (upper[j][k] * scale);
    __syncthreads();
  }
  for (int i = lane; i < n; i += TILE) {
    real root = REAL_MATH(sqrt)(upper[i][i]);
    for (int j = first; j < n; j += COLUMNS_AT_ONCE)
      r[i + j * r_stride] = i < j ? upper[j][i] / root : i == j ? root : 0;
  }
}

// One thread turns a library's report of failure into a NaN in its result.
KERNEL mark_failure(real *result, const int *info) {
  if (*info != 0) *result = (real)cs_na_real();
}
