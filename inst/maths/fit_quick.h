// Functions that a card computes in one instruction, to the few bits less that a fit can spare.
#ifndef CUDASTAT_FIT_QUICK_H
#define CUDASTAT_FIT_QUICK_H

#include "lanes.h"

#if defined(__CUDACC__) && CS_BITS == 32
CS_INLINE lanes fit_reciprocal(lanes x) { return __fdividef(1, x); }
CS_INLINE lanes fit_log(lanes x) { return __logf(x); }
#else
CS_INLINE lanes fit_reciprocal(lanes x) { return 1 / x; }
CS_INLINE lanes fit_log(lanes x) { return lanes_log(x); }
#endif

#endif
