// Vectors of random variates.
#ifndef CS_RANDOM_H
#define CS_RANDOM_H

#include "core/device.h"
#include "maths/draws.h"

typedef struct {
  // Makes the elements of `out` that `draws` names. `flags` holds a cs_draw_flags, on the device,
  // or its data are NULL.
  cs_status (*draw)(cs_device *device, cs_family family, const cs_draws *draws, cs_array out,
                    cs_array flags);
} cs_random_ops;

extern const cs_random_ops cs_cpu_random, cs_cuda_random;

static inline bool cs_is_direct(cs_family family) { return family <= CS_EXPONENTIAL; }

// Fills `out`, which is packed, on the device, and of a floating type if the family is direct.
// There are CS_MAX_PARAMETERS `parameters`, on either side; an empty one counts as NaN.
cs_status cs_draw_all(cs_device *device, cs_family family, uint64_t key, const cs_array *parameters,
                      cs_array out, cs_draw_flags *flags);

// The same on the recorder, with a new key at each replay, and no flags.
cs_status cs_record_draws(cs_device *recorder, cs_family family, const cs_array *parameters,
                          cs_array out);

#endif
