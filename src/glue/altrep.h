// The device array as R sees it: an immutable ALTREP vector that holds a cs_value.
#ifndef CS_GLUE_ALTREP_H
#define CS_GLUE_ALTREP_H

#include "core/value.h"
#include "glue/call.h"

#include <R_ext/Rdynload.h>

// A gpu_array that retains `value`. `logical` tells how R sees CS_I32; `dim` may be R_NilValue.
SEXP cs_wrap(cs_value *value, bool logical, SEXP dim);

// The value that `x` holds, on whatever device and maybe not yet computed, or NULL. Base R copies
// the class onto plain vectors, so this goes by identity and never by class.
cs_value *cs_value_held(SEXP x);

// The elements of `x` as a plain vector without attributes. It is the array's own host copy if it
// has one, so it may be shared; otherwise it is fresh. A download that the user has not `asked` for
// may give a warning.
SEXP cs_plain_vector(SEXP x, bool asked);

void cs_altrep_init(DllInfo *dll);

#endif
