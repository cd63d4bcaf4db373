#ifndef CS_CPU_CROWD_H
#define CS_CPU_CROWD_H

#include "core/crowd.h"
#include "cpu/simd.h"

typedef struct {
  void (*solve)(const cs_frames *frames, const cs_crowd *crowd, int tile, int team);
} cs_crowd_loops;

CS_DECLARE_VARIANTS(cs_crowd_loops, cs_crowd);

#endif
