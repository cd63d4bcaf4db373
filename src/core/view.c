#include "core/view.h"

#include "core/pending.h"
#include "core/scope.h"
#include "core/select.h"

#include <stdlib.h>

static cs_viewer all = {.previous = &all, .next = &all};

bool cs_view_of(const cs_selection *selection, cs_view *out) {
  if (selection->rank > CS_MAX_VIEW_AXES) return false;
  *out = (cs_view){.rank = selection->rank, .origin = selection->origin};
  for (int k = 0; k < selection->rank; k++) {
    cs_axis axis = selection->axes[k];
    if (cs_is_indexed(axis)) return false;
    out->axes[k] = (cs_view_axis){.count = axis.count, .stride = axis.stride};
  }
  return true;
}

bool cs_have_same_layout(const cs_view *a, const cs_view *b) {
  bool same = a->rank == b->rank;
  for (int k = 0; same && k < a->rank; k++)
    same = a->axes[k].count == b->axes[k].count && a->axes[k].stride == b->axes[k].stride;
  return same;
}

int64_t cs_least_shift(double by, int64_t count, cs_boundary boundary) {
  double size = (double)count;
  if (boundary == CS_BOUNDARY_NEAREST || boundary == CS_BOUNDARY_FILL)
    return (int64_t)fmax(-size, fmin(size, by));
  double period = boundary == CS_BOUNDARY_WRAP      ? size
                  : boundary == CS_BOUNDARY_REFLECT ? 2 * size
                                                    : fmax(1, 2 * size - 2);
  return (int64_t)remainder(by, period);
}

static cs_status new_view(cs_viewer model, int64_t length, cs_value **out) {
  cs_value *parent = model.parent;
  CS_TRY(cs_value_force(parent));
  cs_pass identity = cs_pass_over(parent->array);
  CS_TRY(cs_pending_value(parent->device, &identity.expression,
                          &(cs_operand){.value = parent, .each = 1}, identity.type,
                          parent->array.type, length, out));
  cs_viewer *viewer = malloc(sizeof *viewer);
  if (!viewer) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  *viewer = model;
  viewer->owner = *out;
  if (viewer->index) cs_value_retain(viewer->index);
  (*out)->pending->operands[0].viewer = viewer;

  viewer->next = parent->views.first ? parent->views.first : &all;
  viewer->previous = viewer->next->previous;
  viewer->previous->next = viewer->next->previous = parent->views.first = viewer;
  parent->views.count++;
  parent->views.length += (double)length;
  return CS_OK;
}

void cs_viewer_free(cs_viewer *viewer) {
  cs_value *parent = viewer->parent;
  if (parent->views.first == viewer)
    parent->views.first = viewer->next->parent == parent ? viewer->next : NULL;
  parent->views.count--;
  parent->views.length -= (double)viewer->owner->array.rows;
  viewer->previous->next = viewer->next;
  viewer->next->previous = viewer->previous;
  if (viewer->index) cs_value_release(viewer->index);
  free(viewer);
}

cs_status cs_view_value(cs_value *parent, cs_view view, cs_value **out) {
  int64_t length = 1;
  for (int k = 0; k < view.rank; k++) length *= view.axes[k].count;
  return new_view((cs_viewer){.view = view, .parent = parent}, length, out);
}

cs_status cs_lookup_value(cs_value *table, cs_value *index, cs_value **out) {
  CS_TRY(cs_value_force(index));
  return new_view((cs_viewer){.index = index, .parent = table}, index->array.rows, out);
}

bool cs_is_scattered(const cs_viewer *viewer) {
  return viewer->index || llabs(viewer->view.axes[0].stride) > 2;
}

static bool has_small_views(const cs_value *parent) {
  return parent->views.first && 2 * parent->views.length <= (double)parent->array.rows;
}

cs_status cs_store_small_views(cs_value *parent) {
  while (has_small_views(parent)) CS_TRY(cs_value_force(parent->views.first->owner));
  return CS_OK;
}

static bool leads_orphan(const cs_viewer *viewer, const cs_device *device) {
  const cs_value *parent = viewer->parent;
  return parent->views.first == viewer && parent->device == device &&
         parent->references == parent->views.count && has_small_views(parent);
}

// Storing a view may run finalizers, which change the list, so the parents are noted first.
static cs_status store_views_of_orphans(cs_device *device) {
  int64_t count = 0;
  for (cs_viewer *v = all.next; v != &all; v = v->next) count += leads_orphan(v, device);
  if (count == 0) return CS_OK;
  cs_array memory;
  CS_TRY(cs_host_scratch(CS_U8, sizeof(cs_value *), count, &memory));
  cs_value **parents = memory.data.raw, **end = parents;
  for (cs_viewer *v = all.next; v != &all; v = v->next)
    if (leads_orphan(v, device)) *end++ = cs_value_retain(v->parent);
  cs_status status = CS_OK;
  for (; parents < end; parents++) {
    if (status == CS_OK) status = cs_store_small_views(*parents);
    cs_value_release(*parents);
  }
  return status;
}

cs_status cs_free_parents(cs_device *device) {
  static bool running; // an allocation calls this, and this allocates
  if (running) return CS_OK;
  running = true;
  cs_scope scope = cs_scope_open();
  cs_status status = store_views_of_orphans(device);
  cs_scope_close(scope);
  running = false;
  return status == CS_INTERRUPTED ? status : CS_OK;
}
