// Entries that extend the graph of pending values, with R's rules for types and attributes.
#include "core/pending.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/attributes.h"
#include "glue/expression.h"

#include <stdio.h>

static bool is_array(SEXP x) { return cs_value_held(x) || Rf_inherits(x, "gpu_array"); }

// Plain operands adopt the precision of the arrays, and single with double gives double.
static cs_type precision_of(SEXP operands) {
  bool single = false;
  for (int i = 0; i < Rf_length(operands); i++) {
    SEXP x = VECTOR_ELT(operands, i);
    const cs_value *value = cs_value_held(x);
    if (TYPEOF(x) != REALSXP || !is_array(x) || (value && value->is_plain)) continue;
    if (cs_type_of(x) == CS_F64) return CS_F64;
    single = true;
  }
  return single ? CS_F32 : CS_F64;
}

static bool has_integer_arithmetic(const cs_expression *expression) {
  for (int i = 0; i < expression->node_count; i++)
    if (expression->nodes[i].op == CS_OP_integer) return true;
  return false;
}

// Only double holds every integer. Logic is exact in either, so it follows its operands, and a test
// such as `x > 0 & x < 1` stays in the pass of `x`.
static cs_type arithmetic_of(SEXP operands, const cs_expression *expression, SEXPTYPE result,
                             cs_type precision) {
  if (result == INTSXP || has_integer_arithmetic(expression)) return CS_F64;
  cs_type inherited = precision;
  for (int i = 0; i < Rf_length(operands); i++) {
    SEXP x = VECTOR_ELT(operands, i);
    if (TYPEOF(x) != LGLSXP || result != LGLSXP || expression->node_count > 3) return precision;
    cs_value *value = cs_value_held(x);
    if (value && value->pending && !cs_viewer_of(value->pending)) inherited = value->pending->type;
  }
  return inherited;
}

static cs_operand operand_of(cs_device *device, SEXP x, cs_type precision, int64_t each) {
  cs_value *value = cs_value_held(x);
  if (!value && Rf_xlength(x) == 1) return (cs_operand){.number = Rf_asReal(x)};
  if (value && value->device == device) return (cs_operand){.value = value, .each = each};
  if (value || TYPEOF(x) != REALSXP) return (cs_operand){.value = cs_value_of(x), .each = each};
  cs_check(cs_scratch_value(device, precision, Rf_xlength(x), &value));
  cs_check(cs_copy(value->device, value->array, cs_array_of(x)));
  return (cs_operand){.value = value, .each = each};
}

static int64_t recycled_length(SEXP operands) {
  int64_t longest = 0;
  for (int i = 0; i < Rf_length(operands); i++) {
    if (Rf_xlength(VECTOR_ELT(operands, i)) == 0) return 0;
    longest = cs_max(longest, Rf_xlength(VECTOR_ELT(operands, i)));
  }
  return longest;
}

static bool are_bare_numbers(SEXP operands) {
  for (int i = 0; i < Rf_length(operands); i++) {
    SEXP x = VECTOR_ELT(operands, i);
    bool numbers = TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP;
    if (!numbers || (Rf_isObject(x) && !is_array(x))) return false;
  }
  return true;
}

static SEXP triple(SEXP a, SEXP b, SEXP c) {
  SEXP list = Rf_allocVector(VECSXP, 3);
  SET_VECTOR_ELT(list, 0, a);
  SET_VECTOR_ELT(list, 1, b);
  SET_VECTOR_ELT(list, 2, c);
  return list;
}

enum { KEY_TEXT = 256 };

// Adds each element's name, and its type or its value. A key that is too long fills its text.
static void extend_key(char *key, SEXP list, bool by_value) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (int i = 0; i < Rf_length(list); i++) {
    SEXP x = VECTOR_ELT(list, i);
    size_t used = strlen(key);
    snprintf(key + used, KEY_TEXT - used, " %s%c%d",
             names == R_NilValue ? "" : CHAR(STRING_ELT(names, i)), by_value ? '=' : ':',
             by_value ? Rf_asLogical(x) : (int)TYPEOF(x));
  }
}

// The program of a function that the compiler knows, compiled once for each kind of call.
static SEXP known_program(SEXP name, SEXP operands, SEXP flags) {
  static SEXP programs;
  if (!programs) R_PreserveObject(programs = R_NewEnv(R_EmptyEnv, TRUE, 64));
  char key[KEY_TEXT];
  snprintf(key, sizeof key, "%s", CHAR(STRING_ELT(name, 0)));
  extend_key(key, operands, false);
  extend_key(key, flags, true);
  SEXP symbol = Rf_install(key);
  if (R_existsVarInFrame(programs, symbol)) return Rf_eval(symbol, programs);
  SEXP program = PROTECT(cs_call_r("compile_known", triple(name, operands, flags)));
  if (strlen(key) < KEY_TEXT - 1) Rf_defineVar(symbol, program, programs);
  UNPROTECT(1);
  return program;
}

// The arguments of elementwise() in R/array-elementwise.R.
typedef struct {
  SEXP operands, like;
  const int *named;
  int named_count;
  bool keep_all;
  int64_t length, each;
} application;

static SEXPTYPE result_type(SEXP program, int output) {
  SEXP types = cs_arg(program, "types");
  if (!Rf_isString(types) || output >= Rf_length(types))
    cs_abort(CS_ERROR_INTERNAL, "An expression has no type for an output.");
  return Rf_str2type(CHAR(STRING_ELT(types, output)));
}

// Several results are computed at once, since a pending value has only one.
static SEXP all_results(SEXP program, cs_value *value, cs_type precision, application call) {
  int count = value->pending->expression.output_count;
  cs_type types[CS_MAX_OUTPUTS];
  cs_value *results[CS_MAX_OUTPUTS];
  for (int k = 0; k < count; k++)
    types[k] = result_type(program, k) == REALSXP ? precision : CS_I32;
  cs_check(cs_pending_results(value, types, results));
  SEXP list = PROTECT(Rf_allocVector(VECSXP, count));
  for (int k = 0; k < count; k++) {
    bool logical = result_type(program, k) == LGLSXP;
    SET_VECTOR_ELT(list, k, cs_wrap_like(results[k], logical, call.like, call.keep_all));
  }
  UNPROTECT(1);
  return list;
}

static SEXP apply(SEXP program, application call) {
  cs_expression expression = cs_expression_of(program);
  if (Rf_length(call.operands) != expression.input_count)
    cs_abort(CS_ERROR_INTERNAL, "An expression has the wrong number of operands.");
  SEXPTYPE type = result_type(program, 0);
  for (int k = 1; k < expression.output_count; k++)
    if (type != INTSXP && result_type(program, k) != LGLSXP) type = result_type(program, k);
  cs_type precision = precision_of(call.operands);

  cs_device *device = cs_current();
  cs_array memory;
  cs_check(cs_host_scratch(CS_U8, sizeof(cs_operand), expression.input_count, &memory));
  cs_operand *operands = memory.data.raw;
  for (int i = 0; i < expression.input_count; i++) {
    operands[i] = operand_of(device, VECTOR_ELT(call.operands, i), precision, call.each);
    bool named = i < call.named_count && call.named[i];
    if (named && operands[i].value && cs_value_is_costly(operands[i].value))
      cs_value_keep(operands[i].value);
  }
  cs_value *value;
  cs_check(cs_pending_value(device, &expression, operands,
                            arithmetic_of(call.operands, &expression, type, precision),
                            type == REALSXP ? precision : CS_I32, call.length, &value));
  if (expression.output_count > 1) return all_results(program, value, precision, call);
  return cs_wrap_like(value, type == LGLSXP, call.like, call.keep_all);
}

CS_ENTRY(elementwise) {
  SEXP f = cs_arg(args, "f"), operands = cs_arg(args, "operands"), named = cs_arg(args, "named");
  if (!are_bare_numbers(operands)) return R_NilValue;
  application call = {.operands = operands,
                      .like = cs_arg(args, "like"),
                      .named = Rf_isLogical(named) ? LOGICAL(named) : NULL,
                      .named_count = Rf_isLogical(named) ? Rf_length(named) : 0,
                      .keep_all = cs_arg_flag(args, "keep_all"),
                      .length = recycled_length(operands),
                      .each = cs_max(1, cs_arg_count(args, "each"))};
  if (call.length > 0 && cs_arg(args, "length") != R_NilValue)
    call.length = cs_arg_count(args, "length");
  SEXP program = Rf_isString(f) ? known_program(f, operands, cs_arg(args, "flags")) : f;
  SEXP result = apply(PROTECT(program), call);
  UNPROTECT(1);
  return result;
}

// Does each length divide the longest, and do the longest arrays have the same dimensions?
CS_ENTRY(recycle_evenly) {
  SEXP operands = cs_arg(args, "operands"), shape = R_NilValue;
  int64_t longest = 0;
  for (int i = 0; i < Rf_length(operands); i++)
    longest = cs_max(longest, Rf_xlength(VECTOR_ELT(operands, i)));
  bool even = true;
  for (int i = 0; even && i < Rf_length(operands); i++) {
    SEXP x = VECTOR_ELT(operands, i), dim = Rf_getAttrib(x, R_DimSymbol);
    even = Rf_xlength(x) > 0 && longest % Rf_xlength(x) == 0;
    if (Rf_xlength(x) < longest || dim == R_NilValue) continue;
    even = even && (shape == R_NilValue || R_compute_identical(shape, dim, 0));
    shape = dim;
  }
  return Rf_ScalarLogical(even);
}

static bool plainly_conform(SEXP a, SEXP b) {
  SEXP dim_a = Rf_getAttrib(a, R_DimSymbol), dim_b = Rf_getAttrib(b, R_DimSymbol);
  if (dim_a != R_NilValue && dim_b != R_NilValue) return R_compute_identical(dim_a, dim_b, 0);
  return Rf_xlength(a) == Rf_xlength(b) || Rf_xlength(a) == 1 || Rf_xlength(b) == 1;
}

// An operator, or a function of one argument. These are called in tight loops, so R code runs only
// for what is unusual. `code` is a call whose arguments are what the user wrote for the operands.
CS_ENTRY(operate) {
  SEXP name = cs_arg(args, "name"), operands = cs_arg(args, "operands");
  bool binary = Rf_length(operands) == 2;
  int named[2];
  for (int i = 0; i <= binary; i++) {
    named[i] = Rf_isSymbol(CAR(Rf_nthcdr(cs_arg(args, "code"), i + 1)));
    if (VECTOR_ELT(operands, i) == R_NilValue)
      SET_VECTOR_ELT(operands, i, Rf_allocVector(LGLSXP, 0));
  }
  if (!are_bare_numbers(operands))
    return cs_call_r("operate_on_host", triple(name, operands, R_NilValue));
  if (binary && !plainly_conform(VECTOR_ELT(operands, 0), VECTOR_ELT(operands, 1)))
    cs_call_r("check_recycling", operands);
  SEXP program = PROTECT(known_program(name, operands, R_NilValue));
  SEXPTYPE type = result_type(program, 0);
  application call = {.operands = operands,
                      .like = operands,
                      .named = named,
                      .named_count = 1 + binary,
                      .keep_all = type != LGLSXP,
                      .length = recycled_length(operands),
                      .each = 1};
  SEXP result = PROTECT(apply(program, call));
  if (binary && type == INTSXP && !cs_recorder_in_use())
    cs_call_r("watch_overflow", triple(name, operands, result));
  UNPROTECT(2);
  return result;
}
