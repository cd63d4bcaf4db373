// compile-with: -Dfrom_t=double -Dsort_key=uint64_t
// compile-with: -Dfrom_t=float -Dsort_key=uint32_t
// compile-with: -Dfrom_t=int32_t -Dsort_key=uint32_t
// Selection and search; see core/ranks.h. Each column has `count` ranks, `rank_stride` apart.
#include "prelude.cuh"

#include "maths/sort_keys.h"

#define THREADS CS_DIGITS
#define BATCH 8 // loads that a thread has in flight

CS_INLINE uint64_t key_of(double x) { return cs_key_of_double(x, false); }
CS_INLINE uint32_t key_of(float x) { return cs_key_of_float(x, false); }
CS_INLINE uint32_t key_of(int32_t x) { return cs_key_of_integer(x, false); }
CS_INLINE void put(double *to, uint64_t key) { *to = cs_double_of_key(key, false); }
CS_INLINE void put(float *to, uint32_t key) { *to = cs_float_of_key(key, false); }
CS_INLINE void put(int32_t *to, uint32_t key) { *to = cs_integer_of_key(key, false); }

// For short columns. A team of 2^`team_bits` lanes finds one rank: it halves a range of keys, and
// draws the new end in to the nearest key that there is. Arithmetic bounds it.
KERNEL bisect(from_t *to, const from_t *__restrict__ x, int64_t rows, int64_t cols,
              const double *ranks, int count, int rank_stride, int team_bits) {
  int team = 1 << team_bits, member = threadIdx.x & (team - 1);
  int64_t job = cs_min(grid_index() >> team_bits, cols * count - 1), col = job / count;
  double rank = ranks[col * rank_stride + (job - col * count)];
  x += col * rows;
  sort_key low = 0, high = ~(sort_key)0;
  while (__any_sync(FULL_WARP, low < high)) {
    sort_key middle = low + (high - low) / 2, below = low, above = high;
    int within = 0;
#pragma unroll 4
    for (int i = member; i < (int)rows; i += team) {
      sort_key key = key_of(x[i]);
      within += key <= middle;
      if (key <= middle && key > below) below = key;
      if (key > middle && key < above) above = key;
    }
    for (int step = team / 2; step > 0; step /= 2) {
      within += __shfl_xor_sync(FULL_WARP, within, step);
      below = max_op()(below, __shfl_xor_sync(FULL_WARP, below, step));
      above = min_op()(above, __shfl_xor_sync(FULL_WARP, above, step));
    }
    if (within >= rank) {
      high = below;
    } else {
      low = above;
    }
  }
  if (member == 0 && grid_index() >> team_bits == job) put(to + job, low);
}

// For long columns: radix selection, from the most significant digit. Ranks that have the same
// prefix share the counts of the first.
struct search_state {
  uint64_t prefix; // the digits found so far
  uint64_t passed; // how many keys have a lesser prefix
  unsigned long long counts[CS_DIGITS];
};

// A block counts, in `span` rows of a column, the next digit of the keys that have a wanted prefix.
// Memory bandwidth bounds it.
KERNEL __launch_bounds__(THREADS)
    count_digits(search_state *searches, int count, const from_t *__restrict__ x, int64_t rows,
                 int64_t span, int shift) {
  extern __shared__ int counts[]; // [rank][digit]
  __shared__ sort_key prefixes[32];
  int64_t spans = cs_ceil_div(rows, span), col = blockIdx.x / spans;
  int64_t top = (blockIdx.x - col * spans) * span;
  int size = (int)cs_min(span, rows - top);
  x += col * rows + top;
  searches += col * count;
  if (threadIdx.x < count) prefixes[threadIdx.x] = (sort_key)searches[threadIdx.x].prefix;
  for (int i = 0; i < count; i++) counts[i * CS_DIGITS + threadIdx.x] = 0;
  __syncthreads();

  for (int at = threadIdx.x; at < size; at += BATCH * THREADS) {
    from_t values[BATCH];
    sort_key keys[BATCH];
    int owners[BATCH];
    CS_UNROLL
    for (int u = 0; u < BATCH; u++) values[u] = x[min(at + u * THREADS, size - 1)];
    CS_UNROLL
    for (int u = 0; u < BATCH; u++) keys[u] = key_of(values[u]) >> shift, owners[u] = -1;
    for (int i = count - 1; i >= 0; i--) {
      CS_UNROLL
      for (int u = 0; u < BATCH; u++)
        if (keys[u] >> CS_DIGIT_BITS == prefixes[i]) owners[u] = i;
    }
    CS_UNROLL
    for (int u = 0; u < BATCH; u++)
      if (owners[u] >= 0 && at + u * THREADS < size)
        atomicAdd(counts + owners[u] * CS_DIGITS + (int)(keys[u] % CS_DIGITS), 1);
  }
  __syncthreads();
  for (int i = 0; i < count; i++) {
    int seen = counts[i * CS_DIGITS + threadIdx.x];
    if (seen > 0) atomicAdd(searches[i].counts + threadIdx.x, (unsigned long long)seen);
  }
}

// A block takes a column, and a warp adds a digit to the prefix of one rank and clears its counts.
// After the last digit, what it writes to `to` is the value. Latency bounds it.
KERNEL __launch_bounds__(1024)
    narrow(search_state *searches, const double *ranks, int rank_stride, from_t *to) {
  constexpr int each = CS_DIGITS / 32;
  int64_t col = blockIdx.x;
  int count = blockDim.x / 32, mine = threadIdx.x / 32, lane = threadIdx.x % 32, owner = 0;
  searches += col * count;
  uint64_t prefix = searches[mine].prefix, passed = searches[mine].passed, counts[each], sum = 0;
  while (searches[owner].prefix != prefix) owner++;
  CS_UNROLL
  for (int i = 0; i < each; i++) sum += counts[i] = searches[owner].counts[lane * each + i];
  __syncthreads();

  uint64_t through = sum;
  for (int step = 1; step < 32; step *= 2) {
    uint64_t below = __shfl_up_sync(FULL_WARP, through, step);
    if (lane >= step) through += below;
  }
  double rank = ranks[col * rank_stride + mine];
  uint64_t running = passed + through - sum, skipped = 0;
  int digit = 0;
  CS_UNROLL
  for (int i = 0; i < each; i++) {
    running += counts[i];
    if ((double)running < rank) digit++, skipped += counts[i];
    searches[mine].counts[lane * each + i] = 0;
  }
  digit = min(warp_reduce(digit, plus_op()), CS_DIGITS - 1);
  skipped = warp_reduce(skipped, plus_op());
  if (lane > 0) return;
  searches[mine].prefix = prefix * CS_DIGITS + digit;
  searches[mine].passed = passed + skipped;
  put(to + col * count + mine, (sort_key)(prefix * CS_DIGITS + digit));
}

// Threads stride over the elements, a batch at a time; the breaks' cache bounds it.
KERNEL search(int32_t *__restrict__ to, const from_t *__restrict__ x, int64_t length,
              const double *__restrict__ breaks, int64_t count, bool strictly) {
  constexpr int batch = CS_SEARCH_BATCH;
  for (int64_t first = grid_index(); first < length; first += batch * grid_size()) {
    double values[batch];
    int32_t found[batch];
    CS_UNROLL
    for (int u = 0; u < batch; u++)
      values[u] = widen(x[cs_min(first + u * grid_size(), length - 1)]);
    cs_count_breaks(found, values, breaks, (int32_t)count, strictly);
    CS_UNROLL
    for (int u = 0; u < batch; u++)
      if (first + u * grid_size() < length) to[first + u * grid_size()] = found[u];
  }
}
