// compile-with: -DCS_BITS=32 -DSTEPS=10 -DROW_TILES=2
// compile-with: -DCS_BITS=64 -DSTEPS=16 -DROW_TILES=1
// Scores diagonal components as the product of [x, x^2] with their coefficients, on the tensor
// cores: in double on Hopper, and in single from Ampere on, as three products of TF32 parts. It
// gives what score() of mixture.cu does. A step of the product takes four columns of x.
#include "mixture.cuh"
#include "tensor_cores.cuh"

#include "maths/mixture_layout.h"

enum { ROWS = 2 * ROW_TILES, GROUP = CS_MIXTURE_GROUP };

#if CS_BITS == 64
typedef double operand;
CS_INLINE operand operand_of(double x) { return x; }

struct accumulator {
  double sums[4] = {};

  __device__ void add(const operand (&a)[4], operand b0, operand b1) {
    mma_double(sums, a, b0, b1);
  }
  __device__ real total(int i) const { return sums[i]; }
};
#else
typedef tf32_parts operand;

CS_INLINE operand operand_of(float x) {
  tf32_parts parts = split_to_tf32(x);
  return {parts.high, round_to_tf32(__uint_as_float(parts.low))};
}

// The tensor cores truncate at each addition, so the small products keep a sum of their own.
struct accumulator {
  float large[4] = {}, small[4] = {};

  __device__ void add(const operand (&a)[4], operand b0, operand b1) {
    mma_tf32(small, a[0].low, a[1].low, a[2].low, a[3].low, b0.high, b1.high);
    mma_tf32(large, a[0].high, a[1].high, a[2].high, a[3].high, b0.high, b1.high);
    mma_tf32(small, a[0].high, a[1].high, a[2].high, a[3].high, b0.low, b1.low);
  }
  __device__ real total(int i) const { return large[i] + small[i]; }
};
#endif

// The coefficients of x and of x^2, for one column and one component.
struct __align__(16) coefficients {
  operand linear, square;
};

// A warp multiplies out the squares of one group; latency bounds it. A spare group follows the
// last.
KERNEL multiply_out(const __grid_constant__ cs_mixture_job job, coefficients *__restrict__ out,
                    real *__restrict__ offsets) {
  int group = blockIdx.x, component = threadIdx.x / 4;
  int64_t source = cs_min(group, (job.k - 1) / GROUP);
  const real *terms =
      (const real *)job.terms + source * cs_mixture_step(job.dim, false) + component;
  double squares = 0;
  for (int step = 0; step < STEPS; step++) {
    int col = 4 * step + threadIdx.x % 4;
    double scale = col < job.dim ? terms[(2 * col + 1) * GROUP] : 0;
    double shift = col < job.dim ? terms[(2 * col + 2) * GROUP] : 0;
    out[((int64_t)group * STEPS + step) * 32 + threadIdx.x] = {
        operand_of((real)(2 * scale * shift)), operand_of((real)(scale * scale))};
    squares += shift * shift;
  }
  for (int lanes = 1; lanes < 4; lanes *= 2) squares += __shfl_xor_sync(FULL_WARP, squares, lanes);
  if (threadIdx.x % 4 == 0) offsets[group * GROUP + component] = (real)(terms[0] + squares);
}

// A running log-sum-exp: the density is sum * exp(-least).
struct density {
  real least = REAL_MAX, sum = 0;
  int label = 0;

  __device__ void absorb(real cost, real weight, int its_label) {
    real share = exp_nonpositive(-REAL_MATH(fabs)(cost - least));
    bool better = cost < least;
    sum = (better ? sum : weight) * share + (better ? weight : sum);
    label = better ? its_label : label;
    least = better ? cost : least;
  }
  __device__ void merge_lane(int step) {
    real cost = __shfl_xor_sync(FULL_WARP, least, step);
    real weight = __shfl_xor_sync(FULL_WARP, sum, step);
    int its_label = __shfl_xor_sync(FULL_WARP, label, step);
    if (cost == least) label = min(label, its_label);
    absorb(cost, weight, its_label);
  }
};

// A warp holds ROW_TILES tiles of 16 rows in registers, and meets one group of components after
// another, which it fetches a group ahead. The tensor cores bound it.
KERNEL __launch_bounds__(32 * CS_MIXTURE_WARPS)
    score_by_product(const __grid_constant__ cs_mixture_job job,
                     const coefficients *__restrict__ next, const real *__restrict__ offsets) {
  int lane = threadIdx.x % 32, pair = 2 * (lane % 4);
  int64_t top = grid_index() / 32 * (8 * ROWS) + lane / 4;
  operand rows[STEPS][ROW_TILES][4];
  coefficients held[STEPS];
  next += lane;
  CS_UNROLL
  for (int step = 0; step < STEPS; step++) {
    int col = 4 * step + lane % 4;
    CS_UNROLL
    for (int r = 0; r < ROWS; r++) {
      real x = col < job.dim ? ((const real *)job.x)[col * job.stride + top + 8 * r] : 0;
      rows[step][r / 2][r % 2] = operand_of(x);
      rows[step][r / 2][2 + r % 2] = operand_of(x * x);
    }
    held[step] = next[32 * step];
  }

  density found[ROWS];
  for (int first = 0; first < job.k; first += GROUP) {
    // Warps that keep together share each fetch in the cache.
    if (first % (8 * GROUP) == 0) __syncthreads();
    next += 32 * STEPS;
    real offset[2] = {offsets[first + pair], offsets[first + pair + 1]};
    accumulator tiles[ROW_TILES];
    CS_UNROLL
    for (int step = 0; step < STEPS; step++) {
      CS_UNROLL
      for (int t = 0; t < ROW_TILES; t++)
        tiles[t].add(rows[step][t], held[step].linear, held[step].square);
      held[step] = next[32 * step];
    }
    CS_UNROLL
    for (int i = 0; i < 2 * ROWS; i++) {
      int component = first + pair + i % 2;
      real cost = tiles[i / 4].total(i % 4) + offset[i % 2];
      found[i / 2].absorb(cost, 1, component);
      if (job.costs && component < job.k)
        ((real *)job.costs)[component * job.stride + top + i / 2 * 8] = cost;
    }
  }

  CS_UNROLL
  for (int r = 0; r < ROWS; r++) {
    found[r].merge_lane(1);
    found[r].merge_lane(2);
    if (pair > 0) continue;
    real *out = (real *)job.density + top + 8 * r;
    out[0] = found[r].least;
    out[job.stride] = isnan(found[r].sum) ? 0 : found[r].sum; // a square has overflowed
    out[2 * job.stride] = (real)found[r].label;
  }
}
