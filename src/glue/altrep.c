// An original's data1 is an external pointer to the value; its data2 is the host copy, once
// something has read it. R copies an array before any assignment to it, even one that has a method,
// so a copy only borrows: its data1 is the original, until a request to write gives it data of its
// own. There is no Serialized_state method, so an array is saved as plain data with its attributes.
#include "glue/altrep.h"

#include "core/pending.h"
#include "core/transfer.h"
#include "glue/results.h"

#include <R_ext/Altrep.h>

static R_altrep_class_t real_class, integer_class, logical_class;
static SEXP vector_classes, matrix_classes, array_classes;

static bool is_ours(SEXP x) {
  return ALTREP(x) && (R_altrep_inherits(x, real_class) || R_altrep_inherits(x, integer_class) ||
                       R_altrep_inherits(x, logical_class));
}

static bool is_original(SEXP ours) { return TYPEOF(R_altrep_data1(ours)) == EXTPTRSXP; }
static cs_value *value_of(SEXP original) { return R_ExternalPtrAddr(R_altrep_data1(original)); }

// R's own kind of borrowing copy, which it makes of longer vectors.
static bool is_wrapper(SEXP x) {
  return ALTREP(x) && Rf_inherits(x, "gpu_array") && is_ours(R_altrep_data1(x)) &&
         TYPEOF(R_altrep_data1(x)) == TYPEOF(x) && TYPEOF(R_altrep_data2(x)) == INTSXP &&
         Rf_xlength(R_altrep_data2(x)) == 2;
}

// The original whose elements `x` has, or NULL.
static SEXP original_of(SEXP x) {
  if (!is_ours(x)) return is_wrapper(x) ? original_of(R_altrep_data1(x)) : NULL;
  if (is_original(x)) return x;
  return R_altrep_data2(x) == R_NilValue ? R_altrep_data1(x) : NULL;
}

cs_value *cs_value_held(SEXP x) {
  SEXP original = original_of(x);
  return original ? value_of(original) : NULL;
}

static R_altrep_class_t class_for(SEXPTYPE type) {
  return type == REALSXP ? real_class : type == LGLSXP ? logical_class : integer_class;
}

static void finalize(SEXP pointer) {
  cs_value *value = R_ExternalPtrAddr(pointer);
  R_ClearExternalPtr(pointer);
  if (value) cs_value_release(value);
}

SEXP cs_wrap(cs_value *value, bool logical, SEXP dim) {
  PROTECT(dim);
  SEXP pointer = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizerEx(pointer, finalize, FALSE);
  R_SetExternalPtrAddr(pointer, cs_value_retain(value));
  cs_type type = value->array.type;
  R_altrep_class_t class = class_for(type != CS_I32 ? REALSXP : logical ? LGLSXP : INTSXP);
  SEXP x = PROTECT(R_new_altrep(class, pointer, R_NilValue));

  if (dim != R_NilValue) Rf_setAttrib(x, R_DimSymbol, dim);
  if (type == CS_F32) {
    SEXP name = Rf_install("precision");
    Rf_setAttrib(x, name, Rf_mkString("single"));
  }
  int rank = Rf_length(dim);
  Rf_setAttrib(x, R_ClassSymbol,
               rank == 0   ? vector_classes
               : rank == 2 ? matrix_classes
                           : array_classes);
  x = Rf_asS4(x, TRUE, 0); // `%*%` dispatches only on S4 objects before R 4.3
  // Otherwise `x[[1]] <- 99` would change the host copy alone.
  MARK_NOT_MUTABLE(x);
  UNPROTECT(3);
  return x;
}

static SEXP download(SEXP x) {
  cs_value *value = value_of(x);
  cs_check(cs_value_force(value));
  cs_array host;
  SEXP plain = PROTECT(cs_new_vector(TYPEOF(x), value->array.rows, &host));
  cs_check(cs_copy(value->device, host, value->array));
  UNPROTECT(1);
  return plain;
}

static void report_download(SEXP original) {
  if (Rf_asLogical(Rf_GetOption1(Rf_install("cudastat.warn_download"))) == TRUE)
    cs_call_r("warn_download", Rf_ScalarReal((double)cs_bytes(value_of(original)->array)));
}

SEXP cs_plain_vector(SEXP x, bool asked) {
  SEXP original = original_of(x), copy = R_altrep_data2(original);
  if (copy != R_NilValue) return copy;
  if (!asked) report_download(original);
  return download(original);
}

// R holds its collector off while it reads an array, so the device may be full of garbage.
static SEXP download_unasked(SEXP x) {
  cs_value *value = value_of(x);
  report_download(x);
  cs_status status = cs_value_force(value);
  if (status != CS_ERROR_MEMORY || !value->pending) {
    cs_check(status);
    return download(x);
  }
  cs_array host;
  SEXP plain = PROTECT(cs_new_vector(TYPEOF(x), value->array.rows, &host));
  cs_check(cs_pending_on_host(value, host));
  UNPROTECT(1);
  return plain;
}

// The plain vector that has the elements of `x`, or R_NilValue if they are only on the device.
static SEXP fetched(SEXP x) {
  SEXP own = R_altrep_data2(x);
  return own != R_NilValue || is_original(x) ? own : R_altrep_data2(R_altrep_data1(x));
}

static SEXP host_copy(SEXP x) {
  if (fetched(x) == R_NilValue) {
    SEXP original = PROTECT(original_of(x));
    R_set_altrep_data2(original, cs_guard(download_unasked, original));
    MARK_NOT_MUTABLE(R_altrep_data2(original));
    UNPROTECT(1);
  }
  return fetched(x);
}

// The original's host copy stays alive in data1, because a reader may still point into it.
static void stop_borrowing(SEXP x) {
  SEXP shared = fetched(PROTECT(x));
  R_set_altrep_data2(x, shared == R_NilValue ? cs_guard(download_unasked, original_of(x))
                                             : Rf_duplicate(shared));
  R_set_altrep_data1(x, shared);
  UNPROTECT(1);
}

static R_xlen_t length_method(SEXP x) {
  cs_value *value = cs_value_held(x);
  return value ? value->array.rows : Rf_xlength(R_altrep_data2(x));
}

// Code that only reads also asks for `writeable`. R never writes to an original, which is shared.
static void *dataptr_method(SEXP x, Rboolean writeable) {
  if (writeable && !is_original(x) && original_of(x)) stop_borrowing(x);
  return (void *)DATAPTR_RO(host_copy(x));
}

static const void *dataptr_or_null_method(SEXP x) {
  return fetched(x) == R_NilValue ? NULL : DATAPTR_RO(fetched(x));
}

static double real_elt_method(SEXP x, R_xlen_t i) { return REAL(host_copy(x))[i]; }
static int integer_elt_method(SEXP x, R_xlen_t i) { return INTEGER(host_copy(x))[i]; }

static SEXP duplicate_method(SEXP x, Rboolean deep) {
  (void)deep;
  SEXP original = original_of(x);
  return original ? R_new_altrep(class_for(TYPEOF(x)), original, R_NilValue)
                  : Rf_duplicate(R_altrep_data2(x));
}

static R_altrep_class_t with_methods(R_altrep_class_t class) {
  R_set_altrep_Length_method(class, length_method);
  R_set_altrep_Duplicate_method(class, duplicate_method);
  R_set_altvec_Dataptr_method(class, dataptr_method);
  R_set_altvec_Dataptr_or_null_method(class, dataptr_or_null_method);
  return class;
}

static SEXP class_attribute(int count, const char *const *names) {
  SEXP classes = Rf_allocVector(STRSXP, count);
  R_PreserveObject(classes);
  for (int i = 0; i < count; i++) SET_STRING_ELT(classes, i, Rf_mkChar(names[i]));
  MARK_NOT_MUTABLE(classes);
  return classes;
}

void cs_altrep_init(DllInfo *dll) {
  real_class = with_methods(R_make_altreal_class("gpu_real", "cudastat", dll));
  integer_class = with_methods(R_make_altinteger_class("gpu_integer", "cudastat", dll));
  logical_class = with_methods(R_make_altlogical_class("gpu_logical", "cudastat", dll));
  R_set_altreal_Elt_method(real_class, real_elt_method);
  R_set_altinteger_Elt_method(integer_class, integer_elt_method);
  R_set_altlogical_Elt_method(logical_class, integer_elt_method);

  vector_classes = class_attribute(3, (const char *[]){"gpu_vector", "gpu_array", "numeric"});
  matrix_classes =
      class_attribute(4, (const char *[]){"gpu_matrix", "gpu_array", "matrix", "array"});
  array_classes = class_attribute(3, (const char *[]){"gpu_tensor", "gpu_array", "array"});
}
