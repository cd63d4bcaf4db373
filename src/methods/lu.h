// Systems and determinants, by LU with partial pivoting. The matrix `a` is square, not empty, and
// on either side.
#ifndef CS_LU_H
#define CS_LU_H

#include "core/blas.h"

// x = a^-1 b, on the device, where a `b` with no rows is the identity. It fails if the reciprocal
// of the condition number is below `tol`. Unless `a` `is_finite`, `x` is not set; a replay then
// fails.
cs_status cs_solve(cs_device *device, cs_array x, cs_array a, cs_array b, double tol,
                   bool *is_finite);

// Fills `to`, on either side, with a number for each row of `a`. Their product is the determinant.
cs_status cs_determinant_factors(cs_device *device, cs_array to, cs_array a, cs_type type);

// The place, from 1, of the first zero of what cs_read_diagonal() gives; or 0.
int cs_first_zero(cs_array diagonal);

#endif
