// NVIDIA's driver and libraries, under their own names. Each function is a pointer that is set at
// run time, so the package builds and loads without them, and works with CUDA 12 and with CUDA 13.
#ifndef CS_CUDA_NVIDIA_H
#define CS_CUDA_NVIDIA_H

#include "core/gpu.h"

#include <stddef.h>

// tools/check-cuda.c states this layout too.
struct cudaMemPoolProps {
  unsigned allocType, handleTypes;
  struct {
    unsigned type;
    int id;
  } location;
  uint64_t zeros[9];
};

// Hidden, so that a pointer is never confused with the function that another package has loaded.
#define TYPE(name, definition) typedef definition name;
#define CONSTANT(name, value) enum { name = (value) }; // NOLINT(bugprone-macro-parentheses)
#define FUNCTION(part, result, name, suffix, ...)                                                  \
  extern __attribute__((visibility("hidden"))) result (*(name))(__VA_ARGS__);
#include "cuda/nvidia_list.h"

// As in cs_gpu_ops.
bool cs_cuda_is_loaded(cs_cuda_part part);
cs_status cs_cuda_load(cs_cuda_part part, const char *const *files, int count);

#endif
