// As in altrep.c, data2 is the host copy once something has read it, and a copy only borrows. An
// original's data1 is the real array of its pairs. A copy's is the original, until a request to
// write gives it data of its own.
#include "glue/complex_altrep.h"

#include "core/transfer.h"
#include "glue/altrep.h"

#include <R_ext/Altrep.h>

static R_altrep_class_t complex_class;

static bool is_original(SEXP ours) { return TYPEOF(R_altrep_data1(ours)) == REALSXP; }

// The original whose elements `x` has, or NULL.
static SEXP original_of(SEXP x) {
  if (!ALTREP(x) || !R_altrep_inherits(x, complex_class)) return NULL;
  if (is_original(x)) return x;
  return R_altrep_data2(x) == R_NilValue ? R_altrep_data1(x) : NULL;
}

cs_value *cs_pairs_held(SEXP x) {
  SEXP original = original_of(x);
  return original ? cs_value_held(R_altrep_data1(original)) : NULL;
}

SEXP cs_wrap_complex(cs_value *pairs, SEXP attributes) {
  SEXP reals = PROTECT(cs_wrap(pairs, false, R_NilValue));
  SEXP x = PROTECT(R_new_altrep(complex_class, reals, R_NilValue));
  SEXP names = Rf_getAttrib(attributes, R_NamesSymbol);
  for (int i = 0; i < Rf_length(attributes); i++)
    Rf_setAttrib(x, Rf_installTrChar(STRING_ELT(names, i)), VECTOR_ELT(attributes, i));
  MARK_NOT_MUTABLE(x);
  UNPROTECT(2);
  return x;
}

SEXP cs_download_complex(SEXP x) {
  cs_value *pairs = cs_pairs_held(x);
  cs_check(cs_value_force(pairs));
  int64_t reals = pairs->array.rows;
  SEXP plain = PROTECT(Rf_allocVector(CPLXSXP, reals / 2));
  cs_check(cs_copy(pairs->device, cs_host_array(COMPLEX(plain), CS_F64, reals, 1), pairs->array));
  UNPROTECT(1);
  return plain;
}

static SEXP download_unasked(SEXP x) {
  if (Rf_asLogical(Rf_GetOption1(Rf_install("cudastat.warn_download"))) == TRUE)
    cs_call_r("warn_download", Rf_ScalarReal((double)cs_bytes(cs_pairs_held(x)->array)));
  return cs_download_complex(x);
}

// The plain vector that has the elements of `x`, or R_NilValue if they are only on the device.
static SEXP fetched(SEXP x) {
  SEXP original = original_of(x);
  return R_altrep_data2(original ? original : x);
}

static SEXP host_copy(SEXP x) {
  if (fetched(x) == R_NilValue) {
    SEXP original = PROTECT(original_of(x));
    R_set_altrep_data2(original, cs_guard(download_unasked, original));
    UNPROTECT(1);
  }
  return fetched(x);
}

static R_xlen_t length_method(SEXP x) {
  cs_value *pairs = cs_pairs_held(x);
  return pairs ? pairs->array.rows / 2 : Rf_xlength(R_altrep_data2(x));
}

static void *dataptr_method(SEXP x, Rboolean writeable) {
  if (writeable && !is_original(x) && original_of(x)) {
    SEXP shared = host_copy(PROTECT(x));
    R_set_altrep_data2(x, Rf_duplicate(shared));
    R_set_altrep_data1(x, shared); // a reader may still point into it
    UNPROTECT(1);
  }
  return COMPLEX(host_copy(x));
}

static const void *dataptr_or_null_method(SEXP x) {
  return fetched(x) == R_NilValue ? NULL : COMPLEX(fetched(x));
}

static Rcomplex elt_method(SEXP x, R_xlen_t i) { return COMPLEX(host_copy(x))[i]; }

static SEXP duplicate_method(SEXP x, Rboolean deep) {
  (void)deep;
  SEXP original = original_of(x);
  return original ? R_new_altrep(complex_class, original, R_NilValue)
                  : Rf_duplicate(R_altrep_data2(x));
}

void cs_complex_altrep_init(DllInfo *dll) {
  complex_class = R_make_altcomplex_class("gpu_complex", "cudastat", dll);
  R_set_altrep_Length_method(complex_class, length_method);
  R_set_altrep_Duplicate_method(complex_class, duplicate_method);
  R_set_altvec_Dataptr_method(complex_class, dataptr_method);
  R_set_altvec_Dataptr_or_null_method(complex_class, dataptr_or_null_method);
  R_set_altcomplex_Elt_method(complex_class, elt_method);
}
