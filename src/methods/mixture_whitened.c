// Moments of whitened rows, z = W x + b, become those of x. All of it is on the host, in double.
#include "methods/mixture.h"

enum { GROUP = CS_MIXTURE_GROUP };

// `terms` points at the component's place in its group.
static void restore_diagonal(const double *terms, int64_t dim, double *moments) {
  double weight = moments[0], *sums = moments + 1, *squares = sums + dim;
  for (int64_t col = 0; col < dim; col++) {
    double scale = terms[(2 * col + 1) * GROUP], shift = terms[(2 * col + 2) * GROUP];
    squares[col] = (squares[col] - shift * (2 * sums[col] - shift * weight)) / (scale * scale);
    sums[col] = (sums[col] - shift * weight) / scale;
  }
}

// Forward substitution, from [1, z] to [1, x], for a vector whose elements are `step` apart.
static void substitute(const double *terms, int64_t dim, double *vector, int64_t step) {
  for (int64_t row = 0; row < dim; row++) {
    const double *factors = terms + cs_mixture_step(row / GROUP * GROUP, true) + row % GROUP;
    double rest = vector[(row + 1) * step];
    for (int64_t i = 0; i <= row; i++) rest -= factors[i * GROUP] * vector[i * step];
    vector[(row + 1) * step] = rest / factors[(row + 1) * GROUP];
  }
}

static void restore_full(const double *terms, int64_t dim, double *moments) {
  for (int64_t i = 0; i <= dim; i++) substitute(terms, dim, moments + i * (dim + 1), 1);
  for (int64_t i = 0; i <= dim; i++) substitute(terms, dim, moments + i, dim + 1);
}

void cs_restore_moments(const cs_mixture *mixture, cs_array terms, cs_array moments) {
  int64_t k = mixture->means.rows, dim = mixture->means.cols, each = cs_length(moments) / k;
  CS_OMP(parallel for num_threads(cs_threads_for(cs_length(moments), 1 << 14)))
  for (int64_t j = 0; j < k; j++) {
    double *own = moments.data.f64 + j * each;
    if (mixture->full)
      restore_full(cs_cols(terms, j, 1).data.f64, dim, own);
    else
      restore_diagonal(cs_cols(terms, j / GROUP, 1).data.f64 + j % GROUP, dim, own);
  }
}
