// Baskets as lists of items, on the host. Items count from 1, as in R.
#ifndef CS_METHODS_BASKETS_H
#define CS_METHODS_BASKETS_H

#include "core/apriori.h"

// Basket b has the items from items[starts[b]] to before items[starts[b + 1]]. In tidy baskets
// they ascend, without repeats.
typedef struct {
  int64_t count;
  int32_t *starts, *items;
} cs_baskets;

// Makes `out` tidy, with item i of `x` as codes[i - 1], or left out if that is NA. `out` has as
// much room as `x`.
void cs_tidy_baskets(cs_baskets x, const int32_t *codes, cs_baskets out);

// Fills bitmaps on the host, which have enough slabs for `x`.
void cs_pack_baskets(cs_baskets x, cs_array bits);

typedef struct {
  int32_t lowest, highest; // items
  int32_t min_count;
  const int32_t *costs; // for each item; those of a pair may add up to at most 1
} cs_wanted_pairs;

// Finds pairs of items in tidy baskets, without bitmaps. `pairs` gets a column for each, in any
// order: the lower item, the higher, and the count. If `*found` passes its columns, the search has
// stopped short.
cs_status cs_frequent_pairs(cs_baskets x, cs_wanted_pairs wanted, cs_array pairs, int64_t *found);

#endif
