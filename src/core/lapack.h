// Factorisations on the device's LAPACK, each in one piece, and the passes that go with them. No
// dimension is empty. Other code uses them through methods/cholesky.h, lu.h and qr.h.
#ifndef CS_LAPACK_H
#define CS_LAPACK_H

#include "core/device.h"

enum { CS_LARGEST_SMALL_CHOLESKY = 64 }; // rows that the GPU factorises in one block: see dense.cu

typedef struct {
  // r'r = a, from the upper triangle of `a`, which may be `r`. `minor` is the order of the first
  // leading minor that is not positive, or 0. A NaN may pass unnoticed. If `minor` is NULL nothing
  // waits, and a failure leaves an element of the diagonal that is not positive.
  cs_status (*potrf)(cs_device *device, cs_array r, cs_array a, int64_t *minor);
  // LU in place, of a matrix that is not wide. `swaps` are LAPACK's, CS_I32 on the host.
  cs_status (*getrf)(cs_device *device, cs_array a, cs_array swaps);
  // Householder QR in place, of a matrix that is not wide. `tau` is CS_F64 on the host.
  cs_status (*geqrf)(cs_device *device, cs_array a, cs_array tau);
  // Ascending eigenvalues of the lower triangle of `a`, which becomes the vectors or is spoilt.
  cs_status (*syevd)(cs_device *device, cs_array a, cs_array values, bool vectors);
  // a = u diag(values) vt for a square `a`, which is spoilt. Empty `u` and `vt` are not computed.
  cs_status (*gesvd)(cs_device *device, cs_array a, cs_array values, cs_array u, cs_array vt);
  // to = from r^-1, for distinct tall arrays of at most 64 columns and an upper triangular `r`.
  cs_status (*solve_rows)(cs_device *device, cs_array to, cs_array from, cs_array r);
  // Row i of `to` is row order[i] of `from`. `order` is CS_I32 on the device, from 0.
  cs_status (*permute_rows)(cs_device *device, cs_array to, cs_array from, cs_array order);
  // Each column's sum of magnitudes, as CS_F64 on the device.
  cs_status (*column_norms)(cs_device *device, cs_array a, cs_array norms);
} cs_lapack_ops;

extern const cs_lapack_ops cs_cpu_lapack, cs_cuda_lapack;

// Each column's sum of magnitudes, as host scratch of doubles.
cs_status cs_read_column_norms(cs_device *device, cs_array a, cs_array *norms);

static inline cs_status cs_check_converged(int info) {
  return info == 0 ? CS_OK : cs_fail(CS_ERROR_NUMERIC, "The decomposition did not converge.");
}

#endif
