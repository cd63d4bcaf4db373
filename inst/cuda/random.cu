// compile-with: -DFAMILY=1 -Dout_t=float
// compile-with: -DFAMILY=2 -Dout_t=double
// compile-with: -DFAMILY=5 -Dout_t=int32_t
// compile-with: -DFAMILY=6 -Dout_t=float
// compile-with: -DFAMILY=7 -Dout_t=double
// compile-with: -DFAMILY=8 -Dout_t=float
#include "standard_draws.cuh"

constexpr cs_family family = (cs_family)FAMILY;

template <typename T>
CS_INLINE void fill_direct(T *out, const cs_draws &draws, cs_draw_flags *flags) {
  constexpr int size = group<T>::size;
  cs_pair line = cs_shift_and_scale(family, &draws, 0);
  uint64_t key = cs_key_of_draws(&draws);
  T shift = (T)line.first, scale = (T)line.second;
  for (int64_t i = draws.first + size * grid_index(); i < draws.end; i += size * grid_size()) {
    group<T> values;
    draw_standard(family, cs_rng_of(key, (uint64_t)i / size), &values);
    if (!draws.varying && i + size <= draws.end) {
      CS_UNROLL
      for (int j = 0; j < size; j++) values.x[j] = shift + scale * values.x[j];
      *(group<T> *)(out + i) = values;
      continue;
    }
    CS_UNROLL
    for (int j = 0; j < size; j++) {
      if (i + j >= draws.end) break;
      cs_pair own = cs_shift_and_scale(family, &draws, i + j);
      if (flags && isnan(own.first)) flags->invalid = 1;
      out[i + j] = (T)own.first + (T)own.second * values.x[j];
    }
  }
}

CS_INLINE void store(double *out, const cs_draws &, int64_t i, double x, cs_draw_flags *) {
  out[i] = x;
}

CS_INLINE void store(float *out, const cs_draws &draws, int64_t i, double x, cs_draw_flags *) {
  out[i] = cs_narrow_draw(family, &draws, i, x);
}

CS_INLINE void store(int32_t *out, const cs_draws &, int64_t i, double x, cs_draw_flags *flags) {
  if (flags && x > INT32_MAX) flags->too_large = 1;
  out[i] = cs_integer_of_double(x);
}

template <typename T> CS_INLINE void fill(T *out, const cs_draws &draws, cs_draw_flags *flags) {
  if constexpr (family <= CS_EXPONENTIAL) {
    fill_direct(out, draws, flags);
  } else {
    for (int64_t i = draws.first + grid_index(); i < draws.end; i += grid_size()) {
      double x = cs_draw(family, &draws, i);
      if (flags && isnan(x)) flags->invalid = 1;
      store(out, draws, i, x, flags);
    }
  }
}

// Threads stride over groups of a direct family, and memory bandwidth bounds them. They stride over
// elements of the others, and are bound by the double arithmetic of a warp's slowest rejection
// loop.
KERNEL draw(out_t *__restrict__ out, const __grid_constant__ cs_draws draws, cs_draw_flags *flags) {
  fill(out, draws, flags);
}
