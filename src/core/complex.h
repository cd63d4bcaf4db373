// Complex arrays, as packed arrays of CS_F64 or CS_F32 in which each two elements are one number.
#ifndef CS_COMPLEX_H
#define CS_COMPLEX_H

#include "core/device.h"
#include "maths/complex_layout.h"

typedef struct {
  // Fills `to` with `length` results. The operands are on the device, in the precision of `to`.
  cs_status (*apply)(cs_device *device, cs_complex_op op, const cs_complex_operands *operands,
                     int64_t length, cs_array to);
} cs_complex_ops;

extern const cs_complex_ops cs_cpu_complex, cs_cuda_complex;

#endif
