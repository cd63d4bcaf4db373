#include "cpu/mixture.h"

#include "core/threads.h"
#include "maths/lanes.h"
#include "maths/mixture_rows.h"

// A group of components by this many vectors of rows fills half the registers.
enum { MIXTURE_ROWS = LANES_BYTES == 64 ? 2 : 1, STEP = MIXTURE_ROWS * LANES };

CS_INLINE void load_rows(lanes *to, const real *from) {
  for (int r = 0; r < MIXTURE_ROWS; r++) to[r] = lanes_load(from + r * LANES);
}

CS_INLINE void store_rows(real *to, const lanes *from) {
  for (int r = 0; r < MIXTURE_ROWS; r++) lanes_store(to + r * LANES, from[r]);
}

CS_INLINE void load_group(real *to, const real *from) {
  CS_UNROLL
  for (int c = 0; c < CS_MIXTURE_GROUP; c++) to[c] = from[c];
}

#define MIXTURE_UNROLL
enum { MIXTURE_STAGE = 1 << 20 };

CS_INLINE const real *stage(const real *terms, int count) {
  (void)count;
  return terms;
}

// Tiny results become 0, or their products would be denormal, and slow.
CS_INLINE lanes exp_nonpositive(lanes x) {
  return lanes_select(x < RL(CS_BITS == 32 ? -80 : -600), lanes_of(0), lanes_exp(x));
}

#include "maths/mixture.h"

static void store_shares(const cs_mixture_job *job, int64_t top, int64_t end,
                         const cs_mixture_scores *scores) {
  const real *least = job->density, *sum = least + job->stride;
  for (int64_t j = 0; j < job->k; j++) {
    const real *costs = (const real *)job->costs + j * job->stride;
    real shares[CS_MIXTURE_TILE];
    for (int64_t row = top; row < end; row += LANES) {
      lanes share = exp_nonpositive(lanes_load(least + row) - lanes_load(costs + row));
      lanes_store(shares + (row - top), share / lanes_load(sum + row));
    }
    CS_OMP(simd)
    for (int64_t row = top; row < end; row++)
      scores->shares[j * scores->shares_stride + row] = shares[row - top];
  }
}

static void score(const cs_mixture_job *job, int64_t top, const cs_mixture_scores *scores) {
  int64_t end = cs_min(top + CS_MIXTURE_TILE, job->rows);
  real *out = job->density;
  for (int64_t row = top; row < end; row += STEP) {
    mixture_density density;
    if (job->full)
      mixture_score(job, row, 0, 1, true, true, &density);
    else
      mixture_score(job, row, 0, 1, false, true, &density);
    store_rows(out + row, density.least);
    store_rows(out + job->stride + row, density.sum);
    store_rows(out + 2 * job->stride + row, density.label);
  }
  for (int64_t row = top; row < end; row++) mixture_conclude(job, scores, row);
  if (scores->shares) store_shares(job, top, end, scores);
}

static void expand(const cs_mixture_job *job, int64_t top, const double *factors, int64_t powers,
                   cs_array out) {
  int64_t count = cs_min(CS_MIXTURE_TILE, job->rows - top);
  for (int64_t power = 0; power < powers; power++) {
    double values[CS_MIXTURE_TILE];
    for (int64_t i = 0; i < count; i++) values[i] = mixture_power(job, top + i, power);
    if (!factors) memcpy(cs_block(out, top, power, count, 1).data.raw, values, (size_t)count * 8);
    for (int64_t j = 0; factors && j < out.cols / powers; j++) {
      double *to = cs_block(out, top, j * powers + power, count, 1).data.f64;
      CS_OMP(simd)
      for (int64_t i = 0; i < count; i++) to[i] = values[i] * factors[j * job->rows + top + i];
    }
  }
}

const cs_mixture_loops CS_VARIANT(cs_mixture) = {.score = score, .expand = expand};
