// The sums that mend a self-organising map, on the host: see R/som-tears.R.
#ifndef CS_METHODS_SOM_TEARS_H
#define CS_METHODS_SOM_TEARS_H

#include "core/array.h"
#include "core/status.h"

// Merges equal `pairs`, which are whole numbers, and adds up their `weights`. Both are columns of
// doubles, which it shortens in place, keeping the order of first appearance.
cs_status cs_merge_tears(cs_array *pairs, cs_array *weights);

// Each link draws one of `units` towards one of `goals`. Both count from 1.
typedef struct {
  int64_t count;
  const int32_t *units, *goals;
  const double *strengths;
} cs_links;

// Sums strength * (to[goal, ] - from[unit, ]) over the links of each unit, into its row of `out`.
void cs_sum_links(cs_links links, cs_array from, cs_array to, cs_array out);

#endif
