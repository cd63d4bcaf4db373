// Joins two passes of a program into one. The result is rebuilt from its outputs, so dead nodes go,
// and with value numbering, so equal nodes become one.
#include "core/program.h"

#include <stdlib.h>

// Longer passes take long to compile, and run short of registers.
enum { MOST_JOINED_NODES = 384, TABLE = 4 * CS_MAX_NODES };

typedef struct {
  const cs_pass *pass;
  int moved[CS_MAX_NODES]; // each node's number in the result, plus one; 0 before it is taken
} side;

typedef struct {
  const cs_command *producer;
  side earlier, later;
  cs_pass pass;
  cs_node nodes[CS_MAX_NODES];
  double numbers[CS_MAX_NUMBERS];
  int outputs[2 * CS_MAX_PASS_OUTPUTS];
  int16_t table[TABLE]; // of nodes by their hash, as in `moved`
  int most_nodes, layouts;
  bool overflowed;
} joiner;

static bool are_same_bits(double a, double b) {
  return cs_bits_of_double(a) == cs_bits_of_double(b);
}

static bool are_same_nodes(const cs_node *a, const cs_node *b) {
  return a->op == b->op && a->index == b->index && are_same_bits(a->value, b->value) &&
         memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static int add_node(joiner *j, cs_node node) {
  uint64_t hash = cs_bits_of_double(node.value) >> 40;
  int fields[] = {(int)node.op, node.index, node.operands[0], node.operands[1], node.operands[2]};
  for (int k = 0; k < 5; k++) hash = hash * 1021 + (uint64_t)fields[k];
  for (hash %= TABLE; j->table[hash]; hash = (hash + 1) % TABLE)
    if (are_same_nodes(&j->nodes[j->table[hash] - 1], &node)) return j->table[hash] - 1;
  int *count = &j->pass.expression.node_count;
  j->overflowed |= *count == j->most_nodes;
  if (j->overflowed) return 0;
  j->nodes[*count] = node;
  j->table[hash] = (int16_t)++ * count;
  return *count - 1;
}

static int add_number(joiner *j, double number) {
  int i = 0, *count = &j->pass.expression.number_count;
  while (i < *count && !are_same_bits(j->numbers[i], number)) i++;
  j->overflowed |= i == CS_MAX_NUMBERS;
  if (i == *count && !j->overflowed) j->numbers[(*count)++] = number;
  return i;
}

static bool are_same_inputs(const cs_pass_input *a, const cs_pass_input *b) {
  const cs_view *u = &a->view, *v = &b->view;
  bool same = a->array.data.raw == b->array.data.raw && a->array.rows == b->array.rows &&
              a->each == b->each && a->index.data.raw == b->index.data.raw &&
              cs_have_same_layout(u, v) && u->origin == v->origin &&
              u->is_shifted == v->is_shifted && u->boundary == v->boundary &&
              are_same_bits(u->fill, v->fill);
  for (int k = 0; same && k < u->rank; k++) same = u->axes[k].shift == v->axes[k].shift;
  return same;
}

static int add_input(joiner *j, const cs_pass_input *input) {
  int *count = &j->pass.expression.input_count;
  bool is_new_layout = input->view.rank > 0;
  for (int i = 0; i < *count; i++) {
    if (are_same_inputs(&j->pass.inputs[i], input)) return i;
    is_new_layout &= !cs_have_same_layout(&j->pass.inputs[i].view, &input->view);
  }
  j->layouts += is_new_layout;
  j->overflowed |= *count == CS_MAX_PASS_INPUTS || j->layouts > CS_MAX_PASS_LAYOUTS;
  if (j->overflowed) return 0;
  j->pass.inputs[*count] = *input;
  return (*count)++;
}

static int take(joiner *j, side *from, int i);

static int take_input(joiner *j, const cs_pass_input *input) {
  for (int k = 0; k < j->producer->writes; k++)
    if (j->producer->arrays[k].data.raw == input->array.data.raw)
      return take(j, &j->earlier, j->earlier.pass->expression.outputs[k]);
  return add_node(j, (cs_node){.op = CS_OP_INPUT, .index = add_input(j, input)});
}

static int take(joiner *j, side *from, int i) {
  if (from->moved[i] || j->overflowed) return j->overflowed ? 0 : from->moved[i] - 1;
  const cs_expression *expression = &from->pass->expression;
  const cs_node *old = &expression->nodes[i];
  cs_node node = {.op = old->op};
  if (old->op == CS_OP_CONSTANT) node.value = old->value;
  if (old->op == CS_OP_NUMBER) node.index = add_number(j, expression->numbers[old->index]);
  for (int k = 0; k < cs_op_table[old->op].arity; k++)
    node.operands[k] = take(j, from, old->operands[k]);
  int moved =
      old->op == CS_OP_INPUT ? take_input(j, &from->pass->inputs[old->index]) : add_node(j, node);
  from->moved[i] = moved + 1;
  return moved;
}

cs_status cs_join(const cs_command *producer, const bool *stored, cs_command *consumer,
                  bool *done) {
  static joiner j; // too large for the stack
  memset(&j, 0, sizeof j);
  j.producer = producer;
  j.earlier.pass = producer->pass;
  j.later.pass = consumer->pass;
  j.most_nodes = consumer->pass ? MOST_JOINED_NODES : CS_MAX_NODES;
  j.pass.type = producer->pass->type;
  j.pass.length = producer->pass->length;
  cs_expression *joined = &j.pass.expression;
  *joined = (cs_expression){.nodes = j.nodes, .numbers = j.numbers, .outputs = j.outputs};

  const cs_expression *own = consumer->pass ? &consumer->pass->expression : &(cs_expression){0};
  for (int k = 0; k < own->output_count; k++)
    j.outputs[joined->output_count++] = take(&j, &j.later, own->outputs[k]);
  for (int k = 0; k < producer->writes; k++)
    if (stored[k])
      j.outputs[joined->output_count++] =
          take(&j, &j.earlier, producer->pass->expression.outputs[k]);
  *done = !j.overflowed && joined->output_count <= CS_MAX_PASS_OUTPUTS;
  if (!*done) return CS_OK;

  cs_assign_slots(joined);
  cs_pass *pass = cs_pass_copy(&j.pass);
  if (!pass) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  free(consumer->pass);
  consumer->pass = pass;
  for (int k = 0; k < producer->writes; k++)
    if (stored[k]) consumer->arrays[consumer->writes++] = producer->arrays[k];
  return CS_OK;
}
