// Gives a program's buffers their places in one allocation. Temporaries whose lives do not overlap
// share memory, as in linear-scan register allocation.
#include "core/program.h"
#include "core/scope.h"

#include <stdlib.h>

enum {
  BATCH_COMMANDS = 256, // longer graphs cost more to build than they save
  MOST_STEPS = 64,
  MOST_LOOPED_STEPS = 1024,
  KEPT_BYTES = 16 << 20,   // of a batch
  STAGED_BYTES = 256 << 10 // a copy of this takes about as long as a launch
};

typedef struct {
  cs_program *program;
  int *first, *last; // the commands that use each buffer, counting from 1; 0 if none does
  int64_t bytes;     // taken so far
} planner;

static int64_t take(planner *plan, int64_t bytes) {
  int64_t offset = plan->bytes;
  plan->bytes += cs_round_up(bytes + 1, CS_BUFFER_ALIGNMENT);
  return offset;
}

static void own(cs_buffer *buffer, int64_t offset) {
  buffer->is_owned = true;
  buffer->offset = offset;
}

static cs_status list_uses(planner *plan) {
  cs_program *p = plan->program;
  cs_array *uses[CS_MOST_COMMAND_USES];
  size_t total = 1;
  for (int i = 0; i < p->command_count; i++) total += cs_command_uses(&p->commands[i], uses);
  p->uses = calloc(total, sizeof *p->uses);
  p->first_use = calloc((size_t)p->command_count + 1, sizeof *p->first_use);
  if (!p->uses || !p->first_use) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  p->can_capture = !cs_is_cpu(p->device);
  for (int i = 0; i < p->command_count; i++) {
    int count = cs_command_uses(&p->commands[i], uses);
    p->first_use[i + 1] = p->first_use[i] + count;
    p->can_capture &= !p->commands[i].waits;
    for (int k = 0; k < count; k++) {
      int buffer = cs_buffer_of(*uses[k]);
      p->uses[p->first_use[i] + k] = (cs_use){uses[k], buffer, cs_offset_of(*uses[k])};
      if (!plan->first[buffer]) plan->first[buffer] = i + 1;
      plan->last[buffer] = i + 1;
    }
  }
  return CS_OK;
}

// `vacant` lists buffers whose memory is free. It gives the place in the list of the smallest that
// will do and is not wastefully large, or -1.
static int best_fit(const cs_buffer *buffers, const int *vacant, int count, int64_t bytes) {
  int best = -1;
  for (int i = count; i-- > 0;) {
    int64_t room = buffers[vacant[i]].bytes;
    if (room == bytes) return i;
    if (room > bytes && room <= 2 * bytes && (best < 0 || room < buffers[vacant[best]].bytes))
      best = i;
  }
  return best;
}

static cs_status place_temporaries(planner *plan) {
  cs_program *p = plan->program;
  int *vacant, vacancies = 0;
  CS_TRY(cs_counters(p->buffer_count, &vacant));
  for (int i = 0; i < p->command_count; i++) {
    const cs_use *first = p->uses + p->first_use[i], *end = p->uses + p->first_use[i + 1];
    for (const cs_use *use = first; use < end; use++) {
      cs_buffer *buffer = &p->buffers[use->buffer];
      if (buffer->role != CS_BUFFER_TEMPORARY || buffer->is_owned) continue;
      int found = best_fit(p->buffers, vacant, vacancies, buffer->bytes);
      own(buffer, found < 0 ? take(plan, buffer->bytes) : p->buffers[vacant[found]].offset);
      if (found < 0) continue;
      buffer->bytes = p->buffers[vacant[found]].bytes;
      vacant[found] = vacant[--vacancies];
    }
    for (const cs_use *use = first; use < end; use++) {
      if (p->buffers[use->buffer].role != CS_BUFFER_TEMPORARY || plan->last[use->buffer] != i + 1)
        continue;
      plan->last[use->buffer] = 0;
      vacant[vacancies++] = use->buffer;
    }
  }
  return CS_OK;
}

// An output that is an input as it stands could be overwritten before the CPU has copied it.
static bool passes_through(const cs_pass *pass, const cs_array *input) {
  const cs_expression *f = &pass->expression;
  for (int k = 0; k < f->output_count; k++) {
    const cs_node *node = &f->nodes[f->outputs[k]];
    if (node->op == CS_OP_INPUT && &pass->inputs[node->index].array == input) return true;
  }
  return false;
}

// Can the new state take the old one's memory?
static bool can_overwrite(const planner *plan, int input, int output) {
  const cs_program *p = plan->program;
  int i = plan->last[input] - 1;
  if (plan->last[input] != plan->first[output]) return plan->last[input] < plan->first[output];
  if (i < 0) return true;
  const cs_command *c = &p->commands[i];
  if (c->kind == CS_COMMAND_COPY)
    return cs_is_whole_buffer(p, c->arrays[0]) && cs_is_whole_buffer(p, c->arrays[1]);
  bool can = c->kind == CS_COMMAND_STORE;
  for (const cs_use *use = p->uses + p->first_use[i]; use < p->uses + p->first_use[i + 1]; use++)
    if (can && use->buffer == input)
      can = cs_is_read_directly(c->pass, use->array) && !passes_through(c->pass, use->array);
  return can;
}

static void place_state(planner *plan) {
  cs_program *p = plan->program;
  for (int i = 0; i < p->carried; i++) {
    cs_buffer *input = &p->buffers[p->inputs[i]], *output = &p->buffers[p->outputs[i]];
    bool is_in_place = can_overwrite(plan, p->inputs[i], p->outputs[i]);
    own(input, take(plan, input->bytes));
    own(output, is_in_place ? input->offset : take(plan, output->bytes));
    p->swaps |= !is_in_place;
  }
}

static void find_loop(cs_program *p) {
  p->loops = p->can_capture && p->carried > 0 && !p->swaps && p->flag_count == 0 &&
             p->step_commands == 1 && p->commands->kind == CS_COMMAND_STORE;
  if (p->loops) p->commands->pass->key_stride = p->key_count;
}

// A graph needs fixed addresses, which small inputs and outputs get by being copied.
static void place_staged(planner *plan) {
  cs_program *p = plan->program;
  if (!p->can_capture || p->command_count < 2 + p->input_count + p->output_count) return;
  for (cs_buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++) {
    bool is_end = buffer->role == CS_BUFFER_INPUT || buffer->role == CS_BUFFER_OUTPUT;
    if (is_end && !buffer->is_owned && buffer->bytes <= STAGED_BYTES)
      own(buffer, take(plan, buffer->bytes));
  }
}

// A matrix with a column for each step of a batch, whose data are an offset for now.
static cs_array columns(planner *plan, cs_type type, int64_t rows) {
  cs_array x = {{0}, type, false, rows, plan->program->most_steps, rows};
  x.data = cs_place_in(0, take(plan, cs_bytes(x)));
  return x;
}

static void place_columns(planner *plan) {
  cs_program *p = plan->program;
  const cs_buffer *kept = &p->buffers[p->kept];
  int64_t most = cs_min(BATCH_COMMANDS / (p->command_count + 1), MOST_STEPS);
  if (p->loops && !p->kept) most = MOST_LOOPED_STEPS;
  most = cs_min(most, KEPT_BYTES / (kept->bytes + 1));
  p->most_steps = p->carried ? cs_max(1, most / 2 * 2) : 1;
  p->keys = columns(plan, CS_I64, p->key_count);
  p->flags = columns(plan, CS_I32, p->flag_count);
  p->kept_rows = columns(plan, kept->whole.type, kept->whole.rows);
  for (cs_buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++) {
    if (buffer->role < CS_BUFFER_KEY) continue;
    cs_array all = buffer->role == CS_BUFFER_KEY    ? p->keys
                   : buffer->role == CS_BUFFER_FLAG ? p->flags
                                                    : p->kept_rows;
    own(buffer, cs_offset_of(all) + buffer->index * cs_type_size(all.type));
    buffer->stride = all.rows * cs_type_size(all.type);
  }
}

static void find_addresses(cs_program *p) {
  uint8_t *base = p->memory->array.data.u8;
  for (cs_buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++)
    if (buffer->is_owned) buffer->address[0] = buffer->address[1] = base + buffer->offset;
  for (int i = 0; i < p->carried; i++) {
    cs_buffer *input = &p->buffers[p->inputs[i]], *output = &p->buffers[p->outputs[i]];
    input->address[1] = output->address[0];
    output->address[1] = input->address[0];
  }
  p->keys.data.u8 = base + cs_offset_of(p->keys);
  p->flags.data.u8 = base + cs_offset_of(p->flags);
  p->kept_rows.data.u8 = base + cs_offset_of(p->kept_rows);
}

cs_status cs_claim_memory(cs_program *program) {
  if (program->memory) return CS_OK;
  cs_value *memory;
  CS_TRY(cs_value_new(program->device, CS_U8, program->bytes, &memory));
  program->memory = memory;
  find_addresses(program);
  return CS_OK;
}

void cs_park(cs_program *p) {
  if (!p->memory) return;
  // A graph has the addresses in it.
  for (int i = 0; i < CS_ROUTINES; i++) cs_routine_release(p->device, &p->routines[i]);
  const uint8_t *base = p->memory->array.data.u8;
  p->keys.data = cs_place_in(0, p->keys.data.u8 - base);
  p->flags.data = cs_place_in(0, p->flags.data.u8 - base);
  p->kept_rows.data = cs_place_in(0, p->kept_rows.data.u8 - base);
  cs_value_release(p->memory);
  cs_value_release(p->workspace);
  p->memory = p->workspace = NULL;
}

cs_status cs_plan(cs_program *program) {
  cs_scope scope = cs_scope_open();
  planner plan = {.program = program};
  CS_TRY(cs_counters(program->buffer_count, &plan.first));
  CS_TRY(cs_counters(program->buffer_count, &plan.last));
  CS_TRY(list_uses(&plan));
  for (int b = 1; b < program->buffer_count; b++) {
    if (plan.first[b] || !program->buffers[b].value) continue;
    cs_value_release(program->buffers[b].value);
    program->buffers[b].value = NULL;
  }
  place_state(&plan);
  find_loop(program);
  place_staged(&plan);
  place_columns(&plan);
  CS_TRY(place_temporaries(&plan));
  program->bytes = plan.bytes;
  CS_TRY(cs_claim_memory(program));
  cs_scope_close(scope);
  return CS_OK;
}
