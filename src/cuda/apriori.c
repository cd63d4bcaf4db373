#include "core/apriori.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "cuda/launch.h"

enum {
  ROWS = 16, // groups in a band, whose tiles have a column for each last item that any of them has
  COLUMNS = 64,
  THREADS = 128,
  LONGEST_RUN = 16,   // of slabs for one warp
  TILE_COST = 1 << 20 // of one tile in one slab, in the operations of cs_slice_work()
};

// On the host. `places` says where each set's count will lie.
typedef struct {
  cs_array tiles, prefixes, columns, places;
} tiling;

static cs_status lay_tiles(cs_itemsets sets, int64_t items, tiling *out) {
  int64_t bands = cs_ceil_div(sets.groups, ROWS), total = sets.starts[sets.groups];
  cs_array seen;
  CS_TRY(cs_host_scratch(CS_I32, 3 * (bands + total / COLUMNS), 1, &out->tiles));
  CS_TRY(cs_host_scratch(CS_I32, bands * ROWS * sets.prefix_size, 1, &out->prefixes));
  CS_TRY(cs_host_scratch(CS_I32, total + 8 * bands, 1, &out->columns));
  CS_TRY(cs_host_scratch(CS_I64, total, 1, &out->places));
  CS_TRY(cs_host_scratch(CS_I32, items, 1, &seen));
  memset(seen.data.raw, 0xff, (size_t)cs_bytes(seen));
  memset(out->prefixes.data.raw, 0, (size_t)cs_bytes(out->prefixes));
  memcpy(out->prefixes.data.raw, sets.prefixes, (size_t)(4 * sets.groups * sets.prefix_size));

  int32_t *tile = out->tiles.data.i32, *columns = out->columns.data.i32, used = 0;
  int32_t *column_of = seen.data.i32;
  for (int64_t band = 0; band < sets.groups; band += ROWS) {
    int32_t first = used;
    for (int64_t g = band; g < cs_min(band + ROWS, sets.groups); g++) {
      for (int64_t i = sets.starts[g]; i < sets.starts[g + 1]; i++) {
        int32_t item = sets.last[i];
        if (column_of[item] < first) columns[column_of[item] = used++] = item;
        out->places.data.i64[i] = (int64_t)column_of[item] * ROWS + g - band;
      }
    }
    while (used % 8) columns[used++] = 0;
    for (; first < used; first += COLUMNS) {
      *tile++ = (int32_t)band;
      *tile++ = first;
      *tile++ = (int32_t)cs_min(COLUMNS, used - first);
    }
  }
  out->tiles = cs_reshape(out->tiles, tile - out->tiles.data.i32, 1);
  out->columns = cs_reshape(out->columns, used, 1);
  return CS_OK;
}

static cs_status count(cs_device *device, cs_array bits, cs_itemsets sets, int32_t *counts) {
  const cs_cuda_context *card = cs_cuda(device);
  // Tensor cores multiply bits from Ampere to Hopper.
  bool tensor = card->hopper || (card->capability >= 80 && card->capability < 90);
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "apriori.cu", "count", "-DTENSOR=%d -DCOLUMNS=%d",
                          tensor, COLUMNS));
  tiling plan;
  cs_array tiles, prefixes, columns, sums, found;
  CS_TRY(lay_tiles(sets, bits.rows / CS_SLAB_INTS, &plan));
  CS_TRY(cs_fetch(device, plan.tiles, CS_I32, NULL, &tiles));
  CS_TRY(cs_fetch(device, plan.prefixes, CS_I32, NULL, &prefixes));
  CS_TRY(cs_fetch(device, plan.columns, CS_I32, NULL, &columns));
  CS_TRY(cs_scratch_zeros(device, CS_I32, ROWS * columns.rows, 1, &sums));

  int64_t tile_count = tiles.rows / 3, stride = bits.stride / 4;
  int64_t cost = tile_count * TILE_COST * (tensor ? 1 : 8);
  int64_t step = 1 + (int64_t)cs_slice_work(device, CS_F32) / cost;
  for (int64_t first = 0; first < bits.cols; first += step) {
    cs_array slabs = cs_cols(bits, first, cs_min(step, bits.cols - first));
    int64_t filling = 128 * (int64_t)card->multiprocessors;
    int run = (int)cs_min(cs_ceil_div(slabs.cols * tile_count, filling), LONGEST_RUN);
    int64_t blocks = cs_ceil_div(tile_count * cs_ceil_div(slabs.cols, run), THREADS / 32);
    CS_TRY(CS_LAUNCH(device, function, cs_grid_of(blocks, THREADS, 0), &sums.data, &slabs.data,
                     &stride, &slabs.cols, &run, &tiles.data, &tile_count, &prefixes.data,
                     &sets.prefix_size, &columns.data));
    CS_TRY(cs_end_slice(device));
  }

  CS_TRY(cs_host_scratch(CS_I32, sums.rows, 1, &found));
  CS_TRY(cs_copy(device, found, sums));
  for (int64_t i = 0; i < plan.places.rows; i++)
    counts[i] = found.data.i32[plan.places.data.i64[i]];
  return CS_OK;
}

const cs_apriori_ops cs_cuda_apriori = {count};
