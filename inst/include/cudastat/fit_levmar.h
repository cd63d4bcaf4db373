// The Levenberg-Marquardt iteration, with bounds.
//
// Fits that share a warp or a vector iterate together. One that has ended keeps its state, so a
// result never depends on its neighbours.
#ifndef CUDASTAT_FIT_LEVMAR_H
#define CUDASTAT_FIT_LEVMAR_H

#include "fit_model.h"

enum { FIT_REVIEW_PERIOD = 50 };

// Reads the starts and surveys the data.
CS_INLINE void fit_prepare(const fit_problem *problem, fit_state *state) {
  FIT_EACH(j, 0, problem->method.count) {
    int column = problem->control->start_column[j];
    state->parameters[j] =
        column < 0 ? lanes_of(FIT_VALUE(problem->control->start, j))
                   : team_load(problem->team, problem->starts + column * problem->start_stride);
    state->scale[j] = lanes_of(0);
  }
  const lanes origin[FIT_MOST] = {lanes_of(0)};
  fit_tally tally;
  model_sweep(problem, FIT_SURVEY, origin, 0, &tally);
  state->survey = tally.survey;
  fit_begin(problem->method.count, FIT_NORMAL, &tally);
  state->sums = tally.sums;
  state->sums.deviance = state->old_deviance = state->old_gain = lanes_of(REAL_MAX);
  state->damping = lanes_of(RL(1e-3));
  state->penalty = lanes_of(2);
  state->rounding = state->settled = state->iterations = state->status = lanes_of(0);
  lanes_mask too_few = (fit_degrees_of_freedom(problem, state) < 0) | (state->survey.points == 0);
  fit_stop(state, too_few | (state->survey.faults > 0), CS_FIT_UNUSABLE);
}

// The deviance that a relative error of 1 in the data and in each parameter would make, times the
// square of the relative error that there is.
CS_INLINE lanes fit_resolution(int count, const fit_state *state) {
  const real error = (CS_BITS == 32 ? 4 : 32) * REAL_EPSILON;
  lanes sum = state->survey.size * (error * error);
  FIT_EACH(j, 0, count) {
    lanes shift = state->parameters[j] * error;
    sum += state->sums.information.at[fit_index(j, j)] * shift * shift;
  }
  return sum;
}

// Moves to `trial` where its deviance is no worse, and returns where that is.
CS_INLINE lanes_mask fit_accept(int count, const lanes *trial, const fit_sums *found,
                                fit_state *state) {
  fit_sums *sums = &state->sums;
  lanes total = lanes_of(0);
  FIT_EACH(j, 0, count) total += found->information.at[fit_index(j, j)] + trial[j];
  lanes_mask taken = (state->status == 0) & fit_is_finite(total) &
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
CS_INLINE void fit_adapt_damping(lanes_mask taken, lanes gained, lanes predicted,
                                 fit_state *state) {
  lanes t = 2 * gained * fit_reciprocal(predicted) - 1;
  t = lanes_select(predicted > state->rounding, lanes_max(t, lanes_of(-1)), lanes_of(1));
  lanes factor = lanes_select(taken, lanes_max(1 - t * t * t, lanes_of(RL(0.1))), state->penalty);
  state->damping =
      lanes_min(lanes_max(state->damping * factor, lanes_of(RL(1e-30))), lanes_of(RL(1e15)));
  state->penalty = lanes_select(taken, lanes_of(2), lanes_min(2 * state->penalty, lanes_of(16)));
}

// The parameters that may not move: fixed, or pressed against a bound.
CS_INLINE void fit_find_held(const fit_problem *problem, const fit_state *state, lanes_mask *held) {
  FIT_EACH(j, 0, problem->method.count) {
    lanes x = state->parameters[j], gradient = state->sums.gradient[j];
    held[j] = fit_mask(fit_is_fixed(problem, j)) |
              ((x <= FIT_VALUE(problem->control->lower, j)) & (gradient < 0)) |
              ((x >= FIT_VALUE(problem->control->upper, j)) & (gradient > 0));
  }
}

// Ends the fits that an undamped step could not improve, and returns the gain that it predicts. The
// steps that were taken do not count: damping can make them small anywhere.
CS_INLINE lanes fit_judge(const fit_problem *problem, const lanes_mask *held, fit_state *state) {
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
  lanes_mask done = (gain * freedom <= RL(problem->control->tol) * state->sums.deviance) |
                    (in_rounding & (state->settled >= 3));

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
CS_INLINE void fit_review(const fit_problem *problem, lanes gain, fit_state *state) {
  lanes won = (state->old_deviance - state->sums.deviance) * fit_degrees_of_freedom(problem, state);
  lanes_mask idle = (won < RL(1e-3) * state->sums.deviance) & (2 * gain > state->old_gain);
  fit_stop(state, idle, CS_FIT_STALLED);
  state->old_deviance = state->sums.deviance;
  state->old_gain = gain;
}

// Completes a damped step whose `held` parts are given.
CS_INLINE void fit_damped_step(int count, const fit_state *state, const lanes_mask *held,
                               bool held_move, lanes *step) {
  fit_matrix factors = state->sums.information;
  lanes rest[FIT_MOST];
  if (held_move) fit_multiply(count, &factors, step, rest);
  FIT_EACH(j, 0, count) {
    rest[j] = held_move ? state->sums.gradient[j] - rest[j] : state->sums.gradient[j];
    factors.at[fit_index(j, j)] += state->damping * state->scale[j];
  }
  fit_factor(count, &factors, held);
  fit_solve(count, &factors, rest);
  FIT_EACH(j, 0, count) step[j] = lanes_select(held[j], step[j], rest[j]);
}

// Finds the next parameters to try, and returns the gain that they should bring. Those that would
// cross a bound stop at it, and the others are solved for again.
CS_INLINE lanes fit_propose(const fit_problem *problem, const fit_state *state, lanes_mask *held,
                            lanes *trial) {
  const int count = problem->method.count;
  lanes step[FIT_MOST], moved[FIT_MOST];
  FIT_EACH(j, 0, count) step[j] = lanes_of(0);
  fit_damped_step(count, state, held, false, step);
  model_advance(problem, state->parameters, step, moved);
  lanes_mask crossed = fit_mask(false);
  FIT_EACH(j, 0, count) {
    trial[j] = lanes_select(held[j], state->parameters[j], fit_clamp(problem, j, moved[j]));
    crossed = crossed | (lanes_not(held[j]) & (trial[j] != moved[j]));
  }
  if (lanes_any(crossed)) {
    FIT_EACH(j, 0, count) {
      lanes_mask stops = lanes_not(held[j]) & (trial[j] != moved[j]);
      lanes share = (trial[j] - state->parameters[j]) / (moved[j] - state->parameters[j]);
      step[j] = fit_where(stops, step[j] * share);
      held[j] = held[j] | stops;
    }
    fit_damped_step(count, state, held, true, step);
    model_advance(problem, state->parameters, step, moved);
    FIT_EACH(j, 0, count) {
      trial[j] = lanes_select(held[j], trial[j], fit_clamp(problem, j, moved[j]));
    }
  }
  lanes predicted = -fit_quadratic(count, &state->sums.information, step);
  FIT_EACH(j, 0, count) predicted += 2 * step[j] * state->sums.gradient[j];
  return predicted;
}

CS_INLINE void fit_iterate(const fit_problem *problem, fit_state *state) {
  const int count = problem->method.count;
  lanes trial[FIT_MOST], predicted = lanes_of(0);
  FIT_EACH(j, 0, count) trial[j] = fit_clamp(problem, j, state->parameters[j]);
  for (int iteration = 0;; iteration++) {
    fit_tally tally;
    model_sweep(problem, FIT_NORMAL, trial, 0, &tally);
    lanes gained = state->sums.deviance - tally.sums.deviance;
    lanes_mask taken = fit_accept(count, trial, &tally.sums, state), held[FIT_MOST];
    if (iteration == 0) {
      fit_stop(state, lanes_not(taken), CS_FIT_UNUSABLE);
    } else {
      fit_adapt_damping(taken, gained, predicted, state);
      state->iterations += fit_where(state->status == 0, lanes_of(1));
    }
    fit_find_held(problem, state, held);
    lanes gain = fit_judge(problem, held, state);
    fit_stop(state, fit_mask(iteration >= problem->control->maxit), CS_FIT_LIMIT);
    if (iteration % FIT_REVIEW_PERIOD == 0) fit_review(problem, gain, state);
    if (!team_any(state->status == 0) || team_is_cancelled(problem->team)) return;
    predicted = fit_propose(problem, state, held, trial);
  }
}

#endif
