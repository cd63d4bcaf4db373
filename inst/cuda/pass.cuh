// Evaluates elements of a fused pass. "generated.cuh" defines expression() and two lists:
// * LAYOUTS(X), with an X(layout, rank, is_shifted) for each layout;
// * INPUTS(X), with an X(position, type, access, layout, boundary, index_type) for each input.
// `index_t` is 32 bits wide where that will do, since it makes division much cheaper.
#pragma once

#include "prelude.cuh"

#include "generated.cuh"
#include "maths/pass.h"
#ifdef HAS_DRAWS
#include "standard_draws.cuh"
#endif

template <typename T> CS_INLINE real as_real(T x) { return (real)x; }
CS_INLINE real as_real(int32_t x) { return x == CS_NA_INTEGER ? cs_missing() : (real)x; }

#ifdef STORED
// The hexadecimal digits of STORED, from the last, give the type of each output.
enum { AS_DOUBLE, AS_FLOAT, AS_INTEGER };

CS_INLINE void put(void *to, int64_t i, real x, int type) {
  if (type == AS_DOUBLE) ((double *)to)[i] = x;
  if (type == AS_FLOAT) ((float *)to)[i] = (float)x;
  if (type == AS_INTEGER) ((int32_t *)to)[i] = x != x ? CS_NA_INTEGER : (int32_t)x;
}
#endif

// Signed, and as wide as `index_t`.
template <typename T> struct signed_of { typedef T type; };
template <> struct signed_of<uint32_t> { typedef int32_t type; };
typedef signed_of<index_t>::type offset_t;

// Where an element lies in a layout, before any shift.
struct location {
  int rank;
  offset_t steps[CS_MAX_VIEW_AXES], offset;
  bool is_inner; // no shift takes it past a boundary
};

template <int rank> CS_INLINE location locate(const cs_layout &layout, index_t i) {
  location at = {rank, {}, 0, true};
  CS_UNROLL
  for (int k = 0; k < rank; k++) {
    const cs_layout_axis &axis = layout.axes[k];
    index_t rest = k + 1 < rank ? cs_divide(i, axis.count, axis.divisor) : 0;
    at.steps[k] = (offset_t)(i - rest * (index_t)axis.count);
    at.offset += at.steps[k] * (offset_t)axis.stride;
    at.is_inner &=
        at.steps[k] >= (offset_t)axis.inner_first && at.steps[k] < (offset_t)axis.inner_end;
    i = rest;
  }
  return at;
}

template <typename T, int boundary>
CS_INLINE real load_folded(const cs_pass_source &input, const cs_layout &layout,
                           const location &at) {
  offset_t offset = 0;
  bool is_outside = false;
  CS_UNROLL
  for (int k = 0; k < CS_MAX_VIEW_AXES; k++) {
    if (k >= at.rank) break;
    offset_t place = cs_fold<offset_t>(at.steps[k] + (offset_t)input.shifted.shifts[k],
                                       (offset_t)layout.axes[k].count, (cs_boundary)boundary);
    is_outside |= boundary == CS_BOUNDARY_FILL && place < 0;
    offset += place * (offset_t)layout.axes[k].stride;
  }
  return is_outside ? (real)input.shifted.fill : as_real(((const T *)input.data)[offset]);
}

// No index is below 1, but for NA.
template <typename T, typename Index> CS_INLINE real look_up(const cs_pass_source &input, Index i) {
  int64_t place = i >= 1 ? (int64_t)i - 1 : input.plain.length; // the conversion saturates
  return place < input.plain.length ? as_real(((const T *)input.data)[place]) : cs_missing();
}

template <typename T, int access, typename Index>
CS_INLINE real load(const cs_pass_source &input, const location &place, index_t at, int offset,
                    int step) {
  const T *data = (const T *)(access == CS_ACCESS_SHIFTED ? input.shifted.data : input.data);
#ifdef HAS_DRAWS
  if (access >= CS_ACCESS_DRAWN)
    return standard_draw<real>((cs_family)(access - CS_ACCESS_DRAWN),
                               (uint64_t)data[step * input.plain.length], at + offset);
#endif
  if (access == CS_ACCESS_DIRECT) return as_real((data + at)[offset]);
  if (access == CS_ACCESS_SINGLE) return as_real(data[0]);
  if (access == CS_ACCESS_STRIDED || access == CS_ACCESS_SHIFTED)
    return as_real(data[place.offset]);
  if (access == CS_ACCESS_LOOKUP)
    return look_up<T>(input, ((const Index *)input.plain.index + at)[offset]);
  index_t i = at + offset;
  if (access == CS_ACCESS_REPEATED) i /= (index_t)input.plain.each;
  return as_real(data[i % (index_t)input.plain.length]);
}

// Finds element i in each layout. It gives false if a shift takes that past a boundary.
CS_INLINE bool locate_all(location *places, const cs_pass_sources &sources, index_t i) {
  bool is_inner = true;
#define X(layout, rank, is_shifted)                                                                \
  places[layout] = locate<rank>(sources.layouts[layout], i);                                       \
  is_inner &= !is_shifted || places[layout].is_inner;
  LAYOUTS(X)
#undef X
  return is_inner;
}

#define X(layout, rank, is_shifted) || is_shifted
constexpr bool has_shifts = false LAYOUTS(X);
#undef X

// The inputs of element `at + offset`, which is at `places`. Each `step` of a loop has its own
// keys.
template <bool is_inner>
CS_INLINE void load_inputs(real *in, const cs_pass_sources &sources, const location *places,
                           index_t at, int offset, int step) {
#define X(position, type, access, layout, boundary, index_type)                                    \
  in[position] = access == CS_ACCESS_SHIFTED && !is_inner                                          \
                     ? load_folded<type, boundary>(sources.inputs[position],                       \
                                                   sources.layouts[layout], places[layout])        \
                     : load<type, access, index_type>(sources.inputs[position], places[layout],    \
                                                      at, offset, step);
  INPUTS(X)
#undef X
}

// Takes `count` elements, CS_PASS_THREADS apart, and gives `use` the outputs of each. It loads all
// before it computes any, to keep memory busy. Only a warp that touches a boundary pays for the
// boundary's rule, and it goes element by element, which needs fewer registers.
template <int count, typename Use>
CS_INLINE void take_outputs(const cs_pass_sources &sources, const cs_numbers &numbers, index_t at,
                            Use use, int step = 0) {
  real in[count][expression_inputs + 1], out[expression_outputs];
  location places[count][CS_MAX_PASS_LAYOUTS] = {};
  bool is_inner = true;
  CS_UNROLL
  for (int u = 0; u < count; u++)
    is_inner &= locate_all(places[u], sources, at + u * CS_PASS_THREADS);
  if (has_shifts && !__all_sync(__activemask(), is_inner)) {
#pragma unroll 1
    for (int offset = 0; offset < count * CS_PASS_THREADS; offset += CS_PASS_THREADS) {
      locate_all(places[0], sources, at + offset);
      load_inputs<false>(in[0], sources, places[0], at, offset, step);
      expression(numbers, in[0], out);
      use((int64_t)at + offset, out);
    }
    return;
  }
  CS_UNROLL
  for (int u = 0; u < count; u++)
    load_inputs<true>(in[u], sources, places[u], at, u * CS_PASS_THREADS, step);
  CS_UNROLL
  for (int u = 0; u < count; u++) {
    expression(numbers, in[u], out);
    use((int64_t)at + u * CS_PASS_THREADS, out);
  }
}

// The same for a pass with one output.
template <int count, typename Use>
CS_INLINE void take(const cs_pass_sources &sources, const cs_numbers &numbers, index_t at,
                    Use use) {
  take_outputs<count>(sources, numbers, at, [&](int64_t i, const real *out) { use(i, out[0]); });
}

// Any one element, for functions that walk a pass in an order of their own.
CS_INLINE real element_of(const cs_pass_sources &sources, const cs_numbers &numbers, index_t at) {
  real element;
  take<1>(sources, numbers, at, [&](int64_t, real x) { element = x; });
  return element;
}
