#include "core/reduce.h"

#include "core/scope.h"

cs_status cs_reduce_slices(cs_device *device, const cs_pass *pass, cs_slices slices,
                           cs_statistic statistic, cs_results to) {
  if (cs_slice_count(slices) == 0) return CS_OK;
  if (slices.repeats == 0) slices.run = 0;
  if (slices.run * slices.repeats == slices.run) {
    slices.middle *= slices.outer;
    slices.repeats = slices.outer = 1;
  }
  cs_scope scope = cs_scope_open();
  CS_TRY(CS_OPS(device, slices)->reduce(device, pass, slices, statistic, to));
  cs_scope_close(scope);
  return CS_OK;
}

static cs_status sweep(cs_device *device, const cs_pass *pass, const cs_grouped *job,
                       cs_statistic statistic, bool is_survey) {
  int64_t slice = cs_pass_slice(device, pass);
  for (int64_t first = 0; first < pass->length; first += slice) {
    if (first > 0) CS_TRY(cs_end_slice(device));
    int64_t end = cs_min(pass->length, first + slice);
    CS_TRY(CS_OPS(device, groups)->sweep(device, pass, first, end, job, statistic, is_survey));
  }
  return CS_OK;
}

cs_status cs_reduce_groups(cs_device *device, const cs_pass *pass, cs_groups groups,
                           cs_statistic statistic, cs_results to) {
  if ((double)groups.count * (double)groups.cols > INT32_MAX)
    return cs_fail(CS_ERROR_ARGUMENT, "A table of groups can have at most 2^31 - 1 cells.");
  int64_t cells = groups.count * groups.cols;
  if (cells == 0) return CS_OK;
  const cs_groups_ops *ops = CS_OPS(device, groups);
  int64_t copies = ops->copies(pass->length, cells), size = CS_LIMBS * cells * copies;
  cs_scope scope = cs_scope_open();
  cs_array words;
  CS_TRY(cs_scratch_zeros(device, CS_I64, size * (1 + cs_needs_sums(statistic)), 1, &words));
  cs_grouped job = {.groups = groups, .limb_bits = cs_limb_bits(groups.rows)};
  job.sums = job.survey = (cs_tally){words.data.raw, cells, copies, ldexp(1, job.limb_bits)};
  job.sums.words += size;

  CS_TRY(sweep(device, pass, &job, statistic, true));
  if (cs_needs_sums(statistic)) CS_TRY(sweep(device, pass, &job, statistic, false));
  CS_TRY(ops->finish(device, pass, &job, statistic, to));
  cs_scope_close(scope);
  return CS_OK;
}
