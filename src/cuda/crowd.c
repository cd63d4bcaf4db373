#include "core/crowd.h"

#include "cuda/launch.h"

enum { WARP = 32 };

// The layout of crowd_batch in maths/crowd_tile.h.
typedef struct {
  cs_pointer photons, smoothed, read_variance, room, records, places, counters, noise;
} batch;

static cs_status function_for(cs_device *device, const cs_crowd_plan *plan, cs_type type,
                              cs_function *out) {
  return cs_cuda_function(device, out, "crowd.cu", "solve_tiles",
                          "-DCS_BITS=%d -DCROWD_ELLIPTIC=%d -DCROWD_INTEGRATE=%d "
                          "--prec-div=false --prec-sqrt=false",
                          cs_type_bits(type), plan->elliptic, plan->integrate);
}

static cs_status teams(cs_device *device, const cs_crowd_plan *plan, cs_type type, int64_t *count) {
  cs_function function;
  CS_TRY(function_for(device, plan, type, &function));
  return cs_resident_blocks(device, function, WARP, 0, count);
}

static cs_status solve(cs_device *device, const cs_frames *frames, const cs_crowd *crowd, int first,
                       int count) {
  batch arrays = {frames->photons.data, frames->smoothed.data, frames->camera.read_variance.data,
                  crowd->room.data,     crowd->records.data,   crowd->places.data,
                  crowd->counters.data, crowd->noise.data};
  cs_function function;
  CS_TRY(function_for(device, &crowd->plan, crowd->room.type, &function));
  CS_TRY(device->ops->zero(device, cs_rows(crowd->counters, 1, 1)));
  return CS_LAUNCH(device, function, cs_grid_of(cs_min(count, crowd->room.cols), WARP, 0),
                   &crowd->plan, &arrays, &first, &count);
}

const cs_crowd_ops cs_cuda_crowd = {.teams = teams, .solve = solve};
