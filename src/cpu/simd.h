// Chooses among the builds of a *.simd.c file. Such a file is ordinary C over `real` and `lanes`
// (maths/lanes.h), all static but for one table of functions:
//
//   const cs_thing_loops CS_VARIANT(cs_thing) = {...};      in thing.simd.c
//   CS_DECLARE_VARIANTS(cs_thing_loops, cs_thing);          in a header
//   CS_PICK(cs_thing, x.type)->function(...);               in the caller
#ifndef CS_SIMD_H
#define CS_SIMD_H

#include "core/array.h"

typedef enum { CS_SIMD_BASELINE, CS_SIMD_AVX2, CS_SIMD_AVX512 } cs_simd_level;

// The widest that this processor has, or a narrower one named in CUDASTAT_SIMD.
cs_simd_level cs_simd(void);
const char *cs_simd_name(cs_simd_level level);

// Fetches into the cache what lies `bytes` from `base`, which need not be within any array.
static inline __attribute__((always_inline)) void cs_prefetch(const void *base, int64_t bytes) {
  uintptr_t address = (uintptr_t)base + (uintptr_t)bytes;
  __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

#define CS_PASTE_VARIANT(name, bits, isa) name##_f##bits##_##isa
#define CS_NAME_VARIANT(name, bits, isa) CS_PASTE_VARIANT(name, bits, isa)
#define CS_VARIANT(name) CS_NAME_VARIANT(name, CS_BITS, CS_ISA)

#define CS_DECLARE_VARIANTS(table, name)                                                           \
  extern const table name##_f32_baseline, name##_f32_avx2, name##_f32_avx512, name##_f64_baseline, \
      name##_f64_avx2, name##_f64_avx512

#ifdef CS_HAVE_AVX
#define CS_PICK_ISA(name)                                                                          \
  (cs_simd() == CS_SIMD_AVX512 ? &name##_avx512                                                    \
   : cs_simd() == CS_SIMD_AVX2 ? &name##_avx2                                                      \
                               : &name##_baseline)
#else
#define CS_PICK_ISA(name) (&name##_baseline)
#endif

#define CS_PICK(name, type) ((type) == CS_F32 ? CS_PICK_ISA(name##_f32) : CS_PICK_ISA(name##_f64))

#endif
