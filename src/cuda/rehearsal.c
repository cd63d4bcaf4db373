#include "cuda/rehearsal.h"

#include "core/scope.h"
#include "cuda/launch.h"

#include <stdlib.h>

bool cs_is_noted(const cs_rehearsal *rehearsal, uint64_t key) {
  for (int i = 0; i < rehearsal->count; i++)
    if (rehearsal->keys[i] == key) return true;
  return false;
}

// The names of the file and of the kernel are literals, and need no copy.
void cs_note(cs_rehearsal *rehearsal, uint64_t key, cs_device_code program) {
  size_t options = strlen(program.options) + 1;
  size_t generated = program.generated ? strlen(program.generated) + 1 : 0;
  char *text = rehearsal->count < CS_MOST_NOTED ? malloc(options + generated) : NULL;
  if (!text) return;
  program.options = memcpy(text, program.options, options);
  if (generated) program.generated = memcpy(text + options, program.generated, generated);
  rehearsal->keys[rehearsal->count] = key;
  rehearsal->programs[rehearsal->count] = program;
  rehearsal->texts[rehearsal->count++] = text;
}

static cs_status skip_zero(cs_device *device, cs_array x) {
  (void)device, (void)x;
  return CS_OK;
}

static cs_status skip_copy(cs_device *device, cs_array to, cs_array from, const double *centre,
                           cs_queue queue) {
  (void)device, (void)to, (void)from, (void)centre, (void)queue;
  return CS_OK;
}

// A copy, and not a state of the context, because R code that runs at a poll may use the card.
cs_status cs_cuda_rehearse(cs_device *device, cs_rehearsed work, const void *state) {
  cs_rehearsal rehearsal = {.device = device};
  cs_device_ops ops = *device->ops;
  ops.zero = skip_zero;
  ops.copy = skip_copy;
  // Scratch gets addresses at which there is no memory.
  cs_workspace nowhere = {.memory = {.type = CS_U8, .rows = INT64_MAX}};
  nowhere.memory.data.u8 = (uint8_t *)CS_BUFFER_ALIGNMENT; // NOLINT(performance-no-int-to-ptr)
  cs_cuda_context copy = *cs_cuda(device);
  copy.device.ops = &ops;
  copy.device.workspace = &nowhere;
  copy.rehearsal = &rehearsal;

  cs_scope scope = cs_scope_open();
  cs_status status = work(&copy.device, state);
  cs_scope_close(scope);
  if (status == CS_OK && rehearsal.count > 1)
    status = cs_compile_together(rehearsal.programs, rehearsal.count, copy.architecture.name);
  for (int i = 0; i < rehearsal.count; i++) free(rehearsal.texts[i]);
  return status;
}
