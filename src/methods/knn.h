// Exact nearest neighbours: through the filter of maths/knn.h where that can certify a query,
// and by the direct search otherwise. The result is the same either way.
#ifndef CS_METHODS_KNN_H
#define CS_METHODS_KNN_H

#include "core/kernel.h"

typedef struct {
  cs_pairs pairs;    // `x` has the queries, `y` the points, and `width` is k
  bool wants_filter; // which is still left out if the shape or the memory rules it out
  double scale;      // of the features, by which distances are divided
  // On the host, with a row for each query: CS_I32 that count from 1, and CS_F64.
  cs_array index, distance;
  int64_t filtered; // set to the number of queries that the filter answered
} cs_knn_search;

cs_status cs_find_neighbours(cs_device *device, cs_knn_search *search);

#endif
