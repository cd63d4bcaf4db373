// The entries that record a step. See R/record.R.
#include "glue/recording.h"

#include "core/recorder.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/array.h"
#include "glue/complex_altrep.h"
#include "glue/results.h"

// Entries whose every call on the device is a command, so that the recorder can take it.
static const char *const recordable[] = {"alias",
                                         "bind",
                                         "cholesky",
                                         "cholesky_inverse",
                                         "complex_apply",
                                         "complex_array",
                                         "complex_pairs",
                                         "convert",
                                         "determinant_factors",
                                         "draw",
                                         "elementwise",
                                         "fft",
                                         "gather",
                                         "gather_padded",
                                         "kernel_multiply",
                                         "operate",
                                         "order",
                                         "product",
                                         "reduce_groups",
                                         "reduce_slices",
                                         "reshape",
                                         "restore",
                                         "scan",
                                         "scatter",
                                         "search",
                                         "select_ranks",
                                         "shift",
                                         "shift_slice",
                                         "solve",
                                         "sparse_product",
                                         "symmetric_product",
                                         "transpose",
                                         "triangular_solve",
                                         "upload",
                                         NULL};

// Those that read no elements, or are the recording's own.
static const char *const harmless[] = {"card_of",
                                       "describe_stand_in",
                                       "is_same_array",
                                       "record_results",
                                       "recycle_evenly",
                                       "same_objects",
                                       NULL};

static bool is_among(const char *name, const char *const *names) {
  while (*names && strcmp(name, *names) != 0) names++;
  return *names != NULL;
}

// Lists that grow at their heads, and are kept for the length of a recording: the entries that it
// has taken, and each plain vector with its upload.
static SEXP tape, uploads;
static int taped, most_taped;

static void push(SEXP list, SEXP x) { SETCDR(list, Rf_cons(x, CDR(list))); }

static cs_value *stand_in_held(SEXP x) {
  cs_value *value = TYPEOF(x) == CPLXSXP ? cs_pairs_held(x) : cs_value_held(x);
  return value && cs_is_recorder(value->device) ? value : NULL;
}

typedef struct {
  bool has_stand_in;
  bool has_array; // one that would be on the device, were the step not recorded
} findings;

static void search(SEXP x, findings *found) {
  R_CheckStack();
  for (R_xlen_t i = 0; TYPEOF(x) == VECSXP && i < Rf_xlength(x); i++)
    search(VECTOR_ELT(x, i), found);
  const cs_value *value = stand_in_held(x);
  if (value) cs_check(cs_check_stand_in(value));
  found->has_stand_in |= value != NULL;
  found->has_array |= value ? !value->is_plain : Rf_inherits(x, "gpu_array");
}

static void mark_plain(SEXP x, int64_t first_id) {
  for (R_xlen_t i = 0; TYPEOF(x) == VECSXP && i < Rf_xlength(x); i++)
    mark_plain(VECTOR_ELT(x, i), first_id);
  cs_value *value = stand_in_held(x);
  if (value && value->id >= first_id) value->is_plain = true;
}

static void add_to_tape(const char *name, SEXP args, SEXP result) {
  SEXP entry = PROTECT(CS_NEW_LIST("name", "args", "result"));
  SET_VECTOR_ELT(entry, 0, Rf_mkString(name));
  SET_VECTOR_ELT(entry, 1, args);
  SET_VECTOR_ELT(entry, 2, result);
  push(tape, entry);
  UNPROTECT(1);
  if (++taped > most_taped) cs_call_r("refuse_long_step", R_NilValue);
}

SEXP cs_call_while_recording(const char *name, SEXP (*body)(SEXP), SEXP args) {
  findings found = {false, false};
  search(args, &found);
  bool draws = strcmp(name, "draw") == 0, makes_stand_in = strcmp(name, "alias") == 0;
  if (!(found.has_stand_in || draws || makes_stand_in) || is_among(name, harmless))
    return cs_guard(body, args);
  // R code does what a quick entry declines, so the tape has fewer kinds of entry.
  if (strncmp(name, "quick_", 6) == 0) return R_NilValue;
  if (!is_among(name, recordable)) return cs_call_r("refuse_read", args);

  int64_t first_id = cs_next_value_id();
  int taped_before = taped;
  SEXP result = PROTECT(cs_guard_on(cs_recorder(), body, args));
  if (!found.has_array && !draws && !makes_stand_in) mark_plain(result, first_id);
  // An entry that leaves its work to R code is on the tape as that code's entries.
  if (result != R_NilValue && taped == taped_before) add_to_tape(name, args, result);
  UNPROTECT(1);
  return result;
}

static SEXP upload_body(SEXP x) { return cs_wrap(cs_value_of(x), false, R_NilValue); }

cs_value *cs_stand_in_constant(SEXP x) {
  cs_value *value = cs_value_held(x), *stand_in;
  if (!value || value->device != cs_recorder()->target) {
    SEXP known = CDR(uploads);
    while (known != R_NilValue && CAR(known) != x) known = CDDR(known);
    if (known == R_NilValue) {
      push(uploads, cs_guard(upload_body, x));
      push(uploads, x);
      known = CDR(uploads);
    }
    value = cs_value_held(CADR(known));
  }
  cs_check(cs_record_constant(value, &stand_in));
  return stand_in;
}

CS_ENTRY(begin_recording) {
  if (!tape) {
    R_PreserveObject(tape = Rf_cons(R_NilValue, R_NilValue));
    R_PreserveObject(uploads = Rf_cons(R_NilValue, R_NilValue));
  }
  cs_check(cs_begin_recording(cs_current()));
  taped = 0;
  most_taped = (int)cs_arg_count(args, "most_operations");
  return R_NilValue;
}

CS_ENTRY(end_recording) {
  cs_abandon_recording();
  if (tape) SETCDR(tape, R_NilValue), SETCDR(uploads, R_NilValue);
  return R_NilValue;
}

// The entries after the first `skip`, or with NULL their number.
CS_ENTRY(tape) {
  if (cs_arg(args, "skip") == R_NilValue) return Rf_ScalarInteger(taped);
  int64_t count = cs_max(0, taped - cs_arg_count(args, "skip"));
  SEXP entries = Rf_allocVector(VECSXP, count);
  for (SEXP rest = CDR(tape); count > 0; rest = CDR(rest))
    SET_VECTOR_ELT(entries, --count, CAR(rest));
  return entries;
}

static void require_recording(void) {
  if (!cs_recorder()) cs_abort(CS_ERROR_INTERNAL, "No step is being recorded.");
}

// A stand-in for the next input, which is like `x`.
CS_ENTRY(record_input) {
  require_recording();
  SEXP x = cs_arg(args, "x");
  cs_value *value;
  cs_check(cs_record_input(cs_type_of(x), Rf_xlength(x), &value));
  value->is_plain = !Rf_inherits(x, "gpu_array");
  return cs_wrap_as(value, TYPEOF(x) == LGLSXP, x);
}

// A new stand-in with the elements and attributes of `x`, which need not be one.
CS_ENTRY(alias) {
  require_recording();
  SEXP x = cs_arg(args, "x");
  cs_value *value;
  cs_check(cs_record_alias(cs_value_of(x), &value));
  value->is_plain = cs_arg_flag(args, "is_plain");
  return cs_wrap_as(value, TYPEOF(x) == LGLSXP, x);
}

// NULL unless `x` is a stand-in.
CS_ENTRY(describe_stand_in) {
  const cs_value *value = stand_in_held(cs_arg(args, "x"));
  if (!value) return R_NilValue;
  SEXP result = PROTECT(CS_NEW_LIST("id", "is_plain"));
  SET_VECTOR_ELT(result, 0, Rf_ScalarReal((double)value->id));
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(value->is_plain));
  UNPROTECT(1);
  return result;
}

// Makes stand-ins the program's next outputs or flags, or its kept row. "end" ends the step.
CS_ENTRY(record_results) {
  static const char *const names[] = {"output", "flag", "kept", "end", NULL};
  static const cs_role roles[] = {CS_BUFFER_OUTPUT, CS_BUFFER_FLAG, CS_BUFFER_KEPT};
  require_recording();
  int role = cs_arg_choice(args, "role", names);
  if (role == 3) cs_record_end_of_step();
  SEXP values = cs_arg(args, "values");
  for (int i = 0; role < 3 && i < Rf_length(values); i++) {
    cs_value *value = stand_in_held(VECTOR_ELT(values, i));
    cs_require_agreement(value && value->array.rows > 0);
    cs_require_agreement(role != 1 || (value->array.rows == 1 && value->array.type == CS_I32));
    cs_check(cs_record_result(value, roles[role]));
  }
  return R_NilValue;
}
