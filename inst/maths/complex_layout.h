// What the host tells a back end about work on complex arrays, in either precision.
#ifndef CUDASTAT_COMPLEX_LAYOUT_H
#define CUDASTAT_COMPLEX_LAYOUT_H

#include "cudastat/portable.h"

typedef enum {
  CS_COMPLEX_ADD,
  CS_COMPLEX_SUBTRACT,
  CS_COMPLEX_MULTIPLY,
  CS_COMPLEX_DIVIDE,
  CS_COMPLEX_JOIN, // real and imaginary parts
  CS_COMPLEX_NEGATE,
  CS_COMPLEX_EXP,
  CS_COMPLEX_CONJ,
  CS_COMPLEX_RE,
  CS_COMPLEX_IM,
  CS_COMPLEX_MOD,
  CS_COMPLEX_ARG
} cs_complex_op;

CS_INLINE bool cs_gives_reals(cs_complex_op op) { return op >= CS_COMPLEX_RE; }

// `length` reals or pairs of them to recycle, in the working precision; or without data, one
// number.
typedef struct {
  const void *data;
  int64_t length;
  double re, im;
  bool is_complex;
} cs_complex_operand;

typedef struct {
  cs_complex_operand a, b;
} cs_complex_operands;

enum { CS_MAX_FFT_RANK = 3 };

// `batch` transforms, one after the other. The first extent varies fastest, and those past the
// rank are 1.
typedef struct {
  int64_t extents[CS_MAX_FFT_RANK], batch;
} cs_fft_shape;

CS_INLINE int64_t cs_fft_length(cs_fft_shape shape) {
  return shape.extents[0] * shape.extents[1] * shape.extents[2] * shape.batch;
}

// The transform of reals at frequency -f is the conjugate of that at f, so the first
// extents[0] / 2 + 1 rows tell all of it.
CS_INLINE int64_t cs_half_rows(cs_fft_shape shape) { return shape.extents[0] / 2 + 1; }

#endif
