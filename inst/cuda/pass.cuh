// Evaluates elements of a fused pass. "generated.cuh" defines expression(), and INPUTS(X) with an
// X(position, type, access) for each input. `index_t` is 32 bits wide where that will do, since it
// makes recycling much cheaper.
#pragma once

#include "prelude.cuh"

#include "cudastat/pass.h"
#include "generated.cuh"

template <typename T> CS_INLINE real as_real(T x) { return (real)x; }
CS_INLINE real as_real(int32_t x) { return x == CS_NA_INTEGER ? cs_missing() : (real)x; }

template <typename T, int access>
CS_INLINE real load(const cs_pass_source &input, index_t at, int offset) {
  const T *data = (const T *)input.data;
  if (access == CS_ACCESS_DIRECT) return as_real((data + at)[offset]);
  if (access == CS_ACCESS_SINGLE) return as_real(data[0]);
  index_t i = at + offset;
  if (access == CS_ACCESS_REPEATED) i /= (index_t)input.each;
  return as_real(data[i % (index_t)input.length]);
}

// Takes `count` elements, CS_PASS_THREADS apart, and loads all before it computes any, to keep
// memory busy.
template <int count, typename Use>
CS_INLINE void take(const cs_pass_sources &sources, const cs_numbers &numbers, index_t at,
                    Use use) {
  real in[count][expression_inputs + 1];
  CS_UNROLL
  for (int u = 0; u < count; u++) {
#define X(position, type, access)                                                                  \
  in[u][position] = load<type, access>(sources.inputs[position], at, u * CS_PASS_THREADS);
    INPUTS(X)
#undef X
  }
  CS_UNROLL
  for (int u = 0; u < count; u++) {
    real result;
    expression(numbers, in[u], &result);
    use((int64_t)at + u * CS_PASS_THREADS, result);
  }
}

// Any one element, for functions that walk a pass in an order of their own.
CS_INLINE real element_of(const cs_pass_sources &sources, const cs_numbers &numbers, index_t at) {
  real element;
  take<1>(sources, numbers, at, [&](int64_t, real x) { element = x; });
  return element;
}
