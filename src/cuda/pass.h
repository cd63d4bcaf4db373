// Device functions that evaluate a fused pass through inst/cuda/pass.cuh.
#ifndef CS_CUDA_PASS_H
#define CS_CUDA_PASS_H

#include "core/pass.h"
#include "cuda/launch.h"

// The function takes `sources` and `numbers` first.
typedef struct {
  cs_function function;
  int64_t tiles;
  cs_pass_sources sources;
  cs_numbers numbers;
} cs_pass_launch;

// Finds the function `name` of `file`, compiled for `pass` and with `option`, and counts the tiles
// in `count` elements. It leaves host scratch in the scope.
cs_status cs_prepare_pass(cs_device *device, const cs_pass *pass, int64_t count, const char *file,
                          const char *name, const char *option, cs_pass_launch *out);

bool cs_pass_fits_32_bits(const cs_pass *pass);

// Stores the whole of `pass`, if it is a stencil that gains from tiles.
cs_status cs_store_stencil(cs_device *device, const cs_pass *pass, const char *option,
                           const cs_pass_targets *targets, bool *is_done);

#endif
