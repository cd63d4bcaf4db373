// compile-with: -Dsort_key=uint64_t -Dplace_t=int32_t -DHAS_PLACES=1
// compile-with: -Dsort_key=uint32_t -Dplace_t=double -DHAS_PLACES=1
// compile-with: -Dsort_key=uint64_t -Dplace_t=double -DHAS_PLACES=0
#include "prelude.cuh"

#include "maths/sort_keys.h"

#define THREADS CS_DIGITS
#define WARPS (THREADS / 32)
#define EACH 12
#define TILE (THREADS * EACH)

// These take and give the bits of numbers.
CS_INLINE uint64_t key_of(uint64_t x, int, bool decreasing) {
  return cs_key_of_double(cs_double_of_bits(x), decreasing);
}

CS_INLINE uint32_t key_of(uint32_t x, int is_integer, bool decreasing) {
  return is_integer ? cs_key_of_integer((int32_t)x, decreasing)
                    : cs_key_of_float(__uint_as_float(x), decreasing);
}

CS_INLINE uint64_t number_of(uint64_t key, int, bool decreasing) {
  return cs_bits_of_double(cs_double_of_key(key, decreasing));
}

CS_INLINE uint32_t number_of(uint32_t key, int is_integer, bool decreasing) {
  return is_integer ? (uint32_t)cs_integer_of_key(key, decreasing)
                    : __float_as_uint(cs_float_of_key(key, decreasing));
}

CS_INLINE bool is_lossy(uint64_t x, int) { return cs_key_loses(cs_double_of_bits(x)); }

// An integer NA has the bits of a single's negative zero.
CS_INLINE bool is_lossy(uint32_t x, int is_integer) {
  return x == 1u << 31 || (!is_integer && isnan(__uint_as_float(x)));
}

struct or_op {
  __device__ uint64_t operator()(uint64_t a, uint64_t b) const { return a | b; }
};

// Threads stride over the numbers, whose bits are in `x`; memory bandwidth bounds it.
KERNEL make_keys(sort_key *__restrict__ keys, place_t *__restrict__ places,
                 const sort_key *__restrict__ x, int64_t length, int is_integer, int decreasing,
                 unsigned long long *facts) {
  uint64_t first = key_of(x[0], is_integer, decreasing), varying = 0, lossy = 0;
#pragma unroll 4
  for (int64_t i = grid_index(); i < length; i += grid_size()) {
    sort_key key = key_of(x[i], is_integer, decreasing);
    keys[i] = key;
    if (HAS_PLACES) places[i] = (place_t)(i + 1);
    varying |= key ^ first;
    lossy |= is_lossy(x[i], is_integer);
  }
  varying = block_reduce(varying, or_op());
  lossy = block_reduce(lossy, or_op());
  if (threadIdx.x > 0) return;
  atomicOr(facts, (unsigned long long)varying);
  if (lossy) atomicOr(facts + 1, 1ULL);
}

CS_INLINE int digit_of(sort_key key, int shift) { return (int)(key >> shift) & (CS_DIGITS - 1); }

// Where a thread's i-th key lies in the tile: each warp has a stretch of its own.
CS_INLINE int slot_of(int i) { return (threadIdx.x / 32 * EACH + i) * 32 + threadIdx.x % 32; }

CS_INLINE int64_t tile_start() { return (int64_t)blockIdx.x * TILE; }

// Past the end come keys that sort last.
CS_INLINE void load_keys(sort_key *mine, const sort_key *keys, int size) {
  CS_UNROLL
  for (int i = 0; i < EACH; i++)
    mine[i] = slot_of(i) < size ? keys[tile_start() + slot_of(i)] : ~(sort_key)0;
}

// A block turns one tile back into numbers, maybe in place; memory bandwidth bounds it.
KERNEL read_keys(sort_key *to, const sort_key *keys, int64_t length, int is_integer,
                 int decreasing) {
  int size = (int)cs_min(TILE, length - tile_start());
  sort_key mine[EACH];
  load_keys(mine, keys, size);
  CS_UNROLL
  for (int i = 0; i < EACH; i++)
    if (slot_of(i) < size)
      to[tile_start() + slot_of(i)] = number_of(mine[i], is_integer, decreasing);
}

// A block counts the digits of one tile into a table, digit by digit; memory bandwidth bounds it.
KERNEL count_digits(double *table, const sort_key *__restrict__ keys, int64_t length, int shift) {
  __shared__ int counts[CS_DIGITS];
  int size = (int)cs_min(TILE, length - tile_start());
  sort_key mine[EACH];
  load_keys(mine, keys, size);
  counts[threadIdx.x] = 0;
  __syncthreads();
  CS_UNROLL
  for (int i = 0; i < EACH; i++)
    if (slot_of(i) < size) atomicAdd(&counts[digit_of(mine[i], shift)], 1);
  __syncthreads();
  table[(int64_t)threadIdx.x * gridDim.x + blockIdx.x] = counts[threadIdx.x];
}

// How many earlier keys of the warp have this digit; `seen` counts them.
CS_INLINE int rank_in_warp(int digit, int *seen) {
  unsigned peers = FULL_WARP;
  CS_UNROLL
  for (int bit = 0; bit < CS_DIGIT_BITS; bit++) {
    bool set = digit >> bit & 1;
    peers &= __ballot_sync(FULL_WARP, set) ^ (set ? 0 : FULL_WARP);
  }
  int below = __popc(peers & ((1u << threadIdx.x % 32) - 1)), earlier = seen[digit];
  __syncwarp();
  if (below == 0) seen[digit] = earlier + __popc(peers);
  __syncwarp();
  return earlier + below;
}

// Turns each warp's count of this thread's digit into where those keys start in the sorted tile,
// and gives where the digit starts.
CS_INLINE int find_starts(int (*seen)[CS_DIGITS]) {
  __shared__ int of_warp[WARPS];
  int count = 0, lane = threadIdx.x % 32;
  for (int warp = 0; warp < WARPS; warp++) count += seen[warp][threadIdx.x];
  int end = count;
  CS_UNROLL
  for (int step = 1; step < 32; step *= 2) {
    int below = __shfl_up_sync(FULL_WARP, end, step);
    if (lane >= step) end += below;
  }
  if (lane == 31) of_warp[threadIdx.x / 32] = end;
  __syncthreads();
  int start = end - count;
  for (unsigned warp = 0; warp < threadIdx.x / 32; warp++) start += of_warp[warp];
  for (int warp = 0, next = start; warp < WARPS; warp++) {
    int own = seen[warp][threadIdx.x];
    seen[warp][threadIdx.x] = next;
    next += own;
  }
  return start;
}

// A block sorts one tile by a digit in shared memory, and writes each digit's keys as one run, to
// where the running sums of the table say. Memory bandwidth and the ballots bound it.
KERNEL __launch_bounds__(THREADS, HAS_PLACES ? 3 : 4)
    move_keys(sort_key *__restrict__ to_keys, place_t *__restrict__ to_places,
              const sort_key *__restrict__ keys, const place_t *__restrict__ places,
              const double *__restrict__ ends, int64_t length, int shift) {
  __shared__ union {
    sort_key keys[TILE];
    place_t places[TILE];
  } sorted;
  __shared__ int seen[WARPS][CS_DIGITS];
  __shared__ int64_t offsets[CS_DIGITS];
  int size = (int)cs_min(TILE, length - tile_start()), warp = threadIdx.x / 32, ranks[EACH];
  int64_t entry = (int64_t)threadIdx.x * gridDim.x + blockIdx.x;
  int64_t run_start = entry > 0 ? (int64_t)ends[entry - 1] : 0;
  sort_key mine[EACH];
  load_keys(mine, keys, size);
  for (int i = 0; i < WARPS; i++) seen[i][threadIdx.x] = 0;
  __syncthreads();
  CS_UNROLL
  for (int i = 0; i < EACH; i++) ranks[i] = rank_in_warp(digit_of(mine[i], shift), seen[warp]);
  __syncthreads();
  offsets[threadIdx.x] = run_start - find_starts(seen);
  __syncthreads();

  place_t my_places[EACH];
  CS_UNROLL
  for (int i = 0; i < EACH; i++) {
    ranks[i] += seen[warp][digit_of(mine[i], shift)];
    sorted.keys[ranks[i]] = mine[i];
    my_places[i] = HAS_PLACES && slot_of(i) < size ? places[tile_start() + slot_of(i)] : 0;
  }
  __syncthreads();
  int digits[EACH];
  CS_UNROLL
  for (int i = 0; i < EACH; i++) {
    int at = i * THREADS + threadIdx.x;
    digits[i] = digit_of(sorted.keys[at], shift);
    if (at < size) to_keys[offsets[digits[i]] + at] = sorted.keys[at];
  }
  if (!HAS_PLACES) return;
  __syncthreads();
  CS_UNROLL
  for (int i = 0; i < EACH; i++) sorted.places[ranks[i]] = my_places[i];
  __syncthreads();
  CS_UNROLL
  for (int i = 0; i < EACH; i++) {
    int at = i * THREADS + threadIdx.x;
    if (at < size) to_places[offsets[digits[i]] + at] = sorted.places[at];
  }
}
