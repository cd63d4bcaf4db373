#include "core/pass.h"

#include "core/host.h"
#include "core/recorder.h"

// What moving one element costs, in additions; and a count that keeps slices aligned.
enum { MOVE_COST = 8, SLICE_UNIT = 1 << 16 };

cs_pass cs_pass_over(cs_array x) {
  static cs_node input = {.op = CS_OP_INPUT};
  static int output = 0;
  return (cs_pass){.expression = {.node_count = 1,
                                  .input_count = 1,
                                  .output_count = 1,
                                  .slot_count = 1,
                                  .nodes = &input,
                                  .outputs = &output},
                   .type = x.type == CS_F32 ? CS_F32 : CS_F64,
                   .length = cs_length(x),
                   .inputs = {{.array = cs_reshape(x, cs_length(x), 1), .each = 1}}};
}

int64_t cs_pass_slice(cs_device *device, const cs_pass *pass) {
  int cost = cs_expression_cost(&pass->expression) + MOVE_COST * (pass->expression.input_count + 1);
  return cs_round_up((int64_t)cs_slice_work(device, pass->type) / CS_ADDITION_COST / cost,
                     SLICE_UNIT);
}

cs_status cs_pass_store(cs_device *device, const cs_pass *pass, const cs_array *to) {
  if (cs_is_recorder(device)) {
    cs_command command = cs_store_command(pass, to);
    return pass->length ? cs_record(&command) : CS_OK;
  }
  int64_t slice = cs_pass_slice(device, pass);
  for (int64_t first = 0; first < pass->length; first += slice) {
    if (first > 0) CS_TRY(cs_end_slice(device));
    int64_t end = cs_min(pass->length, first + slice);
    CS_TRY(CS_OPS(device, pass)->store(device, pass, first, end, to));
  }
  return CS_OK;
}

cs_status cs_pass_reduce(cs_device *device, const cs_pass *pass, cs_reduction kind,
                         cs_total *total) {
  int64_t slice = cs_pass_slice(device, pass);
  *total = cs_total_empty(kind);
  for (int64_t first = 0; first < pass->length; first += slice) {
    if (first > 0) CS_TRY(cs_poll());
    int64_t end = cs_min(pass->length, first + slice);
    CS_TRY(CS_OPS(device, pass)->reduce(device, pass, first, end, kind, total));
  }
  return CS_OK;
}
