// Steps run in batches. A batch has one upload of keys, one routine, and one look at its flags. If
// those show that it went past the step that should have been the last, it is run again from a copy
// of the state, and only that far.
#include "core/replay.h"

#include "core/scope.h"
#include "core/select.h"
#include "core/transfer.h"

#define SECONDS_BETWEEN_POLLS 0.02
#define SECONDS_AHEAD 0.2             // of work that the device may still have to do
#define SECONDS_OF_SHORT_COMMAND 2e-4 // beside longer ones, launches cost nothing

enum { COMMANDS_BETWEEN_WAITS = 32, FIRST_KEPT_ROWS = 64 };

typedef struct {
  cs_program *program;
  const cs_replay_job *job;
  cs_replay_result *result;
  cs_array keys, flags; // on the host, as in the program
  cs_array *saved;      // the state before the batch in hand, or NULL
  cs_array kept;        // with room for more rows
  int64_t parity;
  uint64_t addresses;
} runner;

static const cs_command *aimed_command(cs_program *p, int i, int64_t parity, int64_t step,
                                       int64_t row) {
  for (const cs_use *use = p->uses + p->first_use[i]; use < p->uses + p->first_use[i + 1]; use++) {
    const cs_buffer *buffer = &p->buffers[use->buffer];
    int64_t column = buffer->role == CS_BUFFER_KEPT ? row : step;
    use->array->data.u8 = buffer->address[parity] + column * buffer->stride + use->offset;
  }
  return &p->commands[i];
}

static cs_status run_command(cs_program *p, int i, int64_t parity, int64_t step, int64_t row) {
  const cs_command *command = aimed_command(p, i, parity, step, row);
  cs_workspace workspace = {.wanted = 0};
  if (p->workspace) workspace.memory = p->workspace->array;
  cs_workspace *outer = p->device->workspace;
  cs_scope scope = cs_scope_open();
  p->device->workspace = command->waits ? NULL : &workspace;
  cs_status status = command->run(p->device, command);
  p->device->workspace = outer;
  cs_scope_close(scope);
  p->workspace_wanted = cs_max(p->workspace_wanted, workspace.wanted);
  return status;
}

static bool is_kept(const cs_batch *batch, int64_t step) {
  return step >= batch->first_kept && (step - batch->first_kept) % batch->every == 0;
}

// Runs the one pass from `step` to the next that is kept, or to the last, where it leaves `step`.
static cs_status run_looped(const cs_batch *batch, int64_t *step) {
  int64_t first = *step;
  while (*step + 1 < batch->steps && !is_kept(batch, *step)) ++*step;
  batch->program->commands->pass->steps = (int)(*step - first + 1);
  return run_command(batch->program, 0, 0, first, 0);
}

static cs_status walk(const void *state) {
  const cs_batch *batch = state;
  cs_program *p = batch->program;
  for (int64_t step = 0, row = 0; step < batch->steps; row += is_kept(batch, step++)) {
    int64_t parity = p->swaps ? (batch->parity + step) % 2 : 0;
    if (p->loops) CS_TRY(run_looped(batch, &step));
    int count = is_kept(batch, step) ? p->command_count : p->step_commands;
    for (int i = p->loops; i < count; i++) {
      CS_TRY(run_command(p, i, parity, step, row));
      if (cs_is_cpu(p->device) || (i + 1) % COMMANDS_BETWEEN_WAITS == 0)
        CS_TRY(cs_end_slice(p->device));
    }
  }
  return CS_OK;
}

// Passes are most of the code that a step compiles.
static cs_status walk_passes(cs_device *stand_in, const void *state) {
  cs_program *p = ((const cs_batch *)state)->program;
  for (int i = p->loops; i < p->command_count; i++) {
    const cs_command *command = aimed_command(p, i, 0, 0, 0);
    if (command->pass && !command->waits) CS_TRY(command->run(stand_in, command));
  }
  return CS_OK;
}

static cs_status grow_workspace(cs_program *p) {
  if (p->workspace_wanted <= (p->workspace ? p->workspace->array.rows : 0)) return CS_OK;
  for (int i = 0; i < CS_ROUTINES; i++) cs_routine_release(p->device, &p->routines[i]);
  cs_value *larger;
  CS_TRY(cs_value_new(p->device, CS_U8, p->workspace_wanted, &larger));
  cs_value_release(p->workspace);
  p->workspace = larger;
  return CS_OK;
}

static cs_routine *routine_for(cs_program *p, cs_batch batch) {
  for (int i = 0; i < CS_ROUTINES; i++)
    if (memcmp(&p->batches[i], &batch, sizeof batch) == 0) return &p->routines[i];
  int i = p->next_routine;
  p->next_routine = (i + 1) % CS_ROUTINES;
  cs_routine_release(p->device, &p->routines[i]);
  p->batches[i] = batch;
  p->routines[i] = (cs_routine){.work = walk, .state = &p->batches[i]};
  return &p->routines[i];
}

static bool wants_graphs(const cs_program *p) {
  return p->can_capture && p->timed_steps == 2 &&
         p->seconds < SECONDS_OF_SHORT_COMMAND * p->command_count;
}

// A program's first step loads its device code, and the second is timed.
static cs_status launch(runner *r, cs_batch batch) {
  cs_program *p = r->program;
  bool keeps = batch.first_kept < batch.steps;
  int64_t launches = p->loops && !keeps ? 1 : batch.steps * p->command_count;
  CS_TRY(grow_workspace(p));
  if (p->timed_steps == 0)
    CS_TRY(CS_OPS(p->device, routine)->rehearse(p->device, walk_passes, &batch));
  if (p->timed_steps < 2) {
    CS_TRY(cs_synchronize(p->device));
    double started = cs_seconds();
    CS_TRY(walk(&batch));
    CS_TRY(cs_synchronize(p->device));
    p->seconds = cs_seconds() - started;
    p->timed_steps++;
  } else if (wants_graphs(p) && launches > 2 && (p->has_kept || !keeps)) {
    cs_routine *routine = routine_for(p, batch);
    routine->is_warm |= r->job->steps - r->result->steps >= 3 * batch.steps;
    CS_TRY(cs_replay(p->device, routine));
  } else {
    CS_TRY(walk(&batch));
  }
  p->has_kept |= keeps;
  return CS_OK;
}

// Batches repeat if they hold whole periods of keeping and of swapping.
static int64_t batch_steps(const runner *r, int64_t to_next_kept) {
  const cs_program *p = r->program;
  if (p->timed_steps < 2 || (r->job->stop_flag >= 0 && !wants_graphs(p))) return 1;
  int64_t steps = (int64_t)fmin((double)p->most_steps, 1 + SECONDS_BETWEEN_POLLS / p->seconds);
  int64_t period = p->kept && r->job->every <= steps ? r->job->every : 1;
  if (steps >= 2 * period) period *= 2;
  steps = cs_min(steps / period * period, r->job->steps - r->result->steps);
  return r->job->every > steps ? cs_min(steps, to_next_kept) : steps;
}

static cs_batch next_batch(const runner *r) {
  int64_t every = r->job->every;
  int64_t to_next_kept = r->program->kept ? every - r->result->steps % every : INT64_MAX;
  int64_t steps = batch_steps(r, to_next_kept);
  return (cs_batch){r->program,           steps,       r->parity, cs_min(to_next_kept - 1, steps),
                    cs_min(every, steps), r->addresses};
}

static int64_t kept_in(const cs_batch *batch) {
  return cs_ceil_div(cs_max(0, batch->steps - batch->first_kept), batch->every);
}

static int64_t keys_in(const cs_batch *batch) {
  const cs_program *p = batch->program;
  return batch->steps * p->step_keys + kept_in(batch) * (p->key_count - p->step_keys);
}

static cs_status send_keys(runner *r, const cs_batch *batch) {
  const cs_program *p = r->program;
  int64_t count = keys_in(batch), *keys = r->keys.data.i64;
  if (count == 0) return CS_OK;
  r->job->draw_keys(keys, count);
  r->result->keys_drawn += count;
  for (int64_t step = batch->steps; step-- > 0;) {
    int64_t own = is_kept(batch, step) ? p->key_count : p->step_keys;
    count -= own;
    memmove(keys + step * p->key_count, keys + count, (size_t)own * sizeof *keys);
  }
  return cs_copy(p->device, cs_cols(p->keys, 0, batch->steps), cs_cols(r->keys, 0, batch->steps));
}

static cs_array array_at(const cs_buffer *buffer, int64_t parity) {
  cs_array x = buffer->whole;
  x.data.u8 = buffer->address[parity];
  return x;
}

static cs_status copy_state(const runner *r, bool is_saving) {
  const cs_program *p = r->program;
  for (int i = 0; r->saved && i < p->carried; i++) {
    cs_array state = array_at(&p->buffers[p->inputs[i]], r->parity);
    CS_TRY(cs_copy(p->device, is_saving ? r->saved[i] : state, is_saving ? state : r->saved[i]));
  }
  return CS_OK;
}

// Finds the first step of the batch with a flag that is not TRUE, or else leaves `last` at -1.
static cs_status read_flags(const runner *r, const cs_batch *batch, int64_t *last) {
  const cs_program *p = r->program;
  *last = -1;
  CS_TRY(
      cs_copy(p->device, cs_cols(r->flags, 0, batch->steps), cs_cols(p->flags, 0, batch->steps)));
  for (int64_t step = 0; step < batch->steps && *last < 0; step++) {
    for (int k = p->flag_count; k-- > 0;) {
      if (r->flags.data.i32[step * p->flag_count + k] == 1) continue;
      *last = step;
      if (k != r->job->stop_flag) r->result->failed_flag = k;
    }
  }
  return CS_OK;
}

static cs_status resize_kept(runner *r, int64_t rows) {
  const cs_program *p = r->program;
  cs_array old = r->kept;
  cs_value *value;
  CS_TRY(cs_value_new(p->device, p->kept_rows.type, rows * p->kept_rows.rows, &value));
  r->kept = cs_reshape(value->array, rows, p->kept_rows.rows);
  int64_t count = r->result->kept_count;
  cs_status status =
      count ? cs_copy(p->device, cs_rows(r->kept, 0, count), cs_rows(old, 0, count)) : CS_OK;
  cs_value_release(r->result->kept);
  r->result->kept = value;
  return status;
}

static cs_status collect_kept(runner *r, int64_t count) {
  if (count == 0) return CS_OK;
  int64_t first = r->result->kept_count;
  if (first + count > r->kept.rows)
    CS_TRY(resize_kept(r, cs_min(2 * (first + count), r->job->steps / r->job->every)));
  r->result->kept_count += count;
  return cs_transpose(r->program->device, cs_rows(r->kept, first, count),
                      cs_cols(r->program->kept_rows, 0, count));
}

static cs_status run_batch(runner *r) {
  cs_batch batch = next_batch(r);
  int64_t last;
  CS_TRY(send_keys(r, &batch));
  if (batch.steps > 1) CS_TRY(copy_state(r, true));
  CS_TRY(launch(r, batch));
  CS_TRY(read_flags(r, &batch, &last));
  r->result->has_stopped = last >= 0;
  if (last >= 0 && last + 1 < batch.steps) {
    batch.steps = last + 1;
    if (r->result->failed_flag < 0) {
      CS_TRY(copy_state(r, false));
      CS_TRY(walk(&batch));
    }
  }
  r->result->steps += batch.steps;
  r->result->keys_used += keys_in(&batch);
  if (r->program->swaps) r->parity = (r->parity + batch.steps) % 2;
  return collect_kept(r, kept_in(&batch));
}

static cs_status run_batches(runner *r) {
  double waited = 0; // for the steps so far
  while (!r->result->has_stopped && r->result->steps < r->job->steps) {
    double done = (double)r->result->steps;
    if ((done - waited) * r->program->seconds > SECONDS_AHEAD) {
      waited = done;
      CS_TRY(cs_synchronize(r->program->device));
    }
    if (done > 0) CS_TRY(cs_progress(done / (double)r->job->steps));
    CS_TRY(run_batch(r));
  }
  return CS_OK;
}

static void lend(runner *r, cs_buffer *buffer, cs_array x) {
  buffer->address[0] = buffer->address[1] = x.data.u8;
  r->addresses = (r->addresses ^ (uintptr_t)x.data.raw) * 0x9e3779b97f4a7c15;
}

static cs_status new_output(const runner *r, const cs_buffer *buffer) {
  return cs_scratch_value(r->program->device, buffer->whole.type, buffer->whole.rows,
                          &r->result->outputs[buffer->index]);
}

// Says where each buffer is that the program does not own, and fills the inputs that it does own.
static cs_status bind(runner *r) {
  cs_program *p = r->program;
  for (cs_buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++) {
    if (buffer->value) {
      CS_TRY(cs_value_force(buffer->value));
      lend(r, buffer, buffer->value->array);
    } else if (buffer->role == CS_BUFFER_INPUT) {
      cs_array x = r->job->inputs[buffer->index];
      if (cs_length(x) != buffer->whole.rows)
        return cs_fail(CS_ERROR_INTERNAL, "A program is given an input of another length.");
      CS_TRY(buffer->is_owned ? cs_copy(p->device, array_at(buffer, 0), x)
                              : cs_fetch(p->device, x, buffer->whole.type, NULL, &x));
      if (!buffer->is_owned) lend(r, buffer, x);
    } else if (buffer->role == CS_BUFFER_OUTPUT && !buffer->is_owned) {
      CS_TRY(new_output(r, buffer));
      lend(r, buffer, r->result->outputs[buffer->index]->array);
    }
  }
  return CS_OK;
}

static cs_status prepare(runner *r) {
  cs_program *p = r->program;
  CS_TRY(cs_host_scratch(CS_I64, p->key_count, p->most_steps, &r->keys));
  CS_TRY(cs_host_scratch(CS_I32, p->flag_count, p->most_steps, &r->flags));
  // A flag of the kept row is not written at every step.
  for (int64_t i = 0; i < cs_length(r->flags); i++) r->flags.data.i32[i] = 1;
  if (p->kept) CS_TRY(cs_copy(p->device, p->flags, r->flags));
  if (r->job->stop_flag >= 0 && p->can_capture) {
    cs_array memory;
    CS_TRY(cs_host_scratch(CS_U8, sizeof(cs_array), p->carried + 1, &memory));
    r->saved = memory.data.raw;
    for (int i = 0; i < p->carried; i++) {
      cs_array state = p->buffers[p->inputs[i]].whole;
      CS_TRY(cs_scratch(p->device, state.type, state.rows, 1, &r->saved[i]));
    }
  }
  int64_t rows = r->job->steps / r->job->every;
  if (p->kept) CS_TRY(resize_kept(r, r->job->stop_flag < 0 ? rows : cs_min(rows, FIRST_KEPT_ROWS)));
  return bind(r);
}

static cs_status run(runner *r) {
  cs_program *p = r->program;
  CS_TRY(cs_claim_memory(p));
  CS_TRY(prepare(r));
  CS_TRY(run_batches(r));
  for (int i = 0; i < p->output_count; i++) {
    const cs_buffer *buffer = &p->buffers[p->outputs[i]];
    if (!buffer->is_owned) continue;
    // This allocation, and any collection that it brings, waits until the device has its work.
    CS_TRY(new_output(r, buffer));
    CS_TRY(cs_copy(p->device, r->result->outputs[i]->array,
                   array_at(buffer, p->swaps ? 1 - r->parity : 0)));
  }
  if (p->kept && r->result->kept_count < r->kept.rows)
    CS_TRY(resize_kept(r, r->result->kept_count));
  return p->kept ? cs_hold(r->result->kept) : CS_OK;
}

cs_status cs_run_program(cs_program *program, const cs_replay_job *job, cs_replay_result *result) {
  if (program->is_running) return cs_fail(CS_ERROR_ARGUMENT, "This step is running already.");
  *result = (cs_replay_result){.outputs = result->outputs, .failed_flag = -1};
  program->is_running = true;
  cs_status status = run(&(runner){.program = program, .job = job, .result = result});
  program->is_running = false;
  cs_value_release(result->kept);
  return status;
}
