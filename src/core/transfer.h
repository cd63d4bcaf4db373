// Copies between the host and a device, and within a device, in order on the main queue.
#ifndef CS_TRANSFER_H
#define CS_TRANSFER_H

#include "core/device.h"

// Copies between arrays of equal length, of any type and stride and on either side. They have the
// same shape, unless both are packed. Host memory may be read or reused as soon as this returns.
cs_status cs_copy(cs_device *device, cs_array to, cs_array from);

// The same, less `centre[j]` (on the host, or NULL) in column j, taken in double before narrowing.
cs_status cs_copy_centred(cs_device *device, cs_array to, cs_array from, const double *centre);

// The same on any queue; the device's side of an upload or a download must be packed.
cs_status cs_copy_on(cs_device *device, cs_array to, cs_array from, const double *centre,
                     cs_queue queue);

// Can the device's code read `x` where it is? The CPU can read the host's memory.
static inline bool cs_is_reachable(const cs_device *device, cs_array x) {
  return !x.on_host || cs_is_cpu(device);
}

// `x` packed, on the device, as `type` and less `centre` if given: itself where that needs no work,
// else a scratch copy. Do not write to it.
cs_status cs_fetch(cs_device *device, cs_array x, cs_type type, const double *centre,
                   cs_array *out);

// A scratch copy that may be written to.
cs_status cs_clone(cs_device *device, cs_array x, cs_type type, cs_array *out);

// Replaces `x` by a scratch copy on the host, unless its data are NULL.
cs_status cs_bring_to_host(cs_device *device, cs_array *x);

#endif
