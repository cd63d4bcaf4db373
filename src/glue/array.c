// Entries that move arrays between R and the device, and change their attributes.
#include "glue/array.h"

#include "core/scope.h"
#include "core/survey.h"
#include "core/transfer.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/results.h"

static SEXP with_names(SEXP x, SEXP names, SEXP dimnames) {
  PROTECT(x);
  if (dimnames != R_NilValue) Rf_setAttrib(x, R_DimNamesSymbol, dimnames);
  if (names != R_NilValue) Rf_setAttrib(x, R_NamesSymbol, names);
  UNPROTECT(1);
  return x;
}

static SEXP named_like(SEXP x, SEXP model) {
  PROTECT(x);
  // The names of a one-dimensional array are its dimnames.
  bool flat = Rf_length(Rf_getAttrib(model, R_DimSymbol)) == 1;
  SEXP names = PROTECT(flat ? R_NilValue : Rf_getAttrib(model, R_NamesSymbol));
  with_names(x, names, Rf_getAttrib(model, R_DimNamesSymbol));
  UNPROTECT(2);
  return x;
}

// A scratch copy of `x` on the current device, as `type`.
static cs_value *converted(SEXP x, cs_type type) {
  cs_array from = cs_array_of(x);
  cs_value *value;
  cs_check(cs_scratch_value(cs_current(), type, cs_length(from), &value));
  cs_check(cs_copy(value->device, value->array, from));
  return value;
}

CS_ENTRY(upload) {
  SEXP x = cs_arg(args, "x");
  cs_type type = cs_type_of(x);
  if (cs_arg(args, "precision") != R_NilValue) type = cs_arg_precision(args, "precision");
  cs_value *value = type == cs_type_of(x) ? cs_value_of(x) : converted(x, type);
  return named_like(cs_wrap(value, TYPEOF(x) == LGLSXP, Rf_getAttrib(x, R_DimSymbol)), x);
}

SEXP cs_wrap_shaped(cs_value *value, bool logical, SEXP args) {
  SEXP names = cs_arg(args, "names"), dimnames = cs_arg(args, "dimnames");
  return with_names(cs_wrap(value, logical, cs_arg(args, "dim")), names, dimnames);
}

cs_type cs_arg_storage(SEXP args, bool *logical) {
  static const char *const names[] = {"double", "single", "integer", "logical", NULL};
  int storage = cs_arg_choice(args, "storage", names);
  *logical = storage == 3;
  return storage == 0 ? CS_F64 : storage == 1 ? CS_F32 : CS_I32;
}

// A value that is held stays on its own device.
static cs_value *value_anywhere(SEXP x) {
  cs_value *value = cs_value_held(x);
  return value ? value : cs_value_of(x);
}

CS_ENTRY(reshape) {
  SEXP x = cs_arg(args, "x");
  return cs_wrap_shaped(value_anywhere(x), TYPEOF(x) == LGLSXP, args);
}

// Gives `to` those attributes of `from` that are neither its shape nor the marks of a device array.
static SEXP with_extras(SEXP to, SEXP from) {
  SEXP precision_name = Rf_install("precision");
  SEXP class = Rf_getAttrib(PROTECT(to), R_ClassSymbol);
  SEXP precision = PROTECT(Rf_getAttrib(to, precision_name));
  Rf_copyMostAttrib(from, to);
  Rf_setAttrib(to, precision_name, precision);
  Rf_setAttrib(to, R_ClassSymbol, class);
  to = Rf_asS4(to, class != R_NilValue, 0); // the bit is copied too
  UNPROTECT(2);
  return to;
}

bool cs_is_unnamed_device_matrix(SEXP x) {
  return TYPEOF(x) == REALSXP && cs_value_held(x) && Rf_isMatrix(x) &&
         Rf_getAttrib(x, R_DimNamesSymbol) == R_NilValue;
}

SEXP cs_wrap_as(cs_value *value, bool logical, SEXP like) {
  SEXP array = cs_wrap(value, logical, Rf_getAttrib(like, R_DimSymbol));
  return with_extras(named_like(array, like), like);
}

// The elements of `x` with all the attributes of `like`.
CS_ENTRY(restore) {
  SEXP x = cs_arg(args, "x");
  return cs_wrap_as(value_anywhere(x), TYPEOF(x) == LGLSXP, cs_arg(args, "like"));
}

CS_ENTRY(convert) {
  bool logical;
  cs_type type = cs_arg_storage(args, &logical);
  cs_value *value = converted(cs_arg(args, "x"), type);
  return cs_wrap(value, logical, R_NilValue);
}

// A fresh plain vector with the elements of `x`.
static SEXP plain_copy(SEXP x, bool asked) {
  cs_array to, from;
  if (cs_value_held(x)) {
    SEXP plain = cs_plain_vector(x, asked);
    if (!MAYBE_SHARED(plain)) return plain;
    x = plain;
  }
  from = cs_array_of(x);
  SEXP copy = cs_new_vector(TYPEOF(x), cs_length(from), &to);
  cs_check(cs_copy(cs_cpu_device(), to, from));
  return copy;
}

CS_ENTRY(download) {
  SEXP x = cs_arg(args, "x");
  bool shaped = cs_arg_flag(args, "shaped");
  SEXP plain = PROTECT(plain_copy(x, cs_arg_flag(args, "asked")));
  if (shaped) {
    Rf_setAttrib(plain, R_DimSymbol, Rf_getAttrib(x, R_DimSymbol));
    named_like(plain, x);
    if (Rf_inherits(x, "gpu_array")) plain = with_extras(plain, x);
  }
  UNPROTECT(1);
  return plain;
}

// The arrays in the list `parts` end to end, as a plain matrix of so many `columns`. R makes room
// for it, which may take a collection, before anything waits for the device.
CS_ENTRY(download_joined) {
  SEXP parts = cs_arg(args, "parts");
  int64_t columns = cs_arg_count(args, "columns"), length = 0;
  for (R_xlen_t i = 0; i < Rf_xlength(parts); i++) length += Rf_xlength(VECTOR_ELT(parts, i));
  cs_require_agreement(columns > 0 && length % columns == 0);
  // R would grow its heap to a fifth past the result, find that too tight, and soon collect in full
  // again. A larger vector, which is never touched, makes it grow far enough at once.
  Rf_allocVector(REALSXP, (R_xlen_t)(length + length / 8));
  cs_array all;
  SEXP joined = PROTECT(cs_new_matrix(REALSXP, length / columns, columns, &all));
  all = cs_reshape(all, length, 1);
  for (int64_t i = 0, first = 0; i < Rf_xlength(parts); i++) {
    cs_array part = cs_array_of(VECTOR_ELT(parts, i));
    cs_check(cs_copy(cs_current(), cs_rows(all, first, cs_length(part)), part));
    first += cs_length(part);
  }
  UNPROTECT(1);
  return joined;
}

// The card that holds `x`, -1 for the CPU device, or NULL if it is only in R's memory.
CS_ENTRY(card_of) {
  cs_value *value = cs_value_held(cs_arg(args, "x"));
  if (!value) return R_NilValue;
  const cs_device *device = value->device;
  return Rf_ScalarInteger(cs_is_recorder(device) ? device->target->card : device->card);
}

CS_ENTRY(is_same_array) { return Rf_ScalarLogical(cs_arg(args, "x") == cs_arg(args, "y")); }

CS_ENTRY(survey) {
  cs_array x = cs_arg_array(args, "x"), fields[4];
  if (cs_length(x) == 0) cs_abort(CS_ERROR_INTERNAL, "Cannot survey an empty matrix.");
  SEXP result = PROTECT(CS_NEW_LIST("mean", "sd", "min", "max", "bad_row", "bad_col"));
  for (int i = 0; i < 4; i++) SET_VECTOR_ELT(result, i, cs_new_vector(REALSXP, x.cols, &fields[i]));
  cs_survey survey = {.mean = fields[0].data.f64,
                      .sd = fields[1].data.f64,
                      .min = fields[2].data.f64,
                      .max = fields[3].data.f64};
  cs_check(cs_survey_columns(x.on_host ? cs_cpu_device() : cs_current(), x, &survey));
  SET_VECTOR_ELT(result, 4, Rf_ScalarReal((double)survey.bad_row + 1));
  SET_VECTOR_ELT(result, 5, Rf_ScalarReal((double)survey.bad_col + 1));
  UNPROTECT(1);
  return result;
}
