// k-means and hierarchical k-means. Centres here are doubles on the host, a column each, less the
// data's `shift`.
#ifndef CS_METHODS_KMEANS_H
#define CS_METHODS_KMEANS_H

#include "methods/kmeans_data.h"

typedef struct {
  int64_t iteration;
  int64_t changed;  // rows that changed their label
  double objective; // the weighted sum of squares within clusters
  cs_array centres; // on the device
} cs_lloyd_step;

typedef struct {
  cs_status (*see)(void *state, const cs_lloyd_step *step, bool *stop);
  void *state;
} cs_lloyd_watcher;

typedef struct {
  cs_array centres; // from the start to the end
  int64_t maxit;
  double tol;           // it has converged when the objective falls by less than this share
  double total;         // the sum of squares about the mean, from which the objective is found
  bool reseed;          // empty clusters; otherwise they keep their centres
  int64_t branching;    // see cs_assignment
  double progress_step; // what an iteration adds to the data's `done`
  const cs_lloyd_watcher *watcher; // or NULL
  double *weights;                 // of each cluster at the end, or NULL
  int64_t iterations;              // so far; a run adds to it, up to `maxit`
  bool converged, stopped;
} cs_lloyd;

// Lloyd's iterations. It leaves labels in `data`, and each centre at the mean of its rows.
cs_status cs_run_lloyd(cs_cluster_data *data, cs_lloyd *run);

// Each cluster's weighted sum of squares, and their total; it leaves each row's distance in `data`.
cs_status cs_sum_of_squares(const cs_cluster_data *data, cs_array centres, double *within,
                            double *total);

static inline cs_array cs_mean_centre(const cs_cluster_data *data) {
  return cs_host_array(data->mean, CS_F64, data->dim, 1);
}

// The same about that mean. Less the sum of squares between clusters, it is the objective.
cs_status cs_total_squares(const cs_cluster_data *data, double *total);

// Greedy k-means++. With too few distinct rows, some centres are repeated. It adds `share` to the
// data's `done`.
cs_status cs_seed_centres(cs_cluster_data *data, double share, cs_array centres);

// Moves centres from where they are least needed to where they are most, while that helps. It
// takes the centres, `total` and `progress_step` of a run, and about CS_MOVE_BUDGET times its
// `maxit` iterations at most.
enum { CS_MOVE_BUDGET = 4 };
cs_status cs_move_centres(cs_cluster_data *data, const cs_lloyd *run);

// Seeds and then moves, for `run` to start from.
cs_status cs_choose_centres(cs_cluster_data *data, bool moves, cs_lloyd run);

typedef struct {
  cs_array centres; // the start if `given`, and the result
  bool given, moves;
  int64_t starts, maxit;
  double tol;
  cs_lloyd_watcher watcher;
  // The rest is the result: that of the best start.
  cs_array labels;
  double *weights, *within;
  double total;
  int64_t start, iterations;
  bool converged, stopped;
} cs_kmeans_job;

cs_status cs_kmeans(cs_cluster_data *data, cs_kmeans_job *job);

// A tree's centres are its levels in turn, with branching^level in each. A node that has fewer
// distinct rows than children repeats some, and the first wins any tie.
typedef struct {
  cs_array centres;
  int64_t branching, depth;
} cs_centre_tree;

typedef struct {
  int64_t maxit;
  double tol;
  // The result, for each level.
  double *objective;
  int32_t *iterations, *converged;
} cs_tree_job;

// It leaves each row's leaf as its label.
cs_status cs_grow_tree(cs_cluster_data *data, cs_centre_tree tree, const cs_tree_job *job);

// Labels each row with the leaf that it reaches.
cs_status cs_descend_tree(const cs_cluster_data *data, cs_centre_tree tree);

typedef struct {
  cs_array x;          // a row for each observation, on either side
  cs_array centres;    // a row each, on the host
  cs_centre_tree tree; // its shape; with a depth of 0, each row gets the nearest of all centres
  double largest;      // magnitude that a value may have
  cs_array labels;
  bool refused; // a value is larger or not finite, and the labels mean nothing
} cs_labelling;

cs_status cs_label_rows(cs_device *device, cs_labelling *job);

// The `rows` of centres as columns, less the data's shift. Both are on the host.
cs_status cs_shift_centres(const cs_cluster_data *data, cs_array rows, cs_array *shifted);

// An index, with what it is sorted by.
typedef struct {
  double value;
  int64_t index;
} cs_ranked;

// The indices of `values` as scratch, from the least value to the largest; ties keep their order.
cs_status cs_rank_values(const double *values, int64_t count, cs_ranked **ranked);

#endif
