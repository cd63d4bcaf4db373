// What a reduction of a slice or a group reports, from the running state of total.h.
#ifndef CUDASTAT_STATISTIC_H
#define CUDASTAT_STATISTIC_H

#include "total.h"

// X(name, its name in R, its cs_reduction). COUNT counts the values that are not missing, ANY and
// ALL take logicals, and a place counts from 1.
#define CS_STATISTICS(X)                                                                           \
  X(SUM, "sum", CS_SUM)                                                                            \
  X(MEAN, "mean", CS_SUM)                                                                          \
  X(COUNT, "count", CS_SUM)                                                                        \
  X(PROD, "prod", CS_PRODUCT)                                                                      \
  X(MIN, "min", CS_RANGE)                                                                          \
  X(MAX, "max", CS_RANGE)                                                                          \
  X(ANY, "any", CS_RANGE)                                                                          \
  X(ALL, "all", CS_RANGE)                                                                          \
  X(WHICH_MIN, "which.min", CS_PLACE)                                                              \
  X(WHICH_MAX, "which.max", CS_PLACE)                                                              \
  X(LAST_MAX, "last.max", CS_PLACE)                                                                \
  X(LOGSUMEXP, "logsumexp", CS_LOG_SUM)

#define X(name, r_name, reduction) CS_STAT_##name,
typedef enum { CS_STATISTICS(X) } cs_statistic;
#undef X

CS_INLINE cs_reduction cs_reduction_of(cs_statistic statistic) {
#define X(name, r_name, reduction) statistic == CS_STAT_##name ? (reduction):
  return CS_STATISTICS(X) CS_SUM; // NOLINT(bugprone-branch-clone)
#undef X
}

// Where results go, and what a missing value does to them. One of the pointers is set.
typedef struct {
  double *f64;
  float *f32;
  int32_t *i32;
  bool na_rm;
  bool is_whole; // the elements are integers or logicals, so whatever is missing is NA
} cs_results;

// CS_PLACE finds the greatest value and of those the least place, so the others turn a sign.
CS_INLINE double cs_value_sign(cs_statistic statistic) {
  return statistic == CS_STAT_WHICH_MIN ? -1 : 1;
}

CS_INLINE double cs_place_sign(cs_statistic statistic) {
  return statistic == CS_STAT_LAST_MAX ? -1 : 1;
}

// Takes the rounding out of a `rough` mean, so that the mean of equal values is that value.
CS_INLINE double cs_mean_of(cs_total total, double rough, double count) {
  double left = fma(-rough, count, total.first) + total.second;
  return isfinite(left) ? rough + left / count : rough;
}

// `present` values went into `total`. The least of none is Inf, and its place is NA.
CS_INLINE double cs_statistic_of(cs_statistic statistic, cs_total total, int64_t present,
                                 bool na_rm, bool is_whole) {
  if (statistic == CS_STAT_COUNT) return (double)present;
  if (statistic == CS_STAT_ANY && total.second > 0) return 1;
  if (statistic == CS_STAT_ALL && total.first == 0) return 0;
  if (total.missing > 0 && !na_rm) return total.has_na || is_whole ? cs_na_real() : NAN;
  double sum = isfinite(total.second) ? total.first + total.second : total.first;
  switch (statistic) {
  case CS_STAT_SUM:
    return sum;
  case CS_STAT_MEAN:
    return cs_mean_of(total, sum / (double)present, (double)present);
  case CS_STAT_PROD:
    return ldexp(total.first, (int)fmax(-1e4, fmin(1e4, total.second)));
  case CS_STAT_MIN:
    return total.first;
  case CS_STAT_MAX:
    return total.second;
  case CS_STAT_ANY:
    return 0;
  case CS_STAT_ALL:
    return 1;
  case CS_STAT_LOGSUMEXP:
    return total.first + log(total.second);
  default:
    return isfinite(total.second) ? fabs(total.second) + 1 : cs_na_real();
  }
}

CS_INLINE void cs_put_result(cs_statistic statistic, cs_results to, int64_t i, cs_total total,
                             int64_t present) {
  double x = cs_statistic_of(statistic, total, present, to.na_rm, to.is_whole);
  if (to.f64) {
    to.f64[i] = x;
  } else if (to.f32) {
    to.f32[i] = (float)x;
  } else {
    to.i32[i] = cs_integer_of_double(x);
  }
}

#endif
