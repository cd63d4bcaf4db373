// Where a tile may have more spots: the peaks of a matched filter on its residuals.
#ifndef CUDASTAT_CROWD_PROPOSE_H
#define CUDASTAT_CROWD_PROPOSE_H

#include "crowd_group.h"

CS_INLINE real crowd_distance2(const real *p, const real *q) {
  return crowd_square(p[SPOT_X] - q[SPOT_X]) + crowd_square(p[SPOT_Y] - q[SPOT_Y]);
}

CS_INLINE real crowd_width2(const real *p) { return p[SPOT_WIDTH] * p[SPOT_HEIGHT]; }

// What a spot's misfit adds to the price of another at `p`. The rings of a lens fade as the cube of
// the distance.
CS_INLINE real crowd_surcharge(const crowd_tile *t, const crowd_spot *spot, const real *p) {
  real near = 9 * crowd_width2(spot->p),
       share = near / REAL_MATH(fmax)(near, crowd_distance2(spot->p, p));
  return t->plan.misfit * spot->strength * share * share * share;
}

// The price of a spot at `p`, beside all but the one numbered `other_than`.
CS_INLINE real crowd_price(const crowd_tile *t, const real *p, int other_than) {
  real sum = 0;
  CROWD_EACH (k, 0, t->count) sum += k == other_than ? 0 : crowd_surcharge(t, t->spots + k, p);
  return t->plan.price + crowd_sum(sum);
}

// Blurs an image, in place, by `taps` that run from -reach to reach.
CROWD_ROUTINE void crowd_blur(crowd_tile *t, real *image, const real *taps, int reach) {
  const crowd_box all = t->all;
  const int rows = all.end_row;
  real *const across = t->spare;
  CROWD_STRIPS (i, j, all) {
    lanes strip[CROWD_STRIP] = {lanes_of(0)};
    real shifted[CROWD_STRIP] = {0};
    CROWD_BY_FOUR
    for (int k = -reach; k < reach + CROWD_STRIP; k++) {
      const bool inside = j + k >= 0 && j + k < all.end_col;
      lanes value = lanes_load(image + (inside ? j + k : j) * rows + i);
      CROWD_EACH_TERM (u, CROWD_STRIP - 1)
        shifted[CROWD_STRIP - 1 - u] = shifted[CROWD_STRIP - 2 - u];
      shifted[0] = k <= reach ? taps[k] : 0;
      CROWD_EACH_TERM (u, CROWD_STRIP) strip[u] += shifted[u] * (inside ? value : lanes_of(0));
    }
    CROWD_EACH_TERM (u, CROWD_STRIP) {
      if (j + u < all.end_col) crowd_store(across + (j + u) * rows + i, i, rows, strip[u]);
    }
  }
  crowd_sync();
  CROWD_STRIPS (i, j, all) {
    lanes strip[CROWD_STRIP] = {lanes_of(0)};
    CROWD_FOR (k, crowd_max(-reach, 1 - LANES - i), crowd_min(reach + 1, rows - i)) {
      const lanes from = lanes_from(i + k);
      const lanes_mask inside = (from >= 0) & (from < RL(rows));
      CROWD_EACH_TERM (u, CROWD_STRIP) {
        lanes value = lanes_load(across + crowd_in_strip(all, i, j + u) + k);
        strip[u] += taps[k] * lanes_select(inside, value, lanes_of(0));
      }
    }
    crowd_store_strip(image, all, i, j, strip);
  }
  crowd_sync();
}

// Leaves in `pulls` the score of a spot at each pixel, in standard deviations, and in `weights` the
// information on its amplitude. Returns the highest score.
CS_INLINE real crowd_score(crowd_tile *t) {
  const crowd_box all = t->all;
  const int reach = crowd_min((int)(RL(2.5) * t->plan.width + RL(0.5)), t->profile_words);
  real *taps = t->profiles + reach, *squares = taps + 2 * reach + 1;
  CROWD_EACH (k, -reach, reach + 1) {
    taps[k] = REAL_MATH(exp)(RL(-0.5) * crowd_square(RL(k) / t->plan.width));
    squares[k] = crowd_square(taps[k]);
  }
  lanes weights[CROWD_STRIP], pulls[CROWD_STRIP], top = lanes_of(0);
  CROWD_STRIPS (i, j, all) {
    CROWD_EACH_TERM (k, CROWD_STRIP) {
      weights[k] = crowd_inverse(crowd_variances(t, crowd_in_strip(all, i, j + k)));
      pulls[k] = weights[k] * crowd_residuals(t, crowd_in_strip(all, i, j + k));
    }
    crowd_store_strip(t->weights, all, i, j, weights);
    crowd_store_strip(t->pulls, all, i, j, pulls);
  }
  crowd_sync();
  crowd_blur(t, t->pulls, taps, reach);
  crowd_blur(t, t->weights, squares, reach);
  CROWD_STRIPS (i, j, all) {
    CROWD_EACH_TERM (k, CROWD_STRIP) {
      int at = crowd_in_strip(all, i, j + k);
      lanes information = lanes_max(lanes_load(t->weights + at), lanes_of(REAL_MIN));
      pulls[k] = lanes_load(t->pulls + at) * fit_reciprocal(lanes_sqrt(information));
      top = lanes_max(top, crowd_within(i, all.end_row, pulls[k]));
    }
    crowd_store_strip(t->pulls, all, i, j, pulls);
  }
  crowd_sync();
  real highest = 0;
  CROWD_EACH_TERM (k, LANES) highest = REAL_MATH(fmax)(highest, ((const real *)&top)[k]);
  return -crowd_least(-highest);
}

// Of equal neighbours, the first in memory is the peak.
CS_INLINE bool crowd_is_peak(const crowd_tile *t, int at) {
  const int rows = t->all.end_row, row = at % rows, col = at / rows;
  const int reach = crowd_max(1, (int)t->plan.width);
  const crowd_box around = {row - reach, col - reach, row + reach + 1, col + reach + 1};
  const crowd_box box = crowd_common(around, t->all);
  CROWD_FOR (j, box.col, box.end_col) {
    CROWD_FOR (other, j * rows + box.row, j * rows + box.end_row)
      if (t->pulls[other] > t->pulls[at] || (t->pulls[other] == t->pulls[at] && other < at))
        return false;
  }
  return true;
}

// The top of the parabola through three scores.
CS_INLINE real crowd_vertex(const real *score, int step, int at, int end) {
  if (at == 0 || at == end - 1) return RL(at);
  real bend = 2 * score[0] - score[-step] - score[step];
  return RL(at) + (bend > 0 ? (score[step] - score[-step]) / (2 * bend) : 0);
}

// The score has not been fitted, and so may fall short of what a spot will bring.
CS_INLINE bool crowd_promises(real score, real price) {
  return score > 0 && score * score > RL(0.55) * price;
}

CS_INLINE bool crowd_make_proposal(const crowd_tile *t, int at, int known, real least_price,
                                   crowd_spot *spot) {
  if (!crowd_promises(t->pulls[at], least_price) || t->tried[at] != 0 || !crowd_is_peak(t, at))
    return false;
  const int rows = t->all.end_row;
  real *p = spot->p, price = t->plan.price;
  p[SPOT_AMPLITUDE] = t->pulls[at] / REAL_MATH(sqrt)(t->weights[at]);
  p[SPOT_X] = crowd_vertex(t->pulls + at, rows, at / rows, t->all.end_col);
  p[SPOT_Y] = crowd_vertex(t->pulls + at, 1, at % rows, rows);
  p[SPOT_WIDTH] = p[SPOT_HEIGHT] = t->plan.width;
  spot->level = t->background[at];
  for (int k = 0; k < CS_CROWD_TERMS; k++)
    if (k != SPOT_X && k != SPOT_Y)
      p[k] = crowd_clamp(p[k], RL(t->plan.lower[k]), RL(t->plan.upper[k]));
  CROWD_FOR (k, 0, known) price += crowd_surcharge(t, t->spots + k, p);
  return crowd_promises(t->pulls[at], price);
}

CS_INLINE crowd_spot crowd_new_spot(void) {
  crowd_spot spot = {{0}, 0, {0}, 0, CS_FIT_LIMIT, 0, -1, 1};
  return spot;
}

// What is far dimmer than the brightest may be that one's effect on the background, and so can be
// made to `wait`. Returns whether it was.
CROWD_ROUTINE bool crowd_propose(crowd_tile *t, bool wait) {
  const real top = crowd_score(t);
  if (!crowd_promises(top, t->plan.price)) return false;
  const int known = t->count, most = cs_crowd_most_spots(&t->plan);
  const int area = t->all.end_row * t->all.end_col;
  const real least_price = REAL_MATH(fmax)(RL(t->plan.price), wait ? crowd_square(top / 30) : 0);
  int count = known;
  CROWD_ROLLED
  for (int first = 0; first < area; first += CROWD_TEAM) {
    crowd_spot spot = crowd_new_spot();
    spot.origin = first + crowd_member();
    bool proposed =
        spot.origin < area && crowd_make_proposal(t, spot.origin, known, least_price, &spot);
    int place = crowd_place(proposed, &count);
    if (proposed && place < most) t->spots[place] = spot;
  }
  count = crowd_min(count, most);
  crowd_sync();
  CROWD_FOR (k, known, count) {
    CROWD_EACH (term, 0, CS_CROWD_TERMS) t->group.p[0][term] = t->spots[k].p[term];
    if (crowd_leads()) t->group.count = 1, t->count = k + 1;
    crowd_sync();
    crowd_shine(t, &t->group, 1);
  }
  return least_price > t->plan.price;
}

#endif
