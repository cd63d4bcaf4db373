// compile-with: -DCS_BITS=32 -DCROWD_ELLIPTIC=0 -DCROWD_INTEGRATE=0
// compile-with: -DCS_BITS=64 -DCROWD_ELLIPTIC=1 -DCROWD_INTEGRATE=1
#include "prelude.cuh"

#include "maths/crowd_report.h"

// A block is one warp, which takes the next tile until none is left. Latency bounds it,
// yet more than 16 warps on a multiprocessor only crowd its caches.
KERNEL __launch_bounds__(CROWD_TEAM, 16)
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
