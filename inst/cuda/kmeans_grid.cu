// compile-with: -DCS_BITS=32 -DDIM=2
// compile-with: -DCS_BITS=64 -DDIM=3
#include "prelude.cuh"

#include "maths/kmeans_grid.h"
#include "maths/real.h"

enum { LIST_ROOM = 4096 };

// A block of threads filters all centres for a block of cells, and then each thread filters what is
// left for one cell. Double arithmetic bounds it.
KERNEL __launch_bounds__(CS_GRID_BLOCK) list_centres(const cs_centre_grid grid) {
  __shared__ int32_t list[LIST_ROOM];
  __shared__ int32_t count;
  if (threadIdx.x == 0) count = 0;
  cs_box box = cs_grid_box(&grid, DIM, blockIdx.x, -1);

  int32_t anchor = 0;
  double least = INFINITY;
  for (int32_t centre = threadIdx.x; centre < grid.k; centre += CS_GRID_BLOCK) {
    double distance = cs_box_distance(&grid, DIM, &box, centre);
    if (distance < least) {
      least = distance;
      anchor = centre;
    }
  }
  bool holds_anchor = least == block_reduce(least, min_op());
  anchor = block_reduce(holds_anchor ? anchor : INT32_MAX, min_op());

  for (int32_t centre = threadIdx.x; centre < grid.k; centre += CS_GRID_BLOCK) {
    if (!cs_box_admits(&grid, DIM, &box, centre, anchor)) continue;
    int32_t place = atomicAdd(&count, 1);
    if (place < LIST_ROOM) list[place] = centre;
  }
  __syncthreads();
  bool fits = count <= LIST_ROOM;
  if (threadIdx.x < cs_grid_power(grid.side, DIM))
    cs_grid_fill(&grid, DIM, blockIdx.x, threadIdx.x, fits ? list : nullptr, fits ? count : grid.k);
}

// A thread takes each row; scattered reads of cells and centres from cache bound it.
KERNEL look_up(const real *__restrict__ x, int64_t rows, const cs_centre_grid grid,
               int32_t *__restrict__ nearest) {
  for (int64_t row = grid_index(); row < rows; row += grid_size()) {
    double point[DIM];
    CS_UNROLL
    for (int a = 0; a < DIM; a++) point[a] = x[row * DIM + a];
    nearest[row] = cs_grid_nearest(&grid, DIM, point);
  }
}
