// Starting values for the curves that can find their own, and further ones for any curve.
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
  fit_totals totals;
  model_sweep(&plain, FIT_SURVEY, parameters, 0, &totals);
  curve.surveys_input = false;

  const fit_survey input = totals.survey;
  lanes given[FIT_MOST], least = lanes_of(REAL_MAX);
  lanes_mask held[FIT_MOST];
  FIT_EACH(j, 0, count) {
    given[j] = parameters[j];
    held[j] = j < curve_linear_count(guess) ? given[j] == given[j] : fit_mask(true);
  }
  FIT_ROLLED
  for (int node = 0; node < curve_grid_size(guess); node++) {
    lanes trial[FIT_MOST], *step = totals.sums.gradient;
    FIT_EACH(j, 0, count) {
      lanes value = fit_given_or(given[j], curve_grid_value(guess, &input, node, j));
      trial[j] = fit_clamp(problem, j, value);
    }
    model_sweep(&plain, FIT_NORMAL, trial, 0, &totals);
    fit_factor(count, &totals.sums.information, held);
    lanes deviance = totals.sums.deviance - fit_solve(count, &totals.sums.information, step);
    FIT_EACH(j, 0, count) {
      parameters[j] = lanes_select(deviance < least, trial[j] + step[j], parameters[j]);
    }
    least = lanes_min(deviance, least);
  }
  // A mean of counts starts above zero, and a proportion also below one.
  FIT_EACH(j, 0, count) {
    if (!fit_is_likelihood(problem->method) || j >= curve_linear_count(guess)) continue;
    lanes share = lanes_min(lanes_max(parameters[j], lanes_of(RL(0.01))), lanes_of(RL(0.99)));
    lanes mean = problem->method.estimator == CS_BINOMIAL
                     ? share
                     : lanes_max(parameters[j], lanes_of(RL(0.1)));
    parameters[j] = fit_given_or(given[j], mean);
  }
}

// Coordinate j of point `number` of Richtmyer's sequence, in [-1, 1).
CS_INLINE real curve_scatter_point(int number, int j) {
  const int primes[CS_FIT_MOST_PARAMETERS] = {2,  3,  5,  7,  11, 13, 17, 19, 23, 29,
                                              31, 37, 41, 43, 47, 53, 59, 61, 67, 71};
  double turns = number * sqrt((double)primes[j]);
  return RL(2 * (turns - floor(turns)) - 1);
}

// Moves `start` to the one of this `number`. Of every four, two range widely: over a parameter's
// bounds if it has both, else by a factor about its start. Two hop from the best fit so far, up and
// down one parameter, for the minima that lie close to it.
CS_INLINE void curve_scatter(const fit_problem *problem, const fit_best *best, int number,
                             lanes *start) {
  const int count = problem->method.count, round = number / 4, turn = number % 4;
  const bool wide = turn < 2;
  const real hop =
      RL(turn == 2 ? 0.2 : -0.2) * REAL_MATH(exp)(RL(1.3) * curve_scatter_point(round + 1, 0));
  const lanes_mask converged = best->status == RL(CS_FIT_CONVERGED);
  const lanes_mask hops = fit_mask(!wide) & converged;
  FIT_EACH(j, 0, count) {
    real u = curve_scatter_point(number, j);
    lanes found = best->parameters[j], centre = fit_given_or(start[j], found);
    lanes size = lanes_select(converged & (found != 0), lanes_abs(found), lanes_of(1));
    lanes distant = lanes_select(centre != 0, centre * REAL_MATH(exp)(2 * u), 2 * u * size);
    lanes lower = fit_lower(problem, j), range = fit_upper(problem, j) - lower;
    distant = lanes_select(fit_is_finite(range), lower + range * ((u + 1) / 2), distant);
    lanes nearby = j == round % count ? found * REAL_MATH(exp)(hop) : found;
    start[j] =
        lanes_select(fit_is_fixed(problem, j), start[j], lanes_select(hops, nearby, distant));
  }
}

#endif
