// A tile's team is a warp on the GPU, and one thread with its SIMD lanes on the CPU. All members
// take the same branches and hold the same scalars; what they share in memory, they write in a loop
// of CROWD_EACH or through the leader, and then call crowd_sync().
#ifndef CUDASTAT_CROWD_TEAM_H
#define CUDASTAT_CROWD_TEAM_H

#include "lanes.h"

#ifdef __CUDACC__

// Members take pixels in blocks of 8 rows by 4 columns.
enum { CROWD_TEAM = 32, CROWD_ROWS = 8 };
// Warps are at different places in the code, which therefore has to fit the instruction cache.
#define CROWD_ROUTINE static __device__ __noinline__
#define CROWD_ROLLED _Pragma("unroll 1")
#define CROWD_BY_FOUR _Pragma("unroll 4")

CS_INLINE int crowd_member() { return threadIdx.x % CROWD_TEAM; }
CS_INLINE void crowd_sync() { __syncwarp(); }
CROWD_ROUTINE real crowd_sum(real x) { return warp_reduce(x, plus_op()); }
CROWD_ROUTINE real crowd_least(real x) { return warp_reduce(x, min_op()); }
CS_INLINE uint32_t crowd_votes(bool vote) { return __ballot_sync(FULL_WARP, vote); }
CS_INLINE int crowd_count(uint32_t votes) { return __popc(votes); }
CS_INLINE int32_t crowd_ticket(int32_t *counter) { return atomicAdd(counter, 1); }

// Images are known to be in global memory, so that a store leaves the tile's fields in registers.
CS_INLINE lanes lanes_load(const real *from) { return __builtin_assume(__isGlobal(from)), *from; }
CS_INLINE real lanes_sum(lanes x) { return x; }
CS_INLINE lanes lanes_from(int first) { return (real)first; }
CS_INLINE lanes crowd_within(int, int, lanes x) { return x; }
CS_INLINE void crowd_store(real *to, int, int, lanes x) {
  __builtin_assume(__isGlobal(to)), *to = x;
}

// Puts in `totals` those of `count` sums, each for the member that CROWD_EACH gives it to.
CS_INLINE void crowd_totals(const lanes *sums, int count, real *totals) {
  // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): shared memory has no initial value
  __shared__ real parts[CROWD_ELLIPTIC ? 27 : 20][CROWD_TEAM + 1];
  crowd_sync();
  CS_UNROLL
  for (int k = 0; k < count; k++) parts[k][crowd_member()] = sums[k];
  crowd_sync();
  if (crowd_member() < count) {
    real halves[2] = {0, 0};
    CS_UNROLL
    for (int k = 0; k < CROWD_TEAM; k++) halves[k % 2] += parts[crowd_member()][k];
    totals[crowd_member()] = halves[0] + halves[1];
  }
}

#else

enum { CROWD_TEAM = 1, CROWD_ROWS = 1 };
#define CROWD_ROUTINE static
#define CROWD_ROLLED
#define CROWD_BY_FOUR

CS_INLINE int crowd_member(void) { return 0; }
CS_INLINE void crowd_sync(void) {}
CS_INLINE real crowd_sum(real x) { return x; }
CS_INLINE real crowd_least(real x) { return x; }
CS_INLINE uint32_t crowd_votes(bool vote) { return vote; }
CS_INLINE int crowd_count(uint32_t votes) { return (int)votes; }
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes it
CS_INLINE int32_t crowd_ticket(int32_t *counter) {
  return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

CS_INLINE lanes lanes_from(int first) {
  static const real steps[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return lanes_load(steps) + (real)first;
}

// Of the lanes that begin at `row`, those before the row `end`; the others are 0.
CS_INLINE lanes crowd_within(int row, int end, lanes x) {
  return lanes_select(lanes_from(0) < (real)(end - row), x, lanes_of(0));
}

CS_INLINE void crowd_store(real *to, int row, int end, lanes x) {
  if (row + LANES > end) x = lanes_select(lanes_from(0) < (real)(end - row), x, lanes_load(to));
  lanes_store(to, x);
}

CS_INLINE void crowd_totals(const lanes *sums, int count, real *totals) {
  CS_UNROLL
  for (int k = 0; k < count; k++) totals[k] = lanes_sum(sums[k]);
}

#endif

CS_INLINE bool crowd_leads(void) { return crowd_member() == 0; }
CS_INLINE real crowd_total(lanes x) { return crowd_sum(lanes_sum(x)); }

// The members that have a `vote` get consecutive places from *count on.
CS_INLINE int crowd_place(bool vote, int *count) {
  uint32_t votes = crowd_votes(vote);
  int place = *count + crowd_count(votes & ((1u << crowd_member()) - 1));
  *count += crowd_count(votes);
  return place;
}

// Pixels from `row` and `col`, up to but without `end_row` and `end_col`.
typedef struct {
  int row, col, end_row, end_col;
} crowd_box;

CS_INLINE int crowd_min(int a, int b) { return a < b ? a : b; }
CS_INLINE int crowd_max(int a, int b) { return a > b ? a : b; }
CS_INLINE real crowd_square(real x) { return x * x; }

CS_INLINE real crowd_clamp(real x, real low, real high) {
  return x > high ? high : x > low ? x : low;
}

CS_INLINE crowd_box crowd_common(crowd_box a, crowd_box b) {
  crowd_box box = {crowd_max(a.row, b.row), crowd_max(a.col, b.col),
                   crowd_min(a.end_row, b.end_row), crowd_min(a.end_col, b.end_col)};
  return box;
}

CS_INLINE crowd_box crowd_cover(crowd_box a, crowd_box b) {
  crowd_box box = {crowd_min(a.row, b.row), crowd_min(a.col, b.col),
                   crowd_max(a.end_row, b.end_row), crowd_max(a.end_col, b.end_col)};
  return box;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the indices are declared
#define CROWD_FOR(i, from, to)                                                                     \
  CROWD_ROLLED                                                                                     \
  for (int i = (from); i < (to); i++)
#define CROWD_EACH(i, from, to)                                                                    \
  CROWD_ROLLED                                                                                     \
  for (int i = (from) + crowd_member(); i < (to); i += CROWD_TEAM)

// Each turn has the lanes from row `i` of column `j`. On the CPU they may pass the box's last row:
// see crowd_within() and crowd_store().
#define CROWD_PIXELS(i, j, box)                                                                    \
  CROWD_ROLLED                                                                                     \
  for (int i = (box).row + crowd_member() % CROWD_ROWS; i < (box).end_row;                         \
       i += CROWD_ROWS * LANES)                                                                    \
    CROWD_ROLLED                                                                                   \
  for (int j = (box).col + crowd_member() / CROWD_ROWS; j < (box).end_col;                         \
       j += CROWD_TEAM / CROWD_ROWS)

// Over a whole image, a turn has a strip of columns from `j`, so that many loads are under way.
enum { CROWD_STRIP = 4 };
#define CROWD_STRIPS(i, j, box)                                                                    \
  CROWD_ROLLED                                                                                     \
  for (int j = 0; j < (box).end_col; j += CROWD_STRIP) CROWD_ROLLED                                \
  for (int i = crowd_member(); i < (box).end_row; i += CROWD_TEAM * LANES)

#define CROWD_EACH_TERM(k, terms)                                                                  \
  CS_UNROLL                                                                                        \
  for (int k = 0; k < (terms); k++)
// NOLINTEND(bugprone-macro-parentheses)

#endif
