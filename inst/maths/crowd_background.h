// What a tile's spots leave: its smooth background, and its noise.
#ifndef CUDASTAT_CROWD_BACKGROUND_H
#define CUDASTAT_CROWD_BACKGROUND_H

#include "crowd_tile.h"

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
  CROWD_STRIPS (i, j, all) {
    lanes strip[CROWD_STRIP];
    CROWD_EACH_TERM (k, CROWD_STRIP) {
      int at = crowd_in_strip(all, i, j + k);
      lanes read = crowd_read_variances(t, i, crowd_min(j + k, all.end_col - 1));
      lanes own = growth * lanes_load(t->background + at) + constant;
      lanes noise = lanes_max(own, t->least_noise + RL(0.02) * read) + read;
      lanes before = lanes_load(t->noise + at);
      strip[k] = lanes_select(before <= REAL_MAX, noise, before);
    }
    crowd_store_strip(t->noise, all, i, j, strip);
  }
  crowd_sync();
}

// The variance that `growth` times the light leaves unexplained. At `first` the noise is unknown.
CROWD_ROUTINE void crowd_measure_noise(crowd_tile *t, real growth, bool first) {
  const crowd_box box = crowd_interior(t);
  lanes sum = lanes_of(0), weights = lanes_of(0);
  real unit = first ? 1 : REAL_MATH(fmax)(t->constant, t->least_noise);
  CROWD_PIXELS (i, j, box) {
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
  CROWD_FOR (round, 0, t->count > 0 ? 3 : 5) {
    lanes sum = lanes_of(0), weights = lanes_of(0);
    CROWD_FOR (j, cell.col, cell.end_col) CROWD_BY_FOUR
    for (int i = cell.row; i < cell.end_row; i += LANES) {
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
  CROWD_FOR (a, 0, count) {
    const real level = corner[a / rows * down + a % rows];
    int below = 0;
    CROWD_FOR (j, 0, box.end_col - box.col)
      CROWD_FOR (i, 0, rows) below += corner[j * down + i] <= level;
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
  CROWD_EACH (k, 0, down * across) {
    const crowd_box cell = crowd_cell(t, down, across, k);
    changes[k] = crowd_cell_level(t, cell, information + k);
    levels[k] = crowd_background_of(t, cell) + (first || information[k] > 0 ? changes[k] : 0);
    largest = REAL_MATH(fmax)(largest, crowd_square(changes[k]) * information[k]);
  }
  crowd_sync();
  CROWD_EACH (k, 0, down * across) {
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
  CROWD_EACH (k, 0, rows * across) {
    real share;
    const real *pair = levels + k / rows * down + crowd_cell_before(k % rows, down, rows, &share);
    columns[k] = pair[0] + share * (pair[down > 1] - pair[0]);
  }
  crowd_sync();
  CROWD_STRIPS (i, j, all) {
    lanes strip[CROWD_STRIP];
    CROWD_EACH_TERM (k, CROWD_STRIP) {
      real share;
      const int cell = crowd_cell_before(crowd_min(j + k, cols - 1), across, cols, &share);
      const real *pair = columns + cell * rows + i;
      lanes left = lanes_load(pair), right = lanes_load(pair + (across > 1 ? rows : 0));
      strip[k] =
          lanes_load(t->background + crowd_in_strip(all, i, j + k)) + left + share * (right - left);
    }
    crowd_store_strip(t->background, all, i, j, strip);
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
