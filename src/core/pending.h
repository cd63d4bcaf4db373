// Values that are yet to be computed. Each is an expression of other values, so together they form
// a graph, of bounded size, which runs as one pass when a value or its reduction is needed.
#ifndef CS_PENDING_H
#define CS_PENDING_H

#include "core/pass.h"
#include "core/value.h"

// Element i takes element i / each % length of `value`, or `number` if there is no value. The
// one operand of a view has its `viewer`, which it owns, and which then says what is taken.
typedef struct {
  cs_value *value;
  double number;
  int64_t each;
  cs_viewer *viewer;
} cs_operand;

struct cs_pending {
  cs_expression expression; // with an input for each operand
  cs_operand *operands;
  cs_type type;         // of the arithmetic
  int operations, cost; // of this expression alone
  int consumers;        // operands of other pending values that refer to this one
  bool keep; // it is, or is likely to be, used more than once: store it rather than fuse it

  // Notes of the latest walk over the graph.
  uint64_t walk;
  int uses, node;
};

// NULL unless it is a view.
static inline const cs_viewer *cs_viewer_of(const cs_pending *pending) {
  return pending->expression.input_count == 1 ? pending->operands[0].viewer : NULL;
}

// A pending value that lives in the scope. It copies the expression and retains the operands, which
// are on `device`, and are not empty unless the result is. To stay within the bounds of a pass, it
// may compute some of them.
cs_status cs_pending_value(cs_device *device, const cs_expression *expression,
                           const cs_operand *operands, cs_type arithmetic, cs_type stored,
                           int64_t length, cs_value **out);

// Computes every output of a pending value's expression in one pass, as `types`, into values that
// live in the scope. For any other use, the expression must have one output.
cs_status cs_pending_results(cs_value *value, const cs_type *types, cs_value **results);

// Is `value` pending, and dearer to compute again than to store?
bool cs_value_is_costly(cs_value *value);

// Has a pending value stored when it is first computed, as suits one that the user has a name for.
static inline void cs_value_keep(cs_value *value) { value->pending->keep = true; }

// A pass, in the scope, that gives the elements of any value. A pending one is not stored unless it
// has been used before.
cs_status cs_value_pass(cs_value *value, cs_pass *pass);

// Reduces that pass.
cs_status cs_value_reduce(cs_value *value, cs_reduction kind, cs_total *total);

// Computes a pending value into host memory, on the CPU, for when its device has no room for it.
cs_status cs_pending_on_host(cs_value *value, cs_array to);

// For value.c.
cs_status cs_pending_store(cs_value *value);
void cs_pending_free(cs_pending *pending);

#endif
