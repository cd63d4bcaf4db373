#include "methods/apriori.h"

// Finds the subsets of a union that lack an item of the shared prefix. Each is a child of one of
// the first itemset's own subsets, and last items ascend, so each cursor only moves forward.
static bool find_subsets(cs_level level, const int32_t *ends, const int32_t *own, int32_t item,
                         int32_t *cursors) {
  for (int p = 0; p < level.size - 1; p++) {
    int32_t at = cursors[p], end = ends[own[p]];
    while (at < end && level.items[at] < item) at++;
    cursors[p] = at;
    if (at == end || level.items[at] != item) return false;
  }
  return true;
}

// Writes the unions from place `at` of `out`, unless that is NULL, and returns the place after
// them.
static int64_t join_range(cs_level level, const int32_t *ends, int64_t first, int64_t end,
                          int32_t min_count, const cs_level *out, int64_t at) {
  const int size = level.size;
  int32_t cursors[CS_LONGEST_PREFIX + 1];
  for (int64_t i = first; i < end; i++) {
    const int32_t *own = level.subsets + i * size, last = ends[level.parents[i]];
    if (i + 1 == last || level.counts[i] < min_count) continue;
    for (int p = 0; p < size - 1; p++) cursors[p] = ends[own[p] - 1];
    cursors[size] = (int32_t)i;
    for (int32_t j = (int32_t)i + 1; j < last; j++) {
      if (!find_subsets(level, ends, own, level.items[j], cursors)) continue;
      cursors[size - 1] = j;
      int32_t bound = INT32_MAX;
      bool follows = false;
      for (int p = 0; p <= size; p++) {
        int32_t count = level.counts[cursors[p]];
        bound = count < bound ? count : bound;
        follows |= count == level.bounds[cursors[p]];
      }
      if (bound < min_count) continue;
      if (out) {
        for (int p = 0; p <= size; p++) out->subsets[at * (size + 1) + p] = cursors[p] + 1;
        out->parents[at] = (int32_t)i + 1;
        out->items[at] = level.items[j];
        out->bounds[at] = bound;
        out->counts[at] = follows ? bound : CS_NA_INTEGER;
      }
      at++;
    }
  }
  return at;
}

// Threads join twice: first to learn where each part's unions go. That pays from three threads on.
void cs_join_itemsets(cs_level level, const int32_t *ends, int64_t first, int64_t end,
                      int32_t min_count, cs_level *out) {
  enum { PARTS = 256 };
  int threads = cs_threads_for(out->length, 1 << 14);
  if (threads < 3) {
    out->length = join_range(level, ends, first, end, min_count, out, 0);
    return;
  }
  int64_t cuts[PARTS + 1], places[PARTS + 1] = {0};
  for (int p = 0; p <= PARTS; p++) cuts[p] = first + (end - first) * p / PARTS;
  CS_OMP(parallel for num_threads(threads) schedule(dynamic))
  for (int p = 0; p < PARTS; p++)
    places[p + 1] = join_range(level, ends, cuts[p], cuts[p + 1], min_count, NULL, 0);
  for (int p = 0; p < PARTS; p++) places[p + 1] += places[p];
  // Each thread takes one stretch, so that they do not wait for the same fresh pages.
  CS_OMP(parallel for num_threads(threads) schedule(static))
  for (int p = 0; p < PARTS; p++)
    join_range(level, ends, cuts[p], cuts[p + 1], min_count, out, places[p]);
  out->length = places[PARTS];
}

void cs_keep_frequent(cs_level *level, const int32_t *counts, int32_t min_count) {
  const int size = level->size;
  int64_t kept = 0;
  for (int64_t i = 0; i < level->length; i++) {
    int32_t count = level->counts[i] == CS_NA_INTEGER ? *counts++ : level->counts[i];
    if (count < min_count) continue;
    for (int p = 0; p < size; p++) level->subsets[kept * size + p] = level->subsets[i * size + p];
    level->parents[kept] = level->parents[i];
    level->items[kept] = level->items[i];
    level->bounds[kept] = level->bounds[i];
    level->counts[kept++] = count;
  }
  level->length = kept;
}
