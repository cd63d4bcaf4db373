// Kernels see a point through its features: columns of the data, centred and scaled in double
// before they are narrowed, or for a periodic kernel wrapped around a circle.
#ifndef CUDASTAT_KERNEL_FEATURES_H
#define CUDASTAT_KERNEL_FEATURES_H

#include "cudastat/portable.h"

// All doubles, as a column of the matrix that R gives.
typedef struct {
  double column; // of the data, from 0
  double centre, scale;
  double period, phase; // a period of 0 wraps nothing; the phase is in turns
} cs_feature;

CS_INLINE double cs_feature_value(cs_feature feature, double x) {
  x -= feature.centre;
  if (feature.period != 0)
    x = cos(2 * CS_PI * (fmod(x, feature.period) / feature.period - feature.phase));
  return x * feature.scale;
}

#endif
