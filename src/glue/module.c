// Entries that compile and launch users' own CUDA code.
#include "core/gpu.h"
#include "glue/arguments.h"
#include "glue/device.h"
#include "glue/results.h"

static SEXP new_raw(int64_t length, cs_array *view) {
  SEXP x = Rf_allocVector(RAWSXP, (R_xlen_t)length);
  *view = cs_host_array(RAW(x), CS_U8, length, 1);
  return x;
}

CS_ENTRY(module_compile) {
  const cs_gpu_ops *gpu = cs_require_compiler();
  SEXP options = cs_arg(args, "options"), expressions = cs_arg(args, "expressions");
  cs_module_source source = {cs_arg_string(args, "name"), cs_arg_string(args, "text"),
                             cs_strings_of(options),      cs_strings_of(expressions),
                             Rf_length(options),          Rf_length(expressions)};
  cs_compiled_module module = {.mangled = cs_strings_of(expressions)};
  cs_check(gpu->compile_module(&source, cs_arg_string(args, "architecture"), &module));

  SEXP result = PROTECT(CS_NEW_LIST("log", "ptx", "cubin", "mangled"));
  SET_VECTOR_ELT(result, 0, Rf_mkString(module.log));
  if (module.ptx) {
    cs_array cubin;
    SET_VECTOR_ELT(result, 1, Rf_mkString(module.ptx));
    SET_VECTOR_ELT(result, 2, new_raw(module.cubin.rows, &cubin));
    memcpy(cubin.data.raw, module.cubin.data.raw, (size_t)cubin.rows);
    SEXP mangled = SET_VECTOR_ELT(result, 3, Rf_allocVector(STRSXP, source.expression_count));
    for (int i = 0; i < source.expression_count; i++)
      SET_STRING_ELT(mangled, i, Rf_mkChar(module.mangled[i]));
  }
  UNPROTECT(1);
  return result;
}

// Returns the R object that will hold the argument afterwards, or NULL if it is not wanted.
static SEXP read_argument(SEXP given, cs_module_argument *argument) {
  static const cs_type types[] = {CS_F64, CS_F32, CS_I32, CS_U8};
  *argument = (cs_module_argument){
      .label = cs_arg_string(given, "label"),
      .passing = (cs_passing)cs_arg_choice(given, "passing",
                                           (const char *[]){"value", "read", "write", NULL}),
      .given = cs_arg_array(given, "data"),
      .type = types[cs_arg_choice(given, "storage",
                                  (const char *[]){"double", "single", "integer", "raw", NULL})]};
  if (!cs_arg_flag(given, "returned")) return R_NilValue;
  int64_t length = cs_length(argument->given);
  return argument->type == CS_U8 ? new_raw(length, &argument->result)
                                 : cs_new_gpu_vector(argument->type, length, &argument->result);
}

CS_ENTRY(module_launch) {
  if (!cs_gpu()) return R_NilValue;
  SEXP given = cs_arg(args, "arguments");
  cs_module_argument arguments[CS_MAX_ARGUMENTS];
  cs_module_launch launch = {.image = cs_arg_array(args, "image"),
                             .symbol = cs_arg_string(args, "symbol"),
                             .shared = cs_arg_count(args, "shared"),
                             .arguments = arguments,
                             .argument_count = Rf_length(given)};
  if (launch.argument_count > CS_MAX_ARGUMENTS)
    cs_abort(CS_ERROR_ARGUMENT, "A function may have at most %d parameters.", CS_MAX_ARGUMENTS);
  for (int i = 0; i < 3; i++) {
    launch.grid[i] = (unsigned)INTEGER_ELT(cs_arg(args, "grid"), i);
    launch.block[i] = (unsigned)INTEGER_ELT(cs_arg(args, "block"), i);
  }
  SEXP results = PROTECT(Rf_allocVector(VECSXP, launch.argument_count));
  for (int i = 0; i < launch.argument_count; i++)
    SET_VECTOR_ELT(results, i, read_argument(VECTOR_ELT(given, i), &arguments[i]));
  cs_check(cs_gpu()->launch_module(cs_current(), &launch));
  UNPROTECT(1);
  return results;
}

// Such as "sm_80", or NULL on the CPU.
CS_ENTRY(module_architecture) {
  if (!cs_gpu() || cs_is_cpu(cs_current())) return R_NilValue;
  cs_architecture of_card = cs_gpu()->architecture(cs_current());
  return Rf_mkString(of_card.name);
}
