// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
//
// The steps before and after the loop over pairs. Unless said otherwise, threads stride over the
// elements of the result, and memory bandwidth bounds them.
#include "tensor_cores.cuh"

#include "maths/kernel_features.h"
#include "maths/kernel_launch.h"
#include "maths/kernel_states.h"
#include "maths/real.h"

template <typename T>
CS_INLINE void features_of(const T *x, const cs_feature *features, real *out, int64_t rows,
                           int64_t count) {
  for (int64_t i = grid_index(); i < count; i += grid_size()) {
    cs_feature feature = features[i / rows];
    out[i] = (real)cs_feature_value(feature, x[(int64_t)feature.column * rows + i % rows]);
  }
}

KERNEL features_of_double(const double *x, const cs_feature *features, real *out, int64_t rows,
                          int64_t count) {
  features_of(x, features, out, rows, count);
}

KERNEL features_of_float(const float *x, const cs_feature *features, real *out, int64_t rows,
                         int64_t count) {
  features_of(x, features, out, rows, count);
}

// Adds `factor` times each row's sum of squares to `totals`.
KERNEL add_squares(const real *__restrict__ x, int64_t stride, int64_t rows, int64_t cols,
                   double factor, double *totals) {
  for (int64_t row = grid_index(); row < rows; row += grid_size()) {
    double sum = 0;
#pragma unroll 8
    for (int64_t col = 0; col < cols; col++)
      sum += (double)x[col * stride + row] * x[col * stride + row];
    totals[row] += factor * sum;
  }
}

#if CS_BITS == 32

typedef uint16_t term;

CS_INLINE term term_of(double x) { return half_of_float((float)x); }

// Splits `x` into a sum of half-precision numbers, largest first, and returns number `which`.
CS_INLINE term piece_of(double x, int which) {
  for (; which > 0; which--) x -= float_of_half(term_of(x));
  return term_of(x);
}

constexpr int PIECES = 3;

#else

typedef double term;
CS_INLINE term piece_of(double x, int) { return x; }
constexpr int PIECES = 1;

#endif

// Writes points so that a left one's dot product with a right one is |x|^2 + |y|^2 - 2 x.y. In
// single the terms are halves: low by high, high by low, high by high, and the norms in three
// pieces. The tensor cores truncate their sums, so the small terms come first.
KERNEL expand(const real *x, int64_t stride, int64_t rows, int features, const double *norms,
              int is_right, term *out) {
  int64_t length = cs_expanded_length(features, CS_BITS);
  for (int64_t i = grid_index(); i < rows * length; i += grid_size()) {
    int64_t row = i / length;
    int place = (int)(i % length), after = place - PIECES * features;
    if (after < 0) {
      double value = x[place % features * stride + row];
      out[i] = piece_of(is_right ? -2 * value : value, place / features == is_right);
    } else if (after / PIECES == is_right) {
      out[i] = piece_of(norms[row], after % PIECES);
    } else {
      out[i] = piece_of(after < 2 * PIECES, 0);
    }
  }
}

// blockIdx.y strides over the slots.
KERNEL start_states(double *states, int64_t count, cs_row_reduction reduction, int64_t width) {
  for (int64_t slot = blockIdx.y; slot < cs_slot_count(reduction, width); slot += gridDim.y)
    for (int64_t i = grid_index(); i < count; i += grid_size())
      states[slot * count + i] = cs_slot_start(reduction, width, slot);
}

// Merges the first `count` states of each slot into the first `kept`, a thread for each of those.
KERNEL merge_states(double *states, int64_t stride, int64_t count, int64_t kept,
                    cs_row_reduction reduction, int64_t width, int is_last) {
  for (int64_t i = grid_index(); i < kept; i += grid_size()) {
    for (int64_t other = i + kept; other < count; other += kept)
      cs_merge_states(reduction, width, {states + i, stride}, {states + other, stride});
    if (is_last && reduction == CS_REDUCE_SMALLEST) cs_heap_sort({states + i, stride}, width);
  }
}

KERNEL gather(const real *x, int64_t stride, const int64_t *which, int64_t rows, int64_t count,
              real *out) {
  for (int64_t i = grid_index(); i < count; i += grid_size())
    out[i] = x[i / rows * stride + which[i % rows]];
}

KERNEL add_to_row(real *x, int64_t stride, int64_t count, double amount) {
  for (int64_t i = grid_index(); i < count; i += grid_size()) x[i * stride] += amount;
}
