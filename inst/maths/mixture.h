// Scores rows against a mixture of Gaussians, for both back ends.
//
// A component's cost for a row is minus the log of its share of the density: an offset plus
// |W x + b|^2, where W whitens. This form suits any mixture. Multiplying the square out gives a
// plain matrix product, which mixture_product.cu uses where that does not cancel.
//
// The includer first defines MIXTURE_ROWS, the `lanes` of rows that a thread takes at once, and
//   load_rows(to, from), store_rows(to, from)    for those rows of one column
//   load_group(to, from)                         for CS_MIXTURE_GROUP parameters
//   MIXTURE_STAGE, stage(terms, count)           to copy at most that many terms to fast memory
//   MIXTURE_UNROLL                               to go before the loop over columns
//   exp_nonpositive(x)                           exp(x) for x <= 0
#ifndef CUDASTAT_MIXTURE_H
#define CUDASTAT_MIXTURE_H

#include "lanes.h"
#include "mixture_layout.h"

#define EACH_ROW(r)                                                                                \
  CS_UNROLL                                                                                        \
  for (int r = 0; r < MIXTURE_ROWS; r++) // NOLINT
#define EACH_IN_GROUP(c)                                                                           \
  CS_UNROLL                                                                                        \
  for (int c = 0; c < CS_MIXTURE_GROUP; c++) // NOLINT

// A running log-sum-exp: the density is sum * exp(-least).
typedef struct {
  lanes least[MIXTURE_ROWS], sum[MIXTURE_ROWS], label[MIXTURE_ROWS];
} mixture_density;

CS_INLINE void mixture_start(mixture_density *density) {
  EACH_ROW(r) {
    density->least[r] = lanes_of(REAL_MAX);
    density->sum[r] = density->label[r] = lanes_of(0);
  }
}

// Takes in `count` components from `first`.
CS_INLINE void mixture_absorb(mixture_density *density, lanes (*costs)[MIXTURE_ROWS], int count,
                              int first, bool labelled) {
  EACH_ROW(r) {
    lanes least = density->least[r];
    EACH_IN_GROUP(c) {
      if (c >= count) continue;
      if (labelled)
        density->label[r] =
            lanes_select(costs[c][r] < least, lanes_of((real)(first + c)), density->label[r]);
      least = lanes_min(costs[c][r], least);
    }
    lanes sum = density->sum[r] * exp_nonpositive(least - density->least[r]);
    EACH_IN_GROUP(c) if (c < count) sum += exp_nonpositive(least - costs[c][r]);
    density->least[r] = least;
    density->sum[r] = sum;
  }
}

// The costs of a group of diagonal components.
CS_INLINE void mixture_diagonal(const cs_mixture_job *job, const real *x, int group,
                                lanes (*costs)[MIXTURE_ROWS]) {
  enum { WIDTH = 2 * CS_MIXTURE_GROUP, RUN = MIXTURE_STAGE / WIDTH };
  const real *terms = (const real *)job->terms + group * cs_mixture_step(job->dim, false);
  EACH_IN_GROUP(c) EACH_ROW(r) costs[c][r] = lanes_of(terms[c]);
  terms += CS_MIXTURE_GROUP;
  for (int left = job->dim; left > 0; left -= RUN) {
    int count = left < RUN ? left : RUN;
    const real *staged = stage(terms, count * WIDTH);
    terms += count * WIDTH;
    MIXTURE_UNROLL
    for (int col = 0; col < count; col++, x += job->stride, staged += WIDTH) {
      lanes values[MIXTURE_ROWS];
      real scale[CS_MIXTURE_GROUP], shift[CS_MIXTURE_GROUP];
      load_rows(values, x);
      load_group(scale, staged);
      load_group(shift, staged + CS_MIXTURE_GROUP);
      EACH_IN_GROUP(c) EACH_ROW(r) {
        lanes white = values[r] * scale[c] + shift[c];
        costs[c][r] += white * white;
      }
    }
  }
}

// The cost of one full component. W is lower triangular, and is taken a group of rows at a time.
CS_INLINE void mixture_full(const cs_mixture_job *job, const real *rows, int component,
                            lanes *cost) {
  enum { RUN = MIXTURE_STAGE / CS_MIXTURE_GROUP };
  const real *terms = (const real *)job->terms + component * cs_mixture_step(job->dim, true);
  EACH_ROW(r) cost[r] = lanes_of(terms[0]);
  terms += CS_MIXTURE_GROUP;
  for (int top = 0; top < job->dim; top += CS_MIXTURE_GROUP) {
    lanes white[CS_MIXTURE_GROUP][MIXTURE_ROWS];
    EACH_IN_GROUP(c) EACH_ROW(r) white[c][r] = lanes_of(terms[c]);
    terms += CS_MIXTURE_GROUP;
    const real *x = rows;
    for (int left = (int)cs_min(top + CS_MIXTURE_GROUP, job->dim); left > 0; left -= RUN) {
      int count = left < RUN ? left : RUN;
      const real *staged = stage(terms, count * CS_MIXTURE_GROUP);
      terms += count * CS_MIXTURE_GROUP;
      MIXTURE_UNROLL
      for (int col = 0; col < count; col++, x += job->stride, staged += CS_MIXTURE_GROUP) {
        lanes values[MIXTURE_ROWS];
        real factors[CS_MIXTURE_GROUP];
        load_rows(values, x);
        load_group(factors, staged);
        EACH_IN_GROUP(c) EACH_ROW(r) white[c][r] += values[r] * factors[c];
      }
    }
    EACH_IN_GROUP(c) EACH_ROW(r) cost[r] += white[c][r] * white[c][r];
  }
}

// Scores the rows at `row` against every `step`th component, or group of them, from `first`.
CS_INLINE void mixture_score(const cs_mixture_job *job, int64_t row, int first, int step, bool full,
                             bool labelled, mixture_density *density) {
  const real *x = (const real *)job->x + row;
  real *table = (real *)job->costs;
  const int count = full ? 1 : CS_MIXTURE_GROUP;
  mixture_start(density);
  for (int i = first; i * count < job->k; i += step) {
    lanes costs[CS_MIXTURE_GROUP][MIXTURE_ROWS];
    if (full)
      mixture_full(job, x, i, costs[0]);
    else
      mixture_diagonal(job, x, i, costs);
    if (table) {
      EACH_IN_GROUP(c) {
        int component = i * count + c;
        if (c < count && component < job->k)
          store_rows(table + component * job->stride + row, costs[c]);
      }
    }
    mixture_absorb(density, costs, count, i * count, labelled);
  }
}

#endif
