// The operations of CS_DISTRIBUTION_OPERATIONS: log densities, and distribution functions as log
// odds, with R's values at the edges. Device code includes this only if it uses one.
#ifndef CUDASTAT_DISTRIBUTIONS_H
#define CUDASTAT_DISTRIBUTIONS_H

#include "elementwise.h"
#include "tails.h"

// No argument of a function of single numbers is NaN.

CS_INLINE real cs_log_truth(bool certain) { return certain ? 0 : -RL(INFINITY); }
CS_INLINE real cs_infinity(bool positive) { return positive ? RL(INFINITY) : -RL(INFINITY); }

// R takes what is this near to a whole number for one. Infinity is not whole.
CS_INLINE bool cs_is_whole(real x) {
  return REAL_MATH(fabs)(x - REAL_MATH(rint)(x)) <=
         RL(1e-7) * REAL_MATH(fmax)(1, REAL_MATH(fabs)(x));
}

CS_INLINE bool cs_is_count(real x) { return x >= 0 && cs_is_whole(x); }

CS_OUT_OF_LINE real cs_lchoose(real n, real k) {
  k = REAL_MATH(rint)(k);
  if (k < 1) return cs_log_truth(k == 0);
  if (k == 1) return REAL_MATH(log)(REAL_MATH(fabs)(n));
  if (n < 0) n = k - n - 1;
  if (cs_is_whole(n)) {
    n = REAL_MATH(rint)(n);
    if (n <= k) return cs_log_truth(n == k);
    if (n - k == 1) return REAL_MATH(log)(n);
  } else if (n < k - 1) {
    return cs_lbeta(n + 1, k - n) + REAL_MATH(log)(REAL_MATH(fabs)(cs_sinpi(n)) / RL(CS_PI));
  }
  return -REAL_MATH(log1p)(n) - cs_lbeta(n - k + 1, k + 1);
}

CS_INLINE real cs_log_dpois(real x, real mean) {
  if (mean < 0) return RL(NAN);
  if (!cs_is_count(x) || mean > REAL_MAX) return -RL(INFINITY);
  x = REAL_MATH(rint)(x);
  return mean == 0 ? cs_log_truth(x == 0) : cs_log_poisson_term(x, mean);
}

CS_INLINE real cs_log_dbinom(real x, real size, real p) {
  if (p < 0 || p > 1 || !(cs_is_count(size) || size > REAL_MAX)) return RL(NAN);
  real k = REAL_MATH(rint)(x), n = REAL_MATH(rint)(size);
  if (!cs_is_count(x) || k > n) return -RL(INFINITY);
  if (p == 0 || p == 1) return cs_log_truth(k == (p == 0 ? 0 : n));
  cs_trials t = {k, n - k, p, 1 - p, REAL_MATH(fma)(-n, p, k)};
  return n > REAL_MAX ? -n : cs_log_binomial_term(t);
}

// `t.a` is the size, and `t.b` the count.
CS_INLINE real cs_log_negative_binomial(cs_trials t) {
  if (t.a == 0 || t.y == 0) return cs_log_truth(t.b == 0);
  if (t.a > REAL_MAX || t.x == 0) return -RL(INFINITY);
  return cs_log_binomial_term(t) - cs_log1p_ratio(t.b, t.a);
}

CS_INLINE real cs_log_dnbinom(real x, real size, real p) {
  if (p <= 0 || p > 1 || size < 0) return RL(NAN);
  if (!cs_is_count(x)) return -RL(INFINITY);
  return cs_log_negative_binomial(cs_trials_of(size, REAL_MATH(rint)(x), p));
}

// A share x that underflows is held at the least normal number: x^size is 1 for such a size.
CS_INLINE cs_trials cs_trials_of_mean(real size, real count, real mean) {
  real x = 1 / (1 + mean / size), y = 1 / (1 + size / mean);
  if (x < REAL_MIN && mean <= REAL_MAX) x = REAL_MIN;
  cs_trials t = {size, count, x, y, x * (mean - count)};
  return t;
}

// Would the mean's share of a negative binomial's size underflow?
CS_INLINE bool cs_is_poisson(real size, real mean) {
  return size > REAL_MAX || (size > 1 && mean / size < REAL_MIN);
}

CS_INLINE real cs_log_dnbinom_mu(real x, real size, real mean) {
  if (mean < 0 || size < 0) return RL(NAN);
  if (cs_is_poisson(size, mean)) return cs_log_dpois(x, mean);
  if (!cs_is_count(x)) return -RL(INFINITY);
  return cs_log_negative_binomial(cs_trials_of_mean(size, REAL_MATH(rint)(x), mean));
}

CS_INLINE real cs_log_dgamma(real x, real shape, real scale) {
  if (shape < 0 || scale <= 0) return RL(NAN);
  if (x < 0) return -RL(INFINITY);
  if (x == 0) return shape == 1 ? -REAL_MATH(log)(scale) : cs_infinity(shape < 1);
  if (shape == 0 || shape > REAL_MAX || scale > REAL_MAX) return -RL(INFINITY);
  real z = x / scale;
  if (z > REAL_MAX) return -z;
  if (shape >= CS_STIRLING_FROM && z >= REAL_MIN)
    return cs_log_poisson_term(shape, z) + cs_log_ratio(shape, x);
  return (shape - 1) * cs_log_ratio(x, scale) - z - REAL_MATH(lgamma)(shape) -
         REAL_MATH(log)(scale);
}

// With a shape of 0 or Inf, all the mass is at one place, or with two zeros at both ends.
CS_INLINE bool cs_is_degenerate_beta(real a, real b) {
  return a == 0 || b == 0 || a > REAL_MAX || b > REAL_MAX;
}

CS_INLINE real cs_beta_atom(real a, real b) { return a == b ? RL(0.5) : a < b ? 0 : 1; }

CS_INLINE real cs_log_dbeta(real x, real a, real b) {
  if (a < 0 || b < 0) return RL(NAN);
  if (x < 0 || x > 1) return -RL(INFINITY);
  if (cs_is_degenerate_beta(a, b))
    return cs_infinity(a + b == 0 ? x == 0 || x == 1 : x == cs_beta_atom(a, b));
  if (x == 0 || x == 1) {
    real near = x == 0 ? a : b, far = x == 0 ? b : a;
    return near == 1 ? REAL_MATH(log)(far) : cs_infinity(near < 1);
  }
  if (a > 2 && b > 2)
    return cs_log_binomial_term(cs_trials_of(a, b, x)) +
           cs_log_ratio(1 / (1 / a + 1 / b), x * (1 - x));
  return (a - 1) * REAL_MATH(log)(x) + (b - 1) * REAL_MATH(log1p)(-x) - cs_lbeta(a, b);
}

// log(1 + t^2 / df), also where the square overflows.
CS_INLINE real cs_log_t_base(real t, real df) {
  real ratio = t / df * t;
  return ratio <= REAL_MAX ? REAL_MATH(log1p)(ratio)
                           : 2 * REAL_MATH(log)(REAL_MATH(fabs)(t)) - REAL_MATH(log)(df);
}

// Is t^4 / df, by which Student's distribution differs from the normal one, below rounding?
CS_INLINE bool cs_is_normal_t(real t, real df) {
  return df > REAL_MAX || (1 + t * t) * (1 + t * t) < df * (REAL_EPSILON / 4);
}

CS_INLINE real cs_log_dt(real t, real df) {
  if (df <= 0) return RL(NAN);
  if (cs_is_normal_t(t, df)) return -t / 2 * t - CS_LOG_ROOT_2PI;
  return cs_log_rising(df / 2, RL(0.5), 2 / df) - CS_LOG_ROOT_2PI -
         (df + 1) / 2 * cs_log_t_base(t, df);
}

// With scale 1.
CS_INLINE real cs_pgamma_odds(real x, real shape) {
  if (shape < 0) return RL(NAN);
  if (x <= 0 || x > REAL_MAX) return cs_infinity(x > 0);
  return shape == 0 || shape > REAL_MAX ? cs_infinity(shape == 0) : cs_gamma_odds(x, shape);
}

CS_INLINE real cs_pbeta_odds(real x, real a, real b) {
  if (a < 0 || b < 0) return RL(NAN);
  if (x < 0 || x >= 1) return cs_infinity(x > 0);
  if (cs_is_degenerate_beta(a, b)) return a + b == 0 ? 0 : cs_infinity(x >= cs_beta_atom(a, b));
  return x == 0 ? -RL(INFINITY) : cs_beta_odds(cs_trials_of(a, b, x));
}

// Both tails together are the beta ratio of df / (df + t^2), with shapes df / 2 and 1 / 2.
CS_INLINE real cs_pt_odds(real t, real df) {
  if (df <= 0) return RL(NAN);
  if (cs_is_normal_t(t, df)) return cs_log_pnorm(t) - cs_log_pnorm(-t);
  real ratio = t / df * t, a = df / 2, both;
  if (ratio == 0) return 0;
  if (ratio < 1 / (REAL_EPSILON * REAL_EPSILON)) {
    real x = 1 / (1 + ratio), y = ratio * x;
    cs_trials trials = {a, RL(0.5), x, y, a * y - x / 2};
    both = cs_beta_odds(trials);
  } else {
    both = cs_odds_of_log(-a * cs_log_t_base(t, df) - REAL_MATH(log)(a) - cs_lbeta(a, RL(0.5)));
  }
  real odds = both < 0 ? REAL_MATH(log)(2 + REAL_MATH(exp)(both)) - both
                       : REAL_MATH(log1p)(2 * REAL_MATH(exp)(-both));
  return t < 0 ? -odds : odds;
}

// R's largest count that is at most x.
CS_INLINE real cs_count_below(real x) { return REAL_MATH(floor)(x + RL(1e-7)); }

CS_INLINE real cs_ppois_odds(real x, real mean) {
  if (mean < 0) return RL(NAN);
  if (x < 0 || x > REAL_MAX) return cs_infinity(x > 0);
  return -cs_pgamma_odds(mean, cs_count_below(x) + 1);
}

CS_INLINE real cs_pbinom_odds(real x, real size, real p) {
  if (p < 0 || p > 1 || !cs_is_count(size)) return RL(NAN);
  real k = cs_count_below(x), n = REAL_MATH(rint)(size);
  if (x < 0 || k >= n) return cs_infinity(x >= 0);
  cs_trials t = {k + 1, n - k, p, 1 - p, REAL_MATH(fma)(-n, p, k) + (1 - p)};
  return p == 0 || p == 1 ? cs_infinity(p == 0) : -cs_beta_odds(t);
}

CS_INLINE real cs_pnbinom_odds(real x, real size, real p) {
  if (p <= 0 || p > 1 || size < 0 || size > REAL_MAX) return RL(NAN);
  if (x < 0 || x > REAL_MAX || size == 0) return cs_infinity(x >= 0);
  return cs_pbeta_odds(p, size, cs_count_below(x) + 1);
}

CS_INLINE real cs_pnbinom_mu_odds(real x, real size, real mean) {
  if (mean < 0 || mean > REAL_MAX || size < 0) return RL(NAN);
  if (cs_is_poisson(size, mean)) return cs_ppois_odds(x, mean);
  if (x < 0 || x > REAL_MAX || size == 0) return cs_infinity(x >= 0);
  cs_trials t = cs_trials_of_mean(size, cs_count_below(x) + 1, mean);
  return t.y == 0 ? RL(INFINITY) : cs_beta_odds(t);
}

#define CS_BY_LANE_2(name) CS_BINARY_BY_LANE(name, cs_##name)
#define CS_BY_LANE_3(name)                                                                         \
  CS_INLINE lanes cs_op_##name(lanes a, lanes b, lanes c) {                                        \
    lanes result = a;                                                                              \
    CS_BY_LANE(result, CS_LANE(a) != CS_LANE(a)   ? CS_LANE(a)                                     \
                       : CS_LANE(b) != CS_LANE(b) ? CS_LANE(b)                                     \
                       : CS_LANE(c) != CS_LANE(c)                                                  \
                           ? CS_LANE(c)                                                            \
                           : cs_##name(CS_LANE(a), CS_LANE(b), CS_LANE(c)));                       \
    return result;                                                                                 \
  }

#define X(name, r_name, arity, cost) CS_BY_LANE_##arity(name)
CS_DISTRIBUTION_OPERATIONS(X)
#undef X

#endif
