// Apriori's candidates, on the host. Itemsets form a prefix tree, stored a level at a time: each is
// its parent in the level before, and one higher item. A level is sorted by parent and then item.
// Items and places in a level count from 1, as in R.
#ifndef CS_METHODS_APRIORI_H
#define CS_METHODS_APRIORI_H

#include "core/apriori.h"

typedef struct {
  int size; // of its itemsets
  int64_t length;
  int32_t *parents, *items, *counts;
  // For each itemset, the places of the `size` that lack one of its items, in the items' order.
  int32_t *subsets;
  // The least count among those. An itemset that has this count is not *free*: one of its items
  // follows from the others, as it then does in every superset.
  int32_t *bounds;
} cs_level;

// Joins each itemset from `first` to before `end`, counted from 0, with its later siblings. `out`
// comes with the length of all those unions, and is left with the ones all of whose subsets are in
// `level` with at least `min_count`. The children of parent p end before place ends[p], counted
// from 0. A count that does not follow from a subset is NA.
void cs_join_itemsets(cs_level level, const int32_t *ends, int64_t first, int64_t end,
                      int32_t min_count, cs_level *out);

// Gives the itemsets whose counts are NA those in `counts`, in turn, and then drops all that are
// under `min_count`.
void cs_keep_frequent(cs_level *level, const int32_t *counts, int32_t min_count);

#endif
