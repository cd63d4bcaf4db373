// Entries that rearrange elements: subscripts, shifts and transposes.
#include "core/select.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "core/undo.h"
#include "core/view.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/array.h"
#include "glue/results.h"
#include "glue/subscripts.h"

// The value of `x`, if it is on the device in use, or NULL.
static cs_value *value_here(SEXP x) {
  cs_value *value = cs_value_held(x);
  return value && value->device == cs_current() ? value : NULL;
}

static cs_value *select_from(cs_value *x, const cs_selection *selection) {
  cs_view view;
  cs_value *value;
  if (cs_view_of(selection, &view)) {
    cs_check(cs_view_value(x, view, &value));
    return value;
  }
  cs_check(cs_value_force(x));
  cs_check(cs_scratch_value(x->device, x->array.type, cs_selection_length(selection), &value));
  cs_check(cs_gather(x->device, value->array, x->array, selection));
  return value;
}

// Part of an array that is only in R's memory is picked there, to save uploading the whole.
static void gather_into(cs_array to, SEXP args) {
  cs_array from = cs_arg_array(args, "x"), picked = to;
  cs_device *device = cs_current(), *worker = device;
  if (from.on_host && cs_length(to) <= cs_length(from) && !cs_is_recorder(device)) {
    worker = cs_cpu_device();
    cs_check(cs_host_scratch(from.type, to.rows, 1, &picked));
  } else {
    cs_check(cs_fetch(device, from, from.type, NULL, &from));
    if (to.on_host || to.type != from.type)
      cs_check(cs_scratch(device, from.type, to.rows, 1, &picked));
  }
  cs_selection selection = cs_arg_selection(args, worker, cs_length(from));
  cs_check(cs_gather(worker, picked, from, &selection));
  if (picked.data.raw != to.data.raw) cs_check(cs_copy(device, to, picked));
}

CS_ENTRY(gather) {
  SEXP x = cs_arg(args, "x");
  int64_t count = cs_count_selected(cs_arg(args, "axes"));
  cs_value *value = value_here(x);
  if (value && count > 0 && Rf_xlength(x) > 0) {
    cs_selection selection = cs_arg_selection(args, value->device, Rf_xlength(x));
    value = select_from(value, &selection);
  } else {
    cs_check(cs_scratch_value(cs_current(), cs_type_of(x), count, &value));
    if (count > 0) gather_into(value->array, args);
  }
  return cs_wrap_shaped(value, TYPEOF(x) == LGLSXP, args);
}

// The same, with 0 where nothing is selected. Neither `x` nor the selection is empty.
CS_ENTRY(gather_padded) {
  cs_value *x = cs_value_of(cs_arg(args, "x")), *value;
  cs_check(cs_value_force(x));
  cs_selection selection = cs_arg_selection(args, x->device, x->array.rows);
  int64_t count = cs_count_selected(cs_arg(args, "axes"));
  cs_require_agreement(count > 0 && x->array.rows > 0);
  cs_check(cs_scratch_value(x->device, x->array.type, count, &value));
  cs_check(cs_gather_padded(x->device, value->array, x->array, &selection));
  return cs_wrap(value, false, R_NilValue);
}

// What gather() selects, as a plain vector.
CS_ENTRY(peek) {
  cs_array to;
  int64_t count = cs_count_selected(cs_arg(args, "axes"));
  SEXP result = PROTECT(cs_new_vector(TYPEOF(cs_arg(args, "x")), count, &to));
  if (count > 0) gather_into(to, args);
  UNPROTECT(1);
  return result;
}

static bool has_names(SEXP x) {
  return Rf_getAttrib(x, R_DimNamesSymbol) != R_NilValue ||
         Rf_getAttrib(x, R_NamesSymbol) != R_NilValue;
}

static SEXP dim_of_part(const cs_subscripts *part, bool drop) {
  int rank = 0;
  for (int k = 0; k < part->rank; k++) rank += !drop || part->counts[k] > 1;
  if (rank < 2) return R_NilValue;
  SEXP dim = Rf_allocVector(INTSXP, rank);
  for (int k = 0, kept = 0; k < part->rank; k++)
    if (!drop || part->counts[k] > 1) INTEGER(dim)[kept++] = (int)part->counts[k];
  return dim;
}

// One element of `value`, of the R type of `x`.
static SEXP plain_element(SEXP x, cs_value *value, int64_t place) {
  cs_array to;
  cs_check(cs_value_force(value));
  SEXP number = PROTECT(cs_new_vector(TYPEOF(x), 1, &to));
  cs_check(cs_copy(value->device, to, cs_rows(value->array, place, 1)));
  UNPROTECT(1);
  return number;
}

static SEXP looked_up(SEXP x, cs_value *table, cs_value *index) {
  cs_value *value;
  if (index->array.rows == 0)
    cs_check(cs_scratch_value(table->device, table->array.type, 0, &value));
  else
    cs_check(cs_lookup_value(table, index, &value));
  if (index->array.rows == 1) return plain_element(x, value, 0);
  return cs_wrap(value, TYPEOF(x) == LGLSXP, R_NilValue);
}

// `[` for the usual subscripts of an array without names. It gives NULL for anything else.
CS_ENTRY(quick_subset) {
  SEXP x = cs_arg(args, "x"), subscripts = cs_arg(args, "subscripts"), drop = cs_arg(args, "drop");
  cs_value *value = value_here(x);
  if (!value || has_names(x) || TYPEOF(drop) != LGLSXP) return R_NilValue;
  cs_value *index = cs_lookup_index(x, subscripts);
  if (!index) index = cs_places_of_mask(x, subscripts);
  if (index) return looked_up(x, value, index);
  cs_subscripts part;
  if (!cs_read_subscripts(x, subscripts, &part)) return R_NilValue;
  if (cs_selection_length(&part.selection) == 1 && (part.rank == 1 || Rf_asLogical(drop)))
    return plain_element(x, value, part.selection.origin);
  value = select_from(value, &part.selection);
  return cs_wrap(value, TYPEOF(x) == LGLSXP, dim_of_part(&part, Rf_asLogical(drop)));
}

// `x`, whose dimensions are `counts`, shifted along each.
CS_ENTRY(shift) {
  static const char *const boundaries[] = {"nearest", "reflect", "mirror", "wrap", "fill", NULL};
  SEXP x = cs_arg(args, "x");
  cs_array counts = cs_arg_on_host(args, "counts", CS_I64), by = cs_arg_on_host(args, "by", CS_F64);
  cs_value *value = cs_value_of(x);
  cs_view view = {.rank = (int)cs_min(cs_length(counts), CS_MAX_VIEW_AXES),
                  .is_shifted = true,
                  .boundary = cs_arg_choice(args, "boundary", boundaries),
                  .fill = cs_arg_double(args, "fill")};
  if (value->array.type == CS_F32) view.fill = (float)view.fill;
  double stride = 1;
  for (int k = 0; k < cs_min(view.rank, cs_length(by)); k++) {
    int64_t count = counts.data.i64[k];
    if (count < 1 || !isfinite(by.data.f64[k]) || stride * (double)count > 0x1p52) break;
    view.axes[k] = (cs_view_axis){count, (int64_t)stride,
                                  cs_least_shift(by.data.f64[k], count, view.boundary)};
    stride *= (double)count;
  }
  if (view.rank == 0 || !view.axes[view.rank - 1].count || stride != (double)value->array.rows)
    cs_abort(CS_ERROR_INTERNAL, "A shift does not fit its array.");
  cs_check(cs_view_value(value, view, &value));
  return cs_wrap_as(value, TYPEOF(x) == LGLSXP, x);
}

// The elements of `x` that lie by `counts` and `strides` from `origin`, shifted along each of those
// axes, with 0 beyond their ends.
CS_ENTRY(shift_slice) {
  cs_array counts = cs_arg_on_host(args, "counts", CS_I64), by = cs_arg_on_host(args, "by", CS_F64);
  cs_array strides = cs_arg_on_host(args, "strides", CS_I64);
  cs_require_agreement(counts.rows >= 1 && counts.rows <= CS_MAX_VIEW_AXES &&
                       by.rows == counts.rows && strides.rows == counts.rows);
  cs_value *value = cs_value_of(cs_arg(args, "x"));
  cs_view view = {.rank = (int)counts.rows,
                  .origin = cs_arg_count(args, "origin"),
                  .is_shifted = true,
                  .boundary = CS_BOUNDARY_FILL};
  double last = (double)view.origin;
  for (int k = 0; k < view.rank; k++) {
    int64_t count = counts.data.i64[k], stride = strides.data.i64[k];
    cs_require_agreement(count >= 1 && stride >= 0 && isfinite(by.data.f64[k]));
    view.axes[k] =
        (cs_view_axis){count, stride, cs_least_shift(by.data.f64[k], count, view.boundary)};
    last += (double)(count - 1) * (double)stride;
  }
  cs_require_agreement(last < (double)value->array.rows);
  cs_check(cs_view_value(value, view, &value));
  return cs_wrap(value, false, R_NilValue);
}

// `x` as `type`, with the argument `value` in the selected places.
static cs_value *assigned(SEXP args, cs_type type, const cs_selection *selection) {
  SEXP x = cs_arg(args, "x");
  cs_array from = selection ? cs_arg_on_device(args, "value", type) : (cs_array){0};
  cs_value *value = value_here(x);
  if (value && selection && value->array.type == type && cs_is_outermost_call() &&
      !cs_recorder_in_use()) {
    cs_check(cs_value_assign(value, selection, from, &value));
    return value;
  }
  cs_array old = cs_array_of(x);
  cs_check(cs_scratch_value(cs_current(), type, cs_length(old), &value));
  cs_check(cs_copy(value->device, value->array, old));
  if (selection) cs_check(cs_scatter(value->device, value->array, *selection, from));
  return value;
}

CS_ENTRY(scatter) {
  bool logical, selects = cs_count_selected(cs_arg(args, "axes")) > 0;
  cs_type type = cs_arg_storage(args, &logical);
  cs_selection selection;
  if (selects) selection = cs_arg_selection(args, cs_current(), Rf_xlength(cs_arg(args, "x")));
  return cs_wrap(assigned(args, type, selects ? &selection : NULL), logical, R_NilValue);
}

// Can `x` take the elements of `value` and keep its type and precision?
static bool can_hold(SEXP x, SEXP value) {
  bool is_array = Rf_inherits(value, "gpu_array");
  if (Rf_isObject(value) && !is_array) return false;
  if (TYPEOF(value) == REALSXP)
    return TYPEOF(x) == REALSXP &&
           (!is_array || cs_type_of(x) == CS_F64 || cs_type_of(value) == CS_F32);
  return TYPEOF(value) == LGLSXP || (TYPEOF(value) == INTSXP && TYPEOF(x) != LGLSXP);
}

// `[<-` for the usual subscripts and values. It gives NULL for anything else.
CS_ENTRY(quick_assign) {
  SEXP x = cs_arg(args, "x"), value = cs_arg(args, "value");
  cs_subscripts part;
  if (!value_here(x) || !can_hold(x, value) || Rf_xlength(value) == 0 ||
      !cs_read_subscripts(x, cs_arg(args, "subscripts"), &part) ||
      cs_selection_length(&part.selection) % Rf_xlength(value) != 0 ||
      (part.has_index && Rf_xlength(value) > 1))
    return R_NilValue;
  return cs_wrap_as(assigned(args, cs_type_of(x), &part.selection), TYPEOF(x) == LGLSXP, x);
}

CS_ENTRY(transpose) {
  SEXP x = cs_arg(args, "x");
  cs_array from = cs_arg_on_device(args, "x", cs_type_of(x));
  cs_value *value;
  cs_check(cs_scratch_value(cs_current(), from.type, cs_length(from), &value));
  cs_check(cs_transpose(value->device, cs_reshape(value->array, from.cols, from.rows), from));
  return cs_wrap_shaped(value, TYPEOF(x) == LGLSXP, args);
}
