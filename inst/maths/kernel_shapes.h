// The built-in kernel functions. Each takes the squared distance between two points' features,
// which R has scaled so that exponentials are to base 2 and need no further factor.
#ifndef CUDASTAT_KERNEL_SHAPES_H
#define CUDASTAT_KERNEL_SHAPES_H

#include "kernel_states.h"
#include "lanes.h"

#define SHAPE_ROUNDER RL((int64_t)3 << (CS_BITS == 32 ? 22 : 51))

// 2^r for |r| <= 1/2, interpolated at Chebyshev's nodes, and exactly 1 at 0.
CS_INLINE lanes shape_power_near_one(lanes r) {
#if CS_BITS == 32
  const real terms[] = {1.54531629e-4f, 1.33908634e-3f, 9.61808256e-3f,
                        5.55035711e-2f, 0.240226508f,   0.693147188f};
#else
  const real terms[] = {4.4549605981865186e-10, 7.072585949269223e-09, 1.0178062445845774e-07,
                        1.321544258792169e-06,  1.525273382983612e-05, 1.540353044173605e-04,
                        1.3333558146416936e-03, 9.618129107606888e-03, 0.0555041086648216,
                        0.24022650695910097,    0.6931471805599453};
#endif
  lanes sum = lanes_of(terms[0]);
  CS_UNROLL
  for (unsigned i = 1; i < sizeof terms / sizeof *terms; i++) sum = sum * r + terms[i];
  return sum * r + 1;
}

// shape_decay() is 2^-x for x that is not much below 0, flushed to zero where it would be denormal.
// shape_decay_in_range() is the same by arithmetic alone, for x below the largest exponent.
#ifndef __CUDACC__

CS_INLINE lanes shape_decay_in_range(lanes x) {
  lanes shifted = SHAPE_ROUNDER - x;
  lanes power = shape_power_near_one((SHAPE_ROUNDER - shifted) - x);
  return (lanes)((lanes_bits)power + ((lanes_bits)shifted << LANES_MANTISSA));
}

CS_INLINE lanes shape_decay(lanes x) {
  return lanes_select(x < RL(LANES_BIAS - 2), shape_decay_in_range(x), lanes_of(0));
}

CS_INLINE lanes shape_root(lanes x) { return lanes_sqrt(x); }

#elif CS_BITS == 32

CS_INLINE float shape_decay_in_range(float x) {
  float shifted = SHAPE_ROUNDER - x;
  float power = shape_power_near_one((SHAPE_ROUNDER - shifted) - x);
  return __uint_as_float(__float_as_uint(power) + (__float_as_uint(shifted) << 23));
}

CS_INLINE float shape_decay(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(-x));
  return power;
}

CS_INLINE float shape_root(float x) {
  float root;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
  return root;
}

#else

CS_INLINE double shape_decay_in_range(double x) {
  double shifted = SHAPE_ROUNDER - x;
  double power = shape_power_near_one((SHAPE_ROUNDER - shifted) - x);
  unsigned high = (unsigned)__double2hiint(power) + ((unsigned)__double2loint(shifted) << 20);
  return __hiloint2double((int)high, __double2loint(power));
}

// The high word stands for x < 1021, which keeps the comparison off the double-precision units.
CS_INLINE double shape_decay(double x) {
  double power = shape_decay_in_range(x);
  return __double2hiint(x) < 0x408fe800 ? power : 0;
}

CS_INLINE double shape_root(double x) { return sqrt(x); }

#endif

CS_INLINE lanes shape_value(cs_shape shape, lanes square) {
  if (shape == CS_SHAPE_DISTANCE) return square;
  if (shape == CS_SHAPE_GAUSSIAN) return shape_decay(square);
  const real ln2 = RL(0.6931471805599453);
  lanes r = shape_root(square), decay = shape_decay(r);
  if (shape == CS_SHAPE_MATERN1) return decay;
  if (shape == CS_SHAPE_MATERN3) return (r * ln2 + 1) * decay;
  return (square * RL(0.6931471805599453 * 0.6931471805599453 / 3) + (r * ln2 + 1)) * decay;
}

#endif
