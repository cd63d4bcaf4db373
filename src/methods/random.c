#include "core/random.h"

#include "core/host.h"
#include "core/recorder.h"
#include "core/scope.h"
#include "core/transfer.h"

static cs_parameter parameter_in(cs_array x, double otherwise) {
  return (cs_parameter){.f64 = x.type == CS_F64 ? x.data.f64 : NULL,
                        .f32 = x.type == CS_F32 ? x.data.f32 : NULL,
                        .i32 = x.type == CS_I32 ? x.data.i32 : NULL,
                        .length = cs_length(x),
                        .value = otherwise};
}

// Leaves `x` on the device, or else empty with its one element, if any, in `value`.
static cs_status read_parameter(cs_device *device, cs_array *x, double *value) {
  cs_array given = *x;
  *value = NAN;
  if (cs_length(given) > 1 || (cs_is_recorder(device) && !given.on_host))
    return cs_fetch(device, given, given.type, NULL, x);
  *x = (cs_array){0};
  return cs_length(given) ? cs_copy(device, cs_host_array(value, CS_F64, 1, 1), given) : CS_OK;
}

static int64_t slice_length(const cs_device *device, cs_family family, cs_type type) {
  enum { DIRECT_COST = 512, REJECTION_COST = 32 * DIRECT_COST };
  if (cs_is_direct(family)) return (int64_t)cs_threaded_slice_work(device, type) / DIRECT_COST;
  return (int64_t)cs_threaded_slice_work(device, CS_F64) / REJECTION_COST;
}

// With single numbers as parameters, one draw on the host tells what all would, and the call need
// not wait for the device. A count can only overflow if its mean or size is near 2^31.
static bool needs_flags(const cs_draws *draws, cs_type type) {
  return draws->varying || (type == CS_I32 && draws->parameter[0].value > 2e9);
}

static cs_status draw_in_slices(cs_device *device, cs_family family, cs_draws draws, cs_array out,
                                cs_array raised) {
  int64_t length = cs_length(out), slice = slice_length(device, family, out.type);
  for (; draws.first < length; draws.first = draws.end) {
    if (draws.first > 0 && !device->is_capturing) {
      CS_TRY(cs_synchronize(device));
      CS_TRY(cs_progress(draws.key_at ? -1 : (double)draws.first / (double)length));
    }
    draws.end = cs_min(length, draws.first + slice);
    CS_TRY(CS_OPS(device, random)->draw(device, family, &draws, out, raised));
  }
  return CS_OK;
}

// A command's arrays are the result, the key and the parameters. Its options are the parameters
// that are single numbers, and then the family.
static cs_draws draws_of(const cs_command *command) {
  cs_draws draws = {.key_at = command->arrays[1].data.i64};
  for (int i = 0; i < CS_MAX_PARAMETERS; i++) {
    draws.parameter[i] = parameter_in(command->arrays[2 + i], command->options[i]);
    draws.varying |= draws.parameter[i].length > 0;
  }
  return draws;
}

static cs_status read_parameters(cs_device *device, const cs_array *parameters,
                                 cs_command *command) {
  for (int i = 0; i < CS_MAX_PARAMETERS; i++) {
    command->arrays[2 + i] = parameters[i];
    CS_TRY(read_parameter(device, &command->arrays[2 + i], &command->options[i]));
  }
  return CS_OK;
}

cs_status cs_draw_all(cs_device *device, cs_family family, uint64_t key, const cs_array *parameters,
                      cs_array out, cs_draw_flags *flags) {
  cs_scope scope = cs_scope_open();
  cs_command command = {0};
  CS_TRY(read_parameters(device, parameters, &command));
  cs_draws draws = draws_of(&command);
  draws.key = key;
  int64_t length = cs_length(out);
  *flags = (cs_draw_flags){0};
  cs_array raised = {0}, fetched = cs_host_array(flags, CS_I32, sizeof *flags / sizeof(int32_t), 1);
  if (needs_flags(&draws, out.type))
    CS_TRY(cs_scratch_zeros(device, CS_I32, fetched.rows, 1, &raised));
  else if (length > 0)
    flags->invalid = isnan(cs_is_direct(family) ? cs_shift_and_scale(family, &draws, 0).first
                                                : cs_draw(family, &draws, 0)) != 0;

  CS_TRY(draw_in_slices(device, family, draws, out, raised));
  if (raised.data.raw) CS_TRY(cs_copy(device, fetched, raised));
  cs_scope_close(scope);
  return CS_OK;
}

static cs_status run_draws(cs_device *device, const cs_command *command) {
  return draw_in_slices(device, (cs_family)command->options[CS_MAX_PARAMETERS], draws_of(command),
                        command->arrays[0], (cs_array){0});
}

// As a pass, which can join others. Each element then costs a whole group's work, so this pays only
// where launches are the cost.
static cs_status record_as_pass(cs_device *recorder, cs_family family, const cs_command *command) {
  cs_draws draws = draws_of(command);
  cs_pair line = cs_shift_and_scale(family, &draws, 0);
  cs_node nodes[] = {{.op = CS_OP_INPUT},
                     {.op = CS_OP_NUMBER, .index = 0},
                     {.op = CS_OP_NUMBER, .index = 1},
                     {.op = CS_OP_multiply, .operands = {2, 0}},
                     {.op = CS_OP_add, .operands = {1, 3}}};
  cs_pass pass = cs_pass_over(command->arrays[0]);
  pass.expression.nodes = nodes, pass.expression.node_count = 5;
  pass.expression.numbers = (double[]){line.first, line.second}, pass.expression.number_count = 2;
  pass.expression.outputs = (int[]){4};
  pass.inputs[0] = (cs_pass_input){
      .array = command->arrays[1], .each = 1, .is_drawn = true, .family = (int)family};
  return cs_pass_store(recorder, &pass, command->arrays);
}

cs_status cs_record_draws(cs_device *recorder, cs_family family, const cs_array *parameters,
                          cs_array out) {
  cs_command command = {run_draws, {out}, .writes = 1, .options[CS_MAX_PARAMETERS] = family};
  CS_TRY(cs_record_key(&command.arrays[1]));
  CS_TRY(read_parameters(recorder, parameters, &command));
  if (cs_length(out) == 0) return CS_OK;
  bool is_small = !cs_is_cpu(recorder->target) && cs_length(out) <= 1 << 18;
  if (is_small && cs_is_direct(family) && !draws_of(&command).varying)
    return record_as_pass(recorder, family, &command);
  return cs_record(&command);
}
