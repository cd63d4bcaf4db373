// A formula as a model: see fit_model.h. Each back end has its own model_sweep(), as the one runs
// generated code and the other an interpreter.
#ifndef CUDASTAT_FIT_FORMULA_H
#define CUDASTAT_FIT_FORMULA_H

#include "fit_formula_start.h"

CS_INLINE void model_advance(const fit_problem *problem, const lanes *from, const lanes *step,
                             lanes *to) {
  FIT_EACH(j, 0, problem->method.count) to[j] = from[j] + step[j];
}

CS_INLINE void model_start(const fit_problem *problem, fit_state *state) {
  if (problem->model->form.guess != CS_GUESS_NONE) curve_guess_start(problem, state->parameters);
}

CS_INLINE bool model_needs_safeguards(void) { return true; }

// Some curves are the same with the signs of some parameters changed, as when a width is squared.
// This brings back the signs of the start where they give the same deviance.
CS_INLINE void curve_restore_signs(const fit_problem *problem, fit_state *state) {
  lanes *p = state->parameters, mirrored[FIT_MOST], deviance[2];
  lanes_mask changed = fit_mask(false);
  FIT_EACH(j, 0, problem->method.count) {
    lanes_mask flipped = fit_given_start(problem, j) * p[j] < 0;
    mirrored[j] = fit_clamp(problem, j, lanes_select(flipped, -p[j], p[j]));
    changed = changed | flipped;
  }
  if (!team_any(changed)) return;
  CS_UNROLL
  for (int i = 0; i < 2; i++) {
    fit_totals totals;
    model_sweep(problem, FIT_NORMAL, i ? mirrored : p, 0, &totals);
    deviance[i] = totals.sums.deviance;
  }
  lanes_mask same = changed & (lanes_abs(deviance[1] - deviance[0]) <= state->rounding);
  FIT_EACH(j, 0, problem->method.count) p[j] = lanes_select(same, mirrored[j], p[j]);
}

// The size of a curve is the number of its observations.
CS_INLINE lanes model_finish(const fit_problem *problem, fit_state *state, lanes *errors) {
  (void)errors;
  curve_restore_signs(problem, state);
  return state->survey.points;
}

// Every fit tries `nstart` starts. One that has not converged then tries the first again in
// logarithms, which straightens the valleys of products and powers.
CS_INLINE bool model_restart(const fit_problem *problem, const fit_state *last,
                             const fit_best *best, fit_attempt *attempt) {
  (void)last;
  const int spare = attempt->number - problem->control->nstart;
  lanes_mask converged = best->status == RL(CS_FIT_CONVERGED),
             unusable = best->status == RL(CS_FIT_UNUSABLE);
  attempt->must_converge = fit_mask(spare == 0);
  attempt->wanted = fit_mask(spare < 0) | lanes_not(converged | unusable);
  if (spare > 0 || !team_any(attempt->wanted)) return false;
  // Of two that end at the same place, the first stands, unless only the second has converged.
  lanes margin = RL(1e-6) * best->score + 4 * best->rounding;
  attempt->bar =
      best->score + lanes_select(converged, -margin, fit_where(attempt->must_converge, margin));
  attempt->bar = lanes_select(unusable, lanes_of(RL(INFINITY)), attempt->bar);
  attempt->in_logs = spare == 0;
  FIT_EACH(j, 0, problem->method.count) attempt->start[j] = fit_given_start(problem, j);
  if (!attempt->in_logs) curve_scatter(problem, best, attempt->number, attempt->start);
  return true;
}

#endif
