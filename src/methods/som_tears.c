#include "methods/som_tears.h"

#include "core/scope.h"

#include <string.h>

// By a hash table with linear probing, whose slots hold places from 1.
cs_status cs_merge_tears(cs_array *pairs, cs_array *weights) {
  int bits = 1;
  while ((int64_t)1 << bits < 2 * pairs->rows) bits++;
  cs_array table;
  CS_TRY(cs_host_scratch(CS_I64, (int64_t)1 << bits, 1, &table));
  int64_t *places = memset(table.data.raw, 0, (size_t)cs_bytes(table)), count = 0;
  double *pair = pairs->data.f64, *weight = weights->data.f64;
  for (int64_t i = 0; i < pairs->rows; i++) {
    int64_t slot = (int64_t)((uint64_t)pair[i] * 0x9e3779b97f4a7c15 >> (64 - bits));
    while (places[slot] && pair[places[slot] - 1] != pair[i]) slot = (slot + 1) & (table.rows - 1);
    if (places[slot]) {
      weight[places[slot] - 1] += weight[i];
    } else {
      pair[count] = pair[i], weight[count] = weight[i];
      places[slot] = ++count;
    }
  }
  *pairs = cs_rows(*pairs, 0, count);
  *weights = cs_rows(*weights, 0, count);
  return CS_OK;
}

void cs_sum_links(cs_links links, cs_array from, cs_array to, cs_array out) {
  for (int64_t col = 0; col < out.cols; col++) {
    const double *start = cs_cols(from, col, 1).data.f64, *end = cs_cols(to, col, 1).data.f64;
    double *sums = memset(cs_cols(out, col, 1).data.f64, 0, (size_t)out.rows * sizeof(double));
    for (int64_t i = 0; i < links.count; i++) {
      int32_t unit = links.units[i] - 1;
      sums[unit] += links.strengths[i] * (end[links.goals[i] - 1] - start[unit]);
    }
  }
}
