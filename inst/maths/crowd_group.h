// The joint fit of a few spots and an offset of the background, with all other light held.
//
// The objective is the quasi-deviance of a variance that grows with the light, which is Poisson's
// for counted photons. Each width adds the penalty of a t distribution about the usual one: a pair
// of spots is then not taken for one wide spot, and a spot that is truly wide can still be so.
#ifndef CUDASTAT_CROWD_GROUP_H
#define CUDASTAT_CROWD_GROUP_H

#include "crowd_tile.h"

#define CROWD_FREEDOM RL(5)

// NOLINTBEGIN(clang-analyzer-security.ArrayBound): it cannot follow a group's count
CS_INLINE int crowd_terms(const crowd_tile *t) { return CROWD_IS_ELLIPTIC(t) ? 5 : 4; }
CS_INLINE int crowd_entry(int i, int j) { return i * (i + 1) / 2 + j; }
CS_INLINE int crowd_row_of(int entry) {
  return (entry > 0) + (entry > 2) + (entry > 5) + (entry > 9) + (entry > 14) + (entry > 20);
}

// A member's values along the columns (axis 0) or rows, followed by their two slopes.
CS_INLINE real *crowd_profile(const crowd_tile *t, int member, int axis) {
  return t->profiles + (member * 2 + axis) * 3 * t->profile_words;
}

// Each profile is 0 past its spot's support.
CROWD_ROUTINE void crowd_make_profiles(const crowd_tile *t, const crowd_group *g, crowd_box box) {
  const int words = t->profile_words, half = (CROWD_TEAM + 1) / 2;
  CROWD_ROLLED
  for (int k = crowd_member() / half; k < 2 * g->count; k += CROWD_TEAM / half) {
    const int axis = k % 2, end = axis ? box.end_row : box.end_col;
    const real *p = g->p[k / 2];
    crowd_box support = crowd_support(t, p);
    real low = RL(axis ? support.row : support.col), per_width = 1 / p[SPOT_WIDTH + axis];
    real high = RL(axis ? support.end_row : support.end_col);
    real *to = crowd_profile(t, k / 2, axis);
    CROWD_ROLLED
    for (int i = (axis ? box.row : box.col) + crowd_member() % half; i < end; i += half * LANES) {
      lanes at = lanes_from(i);
      spot_profile f =
          spot_profile_at(CROWD_INTEGRATES(t), at - p[SPOT_X + axis], lanes_of(per_width));
      lanes_mask lit = (at >= low) & (at < high);
      crowd_store(to + i, 0, LANES, lanes_select(lit, f.value, lanes_of(0)));
      crowd_store(to + words + i, 0, LANES, lanes_select(lit, f.by_centre, lanes_of(0)));
      crowd_store(to + 2 * words + i, 0, LANES, lanes_select(lit, f.by_width, lanes_of(0)));
    }
  }
  crowd_sync();
}

CS_INLINE lanes crowd_group_light(const crowd_tile *t, const crowd_group *g, int row, int col) {
  lanes light = lanes_of(0);
  CROWD_FOR (m, 0, g->count)
    light += g->p[m][SPOT_AMPLITUDE] * crowd_profile(t, m, 0)[col] *
             lanes_load(crowd_profile(t, m, 1) + row);
  return light;
}

// Adds the light of the group's spots to the tile's, or with a `sign` of -1 takes it out.
CROWD_ROUTINE void crowd_shine(crowd_tile *t, const crowd_group *g, real sign) {
  if (g->count == 0) return;
  crowd_box box = crowd_support(t, g->p[0]);
  CROWD_FOR (m, 1, g->count) box = crowd_cover(box, crowd_support(t, g->p[m]));
  crowd_make_profiles(t, g, box);
  CROWD_PIXELS (i, j, box) {
    real *to = t->light + crowd_at(t, i, j);
    crowd_store(to, i, box.end_row, lanes_load(to) + sign * crowd_group_light(t, g, i, j));
  }
  crowd_sync();
}

CS_INLINE lanes crowd_floor(const crowd_tile *t, lanes noise) {
  return lanes_select(noise <= REAL_MAX, lanes_max(RL(0.1) * noise, lanes_of(t->least_noise)),
                      lanes_of(0));
}

// A pixel's quasi-deviance. `change` is that of the variance, from the model's to the photons'.
CS_INLINE lanes crowd_deviance(lanes residual, lanes weight, real growth) {
  lanes change = growth * residual * weight, ratio = 1 + change;
  lanes series = 1 + change * (RL(-1.0 / 3) + change * (RL(1.0 / 6) + change * RL(-0.1)));
  lanes_mask small = lanes_abs(change) < (CS_BITS == 32 ? RL(0.06) : RL(0.002));
  lanes logarithm = lanes_log(lanes_max(lanes_abs(ratio), lanes_of(REAL_MIN)));
  lanes whole = 2 * (ratio * logarithm - change) * fit_reciprocal(change * change);
  return residual * residual * weight * lanes_select(small, series, whole);
}

CS_INLINE real crowd_width_score(const crowd_tile *t, real width) {
  return (width - t->plan.width) / t->plan.spread;
}

CS_INLINE real crowd_width_penalty(const crowd_tile *t, real width) {
  real score = crowd_width_score(t, width);
  return CROWD_FREEDOM * REAL_MATH(log1p)(score * score / CROWD_FREEDOM);
}

// Returns the objective, and leaves the profiles, weights and pulls of the group's box. With a
// `growth` of 0 it is a weighted sum of squares.
CROWD_ROUTINE real crowd_evaluate(crowd_tile *t, const crowd_group *g, real growth) {
  const crowd_box box = g->box;
  crowd_make_profiles(t, g, box);
  const real per_growth = growth > 0 ? 1 / growth : 0;
  lanes sum = lanes_of(0);
  CROWD_PIXELS (i, j, box) {
    int at = crowd_at(t, i, j);
    lanes light = lanes_load(t->light + at) + crowd_group_light(t, g, i, j);
    lanes residual = lanes_load(t->photons + at) - lanes_load(t->background + at) - light;
    residual -= g->offset;
    lanes noise = lanes_load(t->noise + at);
    lanes variance = noise + growth * (lanes_max(light, lanes_of(0)) + g->offset);
    // The variance has a floor, below which the deviance goes on as a square.
    lanes lack = lanes_max(crowd_floor(t, noise) - variance, lanes_of(0));
    lanes weight = crowd_inverse(variance + lack), above = residual - lack * per_growth;
    crowd_store(t->weights + at, i, box.end_row, weight);
    crowd_store(t->pulls + at, i, box.end_row, weight * residual);
    sum += crowd_within(i, box.end_row,
                        crowd_deviance(above, weight, growth) +
                            (residual - above) * (residual + above) * weight);
  }
  real penalties = 0;
  CROWD_EACH (k, 0, g->count * (crowd_terms(t) - 3)) {
    penalties += crowd_width_penalty(t, g->p[k % g->count][SPOT_WIDTH + k / g->count]);
  }
  crowd_sync();
  return crowd_sum(lanes_sum(sum) + penalties);
}

// The slopes of a member's light, but for the amplitude that multiplies all but the first.
CS_INLINE void crowd_slopes(const crowd_tile *t, int member, int row, int col, int terms,
                            lanes *slopes) {
  const int words = t->profile_words;
  const real *across = crowd_profile(t, member, 0) + col, *down = crowd_profile(t, member, 1) + row;
  lanes value = lanes_load(down), by_height = across[0] * lanes_load(down + 2 * words);
  slopes[SPOT_AMPLITUDE] = across[0] * value;
  slopes[SPOT_X] = across[words] * value;
  slopes[SPOT_Y] = across[0] * lanes_load(down + words);
  slopes[SPOT_WIDTH] = across[2 * words] * value + (terms == 4 ? by_height : lanes_of(0));
  slopes[SPOT_HEIGHT] = by_height;
}

CS_INLINE real crowd_factor_of(const real *p, int term, int terms) {
  return term > 0 && term < terms ? p[SPOT_AMPLITUDE] : 1;
}

// A member's own block of the information, with its entries and the slope's, and the offset's. They
// are the products of its slopes, a constant and the residual, packed as a lower triangle.
CS_INLINE void crowd_own_block(crowd_tile *t, const crowd_group *g, int m, int terms) {
  const real *p = g->p[m];
  const bool is_last = m == g->count - 1;
  const crowd_box box = is_last ? g->box : crowd_common(g->box, crowd_support(t, p));
  lanes sums[CROWD_MOST_SUMS] = {lanes_of(0)}, slopes[CS_CROWD_TERMS + 1];
  CROWD_PIXELS (i, j, box) {
    int at = crowd_at(t, i, j);
    lanes weight = crowd_within(i, box.end_row, lanes_load(t->weights + at));
    lanes pull = crowd_within(i, box.end_row, lanes_load(t->pulls + at));
    crowd_slopes(t, m, i, j, terms, slopes);
    slopes[terms] = lanes_of(1);
    CROWD_EACH_TERM (a, terms + 1) {
      lanes weighted = weight * slopes[a];
      CROWD_EACH_TERM (b, a + 1) sums[crowd_entry(a, b)] += weighted * slopes[b];
      sums[crowd_entry(terms + 1, a)] += pull * slopes[a];
    }
  }
  crowd_totals(sums, crowd_entry(terms + 1, terms + 1), t->totals);
  const int offset = g->count * terms;
  CROWD_EACH (k, 0, crowd_entry(terms + 1, terms + 1)) {
    const int a = crowd_row_of(k), b = k - crowd_entry(a, 0);
    if (b == terms && !is_last) continue;
    real sum = t->totals[k] * crowd_factor_of(p, a, terms) * crowd_factor_of(p, b, terms);
    if (b >= SPOT_WIDTH && b < terms && (a == b || a > terms)) {
      real score = crowd_width_score(t, p[b]);
      real weight = 1 / (t->plan.spread * (1 + score * score / CROWD_FREEDOM));
      sum += a == b ? weight / t->plan.spread : -weight * score;
    }
    const int row = a < terms ? m * terms + a : offset, col = b < terms ? m * terms + b : offset;
    *(a > terms ? t->slope + col : t->information + crowd_entry(row, col)) = sum;
  }
}

CS_INLINE void crowd_pair_block(crowd_tile *t, const crowd_group *g, int m, int n, int terms) {
  const crowd_box box =
      crowd_common(g->box, crowd_common(crowd_support(t, g->p[m]), crowd_support(t, g->p[n])));
  lanes sums[CROWD_MOST_SUMS] = {lanes_of(0)};
  CROWD_PIXELS (i, j, box) {
    lanes weight = crowd_within(i, box.end_row, lanes_load(t->weights + crowd_at(t, i, j)));
    lanes of_m[CS_CROWD_TERMS], of_n[CS_CROWD_TERMS];
    crowd_slopes(t, m, i, j, terms, of_m);
    crowd_slopes(t, n, i, j, terms, of_n);
    CROWD_EACH_TERM (a, terms) {
      CROWD_EACH_TERM (b, terms) sums[a * terms + b] += weight * of_m[a] * of_n[b];
    }
  }
  crowd_totals(sums, terms * terms, t->totals);
  CROWD_EACH (k, 0, terms * terms) {
    const int a = k / terms, b = k % terms;
    t->information[crowd_entry(m * terms + a, n * terms + b)] =
        t->totals[k] * crowd_factor_of(g->p[m], a, terms) * crowd_factor_of(g->p[n], b, terms);
  }
}

CS_INLINE void crowd_blocks(crowd_tile *t, const crowd_group *g, int terms) {
  CROWD_FOR (m, 0, g->count) {
    crowd_own_block(t, g, m, terms);
    CROWD_FOR (n, 0, m) crowd_pair_block(t, g, m, n, terms);
  }
}

// The information and the slope, from what crowd_evaluate() left. The offset comes last.
CROWD_ROUTINE void crowd_inform(crowd_tile *t, const crowd_group *g) {
  if (CROWD_IS_ELLIPTIC(t)) crowd_blocks(t, g, 5);
  if (!CROWD_IS_ELLIPTIC(t)) crowd_blocks(t, g, 4);
  if (g->count == 0) {
    const crowd_box box = g->box;
    lanes weights = lanes_of(0), pulls = lanes_of(0);
    CROWD_PIXELS (i, j, box) {
      weights += crowd_within(i, box.end_row, lanes_load(t->weights + crowd_at(t, i, j)));
      pulls += crowd_within(i, box.end_row, lanes_load(t->pulls + crowd_at(t, i, j)));
    }
    real weight = crowd_total(weights), pull = crowd_total(pulls);
    if (crowd_leads()) t->information[0] = weight, t->slope[0] = pull;
  }
  crowd_sync();
}

// Parameter `k` of the group, and its bounds.
CS_INLINE real crowd_parameter(const crowd_tile *t, const crowd_group *g, int k, real *low,
                               real *high) {
  const int terms = crowd_terms(t), term = k % terms;
  if (k == g->count * terms) return *low = g->least_offset, *high = g->most_offset, g->offset;
  *low = term == SPOT_X   ? RL(g->box.col - 1)
         : term == SPOT_Y ? RL(g->box.row - 1)
                          : RL(t->plan.lower[term]);
  *high = term == SPOT_X   ? RL(g->box.end_col)
          : term == SPOT_Y ? RL(g->box.end_row)
                           : RL(t->plan.upper[term]);
  return g->p[k / terms][term];
}

// The damped information as L D L'. A parameter that is held at a bound, or that those before it
// explain to within rounding, gets a pivot of 0 and so drops out of every solution. For `errors`,
// only the fixed ones are held.
CROWD_ROUTINE void crowd_factor(crowd_tile *t, const crowd_group *g, real damping, bool errors) {
  const int count = g->count * crowd_terms(t) + 1;
  CROWD_EACH (k, 0, count) {
    real low, high, value = crowd_parameter(t, g, k, &low, &high);
    bool pressed = t->slope[k] > 0 ? value >= high : value <= low;
    t->pivots[k] = low >= high || (pressed && !errors) ? 0 : 1;
  }
  crowd_sync();
  CROWD_FOR (j, 0, count) {
    const real *of_j = t->factors + crowd_entry(j, 0);
    CROWD_EACH (i, j, count) {
      real *of_i = t->factors + crowd_entry(i, 0);
      real sum = t->information[crowd_entry(i, j)] * (i == j ? 1 + damping : 1);
      CROWD_FOR (k, 0, j) sum -= of_i[k] * t->pivots[k] * of_j[k];
      of_i[j] = sum;
      if (i == j)
        t->pivots[j] =
            sum > 16 * REAL_EPSILON * t->information[crowd_entry(j, j)] ? t->pivots[j] / sum : 0;
    }
    crowd_sync();
  }
}

// Replaces `step` by the solution for it.
CROWD_ROUTINE void crowd_solve(crowd_tile *t, int count) {
  real *x = t->step;
  CROWD_FOR (j, 0, count - 1) {
    real known = x[j] * t->pivots[j];
    CROWD_EACH (i, j + 1, count) x[i] -= t->factors[crowd_entry(i, j)] * known;
    crowd_sync();
  }
  CROWD_ROLLED
  for (int j = count - 1; j > 0; j--) {
    real known = x[j] * t->pivots[j];
    CROWD_EACH (i, 0, j) x[i] -= t->factors[crowd_entry(j, i)] * known;
    crowd_sync();
  }
  CROWD_EACH (i, 0, count) x[i] *= t->pivots[i];
  crowd_sync();
}

typedef int32_t __attribute__((may_alias)) crowd_word;

CS_INLINE void crowd_copy(crowd_group *to, const crowd_group *from) {
  crowd_sync();
  CROWD_EACH (k, 0, (int)(sizeof *to / sizeof(int32_t))) {
    ((crowd_word *)to)[k] = ((const crowd_word *)from)[k];
  }
  crowd_sync();
}

// The trial is the group after `step`, in which no spot moves, fades or swells beyond recognition.
CS_INLINE void crowd_advance(crowd_tile *t, const crowd_group *g) {
  const int terms = crowd_terms(t);
  crowd_copy(&t->trial, g);
  CROWD_EACH (k, 0, g->count * terms + 1) {
    real low, high, from = crowd_parameter(t, g, k, &low, &high), to = from + t->step[k];
    if (k == g->count * terms) {
      t->trial.offset = crowd_clamp(to, low, high);
      continue;
    }
    const int term = k % terms;
    real *p = t->trial.p[k / terms], stride = t->plan.width;
    to = term == SPOT_AMPLITUDE ? REAL_MATH(fmax)(to, from / 4)
         : term < SPOT_WIDTH    ? crowd_clamp(to, from - stride, from + stride)
                                : crowd_clamp(to, from / RL(1.5), from * RL(1.5));
    p[term] = crowd_clamp(to, low, high);
    if (term == SPOT_WIDTH && terms == 4) p[SPOT_HEIGHT] = p[term];
  }
  crowd_sync();
}

CS_INLINE real crowd_strength(const crowd_tile *t, const crowd_group *g, int m) {
  const int k = m * crowd_terms(t);
  return crowd_square(g->p[m][SPOT_AMPLITUDE]) * t->information[crowd_entry(k, k)];
}

// Levenberg-Marquardt, until a step promises less than `tol`. It leaves the information, weights
// and pulls of the result.
CROWD_ROUTINE void crowd_fit(crowd_tile *t, crowd_group *g, real growth, real tol, int maxit) {
  const int count = g->count * crowd_terms(t) + 1;
  real deviance = crowd_evaluate(t, g, growth), damping = 0;
  crowd_inform(t, g);
  int iterations = 0, status = CS_FIT_LIMIT;
  bool accepted = true;
  for (;; iterations++) {
    crowd_factor(t, g, damping, false);
    CROWD_EACH (k, 0, count) t->step[k] = t->slope[k];
    crowd_sync();
    crowd_solve(t, count);
    real promise = 0, rounding = 0;
    CROWD_EACH (k, 0, count) promise += t->step[k] * t->slope[k];
    CROWD_EACH (m, 0, g->count) rounding += crowd_strength(t, g, m);
    promise = crowd_sum(promise);
    rounding = crowd_square(64 * REAL_EPSILON) * crowd_sum(rounding) + 8 * REAL_EPSILON * deviance;
    if (!(promise > tol + rounding)) status = CS_FIT_CONVERGED;
    if (status == CS_FIT_CONVERGED || iterations == maxit) break;
    crowd_advance(t, g);
    real next = crowd_evaluate(t, &t->trial, growth);
    // So near the optimum, rounding says more of the deviance than the step does.
    accepted = next <= deviance + (promise < RL(0.01) ? RL(0.001) : 0);
    bool poor = !(deviance - next > promise / 4) && promise > RL(0.01);
    damping = poor || !accepted ? 10 * damping + RL(1e-3) : damping / 10;
    if (!accepted) continue;
    deviance = next;
    crowd_copy(g, &t->trial);
    crowd_inform(t, g);
  }
  if (!accepted) crowd_evaluate(t, g, growth);
  crowd_sync();
  if (crowd_leads()) g->deviance = deviance, g->status = status, g->iterations = iterations;
  crowd_sync();
}

// The variance of a `term` of the last member, or of the offset: 0 if it is fixed, and infinite if
// it is not determined. They come last, and so need only the corner of the undamped factors.
CS_INLINE real crowd_variance(const crowd_tile *t, const crowd_group *g, int term) {
  const int terms = crowd_terms(t), first = (g->count - 1) * terms;
  real column[CS_CROWD_TERMS + 1] = {0}, variance = 0, low, high;
  CROWD_EACH_TERM (i, CS_CROWD_TERMS + 1) {
    if (i > terms) break;
    real sum = i == term;
    CROWD_EACH_TERM (j, i) sum -= t->factors[crowd_entry(first + i, first + j)] * column[j];
    column[i] = sum * t->pivots[first + i];
    variance += sum * column[i];
  }
  crowd_parameter(t, g, first + term, &low, &high);
  return t->pivots[first + term] > 0 || low >= high ? variance : RL(INFINITY);
}

// After a fit by plain least squares: puts in place of the information the variance of the slope.
CROWD_ROUTINE void crowd_inform_of_noise(crowd_tile *t, const crowd_group *g) {
  const crowd_box box = g->box;
  CROWD_PIXELS (i, j, box) {
    int at = crowd_at(t, i, j);
    lanes weight = lanes_load(t->weights + at);
    lanes light = lanes_load(t->light + at) + crowd_group_light(t, g, i, j);
    weight *= 1 + RL(t->plan.growth) * weight * lanes_max(light + g->offset, lanes_of(0));
    crowd_store(t->weights + at, i, box.end_row, weight);
  }
  crowd_sync();
  crowd_inform(t, g);
}

// The sandwich of that information, for a `term` of the last member or for the offset.
CS_INLINE real crowd_sandwich(crowd_tile *t, const crowd_group *g, int term) {
  const int count = g->count * crowd_terms(t) + 1;
  crowd_sync();
  CROWD_EACH (k, 0, count) t->step[k] = k == count - 1 - crowd_terms(t) + term;
  crowd_sync();
  crowd_solve(t, count);
  real sum = 0;
  CROWD_EACH (i, 0, count) {
    CROWD_FOR (j, 0, i + 1)
      sum += (i == j ? 1 : 2) * t->step[i] * t->information[crowd_entry(i, j)] * t->step[j];
  }
  return crowd_sum(sum);
}

// NOLINTEND(clang-analyzer-security.ArrayBound)

#endif
