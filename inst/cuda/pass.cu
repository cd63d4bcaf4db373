// A fused elementwise pass, which stores its results as STORED says or reduces its one by
// REDUCTION.
#include "pass.cuh" // which includes generated.cuh

#include "maths/total.h"

// A block takes tiles of UNROLL * CS_PASS_THREADS elements, of which a thread has every
// CS_PASS_THREADS-th.
template <typename Use>
CS_INLINE void for_each_result(const cs_pass_sources &sources, const cs_numbers &numbers,
                               index_t first, index_t end, Use use, int step = 0) {
  const index_t tile = UNROLL * CS_PASS_THREADS;
  index_t at = first + blockIdx.x * tile + threadIdx.x;
#pragma unroll 1
  for (; at + (tile - CS_PASS_THREADS) < end; at += gridDim.x * tile)
    take_outputs<UNROLL>(sources, numbers, at, use, step);
#pragma unroll 1
  for (; UNROLL > 1 && at < end; at += CS_PASS_THREADS)
    take_outputs<1>(sources, numbers, at, use, step);
}

#ifndef REDUCTION

// A block for each tile. Memory bandwidth bounds it, up to a few dozen operations an element. In a
// LOOP, each thread reads back only what it has written itself.
KERNEL __launch_bounds__(CS_PASS_THREADS)
    store(const cs_pass_sources sources, const cs_numbers numbers, int64_t first, int64_t end,
          const cs_pass_targets to, int steps) {
  auto put_all = [&](int64_t i, const real *out) {
    CS_UNROLL
    for (int k = 0; k < expression_outputs; k++)
      put(to.outputs[k], i, out[k], STORED >> 4 * k & 15);
  };
#ifdef LOOP
#pragma unroll 1
  for (int step = 0; step < steps; step++)
    for_each_result(sources, numbers, first, end, put_all, step);
#else
  for_each_result(sources, numbers, first, end, put_all);
#endif
}

#else

constexpr cs_reduction kind = (cs_reduction)REDUCTION;

CS_INLINE cs_total merge_warp(cs_total total, int width) {
  for (int step = width / 2; step > 0; step /= 2) {
    cs_total other = {__shfl_down_sync(FULL_WARP, total.first, step),
                      __shfl_down_sync(FULL_WARP, total.second, step),
                      __shfl_down_sync(FULL_WARP, total.missing, step),
                      __shfl_down_sync(FULL_WARP, total.has_na, step)};
    total = cs_total_merge(kind, total, other);
  }
  return total;
}

// As many blocks as the card holds stride over the tiles, and each leaves one total for the host to
// merge. Memory bandwidth bounds it, up to a few dozen operations an element.
KERNEL __launch_bounds__(CS_PASS_THREADS)
    reduce(const cs_pass_sources sources, const cs_numbers numbers, int64_t first, int64_t end,
           cs_total *totals) {
  cs_thread_total mine = {kind};
  for_each_result(sources, numbers, first, end, [&](int64_t, const real *x) { mine.add(*x); });
  cs_total total = mine.whole();

  constexpr int warps = CS_PASS_THREADS / 32;
  __shared__ cs_total of_warp[warps];
  total = merge_warp(total, 32);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = total;
  __syncthreads();
  if (threadIdx.x < 32) total = merge_warp(of_warp[threadIdx.x % warps], warps);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

#endif
