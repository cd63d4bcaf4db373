// Each lane of a vector fits a spot of its own.
#include "cpu/fit_gauss.h"
#include "cpu/fit_team.h"

#define FIT_MOST 7
#define SPOT_MOST_ROWS CS_SPOT_MOST_SIDE
#define FIT_EACH_HOT                                                                               \
  CS_UNROLL                                                                                        \
  FIT_EACH
#include "maths/fit_gauss.h"
#include "maths/fit_run.h"

// Nearly all the time goes to sweeps, so each is compiled for a constant model and task, and those
// of the search for a constant estimator.
CS_INLINE void sweep_as(cs_spot_model model, fit_task task, cs_fit_estimator estimator,
                        const fit_problem *problem, const lanes *parameters, const fit_noise *noise,
                        fit_totals *totals) {
  fit_model spot = *problem->model;
  spot.form.model = model;
  fit_problem known = *problem;
  known.model = &spot;
  known.team.shared = false;
  known.method.count = cs_spot_parameters(model);
  known.method.estimator = estimator == CS_POISSON ? CS_POISSON : CS_LEAST_SQUARES;
  fit_totals own;
  spot_sweep(&known, task, parameters, noise, &own);
  if (task == FIT_NOISE) {
    memcpy(totals->moments, own.moments, sizeof own.moments);
  } else {
    totals->sums = own.sums;
    totals->highest_signal = own.highest_signal;
  }
}

CS_INLINE void sweep_model(cs_spot_model model, const fit_problem *problem, fit_task task,
                           const lanes *parameters, const fit_noise *noise, fit_totals *totals) {
  if (task == FIT_SANDWICH) {
    sweep_as(model, FIT_SANDWICH, problem->method.estimator, problem, parameters, noise, totals);
  } else if (task == FIT_NOISE) {
    sweep_as(model, FIT_NOISE, problem->method.estimator, problem, parameters, noise, totals);
  } else if (problem->method.estimator == CS_POISSON) {
    sweep_as(model, FIT_NORMAL, CS_POISSON, problem, parameters, noise, totals);
  } else {
    sweep_as(model, FIT_NORMAL, CS_LEAST_SQUARES, problem, parameters, noise, totals);
  }
}

static void survey(const fit_problem *problem, fit_totals *totals) {
  fit_point point = {0};
  fit_begin(0, FIT_SURVEY, totals);
  for (int at = 0; at < problem->model->form.rows * problem->model->form.cols; at++) {
    spot_read(problem, at, 0, &point);
    fit_visit(problem->method, FIT_SURVEY, NULL, &point, totals);
  }
}

FIT_SWEEP void model_sweep(const fit_problem *problem, fit_task task, const lanes *parameters,
                           const fit_noise *noise, fit_totals *totals) {
  if (task == FIT_SURVEY) {
    survey(problem, totals);
  } else if (problem->model->form.model == CS_SPOT_ROUND) {
    sweep_model(CS_SPOT_ROUND, problem, task, parameters, noise, totals);
  } else if (problem->model->form.model == CS_SPOT_ELLIPTIC) {
    sweep_model(CS_SPOT_ELLIPTIC, problem, task, parameters, noise, totals);
  } else {
    sweep_model(CS_SPOT_ROTATED, problem, task, parameters, noise, totals);
  }
}

static void interleave(lanes *to, cs_array images, int64_t first, int fits) {
  for (int lane = 0; lane < LANES; lane++) {
    int64_t image = images.cols == 1 ? 0 : first + cs_min(lane, fits - 1);
    const real *from = (const real *)images.data.raw + image * images.stride;
    for (int64_t at = 0; at < images.rows; at++) ((real *)to)[at * LANES + lane] = from[at];
  }
}

static void fit(const cs_fit_options *options, cs_spot_form form, const cs_spots *spots,
                cs_array table, int64_t first, cs_pointer room) {
  fit_team team = {.fits = (int)cs_min(LANES, table.rows - first)};
  lanes *pixels = room.raw, *extras = pixels + spots->pixels.rows;
  interleave(pixels, spots->pixels, first, team.fits);
  if (spots->extras.data.raw) interleave(extras, spots->extras, first, team.fits);
  const real *starts = spots->starts.data.raw;
  fit_model spot = {form, pixels, extras};
  fit_problem problem = {.team = team,
                         .method = options->method,
                         .control = &options->control,
                         .model = &spot,
                         .starts = starts ? starts + first : NULL,
                         .start_stride = spots->starts.stride};
  fit_run(&problem, (real *)table.data.raw + first, table.stride);
}

const cs_spot_loops CS_VARIANT(cs_spot) = {.width = LANES, .fit = fit};
