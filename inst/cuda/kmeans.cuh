// What the device code of k-means shares.
#pragma once

#include "prelude.cuh"

#include "maths/kmeans.h"

// A team is a power-of-two run of a warp's lanes that shares out the columns of one row.
struct team {
  static constexpr int BATCH = 8;
  int size, lane;
  unsigned mask;

  __device__ explicit team(int size) : size(size), lane(threadIdx.x & (size - 1)) {
    mask = FULL_WARP >> (32 - size) << (threadIdx.x % 32 - lane);
  }
  __device__ int64_t index() const { return grid_index() >> (__ffs(size) - 1); }
  __device__ int64_t count() const { return grid_size() >> (__ffs(size) - 1); }

  template <typename T> __device__ T sum(T value) const {
    for (int step = size / 2; step > 0; step /= 2) value += __shfl_xor_sync(mask, value, step);
    return value;
  }

  // In the precision of the centre.
  template <typename T, typename U>
  __device__ U distance(const T *__restrict__ row, const U *__restrict__ centre, int dim) const {
    U squares = 0;
    int col = lane;
    // Whole batches have no test between their loads, which are then all in flight together.
    for (; col + (BATCH - 1) * size < dim; col += BATCH * size) {
      U gaps[BATCH];
      CS_UNROLL
      for (int i = 0; i < BATCH; i++) gaps[i] = (U)row[col + i * size] - centre[col + i * size];
      CS_UNROLL
      for (int i = 0; i < BATCH; i++) squares += gaps[i] * gaps[i];
    }
#pragma unroll 4
    for (; col < dim; col += size) {
      U gap = (U)row[col] - centre[col];
      squares += gap * gap;
    }
    return sum(squares);
  }
};

// Adds a term to one cell and takes it from another; a negative cell is skipped.
CS_INLINE void carry(cs_tally tally, uint64_t *words, double term, int64_t to, int64_t from) {
  for (int i = 0; i < CS_LIMBS && term != 0; i++, words += tally.cells) {
    uint64_t part = cs_take_limb(&term, tally.limb);
    add_word(words + to, part);
    if (from >= 0) add_word(words + from, -part);
  }
}

// Candidates are marked in words of 32 bits, four words for each 128 centres, as the lanes of a
// tensor-core product hold them.
CS_INLINE int marked_centre(int word, int bit) {
  return word / 4 * 128 + bit / 2 * 8 + word % 4 * 2 + bit % 2;
}
