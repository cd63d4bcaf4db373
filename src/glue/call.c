#include "glue/call.h"

#include "core/host.h"
#include "core/recorder.h"
#include "core/scope.h"
#include "core/threads.h"
#include "glue/device_code.h"
#include "glue/recording.h"

#include <R_ext/Random.h>
#include <R_ext/Utils.h>
#include <setjmp.h>
#include <stdlib.h>

#define SECONDS_BETWEEN_POLLS 0.05
#define SECONDS_BEFORE_PROGRESS 2.0
#define SECONDS_BETWEEN_PROGRESS 0.25

// What the innermost call in progress was given, and where it runs.
typedef struct {
  SEXP args;
  cs_device *recorder;
} call_context;

typedef struct {
  SEXP (*body)(SEXP);
  SEXP args;
  cs_scope scope;
  call_context outer;
} guarded_call;

static call_context innermost;
static SEXP unwind_token; // holds the jump that a callback has put off
static int depth;         // of calls in progress
static double polled, progress_due;
static bool showing_progress;

static SEXP package(void) {
  static SEXP environment;
  if (!environment) {
    environment = R_FindNamespace(PROTECT(Rf_mkString("cudastat")));
    R_PreserveObject(environment);
    UNPROTECT(1);
  }
  return environment;
}

SEXP cs_call_r(const char *function, SEXP argument) {
  PROTECT(argument);
  SEXP result = Rf_eval(PROTECT(Rf_lang2(Rf_install(function), argument)), package());
  UNPROTECT(2);
  return result;
}

void cs_raise(cs_status status) {
  static const char *const classes[] = {
      [CS_ERROR_ARGUMENT] = "argument", [CS_ERROR_NUMERIC] = "numeric",
      [CS_ERROR_MEMORY] = "memory",     [CS_ERROR_DEVICE] = "device",
      [CS_ERROR_COMPILE] = "compile",   [CS_ERROR_FORK] = "fork",
      [CS_ERROR_LOST] = "lost",         [CS_ERROR_INTERNAL] = "internal",
      [CS_ERROR_RECORDED] = "recording"};
  if (status == CS_INTERRUPTED) R_ContinueUnwind(unwind_token);
  if (status == CS_ERROR_RECORDED) cs_call_r("refuse_read", innermost.args);
  SEXP failure = PROTECT(Rf_allocVector(STRSXP, 2));
  SET_STRING_ELT(failure, 0, Rf_mkChar(cs_message()));
  SET_STRING_ELT(failure, 1, Rf_mkChar(classes[status]));
  cs_call_r("abort_engine", failure);
  Rf_error("%s", cs_message());
}

static void stop_unwinding(void *landing, Rboolean jumping) {
  if (jumping) longjmp(*(jmp_buf *)landing, 1);
}

static cs_status run_protected(SEXP (*function)(void *), SEXP data, SEXP *result) {
  jmp_buf landing;
  if (setjmp(landing)) return CS_INTERRUPTED;
  SEXP value = R_UnwindProtect(function, data, stop_unwinding, &landing, unwind_token);
  SETCAR(unwind_token, R_NilValue);
  if (result) *result = value;
  return CS_OK;
}

static SEXP evaluate(void *call) { return Rf_eval(call, package()); }

cs_status cs_callback(SEXP call, SEXP *result) {
  cs_status status = run_protected(evaluate, PROTECT(call), result);
  UNPROTECT(1);
  return status;
}

static SEXP check_interrupt(void *unused) {
  (void)unused;
  R_CheckUserInterrupt();
  return R_NilValue;
}

static cs_status poll(double done) {
  if (cs_host.interrupted_poll > 0 && --cs_host.interrupted_poll == 0)
    return cs_callback(Rf_lang1(Rf_install("signal_interrupt")), NULL);
  double now = cs_seconds();
  if (now - polled < SECONDS_BETWEEN_POLLS) return CS_OK;
  polled = now;
  CS_TRY(run_protected(check_interrupt, R_NilValue, NULL));
  if (done < 0 || depth > 1 || now < progress_due) return CS_OK;
  progress_due = now + SECONDS_BETWEEN_PROGRESS;
  showing_progress = true;
  SEXP function = Rf_install("engine_progress");
  return cs_callback(Rf_lang2(function, Rf_ScalarReal(done)), NULL);
}

static cs_status collect(bool full) {
  SEXP function = Rf_install("collect_garbage");
  return cs_callback(Rf_lang2(function, Rf_ScalarLogical(full)), NULL);
}

// An option that is a number of at least one, or `otherwise` if it is not set.
static int64_t read_option(const char *name, int64_t otherwise) {
  SEXP option = Rf_GetOption1(Rf_install(name));
  if (option == R_NilValue) return otherwise;
  double value = Rf_isNumeric(option) && Rf_xlength(option) == 1 ? Rf_asReal(option) : 0;
  if (!(value >= 1))
    cs_abort(CS_ERROR_ARGUMENT, "The option `%s` must be one number, at least 1.", name);
  return value < 0x1p62 ? (int64_t)value : INT64_MAX;
}

static int64_t default_memory_limit(void) {
  const char *text = getenv("CUDASTAT_MEMORY_LIMIT");
  if (!text || !*text) return INT64_MAX;
  char *end;
  double value = R_strtod(text, &end);
  if (*end || !(value >= 1))
    cs_abort(CS_ERROR_ARGUMENT, "CUDASTAT_MEMORY_LIMIT must be a number of bytes, such as 4e9.");
  return value < 0x1p62 ? (int64_t)value : INT64_MAX;
}

static void read_options(void) {
  cs_host.threads = (int)cs_min(read_option("cudastat.threads", 0), INT32_MAX);
  cs_host.chunk_items = read_option("cudastat.chunk_size", INT64_MAX);
  int64_t limit = read_option("cudastat.memory_limit", 0);
  cs_host.memory_limit = limit ? limit : default_memory_limit();
}

static SEXP run_body(void *data) {
  guarded_call *call = data;
  return call->body(call->args);
}

static void finish(void *data, Rboolean jumping) {
  (void)jumping;
  const guarded_call *call = data;
  cs_scope_close(call->scope);
  innermost = call->outer;
  if (--depth == 0 && showing_progress) {
    showing_progress = false;
    cs_call_r("engine_progress", R_NilValue);
  }
}

SEXP cs_call_entry(const char *name, SEXP (*body)(SEXP), SEXP args) {
  return cs_recorder() ? cs_call_while_recording(name, body, args) : cs_guard(body, args);
}

SEXP cs_guard(SEXP (*body)(SEXP), SEXP args) { return cs_guard_on(NULL, body, args); }

cs_device *cs_recorder_in_use(void) { return innermost.recorder; }

SEXP cs_guard_on(cs_device *recorder, SEXP (*body)(SEXP), SEXP args) {
  read_options();
  guarded_call call = {body, args, cs_scope_open(), innermost};
  SEXP token = PROTECT(R_MakeUnwindCont());
  innermost = (call_context){args, recorder};
  if (depth++ == 0) {
    polled = cs_seconds();
    progress_due = polled + SECONDS_BEFORE_PROGRESS;
  }
  SEXP result = R_UnwindProtect(run_body, &call, finish, &call, token);
  SETCAR(token, R_NilValue); // or R would count the result as shared, and copy it on first change
  UNPROTECT(1);
  return result;
}

bool cs_is_outermost_call(void) { return depth == 1; }

void cs_draw_keys(int64_t *keys, int64_t count) {
  GetRNGstate();
  for (int64_t i = 0; i < count; i++) {
    uint64_t high = (uint64_t)(unif_rand() * 0x1p32), low = (uint64_t)(unif_rand() * 0x1p32);
    keys[i] = (int64_t)(high << 32 | low);
  }
  PutRNGstate();
}

uint64_t cs_draw_key(void) {
  int64_t key;
  cs_draw_keys(&key, 1);
  return (uint64_t)key;
}

void cs_glue_init(void) {
  unwind_token = R_MakeUnwindCont();
  R_PreserveObject(unwind_token);
  cs_host.poll = poll;
  cs_host.collect = collect;
  cs_host.foresee = cs_foresee;
  cs_host.find_help = cs_find_help;
  cs_threads_init();
}
