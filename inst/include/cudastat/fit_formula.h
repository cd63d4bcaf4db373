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

// The size of a curve is the number of its observations.
CS_INLINE lanes model_finish(const fit_problem *problem, fit_state *state, lanes *errors) {
  (void)problem, (void)errors;
  return state->survey.points;
}

#endif
