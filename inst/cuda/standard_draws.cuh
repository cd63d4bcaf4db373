// Standard draws of the direct families, in groups of 16 bytes: one Philox call makes a group.
#pragma once

#include "prelude.cuh"

#include "maths/draws.h"

template <typename T> struct alignas(16) group {
  static constexpr int size = 16 / sizeof(T);
  T x[size];
};

CS_INLINE void draw_standard(cs_family family, cs_rng rng, group<double> *out) {
  cs_pair pair = family == CS_NORMAL ? cs_rnorm_pair(&rng) : cs_runif_pair(&rng);
  out->x[0] = family == CS_EXPONENTIAL ? -log(pair.first) : pair.first;
  out->x[1] = family == CS_EXPONENTIAL ? -log(pair.second) : pair.second;
}

CS_INLINE void draw_standard(cs_family family, cs_rng rng, group<float> *out) {
  cs_random_bits bits = cs_next_bits(&rng);
  CS_UNROLL
  for (int j = 0; j < 4; j++) {
    bool logged = family == CS_EXPONENTIAL || (family == CS_NORMAL && j % 2 == 0);
    out->x[j] =
        logged ? -logf(cs_uniform_float_for_log(bits.word[j])) : cs_uniform_float(bits.word[j]);
  }
  CS_UNROLL
  for (int j = 0; family == CS_NORMAL && j < 4; j += 2) {
    // The square is never zero, and between -pi and pi the fast sine is good to 4e-7.
    float square = 2 * out->x[j], radius = square * rsqrtf(square);
    float angle = (out->x[j + 1] - 0.5f) * (float)(2 * CS_PI);
    out->x[j] = radius * __cosf(angle);
    out->x[j + 1] = radius * __sinf(angle);
  }
}

// Element i alone, at the cost of its whole group.
template <typename T> CS_INLINE T standard_draw(cs_family family, uint64_t key, uint64_t i) {
  group<T> values;
  draw_standard(family, cs_rng_of(key, i / group<T>::size), &values);
  T x = values.x[0];
  CS_UNROLL
  for (int j = 1; j < group<T>::size; j++) x = i % group<T>::size == j ? values.x[j] : x;
  return x;
}
