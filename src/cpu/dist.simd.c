#include "cpu/dist.h"

#include "maths/minkowski.h"

enum { DOWN = 256, ACROSS = 8 };

// Rows `top` on against ACROSS rows from `left`, whose sums stay in the first-level cache.
CS_INLINE void tile(const cs_dist_slice *slice, int64_t top, int64_t left, cs_distance_kind kind) {
  int64_t rows = slice->x.rows, down = cs_min(DOWN, rows - top);
  int64_t across = cs_min(ACROSS, slice->end - left);
  real sums[ACROSS][DOWN] = {{0}}, power = (real)slice->power;
  for (int64_t k = 0; k < slice->x.cols; k++) {
    const real *column = (const real *)slice->x.data.raw + k * rows;
    for (int64_t j = 0; j < across; j++) {
      real other = column[left + j];
      CS_OMP(simd)
      for (int64_t i = 0; i < down; i++)
        sums[j][i] = cs_distance_add(sums[j][i], column[top + i] - other, kind, power);
    }
  }
  real *to = slice->to.data.raw;
  for (int64_t j = left; j < left + across; j++) {
    int64_t start = cs_pairs_before(j, rows) - cs_pairs_before(slice->first, rows) - j - 1;
    for (int64_t i = cs_max(top, j + 1); i < top + down; i++)
      to[start + i] = cs_distance_of(sums[j - left][i - top], kind, power);
  }
}

static void any_tile(const cs_dist_slice *slice, int64_t top, int64_t left) {
  switch (cs_kind_of_power(slice->power)) {
  case CS_MANHATTAN:
    tile(slice, top, left, CS_MANHATTAN);
    break;
  case CS_EUCLIDEAN:
    tile(slice, top, left, CS_EUCLIDEAN);
    break;
  case CS_MAXIMUM:
    tile(slice, top, left, CS_MAXIMUM);
    break;
  case CS_MINKOWSKI:
    tile(slice, top, left, CS_MINKOWSKI);
  }
}

static void all_tiles(const cs_dist_slice *slice) {
  int64_t across = cs_ceil_div(slice->end - slice->first, ACROSS);
  int64_t tiles = across * cs_ceil_div(slice->x.rows - slice->first, DOWN);
  CS_OMP_ONLY int threads = cs_threads_for(slice->to.rows * slice->x.cols, 1 << 16);
  CS_OMP(parallel for num_threads(threads) if (threads > 1) schedule(dynamic, 4))
  for (int64_t i = 0; i < tiles; i++) {
    int64_t top = slice->first + i / across * DOWN, left = slice->first + i % across * ACROSS;
    if (top + DOWN > left) any_tile(slice, top, left);
  }
}

const cs_dist_loops CS_VARIANT(cs_dist) = {all_tiles};
