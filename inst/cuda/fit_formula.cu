#include "fit_formula.cuh" // which includes generated.cuh

#include "maths/fit_run.h"

// A team of TEAM threads makes the whole fit of one curve, and takes its points in turn through the
// cache. The formula's arithmetic bounds the speed.
KERNEL __launch_bounds__(THREADS)
    fit_formula(const real *__restrict__ responses, const real *__restrict__ weights,
                int64_t weight_stride, const real *__restrict__ shared,
                const real *__restrict__ own, int points, const real *__restrict__ starts,
                int64_t start_stride, real *__restrict__ table, int64_t table_stride, int64_t count,
                const int32_t *cancelled, const cs_fit_control control, const cs_numbers numbers) {
  int64_t fit = cs_min(grid_index() / TEAM, count - 1);
  curve_program program = {numbers, 0, points};
  fit_model curve = curve_at(fit, &program, points, responses, weights, weight_stride, shared, own);
  fit_team team = {grid_index() / TEAM < count, cancelled};
  fit_problem problem = {team, compiled_method(), &control, &curve, starts + fit, start_stride};
  fit_run(&problem, table + fit, table_stride);
}
