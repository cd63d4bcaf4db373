#include "core/mixture.h"

#include "core/scope.h"
#include "cuda/launch.h"

enum { THREADS = 256 };

static cs_status find(cs_device *device, const char *name, cs_type type, const cs_mixture_job *job,
                      cs_function *out) {
  return cs_cuda_function(device, out, "mixture.cu", name, "-DCS_BITS=%d -DFULL=%d -DLABELLED=%d",
                          cs_type_bits(type), job->full, job->labelled);
}

static cs_grid grid_for(cs_device *device, int64_t rows, int64_t cols) {
  cs_grid grid = cs_grid_over(device, rows, THREADS);
  grid.blocks_y = (int)cs_min(cols, 65535);
  return grid;
}

// A block scores its rows against all the components of a launch, however few the rows are. This
// many keep one multiprocessor for a quarter of a second, in whole groups.
static int64_t components_at_once(cs_device *device, cs_type type, const cs_mixture_job *job,
                                  int64_t tile) {
  double budget = 4 * cs_slice_work(device, type) / cs_cuda(device)->multiprocessors;
  double groups = budget / (double)(2 * tile * cs_mixture_step(job->dim, job->full));
  return cs_max(1, (int64_t)groups) * (job->full ? 1 : CS_MIXTURE_GROUP);
}

static cs_status score_directly(cs_device *device, cs_type type, const cs_mixture_job *job) {
  cs_function function;
  CS_TRY(find(device, "score", type, job, &function));
  int64_t tile = type == CS_F32 ? CS_MIXTURE_TILE : CS_MIXTURE_TILE / 2, size = cs_type_size(type);
  int64_t most = components_at_once(device, type, job, tile),
          each = job->full ? 1 : CS_MIXTURE_GROUP;
  for (int first = 0; first < job->k;) {
    if (first > 0) CS_TRY(cs_end_slice(device));
    cs_mixture_job part = *job;
    part.k = (int32_t)cs_min(most, job->k - first);
    part.terms =
        (const char *)job->terms + first / each * cs_mixture_step(job->dim, job->full) * size;
    if (job->costs) part.costs = (char *)job->costs + first * job->stride * size;
    int warps = (int)cs_min(cs_ceil_div(part.k, each), CS_MIXTURE_WARPS);
    CS_TRY(
        CS_LAUNCH(device, function, cs_grid_of(job->stride / tile, 32 * warps, 0), &part, &first));
    first += part.k;
  }
  return CS_OK;
}

// It needs tensor cores for the type, rows that fit in registers, and enough work to matter.
static bool suits_product(cs_device *device, cs_type type, const cs_mixture_job *job) {
  bool able = type == CS_F32 ? cs_cuda(device)->capability >= 80
                             : cs_cuda(device)->hopper && cs_has_fast_doubles(device);
  return able && job->expandable && job->dim >= 8 && job->dim <= 64 && job->k >= 64;
}

static cs_status score_by_product(cs_device *device, cs_type type, const cs_mixture_job *job) {
  int steps = (int)cs_ceil_div(job->dim, 4), row_tiles = steps <= 10 ? 2 : 1;
  const char *names[] = {"multiply_out", "score_by_product"};
  cs_function functions[2];
  for (int i = 0; i < 2; i++)
    CS_TRY(cs_cuda_function(device, &functions[i], "mixture_product.cu", names[i],
                            "-DCS_BITS=%d -DSTEPS=%d -DROW_TILES=%d", cs_type_bits(type), steps,
                            row_tiles));
  int64_t groups = cs_ceil_div(job->k, CS_MIXTURE_GROUP) + 1;
  cs_array coefficients, offsets;
  CS_TRY(cs_scratch(device, CS_F64, 2 * 32 * steps, groups, &coefficients));
  CS_TRY(cs_scratch(device, type, CS_MIXTURE_GROUP, groups, &offsets));
  CS_TRY(CS_LAUNCH(device, functions[0], cs_grid_of(groups, 32, 0), job, &coefficients.data,
                   &offsets.data));
  int64_t blocks = job->stride / (16 * row_tiles * CS_MIXTURE_WARPS);
  return CS_LAUNCH(device, functions[1], cs_grid_of(blocks, 32 * CS_MIXTURE_WARPS, 0), job,
                   &coefficients.data, &offsets.data);
}

static cs_status score(cs_device *device, cs_type type, const cs_mixture_job *job,
                       const cs_mixture_scores *scores) {
  CS_TRY(suits_product(device, type, job) ? score_by_product(device, type, job)
                                          : score_directly(device, type, job));
  cs_function concluding;
  CS_TRY(find(device, "conclude", type, job, &concluding));
  cs_grid grid = grid_for(device, job->rows, scores->shares ? cs_ceil_div(job->k, 16) : 1);
  return CS_LAUNCH(device, concluding, grid, job, scores);
}

static cs_status expand(cs_device *device, cs_type type, const cs_mixture_job *job,
                        const double *factors, int64_t powers, cs_array out) {
  cs_function function;
  CS_TRY(find(device, "expand", type, job, &function));
  return CS_LAUNCH(device, function, grid_for(device, cs_ceil_div(out.rows, 8), out.cols), job,
                   &factors, &powers, &out.cols, &out.data);
}

static cs_status find_summing(cs_device *device, const char *name, cs_function *out) {
  return cs_cuda_function(device, out, "mixture_moments.cu", name, "-DCS_BITS=%d", 32);
}

static cs_grid grid_of_warps(int64_t warps) { return cs_grid_of(cs_ceil_div(warps, 4), 4 * 32, 0); }

// `partial` gets a column for each run of rows.
static cs_status sum_runs(cs_device *device, const cs_mixture_job *job, cs_array partial) {
  cs_function whiten, sum;
  CS_TRY(find_summing(device, job->full ? "sum_full" : "sum_diagonal", &sum));
  if (!job->full) {
    int64_t tasks = cs_ceil_div(job->k, CS_MIXTURE_GROUP) * cs_ceil_div(job->dim, CS_MOMENT_COLS);
    return CS_LAUNCH(device, sum, grid_of_warps(partial.cols * tasks), job, &partial.data);
  }
  cs_array white;
  int64_t size = job->dim + 1, tiles = cs_ceil_div(size, CS_MIXTURE_GROUP);
  CS_TRY(cs_scratch(device, CS_F32, job->stride, size * job->k, &white));
  CS_TRY(find_summing(device, "whiten", &whiten));
  cs_grid grid = grid_for(device, job->rows, job->k * cs_ceil_div(job->dim, CS_MIXTURE_GROUP));
  CS_TRY(CS_LAUNCH(device, whiten, grid, job, &white.data));
  return CS_LAUNCH(device, sum, grid_of_warps(partial.cols * job->k * tiles * tiles), job,
                   &white.data, &partial.data);
}

static cs_status add_whitened(cs_device *device, const cs_mixture_job *job, const double *weights,
                              cs_array sums) {
  cs_function weigh, add;
  cs_array partial;
  CS_TRY(find_summing(device, "weigh", &weigh));
  CS_TRY(find_summing(device, "add_runs", &add));
  CS_TRY(
      cs_scratch(device, CS_F32, cs_length(sums), cs_ceil_div(job->rows, CS_MOMENT_RUN), &partial));
  CS_TRY(CS_LAUNCH(device, weigh, grid_for(device, job->rows, cs_ceil_div(job->k, 16)), job,
                   &weights));
  CS_TRY(sum_runs(device, job, partial));
  return CS_LAUNCH(device, add, cs_grid_over(device, partial.rows, THREADS), &partial.data,
                   &partial.rows, &partial.cols, &sums.data);
}

const cs_mixture_ops cs_cuda_mixture = {
    .score = score, .expand = expand, .add_whitened = add_whitened};
