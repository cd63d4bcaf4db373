// The pixels and the upright Gaussian of a spot. The members of a team take the rows in turn, at
// most SPOT_MOST_ROWS each, and all the columns.
#ifndef CUDASTAT_FIT_GAUSS_UPRIGHT_H
#define CUDASTAT_FIT_GAUSS_UPRIGHT_H

#include "fit_gauss_profile.h"
#include "fit_model.h"

struct fit_model {
  cs_spot_form form;
  const lanes *pixels, *extras; // by columns
};

#ifdef __CUDACC__
#define SPOT_UNROLL CS_UNROLL
#else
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

// Without rotation a spot is the product of two profiles, so it needs no exponential for each
// pixel.
CS_INLINE void spot_sweep_upright(const fit_problem *problem, fit_task task, const lanes *p,
                                  const fit_noise *noise, fit_totals *totals) {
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
      fit_visit(problem->method, task, noise, &point, totals);
    }
  }
}

#endif
