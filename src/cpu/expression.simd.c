// The interpreter. It runs each node over a block of values that stays in the first-level cache, so
// that choosing the operation costs little beside doing it.
#include "cpu/expression.h"

#include "maths/distributions.h"

// In vectors: the most that a slot holds, and the total that fits the cache beside the data.
#define LONGEST_BLOCK (2048 / LANES_BYTES)
#define CACHED (24576 / LANES_BYTES)
#define WORKSPACE (CACHED > CS_MAX_NODES ? CACHED : CS_MAX_NODES)

enum { CACHE_LINE = 64 }; // bytes

// A node's values in this block. A number is one vector, which `mask` makes every index reach.
typedef struct {
  const real *data;
  int mask;
} operand;

CS_INLINE lanes at(operand x, int i) { return lanes_load(x.data + (i & x.mask)); }

#define OPERANDS_1 at(a, i)
#define OPERANDS_2 at(a, i), at(b, i)
#define OPERANDS_3 at(a, i), at(b, i), at(c, i)

// An operation as cheap as an addition takes less time than the masks and the loop, so it has
// unrolled loops without masks. They take whole groups of vectors, and leave `i` after those.
enum { CHEAP = 2, GROUP = 4 * LANES };

#define BY_GROUP(value)                                                                            \
  for (int end = count - count % GROUP; i < end; i += GROUP) {                                     \
    const real *x = a.data + i, *y = b.data + i;                                                   \
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < GROUP; k += LANES)                             \
        lanes_store(result + i + k, value);                                                        \
  }

#define UNROLLED_1(f)
#define UNROLLED_3(f)
#define UNROLLED_2(f)                                                                              \
  lanes number = at(a.mask ? b : a, 0);                                                            \
  if (a.mask && b.mask) {                                                                          \
    BY_GROUP(f(lanes_load(x + k), lanes_load(y + k)))                                              \
  } else if (a.mask) {                                                                             \
    BY_GROUP(((void)y, f(lanes_load(x + k), number)))                                              \
  } else {                                                                                         \
    BY_GROUP(((void)x, f(number, lanes_load(y + k))))                                              \
  }

static void apply(cs_op op, real *result, operand a, operand b, operand c, int count) {
  int i = 0;
  switch (op) {
#define X(name, r_name, arity, cost)                                                               \
  case CS_OP_##name:                                                                               \
    if ((cost) <= CHEAP) {                                                                         \
      UNROLLED_##arity(cs_op_##name)                                                               \
    }                                                                                              \
    for (; i < count; i += LANES) lanes_store(result + i, cs_op_##name(OPERANDS_##arity));         \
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
  if (count < LANES || from.mask)
    memmove(to, from.data, (size_t)count * sizeof *to);
  else
    for (int i = 0; i < count; i += LANES) lanes_store(to + i, at(from, i));
}

// Memory would be idle while the nodes work in the cache, so each node asks for a share of what a
// later block needs: the bytes from `first` up to `end` of every stream.
static void prefetch(const cs_run_hints *hints, int64_t first, int64_t end) {
  for (int k = 0; k < hints->stream_count; k++)
    for (int64_t at = first; at < end; at += CACHE_LINE)
      __builtin_prefetch(hints->streams[k] + at, 0, 2);
}

static void evaluate_run(const cs_expression *expression, const cs_pointer *in,
                         const cs_pointer *out, int64_t total, const cs_run_hints *hints) {
  _Alignas(64) real workspace[WORKSPACE * LANES];
  operand values[CS_MAX_NODES];
  int64_t block = LANES * cs_max(1, cs_min(LONGEST_BLOCK, CACHED / expression->slot_count));
  int64_t share =
      cs_round_up(block * (int64_t)sizeof(real) / expression->node_count + 1, CACHE_LINE);
  for (int64_t first = 0, fetched = 0; first < total;) {
    int64_t left = total - first;
    int count = (int)(left < LANES ? left : cs_min(block, left - left % LANES));
    int64_t due = (first + count) * (int64_t)sizeof(real);
    for (int i = 0; i < expression->node_count; i++) {
      const cs_node *node = &expression->nodes[i];
      real *slot = workspace + node->slot * block;
      if (fetched < due) {
        prefetch(hints, fetched, fetched + share);
        fetched += share;
      }
      if (node->op == CS_OP_INPUT && hints->singles && hints->singles >> node->index & 1)
        values[i] = repeated(slot, *(const real *)in[node->index].raw);
      else if (node->op == CS_OP_INPUT)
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

static void evaluate(const cs_expression *expression, const cs_pointer *in, const cs_pointer *out,
                     int64_t total) {
  static const cs_run_hints none;
  evaluate_run(expression, in, out, total, &none);
}

const cs_interpreter_loops CS_VARIANT(cs_interpreter) = {evaluate, evaluate_run};
