// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
#include "prelude.cuh"

#include "maths/evolve_tune.h"

// A block of one warp takes a tree, and each thread EACH rows at a time. The latency of reading a
// node and its column bounds it.
KERNEL __launch_bounds__(TEAM) score(cs_forest forest) { score_tree(&forest, blockIdx.x); }

// The same, but a block takes several trees in turn, since each block needs its part of `room`.
// The latency of that memory bounds it.
KERNEL __launch_bounds__(TEAM) tune(cs_forest forest, real *room) {
  __shared__ tuning_state state;
  room += blockIdx.x * cs_tuning_room(forest.largest);
  for (int64_t tree = blockIdx.x; tree < forest.count; tree += gridDim.x)
    tune_tree(&forest, tree, room, &state);
}
