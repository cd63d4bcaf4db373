// Work on a kernel matrix, in slices that keep memory linear in the points and Ctrl-C prompt.
#ifndef CS_METHODS_KERNEL_H
#define CS_METHODS_KERNEL_H

#include "core/kernel.h"

// `out` has a row for each of x and a column for each slot, of any type and on either side.
cs_status cs_kernel_reduce(cs_device *device, cs_pairs pairs, cs_array out);

// Replaces `y` by a scratch copy in another order, which it records in `shuffle`.
cs_status cs_shuffle_columns(cs_device *device, cs_pairs *pairs);

// The matrix times `pairs.v`, which has any number of columns. `out` is on the device.
cs_status cs_kernel_multiply(cs_device *device, cs_pairs pairs, cs_array out);

// The same from points on the host, of any number but 0.
typedef struct {
  cs_kernel kernel;
  cs_array recipe;   // of the features, on the device
  cs_type type;      // of the features
  cs_expression add; // the sum of two inputs
  cs_array x, y, v, out;
} cs_streamed_product;

cs_status cs_kernel_stream(cs_device *device, const cs_streamed_product *job);

// The matrix itself, with `ridge` added to its diagonal. `out` is on the device.
cs_status cs_kernel_store(cs_device *device, cs_pairs pairs, double ridge, cs_array out);

// K + ridge I is near `factor` times its transpose. All is in double.
typedef struct {
  double ridge;
  double tolerance;  // stop when no diagonal element of the remainder is above this
  cs_array diagonal; // of K + ridge I, on the device; left as the remainder's
  cs_array factor;   // on the device, with as many columns as the rank may reach
  int32_t *pivots;   // on the host, one for each column, from 0
  int64_t rank;      // reached
} cs_low_rank;

cs_status cs_kernel_low_rank(cs_device *device, cs_pairs pairs, cs_low_rank *low_rank);

#endif
