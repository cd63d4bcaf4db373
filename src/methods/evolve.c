#include "methods/evolve.h"

#include "core/scope.h"

// In arithmetic operations at the device's peak, for one row.
enum { NODE_COST = 32, TUNED_NODE_COST = 8 * NODE_COST };

// A weight is held where another can stand for it, as in the factors of a product.
typedef enum { HELD, LINEAR, NONLINEAR } weight_role;

static weight_role role_of_operands(int kind, weight_role own) {
  switch (kind) {
  case CS_NODE_ADD:
    return own == LINEAR ? LINEAR : NONLINEAR;
  case CS_NODE_LOG:
    return own == LINEAR ? HELD : NONLINEAR;
  case CS_NODE_EXP:
  case CS_NODE_SIN:
  case CS_NODE_COS:
  case CS_NODE_TANH:
    return NONLINEAR;
  default:
    return HELD;
  }
}

static int left_operand(const cs_node *nodes, int i) {
  return cs_node_arity(nodes[i].kind) == 2 ? i - 1 - nodes[i - 1].span : i - 1;
}

static void number_constants(cs_tree *tree, cs_node *nodes) {
  weight_role roles[CS_TREE_NODES] = {HELD};
  roles[tree->size - 1] = LINEAR;
  for (int i = tree->size - 1; i > 0; i--)
    if (nodes[i].span > 1)
      roles[i - 1] = roles[left_operand(nodes, i)] = role_of_operands(nodes[i].kind, roles[i]);

  tree->constants = 1;
  for (weight_role role = LINEAR; role <= NONLINEAR; role++) {
    for (int i = 0; i < tree->size && tree->constants < CS_TREE_CONSTANTS; i++)
      if (roles[i] == role && nodes[i].kind != CS_NODE_ADD)
        nodes[i].constant = (uint8_t)tree->constants++;
    if (role == LINEAR) tree->linear = tree->constants;
  }
  for (int i = 1; i < tree->size; i++) {
    if (nodes[i].span == 1) continue;
    cs_node a = nodes[left_operand(nodes, i)], b = nodes[i - 1];
    nodes[i].holds_constants = a.constant || a.holds_constants || b.constant || b.holds_constants;
  }
}

bool cs_prepare_tree(cs_tree *tree, cs_node *nodes) {
  int depth = 0, deepest = 0;
  for (int i = 0; i < tree->size; i++) {
    int arity = cs_node_arity(nodes[i].kind), span = 1;
    if (arity > depth) return false;
    for (int k = 0; k < arity; k++) span += nodes[i - span].span;
    nodes[i].span = (uint8_t)span;
    depth += 1 - arity;
    if (depth > deepest) deepest = depth;
  }
  if (depth != 1) return false;
  if (deepest > CS_TREE_STACK)
    tree->size = 0;
  else
    number_constants(tree, nodes);
  return true;
}

cs_status cs_run_forest(cs_device *device, cs_type type, cs_forest forest) {
  double cost = (double)forest.rows * NODE_COST +
                (double)forest.tuning_rows * (forest.steps + 1) * TUNED_NODE_COST;
  int64_t slice = 1 + (int64_t)(cs_threaded_slice_work(device, type) / cost / forest.largest);
  slice = cs_min(slice, cs_host.chunk_items);
  for (int64_t first = 0; first < forest.count; first += slice) {
    cs_forest some = forest;
    some.count = cs_min(slice, forest.count - first);
    some.trees += first;
    some.offsets = (char *)forest.offsets + first * cs_type_size(type);
    some.spreads = (char *)forest.spreads + first * cs_type_size(type);
    some.losses = (char *)forest.losses + first * cs_type_size(type);
    cs_scope scope = cs_scope_open();
    if (some.tuning_rows > 0) CS_TRY(CS_OPS(device, evolve)->tune(device, type, &some));
    CS_TRY(CS_OPS(device, evolve)->score(device, type, &some));
    cs_scope_close(scope);
    CS_TRY(cs_end_slice(device));
  }
  return CS_OK;
}
