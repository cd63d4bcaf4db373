#include "cpu/apriori.h"

#include "core/scope.h"

enum {
  WORDS = CS_SLAB_BASKETS / 64,
  FEW_WORDS = 12,      // up to here, visiting the words that are not zero beats vectors
  TASK_SETS = 1 << 16, // their counts stay in a core's cache
  SET_COST = 2048      // of one set in one slab, in the operations of cs_slice_work()
};

// The baskets of a slab that hold a prefix. With few words occupied, the others are not written.
typedef struct {
  _Alignas(64) uint64_t words[WORDS];
  uint64_t occupied; // a bit for each word that is not zero
} cover;

CS_INLINE bool is_sparse(const cover *x) { return __builtin_popcountll(x->occupied) <= FEW_WORDS; }

#if defined(CS_ISA_avx512) || defined(CS_ISA_avx2)
#ifdef CS_ISA_avx512
typedef __m512i bit_vector;
#define VECTOR(operation) _mm512_##operation
#define EACH_QUARTER _mm512_broadcast_i32x4
#else
typedef __m256i bit_vector;
#define VECTOR(operation) _mm256_##operation
#define EACH_QUARTER _mm256_broadcastsi128_si256
#endif

// A byte shuffle looks up the number of bits in each half of a byte.
CS_INLINE int32_t count_common(const uint64_t *a, const uint64_t *b) {
  enum { STEP = sizeof(bit_vector) / 8 };
  bit_vector table = EACH_QUARTER(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  bit_vector low = VECTOR(set1_epi8)(15), zero = {0}, sums = zero, x, y;
  CS_UNROLL
  for (int w = 0; w < WORDS; w += STEP) {
    memcpy(&x, a + w, sizeof x);
    memcpy(&y, b + w, sizeof y);
    x &= y;
    sums = VECTOR(add_epi8)(sums, VECTOR(shuffle_epi8)(table, x & low));
    sums = VECTOR(add_epi8)(sums, VECTOR(shuffle_epi8)(table, VECTOR(srli_epi16)(x, 4) & low));
  }
  sums = VECTOR(sad_epu8)(sums, zero);
#ifdef CS_ISA_avx512
  return (int32_t)_mm512_reduce_add_epi64(sums);
#else
  return (int32_t)(sums[0] + sums[1] + sums[2] + sums[3]);
#endif
}
#else
CS_INLINE int32_t count_common(const uint64_t *a, const uint64_t *b) {
  int32_t total = 0;
  for (int w = 0; w < WORDS; w++) total += __builtin_popcountll(a[w] & b[w]);
  return total;
}
#endif

CS_INLINE int32_t count_sparse(const cover *x, const uint64_t *item) {
  int32_t total = 0;
  for (uint64_t left = x->occupied; left; left &= left - 1) {
    int w = __builtin_ctzll(left);
    total += __builtin_popcountll(x->words[w] & item[w]);
  }
  return total;
}

CS_INLINE void intersect(cover *restrict out, const cover *restrict x, const uint64_t *item) {
  uint64_t occupied = 0;
  if (is_sparse(x)) {
    for (uint64_t left = x->occupied; left; left &= left - 1) {
      int w = __builtin_ctzll(left);
      out->words[w] = x->words[w] & item[w];
      occupied |= (uint64_t)(out->words[w] != 0) << w;
    }
  } else {
    CS_OMP(simd reduction(| : occupied))
    for (uint64_t w = 0; w < WORDS; w++) {
      out->words[w] = x->words[w] & item[w];
      occupied |= (uint64_t)(out->words[w] != 0) << w;
    }
  }
  out->occupied = occupied;
}

// Adds a slab's counts for the groups from `first` to before `end`. `counts` starts at their sets.
// Neighbouring groups mostly begin alike, so the covers of those beginnings are kept.
static void count_slab(const uint64_t *slab, cs_itemsets sets, int64_t first, int64_t end,
                       int32_t *counts) {
  cover covers[CS_LONGEST_PREFIX + 1];
  memset(covers, 0xff, sizeof *covers);
  const int size = sets.prefix_size;
  const cover *whole = covers + size;
  for (int64_t g = first; g < end; g++) {
    const int32_t *prefix = sets.prefixes + g * size, *last = sets.last + sets.starts[g];
    int depth = 0, members = sets.starts[g + 1] - sets.starts[g];
    while (g > first && depth < size && prefix[depth] == prefix[depth - size]) depth++;
    for (; depth < size; depth++)
      intersect(covers + depth + 1, covers + depth, slab + (int64_t)prefix[depth] * WORDS);
    if (!is_sparse(whole)) {
      for (int i = 0; i < members; i++)
        counts[i] += count_common(whole->words, slab + (int64_t)last[i] * WORDS);
    } else if (whole->occupied) {
      for (int i = 0; i < members; i++)
        counts[i] += count_sparse(whole, slab + (int64_t)last[i] * WORDS);
    }
    counts += members;
  }
}

// Threads take whole slabs where there are enough, and else parts of the groups too.
static void count_slabs(cs_array bits, cs_itemsets sets, int64_t first, int64_t end, int threads,
                        cs_array sums) {
  int64_t parts = cs_min(end - first, cs_ceil_div(4 * (int64_t)threads, bits.cols));
  CS_OMP(parallel for num_threads(threads) if (threads > 1) schedule(dynamic))
  for (int64_t task = 0; task < bits.cols * parts; task++) {
    int64_t from = first + (end - first) * (task % parts) / parts;
    int64_t to = first + (end - first) * (task % parts + 1) / parts;
    int32_t *own = cs_cols(sums, cs_thread_index(), 1).data.i32;
    count_slab(cs_cols(bits, task / parts, 1).data.raw, sets, from, to,
               own + (sets.starts[from] - sets.starts[first]));
  }
}

static cs_status count(cs_device *device, cs_array bits, cs_itemsets sets, int32_t *counts) {
  for (int64_t first = 0, end = 0; first < sets.groups; first = end) {
    while (end < sets.groups && sets.starts[end] - sets.starts[first] < TASK_SETS) end++;
    int64_t size = sets.starts[end] - sets.starts[first];
    int threads = cs_threads_for(size * bits.cols, 1 << 14);
    cs_scope scope = cs_scope_open();
    cs_array sums;
    CS_TRY(cs_host_scratch(CS_I32, cs_round_up(size, 16), threads, &sums));
    memset(sums.data.raw, 0, (size_t)cs_bytes(sums));
    int64_t step = threads * (1 + (int64_t)cs_slice_work(device, CS_F32) / (size * SET_COST));
    for (int64_t slab = 0; slab < bits.cols; slab += step) {
      count_slabs(cs_cols(bits, slab, cs_min(step, bits.cols - slab)), sets, first, end, threads,
                  sums);
      CS_TRY(cs_poll());
    }
    int32_t *total = counts + sets.starts[first];
    for (int t = 0; t < threads; t++)
      for (int64_t i = 0; i < size; i++) total[i] += sums.data.i32[t * sums.stride + i];
    cs_scope_close(scope);
  }
  return CS_OK;
}

const cs_apriori_ops CS_VARIANT(cs_apriori) = {count};
