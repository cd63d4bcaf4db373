// Views: pending values that are slices, shifts or lookups of a stored one, their parent. A pass
// reads the parent in their place, so they take no memory until something needs them whole.
#ifndef CS_VIEW_H
#define CS_VIEW_H

#include "core/value.h"
#include "maths/selection.h"
#include "maths/view.h"

// Step k of an axis lies k + `shift` strides from the origin, by cs_fold() if that is off the axis.
typedef struct {
  int64_t count, stride, shift;
} cs_view_axis;

// Where a view's elements lie in its parent. The first axis varies fastest, and none is empty.
typedef struct {
  int rank;
  int64_t origin;
  cs_view_axis axes[CS_MAX_VIEW_AXES];
  bool is_shifted; // even by zeros, so that a loop over shifts needs one kernel
  cs_boundary boundary;
  double fill;
} cs_view;

struct cs_viewer {
  cs_view view;
  // If given, element i is element index[i] of the parent, counting from 1, and NA if it has none.
  cs_value *index;
  cs_value *owner, *parent;
  cs_viewer *previous, *next; // in the list of all, where those of one parent are neighbours
};

// Describes `selection` as a view, unless it has an index or too many axes.
bool cs_view_of(const cs_selection *selection, cs_view *out);

// Is it a run of neighbours, or one element over and over? Then a pass needs no layout for it.
static inline bool cs_is_run(const cs_view *view) {
  int64_t stride = view->axes[0].stride;
  return view->rank == 1 && !view->is_shifted && (stride == 0 || stride == 1);
}

// Do they differ only in origin, shifts and boundary?
bool cs_have_same_layout(const cs_view *a, const cs_view *b);

// The shift of least size that does what `by`, a whole number, does on an axis of `count`.
int64_t cs_least_shift(double by, int64_t count, cs_boundary boundary);

// These make a view that lives in the scope. No value is empty, and all are on one device.
cs_status cs_view_value(cs_value *parent, cs_view view, cs_value **out);
cs_status cs_lookup_value(cs_value *table, cs_value *index, cs_value **out);

// Does reading it waste most of each cache line?
bool cs_is_scattered(const cs_viewer *viewer);

// Stores the views of `parent` if together they are much smaller than it.
cs_status cs_store_small_views(cs_value *parent);

// Does that for each parent that only its views keep alive, as far as memory allows.
cs_status cs_free_parents(cs_device *device);

// For pending.c.
void cs_viewer_free(cs_viewer *viewer);

#endif
