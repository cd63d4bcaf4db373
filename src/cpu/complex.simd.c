#include "cpu/complex.h"

#include "maths/complex_numbers.h"

static cs_status apply(cs_device *device, cs_complex_op op, const cs_complex_operands *operands,
                       int64_t length, cs_array to) {
  (void)device;
  CS_OMP_ONLY int threads = cs_threads_for(length, 1 << 14);
  CS_OMP(parallel for num_threads(threads) schedule(static))
  for (int64_t i = 0; i < length; i++) cs_complex_apply(op, operands, i, to.data.raw);
  return CS_OK;
}

const cs_complex_ops CS_VARIANT(cs_complex) = {apply};
