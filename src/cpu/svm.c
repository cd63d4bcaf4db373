#include "cpu/svm.h"

#include "core/scope.h"
#include "core/threads.h"

enum { PROBLEMS_BETWEEN_POLLS = 4 }; // for each thread

static cs_status descend(cs_device *device, const cs_svm_job *job) {
  (void)device;
  const cs_svm_loops *loops = CS_PICK(cs_svm, job->gradient.type);
  int threads = cs_threads_for(job->count, 1);
  cs_array work;
  CS_TRY(cs_host_scratch(job->gradient.type, cs_round_up(job->largest, CS_SVM_PADDING),
                         (int64_t)threads * CS_SVM_WORK_COLUMNS, &work));
  int64_t slice = (int64_t)threads * PROBLEMS_BETWEEN_POLLS;
  for (int64_t first = 0; first < job->count; first += slice) {
    int64_t end = cs_min(first + slice, job->count);
    CS_OMP(parallel for num_threads(threads) if (threads > 1) schedule(dynamic))
    for (int64_t i = first; i < end; i++)
      loops->descend(
          job, job->problems + i,
          cs_cols(work, (int64_t)cs_thread_index() * CS_SVM_WORK_COLUMNS, CS_SVM_WORK_COLUMNS));
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

const cs_svm_ops cs_cpu_svm = {descend};
