// What follows the scoring of a mixture, an element at a time, for both back ends.
#ifndef CUDASTAT_MIXTURE_ROWS_H
#define CUDASTAT_MIXTURE_ROWS_H

#include "mixture_layout.h"
#include "real.h"

CS_INLINE void mixture_conclude(const cs_mixture_job *job, const cs_mixture_scores *scores,
                                int64_t row) {
  const real *density = (const real *)job->density + row;
  scores->log_density[row] = log((double)density[job->stride]) - density[0];
  if (scores->labels) scores->labels[row] = (int32_t)density[2 * job->stride] + 1;
}

// Column `col` of [1, x, x^2].
CS_INLINE double mixture_power(const cs_mixture_job *job, int64_t row, int64_t col) {
  if (col == 0) return 1;
  double value =
      ((const real *)job->x)[(col - 1 - (col > job->dim) * job->dim) * job->stride + row];
  return col > job->dim ? value * value : value;
}

#endif
