#include "core/host.h"
#include "core/scope.h"
#include "cuda/fit.h"
#include "cuda/launch.h"

#include <time.h>

enum { THREADS = 64, BLOCK_TEAM = 256 };

// By the length alone, and at the powers of two that groups are padded to, so that a fit's sums do
// not depend on what others there are.
static int team_for(int points) {
  return points <= 8               ? 1
         : points <= 64            ? 4
         : points <= 512           ? 8
         : points <= CS_LONG_CURVE ? 32
                                   : BLOCK_TEAM;
}

// A whole fit is one launch, so an interrupt reaches it through `cancelled`.
static cs_status wait_or_cancel(cs_device *device, cs_array cancelled) {
  static const int32_t yes = 1;
  cudaError_t state;
  while ((state = cudaStreamQuery(cs_stream(device))) == cudaErrorNotReady) {
    cs_status polled = cs_poll();
    if (polled != CS_OK) {
      CS_CUDA(device, cudaMemcpyAsync(cancelled.data.raw, &yes, sizeof yes, cudaMemcpyHostToDevice,
                                      cs_cuda(device)->streams[CS_QUEUE_UPLOAD]));
      CS_CUDA(device, cudaStreamSynchronize(cs_cuda(device)->streams[CS_QUEUE_UPLOAD]));
      return polled;
    }
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
  }
  return cs_cuda_status(device, state, "cudaStreamQuery");
}

static cs_status fit(cs_device *device, const cs_fit_options *options, const cs_formula *formula,
                     const cs_curves *curves, cs_array table) {
  cs_curve_form form = formula->form;
  int team = team_for(form.points), threads = (int)cs_max(team, THREADS);
  const char *source;
  cs_function function;
  CS_TRY(cs_expression_source(&formula->expression, "formula", &source));
  CS_TRY(cs_cuda_generated_function(device, &function, "fit_formula.cu", "fit_formula", source,
                                    CS_CURVE_FORMAT " -DTHREADS=%d",
                                    CS_CURVE_ARGUMENTS(options, form, team), threads));
  cs_array cancelled = {0};
  if (team == BLOCK_TEAM) {
    CS_TRY(cs_scratch_zeros(device, CS_I32, 1, 1, &cancelled));
    CS_TRY(cs_synchronize(device));
  }
  cs_numbers numbers = cs_expression_numbers(&formula->expression, options->type);
  int64_t weight_stride = cs_fit_stride(curves->weights);
  cs_grid grid = cs_grid_of(cs_ceil_div(table.rows * team, threads), threads, 0);
  CS_TRY(CS_LAUNCH(device, function, grid, &curves->responses.data, &curves->weights.data,
                   &weight_stride, &curves->shared.data, &curves->own.data, &form.points,
                   &curves->starts.data, &curves->starts.stride, &table.data, &table.stride,
                   &table.rows, &cancelled.data, &options->control, &numbers));
  return team == BLOCK_TEAM ? wait_or_cancel(device, cancelled) : CS_OK;
}

const cs_curve_ops cs_cuda_curve = {fit, cs_cuda_fit_in_sweeps};
