// A thread takes a subproblem, with its variables across the lanes.
#include "cpu/svm.h"

// A variable's barrier is 0 where it may move that way, in steps on that side, and else infinite.
typedef struct {
  const cs_subproblem *problem;
  int32_t sides, padded;
  const double *bound;
  double *coefficients;
  real *gradient, *diagonal, *rising_column, *falling_column;
  real *rise_barrier[2], *fall_barrier[2];
} descent;

typedef struct {
  lanes score, place;
} leaders;

typedef struct {
  real score;
  int32_t variable;
} leader;

CS_INLINE leaders no_leaders(void) { return (leaders){lanes_of(RL(-INFINITY)), lanes_of(0)}; }

CS_INLINE void offer(leaders *best, lanes score, int32_t place) {
  best->place = lanes_select(score > best->score, lanes_of((real)place), best->place);
  best->score = lanes_max(score, best->score);
}

CS_INLINE leader leader_of(const leaders best[2]) {
  leader result = {RL(-INFINITY), 0};
  for (int half = 0; half < 2; half++)
    for (int i = 0; i < LANES; i++)
      if (best[half].score[i] > result.score)
        result = (leader){best[half].score[i], (int32_t)best[half].place[i] + i};
  return result;
}

static cs_coefficient coefficient_of(const descent *d, int32_t variable) {
  return (cs_coefficient){d->coefficients[variable], d->bound[variable]};
}

static void set_coefficient(const descent *d, int32_t variable, cs_coefficient c) {
  int side = d->sides == 2 && variable >= d->problem->split;
  d->coefficients[variable] = c.value;
  d->rise_barrier[side][variable] = cs_svm_can_rise(c) ? 0 : RL(INFINITY);
  d->fall_barrier[side][variable] = cs_svm_can_fall(c) ? 0 : RL(INFINITY);
}

static const real *kernel_column(const cs_subproblem *problem, int32_t variable) {
  return (const real *)problem->kernel + cs_svm_row(problem, variable) * problem->stride;
}

static void load_column(const cs_subproblem *problem, int32_t variable, real *to) {
  const real *column = kernel_column(problem, variable);
  memcpy(to, column + problem->rows[0], (size_t)problem->split * sizeof(real));
  memcpy(to + problem->split, column + problem->rows[1],
         (size_t)(problem->size - problem->split) * sizeof(real));
}

// Adds the latest step to the gradient, and finds the least of those that can rise, negated.
static leader choose_rising(const descent *d, real step, int side) {
  leaders best[2] = {no_leaders(), no_leaders()};
  const descent local = *d;
  for (int32_t first = 0; first < local.padded; first += 2 * LANES) {
    CS_UNROLL
    for (int half = 0; half < 2; half++) {
      int32_t i = first + half * LANES;
      lanes change = lanes_load(local.rising_column + i) - lanes_load(local.falling_column + i);
      lanes gradient = lanes_load(local.gradient + i) + step * change;
      lanes_store(local.gradient + i, gradient);
      offer(best + half, -gradient - lanes_load(local.rise_barrier[side] + i), i);
    }
  }
  return leader_of(best);
}

// The variable whose fall gains most, or -1 if this side meets the target.
static int32_t choose_falling(const descent *d, leader rising, int side) {
  leaders best[2] = {no_leaders(), no_leaders()};
  lanes own = lanes_of(d->diagonal[rising.variable]), steepest = lanes_of(0);
  for (int32_t first = 0; first < d->padded; first += 2 * LANES) {
    CS_UNROLL
    for (int half = 0; half < 2; half++) {
      int32_t i = first + half * LANES;
      lanes slope =
          lanes_load(d->gradient + i) + rising.score - lanes_load(d->fall_barrier[side] + i);
      steepest = lanes_max(slope, steepest);
      lanes curvature =
          svm_curvature(own, lanes_load(d->diagonal + i), lanes_load(d->rising_column + i));
      offer(best + half, slope * lanes_abs(slope) / curvature, i);
    }
  }
  leader falling = leader_of(best);
  return lanes_any(steepest > (real)d->problem->target) && falling.score > 0 ? falling.variable
                                                                             : -1;
}

static real take_step(const descent *d, int32_t i, int32_t j) {
  load_column(d->problem, j, d->falling_column);
  lanes curvature = svm_curvature(lanes_of(d->diagonal[i]), lanes_of(d->diagonal[j]),
                                  lanes_of(d->rising_column[j]));
  cs_coefficient rising = coefficient_of(d, i), falling = coefficient_of(d, j);
  double step = cs_svm_move(&rising, &falling, (d->gradient[j] - d->gradient[i]) / curvature[0]);
  set_coefficient(d, i, rising);
  set_coefficient(d, j, falling);
  return (real)step;
}

static descent start(const cs_svm_job *job, const cs_subproblem *problem, cs_array work) {
  real *columns[CS_SVM_WORK_COLUMNS];
  int32_t padded = (int32_t)cs_round_up(problem->size, CS_SVM_PADDING);
  for (int j = 0; j < CS_SVM_WORK_COLUMNS; j++) {
    columns[j] = cs_cols(work, j, 1).data.raw;
    for (int32_t i = 0; i < padded; i++) columns[j][i] = j < 4 ? 0 : RL(INFINITY);
  }
  descent d = {.problem = problem,
               .sides = job->sides,
               .padded = padded,
               .bound = job->bound.data.f64 + problem->first,
               .coefficients = job->coefficients.data.f64 + problem->first,
               .gradient = columns[0],
               .diagonal = columns[1],
               .rising_column = columns[2],
               .falling_column = columns[3],
               .rise_barrier = {columns[4], columns[5]},
               .fall_barrier = {columns[6], columns[7]}};
  for (int32_t i = 0; i < problem->size; i++) {
    d.diagonal[i] = kernel_column(problem, i)[cs_svm_row(problem, i)];
    set_coefficient(&d, i, coefficient_of(&d, i));
  }
  return d;
}

// With two sides, steps take them in turn.
static void descend(const cs_svm_job *job, const cs_subproblem *problem, cs_array work) {
  descent d = start(job, problem, work);
  real *gradient = (real *)job->gradient.data.raw + problem->first, step = 0;
  size_t bytes = (size_t)problem->size * sizeof(real);
  memcpy(d.gradient, gradient, bytes);
  for (int32_t turn = 0, settled = 0; settled < job->sides; turn++) {
    int side = turn % job->sides;
    leader rising = choose_rising(&d, step, side);
    if (turn == job->most_steps) break;
    load_column(problem, rising.variable, d.rising_column);
    int32_t falling = choose_falling(&d, rising, side);
    step = falling < 0 ? 0 : take_step(&d, rising.variable, falling);
    settled = falling < 0 ? settled + 1 : 0;
  }
  memcpy(gradient, d.gradient, bytes);
}

const cs_svm_loops CS_VARIANT(cs_svm) = {descend};
