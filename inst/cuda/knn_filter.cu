// compile-with: -DSLAB=16 -DHELD=3 -DROW_TILES=4 -DCENTRE_TILES=1
// compile-with: -DSLAB=32 -DHELD=1 -DROW_TILES=4 -DCENTRE_TILES=1
// compile-with: -DSLAB=32 -DHELD=4 -DROW_TILES=4 -DCENTRE_TILES=1
// compile-with: -DSLAB=32 -DHELD=0 -DROW_TILES=2 -DCENTRE_TILES=8
// Steps 1 and 3 of maths/knn.h. A block takes a run of queries against a range of the points,
// and neighbouring blocks share the range, which so stays in cache. The tensor cores bound both.
#include "kmeans_scorer.cuh"

#include "maths/knn.h"

// A quad of lanes has the queries top, top + 8 and so on. The last query fills a warp's spare rows.
struct share {
  int top, range;

  __device__ explicit share(int64_t count) {
    unsigned blocks = (unsigned)cs_ceil_div(count, CS_FILTER_THREADS / 4 * ROWS);
    top = (blockIdx.x % blocks * CS_FILTER_THREADS + threadIdx.x) / 32 * (8 * ROWS) + quad_index();
    range = blockIdx.x / blocks;
  }

  // False, in all lanes, if the warp has no queries.
  __device__ bool take_rows(scorer &scores) const {
    if (top - quad_index() >= scores.job.count) return false;
    CS_UNROLL
    for (int r = 0; r < ROWS; r++) scores.take_row(r, cs_min(top + 8 * r, scores.job.count - 1));
    return true;
  }
};

// The points that one lane sees in a range are a group.
KERNEL __launch_bounds__(CS_FILTER_THREADS)
    find_minima(const __grid_constant__ cs_filter_job product,
                const __grid_constant__ cs_knn_job job) {
  share mine(job.count);
  scorer scores = {product};
  if (!mine.take_rows(scores)) return;
  float least[ROWS];
  CS_UNROLL
  for (int r = 0; r < ROWS; r++) least[r] = INFINITY;
  int tiles = (int)(job.range_length / 8);
  scores.scan(mine.range * tiles, (mine.range + 1) * tiles,
              [&](int r, int, int, float score) { least[r] = fminf(least[r], score); });
  int group = CS_KNN_RANGE_GROUPS * mine.range + quad_lane();
  CS_UNROLL
  for (int r = 0; r < ROWS; r++)
    if (mine.top + 8 * r < job.count)
      job.minima[(mine.top + 8 * r) * cs_knn_groups(&job) + group] = least[r];
}

// The order of a list varies from run to run; what it holds, unless it overflows, does not.
KERNEL __launch_bounds__(CS_FILTER_THREADS)
    list_candidates(const __grid_constant__ cs_filter_job product,
                    const __grid_constant__ cs_knn_job job) {
  constexpr int QUADS = CS_KNN_LONGEST_RANGE / 128;
  share mine(job.count);
  scorer scores = {product};
  if (!mine.take_rows(scores)) return;
  float limits[ROWS];
  CS_UNROLL
  for (int r = 0; r < ROWS; r++)
    limits[r] = mine.top + 8 * r < job.count ? job.limits[mine.top + 8 * r] : -INFINITY;

  int end = min(QUADS * (mine.range + 1), (product.tiles + 15) / 16);
#pragma unroll 1
  for (int quad = QUADS * mine.range; quad < end; quad++) {
    uint32_t marks[ROWS] = {};
    scores.mark(quad, limits, marks);
    // All places are reserved first, so that the atomic operations are in flight together.
    int places[ROWS];
    CS_UNROLL
    for (int r = 0; r < ROWS; r++)
      places[r] = marks[r] ? atomicAdd(job.listed + mine.top + 8 * r, __popc(marks[r])) : 0;
    CS_UNROLL
    for (int r = 0; r < ROWS; r++) {
#pragma unroll 1
      for (; marks[r] && places[r] < job.capacity; marks[r] &= marks[r] - 1)
        job.candidates[(mine.top + 8 * r) * job.capacity + places[r]++] =
            marked_centre(4 * quad + quad_lane(), __ffs(marks[r]) - 1);
      if (marks[r]) limits[r] = -INFINITY; // the list has overflowed
    }
    __syncwarp();
  }
}
