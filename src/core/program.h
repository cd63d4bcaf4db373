// A recorded step: commands on numbered buffers. recorder.c makes one, fusion.c shortens it, plan.c
// gives its buffers memory, and replay.c runs it.
#ifndef CS_PROGRAM_H
#define CS_PROGRAM_H

#include "core/command.h"
#include "core/routine.h"
#include "core/value.h"

typedef enum {
  CS_BUFFER_TEMPORARY,
  CS_BUFFER_CONSTANT, // a value from outside the step
  CS_BUFFER_INPUT,
  CS_BUFFER_OUTPUT,
  // The steps of a batch have one each of these.
  CS_BUFFER_KEY,  // of a generator
  CS_BUFFER_FLAG, // a logical, which stops the run unless it is TRUE
  CS_BUFFER_KEPT  // the row that is kept
} cs_role;

typedef struct {
  cs_role role;
  int index; // among those of its role
  int64_t bytes;
  cs_array whole;  // of an input, an output or the kept row
  cs_value *value; // of a constant, which the program retains
  int converted;   // the buffer that has the constant in another type, or 0

  // In step i of a batch it is at address[parity] + i * stride. A state that cannot be overwritten
  // in place has two addresses, which swap at each step.
  bool is_owned; // by the program; else each run says where it is
  int64_t offset, stride;
  uint8_t *address[2];
} cs_buffer;

// Until a program has its plan, an array's data are not an address but a buffer and a place in it.
enum { CS_OFFSET_BITS = 44, CS_MOST_BUFFERS = 1 << 18 };

static inline cs_pointer cs_place_in(int buffer, int64_t offset) {
  uintptr_t bits = (uintptr_t)buffer << CS_OFFSET_BITS | (uintptr_t)offset;
  return (cs_pointer){(void *)bits}; // NOLINT(performance-no-int-to-ptr)
}

static inline int cs_buffer_of(cs_array x) {
  return (int)((uintptr_t)x.data.raw >> CS_OFFSET_BITS);
}

static inline int64_t cs_offset_of(cs_array x) {
  return (int64_t)((uintptr_t)x.data.raw & (((uintptr_t)1 << CS_OFFSET_BITS) - 1));
}

// An array of a command, and where it lies.
typedef struct {
  cs_array *array;
  int buffer;
  int64_t offset;
} cs_use;

// Steps that run as one routine.
typedef struct {
  struct cs_program *program;
  int64_t steps, parity;
  int64_t first_kept, every; // `first_kept` is `steps` if none is kept
  uint64_t addresses;        // a hash of those that the program does not own
} cs_batch;

enum { CS_ROUTINES = 8 };

typedef struct cs_program {
  cs_device *device;
  cs_command *commands; // they own their passes
  int command_count;
  int step_commands;  // the rest compute the kept row, and run only when one is wanted
  cs_buffer *buffers; // the first is unused, so that no place is NULL
  int buffer_count;

  int input_count, output_count, flag_count, kept; // `kept` is a buffer, or 0
  int *inputs, *outputs;                           // their buffers
  int carried; // so many leading outputs are the next step's leading inputs
  int key_count, step_keys;

  // The plan.
  cs_use *uses;
  int *first_use; // for each command, and one past the last
  int64_t bytes;
  cs_value *memory;                // of so many bytes, or NULL while the program is parked
  cs_array keys, flags, kept_rows; // with a column for each step of a batch
  int64_t most_steps;              // of a batch
  bool swaps, can_capture;
  bool loops; // the step is one pass, which repeats inside its kernel

  // What earlier runs have left.
  cs_value *workspace;
  int64_t workspace_wanted;
  cs_batch batches[CS_ROUTINES];
  cs_routine routines[CS_ROUTINES];
  int next_routine, timed_steps;
  double seconds; // of a step
  bool has_kept, is_running;
} cs_program;

static inline bool cs_is_whole_buffer(const cs_program *program, cs_array x) {
  return cs_offset_of(x) == 0 && cs_is_packed(x) &&
         cs_bytes(x) == program->buffers[cs_buffer_of(x)].bytes;
}

// Does the pass take element i of the array for its own element i, and read it in no other way?
static inline bool cs_is_read_directly(const cs_pass *pass, const cs_array *x) {
  for (int i = 0; pass && i < pass->expression.input_count; i++) {
    const cs_pass_input *input = &pass->inputs[i];
    if (&input->array == x)
      return cs_offset_of(*x) == 0 && x->rows == pass->length && input->view.rank == 0 &&
             !input->index.data.raw && !input->is_drawn && (input->each == 1 || x->rows == 1);
  }
  return false;
}

// Zeros on the host, in the scope.
cs_status cs_counters(int64_t count, int **out);

// Drops what no result needs, and joins passes.
cs_status cs_fuse(cs_program *program);

// `producer` is a store. This makes `consumer`, whose pass may be NULL, compute what it read of the
// producer's outputs, and also store those that are `stored`. It is not `done`, and changes
// nothing, if the result would be too large.
cs_status cs_join(const cs_command *producer, const bool *stored, cs_command *consumer, bool *done);

cs_status cs_plan(cs_program *program);

// A parked program holds none of the memory that it works in, which its next run claims again.
void cs_park(cs_program *program);
cs_status cs_claim_memory(cs_program *program);

void cs_program_free(cs_program *program);

#endif
