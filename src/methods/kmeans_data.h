// The data of a clustering, and whole sweeps over them. They stay on the device if they fit, and
// otherwise each sweep streams them through the chunk loop.
#ifndef CS_KMEANS_DATA_H
#define CS_KMEANS_DATA_H

#include "core/kmeans.h"
#include "core/survey.h"

typedef struct {
  cs_array x;       // a row for each observation, on either side
  cs_array weights; // at most 1; its data may be NULL
  cs_type type;     // the working precision
  cs_survey survey;
} cs_cluster_input;

// Sweeps rows that the engine does not hold, given centres: see R/kmeans-pieces-sweeps.R.
typedef enum { CS_PIECES_AVERAGE, CS_PIECES_MEASURE, CS_PIECES_DRAW } cs_piece_sweep;
typedef struct {
  cs_status (*sweep)(void *state, cs_piece_sweep kind, cs_array centres, cs_array rows,
                     cs_array figures);
  void *state;
} cs_pieces;

// It points into itself, so it must not be copied.
typedef struct {
  cs_device *device;
  const cs_kmeans_ops *ops;
  cs_cluster_input input;
  const cs_pieces *pieces; // or NULL; they serve only Lloyd's iterations from given centres
  int64_t rows, dim;
  int64_t first; // the rows before these, if they are a piece of more
  double *shift; // taken from each column, and so from all centres; on the host
  double *mean;  // after that; on the host
  cs_kmeans_frame frame;
  bool shifted, sketched, streamed;
  bool quiet;         // a sweep is not the whole call
  int64_t most_bytes; // that may be in use on the device
  cs_points points;   // all of them, unless streamed
  // One for each row; if streamed, they may be on the host. Only a tree has parents.
  cs_array labels, distances, parents;
  double done;         // the share of the call, which each sweep reports
  uint64_t key, draws; // of random numbers, and how many sets of them have been used
} cs_cluster_data;

typedef enum {
  CS_FOR_KMEANS,
  CS_FOR_TREE,
  CS_FOR_ONE_SWEEP // always streamed, into `labels` that the caller sets
} cs_data_use;

cs_status cs_open_cluster_data(cs_device *device, const cs_cluster_input *input, cs_data_use use,
                               cs_cluster_data *data);

// Data on the device that hold `x`, a column for each row, which came from `whole`.
cs_status cs_open_cluster_sample(const cs_cluster_data *whole, cs_array x, cs_array weights,
                                 cs_cluster_data *data);

// Sets `shift`, `shifted`, `mean` and `frame` from the input.
cs_status cs_make_frame(cs_cluster_data *data);

// As cs_memory_available(), without the cost of asking the driver at every sweep.
int64_t cs_spare_bytes(const cs_cluster_data *data);

// The device memory that each row takes while it is held there.
int64_t cs_cluster_row_bytes(const cs_cluster_data *data);

// A run of rows, with its part of each array that has an element for each row.
typedef struct {
  cs_points points;
  int32_t *labels;
  double *distances;
  const int32_t *parents;
} cs_row_block;

// What a sweep needs, so that a stream moves nothing else.
enum {
  CS_NEEDS_ROWS = 1,
  CS_SEARCHES = 2, // it needs their sketch too
  CS_READS_LABELS = 4,
  CS_WRITES_LABELS = 8,
  CS_READS_DISTANCES = 16,
  CS_WRITES_DISTANCES = 32
};

typedef struct {
  int64_t centres; // that each row meets, which sets how many rows make a slice
  int needs;
  cs_status (*work)(const cs_cluster_data *data, const cs_row_block *block, const void *state);
  const void *state;
} cs_sweep;

cs_status cs_run_sweep(const cs_cluster_data *data, cs_sweep sweep);

// A tally of zeros, as scratch.
cs_status cs_new_tally(const cs_cluster_data *data, int64_t cells, cs_tally *tally);

// The sweeps themselves; centres may be on either side.

typedef struct {
  cs_array centres;
  int64_t branching; // if not 0, each row keeps to the children of its parent
  cs_tally sums;     // if it has words, rows move between its clusters
  bool fresh;        // the sums hold no rows yet
  int32_t *nearest;  // NULL, or what cs_search() has found for these centres
} cs_assignment;

// Labels each row with its nearest centre.
cs_status cs_assign(const cs_cluster_data *data, cs_assignment job);

// Finds the same, but writes it to `job.nearest` and changes nothing. The data must be held.
cs_status cs_search(const cs_cluster_data *data, cs_assignment job);

// Measures rows from the centre of their label, or else from each centre: see cs_kmeans_ops.
// `totals` has a place for each centre on the host, or is NULL.
cs_status cs_measure(const cs_cluster_data *data, cs_measure_mode mode, cs_array centres,
                     bool by_label, double *totals);

typedef enum { CS_DRAW_ANYWHERE, CS_DRAW_BY_LABEL } cs_draw_mode;

// Rows that were drawn, as scratch. A bucket in which no row could bid gets the first row, with a
// weight of 0.
typedef struct {
  cs_array x;       // on the device, a column for each bucket
  cs_array details; // on the host: a column of CS_DETAILS for each
} cs_drawn;

// Draws a row for each bucket, by weight * (distance + floor).
cs_status cs_draw_rows(cs_cluster_data *data, cs_draw_mode mode, int64_t buckets, double floor,
                       cs_drawn *drawn);

// The same as centres on the host; `found` tells which buckets gave one. The `first` centres are
// drawn by weight alone.
cs_status cs_draw_centres(cs_cluster_data *data, cs_draw_mode mode, bool first, cs_array centres,
                          uint8_t *found);

static inline void cs_copy_centre(cs_array to, int64_t at, cs_array from, int64_t which) {
  memmove(cs_cols(to, at, 1).data.f64, cs_cols(from, which, 1).data.f64,
          (size_t)to.rows * sizeof(double));
}

#endif
