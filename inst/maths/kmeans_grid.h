// Nearest centres in at most three dimensions, by the filtering test of Kanungo and others.
//
// A grid covers the data, and each cell lists the few centres that can be nearest to a point in it.
// The lists are made in two steps: first for a block of cells from all centres, and then for each
// cell from its block's.
#ifndef CUDASTAT_KMEANS_GRID_H
#define CUDASTAT_KMEANS_GRID_H

#include "cudastat/portable.h"

enum { CS_GRID_DIMS = 3, CS_GRID_BLOCK = 256 };

// Even cells cover the bulk of the data, and the outermost stretch to cover the rest.
typedef struct {
  double origin, width; // of the bulk
  double min, max;      // of all, from `origin`
} cs_grid_axis;

// `count` centres from `start` of the pool. If 1, `start` is the centre itself; 0 stands for all.
typedef struct __attribute__((aligned(8))) {
  int32_t start, count;
} cs_cell;

typedef struct {
  cs_grid_axis axis[CS_GRID_DIMS];
  double density[CS_GRID_DIMS]; // cells for each unit of length
  int32_t blocks, side;         // blocks along an axis, and cells along a block
  int32_t k, room;              // centres, and places in the pool
  const double *centres;
  cs_cell *cells;
  int32_t *pool;
  uint64_t *pool_used;
} cs_centre_grid;

typedef struct {
  double low[CS_GRID_DIMS], high[CS_GRID_DIMS]; // from each axis's origin
  int32_t cell;                                 // the first
} cs_box;

CS_INLINE int32_t cs_grid_power(int32_t base, int dim) {
  return base * (dim > 1 ? base : 1) * (dim > 2 ? base : 1);
}

// The box of one cell of a block, or of the whole block if `cell` is negative.
CS_INLINE cs_box cs_grid_box(const cs_centre_grid *grid, int dim, int32_t block, int32_t cell) {
  cs_box box = {{0}, {0}, 0};
  int32_t along = grid->blocks * grid->side, span = cell < 0 ? grid->side : 1, stride = 1;
  if (cell < 0) cell = 0;
  for (int a = 0; a < dim; a++) {
    int32_t at = block % grid->blocks * grid->side + cell % grid->side;
    // A little overlap allows for rounding in cs_grid_nearest().
    box.low[a] = at == 0 ? grid->axis[a].min : (at - 1e-6) / grid->density[a];
    box.high[a] = at + span == along ? grid->axis[a].max : (at + span + 1e-6) / grid->density[a];
    box.cell += at * stride;
    stride *= along;
    block /= grid->blocks;
    cell /= grid->side;
  }
  return box;
}

CS_INLINE double cs_grid_centre(const cs_centre_grid *grid, int dim, int32_t centre, int a) {
  return grid->centres[(int64_t)centre * dim + a] - grid->axis[a].origin;
}

CS_INLINE double cs_box_distance(const cs_centre_grid *grid, int dim, const cs_box *box,
                                 int32_t centre) {
  double sum = 0;
  for (int a = 0; a < dim; a++) {
    double gap = cs_grid_centre(grid, dim, centre, a) - (box->low[a] + box->high[a]) / 2;
    sum += gap * gap;
  }
  return sum;
}

// Is `centre` as near as `anchor` anywhere in the box? If so, it is at the corner that favours it.
CS_INLINE bool cs_box_admits(const cs_centre_grid *grid, int dim, const cs_box *box, int32_t centre,
                             int32_t anchor) {
  double to_centre = 0, to_anchor = 0;
  for (int a = 0; a < dim; a++) {
    double c = cs_grid_centre(grid, dim, centre, a), z = cs_grid_centre(grid, dim, anchor, a);
    double corner = c > z ? box->high[a] : box->low[a];
    to_centre += (corner - c) * (corner - c);
    to_anchor += (corner - z) * (corner - z);
  }
  return to_centre <= to_anchor * (1 + 1e-12);
}

// The listed centre that is nearest to the middle of the box. A NULL list counts from 0.
CS_INLINE int32_t cs_box_anchor(const cs_centre_grid *grid, int dim, const cs_box *box,
                                const int32_t *list, int32_t count) {
  int32_t anchor = list ? list[0] : 0;
  double least = INFINITY;
  for (int32_t i = 0; i < count; i++) {
    double distance = cs_box_distance(grid, dim, box, list ? list[i] : i);
    if (distance < least) {
      least = distance;
      anchor = list ? list[i] : i;
    }
  }
  return anchor;
}

// Counts the listed centres that the box admits, and writes them to `out` if it is given.
CS_INLINE int32_t cs_box_filter(const cs_centre_grid *grid, int dim, const cs_box *box,
                                int32_t anchor, const int32_t *list, int32_t count, int32_t *out) {
  int32_t kept = 0;
  for (int32_t i = 0; i < count; i++) {
    int32_t centre = list ? list[i] : i;
    if (!cs_box_admits(grid, dim, box, centre, anchor)) continue;
    if (out) out[kept] = centre;
    kept++;
  }
  return kept;
}

CS_INLINE uint64_t cs_grid_reserve(const cs_centre_grid *grid, int32_t count) {
#ifdef __CUDACC__
  return atomicAdd((unsigned long long *)grid->pool_used, (unsigned long long)count);
#else
  return __atomic_fetch_add(grid->pool_used, (uint64_t)count, __ATOMIC_RELAXED);
#endif
}

// Makes a cell's list from its block's.
CS_INLINE void cs_grid_fill(const cs_centre_grid *grid, int dim, int32_t block, int32_t index,
                            const int32_t *list, int32_t count) {
  cs_box box = cs_grid_box(grid, dim, block, index);
  int32_t anchor = cs_box_anchor(grid, dim, &box, list, count);
  cs_cell cell = {anchor, cs_box_filter(grid, dim, &box, anchor, list, count, (int32_t *)0)};
  if (cell.count > 1) {
    uint64_t start = cs_grid_reserve(grid, cell.count);
    cell.start = (int32_t)start;
    if (start + (uint64_t)cell.count > (uint64_t)grid->room)
      cell.count = 0;
    else
      cs_box_filter(grid, dim, &box, anchor, list, count, grid->pool + start);
  }
  grid->cells[box.cell] = cell;
}

// The nearest centre; of several, the first.
CS_INLINE int32_t cs_grid_nearest(const cs_centre_grid *grid, int dim, const double *point) {
  int32_t along = grid->blocks * grid->side, index = 0;
  for (int a = dim; a-- > 0;) {
    double at = (point[a] - grid->axis[a].origin) * grid->density[a];
    index = index * along + (at < 1 ? 0 : at < along ? (int32_t)at : along - 1);
  }
  cs_cell cell = grid->cells[index];
  if (cell.count == 1) return cell.start;

  int32_t nearest = grid->k - 1, count = cell.count ? cell.count : grid->k;
  double least = INFINITY;
  for (int32_t i = 0; i < count; i++) {
    int32_t centre = cell.count ? grid->pool[cell.start + i] : i;
    double distance = 0;
    for (int a = 0; a < dim; a++) {
      double gap = point[a] - grid->centres[(int64_t)centre * dim + a];
      distance += gap * gap;
    }
    if (distance < least || (distance == least && centre < nearest)) {
      least = distance;
      nearest = centre;
    }
  }
  return nearest;
}

#endif
