// A thread's part of a fused pass: the elements from `first` up to `end`.
#ifndef CS_CPU_PASS_H
#define CS_CPU_PASS_H

#include "core/pass.h"
#include "cpu/simd.h"

enum { CS_COST_PER_NANOSECOND = 12 }; // of cs_expression_cost(), roughly, on one thread

typedef struct {
  void (*store)(const cs_pass *pass, int64_t first, int64_t end, const cs_array *to);
  cs_total (*reduce)(const cs_pass *pass, int64_t first, int64_t end, cs_reduction kind);
  // The elements as doubles: an input's own memory if it holds them, else `buffer`.
  const double *(*read)(const cs_pass *pass, int64_t first, int64_t end, double *buffer);
} cs_pass_loops;

CS_DECLARE_VARIANTS(cs_pass_loops, cs_pass_span);

#endif
