// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
#include "prelude.cuh"

#include "maths/real.h"

#define GROUP 8

// A thread takes a row, GROUP coordinates at a time: it finds their slopes in one pass over the
// row, and keeps those up to date as each moves. Loads from the first-level cache bound it.
KERNEL sweep(real *w, const real *__restrict__ gram, const real *__restrict__ target, int64_t rows,
             int rank, int64_t stride) {
  int64_t row = grid_index();
  if (row >= rows) return;
  w += row;
  for (int first = 0; first < rank; first += GROUP) {
    real slopes[GROUP], values[GROUP];
    const real *columns[GROUP];
    CS_UNROLL
    for (int i = 0; i < GROUP; i++) {
      int64_t j = min(first + i, rank - 1);
      columns[i] = gram + j * rank;
      values[i] = w[j * stride];
      slopes[i] = -target[j * stride + row];
    }
#pragma unroll 8
    for (int k = 0; k < rank; k++) {
      real value = w[k * stride];
      CS_UNROLL
      for (int i = 0; i < GROUP; i++) slopes[i] += columns[i][k] * value;
    }
    CS_UNROLL
    for (int i = 0; i < GROUP; i++) {
      int j = first + i;
      if (j >= rank || !(columns[i][j] > 0)) continue;
      real moved = values[i] - slopes[i] / columns[i][j];
      w[j * stride] = moved = moved < 0 ? 0 : moved;
      CS_UNROLL
      for (int later = i + 1; later < GROUP; later++)
        slopes[later] += columns[later][j] * (moved - values[i]);
    }
  }
}
