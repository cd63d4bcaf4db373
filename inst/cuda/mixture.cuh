// What the device code of mixtures shares.
#pragma once

#include "prelude.cuh"

#include "maths/real.h"

CS_INLINE double exp_nonpositive(double x) { return exp(x); }

CS_INLINE float exp_nonpositive(float x) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504f));
  return x;
}
