// A frame, and the noise in its tiles. The including file defines how the TILE_TEAM threads of a
// tile combine their sums.
#ifndef CUDASTAT_LOCALIZE_NOISE_H
#define CUDASTAT_LOCALIZE_NOISE_H

#include "localize_frames.h"
#include "real.h"

// One frame and its tiles.
typedef struct {
  cs_finder finder;
  const real *photons, *smoothed; // photons are NaN where a pixel is missing
  const real *read_variance;      // in photons squared
  const real *profile;            // of the Gaussian that is looked for, across a window
  const cs_tile_noise *tiles;
} frame_view;

CS_INLINE frame_view frame_at(frame_view first, int64_t frame) {
  int64_t pixels = (int64_t)first.finder.rows * first.finder.cols;
  first.photons += frame * pixels;
  first.smoothed += frame * pixels;
  first.tiles += frame * cs_tile_count(first.finder);
  return first;
}

CS_INLINE real calibrated(double count, real baseline, real gain) {
  real photons = (real)(count - baseline) * gain;
  return REAL_MATH(fabs)(photons) <= REAL_MAX ? photons : RL(NAN);
}

CS_INLINE bool is_in_frame(const frame_view *f, int row, int col) {
  return (unsigned)row < (unsigned)f->finder.rows && (unsigned)col < (unsigned)f->finder.cols;
}

CS_INLINE real photons_at(const frame_view *f, int row, int col) {
  return is_in_frame(f, row, col) ? f->photons[col * f->finder.rows + row] : RL(NAN);
}

CS_INLINE real read_variance_at(const frame_view *f, int row, int col) {
  return f->read_variance[f->finder.per_pixel ? col * f->finder.rows + row : 0];
}

// The last tile along each side takes what is left over.
CS_INLINE cs_tile_noise noise_at(const frame_view *f, int row, int col) {
  int down = cs_tiles_along(f->finder.rows), across = cs_tiles_along(f->finder.cols);
  int i = row / CS_TILE < down ? row / CS_TILE : down - 1;
  int j = col / CS_TILE < across ? col / CS_TILE : across - 1;
  return f->tiles[j * down + i];
}

// Second differences along both axes, which leave noise and little of a spot: their square, and
// the part of its expectation that is read noise.
CS_INLINE real roughness(const frame_view *f, int row, int col, real *read_part) {
  real sum = 0;
  *read_part = f->finder.per_pixel ? 0 : f->read_variance[0];
  CS_UNROLL
  for (int k = 0; k < 9; k++) {
    int i = k % 3 - 1, j = k / 3 - 1;
    real weight = RL((i ? -1 : 2) * (j ? -1 : 2) / 6.0);
    sum += weight * f->photons[(col + j) * f->finder.rows + row + i];
    if (f->finder.per_pixel) *read_part += weight * weight * read_variance_at(f, row + i, col + j);
  }
  return sum * sum;
}

typedef struct {
  int row, col, rows, cols; // without the frame's edge, which has no second differences
} tile_area;

CS_INLINE void tile_span(int tile, int pixels, int *first, int *count) {
  *first = tile == 0 ? 1 : tile * CS_TILE;
  *count = (tile == cs_tiles_along(pixels) - 1 ? pixels - 1 : (tile + 1) * CS_TILE) - *first;
}

// The variance beyond read noise. Each round clips what lies five standard deviations out by the
// one before, so that spots count for little; a `previous` of 0 is the first, which clips nothing.
CS_INLINE real tile_variance(const frame_view *f, tile_area area, real previous) {
  real sum = 0, weights = 0;
  for (int j = 0; j < area.cols; j++) {
    for (int i = tile_member(); i < area.rows; i += TILE_TEAM) {
      real read_part, square = roughness(f, area.row + i, area.col + j, &read_part);
      real expected = previous + read_part, share = previous > 0 ? previous / expected : 1;
      if (square != square) continue;
      if (previous > 0 && square > 25 * expected) square = 25 * expected;
      sum += share * share * (square - read_part);
      weights += share * share;
    }
  }
  return tile_sum(sum) / tile_sum(weights);
}

typedef struct {
  real mean, read_variance;
  real none;    // the least light that a pixel has had
  real quantum; // from there to the next level: one photon, where they are counted
} tile_levels;

CS_INLINE tile_levels tile_survey(const frame_view *f, tile_area area) {
  real sum = 0, count = 0, read_sum = 0, low = REAL_MAX, next = REAL_MAX;
  for (int j = area.col - 1; j <= area.col + area.cols; j++) {
    for (int i = area.row - 1 + tile_member(); i <= area.row + area.rows; i += TILE_TEAM) {
      real photons = f->photons[j * f->finder.rows + i], read_variance = read_variance_at(f, i, j);
      if (photons != photons) continue;
      sum += photons;
      count += 1;
      read_sum += read_variance;
      // Read noise may have taken a pixel below its light.
      real light = photons + 3 * REAL_MATH(sqrt)(read_variance);
      if (light < next && light != low) next = light < low ? low : light;
      if (light < low) low = light;
    }
  }
  count = tile_sum(count);
  real none = tile_min(low);
  next = tile_min(low > none ? low : next);
  tile_levels levels = {tile_sum(sum) / count, tile_sum(read_sum) / count, none,
                        next < REAL_MAX ? next - none : 0};
  return levels;
}

// Few photons make a long upper tail. The skewness of counts, in any unit, is their standard
// deviation over the mean's distance from none; a window's sum has less, and Cornish and Fisher's
// expansion says how far that moves a quantile.
CS_INLINE real automatic_threshold(cs_finder finder, tile_levels levels, real variance) {
  const real normal = RL(5.5);
  real light =
      REAL_MATH(fmax)(levels.mean - levels.none, 3 * REAL_MATH(sqrt)(levels.read_variance));
  real skewness = REAL_MATH(fabs)(REAL_MATH(sqrt)(variance) / light);
  // Multiplied electrons have a tail that read noise does not hide.
  real total = variance + levels.read_variance;
  real third = RL(1.5 * finder.excess) * REAL_MATH(fmax)(variance, total / 2);
  if (finder.excess > 1)
    skewness = REAL_MATH(fmax)(skewness, third / total / REAL_MATH(sqrt)(total));
  skewness = REAL_MATH(fmin)(skewness, 10);
  return normal + (normal * normal - 1) / 6 * skewness * RL(2.8) / RL(finder.size);
}

CS_INLINE cs_tile_noise measure_tile(const frame_view *f, int tile) {
  tile_area area;
  int down = cs_tiles_along(f->finder.rows);
  tile_span(tile % down, f->finder.rows, &area.row, &area.rows);
  tile_span(tile / down, f->finder.cols, &area.col, &area.cols);
  tile_levels levels = tile_survey(f, area);
  // The floor keeps rounding, and lone photons in the dark, from passing for spots.
  real least = RL(1e-9) * levels.mean * levels.mean + RL(0.01) * levels.quantum * levels.quantum +
               RL(0.05) * levels.read_variance + RL(1e-18);
  real variance = 0, threshold = RL(f->finder.threshold);
  for (int round = 0; round < 3; round++) {
    variance = tile_variance(f, area, variance);
    if (variance < least) variance = least;
  }
  if (threshold != threshold) threshold = automatic_threshold(f->finder, levels, variance);
  cs_tile_noise noise = {(float)variance, (float)threshold};
  return noise;
}

#endif
