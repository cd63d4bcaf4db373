// Tunes the constants of an expression: the linear ones by least squares, and then all by
// Levenberg-Marquardt, with derivatives in reverse mode. The whole team goes through the rows, and
// its first thread solves the small systems.
#ifndef CUDASTAT_EVOLVE_TUNE_H
#define CUDASTAT_EVOLVE_TUNE_H

#include "evolve_range.h"

// The least damping, as a share of the diagonal. It lets terms be collinear.
#define LEAST_DAMPING RL(CS_BITS == 32 ? 4e-6 : 1e-12)

enum { TRIANGLE = (CS_TREE_CONSTANTS + 1) * (CS_TREE_CONSTANTS + 2) / 2 };

// What a team shares. Matrices are lower triangles, row by row.
typedef struct {
  real normal[TRIANGLE]; // the cross-products of the derivatives and, last, the residuals
  real factor[TRIANGLE];
  real *constants[CS_TREE_CONSTANTS];
  real accepted[CS_TREE_CONSTANTS], step[CS_TREE_CONSTANTS];
  real promise; // what the step would take off the loss of a linear model, or -1 if there is none
} tuning_state;

typedef struct {
  program p;
  const interval *ranges;
  int64_t first_row, end_row;
  int linear;
  lanes *tape;   // a tile for each node
  lanes *slopes; // a tile for each constant, and one of residuals
  lanes *sums;   // each thread's own part of `normal`
  tuning_state *state;
} tuner;

CS_INLINE int triangle_place(int row, int column) { return row * (row + 1) / 2 + column; }

// Multiplies `slope` by the derivative of the function at node `i`.
CS_INLINE void chain_unary(const tuner *t, int i, lanes slope[EACH]) {
  int kind = t->p.nodes[i].kind;
  FOR_TILE (v) {
    lanes in = t->p.numbers[i - 1] * t->tape[tile_place(i - 1, v)], out = t->tape[tile_place(i, v)];
    switch (kind) {
    case CS_NODE_SQUARE:
      slope[v] *= 2 * in;
      break;
    case CS_NODE_SQRT:
      slope[v] *= lanes_select(out > 0, RL(0.5) / out, lanes_of(0));
      break;
    case CS_NODE_LOG:
      slope[v] /= in;
      break;
    case CS_NODE_EXP:
      slope[v] *= out;
      break;
    case CS_NODE_SIN:
      slope[v] *= lanes_wave(in, false);
      break;
    case CS_NODE_COS:
      slope[v] *= -lanes_wave(in, true);
      break;
    case CS_NODE_TANH:
      slope[v] *= 1 - out * out;
      break;
    default:
      slope[v] = lanes_select(in < 0, -slope[v], slope[v]);
    }
  }
}

// Takes `slope` from the binary node `i` to its right operand, and gives `left` that of the other.
CS_INLINE void chain_binary(const tuner *t, int i, lanes slope[EACH], lanes left[EACH]) {
  int kind = t->p.nodes[i].kind, a = i - 1 - t->p.nodes[i - 1].span, b = i - 1;
  real weight_a = t->p.numbers[a], weight_b = t->p.numbers[b];
  if (kind == CS_NODE_ADD) {
    FOR_TILE (v) left[v] = slope[v];
  } else if (kind == CS_NODE_MULTIPLY) {
    FOR_TILE (v) {
      left[v] = slope[v] * weight_b * t->tape[tile_place(b, v)];
      slope[v] *= weight_a * t->tape[tile_place(a, v)];
    }
  } else {
    FOR_TILE (v) {
      left[v] = slope[v] / (weight_b * t->tape[tile_place(b, v)]);
      slope[v] = -left[v] * t->tape[tile_place(i, v)];
    }
  }
}

// Fills the slopes of the first `count` constants from the tape. `slope` is that of the root.
CS_INLINE void differentiate_tile(const tuner *t, int count, lanes slope[EACH]) {
  lanes stack[CS_TREE_STACK][EACH];
  int depth = 0;
  FOR_TILE (v) t->slopes[tile_place(0, v)] = slope[v];
  ROLLED
  for (int i = t->p.size - 1;;) {
    cs_node node = t->p.nodes[i];
    if (node.constant > 0)
      FOR_TILE (v) t->slopes[tile_place(node.constant, v)] = slope[v] * t->tape[tile_place(i, v)];
    if (node.holds_constants && (count > t->linear || node.kind == CS_NODE_ADD)) {
      real weight = t->p.numbers[i];
      FOR_TILE (v) slope[v] *= weight;
      if (cs_node_arity(node.kind) == 1)
        chain_unary(t, i, slope);
      else
        chain_binary(t, i, slope, stack[depth++]);
      i--;
    } else {
      if (depth-- == 0) return;
      FOR_TILE (v) slope[v] = stack[depth][v];
      i -= node.span;
    }
  }
}

CS_INLINE void add_cross_products(const tuner *t, int columns) {
  lanes *sum = t->sums;
  ROLLED
  for (int i = 0; i < columns; i++) {
    lanes own[EACH];
    FOR_TILE (v) own[v] = t->slopes[tile_place(i, v)];
    ROLLED
    for (int j = 0; j <= i; j++, sum += TEAM) {
      lanes total = *sum;
      FOR_TILE (v) total += own[v] * t->slopes[tile_place(j, v)];
      *sum = total;
    }
  }
}

// Gives the loss on the tuning rows and, unless `count` is 0, the normal equations of so many
// constants: the linear ones, or all.
OUT_OF_LINE real sweep_rows(const tuner *given, int count) {
  const tuner t = *given;
  int entries = triangle_place(count + 1, 0);
  real offset = *t.p.offset, total = 0;
  ROLLED
  for (int k = 0; k < entries; k++) t.sums[k * TEAM] = lanes_of(0);
  for (int64_t row = t.first_row; row < t.end_row; row += TILE_ROWS) {
    lanes top[EACH];
    run_tile(&t.p, row, top, true, t.tape);
    FOR_TILE (v) {
      lanes scale = lanes_sqrt(tile_part(t.p.weights + row, v));
      t.slopes[tile_place(count, v)] = scale * (tile_part(t.p.targets + row, v) - offset - top[v]);
      top[v] = scale;
    }
    if (count > 0) differentiate_tile(&t, count, top);
    add_cross_products(&t, count + 1);
  }
  team_sync();
  ROLLED
  for (int k = 0; k < entries; k++) {
    total = team_sum(t.sums[k * TEAM]);
    if (count > 0 && team_member() == 0) t.state->normal[k] = total;
  }
  return total;
}

// Solves the damped normal equations by Cholesky's method, and returns the step's promise. A
// constant without a positive pivot stays where it is.
CS_INLINE real solve_step(tuning_state *s, int count, real damping) {
  ROLLED
  for (int i = 0; i <= count; i++) {
    real *row = s->factor + triangle_place(i, 0);
    ROLLED
    for (int j = 0; j <= i && j < count; j++) {
      const real *above = s->factor + triangle_place(j, 0);
      real rest = s->normal[triangle_place(i, j)] * (i == j ? 1 + damping : 1);
      ROLLED
      for (int k = 0; k < j; k++) rest -= row[k] * above[k];
      // The diagonal is kept inverted.
      row[j] = j < i ? rest * above[j] : rest > REAL_MIN ? 1 / REAL_MATH(sqrt)(rest) : 0;
    }
  }
  real promise = 0;
  ROLLED
  for (int i = count - 1; i >= 0; i--) {
    real rest = s->factor[triangle_place(count, i)];
    promise += rest * rest;
    ROLLED
    for (int k = i + 1; k < count; k++) rest -= s->factor[triangle_place(k, i)] * s->step[k];
    s->step[i] = rest * s->factor[triangle_place(i, i)];
  }
  return promise;
}

// Moves the first `count` constants a step from those accepted, and returns its promise; or -1 if
// the expression would not be bounded.
OUT_OF_LINE real propose_step(const tuner *t, int count, real damping) {
  tuning_state *s = t->state;
  team_sync();
  if (team_member() == 0) {
    real promise = solve_step(s, count, damping);
    ROLLED
    for (int k = 0; k < count; k++) *s->constants[k] = s->accepted[k] + s->step[k];
    s->promise = promise >= 0 && spread_of(&t->p, t->ranges) >= 0 ? promise : -1;
  }
  team_sync();
  return s->promise;
}

CS_INLINE void accept_constants(tuning_state *s, int count) {
  if (team_member() > 0) return;
  ROLLED
  for (int k = 0; k < count; k++) s->accepted[k] = *s->constants[k];
}

// Sets the linear constants to 0, and says whether the expression is bounded.
CS_INLINE bool start_tuning(const tuner *t, int count) {
  tuning_state *s = t->state;
  team_sync();
  if (team_member() == 0) {
    ROLLED
    for (int i = 0; i < t->p.size; i++) s->constants[t->p.nodes[i].constant] = t->p.numbers + i;
    s->constants[0] = t->p.offset;
    ROLLED
    for (int k = 0; k < t->linear; k++) *s->constants[k] = 0;
    accept_constants(s, count);
    s->promise = spread_of(&t->p, t->ranges) >= 0 ? 0 : -1;
  }
  team_sync();
  return s->promise == 0;
}

CS_INLINE void descend(const tuner *t, int count, int steps, real tolerance) {
  real damping = count > t->linear ? RL(1e-3) : LEAST_DAMPING, loss = 0;
  bool has_moved = true;
  ROLLED
  for (int step = 0; step < steps; step++) {
    if (has_moved) loss = sweep_rows(t, count);
    real promise = propose_step(t, count, damping);
    if (promise >= 0 && promise <= tolerance * loss) break;
    has_moved = promise > 0 && sweep_rows(t, 0) < loss;
    if (has_moved) accept_constants(t->state, count);
    damping = has_moved ? damping / 10 + LEAST_DAMPING : damping * 30;
  }
  team_sync();
  if (team_member() == 0) ROLLED
  for (int k = 0; k < count; k++) *t->state->constants[k] = t->state->accepted[k];
}

// `room` has cs_tuning_room() reals. A tree that is not bounded gets an offset of NaN.
CS_INLINE void tune_tree(const cs_forest *forest, int64_t index, real *room, tuning_state *state) {
  cs_tree tree = forest->trees[index];
  if (tree.size == 0) return;
  lanes *tape = (lanes *)room + team_member(), *slopes = tape + tile_place(forest->largest, 0);
  tuner t = {program_of(forest, index),
             (const interval *)forest->ranges,
             forest->first_tuning_row,
             forest->first_tuning_row + forest->tuning_rows,
             tree.linear,
             tape,
             slopes,
             slopes + tile_place(CS_TREE_CONSTANTS + 1, 0),
             state};
  real total = 0, promise = -1;
  if (start_tuning(&t, tree.constants)) {
    total = sweep_rows(&t, tree.linear);
    promise = propose_step(&t, tree.linear, LEAST_DAMPING);
  }
  if (promise < 0) {
    if (team_member() == 0) *t.p.offset = RL(NAN);
    return;
  }
  accept_constants(state, tree.linear);
  // Further steps help a linear model only where rounding is much of what is left.
  if (tree.constants > tree.linear || promise > RL(0.999) * total)
    descend(&t, tree.constants, forest->steps, (real)forest->tolerance);
  if (team_member() == 0) ((real *)forest->spreads)[index] = spread_of(&t.p, t.ranges);
}

#endif
