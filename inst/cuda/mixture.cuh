// What the device code of mixtures shares.
#pragma once

#include "prelude.cuh"

#include "maths/real.h"

// exp(x), for x <= 0.
CS_INLINE double share_of(double x) { return exp(x); }

CS_INLINE float share_of(float x) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504f));
  return x;
}
