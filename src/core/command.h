// One call on a device, with its arguments, so that it can be recorded and made later.
#ifndef CS_COMMAND_H
#define CS_COMMAND_H

#include "core/pass.h"

enum {
  CS_COMMAND_ARRAYS = 2 + CS_MAX_AXES,
  CS_MOST_COMMAND_USES = CS_COMMAND_ARRAYS + 2 * CS_MAX_PASS_INPUTS
};

// What a program's optimiser may assume of a command.
typedef enum {
  CS_COMMAND_OPAQUE,
  CS_COMMAND_COPY,  // of arrays[1] to arrays[0]
  CS_COMMAND_STORE, // of its pass, to fresh arrays that nothing else writes
  CS_COMMAND_REDUCE // of its pass, whose every element it reads once
} cs_command_kind;

typedef struct cs_command cs_command;

// All device memory that it touches is in `arrays` or in `pass`. An array with no data is unused.
struct cs_command {
  cs_status (*run)(cs_device *device, const cs_command *command);
  cs_array arrays[CS_COMMAND_ARRAYS];
  int writes; // the first so many arrays are written, and maybe read; the rest are only read
  bool waits; // a graph cannot capture it, as when it copies to or from the host
  cs_command_kind kind;
  cs_pass *pass;
  union {
    double options[8];
    cs_selection selection; // whose indices are among `arrays`
  };
};

// Runs a command, or on the recorder adds a copy of it to the program.
cs_status cs_submit(cs_device *device, const cs_command *command);

// Lists the arrays that have data, the written ones first, and gives their number.
int cs_command_uses(cs_command *command, cs_array **uses);

// A copy in one block of memory, for free(); or NULL.
cs_pass *cs_pass_copy(const cs_pass *pass);

cs_command cs_store_command(const cs_pass *pass, const cs_array *to);
cs_command cs_copy_command(cs_array to, cs_array from);

#endif
