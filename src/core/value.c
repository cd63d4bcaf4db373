#include "core/value.h"

#include "core/memory.h"
#include "core/pending.h"
#include "core/scope.h"
#include "core/undo.h"

#include <stdlib.h>

static int64_t next_id;

int64_t cs_next_value_id(void) { return next_id; }

static cs_status new_blank(cs_device *device, cs_type type, int64_t length, cs_value **out) {
  CS_TRY(cs_check_size(length, 1));
  *out = malloc(sizeof **out);
  if (!*out) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  cs_array array = {.type = type, .rows = length, .cols = 1, .stride = length};
  **out =
      (cs_value){.references = 1, .id = next_id++, .device = device, .array = array, .bound = NAN};
  return CS_OK;
}

static void release_deferred(void *value) { cs_value_release(value); }

cs_status cs_hold(cs_value *value) { return cs_defer(release_deferred, cs_value_retain(value)); }

cs_status cs_value_blank(cs_device *device, cs_type type, int64_t length, cs_value **out) {
  CS_TRY(new_blank(device, type, length, out));
  return cs_defer(release_deferred, *out);
}

cs_status cs_value_new(cs_device *device, cs_type type, int64_t length, cs_value **out) {
  CS_TRY(new_blank(device, type, length, out));
  cs_status status = cs_allocate(device, cs_bytes((*out)->array), &(*out)->array.data);
  if (status != CS_OK) free(*out);
  return status;
}

cs_value *cs_value_retain(cs_value *value) {
  value->references++;
  return value;
}

// A chain of versions can be too long for recursion.
void cs_value_release(cs_value *value) {
  for (cs_value *newer; value && --value->references == 0; value = newer) {
    newer = value->undo ? cs_undo_free(value->undo) : NULL;
    if (value->pending) cs_pending_free(value->pending);
    if (value->array.data.raw) cs_release(value->device, value->array.data, cs_bytes(value->array));
    free(value);
  }
}

cs_status cs_value_force(cs_value *value) {
  CS_TRY(value->device->ops->enter(value->device));
  if (value->undo) return cs_undo_restore(value);
  return value->pending ? cs_pending_store(value) : CS_OK;
}
