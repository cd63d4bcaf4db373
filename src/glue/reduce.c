// Entries that reduce an array, pending or not: to a few numbers, or to one for each slice or
// group.
#include "core/reduce.h"

#include "core/pending.h"
#include "core/scope.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/array.h"

#include <Rversion.h>

// The value of an ordinary variable. It evaluates no promise, and calls no active binding.
static SEXP plain_value(SEXP symbol, SEXP frame) {
#if R_VERSION >= R_Version(4, 6, 0)
  bool plain = R_GetBindingType(symbol, frame) == R_BindingTypeValue;
  return plain ? R_getVar(symbol, frame, FALSE) : R_NilValue;
#else
  return R_BindingIsActive(symbol, frame) ? R_NilValue : Rf_findVarInFrame(frame, symbol);
#endif
}

// R gives a Summary method values and no code, so only the caller's variables can tell
// `sum(exp(x))` from `y <- exp(x); sum(y)`.
static bool is_variable(SEXP x, SEXP frame) {
  SEXP variables = PROTECT(R_lsInternal3(frame, TRUE, FALSE));
  bool found = false;
  for (R_xlen_t i = 0; !found && i < Rf_xlength(variables); i++)
    found = plain_value(Rf_installTrChar(STRING_ELT(variables, i)), frame) == x;
  UNPROTECT(1);
  return found;
}

// The statistics, and then two that only summarise() gives.
#define X(name, r_name, reduction) r_name,
static const char *const names[] = {CS_STATISTICS(X) "range", "anyNA", NULL};
#undef X
enum { ANY_NA = sizeof names / sizeof *names - 2, RANGE = ANY_NA - 1 };

static bool is_whole(SEXP x) { return TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP; }

static bool is_truth(cs_statistic statistic) {
  return statistic == CS_STAT_ANY || statistic == CS_STAT_ALL;
}

// Integer where the elements are and the values fit.
static SEXP numbers(const double *values, int count, bool whole) {
  for (int i = 0; i < count; i++) whole &= !(fabs(values[i]) > INT32_MAX);
  SEXP result = Rf_allocVector(whole ? INTSXP : REALSXP, count);
  for (int i = 0; i < count; i++) {
    if (whole)
      INTEGER(result)[i] = cs_integer_of_double(values[i]);
    else
      REAL(result)[i] = values[i];
  }
  return result;
}

static SEXP result_of(cs_statistic statistic, bool is_range, cs_total total, int64_t length,
                      bool whole, bool skip) {
  int64_t present = length - total.missing;
  double values[2] = {cs_statistic_of(statistic, total, present, skip, whole),
                      cs_statistic_of(CS_STAT_MAX, total, present, skip, whole)};
  if (is_truth(statistic)) return Rf_ScalarLogical(cs_integer_of_double(values[0]));
  bool empty = cs_reduction_of(statistic) == CS_RANGE && present == 0 && !isnan(values[0]);
  whole &= statistic != CS_STAT_PROD && statistic != CS_STAT_MEAN;
  return numbers(values, empty ? 0 : 1 + is_range, whole);
}

// See summarise() in R/array-elementwise.R.
CS_ENTRY(summarise) {
  int which = cs_arg_choice(args, "name", names);
  cs_statistic statistic = which < RANGE ? (cs_statistic)which : CS_STAT_MIN;
  cs_require_agreement(cs_reduction_of(statistic) <= CS_RANGE);
  SEXP x = cs_arg(args, "x"), frame = cs_arg(args, "frame");
  if (!is_whole(x) && TYPEOF(x) != REALSXP) return R_NilValue;
  cs_value *array = cs_value_of(x);
  if (Rf_isEnvironment(frame) && cs_value_is_costly(array) && is_variable(x, frame))
    cs_value_keep(array);
  cs_total total;
  cs_check(cs_value_reduce(array, cs_reduction_of(statistic), &total));
  if (which == ANY_NA) return Rf_ScalarLogical(total.missing > 0);
  return result_of(statistic, which == RANGE, total, array->array.rows, is_whole(x),
                   Rf_asLogical(cs_arg(args, "na_rm")) != 0);
}

// What the entries below share: see R/array-reduce.R.
typedef struct {
  cs_statistic statistic;
  cs_pass pass;
  cs_value *results;
  cs_results to;
} reduction;

// Makes room for `count` results, each of at most `longest` elements of `x`.
static void prepare(SEXP args, cs_value *x, int64_t count, int64_t longest, reduction *out) {
  int which = cs_arg_choice(args, "statistic", names);
  cs_require_agreement(which < RANGE);
  cs_statistic statistic = out->statistic = (cs_statistic)which;
  cs_type type = x->array.type == CS_F32 ? CS_F32 : CS_F64;
  if (statistic == CS_STAT_COUNT || cs_reduction_of(statistic) == CS_PLACE)
    type = longest > INT32_MAX ? CS_F64 : CS_I32;
  if (is_truth(statistic)) type = CS_I32;
  cs_check(cs_value_pass(x, &out->pass));
  cs_check(cs_scratch_value(x->device, type, count, &out->results));
  out->to = cs_results_in(out->results->array);
  out->to.na_rm = cs_arg_flag(args, "na_rm");
  out->to.is_whole = is_whole(cs_arg(args, "x"));
}

CS_ENTRY(reduce_slices) {
  cs_array extents = cs_arg_on_host(args, "extents", CS_F64);
  cs_require_agreement(cs_length(extents) == 5);
  const double *n = extents.data.f64;
  cs_array ends = cs_arg_on_device(args, "ends", CS_F64);
  cs_slices slices = {(int64_t)n[0], (int64_t)n[1], (int64_t)n[2],
                      (int64_t)n[3], (int64_t)n[4], ends.data.f64};
  cs_value *x = cs_value_of(cs_arg(args, "x"));
  int64_t count = cs_slice_count(slices), length = slices.run * slices.repeats;
  cs_require_agreement(slices.ends ? count == cs_length(ends) : count * length == x->array.rows);
  reduction job;
  prepare(args, x, count, length, &job);
  cs_check(cs_reduce_slices(x->device, &job.pass, slices, job.statistic, job.to));
  return cs_wrap_shaped(job.results, is_truth(job.statistic), args);
}

// A result for each row or column of a device matrix of reals that has no names. It gives NULL for
// anything else, and for a single result.
CS_ENTRY(quick_margin) {
  SEXP x = cs_arg(args, "x"), margin = cs_arg(args, "margin");
  if (!cs_is_unnamed_device_matrix(x) || Rf_xlength(x) == 0 || Rf_isObject(margin) ||
      !(Rf_isReal(margin) || Rf_isInteger(margin)) || Rf_xlength(margin) != 1)
    return R_NilValue;
  int64_t rows = Rf_nrows(x), cols = Rf_ncols(x);
  double kept = Rf_asReal(margin);
  if (!(kept == 1 && rows > 1) && !(kept == 2 && cols > 1)) return R_NilValue;
  cs_slices slices = {rows, cols, 1, 1, 1, NULL};
  if (kept == 2) slices = (cs_slices){1, rows, cols, 1, 1, NULL};
  cs_value *value = cs_value_of(x);
  reduction job;
  prepare(args, value, cs_slice_count(slices), slices.run, &job);
  cs_check(cs_reduce_slices(value->device, &job.pass, slices, job.statistic, job.to));
  return cs_wrap(job.results, is_truth(job.statistic), R_NilValue);
}

CS_ENTRY(reduce_groups) {
  cs_array codes = cs_arg_on_device(args, "codes", CS_I32);
  cs_groups groups = {codes.data.i32, cs_length(codes), cs_arg_count(args, "cols"),
                      cs_arg_count(args, "count")};
  cs_value *x = cs_value_of(cs_arg(args, "x"));
  cs_require_agreement(groups.rows * groups.cols == x->array.rows);
  // Sums read the elements twice.
  if (cs_value_is_costly(x)) cs_value_keep(x);
  reduction job;
  prepare(args, x, groups.count * groups.cols, groups.rows, &job);
  cs_require_agreement(cs_can_group(job.statistic));
  cs_check(cs_reduce_groups(x->device, &job.pass, groups, job.statistic, job.to));
  return cs_wrap(job.results, is_truth(job.statistic), R_NilValue);
}

// What is known of the size of an array's integers, or NaN; it notes `bound` first, unless NULL.
CS_ENTRY(integer_bound) {
  cs_value *value = cs_value_held(cs_arg(args, "x"));
  if (value && cs_arg(args, "bound") != R_NilValue) value->bound = cs_arg_double(args, "bound");
  return Rf_ScalarReal(value ? value->bound : NAN);
}
