// compile-with: -DSLAB=16 -DHELD=1 -DROW_TILES=4 -DCENTRE_TILES=1 -DAT_ONCE=0
// compile-with: -DSLAB=32 -DHELD=4 -DROW_TILES=4 -DCENTRE_TILES=1 -DAT_ONCE=0
// compile-with: -DSLAB=32 -DHELD=0 -DROW_TILES=2 -DCENTRE_TILES=4 -DAT_ONCE=1
// compile-with: -DSLAB=32 -DHELD=0 -DROW_TILES=2 -DCENTRE_TILES=8 -DAT_ONCE=1
// Scores sketched rows against sketched centres on the tensor cores. A warp takes ROW_TILES tiles
// of 16 rows, against CENTRE_TILES tiles of 8 centres at a time, by slabs of SLAB columns. It holds
// its rows in registers if they are HELD slabs wide, and otherwise reads them again as it goes.
// AT_ONCE says that there are no more centres than that, so one pass can mark them too.
//
// A product does not care about the order of the columns, so each lane reads a quarter of a slab in
// one piece and takes that as its fragment: nothing passes through shared memory.
#include "kmeans.cuh"

#include "cudastat/kmeans_filter.h"

enum { ROWS = 2 * ROW_TILES, WORDS = SLAB / 8, PANEL = 512 };
constexpr int AHEAD = CENTRE_TILES > 4 ? 2 : 1; // slabs of the rows that are on their way

struct __align__(4 * WORDS) piece {
  uint32_t word[WORDS];
};

CS_INLINE int quad_index() { return threadIdx.x % 32 / 4; }
CS_INLINE int quad_lane() { return threadIdx.x % 4; }

CS_INLINE void multiply_add(float (&sum)[4], const piece &upper, const piece &lower,
                            const piece &centres) {
#if __CUDA_ARCH__ >= 800
  CS_UNROLL
  for (int i = 0; i < WORDS; i += 2)
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper.word[i]), "r"(lower.word[i]), "r"(upper.word[i + 1]), "r"(lower.word[i + 1]),
          "r"(centres.word[i]), "r"(centres.word[i + 1]));
#else
  CS_UNROLL
  for (int i = 0; i < WORDS; i++)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper.word[i]), "r"(lower.word[i]), "r"(centres.word[i]));
#endif
}

// Each quad of lanes has ROWS rows, and each of its lanes sees two centres of every tile.
struct scorer {
  const cs_filter_job &job;
  const piece *rows[ROWS];
#if HELD
  piece held[HELD][ROWS];
#endif

  __device__ void take_row(int r, int64_t row) {
    rows[r] = (const piece *)job.rows + row * (HELD ? HELD : job.slabs) * 4 + quad_lane();
#if HELD
    CS_UNROLL
    for (int slab = 0; slab < HELD; slab++) held[slab][r] = rows[r][4 * slab];
#endif
  }

  __device__ const piece *tile_at(int tile) const {
    return (const piece *)job.centres + (int64_t)tile * (HELD ? HELD : job.slabs) * 32 +
           threadIdx.x % 32;
  }

  __device__ float2 bias_at(int tile) const {
    return ((const float2 *)job.bias)[4 * tile + quad_lane()];
  }

  static __device__ void start(float (&sums)[ROW_TILES][4], float2 bias) {
    CS_UNROLL
    for (int i = 0; i < 4 * ROW_TILES; i++) sums[i / 4][i % 4] = i % 2 ? bias.y : bias.x;
  }

  template <typename See>
  static __device__ void show(float (&sums)[ROW_TILES][4], int tile, See see) {
    CS_UNROLL
    for (int i = 0; i < 4 * ROW_TILES; i++) see(i / 2, tile, i % 2, sums[i / 4][i % 4]);
  }

  // Calls see(r, tile, which, score) for each score of this lane in the tiles from `first` to
  // `end`.
#if HELD
  template <typename See> __device__ void scan(int first, int end, See see) const {
    // Each slab is fetched a tile ahead of its use; a spare tile follows the last.
    piece centres[HELD];
    float2 bias = bias_at(first);
    CS_UNROLL
    for (int slab = 0; slab < HELD; slab++) centres[slab] = tile_at(first)[32 * slab];
    for (int tile = first; tile < end; tile++) {
      float sums[ROW_TILES][4];
      start(sums, bias);
      bias = bias_at(tile + 1);
      CS_UNROLL
      for (int slab = 0; slab < HELD; slab++) {
        CS_UNROLL
        for (int t = 0; t < ROW_TILES; t++)
          multiply_add(sums[t], held[slab][2 * t], held[slab][2 * t + 1], centres[slab]);
        centres[slab] = tile_at(tile + 1)[32 * slab];
      }
      show(sums, tile, see);
    }
  }
#else
  // A row's slab is half a line of the cache, and the hint brings the next half with it.
  __device__ void fetch(piece (&part)[ROWS], int slab) const {
    static_assert(WORDS == 4, "rows that are not held have wide slabs");
    CS_UNROLL
    for (int r = 0; r < ROWS; r++)
      asm volatile("ld.global.nc.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(part[r].word[0]), "=r"(part[r].word[1]), "=r"(part[r].word[2]),
                     "=r"(part[r].word[3])
                   : "l"(rows[r] + 4 * min(slab, job.slabs - 1)));
  }

  __device__ void add_slab(float (&sums)[CENTRE_TILES][ROW_TILES][4], const piece (&part)[ROWS],
                           int tile, int slab) const {
    CS_UNROLL
    for (int c = 0; c < CENTRE_TILES; c++) {
      piece centres = tile_at(tile + c)[32 * slab];
      CS_UNROLL
      for (int t = 0; t < ROW_TILES; t++)
        multiply_add(sums[c][t], part[2 * t], part[2 * t + 1], centres);
    }
  }

  template <typename See> __device__ void scan(int first, int end, See see) const {
    for (int tile = first; tile < end; tile += CENTRE_TILES) {
      float sums[CENTRE_TILES][ROW_TILES][4];
      CS_UNROLL
      for (int c = 0; c < CENTRE_TILES; c++) start(sums[c], bias_at(tile + c));
      piece parts[AHEAD][ROWS];
      CS_UNROLL
      for (int slab = 0; slab < AHEAD; slab++) fetch(parts[slab], slab);
      for (int start = 0; start < job.slabs; start += AHEAD) {
        CS_UNROLL
        for (int i = 0; i < AHEAD; i++) {
          if (start + i >= job.slabs) break;
          add_slab(sums, parts[i], tile, start + i);
          fetch(parts[i], start + i + AHEAD);
        }
      }
      CS_UNROLL
      for (int c = 0; c < CENTRE_TILES; c++) show(sums[c], tile + c, see);
    }
  }
#endif
};

// The two lowest scores. The last bits of a score give way to its centre's place in a panel.
struct podium {
  float best = INFINITY, second = INFINITY;

  __device__ void enter(float score) {
    second = fminf(second, fmaxf(best, score));
    best = fminf(best, score);
  }
  __device__ void merge(podium other) {
    second = fminf(second, other.second);
    enter(other.best);
  }
  __device__ podium of_lane(int step) const {
    return {__shfl_xor_sync(FULL_WARP, best, step), __shfl_xor_sync(FULL_WARP, second, step)};
  }
};

// Lanes `step` apart merge their podiums, and each goes on with every other row.
template <int COUNT> CS_INLINE void share_out(podium (&podiums)[ROWS], int step) {
  bool odd = threadIdx.x & step;
  CS_UNROLL
  for (int i = 0; i < COUNT / 2; i++) {
    podium kept = odd ? podiums[2 * i + 1] : podiums[2 * i];
    kept.merge((odd ? podiums[2 * i] : podiums[2 * i + 1]).of_lane(step));
    podiums[i] = kept;
  }
}

// The row's place in the list of close calls, or -1; and the score that a centre must meet.
struct verdict {
  int slot;
  float limit;
};

CS_INLINE verdict decide(const cs_filter_job &job, int64_t row, float2 length, podium scores,
                         int panel) {
  cs_sketch_bounds bounds = {__uint_as_float(~job.bounds[0]), __uint_as_float(job.bounds[1]),
                             __uint_as_float(job.bounds[2])};
  const float lost = PANEL * 1.2e-7f; // of a score, to its centre's place
  float limit = scores.best + lost * fabsf(scores.best) +
                cs_sketch_margin(bounds, length.x, length.y, job.slabs * SLAB);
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
  podium overall[ROWS / 4];
  int panels[ROWS / 4] = {};
  float2 lengths[ROWS / 4];
  top += 8 * quad_lane();
  CS_UNROLL
  for (int i = 0; i < ROWS / 4; i++)
    lengths[i] = ((const float2 *)job.lengths)[cs_min(top + 32 * i, job.count - 1)];

  const int tiles = AT_ONCE ? CENTRE_TILES : job.tiles;
  float kept[ROWS][2 * CENTRE_TILES];
  for (int first = 0; first < tiles; first += PANEL / 8) {
    podium podiums[ROWS];
    scores.scan(first, min(first + PANEL / 8, tiles), [&](int r, int tile, int which, float score) {
      uint32_t place = 8 * (tile - first) + 2 * quad_lane() + which, key;
      asm("lop3.b32 %0, %1, %2, %3, 0xea;" // (a & b) | c
          : "=r"(key)
          : "r"(__float_as_uint(score)), "n"(-PANEL), "r"(place));
      podiums[r].enter(__uint_as_float(key));
      if (AT_ONCE) kept[r][2 * tile + which] = score;
    });
    share_out<ROWS>(podiums, 1);
    share_out<ROWS / 2>(podiums, 2);
    CS_UNROLL
    for (int i = 0; i < ROWS / 4; i++) {
      if (podiums[i].best < overall[i].best) panels[i] = first / (PANEL / 8);
      overall[i].merge(podiums[i]);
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
// pairs of a group of rows and 128 centres; there are few, so latency bounds it.
KERNEL __launch_bounds__(CS_FILTER_THREADS) mark(const __grid_constant__ cs_filter_job job) {
  int count = *job.close_count, quads = (job.tiles + 15) / 16;
  int64_t tasks = cs_ceil_div(count, 8 * ROWS) * quads;
  for (int64_t task = grid_index() / 32; task < tasks; task += grid_size() / 32) {
    int64_t top = task / quads * (8 * ROWS) + quad_index();
    int quad = (int)(task % quads);
    scorer scores = {job};
    float limits[ROWS];
    uint32_t marks[ROWS] = {};
    CS_UNROLL
    for (int r = 0; r < ROWS; r++) {
      int64_t slot = cs_min(top + 8 * r, count - 1);
      scores.take_row(r, job.close_rows[slot]);
      limits[r] = job.limits[slot];
    }
    scores.scan(16 * quad, min(16 * quad + 16, job.tiles),
                [&](int r, int tile, int which, float score) {
                  if (score <= limits[r]) marks[r] |= 1u << (tile % 16 * 2 + which);
                });
    CS_UNROLL
    for (int r = 0; r < ROWS; r++)
      if (top + 8 * r < count)
        job.marks[((top + 8 * r) * quads + quad) * 4 + quad_lane()] = marks[r];
  }
}
