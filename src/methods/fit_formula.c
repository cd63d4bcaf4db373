#include "core/gpu.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "methods/fit_table.h"

#include <math.h>

enum { RESPONSES, WEIGHTS, OWN, STARTS };

typedef struct {
  const cs_fit_options *options;
  const cs_formula *formula;
  cs_array shared, shared_weights;
  bool is_on_cpu; // although the device is a card
} curve_job;

static cs_status bring_to_host(cs_device *device, cs_array *x) {
  cs_array from = *x;
  if (!from.data.raw) return CS_OK;
  CS_TRY(cs_host_scratch(from.type, from.rows, from.cols, x));
  return cs_copy(device, *x, from);
}

static cs_status fit_on_cpu(cs_device *device, const curve_job *job, cs_curves curves,
                            cs_array table) {
  CS_TRY(bring_to_host(device, &curves.responses));
  CS_TRY(bring_to_host(device, &curves.weights));
  CS_TRY(bring_to_host(device, &curves.shared));
  CS_TRY(bring_to_host(device, &curves.own));
  CS_TRY(bring_to_host(device, &curves.starts));
  cs_array rows;
  CS_TRY(cs_host_scratch(table.type, table.rows, table.cols, &rows));
  CS_TRY(cs_cpu_curve.fit(cs_cpu_device(), job->options, job->formula, &curves, rows));
  return cs_copy(device, table, rows);
}

static cs_status fit_chunk(cs_device *device, const cs_chunk *chunk, void *state) {
  const curve_job *job = state;
  cs_curves curves = {chunk->in[RESPONSES], chunk->in[WEIGHTS], job->shared, chunk->in[OWN],
                      chunk->in[STARTS]};
  if (job->shared_weights.data.raw) curves.weights = job->shared_weights;
  if (job->is_on_cpu) return fit_on_cpu(device, job, curves, chunk->out[0]);
  return CS_OPS(device, curve)->fit(device, job->options, job->formula, &curves, chunk->out[0]);
}

static double curve_work(const cs_formula *formula, int count) {
  double each = cs_expression_cost(&formula->expression) + count * count;
  return (each * formula->form.points + count * count * count + 100) / 30;
}

// In units of a run to the iteration limit. A robust fit makes about 20 more of up to 50 steps.
static double runs_of_iteration(const cs_fit_options *options) {
  double each = options->method.estimator != CS_ROBUST
                    ? 1
                    : 1 + fmin(20, 1000.0 / (options->control.maxit + 1));
  return (options->control.nstart + options->method.restarts) * each;
}

// A fit is one launch, whose team has at most one multiprocessor, and less for a short curve. Where
// that could take a second, the CPU makes the fit: it is about as fast as one multiprocessor.
static bool may_outlast_watchdog(cs_device *device, const cs_fit_options *options,
                                 const cs_formula *formula, double work) {
  enum { SLICES_IN_SECOND = 16 };
  cs_watchdog watchdog = cs_watchdog_of(device);
  int points = formula->form.points;
  double teams = (double)watchdog.multiprocessors * (points > CS_LONG_CURVE ? 1
                                                     : points > 512         ? 8
                                                                            : 64);
  return watchdog.is_on && cs_slices_of_fit(device, options, work) * teams > SLICES_IN_SECOND;
}

cs_status cs_fit_curves(cs_device *device, const cs_fit_options *options, const cs_formula *formula,
                        const cs_curves *curves, const cs_fit_table *table) {
  curve_job state = {.options = options, .formula = formula};
  double work = curve_work(formula, options->method.count) * runs_of_iteration(options);
  state.is_on_cpu = may_outlast_watchdog(device, options, formula, work);
  int64_t most = cs_fits_at_once(state.is_on_cpu ? cs_cpu_device() : device, options, work);
  cs_chunk_job job = {.most_items = most, .work = fit_chunk, .state = &state};
  job.in[RESPONSES] = cs_fit_port(options, curves->responses);
  job.in[OWN] = cs_fit_port(options, curves->own);
  job.in[STARTS] = (cs_port){.array = curves->starts, .type = options->type};
  CS_TRY(cs_share_or_stream(device, options, curves->weights, &state.shared_weights,
                            &job.in[WEIGHTS]));
  if (curves->shared.data.raw)
    CS_TRY(cs_fetch(device, curves->shared, options->type, NULL, &state.shared));
  return cs_fill_table(device, options, job, table);
}
