// How many spots a tile has. Each round proposes a spot at every peak of the residuals, and fits
// each stale spot with its neighbours. It then drops that spot, or splits it in two, if the
// deviance says so at the price of a spot.
#ifndef CUDASTAT_CROWD_SEARCH_H
#define CUDASTAT_CROWD_SEARCH_H

#include "crowd_background.h"
#include "crowd_propose.h"

// NOLINTBEGIN(clang-analyzer-security.ArrayBound): it cannot follow a group's count
enum { CROWD_ROUNDS = 12, CROWD_ROUGH_STEPS = 12 };
#define CROWD_ROUGH_TOL RL(0.1)
// The background has settled once no cell of it changes by a chi-square of so much.
#define CROWD_DRIFT RL(50)

CS_INLINE bool crowd_overlap(const real *p, const real *q, real widths) {
  return 2 * crowd_distance2(p, q) < widths * widths * (crowd_width2(p) + crowd_width2(q));
}

// Lists in `members` the spots that overlap the one numbered `focus`, and then that one. Room is
// left for a split.
CS_INLINE int crowd_list_members(crowd_tile *t, int focus) {
  const int most = CS_CROWD_GROUP - 2;
  int count = 0;
  CROWD_ROLLED
  for (int attempt = 0; attempt < 12 && (attempt == 0 || count > most); attempt++) {
    count = 0;
    CROWD_ROLLED
    for (int first = 0; first < t->count; first += CROWD_TEAM) {
      int k = first + crowd_member();
      bool near = k < t->count && k != focus &&
                  crowd_overlap(t->spots[k].p, t->spots[focus].p, 4 - RL(0.3) * RL(attempt));
      int place = crowd_place(near, &count);
      if (near && place < most) t->members[place] = k;
    }
    crowd_sync();
  }
  count = crowd_min(count, most);
  if (crowd_leads()) t->members[count] = focus;
  crowd_sync();
  return count + 1;
}

// Makes the group of a spot, and takes its light out of the tile's.
CROWD_ROUTINE void crowd_gather(crowd_tile *t, int focus) {
  crowd_group *g = &t->group;
  const crowd_spot *spot = t->spots + focus;
  const int count = crowd_list_members(t, focus);
  CROWD_EACH (k, 0, count * CS_CROWD_TERMS) {
    const int m = k / CS_CROWD_TERMS, term = k % CS_CROWD_TERMS;
    g->p[m][term] = t->spots[t->members[m]].p[term];
  }
  crowd_sync();
  if (crowd_leads()) {
    g->count = count;
    g->box = crowd_cover(crowd_window(t, spot->p), crowd_least_window(t, spot->p));
    CROWD_FOR (m, 0, count - 1) g->box = crowd_cover(g->box, crowd_window(t, g->p[m]));
    real level = t->background[crowd_pixel_of(t, spot->p)];
    g->least_offset = RL(t->plan.lower[CS_CROWD_BACKGROUND]) - level;
    g->most_offset = RL(t->plan.upper[CS_CROWD_BACKGROUND]) - level;
    g->offset = crowd_clamp(spot->level - level, g->least_offset, g->most_offset);
  }
  crowd_sync();
  crowd_shine(t, g, -1);
}

// Writes a group's spots over those in `members`, and gives the tile their light. After a
// `change`, all that overlap them are stale.
CROWD_ROUTINE void crowd_scatter(crowd_tile *t, const crowd_group *g, bool change) {
  CROWD_EACH (m, 0, g->count) {
    crowd_spot *spot = t->spots + t->members[m];
    for (int term = 0; term < CS_CROWD_TERMS; term++) spot->p[term] = g->p[m][term];
    spot->strength = crowd_strength(t, g, m);
    if (spot->stale || m == g->count - 1)
      spot->level = t->background[crowd_pixel_of(t, spot->p)] + g->offset;
  }
  crowd_sync();
  CROWD_EACH (k, 0, change ? t->count : 0) {
    CROWD_FOR (m, 0, g->count)
      if (crowd_overlap(t->spots[k].p, g->p[m], RL(4.5))) t->spots[k].stale = 1;
  }
  crowd_shine(t, g, 1);
}

CS_INLINE void crowd_remove(crowd_tile *t, int k) {
  crowd_sync();
  if (crowd_leads()) {
    if (t->spots[k].origin >= 0) t->tried[t->spots[k].origin] = 1;
    t->spots[k] = t->spots[--t->count];
  }
  crowd_sync();
}

// The deviance of the group without its last spot, whose light goes to any that is close.
CROWD_ROUTINE real crowd_try_without(crowd_tile *t) {
  crowd_group *v = &t->variant;
  crowd_copy(v, &t->group);
  if (crowd_leads()) {
    const real *gone = v->p[--v->count];
    real *heir = v->p[0];
    CROWD_FOR (m, 1, v->count)
      if (crowd_distance2(v->p[m], gone) < crowd_distance2(heir, gone)) heir = v->p[m];
    if (v->count > 0 && crowd_overlap(heir, gone, RL(2.5))) {
      real light = gone[SPOT_AMPLITUDE] * crowd_width2(gone) / crowd_width2(heir);
      heir[SPOT_AMPLITUDE] += light;
      for (int k = SPOT_X; k <= SPOT_Y; k++)
        heir[k] += (gone[k] - heir[k]) * light / heir[SPOT_AMPLITUDE];
      heir[SPOT_AMPLITUDE] =
          REAL_MATH(fmin)(heir[SPOT_AMPLITUDE], RL(t->plan.upper[SPOT_AMPLITUDE]));
    }
  }
  crowd_sync();
  crowd_fit(t, v, t->plan.growth, CROWD_ROUGH_TOL, CROWD_ROUGH_STEPS);
  return v->deviance;
}

// Two spots that are fitted as one leave it too wide, and its residuals longer one way than the
// other. Returns the chi-square of that, and the vector from the middle to one of the two.
CROWD_ROUTINE real crowd_elongation(const crowd_tile *t, real *along) {
  const crowd_group *g = &t->group;
  const int m = g->count - 1;
  const real *p = g->p[m];
  const crowd_box box = crowd_common(g->box, crowd_window(t, p));
  lanes pulls[2] = {lanes_of(0), lanes_of(0)}, weights[2] = {lanes_of(0), lanes_of(0)};
  CROWD_PIXELS (i, j, box) {
    int at = crowd_at(t, i, j);
    lanes light =
        p[SPOT_AMPLITUDE] * crowd_profile(t, m, 0)[j] * lanes_load(crowd_profile(t, m, 1) + i);
    lanes v = (lanes_from(i) - p[SPOT_Y]) / p[SPOT_HEIGHT];
    real u = (RL(j) - p[SPOT_X]) / p[SPOT_WIDTH];
    lanes shapes[2] = {light * (u * u - v * v), light * 2 * u * v};
    CROWD_EACH_TERM (k, 2) {
      pulls[k] += crowd_within(i, box.end_row, shapes[k] * lanes_load(t->pulls + at));
      weights[k] +=
          crowd_within(i, box.end_row, shapes[k] * shapes[k] * lanes_load(t->weights + at));
    }
  }
  real score = 0, sizes[2];
  CROWD_EACH_TERM (k, 2) {
    real pull = crowd_total(pulls[k]);
    sizes[k] = pull / (crowd_total(weights[k]) + REAL_MIN);
    score += pull * sizes[k];
  }
  sizes[0] += (crowd_square(p[SPOT_WIDTH]) - crowd_square(p[SPOT_HEIGHT])) / (4 * crowd_width2(p));
  const real size = REAL_MATH(sqrt)(crowd_square(sizes[0]) + crowd_square(sizes[1])) + REAL_MIN;
  const real width = REAL_MATH(sqrt)(crowd_width2(p));
  const real length = width * crowd_clamp(2 * REAL_MATH(sqrt)(size), RL(0.3), 1);
  // The axis is at half the angle of `sizes`.
  const real cosine2 = crowd_clamp((1 + sizes[0] / size) / 2, 0, 1);
  along[0] = length * REAL_MATH(sqrt)(cosine2);
  along[1] = REAL_MATH(copysign)(length * REAL_MATH(sqrt)(1 - cosine2), sizes[1]);
  return score + (width > t->plan.width ? crowd_width_penalty(t, width) : 0);
}

// The deviance of the group with its last spot in two halves.
CROWD_ROUTINE real crowd_try_split(crowd_tile *t, const real *along) {
  crowd_group *v = &t->variant;
  crowd_copy(v, &t->group);
  const real *whole = t->group.p[t->group.count - 1];
  CROWD_EACH (half, 0, 2) {
    real *p = v->p[t->group.count - 1 + half], sign = half ? 1 : -1;
    for (int k = 0; k < 2; k++) {
      p[SPOT_X + k] = whole[SPOT_X + k] + sign * along[k];
      p[SPOT_WIDTH + k] = crowd_clamp(t->plan.width, RL(t->plan.lower[SPOT_WIDTH + k]),
                                      RL(t->plan.upper[SPOT_WIDTH + k]));
    }
    p[SPOT_AMPLITUDE] =
        crowd_clamp(whole[SPOT_AMPLITUDE] * crowd_width2(whole) / crowd_width2(p) / 2,
                    RL(t->plan.lower[SPOT_AMPLITUDE]), RL(t->plan.upper[SPOT_AMPLITUDE]));
  }
  if (crowd_leads()) v->count++;
  crowd_sync();
  crowd_fit(t, v, t->plan.growth, CROWD_ROUGH_TOL, CROWD_ROUGH_STEPS);
  return v->deviance;
}

// Notes what the group's fit says of its last spot, which is the one numbered `focus`.
CS_INLINE void crowd_note_fit(crowd_tile *t, int focus) {
  const crowd_group *g = &t->group;
  crowd_spot *spot = t->spots + focus;
  crowd_factor(t, g, 0, true);
  CROWD_EACH (term, 0, crowd_terms(t) + 1) spot->variances[term] = crowd_variance(t, g, term);
  if (crowd_leads()) spot->status = g->status, spot->iterations = g->iterations;
  crowd_sync();
}

// A spot far narrower than a pixel, and than the others, is a hot pixel.
CS_INLINE bool crowd_is_hot(const crowd_tile *t, const real *p) {
  return crowd_width2(p) < crowd_square(REAL_MATH(fmin)(RL(0.45), RL(0.55) * t->plan.width));
}

// Takes the last spot of the group, or the one numbered `focus`, for a pixel to leave out.
CS_INLINE void crowd_leave_out(crowd_tile *t, int focus) {
  crowd_sync();
  if (crowd_leads()) t->noise[crowd_pixel_of(t, t->group.p[--t->group.count])] = RL(INFINITY);
  crowd_sync();
  crowd_scatter(t, &t->group, true);
  crowd_remove(t, focus);
}

// Returns whether the spot was dropped or split.
CS_INLINE bool crowd_reconsider(crowd_tile *t, int focus, bool may_split) {
  crowd_group *g = &t->group;
  const real *p = g->p[g->count - 1];
  if (crowd_is_hot(t, p)) return crowd_leave_out(t, focus), true;
  const real price = crowd_price(t, p, focus), strength = crowd_strength(t, g, g->count - 1);
  const real split_price = RL(1.1) * (price + t->plan.misfit * strength);
  const real variance = t->spots[focus].variances[SPOT_AMPLITUDE];
  real along[2];
  may_split = may_split && t->count < cs_crowd_most_spots(&t->plan) &&
              crowd_elongation(t, along) > RL(0.4) * split_price;
  const bool may_drop = !(variance > 0 && crowd_square(p[SPOT_AMPLITUDE]) > 2 * price * variance);
  if (may_drop && !(crowd_try_without(t) > g->deviance + price)) {
    crowd_scatter(t, &t->variant, t->spots[focus].origin < 0);
    crowd_remove(t, focus);
    return true;
  }
  if (may_split && crowd_try_split(t, along) < g->deviance - split_price) {
    if (crowd_leads()) {
      t->spots[focus].origin = -1;
      t->spots[t->count] = crowd_new_spot();
      t->members[g->count] = t->count++;
    }
    crowd_sync();
    crowd_scatter(t, &t->variant, true);
    return true;
  }
  if (may_drop || may_split) {
    crowd_evaluate(t, g, t->plan.growth);
    crowd_inform(t, g);
  }
  return false;
}

// Whether any of the group has moved enough to matter to its neighbours.
CS_INLINE bool crowd_has_moved(const crowd_tile *t) {
  const crowd_group *g = &t->group;
  real change = 0;
  CROWD_EACH (m, 0, g->count) {
    const real *p = g->p[m], *before = t->spots[t->members[m]].p;
    change +=
        crowd_strength(t, g, m) * (crowd_square(1 - before[SPOT_AMPLITUDE] / p[SPOT_AMPLITUDE]) +
                                   crowd_distance2(p, before) / (2 * crowd_width2(p)));
  }
  return crowd_sum(change) > 16;
}

// A new spot gets a rough fit, and stays stale. The last round settles on what there is.
CROWD_ROUTINE void crowd_refine(crowd_tile *t, int focus, int round) {
  const bool last = round == CROWD_ROUNDS - 1, rough = t->spots[focus].origin >= 0;
  crowd_gather(t, focus);
  crowd_fit(t, &t->group, t->plan.growth, rough ? CROWD_ROUGH_TOL : t->plan.tol,
            rough ? crowd_min(CROWD_ROUGH_STEPS, t->plan.maxit) : t->plan.maxit);
  crowd_note_fit(t, focus);
  if (!last && crowd_reconsider(t, focus, true)) return;
  crowd_scatter(t, &t->group, crowd_has_moved(t));
  if (crowd_leads()) t->spots[focus].origin = -1, t->spots[focus].stale = rough;
  crowd_sync();
}

CROWD_ROUTINE void crowd_refit_unweighted(crowd_tile *t, int focus) {
  crowd_gather(t, focus);
  crowd_fit(t, &t->group, 0, t->plan.tol, t->plan.maxit);
  crowd_note_fit(t, focus);
  crowd_inform_of_noise(t, &t->group);
  real *variances = t->spots[focus].variances;
  CROWD_FOR (term, 0, crowd_terms(t) + 1) {
    real variance = crowd_sandwich(t, &t->group, term);
    if (crowd_leads() && variances[term] <= REAL_MAX) variances[term] = variance;
  }
  crowd_scatter(t, &t->group, false);
}

CS_INLINE void crowd_search(crowd_tile *t) {
  bool changed = true, drifting = false;
  for (int round = 0; round < CROWD_ROUNDS && changed; round++) {
    const bool anew = round < 2 || (drifting && round < CROWD_ROUNDS - 3);
    drifting = anew && crowd_explain_rest(t, round == 0) > CROWD_DRIFT && round > 0;
    const bool waiting =
        round < CROWD_ROUNDS - 2 && crowd_propose(t, round < 2 || (drifting && round < 5));
    CROWD_EACH (k, 0, drifting ? t->count : 0) {
      t->spots[k].stale = 1;
      t->spots[k].level -= crowd_offset(t, t->spots + k);
    }
    crowd_sync();
    // Downwards, as a spot that is dropped gives its place to the last.
    for (int k = t->count - 1; k >= 0; k--)
      if (t->spots[k].stale) crowd_refine(t, k, round);
    real stale = 0;
    CROWD_EACH (k, 0, t->count) stale += RL(t->spots[k].stale);
    changed = crowd_sum(stale) > 0 || waiting || drifting;
  }
  for (int k = 0; t->plan.unweighted && k < t->count; k++) crowd_refit_unweighted(t, k);
}

// NOLINTEND(clang-analyzer-security.ArrayBound)

#endif
