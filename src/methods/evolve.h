// Prepares a population of trees for the interpreter, and runs it in slices.
#ifndef CS_METHODS_EVOLVE_H
#define CS_METHODS_EVOLVE_H

#include "core/evolve.h"

// Fills the rest of `tree` and of its `nodes`, given its size and their kinds. Returns false if
// they are not one tree in postfix order.
bool cs_prepare_tree(cs_tree *tree, cs_node *nodes);

// Tunes the trees if the forest has any tuning rows, and scores them.
cs_status cs_run_forest(cs_device *device, cs_type type, cs_forest forest);

#endif
