#include "glue/attributes.h"

#include "glue/altrep.h"

// The first such attribute among those of `models` that are as long as the result.
static SEXP first_attribute(SEXP models, SEXP name, R_xlen_t length) {
  for (int i = 0; i < Rf_length(models); i++) {
    SEXP x = VECTOR_ELT(models, i);
    SEXP found = Rf_xlength(x) == length ? Rf_getAttrib(x, name) : R_NilValue;
    if (found != R_NilValue) return found;
  }
  return R_NilValue;
}

// Arithmetic keeps attributes of the user's own, such as those of scale().
static SEXP with_other_attributes(SEXP result, SEXP models) {
  SEXP name = Rf_install("precision");
  SEXP precision = PROTECT(Rf_getAttrib(result, name));
  SEXP classes = PROTECT(Rf_getAttrib(result, R_ClassSymbol));
  for (int i = Rf_length(models); i-- > 0;)
    if (Rf_xlength(VECTOR_ELT(models, i)) == Rf_xlength(result))
      Rf_copyMostAttrib(VECTOR_ELT(models, i), result);
  Rf_setAttrib(result, name, precision);
  Rf_setAttrib(result, R_ClassSymbol, classes);
  UNPROTECT(2);
  return Rf_asS4(result, TRUE, 0); // a plain model has cleared the bit
}

SEXP cs_wrap_like(cs_value *value, bool logical, SEXP models, bool keep_all) {
  R_xlen_t length = value->array.rows;
  SEXP dim = first_attribute(models, R_DimSymbol, length);
  SEXP result = PROTECT(cs_wrap(value, logical, dim));
  result = PROTECT(keep_all ? with_other_attributes(result, models) : result);
  SEXP name = dim == R_NilValue ? R_NamesSymbol : R_DimNamesSymbol;
  for (int i = 0; i < Rf_length(models); i++) {
    SEXP x = VECTOR_ELT(models, i), labels = Rf_getAttrib(x, name);
    if (labels == R_NilValue || Rf_xlength(x) != length) continue;
    if (!R_compute_identical(Rf_getAttrib(x, R_DimSymbol), dim, 0)) continue;
    Rf_setAttrib(result, name, labels);
    break;
  }
  UNPROTECT(2);
  return result;
}
