// The interface between the fitting engine and a model. A model defines `struct fit_model`, which
// holds its data, and the functions declared at the end of this file. They are bound at compile
// time, so that a whole fit stays in registers, and a source file therefore holds one model.
//
// That file supplies the types that the engine is compiled for: a `fit_team`, and FIT_MOST, the
// room for parameters. It then calls fit_run().
#ifndef CUDASTAT_FIT_MODEL_H
#define CUDASTAT_FIT_MODEL_H

#include "fit_estimator.h"

#if CS_BITS == 32
#define FIT_VALUE(values, j) ((values).f32[j])
#else
#define FIT_VALUE(values, j) ((values).f64[j])
#endif

typedef struct fit_model fit_model;

typedef struct {
  fit_team team;
  cs_fit_method method;
  const cs_fit_control *control;
  const fit_model *model;
  const real *starts; // this team's row of the fits' own starts
  int64_t start_stride;
} fit_problem;

typedef struct {
  lanes parameters[FIT_MOST];
  fit_survey survey;
  fit_sums sums;                // at the parameters
  lanes scale[FIT_MOST];        // of the damping: the most information that each has had
  lanes damping, penalty;       // the next refusal multiplies the first by the second
  lanes rounding;               // how far rounding alone may move the deviance
  lanes settled;                // iterations that had no more than that to gain
  lanes old_deviance, old_gain; // at the latest review
  lanes iterations;
  lanes status; // 0 while it runs
} fit_state;

CS_INLINE bool fit_is_fixed(const fit_problem *problem, int j) {
  return problem->control->fixed >> j & 1;
}

CS_INLINE lanes fit_clamp(const fit_problem *problem, int j, lanes x) {
  real lower = FIT_VALUE(problem->control->lower, j), upper = FIT_VALUE(problem->control->upper, j);
  return lanes_select(x < lower, lanes_of(lower), lanes_select(x > upper, lanes_of(upper), x));
}

CS_INLINE lanes fit_degrees_of_freedom(const fit_problem *problem, const fit_state *state) {
  real free_count = 0;
  FIT_EACH(j, 0, problem->method.count) free_count += fit_is_fixed(problem, j) ? 0 : 1;
  return state->survey.points - free_count;
}

CS_INLINE void fit_stop(fit_state *state, lanes_mask where, int status) {
  state->status = lanes_select(where & (state->status == 0), lanes_of(RL(status)), state->status);
}

// The CPU has many callers share one copy of the sweep.
#ifdef __CUDACC__
#define FIT_SWEEP CS_INLINE
#else
#define FIT_SWEEP static __attribute__((noinline))
#endif

// Calls fit_visit() for every point, with the model's value and slopes there, between fit_begin()
// and fit_end().
FIT_SWEEP void model_sweep(const fit_problem *problem, fit_task task, const lanes *parameters,
                           const fit_noise *noise, fit_tally *tally);

// Moves the parameters by a step in the coordinates of the slopes.
CS_INLINE void model_advance(const fit_problem *problem, const lanes *from, const lanes *step,
                             lanes *to);

// Fills in the starting parameters that are NaN, if it can.
CS_INLINE void model_start(const fit_problem *problem, fit_state *state);

// Amends the status and the standard errors of a fit that has ended, and returns its size for the
// table. `errors` holds nothing if the method has none.
CS_INLINE lanes model_finish(const fit_problem *problem, fit_state *state, lanes *errors);

#endif
