// The Cholesky factorisation, for other methods to call. Operands are as in core/blas.h.
#ifndef CS_CHOLESKY_H
#define CS_CHOLESKY_H

#include "core/blas.h"

// The upper triangular `r` with r'r = a, and zeros below. Only the upper triangle of `a` is read,
// and `a` may be `r`. `minor` is 0, or else the order of the first leading minor that is not
// positive or not finite, and `r` is then spoilt. That waits for the device. With a NULL `minor`,
// and on the recorder, the caller must test that the diagonal of `r` is positive and finite.
cs_status cs_cholesky(cs_device *device, cs_array r, cs_array a, int64_t *minor);

// inverse = (r'r)^-1, exactly symmetric.
cs_status cs_cholesky_inverse(cs_device *device, cs_array inverse, cs_array r);

#endif
