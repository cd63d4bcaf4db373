#include "glue/kmeans.h"

#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/results.h"

CS_ENTRY(grow_tree) {
  cs_cluster_data data;
  cs_arg_cluster_data(args, CS_FOR_TREE, &data);
  data.key = cs_draw_key();
  int64_t nodes;
  cs_centre_tree tree = cs_arg_tree_shape(args, &nodes);
  tree.centres = cs_new_centres(&data, nodes);
  SEXP result = PROTECT(CS_NEW_LIST("leaf", "objective", "iter", "converged", "centers"));
  cs_array labels, objective, iterations, converged;
  SET_VECTOR_ELT(result, 0, cs_new_vector(INTSXP, data.rows, &labels));
  SET_VECTOR_ELT(result, 1, cs_new_vector(REALSXP, tree.depth, &objective));
  SET_VECTOR_ELT(result, 2, cs_new_vector(INTSXP, tree.depth, &iterations));
  SET_VECTOR_ELT(result, 3, cs_new_vector(LGLSXP, tree.depth, &converged));
  cs_tree_job job = {cs_arg_count(args, "maxit"), cs_arg_double(args, "tol"), objective.data.f64,
                     iterations.data.i32, converged.data.i32};
  cs_check(cs_grow_tree(&data, tree, &job));
  cs_check(cs_copy(data.device, labels, data.labels));
  cs_count_from_one(labels);
  SET_VECTOR_ELT(result, 4, cs_centres_to_r(&data, tree.centres));
  UNPROTECT(1);
  return result;
}
