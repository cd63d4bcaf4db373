#include "core/integrate.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "cuda/launch.h"

static cs_status sum(cs_device *device, const cs_integrand *integrand, cs_sample_points points,
                     cs_array sums) {
  const char *source;
  cs_function function;
  CS_TRY(cs_integrand_source(integrand, &source));
  CS_TRY(cs_cuda_generated_function(device, &function, "integrate.cu", "integrate", source,
                                    "-DCS_BITS=%d", cs_type_bits(integrand->type)));
  int64_t bytes = integrand->stage_count * (int64_t)sizeof(cs_stage_data);
  cs_array stages, parts;
  CS_TRY(cs_fetch(device, cs_host_array(integrand->data, CS_U8, bytes, 1), CS_U8, NULL, &stages));
  CS_TRY(cs_scratch(device, CS_F64, sums.rows, sums.cols, &parts));
  CS_TRY(CS_LAUNCH(device, function, cs_grid_of(sums.cols, 256, 0), &stages.data, &points,
                   &parts.data));
  return cs_copy(device, sums, parts);
}

const cs_integrate_ops cs_cuda_integrate = {.sum = sum};
