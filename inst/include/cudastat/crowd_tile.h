// A tile of a frame: its photons, and their explanation as a smooth background, spots and noise.
#ifndef CUDASTAT_CROWD_TILE_H
#define CUDASTAT_CROWD_TILE_H

#include "crowd_plan.h"
#include "crowd_team.h"
#include "fit_gauss_profile.h"
#include "localize_frames.h"

#ifdef CROWD_ELLIPTIC
#define CROWD_IS_ELLIPTIC(t) CROWD_ELLIPTIC
#define CROWD_INTEGRATES(t) CROWD_INTEGRATE
#else
#define CROWD_IS_ELLIPTIC(t) (t)->plan.elliptic
#define CROWD_INTEGRATES(t) (t)->plan.integrate
#endif

enum { CROWD_MOST_PARAMETERS = CS_CROWD_GROUP * CS_CROWD_TERMS + 1, CROWD_MOST_SUMS = 27 };

// Pixels count from 0 within the tile. A round spot keeps its height equal to its width.
typedef struct {
  real p[CS_CROWD_TERMS];
  real level; // of the background around it
  real variances[CS_CROWD_TERMS + 1];
  real strength; // its squared signal-to-noise ratio
  int32_t status, iterations;
  int32_t origin; // the pixel at which it was proposed, until it has been accepted; then -1
  int32_t stale;  // something near has changed since it was fitted
} crowd_spot;

// Spots that are fitted together on the pixels of `box`. The last is the one of interest.
typedef struct {
  int count;
  crowd_box box;
  real p[CS_CROWD_GROUP][CS_CROWD_TERMS], offset;
  real least_offset, most_offset;
  real deviance;
  int status, iterations;
} crowd_group;

// A batch of frames: see cs_frames and cs_crowd.
typedef struct {
  const real *photons, *smoothed; // photons are NaN where a pixel is missing
  const real *read_variance;
  real *room, *records;
  cs_place *places;
  int32_t *counters;
  cs_crowd_noise *noise;
} crowd_batch;

// What a team shares.
typedef struct {
  cs_crowd_plan plan;
  crowd_batch batch;
  int frame;
  const real *frame_photons, *smoothed;
  int first_row, first_col; // within the frame
  crowd_box all, core;
  real *photons, *background, *light;
  real *noise;   // the variance without the spots' light; infinite at a missing pixel
  real *weights; // in a group's box
  real *pulls;   // there, each weight times its residual
  real *spare, *tried;
  real *profiles;
  int profile_words;
  crowd_spot *spots;
  int count;
  real constant, least_noise; // see cs_crowd_plan

  crowd_group group, trial, variant;
  int members[CS_CROWD_GROUP];
  real information[CROWD_MOST_PARAMETERS * (CROWD_MOST_PARAMETERS + 1) / 2];
  real factors[CROWD_MOST_PARAMETERS * (CROWD_MOST_PARAMETERS + 1) / 2];
  real slope[CROWD_MOST_PARAMETERS], step[CROWD_MOST_PARAMETERS], pivots[CROWD_MOST_PARAMETERS];
  real totals[CROWD_MOST_SUMS];
} crowd_tile;

CS_INLINE int crowd_at(const crowd_tile *t, int row, int col) { return col * t->all.end_row + row; }

CS_INLINE int crowd_in_frame(const crowd_tile *t, int row, int col) {
  return (t->first_col + col) * t->plan.rows + t->first_row + row;
}

CS_INLINE real crowd_read_variance(const crowd_tile *t, int row, int col) {
  return t->batch.read_variance[t->plan.per_pixel ? crowd_in_frame(t, row, col) : 0];
}

CS_INLINE lanes crowd_read_variances(const crowd_tile *t, int row, int col) {
  if (!t->plan.per_pixel) return lanes_of(t->batch.read_variance[0]);
  lanes values;
  for (int k = 0; k < LANES; k++)
    ((real *)&values)[k] = crowd_read_variance(t, crowd_min(row + k, t->all.end_row - 1), col);
  return values;
}

// The pixels within so many widths of a spot.
CS_INLINE crowd_box crowd_reach(const crowd_tile *t, const real *p, real widths) {
  real across = widths * p[SPOT_WIDTH] + RL(0.5), down = widths * p[SPOT_HEIGHT] + RL(0.5);
  crowd_box box = {(int)(p[SPOT_Y] - down + 1), (int)(p[SPOT_X] - across + 1),
                   (int)(p[SPOT_Y] + down + 1), (int)(p[SPOT_X] + across + 1)};
  return crowd_common(box, t->all);
}

// A spot has light, and is fitted, so far.
CS_INLINE crowd_box crowd_support(const crowd_tile *t, const real *p) {
  return crowd_reach(t, p, RL(4.5));
}
CS_INLINE crowd_box crowd_window(const crowd_tile *t, const real *p) {
  return crowd_reach(t, p, 3);
}

CS_INLINE int crowd_pixel_of(const crowd_tile *t, const real *p) {
  return crowd_at(t, (int)crowd_clamp(p[SPOT_Y] + RL(0.5), 0, RL(t->all.end_row - 1)),
                  (int)crowd_clamp(p[SPOT_X] + RL(0.5), 0, RL(t->all.end_col - 1)));
}

// The `size` by `size` pixels around a spot.
CS_INLINE crowd_box crowd_least_window(const crowd_tile *t, const real *p) {
  const int size = t->plan.size, at = crowd_pixel_of(t, p), margin = cs_window_margin(size);
  const int row = at % t->all.end_row - margin, col = at / t->all.end_row - margin;
  crowd_box box = {row, col, row + size, col + size};
  return crowd_common(box, t->all);
}

// How far a spot's own level of background is from the tile's.
CS_INLINE real crowd_offset(const crowd_tile *t, const crowd_spot *spot) {
  return spot->level - t->background[crowd_pixel_of(t, spot->p)];
}

CS_INLINE lanes crowd_residuals(const crowd_tile *t, int at) {
  return lanes_load(t->photons + at) - lanes_load(t->background + at) - lanes_load(t->light + at);
}

CS_INLINE lanes crowd_variances(const crowd_tile *t, int at) {
  return lanes_load(t->noise + at) +
         RL(t->plan.growth) * lanes_max(lanes_load(t->light + at), lanes_of(0));
}

CS_INLINE lanes crowd_inverse(lanes variance) {
  return lanes_select(variance <= REAL_MAX, fit_reciprocal(variance), lanes_of(0));
}

CS_INLINE void crowd_lay_out(crowd_tile *t, int tile, int team) {
  const cs_crowd_plan *plan = &t->plan;
  real *room = t->batch.room + team * cs_crowd_room(plan);
  t->frame = tile / cs_crowd_tiles(plan);
  tile %= cs_crowd_tiles(plan);
  t->frame_photons = t->batch.photons + (int64_t)t->frame * plan->rows * plan->cols;
  t->smoothed = t->batch.smoothed + (int64_t)t->frame * plan->rows * plan->cols;
  int down = cs_crowd_tiles_along(plan, plan->rows), words = cs_crowd_image_words(plan);
  int row = tile % down * plan->core, col = tile / down * plan->core;
  t->first_row = crowd_max(0, row - plan->halo);
  t->first_col = crowd_max(0, col - plan->halo);
  crowd_box all = {0, 0, crowd_min(plan->rows, row + plan->core + plan->halo) - t->first_row,
                   crowd_min(plan->cols, col + plan->core + plan->halo) - t->first_col};
  row -= t->first_row;
  col -= t->first_col;
  crowd_box core = {row, col, row + plan->core, col + plan->core};
  t->all = all;
  t->core = crowd_common(core, all);
  real **images[CS_CROWD_IMAGES] = {&t->photons, &t->background, &t->light, &t->noise,
                                    &t->weights, &t->pulls,      &t->spare, &t->tried};
  for (int k = 0; k < CS_CROWD_IMAGES; k++) *images[k] = room + k * words + CS_CROWD_PADDING;
  t->profiles = room + CS_CROWD_IMAGES * words;
  t->profile_words = cs_crowd_profile_words(plan);
  t->spots = (crowd_spot *)(t->profiles + CS_CROWD_GROUP * 6 * t->profile_words);
  t->count = 0;
}

// The plan and the batch are already in `t`.
CROWD_ROUTINE void crowd_load(crowd_tile *t, int tile, int team) {
  if (crowd_leads()) crowd_lay_out(t, tile, team);
  crowd_sync();
  const crowd_box all = t->all;
  real sizes = 0, count = 0;
  CROWD_FOR(j, 0, all.end_col) {
    const real *column = t->frame_photons + crowd_in_frame(t, 0, j);
    CROWD_EACH(i, 0, all.end_row) {
      int at = crowd_at(t, i, j);
      bool present = column[i] == column[i];
      t->photons[at] = present ? column[i] : 0;
      t->noise[at] = present ? 1 : RL(INFINITY);
      t->background[at] = t->light[at] = t->tried[at] = 0;
      sizes += present ? REAL_MATH(fabs)(column[i]) : 0;
      count += present;
    }
  }
  real size = crowd_sum(sizes) / REAL_MATH(fmax)(crowd_sum(count), 1);
  // The floor keeps rounding, and lone photons in the dark, from passing for spots.
  if (crowd_leads())
    t->least_noise = RL(1e-9) * size * size + RL(0.05) * crowd_square(t->plan.growth) + RL(1e-18);
  crowd_sync();
}

// Second differences along both axes leave noise, and little of a spot or its misfit.
CS_INLINE real crowd_stencil(int k) {
  return RL((k % 3 == 1 ? 2 : -1) * (k / 3 == 1 ? 2 : -1) / 6.0);
}

typedef struct {
  lanes square;   // of the second differences of the residuals, with strays clipped
  lanes expected; // infinite beside a missing pixel
  lanes light, photons, read_variance;
} crowd_roughness;

CS_INLINE crowd_roughness crowd_roughness_at(const crowd_tile *t, int row, int col) {
  crowd_roughness r = {lanes_of(0), lanes_of(0), lanes_of(0), lanes_of(0), lanes_of(0)};
  CS_UNROLL
  for (int k = 0; k < 9; k++) {
    int i = row + k % 3 - 1, j = col + k / 3 - 1, at = crowd_at(t, i, j);
    real weight = crowd_stencil(k);
    lanes light = lanes_load(t->background + at) + lanes_load(t->light + at);
    r.square += weight * (lanes_load(t->photons + at) - light);
    r.expected += weight * weight * crowd_variances(t, at);
    r.light += weight * weight * light;
    r.photons += weight * weight * lanes_load(t->photons + at);
    r.read_variance += weight * weight * crowd_read_variances(t, i, j);
  }
  r.square *= r.square;
  return r;
}

CS_INLINE lanes crowd_clipped(const crowd_tile *t, crowd_roughness r) {
  return lanes_min(r.square, 16 * r.expected + 4 * crowd_square(t->plan.growth));
}

CS_INLINE crowd_box crowd_interior(const crowd_tile *t) {
  crowd_box box = {1, 1, t->all.end_row - 1, t->all.end_col - 1};
  return box;
}

CROWD_ROUTINE void crowd_set_noise(crowd_tile *t, real growth, real constant) {
  const crowd_box all = t->all;
  CROWD_PIXELS(i, j, all) {
    int at = crowd_at(t, i, j);
    lanes read = crowd_read_variances(t, i, j), before = lanes_load(t->noise + at);
    lanes own = growth * lanes_load(t->background + at) + constant;
    lanes noise = lanes_max(own, t->least_noise + RL(0.02) * read) + read;
    crowd_store(t->noise + at, i, all.end_row, lanes_select(before <= REAL_MAX, noise, before));
  }
  crowd_sync();
}

// The variance that `growth` times the light leaves unexplained. At `first` the noise is unknown.
CROWD_ROUTINE void crowd_measure_noise(crowd_tile *t, real growth, bool first) {
  const crowd_box box = crowd_interior(t);
  lanes sum = lanes_of(0), weights = lanes_of(0);
  real unit = first ? 1 : REAL_MATH(fmax)(t->constant, t->least_noise);
  CROWD_PIXELS(i, j, box) {
    crowd_roughness r = crowd_roughness_at(t, i, j);
    lanes weight = unit * crowd_inverse(r.expected);
    lanes square = first ? r.square : crowd_clipped(t, r);
    weights += crowd_within(i, box.end_row, weight * weight);
    sum += crowd_within(i, box.end_row,
                        weight * weight * (square - r.read_variance - growth * r.light));
  }
  real total = crowd_total(weights), constant = crowd_total(sum) / total;
  if (!(total > 0)) constant = 0;
  if (crowd_leads()) t->constant = constant;
  crowd_sync();
  crowd_set_noise(t, growth, constant);
}

// The background is interpolated between the middles of cells, which are several spots wide.
CS_INLINE int crowd_cells_along(const crowd_tile *t, int pixels) {
  return crowd_max(1, (int)(RL(pixels) / REAL_MATH(fmax)(8, 6 * RL(t->plan.width)) + RL(0.5)));
}

// The mean residual of a cell, without the light of spots that have not been found. Its information
// is 0 if that leaves out most of the cell, whose spots are then not yet right.
CS_INLINE real crowd_cell_level(const crowd_tile *t, crowd_box cell, real *information) {
  real level = RL(INFINITY), whole = 0;
  CROWD_FOR(round, 0, t->count > 0 ? 3 : 5) {
    lanes sum = lanes_of(0), weights = lanes_of(0);
    CROWD_OWN_PIXELS(i, j, cell) {
      int at = crowd_at(t, i, j);
      lanes residual = crowd_residuals(t, at), weight = crowd_inverse(crowd_variances(t, at));
      lanes over = lanes_max(residual - (level + 2 * RL(t->plan.growth)), lanes_of(0));
      weight = lanes_select(over * over * weight < 6, weight, lanes_of(0));
      weights += crowd_within(i, cell.end_row, weight);
      sum += crowd_within(i, cell.end_row, weight * residual);
    }
    const real total = lanes_sum(weights);
    const bool settled = round > 0 && total > RL(0.98) * *information;
    *information = total;
    level = total > 0 ? lanes_sum(sum) / total : 0;
    if (round == 0) whole = total;
    if (settled) break;
  }
  if (*information < RL(0.75) * whole) *information = 0;
  return level;
}

// The cell before `pixel`, and the pixel's share of the way to the next.
CS_INLINE int crowd_cell_before(int pixel, int cells, int pixels, real *share) {
  real place = (RL(pixel) + RL(0.5)) * RL(cells) / RL(pixels) - RL(0.5);
  int cell = crowd_max(0, crowd_min((int)place, cells - 2));
  *share = cells > 1 ? place - RL(cell) : 0;
  return cell;
}

// The median of a cell and those around it.
CS_INLINE real crowd_middle_level(const real *levels, int down, int across, int cell) {
  const crowd_box around = {cell % down - 1, cell / down - 1, cell % down + 2, cell / down + 2};
  const crowd_box all = {0, 0, down, across}, box = crowd_common(around, all);
  const int rows = box.end_row - box.row, count = rows * (box.end_col - box.col);
  const real *corner = levels + box.col * down + box.row;
  real middle = REAL_MAX;
  CROWD_FOR(a, 0, count) {
    const real level = corner[a / rows * down + a % rows];
    int below = 0;
    CROWD_FOR(j, 0, box.end_col - box.col)
    CROWD_FOR(i, 0, rows) below += corner[j * down + i] <= level;
    if (2 * below >= count && level < middle) middle = level;
  }
  return middle;
}

CS_INLINE crowd_box crowd_cell(const crowd_tile *t, int down, int across, int k) {
  const int rows = t->all.end_row, cols = t->all.end_col, i = k % down, j = k / down;
  crowd_box cell = {i * rows / down, j * cols / across, (i + 1) * rows / down,
                    (j + 1) * cols / across};
  return cell;
}

CS_INLINE real crowd_background_of(const crowd_tile *t, crowd_box cell) {
  return t->background[crowd_at(t, (cell.row + cell.end_row) / 2, (cell.col + cell.end_col) / 2)];
}

// Puts each cell's change in `changes`, and returns the largest chi-square of one. A cell that says
// nothing follows its neighbours; at `first`, one that stands above them is full of spots.
CS_INLINE real crowd_cell_changes(crowd_tile *t, int down, int across, bool first, real *changes) {
  real *levels = t->spare, *information = t->pulls, largest = 0;
  CROWD_EACH(k, 0, down * across) {
    const crowd_box cell = crowd_cell(t, down, across, k);
    changes[k] = crowd_cell_level(t, cell, information + k);
    levels[k] = crowd_background_of(t, cell) + (first || information[k] > 0 ? changes[k] : 0);
    largest = REAL_MATH(fmax)(largest, crowd_square(changes[k]) * information[k]);
  }
  crowd_sync();
  CROWD_EACH(k, 0, down * across) {
    if (information[k] > 0 && !first) continue;
    real to_middle = crowd_middle_level(levels, down, across, k) -
                     crowd_background_of(t, crowd_cell(t, down, across, k));
    changes[k] = first ? REAL_MATH(fmin)(changes[k], to_middle) : to_middle;
  }
  crowd_sync();
  return -crowd_least(-largest);
}

CROWD_ROUTINE real crowd_update_background(crowd_tile *t, bool first) {
  const crowd_box all = t->all;
  const int rows = all.end_row, cols = all.end_col;
  const int down = crowd_cells_along(t, rows), across = crowd_cells_along(t, cols);
  real *levels = t->weights, *columns = t->pulls;
  const real change = crowd_cell_changes(t, down, across, first, levels);
  CROWD_EACH(k, 0, rows * across) {
    real share;
    const real *pair = levels + k / rows * down + crowd_cell_before(k % rows, down, rows, &share);
    columns[k] = pair[0] + share * (pair[down > 1] - pair[0]);
  }
  crowd_sync();
  CROWD_PIXELS(i, j, all) {
    real share;
    const real *pair = columns + crowd_cell_before(j, across, cols, &share) * rows + i;
    lanes left = lanes_load(pair), right = lanes_load(pair + (across > 1 ? rows : 0));
    real *to = t->background + crowd_at(t, i, j);
    crowd_store(to, i, rows, lanes_load(to) + left + share * (right - left));
  }
  crowd_sync();
  return change;
}

// The background and the noise, given the spots so far. Returns the background's change.
CROWD_ROUTINE real crowd_explain_rest(crowd_tile *t, bool first) {
  if (first && t->plan.trusted) {
    crowd_update_background(t, true);
    crowd_set_noise(t, t->plan.growth, 0);
  } else if (first) {
    crowd_measure_noise(t, 0, true);
    crowd_measure_noise(t, 0, false);
  }
  const real change = crowd_update_background(t, first);
  if (t->plan.trusted) crowd_set_noise(t, t->plan.growth, 0);
  if (!t->plan.trusted) crowd_measure_noise(t, t->plan.growth, false);
  return change;
}

#endif
