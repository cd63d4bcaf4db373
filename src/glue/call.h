// A call from R into the engine, and the engine's calls back into R.
#ifndef CS_GLUE_CALL_H
#define CS_GLUE_CALL_H

#include "core/device.h"

#include <Rinternals.h>

// CS_ENTRY(name) { ... } at the start of a line defines what R calls as
// .Call(ffi_name, list(a = ..., b = ...)), with that list as `args`. The body runs in a scope.
#define CS_ENTRY(name)                                                                             \
  static SEXP name##_body(SEXP args);                                                              \
  SEXP ffi_##name(SEXP args) { return cs_call_entry(#name, name##_body, args); }                   \
  static SEXP name##_body(__attribute__((unused)) SEXP args)

SEXP cs_call_entry(const char *name, SEXP (*body)(SEXP), SEXP args);

// Runs `body`, and releases its temporaries whether it returns, raises or is interrupted.
SEXP cs_guard(SEXP (*body)(SEXP), SEXP args);

// The same, with `recorder` as cs_current() unless it is NULL.
SEXP cs_guard_on(cs_device *recorder, SEXP (*body)(SEXP), SEXP args);

// The recorder, if the call in progress runs on it, or NULL.
cs_device *cs_recorder_in_use(void);

// False in R code that the engine has called, where another call may be using any array's memory.
bool cs_is_outermost_call(void);

// Raises the R condition that goes with a failure.
void cs_raise(cs_status status) __attribute__((noreturn));

static inline void cs_check(cs_status status) {
  if (status != CS_OK) cs_raise(status);
}

#define cs_abort(status, ...) cs_raise(cs_fail(status, __VA_ARGS__))

// The device in use, ready for work.
cs_device *cs_current(void);

// Evaluates `call` in the package's namespace from within engine code. If R wants to unwind, this
// returns CS_INTERRUPTED, and cs_check() goes on with the unwinding. `result` may be NULL, and is
// not protected.
cs_status cs_callback(SEXP call, SEXP *result);

// Evaluates `function(argument)` in the package's namespace, from the glue.
SEXP cs_call_r(const char *function, SEXP argument);

// Keys for cs_philox(), drawn from R's generator.
void cs_draw_keys(int64_t *keys, int64_t count);
uint64_t cs_draw_key(void);

void cs_glue_init(void);

#endif
