// Curves on the interpreter. A row is a vector of points: one of each fit, or, in a shared team,
// LANES successive points of one.
#include "cpu/fit_formula.h"
#include "core/scope.h"
#include "cpu/expression.h"
#include "cpu/fit_team.h"

#define FIT_MOST 20
#include "maths/fit_formula.h"
#include "maths/fit_run.h"
#include "maths/fit_sweep.h"

// A long curve is summed in this many parts, whatever the number of threads.
enum { BLOCK_ROWS = 16, PARTS = 32 };

struct curve_program {
  const cs_expression *expression;
  fit_totals *parts;         // NULL unless the curve is long
  const cs_sweeper *sweeper; // if there is one, the rest is for it
  int64_t first;
  cs_fit_estimator estimator;
};

typedef struct {
  lanes y[BLOCK_ROWS], weight[BLOCK_ROWS];
  lanes in[FIT_MOST + CS_CURVE_MOST_PREDICTORS][BLOCK_ROWS], out[FIT_MOST + 1][BLOCK_ROWS];
} block;

static void read_rows(const fit_problem *problem, curve_column column, int first, int count,
                      lanes *to) {
  if (problem->team.shared) {
    int64_t points = cs_min(count * LANES, problem->model->form.points - first * LANES);
    to[count - 1] = lanes_of(RL(NAN));
    memcpy(to, column.data + first * LANES, (size_t)points * sizeof(real));
  } else if (column.stride == 0) {
    for (int i = 0; i < count; i++) to[i] = lanes_of(column.data[first + i]);
  } else {
    for (int lane = 0; lane < LANES; lane++) {
      const real *from = column.data + cs_min(lane, problem->team.fits - 1) * column.stride + first;
      for (int i = 0; i < count; i++) to[i][lane] = from[i];
    }
  }
}

static void read_block(const fit_problem *problem, int first, int count, block *b) {
  read_rows(problem, problem->model->responses, first, count, b->y);
  if (problem->model->weights.data)
    read_rows(problem, problem->model->weights, first, count, b->weight);
  for (int k = 0; k < problem->model->form.shared + problem->model->form.own; k++) {
    lanes *x = b->in[problem->method.count + k];
    read_rows(problem, curve_predictor(problem->model, k), first, count, x);
    for (int i = 0; i < count; i++) b->y[i] = curve_response(problem->model, b->y[i], k, x[i]);
  }
}

static bool needs_model(const fit_problem *problem, fit_task task) {
  return task != FIT_SURVEY || problem->method.estimator == CS_ROBUST;
}

static void visit_block(const fit_problem *problem, fit_task task, const fit_noise *noise,
                        const block *b, int first, int count, fit_totals *totals) {
  const bool models = needs_model(problem, task);
  for (int i = 0; i < count; i++) {
    fit_point point;
    point.y = b->y[i];
    point.extra = problem->model->weights.data ? b->weight[i] : lanes_of(1);
    point.value = models ? b->out[0][i] : lanes_of(0);
    fit_trim_point(problem, task, first + i, &point, totals);
    lanes_mask modelled = fit_is_present(problem->method, point.y, point.extra) & fit_mask(models);
    point.value = fit_where(modelled, point.value);
    FIT_EACH(j, 0, problem->method.count) point.slope[j] = fit_where(modelled, b->out[j + 1][i]);
    fit_visit(problem->method, task, noise, &point, totals);
  }
}

static void sweep_rows(const fit_problem *problem, fit_task task, const lanes *parameters,
                       const fit_noise *noise, int first, int end, fit_totals *totals) {
  const cs_expression *expression = problem->model->program->expression;
  block b;
  cs_pointer in[FIT_MOST + CS_CURVE_MOST_PREDICTORS], out[FIT_MOST + 1];
  for (int j = 0; j < expression->input_count; j++) in[j].raw = b.in[j];
  for (int j = 0; j < expression->output_count; j++) out[j].raw = b.out[j];
  FIT_EACH(j, 0, problem->method.count) {
    for (int i = 0; i < BLOCK_ROWS; i++) b.in[j][i] = parameters[j];
  }
  fit_begin(problem->method.count, task, totals);
  for (; first < end; first += BLOCK_ROWS) {
    int count = (int)cs_min(BLOCK_ROWS, end - first);
    read_block(problem, first, count, &b);
    if (needs_model(problem, task))
      CS_VARIANT(cs_interpreter).evaluate(expression, in, out, count * LANES);
    visit_block(problem, task, noise, &b, first, count, totals);
  }
}

static void merge(int count, fit_task task, const fit_totals *part, fit_totals *totals) {
  if (task == FIT_NOISE) {
    for (int i = 0; i < FIT_MOMENTS; i++) totals->moments[i] += part->moments[i];
    return;
  }
  totals->highest_signal = lanes_max(totals->highest_signal, part->highest_signal);
  totals->sums.deviance += part->sums.deviance;
  FIT_EACH(i, 0, count) totals->sums.gradient[i] += part->sums.gradient[i];
  FIT_EACH(i, 0, fit_entries(count)) totals->sums.information.at[i] += part->sums.information.at[i];
}

// After a failure the answers are zeros, and the iteration ends at its next poll.
static __attribute__((noinline)) void ask_sweeper(const fit_problem *problem, fit_task task,
                                                  const lanes *parameters, const fit_noise *noise,
                                                  fit_totals *totals) {
  const curve_program *program = problem->model->program;
  const int count = problem->method.count, fits = problem->team.fits, size = CS_ANSWER_SIZE(count);
  lanes flat[CS_QUESTION_SIZE(FIT_MOST)], at[FIT_MOST], cut = problem->trim.cut;
  fit_noise told = noise ? *noise : (fit_noise){0};
  FIT_EACH(j, 0, count) at[j] = parameters[j];
  fit_carry_question(count, true, flat, at, &cut, &told);
  cs_array questions =
      cs_host_array(flat, CS_BITS == 32 ? CS_F32 : CS_F64, LANES, CS_QUESTION_SIZE(count));
  cs_sweep_kind kind = {task, problem->trim.fold, problem->model->surveys_input,
                        problem->method.estimator != program->estimator};
  double answers[CS_ANSWER_SIZE(FIT_MOST) * LANES];
  cs_status *status = problem->team.polled;
  if (*status == CS_OK)
    *status =
        program->sweeper->sweep(program->sweeper, kind, program->first, cs_rows(questions, 0, fits),
                                cs_host_array(answers, CS_F64, size, fits));
  for (int i = 0; i < size; i++)
    for (int lane = 0; lane < LANES; lane++)
      flat[i][lane] = *status == CS_OK ? (real)answers[cs_min(lane, fits - 1) * size + i] : 0;
  fit_carry_answer(count, false, flat, totals);
}

FIT_SWEEP void model_sweep(const fit_problem *problem, fit_task task, const lanes *parameters,
                           const fit_noise *noise, fit_totals *totals) {
  if (problem->model->program->sweeper) {
    ask_sweeper(problem, task, parameters, noise, totals);
    return;
  }
  const int count = problem->method.count, points = problem->model->form.points;
  int rows = problem->team.shared ? (int)cs_ceil_div(points, LANES) : points;
  fit_totals *parts = problem->model->program->parts;
  if (parts && task != FIT_SURVEY) {
    int each = (int)cs_ceil_div(rows, PARTS);
    CS_OMP(parallel for num_threads(cs_threads_for(points, 2048)))
    for (int part = 0; part < PARTS; part++)
      sweep_rows(problem, task, parameters, noise, part * each,
                 (int)cs_min(rows, (part + 1) * each), &parts[part]);
    fit_begin(count, task, totals);
    for (int part = 0; part < PARTS; part++) merge(count, task, &parts[part], totals);
  } else {
    sweep_rows(problem, task, parameters, noise, 0, rows, totals);
  }
  if (problem->team.shared) fit_end(problem->team, count, task, totals);
}

static curve_column column_at(cs_array x, int64_t first) {
  const real *data = x.data.raw;
  return (curve_column){data ? data + first * cs_fit_stride(x) : NULL, cs_fit_stride(x)};
}

static __attribute__((noinline)) void run(const cs_fit_options *options, fit_team team,
                                          const fit_model *curve, cs_array starts, cs_array table,
                                          int64_t first) {
  fit_problem problem = {.team = team,
                         .method = options->method,
                         .control = &options->control,
                         .model = curve,
                         .starts = starts.data.raw ? (real *)starts.data.raw + first : NULL,
                         .start_stride = starts.stride};
  fit_run(&problem, (real *)table.data.raw + first, table.stride);
}

static cs_status fit(const cs_fit_options *options, const cs_formula *formula,
                     const cs_curves *curves, cs_array table, int64_t first) {
  cs_status polled = CS_OK;
  bool shared = formula->form.points > CS_SHORT_CURVE;
  fit_team team = {.fits = shared ? 1 : (int)cs_min(LANES, table.rows - first), .shared = shared};
  curve_program program = {.expression = &formula->expression};
  cs_scope scope = cs_scope_open();
  if (formula->form.points > CS_LONG_CURVE) {
    cs_array parts;
    CS_TRY(cs_host_scratch(CS_U8, sizeof(fit_totals), PARTS, &parts));
    program.parts = parts.data.raw;
    team.polled = &polled;
  }
  fit_model curve = {.form = formula->form,
                     .program = &program,
                     .responses = column_at(curves->responses, first),
                     .weights = column_at(curves->weights, first),
                     .shared = {curves->shared.data.raw, 0},
                     .own = column_at(curves->own, first)};
  run(options, team, &curve, curves->starts, table, first);
  if (program.parts) cs_scope_close(scope);
  return polled;
}

static cs_status iterate(const cs_fit_options *options, cs_curve_form form,
                         const cs_sweeper *sweeper, cs_array starts, cs_array table,
                         int64_t first) {
  cs_status polled = CS_OK;
  fit_team team = {.fits = (int)cs_min(LANES, table.rows - first), .polled = &polled};
  curve_program program = {
      .sweeper = sweeper, .first = first, .estimator = options->method.estimator};
  run(options, team, &(fit_model){.form = form, .program = &program}, starts, table, first);
  return polled;
}

const cs_curve_loops CS_VARIANT(cs_curve) = {LANES, fit, iterate};
