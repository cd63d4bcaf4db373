// The inner loops of k-means on the CPU. Each takes the rows from `first` to `end` of its points.
#ifndef CS_CPU_KMEANS_H
#define CS_CPU_KMEANS_H

#include "core/kmeans.h"
#include "cpu/simd.h"

// Centres are scored this many at a time.
enum { CS_CENTRE_TILE = 4 };

// The sketch is in single: panels of CS_SKETCH_PANEL rows, each a column after another. Centres are
// negated, and laid out likewise in tiles.
typedef struct {
  int64_t tiles;
  const float *values, *bias;
  cs_sketch_bounds bounds;
} cs_sketched_centres;

// `centres` are of either precision, and the sketch is scratch.
cs_status cs_cpu_sketch_centres(const cs_kmeans_frame *frame, cs_array centres,
                                cs_sketched_centres *out);

// A thread's copy of a tally. Where there are fewer copies than threads, they are shared.
typedef struct {
  cs_tally tally;
  uint64_t *words;
  bool shared;
} cs_thread_tally;

typedef struct {
  void (*load)(cs_array from, cs_array to, int64_t first, int64_t end);
  void (*sketch)(const cs_points *points, int64_t first, int64_t end);
  void (*look_up)(const cs_points *points, int64_t first, int64_t end, const cs_centre_grid *grid,
                  int32_t *nearest);
  // The nearest to one row of `count` centres from `first`.
  cs_nearest_two (*nearest)(const cs_points *points, int64_t row, cs_array centres, int64_t first,
                            int64_t count);
  void (*move)(const cs_points *points, int64_t first, int64_t end, const int32_t *nearest,
               int32_t *labels, bool fresh, cs_thread_tally own);
  void (*measure)(const cs_points *points, int64_t first, int64_t end, const cs_measurement *job,
                  cs_thread_tally own);
  // One panel's nearest centres, with -1 for a close call, and the next nearest unless `second` is
  // NULL. Only the builds in single have it.
  void (*rank)(const cs_points *points, int64_t first, const cs_sketched_centres *centres,
               int32_t *nearest, int32_t *second);
} cs_kmeans_loops;

CS_DECLARE_VARIANTS(cs_kmeans_loops, cs_kmeans);

#endif
