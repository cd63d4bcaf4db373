// The names of x[i], where `i` is on the device. They are made, and `i` is fetched, when read.
// data1 is the list of the names and the index, until data2 has the result.
#include "glue/selected_names.h"

#include "glue/arguments.h"

#include <R_ext/Altrep.h>

static R_altrep_class_t names_class;

static SEXP expanded(SEXP x) {
  if (R_altrep_data2(x) != R_NilValue) return R_altrep_data2(x);
  SEXP names = VECTOR_ELT(R_altrep_data1(PROTECT(x)), 0), index = VECTOR_ELT(R_altrep_data1(x), 1);
  const R_xlen_t count = Rf_xlength(index);
  const double known = (double)Rf_xlength(names);
  const int *integers = TYPEOF(index) == INTSXP ? INTEGER_RO(index) : NULL;
  const double *reals = integers ? NULL : REAL_RO(index);
  SEXP result = PROTECT(Rf_allocVector(STRSXP, count));
  for (R_xlen_t k = 0; k < count; k++) {
    double place = integers ? integers[k] : reals[k];
    bool is_known = place >= 1 && place <= known;
    SET_STRING_ELT(result, k, is_known ? STRING_ELT(names, (R_xlen_t)place - 1) : NA_STRING);
  }
  R_set_altrep_data2(x, result);
  R_set_altrep_data1(x, R_NilValue);
  UNPROTECT(2);
  return result;
}

static R_xlen_t length_method(SEXP x) {
  SEXP result = R_altrep_data2(x);
  return Rf_xlength(result != R_NilValue ? result : VECTOR_ELT(R_altrep_data1(x), 1));
}

static SEXP duplicate_method(SEXP x, Rboolean deep) {
  (void)deep;
  SEXP result = R_altrep_data2(x);
  return result != R_NilValue ? Rf_duplicate(result)
                              : R_new_altrep(names_class, R_altrep_data1(x), R_NilValue);
}

static void *dataptr_method(SEXP x, Rboolean writeable) {
  (void)writeable;
  return (void *)STRING_PTR_RO(expanded(x));
}

static SEXP elt_method(SEXP x, R_xlen_t i) { return STRING_ELT(expanded(x), i); }

static void set_elt_method(SEXP x, R_xlen_t i, SEXP name) {
  PROTECT(name);
  SET_STRING_ELT(expanded(x), i, name);
  UNPROTECT(1);
}

void cs_selected_names_init(DllInfo *dll) {
  names_class = R_make_altstring_class("gpu_selected_names", "cudastat", dll);
  R_set_altrep_Length_method(names_class, length_method);
  R_set_altrep_Duplicate_method(names_class, duplicate_method);
  R_set_altvec_Dataptr_method(names_class, dataptr_method);
  R_set_altstring_Elt_method(names_class, elt_method);
  R_set_altstring_Set_elt_method(names_class, set_elt_method);
}

CS_ENTRY(selected_names) {
  SEXP names = cs_arg(args, "names"), index = cs_arg(args, "index");
  cs_require_agreement(TYPEOF(names) == STRSXP &&
                       (TYPEOF(index) == INTSXP || TYPEOF(index) == REALSXP));
  SEXP parts = PROTECT(Rf_allocVector(VECSXP, 2));
  SET_VECTOR_ELT(parts, 0, names);
  SET_VECTOR_ELT(parts, 1, index);
  SEXP x = R_new_altrep(names_class, parts, R_NilValue);
  UNPROTECT(1);
  return x;
}
