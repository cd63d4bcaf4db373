#include "core/random.h"

#include "core/host.h"
#include "core/scope.h"
#include "core/transfer.h"

static cs_status read_parameter(cs_device *device, cs_array x, cs_parameter *parameter) {
  *parameter = (cs_parameter){.length = cs_length(x), .value = NAN};
  if (parameter->length == 0) return CS_OK;
  if (parameter->length == 1)
    return cs_copy(device, cs_host_array(&parameter->value, CS_F64, 1, 1), x);
  CS_TRY(cs_fetch(device, x, x.type, NULL, &x));
  if (x.type == CS_F64) parameter->f64 = x.data.f64;
  if (x.type == CS_F32) parameter->f32 = x.data.f32;
  if (x.type == CS_I32) parameter->i32 = x.data.i32;
  return CS_OK;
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

cs_status cs_draw_all(cs_device *device, cs_family family, uint64_t key, const cs_array *parameters,
                      cs_array out, cs_draw_flags *flags) {
  cs_scope scope = cs_scope_open();
  cs_draws draws = {.key = key};
  for (int i = 0; i < CS_MAX_PARAMETERS; i++) {
    CS_TRY(read_parameter(device, parameters[i], &draws.parameter[i]));
    draws.varying |= draws.parameter[i].length > 1;
  }
  int64_t length = cs_length(out), slice = slice_length(device, family, out.type);
  *flags = (cs_draw_flags){0};
  cs_array raised = {0}, fetched = cs_host_array(flags, CS_I32, sizeof *flags / sizeof(int32_t), 1);
  if (needs_flags(&draws, out.type))
    CS_TRY(cs_scratch_zeros(device, CS_I32, fetched.rows, 1, &raised));
  else if (length > 0)
    flags->invalid = isnan(cs_is_direct(family) ? cs_shift_and_scale(family, &draws, 0).first
                                                : cs_draw(family, &draws, 0)) != 0;

  for (; draws.first < length; draws.first = draws.end) {
    draws.end = cs_min(length, draws.first + slice);
    CS_TRY(CS_OPS(device, random)->draw(device, family, &draws, out, raised));
    if (draws.end == length) break;
    CS_TRY(cs_synchronize(device));
    CS_TRY(cs_progress((double)draws.end / (double)length));
  }
  if (raised.data.raw) CS_TRY(cs_copy(device, fetched, raised));
  cs_scope_close(scope);
  return CS_OK;
}
