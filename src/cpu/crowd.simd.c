#include "cpu/crowd.h"

#include "maths/crowd_report.h"

static void solve(const cs_frames *frames, const cs_crowd *crowd, int tile, int team) {
  const crowd_batch batch = {
      frames->photons.data.raw, frames->smoothed.data.raw, frames->camera.read_variance.data.raw,
      crowd->room.data.raw,     crowd->records.data.raw,   crowd->places.data.raw,
      crowd->counters.data.i32, crowd->noise.data.raw};
  crowd_tile t = {.plan = crowd->plan, .batch = batch};
  crowd_solve_tile(&t, tile, team);
}

const cs_crowd_loops CS_VARIANT(cs_crowd) = {.solve = solve};
