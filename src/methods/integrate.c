#include "core/integrate.h"

#include "core/host.h"
#include "core/scope.h"

#include <stdio.h>

// The points of a slice are a multiple of RUN, and are summed in at most PARTS parts.
enum { RUN = 1024, PARTS = 4096, UNIFORM_COST = 20 };

// Points that take well under a second. They do not depend on the threads, so neither does the sum.
static int64_t slice_length(const cs_device *device, const cs_integrand *integrand) {
  int64_t cost = UNIFORM_COST;
  for (int s = 0; s < integrand->stage_count; s++) {
    const cs_stage *stage = &integrand->stages[s];
    cost += integrand->data[s].steps *
            (cs_expression_cost(&stage->expression) + UNIFORM_COST * stage->uniforms + 1);
  }
  int64_t work = (int64_t)cs_slice_work(device, integrand->type);
  return cs_round_up(cs_ceil_div(work, CS_ADDITION_COST * cost), RUN);
}

static cs_status add_slice(cs_device *device, const cs_integrand *integrand,
                           cs_sample_points points, double totals[2]) {
  cs_scope scope = cs_scope_open();
  cs_array sums;
  CS_TRY(cs_host_scratch(CS_F64, 2, cs_min(PARTS, cs_ceil_div(points.end - points.first, RUN)),
                         &sums));
  CS_TRY(CS_OPS(device, integrate)->sum(device, integrand, points, sums));
  double slice[2] = {0, 0};
  for (int64_t i = 0; i < cs_length(sums); i++) slice[i % 2] += sums.data.f64[i];
  totals[0] += slice[0];
  totals[1] += slice[1];
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_integrate(cs_device *device, const cs_integrand *integrand, uint64_t key, int64_t n,
                       double *mean, double *variance) {
  double first_value[2] = {0, 0}, totals[2] = {0, 0};
  CS_TRY(add_slice(device, integrand, (cs_sample_points){.key = key, .end = 1}, first_value));

  cs_sample_points points = {.key = key, .origin = first_value[0]};
  int64_t slice = slice_length(device, integrand);
  for (; points.first < n && isfinite(totals[0]); points.first = points.end) {
    points.end = cs_min(n, points.first + slice);
    CS_TRY(add_slice(device, integrand, points, totals));
    CS_TRY(cs_progress((double)points.end / (double)n));
  }
  double shift = totals[0] / (double)n, squares = totals[1] - shift * totals[0];
  *mean = points.origin + shift;
  *variance = isinf(totals[1]) ? INFINITY : fmax(0, squares) / (double)(n - 1);
  return CS_OK;
}

cs_status cs_integrand_source(const cs_integrand *integrand, const char **text) {
  enum { ENTRY = 32 };
  const char *parts[CS_MAX_REGISTERS];
  int64_t size = ENTRY;
  for (int s = 0; s < integrand->stage_count; s++) {
    char name[ENTRY];
    snprintf(name, sizeof name, "stage%d", s);
    CS_TRY(cs_expression_source(&integrand->stages[s].expression, name, &parts[s]));
    size += (int64_t)strlen(parts[s]) + ENTRY;
  }
  cs_array buffer;
  CS_TRY(cs_host_scratch(CS_U8, size, 1, &buffer));
  char *end = buffer.data.raw;
  *text = end;
  for (int s = 0; s < integrand->stage_count; s++)
    end += snprintf(end, strlen(parts[s]) + 1, "%s", parts[s]);
  end += snprintf(end, ENTRY, "#define STAGES(X)");
  for (int s = 0; s < integrand->stage_count; s++)
    end += snprintf(end, ENTRY, " X(%d, %d)", s, integrand->stages[s].uniforms);
  snprintf(end, 2, "\n");
  return CS_OK;
}
