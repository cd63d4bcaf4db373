// The TEAM neighbouring threads that share a fit: a power of two up to a warp, or a whole block.
// Every member ends a sweep with the same sums, and so takes the same step.
#pragma once

#include "prelude.cuh"

#include "maths/fit.h"
#include "maths/lanes.h"

struct fit_team {
  bool writes; // false past the end of the batch, where a team repeats the last fit
  const volatile int32_t *cancelled; // the host sets it to stop a block, whose one fit may be long
};

CS_INLINE int team_member() { return threadIdx.x % TEAM; }

// Is this so for any fit of the warp? They iterate together, so that shuffles find all threads.
CS_INLINE bool team_any(bool value) { return __any_sync(FULL_WARP, value); }

CS_INLINE bool team_is_cancelled(fit_team team) {
  return TEAM > 32 && __syncthreads_or(*team.cancelled);
}

template <typename Op> CS_INLINE real team_reduce(real value, Op op) {
  if (TEAM > 32) return block_reduce(value, op);
  CS_UNROLL
  for (int step = TEAM / 2; step > 0; step /= 2)
    value = op(value, __shfl_xor_sync(FULL_WARP, value, step));
  return value;
}

CS_INLINE real team_sum(fit_team, real value) { return team_reduce(value, plus_op()); }
CS_INLINE real team_max(fit_team, real value) { return team_reduce(value, max_op()); }

CS_INLINE real team_load(fit_team, const real *from) { return *from; }

CS_INLINE void team_store(fit_team team, bool where, real *to, real value) {
  if (where && team.writes && team_member() == 0) *to = value;
}

// The options that every fit is compiled with.
CS_INLINE constexpr cs_fit_method compiled_method() {
  return {
      COUNT,     (cs_fit_estimator)ESTIMATOR, (cs_fit_errors)ERRORS, (cs_fit_extra)EXTRA, RESTARTS,
      OWN_BOUNDS};
}
