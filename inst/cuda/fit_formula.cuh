// A formula's sweep over the points of a curve. The members of a team take them in turn.
#pragma once

#include "fit_team.cuh"

#include "generated.cuh"

#define FIT_MOST COUNT
#include "maths/fit_formula.h"
#include "maths/fit_robust.h"

struct curve_program {
  const cs_numbers &numbers;
  int first, end; // this team's points
};

FIT_SWEEP void model_sweep(const fit_problem *problem, fit_task task, const real *parameters,
                           const fit_noise *noise, fit_totals *totals) {
  const fit_model *curve = problem->model;
  fit_begin(COUNT, task, totals);
  FIT_ROLLED
  for (int i = curve->program->first + team_member(); i < curve->program->end; i += TEAM) {
    real in[formula_inputs], out[formula_outputs];
    fit_point point = {curve->responses.data[i], EXTRA ? curve->weights.data[i] : 1};
    CS_UNROLL
    for (int j = 0; j < COUNT; j++) in[j] = parameters[j];
    CS_UNROLL
    for (int k = 0; k < formula_inputs - COUNT; k++) {
      in[COUNT + k] = curve_predictor(curve, k).data[i];
      point.y = curve_response(curve, point.y, k, in[COUNT + k]);
    }
    formula(curve->program->numbers, in, out);
    point.value = out[0];
    CS_UNROLL
    for (int j = 0; j < COUNT; j++) point.slope[j] = out[j + 1];
    fit_trim_point(problem, task, i, &point, totals);
    fit_visit(problem->method, task, noise, &point, totals);
  }
  fit_end(problem->team, COUNT, task, totals);
}

// A `weight_stride` of 0 shares the weights.
CS_INLINE fit_model curve_at(int64_t fit, const curve_program *program, int points,
                             const real *responses, const real *weights, int64_t weight_stride,
                             const real *shared, const real *own) {
  constexpr int OWN = formula_inputs - COUNT - SHARED;
  return {{points, SHARED, OWN, (cs_curve_guess)GUESS},
          program,
          {responses + fit * points, 0},
          {weights + fit * weight_stride, 0},
          {shared, 0},
          {own + fit * points * OWN, 0},
          false};
}
