// The filtered search for nearest neighbours, as both back ends do it. The points stand where
// k-means has its centres, and each query goes through four steps:
// 1. Score a sample of the points, and keep the least score in each of many groups.
// 2. At least k points score no more than the k-th least of those. Add the error bound: the limit.
// 3. Score all points, and list the candidates, which are those within the limit.
// 4. Measure the candidates as the direct search would, and keep the k nearest.
#ifndef CUDASTAT_KNN_H
#define CUDASTAT_KNN_H

#include "kernel_states.h"
#include "kmeans.h"

enum {
  CS_KNN_RANGE_GROUPS = 4, // into which the points of a range are dealt
  CS_KNN_RANGE_STEP = 64,  // a range has a multiple of this many points
  CS_KNN_LONGEST_RANGE = 1024
};

typedef struct {
  int64_t count, k;             // of queries, and of neighbours
  int64_t dim;                  // padded with zeros to a multiple of 4
  int64_t ranges, range_length; // the sample is the first points, in so many ranges
  int64_t capacity;             // of a query's list of candidates
  cs_shuffle shuffle;           // the order that the points are in
  cs_sketch_bounds bounds;      // `shortest` is a length that k of the points do not exceed
  const float *lengths;         // see cs_points
  float *minima, *limits;       // for each query: a score for each group, and one limit
  int32_t *candidates, *listed; // for each query: a list, and how many points met the limit
  double *slots;                // a row for each query, as CS_REDUCE_SMALLEST leaves them
} cs_knn_job;

CS_INLINE int64_t cs_knn_groups(const cs_knn_job *job) { return job->ranges * CS_KNN_RANGE_GROUPS; }

CS_INLINE cs_row_state cs_knn_heap(const cs_knn_job *job, int64_t query) {
  cs_row_state heap = {job->slots + query, job->count};
  return heap;
}

CS_INLINE cs_row_state cs_knn_empty_heap(const cs_knn_job *job, int64_t query) {
  cs_row_state heap = cs_knn_heap(job, query);
  for (int64_t slot = 0; slot < 2 * job->k; slot++) *cs_slot(heap, slot) = INFINITY;
  return heap;
}

// Step 2, where k points score at most `score`. Without a finite bound, no point meets the limit.
CS_INLINE void cs_knn_set_limit(const cs_knn_job *job, int64_t query, float score) {
  float length = job->lengths[2 * query];
  float limit = score + cs_sketch_margin(job->bounds, length, job->lengths[2 * query + 1],
                                         cs_round_up(job->dim, 32));
  // The direct search rounds its sums, and so may prefer a point that is a little farther.
  limit += (float)(job->dim + 32) * 6.1e-8f * (2 * fabsf(limit) + length * length);
  job->limits[query] = limit < CS_SKETCH_FAR / 2 ? limit : -INFINITY;
  job->listed[query] = 0;
}

// Does a query's list hold all its neighbours?
CS_INLINE bool cs_knn_is_certain(const cs_knn_job *job, int32_t listed) {
  return listed >= job->k && listed <= job->capacity;
}

#endif
