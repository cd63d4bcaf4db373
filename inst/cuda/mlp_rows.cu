// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
#include "prelude.cuh"

#include "maths/mlp_rows.h"

// Standardises R's columns into records, or writes ones if `from` is NULL. A block of 256 threads
// turns a 32 x 32 tile in shared memory; memory bandwidth bounds it.
KERNEL pack(mlp_matrix to, const double *__restrict__ from, int64_t stride, int64_t rows,
            int64_t cols, const double *__restrict__ scaling) {
  __shared__ real tile[32][33];
  int64_t across = cs_ceil_div(cols, 32);
  int64_t first_row = blockIdx.x / across * 32, first_col = blockIdx.x % across * 32;
  int lane = threadIdx.x % 32;
  for (int i = threadIdx.x / 32; i < 32; i += 8) {
    int64_t row = first_row + lane, col = first_col + i;
    if (row >= rows || col >= cols) continue;
    tile[i][lane] =
        from ? (real)mlp_standardise(from[col * stride + row], scaling + MLP_SCALING * col) : 1;
  }
  __syncthreads();
  for (int i = threadIdx.x / 32; i < 32; i += 8)
    if (first_row + i < rows && first_col + lane < cols)
      *mlp_at(to, first_col + lane, first_row + i) = tile[lane][i];
}

// A warp copies a record; memory bandwidth bounds it.
KERNEL gather(mlp_gather job) {
  int place = (int)(grid_index() / 32);
  if (place < job.pass_count * job.rows) mlp_gather_row(&job, place, threadIdx.x % 32);
}

// A warp scores a row; the latency of a launch bounds it.
KERNEL score(mlp_score job) {
  int row = (int)(grid_index() / 32);
  if (row < job.rows) mlp_score_row(&job, row, threadIdx.x % 32);
}
