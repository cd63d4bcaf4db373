// The parts of cs_cuda_kernel.
#ifndef CS_CUDA_KERNEL_H
#define CS_CUDA_KERNEL_H

#include "core/kernel.h"
#include "cuda/launch.h"
#include "maths/kernel_launch.h"

// A function of kernel_support.cu.
static inline cs_status cs_kernel_support(cs_device *device, cs_type type, const char *name,
                                          cs_function *out) {
  return cs_cuda_function(device, out, "kernel_support.cu", name, "-DCS_BITS=%d",
                          cs_type_bits(type));
}

cs_status cs_cuda_reduce_pairs(cs_device *device, const cs_pairs *pairs, cs_array *slots);
cs_status cs_cuda_store_pairs(cs_device *device, const cs_pairs *pairs, cs_array out);

#endif
