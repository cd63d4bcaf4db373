// From a rank to its value by selection, and from a value to its rank by binary search. All arrays
// are packed and on the device, and none is empty. `x` is CS_F64, CS_F32 or CS_I32.
#ifndef CS_RANKS_H
#define CS_RANKS_H

#include "core/device.h"

enum { CS_MOST_RANKS = 32 };

typedef struct {
  // `ranks` is CS_F64 and counts from 1. It has at most CS_MOST_RANKS rows, and a column for each
  // of `x` or one for all. Element (i, j) of `to`, which has the type of `x`, gets the value that
  // would stand at that rank if column j were sorted with its missing values last. A rank out of
  // range gives an unspecified value. It leaves scratch in the scope.
  cs_status (*select)(cs_device *device, cs_array to, cs_array x, cs_array ranks);
  // Counts, as CS_I32, the sorted CS_F64 `breaks` that are at most each element of `x`, or
  // `strictly` less than it. A missing element gives NA.
  cs_status (*search)(cs_device *device, cs_array to, cs_array x, cs_array breaks, bool strictly);
} cs_ranks_ops;

extern const cs_ranks_ops cs_cpu_ranks, cs_cuda_ranks;

#endif
