// The whole fit of any model, from its start to its row of the table.
#ifndef CUDASTAT_FIT_RUN_H
#define CUDASTAT_FIT_RUN_H

#include "fit_errors.h"
#include "fit_levmar.h"

// Writes this team's row of the table. `errors` is read only if the method has them.
CS_INLINE void fit_write(const fit_problem *problem, const fit_state *state, const lanes *errors,
                         lanes size, real *row, int64_t stride) {
  const fit_team team = problem->team;
  const int count = problem->method.count;
  lanes_mask unusable = state->status == RL(CS_FIT_UNUSABLE);
  lanes none = lanes_of(RL(NAN));
  FIT_EACH(j, 0, count) {
    team_store(team, row + j * stride, lanes_select(unusable, none, state->parameters[j]));
    if (problem->method.errors != CS_ERRORS_NONE)
      team_store(team, row + (count + j) * stride, lanes_select(unusable, none, errors[j]));
  }
  real *tail = row + cs_fit_tail(problem->method) * stride;
  team_store(team, tail + CS_TAIL_SIZE * stride, size);
  team_store(team, tail + CS_TAIL_DEVIANCE * stride,
             lanes_select(unusable, none, state->sums.deviance));
  team_store(team, tail + CS_TAIL_ITERATIONS * stride, state->iterations);
  team_store(team, tail + CS_TAIL_STATUS * stride, state->status);
}

CS_INLINE void fit_run(const fit_problem *problem, real *row, int64_t stride) {
  fit_state state;
  fit_prepare(problem, &state);
  model_start(problem, &state);
  fit_iterate(problem, &state);
  lanes errors[FIT_MOST];
  fit_standard_errors(problem, &state, errors);
  lanes size = model_finish(problem, &state, errors);
  fit_write(problem, &state, errors, size, row, stride);
}

#endif
