// data1 is an external pointer to the maker, which holds the fields, until data2 has the strings.
#include "glue/lazy_strings.h"

#include <R_ext/Altrep.h>

static R_altrep_class_t lazy_class;

SEXP cs_lazy_strings(const cs_string_maker *maker, SEXP fields) {
  SEXP recipe = PROTECT(R_MakeExternalPtr((void *)maker, R_NilValue, fields));
  SEXP x = R_new_altrep(lazy_class, recipe, R_NilValue);
  UNPROTECT(1);
  return x;
}

static const cs_string_maker *maker_of(SEXP x) { return R_ExternalPtrAddr(R_altrep_data1(x)); }
static SEXP fields_of(SEXP x) { return R_ExternalPtrProtected(R_altrep_data1(x)); }
static SEXP index_of(SEXP x) { return VECTOR_ELT(fields_of(x), maker_of(x)->index); }

static bool is_made(SEXP x) { return R_altrep_data2(x) != R_NilValue; }

static SEXP made(SEXP x) {
  if (!is_made(x)) {
    PROTECT(x);
    R_set_altrep_data2(x, maker_of(x)->make(fields_of(x)));
    R_set_altrep_data1(x, R_NilValue);
    UNPROTECT(1);
  }
  return R_altrep_data2(x);
}

static R_xlen_t length_method(SEXP x) { return Rf_xlength(is_made(x) ? made(x) : index_of(x)); }

static SEXP duplicate_method(SEXP x, Rboolean deep) {
  (void)deep;
  return is_made(x) ? Rf_duplicate(made(x)) : cs_lazy_strings(maker_of(x), fields_of(x));
}

// NULL leaves the subset to R.
static SEXP subset_method(SEXP x, SEXP index, SEXP call) {
  (void)call;
  if (is_made(x) || !maker_of(x)->is_selectable || TYPEOF(index) != INTSXP) return NULL;
  const int *places = INTEGER_RO(index);
  R_xlen_t count = Rf_xlength(index), length = length_method(x);
  for (R_xlen_t i = 0; i < count; i++)
    if (places[i] < 1 || places[i] > length) return NULL;
  SEXP fields = PROTECT(Rf_shallow_duplicate(fields_of(x)));
  SEXP chosen = SET_VECTOR_ELT(fields, maker_of(x)->index, Rf_allocVector(INTSXP, count));
  const int *all = INTEGER_RO(index_of(x));
  for (R_xlen_t i = 0; i < count; i++) INTEGER(chosen)[i] = all[places[i] - 1];
  SEXP result = cs_lazy_strings(maker_of(x), fields);
  UNPROTECT(1);
  return result;
}

static void *dataptr_method(SEXP x, Rboolean writeable) {
  (void)writeable;
  return (void *)STRING_PTR_RO(made(x));
}

static SEXP elt_method(SEXP x, R_xlen_t i) { return STRING_ELT(made(x), i); }

static void set_elt_method(SEXP x, R_xlen_t i, SEXP string) {
  PROTECT(string);
  SET_STRING_ELT(made(x), i, string);
  UNPROTECT(1);
}

void cs_lazy_strings_init(DllInfo *dll) {
  lazy_class = R_make_altstring_class("gpu_lazy_strings", "cudastat", dll);
  R_set_altrep_Length_method(lazy_class, length_method);
  R_set_altrep_Duplicate_method(lazy_class, duplicate_method);
  R_set_altvec_Extract_subset_method(lazy_class, subset_method);
  R_set_altvec_Dataptr_method(lazy_class, dataptr_method);
  R_set_altstring_Elt_method(lazy_class, elt_method);
  R_set_altstring_Set_elt_method(lazy_class, set_elt_method);
}
