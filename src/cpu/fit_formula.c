#include "cpu/fit_formula.h"

#include "core/threads.h"

static cs_status fit(cs_device *device, const cs_fit_options *options, const cs_formula *formula,
                     const cs_curves *curves, cs_array table) {
  (void)device;
  const cs_curve_loops *loops = CS_PICK(cs_curve, options->type);
  int width = formula->form.points > CS_SHORT_CURVE ? 1 : loops->width;
  int64_t groups = cs_ceil_div(table.rows, width);
  int threads CS_OMP_ONLY = cs_threads_for(groups, 2);
  CS_OMP(parallel for num_threads(threads) schedule(dynamic) if (threads > 1))
  for (int64_t group = 0; group < groups; group++)
    loops->fit(options, formula, curves, table, group * width);
  return CS_OK;
}

static cs_status fit_in_sweeps(cs_device *device, const cs_fit_options *options,
                               const cs_formula *formula, const cs_curves *curves, cs_array table) {
  (void)device;
  for (int64_t i = 0; i < table.rows; i++)
    CS_TRY(CS_PICK(cs_curve, options->type)->fit(options, formula, curves, table, i));
  return CS_OK;
}

cs_status cs_iterate_curves(const cs_fit_options *options, cs_curve_form form,
                            const cs_sweeper *sweeper, cs_array starts, cs_array table) {
  const cs_curve_loops *loops = CS_PICK(cs_curve, options->type);
  for (int64_t first = 0; first < table.rows; first += loops->width)
    CS_TRY(loops->iterate(options, form, sweeper, starts, table, first));
  return CS_OK;
}

const cs_curve_ops cs_cpu_curve = {fit, fit_in_sweeps};
