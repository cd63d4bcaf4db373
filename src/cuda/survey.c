#include "core/survey.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "cuda/launch.h"

static cs_status summarise_blocks(cs_device *device, cs_array x, cs_array summaries) {
  cs_array on_device;
  CS_TRY(cs_scratch(device, CS_F64, summaries.rows, summaries.cols, &on_device));
  cs_function survey;
  CS_TRY(cs_cuda_function(device, &survey, "survey.cu", "survey", "-Dfrom_t=%s",
                          cs_type_name(x.type)));
  int64_t blocks_per_col = cs_ceil_div(x.rows, CS_SURVEY_BLOCK);
  CS_TRY(CS_LAUNCH(device, survey, cs_grid_of(summaries.cols, 128, 0), &x.data, &x.stride, &x.rows,
                   &blocks_per_col, &on_device.data));
  return cs_copy(device, summaries, on_device);
}

const cs_survey_ops cs_cuda_survey = {summarise_blocks};
