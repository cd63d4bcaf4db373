// The inner loops of a reduction of slices. They work on a row of totals, in double.
#ifndef CS_CPU_SLICES_H
#define CS_CPU_SLICES_H

#include "core/reduce.h"
#include "cpu/simd.h"

enum { CS_ROW_TOTALS = 512 };

// The fields of cs_total, side by side for SIMD; `has_na` counts.
typedef struct {
  _Alignas(64) double first[CS_ROW_TOTALS], second[CS_ROW_TOTALS], missing[CS_ROW_TOTALS],
      has_na[CS_ROW_TOTALS];
} cs_total_row;

typedef struct {
  void (*clear)(cs_statistic statistic, cs_total_row *row, int64_t width);
  // Adds x[i] to total i, as the element at `place`.
  void (*add)(cs_statistic statistic, cs_total_row *row, const double *x, int64_t width,
              int64_t place);
  // Writes the results from `first` on, of slices that are `length` long.
  void (*put)(cs_statistic statistic, const cs_total_row *row, int64_t width, int64_t length,
              cs_results to, int64_t first);
} cs_slice_loops;

// Only the builds in double have them.
CS_DECLARE_VARIANTS(cs_slice_loops, cs_slice_rows);

CS_INLINE cs_total cs_total_at(const cs_total_row *row, int64_t i) {
  return (cs_total){row->first[i], row->second[i], (int64_t)row->missing[i], row->has_na[i] > 0};
}

#endif
