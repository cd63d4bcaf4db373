// A complex device array as R sees it: an ALTREP vector over a real one of twice its length.
#ifndef CS_GLUE_COMPLEX_ALTREP_H
#define CS_GLUE_COMPLEX_ALTREP_H

#include "core/value.h"
#include "glue/call.h"

#include <R_ext/Rdynload.h>

// A complex vector that retains `pairs`, and has the named list `attributes`.
SEXP cs_wrap_complex(cs_value *pairs, SEXP attributes);

// The pairs that `x` holds, on whatever device, or NULL.
cs_value *cs_pairs_held(SEXP x);

// The elements of `x`, which holds pairs, as a fresh plain vector without attributes.
SEXP cs_download_complex(SEXP x);

void cs_complex_altrep_init(DllInfo *dll);

#endif
