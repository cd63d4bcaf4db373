#ifndef CS_CPU_FIT_FORMULA_H
#define CS_CPU_FIT_FORMULA_H

#include "core/fit.h"
#include "cpu/simd.h"

// A longer curve has all the lanes of a vector to itself.
enum { CS_SHORT_CURVE = 128 };

typedef struct {
  int width; // short curves in a vector
  // Fits up to `width` short curves from `first`, or one longer. Past CS_LONG_CURVE points it uses
  // all threads and polls, so it is then for the main thread alone; otherwise it cannot fail.
  cs_status (*fit)(const cs_fit_options *options, const cs_formula *formula,
                   const cs_curves *curves, cs_array table, int64_t first);
  // Fits up to `width` curves from `first`, by a card's sweeps.
  cs_status (*iterate)(const cs_fit_options *options, cs_curve_form form, const cs_sweeper *sweeper,
                       cs_array starts, cs_array table, int64_t first);
} cs_curve_loops;

CS_DECLARE_VARIANTS(cs_curve_loops, cs_curve);

#endif
