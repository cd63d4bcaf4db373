// What the host tells a batch of fits, on either back end. The fits themselves are in pieces:
//
//   fit_model.h       the interface that a model fills in
//   fit_estimator.h   what one point adds to the sums: least squares or a likelihood
//   fit_step.h        one damped step, within bounds
//   fit_levmar.h      the Levenberg-Marquardt iteration
//   fit_robust.h      the search for outliers
//   fit_errors.h      standard errors
//   fit_run.h         a whole fit, from its start to its row of the table
//   fit_sweep.h       how the host has a card sweep a long curve
//   fit_gauss.h       a model: Gaussian spots (fit_formula.h is the other)
//   a team            the threads or lanes that share a fit: fit_team.cuh, cpu/fit_team.h
#ifndef CUDASTAT_FIT_H
#define CUDASTAT_FIT_H

#include "cudastat/portable.h"

enum { CS_FIT_MOST_PARAMETERS = 20, CS_SPOT_MOST_SIDE = 128 };

// The codes of R's factor.
enum {
  CS_FIT_CONVERGED = 1,
  CS_FIT_LIMIT,
  CS_FIT_SINGULAR,
  CS_FIT_OUTSIDE,
  CS_FIT_UNUSABLE,
  CS_FIT_STALLED
};

typedef enum { CS_LEAST_SQUARES, CS_POISSON, CS_BINOMIAL, CS_ROBUST } cs_fit_estimator;

typedef enum { CS_ERRORS_SANDWICH, CS_ERRORS_MODEL, CS_ERRORS_NONE } cs_fit_errors;

// What a second number beside each observation means. A camera's read variance is added to both
// count and model, which makes their sum nearly Poisson.
typedef enum { CS_EXTRA_NONE, CS_EXTRA_WEIGHT, CS_EXTRA_VARIANCE } cs_fit_extra;

// CUDA code is compiled for each method and each cs_spot_form.
typedef struct {
  int count; // of parameters
  cs_fit_estimator estimator;
  cs_fit_errors errors;
  cs_fit_extra extra;
  bool restarts;   // the model may ask for more starts than the first
  bool own_bounds; // some bounds are in the fits' own rows
} cs_fit_method;

// A number for each parameter. All fits share it, and it is in both precisions so that device code
// need not convert it, unless it has a `column` in the matrix of the fits' own starts and bounds.
typedef struct {
  double f64[CS_FIT_MOST_PARAMETERS];
  float f32[CS_FIT_MOST_PARAMETERS];
  int column[CS_FIT_MOST_PARAMETERS]; // or -1
} cs_fit_values;

typedef struct {
  cs_fit_values lower, upper;
  cs_fit_values start; // NaN leaves it to the model
  uint32_t fixed;      // a bit for each parameter that keeps its start
  int maxit;           // from each start
  int nstart;          // the starts that every fit tries
  double tol; // the squared distance from the optimum, in standard errors, that is close enough
} cs_fit_control;

typedef enum { CS_SPOT_ROUND, CS_SPOT_ELLIPTIC, CS_SPOT_ROTATED } cs_spot_model;

CS_INLINE int cs_spot_parameters(cs_spot_model model) {
  return model == CS_SPOT_ROUND ? 5 : model == CS_SPOT_ELLIPTIC ? 6 : 7;
}

typedef struct {
  cs_spot_model model;
  int rows, cols;
  bool integrate;
  int fold; // the angle is brought into a range of so many quarter turns: 1, 2, or 0 to leave it
} cs_spot_form;

enum { CS_CURVE_MOST_PREDICTORS = 32 };

// The curves that can find their own start. The first predictor is their input, and the parameters
// are in the order of R's self-starting models.
typedef enum { CS_GUESS_NONE, CS_GUESS_LOGISTIC, CS_GUESS_FPL, CS_GUESS_MICMEN } cs_curve_guess;

// A formula's inputs are the parameters, the predictors that all fits share, and each fit's own.
typedef struct {
  int points, shared, own;
  cs_curve_guess guess;
} cs_curve_form;

// What a sweep of long curves is for. Its numbers are in fit_sweep.h.
typedef struct {
  int task, fold;
  bool surveys_input;
  bool is_plain; // by least squares, whatever the fit's estimator
} cs_sweep_kind;

#define CS_QUESTION_SIZE(count) (6 + (count) * ((count) + 2))
#define CS_ANSWER_SIZE(count) (15 + (count) * ((count) + 3) / 2)
enum { CS_ANSWER_EXTREMES = 4, CS_SWEEP_POINTS = 8192 /* for each block */ };

// A table has a row for each fit. Its columns are the parameters, their standard errors if any, and
// then these. The size is a spot's photons, or the number of a curve's observations.
enum { CS_TAIL_SIZE, CS_TAIL_DEVIANCE, CS_TAIL_ITERATIONS, CS_TAIL_STATUS, CS_TAIL_COLUMNS };

CS_INLINE int cs_fit_tail(cs_fit_method method) {
  return method.errors == CS_ERRORS_NONE ? method.count : 2 * method.count;
}

#endif
