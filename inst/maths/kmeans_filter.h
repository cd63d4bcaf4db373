// What the host hands to kmeans_filter.cu. knn_filter.cu reads the fields up to `bias`.
#ifndef CUDASTAT_KMEANS_FILTER_H
#define CUDASTAT_KMEANS_FILTER_H

#include "cudastat/portable.h"

enum { CS_FILTER_THREADS = 128 };

typedef struct {
  int64_t count;        // of rows
  int32_t slabs, tiles; // across a row, and of eight centres
  const uint16_t *rows, *centres;
  const float *lengths, *bias;
  const uint32_t *bounds; // see sketch_centre()
  int32_t *nearest;
  // The close calls: their rows, the scores that a centre must meet, and the centres that do.
  int32_t *close_count, *close_rows;
  float *limits;
  uint32_t *marks;
  int32_t wants_two; // every row is listed, with a limit that its two nearest centres meet
} cs_filter_job;

#endif
