#include "prelude.cuh"

#include "cudastat/philox.h"
#include "generated.cuh" // functions stage0, stage1..., and STAGES(X), which lists X(i, uniforms)
#include "maths/integrand.h"

constexpr int group = 16 / sizeof(real), registers = stage0_outputs;

CS_INLINE real uniform(const cs_random_bits &bits, int point) {
  if constexpr (CS_BITS == 32) return cs_uniform_float(bits.word[point]);
  return cs_uniform_double(bits.word[2 * point % 4], bits.word[(2 * point + 1) % 4]);
}

template <int uniforms, int inputs, typename Step>
CS_INLINE void run_stage(Step step, const cs_stage_data &stage, uint64_t key, uint64_t index,
                         real (&state)[group][registers]) {
  constexpr int height = inputs - registers;
  CS_UNROLL
  for (int r = 0; r < registers; r++) {
    real start = (real)stage.start[r];
    CS_UNROLL
    for (int p = 0; p < group; p++) state[p][r] = isnan(start) ? state[p][r] : start;
  }
  const double *column = stage.table;
  for (int left = (int)stage.steps; left > 0; left--, column += height) {
    real in[group][inputs];
    CS_UNROLL
    for (int i = 0; i < height; i++) {
      cs_random_bits bits = {};
      if (i < uniforms) bits = cs_philox(key, index, (uint32_t)column[i]);
      CS_UNROLL
      for (int p = 0; p < group; p++) in[p][i] = i < uniforms ? uniform(bits, p) : (real)column[i];
    }
    CS_UNROLL
    for (int p = 0; p < group; p++) {
      CS_UNROLL
      for (int r = 0; r < registers; r++) in[p][height + r] = state[p][r];
      step(stage.numbers, in[p], state[p]);
    }
  }
}

// Threads stride over groups of points, which live only in registers, and each block writes its sum
// and its sum of squares. Arithmetic bounds it: Philox and the integrand.
KERNEL integrate(const cs_stage_data *__restrict__ stages, cs_sample_points points, double *sums) {
  double sum = 0, squares = 0;
  for (int64_t i = points.first + group * grid_index(); i < points.end; i += group * grid_size()) {
    real state[group][registers] = {};
#define X(s, uniforms)                                                                             \
  run_stage<uniforms, stage##s##_inputs>(                                                          \
      [](const cs_numbers &numbers, const real *in, real *out) { stage##s(numbers, in, out); },    \
      stages[s], points.key, (uint64_t)i / group, state);
    STAGES(X)
    CS_UNROLL
    for (int p = 0; p < group; p++) {
      double difference = i + p < points.end ? state[p][0] - points.origin : 0;
      sum += difference;
      squares += difference * difference;
    }
  }
  sum = block_reduce(sum, plus_op());
  squares = block_reduce(squares, plus_op());
  if (threadIdx.x == 0) {
    sums[2 * blockIdx.x] = sum;
    sums[2 * blockIdx.x + 1] = squares;
  }
}
