#include "core/svm.h"

#include "core/transfer.h"
#include "cuda/launch.h"

enum { WAVES_BETWEEN_POLLS = 4 };

static cs_status descend(cs_device *device, const cs_svm_job *job) {
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "svm.cu", "descend", "-DCS_BITS=%d",
                          cs_type_bits(job->gradient.type)));
  cs_array problems = cs_host_array(job->problems, CS_U8, sizeof(cs_subproblem), job->count);
  CS_TRY(cs_fetch(device, problems, CS_U8, NULL, &problems));
  int threads = (int)cs_round_up(cs_ceil_div(job->largest, CS_SVM_EACH), 32);
  int64_t slice;
  CS_TRY(cs_resident_blocks(device, function, threads, 0, &slice));
  slice *= WAVES_BETWEEN_POLLS;
  for (int64_t first = 0; first < job->count; first += slice) {
    if (first > 0) CS_TRY(cs_end_slice(device));
    cs_array some = cs_cols(problems, first, cs_min(slice, job->count - first));
    CS_TRY(CS_LAUNCH(device, function, cs_grid_of(some.cols, threads, 0), &some.data,
                     &job->bound.data, &job->coefficients.data, &job->gradient.data, &job->sides,
                     &job->most_steps));
  }
  return CS_OK;
}

const cs_svm_ops cs_cuda_svm = {descend};
