#include "core/undo.h"

#include "core/memory.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "core/view.h"

#include <stdlib.h>

// A record counts as at least so many bytes, and as at least one part in so many of its array.
enum { LEAST_WEIGHT = 2048, LONGEST_HISTORY = 16384 };

struct cs_undo {
  cs_value *newer;
  cs_value *memory; // holds `overwritten`, and the indices of `selection`
  cs_array overwritten;
  cs_selection selection;
};

static cs_array index_of(cs_axis axis) {
  if (!cs_is_indexed(axis)) return (cs_array){0};
  cs_array index = axis.index ? cs_host_array(axis.index, CS_I32, axis.count, 1)
                              : cs_host_array(axis.long_index, CS_F64, axis.count, 1);
  index.on_host = false;
  return index;
}

static int64_t aligned_bytes(cs_array x) { return cs_round_up(cs_bytes(x), 8); }

static int64_t record_bytes(const cs_selection *selection, cs_type type) {
  int64_t bytes = cs_round_up(cs_selection_length(selection) * cs_type_size(type), 8);
  for (int k = 0; k < selection->rank; k++) bytes += aligned_bytes(index_of(selection->axes[k]));
  return bytes;
}

// Notes the selected elements of `x`, in the scope.
static cs_status record(cs_value *x, const cs_selection *selection, cs_undo *out) {
  *out = (cs_undo){.selection = *selection};
  CS_TRY(cs_scratch_value(x->device, CS_U8, record_bytes(selection, x->array.type), &out->memory));
  cs_array part = out->overwritten = cs_reshape(x->array, cs_selection_length(selection), 1);
  part.data = out->overwritten.data = out->memory->array.data;
  for (cs_axis *axis = out->selection.axes; axis < out->selection.axes + selection->rank; axis++) {
    if (!cs_is_indexed(*axis)) continue;
    cs_array index = index_of(*axis);
    uint8_t *next = part.data.u8 + aligned_bytes(part);
    part = index;
    part.data.u8 = next;
    CS_TRY(cs_copy(x->device, part, index));
    *axis = cs_indexed_axis(part, axis->stride, axis->extent);
    axis->distinct = true; // or as good as: a repeated place has one old value
  }
  return cs_gather(x->device, out->overwritten, x->array, selection);
}

// `x` can be read whatever happens next, even if an interrupt leaves the assignment half done.
static cs_status take_memory(cs_value *x, const cs_selection *selection, cs_value **out) {
  cs_undo undo;
  CS_TRY(cs_store_small_views(x));
  CS_TRY(record(x, selection, &undo));
  CS_TRY(cs_value_blank(x->device, x->array.type, x->array.rows, out));
  x->undo = malloc(sizeof undo);
  if (!x->undo) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  undo.newer = cs_value_retain(*out);
  cs_value_retain(undo.memory);
  *x->undo = undo;
  (*out)->array.data = x->array.data;
  x->array.data.raw = NULL;
  return CS_OK;
}

// A variable that holds an old version holds every record since. So once they weigh as much as the
// array, a copy starts afresh: that bounds their memory, and at most doubles the cost.
cs_status cs_value_assign(cs_value *x, const cs_selection *selection, cs_array from,
                          cs_value **out) {
  CS_TRY(cs_value_force(x));
  int64_t bytes = cs_bytes(x->array), weight = record_bytes(selection, x->array.type);
  weight = cs_max(weight, cs_max(LEAST_WEIGHT, bytes / LONGEST_HISTORY));
  bool in_place = weight <= bytes / 4 && from.data.raw != x->array.data.raw &&
                  (x->history + weight <= bytes || cs_memory_available(x->device) < bytes);
  if (in_place) {
    CS_TRY(take_memory(x, selection, out));
    (*out)->history = x->history + weight;
  } else {
    CS_TRY(cs_scratch_value(x->device, x->array.type, x->array.rows, out));
    CS_TRY(cs_copy(x->device, (*out)->array, x->array));
  }
  return cs_scatter(x->device, (*out)->array, *selection, from);
}

// The newest version, if it and those between are alive only for the sake of `value`, or NULL.
static cs_value *abandoned_newest(cs_value *value) {
  while (value->undo) {
    value = value->undo->newer;
    if (value->references > 1) return NULL;
  }
  return value;
}

// Makes `to`, which may be the newest version itself, equal to `value`. R code that runs in a poll
// could restore a version on the way, and so free its record.
static cs_status rebuild(cs_value *value, const cs_value *to) {
  int64_t count = 0;
  for (const cs_value *version = value; version->undo; version = version->undo->newer) count++;
  cs_array memory;
  CS_TRY(cs_host_scratch(CS_U8, sizeof(cs_undo), count, &memory));
  cs_undo *records = memory.data.raw;
  for (int64_t i = 0; i < count; value = records[i++].newer) {
    records[i] = *value->undo;
    CS_TRY(cs_hold(records[i].memory));
  }
  CS_TRY(cs_hold(value));
  if (to != value) CS_TRY(cs_copy(to->device, to->array, value->array));
  while (count-- > 0)
    CS_TRY(cs_scatter(to->device, to->array, records[count].selection, records[count].overwritten));
  return CS_OK;
}

// An allocation that fails has collected garbage, which may have held a newer version.
static cs_status find_memory(cs_value *value, cs_value **out) {
  *out = abandoned_newest(value);
  if (*out) return CS_OK;
  cs_status status = cs_scratch_value(value->device, value->array.type, value->array.rows, out);
  if (status != CS_ERROR_MEMORY) return status;
  *out = abandoned_newest(value);
  return *out ? CS_OK : status;
}

cs_status cs_undo_restore(cs_value *value) {
  cs_scope scope = cs_scope_open();
  cs_value *restored;
  CS_TRY(cs_hold(value));
  CS_TRY(find_memory(value, &restored));
  CS_TRY(rebuild(value, restored));
  if (value->undo) {
    value->array.data = restored->array.data;
    restored->array.data.raw = NULL;
    cs_value_release(cs_undo_free(value->undo));
    value->undo = NULL;
  }
  cs_scope_close(scope);
  return CS_OK;
}

cs_value *cs_undo_free(cs_undo *undo) {
  cs_value *newer = undo->newer;
  cs_value_release(undo->memory);
  free(undo);
  return newer;
}
