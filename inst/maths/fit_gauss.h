// The Gaussian spot as a model: see fit_model.h. Each back end makes model_sweep() of spot_sweep().
#ifndef CUDASTAT_FIT_GAUSS_H
#define CUDASTAT_FIT_GAUSS_H

#include "fit_gauss_rotated.h"
#include "fit_gauss_start.h"

CS_INLINE bool spot_is_rotated(const fit_problem *problem) {
  return problem->model->form.model == CS_SPOT_ROTATED;
}

CS_INLINE void spot_sweep(const fit_problem *problem, fit_task task, const lanes *parameters,
                          const fit_noise *noise, fit_totals *totals) {
  fit_begin(problem->method.count, task, totals);
  if (spot_is_rotated(problem)) {
    spot_sweep_rotated(problem, task, parameters, noise, totals);
  } else {
    spot_sweep_upright(problem, task, parameters, noise, totals);
  }
  fit_end(problem->team, problem->method.count, task, totals);
}

// A width falls to no less than a third in one step, which also keeps it positive.
CS_INLINE void model_advance(const fit_problem *problem, const lanes *from, const lanes *step,
                             lanes *to) {
  const int count = problem->method.count;
  FIT_EACH(j, 0, count) to[j] = from[j] + step[j];
  if (spot_is_rotated(problem)) {
    spot_turn(problem, from, step, to);
  } else {
    FIT_EACH(j, SPOT_WIDTH, count - 1) to[j] = lanes_max(to[j], from[j] * RL(1.0 / 3));
  }
}

CS_INLINE bool model_needs_safeguards(void) { return false; }

CS_INLINE void model_start(const fit_problem *problem, fit_state *state) {
  lanes *p = state->parameters;
  lanes_mask wanting = fit_mask(false);
  FIT_EACH(j, 0, problem->method.count) {
    if (j >= SPOT_WIDTH && j < SPOT_ANGLE && j < problem->method.count - 1) p[j] = lanes_abs(p[j]);
    wanting = wanting | (p[j] != p[j]);
  }
  if (team_any(wanting)) spot_guess_start(problem, &state->survey, p);
  if (spot_is_rotated(problem)) spot_fold(problem->model->form.fold, p);
}

CS_INLINE lanes_mask spot_is_outside(lanes centre, int pixels) {
  return (centre < RL(0.5)) | (centre > RL(pixels) + RL(0.5));
}

// The size of a spot is its photons.
CS_INLINE lanes model_finish(const fit_problem *problem, fit_state *state, lanes *errors) {
  const lanes *p = state->parameters;
  if (spot_is_rotated(problem) && problem->method.errors != CS_ERRORS_NONE) {
    lanes_mask free = lanes_not(fit_is_fixed(problem, SPOT_ANGLE));
    errors[SPOT_ANGLE] = fit_where(free, spot_angle_error(p, errors[SPOT_ANGLE]));
  }

  lanes ending = state->status;
  lanes_mask unusable = ending == RL(CS_FIT_UNUSABLE);
  state->status = fit_where(unusable, ending);
  fit_stop(state, state->survey.low == state->survey.high, CS_FIT_SINGULAR);
  fit_stop(state, spot_is_outside(p[SPOT_X], problem->model->form.cols), CS_FIT_OUTSIDE);
  fit_stop(state, spot_is_outside(p[SPOT_Y], problem->model->form.rows), CS_FIT_OUTSIDE);
  state->status = lanes_select(state->status == 0, ending, state->status);

  lanes height = problem->model->form.model == CS_SPOT_ROUND ? p[SPOT_WIDTH] : p[SPOT_HEIGHT];
  lanes photons = RL(2 * CS_PI) * p[SPOT_AMPLITUDE] * p[SPOT_WIDTH] * height;
  return lanes_select(unusable, lanes_of(RL(NAN)), photons);
}

// By how much the peak lowers the deviance of a flat image.
CS_INLINE lanes spot_explained(int count, const fit_state *state) {
  const lanes *information = state->sums.information.at;
  lanes amplitude = state->parameters[SPOT_AMPLITUDE],
        shared = information[fit_index(count - 1, SPOT_AMPLITUDE)];
  lanes own = information[fit_index(SPOT_AMPLITUDE, SPOT_AMPLITUDE)] -
              shared * shared / information[fit_index(count - 1, count - 1)];
  return amplitude * amplitude * own;
}

// From a poor start, a fit may fail, or take a bump of noise for the spot, or the dark surroundings
// of a bright one. It is then made again from the image's own guess. A start may be there to pick
// one of two spots, so a sound fit yields only to one that explains ten times as much.
CS_INLINE bool model_restart(const fit_problem *problem, const fit_state *last,
                             const fit_best *best, fit_attempt *attempt) {
  (void)best;
  if (attempt->number > 1) return false;
  const fit_survey *survey = &last->survey;
  lanes explained = spot_explained(problem->method.count, last),
        amplitude = last->parameters[SPOT_AMPLITUDE];
  lanes skew = survey->high + survey->low - 2 * survey->sum / survey->points;
  lanes_mask failed = last->status != RL(CS_FIT_CONVERGED);
  lanes_mask contrary = (skew < 0) | (amplitude < 0);
  lanes_mask doubted = failed | (contrary & (explained < 4 * last->sums.deviance));
  attempt->bar =
      last->sums.deviance -
      lanes_select(doubted, RL(1e-3) * last->sums.deviance / survey->points, 9 * explained);
  attempt->wanted = (attempt->bar > 0) & (last->status != RL(CS_FIT_UNUSABLE));
  attempt->must_converge = failed;
  if (!team_any(attempt->wanted)) return false;
  FIT_EACH(j, 0, problem->method.count) {
    attempt->start[j] =
        lanes_select(fit_is_fixed(problem, j), fit_given_start(problem, j), lanes_of(RL(NAN)));
  }
  return true;
}

#endif
