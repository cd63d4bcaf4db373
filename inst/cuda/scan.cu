// compile-with: -Dfrom_t=float -Dto_t=float -DKIND=0 -DCS_BITS=32
// compile-with: -Dfrom_t=float -Dto_t=float -DKIND=0 -DCS_BITS=64
// compile-with: -Dfrom_t=float -Dto_t=float -DKIND=1 -DCS_BITS=32
// compile-with: -Dfrom_t=int32_t -Dto_t=double -DKIND=1 -DCS_BITS=64
// compile-with: -Dfrom_t=int32_t -Dto_t=int32_t -DKIND=2 -DCS_BITS=64
// compile-with: -Dfrom_t=float -Dto_t=float -DKIND=3 -DCS_BITS=32
#include "scan_totals.cuh"

#define THREADS 256
#define EACH 16
#define TILE (THREADS * EACH) // as in cuda/scan.c
#define BLOCKS 5              // on a multiprocessor
#define MOST_LEVELS 7         // of the board: 32^7 tiles are more than a launch can have

union total_words {
  uint32_t narrow[4];
  uint64_t wide[2];
  total whole;
};

CS_INLINE total_words words_of(total t) {
  total_words words = {};
  memcpy(&words, &t, sizeof t);
  return words;
}

CS_INLINE total from_lane(total t, int lane) {
  total_words words = words_of(t);
  CS_UNROLL
  for (int i = 0; i < sizeof t / 4; i++)
    words.narrow[i] = __shfl_sync(FULL_WARP, words.narrow[i], lane);
  return words.whole;
}

CS_INLINE total from_lane_below(total t, int step) { return from_lane(t, threadIdx.x - step); }

// What this lane and those below hold, combined in order.
CS_INLINE total scan_warp(total mine) {
  CS_UNROLL
  for (int step = 1; step < 32; step *= 2) {
    total below = from_lane_below(mine, step);
    if (threadIdx.x % 32 >= step) mine = combine(below, mine);
  }
  return settled(mine);
}

// A total that one block leaves for others. Memory starts as zeros, and neither word is zero once
// it is written, so a reader needs no flag and no fence.
struct posted {
  volatile uint64_t words[2];
};

// The bits that turn into zero are those of a NaN, for which another will do.
CS_INLINE void post(posted *place, total t) {
  total_words words = words_of(t);
  CS_UNROLL
  for (int i = 0; i < 2; i++) place->words[i] = ~words.wide[i] ? ~words.wide[i] : 1;
}

CS_INLINE total await(const posted *place) {
  total_words words;
  do {
    words.wide[0] = ~place->words[0];
    words.wide[1] = ~place->words[1];
  } while (~words.wide[0] == 0 || ~words.wide[1] == 0);
  return words.whole;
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
  return from_lane(scan_warp(run), 31);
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

template <typename T> CS_INLINE real load(T x) { return x; }
CS_INLINE real load(int32_t x) { return widen(x); }

template <typename T> CS_INLINE void store(T *to, real x) { *to = (T)x; }
CS_INLINE void store(int32_t *to, real x) { *to = cs_integer_of_double(x); }

// A block scans one tile, a thread EACH neighbours; memory bandwidth bounds it. Blocks draw their
// tiles in turn from the first word of `board`, so none waits for one that has not started.
// Sums and products in single set `*redo` at a NaN. Given it, those in double run only then.
KERNEL __launch_bounds__(THREADS, BLOCKS)
    scan(to_t *to, const from_t *x, int64_t length, unsigned long long *board, int64_t *redo) {
  if (CS_BITS == 64 && redo && !*redo) return;
  __shared__ real tile[TILE + THREADS];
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
  for (int i = 0; i < EACH; i++) tile[padded(i * THREADS + threadIdx.x)] = load(loaded[i]);
  __syncthreads();

  // What lies past the end reaches only totals that nothing uses.
  real *stretch = tile + padded(threadIdx.x * EACH);
  total mine = total_of(stretch[0]);
  CS_UNROLL
  for (int i = 1; i < EACH; i++) mine = combine(mine, stretch[i]);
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
    post_runs(at, from_lane(through, 31));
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
    running = combine(running, stretch[i]);
    stretch[i] = value_of(running);
  }
  __syncthreads();
  CS_UNROLL
  for (int i = 0; i < EACH; i++) {
    int at = i * THREADS + threadIdx.x;
    if (at >= size) continue;
    store(to + at, tile[padded(at)]);
    if (CS_BITS == 32 && KIND <= 1 && isnan(tile[padded(at)])) *redo = 1;
  }
}
