// The builds of the interpreter. Code in a *.simd.c file can call its own build directly, as
// CS_VARIANT(cs_interpreter).evaluate(), and so spare cs_evaluate()'s choice at each call.
#ifndef CS_CPU_EXPRESSION_H
#define CS_CPU_EXPRESSION_H

#include "core/expression.h"
#include "cpu/simd.h"
#include "maths/pass.h"

// What a pass knows of a run of elements.
typedef struct {
  uint32_t singles; // a bit for each input that is one value, the same for all elements
  // Where later runs will read and write. The interpreter fetches as much from each as it
  // evaluates.
  const char *streams[CS_MAX_PASS_INPUTS + CS_MAX_PASS_OUTPUTS];
  int stream_count;
} cs_run_hints;

typedef struct {
  void (*evaluate)(const cs_expression *expression, const cs_pointer *in, const cs_pointer *out,
                   int64_t count);
  void (*evaluate_run)(const cs_expression *expression, const cs_pointer *in, const cs_pointer *out,
                       int64_t count, const cs_run_hints *hints);
} cs_interpreter_loops;

CS_DECLARE_VARIANTS(cs_interpreter_loops, cs_interpreter);

#endif
