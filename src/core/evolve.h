// Runs a population of trees on the rows of a table: see maths/evolve.h. Written with arrays, each
// tree would be a pass of its own, which CUDA would have to compile.
#ifndef CS_EVOLVE_H
#define CS_EVOLVE_H

#include "core/device.h"
#include "maths/evolve.h"

// The forest's arrays are on the device, and its reals are of `type`.
typedef struct {
  // Changes the numbers of expressions, and fills their offsets and spreads.
  cs_status (*tune)(cs_device *device, cs_type type, const cs_forest *forest);
  // Fills the losses.
  cs_status (*score)(cs_device *device, cs_type type, const cs_forest *forest);
} cs_evolve_ops;

extern const cs_evolve_ops cs_cpu_evolve, cs_cuda_evolve;

#endif
