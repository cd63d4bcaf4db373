// compile-with: -DCS_BITS=64 -Dindex_t=uint32_t
// compile-with: -DCS_BITS=32 -Dindex_t=uint64_t
#include "prelude.cuh"

#include "maths/complex_numbers.h"

// Makes the whole transform of reals from the half that cuFFT gives; with `sign` -1, its conjugate,
// which is the inverse transform. A thread reads one element of the half, and writes it and, unless
// the half holds that too, its mirror image. Memory bandwidth bounds it.
KERNEL unfold(cs_complex *__restrict__ whole, const cs_complex *__restrict__ half,
              const cs_fft_shape shape, int sign) {
  const index_t rows = shape.extents[0], cols = shape.extents[1], layers = shape.extents[2];
  const index_t half_rows = cs_half_rows(shape);
  const int64_t count = cs_half_rows(shape) * shape.extents[1] * shape.extents[2] * shape.batch;
  for (int64_t i = grid_index(); i < count; i += grid_size()) {
    index_t line = (index_t)i / half_rows, row = (index_t)i - line * half_rows;
    cs_complex z = half[i];
    z.im *= sign;
    whole[line * rows + row] = z;
    if (row == 0 || 2 * row == rows) continue;
    index_t col = line % cols, plane = line / cols, layer = plane % layers;
    index_t mirror = (plane - layer + (layer ? layers - layer : 0)) * cols + (col ? cols - col : 0);
    whole[mirror * rows + (rows - row)] = cs_complex_of(z.re, -z.im);
  }
}
