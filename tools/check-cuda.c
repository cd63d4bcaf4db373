// Compiles only if src/cuda/nvidia_list.h agrees with NVIDIA's headers. See tools/check-cuda.
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <nvrtc.h>
#include <stddef.h>

// The headers rename some functions with macros, and the new name is the symbol to look up.
#define QUOTED(name) #name
#define TYPE(name, definition)                                                                     \
  _Static_assert(__builtin_types_compatible_p(name, definition), #name);
#define CONSTANT(name, value) _Static_assert((name) == (value), #name);
#define FUNCTION(part, result, name, suffix, ...)                                                  \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), #name);      \
  _Static_assert(__builtin_strcmp(QUOTED(name), #name suffix) == 0, "the symbol of " #name);
#include "cuda/nvidia_list.h"

// As in src/cuda/nvidia.h.
_Static_assert(sizeof(struct cudaMemPoolProps) == 88 &&
                   offsetof(struct cudaMemPoolProps, allocType) == 0 &&
                   offsetof(struct cudaMemPoolProps, location.type) == 8 &&
                   offsetof(struct cudaMemPoolProps, location.id) == 12,
               "cudaMemPoolProps");
