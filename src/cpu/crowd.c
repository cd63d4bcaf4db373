// Each thread is a team, and takes a tile at a time.
#include "cpu/crowd.h"

#include "core/threads.h"

static cs_status teams(cs_device *device, const cs_crowd_plan *plan, cs_type type, int64_t *count) {
  (void)device, (void)plan, (void)type;
  *count = cs_threads();
  return CS_OK;
}

static cs_status solve(cs_device *device, const cs_frames *frames, const cs_crowd *crowd, int first,
                       int count) {
  (void)device;
  const cs_crowd_loops *loops = CS_PICK(cs_crowd, crowd->room.type);
  CS_OMP(parallel for num_threads((int)crowd->room.cols) schedule(dynamic))
  for (int tile = first; tile < first + count; tile++)
    loops->solve(frames, crowd, tile, cs_thread_index());
  return CS_OK;
}

const cs_crowd_ops cs_cpu_crowd = {.teams = teams, .solve = solve};
