// compile-with: -DTENSOR=0 -DCOLUMNS=64
// compile-with: -DTENSOR=1 -DCOLUMNS=64
#include "prelude.cuh"

#define ROWS 16
#define SLAB_VECTORS 32 // of 128 bits, for one item
#define STEPS 8         // vectors of a bitmap that a lane holds at once

// Adds to `sums` the bits that each of 16 rows has in common with each of 8 columns. Four lanes in
// turn hold 64 bits each of row lane / 4 (`upper`), of the row 8 below it, and of column lane / 4.
// A lane's sums are those two rows in the columns 2 (lane % 4) and the next, as in `mma.sync`.
CS_INLINE void add_common_bits(int (&sums)[4], uint2 upper, uint2 lower, uint2 column) {
#if TENSOR && __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
      "{%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x), "r"(column.y));
#else
  auto of_lane = [](uint2 bits, int lane) {
    return __shfl_sync(FULL_WARP, (uint64_t)bits.x << 32 | bits.y, lane);
  };
  int lane = threadIdx.x % 32;
#pragma unroll 1
  for (int part = 0; part < 4; part++) {
    uint64_t high = of_lane(upper, lane / 4 * 4 + part), low = of_lane(lower, lane / 4 * 4 + part);
    CS_UNROLL
    for (int side = 0; side < 2; side++) {
      uint64_t bits = of_lane(column, lane % 4 * 8 + side * 4 + part);
      sums[side] += __popcll(high & bits);
      sums[2 + side] += __popcll(low & bits);
    }
  }
#endif
}

CS_INLINE void intersect(uint4 (&cover)[STEPS], const uint4 *__restrict__ item) {
  CS_UNROLL
  for (int s = 0; s < STEPS; s++) {
    uint4 bits = item[4 * s];
    cover[s].x &= bits.x, cover[s].y &= bits.y, cover[s].z &= bits.z, cover[s].w &= bits.w;
  }
}

// Counting is a product of bit matrices. A warp takes a tile, which is 16 prefixes by up to COLUMNS
// last items, through `run` slabs. Tiles vary fastest over the grid, so that the card works on a
// few slabs at a time. Loads from the second-level cache bound it.
//
// A tile is its first prefix, its first column, and its number of columns, a multiple of 8.
// `counts` has 16 rows for each column.
KERNEL __launch_bounds__(128)
    count(int *counts, const uint4 *__restrict__ bits, int64_t slab_stride, int64_t slabs, int run,
          const int3 *__restrict__ tiles, int64_t tile_count, const int *__restrict__ prefixes,
          int prefix_size, const int *__restrict__ columns) {
  int64_t warp = grid_index() / 32, first = warp / tile_count * run;
  if (first >= slabs) return;
  int3 tile = tiles[warp % tile_count];
  int own = threadIdx.x % 32 / 4, part = threadIdx.x % 4;
  const int *prefix = prefixes + (int64_t)(tile.x + own) * prefix_size;
  int sums[COLUMNS / 8][4] = {}, items[COLUMNS / 8];
  CS_UNROLL
  for (int j = 0; j < COLUMNS / 8; j++)
    items[j] = 8 * j < tile.z ? columns[tile.y + 8 * j + own] : 0;

  constexpr int PASSES = SLAB_VECTORS / (4 * STEPS);
  for (int64_t pass = first * PASSES; pass < cs_min(first + run, slabs) * PASSES; pass++) {
    const uint4 *slab = bits + pass / PASSES * slab_stride + pass % PASSES * 4 * STEPS + part;
    uint4 upper[STEPS], lower[STEPS];
    CS_UNROLL
    for (int s = 0; s < STEPS; s++) upper[s] = lower[s] = make_uint4(~0u, ~0u, ~0u, ~0u);
#pragma unroll 1
    for (int k = 0; k < prefix_size; k++) {
      intersect(upper, slab + (int64_t)prefix[k] * SLAB_VECTORS);
      intersect(lower, slab + (int64_t)prefix[8 * prefix_size + k] * SLAB_VECTORS);
    }
    CS_UNROLL
    for (int j = 0; j < COLUMNS / 8; j++) {
      if (8 * j >= tile.z) break;
      uint4 item[STEPS];
      CS_UNROLL
      for (int s = 0; s < STEPS; s++) item[s] = slab[(int64_t)items[j] * SLAB_VECTORS + 4 * s];
      CS_UNROLL
      for (int s = 0; s < STEPS; s++) {
        uint4 a = upper[s], b = lower[s], c = item[s];
        add_common_bits(sums[j], {a.x, a.y}, {b.x, b.y}, {c.x, c.y});
        add_common_bits(sums[j], {a.z, a.w}, {b.z, b.w}, {c.z, c.w});
      }
    }
  }

  CS_UNROLL
  for (int j = 0; j < COLUMNS / 8; j++) {
    CS_UNROLL
    for (int i = 0; i < 4; i++) {
      int64_t column = tile.y + 8 * j + 2 * part + i % 2;
      if (sums[j][i] != 0) atomicAdd(counts + column * ROWS + own + i / 2 * 8, sums[j][i]);
    }
  }
}
