#include "fit_formula.cuh" // which includes generated.cuh

#include "maths/fit_sweep.h"

// Block (i, j) answers row j of `questions` for stretch `first_stretch` + i of curve `first` + j.
// `answers` has a column for each stretch. Memory or the formula's arithmetic bounds the speed.
KERNEL __launch_bounds__(TEAM)
    fit_sweep(const real *__restrict__ responses, const real *__restrict__ weights,
              int64_t weight_stride, const real *__restrict__ shared, const real *__restrict__ own,
              int points, int64_t first, int64_t first_stretch, const cs_sweep_kind kind,
              const real *__restrict__ questions, real *__restrict__ answers,
              const cs_numbers numbers) {
  constexpr int ASKED = CS_QUESTION_SIZE(COUNT), ANSWERED = CS_ANSWER_SIZE(COUNT);
  int64_t stretch = first_stretch + blockIdx.x, start = stretch * CS_SWEEP_POINTS;
  curve_program program = {numbers, (int)start, (int)cs_min(start + CS_SWEEP_POINTS, points)};
  fit_model curve = curve_at(first + blockIdx.y, &program, points, responses, weights,
                             weight_stride, shared, own);
  curve.surveys_input = GUESS != CS_GUESS_NONE && kind.surveys_input;
  fit_problem problem = {{}, compiled_method(), nullptr, &curve};
  if (GUESS != CS_GUESS_NONE && kind.is_plain) problem.method.estimator = CS_LEAST_SQUARES;
  problem.trim.fold = kind.fold;

  real question[ASKED], answer[ANSWERED], parameters[COUNT];
  fit_noise noise;
  FIT_EACH(i, 0, ASKED) question[i] = questions[i * gridDim.y + blockIdx.y];
  fit_carry_question(COUNT, false, question, parameters, &problem.trim.cut, &noise);
  fit_totals totals = {};
  CS_UNROLL
  for (int task = FIT_SURVEY; task <= (ERRORS == CS_ERRORS_SANDWICH ? FIT_NOISE : FIT_NORMAL);
       task++)
    if (task == kind.task) model_sweep(&problem, (fit_task)task, parameters, &noise, &totals);
  fit_carry_answer(COUNT, true, answer, &totals);
  if (threadIdx.x > 0) return;
  FIT_EACH(i, 0, ANSWERED) answers[(stretch * gridDim.y + blockIdx.y) * ANSWERED + i] = answer[i];
}
