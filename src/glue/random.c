#include "core/random.h"

#include "core/scope.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/results.h"

static const char *const families[] = {"uniform", "normal",   "exponential",      "gamma",
                                       "poisson", "binomial", "truncated_normal", "beta",
                                       "t",       "index",    "weighted_index",   NULL};

// A NULL `precision` asks for integers, which become doubles if one is too large, as in rpois().
CS_ENTRY(draw) {
  cs_family family = (cs_family)cs_arg_choice(args, "family", families);
  cs_type type =
      cs_arg(args, "precision") == R_NilValue ? CS_I32 : cs_arg_precision(args, "precision");
  SEXP given = cs_arg(args, "parameters");
  cs_array parameters[CS_MAX_PARAMETERS];
  for (int i = 0; i < CS_MAX_PARAMETERS; i++)
    parameters[i] = cs_array_of(i < Rf_length(given) ? VECTOR_ELT(given, i) : R_NilValue);

  cs_device *device = cs_current();
  int64_t length = cs_arg_count(args, "n");
  cs_value *value;
  cs_draw_flags flags = {0};
  if (cs_is_recorder(device)) {
    cs_check(cs_scratch_value(device, type, length, &value));
    cs_check(cs_record_draws(device, family, parameters, value->array));
  } else {
    uint64_t key = cs_draw_key();
    cs_scope scope = cs_scope_open();
    do {
      cs_scope_close(scope);
      cs_check(cs_scratch_value(device, type, length, &value));
      cs_check(cs_draw_all(device, family, key, parameters, value->array, &flags));
      type = CS_F64;
    } while (flags.too_large);
  }

  SEXP result = PROTECT(CS_NEW_LIST("draws", "invalid"));
  SET_VECTOR_ELT(result, 0, cs_wrap(value, false, cs_arg(args, "dim")));
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(flags.invalid));
  UNPROTECT(1);
  return result;
}
