// The Levenberg-Marquardt iteration, with bounds.
//
// Fits that share a warp or a vector iterate together. One that has ended keeps its state, so a
// result never depends on its neighbours.
#ifndef CUDASTAT_FIT_LEVMAR_H
#define CUDASTAT_FIT_LEVMAR_H

#include "fit_step.h"

enum { FIT_REVIEW_PERIOD = 50 };

// Surveys the data, and readies the fits that are `wanted` to iterate from `start`.
CS_INLINE void fit_prepare(const fit_problem *problem, const lanes *start, lanes_mask wanted,
                           fit_state *state) {
  lanes at[FIT_MOST];
  FIT_EACH(j, 0, problem->method.count) {
    at[j] = fit_clamp(problem, j, start[j]);
    state->parameters[j] = start[j];
    state->scale[j] = lanes_of(0);
  }
  fit_totals totals;
  model_sweep(problem, FIT_SURVEY, at, 0, &totals);
  state->survey = totals.survey;
  fit_begin(problem->method.count, FIT_NORMAL, &totals);
  state->sums = totals.sums;
  state->sums.deviance = state->old_deviance = state->old_gain = lanes_of(REAL_MAX);
  state->damping = lanes_of(RL(1e-3));
  state->penalty = lanes_of(2);
  state->rounding = state->settled = state->iterations = state->status = lanes_of(0);
  lanes_mask too_few = (fit_degrees_of_freedom(problem, state) < 0) | (state->survey.points == 0);
  fit_stop(state, lanes_not(wanted) | too_few | (state->survey.faults > 0), CS_FIT_UNUSABLE);
}

// The deviance that rounding the data and the parameters would make by itself.
CS_INLINE lanes fit_resolution(int count, const fit_state *state) {
  const real error = (CS_BITS == 32 ? 4 : 32) * REAL_EPSILON;
  lanes sum = state->survey.size * (error * error);
  FIT_EACH(j, 0, count) {
    lanes shift = state->parameters[j] * error;
    sum += state->sums.information.at[fit_index(j, j)] * shift * shift;
  }
  return sum;
}

// Parameter evaporation (Transtrum and Sethna): where has one lost nearly all its effect in one
// step? The slopes did not predict that, and such a place is often a plateau with no way back.
CS_INLINE lanes_mask fit_evaporates(int count, const fit_sums *before, const fit_sums *after) {
  lanes_mask lost = fit_mask(false);
  FIT_EACH(j, 0, count) {
    int at = fit_index(j, j);
    lost = lost | (after->information.at[at] < RL(0.01) * before->information.at[at]);
  }
  return lost;
}

// Moves to `trial` where that is `allowed` and its deviance is no worse, and returns where that is.
CS_INLINE lanes_mask fit_accept(int count, const lanes *trial, const fit_sums *found,
                                lanes_mask allowed, fit_state *state) {
  fit_sums *sums = &state->sums;
  lanes total = lanes_of(0);
  FIT_EACH(j, 0, count) total += found->information.at[fit_index(j, j)] + trial[j];
  lanes_mask taken = allowed & (state->status == 0) & fit_is_finite(total) &
                     (found->deviance <= sums->deviance + state->rounding);
  sums->deviance = lanes_select(taken, found->deviance, sums->deviance);
  FIT_EACH(i, 0, fit_entries(count)) {
    sums->information.at[i] =
        lanes_select(taken, found->information.at[i], sums->information.at[i]);
  }
  FIT_EACH(j, 0, count) {
    state->parameters[j] = lanes_select(taken, trial[j], state->parameters[j]);
    sums->gradient[j] = lanes_select(taken, found->gradient[j], sums->gradient[j]);
    state->scale[j] = lanes_max(state->scale[j], sums->information.at[fit_index(j, j)]);
  }
  lanes resolution = fit_resolution(count, state);
  lanes summing = REAL_EPSILON * (4 + lanes_sqrt(state->survey.points)) * sums->deviance;
  state->rounding = resolution + 2 * lanes_sqrt(resolution) * lanes_sqrt(sums->deviance) + summing;
  return taken;
}

// Nielsen's rule, from the share of the predicted gain that a step made.
CS_INLINE void fit_adapt_damping(lanes_mask judged, lanes_mask taken, lanes gained, lanes predicted,
                                 fit_state *state) {
  lanes t = 2 * gained * fit_reciprocal(predicted) - 1;
  t = lanes_select(predicted > state->rounding, lanes_max(t, lanes_of(-1)), lanes_of(1));
  lanes factor = lanes_select(taken, lanes_max(1 - t * t * t, lanes_of(RL(0.1))), state->penalty);
  lanes damping =
      lanes_min(lanes_max(state->damping * factor, lanes_of(RL(1e-30))), lanes_of(RL(1e15)));
  lanes penalty = lanes_select(taken, lanes_of(2), lanes_min(2 * state->penalty, lanes_of(16)));
  state->damping = lanes_select(judged, damping, state->damping);
  state->penalty = lanes_select(judged, penalty, state->penalty);
}

// The parameters that may not move: fixed, or pressed against a bound.
CS_INLINE void fit_find_held(const fit_problem *problem, const fit_state *state, lanes_mask *held) {
  FIT_EACH(j, 0, problem->method.count) {
    lanes x = state->parameters[j], gradient = state->sums.gradient[j];
    held[j] = fit_is_fixed(problem, j) | ((x <= fit_lower(problem, j)) & (gradient < 0)) |
              ((x >= fit_upper(problem, j)) & (gradient > 0));
  }
}

// Ends the fits that an undamped step could not improve, and returns the gain that it predicts. The
// steps that were taken do not count: damping can make them small anywhere.
CS_INLINE lanes fit_test_convergence(const fit_problem *problem, const lanes_mask *held, real tol,
                                     fit_state *state) {
  const int count = problem->method.count;
  // A parameter is lost if its effect has shrunk to rounding, as that of a centre does when the
  // amplitude goes to zero.
  lanes resolution = fit_resolution(count, state), step[FIT_MOST];
  lanes_mask left_out[FIT_MOST];
  FIT_EACH(j, 0, count) {
    lanes information = state->sums.information.at[fit_index(j, j)], x = state->parameters[j];
    left_out[j] = held[j] | ((information * x * x <= resolution) &
                             (information <= REAL_EPSILON * state->scale[j]));
  }
  fit_matrix factors = state->sums.information;
  fit_factor(count, &factors, left_out);
  FIT_EACH(j, 0, count) step[j] = state->sums.gradient[j];
  lanes gain = fit_solve(count, &factors, step);

  lanes freedom = lanes_max(fit_degrees_of_freedom(problem, state), lanes_of(1));
  lanes_mask in_rounding = gain <= state->rounding;
  state->settled += fit_where(in_rounding, lanes_of(1));
  lanes_mask done =
      (gain * freedom <= tol * state->sums.deviance) | (in_rounding & (state->settled >= 3));

  lanes_mask singular = fit_mask(false);
  FIT_EACH(j, 0, count) {
    singular = singular | (lanes_not(held[j]) & (factors.at[fit_index(j, j)] == 0));
  }
  fit_stop(state, done & singular, CS_FIT_SINGULAR);
  fit_stop(state, done, CS_FIT_CONVERGED);
  return gain;
}

// Gives up a fit that has won under a thousandth of a point's variance since the last review, and
// is no nearer to converging. Curves without a signal would otherwise all run to the limit.
CS_INLINE void fit_stop_if_stalled(const fit_problem *problem, lanes gain, fit_state *state) {
  lanes won = (state->old_deviance - state->sums.deviance) * fit_degrees_of_freedom(problem, state);
  lanes_mask idle = (won < RL(1e-3) * state->sums.deviance) & (2 * gain > state->old_gain);
  fit_stop(state, idle, CS_FIT_STALLED);
  state->old_deviance = state->sums.deviance;
  state->old_gain = gain;
}

CS_INLINE void fit_iterate(const fit_problem *problem, fit_limits limits, fit_state *state) {
  const int count = problem->method.count;
  lanes trial[FIT_MOST], predicted = lanes_of(0);
  lanes_mask corrects = fit_mask(false);
  FIT_EACH(j, 0, count) trial[j] = fit_clamp(problem, j, state->parameters[j]);
  for (int iteration = 0;; iteration++) {
    fit_totals totals;
    model_sweep(problem, FIT_NORMAL, trial, 0, &totals);
    lanes gained = state->sums.deviance - totals.sums.deviance;
    lanes_mask allowed = fit_mask(true), held[FIT_MOST];
    if (model_needs_safeguards() && iteration > 0) {
      allowed = lanes_not(fit_evaporates(count, &state->sums, &totals.sums));
      // A step that made under half of its gain is corrected once before it is judged.
      corrects = lanes_not(corrects) & allowed & fit_is_finite(gained) &
                 (gained < RL(0.5) * predicted) & (predicted > state->rounding) &
                 fit_mask(!limits.in_logs);
    }
    lanes_mask taken = fit_accept(count, trial, &totals.sums, allowed & lanes_not(corrects), state);
    if (iteration == 0) {
      fit_stop(state, lanes_not(taken), CS_FIT_UNUSABLE);
    } else {
      fit_adapt_damping(lanes_not(corrects), taken, gained, predicted, state);
      state->iterations += fit_where(state->status == 0, lanes_of(1));
    }
    fit_find_held(problem, state, held);
    lanes gain = fit_test_convergence(problem, held, limits.tol, state);
    fit_stop(state, fit_mask(iteration >= limits.maxit), CS_FIT_LIMIT);
    if (iteration % FIT_REVIEW_PERIOD == 0) fit_stop_if_stalled(problem, gain, state);
    if (!team_any(state->status == 0) || team_is_cancelled(problem->team)) return;
    fit_subproblem next = fit_subproblem_at(count, state, limits.in_logs);
    if (model_needs_safeguards()) fit_relinearise(count, corrects, trial, &totals.sums, &next);
    predicted = lanes_select(corrects, predicted, fit_propose(problem, &next, held, trial));
  }
}

#endif
