#include "cpu/sort.h"

#include "core/host.h"
#include "core/scope.h"
#include "core/threads.h"

enum { GRAIN = 1 << 16, LONGEST_SHARE = 1 << 22 };

CS_INLINE uint64_t load_key(cs_array keys, int64_t i) {
  return keys.type == CS_I64 ? (uint64_t)keys.data.i64[i] : (uint32_t)keys.data.i32[i];
}

CS_INLINE void store_key(cs_array keys, int64_t i, uint64_t key) {
  if (keys.type == CS_I64) {
    keys.data.i64[i] = (int64_t)key;
  } else {
    keys.data.i32[i] = (int32_t)key;
  }
}

CS_INLINE int64_t load_place(cs_array places, int64_t i) {
  return places.type == CS_I32 ? places.data.i32[i] : (int64_t)places.data.f64[i];
}

CS_INLINE void store_place(cs_array places, int64_t i, int64_t place) {
  if (places.type == CS_I32) {
    places.data.i32[i] = (int32_t)place;
  } else {
    places.data.f64[i] = (double)place;
  }
}

static cs_status make_keys(cs_device *device, cs_keyed to, cs_array x, bool decreasing,
                           cs_key_facts *facts) {
  (void)device;
  uint64_t first = cs_key_at(x, 0, decreasing), varying = 0, lossy = 0;
  CS_OMP_ONLY int threads = cs_threads_for(cs_length(x), GRAIN);
  CS_OMP(parallel for num_threads(threads) reduction(| : varying, lossy))
  for (int64_t i = 0; i < cs_length(x); i++) {
    uint64_t key = cs_key_at(x, i, decreasing);
    store_key(to.keys, i, key);
    if (to.places.data.raw) store_place(to.places, i, i + 1);
    varying |= key ^ first;
    lossy |= cs_key_loses(cs_double_at(x, i));
  }
  *facts = (cs_key_facts){varying, lossy};
  return CS_OK;
}

static cs_status read_keys(cs_device *device, cs_array to, cs_keyed from, bool decreasing) {
  (void)device;
  CS_OMP(parallel for num_threads(cs_threads_for(to.rows, GRAIN)))
  for (int64_t i = 0; i < to.rows; i++) cs_put_keyed(to, i, load_key(from.keys, i), decreasing);
  return CS_OK;
}

// Counts each digit of a share into `next`, or moves the share to where `next` says.
static void walk_share(cs_keyed to, cs_keyed from, int shift, int64_t first, int64_t end,
                       int64_t *next, bool moving) {
  if (!moving) {
    memset(next, 0, CS_DIGITS * sizeof *next);
    for (int64_t i = first; i < end; i++) next[(load_key(from.keys, i) >> shift) % CS_DIGITS]++;
    return;
  }
  for (int64_t i = first; i < end; i++) {
    uint64_t key = load_key(from.keys, i);
    int64_t at = next[(key >> shift) % CS_DIGITS]++;
    store_key(to.keys, at, key);
    if (to.places.data.raw) store_place(to.places, at, load_place(from.places, i));
  }
}

static cs_status walk_shares(cs_keyed to, cs_keyed from, int shift, cs_array table, bool moving) {
  int64_t length = from.keys.rows, share = cs_ceil_div(length, table.cols);
  int threads = cs_threads_for(length, GRAIN);
  for (int64_t start = 0; start < table.cols; start += threads) {
    int64_t stop = cs_min(table.cols, start + threads);
    CS_OMP(parallel for num_threads(threads) if (threads > 1))
    for (int64_t i = start; i < stop; i++)
      walk_share(to, from, shift, i * share, cs_min(length, (i + 1) * share),
                 cs_cols(table, i, 1).data.i64, moving);
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

static cs_status pass(cs_device *device, cs_keyed to, cs_keyed from, int shift) {
  (void)device;
  int64_t length = from.keys.rows, placed = 0;
  int64_t shares = cs_round_up(cs_ceil_div(length, LONGEST_SHARE), cs_threads_for(length, GRAIN));
  cs_array table;
  CS_TRY(cs_host_scratch(CS_I64, CS_DIGITS, shares, &table));
  CS_TRY(walk_shares(to, from, shift, table, false));
  for (int digit = 0; digit < CS_DIGITS; digit++) {
    for (int64_t share = 0; share < shares; share++) {
      int64_t *entry = &table.data.i64[share * CS_DIGITS + digit], count = *entry;
      *entry = placed;
      placed += count;
    }
  }
  return walk_shares(to, from, shift, table, true);
}

const cs_sort_ops cs_cpu_sort = {make_keys, read_keys, pass};
