// Trees of genetic programming, as the interpreter reads them. Nodes are in postfix order, and each
// has a number. In an expression that is a weight, which multiplies the node's result. In a rule it
// is the threshold of a comparison.
#ifndef CUDASTAT_EVOLVE_H
#define CUDASTAT_EVOLVE_H

#include "cudastat/portable.h"

enum {
  CS_TREE_NODES = 255,    // at most
  CS_TREE_STACK = 16,     // a tree that needs a deeper stack is unfit
  CS_TREE_CONSTANTS = 32, // weights past so many are not tuned
  CS_TREE_PADDING = 128   // rows come in multiples of this
};

// In the order of `node_arities` in R/evolve-trees.R.
typedef enum {
  CS_NODE_ONE,
  CS_NODE_COLUMN,
  CS_NODE_ADD,
  CS_NODE_MULTIPLY,
  CS_NODE_DIVIDE,
  CS_NODE_SQUARE,
  CS_NODE_SQRT,
  CS_NODE_LOG,
  CS_NODE_EXP,
  CS_NODE_SIN,
  CS_NODE_COS,
  CS_NODE_TANH,
  CS_NODE_ABS,
  CS_NODE_AT_LEAST, // the nodes of rules start here
  CS_NODE_AT_MOST,
  CS_NODE_AND,
  CS_NODE_OR,
  CS_NODE_KINDS
} cs_node_kind;

CS_INLINE int cs_node_arity(int kind) {
  if (kind <= CS_NODE_COLUMN || kind == CS_NODE_AT_LEAST || kind == CS_NODE_AT_MOST) return 0;
  return kind <= CS_NODE_DIVIDE || kind >= CS_NODE_AND ? 2 : 1;
}

typedef struct {
  int32_t column;
  uint8_t kind;
  uint8_t span;         // the nodes of its subtree
  uint8_t constant;     // its weight's place among the tuned constants, or 0 if that is held
  bool holds_constants; // is any weight below it tuned?
} cs_node;

// Constant 0 is an offset that is added to the tree. With the weights of the outermost sum's terms
// it makes the `linear` constants, which come first.
typedef struct {
  int32_t first, size; // nodes; the size is 0 if the tree is unfit
  int32_t target;      // its column of the targets and of the rows' weights
  int16_t linear, constants;
} cs_tree;

// The pointers without a type are to reals.
typedef struct {
  const cs_tree *trees;
  const cs_node *nodes;
  void *numbers;                     // for each node
  void *offsets, *spreads, *losses;  // for each tree; a spread is the width of its interval
  const void *x, *targets, *weights; // matrices of `rows` rows
  const void *ranges;                // the least and the greatest value of each column of `x`
  int64_t count, rows;
  int64_t first_tuning_row, tuning_rows;
  int32_t largest;  // of the trees' sizes
  int32_t steps;    // of Levenberg-Marquardt, at most
  double tolerance; // a step that promises less than this share of the loss is not taken
} cs_forest;

// The reals that a team needs to tune trees: see `tuner` in evolve_tune.h.
CS_INLINE int64_t cs_tuning_room(int largest) {
  int columns = CS_TREE_CONSTANTS + 1;
  return (int64_t)(largest + columns) * CS_TREE_PADDING + columns * (columns + 1) / 2 * 32;
}

#endif
