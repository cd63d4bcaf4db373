// Moves elements without changing them: subscripts and transposes. All arrays are on the device,
// and `to` and `from` are of one type: CS_F64, CS_F32 or CS_I32.
#ifndef CS_SELECT_H
#define CS_SELECT_H

#include "core/device.h"
#include "maths/selection.h"

// No array is empty.
typedef struct {
  // `missing` holds the bits of the type's NA.
  cs_status (*gather)(cs_device *device, cs_array to, cs_array from, const cs_selection *selection,
                      uint64_t missing);
  cs_status (*scatter)(cs_device *device, cs_array to, const cs_selection *selection, int64_t count,
                       cs_array from);
  cs_status (*transpose)(cs_device *device, cs_array to, cs_array from);
  // `latest` is CS_I64, with one for each place of the axis, and 0 in those that it selects.
  cs_status (*keep_last)(cs_device *device, cs_array to, cs_axis axis, cs_array latest);
} cs_select_ops;

extern const cs_select_ops cs_cpu_select, cs_cuda_select;

// An axis through `index`: a packed CS_I32 or CS_F64 array that counts from 1, as R's do.
cs_axis cs_indexed_axis(cs_array index, int64_t stride, int64_t extent);

static inline bool cs_is_indexed(cs_axis axis) { return axis.index || axis.long_index; }

// Adds a slower axis. Longer and fewer axes are faster to walk, so it may merge with the last.
void cs_append_axis(cs_selection *selection, cs_axis axis);

int64_t cs_selection_length(const cs_selection *selection);

// Fills the packed `to` with the selected elements of `from`, and NA where none is selected.
cs_status cs_gather(cs_device *device, cs_array to, cs_array from, const cs_selection *selection);

// The same, with 0 in place of NA.
cs_status cs_gather_padded(cs_device *device, cs_array to, cs_array from,
                           const cs_selection *selection);

// Writes the packed `from`, recycled, to the selected elements of `to`. Of several steps of an axis
// that select one place, the last wins.
cs_status cs_scatter(cs_device *device, cs_array to, cs_selection selection, cs_array from);

// Either may have any stride.
cs_status cs_transpose(cs_device *device, cs_array to, cs_array from);

#endif
