// One pass over a data matrix, wherever it is, for what models need before they start.
#ifndef CS_SURVEY_H
#define CS_SURVEY_H

#include "core/device.h"
#include "maths/survey.h"

typedef struct {
  double *mean, *sd, *min, *max; // one for each column, on the host, supplied by the caller
  int64_t bad_row, bad_col;      // the first value that is not finite, by row; -1 if none
} cs_survey;

// `x` has at least one row. The result does not depend on the number of threads.
cs_status cs_survey_columns(cs_device *device, cs_array x, cs_survey *survey);

// The same, into host scratch.
cs_status cs_scratch_survey(cs_device *device, cs_array x, cs_survey *survey);

typedef struct {
  // Fills `summaries`, on the host, a column after another.
  cs_status (*summarise_blocks)(cs_device *device, cs_array x, cs_array summaries);
} cs_survey_ops;

extern const cs_survey_ops cs_cpu_survey, cs_cuda_survey;

#endif
