#include "methods/baskets.h"

#include "core/scope.h"

#include <stdlib.h>

enum {
  GRAIN = 1 << 16,      // items that are worth a thread
  SHORT_BASKET = 64,    // up to here, insertion sorts fastest
  TABLE_ITEMS = 2048,   // up to here, each thread can have a table of all pairs
  SLICE_ITEMS = 1 << 20 // that a thread pairs with others between polls
};

static int64_t items_in(cs_baskets x) { return x.starts[x.count] - x.starts[0]; }

static int compare_items(const void *a, const void *b) {
  return *(const int32_t *)a - *(const int32_t *)b;
}

// Returns how many distinct items there are.
static int32_t sort_distinct(int32_t *items, int32_t size) {
  if (size > SHORT_BASKET) qsort(items, (size_t)size, sizeof *items, compare_items);
  for (int32_t i = 1; i < size; i++) {
    int32_t item = items[i], j = i;
    for (; j > 0 && items[j - 1] > item; j--) items[j] = items[j - 1];
    items[j] = item;
  }
  int32_t kept = size > 0;
  for (int32_t i = 1; i < size; i++)
    if (items[i] != items[kept - 1]) items[kept++] = items[i];
  return kept;
}

void cs_tidy_baskets(cs_baskets x, const int32_t *codes, cs_baskets out) {
  CS_OMP(parallel for num_threads(cs_threads_for(items_in(x), GRAIN)) schedule(static))
  for (int64_t b = 0; b < x.count; b++) {
    int32_t *own = out.items + x.starts[b], size = 0;
    for (int32_t i = x.starts[b]; i < x.starts[b + 1]; i++) {
      own[size] = codes[x.items[i] - 1];
      size += own[size] != CS_NA_INTEGER;
    }
    out.starts[b + 1] = sort_distinct(own, size);
  }
  out.starts[0] = 0;
  for (int64_t b = 0; b < x.count; b++) {
    if (out.starts[b] != x.starts[b])
      memmove(out.items + out.starts[b], out.items + x.starts[b], 4 * (size_t)out.starts[b + 1]);
    out.starts[b + 1] += out.starts[b];
  }
}

void cs_pack_baskets(cs_baskets x, cs_array bits) {
  CS_OMP(parallel for num_threads(cs_threads_for(cs_length(bits), GRAIN)) schedule(static))
  for (int64_t s = 0; s < bits.cols; s++) {
    uint32_t *slab = cs_cols(bits, s, 1).data.raw;
    memset(slab, 0, 4 * (size_t)bits.rows);
    const int32_t *starts = x.starts + s * CS_SLAB_BASKETS;
    for (int64_t b = 0; b < cs_min(CS_SLAB_BASKETS, x.count - s * CS_SLAB_BASKETS); b++)
      for (int32_t i = starts[b]; i < starts[b + 1]; i++)
        slab[(int64_t)(x.items[i] - 1) * CS_SLAB_INTS + b / 32] |= 1u << b % 32;
  }
}

typedef struct {
  cs_baskets x;
  int32_t lowest, width, min_count; // the items are the `width` from `lowest`
  const int32_t *costs;             // of those
  int threads;
  cs_array pairs;
  int64_t found;
} pair_search;

static void offer_pair(pair_search *search, int64_t a, int64_t b, int32_t count) {
  if (count < search->min_count || search->costs[a] + search->costs[b] > 1) return;
  int64_t place;
  CS_OMP(atomic capture)
  place = search->found++;
  if (place >= search->pairs.cols) return;
  int32_t *pair = search->pairs.data.i32 + 3 * place;
  pair[0] = search->lowest + (int32_t)a;
  pair[1] = search->lowest + (int32_t)b;
  pair[2] = count;
}

static cs_status host_zeros(int64_t rows, int64_t cols, cs_array *out) {
  CS_TRY(cs_host_scratch(CS_I32, rows, cols, out));
  CS_OMP(parallel for num_threads(cs_threads_for(rows * cols, GRAIN)) schedule(static))
  for (int64_t j = 0; j < cols; j++) memset(out->data.i32 + j * rows, 0, 4 * (size_t)rows);
  return CS_OK;
}

// Each thread counts some of the baskets into a triangular table of its own.
static cs_status pairs_by_basket(pair_search *search) {
  cs_baskets x = search->x;
  const int32_t lowest = search->lowest;
  cs_array tables;
  CS_TRY(host_zeros((int64_t)search->width * search->width / 2, search->threads, &tables));
  int64_t step = 1 + x.count * SLICE_ITEMS / (items_in(x) / search->threads + 1);
  for (int64_t first = 0; first < x.count; first += step) {
    CS_OMP(parallel for num_threads(search->threads) schedule(dynamic, 1024))
    for (int64_t basket = first; basket < cs_min(first + step, x.count); basket++) {
      int32_t *table = cs_cols(tables, cs_thread_index(), 1).data.i32;
      const int32_t *from = x.items + x.starts[basket], *end = x.items + x.starts[basket + 1];
      while (from < end && *from < lowest) from++;
      for (const int32_t *b = from; b < end; b++) {
        int32_t *row = table + (*b - lowest) * (*b - lowest - 1) / 2;
        for (const int32_t *a = from; a < b; a++) row[*a - lowest]++;
      }
    }
    CS_TRY(cs_poll());
  }
  CS_OMP(parallel for num_threads(search->threads) schedule(dynamic, 16))
  for (int64_t b = 1; b < search->width; b++) {
    int32_t *row = tables.data.i32 + b * (b - 1) / 2;
    for (int64_t t = 1; t < tables.cols; t++)
      for (int64_t a = 0; a < b; a++) row[a] += row[t * tables.stride + a];
    for (int64_t a = 0; a < b; a++) offer_pair(search, a, b, row[a]);
  }
  return CS_OK;
}

// The part of a basket that follows an item.
typedef struct {
  int32_t from, end;
} tail;

// Item a's tails end up from tails[starts[a]] to before tails[starts[a + 1]].
static void sort_tails(const pair_search *search, int32_t *starts, tail *tails) {
  cs_baskets x = search->x;
  for (int32_t i = x.starts[0]; i < x.starts[x.count]; i++)
    if (x.items[i] >= search->lowest) starts[x.items[i] - search->lowest]++;
  for (int32_t a = 0; a < search->width; a++) starts[a + 1] += starts[a];
  for (int64_t b = x.count; b-- > 0;)
    for (int32_t i = x.starts[b]; i < x.starts[b + 1]; i++)
      if (x.items[i] >= search->lowest)
        tails[--starts[x.items[i] - search->lowest]] = (tail){i + 1, x.starts[b + 1]};
}

// Each thread takes an item, and counts those that follow it in its baskets.
static cs_status pairs_by_item(pair_search *search) {
  cs_array index, sorted, counters;
  CS_TRY(host_zeros(search->width + 1, 1, &index));
  CS_TRY(cs_host_scratch(CS_I64, items_in(search->x), 1, &sorted));
  CS_TRY(host_zeros(2 * (int64_t)search->width + 1, search->threads, &counters));
  const int32_t *starts = index.data.i32;
  const tail *tails = sorted.data.raw;
  sort_tails(search, index.data.i32, sorted.data.raw);
  for (int32_t first = 0, end = 0; first < search->width; first = end) {
    while (end < search->width && end - first < 64 * search->threads &&
           (starts[end] - starts[first]) / search->threads < SLICE_ITEMS)
      end++;
    CS_OMP(parallel for num_threads(search->threads) schedule(dynamic))
    for (int32_t a = first; a < end; a++) {
      int32_t *counts = cs_cols(counters, cs_thread_index(), 1).data.i32;
      int32_t *met = counts + search->width, distinct = 0;
      for (int32_t t = starts[a]; t < starts[a + 1]; t++) {
        for (int32_t i = tails[t].from; i < tails[t].end; i++) {
          int32_t b = met[distinct] = search->x.items[i] - search->lowest;
          distinct += counts[b]++ == 0;
        }
      }
      for (int32_t i = 0; i < distinct; i++) {
        offer_pair(search, a, met[i], counts[met[i]]);
        counts[met[i]] = 0;
      }
    }
    if (search->found > search->pairs.cols) break;
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

cs_status cs_frequent_pairs(cs_baskets x, cs_wanted_pairs wanted, cs_array pairs, int64_t *found) {
  pair_search search = {.x = x,
                        .lowest = wanted.lowest,
                        .width = wanted.highest - wanted.lowest + 1,
                        .min_count = wanted.min_count,
                        .costs = wanted.costs + wanted.lowest - 1,
                        .threads = cs_threads_for(items_in(x), GRAIN),
                        .pairs = pairs};
  CS_TRY(search.width <= TABLE_ITEMS ? pairs_by_basket(&search) : pairs_by_item(&search));
  *found = search.found;
  return CS_OK;
}
