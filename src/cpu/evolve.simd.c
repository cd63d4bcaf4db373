// A thread takes a tree, with rows across the lanes.
#include "cpu/evolve.h"

#include "maths/evolve_tune.h"

static void tune(const cs_forest *forest, int64_t tree, void *room) {
  tuning_state state;
  tune_tree(forest, tree, room, &state);
}

static void score(const cs_forest *forest, int64_t tree) { score_tree(forest, tree); }

const cs_evolve_loops CS_VARIANT(cs_evolve) = {tune, score};
