// Batched fits: the interface of the back ends, and the loop that feeds them.
#ifndef CS_FIT_H
#define CS_FIT_H

#include "core/device.h"
#include "core/expression.h"
#include "maths/fit.h"

typedef struct {
  cs_type type;
  cs_fit_method method;
  cs_fit_control control;
} cs_fit_options;

// For a back end, all are on the device and of the options' type, and the first two are packed.
typedef struct {
  cs_array pixels; // a column for each spot
  cs_array extras; // the same, or one column for all; its data are NULL for CS_EXTRA_NONE
  cs_array starts; // a row for each spot; its data may be NULL
} cs_spots;

typedef struct {
  cs_status (*fit)(cs_device *device, const cs_fit_options *options, cs_spot_form form,
                   const cs_spots *spots, cs_array table);
} cs_spot_ops;

extern const cs_spot_ops cs_cpu_spot, cs_cuda_spot;

// As cs_spots. A curve with fewer points than the others is padded with NaN.
typedef struct {
  cs_array responses; // a column for each curve
  cs_array weights;   // the same, or one column for all; its data may be NULL
  cs_array shared;    // a column for each shared predictor
  cs_array own;       // a column for each curve, with its predictors one after another
  cs_array starts;
} cs_curves;

typedef struct {
  cs_curve_form form;
  cs_expression expression; // gives the value, and then its slopes
} cs_formula;

typedef struct {
  cs_status (*fit)(cs_device *device, const cs_fit_options *options, const cs_formula *formula,
                   const cs_curves *curves, cs_array table);
  // The same, but the host iterates, and each sweep over the points has the whole device.
  cs_status (*fit_in_sweeps)(cs_device *device, const cs_fit_options *options,
                             const cs_formula *formula, const cs_curves *curves, cs_array table);
} cs_curve_ops;

extern const cs_curve_ops cs_cpu_curve, cs_cuda_curve;

enum { CS_MOST_SWEPT = 16 }; // curves in one sweep

// A card that sweeps for the host. `questions` has a row for each curve from `first`, and `answers`
// a column of doubles: see maths/fit_sweep.h.
typedef struct cs_sweeper cs_sweeper;
struct cs_sweeper {
  cs_status (*sweep)(const cs_sweeper *sweeper, cs_sweep_kind kind, int64_t first,
                     cs_array questions, cs_array answers);
};

// `starts` and `table` are on the host.
cs_status cs_iterate_curves(const cs_fit_options *options, cs_curve_form form,
                            const cs_sweeper *sweeper, cs_array starts, cs_array table);

// A back end polls during the fit of a curve that is longer than this.
enum { CS_LONG_CURVE = 8192 };

// From one fit's column to the next; one column serves all.
static inline int64_t cs_fit_stride(cs_array x) { return x.cols > 1 ? x.stride : 0; }

static inline int cs_fit_columns(cs_fit_method method) {
  return cs_fit_tail(method) + CS_TAIL_COLUMNS;
}

enum { CS_FIT_MOST_COLUMNS = 2 * CS_FIT_MOST_PARAMETERS + CS_TAIL_COLUMNS };

// Where the table goes: to `matrix` on the device, or if its data are NULL, to `columns`.
typedef struct {
  int64_t rows;
  cs_array matrix;
  cs_array columns[CS_FIT_MOST_COLUMNS];
} cs_fit_table;

// These stream their data from either side.
cs_status cs_fit_spots(cs_device *device, const cs_fit_options *options, cs_spot_form form,
                       const cs_spots *spots, const cs_fit_table *table);
cs_status cs_fit_curves(cs_device *device, const cs_fit_options *options, const cs_formula *formula,
                        const cs_curves *curves, const cs_fit_table *table);

#endif
