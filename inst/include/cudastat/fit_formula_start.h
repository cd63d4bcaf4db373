// Starting values for the curves that can find their own.
#ifndef CUDASTAT_FIT_FORMULA_START_H
#define CUDASTAT_FIT_FORMULA_START_H

#include "fit_formula_data.h"

// A self-starting curve is linear in its leading parameters. The others are tried on a grid over
// the range of the input.
CS_INLINE int curve_linear_count(cs_curve_guess guess) { return guess == CS_GUESS_FPL ? 2 : 1; }

CS_INLINE int curve_grid_size(cs_curve_guess guess) {
  return guess == CS_GUESS_MICMEN ? 5 : guess == CS_GUESS_FPL ? 10 : 20;
}

CS_INLINE lanes curve_grid_value(cs_curve_guess guess, const fit_survey *input, int node, int j) {
  lanes range = input->high - input->low;
  if (j < curve_linear_count(guess)) return lanes_of(0);
  if (guess == CS_GUESS_MICMEN) return input->high * (RL(1 << 2 * node) / 128);
  if (j == curve_linear_count(guess)) return input->low + range * RL(0.1 + 0.2 * (node % 5));
  // Only the curve with one asymptote needs a negative scale to fall.
  return range * RL((node / 5 % 2 ? 0.05 : 0.15) * (node < 10 ? 1 : -1));
}

// Fills in the parameters that are NaN, with the grid's best by least squares.
CS_INLINE void curve_guess_start(const fit_problem *problem, lanes *parameters) {
  const int count = problem->method.count;
  const cs_curve_guess guess = problem->model->form.guess;
  fit_model curve = *problem->model;
  fit_problem plain = *problem;
  plain.model = &curve;
  plain.method.estimator = CS_LEAST_SQUARES;
  curve.surveys_input = true;
  fit_tally tally;
  model_sweep(&plain, FIT_SURVEY, parameters, 0, &tally);
  curve.surveys_input = false;

  const fit_survey input = tally.survey;
  lanes given[FIT_MOST], least = lanes_of(REAL_MAX);
  lanes_mask held[FIT_MOST];
  FIT_EACH(j, 0, count) {
    given[j] = parameters[j];
    held[j] = j < curve_linear_count(guess) ? given[j] == given[j] : fit_mask(true);
  }
  FIT_ROLLED
  for (int node = 0; node < curve_grid_size(guess); node++) {
    lanes trial[FIT_MOST], *step = tally.sums.gradient;
    FIT_EACH(j, 0, count) {
      lanes value = fit_given_or(given[j], curve_grid_value(guess, &input, node, j));
      trial[j] = fit_clamp(problem, j, value);
    }
    model_sweep(&plain, FIT_NORMAL, trial, 0, &tally);
    fit_factor(count, &tally.sums.information, held);
    lanes deviance = tally.sums.deviance - fit_solve(count, &tally.sums.information, step);
    FIT_EACH(j, 0, count) {
      parameters[j] = lanes_select(deviance < least, trial[j] + step[j], parameters[j]);
    }
    least = lanes_min(deviance, least);
  }
  // A mean of counts starts above zero.
  FIT_EACH(j, 0, count) {
    if (problem->method.estimator == CS_POISSON && j < curve_linear_count(guess))
      parameters[j] = fit_given_or(given[j], lanes_max(parameters[j], lanes_of(RL(0.1))));
  }
}

#endif
