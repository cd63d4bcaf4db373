// Which elements of an array a gather reads or a scatter writes. Subscripts, rep(), rev(), diag()
// and aperm() are all selections: the product of a few axes, of which the first varies fastest.
#ifndef CUDASTAT_SELECTION_H
#define CUDASTAT_SELECTION_H

#include "view.h"

#define CS_MAX_AXES 8

// Step k of an axis lies k strides from the origin or, given an index, index[k] - 1 strides. An
// index that is NA or outside 1..extent selects nothing.
typedef struct {
  int64_t count, stride, extent;
  const int32_t *index;
  const double *long_index; // in place of `index`
  bool distinct;            // the index is known not to repeat a place
} cs_axis;

typedef struct {
  int64_t origin;
  int rank;
  cs_axis axes[CS_MAX_AXES];
} cs_selection;

// On the GPU: a block's threads, the bytes that each has in flight, and the divisors by the count
// of each axis and by the length of what is recycled.
#define CS_SELECT_THREADS 256
#define CS_SELECT_BYTES 32
typedef struct {
  cs_divisor of_axis[CS_MAX_AXES], of_period;
} cs_selection_divisors;

// The place that an element of a long index names, counting from 0, or -1.
CS_INLINE int64_t cs_long_place(double index) {
  return index >= 1 && index < 0x1p62 ? (int64_t)index - 1 : -1;
}

// Adds the offset of step k to `offset`, unless it selects nothing.
CS_INLINE bool cs_axis_step(const cs_axis *axis, int64_t k, int64_t *offset) {
  if (axis->index || axis->long_index) {
    k = axis->index ? (int64_t)axis->index[k] - 1 : cs_long_place(axis->long_index[k]);
    if (k < 0 || k >= axis->extent) return false;
  }
  *offset += k * axis->stride;
  return true;
}

#endif
