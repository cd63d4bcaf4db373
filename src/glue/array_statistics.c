// Entries for running totals, order, ranks and distances.
#include "core/command.h"
#include "core/dist.h"
#include "core/ranks.h"
#include "core/scan.h"
#include "core/scope.h"
#include "core/sort.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/results.h"

static cs_array packed_x(SEXP args) {
  return cs_arg_on_device(args, "x", cs_type_of(cs_arg(args, "x")));
}

CS_ENTRY(scan) {
  cs_scan_kind kind =
      cs_arg_choice(args, "kind", (const char *[]){"sum", "product", "max", "min", NULL});
  cs_array x = packed_x(args);
  cs_type type = x.type == CS_I32 && kind <= CS_SCAN_PRODUCT ? CS_F64 : x.type;
  cs_value *value;
  cs_check(cs_scratch_value(cs_current(), type, cs_length(x), &value));
  cs_check(cs_scan(value->device, value->array, cs_reshape(x, cs_length(x), 1), kind));
  return cs_wrap(value, false, R_NilValue);
}

CS_ENTRY(which) {
  cs_value *places;
  cs_array mask = cs_arg_on_device(args, "x", CS_I32);
  cs_check(cs_which(cs_current(), mask, cs_arg_flag(args, "keep_na"), &places));
  return cs_wrap(places, false, R_NilValue);
}

CS_ENTRY(order) {
  cs_array x = packed_x(args);
  cs_value *places;
  cs_check(cs_scratch_value(cs_current(), cs_length(x) > INT32_MAX ? CS_F64 : CS_I32, cs_length(x),
                            &places));
  cs_check(cs_order(places->device, places->array, x, cs_arg_flag(args, "decreasing")));
  return cs_wrap(places, false, R_NilValue);
}

// NULL if only order() can sort `x`.
CS_ENTRY(sort) {
  cs_array x = packed_x(args);
  cs_value *sorted;
  bool done;
  cs_check(cs_scratch_value(cs_current(), x.type, cs_length(x), &sorted));
  cs_check(cs_sort(sorted->device, sorted->array, x, cs_arg_flag(args, "decreasing"), &done));
  return done ? cs_wrap(sorted, TYPEOF(cs_arg(args, "x")) == LGLSXP, R_NilValue) : R_NilValue;
}

static cs_status run_select(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  return CS_OPS(device, ranks)->select(device, x[0], x[1], x[2]);
}

// See values_at_ranks() in R/array-ranks.R.
CS_ENTRY(select_ranks) {
  cs_array x = packed_x(args), ranks = cs_arg_on_device(args, "ranks", CS_F64);
  cs_require_agreement(cs_length(x) > 0 && ranks.rows > 0 && ranks.rows <= CS_MOST_RANKS &&
                       (ranks.cols == 1 || ranks.cols == x.cols));
  cs_device *device = cs_current();
  cs_value *values;
  cs_check(cs_scratch_value(device, x.type, ranks.rows * x.cols, &values));
  cs_array to = cs_reshape(values->array, ranks.rows, x.cols);
  cs_check(cs_submit(device, &(cs_command){run_select, {to, x, ranks}, .writes = 1}));
  return cs_wrap(values, TYPEOF(cs_arg(args, "x")) == LGLSXP, R_NilValue);
}

static cs_status run_search(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  return CS_OPS(device, ranks)->search(device, x[0], x[1], x[2], command->options[0] != 0);
}

CS_ENTRY(search) {
  cs_array x = packed_x(args), breaks = cs_arg_on_device(args, "breaks", CS_F64);
  cs_require_agreement(cs_length(x) > 0 && cs_length(breaks) > 0 && cs_length(breaks) <= INT32_MAX);
  cs_device *device = cs_current();
  cs_value *counts;
  cs_check(cs_scratch_value(device, CS_I32, cs_length(x), &counts));
  bool strictly = cs_arg_flag(args, "strictly");
  cs_command command = {run_search, {counts->array, x, breaks}, .writes = 1, .options = {strictly}};
  cs_check(cs_submit(device, &command));
  return cs_wrap(counts, false, R_NilValue);
}

CS_ENTRY(dist) {
  cs_array to, x = cs_arg_on_device(args, "x", cs_arg_precision(args, "precision"));
  SEXP result = PROTECT(cs_new_vector(REALSXP, x.rows * (x.rows - 1) / 2, &to));
  cs_check(cs_dist(cs_current(), to, x, cs_arg_double(args, "power")));
  UNPROTECT(1);
  return result;
}
