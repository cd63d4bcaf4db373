// Reductions over the rows of a kernel matrix that is never stored.
#ifndef CS_KERNEL_H
#define CS_KERNEL_H

#include "core/device.h"
#include "core/expression.h"
#include "maths/kernel_features.h"
#include "maths/kernel_states.h"

enum { CS_MAX_GROUPS = 8, CS_MAX_VECTORS = 16 };

// The features fall into consecutive groups, each of which gives a pair of points one measure: a
// squared distance or a dot product. A built-in shape is a function of one squared distance.
typedef struct {
  cs_shape shape;
  double scale; // multiplies sums and stored values
  int groups;
  int ends[CS_MAX_GROUPS];
  unsigned dots; // a bit for each group that gives a dot product
  // For CS_SHAPE_FORMULA. It takes the measures; of one or two outputs, the last is the value.
  const cs_expression *formula;
} cs_kernel;

// The matrix between the rows of `x` and of `y`, which hold features, and what to do with its rows.
// All arrays are on the device and of one floating type, and neither `x` nor `y` is empty.
typedef struct {
  cs_kernel kernel;
  cs_array x, y;
  cs_row_reduction reduction;
  int64_t width;      // at most CS_MAX_VECTORS for a sum or a log-sum
  cs_array v;         // for a sum or a log-sum: a row for each of y, and `width` columns
  cs_shuffle shuffle; // for the smallest values: the order that `y` is in
  // Optional, from `expand`: a column for each point, whose dot products are squared distances.
  cs_array expanded_x, expanded_y;
  bool quiet; // one step of a longer call, so report no progress
} cs_pairs;

// The operations in a slice. They run at half the peak, and four times as fast on tensor cores.
static inline double cs_pairs_slice_work(const cs_device *device, const cs_pairs *pairs) {
  return cs_threaded_slice_work(device, pairs->x.type) * (pairs->expanded_x.data.raw ? 2 : 0.5);
}

typedef struct {
  // `x` is double or single; `features` is on the device, with a cs_feature in each column.
  cs_status (*features)(cs_device *device, cs_array x, cs_array features, cs_array out);
  // Fills in the expanded points, as scratch, where sums are quicker and as accurate that way.
  cs_status (*expand)(cs_device *device, cs_pairs *pairs);
  // Gives double scratch with a row for each of x and a column for each slot.
  cs_status (*reduce)(cs_device *device, const cs_pairs *pairs, cs_array *slots);
  cs_status (*store)(cs_device *device, const cs_pairs *pairs, cs_array out);
  // The rows of `x` that the CS_I64 `rows` name, from 0.
  cs_status (*gather)(cs_device *device, cs_array x, cs_array rows, cs_array out);
  // Takes each row's sum of squares from `totals`. Both are double.
  cs_status (*subtract_squares)(cs_device *device, cs_array x, cs_array totals);
  // Adds to each element of `x`, which is one row.
  cs_status (*add_to_row)(cs_device *device, cs_array x, double amount);
} cs_kernel_ops;

extern const cs_kernel_ops cs_cpu_kernel, cs_cuda_kernel;

static inline cs_pairs cs_pairs_block(cs_pairs pairs, int64_t row, int64_t col, int64_t rows,
                                      int64_t cols) {
  pairs.x = cs_rows(pairs.x, row, rows);
  pairs.y = cs_rows(pairs.y, col, cols);
  if (pairs.v.data.raw) pairs.v = cs_rows(pairs.v, col, cols);
  if (pairs.expanded_x.data.raw) {
    pairs.expanded_x = cs_cols(pairs.expanded_x, row, rows);
    pairs.expanded_y = cs_cols(pairs.expanded_y, col, cols);
  }
  return pairs;
}

// The state of one row in one part of the columns. `states` holds `rows` of them for each part.
static inline cs_row_state cs_state_at(cs_array states, int64_t rows, int64_t part, int64_t row) {
  return (cs_row_state){states.data.f64 + part * rows + row, states.stride};
}

#endif
