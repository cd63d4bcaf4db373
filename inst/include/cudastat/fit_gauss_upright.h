// The pixels and the upright Gaussian of a spot. The members of a team take the rows in turn, at
// most SPOT_MOST_ROWS each, and all the columns.
#ifndef CUDASTAT_FIT_GAUSS_UPRIGHT_H
#define CUDASTAT_FIT_GAUSS_UPRIGHT_H

#include "fit_model.h"

// The background comes last, after as many of the widths and the angle as the model has.
enum { SPOT_AMPLITUDE, SPOT_X, SPOT_Y, SPOT_WIDTH, SPOT_HEIGHT, SPOT_ANGLE };

struct fit_model {
  cs_spot_form form;
  const lanes *pixels, *extras; // by columns
};

#ifdef __CUDACC__
#define SPOT_MAP(name, x) REAL_MATH(name)(x)
#define SPOT_UNROLL CS_UNROLL
#else
CS_INLINE lanes spot_map(real (*function)(real), lanes x) {
  for (int i = 0; i < LANES; i++) x[i] = function(x[i]);
  return x;
}
#define SPOT_MAP(name, x) spot_map(REAL_MATH(name), x)
#define SPOT_UNROLL
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the index is declared
#define SPOT_EACH_ROW(i, problem)                                                                  \
  SPOT_UNROLL for (int i = 0; i < ((problem)->model->form.rows + TEAM - 1) / TEAM; i++)
#define SPOT_EACH_COLUMN(col, problem)                                                             \
  FIT_ROLLED for (int col = 0; col < (problem)->model->form.cols; col++)
// NOLINTEND(bugprone-macro-parentheses)

CS_INLINE int spot_row(int i) { return i * TEAM + team_member(); }

CS_INLINE void spot_read(const fit_problem *problem, int row, int col, fit_point *point) {
  bool inside = TEAM == 1 || row < problem->model->form.rows;
  int at = col * problem->model->form.rows + row;
  point->y = inside ? problem->model->pixels[at] : lanes_of(RL(NAN));
  point->extra =
      inside && problem->method.extra != CS_EXTRA_NONE ? problem->model->extras[at] : lanes_of(1);
}

// The integral of exp(-t^2 / 2) from z on, given its value at z. In single this is `at_z` times a
// polynomial fitted to Mills' ratio, within 2e-7, as the CPU has no erfc() for vectors.
CS_INLINE lanes spot_tail(lanes z, lanes at_z) {
  const real half = RL(1.2533141373155003);
  if (CS_BITS == 64) return half * SPOT_MAP(erfc, RL(0.70710678118654752) * z);
  const float terms[] = {0.094906076f,   -0.542489161f, 1.1014526f,  -0.969818893f, 0.857767256f,
                         -0.0889160365f, 0.31128148f,   0.23835651f, 0.250774306f};
  lanes t = fit_reciprocal(1 + RL(0.25) * lanes_abs(z)), ratio = lanes_of(0);
  CS_UNROLL
  for (int k = 0; k < 9; k++) ratio = (ratio + RL(terms[k])) * t;
  return lanes_select(z < 0, 2 * half - at_z * ratio, at_z * ratio);
}

// A Gaussian of height 1 along one axis, and its slopes.
typedef struct {
  lanes value, by_centre, by_width;
} spot_profile;

CS_INLINE spot_profile spot_profile_at(bool integrate, lanes offset, lanes per_width) {
  spot_profile profile;
  if (!integrate) {
    lanes z = offset * per_width;
    profile.value = lanes_exp(RL(-0.5) * z * z);
    profile.by_centre = profile.value * z * per_width;
    profile.by_width = profile.by_centre * z;
    return profile;
  }
  // By symmetry, on the side where the tails are small and so do not cancel.
  lanes inner = (lanes_abs(offset) - RL(0.5)) * per_width, outer = inner + per_width;
  lanes at_inner = lanes_exp(RL(-0.5) * inner * inner);
  lanes at_outer = lanes_exp(RL(-0.5) * outer * outer);
  lanes area = spot_tail(inner, at_inner) - spot_tail(outer, at_outer);
  profile.value = area * fit_reciprocal(per_width);
  profile.by_centre = lanes_select(offset < 0, at_outer - at_inner, at_inner - at_outer);
  profile.by_width = area + inner * at_inner - outer * at_outer;
  return profile;
}

// Without rotation a spot is the product of two profiles, so it needs no exponential for each
// pixel.
CS_INLINE void spot_sweep_upright(const fit_problem *problem, fit_task task, const lanes *p,
                                  const fit_noise *noise, fit_tally *tally) {
  const bool round = problem->model->form.model == CS_SPOT_ROUND;
  const bool integrate = problem->model->form.integrate;
  const int last = round ? SPOT_WIDTH + 1 : SPOT_HEIGHT + 1;
  lanes per_width = fit_reciprocal(p[SPOT_WIDTH]), per_height = fit_reciprocal(p[last - 1]);
  spot_profile down[SPOT_MOST_ROWS];
  SPOT_EACH_ROW(i, problem) {
    down[i] = spot_profile_at(integrate, RL(spot_row(i) + 1) - p[SPOT_Y], per_height);
  }
  SPOT_EACH_COLUMN(col, problem) {
    spot_profile across = spot_profile_at(integrate, RL(col + 1) - p[SPOT_X], per_width);
    lanes peak = p[SPOT_AMPLITUDE] * across.value, by_x = p[SPOT_AMPLITUDE] * across.by_centre;
    lanes by_width = p[SPOT_AMPLITUDE] * across.by_width;
    SPOT_EACH_ROW(i, problem) {
      fit_point point;
      spot_read(problem, spot_row(i), col, &point);
      point.value = peak * down[i].value + p[last];
      point.slope[SPOT_AMPLITUDE] = across.value * down[i].value;
      point.slope[SPOT_X] = by_x * down[i].value;
      point.slope[SPOT_Y] = peak * down[i].by_centre;
      point.slope[SPOT_WIDTH] = by_width * down[i].value;
      point.slope[last - 1] =
          round ? point.slope[SPOT_WIDTH] + peak * down[i].by_width : peak * down[i].by_width;
      point.slope[last] = lanes_of(1);
      fit_visit(problem->method, task, noise, &point, tally);
    }
  }
}

#endif
