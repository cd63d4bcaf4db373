// compile-with: -Dfrom_t=float -Dto_t=float -DKIND=0
// compile-with: -Dfrom_t=int32_t -Dto_t=double -DKIND=1
// compile-with: -Dfrom_t=int32_t -Dto_t=int32_t -DKIND=2
#include "prelude.cuh"

#define THREADS 256
#define EACH 16
#define TILE (THREADS * EACH) // as in cuda/scan.c
#define BLOCKS 5              // on a multiprocessor
#define MOST_LEVELS 7         // of the board: 32^7 tiles are more than a launch can have

// KIND is a cs_scan_kind. A sum carries its rounding error, or running sums of positive numbers,
// added in different orders, could fall. A product carries its power of two, or that of a later
// stretch could overflow where the running product does not.
struct total {
  double value, carried;
};

// The values are added as they would be alone, so each step waits for one addition. What is carried
// means nothing once the value is not finite.
CS_INLINE total add(total a, total b) {
  double sum = a.value + b.value, of_b = sum - a.value;
  return {sum, (a.carried + b.carried) + ((a.value - (sum - of_b)) + (b.value - of_b))};
}

// Moves what it can of a sum's error into its value, which keeps that error small.
CS_INLINE total settled(total t) {
  if (KIND != 0 || !isfinite(t.value)) return t;
  double rounded = t.value + t.carried;
  return {rounded, t.carried - (rounded - t.value)};
}

CS_INLINE total total_of(double x) {
  int exponent = 0;
  if (KIND == 1 && isfinite(x)) x = frexp(x, &exponent);
  return {x, KIND == 0 ? -0.0 : (double)exponent};
}

CS_INLINE double value_of(total t) {
  if (KIND > 1 || !isfinite(t.value)) return t.value;
  if (KIND == 0) return t.value + t.carried;
  return ldexp(t.value, (int)fmax(-4000.0, fmin(t.carried, 4000.0)));
}

CS_INLINE total nothing() {
  return total_of(KIND == 0 ? 0.0 : KIND == 1 ? 1.0 : KIND == 2 ? -INFINITY : INFINITY);
}

CS_INLINE total combine(total a, total b) {
  if (a.value != a.value) return a;
  if (KIND == 0) return add(a, b);
  if (KIND == 2) return a.value > b.value ? a : b;
  if (KIND == 3) return a.value < b.value ? a : b;
  total product = total_of(a.value * b.value);
  product.carried += a.carried + b.carried;
  return product;
}

CS_INLINE total from_lane_below(total t, int step) {
  return {__shfl_up_sync(FULL_WARP, t.value, step),
          KIND <= 1 ? __shfl_up_sync(FULL_WARP, t.carried, step) : 0};
}

// What this lane and those below hold, combined in order.
CS_INLINE total scan_warp(total mine) {
  CS_UNROLL
  for (int step = 1; step < 32; step *= 2) {
    total below = from_lane_below(mine, step);
    if (threadIdx.x % 32 >= step) mine = combine(below, mine);
  }
  return settled(mine);
}

CS_INLINE total from_last_lane(total t) {
  return {__shfl_sync(FULL_WARP, t.value, 31), __shfl_sync(FULL_WARP, t.carried, 31)};
}

// A total that one block leaves for others. Memory starts as zeros, and neither word is zero once
// it is written, so a reader needs no flag and no fence.
struct posted {
  volatile uint64_t value, carried;
};

// The bits that turn into zero are those of a NaN, for which another will do.
CS_INLINE uint64_t word_of(double x) { return ~cs_bits_of_double(x) ? ~cs_bits_of_double(x) : 1; }

CS_INLINE void post(posted *place, total t) {
  place->value = word_of(t.value);
  place->carried = word_of(t.carried);
}

CS_INLINE total await(const posted *place) {
  uint64_t value, carried;
  do {
    value = place->value;
    carried = place->carried;
  } while (value == 0 || carried == 0);
  return {cs_double_of_bits(~value), cs_double_of_bits(~carried)};
}

// The board is a decoupled look-back in a fixed tree, so that results repeat. Level l holds the
// totals of runs of 32^l tiles, each posted by the last of its run. This is a tile's place on one.
struct rung {
  posted *level;
  uint32_t count, index;
};

CS_INLINE rung above(rung at) { return {at.level + at.count, (at.count + 31) / 32, at.index / 32}; }

// A warp finds the total of the runs that come before this one in the next level's: at most 31.
CS_INLINE total earlier_total(rung at) {
  int lane = threadIdx.x % 32, earlier = at.count > 1 ? at.index % 32 : 0;
  total run = lane < earlier ? await(at.level + at.index - earlier + lane) : nothing();
  return from_last_lane(scan_warp(run));
}

// A warp posts a tile's `own` total, and that of each run which ends with it.
CS_INLINE void post_runs(rung at, total own) {
  for (; at.count > 1; at = above(at)) {
    if (threadIdx.x % 32 == 0) post(at.level + at.index, own);
    __syncwarp();
    if (at.index % 32 < 31) break;
    own = combine(earlier_total(at), own);
  }
}

// Padding keeps threads that walk neighbouring stretches in different banks.
CS_INLINE int padded(int i) { return i + i / EACH; }

template <typename T> CS_INLINE void store(T *to, double x) { *to = (T)x; }
CS_INLINE void store(int32_t *to, double x) { *to = cs_integer_of_double(x); }

// A block scans one tile, a thread EACH neighbours; memory bandwidth bounds it. Blocks draw their
// tiles in turn from the first word of `board`, so none waits for one that has not started.
KERNEL __launch_bounds__(THREADS, BLOCKS)
    scan(to_t *to, const from_t *x, int64_t length, unsigned long long *board) {
  __shared__ double tile[TILE + THREADS];
  __shared__ total of_warp[THREADS / 32], of_level[MOST_LEVELS];
  __shared__ int64_t index;
  if (threadIdx.x == 0) index = board ? (int64_t)atomicAdd(board, 1ULL) : 0;
  __syncthreads();
  int size = (int)cs_min(TILE, length - index * TILE), lane = threadIdx.x % 32;
  x += index * TILE;
  to += index * TILE;
  from_t loaded[EACH];
  CS_UNROLL
  for (int i = 0; i < EACH; i++) loaded[i] = x[min(i * THREADS + (int)threadIdx.x, size - 1)];
  CS_UNROLL
  for (int i = 0; i < EACH; i++) tile[padded(i * THREADS + threadIdx.x)] = widen(loaded[i]);
  __syncthreads();

  // What lies past the end reaches only totals that nothing uses.
  double *stretch = tile + padded(threadIdx.x * EACH);
  total mine = total_of(stretch[0]);
  CS_UNROLL
  for (int i = 1; i < EACH; i++) mine = combine(mine, total_of(stretch[i]));
  mine = scan_warp(mine);
  if (lane == 31) of_warp[threadIdx.x / 32] = mine;
  total in_warp = from_lane_below(mine, 1);
  __syncthreads();

  // Each level has a warp to wait on it, and the last warp posts.
  int warp = threadIdx.x / 32;
  rung at = {(posted *)board + 1, gridDim.x, (uint32_t)index};
  if (warp == MOST_LEVELS) {
    total through = scan_warp(lane < THREADS / 32 ? of_warp[lane] : nothing());
    total in_tile = from_lane_below(through, 1);
    if (lane < THREADS / 32) of_warp[lane] = lane > 0 ? in_tile : nothing();
    post_runs(at, from_last_lane(through));
  } else {
    for (int level = 0; level < warp; level++) at = above(at);
    total earlier = at.count > 1 ? earlier_total(at) : nothing();
    if (lane == 0) of_level[warp] = earlier;
  }
  __syncthreads();

  total running = of_warp[warp];
  for (uint32_t level = 0, count = gridDim.x; count > 1; count = (count + 31) / 32)
    running = combine(of_level[level++], running);
  running = settled(lane > 0 ? combine(running, in_warp) : running);
  CS_UNROLL
  for (int i = 0; i < EACH; i++) {
    running = combine(running, total_of(stretch[i]));
    stretch[i] = value_of(running);
  }
  __syncthreads();
  CS_UNROLL
  for (int i = 0; i < EACH; i++) {
    int at = i * THREADS + threadIdx.x;
    if (at < size) store(to + at, tile[padded(at)]);
  }
}
