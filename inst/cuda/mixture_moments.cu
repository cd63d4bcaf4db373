// compile-with: -DCS_BITS=32
// The moments of a mixture's components in single, for cards whose doubles are slow. Moments about
// a common origin would cancel, so each component sums the rows as it whitens them: z = W x + b. A
// warp sums a run of rows, and the runs are added in double.
#include "mixture.cuh"

#include "maths/mixture_layout.h"

enum { GROUP = CS_MIXTURE_GROUP, COLS = CS_MOMENT_COLS, RUN = CS_MOMENT_RUN };

CS_INLINE real sum_of_warp(real value) {
  CS_UNROLL
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(FULL_WARP, value, step);
  return value;
}

// Turns the costs into weighted shares. Threads stride over the rows and blockIdx.y over the
// components; memory bandwidth bounds it.
KERNEL weigh(const __grid_constant__ cs_mixture_job job, const double *__restrict__ weights) {
  const real *density = (const real *)job.density;
  real *costs = (real *)job.costs;
  for (int64_t row = grid_index(); row < job.rows; row += grid_size()) {
    real least = density[row];
    real scale = (weights ? (real)weights[row] : 1) / density[job.stride + row];
    for (int64_t j = blockIdx.y; j < job.k; j += gridDim.y)
      costs[j * job.stride + row] = scale * exp_nonpositive(least - costs[j * job.stride + row]);
  }
}

// A warp takes a run of rows, a group of components and COLS columns; reading the cache bounds it.
// Each run's part of `partial` has the sums of [1, z, z^2] for each component.
KERNEL sum_diagonal(const __grid_constant__ cs_mixture_job job, real *__restrict__ partial) {
  int64_t warp = grid_index() / 32, strips = cs_ceil_div(job.dim, COLS);
  int64_t groups = cs_ceil_div(job.k, GROUP), run = warp / strips / groups;
  int64_t left = warp % strips * COLS, group = warp / strips % groups, first = group * GROUP;
  if (run * RUN >= job.rows) return;

  const real *terms = (const real *)job.terms + group * cs_mixture_step(job.dim, false);
  real scale[GROUP][COLS], shift[GROUP][COLS];
  real weight[GROUP] = {}, sum[GROUP][COLS] = {}, squares[GROUP][COLS] = {};
  CS_UNROLL
  for (int i = 0; i < GROUP * COLS; i++) {
    int64_t col = cs_min(left + i % COLS, job.dim - 1);
    scale[i / COLS][i % COLS] = terms[(2 * col + 1) * GROUP + i / COLS];
    shift[i / COLS][i % COLS] = terms[(2 * col + 2) * GROUP + i / COLS];
  }
  const real *x = (const real *)job.x + left * job.stride;
  const real *shares = (const real *)job.costs + first * job.stride;
  int64_t end = cs_min((run + 1) * RUN, job.rows);
  for (int64_t row = run * RUN + threadIdx.x % 32; row < end; row += 32) {
    real values[COLS];
    CS_UNROLL
    for (int i = 0; i < COLS; i++) values[i] = left + i < job.dim ? x[i * job.stride + row] : 0;
    CS_UNROLL
    for (int c = 0; c < GROUP; c++) {
      real share = first + c < job.k ? shares[c * job.stride + row] : 0;
      weight[c] += share;
      CS_UNROLL
      for (int i = 0; i < COLS; i++) {
        // A row that has no share may be so far away that z overflows.
        real z = share > 0 ? values[i] * scale[c][i] + shift[c][i] : 0;
        sum[c][i] += share * z;
        squares[c][i] += share * z * z;
      }
    }
  }

  CS_UNROLL
  for (int c = 0; c < GROUP; c++) {
    bool writes = threadIdx.x % 32 == 0 && first + c < job.k;
    real *out = partial + (run * job.k + first + c) * (1 + 2 * (int64_t)job.dim);
    real total = sum_of_warp(weight[c]);
    if (writes && left == 0) out[0] = total;
    CS_UNROLL
    for (int i = 0; i < COLS; i++) {
      real of_z = sum_of_warp(sum[c][i]), of_squares = sum_of_warp(squares[c][i]);
      if (!writes || left + i >= job.dim) continue;
      out[1 + left + i] = of_z;
      out[1 + job.dim + left + i] = of_squares;
    }
  }
}

// Writes [1, z] times the root of the share, for each full component. Threads stride over the rows
// and blockIdx.y over each component's groups of rows of W; reading the cache bounds it.
KERNEL whiten(const __grid_constant__ cs_mixture_job job, real *__restrict__ white) {
  int64_t groups = cs_ceil_div(job.dim, GROUP);
  for (int64_t task = blockIdx.y; task < job.k * groups; task += gridDim.y) {
    int64_t component = task / groups, top = task % groups * GROUP;
    const real *terms = (const real *)job.terms + component * cs_mixture_step(job.dim, true) +
                        cs_mixture_step(top, true);
    real *out = white + component * (job.dim + 1) * job.stride;
    int cols = (int)cs_min(top + GROUP, job.dim);
    for (int64_t row = grid_index(); row < job.rows; row += grid_size()) {
      real z[GROUP], root = sqrtf(((const real *)job.costs)[component * job.stride + row]);
      CS_UNROLL
      for (int c = 0; c < GROUP; c++) z[c] = terms[c];
      for (int col = 0; col < cols; col++) {
        real value = ((const real *)job.x)[col * job.stride + row], factors[GROUP];
        const uint4 *from = (const uint4 *)(terms + (col + 1) * GROUP);
        uint4 bits[] = {__ldg(from), __ldg(from + 1)};
        memcpy(factors, bits, sizeof factors);
        CS_UNROLL
        for (int c = 0; c < GROUP; c++) z[c] += value * factors[c];
      }
      if (top == 0) out[row] = root;
      CS_UNROLL
      for (int c = 0; c < GROUP; c++)
        if (top + c < job.dim) out[(1 + top + c) * job.stride + row] = root > 0 ? root * z[c] : 0;
    }
  }
}

// A warp takes a run of rows and a tile of one component's cross-products, on or above the
// diagonal; reading the cache bounds it.
KERNEL sum_full(const __grid_constant__ cs_mixture_job job, const real *__restrict__ white,
                real *__restrict__ partial) {
  int64_t warp = grid_index() / 32, size = job.dim + 1, tiles = cs_ceil_div(size, GROUP);
  int64_t top = warp % tiles * GROUP, left = warp / tiles % tiles * GROUP;
  int64_t component = warp / tiles / tiles % job.k, run = warp / tiles / tiles / job.k;
  if (run * RUN >= job.rows || top > left) return;

  const real *z = white + component * size * job.stride;
  real sums[GROUP][GROUP] = {};
  int64_t end = cs_min((run + 1) * RUN, job.rows);
  for (int64_t row = run * RUN + threadIdx.x % 32; row < end; row += 32) {
    real a[GROUP], b[GROUP];
    CS_UNROLL
    for (int i = 0; i < GROUP; i++) {
      a[i] = top + i < size ? z[(top + i) * job.stride + row] : 0;
      b[i] = left + i < size ? z[(left + i) * job.stride + row] : 0;
    }
    CS_UNROLL
    for (int i = 0; i < GROUP * GROUP; i++)
      sums[i / GROUP][i % GROUP] += a[i / GROUP] * b[i % GROUP];
  }

  real *out = partial + (run * job.k + component) * size * size;
  CS_UNROLL
  for (int i = 0; i < GROUP * GROUP; i++) {
    int64_t row = top + i / GROUP, col = left + i % GROUP;
    real total = sum_of_warp(sums[i / GROUP][i % GROUP]);
    if (threadIdx.x % 32 == 0 && row <= col && col < size)
      out[col * size + row] = out[row * size + col] = total;
  }
}

// Threads stride over the cells; memory bandwidth bounds it.
KERNEL add_runs(const real *__restrict__ partial, int64_t cells, int64_t runs,
                double *__restrict__ sums) {
  for (int64_t cell = grid_index(); cell < cells; cell += grid_size()) {
    double sum = sums[cell];
    for (int64_t run = 0; run < runs; run++) sum += partial[run * cells + cell];
    sums[cell] = sum;
  }
}
