#include "core/transfer.h"
#include "methods/fit_table.h"

#include <math.h>

enum { RESPONSES, WEIGHTS, OWN, STARTS };

typedef struct {
  const cs_fit_options *options;
  const cs_formula *formula;
  cs_array shared, shared_weights;
} curve_job;

static cs_status fit_chunk(cs_device *device, const cs_chunk *chunk, void *state) {
  const curve_job *job = state;
  cs_curves curves = {chunk->in[RESPONSES], chunk->in[WEIGHTS], job->shared, chunk->in[OWN],
                      chunk->in[STARTS]};
  if (job->shared_weights.data.raw) curves.weights = job->shared_weights;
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

cs_status cs_fit_curves(cs_device *device, const cs_fit_options *options, const cs_formula *formula,
                        const cs_curves *curves, const cs_fit_table *table) {
  curve_job state = {.options = options, .formula = formula};
  double work = curve_work(formula, options->method.count) * runs_of_iteration(options);
  cs_chunk_job job = {
      .most_items = cs_fits_at_once(device, options, work), .work = fit_chunk, .state = &state};
  job.in[RESPONSES] = cs_fit_port(options, curves->responses);
  job.in[OWN] = cs_fit_port(options, curves->own);
  job.in[STARTS] = (cs_port){.array = curves->starts, .type = options->type};
  CS_TRY(cs_share_or_stream(device, options, curves->weights, &state.shared_weights,
                            &job.in[WEIGHTS]));
  if (curves->shared.data.raw)
    CS_TRY(cs_fetch(device, curves->shared, options->type, NULL, &state.shared));
  return cs_fill_table(device, options, job, table);
}
