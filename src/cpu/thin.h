// Matrix products with a short side, on the engine's own threads. Where products alternate with
// passes, as in a network's step, a BLAS library's idle threads spin on the cores that a pass
// needs. Where R's BLAS is not a tuned one, these take products of any shape.
#ifndef CS_CPU_THIN_H
#define CS_CPU_THIN_H

#include "core/blas.h"
#include "cpu/simd.h"

// The most of op(a) that is copied together at once, and the columns of a tile of the result.
enum { CS_THIN_ROWS = 320, CS_THIN_DEPTH = 320, CS_THIN_TILE_COLUMNS = 6 };

typedef struct {
  // On one thread, with a beta of 0 or 1. `room` is aligned to 64 bytes, and
  // holds CS_THIN_ROWS * CS_THIN_DEPTH numbers.
  void (*multiply)(const cs_product *product, cs_pointer room);
  // The same by dot products, for a transposed a and a b whose columns lie together.
  void (*multiply_columns)(const cs_product *product);
} cs_thin_loops;

CS_DECLARE_VARIANTS(cs_thin_loops, cs_thin);

bool cs_is_thin(const cs_product *product);
// Do these beat the reference BLAS?
bool cs_suits_tiles(const cs_product *product);
cs_status cs_thin_product(const cs_product *product);

#endif
