#include "core/crowd.h"

#include "core/host.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/threads.h"
#include "core/transfer.h"

// So many pixels take a team a fraction of a second, however crowded they are.
enum { PIXELS_PER_SLICE = 1 << 17, PIXELS_PER_GPU_SLICE = 1 << 16 };

static int64_t record_words(const cs_crowd_plan *plan) {
  return cs_crowd_table_columns(plan) + CS_RECORD_EXTRAS;
}

static int64_t most_in_frame(const cs_crowd_plan *plan) {
  return (int64_t)cs_crowd_tiles(plan) * cs_crowd_most_spots(plan);
}

int64_t cs_crowd_frame_bytes(const cs_crowd_plan *plan, cs_type type) {
  return most_in_frame(plan) * (record_words(plan) * cs_type_size(type) + (int)sizeof(cs_place));
}

cs_status cs_crowd_open(cs_device *device, const cs_movie *movie, cs_type type, int64_t frames,
                        cs_crowd *crowd) {
  const cs_crowd_plan *plan = movie->crowd;
  *crowd = (cs_crowd){.plan = *plan};
  int64_t most = frames * most_in_frame(plan), tiles = frames * cs_crowd_tiles(plan), teams;
  CS_TRY(cs_scratch(device, type, record_words(plan), most, &crowd->records));
  CS_TRY(cs_scratch(device, CS_I32, CS_PLACE_WORDS, most, &crowd->places));
  CS_TRY(cs_scratch(device, CS_I32, 2, 1, &crowd->counters));
  if (movie->wants_noise)
    CS_TRY(cs_scratch(device, CS_F64, CS_CROWD_NOISE_WORDS, tiles, &crowd->noise));
  CS_TRY(CS_OPS(device, crowd)->teams(device, plan, type, &teams));
  int64_t affordable = cs_memory_available(device) / 2 / (cs_crowd_room(plan) * cs_type_size(type));
  teams = cs_max(1, cs_min(cs_min(teams, tiles), affordable));
  return cs_scratch_zeros(device, type, cs_crowd_room(plan), teams, &crowd->room);
}

// A stable counting sort of `from` into `to`, by one word of each place.
static cs_status sort_by(cs_array places, int word, int64_t values, const int32_t *from,
                         int32_t *to) {
  cs_array starts;
  CS_TRY(cs_host_scratch(CS_I32, values + 1, 1, &starts));
  int32_t *start = starts.data.i32;
  const int32_t *keys = places.data.i32 + word;
  memset(start, 0, (size_t)cs_bytes(starts));
  for (int64_t i = 0; i < places.cols; i++) start[keys[i * CS_PLACE_WORDS] + 1]++;
  for (int64_t k = 0; k < values; k++) start[k + 1] += start[k];
  for (int64_t i = 0; i < places.cols; i++) {
    int32_t spot = from ? from[i] : (int32_t)i;
    to[start[keys[(int64_t)spot * CS_PLACE_WORDS]]++] = spot;
  }
  return CS_OK;
}

static double value_at(cs_array x, int64_t i) {
  return x.type == CS_F32 ? x.data.f32[i] : x.data.f64[i];
}

// Spots in one pixel came in any order, and are put in that of their x.
static void break_ties(cs_array places, cs_array records, int32_t *order) {
  const cs_place *place = places.data.raw;
  for (int64_t i = 1; i < places.cols; i++) {
    for (int64_t k = i; k > 0; k--) {
      int32_t a = order[k - 1], b = order[k];
      if (memcmp(place + a, place + b, sizeof *place) != 0) break;
      if (value_at(records, a * records.rows + 1) <= value_at(records, b * records.rows + 1)) break;
      order[k - 1] = b;
      order[k] = a;
    }
  }
}

static void put_in_order(cs_array places, cs_array records, const int32_t *order, cs_found *found) {
  const int64_t count = places.cols;
  cs_place *sorted = found->places.data.raw;
  CS_OMP(parallel for num_threads(cs_threads_for(count, 1 << 12)))
  for (int64_t i = 0; i < count; i++) {
    sorted[i] = ((const cs_place *)places.data.raw)[order[i]];
    for (int64_t j = 0, at = order[i] * records.rows; j < records.rows; j++, at++) {
      if (records.type == CS_F32) found->table.data.f32[j * count + i] = records.data.f32[at];
      if (records.type == CS_F64) found->table.data.f64[j * count + i] = records.data.f64[at];
    }
  }
}

cs_status cs_crowd_sort(const cs_crowd *crowd, int64_t frames, cs_found *found) {
  const int64_t count = found->places.cols;
  if (count == 0) return CS_OK;
  cs_scope scope = cs_scope_open();
  cs_array places, records, orders;
  CS_TRY(cs_host_scratch(CS_I32, CS_PLACE_WORDS, count, &places));
  CS_TRY(cs_host_scratch(crowd->records.type, crowd->records.rows, count, &records));
  CS_TRY(cs_host_scratch(CS_I32, count, 2, &orders));
  memcpy(places.data.raw, found->places.data.raw, (size_t)cs_bytes(places));
  memcpy(records.data.raw, found->table.data.raw, (size_t)cs_bytes(records));
  int32_t *order = orders.data.i32, *between = order + count;
  CS_TRY(sort_by(places, 0, crowd->plan.rows, NULL, order));
  CS_TRY(sort_by(places, 1, crowd->plan.cols, order, between));
  CS_TRY(sort_by(places, 2, frames, between, order));
  break_ties(places, records, order);
  put_in_order(places, records, order, found);
  cs_scope_close(scope);
  return CS_OK;
}

static int64_t tiles_in_slice(const cs_device *device, const cs_crowd *crowd) {
  const int64_t pixels = cs_is_cpu(device) ? PIXELS_PER_SLICE : PIXELS_PER_GPU_SLICE;
  return crowd->room.cols * cs_ceil_div(pixels, cs_crowd_area(&crowd->plan));
}

static cs_status solve_slice(cs_device *device, const cs_frames *frames, const cs_crowd *crowd,
                             int64_t first) {
  const int64_t left = frames->counts.cols * cs_crowd_tiles(&crowd->plan) - first;
  return CS_OPS(device, crowd)
      ->solve(device, frames, crowd, (int)first, (int)cs_min(left, tiles_in_slice(device, crowd)));
}

cs_status cs_crowd_start(cs_device *device, const cs_frames *frames, const cs_crowd *crowd) {
  CS_TRY(device->ops->zero(device, crowd->counters));
  return solve_slice(device, frames, crowd, 0);
}

cs_status cs_crowd_finish(cs_device *device, const cs_frames *frames, const cs_crowd *crowd,
                          cs_found *found) {
  const int64_t tiles = frames->counts.cols * cs_crowd_tiles(&crowd->plan);
  int32_t count = 0;
  for (int64_t first = 0; first < tiles; first += tiles_in_slice(device, crowd)) {
    if (first > 0) CS_TRY(solve_slice(device, frames, crowd, first));
    CS_TRY(cs_copy(device, cs_host_array(&count, CS_I32, 1, 1), cs_rows(crowd->counters, 0, 1)));
    CS_TRY(cs_poll());
  }
  if (crowd->noise.data.raw) {
    CS_TRY(cs_host_scratch(CS_F64, CS_CROWD_NOISE_WORDS, tiles, &found->noise));
    CS_TRY(cs_copy(device, found->noise, cs_cols(crowd->noise, 0, tiles)));
  }
  CS_TRY(cs_host_scratch(CS_I32, CS_PLACE_WORDS, count, &found->places));
  CS_TRY(cs_host_scratch(crowd->records.type, count, crowd->records.rows, &found->table));
  if (count == 0) return CS_OK;
  CS_TRY(cs_copy(device, found->places, cs_cols(crowd->places, 0, count)));
  return cs_copy(device, found->table, cs_cols(crowd->records, 0, count));
}
