// The filtered search for nearest neighbours: see maths/knn.h. All arrays are on the device.
#ifndef CS_KNN_H
#define CS_KNN_H

#include "core/kmeans.h"
#include "maths/knn.h"

// The points to be searched.
typedef struct {
  cs_array exact;    // a column for each
  cs_pointer values; // their sketch, in the back end's own layout
  const float *bias; // half of each squared length in the sketch
  int64_t tiles;
  cs_sketch_bounds bounds;
} cs_knn_points;

typedef struct {
  // Fills in the rest of `points` from `exact`, as scratch.
  cs_status (*sketch)(cs_device *device, const cs_kmeans_frame *frame, cs_knn_points *points);
  // Fills in `listed` for all the sketched `queries`, and `slots` for those that are certain.
  cs_status (*search)(cs_device *device, const cs_points *queries, const cs_knn_points *points,
                      const cs_knn_job *job);
} cs_knn_ops;

extern const cs_knn_ops cs_cpu_knn, cs_cuda_knn;

#endif
