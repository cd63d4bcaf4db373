// The reductions of a row of a kernel matrix, for any tiling. A thread keeps a `reducer` for each
// of its rows, gives it values with add(), and every few hundred values calls flush(), which moves
// what the registers hold into the row's state, in double. That keeps long single sums accurate.
#pragma once

#include "prelude.cuh"

#include "maths/kernel_launch.h"
#include "maths/kernel_shapes.h"

// Rows past the end are not `live`: they compute along with the rest, and write nothing.
template <typename T> struct row_target {
  T *first;
  int64_t stride;
  bool live;
};

template <cs_row_reduction> struct reducer_of;

template <> struct reducer_of<CS_REDUCE_SUM> {
  typedef double out_t;
  real sums[VECTORS ? VECTORS : 1] = {};

  __device__ void start(row_target<double>) {}

  __device__ void add(row_target<double>, const cs_pairs_layout &, int, real value, const real *v) {
    CS_UNROLL
    for (int i = 0; i < VECTORS; i++) sums[i] += value * v[i];
  }

  __device__ void flush(row_target<double> to, double factor) {
    // All loads come first: the compiler cannot tell that the slots differ, and would wait for
    // each.
    double totals[VECTORS ? VECTORS : 1];
    CS_UNROLL
    for (int i = 0; i < VECTORS; i++) totals[i] = to.live ? to.first[i * to.stride] : 0;
    CS_UNROLL
    for (int i = 0; i < VECTORS; i++) {
      if (to.live) to.first[i * to.stride] = totals[i] + factor * sums[i];
      sums[i] = 0;
    }
  }
};

template <> struct reducer_of<CS_REDUCE_LOG_SUM> : reducer_of<CS_REDUCE_SUM> {
  real least = REAL_MAX;

  __device__ void add(row_target<double>, const cs_pairs_layout &, int, real value, const real *v) {
    if (value < least) {
      real factor = shape_decay(least - value);
      CS_UNROLL
      for (int i = 0; i < VECTORS; i++) sums[i] *= factor;
      least = value;
    }
    real weight = shape_decay(value - least);
    CS_UNROLL
    for (int i = 0; i < VECTORS; i++) sums[i] += weight * v[i];
  }

  __device__ void flush(row_target<double> to, double) {
    double factor = to.live ? cs_log_sum_rebase({to.first, to.stride}, VECTORS, least) : 0;
    reducer_of<CS_REDUCE_SUM>::flush(to, factor);
  }
};

// Rare after the first columns, so it stays out of the inner loop. Returns the new largest.
static __device__ __noinline__ real keep_neighbour(cs_row_state heap, int width, cs_shuffle shuffle,
                                                   real value, int col) {
  cs_heap_offer(heap, width, {value, (double)cs_shuffled(shuffle, col)});
  return (real)*heap.first;
}

template <> struct reducer_of<CS_REDUCE_SMALLEST> {
  typedef double out_t;
  real largest;

  __device__ void start(row_target<double> to) { largest = to.live ? INFINITY : -INFINITY; }

  __device__ void add(row_target<double> to, const cs_pairs_layout &layout, int col, real value,
                      const real *) {
    if (value <= largest)
      largest = keep_neighbour({to.first, to.stride}, layout.width, layout.shuffle, value, col);
  }

  __device__ void flush(row_target<double>, double) {}
};

template <> struct reducer_of<CS_REDUCE_STORE> {
  typedef real out_t;

  __device__ void start(row_target<real>) {}

  __device__ void add(row_target<real> to, const cs_pairs_layout &layout, int col, real value,
                      const real *) {
    if (to.live) to.first[col * to.stride] = value * (real)layout.scale;
  }

  __device__ void flush(row_target<real>, double) {}
};

typedef reducer_of<(cs_row_reduction)REDUCTION> reducer;
typedef reducer::out_t out_t;

// Each `part` of a row's columns has a state of its own, and the parts are merged afterwards.
CS_INLINE row_target<out_t> target_of(out_t *out, const cs_pairs_layout &layout, int64_t part,
                                      int64_t row) {
  if (REDUCTION == CS_REDUCE_STORE) part = 0;
  return {out + part * layout.rows + row, layout.out_stride, row < layout.rows};
}

// A squared distance from a matrix product may have come out just below zero.
CS_INLINE real value_of_expanded(real square) {
  return shape_value((cs_shape)SHAPE, SHAPE == CS_SHAPE_GAUSSIAN ? square : lanes_abs(square));
}
