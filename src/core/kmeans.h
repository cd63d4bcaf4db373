// The sweeps over the data that k-means is made of. All arrays are on the device. Centres are
// doubles, a column each, and labels count from 0.
#ifndef CS_KMEANS_H
#define CS_KMEANS_H

#include "core/device.h"
#include "maths/kmeans.h"
#include "maths/kmeans_grid.h"

// What is known of the whole data set.
typedef struct {
  const double *mean; // for each column, on the device
  const double *unit; // likewise: what a value is multiplied by to enter a tally
  double square_unit; // the same for a squared distance
  double limb;        // of tallies, and so the unit of a weight
  double sketch_scale;
  cs_grid_axis axis[CS_GRID_DIMS];
} cs_kmeans_frame;

// A run of rows starts at a multiple of this many from the start of its sketch.
enum { CS_SKETCH_PANEL = 32 };

typedef struct {
  const cs_kmeans_frame *frame;
  cs_row_run run;
  cs_array x;       // a column for each row of the data, in the working precision
  cs_array sketch;  // bytes, in the back end's own layout; none where a grid serves instead
  cs_array lengths; // two floats for each row of the sketch: see cs_sketch_margin()
} cs_points;

// Cluster j has dim + 1 cells of a tally from j * (dim + 1): its weighted sums and its weight. One
// more cell, after them all, counts every change of label.
static inline int64_t cs_sum_cells(int64_t dim, int64_t k) { return k * (dim + 1) + 1; }

typedef struct {
  cs_measure_mode mode;
  cs_array centres;
  const int32_t *labels; // the centre that each row is measured from; NULL for each in turn
  double *distances;     // squared, one for each row
  cs_tally tally;        // a cell for each centre; it may have no words
} cs_measurement;

typedef struct {
  int64_t (*sketch_bytes)(int64_t dim); // for each row
  // Transposes `from` into `to`.
  cs_status (*load)(cs_device *device, cs_array from, cs_array to);
  cs_status (*sketch)(cs_device *device, const cs_points *points);

  // Each row's nearest centre as double arithmetic finds it; of several, the first.
  cs_status (*nearest_by_grid)(cs_device *device, const cs_points *points,
                               const cs_centre_grid *grid, int32_t *nearest);
  // Unless `second` is NULL, it gets the next nearest, of at least two centres.
  cs_status (*nearest_by_sketch)(cs_device *device, const cs_points *points, cs_array centres,
                                 int32_t *nearest, int32_t *second);
  // The nearest among the `branching` centres from parents[row] * branching.
  cs_status (*nearest_child)(cs_device *device, const cs_points *points, cs_array centres,
                             const int32_t *parents, int64_t branching, int32_t *nearest);

  // Gives rows their `nearest` label, and carries those that change from one cluster's sums to the
  // other's. If `fresh`, the sums hold none of the rows yet.
  cs_status (*move)(cs_device *device, const cs_points *points, const int32_t *nearest,
                    int32_t *labels, bool fresh, cs_tally sums);
  cs_status (*total)(cs_device *device, cs_tally tally, double *totals);
  // Writes each cluster's mean to `means`, or its old centre if it has no weight. The report holds
  // the k weights, each cluster's weight times its squared distance from the grand mean, and the
  // count of changes.
  cs_status (*average)(cs_device *device, const cs_kmeans_frame *frame, const double *totals,
                       cs_array centres, cs_array means, double *report);

  // SET stores each distance and tallies it, weighted. LOWER stores it if it is less than what is
  // there. GAIN stores nothing, and tallies by how much it is less. These two serve seeding: their
  // centres are rows of the data, and LOWER has no tally.
  cs_status (*measure)(cs_device *device, const cs_points *points, const cs_measurement *job);
  // Keeps each bucket's largest bid: see cs_sampling. `buckets` may name each row's.
  cs_status (*place_bids)(cs_device *device, const cs_points *points, const double *distances,
                          const int32_t *buckets, cs_sampling sampling, uint64_t *bids);
  // Copies each bid's row, if it is among these, to its column of `out`, which has the type of
  // the points; and records it in `details`.
  cs_status (*gather)(cs_device *device, const cs_points *points, const double *distances,
                      const uint64_t *bids, cs_array out, double *details);
} cs_kmeans_ops;

extern const cs_kmeans_ops cs_cpu_kmeans, cs_cuda_kmeans;

#endif
