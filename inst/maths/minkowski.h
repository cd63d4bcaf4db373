// The Minkowski distances, one difference at a time. `kind` should be a constant.
#ifndef CUDASTAT_MINKOWSKI_H
#define CUDASTAT_MINKOWSKI_H

#include "real.h"

typedef enum { CS_MANHATTAN, CS_EUCLIDEAN, CS_MAXIMUM, CS_MINKOWSKI } cs_distance_kind;

CS_INLINE cs_distance_kind cs_kind_of_power(double power) {
  return power == 1          ? CS_MANHATTAN
         : power == 2        ? CS_EUCLIDEAN
         : power == INFINITY ? CS_MAXIMUM
                             : CS_MINKOWSKI;
}

CS_INLINE real cs_distance_add(real sum, real difference, cs_distance_kind kind, real power) {
  real size = REAL_MATH(fabs)(difference);
  if (kind == CS_EUCLIDEAN) return sum + difference * difference;
  if (kind == CS_MAXIMUM) return size > sum ? size : sum;
  return sum + (kind == CS_MANHATTAN ? size : REAL_MATH(pow)(size, power));
}

CS_INLINE real cs_distance_of(real sum, cs_distance_kind kind, real power) {
  if (kind == CS_EUCLIDEAN) return REAL_MATH(sqrt)(sum);
  return kind == CS_MINKOWSKI ? REAL_MATH(pow)(sum, 1 / power) : sum;
}

#endif
