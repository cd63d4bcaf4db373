// `lanes` is one real on CUDA and a SIMD vector of LANES reals on the CPU, so that maths is written
// once. Arithmetic and comparisons are the C operators, and a scalar operand must be a `real`.
// A comparison gives a `lanes_mask`: combine masks with & and |, and choose with lanes_select().
#ifndef CUDASTAT_LANES_H
#define CUDASTAT_LANES_H

#include "real.h"

#ifdef __CUDACC__

#define LANES 1
typedef real lanes;
typedef bool lanes_mask;

CS_INLINE lanes lanes_of(real x) { return x; }
CS_INLINE lanes lanes_select(lanes_mask mask, lanes yes, lanes no) { return mask ? yes : no; }
CS_INLINE lanes_mask lanes_not(lanes_mask mask) { return !mask; }
CS_INLINE bool lanes_any(lanes_mask mask) { return mask; }
CS_INLINE lanes lanes_min(lanes a, lanes b) { return REAL_MATH(fmin)(a, b); }
CS_INLINE lanes lanes_max(lanes a, lanes b) { return REAL_MATH(fmax)(a, b); }
CS_INLINE lanes lanes_abs(lanes x) { return REAL_MATH(fabs)(x); }
CS_INLINE lanes lanes_sqrt(lanes x) { return REAL_MATH(sqrt)(x); }
CS_INLINE lanes lanes_exp(lanes x) { return REAL_MATH(exp)(x); }
CS_INLINE lanes lanes_log(lanes x) { return REAL_MATH(log)(x); }

#else
#include "lanes_simd.h"
#endif

#endif
