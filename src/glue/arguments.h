// Reads the named list that an entry takes. R code has checked what the user gave, so a missing or
// mistyped argument here is an internal error.
#ifndef CS_GLUE_ARGUMENTS_H
#define CS_GLUE_ARGUMENTS_H

#include "core/value.h"
#include "glue/call.h"

SEXP cs_arg(SEXP args, const char *name);
bool cs_arg_flag(SEXP args, const char *name);
double cs_arg_double(SEXP args, const char *name);
int64_t cs_arg_count(SEXP args, const char *name); // a whole number, at least 0
const char *cs_arg_string(SEXP args, const char *name);

// The position of a string among `choices`, which end with NULL.
int cs_arg_choice(SEXP args, const char *name, const char *const *choices);

// "double" or "single".
cs_type cs_arg_precision(SEXP args, const char *name);

// The elements of a numeric or logical vector where they are: on the current device if it is an
// array there, else on the host. Its first dimension gives the rows, and the rest the columns.
// R's NULL gives an empty array whose data are NULL.
cs_array cs_array_of(SEXP x);
cs_array cs_arg_array(SEXP args, const char *name);

// The same, packed on the current device as `type`, or on the host as `type`. Do not write to them.
cs_array cs_arg_on_device(SEXP args, const char *name, cs_type type);
cs_array cs_arg_on_host(SEXP args, const char *name, cs_type type);

// The type that `x` has, or would have, on a device.
cs_type cs_type_of(SEXP x);

// `x` as a value on the current device: its own, maybe not yet computed, or a scratch upload.
cs_value *cs_value_of(SEXP x);

// For arrays that the package's own R code has sized.
static inline void cs_require_agreement(bool agree) {
  if (!agree) cs_abort(CS_ERROR_INTERNAL, "The sizes of a step's arrays do not agree.");
}

// The elements of a character vector, until the entry returns.
const char **cs_strings_of(SEXP x);

#endif
