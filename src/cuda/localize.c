#include "core/localize.h"

#include "cuda/launch.h"

enum { THREADS = 128, WARP = 32 };

// The layout of frame_view in maths/localize.h.
typedef struct {
  cs_finder finder;
  cs_pointer photons, smoothed, read_variance, profile, tiles;
} view;

static view view_of(const cs_frames *f) {
  return (view){f->finder,       f->photons.data, f->smoothed.data, f->camera.read_variance.data,
                f->profile.data, f->tiles.data};
}

static cs_status function_for(cs_device *device, const cs_frames *frames, const char *name,
                              cs_function *out) {
  return cs_cuda_function(device, out, "localize.cu", name, "-DCS_BITS=%d -Dcount_t=%s",
                          cs_type_bits(frames->photons.type), cs_type_name(frames->counts.type));
}

static cs_grid for_each_frame(const cs_frames *frames, int64_t threads) {
  cs_grid grid = cs_grid_of(cs_ceil_div(threads, THREADS), THREADS, 0);
  grid.blocks_y = (int)frames->counts.cols;
  return grid;
}

static cs_status find(cs_device *device, const cs_frames *frames) {
  const cs_camera *camera = &frames->camera;
  view first = view_of(frames);
  int pixels = (int)frames->counts.rows, words_per_col = cs_words_per_col(frames->finder);
  int baseline_step = cs_length(camera->baseline) > 1, gain_step = cs_length(camera->gain) > 1;
  cs_grid over_pixels = for_each_frame(frames, cs_ceil_div(pixels, 4));
  cs_function function;
  CS_TRY(function_for(device, frames, "calibrate", &function));
  CS_TRY(CS_LAUNCH(device, function, over_pixels, &frames->counts.data, &camera->baseline.data,
                   &baseline_step, &camera->gain.data, &gain_step, &pixels, &frames->photons.data));
  CS_TRY(function_for(device, frames, "measure", &function));
  if (frames->marks.data.raw || frames->finder.per_pixel)
    CS_TRY(CS_LAUNCH(device, function, for_each_frame(frames, cs_tile_count(frames->finder) * WARP),
                     &first, &frames->tiles.data));
  CS_TRY(function_for(device, frames, "smooth", &function));
  CS_TRY(CS_LAUNCH(device, function, over_pixels, &first, &frames->smoothed.data));
  if (!frames->marks.data.raw) return CS_OK;
  CS_TRY(function_for(device, frames, "mark", &function));
  return CS_LAUNCH(device, function, for_each_frame(frames, frames->marks.rows * WARP), &first,
                   &words_per_col, &frames->marks.data);
}

static cs_status cut(cs_device *device, const cs_frames *frames, cs_array places, bool poisson,
                     const cs_spots *spots) {
  view first = view_of(frames);
  cs_function function;
  CS_TRY(function_for(device, frames, "cut", &function));
  return CS_LAUNCH(device, function, cs_grid_over(device, cs_length(spots->pixels), THREADS),
                   &first, &places.data, &places.cols, &poisson, &spots->pixels.data,
                   &spots->extras.data);
}

const cs_localize_ops cs_cuda_localize = {.find = find, .cut = cut};
