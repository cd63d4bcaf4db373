// One sweep of data over a mixture of Gaussians: scores for each row, or the sums of an EM step.
// A component's share of a row is its posterior probability, or responsibility.
#ifndef CS_METHODS_MIXTURE_H
#define CS_METHODS_MIXTURE_H

#include "core/mixture.h"

// Doubles on the host.
typedef struct {
  bool full;
  cs_array proportions;
  cs_array means; // a row for each component
  // If full, a column for each component with the inverse of its covariance's upper Cholesky
  // factor; otherwise variances, laid out as the means are.
  cs_array spreads;
  const double *origin; // taken from the data before they are narrowed, and before they are summed
} cs_mixture;

// Any of these may have NULL data.
typedef struct {
  cs_array weights;
  cs_array log_density, labels, shares; // results with a row for each row
  // The weighted sums of each component's shares times [1, x, x^2], or if full, times the outer
  // product of [1, x] with itself, with a column for each component; and the log-likelihood.
  cs_array moments, log_likelihood;
  bool *refused; // if not NULL, it tells of a value that is not finite, which ends the sweep
} cs_mixture_sweep;

cs_status cs_run_mixture(cs_device *device, const cs_mixture *mixture, cs_array x, cs_type type,
                         const cs_mixture_sweep *sweep);

// For moments that were summed by `add_whitened`, with these terms. Both are doubles on the host.
void cs_restore_moments(const cs_mixture *mixture, cs_array terms, cs_array moments);

#endif
