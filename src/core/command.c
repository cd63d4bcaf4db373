#include "core/command.h"

#include "core/recorder.h"
#include "core/transfer.h"

#include <stdlib.h>

cs_status cs_submit(cs_device *device, const cs_command *command) {
  return cs_is_recorder(device) ? cs_record(command) : command->run(device, command);
}

int cs_command_uses(cs_command *command, cs_array **uses) {
  int count = 0;
  for (int i = 0; i < CS_COMMAND_ARRAYS; i++)
    if (command->arrays[i].data.raw) uses[count++] = &command->arrays[i];
  for (int i = 0; command->pass && i < command->pass->expression.input_count; i++) {
    cs_pass_input *input = &command->pass->inputs[i];
    uses[count++] = &input->array;
    if (input->index.data.raw) uses[count++] = &input->index;
  }
  return count;
}

cs_pass *cs_pass_copy(const cs_pass *pass) {
  cs_pass *copy = malloc(sizeof *copy + cs_expression_bytes(&pass->expression));
  if (!copy) return NULL;
  *copy = *pass;
  copy->expression = cs_expression_copy(&pass->expression, (cs_pointer){copy + 1});
  return copy;
}

static cs_status run_store(cs_device *device, const cs_command *command) {
  return cs_pass_store(device, command->pass, command->arrays);
}

cs_command cs_store_command(const cs_pass *pass, const cs_array *to) {
  cs_command command = {.run = run_store,
                        .writes = pass->expression.output_count,
                        .kind = CS_COMMAND_STORE,
                        .pass = (cs_pass *)pass};
  for (int k = 0; k < command.writes; k++) command.arrays[k] = cs_reshape(to[k], pass->length, 1);
  return command;
}

// A program's plan may give both sides the same memory.
static cs_status run_copy(cs_device *device, const cs_command *command) {
  cs_array to = command->arrays[0], from = command->arrays[1];
  return to.data.raw == from.data.raw ? CS_OK : cs_copy(device, to, from);
}

cs_command cs_copy_command(cs_array to, cs_array from) {
  return (cs_command){run_copy, {to, from}, .writes = 1, .kind = CS_COMMAND_COPY};
}
