// A stable radix sort, from the least significant digit. All arrays are packed and on the device.
#ifndef CS_SORT_H
#define CS_SORT_H

#include "core/device.h"
#include "maths/sort_keys.h"

// Unsigned keys as wide as the numbers, held in CS_I64 or CS_I32, and the place of each, if
// `places` has data.
typedef struct {
  cs_array keys, places;
} cs_keyed;

// What making the keys has found.
typedef struct {
  uint64_t varying; // the bits in which any two keys differ
  uint64_t lossy;   // not 0 if a number is missing, or a negative zero
} cs_key_facts;

// No array is empty.
typedef struct {
  // Also numbers the places from 1.
  cs_status (*make_keys)(cs_device *device, cs_keyed to, cs_array x, bool decreasing,
                         cs_key_facts *facts);
  // The way back; `to` may share its memory with the keys.
  cs_status (*read_keys)(cs_device *device, cs_array to, cs_keyed from, bool decreasing);
  // Sorts by the digit that starts at bit `shift`.
  cs_status (*pass)(cs_device *device, cs_keyed to, cs_keyed from, int shift);
} cs_sort_ops;

extern const cs_sort_ops cs_cpu_sort, cs_cuda_sort;

// Fills `places`, CS_I32 or CS_F64, as R's order() does, with NA last.
cs_status cs_order(cs_device *device, cs_array places, cs_array x, bool decreasing);

// Sorts the numbers alone, which is faster, into `to`, of the same type. It is not `done` if `x`
// holds what keys cannot: a missing value, or a negative zero.
cs_status cs_sort(cs_device *device, cs_array to, cs_array x, bool decreasing, bool *done);

#endif
