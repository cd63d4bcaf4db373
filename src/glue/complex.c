// Entries for complex arrays and their transforms. Each that makes an array takes its `precision`
// and the list of its `attributes`.
#include "core/fft.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/complex_altrep.h"

// The pairs of the complex `x`: on the current device if they are there, else on the host.
static cs_array pairs_of(SEXP x) {
  cs_value *pairs = cs_pairs_held(x);
  if (pairs && pairs->device == cs_current()) return pairs->array;
  return cs_host_array(DATAPTR_RO(x), CS_F64, 2 * Rf_xlength(x), 1);
}

// A real or complex argument, packed on the current device as `type`. Do not write to it.
static cs_array reals_of(SEXP args, const char *name, cs_type type) {
  SEXP x = cs_arg(args, name);
  if (TYPEOF(x) != CPLXSXP) return cs_arg_on_device(args, name, type);
  cs_array array = pairs_of(x);
  cs_check(cs_fetch(cs_current(), array, type, NULL, &array));
  return array;
}

static cs_complex_operand operand_of(SEXP args, const char *name, cs_type type) {
  SEXP x = cs_arg(args, name);
  if (Rf_xlength(x) == 1 && !cs_pairs_held(x) && !cs_value_held(x)) {
    Rcomplex number = Rf_asComplex(x);
    return (cs_complex_operand){.re = number.r, .im = number.i};
  }
  return (cs_complex_operand){.data = reals_of(args, name, type).data.raw,
                              .length = Rf_xlength(x),
                              .is_complex = TYPEOF(x) == CPLXSXP};
}

static cs_value *new_reals(SEXP args, int64_t length) {
  cs_value *value;
  cs_check(cs_scratch_value(cs_current(), cs_arg_precision(args, "precision"), length, &value));
  return value;
}

// In the order of cs_complex_op.
static const char *const operations[] = {"+",    "-",  "*",  "/",   "join", "negate", "exp",
                                         "Conj", "Re", "Im", "Mod", "Arg",  NULL};

// A real result has no attributes.
CS_ENTRY(complex_apply) {
  cs_complex_op op = (cs_complex_op)cs_arg_choice(args, "operation", operations);
  int64_t a = Rf_xlength(cs_arg(args, "a")), b = Rf_xlength(cs_arg(args, "b"));
  int64_t length = a == 0 || b == 0 ? 0 : cs_max(a, b);
  cs_value *result = new_reals(args, cs_gives_reals(op) ? length : 2 * length);
  if (length > 0) {
    cs_device *device = result->device;
    cs_complex_operands operands = {operand_of(args, "a", result->array.type),
                                    operand_of(args, "b", result->array.type)};
    cs_check(CS_OPS(device, complex)->apply(device, op, &operands, length, result->array));
  }
  return cs_gives_reals(op) ? cs_wrap(result, false, R_NilValue)
                            : cs_wrap_complex(result, cs_arg(args, "attributes"));
}

// The complex `x`, or its pairs, as a complex array on the current device. It copies nothing that
// is there in that precision.
CS_ENTRY(complex_array) {
  SEXP x = cs_arg(args, "x");
  if (TYPEOF(x) == REALSXP) {
    cs_value *given = cs_value_of(x);
    cs_check(cs_value_force(given));
    return cs_wrap_complex(given, cs_arg(args, "attributes"));
  }
  cs_value *pairs = cs_pairs_held(x);
  cs_type type = cs_arg_precision(args, "precision");
  if (!pairs || pairs->device != cs_current() || pairs->array.type != type) {
    cs_array from = pairs_of(x);
    pairs = new_reals(args, from.rows);
    cs_check(cs_copy(pairs->device, pairs->array, from));
  }
  return cs_wrap_complex(pairs, cs_arg(args, "attributes"));
}

// The real array of the pairs that `x` holds, or NULL.
CS_ENTRY(complex_pairs) {
  cs_value *pairs = cs_pairs_held(cs_arg(args, "x"));
  return pairs ? cs_wrap(pairs, false, R_NilValue) : R_NilValue;
}

// The elements of `x` as a fresh plain vector.
CS_ENTRY(complex_download) {
  SEXP x = cs_arg(args, "x");
  if (cs_pairs_held(x) && !DATAPTR_OR_NULL(x) && cs_arg_flag(args, "asked"))
    return cs_download_complex(x);
  const Rcomplex *from = DATAPTR_RO(x);
  SEXP plain = Rf_allocVector(CPLXSXP, Rf_xlength(x));
  if (Rf_xlength(x) > 0) memcpy(COMPLEX(plain), from, (size_t)Rf_xlength(x) * sizeof *from);
  return plain;
}

// Transforms each block of `extents` in `x`. It gives NULL where the back end leaves that to R.
CS_ENTRY(fft) {
  cs_device *device = cs_current();
  if (!CS_OPS(device, fft)->transform) return R_NilValue;
  cs_array extents = cs_arg_on_host(args, "extents", CS_I64);
  cs_require_agreement(extents.rows >= 1 && extents.rows <= CS_MAX_FFT_RANK);
  cs_fft_shape shape = {{1, 1, 1}, 1};
  for (int i = 0; i < extents.rows; i++) {
    shape.extents[i] = extents.data.i64[i];
    cs_require_agreement(shape.extents[i] > 1);
  }
  int64_t length = Rf_xlength(cs_arg(args, "x"));
  shape.batch = length / cs_fft_length(shape);
  cs_require_agreement(length > 0 && length == cs_fft_length(shape));
  cs_value *result = new_reals(args, 2 * length);
  cs_check(CS_OPS(device, fft)
               ->transform(device, result->array, reals_of(args, "x", result->array.type), shape,
                           cs_arg_flag(args, "inverse")));
  return cs_wrap_complex(result, cs_arg(args, "attributes"));
}
