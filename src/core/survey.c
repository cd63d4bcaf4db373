#include "core/survey.h"

#include "core/convert.h"
#include "core/scope.h"
#include "core/threads.h"

enum { RUN = 1024, FIELDS = sizeof(cs_block_summary) / sizeof(double) };

static cs_block_summary summarise(cs_array column, int64_t first, int64_t end) {
  double buffer[RUN];
  double origin = cs_widen(column, 1, buffer)[0];
  double sum = 0, squares = 0, low = INFINITY, high = -INFINITY, first_bad = INFINITY;
  for (int64_t row = first; row < end; row += RUN) {
    int64_t count = cs_min(RUN, end - row);
    const double *x = cs_widen(cs_rows(column, row, count), count, buffer);
    CS_OMP(simd simdlen(8) reduction(+ : sum, squares) reduction(min : low) reduction(max : high))
    for (int64_t i = 0; i < count; i++) {
      double difference = x[i] - origin;
      sum += difference;
      squares += difference * difference;
      low = x[i] < low ? x[i] : low;
      high = x[i] > high ? x[i] : high;
    }
    for (int64_t i = 0; !isfinite(sum) && isinf(first_bad) && i < count; i++)
      if (!isfinite(x[i])) first_bad = (double)(row + i);
  }
  return (cs_block_summary){origin, sum, squares, low, high, first_bad};
}

static cs_status summarise_blocks(cs_device *device, cs_array x, cs_array summaries) {
  (void)device;
  cs_block_summary *summary = summaries.data.raw;
  int64_t blocks = cs_ceil_div(x.rows, CS_SURVEY_BLOCK);
  CS_OMP(parallel for num_threads(cs_threads_for(cs_length(x), 1 << 16)) schedule(static))
  for (int64_t i = 0; i < summaries.cols; i++) {
    int64_t first = i % blocks * CS_SURVEY_BLOCK;
    summary[i] =
        summarise(cs_cols(x, i / blocks, 1), first, cs_min(x.rows, first + CS_SURVEY_BLOCK));
  }
  return CS_OK;
}

const cs_survey_ops cs_cpu_survey = {summarise_blocks};

cs_status cs_survey_columns(cs_device *device, cs_array x, cs_survey *survey) {
  cs_scope scope = cs_scope_open();
  int64_t blocks = cs_ceil_div(x.rows, CS_SURVEY_BLOCK);
  cs_array summaries;
  CS_TRY(cs_host_scratch(CS_F64, FIELDS, blocks * x.cols, &summaries));
  const cs_survey_ops *ops = x.on_host ? &cs_cpu_survey : CS_OPS(device, survey);
  CS_TRY(ops->summarise_blocks(device, x, summaries));

  const cs_block_summary *block = summaries.data.raw;
  double n = (double)x.rows, first_bad = INFINITY;
  survey->bad_row = survey->bad_col = -1;
  for (int64_t col = 0; col < x.cols; col++, block += blocks) {
    cs_block_summary all = block[0];
    for (int64_t i = 1; i < blocks; i++) {
      all.sum += block[i].sum;
      all.squares += block[i].squares;
      all.min = fmin(all.min, block[i].min);
      all.max = fmax(all.max, block[i].max);
      all.first_bad = fmin(all.first_bad, block[i].first_bad);
    }
    survey->mean[col] = all.origin + all.sum / n;
    survey->sd[col] = sqrt(fmax(0, all.squares - all.sum * all.sum / n) / fmax(1, n - 1));
    survey->min[col] = all.min;
    survey->max[col] = all.max;
    if (all.first_bad < first_bad) {
      first_bad = all.first_bad;
      survey->bad_row = (int64_t)first_bad;
      survey->bad_col = col;
    }
  }
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_scratch_survey(cs_device *device, cs_array x, cs_survey *survey) {
  cs_array columns;
  CS_TRY(cs_host_scratch(CS_F64, x.cols, 4, &columns));
  double *at = columns.data.f64;
  *survey =
      (cs_survey){.mean = at, .sd = at + x.cols, .min = at + 2 * x.cols, .max = at + 3 * x.cols};
  return cs_survey_columns(device, x, survey);
}
