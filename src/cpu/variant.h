// Compiles CS_SOURCE for the precision CS_BITS and the instruction set CS_ISA; configure writes a
// small file for each pair that defines them and includes this. Pragmas choose the instructions
// because R does not take flags such as -mavx2 as portable.
#include "core/threads.h"
#include "cpu/simd.h"

#include <stdlib.h>
#if defined(CS_ISA_avx2) || defined(CS_ISA_avx512)
#include <immintrin.h>
#endif

#if defined(__clang__) && defined(CS_ISA_avx512)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,fma"))),    \
                             apply_to = function)
#elif defined(__clang__) && defined(CS_ISA_avx2)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#elif defined(CS_ISA_avx512)
#pragma GCC target("avx512f,avx512dq,avx512bw,avx512vl,fma")
#elif defined(CS_ISA_avx2)
#pragma GCC target("avx2,fma")
#endif

#include "maths/lanes.h"

#include CS_SOURCE // NOLINT(bugprone-suspicious-include)

#if defined(__clang__) && !defined(CS_ISA_baseline)
#pragma clang attribute pop
#endif
