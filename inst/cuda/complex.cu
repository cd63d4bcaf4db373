// compile-with: -DCS_BITS=64 -DOPERATION=3
// compile-with: -DCS_BITS=32 -DOPERATION=10
#include "prelude.cuh"

#include "maths/complex_numbers.h"

// A thread for each element. Memory bandwidth bounds it.
KERNEL apply(real *__restrict__ to, const __grid_constant__ cs_complex_operands operands,
             int64_t length) {
  for (int64_t i = grid_index(); i < length; i += grid_size())
    cs_complex_apply((cs_complex_op)OPERATION, &operands, i, to);
}
