// The mean of a function of uniforms, by Monte Carlo.
#ifndef CS_INTEGRATE_H
#define CS_INTEGRATE_H

#include "core/device.h"
#include "core/expression.h"
#include "maths/integrand.h"

typedef struct {
  cs_expression expression;
  int uniforms; // the rows of the table that are numbers of coordinates
} cs_stage;

typedef struct {
  cs_type type;
  int stage_count;
  cs_stage stages[CS_MAX_REGISTERS];
  cs_stage_data data[CS_MAX_REGISTERS]; // their tables are on the device
} cs_integrand;

typedef struct {
  // Fills `sums`, on the host, whose columns each get the sum and the sum of squares of some
  // points.
  cs_status (*sum)(cs_device *device, const cs_integrand *integrand, cs_sample_points points,
                   cs_array sums);
} cs_integrate_ops;

extern const cs_integrate_ops cs_cpu_integrate, cs_cuda_integrate;

// The mean and the variance of the integrand at `n` points, for n > 1.
cs_status cs_integrate(cs_device *device, const cs_integrand *integrand, uint64_t key, int64_t n,
                       double *mean, double *variance);

// The text of "generated.cuh" for integrate.cu, as host scratch.
cs_status cs_integrand_source(const cs_integrand *integrand, const char **text);

#endif
