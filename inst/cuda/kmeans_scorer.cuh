// Scores sketched rows against sketched centres on the tensor cores. A warp takes ROW_TILES tiles
// of 16 rows, against CENTRE_TILES tiles of 8 centres at a time, by slabs of SLAB columns. It holds
// its rows in registers if they are HELD slabs wide, and otherwise reads them again as it goes.
//
// A product does not care about the order of the columns, so each lane reads a quarter of a slab in
// one piece and takes that as its fragment: nothing passes through shared memory.
#pragma once

#include "kmeans.cuh"
#include "tensor_cores.cuh"

#include "maths/kmeans_filter.h"

enum { ROWS = 2 * ROW_TILES, WORDS = SLAB / 8 };
constexpr int AHEAD = CENTRE_TILES > 4 ? 2 : 1; // slabs of the rows that are on their way

struct __align__(4 * WORDS) piece {
  uint32_t word[WORDS];
};

CS_INLINE int quad_index() { return threadIdx.x % 32 / 4; }
CS_INLINE int quad_lane() { return threadIdx.x % 4; }

CS_INLINE void multiply_add(float (&sum)[4], const piece &upper, const piece &lower,
                            const piece &centres) {
  CS_UNROLL
  for (int i = 0; i < WORDS; i += 2)
    mma_half(sum, upper.word[i], lower.word[i], upper.word[i + 1], lower.word[i + 1],
             centres.word[i], centres.word[i + 1]);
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

  // Sets a bit for each score within its row's limit, among the 128 centres from 128 * quad. See
  // marked_centre().
  __device__ void mark(int quad, const float (&limits)[ROWS], uint32_t (&marks)[ROWS]) const {
    scan(16 * quad, min(16 * quad + 16, job.tiles), [&](int r, int tile, int which, float score) {
      if (score <= limits[r]) marks[r] |= 1u << (tile % 16 * 2 + which);
    });
  }
};
