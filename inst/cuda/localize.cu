// compile-with: -DCS_BITS=32 -Dcount_t=int32_t
// compile-with: -DCS_BITS=64 -Dcount_t=uint8_t
#include "prelude.cuh"

#include "maths/real.h"

#define TILE_TEAM 32
CS_INLINE int tile_member() { return threadIdx.x % TILE_TEAM; }
CS_INLINE real tile_sum(real x) { return warp_reduce(x, plus_op()); }
CS_INLINE real tile_min(real x) { return warp_reduce(x, min_op()); }

#include "maths/localize.h"

// Threads stride over a frame's pixels, and blockIdx.y over the frames; memory bandwidth bounds it.
// A step of 0 gives every pixel the same term.
KERNEL calibrate(const count_t *__restrict__ counts, const real *__restrict__ baseline,
                 int baseline_step, const real *__restrict__ gain, int gain_step, int pixels,
                 real *__restrict__ photons) {
  int64_t first = (int64_t)blockIdx.y * pixels;
  for (int64_t i = grid_index(); i < pixels; i += grid_size())
    photons[first + i] =
        calibrated(widen(counts[first + i]), baseline[i * baseline_step], gain[i * gain_step]);
}

// A warp measures a tile, a lane for each row; loads from the cache bound it.
KERNEL measure(const frame_view first, cs_tile_noise *tiles) {
  int tile = (int)(grid_index() / TILE_TEAM), count = cs_tile_count(first.finder);
  if (tile >= count) return;
  frame_view frame = frame_at(first, blockIdx.y);
  cs_tile_noise noise = measure_tile(&frame, tile);
  if (tile_member() == 0) tiles[(int64_t)blockIdx.y * count + tile] = noise;
}

// As calibrate.
KERNEL smooth(const frame_view first, real *smoothed) {
  frame_view frame = frame_at(first, blockIdx.y);
  int rows = first.finder.rows, pixels = rows * first.finder.cols;
  for (int i = (int)grid_index(); i < pixels; i += (int)grid_size())
    smoothed[(int64_t)blockIdx.y * pixels + i] = smooth_pixel(&frame, i % rows, i / rows);
}

// A warp makes a word of marks, a lane for each row. The lanes that have a peak to test bound it.
KERNEL mark(const frame_view first, int words_per_col, uint32_t *marks) {
  int word = (int)(grid_index() / CS_MARKS_PER_WORD), words = words_per_col * first.finder.cols;
  if (word >= words) return;
  frame_view frame = frame_at(first, blockIdx.y);
  int lane = threadIdx.x % CS_MARKS_PER_WORD, row = word % words_per_col * CS_MARKS_PER_WORD + lane;
  uint32_t bits = __ballot_sync(FULL_WARP, is_spot(&frame, row, word / words_per_col));
  if (lane == 0) marks[(int64_t)blockIdx.y * words + word] = bits;
}

// Threads stride over the pixels of all windows; memory latency bounds it. `extras` may be null.
KERNEL cut(const frame_view first, const cs_place *__restrict__ places, int64_t count, bool poisson,
           real *__restrict__ pixels, real *__restrict__ extras) {
  int area = first.finder.size * first.finder.size;
  for (int64_t i = grid_index(); i < count * area; i += grid_size()) {
    cs_place place = places[i / area];
    frame_view frame = frame_at(first, place.frame);
    real extra;
    pixels[i] = cut_pixel(&frame, place, (int)(i % area), poisson, &extra);
    if (extras) extras[i] = extra;
  }
}
