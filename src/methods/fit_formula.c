#include "core/gpu.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "methods/fit_table.h"

#include <math.h>

enum { RESPONSES, WEIGHTS, OWN, STARTS };

// On a card, one block would take longer over a curve than the host's visits for each sweep.
enum { MOST_POINTS_IN_BLOCK = 1 << 18 };

typedef enum {
  IN_TEAMS, // each of which makes a whole fit
  IN_SWEEPS,
  ON_CPU // although the device is a card
} curve_route;

typedef struct {
  const cs_fit_options *options;
  const cs_formula *formula;
  cs_array shared, shared_weights;
  curve_route route;
} curve_job;

static cs_status fit_on_cpu(cs_device *device, const curve_job *job, cs_curves curves,
                            cs_array table) {
  CS_TRY(cs_bring_to_host(device, &curves.responses));
  CS_TRY(cs_bring_to_host(device, &curves.weights));
  CS_TRY(cs_bring_to_host(device, &curves.shared));
  CS_TRY(cs_bring_to_host(device, &curves.own));
  CS_TRY(cs_bring_to_host(device, &curves.starts));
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
  if (job->route == ON_CPU) return fit_on_cpu(device, job, curves, chunk->out[0]);
  const cs_curve_ops *ops = CS_OPS(device, curve);
  return (job->route == IN_SWEEPS ? ops->fit_in_sweeps : ops->fit)(
      device, job->options, job->formula, &curves, chunk->out[0]);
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

// A team's fit is one launch, on at most one multiprocessor, and on less for a short curve. Could
// that take a second?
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

// A short curve can be slow only by its many steps, each of which is quicker on the CPU than a
// launch.
static curve_route route_for(cs_device *device, const cs_fit_options *options,
                             const cs_formula *formula, double work) {
  int points = formula->form.points;
  if (points > (cs_is_cpu(device) ? CS_LONG_CURVE : MOST_POINTS_IN_BLOCK)) return IN_SWEEPS;
  if (!may_outlast_watchdog(device, options, formula, work)) return IN_TEAMS;
  return points > CS_LONG_CURVE ? IN_SWEEPS : ON_CPU;
}

cs_status cs_fit_curves(cs_device *device, const cs_fit_options *options, const cs_formula *formula,
                        const cs_curves *curves, const cs_fit_table *table) {
  curve_job state = {.options = options, .formula = formula};
  double work = curve_work(formula, options->method.count) * runs_of_iteration(options);
  state.route = route_for(device, options, formula, work);
  int64_t most = cs_fits_at_once(state.route == ON_CPU ? cs_cpu_device() : device, options, work);
  cs_chunk_job job = {.most_items = most, .work = fit_chunk, .state = &state};
  job.waits = state.route == IN_SWEEPS;
  job.in[RESPONSES] = cs_fit_port(options, curves->responses);
  job.in[OWN] = cs_fit_port(options, curves->own);
  job.in[STARTS] = (cs_port){.array = curves->starts, .type = options->type};
  CS_TRY(cs_share_or_stream(device, options, curves->weights, &state.shared_weights,
                            &job.in[WEIGHTS]));
  if (curves->shared.data.raw)
    CS_TRY(cs_fetch(device, curves->shared, options->type, NULL, &state.shared));
  return cs_fill_table(device, options, job, table);
}
