// Reduces a fused pass to a number for each slice or each group. Results repeat bit for bit: slices
// are combined in an order that the shape alone fixes, and groups in integers. Nothing here waits
// for the device, unless the pass is long enough to need polls.
#ifndef CS_REDUCE_H
#define CS_REDUCE_H

#include "core/pass.h"
#include "maths/groups.h"
#include "maths/slices.h"

// There is at least one result.
typedef struct {
  cs_status (*reduce)(cs_device *device, const cs_pass *pass, cs_slices slices,
                      cs_statistic statistic, cs_results to);
} cs_slices_ops;

typedef struct {
  // How many copies of its words a job wants.
  int64_t (*copies)(int64_t length, int64_t cells);
  // Combines the elements from `first` up to `end` into the survey or the sums.
  cs_status (*sweep)(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                     const cs_grouped *job, cs_statistic statistic, bool is_survey);
  cs_status (*finish)(cs_device *device, const cs_pass *pass, const cs_grouped *job,
                      cs_statistic statistic, cs_results to);
} cs_groups_ops;

extern const cs_slices_ops cs_cpu_slices, cs_cuda_slices;
extern const cs_groups_ops cs_cpu_groups, cs_cuda_groups;

// `to` is CS_F64, CS_F32 or CS_I32.
static inline cs_results cs_results_in(cs_array to) {
  return (cs_results){.f64 = to.type == CS_F64 ? to.data.f64 : NULL,
                      .f32 = to.type == CS_F32 ? to.data.f32 : NULL,
                      .i32 = to.type == CS_I32 ? to.data.i32 : NULL};
}

cs_status cs_reduce_slices(cs_device *device, const cs_pass *pass, cs_slices slices,
                           cs_statistic statistic, cs_results to);

// A result for each group of each column, of a statistic that is made of CS_SUM or CS_RANGE. For
// the others, sort the rows by group and reduce slices.
cs_status cs_reduce_groups(cs_device *device, const cs_pass *pass, cs_groups groups,
                           cs_statistic statistic, cs_results to);

#endif
