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

// The same for fit_formula.cuh.
#define CS_CURVE_FORMAT CS_FIT_FORMAT " -DSHARED=%d -DGUESS=%d -DTEAM=%d"
#define CS_CURVE_ARGUMENTS(options, form, team)                                                    \
  CS_FIT_ARGUMENTS(options), (form).shared, (int)(form).guess, team

cs_status cs_cuda_fit_in_sweeps(cs_device *device, const cs_fit_options *options,
                                const cs_formula *formula, const cs_curves *curves, cs_array table);

#endif
