// A compiled expression: a function from reals to reals, as a list of nodes in the order of their
// evaluation. R/expression.R makes one, and glue/expression.h reads it. See docs/expressions.md.
#ifndef CS_EXPRESSION_H
#define CS_EXPRESSION_H

#include "core/array.h"
#include "core/status.h"
#include "maths/operations.h"

enum { CS_MAX_NODES = 1024, CS_MAX_OUTPUTS = 128 };

typedef enum {
  CS_OP_INPUT,    // in[index]
  CS_OP_NUMBER,   // numbers[index], which may change without a new compile
  CS_OP_CONSTANT, // `value`, which is part of the code
#define X(name, r_name, arity, cost) CS_OP_##name,
  CS_OPERATIONS(X)
#undef X
      CS_OP_COUNT
} cs_op;

typedef struct {
  const char *name, *r_name;
  int arity, cost;
} cs_op_info;

extern const cs_op_info cs_op_table[CS_OP_COUNT];

typedef struct {
  cs_op op;
  int operands[3]; // earlier nodes
  int index;
  int slot; // where the interpreter keeps the result
  double value;
} cs_node;

typedef struct {
  int node_count, input_count, output_count, number_count, slot_count;
  cs_node *nodes;
  int *outputs; // nodes
  double *numbers;
} cs_expression;

// Uninitialised room for an expression, in the scope.
cs_status cs_expression_scratch(int nodes, int numbers, int outputs, cs_expression *out);

// A copy in `memory`, which has cs_expression_bytes() and is aligned for doubles.
size_t cs_expression_bytes(const cs_expression *expression);
cs_expression cs_expression_copy(const cs_expression *expression, cs_pointer memory);

// Gives each node a slot. cs_evaluate() needs that, and cs_expression_of() has done it.
void cs_assign_slots(cs_expression *expression);

// Roughly, in additions, each of which counts as CS_ADDITION_COST operations of cs_slice_work().
enum { CS_ADDITION_COST = 16 };
int cs_expression_cost(const cs_expression *expression);

// The CPU's side. Input i is the `count` values at in[i], and likewise the outputs, all of `type`
// (CS_F64 or CS_F32) and of any alignment. Any thread may call it: it allocates nothing and cannot
// fail. It reaches its full speed from a few hundred values on.
void cs_evaluate(const cs_expression *expression, cs_type type, const cs_pointer *in,
                 const cs_pointer *out, int64_t count);

// The GPU's side: the text of "generated.cuh", as host scratch. With CS_BITS set, it defines the
// macros <name>_inputs and <name>_outputs, which are counts, and
//   CS_INLINE void <name>(const cs_numbers &numbers, const real *in, real *out);
// Outputs that the caller does not read cost nothing. Several such texts may be joined.
cs_status cs_expression_source(const cs_expression *expression, const char *name,
                               const char **text);

// The launch argument that the generated function takes first.
cs_numbers cs_expression_numbers(const cs_expression *expression, cs_type type);

#endif
