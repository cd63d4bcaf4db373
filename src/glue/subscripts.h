// Reads R's subscripts as selections.
#ifndef CS_GLUE_SUBSCRIPTS_H
#define CS_GLUE_SUBSCRIPTS_H

#include "core/select.h"
#include "core/value.h"
#include "glue/call.h"

// How many elements the `axes` that R/array-select.R describes select.
int64_t cs_count_selected(SEXP axes);

// The arguments `axes`, which select something from an array of `length`, and `strides`, for
// `worker` to walk.
cs_selection cs_arg_selection(SEXP args, cs_device *worker, int64_t length);

// What the user wrote between brackets.
typedef struct {
  cs_selection selection;
  int rank;
  int64_t counts[CS_MAX_AXES]; // of each subscript
  bool has_index;              // is any other than evenly spaced?
} cs_subscripts;

// Reads the usual subscripts of `x`, which R's checks would cost more than the work: empty ones,
// numbers that are all in bounds, and negative ones that trim the ends. It gives false for any
// others.
bool cs_read_subscripts(SEXP x, SEXP subscripts, cs_subscripts *out);

// The value of the only subscript, if each of its elements picks one of `x`, or NA, and it is on
// the device in use; else NULL.
cs_value *cs_lookup_index(SEXP x, SEXP subscripts);

// The places, in the scope, that the only subscript picks, if it is a logical one on the device in
// use and as long as `x`; else NULL.
cs_value *cs_places_of_mask(SEXP x, SEXP subscripts);

#endif
