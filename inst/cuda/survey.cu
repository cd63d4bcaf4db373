// compile-with: -Dfrom_t=float
// compile-with: -Dfrom_t=int32_t
#include "prelude.cuh"

#include "maths/survey.h"

// A block summarises CS_SURVEY_BLOCK rows of one column; memory bandwidth bounds it.
KERNEL survey(const from_t *__restrict__ x, int64_t stride, int64_t rows, int64_t blocks_per_col,
              cs_block_summary *summaries) {
  const from_t *column = x + blockIdx.x / blocks_per_col * stride;
  int64_t first = blockIdx.x % blocks_per_col * CS_SURVEY_BLOCK;
  int64_t end = cs_min(rows, first + CS_SURVEY_BLOCK);
  cs_block_summary s = {widen(column[0]), 0, 0, INFINITY, -INFINITY, INFINITY};
#pragma unroll 8
  for (int64_t row = first + threadIdx.x; row < end; row += blockDim.x) {
    double value = widen(column[row]), difference = value - s.origin;
    s.sum += difference;
    s.squares += difference * difference;
    s.min = min_op()(s.min, value);
    s.max = max_op()(s.max, value);
    if (!isfinite(value)) s.first_bad = fmin(s.first_bad, (double)row);
  }
  s.sum = block_reduce(s.sum, plus_op());
  s.squares = block_reduce(s.squares, plus_op());
  s.min = block_reduce(s.min, min_op());
  s.max = block_reduce(s.max, max_op());
  s.first_bad = block_reduce(s.first_bad, min_op());
  if (threadIdx.x == 0) summaries[blockIdx.x] = s;
}
