#include "core/scope.h"

#include "core/memory.h"

#include <stdlib.h>

typedef struct {
  void (*release)(void *);
  void *resource;
} deferred;

static deferred *stack;
static size_t depth, room;

cs_scope cs_scope_open(void) { return depth; }

void cs_scope_close(cs_scope scope) {
  while (depth > scope) {
    deferred top = stack[--depth];
    top.release(top.resource);
  }
}

cs_status cs_defer(void (*release)(void *), void *resource) {
  if (depth == room) {
    deferred *larger = realloc(stack, (2 * room + 64) * sizeof *stack);
    if (!larger) {
      release(resource);
      return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
    }
    stack = larger;
    room = 2 * room + 64;
  }
  stack[depth++] = (deferred){release, resource};
  return CS_OK;
}

static void release_value(void *resource) {
  cs_value *value = resource;
  value->device->scratch -= cs_bytes(value->array);
  cs_value_release(value);
}

cs_status cs_scratch_value(cs_device *device, cs_type type, int64_t length, cs_value **out) {
  CS_TRY(cs_value_new(device, type, length, out));
  device->scratch += cs_bytes((*out)->array);
  return cs_defer(release_value, *out);
}

cs_status cs_scratch(cs_device *device, cs_type type, int64_t rows, int64_t cols, cs_array *out) {
  cs_value *value;
  CS_TRY(cs_check_size(rows, cols));
  cs_workspace *workspace = device->workspace;
  if (workspace) {
    *out = (cs_array){workspace->memory.data, type, false, rows, cols, rows};
    int64_t offset = workspace->wanted;
    workspace->wanted += cs_round_up(cs_bytes(*out) + 1, CS_BUFFER_ALIGNMENT);
    if (workspace->wanted <= workspace->memory.rows) {
      out->data.u8 += offset;
      return CS_OK;
    }
    if (device->is_capturing) return cs_fail(CS_ERROR_INTERNAL, "A graph outgrew its workspace.");
  }
  CS_TRY(cs_scratch_value(device, type, rows * cols, &value));
  *out = cs_reshape(value->array, rows, cols);
  return CS_OK;
}

cs_status cs_scratch_zeros(cs_device *device, cs_type type, int64_t rows, int64_t cols,
                           cs_array *out) {
  CS_TRY(cs_scratch(device, type, rows, cols, out));
  return device->ops->zero(device, *out);
}

static void release_host(void *resource) { cs_host_release((cs_pointer){resource}); }

cs_status cs_host_scratch(cs_type type, int64_t rows, int64_t cols, cs_array *out) {
  CS_TRY(cs_check_size(rows, cols));
  *out = cs_host_array(NULL, type, rows, cols);
  CS_TRY(cs_host_allocate(cs_bytes(*out), &out->data));
  return cs_defer(release_host, out->data.raw);
}
