// The incomplete gamma and beta ratios P, as log odds: log(P / (1 - P)) holds both tails to full
// relative precision. Each computes the tail on the far side of its argument from the mean:
// * by a power series where that tail's shape is small, since it may then be nearly 1;
// * by Temme's uniform expansion within three standard deviations, where the shapes are large;
// * elsewhere by a continued fraction.
// The gamma ratio is the beta ratio as b grows with b x fixed, so the two share their code.
#ifndef CUDASTAT_TAILS_H
#define CUDASTAT_TAILS_H

#include "saddle.h"

// In its own region each method converges in under half of CS_MOST_TERMS.
enum { CS_MOST_TERMS = 300, CS_TEMME_FROM = 200, CS_TEMME_TERMS = CS_BITS == 32 ? 6 : 14 };
#define CS_SERIES_BELOW RL(0.25)
#define CS_TEMME_DEVIANCE RL(4.5)

CS_INLINE real cs_odds_of_log(real log_p) {
  log_p = log_p > 0 ? 0 : log_p;
  return log_p - REAL_MATH(log)(0 - REAL_MATH(expm1)(log_p));
}

// The log of the lower tail, less that of x^a gamma(a + b) / gamma(b).
CS_INLINE real cs_log_tail_series(real a, real x, real bx) {
  real term = 1, sum = 0;
  for (int n = 1; n < CS_MOST_TERMS; n++) {
    term *= x - bx / (real)n;
    sum += term / (a + (real)n);
    if (REAL_MATH(fabs)(term) < REAL_EPSILON / 8) break;
  }
  return REAL_MATH(log1p)(a * sum) - cs_log_rising(1, a, 1);
}

// Steed's evaluation of b0 + a1 / (b1 + a2 / (b2 + ...)), a term at a time.
typedef struct {
  real value, change, ratio;
} cs_fraction;

CS_INLINE cs_fraction cs_fraction_of(real b0, real a1, real b1) {
  cs_fraction f = {b0 + a1 / b1, a1 / b1, 1 / b1};
  return f;
}

CS_INLINE bool cs_fraction_converged(cs_fraction f) {
  return !(REAL_MATH(fabs)(f.change) > REAL_EPSILON / 4 * f.value);
}

CS_INLINE cs_fraction cs_fraction_extended(cs_fraction f, real a, real b) {
  real part = a * f.ratio, ratio = 1 / (b + part), change = -part * ratio * f.change;
  cs_fraction next = {f.value + change, change, ratio};
  return next;
}

// x^a y^b / B(a, b), over the lower tail. This is the even part of the usual fraction, written with
// the gap a - (a + b) x as DiDonato and Morris (1992) do, so that nothing cancels when a is large.
CS_OUT_OF_LINE real cs_lower_fraction(real a, real x, real bx, real gap) {
  real before = 1 / (a + 1);
  cs_fraction f = {a * before * (gap + 1), 0, 0};
  for (int i = 1; i < CS_MOST_TERMS; i++) {
    real m = (real)i, after = 1 / (a + (2 * m + 1)), share = m * ((bx - m * x) * before);
    real top = (a + (m - 1)) * before * (bx + (a + (m - 1)) * x) * share;
    real bottom = m + share + (a + m) * after * (gap + 1 + m * (2 - x));
    f = i == 1 ? cs_fraction_of(f.value, top, bottom) : cs_fraction_extended(f, top, bottom);
    if (cs_fraction_converged(f)) break;
    before = after;
  }
  return f.value;
}

// x^a exp(-x) / gamma(a), over the upper tail: Legendre's fraction.
CS_INLINE real cs_upper_fraction(real a, real x) {
  cs_fraction f = cs_fraction_of(x - a + 1, a - 1, x - a + 3);
  for (int m = 2; m < CS_MOST_TERMS && !cs_fraction_converged(f); m++)
    f = cs_fraction_extended(f, (real)m * (a - (real)m), x - a + (real)(2 * m + 1));
  return f.value;
}

// Let u be the variate in standard deviations from the mean, and w^2 / 2 its deviance. Then
// u du/dw = w (1 + alpha u) (1 - beta u), and the density of w is dnorm(w) w / u / exp(error).
// This expands u / w and then w / u in powers of w, and integrates each over the smaller tail.
CS_OUT_OF_LINE real cs_temme_odds(real deviance, bool below, real alpha, real beta, real error) {
  real skew = below ? beta - alpha : alpha - beta, w = REAL_MATH(sqrt)(2 * deviance);
  real u[CS_TEMME_TERMS] = {1}, square[CS_TEMME_TERMS] = {1}, inverse[CS_TEMME_TERMS] = {1};
  real edge = REAL_MATH(exp)(-deviance - CS_LOG_ROOT_2PI);
  real earlier = 0, moment = REAL_MATH(erfc)(REAL_MATH(sqrt)(deviance)) / 2, tail = moment;
  CS_UNROLL
  for (int k = 1; k < CS_TEMME_TERMS; k++) {
    square[k] = (skew * u[k - 1] - (k > 1 ? alpha * beta * square[k - 2] : 0)) * RL(2.0 / (k + 2));
    real cross = 0, sum = 0;
    CS_UNROLL
    for (int j = 1; j < k; j++) {
      cross += u[j] * u[k - j];
      sum += u[j] * inverse[k - j];
    }
    u[k] = (square[k] - cross) / 2;
    inverse[k] = -sum - u[k];
    real next = edge + (real)(k - 1) * earlier;
    earlier = moment;
    moment = next;
    edge *= w;
    tail += inverse[k] * moment;
  }
  tail *= REAL_MATH(exp)(-error);
  return REAL_MATH(log)(below ? tail / (1 - tail) : (1 - tail) / tail);
}

// For finite a and x above 0.
CS_OUT_OF_LINE real cs_gamma_odds(real x, real a) {
  if (a >= CS_TEMME_FROM) {
    real deviance = cs_deviance(a, x, a - x);
    if (deviance < CS_TEMME_DEVIANCE)
      return cs_temme_odds(deviance, x < a, 1 / REAL_MATH(sqrt)(a), 0, cs_stirling_error(a));
  }
  bool lower = x - a < 1;
  if (lower && a < CS_SERIES_BELOW)
    return cs_odds_of_log(a * REAL_MATH(log)(x) + cs_log_tail_series(a, 0, x));
  real fraction = lower ? cs_lower_fraction(a, 0, x, a - x) : cs_upper_fraction(a, x);
  real odds = cs_odds_of_log(cs_log_poisson_term(a, x) + cs_log_ratio(a, fraction));
  return lower ? odds : -odds;
}

// For finite shapes, with x and y above 0.
CS_OUT_OF_LINE real cs_beta_odds(cs_trials t) {
  real small = REAL_MATH(fmin)(t.a, t.b), large = REAL_MATH(fmax)(t.a, t.b), n = t.a + t.b;
  if (small >= CS_TEMME_FROM) {
    real deviance = cs_trials_deviance(t);
    if (deviance < CS_TEMME_DEVIANCE)
      return cs_temme_odds(deviance, t.gap > 0, REAL_MATH(sqrt)(t.b / n / t.a),
                           REAL_MATH(sqrt)(t.a / n / t.b), cs_beta_stirling_error(t.a, t.b));
  }
  bool lower = t.gap > t.x - t.y;
  if (!lower) t = cs_swapped(t);
  real log_tail;
  if (t.a < CS_SERIES_BELOW) {
    log_tail = cs_log_rising(t.b, t.a, t.x) + cs_log_tail_series(t.a, t.x, t.b * t.x);
  } else {
    real fraction = cs_lower_fraction(t.a, t.x, t.b * t.x, t.gap);
    log_tail = cs_log_binomial_term(t) + cs_log_ratio(small * (large / n), fraction);
  }
  return lower ? cs_odds_of_log(log_tail) : -cs_odds_of_log(log_tail);
}

#endif
