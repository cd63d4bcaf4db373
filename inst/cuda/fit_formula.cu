#include "fit_team.cuh"

#include "generated.cuh"

#define FIT_MOST COUNT
#include "maths/fit_formula.h"
#include "maths/fit_run.h"

struct curve_program {
  const cs_numbers &numbers;
};

FIT_SWEEP void model_sweep(const fit_problem *problem, fit_task task, const real *parameters,
                           const fit_noise *noise, fit_totals *totals) {
  const fit_model *curve = problem->model;
  fit_begin(COUNT, task, totals);
  FIT_ROLLED
  for (int i = team_member(); i < curve->form.points; i += TEAM) {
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

// A team of TEAM threads makes the whole fit of one curve, and takes its points in turn through the
// cache. The formula's arithmetic bounds the speed. A `weight_stride` of 0 shares the weights.
KERNEL __launch_bounds__(THREADS)
    fit_formula(const real *__restrict__ responses, const real *__restrict__ weights,
                int64_t weight_stride, const real *__restrict__ shared,
                const real *__restrict__ own, int points, const real *__restrict__ starts,
                int64_t start_stride, real *__restrict__ table, int64_t table_stride, int64_t count,
                const int32_t *cancelled, const cs_fit_control control, const cs_numbers numbers) {
  constexpr int OWN = formula_inputs - COUNT - SHARED;
  int64_t fit = cs_min(grid_index() / TEAM, count - 1);
  curve_program program = {numbers};
  fit_model curve = {{points, SHARED, OWN, (cs_curve_guess)GUESS},
                     &program,
                     {responses + fit * points, 0},
                     {weights + fit * weight_stride, 0},
                     {shared, 0},
                     {own + fit * points * OWN, 0},
                     false};
  fit_team team = {grid_index() / TEAM < count, cancelled};
  fit_problem problem = {team, compiled_method(), &control, &curve, starts + fit, start_stride};
  fit_run(&problem, table + fit, table_stride);
}
