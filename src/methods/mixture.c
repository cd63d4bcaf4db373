#include "methods/mixture.h"

#include "core/blas.h"
#include "core/chunks.h"
#include "core/gpu.h"
#include "core/scope.h"
#include "core/threads.h"
#include "core/transfer.h"

enum { GROUP = CS_MIXTURE_GROUP };
enum { IN_X, IN_WEIGHTS };
enum { OUT_DENSITY, OUT_LABELS, OUT_SHARES };

static double mean_at(const cs_mixture *mixture, int64_t j, int64_t col) {
  return mixture->means.data.f64[col * mixture->means.rows + j] - mixture->origin[col];
}

// Whitening takes in the 1/2 of the exponent, and so the 2 of the 2 pi.
static double base_cost(const cs_mixture *mixture, int64_t j) {
  return (double)mixture->means.cols * log(CS_PI) / 2 - log(mixture->proportions.data.f64[j]);
}

// `terms` points at the component's place in the first group.
static void pack_diagonal(const cs_mixture *mixture, int64_t j, double *terms) {
  double cost = base_cost(mixture, j);
  for (int64_t col = 0; col < mixture->means.cols; col++) {
    double scale = sqrt(0.5 / mixture->spreads.data.f64[col * mixture->means.rows + j]);
    terms[(2 * col + 1) * GROUP] = scale;
    terms[(2 * col + 2) * GROUP] = -scale * mean_at(mixture, j, col);
    cost -= log(scale);
  }
  terms[0] = cost;
}

static void pack_full(const cs_mixture *mixture, int64_t j, double *terms) {
  int64_t dim = mixture->means.cols;
  const double *inverse = cs_cols(mixture->spreads, j, 1).data.f64;
  double *shifts = terms + GROUP;
  terms[0] = base_cost(mixture, j);
  for (int64_t top = 0; top < dim; top += GROUP) {
    int64_t end = cs_min(top + GROUP, dim);
    for (int64_t row = top; row < end; row++) {
      for (int64_t col = 0; col <= row; col++) {
        double factor = sqrt(0.5) * inverse[row * dim + col];
        shifts[(col + 1) * GROUP + row - top] = factor;
        shifts[row - top] -= factor * mean_at(mixture, j, col);
      }
      terms[0] -= log(sqrt(0.5) * inverse[row * dim + row]);
    }
    shifts += (end + 1) * GROUP;
  }
}

// Can (a x + b)^2 be expanded without cancellation? Its terms are as large as the sum of the b^2,
// so that must be small beside a cost; and each a^2 must stay well within range.
static bool is_expandable(const double *terms, int64_t dim, cs_type type) {
  double most = type == CS_F32 ? 2.0 * (double)dim : 1000, range = type == CS_F32 ? 1e9 : 1e100;
  double squares = 0;
  for (int64_t col = 0; col < dim; col++) {
    double scale = terms[(2 * col + 1) * GROUP], shift = terms[(2 * col + 2) * GROUP];
    if (scale > range || scale * range < 1) return false;
    squares += shift * shift;
  }
  return squares <= most;
}

// See cs_mixture_step().
static cs_status pack_terms(cs_device *device, const cs_mixture *mixture, cs_type type,
                            cs_array *terms, bool *expandable) {
  int64_t k = mixture->means.rows, dim = mixture->means.cols, each = mixture->full ? 1 : GROUP;
  cs_array host;
  CS_TRY(cs_host_scratch(CS_F64, cs_mixture_step(dim, mixture->full), cs_ceil_div(k, each), &host));
  bool all = !mixture->full;
 CS_OMP(parallel for num_threads(cs_threads_for(cs_length(host), 1 << 14)) reduction(&& : all))
 for (int64_t i = 0; i < host.cols; i++) {
   double *column = memset(cs_cols(host, i, 1).data.raw, 0, (size_t)host.rows * sizeof(double));
   if (mixture->full) pack_full(mixture, i, column);
   for (int64_t c = 0; !mixture->full && c < GROUP; c++) {
     column[c] = INFINITY;
     if (i * GROUP + c >= k) continue;
     pack_diagonal(mixture, i * GROUP + c, column + c);
     all = all && is_expandable(column + c, dim, type);
   }
 }
 *expandable = all;
 return cs_clone(device, host, type, terms);
}

typedef struct {
  const cs_mixture *mixture;
  const double *origin; // if the chunk loop has not taken it
  cs_array terms, moments, log_likelihood;
  bool expandable;
  bool whitens; // the moments are summed in single
} sweep_state;

// Covariances are differences of these sums, so they are in double, or else of whitened rows.
static cs_status add_moments(cs_device *device, const sweep_state *state, const cs_mixture_job *job,
                             const cs_mixture_scores *scores, const double *weights) {
  const cs_mixture_ops *ops = CS_OPS(device, mixture);
  int64_t powers = state->whitens ? 1 : 1 + (job->full ? 1 : 2) * (int64_t)job->dim;
  cs_array left, right = {{scores->shares}, CS_F64, false, job->rows, job->k, job->rows};
  cs_array log_density = {{scores->log_density}, CS_F64, false, job->rows, 1, job->rows};
  CS_TRY(cs_scratch(device, CS_F64, job->rows, powers, &left));
  CS_TRY(ops->expand(device, state->terms.type, job, weights, powers, left));
  CS_TRY(cs_gemm(device, (cs_product){cs_cols(left, 0, 1), log_density, state->log_likelihood, true,
                                      false, 1, 1}));
  if (state->whitens) return ops->add_whitened(device, job, weights, state->moments);
  if (job->full) {
    CS_TRY(cs_scratch(device, CS_F64, job->rows, powers * job->k, &right));
    CS_TRY(ops->expand(device, state->terms.type, job, scores->shares, powers, right));
  }
  cs_array moments = cs_reshape(state->moments, powers, right.cols);
  return cs_gemm(device, (cs_product){left, right, moments, true, false, 1, 1});
}

static cs_status work(cs_device *device, const cs_chunk *chunk, void *shared) {
  const sweep_state *state = shared;
  cs_type type = state->terms.type;
  int64_t rows = chunk->count, stride = cs_round_up(rows, CS_MIXTURE_TILE);
  int64_t k = state->mixture->means.rows, dim = state->mixture->means.cols;
  cs_array x, density, costs = {0};
  cs_array log_density = chunk->out[OUT_DENSITY], shares = chunk->out[OUT_SHARES];
  CS_TRY(cs_scratch_zeros(device, type, stride, dim, &x));
  CS_TRY(cs_copy_centred(device, cs_rows(x, 0, rows), chunk->in[IN_X], state->origin));
  CS_TRY(cs_scratch(device, type, stride, 3, &density));
  if (!log_density.data.raw) CS_TRY(cs_scratch(device, CS_F64, rows, 1, &log_density));
  if (state->moments.data.raw && !state->whitens)
    CS_TRY(cs_scratch(device, CS_F64, rows, k, &shares));
  if (shares.data.raw || state->whitens) CS_TRY(cs_scratch(device, type, stride, k, &costs));

  cs_mixture_scores scores = {log_density.data.f64, chunk->out[OUT_LABELS].data.i32,
                              shares.data.f64, shares.stride};
  cs_mixture_job job = {.rows = rows,
                        .stride = stride,
                        .dim = (int32_t)dim,
                        .k = (int32_t)k,
                        .full = state->mixture->full,
                        .labelled = scores.labels != NULL,
                        .expandable = state->expandable,
                        .terms = state->terms.data.raw,
                        .x = x.data.raw,
                        .costs = costs.data.raw,
                        .density = density.data.raw};
  CS_TRY(CS_OPS(device, mixture)->score(device, type, &job, &scores));
  if (!state->moments.data.raw) return CS_OK;
  return add_moments(device, state, &job, &scores, chunk->in[IN_WEIGHTS].data.f64);
}

static int64_t work_bytes(const cs_mixture *mixture, cs_type type, const cs_mixture_sweep *sweep) {
  int64_t k = mixture->means.rows, dim = mixture->means.cols, doubles = 1;
  bool summing = sweep->moments.data.raw != NULL;
  if (summing) doubles += k + (mixture->full ? (dim + 1) * (k + 1) : 2 * dim + 1);
  return 8 * doubles + cs_type_size(type) * (dim + 3 + (summing || sweep->shares.data.raw ? k : 0));
}

// Enough to keep a chunk well under a second, and on the CPU, near the cache.
static int64_t most_rows(cs_device *device, cs_array terms, int64_t bytes) {
  int64_t rows = (int64_t)cs_slice_work(device, terms.type) / (4 * cs_length(terms));
  if (!cs_is_cpu(device)) return cs_max(rows, CS_MIXTURE_TILE);
  int64_t tiles = cs_min(rows, (1 << 21) / bytes) / CS_MIXTURE_TILE;
  return cs_max(tiles, 1) * CS_MIXTURE_TILE * cs_threads();
}

cs_status cs_run_mixture(cs_device *device, const cs_mixture *mixture, cs_array x, cs_type type,
                         const cs_mixture_sweep *sweep) {
  bool in_place = cs_is_reachable(device, x), summing = sweep->moments.data.raw != NULL;
  sweep_state state = {.mixture = mixture, .origin = in_place ? mixture->origin : NULL};
  state.whitens = summing && type == CS_F32 && !cs_has_fast_doubles(device);
  CS_TRY(pack_terms(device, mixture, type, &state.terms, &state.expandable));
  if (summing) {
    CS_TRY(
        cs_scratch_zeros(device, CS_F64, sweep->moments.rows, sweep->moments.cols, &state.moments));
    CS_TRY(cs_scratch_zeros(device, CS_F64, 1, 1, &state.log_likelihood));
  }
  int64_t bytes = work_bytes(mixture, type, sweep);
  cs_chunk_job job = {
      .items = x.rows,
      .most_items = most_rows(device, state.terms, bytes),
      .work_bytes = bytes,
      .quiet = summing,
      .checks = sweep->refused != NULL,
      .refused = sweep->refused,
      .in = {[IN_X] = {x, in_place ? x.type : type, .centre = in_place ? NULL : mixture->origin},
             [IN_WEIGHTS] = {sweep->weights, CS_F64}},
      .out = {[OUT_DENSITY] = {sweep->log_density, CS_F64},
              [OUT_LABELS] = {sweep->labels, CS_I32},
              [OUT_SHARES] = {sweep->shares, CS_F64}},
      .work = work,
      .state = &state};
  CS_TRY(cs_run_chunks(device, &job));
  if (!summing) return CS_OK;
  CS_TRY(cs_copy(device, sweep->moments, state.moments));
  if (state.whitens) {
    cs_array rounded;
    CS_TRY(cs_host_scratch(CS_F64, state.terms.rows, state.terms.cols, &rounded));
    CS_TRY(cs_copy(device, rounded, state.terms));
    cs_restore_moments(mixture, rounded, sweep->moments);
  }
  return cs_copy(device, sweep->log_likelihood, state.log_likelihood);
}
