// Starting values for a spot. Round Gaussians of several widths are laid on the brightest and on
// the darkest place of the smoothed image, each with the amplitude and background that suit it, and
// the one that explains most is taken. Unlike moments, this holds in a wide, noisy window.
#ifndef CUDASTAT_FIT_GAUSS_START_H
#define CUDASTAT_FIT_GAUSS_START_H

#include "fit_gauss_upright.h"

typedef struct {
  lanes score, amplitude, x, y, width, background;
} spot_guess;

// A pixel less the mean, or 0 where there is none; `present` is 1 or 0.
CS_INLINE lanes spot_excess(const fit_problem *problem, int row, int col, lanes mean,
                            lanes *present) {
  fit_point point;
  spot_read(problem, row, col, &point);
  lanes_mask mask = fit_is_present(problem->method, point.y, point.extra);
  *present = fit_where(mask, lanes_of(1));
  return fit_where(mask, point.y - mean);
}

CS_INLINE lanes spot_smooth_down(const fit_problem *problem, int row, int col, lanes mean) {
  lanes present;
  return spot_excess(problem, row - 1, col, mean, &present) +
         2 * spot_excess(problem, row, col, mean, &present) +
         spot_excess(problem, row + 1, col, mean, &present);
}

// The inner pixel where the smoothed image, times `sign`, is highest.
CS_INLINE void spot_find_extreme(const fit_problem *problem, lanes mean, real sign,
                                 spot_guess *guess) {
  lanes best = lanes_of(-REAL_MAX), x = lanes_of(2), y = lanes_of(2);
  FIT_ROLLED
  for (int row = 1 + team_member(); row < problem->model->form.rows - 1; row += TEAM) {
    lanes left = spot_smooth_down(problem, row, 0, mean);
    lanes middle = spot_smooth_down(problem, row, 1, mean);
    for (int col = 1; col < problem->model->form.cols - 1; col++) {
      lanes right = spot_smooth_down(problem, row, col + 1, mean);
      lanes height = sign * (left + 2 * middle + right);
      x = lanes_select(height > best, lanes_of(RL(col + 1)), x);
      y = lanes_select(height > best, lanes_of(RL(row + 1)), y);
      best = lanes_max(height, best);
      left = middle;
      middle = right;
    }
  }
  lanes_mask wins = best == team_max(problem->team, best);
  guess->y = -team_max(problem->team, lanes_select(wins, -y, lanes_of(-REAL_MAX)));
  guess->x = team_max(problem->team, fit_where(wins & (y == guess->y), x));
}

// Finds the amplitude, background and score of a guess by linear least squares.
CS_INLINE void spot_score_guess(const fit_problem *problem, lanes mean, lanes points,
                                spot_guess *guess) {
  lanes per_width = fit_reciprocal(guess->width), down[SPOT_MOST_ROWS];
  SPOT_EACH_ROW(i, problem) {
    down[i] = spot_profile_at(false, RL(spot_row(i) + 1) - guess->y, per_width).value;
  }
  lanes sum = lanes_of(0), squares = sum, products = sum;
  SPOT_EACH_COLUMN(col, problem) {
    lanes across = spot_profile_at(false, RL(col + 1) - guess->x, per_width).value;
    SPOT_EACH_ROW(i, problem) {
      lanes present, excess = spot_excess(problem, spot_row(i), col, mean, &present);
      lanes shape = across * down[i] * present;
      sum += shape;
      squares += shape * shape;
      products += shape * excess;
    }
  }
  sum = team_sum(problem->team, sum);
  products = team_sum(problem->team, products);
  guess->amplitude = products / (team_sum(problem->team, squares) - sum * sum / points);
  guess->background = mean - guess->amplitude * sum / points;
  lanes_mask barred = fit_clamp(problem, SPOT_AMPLITUDE, guess->amplitude) * guess->amplitude <= 0;
  guess->score = guess->amplitude * lanes_select(barred, -products, products);
}

CS_INLINE void spot_keep_better(const spot_guess *guess, spot_guess *best) {
  lanes_mask better = guess->score > best->score;
  best->score = lanes_select(better, guess->score, best->score);
  best->amplitude = lanes_select(better, guess->amplitude, best->amplitude);
  best->x = lanes_select(better, guess->x, best->x);
  best->y = lanes_select(better, guess->y, best->y);
  best->width = lanes_select(better, guess->width, best->width);
  best->background = lanes_select(better, guess->background, best->background);
}

// Fills in the parameters that are NaN.
CS_INLINE void spot_guess_start(const fit_problem *problem, const fit_survey *survey, lanes *p) {
  const int last = problem->method.count - 1;
  const real widest = RL(cs_max(problem->model->form.rows, problem->model->form.cols)) / 3;
  lanes mean = survey->sum / survey->points, one = lanes_of(1);
  spot_guess best = {lanes_of(-REAL_MAX), lanes_of(0), one, one, one, mean}, guess;
  FIT_ROLLED
  for (int sign = 1; sign >= -1; sign -= 2) {
    spot_find_extreme(problem, mean, RL(sign), &guess);
    guess.x = fit_given_or(p[SPOT_X], guess.x);
    guess.y = fit_given_or(p[SPOT_Y], guess.y);
    real width = RL(0.8);
    FIT_ROLLED
    while (width <= widest) {
      guess.width = fit_given_or(p[SPOT_WIDTH], lanes_of(width));
      spot_score_guess(problem, mean, survey->points, &guess);
      spot_keep_better(&guess, &best);
      width *= RL(1.55);
    }
  }
  if (problem->method.estimator == CS_POISSON) {
    best.background = lanes_max(best.background, RL(0.05) * lanes_abs(mean));
    best.amplitude = lanes_max(best.amplitude, RL(-0.9) * fit_given_or(p[last], best.background));
  }
  p[SPOT_AMPLITUDE] = fit_given_or(p[SPOT_AMPLITUDE], best.amplitude);
  p[SPOT_X] = fit_given_or(p[SPOT_X], best.x);
  p[SPOT_Y] = fit_given_or(p[SPOT_Y], best.y);
  FIT_EACH(j, SPOT_WIDTH, last)
  p[j] = fit_given_or(p[j], j == SPOT_ANGLE ? lanes_of(0) : best.width);
  p[last] = fit_given_or(p[last], best.background);
}

#endif
