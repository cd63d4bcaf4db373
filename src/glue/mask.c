#include "glue/mask.h"

#include <Rversion.h>
#include <stdbool.h>

#if R_VERSION < R_Version(4, 5, 0)
#define R_ClosureBody BODY
#endif

SEXP ffi_run_body(SEXP call, SEXP operation, SEXP args, SEXP frame) {
  (void)call;
  (void)operation;
  SEXP function = CADR(args);
  if (TYPEOF(function) != CLOSXP) Rf_error("A mask needs a closure to run.");
  return Rf_eval(R_ClosureBody(function), frame);
}

SEXP ffi_has_class(SEXP call, SEXP operation, SEXP args, SEXP frame) {
  (void)call;
  (void)operation;
  (void)frame;
  SEXP values = CADR(args), classes = CADDR(args);
  bool found = false;
  for (R_xlen_t i = 0; !found && i < Rf_xlength(values); i++) {
    SEXP x = VECTOR_ELT(values, i);
    if (!Rf_isObject(x)) continue;
    found = classes == R_NilValue;
    for (int j = 0; !found && j < Rf_length(classes); j++)
      found = Rf_inherits(x, CHAR(STRING_ELT(classes, j)));
  }
  return Rf_ScalarLogical(found);
}
