// Each thread combines its share of the elements into a copy of the words that is its own.
#include "core/reduce.h"

#include "core/threads.h"
#include "cpu/pass.h"

enum { RUN = 2048, GRAIN = 1 << 15 };

// A copy is worth its zeroing and merging if it takes several elements for each cell.
static int64_t copies(int64_t length, int64_t cells) {
  return cs_threads_for(length, cs_max(GRAIN, 4 * cells));
}

CS_INLINE void take_run(const cs_grouped *shared_job, cs_statistic statistic, bool is_survey,
                        const double *x, int64_t first, int64_t count, uint64_t *own) {
  const cs_grouped job = *shared_job; // which the words cannot alias
  int64_t row = first % job.groups.rows, col = first / job.groups.rows;
  for (const double *end = x + count; x < end; row = 0, col++) {
    for (int64_t stop = cs_min(job.groups.rows, row + (end - x)); row < stop; row++, x++) {
      int64_t cell = cs_cell_of(job.groups, row, col);
      if (cell < 0) continue;
      cs_words words = is_survey ? cs_survey_words(statistic, *x)
                                 : cs_sum_words(*x, cs_cell_power(&job, cell), job.sums.limb);
      CS_UNROLL
      for (int k = 0; k < CS_LIMBS; k++) {
        uint64_t *word = own + k * job.survey.cells + cell;
        if (words.at[k]) *word = cs_combine_word(is_survey, k, *word, words.at[k]);
      }
    }
  }
}

static void survey_run(const cs_grouped *job, cs_statistic statistic, const double *x,
                       int64_t first, int64_t count, uint64_t *own) {
#define X(name, r_name, reduction)                                                                 \
  if (statistic == CS_STAT_##name && cs_can_group(CS_STAT_##name))                                 \
    take_run(job, CS_STAT_##name, true, x, first, count, own);
  CS_STATISTICS(X)
#undef X
}

static void merge_survey(cs_tally survey) {
  CS_OMP(parallel for num_threads((int)survey.copies) if (survey.cells > GRAIN))
  for (int64_t cell = 0; cell < survey.cells; cell++) {
    for (int k = 0; k < CS_LIMBS; k++) {
      uint64_t *word = survey.words + k * survey.cells + cell;
      for (int64_t copy = 1; copy < survey.copies; copy++)
        *word = cs_combine_word(true, k, *word, word[copy * CS_LIMBS * survey.cells]);
    }
  }
}

static cs_status sweep(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                       const cs_grouped *job, cs_statistic statistic, bool is_survey) {
  (void)device;
  const cs_pass_loops *loops = CS_PICK(cs_pass_span, pass->type);
  CS_OMP(parallel for num_threads((int)job->survey.copies) schedule(static))
  for (int64_t at = first; at < end; at += RUN) {
    double buffer[RUN];
    int64_t count = cs_min(RUN, end - at);
    const double *x = loops->read(pass, at, at + count, buffer);
    uint64_t *own = cs_tally_copy(is_survey ? job->survey : job->sums, cs_thread_index());
    if (is_survey)
      survey_run(job, statistic, x, at, count, own);
    else
      take_run(job, statistic, false, x, at, count, own);
  }
  if (is_survey && end == pass->length && job->survey.copies > 1) merge_survey(job->survey);
  return CS_OK;
}

static cs_status finish(cs_device *device, const cs_pass *pass, const cs_grouped *job,
                        cs_statistic statistic, cs_results to) {
  (void)device;
  (void)pass;
  CS_OMP(parallel for num_threads(cs_threads_for(job->survey.cells, GRAIN)))
  for (int64_t cell = 0; cell < job->survey.cells; cell++) cs_finish_cell(statistic, job, cell, to);
  return CS_OK;
}

const cs_groups_ops cs_cpu_groups = {copies, sweep, finish};
