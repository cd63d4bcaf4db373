// The whole fit of any model, from its start to its row of the table.
#ifndef CUDASTAT_FIT_RUN_H
#define CUDASTAT_FIT_RUN_H

#include "fit_errors.h"
#include "fit_robust.h"

// Writes this team's row of the table, `where` that is wanted. `errors` is read only if the method
// has them.
CS_INLINE void fit_write(const fit_problem *problem, const fit_state *state, const lanes *errors,
                         lanes size, lanes_mask where, real *row, int64_t stride) {
  const fit_team team = problem->team;
  const int count = problem->method.count;
  lanes_mask unusable = state->status == RL(CS_FIT_UNUSABLE);
  lanes none = lanes_of(RL(NAN));
  FIT_EACH(j, 0, count) {
    team_store(team, where, row + j * stride, lanes_select(unusable, none, state->parameters[j]));
    if (problem->method.errors != CS_ERRORS_NONE)
      team_store(team, where, row + (count + j) * stride, lanes_select(unusable, none, errors[j]));
  }
  real *tail = row + cs_fit_tail(problem->method) * stride;
  team_store(team, where, tail + CS_TAIL_SIZE * stride, size);
  team_store(team, where, tail + CS_TAIL_DEVIANCE * stride,
             lanes_select(unusable, none, state->sums.deviance));
  team_store(team, where, tail + CS_TAIL_ITERATIONS * stride, state->iterations);
  team_store(team, where, tail + CS_TAIL_STATUS * stride, state->status);
}

// Returns the attempt's score, and leaves a robust fit's outliers trimmed in `problem`.
CS_INLINE lanes fit_make_attempt(fit_problem *problem, const fit_attempt *attempt,
                                 fit_state *state) {
  const bool robust = model_needs_safeguards() && problem->method.estimator == CS_ROBUST;
  problem->trim = fit_no_trim();
  fit_prepare(problem, attempt->start, attempt->wanted, state);
  model_start(problem, state);
  robust_choice choice;
  if (robust) robust_search(problem, state, &choice);
  fit_limits limits = {problem->control->maxit, RL(problem->control->tol), attempt->in_logs};
  fit_iterate(problem, limits, state);
  return robust ? robust_conclude(problem, &choice, state) : state->sums.deviance;
}

CS_INLINE void fit_keep(int count, lanes_mask where, const fit_state *state, lanes score,
                        fit_best *best) {
  FIT_EACH(j, 0, count)
  best->parameters[j] = lanes_select(where, state->parameters[j], best->parameters[j]);
  best->score = lanes_select(where, score, best->score);
  best->rounding = lanes_select(where, state->rounding, best->rounding);
  best->status = lanes_select(where, state->status, best->status);
}

// Each attempt that is better than those before it overwrites their row. Returns whether more are
// wanted, which can only be so if the first is made `alone`.
CS_INLINE bool fit_run_attempts(fit_problem *problem, bool alone, real *row, int64_t stride) {
  const int count = problem->method.count;
  fit_attempt attempt = {0, {lanes_of(0)}, lanes_of(0), fit_mask(true), fit_mask(false), false};
  FIT_EACH(j, 0, count) attempt.start[j] = fit_given_start(problem, j);
  fit_best best = {{lanes_of(0)}, lanes_of(0), lanes_of(0), lanes_of(0)};
  for (;;) {
    fit_state state;
    lanes score = fit_make_attempt(problem, &attempt, &state), errors[FIT_MOST];
    fit_standard_errors(problem, &state, errors);
    lanes size = model_finish(problem, &state, errors);
    lanes needed = lanes_select(attempt.must_converge, lanes_of(CS_FIT_CONVERGED), state.status);
    lanes_mask ended_well = (state.status == needed) & (state.status != RL(CS_FIT_UNUSABLE));
    lanes_mask better = fit_mask(attempt.number == 0) | (ended_well & (score < attempt.bar));
    fit_write(problem, &state, errors, size, better, row, stride);
    if (!problem->method.restarts || team_is_cancelled(problem->team)) return false;
    fit_keep(count, better, &state, score, &best);
    attempt.number++;
    if (!model_restart(problem, &state, &best, &attempt)) return false;
    if (alone) return true;
  }
}

CS_INLINE void fit_run(fit_problem *problem, real *row, int64_t stride) {
  fit_run_attempts(problem, false, row, stride);
}

#endif
