// Distances between the rows of a matrix of finite numbers, from direct differences.
#ifndef CS_DIST_H
#define CS_DIST_H

#include "core/device.h"

// The pairs (i, j) with `first` <= j < `end` and i > j, in the order of R's `dist`. `power` is
// Minkowski's: 1 for Manhattan, 2 for Euclidean, and infinity for the maximum.
typedef struct {
  cs_array to, x; // packed, on the device, and of one floating type
  int64_t first, end;
  double power;
} cs_dist_slice;

typedef struct {
  cs_status (*slice)(cs_device *device, const cs_dist_slice *slice);
} cs_dist_ops;

extern const cs_dist_ops cs_cpu_dist, cs_cuda_dist;

// How many pairs come before those of row j.
static inline int64_t cs_pairs_before(int64_t j, int64_t rows) {
  return j * (2 * rows - j - 1) / 2;
}

// `to` is on the host, and is filled a slice at a time.
cs_status cs_dist(cs_device *device, cs_array to, cs_array x, double power);

#endif
