// Looks over the problems of a support vector machine between rounds: see maths/svm.h. It runs on
// the host, where R keeps their state, as one pass costs less than sorting on either side.
#ifndef CS_METHODS_SVM_H
#define CS_METHODS_SVM_H

#include "core/svm.h"

// One problem's variables, of which the first `split` are its first side.
typedef struct {
  const double *bound, *coefficients, *gradient, *linear;
  int64_t size, split;
  int sides; // 2 if each side keeps its own sum, else 1
} cs_svm_state;

typedef struct {
  double gap;       // the largest slope of any pair, 0 if none descends, or NaN
  double levels[2]; // the gradient that each side's free coefficients have at the optimum
  double objective;
  double free; // how many coefficients are at neither limit
} cs_svm_standing;

cs_svm_standing cs_svm_assess(cs_svm_state state);

// Chooses a working set of at most `most` variables, and writes them to `chosen` in order, from 0.
// `ages` has, for each variable, the rounds for which it has been chosen in a row, and is updated.
cs_status cs_svm_choose(cs_svm_state state, int32_t *ages, int64_t most, int32_t *chosen,
                        int64_t *count);

#endif
