// Robust fits. The loss is the squared residual up to a cut, and constant beyond it, so the result
// is least squares on the points that it keeps. Several sets of outliers are tried, and each is
// scored by the sum of squares that is left, times the factor by which chance alone could have
// lowered that.
#ifndef CUDASTAT_FIT_ROBUST_H
#define CUDASTAT_FIT_ROBUST_H

#include "fit_levmar.h"

// Point i is in fold i % ROBUST_FOLDS.
enum { ROBUST_FOLDS = 16, ROBUST_MOST_FOLDED = 128, ROBUST_MOST_CUTS = 40, ROBUST_MAXIT = 50 };

CS_INLINE fit_trim fit_no_trim(void) {
  fit_trim none = {lanes_of(RL(INFINITY)), -1};
  return none;
}

// Makes the point at `place` absent if the fit leaves it out, and adds its part to a robust fit's
// own sums.
CS_INLINE void fit_trim_point(const fit_problem *problem, fit_task task, int place,
                              fit_point *point, fit_totals *totals) {
  if (problem->method.estimator != CS_ROBUST) return;
  const fit_trim trim = problem->trim;
  lanes residual = point->y - point->value, square = point->extra * residual * residual;
  lanes_mask present = fit_is_present(problem->method, point->y, point->extra) &
                       fit_mask(place % ROBUST_FOLDS != trim.fold);
  lanes_mask beyond = present & (square > trim.cut), kept = present & lanes_not(beyond);
  point->y = lanes_select(kept, point->y, lanes_of(RL(NAN)));
  if (task == FIT_NORMAL) totals->sums.deviance += fit_where(beyond, trim.cut);
  if (task == FIT_SURVEY) {
    totals->survey.squares += fit_where(kept, square);
    totals->survey.largest = lanes_max(fit_where(kept, square), totals->survey.largest);
  }
}

typedef struct {
  lanes parameters[FIT_MOST], cut, points, variance, score;
} robust_candidate;

// The estimates are those of the `best` candidate. To drop a sound point costs them little, but
// would make their errors too small, so the noise is that of the one that is `sure` by a stricter
// test.
typedef struct {
  lanes points, freedom; // before any is left out
  robust_candidate best, sure;
} robust_choice;

// Brings the survey up to date, and makes the deviance that of the points that are kept.
CS_INLINE void robust_survey(const fit_problem *problem, fit_state *state) {
  fit_totals totals;
  model_sweep(problem, FIT_SURVEY, state->parameters, 0, &totals);
  lanes_mask unusable = state->status == RL(CS_FIT_UNUSABLE);
  totals.survey.points = lanes_select(unusable, state->survey.points, totals.survey.points);
  state->survey = totals.survey;
  state->sums.deviance = totals.survey.squares;
}

// No less than rounding, which would otherwise make outliers in a perfect fit.
CS_INLINE lanes robust_squares(const fit_problem *problem, const fit_state *state) {
  return state->survey.squares + fit_resolution(problem->method.count, state);
}

CS_INLINE lanes robust_variance(const fit_problem *problem, const fit_state *state) {
  return robust_squares(problem, state) /
         lanes_max(fit_degrees_of_freedom(problem, state), lanes_of(1));
}

// Outliers may take half of the degrees of freedom, and must leave two.
CS_INLINE lanes_mask robust_may_drop(const robust_choice *choice, lanes count) {
  return (count == 0) | ((2 * count <= choice->freedom) & (choice->freedom - count >= 2));
}

// Dropping a point passes the F test if (df - 1/2) log(ratio of the sums of squares) is over z^2,
// by Wallace's approximation. This sums that over the outliers, with a z that allows for the number
// of ways to choose them. A fit that has not converged, such as a step between two doses, needs
// more.
CS_INLINE lanes robust_score(const fit_problem *problem, const robust_choice *choice,
                             const fit_state *state, real strictness) {
  lanes dropped = choice->points - state->survey.points,
        df = lanes_max(choice->freedom - 1, lanes_of(1));
  lanes z2 = 2 * lanes_log(choice->points / dropped + lanes_min(choice->points, lanes_of(40)));
  lanes penalty = fit_where(dropped > 0, strictness * z2 * lanes_log(df / (df - dropped)));
  penalty += fit_where(state->status != RL(CS_FIT_CONVERGED), 6 / df);
  lanes_mask valid = robust_may_drop(choice, dropped) & (state->status != RL(CS_FIT_UNUSABLE));
  return lanes_select(valid, robust_squares(problem, state) * lanes_exp(penalty),
                      lanes_of(RL(INFINITY)));
}

CS_INLINE void robust_keep_better(const fit_problem *problem, const fit_state *state, lanes score,
                                  robust_candidate *best) {
  lanes_mask better = score < best->score * RL(0.999);
  FIT_EACH(j, 0, problem->method.count) {
    best->parameters[j] = lanes_select(better, state->parameters[j], best->parameters[j]);
  }
  best->cut = lanes_select(better, problem->trim.cut, best->cut);
  best->points = lanes_select(better, state->survey.points, best->points);
  best->variance = lanes_select(better, robust_variance(problem, state), best->variance);
  best->score = lanes_select(better, score, best->score);
}

CS_INLINE void robust_consider(const fit_problem *problem, const fit_state *state,
                               robust_choice *choice) {
  robust_keep_better(problem, state, robust_score(problem, choice, state, 1), &choice->best);
  robust_keep_better(problem, state, robust_score(problem, choice, state, 2), &choice->sure);
}

// A rough fit, which is enough for a score.
CS_INLINE void robust_try(const fit_problem *problem, fit_state *state) {
  fit_limits limits = {(int)cs_min(problem->control->maxit, ROBUST_MAXIT), RL(1e-3), false};
  fit_iterate(problem, limits, state);
  robust_survey(problem, state);
}

// Sigma clipping about the start, for the points that are so wild that they would wreck any fit.
CS_INLINE void robust_clip(fit_problem *problem, const lanes *start, fit_state *state) {
  FIT_ROLLED
  for (int round = 0; round < 4; round++) {
    fit_prepare(problem, start, fit_mask(true), state);
    problem->trim.cut = 4 * robust_variance(problem, state);
  }
}

// An outlier with leverage hides by bending the curve. So the fit is made with all points, without
// each fold in turn, and without the wildest. Each is a candidate for the `seed` of the cuts,
// judged leniently, as one outlier may mask another.
CS_INLINE void robust_find_seed(fit_problem *problem, const lanes *start, lanes_mask wanted,
                                robust_choice *choice, robust_candidate *seed) {
  FIT_ROLLED
  for (int fold = -1; fold <= ROBUST_FOLDS && !team_is_cancelled(problem->team); fold++) {
    const bool folds = fold >= 0 && fold < ROBUST_FOLDS;
    lanes_mask tried = wanted & (fit_mask(!folds) | (choice->points <= RL(ROBUST_MOST_FOLDED)));
    if (!team_any(tried)) continue;
    fit_state state;
    problem->trim = fit_no_trim();
    if (folds) problem->trim.fold = fold;
    if (fold == ROBUST_FOLDS) robust_clip(problem, start, &state);
    fit_prepare(problem, start, tried, &state);
    if (fold >= 0) fit_stop(&state, state.survey.points == choice->points, CS_FIT_UNUSABLE);
    if (!team_any(state.status == 0)) continue;
    robust_try(problem, &state);
    robust_keep_better(problem, &state, robust_score(problem, choice, &state, RL(0.5)), seed);
    if (fold < 0) robust_consider(problem, &state, choice);
  }
}

// From the seed, lowers the cut so that each fit drops more points than the last.
CS_INLINE void robust_descend(fit_problem *problem, robust_choice *choice,
                              const robust_candidate *seed) {
  lanes_mask going = seed->score < RL(INFINITY);
  fit_state state;
  FIT_EACH(j, 0, problem->method.count) state.parameters[j] = seed->parameters[j];
  problem->trim = fit_no_trim();
  problem->trim.cut = 12 * seed->variance;
  FIT_ROLLED
  for (int step = 0;
       step < ROBUST_MOST_CUTS && team_any(going) && !team_is_cancelled(problem->team); step++) {
    fit_prepare(problem, state.parameters, going, &state);
    robust_try(problem, &state);
    robust_consider(problem, &state, choice);
    going = (state.status != RL(CS_FIT_UNUSABLE)) &
            robust_may_drop(choice, choice->points - state.survey.points + 1);
    lanes gentle = lanes_min(RL(0.99) * state.survey.largest, RL(0.5) * problem->trim.cut);
    problem->trim.cut = lanes_min(gentle, 12 * robust_variance(problem, &state));
  }
}

// Chooses the problem's cut, and readies `state`, which holds the start, for the last fit. A point
// within three standard deviations is never an outlier.
CS_INLINE void robust_search(fit_problem *problem, fit_state *state, robust_choice *choice) {
  const lanes_mask wanted = state->status == 0;
  robust_candidate seed;
  FIT_EACH(j, 0, problem->method.count) seed.parameters[j] = state->parameters[j];
  seed.cut = seed.variance = seed.score = lanes_of(RL(INFINITY));
  seed.points = lanes_of(0);
  choice->points = state->survey.points;
  choice->freedom = fit_degrees_of_freedom(problem, state);
  choice->best = choice->sure = seed;
  robust_find_seed(problem, state->parameters, wanted, choice, &seed);
  robust_descend(problem, choice, &seed);
  problem->trim = fit_no_trim();
  problem->trim.cut = lanes_max(choice->best.cut, 9 * choice->best.variance);
  fit_prepare(problem, choice->best.parameters, wanted, state);
}

// Makes the deviance the noise's variance times the degrees of freedom, and returns the fit's
// score.
CS_INLINE lanes robust_conclude(const fit_problem *problem, const robust_choice *choice,
                                fit_state *state) {
  robust_survey(problem, state);
  lanes doubted = choice->sure.variance * fit_degrees_of_freedom(problem, state);
  state->sums.deviance =
      lanes_select(choice->sure.points > state->survey.points, doubted, state->sums.deviance);
  return lanes_min(robust_score(problem, choice, state, 1), lanes_of(REAL_MAX));
}

#endif
