// Interval arithmetic on an expression, which proves that it has no pole, and stays within the
// domains of its functions, wherever each column is within its range.
#ifndef CUDASTAT_EVOLVE_RANGE_H
#define CUDASTAT_EVOLVE_RANGE_H

#include "evolve_run.h"

// Sums of the squares of such values fit in single precision.
#define LARGEST_VALUE RL(1e15)

typedef struct {
  real low, high;
} interval;

CS_INLINE interval between(real a, real b) {
  interval result = {a < b ? a : b, a < b ? b : a};
  return result;
}

CS_INLINE interval unbounded(void) { return between(RL(-INFINITY), RL(INFINITY)); }

CS_INLINE interval interval_product(interval a, interval b) {
  interval c = between(a.low * b.low, a.low * b.high), d = between(a.high * b.low, a.high * b.high);
  return between(c.low < d.low ? c.low : d.low, c.high > d.high ? c.high : d.high);
}

CS_INLINE interval interval_abs(interval a) {
  interval result = between(REAL_MATH(fabs)(a.low), REAL_MATH(fabs)(a.high));
  if (a.low < 0 && a.high > 0) result.low = 0;
  return result;
}

// Of the cosine, whose extremes lie at the multiples of pi.
CS_INLINE interval interval_cos(real low, real high) {
  real first = REAL_MATH(ceil)(low / RL(CS_PI)), last = REAL_MATH(floor)(high / RL(CS_PI));
  if (last > first) return between(-1, 1);
  interval result = between(REAL_MATH(cos)(low), REAL_MATH(cos)(high));
  if (last < first) return result;
  bool is_even = 2 * REAL_MATH(floor)(first / 2) == first;
  return is_even ? between(result.low, 1) : between(-1, result.high);
}

CS_INLINE interval interval_of_unary(int kind, interval a) {
  real shift = kind == CS_NODE_SIN ? RL(CS_PI / 2) : 0;
  switch (kind) {
  case CS_NODE_SQUARE:
    return interval_product(interval_abs(a), interval_abs(a));
  case CS_NODE_SQRT:
    return a.low < 0 ? unbounded() : between(REAL_MATH(sqrt)(a.low), REAL_MATH(sqrt)(a.high));
  case CS_NODE_LOG:
    return a.low <= 0 ? unbounded() : between(REAL_MATH(log)(a.low), REAL_MATH(log)(a.high));
  case CS_NODE_EXP:
    return between(REAL_MATH(exp)(a.low), REAL_MATH(exp)(a.high));
  case CS_NODE_TANH:
    return between(REAL_MATH(tanh)(a.low), REAL_MATH(tanh)(a.high));
  case CS_NODE_ABS:
    return interval_abs(a);
  default:
    return interval_cos(a.low - shift, a.high - shift);
  }
}

// Is node `i` a column times itself? Intervals alone would not know that the factors move together.
CS_INLINE bool is_own_square(const program *p, int i) {
  cs_node a = p->nodes[i - 2], b = p->nodes[i - 1];
  return a.kind == CS_NODE_COLUMN && b.kind == CS_NODE_COLUMN && a.column == b.column;
}

CS_INLINE interval interval_of_binary(const program *p, int i, interval a, interval b) {
  if (p->nodes[i].kind == CS_NODE_ADD) return between(a.low + b.low, a.high + b.high);
  if (p->nodes[i].kind == CS_NODE_DIVIDE)
    return b.low > 0 || b.high < 0 ? interval_product(a, between(1 / b.low, 1 / b.high))
                                   : unbounded();
  if (!is_own_square(p, i)) return interval_product(a, b);
  interval size = interval_product(interval_abs(a), interval_abs(b));
  return (p->numbers[i - 2] < 0) == (p->numbers[i - 1] < 0) ? size : between(-size.high, -size.low);
}

// The width of an interval that holds the expression's values, or -1 if it is not bounded.
OUT_OF_LINE real spread_of(const program *p, const interval *ranges) {
  interval stack[CS_TREE_STACK] = {{0, 0}};
  int depth = 0;
  ROLLED
  for (int i = 0; i < p->size; i++) {
    cs_node node = p->nodes[i];
    int arity = cs_node_arity(node.kind);
    depth -= arity;
    if (depth < 0) return -1;
    interval result = arity == 2   ? interval_of_binary(p, i, stack[depth], stack[depth + 1])
                      : arity == 1 ? interval_of_unary(node.kind, stack[depth])
                      : node.kind == CS_NODE_COLUMN ? ranges[node.column]
                                                    : between(1, 1);
    real weight = p->numbers[i];
    if (!(result.low > -LARGEST_VALUE && result.high < LARGEST_VALUE &&
          REAL_MATH(fabs)(weight) < LARGEST_VALUE))
      return -1;
    stack[depth++] = between(weight * result.low, weight * result.high);
  }
  return stack[0].high - stack[0].low;
}

#endif
