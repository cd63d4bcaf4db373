// Shortens a recorded program: copy propagation, then dead-code elimination and loop fusion in one
// sweep from the last command to the first.
//
// The sweep schedules each command as late as it can. A command's depth counts the barriers between
// it and the end, where a barrier is any dependency but that of one pass on the same element of
// another. Passes of one depth, length and precision can then run as one.
#include "core/program.h"
#include "core/scope.h"

#include <stdlib.h>

cs_status cs_counters(int64_t count, int **out) {
  cs_array memory;
  CS_TRY(cs_host_scratch(CS_I32, count + 1, 1, &memory));
  *out = memset(memory.data.raw, 0, (size_t)cs_bytes(memory));
  return CS_OK;
}

static void drop(cs_command *command) {
  free(command->pass);
  *command = (cs_command){0};
}

static bool is_whole_copy(const cs_program *p, const cs_command *c) {
  return c->kind == CS_COMMAND_COPY && c->arrays[0].type == c->arrays[1].type &&
         cs_is_whole_buffer(p, c->arrays[0]) && cs_is_whole_buffer(p, c->arrays[1]);
}

static bool is_temporary(const cs_program *p, int buffer) {
  return p->buffers[buffer].role == CS_BUFFER_TEMPORARY;
}

// `renamed` has the buffer that takes each one's place, or 0.
static int name_of(int *renamed, int buffer) {
  int name = buffer;
  while (renamed[name]) name = renamed[name];
  if (name != buffer) renamed[buffer] = name;
  return name;
}

static void rename_buffers(cs_program *p, int *renamed) {
  cs_array *uses[CS_MOST_COMMAND_USES];
  for (int i = 0; i < p->command_count; i++)
    for (int k = cs_command_uses(&p->commands[i], uses); k-- > 0;)
      uses[k]->data = cs_place_in(name_of(renamed, cs_buffer_of(*uses[k])), cs_offset_of(*uses[k]));
}

// As a pass, a copy can be fused.
static cs_status copy_as_pass(cs_command *c) {
  cs_pass pass = cs_pass_over(c->arrays[1]);
  if (c->arrays[0].type == CS_F32 && c->arrays[1].type == CS_I32) pass.type = CS_F32;
  cs_pass *own = cs_pass_copy(&pass);
  if (!own) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  *c = cs_store_command(own, c->arrays);
  return CS_OK;
}

static bool is_unchanged_state(const cs_program *p, int to, int from) {
  const cs_buffer *output = &p->buffers[to];
  return output->role == CS_BUFFER_OUTPUT && output->index < p->carried &&
         p->inputs[output->index] == from;
}

// Where nothing else writes a copy's target, one buffer can often serve for both sides.
static cs_status propagate_copies(cs_program *p) {
  int *writers, *renamed;
  CS_TRY(cs_counters(p->buffer_count, &writers));
  CS_TRY(cs_counters(p->buffer_count, &renamed));
  for (cs_command *c = p->commands; c < p->commands + p->command_count; c++)
    for (int k = 0; k < c->writes; k++) writers[cs_buffer_of(c->arrays[k])]++;
  for (cs_command *c = p->commands; c < p->commands + p->command_count; c++) {
    int to = cs_buffer_of(c->arrays[0]), from = name_of(renamed, cs_buffer_of(c->arrays[1]));
    if (c->kind != CS_COMMAND_COPY || writers[to] > 1 || !cs_is_whole_buffer(p, c->arrays[0]))
      continue;
    if (is_whole_copy(p, c) && is_temporary(p, to)) {
      renamed[to] = from;
      drop(c);
    } else if (is_whole_copy(p, c) && is_temporary(p, from) && to != p->kept) {
      renamed[from] = to;
      drop(c);
    } else if (!is_unchanged_state(p, to, from) && cs_is_packed(c->arrays[1]) &&
               (c->arrays[0].type != CS_I32 || c->arrays[1].type == CS_I32)) {
      CS_TRY(copy_as_pass(c));
    }
  }
  rename_buffers(p, renamed);
  return CS_OK;
}

// A command that reads a buffer, or goes on writing it. Commands are known by their place.
typedef struct {
  int command, next;
  bool is_direct, is_writer;
} consumer;

typedef struct {
  cs_program *program;
  consumer *consumers; // the first is unused
  int consumer_count;
  int *first_consumer; // of each buffer
  int *depth;          // of each command
  int *newest_at;      // for each depth, the earliest store so far, plus one
  int *older;          // for each store, the next later one of its depth, plus one
  int floor, deepest;  // the least depth for the part in hand, and the greatest so far
} sweep;

static void note_uses(sweep *s, cs_command *c, int place) {
  cs_array *uses[CS_MOST_COMMAND_USES];
  int count = cs_command_uses(c, uses);
  for (int k = c->kind == CS_COMMAND_STORE ? c->writes : 0; k < count; k++) {
    int *first = &s->first_consumer[cs_buffer_of(*uses[k])];
    s->consumers[++s->consumer_count] =
        (consumer){place, *first, cs_is_read_directly(c->pass, uses[k]), k < c->writes};
    *first = s->consumer_count;
  }
}

// Otherwise the result would depend on whether the producer's output was stored.
static bool can_fuse(const sweep *s, const cs_command *producer, int output, const consumer *use) {
  const cs_command *c = &s->program->commands[use->command];
  cs_type stored = producer->arrays[output].type;
  return producer->kind == CS_COMMAND_STORE && use->is_direct && c->kind != CS_COMMAND_OPAQUE &&
         c->pass->type == producer->pass->type && c->pass->length == producer->pass->length &&
         (stored == CS_I32 || stored == c->pass->type);
}

#define FOR_CONSUMERS(use, s, array)                                                               \
  for (const consumer *(use) = &(s)->consumers[(s)->first_consumer[cs_buffer_of(array)]];          \
       (use) != (s)->consumers; (use) = &(s)->consumers[(use)->next])

// Marks the outputs that must be in memory if `c` joins the command at `place`, which may be -1.
static bool find_stored(const sweep *s, const cs_command *c, int place, bool *stored) {
  bool any = false;
  for (int k = 0; k < c->writes; k++) {
    stored[k] = !is_temporary(s->program, cs_buffer_of(c->arrays[k]));
    FOR_CONSUMERS(use, s, c->arrays[k])
    stored[k] |= use->command != place || !can_fuse(s, c, k, use);
    any |= stored[k];
  }
  return any;
}

static int depth_of(const sweep *s, const cs_command *c) {
  int depth = s->floor;
  for (int k = 0; k < c->writes; k++) {
    FOR_CONSUMERS(use, s, c->arrays[k]) {
      bool is_store = s->program->commands[use->command].kind == CS_COMMAND_STORE;
      bool is_barrier = !use->is_writer && !(is_store && can_fuse(s, c, k, use));
      depth = (int)cs_max(depth, s->depth[use->command] + is_barrier);
    }
  }
  return depth;
}

// The reduction that alone reads the store `c`, or else the store that `c` could run beside; or -1.
static int partner_of(const sweep *s, const cs_command *c, int depth, bool as_sibling) {
  const cs_command *commands = s->program->commands;
  for (int i = as_sibling ? s->newest_at[depth] : 0; i; i = s->older[i - 1])
    if (commands[i - 1].pass->length == c->pass->length &&
        commands[i - 1].pass->type == c->pass->type)
      return i - 1;
  bool stored[CS_COMMAND_ARRAYS];
  for (int k = 0; !as_sibling && k < c->writes; k++) {
    FOR_CONSUMERS(use, s, c->arrays[k])
    return commands[use->command].kind == CS_COMMAND_REDUCE && s->depth[use->command] >= s->floor &&
                   !find_stored(s, c, use->command, stored)
               ? use->command
               : -1;
  }
  return -1;
}

// Rebuilds a store with only the outputs that are needed.
static cs_status prune(cs_command *c, const bool *stored) {
  cs_command pruned = {.run = c->run, .kind = c->kind};
  bool done;
  CS_TRY(cs_join(c, stored, &pruned, &done));
  if (!done) return cs_fail(CS_ERROR_INTERNAL, "A recorded pass is too large.");
  drop(c);
  memcpy(c, &pruned, sizeof pruned);
  return CS_OK;
}

static cs_status place_command(sweep *s, int place) {
  cs_command *c = &s->program->commands[place];
  bool stored[CS_COMMAND_ARRAYS], done = false;
  if (!find_stored(s, c, -1, stored)) {
    drop(c);
    return CS_OK;
  }
  if (c->kind == CS_COMMAND_STORE) CS_TRY(prune(c, stored));
  int depth = depth_of(s, c);
  for (int as_sibling = 0; c->kind == CS_COMMAND_STORE && as_sibling <= 1; as_sibling++) {
    int partner = partner_of(s, c, depth, as_sibling);
    if (partner < 0) continue;
    find_stored(s, c, partner, stored);
    CS_TRY(cs_join(c, stored, &s->program->commands[partner], &done));
    if (!done) continue;
    note_uses(s, c, partner);
    drop(c);
    return CS_OK;
  }
  s->depth[place] = depth;
  s->deepest = (int)cs_max(s->deepest, depth);
  if (c->kind == CS_COMMAND_STORE) {
    s->older[place] = s->newest_at[depth];
    s->newest_at[depth] = place + 1;
  }
  note_uses(s, c, place);
  return CS_OK;
}

// A counting sort of the remaining commands, the deepest first.
static cs_status reorder(const sweep *s) {
  cs_program *p = s->program;
  int *next, count = 0;
  CS_TRY(cs_counters(s->deepest + 1, &next));
  for (int i = 0; i < p->command_count; i++) next[s->depth[i]] += p->commands[i].run != NULL;
  p->step_commands = 0;
  for (int depth = s->deepest; depth >= 0; depth--) {
    count += next[depth];
    next[depth] = count - next[depth];
    if (depth >= s->floor) p->step_commands = count;
  }
  cs_command *sorted = malloc(((size_t)count + 1) * sizeof *sorted);
  if (!sorted) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  for (int i = 0; i < p->command_count; i++)
    if (p->commands[i].run) sorted[next[s->depth[i]]++] = p->commands[i];
  free(p->commands);
  p->commands = sorted;
  p->command_count = count;
  return CS_OK;
}

static cs_status schedule(cs_program *p) {
  sweep s = {.program = p};
  cs_array *uses[CS_MOST_COMMAND_USES], memory;
  int64_t all_uses = 1;
  for (int i = 0; i < p->command_count; i++) all_uses += cs_command_uses(&p->commands[i], uses);
  CS_TRY(cs_host_scratch(CS_U8, sizeof(consumer), all_uses, &memory));
  s.consumers = memory.data.raw;
  CS_TRY(cs_counters(p->buffer_count, &s.first_consumer));
  CS_TRY(cs_counters(p->command_count, &s.depth));
  CS_TRY(cs_counters(p->command_count + 2, &s.newest_at));
  CS_TRY(cs_counters(p->command_count, &s.older));
  for (int i = p->command_count; i >= 0; i--) {
    if (i < p->command_count && p->commands[i].run) CS_TRY(place_command(&s, i));
    if (i == p->step_commands) s.floor = ++s.deepest;
  }
  return reorder(&s);
}

// An assignment copies an array and changes the copy. It can change the array itself, if that is
// not needed again.
static cs_status update_in_place(cs_program *p) {
  int *last_use, *renamed;
  CS_TRY(cs_counters(p->buffer_count, &last_use));
  CS_TRY(cs_counters(p->buffer_count, &renamed));
  cs_array *uses[CS_MOST_COMMAND_USES];
  for (int i = 0; i < p->command_count; i++)
    for (int k = cs_command_uses(&p->commands[i], uses); k-- > 0;)
      last_use[cs_buffer_of(*uses[k])] = i;
  for (int i = 0; i < p->command_count; i++) {
    const cs_command *c = &p->commands[i];
    int to = cs_buffer_of(c->arrays[0]), from = cs_buffer_of(c->arrays[1]);
    if (is_whole_copy(p, c) && is_temporary(p, from) && last_use[from] == i && to != p->kept)
      renamed[from] = to;
  }
  rename_buffers(p, renamed);
  return CS_OK;
}

cs_status cs_fuse(cs_program *program) {
  cs_scope scope = cs_scope_open();
  CS_TRY(propagate_copies(program));
  CS_TRY(schedule(program));
  CS_TRY(update_in_place(program));
  cs_scope_close(scope);
  return CS_OK;
}
