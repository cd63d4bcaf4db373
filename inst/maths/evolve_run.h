// The interpreter of trees. A team runs one tree on a tile of rows: a warp on CUDA, and one
// thread's SIMD lanes on the CPU. So all of a team take the same branch at each node, and the cost
// of reading a node is shared by a whole tile. The top of the stack stays in registers.
#ifndef CUDASTAT_EVOLVE_RUN_H
#define CUDASTAT_EVOLVE_RUN_H

#include "evolve.h"
#include "lanes.h"

#ifdef __CUDACC__
enum { TEAM = 32, EACH = 4 }; // threads of a team, and `lanes` of a tile that each holds
#define OUT_OF_LINE static __device__ __noinline__
#define ROLLED _Pragma("unroll 1") // unrolling every loop would take seconds to compile
CS_INLINE int team_member() { return (int)threadIdx.x; }
CS_INLINE void team_sync() { __syncwarp(); }
CS_INLINE real team_sum(lanes x) { return warp_reduce(x, plus_op()); }
CS_INLINE lanes tile_part(const real *rows, int v) { return rows[v * TEAM + team_member()]; }
OUT_OF_LINE lanes lanes_wave(lanes x, bool is_sine) {
  return is_sine ? REAL_MATH(sin)(x) : REAL_MATH(cos)(x);
}
#else
enum { TEAM = 1, EACH = 8 };
#define OUT_OF_LINE static __attribute__((noinline))
#define ROLLED
CS_INLINE int team_member(void) { return 0; }
CS_INLINE void team_sync(void) {}
CS_INLINE real team_sum(lanes x) { return lanes_sum(x); }
CS_INLINE lanes tile_part(const real *rows, int v) { return lanes_load(rows + v * LANES); }
OUT_OF_LINE lanes lanes_wave(lanes x, bool is_sine) {
  for (int i = 0; i < LANES; i++) x[i] = is_sine ? REAL_MATH(sin)(x[i]) : REAL_MATH(cos)(x[i]);
  return x;
}
#endif

enum { TILE_ROWS = TEAM * LANES * EACH };

// NOLINTBEGIN(bugprone-macro-parentheses): `v` is a name.
#define FOR_TILE(v)                                                                                \
  CS_UNROLL                                                                                        \
  for (int v = 0; v < EACH; v++)
// NOLINTEND(bugprone-macro-parentheses)

// Part `v` of tile `i` in memory that a team's threads interleave.
CS_INLINE int tile_place(int i, int v) { return (i * EACH + v) * TEAM; }

// One tree with its data.
typedef struct {
  const cs_node *nodes;
  real *numbers, *offset;
  const real *x, *targets, *weights;
  int64_t rows;
  int size;
} program;

CS_INLINE program program_of(const cs_forest *forest, int64_t index) {
  cs_tree tree = forest->trees[index];
  program p = {forest->nodes + tree.first,
               (real *)forest->numbers + tree.first,
               (real *)forest->offsets + index,
               (const real *)forest->x,
               (const real *)forest->targets + tree.target * forest->rows,
               (const real *)forest->weights + tree.target * forest->rows,
               forest->rows,
               tree.size};
  return p;
}

CS_INLINE lanes lanes_flag(lanes_mask mask) { return lanes_select(mask, lanes_of(1), lanes_of(0)); }

// Leaves in `top` the tree's values for the tile that starts at `row`. With `is_taped`, `tape` gets
// each node's result before its weight.
CS_INLINE void run_tile(const program *p, int64_t row, lanes top[EACH], bool is_taped,
                        lanes *tape) {
  lanes stack[CS_TREE_STACK][EACH];
  int depth = 0;
  FOR_TILE (v) top[v] = lanes_of(0);
  for (int i = 0; i < p->size; i++) {
    cs_node node = p->nodes[i];
    real number = p->numbers[i];
    const real *x = p->x + node.column * p->rows + row;
    if (node.span == 1) {
      FOR_TILE (v) stack[depth][v] = top[v];
      depth++;
    }
    // NOLINTBEGIN(clang-analyzer-*): the host has checked that operands precede their node.
    switch (node.kind) {
    case CS_NODE_ONE:
      FOR_TILE (v) top[v] = lanes_of(1);
      break;
    case CS_NODE_COLUMN:
      FOR_TILE (v) top[v] = tile_part(x, v);
      break;
    case CS_NODE_ADD:
      depth--;
      FOR_TILE (v) top[v] += stack[depth][v];
      break;
    case CS_NODE_MULTIPLY:
      depth--;
      FOR_TILE (v) top[v] *= stack[depth][v];
      break;
    case CS_NODE_DIVIDE:
      depth--;
      FOR_TILE (v) top[v] = stack[depth][v] / top[v];
      break;
    case CS_NODE_SQUARE:
      FOR_TILE (v) top[v] *= top[v];
      break;
    case CS_NODE_SQRT:
      FOR_TILE (v) top[v] = lanes_sqrt(top[v]);
      break;
    case CS_NODE_LOG:
      FOR_TILE (v) top[v] = lanes_log(top[v]);
      break;
    case CS_NODE_EXP:
      FOR_TILE (v) top[v] = lanes_exp(top[v]);
      break;
    case CS_NODE_SIN:
    case CS_NODE_COS:
      FOR_TILE (v) top[v] = lanes_wave(top[v], node.kind == CS_NODE_SIN);
      break;
    case CS_NODE_TANH:
      FOR_TILE (v) top[v] = 1 - 2 / (lanes_exp(2 * top[v]) + 1);
      break;
    case CS_NODE_ABS:
      FOR_TILE (v) top[v] = lanes_abs(top[v]);
      break;
    case CS_NODE_AT_LEAST:
      FOR_TILE (v) top[v] = lanes_flag(tile_part(x, v) >= number);
      continue;
    case CS_NODE_AT_MOST:
      FOR_TILE (v) top[v] = lanes_flag(tile_part(x, v) <= number);
      continue;
    case CS_NODE_AND:
      depth--;
      FOR_TILE (v) top[v] *= stack[depth][v];
      continue;
    default:
      depth--;
      FOR_TILE (v) top[v] = lanes_max(top[v], stack[depth][v]);
      continue;
    }
    // NOLINTEND(clang-analyzer-*)
    if (is_taped)
      FOR_TILE (v) tape[tile_place(i, v)] = top[v];
    FOR_TILE (v) top[v] *= number;
  }
}

// The weighted sum of squared errors, which for a rule is the weight of the rows that it gets
// wrong. An unfit tree, or one whose offset is NaN, gets NaN.
CS_INLINE void score_tree(const cs_forest *forest, int64_t index) {
  program p = program_of(forest, index);
  real offset = p.size > 0 ? *p.offset : RL(NAN);
  lanes sum = lanes_of(offset * 0), top[EACH];
  for (int64_t row = 0; row < p.rows && offset == offset; row += TILE_ROWS) {
    run_tile(&p, row, top, false, 0);
    lanes part = lanes_of(0);
    FOR_TILE (v) {
      lanes error = tile_part(p.targets + row, v) - offset - top[v];
      part += tile_part(p.weights + row, v) * error * error;
    }
    sum += part;
  }
  real loss = team_sum(sum);
  if (team_member() == 0) ((real *)forest->losses)[index] = loss;
}

#endif
