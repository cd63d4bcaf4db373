// A whole k-means: seeds, moves, and Lloyd's iterations, for each start.
#include "methods/kmeans.h"

#include "core/scope.h"
#include "core/transfer.h"

enum { LEAST_SAMPLE = 1 << 15, SAMPLE_FOR_EACH_CENTRE = 128, ITERATIONS_BEFORE_MOVES = 20 };

// Half of the sample is drawn by weight, and half by distance from the mean, so that a few far rows
// are not missed. Each row is then weighted by the inverse of its chance.
static cs_status take_sample(cs_cluster_data *data, int64_t size, cs_cluster_data *sample) {
  double total, weight = (double)data->rows;
  if (data->input.weights.data.raw) {
    double mean, sd, min, max;
    CS_TRY(cs_survey_columns(data->device, data->input.weights,
                             &(cs_survey){.mean = &mean, .sd = &sd, .min = &min, .max = &max}));
    weight *= mean;
  }
  CS_TRY(cs_total_squares(data, &total));
  double floor = total > 0 ? total / weight : 1, per_bucket = 2 * floor * weight / (double)size;
  cs_drawn drawn;
  cs_array weights;
  CS_TRY(cs_draw_rows(data, CS_DRAW_ANYWHERE, size, floor, &drawn));
  CS_TRY(cs_host_scratch(CS_F64, size, 1, &weights));
  for (int64_t i = 0; i < size; i++) {
    const double *details = drawn.details.data.f64 + CS_DETAILS * i;
    double own = details[CS_DETAIL_WEIGHT];
    double stands_for = own > 0 ? own + per_bucket / (details[CS_DETAIL_DISTANCE] + floor) : 0;
    weights.data.f64[i] = stands_for / (1 + per_bucket / floor);
  }
  CS_TRY(cs_fetch(data->device, weights, CS_F64, NULL, &weights));
  return cs_open_cluster_sample(data, drawn.x, weights, sample);
}

// Seeds and moves take hundreds of sweeps, so for large data they work on a sample; 0 if not.
static int64_t sample_size(const cs_cluster_data *data, int64_t k) {
  int64_t size = cs_max(LEAST_SAMPLE, SAMPLE_FOR_EACH_CENTRE * k);
  if (!data->streamed && data->rows <= 4 * size) return 0;
  int64_t room = cs_spare_bytes(data) / 2 / cs_cluster_row_bytes(data);
  return cs_max(1, cs_min(cs_min(size, data->rows), room));
}

cs_status cs_choose_centres(cs_cluster_data *data, bool moves, cs_lloyd run) {
  CS_TRY(cs_seed_centres(data, run.progress_step * (double)run.maxit, run.centres));
  CS_TRY(cs_total_squares(data, &run.total));
  return moves ? cs_move_centres(data, &run) : CS_OK;
}

static cs_status start_on_sample(cs_cluster_data *data, int64_t size, bool moves, cs_lloyd run) {
  cs_scope scope = cs_scope_open();
  cs_cluster_data sample;
  CS_TRY(take_sample(data, size, &sample));
  CS_TRY(cs_choose_centres(&sample, moves, run));
  data->done = sample.done;
  data->draws = sample.draws;
  cs_scope_close(scope);
  return CS_OK;
}

// The first iterations from the seeds are part of the run that is watched.
static cs_status choose_start(cs_cluster_data *data, bool moves, cs_lloyd *run) {
  int64_t size = sample_size(data, run->centres.cols);
  if (size > 0) return start_on_sample(data, size, moves, *run);
  CS_TRY(cs_seed_centres(data, run->progress_step * (double)run->maxit, run->centres));
  if (!moves) return CS_OK;
  cs_lloyd first = *run;
  first.maxit = cs_min(run->maxit / 2, ITERATIONS_BEFORE_MOVES);
  CS_TRY(cs_run_lloyd(data, &first));
  run->iterations = first.iterations;
  run->stopped = first.stopped;
  return run->stopped ? CS_OK : cs_move_centres(data, run);
}

static cs_status keep(const cs_cluster_data *data, const cs_lloyd *run, const double *within,
                      cs_kmeans_job *job) {
  size_t bytes = (size_t)run->centres.cols * sizeof(double);
  memcpy(job->centres.data.raw, run->centres.data.raw, (size_t)cs_bytes(run->centres));
  memcpy(job->weights, run->weights, bytes);
  memcpy(job->within, within, bytes);
  job->iterations = run->iterations;
  job->converged = run->converged;
  return cs_copy(data->device, job->labels, data->labels);
}

cs_status cs_kmeans(cs_cluster_data *data, cs_kmeans_job *job) {
  int64_t k = job->centres.cols;
  cs_array centres, figures;
  CS_TRY(cs_host_scratch(CS_F64, data->dim, k, &centres));
  CS_TRY(cs_host_scratch(CS_F64, k, 2, &figures));
  CS_TRY(cs_total_squares(data, &job->total));
  double best = INFINITY, objective, *within = figures.data.f64 + k;
  // For the progress bar, seeds count as much as all of Lloyd's iterations.
  double runs = job->given ? 1 : 2 + (job->moves ? CS_MOVE_BUDGET : 0);
  for (int64_t start = 0; start < job->starts && !job->stopped; start++) {
    data->done = (double)start / (double)job->starts;
    cs_lloyd run = {.centres = centres,
                    .maxit = job->maxit,
                    .tol = job->tol,
                    .total = job->total,
                    .reseed = true,
                    .progress_step = 1 / (runs * (double)job->maxit * (double)job->starts),
                    .watcher = &job->watcher,
                    .weights = figures.data.f64};
    if (job->given)
      CS_TRY(cs_copy(data->device, centres, job->centres));
    else
      CS_TRY(choose_start(data, job->moves && k > 1, &run));
    if (!run.stopped) CS_TRY(cs_run_lloyd(data, &run));
    job->stopped = run.stopped;
    CS_TRY(cs_sum_of_squares(data, centres, within, &objective));
    if (objective >= best) continue;
    best = objective;
    job->start = start;
    CS_TRY(keep(data, &run, within, job));
  }
  return CS_OK;
}
