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

// A strip that passes the last column repeats it.
CS_INLINE int crowd_in_strip(crowd_box all, int row, int col) {
  return crowd_min(col, all.end_col - 1) * all.end_row + row;
}

CS_INLINE void crowd_store_strip(real *image, crowd_box all, int row, int col, const lanes *strip) {
  CROWD_EACH_TERM (k, CROWD_STRIP)
    crowd_store(image + crowd_in_strip(all, row, col + k), row, all.end_row, strip[k]);
}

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

// Returns the mean size of the pixels that are not far above their mean `size`. One that is a
// million times that would drown the rest in rounding, and is left out.
CROWD_ROUTINE real crowd_drop_strays(crowd_tile *t, real size) {
  const int area = t->all.end_row * t->all.end_col;
  real sum = 0;
  crowd_sync();
  CROWD_EACH (at, 0, area) {
    const real own = REAL_MATH(fabs)(t->photons[at]);
    sum += own < 100 * size ? own / RL(area) : 0;
  }
  const real usual = crowd_sum(sum);
  CROWD_EACH (at, 0, usual > 0 ? area : 0) {
    if (REAL_MATH(fabs)(t->photons[at]) > RL(1e6) * usual)
      t->photons[at] = 0, t->noise[at] = RL(INFINITY);
  }
  return usual > 0 ? usual : size;
}

// The plan and the batch are already in `t`.
CROWD_ROUTINE void crowd_load(crowd_tile *t, int tile, int team) {
  if (crowd_leads()) crowd_lay_out(t, tile, team);
  crowd_sync();
  const crowd_box all = t->all;
  real sizes = 0, count = 0, largest = 0;
  CROWD_FOR (j, 0, all.end_col) {
    const real *column = t->frame_photons + crowd_in_frame(t, 0, j);
    CROWD_EACH (i, 0, all.end_row) {
      int at = crowd_at(t, i, j);
      bool present = column[i] == column[i];
      t->photons[at] = present ? column[i] : 0;
      t->noise[at] = present ? 1 : RL(INFINITY);
      t->background[at] = t->light[at] = t->tried[at] = 0;
      sizes += present ? REAL_MATH(fabs)(column[i]) : 0;
      count += present;
      largest = REAL_MATH(fmax)(largest, REAL_MATH(fabs)(column[i]));
    }
  }
  real size = crowd_sum(sizes) / REAL_MATH(fmax)(crowd_sum(count), 1);
  if (-crowd_least(-largest) > 300 * size) size = crowd_drop_strays(t, size);
  // The floor keeps rounding, and lone photons in the dark, from passing for spots.
  if (crowd_leads())
    t->least_noise = RL(1e-9) * size * size + RL(0.05) * crowd_square(t->plan.growth) + RL(1e-18);
  crowd_sync();
}

#endif
