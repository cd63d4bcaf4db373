// Unsigned keys that sort as R sorts the numbers: NA and NaN last in either direction, and the two
// zeros equal.
#ifndef CUDASTAT_SORT_KEYS_H
#define CUDASTAT_SORT_KEYS_H

#include "cudastat/portable.h"

#define CS_DIGIT_BITS 8
#define CS_DIGITS 256

// Negative numbers are negated rather than inverted, which leaves the trailing zeros of whole
// numbers alone, so that a sort can skip them.
CS_INLINE uint64_t cs_key_of_double(double x, bool decreasing) {
  uint64_t sign = 1ULL << 63, size = cs_bits_of_double(x) & ~sign;
  if (x != x) return 0xfff8ULL << 48;
  uint64_t flip = -(uint64_t)((x < 0) != decreasing); // negates without a branch
  return sign + ((size ^ flip) - flip);
}

CS_INLINE uint32_t cs_key_of_float(float x, bool decreasing) {
  uint32_t sign = 1u << 31, size;
  memcpy(&size, &x, sizeof size);
  size &= ~sign;
  if (x != x) return 0xffc00000u;
  return (x < 0) != decreasing ? sign - size : sign + size;
}

CS_INLINE uint32_t cs_key_of_integer(int32_t x, bool decreasing) {
  if (x == CS_NA_INTEGER) return 0xffffffffu;
  return (uint32_t)(decreasing ? -x : x) + 0x7fffffffu;
}

// The ways back. A key has lost the sign of a zero, and the difference between NA and NaN.
CS_INLINE double cs_double_of_key(uint64_t key, bool decreasing) {
  uint64_t sign = 1ULL << 63;
  if (key == sign) return 0;
  return cs_double_of_bits((key < sign ? sign - key : key - sign) |
                           ((key < sign) != decreasing ? sign : 0));
}

CS_INLINE float cs_float_of_key(uint32_t key, bool decreasing) {
  uint32_t sign = 1u << 31, size = key < sign ? sign - key : key - sign;
  float x;
  memcpy(&x, &size, sizeof x);
  return size != 0 && (key < sign) != decreasing ? -x : x;
}

CS_INLINE int32_t cs_integer_of_key(uint32_t key, bool decreasing) {
  return (int32_t)(decreasing ? 0x7fffffffu - key : key - 0x7fffffffu);
}

CS_INLINE bool cs_key_loses(double x) { return x != x || cs_bits_of_double(x) == 1ULL << 63; }

#define CS_SEARCH_BATCH 4

// For each of CS_SEARCH_BATCH values `x`, how many of the sorted `breaks`, at least one, are at
// most that, or `strictly` less. Its steps do not branch on the data, and their reads overlap.
CS_INLINE void cs_count_breaks(int32_t *below, const double *x, const double *breaks, int32_t count,
                               bool strictly) {
  CS_UNROLL
  for (int u = 0; u < CS_SEARCH_BATCH; u++) below[u] = 0;
  while (count > 0) {
    int32_t half = count > 1 ? count / 2 : 1;
    CS_UNROLL
    for (int u = 0; u < CS_SEARCH_BATCH; u++) {
      double middle = breaks[below[u] + half - 1];
      below[u] += (strictly ? middle < x[u] : middle <= x[u]) * half;
    }
    count -= half;
  }
  CS_UNROLL
  for (int u = 0; u < CS_SEARCH_BATCH; u++) below[u] = x[u] != x[u] ? CS_NA_INTEGER : below[u];
}

#endif
