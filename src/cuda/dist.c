#include "core/dist.h"

#include "cuda/launch.h"

enum { THREADS = 256, TILE = 64 }; // as in dist.cu

static cs_status slice(cs_device *device, const cs_dist_slice *work) {
  double power = work->power;
  const char *constant = power == 1 ? "1" : power == 2 ? "2" : isinf(power) ? "INFINITY" : "0";
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "dist.cu", "dist", "-DCS_BITS=%d -DPOWER=%s",
                          cs_type_bits(work->x.type), constant));
  cs_grid grid = cs_grid_of(cs_ceil_div(work->x.rows - work->first, TILE), THREADS, 0);
  grid.blocks_y = (int)cs_ceil_div(work->end - work->first, TILE);
  return CS_LAUNCH(device, function, grid, &work->to.data, &work->x.data, &work->x.rows,
                   &work->x.cols, &work->first, &work->end, &power);
}

const cs_dist_ops cs_cuda_dist = {slice};
