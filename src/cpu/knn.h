// The inner loops of the filtered search for neighbours. Only the builds in single have them.
#ifndef CS_CPU_KNN_H
#define CS_CPU_KNN_H

#include "core/knn.h"
#include "cpu/kmeans.h"

// Each takes the panel of queries from `top`, whose sketch is `panel`.
typedef struct {
  void (*find_minima)(const cs_knn_job *job, int64_t top, const float *panel,
                      const cs_sketched_centres *points);
  void (*list_candidates)(const cs_knn_job *job, int64_t top, const float *panel,
                          const cs_sketched_centres *points);
} cs_knn_loops;

CS_DECLARE_VARIANTS(cs_knn_loops, cs_knn);

#endif
