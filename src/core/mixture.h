// What a mixture of Gaussians does with a chunk of rows. All arrays are on the device.
#ifndef CS_MIXTURE_H
#define CS_MIXTURE_H

#include "core/device.h"
#include "maths/mixture_layout.h"

// `type` is the working precision.
typedef struct {
  cs_status (*score)(cs_device *device, cs_type type, const cs_mixture_job *job,
                     const cs_mixture_scores *scores);
  // Fills `out`, of doubles, with the first `powers` columns of [1, x, x^2] times each column of
  // `factors` in turn, or times one if that is NULL. Both are packed.
  cs_status (*expand)(cs_device *device, cs_type type, const cs_mixture_job *job,
                      const double *factors, int64_t powers, cs_array out);
  // Only on a card, in single, after `score` has left the job's costs, which this overwrites. Adds
  // to `sums`, in double, each component's moments of the rows as its terms whiten them.
  cs_status (*add_whitened)(cs_device *device, const cs_mixture_job *job, const double *weights,
                            cs_array sums);
} cs_mixture_ops;

extern const cs_mixture_ops cs_cpu_mixture, cs_cuda_mixture;

#endif
