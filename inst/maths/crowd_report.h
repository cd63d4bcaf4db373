// The whole work on a tile, and which of its spots go into the table. Each member reports spots by
// itself.
#ifndef CUDASTAT_CROWD_REPORT_H
#define CUDASTAT_CROWD_REPORT_H

#include "crowd_search.h"

// A spot belongs to the tile whose core holds the peak of the smoothed frame above it. Two tiles
// may place it on either side of their border, but they climb to the same peak.
CS_INLINE bool crowd_owns(const crowd_tile *t, const real *p) {
  const int at = crowd_pixel_of(t, p);
  int row = at % t->all.end_row, col = at / t->all.end_row;
  for (int step = 0; step < t->plan.halo / 3; step++) {
    const int from_row = row, from_col = col;
    real highest = -REAL_MAX;
    for (int k = 0; k < 9; k++) {
      int i = from_row + k % 3 - 1, j = from_col + k / 3 - 1;
      if (i < 0 || j < 0 || i >= t->all.end_row || j >= t->all.end_col) continue;
      real height = t->smoothed[crowd_in_frame(t, i, j)];
      if (height > highest) highest = height, row = i, col = j;
    }
    if (row == from_row && col == from_col) break;
  }
  return row >= t->core.row && row < t->core.end_row && col >= t->core.col && col < t->core.end_col;
}

// The smoothed frame between its pixels, anywhere in the frame; NaN outside.
CS_INLINE real crowd_height(const crowd_tile *t, real x, real y) {
  const int rows = t->plan.rows, col = (int)REAL_MATH(floor)(x), row = (int)REAL_MATH(floor)(y);
  if (t->first_row + row < 0 || t->first_row + row >= rows - 1 || t->first_col + col < 0 ||
      t->first_col + col >= t->plan.cols - 1)
    return RL(NAN);
  const real *at = t->smoothed + crowd_in_frame(t, row, col);
  real down = y - RL(row), left = at[0] + down * (at[1] - at[0]);
  return left + (x - RL(col)) * (at[rows] + down * (at[rows + 1] - at[rows]) - left);
}

typedef struct {
  real x, y;
  real dx, dy; // the next step
} crowd_walker;

CS_INLINE crowd_walker crowd_turned(crowd_walker w, real cosine, real sine) {
  crowd_walker turned = {w.x, w.y, cosine * w.dx - sine * w.dy, sine * w.dx + cosine * w.dy};
  return turned;
}

enum { CROWD_RIDGE_STEPS = 10 };

// The steps that one can take along the crest, while its height is between `low` and `high`. What
// leaves the frame may well go on.
CROWD_ROUTINE int crowd_walk(const crowd_tile *t, crowd_walker w, real low, real high) {
  CROWD_FOR (steps, 0, CROWD_RIDGE_STEPS) {
    crowd_walker best = w;
    real height = crowd_height(t, w.x + w.dx, w.y + w.dy);
    if (height != height) return steps + steps / 2;
    for (int side = -1; side <= 1 && steps > 0; side += 2) {
      crowd_walker turned = crowd_turned(w, RL(0.95), RL(0.312) * RL(side));
      real other = crowd_height(t, w.x + turned.dx, w.y + turned.dy);
      if (other > height) height = other, best = turned;
    }
    if (height < low || height > high) return steps;
    w = best;
    w.x += w.dx;
    w.y += w.dy;
  }
  return CROWD_RIDGE_STEPS;
}

// A chain of spots fits a ridge or an edge well. It is told by a crest that stays level, through
// the spot, for many widths.
CS_INLINE bool crowd_is_on_ridge(const crowd_tile *t, const crowd_spot *spot) {
  const real *p = spot->p;
  const int at = crowd_pixel_of(t, p);
  const real width = REAL_MATH(fmax)(REAL_MATH(sqrt)(crowd_width2(p)), RL(t->plan.width));
  // At the frame's edge, a ridge looks higher than it is.
  const real x = crowd_clamp(p[SPOT_X], RL(1 - t->first_col), RL(t->plan.cols - 2 - t->first_col));
  const real y = crowd_clamp(p[SPOT_Y], RL(1 - t->first_row), RL(t->plan.rows - 2 - t->first_row));
  const real top = crowd_height(t, x, y);
  const real rise = top - spot->level;
  // The smoothed frame has 0.375 of the noise, and two of its heights are compared.
  const real noise = RL(0.53) * REAL_MATH(sqrt)(t->noise[at] + t->plan.growth * t->light[at]);
  const real slack = RL(0.15) * rise + 3 * noise;
  const real low = top - REAL_MATH(fmin)(slack, RL(0.55) * rise),
             high = top + slack + RL(0.1) * rise;
  crowd_walker w = {x, y, width, 0};
  CROWD_FOR (k, 0, rise > 0 ? 12 : 0) {
    w = crowd_turned(w, RL(0.9659258), RL(0.258819));
    if (crowd_walk(t, w, low, high) + crowd_walk(t, crowd_turned(w, -1, 0), low, high) >=
        CROWD_RIDGE_STEPS)
      return true;
  }
  return false;
}

// Over a box around a spot: the deviance, the chi-square less its expectation, and the pixels.
typedef struct {
  real deviance, excess, pixels;
} crowd_misfit;

CROWD_ROUTINE crowd_misfit crowd_misfit_in(const crowd_tile *t, const crowd_spot *spot,
                                           crowd_box box) {
  const real growth = t->plan.growth, offset = crowd_offset(t, spot);
  lanes deviance = lanes_of(0), squares = lanes_of(0), pixels = lanes_of(0);
  CROWD_FOR (j, box.col, box.end_col) CROWD_ROLLED
  for (int i = box.row; i < box.end_row; i += LANES) {
    int at = crowd_at(t, i, j);
    lanes variance = crowd_variances(t, at), residual = crowd_residuals(t, at) - offset;
    lanes weight = crowd_inverse(lanes_max(variance + growth * offset, crowd_floor(t, variance)));
    lanes present = lanes_select(weight > 0, lanes_of(1), lanes_of(0)),
          square = residual * residual;
    deviance += crowd_within(i, box.end_row,
                             t->plan.unweighted ? present * square
                                                : crowd_deviance(residual, weight, growth));
    squares += crowd_within(i, box.end_row, square * weight);
    pixels += crowd_within(i, box.end_row, present);
  }
  crowd_misfit misfit = {lanes_sum(deviance), lanes_sum(squares - pixels), lanes_sum(pixels)};
  return misfit;
}

CS_INLINE int crowd_status(const crowd_tile *t, const crowd_spot *spot, crowd_misfit misfit) {
  const real *p = spot->p, *variances = spot->variances;
  const real x = p[SPOT_X] + RL(t->first_col), y = p[SPOT_Y] + RL(t->first_row);
  if (x < RL(-0.5) || y < RL(-0.5) || x > RL(t->plan.cols) - RL(0.5) ||
      y > RL(t->plan.rows) - RL(0.5))
    return CS_FIT_OUTSIDE;
  // A spot that is far wider than the others must fit all the better.
  const real noise = REAL_MATH(sqrt)(2 * misfit.pixels);
  const bool is_wide = crowd_width2(p) > crowd_square(RL(1.1) * t->plan.width + 5 * t->plan.spread);
  const real allowed = is_wide
                           ? 3 * noise + t->plan.misfit * spot->strength / 2
                           : 8 * noise + misfit.pixels / 2 + 4 * t->plan.misfit * spot->strength;
  if (!(variances[SPOT_X] + variances[SPOT_Y] < crowd_width2(p) / 2) || misfit.excess > allowed)
    return CS_FIT_UNRESOLVED;
  return spot->status;
}

CS_INLINE void crowd_record(const crowd_tile *t, const crowd_spot *spot) {
  const int32_t ticket = crowd_ticket(t->batch.counters);
  const real *p = spot->p;
  const int terms = crowd_terms(t), size = t->plan.size, at = crowd_pixel_of(t, p);
  const int row = at % t->all.end_row, col = at / t->all.end_row, margin = cs_window_margin(size);
  const cs_place place = {t->first_row + row, t->first_col + col, t->frame};
  t->batch.places[ticket] = place;

  real *to =
      t->batch.records + (int64_t)ticket * (cs_crowd_table_columns(&t->plan) + CS_RECORD_EXTRAS);
  for (int k = 0; k < terms; k++) to[k] = p[k];
  to[SPOT_X] -= RL(col - margin - 1);
  to[SPOT_Y] -= RL(row - margin - 1);
  to[terms] = crowd_clamp(spot->level, RL(t->plan.lower[CS_CROWD_BACKGROUND]),
                          RL(t->plan.upper[CS_CROWD_BACKGROUND]));
  to += terms + 1;
  for (int k = 0; k <= terms && t->plan.errors; k++) *to++ = REAL_MATH(sqrt)(spot->variances[k]);
  const crowd_misfit misfit = crowd_misfit_in(t, spot, crowd_window(t, p));
  to[CS_TAIL_SIZE] = RL(2 * CS_PI) * p[SPOT_AMPLITUDE] * crowd_width2(p);
  to[CS_TAIL_DEVIANCE] = crowd_misfit_in(t, spot, crowd_least_window(t, p)).deviance;
  to[CS_TAIL_ITERATIONS] = RL(spot->iterations);
  to[CS_TAIL_STATUS] = RL(crowd_status(t, spot, misfit));
  to[CS_TAIL_COLUMNS + CS_RECORD_STRENGTH] = spot->strength;
  to[CS_TAIL_COLUMNS + CS_RECORD_EXCESS] = misfit.excess + RL(terms + 1);
}

CROWD_ROUTINE void crowd_report(const crowd_tile *t) {
  CROWD_EACH (k, 0, t->count) {
    const crowd_spot *spot = t->spots + k;
    bool is_background = crowd_width2(spot->p) > crowd_square(RL(0.99) * t->plan.widest);
    if (!is_background && crowd_owns(t, spot->p) && !crowd_is_on_ridge(t, spot))
      crowd_record(t, spot);
  }
  crowd_sync();
}

CROWD_ROUTINE cs_crowd_noise crowd_noise_sums(const crowd_tile *t) {
  const crowd_box box = crowd_common(t->core, crowd_interior(t));
  real unit = REAL_MAX, means[4] = {0, 0, 0, 0}, products[2] = {0, 0}, total = 0;
  CROWD_EACH (k, 0, t->all.end_row * t->all.end_col) unit = REAL_MATH(fmin)(unit, t->noise[k]);
  unit = crowd_least(unit);
  // The second pass has the mean light to count from.
  CROWD_FOR (pass, 0, 2) {
    lanes sums[7] = {lanes_of(0)};
    const real level = means[0];
    CROWD_PIXELS (i, j, box) {
      crowd_roughness r = crowd_roughness_at(t, i, j);
      // In the dark, the error of the background outweighs the noise.
      lanes weight = unit * crowd_inverse(r.expected + RL(0.5) * crowd_square(t->plan.growth));
      lanes rough = crowd_clipped(t, r) - r.read_variance;
      lanes light = r.light - level;
      lanes terms[7] = {r.light,       rough,         r.read_variance, r.photons,
                        light * light, light * rough, lanes_of(1)};
      CROWD_EACH_TERM (k, 7) sums[k] += crowd_within(i, box.end_row, weight * weight * terms[k]);
    }
    total = crowd_total(sums[6]);
    CROWD_EACH_TERM (k, 4) means[k] = crowd_total(sums[k]) / (total + REAL_MIN);
    CROWD_EACH_TERM (k, 2) products[k] = crowd_total(sums[4 + k]);
  }
  const double scale = 1 / ((double)unit * unit);
  cs_crowd_noise noise = {total * scale,       means[3],           means[1], means[2],
                          products[0] * scale, products[1] * scale};
  return noise;
}

CS_INLINE void crowd_solve_tile(crowd_tile *t, int tile, int team) {
  crowd_load(t, tile, team);
  crowd_search(t);
  crowd_report(t);
  if (!t->batch.noise) return;
  cs_crowd_noise sums = crowd_noise_sums(t);
  if (crowd_leads()) t->batch.noise[tile] = sums;
}

#endif
