// Threads share out spans of a fixed length, so a total does not depend on how many there are.
#include "cpu/pass.h"

#include "core/scope.h"
#include "core/threads.h"

enum { SPAN = 16384, COST_PER_THREAD = 1 << 18 };

static int threads_for(const cs_pass *pass, int64_t count) {
  int64_t cost = count * (cs_expression_cost(&pass->expression) + 4);
  int threads = (int)cs_min(cs_threads_for(cost, COST_PER_THREAD), cs_ceil_div(count, SPAN));
  return cs_threads_beside_blas(threads, cost / CS_COST_PER_NANOSECOND);
}

static cs_status store(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                       const cs_array *to) {
  (void)device;
  const cs_pass_loops *loops = CS_PICK(cs_pass_span, pass->type);
  CS_SHARE(i, cs_ceil_div(end - first, SPAN), threads_for(pass, end - first), static,
           loops->store(pass, first + i * SPAN, cs_min(end, first + (i + 1) * SPAN), to));
  return CS_OK;
}

static cs_status reduce(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                        cs_reduction kind, cs_total *total) {
  (void)device;
  const cs_pass_loops *loops = CS_PICK(cs_pass_span, pass->type);
  cs_scope scope = cs_scope_open();
  cs_array memory;
  int64_t spans = cs_ceil_div(end - first, SPAN);
  CS_TRY(cs_host_scratch(CS_U8, sizeof(cs_total), spans, &memory));
  cs_total *totals = memory.data.raw;
  CS_SHARE(i, spans, threads_for(pass, end - first), static,
           totals[i] =
               loops->reduce(pass, first + i * SPAN, cs_min(end, first + (i + 1) * SPAN), kind));
  for (int64_t i = 0; i < spans; i++) *total = cs_total_merge(kind, *total, totals[i]);
  cs_scope_close(scope);
  return CS_OK;
}

const cs_pass_ops cs_cpu_pass = {store, reduce};
