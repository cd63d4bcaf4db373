// What a mask runs on plain data, where every call counts: see R/aaa-masks.R.
#ifndef CS_GLUE_MASK_H
#define CS_GLUE_MASK_H

#include <Rinternals.h>

// .External2(ffi_run_body, f) runs the compiled body of `f` in the caller's frame.
SEXP ffi_run_body(SEXP call, SEXP operation, SEXP args, SEXP frame);

// .External2(ffi_has_class, values, classes): does an element of the list inherit from one of
// `classes`, or if that is NULL have any class?
SEXP ffi_has_class(SEXP call, SEXP operation, SEXP args, SEXP frame);

#endif
