// A network's work on whole observations, for both back ends. A team shares each: a warp on CUDA,
// and one thread on the CPU. `member` is the caller's place in it.
#ifndef CUDASTAT_MLP_ROWS_H
#define CUDASTAT_MLP_ROWS_H

#include "mlp_units.h"

#ifdef __CUDACC__
#define MLP_TEAM 32
CS_INLINE real mlp_team_sum(real x) { return warp_reduce(x, plus_op()); }
CS_INLINE real mlp_team_max(real x) { return warp_reduce(x, max_op()); }
#else
#define MLP_TEAM 1
CS_INLINE real mlp_team_sum(real x) { return x; }
CS_INLINE real mlp_team_max(real x) { return x; }
#endif

CS_INLINE void mlp_gather_row(const mlp_gather *job, int place, int member) {
  const mlp_microbatch *microbatch = &job->microbatches[place / job->rows];
  int row = place % job->rows;
  const mlp_run *from = 0, zeros = {{lanes_of(0)}};
  if (row < (int)microbatch->count) {
    cs_random_bits keys = cs_philox(job->key, 0, (uint64_t)microbatch->epoch << 32);
    int64_t chosen = mlp_shuffle(keys.word, job->member_count, (int64_t)microbatch->first + row);
    from = mlp_run_at(job->records, 0, job->members[chosen] - 1);
  }
  mlp_run *to = mlp_run_at(job->batches, 0, place);
  for (int i = member; i < job->records.stride / MLP_RUN; i += MLP_TEAM)
    to[i] = from ? from[i] : zeros;
}

// Softmax with cross-entropy, or half the squared error: the slope of both is prediction - target.
CS_INLINE void mlp_score_row(const mlp_score *job, int row, int member) {
  const real *value = mlp_at(job->value, 0, row);
  const real *tail = job->tail.data.f32 ? mlp_at(job->tail, 0, row) : 0;
  real weight = tail ? tail[MLP_RECORD_WEIGHT] : 0, top = -REAL_MAX, total = 0, loss = 0;
  if (job->classify) {
    for (int i = member; i < job->units; i += MLP_TEAM) top = value[i] > top ? value[i] : top;
    top = mlp_team_max(top);
    for (int i = member; i < job->units; i += MLP_TEAM) total += REAL_MATH(exp)(value[i] - top);
    total = mlp_team_sum(total);
  }
  for (int i = member; i < job->units; i += MLP_TEAM) {
    real prediction = job->classify ? REAL_MATH(exp)(value[i] - top) / total : value[i];
    if (job->predictions) job->predictions[i * job->prediction_stride + row] = prediction;
    if (!tail) continue;
    const real *targets = tail + MLP_RECORD_TARGETS;
    real target = job->classify ? (real)(i == (int)targets[0]) : targets[i];
    real error = prediction - target;
    if (!job->classify) loss += error * error / 2;
    if (job->classify && target != 0) loss += REAL_MATH(log)(total) + (top - value[i]);
    // Far smaller slopes change nothing, and would breed denormal numbers on the way back.
    if (REAL_MATH(fabs)(error) < REAL_EPSILON * REAL_EPSILON) error = 0;
    if (job->delta.data.f32) *mlp_at(job->delta, i, row) = weight * error;
  }
  loss = mlp_team_sum(loss);
  if (job->losses && member == 0) job->losses[row] += weight * loss;
}

#endif
