// What the host passes to the device functions that visit the pairs of a kernel matrix.
#ifndef CUDASTAT_KERNEL_LAUNCH_H
#define CUDASTAT_KERNEL_LAUNCH_H

#include "kernel_states.h"

enum {
  CS_PAIRS_THREADS = 128,
  CS_TENSOR_STEP = 32,     // bytes of each point that one tensor-core product takes
  CS_TENSOR_TILE = 64,     // columns in a stage of shared memory
  CS_TENSOR_FEW_STEPS = 4, // up to here, a stage holds two tiles
  CS_TENSOR_PADDING = 8,   // of a staged vector, so that the vectors miss each other's banks
  CS_TENSOR_STEPS = 16,    // at most, for the points to stay in registers
};

// Where a thread gets the features of its rows.
typedef enum {
  CS_SOURCE_HELD,   // registers
  CS_SOURCE_STAGED, // shared memory, a few features at a time, and the columns' too
  CS_SOURCE_CACHED, // global memory
  CS_SOURCE_GIVEN   // nowhere: `x` holds the squared distances themselves
} cs_pairs_source;

typedef struct {
  int32_t rows, cols;
  int32_t block_cols; // that each blockIdx.y takes
  int32_t width;
  int64_t x_stride, y_stride, v_stride, out_stride;
  double scale;
  cs_shuffle shuffle;
} cs_pairs_layout;

// Expanded points have room for both squared norms, and in single for three products of halves.
CS_INLINE int64_t cs_expanded_length(int64_t features, int bits) {
  return bits == 32 ? cs_round_up(3 * features + 6, 16) : cs_round_up(features + 2, 4);
}

#endif
