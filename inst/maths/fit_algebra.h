// Small symmetric matrices over lanes, stored as their lower triangle by rows. They have room for
// FIT_MOST parameters, of which each function uses the first `count`.
#ifndef CUDASTAT_FIT_ALGEBRA_H
#define CUDASTAT_FIT_ALGEBRA_H

#include "fit_quick.h"

#ifdef __CUDACC__
#define FIT_ROLLED _Pragma("unroll 1")
#else
#define FIT_ROLLED
#endif

// Unrolled loops keep a fit in registers, while it is small enough for them.
#if defined(__CUDACC__) && FIT_MOST <= 10
#define FIT_UNROLL CS_UNROLL
#else
#define FIT_UNROLL FIT_ROLLED
#endif

// NOLINTNEXTLINE(bugprone-macro-parentheses): the index is declared
#define FIT_EACH(index, from, to) FIT_UNROLL for (int index = (from); index < (to); index++)

typedef struct {
  lanes at[FIT_MOST * (FIT_MOST + 1) / 2];
} fit_matrix;

CS_INLINE int fit_entries(int count) { return count * (count + 1) / 2; }
CS_INLINE int fit_index(int i, int j) { return i >= j ? fit_entries(i) + j : fit_entries(j) + i; }

CS_INLINE lanes_mask fit_mask(bool value) {
  const lanes_mask none = {0};
  return value ? lanes_not(none) : none;
}

CS_INLINE lanes fit_where(lanes_mask mask, lanes x) { return lanes_select(mask, x, lanes_of(0)); }
CS_INLINE lanes_mask fit_is_finite(lanes x) { return lanes_abs(x) <= REAL_MAX; }
CS_INLINE lanes fit_given_or(lanes x, lanes otherwise) {
  return lanes_select(x == x, x, otherwise);
}

// Replaces `a` by L D L', with 1 / D on the diagonal. A parameter that is `held`, or that those
// before it explain to within rounding, gets 0 there and so drops out of every solution.
CS_INLINE void fit_factor(int count, fit_matrix *a, const lanes_mask *held) {
  const real least_share = (CS_BITS == 32 ? 16 : 256) * REAL_EPSILON;
  FIT_EACH(i, 0, count) {
    lanes *row = a->at + fit_entries(i), pivot = row[i];
    FIT_EACH(j, 0, i) { FIT_EACH(k, 0, j) row[j] -= row[k] * a->at[fit_index(j, k)]; }
    FIT_EACH(j, 0, i) {
      lanes multiplier = row[j] * a->at[fit_index(j, j)];
      pivot -= multiplier * row[j];
      row[j] = multiplier;
    }
    lanes_mask kept = lanes_not(held[i]) & (pivot > least_share * row[i] + REAL_MIN);
    row[i] = fit_where(kept, fit_reciprocal(pivot));
  }
}

// Replaces x by the solution of A z = x, given the factors of A, and returns x'z.
CS_INLINE lanes fit_solve(int count, const fit_matrix *factors, lanes *x) {
  lanes product = lanes_of(0);
  FIT_EACH(i, 0, count) { FIT_EACH(j, 0, i) x[i] -= factors->at[fit_index(i, j)] * x[j]; }
  FIT_EACH(back, 0, count) {
    int i = count - 1 - back;
    lanes scaled = x[i] * factors->at[fit_index(i, i)];
    product += scaled * x[i];
    x[i] = scaled;
    FIT_EACH(j, i + 1, count) x[i] -= factors->at[fit_index(j, i)] * x[j];
  }
  return product;
}

CS_INLINE void fit_multiply(int count, const fit_matrix *a, const lanes *x, lanes *product) {
  FIT_EACH(i, 0, count) {
    product[i] = lanes_of(0);
    FIT_EACH(j, 0, count) product[i] += a->at[fit_index(i, j)] * x[j];
  }
}

#endif
