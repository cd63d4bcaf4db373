// Standard errors of a finished fit: 0 for a fixed parameter, and infinite for one that the data do
// not determine.
#ifndef CUDASTAT_FIT_ERRORS_H
#define CUDASTAT_FIT_ERRORS_H

#include "fit_model.h"

CS_INLINE void fit_invert_information(const fit_problem *problem, const fit_state *state,
                                      fit_matrix *inverse) {
  const int count = problem->method.count;
  fit_matrix factors = state->sums.information;
  lanes_mask fixed[FIT_MOST];
  FIT_EACH(j, 0, count) fixed[j] = fit_is_fixed(problem, j);
  fit_factor(count, &factors, fixed);
  FIT_EACH(i, 0, count) {
    lanes column[FIT_MOST];
    FIT_EACH(j, 0, count) column[j] = lanes_of(i == j);
    fit_solve(count, &factors, column);
    FIT_EACH(j, 0, i + 1) inverse->at[fit_index(i, j)] = column[j];
  }
}

// Fills in `of_growth`, and scales the signal to a mean of 1.
CS_INLINE void fit_make_sandwich(const fit_problem *problem, const fit_state *state,
                                 fit_noise *noise) {
  const int count = problem->method.count;
  noise->low = state->survey.low;
  noise->per_signal = 1 / lanes_max(state->survey.high - noise->low, lanes_of(REAL_MIN));
  fit_totals totals;
  model_sweep(problem, FIT_SANDWICH, state->parameters, noise, &totals);
  lanes per_mean = fit_where(totals.sums.deviance > 0, state->survey.points / totals.sums.deviance);
  noise->per_signal *= per_mean;
  noise->highest = lanes_max(totals.highest_signal * per_mean, lanes_of(1));
  FIT_EACH(i, 0, count) {
    lanes bread[FIT_MOST], half[FIT_MOST], whole[FIT_MOST];
    FIT_EACH(j, 0, count) bread[j] = noise->of_constant.at[fit_index(i, j)];
    fit_multiply(count, &totals.sums.information, bread, half);
    fit_multiply(count, &noise->of_constant, half, whole);
    FIT_EACH(j, 0, i + 1) noise->of_growth.at[fit_index(i, j)] = whole[j] * per_mean;
  }
}

// Solves the regression for the two terms of the variance, and keeps it positive.
CS_INLINE void fit_update_noise(const lanes *m, fit_noise *noise) {
  lanes determinant = m[FIT_CC] * m[FIT_GG] - m[FIT_CG] * m[FIT_CG];
  lanes growth = (m[FIT_CC] * m[FIT_GR] - m[FIT_CG] * m[FIT_CR]) / determinant;
  // The least growth leaves a tenth of the constant at the highest signal.
  lanes share = RL(-0.9) / noise->highest;
  lanes least = share * m[FIT_CR] / (m[FIT_CC] + share * m[FIT_CG]);
  growth = lanes_min(lanes_max(growth, least), m[FIT_GR] / m[FIT_GG]);
  noise->growth = fit_where(determinant > RL(1e-4) * m[FIT_CC] * m[FIT_GG], growth);
  noise->constant = lanes_max((m[FIT_CR] - m[FIT_CG] * noise->growth) / m[FIT_CC], lanes_of(0));
}

// The parameters' variances, in units of the mean squared residual, when the noise is a constant
// plus a multiple of the signal. Both terms come from this fit's own residuals, and few of those
// lie where the signal is high. So each variance is widened as Student's t would widen its 95%
// interval, on Satterthwaite's degrees of freedom.
CS_INLINE void fit_sandwich_variances(const fit_problem *problem, const fit_state *state,
                                      lanes unit, fit_noise *noise, lanes *variances) {
  fit_make_sandwich(problem, state, noise);
  noise->per_unit = 1 / lanes_max(unit, lanes_of(REAL_MIN));
  noise->constant = noise->growth = lanes_of(RL(0.5));
  fit_totals totals;
  for (int round = 0; round < 2; round++) {
    model_sweep(problem, FIT_NOISE, state->parameters, noise, &totals);
    fit_update_noise(totals.moments, noise);
  }
  const lanes *m = totals.moments;
  lanes determinant = m[FIT_CC] * m[FIT_GG] - m[FIT_CG] * m[FIT_CG];
  FIT_EACH(j, 0, problem->method.count) {
    lanes of_constant = noise->of_constant.at[fit_index(j, j)];
    lanes ratio = noise->of_growth.at[fit_index(j, j)] / of_constant;
    lanes level = noise->constant + noise->growth * ratio;
    lanes spread = (m[FIT_GG] - 2 * ratio * m[FIT_CG] + ratio * ratio * m[FIT_CC]) / determinant;
    lanes per_freedom = lanes_min(lanes_max(spread / (level * level), lanes_of(0)), lanes_of(1));
    lanes widening = 1 + RL(1.21) * per_freedom;
    variances[j] = of_constant * level * widening * widening;
  }
}

CS_INLINE void fit_standard_errors(const fit_problem *problem, const fit_state *state,
                                   lanes *errors) {
  const cs_fit_method method = problem->method;
  if (method.errors == CS_ERRORS_NONE) return;
  fit_noise noise;
  fit_invert_information(problem, state, &noise.of_constant);
  FIT_EACH(j, 0, method.count) errors[j] = noise.of_constant.at[fit_index(j, j)];
  lanes unit = lanes_of(1);
  if (!fit_is_likelihood(method) || method.errors == CS_ERRORS_SANDWICH) {
    lanes freedom = fit_degrees_of_freedom(problem, state);
    unit = lanes_select(freedom > 0, state->sums.deviance / freedom, lanes_of(RL(NAN)));
    if (method.errors == CS_ERRORS_SANDWICH)
      fit_sandwich_variances(problem, state, unit, &noise, errors);
  }
  FIT_EACH(j, 0, method.count) {
    lanes otherwise = fit_where(lanes_not(fit_is_fixed(problem, j)), lanes_of(RL(INFINITY)));
    lanes_mask known = noise.of_constant.at[fit_index(j, j)] > 0;
    errors[j] = lanes_select(known, lanes_sqrt(unit * errors[j]), otherwise);
  }
}

#endif
