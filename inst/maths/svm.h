// Sequential minimal optimisation, with the second-order choice of Fan, Chen and Lin (2005).
//
// Every type of support vector machine minimises b'Kb / 2 + q'b, where each coefficient lies
// between 0 and its `bound`, and their sum is fixed. A step raises the coefficient with the least
// gradient, and lowers the one that gains most with it by as much.
#ifndef CUDASTAT_SVM_H
#define CUDASTAT_SVM_H

#include "cudastat/portable.h"

enum { CS_SVM_MOST = 4096, CS_SVM_EACH = 4 }; // variables of a subproblem, and of a GPU thread

// Its variables have two sides: the first `split` have bounds of at least 0, and the others of at
// most 0. Each side is a run of rows of a symmetric kernel matrix.
typedef struct {
  const void *kernel; // of the working precision
  int64_t stride;
  int64_t first; // of its variables among all
  int32_t size, split;
  int32_t rows[2]; // where each side starts
  double target;   // it is solved when no pair's gradients differ by more
} cs_subproblem;

CS_INLINE int32_t cs_svm_row(const cs_subproblem *problem, int32_t variable) {
  return variable < problem->split ? problem->rows[0] + variable
                                   : problem->rows[1] + variable - problem->split;
}

CS_INLINE double cs_svm_top(double bound) { return bound > 0 ? bound : 0; }
CS_INLINE double cs_svm_bottom(double bound) { return bound < 0 ? bound : 0; }

typedef struct {
  double value, bound;
} cs_coefficient;

CS_INLINE bool cs_svm_can_rise(cs_coefficient c) { return c.value < cs_svm_top(c.bound); }
CS_INLINE bool cs_svm_can_fall(cs_coefficient c) { return c.value > cs_svm_bottom(c.bound); }

// Moves the pair by `wanted`, or up to the nearer limit, which is then met exactly.
CS_INLINE double cs_svm_move(cs_coefficient *rising, cs_coefficient *falling, double wanted) {
  double top = cs_svm_top(rising->bound), bottom = cs_svm_bottom(falling->bound);
  double above = top - rising->value, below = falling->value - bottom;
  double room = above < below ? above : below, step = wanted < room ? wanted : room;
  rising->value = step < above ? rising->value + step : top;
  falling->value = step < below ? falling->value - step : bottom;
  return step;
}

#ifdef CS_BITS
#include "lanes.h"

// Along the direction of a pair. The floor serves repeated points and indefinite kernels.
CS_INLINE lanes svm_curvature(lanes own, lanes other, lanes between) {
  return lanes_max(own + other - 2 * between, lanes_of(RL(1e-12)));
}

#endif

#endif
