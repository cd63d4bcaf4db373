// Poisson and binomial terms of any real order, as logarithms that do not cancel when the order is
// large: Loader's (2000) saddle-point form, and ratios of gamma functions by Stirling's series.
#ifndef CUDASTAT_SADDLE_H
#define CUDASTAT_SADDLE_H

#include "real.h"

// For a function so long that a copy at each call would only slow the compiler.
#ifdef __CUDACC__
#define CS_OUT_OF_LINE static __device__ __noinline__
#else
#define CS_OUT_OF_LINE static __attribute__((noinline, unused))
#endif

#define CS_LOG_ROOT_2PI RL(0.91893853320467274178)

// From here on, eight terms of Stirling's series are exact in double.
#define CS_STIRLING_FROM 10

typedef struct {
  real value, slope;
} cs_secant;

// The series at 1 / u, and its divided difference between u and v, by Horner's rule.
CS_INLINE cs_secant cs_stirling_secant(real u, real v) {
  const real terms[] = {RL(1.0 / 12),   RL(-1.0 / 360),      RL(1.0 / 1260), RL(-1.0 / 1680),
                        RL(1.0 / 1188), RL(-691.0 / 360360), RL(1.0 / 156),  RL(-3617.0 / 122400)};
  real sum = 0, slope = 0;
  CS_UNROLL
  for (int k = CS_BITS == 32 ? 2 : 7; k >= 0; k--) {
    slope = slope * (v * v) + sum;
    sum = sum * (u * u) + terms[k];
  }
  cs_secant secant = {u * sum, sum + v * (u + v) * slope};
  return secant;
}

// log(x!) less Stirling's approximation.
CS_INLINE real cs_stirling_error(real x) { return cs_stirling_secant(1 / x, 0).value; }

CS_INLINE real cs_log_ratio(real a, real b) {
  real ratio = a / b;
  return ratio >= REAL_MIN && ratio <= REAL_MAX ? REAL_MATH(log)(ratio)
                                                : REAL_MATH(log)(a) - REAL_MATH(log)(b);
}

// log(x), where x + y = 1 and the smaller of the two has more digits.
CS_INLINE real cs_log_share(real x, real y) {
  return y < x ? REAL_MATH(log1p)(-y) : REAL_MATH(log)(x);
}

// log(1 + a / b).
CS_INLINE real cs_log1p_ratio(real a, real b) {
  return a / b <= REAL_MAX ? REAL_MATH(log1p)(a / b) : cs_log_ratio(a, b);
}

// log(x^s gamma(b + s) / gamma(b)), for s below CS_STIRLING_FROM. Its error shrinks with s.
CS_OUT_OF_LINE real cs_log_rising(real b, real s, real x) {
  real product = 1, excess = 0; // the product of b, b + 1, ..., and what adding s to each adds
  for (int i = 0; i < CS_STIRLING_FROM && b < CS_STIRLING_FROM; i++, b++) {
    excess = excess * (b + s) + product * s;
    product *= b;
  }
  real u = 1 / b, v = 1 / (b + s), scaled = x * (b + s);
  real log_scaled =
      scaled >= REAL_MIN ? REAL_MATH(log)(scaled) : REAL_MATH(log)(x) + REAL_MATH(log)(b + s);
  real growth = s * u < REAL_EPSILON ? -s * u / 2 : (b - RL(0.5)) * REAL_MATH(log1p)(s * u) - s;
  real result = s * log_scaled + growth - s * u * v * cs_stirling_secant(u, v).slope;
  return excess == 0 ? result : result - cs_log1p_ratio(excess, product);
}

// x log(x / mean) + mean - x, where `gap` is x - mean.
CS_OUT_OF_LINE real cs_deviance(real x, real mean, real gap) {
  real v = gap / 2 / (x / 2 + mean / 2);
  if (!(REAL_MATH(fabs)(v) < RL(0.4))) return x * cs_log_ratio(x, mean) - gap;
  real series = 0;
  CS_UNROLL
  for (int k = CS_BITS == 32 ? 19 : 41; k > 1; k -= 2) series = (series + RL(2.0 / k)) * (v * v);
  return v * (gap + x * series);
}

// log(mean^k exp(-mean) / k!), for k >= 0 and mean > 0, both finite.
CS_INLINE real cs_log_poisson_term(real k, real mean) {
  if (k < CS_STIRLING_FROM) return k * REAL_MATH(log)(mean) - mean - REAL_MATH(lgamma)(k + 1);
  return -(CS_LOG_ROOT_2PI + REAL_MATH(log)(k) / 2 + cs_stirling_error(k)) -
         cs_deviance(k, mean, k - mean);
}

// `a` successes of probability x and `b` failures of probability y. `gap` is a - (a + b) x.
typedef struct {
  real a, b, x, y, gap;
} cs_trials;

// The gap is a small difference of large numbers, so it takes in the rounding error of a + b.
CS_INLINE cs_trials cs_trials_of(real a, real b, real x) {
  real n = a + b, lost = a > b ? b - (n - a) : a - (n - b);
  cs_trials t = {a, b, x, 1 - x, REAL_MATH(fma)(-n, x, a) - lost * x};
  return t;
}

CS_INLINE cs_trials cs_swapped(cs_trials t) {
  cs_trials other = {t.b, t.a, t.y, t.x, -t.gap};
  return other;
}

CS_INLINE real cs_trials_deviance(cs_trials t) {
  return cs_deviance(t.a, (t.a + t.b) * t.x, t.gap) + cs_deviance(t.b, (t.a + t.b) * t.y, -t.gap);
}

CS_INLINE real cs_beta_stirling_error(real a, real b) {
  return cs_stirling_error(a) + cs_stirling_error(b) - cs_stirling_error(a + b);
}

// log(choose(a + b, a) x^a y^b), for x and y above 0.
CS_OUT_OF_LINE real cs_log_binomial_term(cs_trials t) {
  if (t.a > t.b) t = cs_swapped(t);
  if (t.a >= CS_STIRLING_FROM)
    return REAL_MATH(log)(1 / t.a + 1 / t.b) / 2 - CS_LOG_ROOT_2PI -
           cs_beta_stirling_error(t.a, t.b) - cs_trials_deviance(t);
  real failures = t.b * cs_log_share(t.y, t.x);
  return t.a == 0 ? failures
                  : failures + cs_log_rising(t.b + 1, t.a, t.x) - REAL_MATH(lgamma)(t.a + 1);
}

CS_OUT_OF_LINE real cs_lbeta(real a, real b) {
  real small = REAL_MATH(fmin)(a, b), large = REAL_MATH(fmax)(a, b);
  if (small <= 0) return small < 0 ? RL(NAN) : RL(INFINITY);
  if (large > REAL_MAX) return -large;
  if (large < CS_STIRLING_FROM)
    return REAL_MATH(lgamma)(small) + (REAL_MATH(lgamma)(large) - REAL_MATH(lgamma)(a + b));
  if (small < CS_STIRLING_FROM) return REAL_MATH(lgamma)(small) - cs_log_rising(large, small, 1);
  return CS_LOG_ROOT_2PI + REAL_MATH(log)(1 / a + 1 / b) / 2 + cs_beta_stirling_error(a, b) -
         a * REAL_MATH(log1p)(b / a) - b * REAL_MATH(log1p)(a / b);
}

#endif
