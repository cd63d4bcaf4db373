// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
// Steps 2 and 4 of maths/knn.h. A warp takes each query, and only its first lane touches the
// heap. Latency bounds both.
#include "prelude.cuh"

#include "maths/knn.h"
#include "maths/real.h"

CS_INLINE bool is_first_lane() { return threadIdx.x % 32 == 0; }

// Gives the first lane a heap of the k nearest of entry_at(0) to entry_at(count - 1).
template <typename Entry>
CS_INLINE cs_row_state keep_nearest(const cs_knn_job &job, int64_t query, int count,
                                    Entry entry_at) {
  cs_row_state heap = cs_knn_heap(&job, query);
  if (is_first_lane()) cs_knn_empty_heap(&job, query);
  for (int first = 0; first < count; first += 32) {
    int i = first + threadIdx.x % 32;
    cs_neighbour mine = {};
    if (i < count) mine = entry_at(i);
    double largest = __shfl_sync(FULL_WARP, is_first_lane() ? *heap.first : 0.0, 0);
    unsigned waiting = __ballot_sync(FULL_WARP, i < count && mine.value <= largest);
    for (; waiting; waiting &= waiting - 1) {
      int lane = __ffs(waiting) - 1;
      cs_neighbour entry = {__shfl_sync(FULL_WARP, mine.value, lane),
                            __shfl_sync(FULL_WARP, mine.index, lane)};
      if (is_first_lane()) cs_heap_offer(heap, job.k, entry);
    }
  }
  return heap;
}

KERNEL set_limits(const __grid_constant__ cs_knn_job job) {
  int64_t query = grid_index() / 32, groups = cs_knn_groups(&job);
  if (query >= job.count) return;
  cs_row_state heap = keep_nearest(job, query, (int)groups, [&](int i) {
    return cs_neighbour{job.minima[query * groups + i], (double)i};
  });
  if (is_first_lane()) cs_knn_set_limit(&job, query, (float)*heap.first);
}

constexpr int PACKED = 16 / sizeof(real);

struct __align__(16) pack {
  real value[PACKED];
};

// One lane adds the terms in order, and so rounds just as kernel_pairs.cuh does.
CS_INLINE real squared_distance(const pack *__restrict__ x, const pack *__restrict__ y, int packs) {
  real sum = 0;
#pragma unroll 4
  for (int i = 0; i < packs; i++) {
    pack a = x[i], b = y[i];
    CS_UNROLL
    for (int j = 0; j < PACKED; j++)
      sum = fma(a.value[j] - b.value[j], a.value[j] - b.value[j], sum);
  }
  return sum;
}

KERNEL measure_candidates(const __grid_constant__ cs_knn_job job, const pack *__restrict__ queries,
                          const pack *__restrict__ points) {
  int64_t query = grid_index() / 32;
  if (query >= job.count || !cs_knn_is_certain(&job, job.listed[query])) return;
  int packs = (int)(job.dim / PACKED);
  cs_row_state heap = keep_nearest(job, query, job.listed[query], [&](int i) {
    int64_t point = job.candidates[query * job.capacity + i];
    return cs_neighbour{squared_distance(queries + query * packs, points + point * packs, packs),
                        (double)cs_shuffled(job.shuffle, point)};
  });
  if (is_first_lane()) cs_heap_sort(heap, job.k);
}
