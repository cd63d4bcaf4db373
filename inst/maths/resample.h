// Sums over bootstrap resamples. A resample of n observations is cut into segments, and a task is
// one segment of one resample. Resample r takes Philox calls from r ceil(n / 2) on, and each call
// gives two indices.
#ifndef CUDASTAT_RESAMPLE_H
#define CUDASTAT_RESAMPLE_H

#include "cudastat/random.h"

enum { CS_SEGMENT = 16384 };

typedef struct {
  uint64_t key;
  const double *data; // `width` values for each of `n` observations in turn
  int64_t n;
  int width;
  bool products; // sum the upper triangle of each observation's outer product, and not its values
  int64_t first_task, tasks;
} cs_resampling;

typedef struct {
  uint64_t first_call;
  int draws;
} cs_task;

CS_INLINE int64_t cs_segment_count(int64_t n) { return cs_ceil_div(n, CS_SEGMENT); }

// The sums of one task. Products are packed by columns: (a, b), for a <= b, is at b (b + 1) / 2 +
// a.
CS_INLINE int cs_sum_count(int width, bool products) {
  return products ? width * (width + 1) / 2 : width;
}

CS_INLINE cs_task cs_task_at(int64_t n, int64_t task) {
  int64_t resample = task / cs_segment_count(n), first = task % cs_segment_count(n) * CS_SEGMENT;
  cs_task result = {(uint64_t)(resample * cs_ceil_div(n, 2) + first / 2),
                    (int)cs_min(CS_SEGMENT, n - first)};
  return result;
}

#endif
