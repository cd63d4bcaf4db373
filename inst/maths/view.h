// The index arithmetic of views, on either back end.
#ifndef CUDASTAT_VIEW_H
#define CUDASTAT_VIEW_H

#include "cudastat/portable.h"

#define CS_MAX_VIEW_AXES 4

// What lies before an axis that starts a b c.
typedef enum {
  CS_BOUNDARY_NEAREST, // a a | a b c
  CS_BOUNDARY_REFLECT, // b a | a b c
  CS_BOUNDARY_MIRROR,  // c b | a b c
  CS_BOUNDARY_WRAP,    // b c | a b c
  CS_BOUNDARY_FILL     // a given number
} cs_boundary;

// The place on an axis of `count` that stands for `place`, or -1 for the fill. One reflection or
// turn must reach it: see cs_least_shift().
#ifdef __CUDACC__
template <typename cs_place>
#else
typedef int64_t cs_place;
#endif
CS_INLINE cs_place cs_fold(cs_place place, cs_place count, cs_boundary boundary) {
  cs_place before = -1, after = -1;
  if (boundary == CS_BOUNDARY_NEAREST) before = 0, after = count - 1;
  if (boundary == CS_BOUNDARY_REFLECT) before = -1 - place, after = count - 1 - (place - count);
  if (boundary == CS_BOUNDARY_MIRROR) before = -place, after = count - 2 - (place - count);
  if (boundary == CS_BOUNDARY_WRAP) before = place + count, after = place - count;
  return place < 0 ? before : place < count ? place : after;
}

// Division by an invariant integer, as a product and a shift (Granlund and Montgomery, 1994). Both
// numbers are below 2^31.
typedef struct {
  uint32_t multiplier, shift;
} cs_divisor;

#ifdef __CUDACC__

CS_INLINE uint32_t cs_divide(uint32_t x, int64_t, cs_divisor by) {
  return (uint32_t)((uint64_t)x * by.multiplier >> by.shift);
}
CS_INLINE int64_t cs_divide(int64_t x, int64_t by, cs_divisor) { return x / by; }

#else

CS_INLINE cs_divisor cs_divisor_of(int64_t by) {
  uint32_t bits = 0;
  while (bits < 31 && (int64_t)1 << bits < by) bits++;
  return (cs_divisor){(uint32_t)(((int64_t)1 << (31 + bits)) / by + 1), 31 + bits};
}

#endif

#endif
