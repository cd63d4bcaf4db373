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

// The pending values that one pass would compute, operands first; the inputs that it would read,
// which are `arrays` distinct values; and the members besides the last that it would store.
typedef struct {
  cs_value *members[MOST_OPERATIONS], *shared[CS_MAX_PASS_OUTPUTS];
  cs_operand inputs[CS_MAX_PASS_INPUTS];
  int member_count, shared_count, input_count, arrays, layouts, nodes, numbers, operations, cost;
  int64_t bytes;
  bool overflowed;
} graph;

// Otherwise the result would depend on whether the operand was stored. A view rounds nothing.
static bool can_fuse(const cs_value *consumer, cs_operand operand) {
  const cs_value *x = operand.value;
  if (!x || !x->pending || operand.each != 1 || x->array.rows != consumer->array.rows) return false;
  return cs_viewer_of(x->pending) ||
         (x->pending->type == consumer->pending->type &&
          (x->array.type == CS_I32 || x->array.type == x->pending->type));
}

static int find_input(const graph *g, cs_operand operand) {
  int i = 0;
  while (i < g->input_count &&
         (g->inputs[i].value != operand.value || g->inputs[i].each != operand.each ||
          g->inputs[i].viewer != operand.viewer))
    i++;
  return i;
}

// The view of an operand that needs a layout, or NULL.
static const cs_view *laid_out(cs_operand operand) {
  const cs_view *view = operand.viewer ? &operand.viewer->view : NULL;
  return view && view->rank > 0 && !cs_is_run(view) ? view : NULL;
}

static void add_input(graph *g, cs_operand operand) {
  if (find_input(g, operand) < g->input_count) return;
  g->overflowed |= g->input_count == CS_MAX_PASS_INPUTS;
  if (g->overflowed) return;
  bool new_array = true, new_layout = laid_out(operand);
  for (int i = 0; i < g->input_count && (new_array || new_layout); i++) {
    const cs_view *view = laid_out(g->inputs[i]);
    new_array &= g->inputs[i].value != operand.value;
    if (new_layout && view) new_layout = !cs_have_same_layout(view, laid_out(operand));
  }
  g->inputs[g->input_count++] = operand;
  g->arrays += new_array;
  g->layouts += new_layout;
  if (new_array) g->bytes += cs_bytes(operand.value->array);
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
      add_input(g, operand);
  }
  g->overflowed |= g->member_count == MOST_OPERATIONS;
  if (!g->overflowed) g->members[g->member_count++] = value;
}

static void survey(graph *g, cs_value *root) {
  static uint64_t walks;
  g->member_count = g->shared_count = g->input_count = g->arrays = g->layouts = 0;
  g->nodes = g->numbers = g->operations = g->cost = 0;
  g->bytes = 0;
  g->overflowed = false;
  visit(g, root, ++walks);
}

static bool can_run(const graph *g) {
  return !g->overflowed && g->nodes <= CS_MAX_NODES && g->numbers <= CS_MAX_NUMBERS &&
         g->layouts <= CS_MAX_PASS_LAYOUTS;
}

// A graph keeps its arrays alive, which must not cost much of the memory that there is.
static bool is_small(const graph *g, const cs_device *device) {
  int64_t room = cs_min(device->capacity, cs_host.memory_limit);
  return can_run(g) && g->operations <= MOST_OPERATIONS && g->arrays <= MOST_ARRAYS &&
         (g->arrays <= 3 || g->bytes <= room / 4);
}

// The fused operand with most work behind it, or NULL. Storing a view would not lessen the inputs,
// so a view counts only `if_view`.
static cs_value *largest_operand(const cs_value *value, bool if_view) {
  cs_value *largest = NULL;
  int most = 0;
  for (int i = 0; i < value->pending->expression.input_count; i++) {
    cs_operand operand = value->pending->operands[i];
    if (!can_fuse(value, operand) || (cs_viewer_of(operand.value->pending) && !if_view)) continue;
    graph g;
    survey(&g, operand.value);
    if (g.operations > most) largest = operand.value, most = g.operations;
  }
  return largest;
}

// Computes operands until the graph of `value`, which it leaves in `g`, is small.
static cs_status trim(graph *g, cs_value *value) {
  for (survey(g, value); !is_small(g, value->device); survey(g, value)) {
    cs_value *largest = largest_operand(value, false);
    if (!largest && !can_run(g)) largest = largest_operand(value, true);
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

static cs_value *index_of(cs_operand operand) {
  return operand.viewer ? operand.viewer->index : NULL;
}

// R code that runs in a collection or a poll could compute a member, and so free its operands.
static cs_status hold_inputs(const graph *g) {
  for (int i = 0; i < g->input_count; i++) {
    CS_TRY(cs_hold(g->inputs[i].value));
    if (index_of(g->inputs[i])) CS_TRY(cs_hold(index_of(g->inputs[i])));
  }
  return CS_OK;
}

// An input whose memory an assignment has taken, or NULL.
static cs_value *overwritten_input(const graph *g) {
  for (int i = 0; i < g->input_count; i++) {
    cs_value *index = index_of(g->inputs[i]);
    if (g->inputs[i].value->undo) return g->inputs[i].value;
    if (index && index->undo) return index;
  }
  return NULL;
}

// As trim(), and makes sure that each input has its elements.
static cs_status make_ready(graph *g, cs_value *value) {
  for (;;) {
    CS_TRY(trim(g, value));
    cs_value *input = overwritten_input(g);
    if (!input) return CS_OK;
    CS_TRY(hold_inputs(g));
    CS_TRY(cs_value_force(input));
  }
}

// Most views, and a broadcast vector, are cheaper to read again than to store.
static bool is_cheap(const cs_value *value) {
  const cs_pending *pending = value->pending;
  if (cs_viewer_of(pending)) return !cs_is_scattered(cs_viewer_of(pending));
  return pending->expression.node_count == 1 && pending->expression.input_count == 1 &&
         !can_fuse(value, pending->operands[0]);
}

// Notes, as further outputs, up to `room` members that something outside the graph also needs. It
// gives one that must be stored by a pass of its own, or NULL.
static cs_value *find_shared(graph *g, int room) {
  cs_type type = g->members[g->member_count - 1]->pending->type;
  for (int i = g->member_count - 2; i >= 0; i--) {
    const cs_pending *member = g->members[i]->pending;
    if ((!member->keep && member->consumers <= member->uses) || is_cheap(g->members[i])) continue;
    if (g->shared_count == room || member->type != type) return g->members[i];
    g->shared[g->shared_count++] = g->members[i];
  }
  return NULL;
}

static cs_status settle(graph *g, cs_value *value, int room) {
  for (;;) {
    CS_TRY(make_ready(g, value));
    cs_value *shared = find_shared(g, room);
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

// `inputs` has the node of each of the graph's inputs, or -1 before its first use.
static int append_operand(cs_expression *to, const graph *g, int *inputs, const cs_value *consumer,
                          cs_operand operand) {
  if (!operand.value) return append_number(to, operand.number);
  if (can_fuse(consumer, operand)) return operand.value->pending->node;
  int i = find_input(g, operand);
  if (inputs[i] < 0) inputs[i] = append(to, (cs_node){.op = CS_OP_INPUT, .index = i});
  return inputs[i];
}

// It sets the leading outputs of `to` to those of `member`.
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
  }
  for (int k = 0; k < cs_min(from->output_count, to->output_count); k++)
    to->outputs[k] = moved[from->outputs[k]];
  pending->node = to->outputs[0];
  pending->keep = true;
}

static cs_pass_input pass_input(cs_operand operand) {
  cs_pass_input input = {.array = operand.value->array, .each = operand.each};
  if (index_of(operand)) {
    input.index = index_of(operand)->array;
  } else if (laid_out(operand)) {
    input.view = *laid_out(operand);
  } else if (operand.viewer) {
    const cs_view *run = &operand.viewer->view;
    input.array = cs_rows(input.array, run->origin, run->axes[0].stride ? run->axes[0].count : 1);
  }
  return input;
}

// Joins `g`, the graph of `value`, into one pass, which lives in the scope. Its outputs are those
// of `value`, and then the shared members.
static cs_status join(const graph *g, const cs_value *value, cs_pass *pass) {
  *pass = (cs_pass){.type = value->pending->type, .length = value->array.rows};
  cs_expression *joined = &pass->expression;
  int own = value->pending->expression.output_count;
  CS_TRY(cs_expression_scratch(g->nodes, g->numbers, own + g->shared_count, joined));
  joined->node_count = joined->number_count = 0;
  joined->input_count = g->input_count;

  CS_TRY(hold_inputs(g));
  int inputs[CS_MAX_PASS_INPUTS];
  for (int i = 0; i < g->input_count; i++) {
    inputs[i] = -1;
    pass->inputs[i] = pass_input(g->inputs[i]);
  }
  for (int i = 0; i < g->member_count; i++) append_member(joined, g, inputs, g->members[i]);
  for (int i = 0; i < g->shared_count; i++) joined->outputs[own + i] = g->shared[i]->pending->node;
  cs_assign_slots(joined);
  return CS_OK;
}

static cs_status download(cs_device *device, cs_array *x) {
  cs_array from = *x;
  if (!from.data.raw || cs_is_cpu(device)) return CS_OK;
  CS_TRY(cs_host_scratch(from.type, from.rows, 1, x));
  return cs_copy(device, *x, from);
}

cs_status cs_pending_on_host(cs_value *value, cs_array to) {
  graph g;
  cs_pass pass;
  CS_TRY(make_ready(&g, value));
  CS_TRY(join(&g, value, &pass));
  const cs_pass remote = pass;
  for (int i = 0; i < g.input_count; i++) {
    cs_array from = remote.inputs[i].array;
    int first = 0;
    while (remote.inputs[first].array.data.raw != from.data.raw ||
           remote.inputs[first].array.rows != from.rows)
      first++;
    if (first == i) CS_TRY(download(value->device, &pass.inputs[i].array));
    pass.inputs[i].array = pass.inputs[first].array;
    CS_TRY(download(value->device, &pass.inputs[i].index));
  }
  cs_array result;
  CS_TRY(cs_host_scratch(value->array.type, value->array.rows, 1, &result));
  CS_TRY(cs_pass_store(cs_cpu_device(), &pass, &result));
  return cs_copy(cs_cpu_device(), to, result);
}

// Gives `value` the memory of `result`, unless R code has had it computed meanwhile.
static void adopt(cs_value *value, cs_value *result) {
  cs_pending *pending = value->pending;
  if (!pending) return;
  value->array.data = result->array.data;
  result->array.data.raw = NULL;
  value->pending = NULL;
  cs_pending_free(pending);
}

cs_status cs_pending_results(cs_value *value, const cs_type *types, cs_value **results) {
  int own = value->pending->expression.output_count;
  if (own < 1 || own > CS_MAX_PASS_OUTPUTS)
    return cs_fail(CS_ERROR_ARGUMENT, "One pass gives 1 to %d results.", CS_MAX_PASS_OUTPUTS);
  graph g;
  cs_pass pass;
  CS_TRY(cs_hold(value));
  CS_TRY(settle(&g, value, CS_MAX_PASS_OUTPUTS - own));
  CS_TRY(join(&g, value, &pass));
  for (int i = 0; i < g.shared_count; i++) CS_TRY(cs_hold(g.shared[i]));
  cs_value *all[CS_MAX_PASS_OUTPUTS];
  cs_array to[CS_MAX_PASS_OUTPUTS];
  for (int k = 0; k < own + g.shared_count; k++) {
    cs_type type = k < own ? types[k] : g.shared[k - own]->array.type;
    CS_TRY(cs_scratch_value(value->device, type, pass.length, &all[k]));
    to[k] = all[k]->array;
  }
  memcpy(results, all, (size_t)own * sizeof(cs_value *));
  CS_TRY(cs_pass_store(value->device, &pass, to));
  for (int i = 0; i < g.shared_count; i++) adopt(g.shared[i], all[own + i]);
  return CS_OK;
}

cs_status cs_pending_store(cs_value *value) {
  cs_scope scope = cs_scope_open();
  cs_value *result;
  CS_TRY(cs_pending_results(value, &value->array.type, &result));
  adopt(value, result);
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_value_pass(cs_value *value, cs_pass *pass) {
  cs_pending *pending = value->pending;
  if (!pending || ((pending->keep || pending->consumers > 0) && !is_cheap(value)))
    CS_TRY(cs_value_force(value));
  *pass = cs_pass_over(value->array);
  if (!value->pending) return CS_OK;
  graph g;
  CS_TRY(settle(&g, value, 0));
  return join(&g, value, pass);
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
    if (pending->operands[i].viewer) cs_viewer_free(pending->operands[i].viewer);
    if (x) cs_value_release(x);
  }
  free(pending);
}

cs_status cs_pending_value(cs_device *device, const cs_expression *expression,
                           const cs_operand *operands, cs_type arithmetic, cs_type stored,
                           int64_t length, cs_value **out) {
  CS_TRY(cs_value_blank(device, stored, length, out));
  cs_value *value = *out;
  value->pending = new_pending(expression, operands);
  if (!value->pending) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  value->pending->type = arithmetic;
  // A program's fusion sees all uses, and drops a store that turns out not to be needed.
  value->pending->keep =
      cs_is_recorder(device) && value->pending->cost - value->pending->operations >= COSTLY;
  for (int i = 0; i < expression->input_count; i++) {
    cs_value *x = operands[i].value;
    if (x && x->pending && !can_fuse(value, operands[i])) CS_TRY(cs_pending_store(x));
  }
  graph g;
  return trim(&g, value);
}
