// compile-with: -DCS_BITS=32 -DPOWER=2
// compile-with: -DCS_BITS=64 -DPOWER=0
#include "prelude.cuh"

#include "maths/minkowski.h"

#define SIDE 16
#define EACH 4
#define TILE (SIDE * EACH)
#define DEPTH 16

// Stages DEPTH columns of TILE rows, with zeros past the edges.
CS_INLINE void stage(real (*to)[TILE], const real *x, int64_t rows, int64_t cols, int64_t top,
                     int64_t left) {
  for (int at = threadIdx.x; at < DEPTH * TILE; at += SIDE * SIDE) {
    int64_t row = top + at % TILE, col = left + at / TILE;
    to[at / TILE][at % TILE] = row < rows && col < cols ? x[col * rows + row] : 0;
  }
}

// A block takes TILE by TILE pairs, and a thread EACH by EACH of them; arithmetic bounds it. POWER
// is `power`, or 0 for one that has no loop of its own.
KERNEL __launch_bounds__(SIDE *SIDE)
    dist(real *__restrict__ to, const real *__restrict__ x, int64_t rows, int64_t cols,
         int64_t first, int64_t end, double power) {
  __shared__ real lower[DEPTH][TILE], upper[DEPTH][TILE];
  const cs_distance_kind kind = cs_kind_of_power(POWER);
  int64_t top = first + (int64_t)blockIdx.x * TILE, left = first + (int64_t)blockIdx.y * TILE;
  if (top < left) return;
  int down = threadIdx.x % SIDE, across = threadIdx.x / SIDE;
  real sums[EACH * EACH] = {};
  for (int64_t col = 0; col < cols; col += DEPTH) {
    stage(lower, x, rows, cols, top, col);
    stage(upper, x, rows, cols, left, col);
    __syncthreads();
    for (int k = 0; k < (int)cs_min(DEPTH, cols - col); k++) {
      CS_UNROLL
      for (int p = 0; p < EACH * EACH; p++) {
        real difference = lower[k][down + p % EACH * SIDE] - upper[k][across + p / EACH * SIDE];
        sums[p] = cs_distance_add(sums[p], difference, kind, (real)power);
      }
    }
    __syncthreads();
  }
  CS_UNROLL
  for (int p = 0; p < EACH * EACH; p++) {
    int64_t i = top + down + p % EACH * SIDE, j = left + across + p / EACH * SIDE;
    int64_t before = (j - first) * (2 * rows - j - first - 1) / 2;
    if (i > j && i < rows && j < end)
      to[before + i - j - 1] = cs_distance_of(sums[p], kind, (real)power);
  }
}
