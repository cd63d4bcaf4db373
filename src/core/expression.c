#include "core/expression.h"

#include "core/scope.h"

#include <stdio.h>

const cs_op_info cs_op_table[CS_OP_COUNT] = {{"input", "input", 0, 0},
                                             {"number", "number", 0, 0},
                                             {"constant", "constant", 0, 0},
#define X(name, r_name, arity, cost) {#name, r_name, arity, cost},
                                             CS_OPERATIONS(X)
#undef X
};

size_t cs_expression_bytes(const cs_expression *expression) {
  return expression->node_count * sizeof(cs_node) + expression->number_count * sizeof(double) +
         expression->output_count * sizeof(int);
}

static void place(cs_expression *expression, cs_pointer memory) {
  expression->nodes = memory.raw;
  expression->numbers = (double *)(expression->nodes + expression->node_count);
  expression->outputs = (int *)(expression->numbers + expression->number_count);
}

cs_status cs_expression_scratch(int nodes, int numbers, int outputs, cs_expression *out) {
  *out = (cs_expression){.node_count = nodes, .number_count = numbers, .output_count = outputs};
  cs_array memory;
  CS_TRY(cs_host_scratch(CS_U8, (int64_t)cs_expression_bytes(out), 1, &memory));
  place(out, memory.data);
  return CS_OK;
}

cs_expression cs_expression_copy(const cs_expression *expression, cs_pointer memory) {
  cs_expression copy = *expression;
  place(&copy, memory);
  for (int i = 0; i < copy.node_count; i++) copy.nodes[i] = expression->nodes[i];
  for (int i = 0; i < copy.number_count; i++) copy.numbers[i] = expression->numbers[i];
  for (int i = 0; i < copy.output_count; i++) copy.outputs[i] = expression->outputs[i];
  return copy;
}

void cs_assign_slots(cs_expression *expression) {
  int last_use[CS_MAX_NODES], vacant[CS_MAX_NODES], vacancies = 0;
  cs_node *nodes = expression->nodes;
  for (int i = 0; i < expression->node_count; i++) {
    last_use[i] = i;
    for (int k = 0; k < cs_op_table[nodes[i].op].arity; k++) last_use[nodes[i].operands[k]] = i;
  }
  for (int i = 0; i < expression->output_count; i++) last_use[expression->outputs[i]] = -1;

  // A result never shares a slot with its operands, of which one may be a single vector.
  expression->slot_count = 0;
  for (int i = 0; i < expression->node_count; i++) {
    nodes[i].slot = vacancies ? vacant[--vacancies] : expression->slot_count++;
    for (int k = 0; k < cs_op_table[nodes[i].op].arity; k++) {
      int operand = nodes[i].operands[k];
      if (last_use[operand] != i) continue;
      last_use[operand] = -1;
      vacant[vacancies++] = nodes[operand].slot;
    }
  }
}

int cs_expression_cost(const cs_expression *expression) {
  int cost = 0;
  for (int i = 0; i < expression->node_count; i++)
    cost += cs_op_table[expression->nodes[i].op].cost;
  return cost;
}

cs_numbers cs_expression_numbers(const cs_expression *expression, cs_type type) {
  cs_numbers numbers = {{0}};
  for (int i = 0; i < expression->number_count; i++) {
    if (type == CS_F32)
      numbers.f32[i] = (float)expression->numbers[i];
    else
      numbers.f64[i] = expression->numbers[i];
  }
  return numbers;
}

// Bytes; a function's name is cut to 40.
enum { LINE = 96, HEAD = 512 };

static int write_node(char *line, int i, const cs_node *node) {
  const cs_op_info *op = &cs_op_table[node->op];
  const int *operands = node->operands;
  if (node->op == CS_OP_INPUT) return snprintf(line, LINE, "real v%d = in[%d];\n", i, node->index);
  if (node->op == CS_OP_NUMBER)
    return snprintf(line, LINE, "real v%d = cs_number(&numbers, %d);\n", i, node->index);
  if (node->op == CS_OP_CONSTANT)
    return snprintf(line, LINE, "real v%d = RL(cs_double_of_bits(0x%llxULL));\n", i,
                    (unsigned long long)cs_bits_of_double(node->value));
  if (op->arity == 1)
    return snprintf(line, LINE, "real v%d = cs_op_%s(v%d);\n", i, op->name, operands[0]);
  if (op->arity == 2)
    return snprintf(line, LINE, "real v%d = cs_op_%s(v%d, v%d);\n", i, op->name, operands[0],
                    operands[1]);
  return snprintf(line, LINE, "real v%d = cs_op_%s(v%d, v%d, v%d);\n", i, op->name, operands[0],
                  operands[1], operands[2]);
}

// The distributions are long, and code that has none of them should not wait for their parsing.
static const char *header_of(const cs_expression *expression) {
  static const bool is_distribution[CS_OP_COUNT] = {
#define X(name, r_name, arity, cost) [CS_OP_##name] = true,
      CS_DISTRIBUTION_OPERATIONS(X)
#undef X
  };
  for (int i = 0; i < expression->node_count; i++)
    if (is_distribution[expression->nodes[i].op]) return "distributions.h";
  return "elementwise.h";
}

cs_status cs_expression_source(const cs_expression *expression, const char *name,
                               const char **text) {
  cs_array buffer;
  int64_t lines = expression->node_count + expression->output_count + 1;
  CS_TRY(cs_host_scratch(CS_U8, HEAD + LINE * lines, 1, &buffer));
  char *end = buffer.data.raw;
  *text = end;
  end += snprintf(end, HEAD,
                  "#include \"maths/%s\"\n"
                  "#define %.40s_inputs %d\n#define %.40s_outputs %d\n"
                  "CS_INLINE void %.40s(const cs_numbers &numbers, const real *in, real *out) {\n",
                  header_of(expression), name, expression->input_count, name,
                  expression->output_count, name);
  for (int i = 0; i < expression->node_count; i++) end += write_node(end, i, &expression->nodes[i]);
  for (int i = 0; i < expression->output_count; i++)
    end += snprintf(end, LINE, "out[%d] = v%d;\n", i, expression->outputs[i]);
  snprintf(end, LINE, "}\n");
  return CS_OK;
}
