// The names of x[i], where `i` is on the device. They are made, and `i` is fetched, when read.
#include "glue/arguments.h"
#include "glue/lazy_strings.h"

enum { NAMES, INDEX, FIELDS };

static SEXP make_names(SEXP fields) {
  SEXP names = VECTOR_ELT(fields, NAMES), index = VECTOR_ELT(fields, INDEX);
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
  UNPROTECT(1);
  return result;
}

CS_ENTRY(selected_names) {
  static const cs_string_maker maker = {make_names, INDEX, .is_selectable = false};
  SEXP names = cs_arg(args, "names"), index = cs_arg(args, "index");
  cs_require_agreement(TYPEOF(names) == STRSXP &&
                       (TYPEOF(index) == INTSXP || TYPEOF(index) == REALSXP));
  SEXP parts = PROTECT(Rf_allocVector(VECSXP, FIELDS));
  SET_VECTOR_ELT(parts, NAMES, names);
  SET_VECTOR_ELT(parts, INDEX, index);
  SEXP x = cs_lazy_strings(&maker, parts);
  UNPROTECT(1);
  return x;
}
