// Counts the baskets that hold sets of items, by intersecting bitmaps and counting their bits.
//
// Bitmaps are a CS_I32 matrix with a column for each slab of 4,096 baskets. A column has the bits
// of the first item, then those of the second, and so on, so that a slab's items share a cache.
#ifndef CS_APRIORI_H
#define CS_APRIORI_H

#include "core/device.h"

enum { CS_SLAB_BASKETS = 4096, CS_SLAB_INTS = CS_SLAB_BASKETS / 32, CS_LONGEST_PREFIX = 64 };

// Sets of items, in groups whose members differ only in their last item. All is on the host, and
// items count from 0.
typedef struct {
  int64_t groups;
  int prefix_size;         // at least 1
  const int32_t *prefixes; // the items that each group shares, one group after another
  const int32_t *starts;   // group g has the sets from starts[g] to before starts[g + 1]
  const int32_t *last;     // of each set
} cs_itemsets;

typedef struct {
  // `counts` is on the host, and holds a zero for each set. Neither `bits` nor `sets` is empty.
  cs_status (*count)(cs_device *device, cs_array bits, cs_itemsets sets, int32_t *counts);
} cs_apriori_ops;

extern const cs_apriori_ops cs_cpu_apriori, cs_cuda_apriori;

#endif
