// compile-with: -DCS_BITS=32 -DFULL=0 -DLABELLED=0
// compile-with: -DCS_BITS=64 -DFULL=1 -DLABELLED=1
#include "mixture.cuh"

#include "maths/mixture_rows.h"

// A lane's rows are two packets, one in each half of its warp's tile.
enum { PACKET = 16 / sizeof(real), MIXTURE_ROWS = 2 * PACKET, WARP_ROWS = 32 * MIXTURE_ROWS };

struct __align__(16) packet {
  real value[PACKET];
};

// Each warp's buffer in shared memory holds the terms that it reads next, and last its results.
enum { MIXTURE_STAGE = 3 * WARP_ROWS };
__shared__ __align__(16) real found[CS_MIXTURE_WARPS][3][WARP_ROWS];

CS_INLINE const real *stage(const real *terms, int count) {
  real *staged = &found[threadIdx.x / 32][0][0];
  __syncwarp();
  CS_UNROLL
  for (int i = 0; i < MIXTURE_STAGE; i += 32 * PACKET) {
    int at = i + threadIdx.x % 32 * PACKET;
    if (at < count) *(uint4 *)(staged + at) = __ldcg((const uint4 *)(terms + at));
  }
  __syncwarp();
  return staged;
}

CS_INLINE void load_rows(real *to, const real *from) {
  CS_UNROLL
  for (int i = 0; i < 2; i++) {
    uint4 bits = __ldg((const uint4 *)from + 32 * i);
    memcpy(to + PACKET * i, &bits, sizeof bits);
  }
}

CS_INLINE void load_group(real *to, const real *from) {
  CS_UNROLL
  for (int i = 0; i < CS_MIXTURE_GROUP / PACKET; i++) {
    packet values = ((const packet *)from)[i];
    CS_UNROLL
    for (int j = 0; j < PACKET; j++) to[PACKET * i + j] = values.value[j];
  }
}

CS_INLINE void store_rows(real *to, const real *from) {
  CS_UNROLL
  for (int i = 0; i < 2; i++) {
    packet values;
    CS_UNROLL
    for (int j = 0; j < PACKET; j++) values.value[j] = from[PACKET * i + j];
    ((packet *)to)[32 * i] = values;
  }
}

#define MIXTURE_UNROLL _Pragma("unroll 1")
#include "maths/mixture.h"

// A block takes a tile of rows, which stays in cache. Its warps share out the components, each lane
// holding a group of them by MIXTURE_ROWS in registers, and merge what they found at the end.
// Multiply-adds bound it. The job may be the components from `first` on of a larger mixture.
KERNEL __launch_bounds__(32 * CS_MIXTURE_WARPS, 2)
    score(const __grid_constant__ cs_mixture_job job, int first) {
  int warp = threadIdx.x / 32, warps = blockDim.x / 32, place = threadIdx.x % 32 * PACKET;
  int64_t top = (int64_t)blockIdx.x * WARP_ROWS;
  mixture_density density;
  mixture_score(&job, top + place, warp, warps, FULL, LABELLED, &density);
  __syncwarp();
  store_rows(found[warp][0] + place, density.least);
  store_rows(found[warp][1] + place, density.sum);
  store_rows(found[warp][2] + place, density.label);
  __syncthreads();

  for (int row = threadIdx.x; row < WARP_ROWS; row += blockDim.x) {
    real least = found[0][0][row], label = found[0][2][row], sum = 0;
    for (int other = 1; other < warps; other++) {
      real cost = found[other][0][row], its_label = found[other][2][row];
      if (cost < least || (cost == least && its_label < label)) label = its_label;
      least = lanes_min(cost, least);
    }
    for (int other = 0; other < warps; other++)
      sum += found[other][1][row] * exp_nonpositive(least - found[other][0][row]);
    real *out = (real *)job.density + top + row;
    if (first > 0) {
      real earlier = out[0], later = least;
      least = lanes_min(earlier, later);
      sum =
          sum * exp_nonpositive(least - later) + out[job.stride] * exp_nonpositive(least - earlier);
      label = later < earlier ? label + (real)first : out[2 * job.stride];
    }
    out[0] = least;
    out[job.stride] = sum;
    out[2 * job.stride] = label;
  }
}

// Threads stride over the rows and blockIdx.y over the components; memory bandwidth bounds it.
KERNEL conclude(const __grid_constant__ cs_mixture_job job, const cs_mixture_scores scores) {
  const real *density = (const real *)job.density, *costs = (const real *)job.costs;
  for (int64_t row = grid_index(); row < job.rows; row += grid_size()) {
    if (blockIdx.y == 0) mixture_conclude(&job, &scores, row);
    if (!scores.shares) continue;
    real least = density[row], scale = 1 / density[job.stride + row];
#pragma unroll 4
    for (int64_t j = blockIdx.y; j < job.k; j += gridDim.y)
      scores.shares[j * scores.shares_stride + row] =
          scale * exp_nonpositive(least - costs[j * job.stride + row]);
  }
}

// Threads stride over the rows and blockIdx.y over the columns; memory bandwidth bounds it.
KERNEL expand(const __grid_constant__ cs_mixture_job job, const double *__restrict__ factors,
              int64_t powers, int64_t cols, double *__restrict__ out) {
  for (int64_t col = blockIdx.y; col < cols; col += gridDim.y) {
    int64_t factor = col / powers, power = col % powers;
    for (int64_t row = grid_index(); row < job.rows; row += grid_size())
      out[col * job.rows + row] =
          (factors ? factors[factor * job.rows + row] : 1) * mixture_power(&job, row, power);
  }
}
