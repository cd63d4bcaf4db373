#include "core/complex.h"

#include "cuda/launch.h"

enum { THREADS = 256 };

static cs_status apply(cs_device *device, cs_complex_op op, const cs_complex_operands *operands,
                       int64_t length, cs_array to) {
  cs_function function;
  // Without fused multiply-adds, z * Conj(z) has no imaginary part.
  CS_TRY(cs_cuda_function(device, &function, "complex.cu", "apply",
                          "--fmad=false -DCS_BITS=%d -DOPERATION=%d", cs_type_bits(to.type),
                          (int)op));
  return CS_LAUNCH(device, function, cs_grid_over(device, length, THREADS), &to.data, operands,
                   &length);
}

const cs_complex_ops cs_cuda_complex = {apply};
