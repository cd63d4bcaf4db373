// What the host and the back ends both know of the joint fit of overlapping spots. It is in pieces:
//
//   crowd_team.h         the threads or lanes that share a tile, and their loops over pixels
//   crowd_tile.h         a tile's images and spots
//   crowd_background.h   its background and its noise
//   crowd_group.h        the likelihood of a few neighbouring spots, and their fit
//   crowd_propose.h      where there may be more spots
//   crowd_search.h       how many there are
//   crowd_report.h       which of them to report, and their records
#ifndef CUDASTAT_CROWD_PLAN_H
#define CUDASTAT_CROWD_PLAN_H

#include "fit.h"

// The status of a spot that is probably several.
enum { CS_FIT_UNRESOLVED = CS_FIT_STALLED + 1 };

// Bounds hold amplitude, x, y, the two widths, and the background.
enum { CS_CROWD_TERMS = 5, CS_CROWD_BACKGROUND = CS_CROWD_TERMS, CS_CROWD_GROUP = 6 };

typedef struct {
  int rows, cols; // of a frame
  int size;       // of the least window of a fit, over which its deviance is summed
  bool per_pixel; // the read variance is a map, and not one number
  bool elliptic, integrate;
  bool unweighted; // the last fit is by plain least squares
  bool errors;     // the table has standard errors
  int maxit;
  float tol;
  float width, spread; // of the spots, and its standard deviation from one spot to the next
  float widest;        // anything so wide is background
  // A pixel's variance is `growth` times its light, plus its read variance, plus, unless the camera
  // is `trusted`, a constant that each tile measures.
  float growth;
  bool trusted;
  float price;  // the fall in deviance that a spot must bring
  float misfit; // the share of a spot's squared signal-to-noise ratio that a Gaussian cannot fit
  double lower[CS_CROWD_TERMS + 1], upper[CS_CROWD_TERMS + 1];
  // A tile reports the spots of a square of side `core`, and also fits those in a `halo` around it.
  int core, halo;
} cs_crowd_plan;

// A spot's record is its row of the table, with x and y within its window, and then these. The
// excess is what the residuals around it have beyond noise, in its chi-square.
enum { CS_RECORD_STRENGTH, CS_RECORD_EXCESS, CS_RECORD_EXTRAS };

// For the weighted regression of a tile's roughness, less read noise, on its light.
typedef struct {
  double weight;
  double light, roughness, read_variance; // means
  double light_light, light_roughness;    // sums, about the means
} cs_crowd_noise;

enum { CS_CROWD_NOISE_WORDS = sizeof(cs_crowd_noise) / sizeof(double) };
enum { CS_CROWD_IMAGES = 8, CS_CROWD_PADDING = 16, CS_CROWD_SPOT_WORDS = 20 };

CS_INLINE int cs_crowd_tiles_along(const cs_crowd_plan *plan, int pixels) {
  return (pixels + plan->core - 1) / plan->core;
}

CS_INLINE int cs_crowd_tiles(const cs_crowd_plan *plan) {
  return cs_crowd_tiles_along(plan, plan->rows) * cs_crowd_tiles_along(plan, plan->cols);
}

// The most pixels that a tile has along a side of the frame.
CS_INLINE int cs_crowd_side(const cs_crowd_plan *plan, int pixels) {
  return (int)cs_min(pixels, plan->core + 2 * plan->halo);
}

CS_INLINE int cs_crowd_area(const cs_crowd_plan *plan) {
  return cs_crowd_side(plan, plan->rows) * cs_crowd_side(plan, plan->cols);
}

// No more can be told apart.
CS_INLINE int cs_crowd_most_spots(const cs_crowd_plan *plan) {
  return 4 + (int)((float)cs_crowd_area(plan) / (4 + 5 * plan->width * plan->width));
}

CS_INLINE int cs_crowd_image_words(const cs_crowd_plan *plan) {
  return cs_crowd_area(plan) + 2 * CS_CROWD_PADDING;
}

CS_INLINE int cs_crowd_profile_words(const cs_crowd_plan *plan) {
  return cs_crowd_side(plan, (int)cs_max(plan->rows, plan->cols)) + CS_CROWD_PADDING;
}

// The reals that one team works in.
CS_INLINE int64_t cs_crowd_room(const cs_crowd_plan *plan) {
  int64_t words = (int64_t)CS_CROWD_IMAGES * cs_crowd_image_words(plan) +
                  CS_CROWD_GROUP * 6 * cs_crowd_profile_words(plan) +
                  (int64_t)CS_CROWD_SPOT_WORDS * cs_crowd_most_spots(plan);
  return cs_round_up(words, 32);
}

CS_INLINE int cs_crowd_table_columns(const cs_crowd_plan *plan) {
  return (plan->elliptic ? 6 : 5) * (plan->errors ? 2 : 1) + CS_TAIL_COLUMNS;
}

#endif
