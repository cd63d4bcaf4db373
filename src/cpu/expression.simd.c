// The interpreter. It runs each node over a block of values that stays in the first-level cache, so
// that choosing the operation costs little beside doing it.
#include "cpu/expression.h"

#include "maths/distributions.h"

// In vectors: the most that a slot holds, and the total that fits the cache beside the data.
#define LONGEST_BLOCK (2048 / LANES_BYTES)
#define CACHED (24576 / LANES_BYTES)
#define WORKSPACE (CACHED > CS_MAX_NODES ? CACHED : CS_MAX_NODES)

// A node's values in this block. A number is one vector, which `mask` makes every index reach.
typedef struct {
  const real *data;
  int mask;
} operand;

CS_INLINE lanes at(operand x, int i) { return lanes_load(x.data + (i & x.mask)); }

#define OPERANDS_1 at(a, i)
#define OPERANDS_2 at(a, i), at(b, i)
#define OPERANDS_3 at(a, i), at(b, i), at(c, i)

static void apply(cs_op op, real *result, operand a, operand b, operand c, int count) {
  switch (op) {
#define X(name, r_name, arity, cost)                                                               \
  case CS_OP_##name:                                                                               \
    for (int i = 0; i < count; i += LANES)                                                         \
      lanes_store(result + i, cs_op_##name(OPERANDS_##arity));                                     \
    break;
    CS_OPERATIONS(X)
#undef X
  default:
    break;
  }
}

static operand repeated(real *slot, double value) {
  lanes_store(slot, lanes_of((real)value));
  return (operand){slot, 0};
}

// Whole vectors are read where they are. The last few values are padded.
static operand input(real *slot, const real *from, int count) {
  if (count >= LANES) return (operand){from, -1};
  for (int i = 0; i < LANES; i++) slot[i] = from[i < count ? i : 0];
  return (operand){slot, -1};
}

static void run_node(const cs_node *node, operand *values, operand *result, real *slot, int count) {
  int arity = cs_op_table[node->op].arity;
  operand a = values[node->operands[0]];
  operand b = arity > 1 ? values[node->operands[1]] : a;
  operand c = arity > 2 ? values[node->operands[2]] : a;
  *result = (operand){slot, a.mask | b.mask | c.mask};
  apply(node->op, slot, a, b, c, result->mask ? count : 1);
}

static void write_output(real *to, operand from, int count) {
  if (count < LANES)
    memcpy(to, from.data, (size_t)count * sizeof *to);
  else
    for (int i = 0; i < count; i += LANES) lanes_store(to + i, at(from, i));
}

static void evaluate(const cs_expression *expression, const cs_pointer *in, const cs_pointer *out,
                     int64_t total) {
  _Alignas(64) real workspace[WORKSPACE * LANES];
  operand values[CS_MAX_NODES];
  int64_t block = LANES * cs_max(1, cs_min(LONGEST_BLOCK, CACHED / expression->slot_count));
  for (int64_t first = 0; first < total;) {
    int64_t left = total - first;
    int count = (int)(left < LANES ? left : cs_min(block, left - left % LANES));
    for (int i = 0; i < expression->node_count; i++) {
      const cs_node *node = &expression->nodes[i];
      real *slot = workspace + node->slot * block;
      if (node->op == CS_OP_INPUT)
        values[i] = input(slot, (const real *)in[node->index].raw + first, count);
      else if (node->op == CS_OP_NUMBER)
        values[i] = repeated(slot, expression->numbers[node->index]);
      else if (node->op == CS_OP_CONSTANT)
        values[i] = repeated(slot, node->value);
      else
        run_node(node, values, &values[i], slot, count);
    }
    for (int i = 0; i < expression->output_count; i++)
      write_output((real *)out[i].raw + first, values[expression->outputs[i]], count);
    first += count;
  }
}

const cs_interpreter_loops CS_VARIANT(cs_interpreter) = {evaluate};
