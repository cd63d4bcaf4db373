// Functions of one number that C lacks, or that R defines otherwise. No argument is NaN, except
// those of cs_power().
#ifndef CUDASTAT_SPECIAL_H
#define CUDASTAT_SPECIAL_H

#include "real.h"

// Exact wherever the result can be represented.
CS_INLINE real cs_whole_power(real x, int n) {
  real result = 1;
  for (; n > 0; n /= 2, x *= x)
    if (n % 2) result *= x;
  return result;
}

CS_INLINE real cs_power(real x, real y) {
  if (x == 1 || y == 0) return 1;
  if (x != x || y != y) return x != x ? x : y;
  if (y == RL(0.5)) return REAL_MATH(sqrt)(x + 0);
  bool whole = y == REAL_MATH(floor)(y) && REAL_MATH(fabs)(y) <= REAL_MAX;
  if (whole && y > 0 && (y <= 4 || (y <= 64 && x == REAL_MATH(floor)(x))))
    return cs_whole_power(x + 0, (int)y);
  return x < 0 && !whole ? RL(NAN) : REAL_MATH(pow)(x + 0, y);
}

// The remainder has the sign of `y`.
CS_INLINE real cs_modulo(real x, real y) {
  real q = REAL_MATH(floor)(x / y);
  bool exact = REAL_MATH(fabs)(q) < 1 / REAL_EPSILON && REAL_MATH(fabs)(y) <= REAL_MAX;
  real rest = exact ? REAL_MATH(fma)(-q, y, x) : REAL_MATH(fmod)(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest + 0;
}

CS_INLINE real cs_quotient(real x, real y) {
  real q = x / y;
  if (!(REAL_MATH(fabs)(q) < 1 / REAL_EPSILON)) return q;
  if (REAL_MATH(fabs)(q) < 1) return x != 0 && (x < 0) != (y < 0) ? -1 : 0;
  q = REAL_MATH(floor)(q);
  real rest = REAL_MATH(fma)(-q, y, x);
  return rest != 0 && (rest < 0) != (y < 0) ? q - 1 : q;
}

// The reductions to [-1/2, 1/2] are exact, so whole and half numbers give 0 and 1 exactly.
CS_INLINE real cs_sinpi(real x) {
  real whole = REAL_MATH(rint)(x), sine = REAL_MATH(sin)(RL(CS_PI) * (x - whole));
  return whole == 2 * REAL_MATH(rint)(whole / 2) ? sine : 0 - sine;
}

CS_INLINE real cs_cospi(real x) {
  return cs_sinpi(RL(0.5) - REAL_MATH(fabs)(x - 2 * REAL_MATH(rint)(x / 2)));
}

CS_INLINE real cs_tanpi(real x) {
  real cosine = cs_cospi(x);
  return cosine == 0 ? RL(NAN) : cs_sinpi(x) / cosine + 0;
}

CS_INLINE bool cs_is_gamma_pole(real x) { return x <= 0 && x == REAL_MATH(floor)(x); }
CS_INLINE real cs_gamma(real x) { return cs_is_gamma_pole(x) ? RL(NAN) : REAL_MATH(tgamma)(x); }

// This and the next reflect a negative argument, step up to 12, and sum the asymptotic series.
CS_INLINE real cs_digamma(real x) {
  if (cs_is_gamma_pole(x)) return RL(NAN);
  double sum = x < 0 ? -CS_PI * cs_cospi(x) / cs_sinpi(x) : 0, z = x < 0 ? 1.0 - x : x;
  while (z < 12) sum -= 1 / z++;
  double w = 1 / (z * z);
  double tail = 1.0 / 240 - w * (1.0 / 132 - w * (691.0 / 32760 - w / 12));
  tail = w * (1.0 / 12 - w * (1.0 / 120 - w * (1.0 / 252 - w * tail)));
  return (real)(sum + log(z) - 0.5 / z - tail);
}

CS_INLINE real cs_trigamma(real x) {
  if (cs_is_gamma_pole(x)) return RL(INFINITY);
  double sum = 0, z = x < 0 ? 1.0 - x : x;
  while (z < 12) {
    sum += 1 / (z * z);
    z++;
  }
  double w = 1 / (z * z);
  double tail = 1.0 / 30 - w * (5.0 / 66 - w * (691.0 / 2730 - w * 7 / 6));
  sum += (1 + 0.5 / z + w * (1.0 / 6 - w * (1.0 / 30 - w * (1.0 / 42 - w * tail)))) / z;
  if (x > 0) return (real)sum;
  double reflection = CS_PI / cs_sinpi(x);
  return (real)(reflection * reflection - sum);
}

CS_INLINE double cs_power_of_ten(int n) {
  double result = 1, factor = 10;
  for (int rest = n < 0 ? -n : n; rest > 0; rest /= 2, factor *= factor)
    if (rest % 2) result *= factor;
  return n < 0 ? 1 / result : result;
}

// As in R 4: the nearer of the two decimal neighbours as doubles, and the even one in a tie.
CS_INLINE real cs_round(real x, real digits) {
  double places = floor(digits + 0.5), size = fabs((double)x);
  if (size == 0 || size > REAL_MAX || places > 323) return x;
  if (places < -308) return 0;
  if (places == 0) return REAL_MATH(rint)(x);
  if (places + (logb(size) + 0.5) * 0.3010299956639812 > 15) return x;
  double scale = cs_power_of_ten((int)fmin(places, 308.0));
  double more = cs_power_of_ten((int)fmax(places - 308, 0.0));
  double scaled = size * scale * more, below = floor(scaled);
  double down = below / scale / more, up = ceil(scaled) / scale / more;
  bool even = below == 2 * floor(below / 2);
  double nearer = size - down < up - size || (size - down == up - size && even) ? down : up;
  return (real)(x < 0 ? -nearer : nearer);
}

CS_INLINE real cs_signif(real x, real digits) {
  double kept = fmax(1.0, floor(digits + 0.5)), size = fabs((double)x);
  if (size == 0 || size > REAL_MAX || kept > 22) return x;
  int places = (int)(kept - 1 - floor(log10(size)));
  if (places <= 0) return (real)(rint(x / cs_power_of_ten(-places)) * cs_power_of_ten(-places));
  int first = places < 308 ? places : 308;
  double scale = cs_power_of_ten(first), more = cs_power_of_ten(places - first);
  return (real)(rint(x * scale * more) / scale / more);
}

CS_INLINE real cs_pnorm(real z) { return REAL_MATH(erfc)(z * RL(-0.70710678118654752440)) / 2; }

CS_INLINE real cs_log_pnorm(real z) {
  if (z > 0) return REAL_MATH(log1p)(-cs_pnorm(-z));
  if (z > (CS_BITS == 32 ? -10 : -35)) return REAL_MATH(log)(cs_pnorm(z));
  // Where the probability would underflow, the series of Mills's ratio.
  real w = 1 / (z * z);
  real series = 1 - w * (1 - 3 * w * (1 - 5 * w * (1 - 7 * w * (1 - 9 * w))));
  return -z / 2 * z + REAL_MATH(log)(series / -z) - RL(0.91893853320467274178);
}

#define CS_DEGREE_7(x, c0, c1, c2, c3, c4, c5, c6, c7)                                             \
  (((((((RL(c7) * (x) + RL(c6)) * (x) + RL(c5)) * (x) + RL(c4)) * (x) + RL(c3)) * (x) + RL(c2)) *  \
        (x) +                                                                                      \
    RL(c1)) *                                                                                      \
       (x) +                                                                                       \
   RL(c0))

// The normal quantile uses the rational approximations of Wichura (1988), algorithm AS 241. This
// one is for probabilities 1/2 + q, where |q| <= 0.425.
CS_INLINE real cs_qnorm_centre(real q) {
  real r = RL(0.180625) - q * q;
  return q *
         CS_DEGREE_7(r, 3.387132872796366608, 133.14166789178437745, 1971.5909503065514427,
                     13731.693765509461125, 45921.953931549871457, 67265.770927008700853,
                     33430.575583588128105, 2509.0809287301226727) /
         CS_DEGREE_7(r, 1, 42.313330701600911252, 687.1870074920579083, 5394.1960214247511077,
                     21213.794301586595867, 39307.89580009271061, 28729.085735721942674,
                     5226.495278852545925);
}

// The positive quantile beyond which lies the probability exp(log_tail), below 0.075.
CS_INLINE real cs_qnorm_tail(real log_tail) {
  real r = REAL_MATH(sqrt)(-log_tail);
  if (r <= 5) {
    r -= RL(1.6);
    return CS_DEGREE_7(r, 1.42343711074968357734, 4.6303378461565452959, 5.7694972214606914055,
                       3.64784832476320460504, 1.27045825245236838258, 0.24178072517745061177,
                       0.0227238449892691845833, 7.7454501427834140764e-4) /
           CS_DEGREE_7(r, 1, 2.05319162663775882187, 1.6763848301838038494, 0.68976733498510000455,
                       0.14810397642748007459, 0.0151986665636164571966, 5.475938084995344946e-4,
                       1.05075007164441684324e-9);
  }
  if (r <= 27) {
    r -= 5;
    return CS_DEGREE_7(r, 6.6579046435011037772, 5.4637849111641143699, 1.7848265399172913358,
                       0.29656057182850489123, 0.026532189526576123093, 0.0012426609473880784386,
                       2.71155556874348757815e-5, 2.01033439929228813265e-7) /
           CS_DEGREE_7(r, 1, 0.59983220655588793769, 0.13692988092273580531,
                       0.0148753612908506148525, 7.868691311456132591e-4, 1.8463183175100546818e-5,
                       1.4215117583164458887e-7, 2.04426310338993978564e-15);
  }
  // Past the approximations' range, Newton's method on the log of the tail.
  real z = r * RL(1.41421356237309504880);
  for (int step = 0; step < 4 && r < RL(1e9); step++)
    z += (cs_log_pnorm(-z) - log_tail) / (z + 1 / z);
  return z;
}

CS_INLINE real cs_qnorm(real p) {
  real q = p - RL(0.5);
  if (REAL_MATH(fabs)(q) <= RL(0.425)) return cs_qnorm_centre(q);
  real z = cs_qnorm_tail(REAL_MATH(log)(q < 0 ? p : 1 - p));
  return q < 0 ? -z : z;
}

CS_INLINE real cs_qnorm_of_log(real log_p) {
  real q = REAL_MATH(exp)(log_p) - RL(0.5);
  if (REAL_MATH(fabs)(q) <= RL(0.425)) return cs_qnorm_centre(q);
  real z = cs_qnorm_tail(q < 0 ? log_p : REAL_MATH(log)(-REAL_MATH(expm1)(log_p)));
  return q < 0 ? -z : z;
}

#endif
