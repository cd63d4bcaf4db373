// Scores sketched rows against sketched centres, in the SIMD builds in single.
#ifndef CS_CPU_KMEANS_SCORER_H
#define CS_CPU_KMEANS_SCORER_H

#include "cpu/kmeans.h"
#include "maths/lanes.h"

#if CS_BITS == 32
// Two vectors of a panel's rows meet the tile of centres from `first`, in registers.
CS_INLINE void score_tile(const float *rows, int64_t dim, const cs_sketched_centres *centres,
                          int64_t first, lanes sums[CS_CENTRE_TILE][2]) {
  const float *values = centres->values + first * dim;
  CS_UNROLL
  for (int c = 0; c < CS_CENTRE_TILE; c++)
    sums[c][0] = sums[c][1] = lanes_of(centres->bias[first + c]);
  for (int64_t col = 0; col < dim; col++, values += CS_CENTRE_TILE) {
    lanes upper = lanes_load(rows + col * CS_SKETCH_PANEL),
          lower = lanes_load(rows + col * CS_SKETCH_PANEL + LANES);
    CS_UNROLL
    for (int c = 0; c < CS_CENTRE_TILE; c++) {
      sums[c][0] += upper * values[c];
      sums[c][1] += lower * values[c];
    }
  }
}
#endif

#endif
