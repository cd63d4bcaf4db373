// Elementwise work on complex arrays, which are pairs of reals, for both back ends.
#ifndef CUDASTAT_COMPLEX_NUMBERS_H
#define CUDASTAT_COMPLEX_NUMBERS_H

#include "complex_layout.h"
#include "real.h"

typedef struct
#ifdef __CUDACC__
    __align__(CS_BITS / 4)
#endif
{
  real re, im;
}
cs_complex;

CS_INLINE cs_complex cs_complex_of(real re, real im) {
  cs_complex z = {re, im};
  return z;
}

CS_INLINE cs_complex cs_complex_at(const cs_complex_operand *x, int64_t i) {
  if (!x->data) return cs_complex_of((real)x->re, (real)x->im);
  if (i >= x->length) i %= x->length;
  if (x->is_complex) return ((const cs_complex *)x->data)[i];
  return cs_complex_of(((const real *)x->data)[i], 0);
}

// Smith's method, which does not overflow in squaring the divisor.
CS_INLINE cs_complex cs_complex_quotient(cs_complex a, cs_complex b) {
  if (b.im == 0) return cs_complex_of(a.re / b.re, a.im / b.re);
  if (REAL_MATH(fabs)(b.re) >= REAL_MATH(fabs)(b.im)) {
    real ratio = b.im / b.re, size = b.re + b.im * ratio;
    return cs_complex_of((a.re + a.im * ratio) / size, (a.im - a.re * ratio) / size);
  }
  real ratio = b.re / b.im, size = b.im + b.re * ratio;
  return cs_complex_of((a.re * ratio + a.im) / size, (a.im * ratio - a.re) / size);
}

CS_INLINE cs_complex cs_complex_exp(cs_complex z) {
  real size = REAL_MATH(exp)(z.re);
  if (z.im == 0) return cs_complex_of(size, z.im);
  return cs_complex_of(size * REAL_MATH(cos)(z.im), size * REAL_MATH(sin)(z.im));
}

// Stores element i of the result.
CS_INLINE void cs_complex_apply(cs_complex_op op, const cs_complex_operands *operands, int64_t i,
                                real *to) {
  cs_complex a = cs_complex_at(&operands->a, i), b = cs_complex_at(&operands->b, i);
  if (cs_gives_reals(op)) {
    to[i] = op == CS_COMPLEX_RE    ? a.re
            : op == CS_COMPLEX_IM  ? a.im
            : op == CS_COMPLEX_MOD ? REAL_MATH(hypot)(a.re, a.im)
                                   : REAL_MATH(atan2)(a.im, a.re);
    return;
  }
  ((cs_complex *)to)[i] = op == CS_COMPLEX_ADD        ? cs_complex_of(a.re + b.re, a.im + b.im)
                          : op == CS_COMPLEX_SUBTRACT ? cs_complex_of(a.re - b.re, a.im - b.im)
                          : op == CS_COMPLEX_MULTIPLY
                              ? cs_complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
                          : op == CS_COMPLEX_DIVIDE ? cs_complex_quotient(a, b)
                          : op == CS_COMPLEX_JOIN   ? cs_complex_of(a.re, b.re)
                          : op == CS_COMPLEX_NEGATE ? cs_complex_of(-a.re, -a.im)
                          : op == CS_COMPLEX_EXP    ? cs_complex_exp(a)
                                                    : cs_complex_of(a.re, -a.im);
}

#endif
