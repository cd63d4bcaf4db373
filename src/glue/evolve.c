// The entry that tunes and scores a population of trees. They come end to end, as vectors of each
// node's `kind`, `column` and `number`, and of each tree's `size` and `target`, all counted from 1.
#include "methods/evolve.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/results.h"

static const int32_t *integers(SEXP args, const char *name, int64_t length) {
  cs_array x = cs_arg_on_host(args, name, CS_I32);
  cs_require_agreement(cs_length(x) == length);
  return x.data.i32;
}

static const void *uploaded(cs_array bytes) {
  cs_check(cs_fetch(cs_current(), bytes, CS_U8, NULL, &bytes));
  return bytes.data.raw;
}

static void read_trees(SEXP args, int64_t length, int64_t columns, int64_t targets,
                       cs_forest *forest) {
  const int32_t *kind = integers(args, "kind", length), *column = integers(args, "column", length);
  const int32_t *size = integers(args, "size", forest->count);
  const int32_t *target = integers(args, "target", forest->count);
  cs_array node_bytes, tree_bytes;
  cs_check(cs_host_scratch(CS_U8, length * (int64_t)sizeof(cs_node), 1, &node_bytes));
  cs_check(cs_host_scratch(CS_U8, forest->count * (int64_t)sizeof(cs_tree), 1, &tree_bytes));
  cs_node *nodes = node_bytes.data.raw;
  cs_tree *trees = tree_bytes.data.raw;
  int kinds = forest->tuning_rows > 0 ? CS_NODE_AT_LEAST : CS_NODE_KINDS;
  for (int64_t i = 0; i < length; i++) {
    cs_require_agreement(kind[i] >= 1 && kind[i] <= kinds && column[i] >= 1 &&
                         column[i] <= columns);
    nodes[i] = (cs_node){.column = column[i] - 1, .kind = (uint8_t)(kind[i] - 1)};
  }
  for (int64_t i = 0, first = 0; i < forest->count; first += size[i++]) {
    cs_require_agreement(size[i] >= 1 && size[i] <= cs_min(CS_TREE_NODES, length - first) &&
                         target[i] >= 1 && target[i] <= targets);
    trees[i] = (cs_tree){.first = (int32_t)first, .size = size[i], .target = target[i] - 1};
    cs_require_agreement(cs_prepare_tree(trees + i, nodes + first));
    if (size[i] > forest->largest) forest->largest = size[i];
  }
  forest->nodes = uploaded(node_bytes);
  forest->trees = uploaded(tree_bytes);
}

static SEXP plain_vector(cs_array x) {
  cs_array out;
  SEXP result = PROTECT(cs_new_vector(REALSXP, cs_length(x), &out));
  cs_check(cs_copy(cs_current(), out, x));
  UNPROTECT(1);
  return result;
}

// Gives each tree's `loss`, and if any rows are for tuning, its `offset`, `spread` and numbers.
CS_ENTRY(run_forest) {
  cs_device *device = cs_current();
  cs_type type = cs_arg_precision(args, "precision");
  cs_array x = cs_arg_on_device(args, "x", type), ranges = cs_arg_on_device(args, "ranges", type);
  cs_array targets = cs_arg_on_device(args, "targets", type);
  cs_array weights = cs_arg_on_device(args, "weights", type);
  cs_forest forest = {.x = x.data.raw,
                      .targets = targets.data.raw,
                      .weights = weights.data.raw,
                      .ranges = ranges.data.raw,
                      .count = Rf_xlength(cs_arg(args, "size")),
                      .rows = x.rows,
                      .first_tuning_row = cs_arg_count(args, "skipped_rows"),
                      .tuning_rows = cs_arg_count(args, "tuning_rows"),
                      .steps = (int32_t)cs_min(cs_arg_count(args, "steps"), 1000),
                      .tolerance = cs_arg_double(args, "tolerance")};
  cs_array numbers = cs_arg_array(args, "number"), offsets, spreads, losses;
  cs_require_agreement(forest.count > 0 && cs_length(numbers) <= INT32_MAX &&
                       targets.rows == x.rows && weights.rows == x.rows &&
                       weights.cols == targets.cols && cs_length(ranges) == 2 * x.cols);
  cs_require_agreement(x.rows % CS_TREE_PADDING == 0 && forest.tuning_rows % CS_TREE_PADDING == 0 &&
                       forest.first_tuning_row + forest.tuning_rows <= x.rows);
  read_trees(args, cs_length(numbers), x.cols, targets.cols, &forest);
  cs_check(cs_clone(device, numbers, type, &numbers));
  cs_check(cs_scratch_zeros(device, type, forest.count, 1, &offsets));
  cs_check(cs_scratch_zeros(device, type, forest.count, 1, &spreads));
  cs_check(cs_scratch(device, type, forest.count, 1, &losses));
  forest.numbers = numbers.data.raw;
  forest.offsets = offsets.data.raw;
  forest.spreads = spreads.data.raw;
  forest.losses = losses.data.raw;
  cs_check(cs_run_forest(device, type, forest));

  SEXP result = PROTECT(CS_NEW_LIST("loss", "offset", "spread", "number"));
  SET_VECTOR_ELT(result, 0, plain_vector(losses));
  if (forest.tuning_rows > 0) {
    SET_VECTOR_ELT(result, 1, plain_vector(offsets));
    SET_VECTOR_ELT(result, 2, plain_vector(spreads));
    SET_VECTOR_ELT(result, 3, plain_vector(numbers));
  }
  UNPROTECT(1);
  return result;
}
