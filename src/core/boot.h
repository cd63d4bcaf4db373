// Means over bootstrap resamples.
#ifndef CS_BOOT_H
#define CS_BOOT_H

#include "core/device.h"
#include "maths/resample.h"

typedef struct {
  // `sums`, on the device, gets a column for each task.
  cs_status (*resample)(cs_device *device, const cs_resampling *job, cs_array sums);
} cs_boot_ops;

extern const cs_boot_ops cs_cpu_boot, cs_cuda_boot;

// `data` is packed doubles on the device, with a column for each observation. `means`, on the host,
// gets a row for each resample, and a column for each of its cs_sum_count() means.
cs_status cs_resample_means(cs_device *device, uint64_t key, cs_array data, bool products,
                            cs_array means);

#endif
