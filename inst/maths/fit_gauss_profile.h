// A Gaussian along one axis, at the middle of a pixel or averaged over it.
#ifndef CUDASTAT_FIT_GAUSS_PROFILE_H
#define CUDASTAT_FIT_GAUSS_PROFILE_H

#include "fit_quick.h"

// The background comes last, after as many of the widths and the angle as the model has.
enum { SPOT_AMPLITUDE, SPOT_X, SPOT_Y, SPOT_WIDTH, SPOT_HEIGHT, SPOT_ANGLE };

#ifdef __CUDACC__
#define SPOT_MAP(name, x) REAL_MATH(name)(x)
#else
CS_INLINE lanes spot_map(real (*function)(real), lanes x) {
  for (int i = 0; i < LANES; i++) x[i] = function(x[i]);
  return x;
}
#define SPOT_MAP(name, x) spot_map(REAL_MATH(name), x)
#endif

// The integral of exp(-t^2 / 2) from z on, given its value at z. In single this is `at_z` times a
// polynomial fitted to Mills' ratio, within 2e-7, as the CPU has no erfc() for vectors.
CS_INLINE lanes spot_tail(lanes z, lanes at_z) {
  const real half = RL(1.2533141373155003);
  if (CS_BITS == 64) return half * SPOT_MAP(erfc, RL(0.70710678118654752) * z);
  const float terms[] = {0.094906076f,   -0.542489161f, 1.1014526f,  -0.969818893f, 0.857767256f,
                         -0.0889160365f, 0.31128148f,   0.23835651f, 0.250774306f};
  lanes t = fit_reciprocal(1 + RL(0.25) * lanes_abs(z)), ratio = lanes_of(0);
  CS_UNROLL
  for (int k = 0; k < 9; k++) ratio = (ratio + RL(terms[k])) * t;
  return lanes_select(z < 0, 2 * half - at_z * ratio, at_z * ratio);
}

// A Gaussian of height 1 along one axis, and its slopes.
typedef struct {
  lanes value, by_centre, by_width;
} spot_profile;

CS_INLINE spot_profile spot_profile_at(bool integrate, lanes offset, lanes per_width) {
  spot_profile profile;
  if (!integrate) {
    lanes z = offset * per_width;
    profile.value = lanes_exp(RL(-0.5) * z * z);
    profile.by_centre = profile.value * z * per_width;
    profile.by_width = profile.by_centre * z;
    return profile;
  }
  // By symmetry, on the side where the tails are small and so do not cancel.
  lanes inner = (lanes_abs(offset) - RL(0.5)) * per_width, outer = inner + per_width;
  lanes at_inner = lanes_exp(RL(-0.5) * inner * inner);
  lanes at_outer = lanes_exp(RL(-0.5) * outer * outer);
  lanes area = spot_tail(inner, at_inner) - spot_tail(outer, at_outer);
  profile.value = area * fit_reciprocal(per_width);
  profile.by_centre = lanes_select(offset < 0, at_outer - at_inner, at_inner - at_outer);
  profile.by_width = area + inner * at_inner - outer * at_outer;
  return profile;
}

#endif
