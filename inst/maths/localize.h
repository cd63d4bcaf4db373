// Finding spots in frames, for either back end. Each function does the work of one pixel.
//
// A spot is a peak of the smoothed frame where a Gaussian, fitted with a constant to the window
// around it, stands `threshold` standard deviations high. Pixels are weighted by the inverse of
// their variance: their own read variance, plus the rest of the noise in their tile.
#ifndef CUDASTAT_LOCALIZE_H
#define CUDASTAT_LOCALIZE_H

#include "localize_noise.h"

// A pixel's weight, at most 1, where the noise beyond read noise has `variance`.
CS_INLINE real pixel_weight(const frame_view *f, int row, int col, real variance) {
  return f->finder.per_pixel ? variance / (variance + read_variance_at(f, row, col)) : 1;
}

CS_INLINE real smooth_pixel(const frame_view *f, int row, int col) {
  real variance = noise_at(f, row, col).variance, sum = 0, weights = 0;
  CS_UNROLL
  for (int k = 0; k < 9; k++) {
    int i = k % 3 - 1, j = k / 3 - 1;
    real photons = photons_at(f, row + i, col + j);
    if (photons != photons) continue;
    real weight = RL((i ? 1 : 2) * (j ? 1 : 2)) * pixel_weight(f, row + i, col + j, variance);
    sum += weight * photons;
    weights += weight;
  }
  return sum / weights;
}

// Of equal neighbours, the first in memory is the peak. The frame's edge holds none, and hides
// none.
CS_INLINE bool is_peak(const frame_view *f, int row, int col, int radius) {
  const int rows = f->finder.rows, cols = f->finder.cols, at = col * rows + row;
  real height = f->smoothed[at];
  for (int j = col > radius ? col - radius : 1; j <= col + radius && j < cols - 1; j++) {
    for (int i = row > radius ? row - radius : 1; i <= row + radius && i < rows - 1; i++) {
      real other = f->smoothed[j * rows + i];
      if (other > height || (other == height && j * rows + i < at)) return false;
    }
  }
  return height == height;
}

// Turns most pixels away, without a branch.
CS_INLINE bool may_be_peak(const frame_view *f, int row, int col) {
  const int rows = f->finder.rows;
  const real *at = f->smoothed + (col * rows + row);
  int higher = (at[row > 1 ? -1 : 0] > *at) + (at[row < rows - 2 ? 1 : 0] > *at) +
               (at[col > 1 ? -rows : 0] > *at) + (at[col < f->finder.cols - 2 ? rows : 0] > *at);
  return higher == 0;
}

CS_INLINE bool is_significant(const frame_view *f, int row, int col) {
  const int size = f->finder.size, before = cs_window_margin(size);

  cs_tile_noise noise = noise_at(f, row, col);
  real level = f->smoothed[col * f->finder.rows + row], w = 0, wg = 0, wgg = 0, wy = 0, wgy = 0;
  for (int j = 0; j < size; j++) {
    for (int i = 0; i < size; i++) {
      real y = photons_at(f, row - before + i, col - before + j) - level;
      if (y != y) continue;
      real weight = pixel_weight(f, row - before + i, col - before + j, noise.variance);
      real g = f->profile[i] * f->profile[j];
      w += weight;
      wy += weight * y;
      wg += weight * g;
      wgg += weight * g * g;
      wgy += weight * g * y;
    }
  }
  real unit = noise.variance + (f->finder.per_pixel ? 0 : f->read_variance[0]);
  return wgy - wg * wy / w > noise.threshold * REAL_MATH(sqrt)(unit * (wgg - wg * wg / w));
}

CS_INLINE bool is_spot(const frame_view *f, int row, int col) {
  if (row < 1 || col < 1 || row >= f->finder.rows - 1 || col >= f->finder.cols - 1) return false;
  return may_be_peak(f, row, col) && is_peak(f, row, col, f->finder.size / 3) &&
         is_significant(f, row, col);
}

// Pixel `at` of a spot's window, and what the fit takes beside it: the read variance if it is
// Poisson, and else a weight.
CS_INLINE real cut_pixel(const frame_view *f, cs_place place, int at, bool poisson, real *extra) {
  int size = f->finder.size, before = cs_window_margin(size);
  int row = place.row - before + at % size, col = place.col - before + at / size;
  *extra = !is_in_frame(f, row, col) ? 0
           : poisson                 ? read_variance_at(f, row, col) / RL(f->finder.excess)
                     : pixel_weight(f, row, col, noise_at(f, place.row, place.col).variance);
  return photons_at(f, row, col);
}

#endif
