// The running total of a scan. KIND is a cs_scan_kind, and CS_BITS the precision of the work.
#pragma once

#include "prelude.cuh"

#include "maths/real.h"

struct rounded_sum {
  real value, error;
};

// The error means nothing once the value is not finite.
CS_INLINE rounded_sum two_sum(real a, real b) {
  real sum = a + b, of_b = sum - a;
  return {sum, (a - (sum - of_b)) + (b - of_b)};
}

#if KIND == 0 && CS_BITS == 32

// Running sums of positive numbers must not fall, although neighbours are added in different
// orders. With two floats, one in some millions would round the other way; three have 70 bits.
// A total that overflows or meets an infinity is NaN.
struct total {
  float value, carried, rest;
};

CS_INLINE total total_of(float x) { return {x, -0.0f, -0.0f}; }
CS_INLINE total settled(total t) { return t; }

CS_INLINE total combine(total a, float x) {
  rounded_sum high = two_sum(a.value, x), low = two_sum(a.carried, high.error);
  return {high.value, low.value, a.rest + low.error};
}

CS_INLINE total combine(total a, total b) {
  total sum = combine(a, b.value);
  rounded_sum low = two_sum(sum.carried, b.carried);
  return {sum.value, low.value, (sum.rest + b.rest) + low.error};
}

// Boldo and Melquiond's correctly rounded sum of three, whose last errors are rounded to odd.
CS_INLINE float value_of(total t) {
  rounded_sum low = two_sum(t.carried, t.rest), high = two_sum(t.value, low.value);
  float down = __fadd_rd(high.error, low.error), up = __fadd_ru(high.error, low.error);
  return high.value + (__float_as_int(down) & 1 ? down : up);
}

#elif KIND == 1 && CS_BITS == 32

// Two floats and a power of two, so that roundings do not add up over many factors, and no stretch
// overflows. A total that meets an infinity is NaN.
struct total {
  float value, carried;
  int64_t twice_power; // even, because a block cannot post a word of all ones
};

CS_INLINE total total_of(float x) {
  int power;
  float value = frexpf(x, &power);
  return {value, 0, 2 * power};
}

CS_INLINE total settled(total t) { return t; }

CS_INLINE total combine(total a, total b) {
  float high = __fmul_rn(a.value, b.value);
  float low = fmaf(a.value, b.carried, fmaf(a.carried, b.value, fmaf(a.value, b.value, -high)));
  float rounded = copysignf(high + low, high); // which keeps the sign of a zero
  int power;
  float value = frexpf(rounded, &power);
  return {value, ldexpf(low - (rounded - high), -power), a.twice_power + b.twice_power + 2 * power};
}

CS_INLINE total combine(total a, float x) { return combine(a, total_of(x)); }

CS_INLINE float value_of(total t) {
  return ldexpf(t.value, (int)cs_max(-600, cs_min(t.twice_power, 600)) / 2);
}

#elif KIND <= 1

// A sum carries its rounding error, or running sums of positive numbers, added in different orders,
// could fall. A product carries its power of two, or that of a later stretch could overflow where
// the running product does not.
struct total {
  double value, carried;
};

CS_INLINE total total_of(double x) {
  int exponent = 0;
  if (KIND == 1 && isfinite(x)) x = frexp(x, &exponent);
  return {x, KIND == 0 ? -0.0 : (double)exponent};
}

// Moves what it can of a sum's error into its value, which keeps that error small.
CS_INLINE total settled(total t) {
  if (KIND == 1 || !isfinite(t.value)) return t;
  double rounded = t.value + t.carried;
  return {rounded, t.carried - (rounded - t.value)};
}

// A sum's values are added as they would be alone, so each step waits for one addition.
CS_INLINE total combine(total a, total b) {
  if (a.value != a.value) return a;
  if (KIND == 0) {
    rounded_sum sum = two_sum(a.value, b.value);
    return {sum.value, (a.carried + b.carried) + sum.error};
  }
  total product = total_of(a.value * b.value);
  product.carried += a.carried + b.carried;
  return product;
}

CS_INLINE total combine(total a, double x) { return combine(a, total_of(x)); }

CS_INLINE double value_of(total t) {
  if (!isfinite(t.value)) return t.value;
  if (KIND == 0) return t.value + t.carried;
  return ldexp(t.value, (int)fmax(-4000.0, fmin(t.carried, 4000.0)));
}

#else

typedef real total;

CS_INLINE total total_of(real x) { return x; }
CS_INLINE total settled(total t) { return t; }
CS_INLINE total combine(total a, total b) { return a != a || (KIND == 2 ? a > b : a < b) ? a : b; }
CS_INLINE real value_of(total t) { return t; }

#endif

CS_INLINE total nothing() {
  return total_of(KIND == 0 ? 0 : KIND == 1 ? 1 : KIND == 2 ? -INFINITY : INFINITY);
}
