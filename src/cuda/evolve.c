#include "core/evolve.h"

#include "core/scope.h"
#include "cuda/launch.h"

enum { WARP = 32 };

static cs_status find(cs_device *device, cs_type type, const char *name, cs_function *function) {
  return cs_cuda_function(device, function, "evolve.cu", name, "-DCS_BITS=%d", cs_type_bits(type));
}

static cs_status tune(cs_device *device, cs_type type, const cs_forest *forest) {
  cs_function function;
  CS_TRY(find(device, type, "tune", &function));
  int64_t blocks, each = cs_tuning_room(forest->largest);
  CS_TRY(cs_resident_blocks(device, function, WARP, 0, &blocks));
  int64_t affordable = cs_host.memory_limit / 4 / (each * cs_type_size(type));
  blocks = cs_min(cs_min(blocks, forest->count), cs_max(affordable, 1));
  cs_array room;
  CS_TRY(cs_scratch(device, type, each, blocks, &room));
  return CS_LAUNCH(device, function, cs_grid_of(blocks, WARP, 0), forest, &room.data);
}

static cs_status score(cs_device *device, cs_type type, const cs_forest *forest) {
  cs_function function;
  CS_TRY(find(device, type, "score", &function));
  return CS_LAUNCH(device, function, cs_grid_of(forest->count, WARP, 0), forest);
}

const cs_evolve_ops cs_cuda_evolve = {tune, score};
