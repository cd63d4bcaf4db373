// clang-format off
// compile-with: -DCS_BITS=32 -DMODEL=0 -DCOUNT=5 -DESTIMATOR=0 -DERRORS=0 -DEXTRA=0 -DRESTARTS=0 -DOWN_BOUNDS=0 -DROWS=7 -DCOLS=7 -DINTEGRATE=0 -DFOLD=0 -DAGAIN=0 -DTEAM=1 -DTHREADS=64 -DPITCH=49
// compile-with: -DCS_BITS=64 -DMODEL=2 -DCOUNT=7 -DESTIMATOR=1 -DERRORS=1 -DEXTRA=2 -DRESTARTS=1 -DOWN_BOUNDS=0 -DROWS=40 -DCOLS=90 -DINTEGRATE=1 -DFOLD=1 -DAGAIN=1 -DTEAM=32 -DTHREADS=64 -DPITCH=0
// clang-format on
#include "fit_team.cuh"

#define FIT_MOST 7
#define SPOT_MOST_ROWS ((ROWS + TEAM - 1) / TEAM)
#include "maths/fit_gauss.h"
#include "maths/fit_run.h"

FIT_SWEEP void model_sweep(const fit_problem *problem, fit_task task, const real *parameters,
                           const fit_noise *noise, fit_totals *totals) {
  spot_sweep(problem, task, parameters, noise, totals);
}

constexpr int PIXELS = ROWS * COLS, FITS = THREADS / TEAM;

// Copies the block's images, which are packed, to PITCH reals apart, where teams share no bank.
CS_INLINE void stage(real *to, const real *__restrict__ from, int images) {
#pragma unroll 8
  for (int i = threadIdx.x; i < images * PIXELS; i += THREADS)
    to[i + i / PIXELS * (PITCH - PIXELS)] = from[i];
}

// A team of TEAM threads makes the whole fit of one spot, with the normal equations in registers.
// Small spots wait in shared memory, and arithmetic bounds the speed; with a PITCH of 0 they are
// read through the cache at each iteration. An `extra_stride` of 0 shares one image of extras.
//
// Few spots need a second attempt, and a loop around the first would slow them all. So their warps
// only clear their status, and a launch with AGAIN fits those anew.
KERNEL __launch_bounds__(THREADS)
    fit_gauss(const real *__restrict__ pixels, const real *__restrict__ extras,
              int64_t extra_stride, const real *__restrict__ starts, int64_t start_stride,
              real *__restrict__ table, int64_t table_stride, int64_t count,
              const cs_fit_control control) {
  int64_t first = (int64_t)blockIdx.x * FITS;
  int fits = (int)cs_min(FITS, count - first), own = min((int)threadIdx.x / TEAM, fits - 1);
  int64_t fit = first + own;
  real *status = table + fit + (cs_fit_tail(compiled_method()) + CS_TAIL_STATUS) * table_stride;
  if (AGAIN && !__syncthreads_or(*status == 0)) return;
  cs_spot_form form = {(cs_spot_model)MODEL, ROWS, COLS, INTEGRATE, FOLD};
  fit_model spot = {form, pixels + fit * PIXELS, extras + fit * extra_stride};
#if PITCH
  extern __shared__ real staged[];
  stage(staged, pixels + first * PIXELS, fits);
  spot.pixels = staged + own * PITCH;
  if (EXTRA) {
    stage(staged + FITS * PITCH, extras + first * extra_stride, extra_stride ? fits : 1);
    spot.extras = staged + (FITS + (extra_stride ? own : 0)) * PITCH;
  }
  __syncthreads();
#endif
  fit_team team = {(int)threadIdx.x / TEAM < fits, nullptr};
  fit_problem problem = {team, compiled_method(), &control, &spot, starts + fit, start_stride};
  if (fit_run_attempts(&problem, !AGAIN, table + fit, table_stride))
    team_store(team, true, status, 0);
}
