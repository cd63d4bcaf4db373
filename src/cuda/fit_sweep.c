// Long curves: the host iterates, and each sweep has the whole card, in launches of bounded length.
#include "core/scope.h"
#include "core/transfer.h"
#include "cuda/fit.h"
#include "cuda/launch.h"

enum { THREADS = 256 };

typedef struct {
  cs_sweeper sweeper;
  cs_device *device;
  const cs_curves *curves;
  cs_function function;
  cs_numbers numbers;
  int points;
  int64_t stretches, blocks_at_once;
  cs_array questions, parts, fetched; // room for the most curves; the last is on the host
} card_sweeper;

// In the order of the stretches, so that a fit repeats, whatever is swept with it.
static void merge(cs_array parts, cs_array answers) {
  memcpy(answers.data.f64, parts.data.f64, (size_t)cs_bytes(answers));
  const double *part = parts.data.f64 + parts.rows;
  for (int64_t stretch = 1; stretch < parts.cols; stretch++) {
    for (int64_t curve = 0; curve < answers.cols; curve++, part += answers.rows) {
      double *total = answers.data.f64 + curve * answers.rows;
      total[0] = fmin(total[0], part[0]);
      for (int i = 1; i < CS_ANSWER_EXTREMES; i++) total[i] = fmax(total[i], part[i]);
      for (int i = CS_ANSWER_EXTREMES; i < answers.rows; i++) total[i] += part[i];
    }
  }
}

static cs_status sweep(const cs_sweeper *sweeper, cs_sweep_kind kind, int64_t first,
                       cs_array questions, cs_array answers) {
  const card_sweeper *card = (const card_sweeper *)sweeper;
  const cs_curves *curves = card->curves;
  cs_device *device = card->device;
  CS_TRY(cs_copy(device, cs_reshape(card->questions, questions.rows, questions.cols), questions));
  int64_t weight_stride = cs_fit_stride(curves->weights);
  int64_t step = cs_ceil_div(card->blocks_at_once, questions.rows);
  for (int64_t stretch = 0; stretch < card->stretches; stretch += step) {
    if (stretch > 0) CS_TRY(cs_end_slice(device));
    cs_grid grid = cs_grid_of(cs_min(step, card->stretches - stretch), THREADS, 0);
    grid.blocks_y = (int)questions.rows;
    CS_TRY(CS_LAUNCH(device, card->function, grid, &curves->responses.data, &curves->weights.data,
                     &weight_stride, &curves->shared.data, &curves->own.data, &card->points, &first,
                     &stretch, &kind, &card->questions.data, &card->parts.data, &card->numbers));
  }
  cs_array parts = cs_reshape(card->fetched, cs_length(answers), card->stretches);
  CS_TRY(cs_copy(device, parts, cs_reshape(card->parts, parts.rows, parts.cols)));
  merge(parts, answers);
  return CS_OK;
}

cs_status cs_cuda_fit_in_sweeps(cs_device *device, const cs_fit_options *options,
                                const cs_formula *formula, const cs_curves *curves,
                                cs_array table) {
  const cs_curve_form form = formula->form;
  const int count = options->method.count;
  double of_point = cs_expression_cost(&formula->expression) + 3 * count * count + 30;
  double blocks = cs_slice_work(device, options->type) / (of_point * CS_SWEEP_POINTS);
  card_sweeper card = {.sweeper = {sweep},
                       .device = device,
                       .curves = curves,
                       .numbers = cs_expression_numbers(&formula->expression, options->type),
                       .points = form.points,
                       .stretches = cs_ceil_div(form.points, CS_SWEEP_POINTS),
                       .blocks_at_once = cs_max((int64_t)blocks, cs_cuda(device)->multiprocessors)};
  const char *source;
  CS_TRY(cs_expression_source(&formula->expression, "formula", &source));
  CS_TRY(cs_cuda_generated_function(device, &card.function, "fit_sweep.cu", "fit_sweep", source,
                                    CS_CURVE_FORMAT, CS_CURVE_ARGUMENTS(options, form, THREADS)));
  int64_t most = cs_min(table.rows, CS_MOST_SWEPT), answered = CS_ANSWER_SIZE(count) * most;
  CS_TRY(cs_scratch(device, options->type, most, CS_QUESTION_SIZE(count), &card.questions));
  CS_TRY(cs_scratch(device, options->type, answered, card.stretches, &card.parts));
  CS_TRY(cs_host_scratch(CS_F64, answered, card.stretches, &card.fetched));

  cs_array starts = curves->starts, rows;
  CS_TRY(cs_bring_to_host(device, &starts));
  CS_TRY(cs_host_scratch(table.type, table.rows, table.cols, &rows));
  CS_TRY(cs_iterate_curves(options, form, &card.sweeper, starts, rows));
  return cs_copy(device, table, rows);
}
