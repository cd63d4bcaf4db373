// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
// Rounds rows and centres to half precision for kmeans_scorer.cuh, and records what that cost.
#include "kmeans.cuh"
#include "tensor_cores.cuh"

#include "maths/real.h"

struct rounder {
  double squares = 0, errors = 0;

  __device__ uint16_t operator()(double value) {
    uint16_t half = half_of_float(fminf(fmaxf((float)value, -CS_SKETCH_LIMIT), CS_SKETCH_LIMIT));
    float rounded = float_of_half(half);
    squares += value * value;
    errors += (value - rounded) * (value - rounded);
    return half;
  }
};

// A team takes each row, and pads it with zeros to `width`; memory bandwidth bounds it.
KERNEL sketch_rows(const real *__restrict__ x, cs_row_run run, int team_size,
                   const double *__restrict__ mean, double scale, int width,
                   uint16_t *__restrict__ sketch, float2 *__restrict__ lengths) {
  team us(team_size);
  for (int64_t row = us.index(); row < run.count; row += us.count()) {
    rounder round;
#pragma unroll 4
    for (int col = us.lane; col < width; col += us.size)
      sketch[row * width + col] =
          round(col < run.dim ? (x[row * run.dim + col] - mean[col]) * scale : 0);
    float2 length = {sqrtf((float)us.sum(round.squares)), sqrtf((float)us.sum(round.errors))};
    if (us.lane == 0) lengths[row] = length;
  }
}

// A block takes each centre, or each place that pads them; latency bounds it. Centres are negated,
// and each eight are interleaved by slabs of `slab` columns, which a warp then reads in one piece.
// `bounds` starts as zeros, and gets the bits of a cs_sketch_bounds with `shortest` inverted.
template <typename T>
CS_INLINE void sketch_centre(const T *__restrict__ centres, int k, int64_t dim,
                             const double *__restrict__ mean, double scale, int width, int slab,
                             uint16_t *__restrict__ sketch, float *__restrict__ bias,
                             uint32_t *bounds) {
  int64_t centre = blockIdx.x;
  uint16_t *out = sketch + centre / 8 * 8 * width + centre % 8 * slab;
  rounder round;
  for (int col = threadIdx.x; col < width; col += blockDim.x)
    out[col / slab * 8 * slab + col % slab] =
        round(centre < k && col < dim ? (mean[col] - centres[centre * dim + col]) * scale : 0);
  double squares = block_reduce(round.squares, plus_op());
  double errors = block_reduce(round.errors, plus_op());
  if (threadIdx.x > 0) return;
  bias[centre] = centre < k ? fminf((float)(squares / 2), CS_SKETCH_FAR) : 2 * CS_SKETCH_FAR;
  if (centre >= k) return;

  float length = (float)sqrt(squares);
  atomicMax(bounds, ~__float_as_uint(length));
  atomicMax(bounds + 1, __float_as_uint(length));
  // Past half a unit in the last place it is underflow, which the margin allows for by itself.
  if (length > 0 && length < CS_SKETCH_LIMIT)
    atomicMax(bounds + 2, __float_as_uint(fminf((float)sqrt(errors / squares), 4.9e-4f)));
}

KERNEL sketch_double_centres(const double *centres, int k, int64_t dim, const double *mean,
                             double scale, int width, int slab, uint16_t *sketch, float *bias,
                             uint32_t *bounds) {
  sketch_centre(centres, k, dim, mean, scale, width, slab, sketch, bias, bounds);
}

KERNEL sketch_float_centres(const float *centres, int k, int64_t dim, const double *mean,
                            double scale, int width, int slab, uint16_t *sketch, float *bias,
                            uint32_t *bounds) {
  sketch_centre(centres, k, dim, mean, scale, width, slab, sketch, bias, bounds);
}
