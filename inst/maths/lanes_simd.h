// The CPU's side of lanes.h, on the vector extensions of gcc and clang.
#ifndef CUDASTAT_LANES_SIMD_H
#define CUDASTAT_LANES_SIMD_H

#include "real.h"

#if CS_BITS == 32
#define LANES_SUFFIXED(name) name##_ps
#define LANES_MANTISSA 23
#define LANES_BIAS 127
typedef int32_t lane_integer;
typedef uint32_t lane_unsigned;
#else
#define LANES_SUFFIXED(name) name##_pd
#define LANES_MANTISSA 52
#define LANES_BIAS 1023
typedef int64_t lane_integer;
typedef uint64_t lane_unsigned;
#endif

#if defined(CS_ISA_avx512)
#include <immintrin.h>
#define LANES_BYTES 64
#define LANES_X86(name) LANES_SUFFIXED(_mm512_##name)
#elif defined(CS_ISA_avx2)
#include <immintrin.h>
#define LANES_BYTES 32
#define LANES_X86(name) LANES_SUFFIXED(_mm256_##name)
#elif defined(__SSE2__)
#include <emmintrin.h>
#define LANES_BYTES 16
#define LANES_X86(name) LANES_SUFFIXED(_mm_##name)
#else
#define LANES_BYTES 16
#endif

#define LANES (LANES_BYTES * 8 / CS_BITS)
typedef real lanes __attribute__((vector_size(LANES_BYTES)));
typedef lane_integer lanes_mask __attribute__((vector_size(LANES_BYTES)));
typedef lane_unsigned lanes_bits __attribute__((vector_size(LANES_BYTES)));

CS_INLINE lanes lanes_of(real x) { return x - (lanes){0}; }

CS_INLINE lanes lanes_load(const real *from) {
  lanes x;
  memcpy(&x, from, sizeof x);
  return x;
}

CS_INLINE void lanes_store(real *to, lanes x) { memcpy(to, &x, sizeof x); }

CS_INLINE lanes lanes_select(lanes_mask mask, lanes yes, lanes no) {
#if CS_BITS == 64 && LANES_BYTES == 16 && defined(__SSE2__)
  // Hides the comparison behind the mask: gcc 12 can crash on it, as SSE2 has no 64-bit compare.
  __asm__("" : "+x"(mask));
#endif
  return (lanes)((mask & (lanes_mask)yes) | (~mask & (lanes_mask)no));
}

CS_INLINE lanes_mask lanes_not(lanes_mask mask) { return ~mask; }

CS_INLINE bool lanes_any(lanes_mask mask) {
#if defined(CS_ISA_avx512)
  return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
#elif defined(LANES_X86)
  return LANES_X86(movemask)((lanes)mask) != 0;
#else
  lane_integer any = 0;
  for (int i = 0; i < LANES; i++) any |= mask[i];
  return any != 0;
#endif
}

CS_INLINE real lanes_sum(lanes x) {
  real sum = 0;
  for (int i = 0; i < LANES; i++) sum += x[i];
  return sum;
}

// lanes_min() and lanes_max() give `b` when `a` is NaN, as CUDA does.
#ifdef LANES_X86
CS_INLINE lanes lanes_min(lanes a, lanes b) { return LANES_X86(min)(a, b); }
CS_INLINE lanes lanes_max(lanes a, lanes b) { return LANES_X86(max)(a, b); }
CS_INLINE lanes lanes_sqrt(lanes x) { return LANES_X86(sqrt)(x); }
#else
CS_INLINE lanes lanes_min(lanes a, lanes b) { return lanes_select(a < b, a, b); }
CS_INLINE lanes lanes_max(lanes a, lanes b) { return lanes_select(a > b, a, b); }
CS_INLINE lanes lanes_sqrt(lanes x) {
  for (int i = 0; i < LANES; i++) x[i] = REAL_MATH(sqrt)(x[i]);
  return x;
}
#endif

CS_INLINE lanes lanes_abs(lanes x) { return (lanes)((lanes_bits)x << 1 >> 1); }

// Adding this rounds to a whole number, and leaves that number in the low bits.
#define LANES_ROUNDER RL((lane_integer)3 << (LANES_MANTISSA - 1))
// log(2) in two parts, the first short enough that its product with an exponent is exact.
#define LANES_LN2_HIGH RL(0.693359375)
#define LANES_LN2_LOW RL(-2.1219444005469058277e-4)

// Within two units in the last place. Results near or below REAL_MIN are flushed to zero, which
// keeps denormals, and their cost, out of inner loops.
CS_INLINE lanes lanes_exp(lanes x) {
  const real lowest = RL((2.4 - LANES_BIAS) * 0.6931471805599453);
  const real highest = RL((LANES_BIAS + 1.4) * 0.6931471805599453);
  lanes clamped = lanes_min(lanes_of(highest), lanes_max(lanes_of(lowest), x));
  lanes shifted = clamped * RL(1.4426950408889634) + LANES_ROUNDER;
  lanes n = shifted - LANES_ROUNDER;
  lanes r = clamped - n * LANES_LN2_HIGH - n * LANES_LN2_LOW;

  // Taylor's series of 2 exp(r), against 2^(n - 1), so that n may reach the largest exponent.
  const int degree = CS_BITS == 32 ? 7 : 13;
  double factorial = CS_BITS == 32 ? 5040.0 : 6227020800.0;
  lanes series = lanes_of(RL(2 / factorial));
  CS_UNROLL
  for (int k = degree; k > 0; k--) {
    factorial /= k;
    series = series * r + RL(2 / factorial);
  }
  lanes power = (lanes)(((lanes_bits)shifted + (LANES_BIAS - 1)) << LANES_MANTISSA);
  return lanes_select(x < lowest, lanes_of(0), series * power);
}

CS_INLINE lanes lanes_log(lanes x) {
  lanes_mask tiny = x < REAL_MIN;
  lanes_bits bits = (lanes_bits)lanes_select(tiny, x * RL((int64_t)1 << 60), x);

  // Split as 2^e m, with m in [sqrt(1/2), sqrt(2)).
  lanes_bits one = (lanes_bits)lanes_of(1);
  lanes_bits biased = (bits + one - (lanes_bits)lanes_of(RL(0.7071067811865476))) >> LANES_MANTISSA;
  lanes m = (lanes)(bits - (biased << LANES_MANTISSA) + one);
  lanes e = (lanes)(biased + (lanes_bits)lanes_of(LANES_ROUNDER)) - (LANES_ROUNDER + LANES_BIAS);
  e -= lanes_select(tiny, lanes_of(60), lanes_of(0));

  // log(m) = 2 atanh(s).
  lanes s = (m - 1) / (m + 1), square = s * s, series = lanes_of(0);
  CS_UNROLL
  for (int k = CS_BITS == 32 ? 4 : 10; k > 0; k--)
    series = (series + RL(2.0 / (2 * k + 1))) * square;
  lanes result = e * LANES_LN2_HIGH + (2 * s + (s * series + e * LANES_LN2_LOW));

  result = lanes_select(x <= REAL_MAX, result, x);
  result = lanes_select(x == 0, lanes_of(RL(-INFINITY)), result);
  return lanes_select(x < 0, lanes_of(RL(NAN)), result);
}

#endif
