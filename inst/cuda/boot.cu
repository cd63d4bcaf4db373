// compile-with: -DTILE=1 -DPRODUCTS=0
// compile-with: -DTILE=8 -DPRODUCTS=1
#include "prelude.cuh"

#include "maths/resample.h"

constexpr int tile_columns = PRODUCTS ? TILE : 1;

CS_INLINE void load_tile(const double *observation, int first, int width, double (&x)[TILE]) {
  CS_UNROLL
  for (int a = 0; a < TILE; a++) x[a] = first + a < width ? __ldg(observation + first + a) : 0;
}

CS_INLINE void add(const cs_resampling &job, uint32_t index, int row, int column,
                   double (&sums)[tile_columns][TILE]) {
  const double *observation = job.data + (int64_t)index * job.width;
  double x[TILE], y[TILE];
  load_tile(observation, row, job.width, x);
  CS_UNROLL
  for (int a = 0; a < TILE; a++) y[a] = PRODUCTS ? x[a] : 1;
  if (PRODUCTS && row != column) load_tile(observation, column, job.width, y);
  CS_UNROLL
  for (int b = 0; b < tile_columns; b++) {
    CS_UNROLL
    for (int a = 0; a < TILE; a++) sums[b][a] += x[a] * y[b];
  }
}

// A warp takes one task, and blockIdx.y and z a tile of its sums, which it keeps in registers. The
// indices are never stored. The rate at which the L2 cache serves scattered reads bounds it.
KERNEL resample(const __grid_constant__ cs_resampling job, double *__restrict__ out) {
  int64_t warp = grid_index() / 32;
  int lane = threadIdx.x % 32, row = blockIdx.y * TILE, column = blockIdx.z * TILE;
  if (warp >= job.tasks || (PRODUCTS && row > column)) return;
  cs_task task = cs_task_at(job.n, job.first_task + warp);

  double sums[tile_columns][TILE] = {};
#pragma unroll(PRODUCTS ? 1 : 4)
  for (int call = lane; call < task.draws / 2; call += 32) {
    cs_random_bits bits = cs_philox(job.key, task.first_call + call, 0);
    add(job, cs_index_of_bits(bits.word[0], bits.word[1], job.n), row, column, sums);
    add(job, cs_index_of_bits(bits.word[2], bits.word[3], job.n), row, column, sums);
  }
  if (task.draws % 2 && lane == 0) {
    cs_random_bits bits = cs_philox(job.key, task.first_call + task.draws / 2, 0);
    add(job, cs_index_of_bits(bits.word[0], bits.word[1], job.n), row, column, sums);
  }

  out += warp * cs_sum_count(job.width, PRODUCTS);
  CS_UNROLL
  for (int b = 0; b < tile_columns; b++) {
    CS_UNROLL
    for (int a = 0; a < TILE; a++) {
      int i = row + a, j = column + b;
      if (PRODUCTS ? i > j || j >= job.width : i >= job.width) continue;
      double sum = warp_reduce(sums[b][a], plus_op());
      if (lane == 0) out[j * (j + 1) / 2 + i] = sum;
    }
  }
}
