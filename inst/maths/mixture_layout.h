// How a mixture of Gaussians and a chunk of rows are laid out for mixture.h.
#ifndef CUDASTAT_MIXTURE_LAYOUT_H
#define CUDASTAT_MIXTURE_LAYOUT_H

#include "cudastat/portable.h"

enum { CS_MIXTURE_GROUP = 8, CS_MIXTURE_TILE = 256, CS_MIXTURE_WARPS = 8 };
// The rows and columns that a warp sums in mixture_moments.cu.
enum { CS_MOMENT_RUN = 2048, CS_MOMENT_COLS = 4 };

// The terms of a mixture come in groups. A group of diagonal components has its offsets, and then
// for each column its scales and its shifts. A full component has its offset, alone in a group, and
// then for each group of rows of W their shifts and their columns up to the diagonal. This is the
// number of terms from one to the next. With `dim` a row that begins a group of W, it is also where
// that group begins.
CS_INLINE int64_t cs_mixture_step(int64_t dim, bool full) {
  int64_t groups = cs_ceil_div(dim, CS_MIXTURE_GROUP);
  int64_t triangle = groups + CS_MIXTURE_GROUP * groups * (groups - 1) / 2 + dim;
  return CS_MIXTURE_GROUP * (1 + (full ? triangle : 2 * dim));
}

// Its untyped arrays are in the working precision. All but `terms` have columns
// `stride` long, which is `rows` rounded up to whole tiles.
typedef struct {
  int64_t rows, stride;
  int32_t dim, k;
  bool full, labelled;
  bool expandable; // diagonal, and multiplying the squares out loses little
  const void *terms, *x;
  void *costs;   // a column for each component, or NULL
  void *density; // three columns: see mixture_density
} cs_mixture_job;

// What scoring gives for each row; `labels`, from 1, and `shares` may be NULL.
typedef struct {
  double *log_density;
  int32_t *labels;
  double *shares; // a column for each component
  int64_t shares_stride;
} cs_mixture_scores;

#endif
