#include "core/ranks.h"

#include "core/scope.h"
#include "core/threads.h"
#include "cpu/sort.h"

enum { GRAIN = 1 << 15, BETWEEN_POLLS = 1 << 22 };

// Moves the keys that are less than `bound` to the front, without branching, and counts them.
static int64_t partition(uint64_t *keys, int64_t count, uint64_t bound) {
  int64_t less = 0;
  for (int64_t i = 0; i < count; i++) {
    uint64_t key = keys[i];
    keys[i] = keys[less];
    keys[less] = key;
    less += key < bound;
  }
  return less;
}

// Quickselect for several places at once: it puts the right key at each that lies from `first` up
// to `end`. Pivots come from a congruential generator, so no order of the data is slow.
static void settle(uint64_t *keys, int64_t first, int64_t end, const int64_t *places, int count,
                   uint64_t state) {
  while (end - first > 1) {
    bool is_wanted = false;
    for (int i = 0; i < count; i++) is_wanted |= places[i] >= first && places[i] < end;
    if (!is_wanted) return;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    uint64_t pivot = keys[first + (int64_t)((state >> 16) % (uint64_t)(end - first))];
    int64_t less = partition(keys + first, end - first, pivot);
    if (less > 0) settle(keys, first, first + less, places, count, state);
    // Where none is less, those that equal the pivot are settled.
    first += less > 0 ? less : partition(keys + first, end - first, pivot + 1);
  }
}

static void select_column(cs_array to, cs_array x, const double *ranks, uint64_t *keys,
                          CS_OMP_ONLY int threads) {
  if (threads > 1) {
    CS_OMP(parallel for num_threads(threads))
    for (int64_t i = 0; i < x.rows; i++) keys[i] = cs_key_at(x, i, false);
  } else {
    for (int64_t i = 0; i < x.rows; i++) keys[i] = cs_key_at(x, i, false);
  }
  int64_t places[CS_MOST_RANKS];
  for (int i = 0; i < to.rows; i++)
    places[i] = ranks[i] >= 1 && ranks[i] <= (double)x.rows ? (int64_t)ranks[i] - 1 : 0;
  settle(keys, 0, x.rows, places, (int)to.rows, 0);
  for (int i = 0; i < to.rows; i++) cs_put_keyed(to, i, keys[places[i]], false);
}

static cs_status select_ranks(cs_device *device, cs_array to, cs_array x, cs_array ranks) {
  int all = cs_threads_for(cs_length(x), GRAIN), threads = (int)cs_min(all, x.cols);
  cs_array keys;
  CS_TRY(cs_scratch(device, CS_I64, cs_round_up(x.rows, 16), threads, &keys));
  int64_t at_once = threads * cs_ceil_div(BETWEEN_POLLS, x.rows);
  for (int64_t first = 0; first < x.cols; first += at_once) {
    if (first > 0) CS_TRY(cs_poll());
    int64_t end = cs_min(x.cols, first + at_once);
    CS_OMP(parallel for num_threads(threads) if (threads > 1))
    for (int64_t j = first; j < end; j++)
      select_column(cs_cols(to, j, 1), cs_cols(x, j, 1),
                    cs_cols(ranks, ranks.cols > 1 ? j : 0, 1).data.f64,
                    cs_cols(keys, cs_thread_index(), 1).data.raw, threads > 1 ? 1 : all);
  }
  return CS_OK;
}

static cs_status search(cs_device *device, cs_array to, cs_array x, cs_array breaks,
                        bool strictly) {
  (void)device;
  for (int64_t first = 0; first < to.rows; first += BETWEEN_POLLS) {
    if (first > 0) CS_TRY(cs_poll());
    int64_t end = cs_min(to.rows, first + BETWEEN_POLLS);
    CS_OMP(parallel for num_threads(cs_threads_for(end - first, GRAIN / 4)))
    for (int64_t i = first; i < end; i += CS_SEARCH_BATCH) {
      double values[CS_SEARCH_BATCH];
      int32_t found[CS_SEARCH_BATCH];
      for (int u = 0; u < CS_SEARCH_BATCH; u++) values[u] = cs_double_at(x, cs_min(i + u, end - 1));
      cs_count_breaks(found, values, breaks.data.f64, (int32_t)cs_length(breaks), strictly);
      for (int u = 0; u < cs_min(CS_SEARCH_BATCH, end - i); u++) to.data.i32[i + u] = found[u];
    }
  }
  return CS_OK;
}

const cs_ranks_ops cs_cpu_ranks = {select_ranks, search};
