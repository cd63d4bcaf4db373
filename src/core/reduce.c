#include "core/reduce.h"

#include "core/recorder.h"
#include "core/scope.h"

// A command's arrays are the results and then `ends` or `codes`. Its options start with the
// statistic and the two flags of the results.
static cs_status record(cs_command command, const cs_pass *pass, cs_statistic statistic,
                        cs_results to) {
  cs_array *results = &command.arrays[0];
  results->type = to.f64 ? CS_F64 : to.f32 ? CS_F32 : CS_I32;
  results->data.raw = to.f64 ? (void *)to.f64 : to.f32 ? (void *)to.f32 : to.i32;
  command.writes = 1;
  command.pass = (cs_pass *)pass;
  command.options[0] = statistic, command.options[1] = to.na_rm, command.options[2] = to.is_whole;
  return cs_record(&command);
}

static cs_results results_of(const cs_command *command) {
  cs_results to = cs_results_in(command->arrays[0]);
  to.na_rm = command->options[1] != 0, to.is_whole = command->options[2] != 0;
  return to;
}

static cs_status run_slices(cs_device *device, const cs_command *command) {
  const double *n = command->options + 3;
  cs_slices slices = {(int64_t)n[0], (int64_t)n[1], (int64_t)n[2],
                      (int64_t)n[3], (int64_t)n[4], command->arrays[1].data.f64};
  return cs_reduce_slices(device, command->pass, slices, (cs_statistic)command->options[0],
                          results_of(command));
}

static cs_status run_groups(cs_device *device, const cs_command *command) {
  const double *n = command->options + 3;
  cs_groups groups = {command->arrays[1].data.i32, (int64_t)n[0], (int64_t)n[1], (int64_t)n[2]};
  return cs_reduce_groups(device, command->pass, groups, (cs_statistic)command->options[0],
                          results_of(command));
}

cs_status cs_reduce_slices(cs_device *device, const cs_pass *pass, cs_slices slices,
                           cs_statistic statistic, cs_results to) {
  if (cs_slice_count(slices) == 0) return CS_OK;
  if (cs_is_recorder(device)) {
    cs_command command = {run_slices, .kind = CS_COMMAND_REDUCE,
                          .options = {[3] = (double)slices.inner,
                                      (double)slices.run,
                                      (double)slices.middle,
                                      (double)slices.repeats,
                                      (double)slices.outer}};
    command.arrays[1].data.f64 = (double *)slices.ends;
    return record(command, pass, statistic, to);
  }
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
  if (cs_is_recorder(device)) {
    cs_command command = {
        run_groups,
        .options = {[3] = (double)groups.rows, (double)groups.cols, (double)groups.count}};
    command.arrays[1].data.i32 = (int32_t *)groups.codes;
    return record(command, pass, statistic, to);
  }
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
