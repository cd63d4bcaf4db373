#include "methods/kmeans.h"

#include "core/scope.h"
#include "core/transfer.h"

// A search of at most so many multiplications is short enough to start before it is known to be
// needed, while the host tests for convergence.
#define SHORT_SEARCH 4e9

typedef struct {
  cs_assignment assignment;
  cs_array nearest;               // room for a search ahead, if that pays
  cs_array means, totals, report; // on the device
  cs_array seen;                  // the report, on the host
} lloyd_state;

static cs_status open_state(const cs_cluster_data *data, const cs_lloyd *run, lloyd_state *state) {
  int64_t k = run->centres.cols, cells = cs_sum_cells(data->dim, k);
  state->assignment = (cs_assignment){.branching = run->branching, .fresh = true};
  CS_TRY(cs_clone(data->device, run->centres, CS_F64, &state->assignment.centres));
  CS_TRY(cs_scratch(data->device, CS_F64, data->dim, k, &state->means));
  CS_TRY(cs_scratch(data->device, CS_F64, cells, 1, &state->totals));
  CS_TRY(cs_scratch(data->device, CS_F64, 2 * k + 1, 1, &state->report));
  CS_TRY(cs_host_scratch(CS_F64, 2 * k + 1, 1, &state->seen));
  double search = (double)data->rows * (double)cs_length(run->centres);
  state->nearest = (cs_array){0};
  if (!cs_is_cpu(data->device) && !data->streamed && search <= SHORT_SEARCH)
    CS_TRY(cs_scratch(data->device, CS_I32, data->rows, 1, &state->nearest));
  return cs_new_tally(data, cells, &state->assignment.sums);
}

// If `more` iterations may follow, the next search starts before the host reads the report.
static cs_status assign_and_average(const cs_cluster_data *data, lloyd_state *state, bool more) {
  if (data->pieces)
    return data->pieces->sweep(data->pieces->state, CS_PIECES_AVERAGE, state->assignment.centres,
                               state->means, state->seen);
  CS_TRY(cs_assign(data, state->assignment));
  state->assignment.fresh = false;
  CS_TRY(data->ops->total(data->device, state->assignment.sums, state->totals.data.f64));
  CS_TRY(data->ops->average(data->device, &data->frame, state->totals.data.f64,
                            state->assignment.centres, state->means, state->report.data.f64));
  state->assignment.nearest = more ? state->nearest.data.i32 : NULL;
  if (!state->assignment.nearest) return cs_copy(data->device, state->seen, state->report);

  cs_assignment next = state->assignment;
  next.centres = state->means;
  CS_TRY(cs_follow(data->device, CS_QUEUE_DOWNLOAD, CS_QUEUE_MAIN));
  CS_TRY(cs_search(data, next));
  return cs_copy_on(data->device, state->seen, state->report, NULL, CS_QUEUE_DOWNLOAD);
}

static int64_t count_empty(const lloyd_state *state) {
  int64_t empty = 0;
  for (int64_t j = 0; j < state->means.cols; j++) empty += state->seen.data.f64[j] == 0;
  return empty;
}

// Puts centres of empty clusters on rows that lie off their own centres. Such a centre keeps its
// row while no centre moves, so doing this again and again either fills them all or runs out of
// rows.
static cs_status reseed(cs_cluster_data *data, const lloyd_state *state, cs_array centres) {
  cs_scope scope = cs_scope_open();
  int64_t empty = count_empty(state), placed = 0;
  cs_array drawn, found;
  CS_TRY(cs_host_scratch(CS_F64, data->dim, empty, &drawn));
  CS_TRY(cs_host_scratch(CS_U8, empty, 1, &found));
  CS_TRY(cs_copy(data->device, centres, state->assignment.centres));
  if (data->pieces) {
    CS_TRY(data->pieces->sweep(data->pieces->state, CS_PIECES_DRAW, centres, drawn, found));
  } else {
    CS_TRY(cs_measure(data, CS_MEASURE_SET, centres, true, NULL));
    CS_TRY(cs_draw_centres(data, CS_DRAW_ANYWHERE, false, drawn, found.data.u8));
  }
  for (int64_t j = 0, bucket = 0; j < centres.cols; j++) {
    if (state->seen.data.f64[j] > 0 || !found.data.u8[bucket++]) continue;
    cs_copy_centre(centres, j, drawn, bucket - 1);
    placed++;
  }
  cs_scope_close(scope);
  if (placed > 0) return cs_copy(data->device, state->assignment.centres, centres);
  return cs_fail(CS_ERROR_ARGUMENT,
                 "`x` has too few distinct points%s for %.0f clusters: it has %.0f.",
                 data->input.weights.data.raw ? " of positive weight" : "", (double)centres.cols,
                 (double)(centres.cols - empty));
}

cs_status cs_run_lloyd(cs_cluster_data *data, cs_lloyd *run) {
  cs_scope scope = cs_scope_open();
  int64_t k = run->centres.cols, changes = 0;
  lloyd_state state;
  CS_TRY(open_state(data, run, &state));
  const double *seen = state.seen.data.f64;
  double previous = INFINITY;
  run->converged = run->stopped = false;
  while (run->iterations < run->maxit && !run->converged && !run->stopped) {
    CS_TRY(assign_and_average(data, &state, run->iterations + 1 < run->maxit));
    while (run->reseed && count_empty(&state) > 0) {
      CS_TRY(reseed(data, &state, run->centres));
      state.assignment.nearest = NULL;
      CS_TRY(assign_and_average(data, &state, false));
    }
    double between = 0;
    for (int64_t j = 0; j < k; j++) between += seen[k + j];
    cs_lloyd_step step = {++run->iterations, cs_min((int64_t)seen[2 * k] - changes, data->rows),
                          fmax(0, run->total - between), state.means};
    changes = (int64_t)seen[2 * k];
    state.means = state.assignment.centres;
    state.assignment.centres = step.centres;

    // Where clusters are very tight, rounding swamps the fall, which then says nothing.
    bool settled = run->tol > 0 && step.objective * run->tol > 1e-15 * run->total &&
                   previous - step.objective <= run->tol * step.objective;
    run->converged = step.changed == 0 || k == 1 || settled;
    previous = step.objective;
    data->done += run->progress_step;
    if (run->watcher) CS_TRY(run->watcher->see(run->watcher->state, &step, &run->stopped));
    if (run->weights) memcpy(run->weights, seen, (size_t)k * sizeof *seen);
  }
  CS_TRY(cs_copy(data->device, run->centres, state.assignment.centres));
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_sum_of_squares(const cs_cluster_data *data, cs_array centres, double *within,
                            double *total) {
  CS_TRY(cs_measure(data, CS_MEASURE_SET, centres, true, within));
  *total = 0;
  for (int64_t j = 0; j < centres.cols; j++) *total += within[j];
  return CS_OK;
}

cs_status cs_total_squares(const cs_cluster_data *data, double *total) {
  return cs_measure(data, CS_MEASURE_SET, cs_mean_centre(data), false, total);
}
