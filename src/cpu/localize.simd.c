// Threads share out the columns, or the tiles, of all frames.
#include "cpu/localize.h"
#include "core/convert.h"
#include "core/host.h"

#define TILE_TEAM 1
CS_INLINE int tile_member(void) { return 0; }
CS_INLINE real tile_sum(real x) { return x; }
CS_INLINE real tile_min(real x) { return x; }

#include "maths/localize.h"

enum { BLOCK = 1024, PIXELS_PER_THREAD = 8192, PIXELS_PER_POLL = 1 << 21 };

static frame_view view_of(const cs_frames *f, int64_t frame) {
  frame_view first = {f->finder,
                      f->photons.data.raw,
                      f->smoothed.data.raw,
                      f->camera.read_variance.data.raw,
                      f->profile.data.raw,
                      f->tiles.data.raw};
  return frame_at(first, frame);
}

static void calibrate_column(const cs_frames *frames, int64_t column) {
  const cs_camera *camera = &frames->camera;
  const real *baseline = camera->baseline.data.raw, *gain = camera->gain.data.raw;
  int64_t baseline_step = cs_length(camera->baseline) > 1, gain_step = cs_length(camera->gain) > 1;
  int64_t rows = frames->finder.rows, frame = column / frames->finder.cols;
  int64_t end = (column % frames->finder.cols + 1) * rows;
  real *photons = (real *)frames->photons.data.raw + frame * frames->photons.stride;
  for (int64_t first = end - rows; first < end; first += BLOCK) {
    int64_t count = cs_min(BLOCK, end - first);
    double buffer[BLOCK];
    const double *counts =
        cs_widen(cs_block(frames->counts, first, frame, count, 1), count, buffer);
    for (int64_t i = first; i < first + count; i++)
      photons[i] = calibrated(counts[i - first], baseline[i * baseline_step], gain[i * gain_step]);
  }
}

static void measure(const cs_frames *frames, int64_t tile) {
  int count = cs_tile_count(frames->finder);
  frame_view frame = view_of(frames, tile / count);
  ((cs_tile_noise *)frames->tiles.data.raw)[tile] = measure_tile(&frame, (int)(tile % count));
}

static void smooth_column(const cs_frames *frames, int64_t column) {
  frame_view frame = view_of(frames, column / frames->finder.cols);
  int col = (int)(column % frames->finder.cols);
  real *smoothed = (real *)frames->smoothed.data.raw + column * frames->finder.rows;
  for (int row = 0; row < frame.finder.rows; row++) smoothed[row] = smooth_pixel(&frame, row, col);
}

static void mark_column(const cs_frames *frames, int64_t column) {
  frame_view frame = view_of(frames, column / frames->finder.cols);
  int col = (int)(column % frames->finder.cols), words = cs_words_per_col(frames->finder);
  uint32_t *marks = (uint32_t *)frames->marks.data.raw + column * words;
  memset(marks, 0, (size_t)words * sizeof *marks);
  for (int row = 0; row < frame.finder.rows; row++)
    if (is_spot(&frame, row, col)) marks[row / CS_MARKS_PER_WORD] |= 1u << row % CS_MARKS_PER_WORD;
}

// Does `step` for each of `count` parts that together cover the frames.
static cs_status for_each(const cs_frames *frames, int64_t count,
                          void (*step)(const cs_frames *, int64_t)) {
  int64_t pixels = cs_length(frames->counts);
  int threads = cs_threads_for(pixels, PIXELS_PER_THREAD);
  int64_t slice = cs_ceil_div(count, cs_ceil_div(pixels, (int64_t)PIXELS_PER_POLL * threads));
  for (int64_t first = 0; first < count; first += slice) {
    int64_t end = cs_min(count, first + slice);
    CS_OMP(parallel for num_threads(threads) if (threads > 1))
    for (int64_t i = first; i < end; i++) step(frames, i);
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

static cs_status find(cs_device *device, const cs_frames *frames) {
  (void)device;
  int64_t columns = frames->counts.cols * frames->finder.cols;
  CS_TRY(for_each(frames, columns, calibrate_column));
  if (frames->marks.data.raw || frames->finder.per_pixel)
    CS_TRY(for_each(frames, frames->counts.cols * cs_tile_count(frames->finder), measure));
  CS_TRY(for_each(frames, columns, smooth_column));
  return frames->marks.data.raw ? for_each(frames, columns, mark_column) : CS_OK;
}

static cs_status cut(cs_device *device, const cs_frames *frames, cs_array places, bool poisson,
                     const cs_spots *spots) {
  (void)device;
  real *pixels = spots->pixels.data.raw, *extras = spots->extras.data.raw;
  int area = (int)spots->pixels.rows;
  CS_OMP(parallel for num_threads(cs_threads_for(places.cols * area, PIXELS_PER_THREAD)))
  for (int64_t spot = 0; spot < places.cols; spot++) {
    cs_place place = ((const cs_place *)places.data.raw)[spot];
    frame_view frame = view_of(frames, place.frame);
    for (int at = 0; at < area; at++) {
      real extra;
      pixels[spot * area + at] = cut_pixel(&frame, place, at, poisson, &extra);
      if (extras) extras[spot * area + at] = extra;
    }
  }
  return CS_OK;
}

const cs_localize_ops CS_VARIANT(cs_localize) = {.find = find, .cut = cut};
