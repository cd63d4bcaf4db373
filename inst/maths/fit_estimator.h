// What one point adds to the sums of a fit. A model sweeps over its points, calling fit_visit() for
// each between fit_begin() and fit_end(); the task says which sums are wanted.
#ifndef CUDASTAT_FIT_ESTIMATOR_H
#define CUDASTAT_FIT_ESTIMATOR_H

#include "fit.h"
#include "fit_algebra.h"

// The loops that run for every point, which a model with a constant count unrolls on the CPU too.
#ifndef FIT_EACH_HOT
#define FIT_EACH_HOT FIT_EACH
#endif

typedef enum {
  FIT_SURVEY,   // of the data, and of a robust fit's residuals
  FIT_NORMAL,   // the deviance and the normal equations
  FIT_SANDWICH, // the middle of a sandwich covariance, with the signal as each variance
  FIT_NOISE     // the regression of squared residuals on their expectation
} fit_task;

typedef struct {
  lanes y, extra; // y is NaN where there is no observation
  lanes value, slope[FIT_MOST];
} fit_point;

typedef struct {
  lanes points, faults, sum, low, high;
  lanes size;             // the deviance that a relative error of 1 in every point would make
  lanes squares, largest; // the sum and the largest of the weighted squared residuals
} fit_survey;

typedef struct {
  lanes deviance, gradient[FIT_MOST]; // the gradient is of minus half the deviance
  fit_matrix information;
} fit_sums;

// The variance of a weighted residual, as unit * (constant + growth * signal), where a point's
// signal is weight * (value - low) * per_signal. A Poisson fit's residuals are already divided by
// the mean, so there the second term is the noise that does not grow, with 1 / (mean + 1) for
// signal. For a binomial fit it is noise in the logit, with mean * (1 - mean) for signal.
typedef struct {
  lanes per_unit, constant, growth, low, per_signal, highest;
  fit_matrix of_constant, of_growth; // the parameters' covariance under each term alone
} fit_noise;

// Sums of products in that regression: C is the constant term, G the growing one, R the response.
enum { FIT_CC, FIT_CG, FIT_GG, FIT_CR, FIT_GR, FIT_MOMENTS };

typedef struct {
  fit_survey survey;
  fit_sums sums; // FIT_SANDWICH leaves the total signal in `deviance`
  lanes highest_signal, moments[FIT_MOMENTS];
} fit_totals;

CS_INLINE bool fit_is_likelihood(cs_fit_method method) {
  return method.estimator == CS_POISSON || method.estimator == CS_BINOMIAL;
}

CS_INLINE void fit_begin(int count, fit_task task, fit_totals *totals) {
  const lanes zero = lanes_of(0);
  if (task == FIT_SURVEY) {
    fit_survey empty = {zero, zero, zero, lanes_of(REAL_MAX), lanes_of(-REAL_MAX),
                        zero, zero, zero};
    totals->survey = empty;
  } else if (task == FIT_NOISE) {
    CS_UNROLL
    for (int i = 0; i < FIT_MOMENTS; i++) totals->moments[i] = zero;
  } else {
    totals->sums.deviance = totals->highest_signal = zero;
    FIT_EACH_HOT(i, 0, count) totals->sums.gradient[i] = zero;
    FIT_EACH_HOT(i, 0, fit_entries(count)) totals->sums.information.at[i] = zero;
  }
}

// Gives every member of the team the sums of all.
CS_INLINE void fit_end(fit_team team, int count, fit_task task, fit_totals *totals) {
  if (task == FIT_SURVEY) {
    fit_survey *own = &totals->survey;
    fit_survey all = {team_sum(team, own->points),  team_sum(team, own->faults),
                      team_sum(team, own->sum),     -team_max(team, -own->low),
                      team_max(team, own->high),    team_sum(team, own->size),
                      team_sum(team, own->squares), team_max(team, own->largest)};
    *own = all;
  } else if (task == FIT_NOISE) {
    CS_UNROLL
    for (int i = 0; i < FIT_MOMENTS; i++) totals->moments[i] = team_sum(team, totals->moments[i]);
  } else {
    fit_sums *sums = &totals->sums;
    if (task == FIT_SANDWICH) totals->highest_signal = team_max(team, totals->highest_signal);
    sums->deviance = team_sum(team, sums->deviance);
    FIT_EACH_HOT(i, 0, count) sums->gradient[i] = team_sum(team, sums->gradient[i]);
    FIT_EACH_HOT(i, 0, fit_entries(count)) {
      sums->information.at[i] = team_sum(team, sums->information.at[i]);
    }
  }
}

CS_INLINE void fit_add_survey(cs_fit_method method, fit_survey *survey, lanes_mask present, lanes y,
                              lanes counted, lanes weight) {
  lanes_mask sound = weight > 0;
  if (fit_is_likelihood(method)) sound = sound & (counted >= 0);
  if (method.estimator == CS_BINOMIAL) sound = sound & (y <= 1);
  if (method.estimator == CS_ROBUST) sound = sound & fit_is_finite(y) & fit_is_finite(weight);
  survey->points += fit_where(present, lanes_of(1));
  survey->faults += fit_where(present & lanes_not(sound), lanes_of(1));
  survey->sum += y;
  survey->low = lanes_select(present, lanes_min(y, survey->low), survey->low);
  survey->high = lanes_select(present, lanes_max(y, survey->high), survey->high);
  survey->size += fit_is_likelihood(method) ? weight * counted : weight * y * y;
}

CS_INLINE void fit_add_outer(int count, fit_sums *sums, const lanes *slope, lanes weight,
                             lanes residual) {
  FIT_EACH_HOT(i, 0, count) {
    lanes weighted = weight * slope[i];
    sums->gradient[i] += weighted * residual;
    FIT_EACH_HOT(j, 0, i + 1) sums->information.at[fit_index(i, j)] += weighted * slope[j];
  }
}

// The Poisson deviance of one count. A `trace` is added to it and to its mean, so that zeros have a
// logarithm, and `precision` is the reciprocal of that mean. A negative mean makes the deviance
// NaN, and so the step that led to it is refused.
CS_INLINE lanes fit_count_deviance(lanes y, lanes residual, lanes precision, real trace) {
  lanes direct = 2 * ((y + trace) * fit_log((y + trace) * precision) - residual);
  // That difference cancels where the fit is close, and its series does not.
  lanes t = residual * precision;
  lanes series = 1 + t * (RL(-1.0 / 3) + t * (RL(1.0 / 6) + t * (RL(-0.1) + t * RL(1.0 / 15))));
  lanes_mask close = lanes_abs(t) < RL(CS_BITS == 32 ? 0.1 : 0.003);
  return lanes_select(close, residual * t * series, direct);
}

// Fisher scoring, whose information matrix is also the one of the Cramer-Rao bound.
CS_INLINE void fit_add_poisson(int count, fit_sums *sums, const lanes *slope, lanes y, lanes mean,
                               lanes weight) {
  const real trace = RL(1e-6);
  lanes residual = y - mean, precision = fit_reciprocal(mean + trace);
  sums->deviance += weight * fit_count_deviance(y, residual, precision, trace);
  fit_add_outer(count, sums, slope, weight * precision, residual);
}

#define FIT_LEAST_SHARE RL(CS_BITS == 32 ? 1e-6 : 1e-10)

// The binomial deviance is the Poisson deviance of the successes plus that of the failures.
CS_INLINE void fit_add_binomial(int count, fit_sums *sums, const lanes *slope, lanes y, lanes mean,
                                lanes trials) {
  const real trace = FIT_LEAST_SHARE;
  lanes residual = y - mean;
  lanes of_success = fit_reciprocal(mean + trace), of_failure = fit_reciprocal(1 - mean + trace);
  sums->deviance += trials * (fit_count_deviance(y, residual, of_success, trace) +
                              fit_count_deviance(1 - y, -residual, of_failure, trace));
  fit_add_outer(count, sums, slope, trials * (of_success + of_failure), residual);
}

CS_INLINE lanes fit_quadratic(int count, const fit_matrix *a, const lanes *x) {
  lanes sum = lanes_of(0);
  FIT_EACH_HOT(i, 0, count) {
    lanes half = RL(0.5) * a->at[fit_index(i, i)] * x[i];
    FIT_EACH_HOT(j, 0, i) half += a->at[fit_index(i, j)] * x[j];
    sum += half * x[i];
  }
  return 2 * sum;
}

// The fit has absorbed part of each point's noise, so a squared residual expects
// constant * c + growth * g. Each is weighted by the inverse square of that expectation.
CS_INLINE void fit_add_noise(int count, const fit_noise *noise, lanes *moments, const lanes *slope,
                             lanes_mask present, lanes residual, lanes weight, lanes signal) {
  lanes leverage = weight * fit_quadratic(count, &noise->of_constant, slope);
  lanes c = 1 - leverage;
  lanes g = signal * (c - leverage) + weight * fit_quadratic(count, &noise->of_growth, slope);
  lanes expected = lanes_max(noise->constant * c + noise->growth * g, lanes_of(RL(1e-3)));
  lanes scale = fit_where(present, fit_reciprocal(expected));
  lanes square = weight * residual * residual * noise->per_unit * scale;
  c *= scale;
  g *= scale;
  moments[FIT_CC] += c * c;
  moments[FIT_CG] += c * g;
  moments[FIT_GG] += g * g;
  moments[FIT_CR] += c * square;
  moments[FIT_GR] += g * square;
}

CS_INLINE lanes_mask fit_is_present(cs_fit_method method, lanes y, lanes extra) {
  return method.extra == CS_EXTRA_WEIGHT ? (y == y) & (extra != 0) : y == y;
}

// The model's value and slopes must be finite where a point is absent. `noise` serves FIT_SANDWICH
// and FIT_NOISE.
CS_INLINE void fit_visit(cs_fit_method method, fit_task task, const fit_noise *noise,
                         const fit_point *point, fit_totals *totals) {
  lanes_mask present = fit_is_present(method, point->y, point->extra);
  // With one lane, this lets the compiler drop the selections, and a weight of 1.
  if (LANES == 1 && !lanes_any(present)) return;
  lanes weight = fit_where(present, method.extra == CS_EXTRA_WEIGHT ? point->extra : lanes_of(1));
  lanes y = fit_where(present, point->y), residual = y - point->value;
  bool shifted = method.extra == CS_EXTRA_VARIANCE;
  lanes counted = shifted ? fit_where(present, lanes_max(y + point->extra, lanes_of(0))) : y;

  if (task == FIT_SURVEY) {
    fit_add_survey(method, &totals->survey, present, y, counted, weight);
  } else if (task == FIT_NORMAL && method.estimator == CS_POISSON) {
    lanes mean = fit_where(present, shifted ? point->value + point->extra : point->value);
    fit_add_poisson(method.count, &totals->sums, point->slope, counted, mean, weight);
  } else if (task == FIT_NORMAL && method.estimator == CS_BINOMIAL) {
    fit_add_binomial(method.count, &totals->sums, point->slope, y, fit_where(present, point->value),
                     weight);
  } else if (task == FIT_NORMAL) {
    totals->sums.deviance += weight * residual * residual;
    fit_add_outer(method.count, &totals->sums, point->slope, weight, residual);
  } else {
    lanes signal = weight * lanes_max(point->value - noise->low, lanes_of(0)) * noise->per_signal;
    if (method.estimator == CS_POISSON) {
      lanes mean = fit_where(present, shifted ? point->value + point->extra : point->value);
      signal = weight * fit_reciprocal(mean + 1) * noise->per_signal;
      weight *= fit_reciprocal(mean + RL(1e-6));
      residual = counted - mean;
    } else if (method.estimator == CS_BINOMIAL) {
      lanes variance = (point->value + FIT_LEAST_SHARE) * (1 - point->value + FIT_LEAST_SHARE);
      signal = weight * variance * noise->per_signal;
      weight *= fit_reciprocal(variance);
    }
    if (task == FIT_NOISE) {
      fit_add_noise(method.count, noise, totals->moments, point->slope, present, residual, weight,
                    signal);
    } else {
      totals->sums.deviance += signal;
      totals->highest_signal = lanes_max(signal, totals->highest_signal);
      fit_add_outer(method.count, &totals->sums, point->slope, weight * signal, residual);
    }
  }
}

#endif
