// Which calls from R go to the recorder, and what stands in for their arguments there.
#ifndef CS_GLUE_RECORDING_H
#define CS_GLUE_RECORDING_H

#include "core/value.h"
#include "glue/call.h"

// Runs the entry `name` while a step is being recorded: on the recorder if it draws or if a
// stand-in is among `args`, and otherwise as usual.
SEXP cs_call_while_recording(const char *name, SEXP (*body)(SEXP), SEXP args);

// A stand-in, in the scope, for the elements of `x`, which is not one itself.
cs_value *cs_stand_in_constant(SEXP x);

#endif
