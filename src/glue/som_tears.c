// Entries for mending a self-organising map. They take and give plain vectors.
#include "methods/som_tears.h"

#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/results.h"

static cs_array writable_column(SEXP args, const char *name) {
  cs_array x = cs_arg_on_host(args, name, CS_F64);
  cs_check(cs_clone(cs_cpu_device(), cs_reshape(x, cs_length(x), 1), CS_F64, &x));
  return x;
}

static SEXP column_to_r(cs_array x) {
  cs_array out;
  SEXP result = cs_new_vector(REALSXP, x.rows, &out);
  if (x.rows > 0) memcpy(out.data.raw, x.data.raw, (size_t)cs_bytes(x));
  return result;
}

CS_ENTRY(merge_tears) {
  cs_array pairs = writable_column(args, "pair"), weights = writable_column(args, "weight");
  cs_require_agreement(pairs.rows == weights.rows);
  cs_check(cs_merge_tears(&pairs, &weights));
  SEXP result = PROTECT(CS_NEW_LIST("pair", "weight"));
  SET_VECTOR_ELT(result, 0, column_to_r(pairs));
  SET_VECTOR_ELT(result, 1, column_to_r(weights));
  UNPROTECT(1);
  return result;
}

static const int32_t *arg_units(SEXP args, const char *name, int64_t count, int64_t most) {
  cs_array units = cs_arg_on_host(args, name, CS_I32);
  cs_require_agreement(cs_length(units) == count);
  bool are_valid = true;
  for (int64_t i = 0; i < count; i++)
    are_valid &= units.data.i32[i] >= 1 && units.data.i32[i] <= most;
  cs_require_agreement(are_valid);
  return units.data.i32;
}

CS_ENTRY(sum_links) {
  cs_array from = cs_arg_on_host(args, "from", CS_F64), to = cs_arg_on_host(args, "to", CS_F64);
  cs_array strengths = cs_arg_on_host(args, "strength", CS_F64), out;
  cs_require_agreement(from.cols == to.cols);
  int64_t count = cs_length(strengths);
  cs_links links = {count, arg_units(args, "unit", count, from.rows),
                    arg_units(args, "goal", count, to.rows), strengths.data.f64};
  SEXP result = cs_new_matrix(REALSXP, from.rows, from.cols, &out);
  cs_sum_links(links, from, to, out);
  return result;
}
