#include "glue/arguments.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "glue/altrep.h"
#include "glue/recording.h"

static void refuse(const char *name, const char *wanted) __attribute__((noreturn));
static void refuse(const char *name, const char *wanted) {
  cs_abort(CS_ERROR_INTERNAL, "The engine needs `%s` to be %s.", name, wanted);
}

SEXP cs_arg(SEXP args, const char *name) {
  SEXP names = TYPEOF(args) == VECSXP ? Rf_getAttrib(args, R_NamesSymbol) : R_NilValue;
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++)
    if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(args, i);
  refuse(name, "given");
}

double cs_arg_double(SEXP args, const char *name) {
  SEXP x = cs_arg(args, name);
  if (!Rf_isNumeric(x) || Rf_xlength(x) != 1) refuse(name, "one number");
  return Rf_asReal(x);
}

bool cs_arg_flag(SEXP args, const char *name) {
  double value = cs_arg_double(args, name);
  if (isnan(value)) refuse(name, "TRUE or FALSE");
  return value != 0;
}

int64_t cs_arg_count(SEXP args, const char *name) {
  double value = cs_arg_double(args, name);
  if (!(value >= 0 && value <= 0x1p53) || value != floor(value)) refuse(name, "a count");
  return (int64_t)value;
}

const char *cs_arg_string(SEXP args, const char *name) {
  SEXP x = cs_arg(args, name);
  if (TYPEOF(x) != STRSXP || Rf_xlength(x) != 1) refuse(name, "one string");
  return Rf_translateChar(STRING_ELT(x, 0));
}

int cs_arg_choice(SEXP args, const char *name, const char *const *choices) {
  const char *chosen = cs_arg_string(args, name);
  for (int i = 0; choices[i]; i++)
    if (strcmp(chosen, choices[i]) == 0) return i;
  refuse(name, "one of its choices");
}

cs_type cs_arg_precision(SEXP args, const char *name) {
  return cs_arg_choice(args, name, (const char *[]){"double", "single", NULL}) ? CS_F32 : CS_F64;
}

static cs_type host_type(SEXP x) {
  if (TYPEOF(x) == REALSXP) return CS_F64;
  if (TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP) return CS_I32;
  if (TYPEOF(x) == RAWSXP) return CS_U8;
  cs_abort(CS_ERROR_ARGUMENT, "Expected numbers or logicals, not %s.", Rf_type2char(TYPEOF(x)));
}

cs_type cs_type_of(SEXP x) {
  cs_value *value = cs_value_held(x);
  if (value) return value->array.type;
  // A single array that was saved and read back, or that base R has copied.
  SEXP precision = Rf_getAttrib(x, Rf_install("precision"));
  bool single = TYPEOF(x) == REALSXP && Rf_inherits(x, "gpu_array") && Rf_isString(precision) &&
                Rf_length(precision) == 1 && strcmp(CHAR(STRING_ELT(precision, 0)), "single") == 0;
  return single ? CS_F32 : host_type(x);
}

// The value of `x` on the current device, or else any that it has. A recorded step reads device
// arrays where they are, and long plain vectors from one upload.
static cs_value *nearest_value(SEXP x) {
  cs_value *value = cs_value_held(x);
  if (!cs_recorder_in_use() || (value ? cs_is_recorder(value->device) : Rf_xlength(x) < 64))
    return value;
  return cs_stand_in_constant(x);
}

static cs_array elements_of(SEXP x) {
  cs_value *value = nearest_value(x);
  if (value && value->device == cs_current()) {
    cs_check(cs_value_force(value));
    return value->array;
  }
  cs_type type = host_type(x);
  cs_array host = cs_host_array(DATAPTR_RO(x), type, Rf_xlength(x), 1);
  if (value) cs_current(); // the download has entered the array's own device
  return host;
}

cs_array cs_array_of(SEXP x) {
  if (x == R_NilValue) return (cs_array){.on_host = true};
  cs_array array = elements_of(x);
  SEXP dim = Rf_getAttrib(x, R_DimSymbol);
  if (dim == R_NilValue) return array;
  double rows = INTEGER(dim)[0], cols = 1;
  for (int i = 1; i < Rf_length(dim); i++) cols *= INTEGER(dim)[i];
  if (rows < 0 || cols < 0 || cols > 0x1p52 || rows * cols != (double)array.rows)
    cs_abort(CS_ERROR_ARGUMENT, "An array is damaged: its dimensions do not match its length.");
  return cs_reshape(array, (int64_t)rows, (int64_t)cols);
}

cs_array cs_arg_array(SEXP args, const char *name) { return cs_array_of(cs_arg(args, name)); }

cs_array cs_arg_on_device(SEXP args, const char *name, cs_type type) {
  cs_array x = cs_arg_array(args, name);
  if (x.data.raw) cs_check(cs_fetch(cs_current(), x, type, NULL, &x));
  return x;
}

cs_array cs_arg_on_host(SEXP args, const char *name, cs_type type) {
  cs_array x = cs_arg_array(args, name), copy;
  if (!x.data.raw || (x.on_host && x.type == type)) return x;
  cs_check(cs_host_scratch(type, x.rows, x.cols, &copy));
  cs_check(cs_copy(cs_current(), copy, x));
  return copy;
}

cs_value *cs_value_of(SEXP x) {
  cs_device *device = cs_current();
  cs_value *value = nearest_value(x);
  if (value && value->device == device) return value;
  cs_array host = elements_of(x);
  cs_check(cs_scratch_value(device, cs_type_of(x), host.rows, &value));
  cs_check(cs_copy(device, value->array, host));
  return value;
}

const char **cs_strings_of(SEXP x) {
  const char **strings = (const char **)R_alloc((size_t)Rf_length(x) + 1, sizeof *strings);
  for (int i = 0; i < Rf_length(x); i++) strings[i] = Rf_translateChar(STRING_ELT(x, i));
  return strings;
}
