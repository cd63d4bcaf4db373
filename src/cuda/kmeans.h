// The tensor-core filter of k-means, which the search for neighbours uses too.
#ifndef CS_CUDA_KMEANS_H
#define CS_CUDA_KMEANS_H

#include "core/kmeans.h"
#include "cuda/launch.h"
#include "maths/kmeans_filter.h"

// The compile-time constants of kmeans_scorer.cuh and kmeans_filter.cu.
typedef struct {
  int slab, held, row_tiles, centre_tiles;
  bool at_once;
} cs_filter_shape;

cs_filter_shape cs_filter_shape_for(int64_t dim, int64_t k);

// A function of a file that includes kmeans_scorer.cuh.
cs_status cs_filter_function(cs_device *device, const char *file, const char *name,
                             cs_filter_shape shape, cs_function *out);

// Sketches `centres`, of either precision, into scratch, and fills in their fields of `job`.
cs_status cs_cuda_sketch_centres(cs_device *device, const cs_points *points, cs_array centres,
                                 cs_filter_shape shape, cs_filter_job *job);

#endif
