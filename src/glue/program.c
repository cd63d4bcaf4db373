// The entries that finish, run and free a recorded program.
#include "core/recorder.h"
#include "core/replay.h"
#include "core/scope.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/array.h"
#include "glue/results.h"

static void finalize(SEXP pointer) {
  cs_program *program = R_ExternalPtrAddr(pointer);
  R_ClearExternalPtr(pointer);
  cs_program_free(program);
}

// NULL if it has been freed, or saved and read back.
static cs_program *program_of(SEXP args) {
  SEXP pointer = cs_arg(args, "program");
  cs_require_agreement(TYPEOF(pointer) == EXTPTRSXP);
  return R_ExternalPtrAddr(pointer);
}

CS_ENTRY(finish_recording) {
  cs_require_agreement(cs_recorder() != NULL);
  SEXP pointer = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizerEx(pointer, finalize, FALSE);
  cs_program *program;
  cs_check(cs_finish_recording((int)cs_arg_count(args, "carried"), &program));
  R_SetExternalPtrAddr(pointer, program);
  UNPROTECT(1);
  return pointer;
}

CS_ENTRY(free_program) {
  const cs_program *program = program_of(args);
  if (program && !program->is_running) finalize(cs_arg(args, "program"));
  return R_NilValue;
}

CS_ENTRY(park_program) {
  cs_program *program = program_of(args);
  if (program && !program->is_running) cs_park(program);
  return R_NilValue;
}

// NULL unless the program can run on the device in use.
CS_ENTRY(describe_program) {
  const cs_program *program = program_of(args);
  if (!program || program->device != cs_current()) return R_NilValue;
  SEXP result = PROTECT(CS_NEW_LIST("commands", "bytes"));
  SET_VECTOR_ELT(result, 0, Rf_ScalarInteger(program->command_count));
  SET_VECTOR_ELT(result, 1, Rf_ScalarReal((double)program->bytes));
  UNPROTECT(1);
  return result;
}

static const cs_array *read_inputs(SEXP given, int count) {
  cs_require_agreement(Rf_length(given) == count);
  cs_array memory;
  cs_check(cs_host_scratch(CS_U8, sizeof(cs_array), count + 1, &memory));
  cs_array *inputs = memory.data.raw;
  for (int i = 0; i < count; i++) {
    inputs[i] = cs_array_of(VECTOR_ELT(given, i));
    inputs[i] = cs_reshape(inputs[i], cs_length(inputs[i]), 1);
  }
  return inputs;
}

// See run_program() in R/record.R.
CS_ENTRY(run_program) {
  cs_program *program = program_of(args);
  SEXP shapes = cs_arg(args, "shapes");
  cs_require_agreement(program && program->device == cs_current() &&
                       Rf_length(shapes) == program->output_count);
  cs_replay_job job = {.inputs = read_inputs(cs_arg(args, "inputs"), program->input_count),
                       .steps = cs_arg_count(args, "steps"),
                       .every = cs_arg_count(args, "every"),
                       .stop_flag = (int)cs_arg_count(args, "stop_flag") - 1,
                       .draw_keys = cs_draw_keys};
  cs_require_agreement(job.every > 0 && (job.steps == 1 || program->carried > 0));
  cs_array memory;
  cs_check(cs_host_scratch(CS_U8, sizeof(cs_value *), program->output_count + 1, &memory));
  cs_replay_result run = {.outputs = memory.data.raw};
  cs_check(cs_run_program(program, &job, &run));

  SEXP result =
      PROTECT(CS_NEW_LIST("outputs", "kept", "steps", "failed_flag", "keys_used", "has_stopped"));
  SEXP outputs = SET_VECTOR_ELT(result, 0, Rf_allocVector(VECSXP, program->output_count));
  for (int i = 0; i < program->output_count; i++) {
    SEXP shape = VECTOR_ELT(shapes, i);
    SET_VECTOR_ELT(outputs, i,
                   cs_wrap_shaped(run.outputs[i], cs_arg_flag(shape, "is_logical"), shape));
  }
  if (program->kept)
    SET_VECTOR_ELT(result, 1,
                   cs_wrap(run.kept, cs_arg_flag(args, "keeps_logicals"),
                           cs_new_dim(run.kept_count, program->kept_rows.rows)));
  SET_VECTOR_ELT(result, 2, Rf_ScalarReal((double)run.steps));
  SET_VECTOR_ELT(result, 3, Rf_ScalarInteger(run.failed_flag + 1));
  if (run.keys_used < run.keys_drawn)
    SET_VECTOR_ELT(result, 4, Rf_ScalarReal((double)run.keys_used));
  SET_VECTOR_ELT(result, 5, Rf_ScalarLogical(run.has_stopped));
  UNPROTECT(1);
  return result;
}

// Moves R's generator on by `count` keys.
CS_ENTRY(skip_keys) {
  int64_t keys[4096];
  for (int64_t left = cs_arg_count(args, "count"); left > 0; left -= 4096)
    cs_draw_keys(keys, cs_min(left, 4096));
  return R_NilValue;
}

// Are two lists' elements the same objects, or equal plain vectors? It downloads nothing.
CS_ENTRY(same_objects) {
  SEXP a = cs_arg(args, "a"), b = cs_arg(args, "b");
  bool same = TYPEOF(a) == VECSXP && TYPEOF(b) == VECSXP && Rf_xlength(a) == Rf_xlength(b);
  for (R_xlen_t i = 0; same && i < Rf_xlength(a); i++) {
    SEXP x = VECTOR_ELT(a, i), y = VECTOR_ELT(b, i);
    bool by_value = Rf_isVectorAtomic(x) || Rf_inherits(x, "step_constants");
    same = x == y || (by_value && !cs_value_held(x) && !cs_value_held(y) &&
                      R_compute_identical(x, y, IDENT_NUM_AS_BITS | IDENT_NA_AS_BITS));
  }
  return Rf_ScalarLogical(same);
}
