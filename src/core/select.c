#include "core/select.h"

#include "core/recorder.h"
#include "core/scope.h"
#include "core/transfer.h"

cs_axis cs_indexed_axis(cs_array index, int64_t stride, int64_t extent) {
  return (cs_axis){.count = cs_length(index),
                   .stride = stride,
                   .extent = extent,
                   .index = index.type == CS_I32 ? index.data.i32 : NULL,
                   .long_index = index.type == CS_F64 ? index.data.f64 : NULL};
}

void cs_append_axis(cs_selection *selection, cs_axis axis) {
  cs_axis *last = selection->rank > 0 ? &selection->axes[selection->rank - 1] : NULL;
  bool strided = last && !cs_is_indexed(*last);
  if (strided && last->count == 1) {
    *last = axis;
  } else if (last && !cs_is_indexed(axis) &&
             (axis.count == 1 || (strided && axis.stride == last->count * last->stride))) {
    last->count *= axis.count;
  } else {
    selection->axes[selection->rank++] = axis;
  }
}

int64_t cs_selection_length(const cs_selection *selection) {
  int64_t count = 1;
  for (int i = 0; i < selection->rank; i++) count *= selection->axes[i].count;
  return count;
}

static uint64_t missing_bits(cs_type type) {
  return type == CS_F64 ? cs_bits_of_double(cs_na_real()) : type == CS_F32 ? 0x7fc00000 : 1u << 31;
}

static cs_array index_of(cs_axis axis) {
  const void *data = axis.index ? (const void *)axis.index : axis.long_index;
  cs_array index = cs_host_array(data, axis.index ? CS_I32 : CS_F64, axis.count, 1);
  index.on_host = false;
  return index;
}

// A command's arrays are `to`, `from`, and then the index of each axis.
static cs_status record_move(cs_command command) {
  command.writes = 1;
  for (int k = 0; k < command.selection.rank; k++)
    command.arrays[2 + k] = index_of(command.selection.axes[k]);
  return cs_record(&command);
}

static cs_selection selection_of(const cs_command *command) {
  cs_selection selection = command->selection;
  for (int k = 0; k < selection.rank; k++) {
    cs_axis *axis = &selection.axes[k];
    if (axis->index) axis->index = command->arrays[2 + k].data.i32;
    if (axis->long_index) axis->long_index = command->arrays[2 + k].data.f64;
  }
  return selection;
}

static cs_status run_gather(cs_device *device, const cs_command *command) {
  cs_selection selection = selection_of(command);
  return cs_gather(device, command->arrays[0], command->arrays[1], &selection);
}

// A lookup is recorded as a pass, which can join others.
static cs_status record_gather(cs_device *device, cs_array to, cs_array from,
                               const cs_selection *selection) {
  cs_axis axis = selection->axes[0];
  if (selection->rank > 1 || !cs_is_indexed(axis) || axis.stride != 1)
    return record_move((cs_command){run_gather, {to, from}, .selection = *selection});
  from = cs_reshape(from, cs_length(from), 1);
  cs_pass pass = cs_pass_over(cs_rows(from, selection->origin, axis.extent));
  pass.length = axis.count;
  pass.inputs[0].index = index_of(axis);
  return cs_pass_store(device, &pass, &to);
}

cs_status cs_gather(cs_device *device, cs_array to, cs_array from, const cs_selection *selection) {
  if (cs_length(to) == 0) return CS_OK;
  if (cs_is_recorder(device)) return record_gather(device, to, from, selection);
  return CS_OPS(device, select)->gather(device, to, from, selection, missing_bits(to.type));
}

static cs_status run_gather_padded(cs_device *device, const cs_command *command) {
  cs_selection selection = selection_of(command);
  return cs_gather_padded(device, command->arrays[0], command->arrays[1], &selection);
}

// Where singles lie in aligned pairs, this describes each pair as one double. That halves the index
// arithmetic, which is what bounds a gather on the GPU.
static void take_in_pairs(cs_array *to, cs_array *from, cs_selection *selection) {
  cs_selection pairs = *selection;
  cs_axis *first = pairs.axes;
  if (to->type != CS_F32 || cs_is_indexed(*first) || first->stride != 1) return;
  if (((uintptr_t)to->data.raw | (uintptr_t)from->data.raw) % sizeof(double)) return;
  if (first->count % 2 || pairs.origin % 2) return;
  first->count /= 2, pairs.origin /= 2;
  for (int k = 1; k < pairs.rank; k++) {
    if (pairs.axes[k].stride % 2) return;
    pairs.axes[k].stride /= 2;
  }
  *selection = pairs;
  *to = cs_reshape(*to, cs_length(*to) / 2, 1);
  *from = cs_reshape(*from, cs_length(*from) / 2, 1);
  to->type = from->type = CS_F64;
}

cs_status cs_gather_padded(cs_device *device, cs_array to, cs_array from,
                           const cs_selection *selection) {
  if (cs_length(to) == 0) return CS_OK;
  if (cs_is_recorder(device))
    return record_move((cs_command){run_gather_padded, {to, from}, .selection = *selection});
  cs_selection words = *selection;
  take_in_pairs(&to, &from, &words);
  return CS_OPS(device, select)->gather(device, to, from, &words, 0);
}

// Gives the axis an index in which each step that a later one would overwrite selects nothing.
static cs_status keep_last(cs_device *device, cs_axis *axis) {
  cs_array index, latest, zero;
  CS_TRY(cs_scratch(device, CS_F64, axis->count, 1, &index));
  CS_TRY(cs_scratch(device, CS_F64, axis->extent, 1, &latest));
  cs_axis places = *axis;
  places.stride = 1;
  if (axis->count < axis->extent / 16) {
    CS_TRY(cs_scratch_zeros(device, CS_F64, 1, 1, &zero));
    CS_TRY(cs_scatter(device, latest, (cs_selection){.rank = 1, .axes = {places}}, zero));
  } else {
    CS_TRY(device->ops->zero(device, latest));
  }
  latest.type = CS_I64;
  *axis = cs_indexed_axis(index, axis->stride, axis->extent);
  return CS_OPS(device, select)->keep_last(device, index, places, latest);
}

static cs_status run_scatter(cs_device *device, const cs_command *command) {
  return cs_scatter(device, command->arrays[0], selection_of(command), command->arrays[1]);
}

cs_status cs_scatter(cs_device *device, cs_array to, cs_selection selection, cs_array from) {
  int64_t count = cs_selection_length(&selection);
  if (count == 0 || cs_length(to) == 0) return CS_OK;
  if (cs_length(from) == 0) return cs_fail(CS_ERROR_INTERNAL, "There is nothing to scatter.");
  if (cs_is_recorder(device))
    return record_move((cs_command){run_scatter, {to, from}, .selection = selection});
  cs_scope scope = cs_scope_open();
  for (int i = 0; i < selection.rank && cs_length(from) > 1; i++) {
    cs_axis *axis = &selection.axes[i];
    if (cs_is_indexed(*axis) && !axis->distinct) CS_TRY(keep_last(device, axis));
  }
  CS_TRY(CS_OPS(device, select)->scatter(device, to, &selection, count, from));
  cs_scope_close(scope);
  return CS_OK;
}

static cs_status run_transpose(cs_device *device, const cs_command *command) {
  return CS_OPS(device, select)->transpose(device, command->arrays[0], command->arrays[1]);
}

cs_status cs_transpose(cs_device *device, cs_array to, cs_array from) {
  if (cs_length(to) == 0) return CS_OK;
  if (cs_min(to.rows, to.cols) == 1 && cs_is_packed(to) && cs_is_packed(from))
    return cs_copy(device, to, from);
  return cs_submit(device, &(cs_command){run_transpose, {to, from}, .writes = 1});
}
