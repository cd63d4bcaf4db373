#include "cpu/complex.h"

static cs_status apply(cs_device *device, cs_complex_op op, const cs_complex_operands *operands,
                       int64_t length, cs_array to) {
  return CS_PICK(cs_complex, to.type)->apply(device, op, operands, length, to);
}

const cs_complex_ops cs_cpu_complex = {apply};
