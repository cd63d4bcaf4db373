#ifndef CS_CPU_COMPLEX_H
#define CS_CPU_COMPLEX_H

#include "core/complex.h"
#include "cpu/simd.h"

CS_DECLARE_VARIANTS(cs_complex_ops, cs_complex);

#endif
