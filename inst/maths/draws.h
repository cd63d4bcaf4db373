// What each element of a generator's result is, on either back end.
#ifndef CUDASTAT_DRAWS_H
#define CUDASTAT_DRAWS_H

#include "cudastat/random.h"

// The first three are "direct": a standard draw, shifted and scaled, in the result's precision.
// One Philox call makes a group of them, 16 bytes in all. The others take a generator each.
typedef enum {
  CS_UNIFORM,
  CS_NORMAL,
  CS_EXPONENTIAL,
  CS_GAMMA,
  CS_POISSON,
  CS_BINOMIAL,
  CS_TRUNCATED_NORMAL,
  CS_BETA,
  CS_STUDENT,
  CS_INDEX,         // 1 to the parameter
  CS_WEIGHTED_INDEX // the parameter is a whole table: the running sums of the weights, in double
} cs_family;

enum { CS_MAX_PARAMETERS = 4 };

// A vector to recycle, of which one pointer is set; or `value`, if its length is 0.
typedef struct {
  const double *f64;
  const float *f32;
  const int32_t *i32;
  int64_t length;
  double value;
} cs_parameter;

typedef struct {
  uint64_t key;
  const int64_t *key_at; // if set, the key is read from here, so that a replay can change it
  int64_t first, end;    // the elements to make; `first` starts a group
  cs_parameter parameter[CS_MAX_PARAMETERS];
  bool varying; // some parameter is a vector
} cs_draws;

// Each field is set to 1 by any element that it describes.
typedef struct {
  int32_t invalid, too_large;
} cs_draw_flags;

CS_INLINE uint64_t cs_key_of_draws(const cs_draws *draws) {
  return draws->key_at ? (uint64_t)*draws->key_at : draws->key;
}

CS_INLINE double cs_parameter_at(const cs_draws *draws, int which, int64_t i) {
  const cs_parameter *p = &draws->parameter[which];
  if (p->length == 0) return p->value;
  if (i >= p->length) i %= p->length;
  return p->f64 ? p->f64[i] : p->f32 ? p->f32[i] : cs_double_of_integer(p->i32[i]);
}

// The shift and the scale of element i of a direct family; the shift is NaN where R would give NaN.
CS_INLINE cs_pair cs_shift_and_scale(cs_family family, const cs_draws *draws, int64_t i) {
  double a = cs_parameter_at(draws, 0, i), b = cs_parameter_at(draws, 1, i);
  cs_pair line = {family == CS_EXPONENTIAL ? 0 : a, family == CS_EXPONENTIAL ? 1 / a
                                                    : family == CS_UNIFORM   ? b - a
                                                                             : b};
  if (!(line.second >= 0 && line.second < INFINITY)) line.first = NAN;
  return line;
}

// Uniform on (0, 1) with all 32 bits near zero, so that its logarithm reaches far into the tail.
CS_INLINE float cs_uniform_float_for_log(uint32_t word) {
  float u = (float)word * 0x1p-32f + 0x1p-33f;
  return u < 0x1.fffffep-1f ? u : 0x1.fffffep-1f;
}

// The first place, from 1, whose running sum reaches a uniform share of the total.
CS_INLINE double cs_weighted_index(cs_rng *rng, const cs_parameter *sums) {
  int64_t low = 0, high = sums->length - 1;
  if (high <= 0) return 1;
  double target = cs_runif(rng) * sums->f64[high];
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (sums->f64[middle] < target)
      low = middle + 1;
    else
      high = middle;
  }
  return (double)(low + 1);
}

CS_INLINE double cs_scaled_gamma(cs_rng *rng, double shape, double scale) {
  if (!(shape >= 0 && scale >= 0)) return NAN;
  if (shape == 0 || scale == 0) return 0;
  return scale < INFINITY ? scale * cs_rgamma(rng, shape) : scale;
}

// Element i of a family that is not direct.
CS_INLINE double cs_draw(cs_family family, const cs_draws *draws, int64_t i) {
  cs_rng rng = cs_rng_of(cs_key_of_draws(draws), (uint64_t)i);
  if (family == CS_WEIGHTED_INDEX) return cs_weighted_index(&rng, &draws->parameter[0]);
  double a = cs_parameter_at(draws, 0, i), b = cs_parameter_at(draws, 1, i);
  if (family == CS_GAMMA) return cs_scaled_gamma(&rng, a, b);
  if (family == CS_POISSON) return cs_rpois(&rng, a);
  if (family == CS_BINOMIAL) return cs_rbinom(&rng, a, b);
  if (family == CS_BETA) return cs_rbeta(&rng, a, b);
  if (family == CS_STUDENT) return cs_rt(&rng, a);
  if (family == CS_INDEX) return cs_rindex(&rng, (uint32_t)a) + 1.0;
  return cs_rtruncnorm(&rng, a, b, cs_parameter_at(draws, 2, i), cs_parameter_at(draws, 3, i));
}

// Element i in single, where rounding must not carry a truncated normal over its bound.
CS_INLINE float cs_narrow_draw(cs_family family, const cs_draws *draws, int64_t i, double x) {
  float narrow = (float)x;
  if (family != CS_TRUNCATED_NORMAL) return narrow;
  double lower = cs_parameter_at(draws, 2, i), upper = cs_parameter_at(draws, 3, i);
  if (narrow >= lower && narrow <= upper) return narrow;
  float inward = nextafterf(narrow, narrow < lower ? INFINITY : -INFINITY);
  return inward >= lower && inward <= upper ? inward : narrow;
}

#endif
