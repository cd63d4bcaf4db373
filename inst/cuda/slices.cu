// Reduces the slices of a fused pass by STATISTIC. A thread has BATCH elements in flight, and
// HAS_REPEATS says whether a slice has more than one run.
#include "pass.cuh" // which includes generated.cuh

#include "maths/slices.h"

#define THREADS 256 // at most

constexpr cs_statistic statistic = (cs_statistic)STATISTIC;
#define KIND cs_reduction_of(statistic)

// A team of threads shares a slice. Its members lie `width` apart, and between them lie those of
// the next slices, so that neighbouring threads read neighbouring elements in any shape.
struct seat {
  int64_t slice;
  int member;
};

CS_INLINE seat seat_in(cs_slice_plan plan, int64_t tile) {
  if (plan.team_bits == 0) return {tile * blockDim.x + threadIdx.x, 0};
  int row = threadIdx.x / plan.width, across = threadIdx.x - row * plan.width;
  return {tile * (blockDim.x >> plan.team_bits) + (row >> plan.team_bits) * plan.width + across,
          row & ((1 << plan.team_bits) - 1)};
}

// The first member gets its team's total. The whole block must call it.
CS_INLINE cs_total merge_team(cs_total total, cs_slice_plan plan, int member) {
  __shared__ cs_total totals[THREADS];
  for (int step = (1 << plan.team_bits) / 2; step > 0; step /= 2) {
    if (member >= step && member < 2 * step) totals[threadIdx.x] = total;
    __syncthreads();
    if (member < step) total = cs_total_merge(KIND, total, totals[threadIdx.x + step * plan.width]);
  }
  return total;
}

struct extent {
  index_t start, length;
};

CS_INLINE extent extent_of(const cs_slices &slices, int64_t slice) {
  if (slices.ends) {
    index_t start = slice > 0 ? (index_t)slices.ends[slice - 1] : 0;
    return {start, (index_t)slices.ends[slice] - start};
  }
  index_t inner = slices.inner, i = slice, middle = slices.middle;
  index_t rest = inner == 1 ? i : i < inner ? 0 : i / inner;
  i -= rest * inner;
  if (HAS_REPEATS) rest += rest / middle * middle * (index_t)(slices.repeats - 1);
  return {i + rest * inner * (index_t)slices.run, (index_t)(slices.run * slices.repeats)};
}

// Adds the one value of a batch that can be the extreme, which is cheaper than adding each. None is
// NaN, and those past `end` repeat the first.
CS_INLINE void add_best(cs_thread_total &mine, const real *values, index_t first, index_t end,
                        index_t step) {
  constexpr bool seeks_least =
      statistic == CS_STAT_MIN || statistic == CS_STAT_ALL || statistic == CS_STAT_WHICH_MIN;
  real best = values[0];
  int chosen = 0;
  CS_UNROLL
  for (int u = 1; u < BATCH; u++) {
    bool is_better = seeks_least ? values[u] < best : values[u] > best;
    if (statistic == CS_STAT_LAST_MAX) is_better = values[u] >= best && first + u * step < end;
    best = is_better ? values[u] : best;
    chosen = is_better ? u : chosen;
  }
  mine.add_number(cs_value_sign(statistic) < 0 ? -best : best,
                  cs_place_sign(statistic) * (double)(first + chosen * step));
}

// Takes the places from `first` up to `end`, `step` apart, of the slice at `start`.
CS_INLINE cs_total walk(const cs_pass_sources &sources, const cs_numbers &numbers,
                        const cs_slices &slices, index_t start, index_t first, index_t end,
                        index_t step) {
  const index_t inner = slices.inner, run = slices.run, gap = run * (index_t)(slices.middle - 1);
  cs_thread_total mine = {KIND};
#pragma unroll 1
  for (; first < end; first += BATCH * step) {
    real values[BATCH];
    CS_UNROLL
    for (int u = 0; u < BATCH; u++) {
      index_t place = first + u * step < end ? first + u * step : first;
      if (HAS_REPEATS) place += place / run * gap;
      values[u] = element_of(sources, numbers, start + place * inner);
    }
    // Unless a sum asks this of the whole batch, each load is made to wait for the last addition.
    bool has_nan = false;
    CS_UNROLL
    for (int u = 0; u < BATCH; u++) has_nan |= values[u] != values[u];
    if ((KIND == CS_RANGE || KIND == CS_PLACE) && !has_nan) {
      add_best(mine, values, first, end, step);
      continue;
    }
    CS_UNROLL
    for (int u = 0; u < BATCH; u++) {
      if (first + u * step >= end) break;
      double place = cs_place_sign(statistic) * (double)(first + u * step);
      if (KIND == CS_SUM && !has_nan) {
        mine.add_number(values[u], place);
      } else {
        mine.add(cs_value_sign(statistic) < 0 ? -values[u] : values[u], place);
      }
    }
  }
  return mine.whole();
}

// A team takes one part of a slice, and leaves its total in `partial`, or the result if there is
// only one part. Memory bandwidth bounds it, up to a few dozen operations an element.
KERNEL __launch_bounds__(THREADS)
    reduce(const cs_pass_sources sources, const cs_numbers numbers, const cs_slices slices,
           const cs_slice_plan plan, int64_t first_block, cs_total *partial, const cs_results to) {
  int64_t tile = first_block + blockIdx.x;
  uint32_t part = plan.parts > 1 ? (uint32_t)tile / (uint32_t)plan.tiles : 0;
  seat me = seat_in(plan, tile - part * plan.tiles);
  bool is_used = me.slice < cs_slice_count(slices);
  extent slice = is_used ? extent_of(slices, me.slice) : extent{0, 0};

  // Parts start on multiples of 32, to keep reads aligned.
  index_t piece =
      plan.parts > 1 ? (slice.length / (index_t)plan.parts + 32) / 32 * 32 : slice.length;
  index_t first = part * piece, end = first + piece < slice.length ? first + piece : slice.length;
  cs_total total =
      walk(sources, numbers, slices, slice.start, first + me.member, end, 1 << plan.team_bits);
  total = merge_team(total, plan, me.member);
  if (!is_used || me.member > 0) return;
  if (plan.parts > 1) {
    partial[me.slice * plan.parts + part] = total;
  } else {
    cs_put_result(statistic, to, me.slice, total, (int64_t)slice.length - total.missing);
  }
}

// A team merges the `parts` totals of a slice; latency bounds it.
KERNEL __launch_bounds__(THREADS)
    merge_parts(const cs_slices slices, const cs_slice_plan plan, int64_t parts,
                const cs_total *__restrict__ partial, const cs_results to) {
  seat me = seat_in(plan, blockIdx.x);
  bool is_used = me.slice < cs_slice_count(slices);
  cs_total total = cs_total_empty(KIND);
#pragma unroll 4
  for (int i = me.member; i < (is_used ? (int)parts : 0); i += 1 << plan.team_bits)
    total = cs_total_merge(KIND, total, partial[me.slice * parts + i]);
  total = merge_team(total, plan, me.member);
  if (!is_used || me.member > 0) return;
  int64_t length = extent_of(slices, me.slice).length;
  cs_put_result(statistic, to, me.slice, total, length - total.missing);
}
