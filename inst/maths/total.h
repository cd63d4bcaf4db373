// The running state of a reduction. NaN is counted and left out, so that one pass serves both
// settings of `na.rm`.
#ifndef CUDASTAT_TOTAL_H
#define CUDASTAT_TOTAL_H

#include "cudastat/portable.h"

typedef enum { CS_SUM, CS_PRODUCT, CS_RANGE, CS_PLACE, CS_LOG_SUM } cs_reduction;

// R accumulates in long double. A sum with its rounding error has more digits than that, and a
// product with its own exponent more range.
//               first           second
//   CS_SUM      the sum         its rounding error
//   CS_PRODUCT  the mantissa    the exponent
//   CS_RANGE    the least       the greatest
//   CS_PLACE    the greatest    its least place
//   CS_LOG_SUM  the greatest    the sum of exp(x - greatest)
typedef struct {
  double first, second;
  int64_t missing; // values that are NaN or NA
  int64_t has_na;  // 1 if any of those is NA
} cs_total;

CS_INLINE cs_total cs_total_empty(cs_reduction kind) {
  cs_total total = {kind == CS_PRODUCT ? 1.0 : 0.0, 0, 0, 0};
  if (kind == CS_RANGE) total.second = -(total.first = INFINITY);
  if (kind == CS_PLACE) total.first = -(total.second = INFINITY);
  if (kind == CS_LOG_SUM) total.first = -INFINITY;
  return total;
}

// Device code in single takes its exponentials in single.
CS_INLINE double cs_total_exp(double x) {
#if defined(__CUDACC__) && CS_BITS == 32
  return expf((float)x);
#else
  return exp(x);
#endif
}

CS_INLINE cs_total cs_total_merge(cs_reduction kind, cs_total a, cs_total b) {
  cs_total total = {0, a.second + b.second, a.missing + b.missing, a.has_na | b.has_na};
  if (kind == CS_SUM) {
    total.first = a.first + b.first;
    double from_b = total.first - a.first;
    total.second += (a.first - (total.first - from_b)) + (b.first - from_b);
  } else if (kind == CS_PRODUCT) {
    int exponent = 0;
    total.first = frexp(a.first * b.first, &exponent);
    total.second += exponent;
  } else if (kind == CS_PLACE) {
    bool is_b = b.first > a.first || (b.first == a.first && b.second < a.second);
    total.first = is_b ? b.first : a.first;
    total.second = is_b ? b.second : a.second;
  } else if (kind == CS_LOG_SUM) {
    bool is_b = b.first > a.first;
    double ratio = cs_total_exp(a.first == b.first ? 0 : -fabs(a.first - b.first));
    total.first = is_b ? b.first : a.first;
    total.second = (is_b ? b.second : a.second) + (is_b ? a.second : b.second) * ratio;
  } else {
    total.first = b.first < a.first ? b.first : a.first;
    total.second = b.second > a.second ? b.second : a.second;
  }
  return total;
}

// For CS_PLACE, the caller sets the place.
CS_INLINE cs_total cs_total_of(cs_reduction kind, double x) {
  cs_total total = {x, kind == CS_RANGE ? x : kind == CS_LOG_SUM ? 1 : -0.0, 0, 0};
  if (x != x) {
    total = cs_total_empty(kind);
    total.missing = 1;
    total.has_na = cs_is_na_real(x);
  } else if (kind == CS_PRODUCT) {
    int exponent = 0;
    total.first = frexp(x, &exponent);
    total.second = exponent;
  }
  return total;
}

#ifdef __CUDACC__

// A GPU thread's total, which counts what is missing in fewer registers.
struct cs_thread_total {
  cs_reduction kind;
  cs_total total = cs_total_empty(kind);
  uint32_t missing = 0;
  bool has_na = false;

  // `x` is not NaN.
  template <typename T> __device__ __forceinline__ void add_number(T x, double place) {
    __builtin_assume(x == x);
    if (kind == CS_SUM && sizeof x == 4) {
      total.first += x; // double has digits to spare
    } else {
      cs_total one = cs_total_of(kind, x);
      if (kind == CS_PLACE) one.second = place;
      total = cs_total_merge(kind, total, one);
    }
  }

  template <typename T> __device__ __forceinline__ void add(T x, double place = 0) {
    if (x == x) return add_number(x, place);
    missing++;
    has_na |= sizeof x == 8 && cs_is_na_real(x);
  }

  __device__ cs_total whole() const { return {total.first, total.second, missing, has_na}; }
};

#endif

#endif
