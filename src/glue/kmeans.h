// What the entries of k-means and its trees share. R holds centres as rows and in the data's own
// coordinates, and counts labels from 1.
#ifndef CS_GLUE_KMEANS_H
#define CS_GLUE_KMEANS_H

#include "glue/call.h"
#include "methods/kmeans.h"

// Takes `x`, `weights`, `precision` and `survey`.
void cs_arg_cluster_data(SEXP args, cs_data_use use, cs_cluster_data *data);

// Takes `centers`.
cs_array cs_arg_centres(SEXP args, const cs_cluster_data *data);

// Takes `branching` and `depth`, and gives a tree without its centres. R has checked that they can
// be counted.
cs_centre_tree cs_arg_tree_shape(SEXP args, int64_t *nodes);

cs_array cs_new_centres(const cs_cluster_data *data, int64_t k);
SEXP cs_centres_to_r(const cs_cluster_data *data, cs_array centres);
void cs_count_from_one(cs_array labels);

#endif
