// Greedy k-means++: each new centre is the best of a few rows drawn by squared distance. For many
// centres, each round adds a batch, a small share of those that there are, so that the number of
// rounds grows only as the logarithm of k.
#include "methods/kmeans.h"

#include "core/scope.h"
#include "core/transfer.h"

#include <stdlib.h>

enum { MOST_ONE_BY_ONE = 200, CENTRES_FOR_EACH_NEW = 16, TRIALS_IN_BATCH = 3 };

static int compare_ranked(const void *left, const void *right) {
  const cs_ranked *a = left, *b = right;
  if (a->value != b->value) return a->value < b->value ? -1 : 1;
  return a->index < b->index ? -1 : a->index > b->index;
}

cs_status cs_rank_values(const double *values, int64_t count, cs_ranked **ranked) {
  cs_array memory;
  CS_TRY(cs_host_scratch(CS_U8, sizeof **ranked, count, &memory));
  *ranked = memory.data.raw;
  for (int64_t i = 0; i < count; i++) (*ranked)[i] = (cs_ranked){values[i], i};
  qsort(*ranked, (size_t)count, sizeof **ranked, compare_ranked);
  return CS_OK;
}

// In a batch, a row counts only towards its nearest, so that rivals for one place share its gain.
static cs_status measure_from(const cs_cluster_data *data, cs_measure_mode mode, cs_array centres,
                              bool batch, double *totals) {
  if (batch) CS_TRY(cs_assign(data, (cs_assignment){.centres = centres}));
  return cs_measure(data, mode, centres, batch, totals);
}

// Fills the first `*added` columns of `room`: none if every row lies on a centre.
static cs_status add_best(cs_cluster_data *data, cs_array room, int64_t buckets, int64_t *added) {
  cs_array trials, found, gains;
  CS_TRY(cs_host_scratch(CS_F64, data->dim, buckets, &trials));
  CS_TRY(cs_host_scratch(CS_U8, buckets, 1, &found));
  CS_TRY(cs_host_scratch(CS_F64, buckets, 1, &gains));
  CS_TRY(cs_draw_centres(data, CS_DRAW_ANYWHERE, false, trials, found.data.u8));
  int64_t count = 0;
  for (int64_t i = 0; i < buckets; i++)
    if (found.data.u8[i]) cs_copy_centre(trials, count++, trials, i);
  *added = cs_min(count, room.cols);
  if (count == 0) return CS_OK;

  bool batch = room.cols > 1;
  cs_ranked *ranked;
  CS_TRY(measure_from(data, CS_MEASURE_GAIN, cs_cols(trials, 0, count), batch, gains.data.f64));
  CS_TRY(cs_rank_values(gains.data.f64, count, &ranked));
  for (int64_t i = 0; i < *added; i++) cs_copy_centre(room, i, trials, ranked[count - 1 - i].index);
  return measure_from(data, CS_MEASURE_LOWER, cs_cols(room, 0, *added), batch, NULL);
}

cs_status cs_seed_centres(cs_cluster_data *data, double share, cs_array centres) {
  cs_scope scope = cs_scope_open();
  int64_t k = centres.cols, count = 1;
  uint8_t found;
  CS_TRY(cs_draw_centres(data, CS_DRAW_ANYWHERE, true, cs_cols(centres, 0, 1), &found));
  CS_TRY(cs_measure(data, CS_MEASURE_SET, cs_cols(centres, 0, 1), false, NULL));
  for (int64_t added = 1; count < k && added > 0; count += added) {
    cs_scope_close(scope);
    int64_t batch = k <= MOST_ONE_BY_ONE ? 1 : cs_min(count / CENTRES_FOR_EACH_NEW + 1, k - count);
    int64_t buckets = batch > 1 ? TRIALS_IN_BATCH * batch : 2 + (int64_t)log((double)k);
    CS_TRY(add_best(data, cs_cols(centres, count, batch), buckets, &added));
    data->done += share * (double)added / (double)k;
  }
  for (; count < k; count++) cs_copy_centre(centres, count, centres, 0);
  cs_scope_close(scope);
  return CS_OK;
}
