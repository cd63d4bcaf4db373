// The options that fit_team.cuh is compiled with, as a format and its arguments.
#ifndef CS_CUDA_FIT_H
#define CS_CUDA_FIT_H

#include "core/fit.h"

#define CS_FIT_FORMAT                                                                              \
  "-DCS_BITS=%d -DCOUNT=%d -DESTIMATOR=%d -DERRORS=%d -DEXTRA=%d -DRESTARTS=%d -DOWN_BOUNDS=%d"
#define CS_FIT_ARGUMENTS(options)                                                                  \
  cs_type_bits((options)->type), (options)->method.count, (int)(options)->method.estimator,        \
      (int)(options)->method.errors, (int)(options)->method.extra, (options)->method.restarts,     \
      (options)->method.own_bounds

#endif
