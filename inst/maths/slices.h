// The slices of a pass that a reduction turns into one number each.
#ifndef CUDASTAT_SLICES_H
#define CUDASTAT_SLICES_H

#include "statistic.h"

// The pass is an array of these five extents, and a slice runs along `run` and `repeats`. Where
// `repeats` is 1, so is `outer`. Slices of unequal length have `ends`: there are `middle` of them,
// one after another, and `run` is the longest.
typedef struct {
  int64_t inner, run, middle, repeats, outer;
  const double *ends;
} cs_slices;

CS_INLINE int64_t cs_slice_count(cs_slices slices) {
  return slices.inner * slices.middle * slices.outer;
}

// How a block of GPU threads is laid out: see reduce.cu.
typedef struct {
  int width, team_bits;
  int64_t parts; // of each slice
  int64_t tiles; // blocks for each part
} cs_slice_plan;

#endif
