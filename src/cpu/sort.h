// Elements of any type as the keys of maths/sort_keys.h, and back.
#ifndef CS_CPU_SORT_H
#define CS_CPU_SORT_H

#include "core/sort.h"

CS_INLINE uint64_t cs_key_at(cs_array x, int64_t i, bool decreasing) {
  return x.type == CS_F64   ? cs_key_of_double(x.data.f64[i], decreasing)
         : x.type == CS_F32 ? cs_key_of_float(x.data.f32[i], decreasing)
                            : cs_key_of_integer(x.data.i32[i], decreasing);
}

CS_INLINE void cs_put_keyed(cs_array to, int64_t i, uint64_t key, bool decreasing) {
  if (to.type == CS_F64) {
    to.data.f64[i] = cs_double_of_key(key, decreasing);
  } else if (to.type == CS_F32) {
    to.data.f32[i] = cs_float_of_key((uint32_t)key, decreasing);
  } else {
    to.data.i32[i] = cs_integer_of_key((uint32_t)key, decreasing);
  }
}

CS_INLINE double cs_double_at(cs_array x, int64_t i) {
  return x.type == CS_F64   ? x.data.f64[i]
         : x.type == CS_F32 ? x.data.f32[i]
                            : cs_double_of_integer(x.data.i32[i]);
}

#endif
