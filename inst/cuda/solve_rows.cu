// compile-with: -DCS_BITS=32 -DWIDTH=16
// compile-with: -DCS_BITS=64 -DWIDTH=32
#include "prelude.cuh"

#include "maths/real.h"

// to = from r^-1, for an upper triangle of at most WIDTH columns. A thread holds a row in registers
// and substitutes along it, reading r from shared memory; memory bandwidth bounds it.
KERNEL __launch_bounds__(128)
    solve_rows(real *__restrict__ to, int64_t to_stride, const real *__restrict__ from,
               int64_t from_stride, int64_t rows, int cols, const real *__restrict__ r,
               int64_t r_stride) {
  // By rows, padded with zeros, and with the diagonal inverted.
  __shared__ __align__(16) real triangle[WIDTH][WIDTH];
  for (int at = threadIdx.x; at < WIDTH * WIDTH; at += blockDim.x) {
    int k = at / WIDTH, j = at % WIDTH;
    real value = k <= j && j < cols ? r[k + j * r_stride] : 0;
    triangle[k][j] = k == j && j < cols ? 1 / value : value;
  }

  for (int64_t first = (int64_t)blockIdx.x * blockDim.x; first < rows; first += grid_size()) {
    __syncthreads(); // within the loop, or the compiler moves the triangle to registers and spills
    int64_t row = first + threadIdx.x;
    int width = row < rows ? cols : 0;
    real x[WIDTH];
    CS_UNROLL
    for (int j = 0; j < WIDTH; j++) x[j] = j < width ? from[row + j * from_stride] : 0;
    CS_UNROLL
    for (int k = 0; k < WIDTH; k++) {
      x[k] *= triangle[k][k];
      if (k < width) to[row + k * to_stride] = x[k];
      CS_UNROLL
      for (int j = k + 1; j < WIDTH; j++) x[j] -= x[k] * triangle[k][j];
    }
  }
}
