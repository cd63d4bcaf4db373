#ifndef CS_CPU_EVOLVE_H
#define CS_CPU_EVOLVE_H

#include "core/evolve.h"
#include "cpu/simd.h"

typedef struct {
  void (*tune)(const cs_forest *forest, int64_t tree, void *room);
  void (*score)(const cs_forest *forest, int64_t tree);
} cs_evolve_loops;

CS_DECLARE_VARIANTS(cs_evolve_loops, cs_evolve);

#endif
