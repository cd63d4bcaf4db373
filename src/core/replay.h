// Runs a recorded program, once or step after step.
#ifndef CS_REPLAY_H
#define CS_REPLAY_H

#include "core/program.h"

typedef struct {
  const cs_array *inputs; // packed, on either side
  int64_t steps;          // more than 1 only if the program carries its outputs
  int64_t every;          // steps for each kept row
  int stop_flag;          // the flag that ends the run and is no failure, or -1
  void (*draw_keys)(int64_t *keys, int64_t count);
} cs_replay_job;

// Its values live in the scope.
typedef struct {
  cs_value **outputs; // the caller gives room for them
  cs_value *kept;     // a matrix of `kept_count` rows, or NULL
  int64_t steps, kept_count;
  int64_t keys_drawn, keys_used; // a run that stops early may have drawn too many
  int failed_flag;               // or -1
  bool has_stopped;              // by a flag
} cs_replay_result;

cs_status cs_run_program(cs_program *program, const cs_replay_job *job, cs_replay_result *result);

#endif
