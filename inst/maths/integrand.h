// An integrand, as stages that update a point's registers; register 0 ends as its value. A stage
// runs a compiled expression once for each of its steps, which is how a sum over any number of
// coordinates stays a small program. R/integrate-tape.R makes the stages.
#ifndef CUDASTAT_INTEGRAND_H
#define CUDASTAT_INTEGRAND_H

#include "operations.h"

enum { CS_MAX_REGISTERS = 32 };

// The expression's inputs are a step's column of `table` and then the registers, and its outputs
// are the registers. The first few entries of a column are numbers of coordinates, and stand for
// the point's uniforms on those: coordinate c is Philox stream c, and one call serves a group of
// neighbouring points.
typedef struct {
  cs_numbers numbers;
  double start[CS_MAX_REGISTERS]; // what each register is set to first; NaN leaves it as it is
  const double *table;
  int64_t steps;
} cs_stage_data;

// Sums are of differences from `origin`, so that a large mean costs the variance no digits.
typedef struct {
  uint64_t key;
  int64_t first, end; // `first` starts a group
  double origin;
} cs_sample_points;

#endif
