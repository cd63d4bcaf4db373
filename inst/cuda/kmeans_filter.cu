// compile-with: -DSLAB=16 -DHELD=1 -DROW_TILES=4 -DCENTRE_TILES=1 -DAT_ONCE=0
// compile-with: -DSLAB=16 -DHELD=3 -DROW_TILES=4 -DCENTRE_TILES=1 -DAT_ONCE=0
// compile-with: -DSLAB=32 -DHELD=4 -DROW_TILES=4 -DCENTRE_TILES=1 -DAT_ONCE=0
// compile-with: -DSLAB=32 -DHELD=0 -DROW_TILES=2 -DCENTRE_TILES=4 -DAT_ONCE=1
// compile-with: -DSLAB=32 -DHELD=0 -DROW_TILES=2 -DCENTRE_TILES=8 -DAT_ONCE=1
// Ranks the centres by their scores. AT_ONCE says that there are no more than CENTRE_TILES tiles of
// them, so one launch can mark them too.
#include "kmeans_scorer.cuh"

enum { PANEL = 512 };

// The two lowest scores. The last bits of each are replaced by its centre's place in a panel.
struct lowest_scores {
  float best = INFINITY, second = INFINITY;

  __device__ void enter(float score) {
    second = fminf(second, fmaxf(best, score));
    best = fminf(best, score);
  }
  __device__ void merge(lowest_scores other) {
    second = fminf(second, other.second);
    enter(other.best);
  }
  __device__ lowest_scores of_lane(int step) const {
    return {__shfl_xor_sync(FULL_WARP, best, step), __shfl_xor_sync(FULL_WARP, second, step)};
  }
};

// Lanes `step` apart merge their lowest scores, and each goes on with every other row.
template <int COUNT> CS_INLINE void merge_lanes(lowest_scores (&lowest)[ROWS], int step) {
  bool odd = threadIdx.x & step;
  CS_UNROLL
  for (int i = 0; i < COUNT / 2; i++) {
    lowest_scores kept = odd ? lowest[2 * i + 1] : lowest[2 * i];
    kept.merge((odd ? lowest[2 * i] : lowest[2 * i + 1]).of_lane(step));
    lowest[i] = kept;
  }
}

// The row's place in the list of close calls, or -1; and the score that a centre must meet.
struct verdict {
  int slot;
  float limit;
};

CS_INLINE verdict decide(const cs_filter_job &job, int64_t row, float2 length, lowest_scores scores,
                         int panel) {
  cs_sketch_bounds bounds = {__uint_as_float(~job.bounds[0]), __uint_as_float(job.bounds[1]),
                             __uint_as_float(job.bounds[2])};
  const float lost = PANEL * 1.2e-7f; // of a score, to its centre's place
  float last = job.wants_two ? scores.second : scores.best;
  if (job.wants_two) bounds = cs_bounds_for_two(bounds);
  float limit =
      last + lost * fabsf(last) + cs_sketch_margin(bounds, length.x, length.y, job.slabs * SLAB);
  job.nearest[row] = panel * PANEL + __float_as_uint(scores.best) % PANEL;
  if (scores.second - lost * fabsf(scores.second) > limit) return {-1, limit};
  int slot = atomicAdd(job.close_count, 1);
  job.close_rows[slot] = (int32_t)row;
  job.limits[slot] = limit;
  return {slot, limit};
}

// Lane r of a quad has the verdict on row r.
CS_INLINE void mark_at_once(const cs_filter_job &job, verdict mine,
                            const float (&scores)[ROWS][2 * CENTRE_TILES]) {
  static_assert(!AT_ONCE || ROWS == 4, "each lane decides for one row");
  CS_UNROLL
  for (int r = 0; r < 4; r++) {
    int slot = __shfl_sync(FULL_WARP, mine.slot, r, 4);
    float limit = __shfl_sync(FULL_WARP, mine.limit, r, 4);
    uint32_t marks = 0;
    CS_UNROLL
    for (int i = 0; i < 2 * CENTRE_TILES; i++) marks |= (uint32_t)(scores[r][i] <= limit) << i;
    if (slot >= 0) job.marks[4 * (int64_t)slot + quad_lane()] = marks;
  }
}

// Finds each row's best centre, and lists the rows where another comes close. Memory bounds it
// for few centres; for many, the tensor cores do if rows are wide, and otherwise the four
// operations that rank each score.
KERNEL __launch_bounds__(CS_FILTER_THREADS) rank(const __grid_constant__ cs_filter_job job) {
  int64_t top = grid_index() / 32 * (8 * ROWS) + quad_index();
  if (top - quad_index() >= job.count) return;
  scorer scores = {job};
  CS_UNROLL
  for (int r = 0; r < ROWS; r++) scores.take_row(r, cs_min(top + 8 * r, job.count - 1));

  // This lane decides for every fourth row of its quad.
  lowest_scores overall[ROWS / 4];
  int panels[ROWS / 4] = {};
  float2 lengths[ROWS / 4];
  top += 8 * quad_lane();
  CS_UNROLL
  for (int i = 0; i < ROWS / 4; i++)
    lengths[i] = ((const float2 *)job.lengths)[cs_min(top + 32 * i, job.count - 1)];

  const int tiles = AT_ONCE ? CENTRE_TILES : job.tiles;
  float kept[ROWS][2 * CENTRE_TILES];
  for (int first = 0; first < tiles; first += PANEL / 8) {
    lowest_scores lowest[ROWS];
    scores.scan(first, min(first + PANEL / 8, tiles), [&](int r, int tile, int which, float score) {
      uint32_t place = 8 * (tile - first) + 2 * quad_lane() + which, key;
      asm("lop3.b32 %0, %1, %2, %3, 0xea;" // (a & b) | c
          : "=r"(key)
          : "r"(__float_as_uint(score)), "n"(-PANEL), "r"(place));
      lowest[r].enter(__uint_as_float(key));
      if (AT_ONCE) kept[r][2 * tile + which] = score;
    });
    merge_lanes<ROWS>(lowest, 1);
    merge_lanes<ROWS / 2>(lowest, 2);
    CS_UNROLL
    for (int i = 0; i < ROWS / 4; i++) {
      if (lowest[i].best < overall[i].best) panels[i] = first / (PANEL / 8);
      overall[i].merge(lowest[i]);
    }
  }
  verdict last = {-1, 0};
  CS_UNROLL
  for (int i = 0; i < ROWS / 4; i++)
    if (top + 32 * i < job.count)
      last = decide(job, top + 32 * i, lengths[i], overall[i], panels[i]);
  if (AT_ONCE) mark_at_once(job, last, kept);
}

// Scores the listed rows again, and marks every centre within a row's limit. Warps stride over
// pairs of a group of rows and a `span` of sets of 128 centres. With few rows latency bounds it, so
// the span is one; with many it grows, and the rows are read fewer times.
KERNEL __launch_bounds__(CS_FILTER_THREADS) mark(const __grid_constant__ cs_filter_job job) {
  int count = *job.close_count, quads = (job.tiles + 15) / 16;
  int64_t groups = cs_ceil_div(count, 8 * ROWS), warps = grid_size() / 32;
  int span = 1;
  while (span < quads && groups * quads >= 2 * span * warps) span *= 2;
  int spans = (quads + span - 1) / span;
  for (int64_t task = grid_index() / 32; task < groups * spans; task += warps) {
    int64_t top = task / spans * (8 * ROWS) + quad_index();
    int first = (int)(task % spans) * span;
    scorer scores = {job};
    float limits[ROWS];
    CS_UNROLL
    for (int r = 0; r < ROWS; r++) {
      int64_t slot = cs_min(top + 8 * r, count - 1);
      scores.take_row(r, job.close_rows[slot]);
      limits[r] = job.limits[slot];
    }
    for (int quad = first; quad < min(first + span, quads); quad++) {
      uint32_t marks[ROWS] = {};
      scores.mark(quad, limits, marks);
      CS_UNROLL
      for (int r = 0; r < ROWS; r++)
        if (top + 8 * r < count)
          job.marks[((top + 8 * r) * quads + quad) * 4 + quad_lane()] = marks[r];
    }
  }
}
