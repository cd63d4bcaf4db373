// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
#include "prelude.cuh"

#include "maths/real.h"
#include "maths/vectors.h"

// Threads stride over the rows of column blockIdx.y; memory bandwidth bounds it.
KERNEL combine(real *__restrict__ y, const real *__restrict__ x, const real *__restrict__ scale,
               int64_t rows, const __grid_constant__ cs_coefficients coefficients) {
  real of_y = (real)coefficients.of_y[blockIdx.y], of_x = (real)coefficients.of_x[blockIdx.y];
  y += blockIdx.y * rows;
  x += blockIdx.y * rows;
  for (int64_t i = grid_index(); i < rows; i += grid_size())
    y[i] = (of_y == 0 ? 0 : of_y * y[i]) + of_x * (scale ? scale[i] * x[i] : x[i]);
}

// Threads stride over the rows and blockIdx.y over the columns, and each block leaves a pair of
// sums for each of its columns; memory bandwidth bounds it.
KERNEL dots(const real *__restrict__ a, const real *__restrict__ b, const real *__restrict__ scale,
            int64_t rows, int64_t cols, double2 *pairs) {
  for (int64_t col = blockIdx.y; col < cols; col += gridDim.y) {
    double plain = 0, scaled = 0;
#pragma unroll 4
    for (int64_t i = grid_index(); i < rows; i += grid_size()) {
      double product = (double)a[i + col * rows] * b[i + col * rows];
      plain += product;
      scaled += scale ? product * scale[i] : product;
    }
    plain = block_reduce(plain, plus_op());
    scaled = block_reduce(scaled, plus_op());
    if (threadIdx.x == 0) pairs[blockIdx.x + col * gridDim.x] = make_double2(plain, scaled);
  }
}
