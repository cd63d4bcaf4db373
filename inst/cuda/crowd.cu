// compile-with: -DCS_BITS=32 -DCROWD_ELLIPTIC=0 -DCROWD_INTEGRATE=0 --prec-div=false
// --prec-sqrt=false compile-with: -DCS_BITS=64 -DCROWD_ELLIPTIC=1 -DCROWD_INTEGRATE=1
#include "prelude.cuh"

#include "cudastat/crowd_report.h"

#ifndef CROWD_RESIDENT
#define CROWD_RESIDENT 16
#endif

// A block is one warp, which takes the next tile until none is left. Latency bounds it.
KERNEL __launch_bounds__(CROWD_TEAM, CROWD_RESIDENT)
    solve_tiles(const cs_crowd_plan plan, const crowd_batch batch, int first, int count) {
  __shared__ crowd_tile shared;
  crowd_tile *t = &shared;
  if (crowd_leads()) t->plan = plan, t->batch = batch;
  for (;;) {
    crowd_sync();
    int tile = __shfl_sync(FULL_WARP, crowd_leads() ? crowd_ticket(batch.counters + 1) : 0, 0);
    if (tile >= count) return;
    crowd_solve_tile(t, first + tile, blockIdx.x);
  }
}
