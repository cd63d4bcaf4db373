#include "core/recorder.h"

#include "core/scope.h"
#include "core/transfer.h"

#include <stdlib.h>

static cs_device recorder;
static cs_program *program;
static int64_t first_id; // of this recording's values

cs_device *cs_recorder(void) { return program ? &recorder : NULL; }

static cs_status outlived(void) {
  return cs_fail(CS_ERROR_ARGUMENT,
                 "This array has no values: it stood in for one while a step was recorded. Return "
                 "what you need from the step, instead of assigning it outside.");
}

cs_status cs_check_stand_in(const cs_value *value) {
  return program && value->id >= first_id ? CS_OK : outlived();
}

cs_status cs_refuse_read(void) {
  return cs_fail(CS_ERROR_RECORDED, "The values of a recorded array are not known yet.");
}

static cs_status out_of_memory(void) {
  return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
}

// A list doubles whenever its count is a power of two.
static bool is_full(int count) { return (count & (count - 1)) == 0; }

static cs_status new_buffer(cs_buffer buffer, int *out) {
  int count = program->buffer_count;
  if (count == CS_MOST_BUFFERS || buffer.bytes >> CS_OFFSET_BITS)
    return cs_fail(CS_ERROR_MEMORY, "The step needs too many arrays, or too large a one.");
  if (is_full(count)) {
    cs_buffer *more = realloc(program->buffers, 2 * (size_t)cs_max(count, 1) * sizeof *more);
    if (!more) return out_of_memory();
    program->buffers = more;
  }
  program->buffers[ *out = program->buffer_count++] = buffer;
  return CS_OK;
}

static cs_array whole_of(int buffer, cs_type type, int64_t length) {
  return (cs_array){cs_place_in(buffer, 0), type, false, length, 1, length};
}

static cs_status new_array(cs_role role, int index, cs_type type, int64_t length, cs_array *out) {
  int buffer;
  CS_TRY(new_buffer((cs_buffer){role, index, .bytes = length * cs_type_size(type)}, &buffer));
  *out = program->buffers[buffer].whole = whole_of(buffer, type, length);
  return CS_OK;
}

static cs_status stand_in_for(cs_array x, cs_value **out) {
  CS_TRY(cs_value_blank(&recorder, x.type, x.rows, out));
  (*out)->array.data = x.data;
  return CS_OK;
}

cs_status cs_record_input(cs_type type, int64_t length, cs_value **out) {
  cs_array x;
  CS_TRY(new_array(CS_BUFFER_INPUT, program->input_count++, type, length, &x));
  return stand_in_for(x, out);
}

static cs_status constant_array(cs_value *value, cs_array *out) {
  if (value->buffer >= program->buffer_count || program->buffers[value->buffer].value != value) {
    CS_TRY(new_array(CS_BUFFER_CONSTANT, 0, value->array.type, value->array.rows, out));
    value->buffer = cs_buffer_of(*out);
    program->buffers[value->buffer].value = cs_value_retain(value);
  }
  *out = program->buffers[value->buffer].whole;
  return CS_OK;
}

cs_status cs_record_constant(cs_value *value, cs_value **out) {
  cs_array x;
  CS_TRY(constant_array(value, &x));
  return stand_in_for(x, out);
}

cs_status cs_record_alias(cs_value *value, cs_value **out) {
  CS_TRY(cs_value_force(value));
  return stand_in_for(value->array, out);
}

cs_status cs_record_key(cs_array *key) {
  return new_array(CS_BUFFER_KEY, program->key_count++, CS_I64, 1, key);
}

cs_status cs_record(const cs_command *command) {
  int count = program->command_count;
  if (is_full(count)) {
    cs_command *more = realloc(program->commands, 2 * (size_t)cs_max(count, 1) * sizeof *more);
    if (!more) return out_of_memory();
    program->commands = more;
  }
  cs_command *copy = &program->commands[count];
  *copy = *command;
  if (command->pass) copy->pass = cs_pass_copy(command->pass);
  if (command->pass && !copy->pass) return out_of_memory();
  program->command_count++;
  return CS_OK;
}

cs_status cs_record_result(cs_value *value, cs_role role) {
  CS_TRY(cs_value_force(value));
  int index = role == CS_BUFFER_OUTPUT ? program->output_count++
              : role == CS_BUFFER_FLAG ? program->flag_count++
                                       : 0;
  cs_array to;
  CS_TRY(new_array(role, index, value->array.type, value->array.rows, &to));
  if (role == CS_BUFFER_KEPT) program->kept = cs_buffer_of(to);
  return cs_copy(&recorder, to, value->array);
}

void cs_record_end_of_step(void) {
  program->step_commands = program->command_count;
  program->step_keys = program->key_count;
}

// The recorder as a device.

static cs_status enter(cs_device *device) {
  return program ? device->target->ops->enter(device->target) : outlived();
}

static cs_status ready(cs_device *device) {
  (void)device;
  return CS_OK;
}

static cs_status allocate(cs_device *device, int64_t bytes, cs_pointer *data) {
  CS_TRY(enter(device));
  int buffer;
  CS_TRY(new_buffer((cs_buffer){.bytes = bytes}, &buffer));
  *data = cs_place_in(buffer, 0);
  return CS_OK;
}

static int64_t free_bytes(cs_device *device) {
  return device->target->ops->free_bytes(device->target);
}

static cs_status run_zero(cs_device *device, const cs_command *command) {
  return device->ops->zero(device, command->arrays[0]);
}

static cs_status zero(cs_device *device, cs_array x) {
  (void)device;
  return cs_length(x) ? cs_record(&(cs_command){run_zero, {x}, .writes = 1}) : CS_OK;
}

// Turns a place in a constant into its address on the target.
static cs_status find_constant(cs_array *x) {
  cs_value *value = program->buffers[cs_buffer_of(*x)].value;
  if (!value) return cs_refuse_read();
  CS_TRY(cs_value_force(value));
  x->data.u8 = value->array.data.u8 + cs_offset_of(*x);
  return CS_OK;
}

// Copies `x`, which is on the host or in a constant, to a new constant of `type`.
static cs_status make_constant(cs_array *x, cs_type type, const double *centre) {
  cs_array from = *x;
  cs_value *value;
  if (!from.on_host) CS_TRY(find_constant(&from));
  CS_TRY(cs_scratch_value(program->device, type, cs_length(from), &value));
  CS_TRY(cs_copy_centred(program->device, cs_reshape(value->array, from.rows, from.cols), from,
                         centre));
  CS_TRY(constant_array(value, x));
  *x = cs_reshape(*x, from.rows, from.cols);
  return CS_OK;
}

// The same for a whole constant, which several commands may need.
static cs_status convert_constant(cs_array *x, cs_type type) {
  int buffer = cs_buffer_of(*x), known = program->buffers[buffer].converted;
  if (known && program->buffers[known].whole.type == type) {
    *x = cs_reshape(program->buffers[known].whole, x->rows, x->cols);
    return CS_OK;
  }
  CS_TRY(make_constant(x, type, NULL));
  program->buffers[buffer].converted = cs_buffer_of(*x);
  return CS_OK;
}

// What comes from the host, and a constant in another type, are made once, now.
static cs_status copy(cs_device *device, cs_array to, cs_array from, const double *centre,
                      cs_queue queue) {
  (void)queue;
  if (to.on_host) {
    CS_TRY(find_constant(&from));
    return cs_copy_centred(device->target, to, from, centre);
  }
  if (from.on_host || centre)
    CS_TRY(make_constant(&from, to.type, centre));
  else if (from.type != to.type && program->buffers[cs_buffer_of(from)].value &&
           cs_is_whole_buffer(program, from))
    CS_TRY(convert_constant(&from, to.type));
  cs_command command = cs_copy_command(to, from);
  return cs_record(&command);
}

cs_status cs_begin_recording(cs_device *target) {
  static const cs_device_ops ops = {.enter = enter,
                                    .synchronize = ready,
                                    .allocate = allocate,
                                    .free_bytes = free_bytes,
                                    .zero = zero,
                                    .copy = copy};
  if (program) return cs_fail(CS_ERROR_INTERNAL, "A step is being recorded already.");
  program = calloc(1, sizeof *program);
  if (!program) return out_of_memory();
  program->device = recorder.target = target;
  recorder.ops = &ops;
  recorder.card = INT32_MAX; // so that it is not taken for the CPU, which reads the host's memory
  recorder.capacity = target->capacity;
  recorder.single_slice_work = target->single_slice_work;
  recorder.double_slice_work = target->double_slice_work;
  first_id = cs_next_value_id();
  int unused;
  return new_buffer((cs_buffer){0}, &unused);
}

static cs_status list_ends(cs_program *p) {
  p->inputs = calloc((size_t)p->input_count + (size_t)p->output_count + 1, sizeof(int));
  if (!p->inputs) return out_of_memory();
  p->outputs = p->inputs + p->input_count;
  for (int b = 1; b < p->buffer_count; b++) {
    if (p->buffers[b].role == CS_BUFFER_INPUT) p->inputs[p->buffers[b].index] = b;
    if (p->buffers[b].role == CS_BUFFER_OUTPUT) p->outputs[p->buffers[b].index] = b;
  }
  bool agree = p->carried <= cs_min(p->input_count, p->output_count);
  for (int i = 0; agree && i < p->carried; i++) {
    cs_array in = p->buffers[p->inputs[i]].whole, out = p->buffers[p->outputs[i]].whole;
    agree = in.type == out.type && in.rows == out.rows;
  }
  return agree ? CS_OK : cs_fail(CS_ERROR_INTERNAL, "A step's state changes its type or length.");
}

cs_status cs_finish_recording(int carried, cs_program **out) {
  program->carried = carried;
  CS_TRY(list_ends(program));
  CS_TRY(cs_fuse(program));
  CS_TRY(cs_plan(program));
  *out = program;
  program = NULL;
  return CS_OK;
}

void cs_abandon_recording(void) {
  cs_program_free(program);
  program = NULL;
}

void cs_program_free(cs_program *p) {
  if (!p) return;
  for (int i = 0; i < CS_ROUTINES; i++) cs_routine_release(p->device, &p->routines[i]);
  for (int i = 0; i < p->command_count; i++) free(p->commands[i].pass);
  for (int b = 0; b < p->buffer_count; b++) cs_value_release(p->buffers[b].value);
  cs_value_release(p->memory);
  cs_value_release(p->workspace);
  free(p->commands);
  free(p->buffers);
  free(p->inputs);
  free(p->uses);
  free(p->first_use);
  free(p);
}
