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

// The points that a robust fit leaves out: those whose weighted squared residual is over `cut`, and
// those in `fold`, unless that is -1.
typedef struct {
  lanes cut;
  int fold;
} fit_trim;

typedef struct {
  fit_team team;
  cs_fit_method method;
  const cs_fit_control *control;
  const fit_model *model;
  const real *starts; // this team's row of the fits' own starts and bounds
  int64_t start_stride;
  fit_trim trim; // set by fit_run()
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

typedef struct {
  int maxit;
  real tol;
  bool in_logs; // a step multiplies the parameters, and so keeps their signs
} fit_limits;

// One run of the iteration, for the fits that want it. It replaces the best so far where its score
// is below `bar`, and it has converged if it must.
typedef struct {
  int number; // from 0
  lanes start[FIT_MOST], bar;
  lanes_mask wanted, must_converge;
  bool in_logs;
} fit_attempt;

// The score is the deviance, with a robust fit's penalty for its outliers.
typedef struct {
  lanes parameters[FIT_MOST], score, rounding, status;
} fit_best;

CS_INLINE lanes fit_value(const fit_problem *problem, const cs_fit_values *values, bool may_be_own,
                          int j) {
  if (!may_be_own || values->column[j] < 0) return lanes_of(FIT_VALUE(*values, j));
  return team_load(problem->team, problem->starts + values->column[j] * problem->start_stride);
}

CS_INLINE lanes fit_given_start(const fit_problem *problem, int j) {
  return fit_value(problem, &problem->control->start, true, j);
}

CS_INLINE lanes fit_lower(const fit_problem *problem, int j) {
  return fit_value(problem, &problem->control->lower, problem->method.own_bounds, j);
}

CS_INLINE lanes fit_upper(const fit_problem *problem, int j) {
  return fit_value(problem, &problem->control->upper, problem->method.own_bounds, j);
}

CS_INLINE lanes fit_clamp(const fit_problem *problem, int j, lanes x) {
  lanes lower = fit_lower(problem, j), upper = fit_upper(problem, j);
  return lanes_select(x < lower, lower, lanes_select(x > upper, upper, x));
}

CS_INLINE lanes_mask fit_is_fixed(const fit_problem *problem, int j) {
  lanes_mask fixed = fit_mask(problem->control->fixed >> j & 1);
  if (!problem->method.own_bounds) return fixed;
  return fixed | (fit_lower(problem, j) == fit_upper(problem, j));
}

CS_INLINE lanes fit_degrees_of_freedom(const fit_problem *problem, const fit_state *state) {
  lanes free_count = lanes_of(0);
  FIT_EACH(j, 0, problem->method.count)
  free_count += fit_where(lanes_not(fit_is_fixed(problem, j)), lanes_of(1));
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
// and fit_end(). A model that offers robust fits calls fit_trim_point() first.
FIT_SWEEP void model_sweep(const fit_problem *problem, fit_task task, const lanes *parameters,
                           const fit_noise *noise, fit_totals *totals);

// Moves the parameters by a step in the coordinates of the slopes.
CS_INLINE void model_advance(const fit_problem *problem, const lanes *from, const lanes *step,
                             lanes *to);

// Does the iteration need its safeguards against poor starts? Robust fits come with them.
CS_INLINE bool model_needs_safeguards(void);

// Fills in the starting parameters that are NaN, if it can.
CS_INLINE void model_start(const fit_problem *problem, fit_state *state);

// Amends the status and the standard errors of a fit that has ended, and returns its size for the
// table. `errors` holds nothing if the method has none.
CS_INLINE lanes model_finish(const fit_problem *problem, fit_state *state, lanes *errors);

// Is there to be an attempt of this `number`? If so, this fills in the rest of it. `last` is how
// the one before it ended. The answer must be the same for all fits that iterate together.
CS_INLINE bool model_restart(const fit_problem *problem, const fit_state *last,
                             const fit_best *best, fit_attempt *attempt);

#endif
