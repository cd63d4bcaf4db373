// What the entries that rearrange arrays share.
#ifndef CS_GLUE_ARRAY_H
#define CS_GLUE_ARRAY_H

#include "core/value.h"
#include "glue/call.h"

// As cs_wrap(), with the arguments `dim`, `dimnames` and `names` as attributes.
SEXP cs_wrap_shaped(cs_value *value, bool logical, SEXP args);

// As cs_wrap(), with all the attributes of `like`.
SEXP cs_wrap_as(cs_value *value, bool logical, SEXP like);

// Is it a matrix of reals on the device, without dimnames?
bool cs_is_unnamed_device_matrix(SEXP x);

// The argument `storage`: "double", "single", "integer" or "logical".
cs_type cs_arg_storage(SEXP args, bool *logical);

#endif
