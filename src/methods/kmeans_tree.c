// Hierarchical k-means. A level is one clustering in which each row keeps to the children of its
// node, so all nodes of the level are seeded and trained in the same sweeps.
#include "methods/kmeans.h"

#include "core/scope.h"
#include "core/transfer.h"

enum { TRIALS = 2 };

// Greedy k-means++ for every node at once: `chosen` gets the best of a few rows drawn from each. A
// node with no row to give keeps what it has there.
static cs_status choose_children(cs_cluster_data *data, bool first, cs_array chosen) {
  cs_scope scope = cs_scope_open();
  int64_t nodes = chosen.cols;
  cs_array drawn, found, gains;
  CS_TRY(cs_host_scratch(CS_F64, data->dim, nodes, &drawn));
  CS_TRY(cs_host_scratch(CS_U8, nodes, 1, &found));
  CS_TRY(cs_host_scratch(CS_F64, nodes, 2, &gains));
  double *gain = memset(gains.data.raw, 0, (size_t)cs_bytes(gains)), *best = gain + nodes;
  for (int trial = 0; trial < (first ? 1 : TRIALS); trial++) {
    CS_TRY(cs_draw_centres(data, CS_DRAW_BY_LABEL, first, drawn, found.data.u8));
    if (!first) CS_TRY(cs_measure(data, CS_MEASURE_GAIN, drawn, true, gain));
    for (int64_t node = 0; node < nodes; node++) {
      if (!found.data.u8[node] || gain[node] < best[node]) continue;
      best[node] = gain[node];
      cs_copy_centre(chosen, node, drawn, node);
    }
  }
  cs_scope_close(scope);
  return cs_measure(data, first ? CS_MEASURE_SET : CS_MEASURE_LOWER, chosen, true, NULL);
}

// Each row's label is its node among `parents`.
static cs_status seed_level(cs_cluster_data *data, cs_array parents, cs_array children) {
  cs_scope scope = cs_scope_open();
  int64_t branching = children.cols / parents.cols;
  cs_array chosen;
  CS_TRY(cs_host_scratch(CS_F64, data->dim, parents.cols, &chosen));
  CS_TRY(cs_copy(data->device, chosen, parents));
  for (int64_t child = 0; child < branching; child++) {
    CS_TRY(choose_children(data, child == 0, chosen));
    for (int64_t node = 0; node < parents.cols; node++)
      cs_copy_centre(children, node * branching + child, chosen, node);
  }
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_grow_tree(cs_cluster_data *data, cs_centre_tree tree, const cs_tree_job *job) {
  cs_array parents = cs_mean_centre(data), within;
  double total;
  CS_TRY(cs_host_scratch(CS_F64, tree.centres.cols, 1, &within));
  CS_TRY(cs_total_squares(data, &total));
  CS_TRY(cs_copy(data->device, data->labels, data->parents));
  for (int64_t level = 0, first = 0; level < tree.depth; level++, first += parents.cols) {
    cs_lloyd run = {.centres = cs_cols(tree.centres, first, parents.cols * tree.branching),
                    .maxit = job->maxit,
                    .tol = job->tol,
                    .total = total,
                    .progress_step = 1 / ((double)job->maxit * (double)tree.depth),
                    .branching = tree.branching};
    CS_TRY(cs_copy(data->device, data->parents, data->labels));
    CS_TRY(seed_level(data, parents, run.centres));
    CS_TRY(cs_run_lloyd(data, &run));
    // The centres have moved since the rows were labelled, and rows must go where a query would.
    CS_TRY(cs_assign(data, (cs_assignment){.centres = run.centres, .branching = tree.branching}));
    CS_TRY(cs_sum_of_squares(data, run.centres, within.data.f64, &job->objective[level]));
    job->iterations[level] = (int32_t)run.iterations;
    job->converged[level] = run.converged;
    parents = run.centres;
    data->done = (double)(level + 1) / (double)tree.depth;
  }
  return CS_OK;
}

static cs_status descend_block(const cs_cluster_data *data, const cs_row_block *block,
                               const void *state) {
  const cs_centre_tree *tree = state;
  cs_array nodes;
  CS_TRY(cs_scratch_zeros(data->device, CS_I32, block->points.run.count, 2, &nodes));
  for (int64_t level = 0, first = 0, count = 1; level < tree->depth; level++, first += count) {
    count *= tree->branching;
    const int32_t *from = cs_cols(nodes, level % 2, 1).data.i32;
    int32_t *to =
        level + 1 < tree->depth ? cs_cols(nodes, 1 - level % 2, 1).data.i32 : block->labels;
    CS_TRY(data->ops->nearest_child(data->device, &block->points,
                                    cs_cols(tree->centres, first, count), from, tree->branching,
                                    to));
  }
  return CS_OK;
}

cs_status cs_descend_tree(const cs_cluster_data *data, cs_centre_tree tree) {
  CS_TRY(cs_fetch(data->device, tree.centres, CS_F64, NULL, &tree.centres));
  return cs_run_sweep(data, (cs_sweep){tree.branching * tree.depth,
                                       CS_NEEDS_ROWS | CS_WRITES_LABELS, descend_block, &tree});
}
