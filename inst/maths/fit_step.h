// One damped Gauss-Newton step, within bounds.
#ifndef CUDASTAT_FIT_STEP_H
#define CUDASTAT_FIT_STEP_H

#include "fit_model.h"

// The deviance as a quadratic about `from`, plus `damping` times the square of each move.
typedef struct {
  lanes from[FIT_MOST], damping[FIT_MOST];
  fit_sums sums;
  bool in_logs;
} fit_subproblem;

// Marquardt's scaling, with More's running maximum, would let a parameter of little effect fly off.
// So with safeguards, a move by its own size is damped at least as 100 times the deviance.
CS_INLINE fit_subproblem fit_subproblem_at(int count, const fit_state *state, bool in_logs) {
  fit_subproblem sub;
  sub.sums = state->sums;
  sub.in_logs = in_logs;
  FIT_EACH(j, 0, count) {
    lanes x = sub.from[j] = state->parameters[j];
    lanes scale = in_logs ? sub.sums.information.at[fit_index(j, j)] : state->scale[j];
    if (model_needs_safeguards()) {
      lanes least = 100 * sub.sums.deviance * fit_reciprocal(x * x);
      scale = lanes_max(scale, fit_where(fit_is_finite(least), least));
    }
    sub.damping[j] = state->damping * scale;
  }
  return sub;
}

// Expands the same damped problem about the end of its step, where the sums are `found`. A second
// step from there bends the first along a curved valley, as geodesic acceleration does, but needs
// no second derivatives.
CS_INLINE void fit_relinearise(int count, lanes_mask where, const lanes *end, const fit_sums *found,
                               fit_subproblem *sub) {
  fit_sums *sums = &sub->sums;
  FIT_EACH(j, 0, count) {
    lanes gradient = found->gradient[j] - sub->damping[j] * (end[j] - sub->from[j]);
    sums->gradient[j] = lanes_select(where, gradient, sums->gradient[j]);
    sub->from[j] = lanes_select(where, end[j], sub->from[j]);
  }
  FIT_EACH(i, 0, fit_entries(count)) {
    sums->information.at[i] =
        lanes_select(where, found->information.at[i], sums->information.at[i]);
  }
}

// Completes a step whose `held` parts are given.
CS_INLINE void fit_damped_step(int count, const fit_subproblem *sub, const lanes_mask *held,
                               bool held_move, lanes *step) {
  fit_matrix factors = sub->sums.information;
  lanes rest[FIT_MOST];
  if (held_move) fit_multiply(count, &factors, step, rest);
  FIT_EACH(j, 0, count) {
    rest[j] = held_move ? sub->sums.gradient[j] - rest[j] : sub->sums.gradient[j];
    factors.at[fit_index(j, j)] += sub->damping[j];
  }
  fit_factor(count, &factors, held);
  fit_solve(count, &factors, rest);
  FIT_EACH(j, 0, count) step[j] = lanes_select(held[j], step[j], rest[j]);
}

CS_INLINE void fit_move(const fit_problem *problem, const fit_subproblem *sub, const lanes *step,
                        lanes *to) {
  model_advance(problem, sub->from, step, to);
  if (!model_needs_safeguards() || !sub->in_logs) return;
  FIT_EACH(j, 0, problem->method.count) {
    lanes x = sub->from[j];
    to[j] = lanes_select(x != 0, x * lanes_exp(step[j] / x), to[j]);
  }
}

// Finds the next parameters to try, and returns the gain that they should bring. Those that would
// cross a bound stop at it, and the others are solved for again.
CS_INLINE lanes fit_propose(const fit_problem *problem, const fit_subproblem *sub, lanes_mask *held,
                            lanes *trial) {
  const int count = problem->method.count;
  lanes step[FIT_MOST], moved[FIT_MOST];
  FIT_EACH(j, 0, count) step[j] = lanes_of(0);
  fit_damped_step(count, sub, held, false, step);
  fit_move(problem, sub, step, moved);
  lanes_mask crossed = fit_mask(false);
  FIT_EACH(j, 0, count) {
    trial[j] = lanes_select(held[j], sub->from[j], fit_clamp(problem, j, moved[j]));
    crossed = crossed | (lanes_not(held[j]) & (trial[j] != moved[j]));
  }
  if (lanes_any(crossed)) {
    FIT_EACH(j, 0, count) {
      lanes_mask stops = lanes_not(held[j]) & (trial[j] != moved[j]);
      lanes share = (trial[j] - sub->from[j]) / (moved[j] - sub->from[j]);
      step[j] = fit_where(stops, step[j] * share);
      held[j] = held[j] | stops;
    }
    fit_damped_step(count, sub, held, true, step);
    fit_move(problem, sub, step, moved);
    FIT_EACH(j, 0, count) {
      trial[j] = lanes_select(held[j], trial[j], fit_clamp(problem, j, moved[j]));
    }
  }
  lanes predicted = -fit_quadratic(count, &sub->sums.information, step);
  FIT_EACH(j, 0, count) predicted += 2 * step[j] * sub->sums.gradient[j];
  return predicted;
}

#endif
