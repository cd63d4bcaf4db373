// Entries for complex arrays and their transforms. Each that makes an array takes its `precision`
// and the list of its `attributes`.
#include "core/fft.h"
#include "core/recorder.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/complex_altrep.h"

// The pairs of the complex `x`: on the current device if they are there, else on the host.
static cs_array pairs_of(SEXP x) {
  cs_value *pairs = cs_pairs_held(x);
  if (pairs && pairs->device == cs_current()) return pairs->array;
  if (pairs && cs_recorder_in_use() && pairs->device == cs_current()->target) {
    cs_check(cs_record_constant(pairs, &pairs));
    return pairs->array;
  }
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

// A command has its operands in the arrays after the result. For each, three options say whether it
// is complex, and give its parts if it is one plain number. The last option is the operation.
static void add_operand(SEXP args, int i, cs_command *command) {
  const char *name = i == 0 ? "a" : "b";
  SEXP x = cs_arg(args, name);
  double *is = command->options + 3L * i;
  if (Rf_xlength(x) == 1 && !cs_pairs_held(x) && !cs_value_held(x)) {
    Rcomplex number = Rf_asComplex(x);
    is[1] = number.r, is[2] = number.i;
  } else {
    is[0] = TYPEOF(x) == CPLXSXP;
    command->arrays[1 + i] = reals_of(args, name, command->arrays[0].type);
  }
}

static cs_complex_operand operand_of(const cs_command *command, int i) {
  cs_array x = command->arrays[1 + i];
  const double *is = command->options + 3L * i;
  return (cs_complex_operand){x.data.raw, cs_length(x) / (is[0] != 0 ? 2 : 1), is[1], is[2],
                              is[0] != 0};
}

static cs_status run_apply(cs_device *device, const cs_command *command) {
  cs_complex_op op = (cs_complex_op)command->options[6];
  cs_complex_operands operands = {operand_of(command, 0), operand_of(command, 1)};
  cs_array to = command->arrays[0];
  int64_t length = cs_length(to) / (cs_gives_reals(op) ? 1 : 2);
  return CS_OPS(device, complex)->apply(device, op, &operands, length, to);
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
    cs_command command = {run_apply, {result->array}, .writes = 1, .options[6] = op};
    for (int i = 0; i < 2; i++) add_operand(args, i, &command);
    cs_check(cs_submit(result->device, &command));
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

// A command's options are the extents, the batch, and whether it is the inverse.
static cs_status run_transform(cs_device *device, const cs_command *command) {
  const double *is = command->options;
  cs_fft_shape shape = {{(int64_t)is[0], (int64_t)is[1], (int64_t)is[2]}, (int64_t)is[3]};
  return CS_OPS(device, fft)
      ->transform(device, command->arrays[0], command->arrays[1], shape, is[4] != 0);
}

// Transforms each block of `extents` in `x`. A graph cannot hold it, since cuFFT's plan may be
// dropped before the graph is. The CPU gives NULL outside a recording, since R's own is faster.
CS_ENTRY(fft) {
  if (cs_is_cpu(cs_current())) return R_NilValue;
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
  cs_command command = {run_transform,
                        {result->array, reals_of(args, "x", result->array.type)},
                        .writes = 1,
                        .waits = true,
                        .options = {[3] = (double)shape.batch, cs_arg_flag(args, "inverse")}};
  for (int i = 0; i < CS_MAX_FFT_RANK; i++) command.options[i] = (double)shape.extents[i];
  cs_check(cs_submit(result->device, &command));
  return cs_wrap_complex(result, cs_arg(args, "attributes"));
}
