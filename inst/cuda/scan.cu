// compile-with: -Dfrom_t=float -Dto_t=float -DKIND=0
// compile-with: -Dfrom_t=int32_t -Dto_t=double -DKIND=1
// compile-with: -Dfrom_t=int32_t -Dto_t=int32_t -DKIND=2
#include "prelude.cuh"

#define THREADS 256
#define EACH 16
#define TILE (THREADS * EACH) // as in cuda/scan.c

// KIND is a cs_scan_kind. A sum carries its rounding error, or running sums of positive numbers,
// added in different orders, could fall. A product carries its power of two, or that of a later
// stretch could overflow where the running product does not.
struct total {
  double value, carried;
};

CS_INLINE total add(total a, total b) {
  double sum = a.value + b.value, of_b = sum - a.value;
  if (!isfinite(sum)) return {sum, 0};
  double error = (a.value - (sum - of_b)) + (b.value - of_b) + (a.carried + b.carried);
  double rounded = sum + error;
  return {rounded, error - (rounded - sum)};
}

CS_INLINE total total_of(double x) {
  int exponent = 0;
  if (KIND == 1 && isfinite(x)) x = frexp(x, &exponent);
  return {x, (double)exponent};
}

CS_INLINE double value_of(total t) {
  if (KIND != 1 || !isfinite(t.value)) return t.value;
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
  return mine;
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

// A warp posts the total of tile `index`, and gives that of all tiles before it. This is a
// decoupled look-back in a fixed tree, so that results repeat: level l holds the totals of runs of
// 32^l tiles, each posted by the last of its run, and a tile reads at most 31 totals on each level.
CS_INLINE total look_back(posted *level, int64_t count, int64_t index, total own) {
  int lane = threadIdx.x % 32;
  total before = nothing();
  for (bool ends_run = true; count > 1; level += count, count = (count + 31) / 32, index /= 32) {
    if (ends_run && lane == 0) post(level + index, combine(before, own));
    __syncwarp();
    int earlier = (int)(index % 32);
    total run = scan_warp(lane < earlier ? await(level + index - earlier + lane) : nothing());
    run = {__shfl_sync(FULL_WARP, run.value, 31), __shfl_sync(FULL_WARP, run.carried, 31)};
    before = combine(run, before);
    ends_run &= earlier == 31;
  }
  return before;
}

// Padding keeps threads that walk neighbouring stretches in different banks.
CS_INLINE int padded(int i) { return i + i / EACH; }

template <typename T> CS_INLINE void store(T *to, double x) { *to = (T)x; }
CS_INLINE void store(int32_t *to, double x) { *to = cs_integer_of_double(x); }

// A block scans one tile, a thread EACH neighbours; memory bandwidth bounds it. Blocks draw their
// tiles in turn from the first word of `board`, so none waits for one that has not started.
KERNEL __launch_bounds__(THREADS, 4)
    scan(to_t *to, const from_t *x, int64_t length, unsigned long long *board) {
  __shared__ double tile[TILE + THREADS];
  __shared__ total of_warp[THREADS / 32];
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

  if (threadIdx.x < 32) {
    total through = scan_warp(lane < THREADS / 32 ? of_warp[lane] : nothing());
    total own = {__shfl_sync(FULL_WARP, through.value, 31),
                 __shfl_sync(FULL_WARP, through.carried, 31)};
    total in_tile = from_lane_below(through, 1);
    total before = board ? look_back((posted *)board + 1, gridDim.x, index, own) : nothing();
    if (lane < THREADS / 32) of_warp[lane] = lane > 0 ? combine(before, in_tile) : before;
  }
  __syncthreads();

  total running = of_warp[threadIdx.x / 32];
  if (lane > 0) running = combine(running, in_warp);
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
