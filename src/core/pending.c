#include "core/pending.h"

#include "core/host.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/transfer.h"

#include <stdlib.h>

// A graph grows up to these. A longer pass would gain little, and take longer to compile.
enum { MOST_OPERATIONS = 96, MOST_ARRAYS = 16 };

// With as much as one exp() in it, a value is dearer to compute again than to read. Additions and
// products do not count, since memory hides them and a loop's chain should not be cut short.
enum { COSTLY = 24 };

// The pending values that one pass would compute, operands first, and the arrays that it would
// read.
typedef struct {
  cs_value *members[MOST_OPERATIONS];
  cs_operand arrays[CS_MAX_PASS_INPUTS];
  int member_count, array_count, nodes, numbers, operations, cost;
  int64_t bytes;
  bool overflowed;
} graph;

// Otherwise the result would depend on whether the operand was stored.
static bool can_fuse(const cs_value *consumer, cs_operand operand) {
  const cs_value *x = operand.value;
  return x && x->pending && operand.each == 1 && x->array.rows == consumer->array.rows &&
         x->pending->type == consumer->pending->type &&
         (x->array.type == CS_I32 || x->array.type == x->pending->type);
}

static int find_array(const graph *g, cs_operand operand) {
  int i = 0;
  while (i < g->array_count &&
         (g->arrays[i].value != operand.value || g->arrays[i].each != operand.each))
    i++;
  return i;
}

static void add_array(graph *g, cs_operand operand) {
  if (find_array(g, operand) < g->array_count) return;
  g->overflowed |= g->array_count == CS_MAX_PASS_INPUTS;
  if (g->overflowed) return;
  g->arrays[g->array_count++] = operand;
  g->bytes += cs_bytes(operand.value->array);
}

static void visit(graph *g, cs_value *value, uint64_t walk) {
  cs_pending *pending = value->pending;
  pending->uses = pending->walk == walk ? pending->uses + 1 : 1;
  if (pending->walk == walk) return;
  pending->walk = walk;

  const cs_expression *expression = &pending->expression;
  g->operations += pending->operations;
  g->nodes += expression->node_count;
  g->numbers += expression->number_count;
  g->cost += pending->cost;
  for (int i = 0; i < expression->input_count; i++) {
    cs_operand operand = pending->operands[i];
    if (!operand.value)
      g->numbers++;
    else if (can_fuse(value, operand))
      visit(g, operand.value, walk);
    else
      add_array(g, operand);
  }
  g->overflowed |= g->member_count == MOST_OPERATIONS;
  if (!g->overflowed) g->members[g->member_count++] = value;
}

static void survey(graph *g, cs_value *root) {
  static uint64_t walks;
  g->member_count = g->array_count = g->nodes = g->numbers = g->operations = g->cost = 0;
  g->bytes = 0;
  g->overflowed = false;
  visit(g, root, ++walks);
}

static bool can_run(const graph *g) {
  return !g->overflowed && g->nodes <= CS_MAX_NODES && g->numbers <= CS_MAX_NUMBERS;
}

// A graph keeps its arrays alive, which must not cost much of the memory that there is.
static bool is_small(const graph *g, const cs_device *device) {
  int64_t room = cs_min(device->capacity, cs_host.memory_limit);
  return can_run(g) && g->operations <= MOST_OPERATIONS && g->array_count <= MOST_ARRAYS &&
         (g->array_count <= 3 || g->bytes <= room / 4);
}

// The fused operand with most work behind it, or NULL.
static cs_value *largest_operand(const cs_value *value) {
  cs_value *largest = NULL;
  int most = 0;
  for (int i = 0; i < value->pending->expression.input_count; i++) {
    cs_operand operand = value->pending->operands[i];
    if (!can_fuse(value, operand)) continue;
    graph g;
    survey(&g, operand.value);
    if (g.operations > most) largest = operand.value, most = g.operations;
  }
  return largest;
}

// Computes operands until the graph of `value`, which it leaves in `g`, is small.
static cs_status trim(graph *g, cs_value *value) {
  for (survey(g, value); !is_small(g, value->device); survey(g, value)) {
    cs_value *largest = largest_operand(value);
    if (largest) {
      CS_TRY(cs_pending_store(largest));
    } else if (can_run(g)) {
      break;
    } else {
      return cs_fail(CS_ERROR_ARGUMENT,
                     "One pass can take at most %d arrays and %d single numbers.",
                     CS_MAX_PASS_INPUTS, CS_MAX_NUMBERS);
    }
  }
  return CS_OK;
}

// A mere view, such as a broadcast vector, is cheaper to read again than to store.
static bool is_view(const cs_value *value) {
  const cs_pending *pending = value->pending;
  return pending->expression.node_count == 1 && pending->expression.input_count == 1 &&
         !can_fuse(value, pending->operands[0]);
}

// A member that something outside the graph also needs, or NULL.
static cs_value *shared_member(const graph *g) {
  for (int i = g->member_count - 2; i >= 0; i--) {
    const cs_pending *member = g->members[i]->pending;
    if ((member->keep || member->consumers > member->uses) && !is_view(g->members[i]))
      return g->members[i];
  }
  return NULL;
}

static cs_status settle(graph *g, cs_value *value) {
  for (;;) {
    CS_TRY(trim(g, value));
    cs_value *shared = shared_member(g);
    if (!shared) return CS_OK;
    CS_TRY(cs_pending_store(shared));
  }
}

static int append(cs_expression *to, cs_node node) {
  to->nodes[to->node_count] = node;
  return to->node_count++;
}

static int append_number(cs_expression *to, double number) {
  to->numbers[to->number_count] = number;
  return append(to, (cs_node){.op = CS_OP_NUMBER, .index = to->number_count++});
}

// `inputs` has the node of each of the graph's arrays, or -1 before its first use.
static int append_operand(cs_expression *to, const graph *g, int *inputs, const cs_value *consumer,
                          cs_operand operand) {
  if (!operand.value) return append_number(to, operand.number);
  if (can_fuse(consumer, operand)) return operand.value->pending->node;
  int i = find_array(g, operand);
  if (inputs[i] < 0) inputs[i] = append(to, (cs_node){.op = CS_OP_INPUT, .index = i});
  return inputs[i];
}

static void append_member(cs_expression *to, const graph *g, int *inputs, const cs_value *member) {
  cs_pending *pending = member->pending;
  const cs_expression *from = &pending->expression;
  int moved[CS_MAX_NODES];
  for (int i = 0; i < from->node_count; i++) {
    cs_node node = from->nodes[i];
    for (int k = 0; k < cs_op_table[node.op].arity; k++) node.operands[k] = moved[node.operands[k]];
    if (node.op == CS_OP_INPUT)
      moved[i] = append_operand(to, g, inputs, member, pending->operands[node.index]);
    else if (node.op == CS_OP_NUMBER)
      moved[i] = append_number(to, from->numbers[node.index]);
    else
      moved[i] = append(to, node);
    if (i == from->outputs[0]) pending->node = moved[i];
  }
  pending->keep = true;
}

static void release_value(void *value) { cs_value_release(value); }

// Joins `g`, the graph of `value`, into one pass, which lives in the scope.
static cs_status join(const graph *g, const cs_value *value, cs_pass *pass) {
  cs_expression *joined = &pass->expression;
  CS_TRY(cs_expression_scratch(g->nodes, g->numbers, 1, joined));
  joined->node_count = joined->number_count = 0;
  joined->input_count = g->array_count;
  pass->type = value->pending->type;
  pass->length = value->array.rows;

  int inputs[CS_MAX_PASS_INPUTS];
  for (int i = 0; i < g->array_count; i++) {
    inputs[i] = -1;
    pass->inputs[i] = (cs_pass_input){g->arrays[i].value->array, g->arrays[i].each};
    // R code that runs in a collection or a poll could compute a member, and so free its operands.
    CS_TRY(cs_defer(release_value, cs_value_retain(g->arrays[i].value)));
  }
  for (int i = 0; i < g->member_count; i++) append_member(joined, g, inputs, g->members[i]);
  joined->outputs[0] = value->pending->node;
  cs_assign_slots(joined);
  return CS_OK;
}

static cs_status make_pass(cs_value *value, cs_pass *pass) {
  graph g;
  CS_TRY(settle(&g, value));
  return join(&g, value, pass);
}

cs_status cs_pending_on_host(cs_value *value, cs_array to) {
  graph g;
  cs_pass pass;
  CS_TRY(trim(&g, value));
  CS_TRY(join(&g, value, &pass));
  for (int i = 0; i < g.array_count && !cs_is_cpu(value->device); i++) {
    cs_array from = pass.inputs[i].array;
    CS_TRY(cs_host_scratch(from.type, from.rows, 1, &pass.inputs[i].array));
    CS_TRY(cs_copy(value->device, pass.inputs[i].array, from));
  }
  cs_array result;
  CS_TRY(cs_host_scratch(value->array.type, value->array.rows, 1, &result));
  CS_TRY(cs_pass_store(cs_cpu_device(), &pass, result));
  return cs_copy(cs_cpu_device(), to, result);
}

cs_status cs_pending_store(cs_value *value) {
  cs_scope scope = cs_scope_open();
  cs_pass pass;
  cs_value *result;
  CS_TRY(make_pass(value, &pass));
  CS_TRY(cs_scratch_value(value->device, value->array.type, value->array.rows, &result));
  CS_TRY(cs_pass_store(value->device, &pass, result->array));
  if (value->pending) {
    value->array.data = result->array.data;
    result->array.data.raw = NULL;
    cs_pending *pending = value->pending;
    value->pending = NULL;
    cs_pending_free(pending);
  }
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_value_pass(cs_value *value, cs_pass *pass) {
  cs_pending *pending = value->pending;
  if (pending && (pending->keep || pending->consumers > 0) && !is_view(value))
    CS_TRY(cs_pending_store(value));
  *pass = cs_pass_over(value->array);
  return value->pending ? make_pass(value, pass) : CS_OK;
}

cs_status cs_value_reduce(cs_value *value, cs_reduction kind, cs_total *total) {
  cs_scope scope = cs_scope_open();
  cs_pass pass;
  CS_TRY(cs_value_pass(value, &pass));
  CS_TRY(cs_pass_reduce(value->device, &pass, kind, total));
  cs_scope_close(scope);
  return CS_OK;
}

bool cs_value_is_costly(cs_value *value) {
  if (!value->pending) return false;
  graph g;
  survey(&g, value);
  return g.cost - g.operations >= COSTLY;
}

// The exponent of `x^2` is an argument like any other, but too common to leave to cs_power().
static void find_squares(cs_expression *expression, const cs_operand *operands) {
  for (cs_node *node = expression->nodes; node < expression->nodes + expression->node_count;
       node++) {
    if (node->op != CS_OP_power) continue;
    const cs_node *exponent = &expression->nodes[node->operands[1]];
    if (exponent->op != CS_OP_INPUT) continue;
    if (operands[exponent->index].value || operands[exponent->index].number != 2) continue;
    node->op = CS_OP_multiply;
    node->operands[1] = node->operands[0];
  }
}

// One block of memory holds it all.
static cs_pending *new_pending(const cs_expression *expression, const cs_operand *operands) {
  size_t operand_bytes = (size_t)expression->input_count * sizeof *operands;
  cs_pending *pending = malloc(sizeof *pending + operand_bytes + cs_expression_bytes(expression));
  if (!pending) return NULL;
  *pending = (cs_pending){.operands = (cs_operand *)(pending + 1)};
  pending->expression =
      cs_expression_copy(expression, (cs_pointer){pending->operands + expression->input_count});
  find_squares(&pending->expression, operands);
  pending->cost = cs_expression_cost(&pending->expression);
  for (int i = 0; i < expression->node_count; i++)
    pending->operations += expression->nodes[i].op > CS_OP_CONSTANT;
  if (pending->operations == 0) pending->operations = 1;
  for (int i = 0; i < expression->input_count; i++) {
    pending->operands[i] = operands[i];
    cs_value *x = operands[i].value;
    if (x && cs_value_retain(x)->pending) x->pending->consumers++;
  }
  return pending;
}

void cs_pending_free(cs_pending *pending) {
  for (int i = 0; i < pending->expression.input_count; i++) {
    cs_value *x = pending->operands[i].value;
    if (x && x->pending) x->pending->consumers--;
    if (x) cs_value_release(x);
  }
  free(pending);
}

cs_status cs_pending_value(cs_device *device, const cs_expression *expression,
                           const cs_operand *operands, cs_type arithmetic, cs_type stored,
                           int64_t length, cs_value **out) {
  CS_TRY(cs_value_blank(device, stored, length, out));
  cs_value *value = *out;
  CS_TRY(cs_defer(release_value, value));
  value->pending = new_pending(expression, operands);
  if (!value->pending) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  value->pending->type = arithmetic;
  for (int i = 0; i < expression->input_count; i++) {
    cs_value *x = operands[i].value;
    if (x && x->pending && !can_fuse(value, operands[i])) CS_TRY(cs_pending_store(x));
  }
  graph g;
  return trim(&g, value);
}
