// The rotated spot.
//
// A round spot has no angle, and near one the iteration would stall. So steps are taken in the
// symmetric matrix whose eigenvalues are the widths: in the spot's own axes, the angle's place goes
// to its off-diagonal entry, the shear. A shear s turns the spot by s / |width - height|.
#ifndef CUDASTAT_FIT_GAUSS_ROTATED_H
#define CUDASTAT_FIT_GAUSS_ROTATED_H

#include "fit_gauss_upright.h"

typedef struct {
  lanes cosine, sine, per_width2, per_height2;
} spot_axes;

// Sums over a pixel of the Gaussian e, and of its products with a and b: minus the slopes of its
// exponent along the two axes.
typedef struct {
  lanes e, a, b, aa, ab, bb;
} spot_moments;

CS_INLINE void spot_sample(const spot_axes *axes, lanes dx, lanes dy, real weight, bool first,
                           spot_moments *sums) {
  lanes u = dx * axes->cosine + dy * axes->sine, v = dy * axes->cosine - dx * axes->sine;
  lanes a = u * axes->per_width2, b = v * axes->per_height2;
  lanes e = weight * lanes_exp(RL(-0.5) * (a * u + b * v)), ea = e * a, eb = e * b;
  spot_moments own = {e, ea, eb, ea * a, ea * b, eb * b};
  spot_moments both = {sums->e + own.e,   sums->a + own.a,   sums->b + own.b,
                       sums->aa + own.aa, sums->ab + own.ab, sums->bb + own.bb};
  *sums = first ? own : both;
}

// Four-point Gauss-Legendre on [-1/2, 1/2].
CS_INLINE real spot_node(int i) {
  return (i & 1 ? RL(0.43056815579702629) : RL(0.16999052179242813)) * (i & 2 ? -1 : 1);
}
CS_INLINE real spot_node_weight(int i) {
  return i & 1 ? RL(0.17392742256872693) : RL(0.32607257743127307);
}

CS_INLINE spot_moments spot_pixel_moments(bool integrate, const spot_axes *axes, lanes dx,
                                          lanes dy) {
  const lanes zero = lanes_of(0);
  spot_moments sums = {zero, zero, zero, zero, zero, zero};
  if (!integrate) spot_sample(axes, dx, dy, 1, true, &sums);
  FIT_ROLLED
  for (int k = 0; integrate && k < 16; k++) {
    real weight = spot_node_weight(k) * spot_node_weight(k / 4);
    spot_sample(axes, dx + spot_node(k), dy + spot_node(k / 4), weight, false, &sums);
  }
  return sums;
}

CS_INLINE lanes spot_with_sign_of(lanes sign, lanes x) { return lanes_select(sign < 0, -x, x); }

CS_INLINE void spot_sweep_rotated(const fit_problem *problem, fit_task task, const lanes *p,
                                  const fit_noise *noise, fit_totals *totals) {
  lanes amplitude = p[SPOT_AMPLITUDE], width = p[SPOT_WIDTH], height = p[SPOT_HEIGHT];
  spot_axes axes = {SPOT_MAP(cos, p[SPOT_ANGLE]), SPOT_MAP(sin, p[SPOT_ANGLE]),
                    fit_reciprocal(width * width), fit_reciprocal(height * height)};
  lanes along = amplitude * axes.cosine, across = amplitude * axes.sine;
  lanes by_width = amplitude * width, by_height = amplitude * height;
  lanes by_shear = spot_with_sign_of(width - height, by_width + by_height);
  SPOT_EACH_COLUMN(col, problem) {
    SPOT_EACH_ROW(i, problem) {
      fit_point point;
      spot_read(problem, spot_row(i), col, &point);
      spot_moments m = spot_pixel_moments(problem->model->form.integrate, &axes,
                                          RL(col + 1) - p[SPOT_X], RL(spot_row(i) + 1) - p[SPOT_Y]);
      point.value = amplitude * m.e + p[SPOT_ANGLE + 1];
      point.slope[SPOT_AMPLITUDE] = m.e;
      point.slope[SPOT_X] = along * m.a - across * m.b;
      point.slope[SPOT_Y] = across * m.a + along * m.b;
      point.slope[SPOT_WIDTH] = by_width * m.aa;
      point.slope[SPOT_HEIGHT] = by_height * m.bb;
      point.slope[SPOT_ANGLE] = by_shear * m.ab;
      point.slope[SPOT_ANGLE + 1] = lanes_of(1);
      fit_visit(problem->method, task, noise, &point, totals);
    }
  }
}

// Centres the angle's range on 0. An odd number of quarter turns swaps the widths.
CS_INLINE void spot_fold(int quarters, lanes *p) {
  if (quarters == 0) return;
  const real period = RL(CS_PI / 2) * RL(quarters);
  lanes turns = SPOT_MAP(rint, p[SPOT_ANGLE] * (1 / period));
  p[SPOT_ANGLE] -= turns * period;
  if (quarters == 2) return;
  lanes_mask odd = turns != 2 * SPOT_MAP(rint, RL(0.5) * turns);
  lanes width = p[SPOT_WIDTH];
  p[SPOT_WIDTH] = lanes_select(odd, p[SPOT_HEIGHT], width);
  p[SPOT_HEIGHT] = lanes_select(odd, width, p[SPOT_HEIGHT]);
}

// Given from + step in `to`, diagonalises the sheared matrix by the least turn that does so.
CS_INLINE void spot_turn(const fit_problem *problem, const lanes *from, const lanes *step,
                         lanes *to) {
  lanes shear = spot_with_sign_of(from[SPOT_WIDTH] - from[SPOT_HEIGHT], step[SPOT_ANGLE]);
  lanes half = RL(0.5) * (to[SPOT_WIDTH] - to[SPOT_HEIGHT]);
  lanes gain = spot_with_sign_of(half, lanes_sqrt(half * half + shear * shear)) - half;
  lanes least = lanes_min(from[SPOT_WIDTH], from[SPOT_HEIGHT]) * RL(1.0 / 3);
  to[SPOT_WIDTH] = lanes_max(to[SPOT_WIDTH] + gain, least);
  to[SPOT_HEIGHT] = lanes_max(to[SPOT_HEIGHT] - gain, least);
  to[SPOT_ANGLE] = from[SPOT_ANGLE] + fit_where(shear != 0, RL(0.5) * SPOT_MAP(atan, shear / half));
  spot_fold(problem->model->form.fold, to);
}

// The standard error of the angle, from that of the shear.
CS_INLINE lanes spot_angle_error(const lanes *p, lanes of_shear) {
  lanes difference = lanes_abs(p[SPOT_WIDTH] - p[SPOT_HEIGHT]);
  lanes_mask round = difference <= REAL_MATH(sqrt)(REAL_EPSILON) * p[SPOT_WIDTH];
  return lanes_select(round, lanes_of(RL(INFINITY)), of_shear / difference);
}

#endif
