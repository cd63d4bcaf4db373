#include "core/boot.h"

#include "core/host.h"
#include "core/scope.h"
#include "core/transfer.h"

enum { MOST_SUMS = 1 << 22, SUM_COST = 256, DRAW_COST = 8 * SUM_COST };

// Tasks that take well under a second, and whose sums take little memory.
static int64_t slice_length(cs_device *device, int64_t n, int64_t sums) {
  int64_t work = (int64_t)cs_threaded_slice_work(device, CS_F32); // most of it is on integers
  int64_t room = cs_min(MOST_SUMS, cs_host.memory_limit / 64);
  int64_t tasks =
      cs_min(work / (cs_min(n, CS_SEGMENT) * (DRAW_COST + SUM_COST * sums)), room / sums);
  return cs_min(cs_max(tasks, 1), cs_host.chunk_items);
}

cs_status cs_resample_means(cs_device *device, uint64_t key, cs_array data, bool products,
                            cs_array means) {
  cs_resampling job = {key, data.data.f64, data.cols, (int)data.rows, products, 0, 0};
  int64_t segments = cs_segment_count(job.n), tasks = segments * means.rows;
  int64_t slice = cs_min(tasks, slice_length(device, job.n, means.cols));
  cs_array sums, fetched;
  CS_TRY(cs_scratch(device, CS_F64, means.cols, slice, &sums));
  CS_TRY(cs_host_scratch(CS_F64, means.cols, slice, &fetched));

  for (; job.first_task < tasks; job.first_task += job.tasks) {
    job.tasks = cs_min(slice, tasks - job.first_task);
    CS_TRY(CS_OPS(device, boot)->resample(device, &job, sums));
    CS_TRY(cs_copy(device, cs_cols(fetched, 0, job.tasks), cs_cols(sums, 0, job.tasks)));
    for (int64_t i = 0; i < job.tasks; i++) {
      int64_t resample = (job.first_task + i) / segments, segment = (job.first_task + i) % segments;
      for (int64_t k = 0; k < means.cols; k++) {
        double *mean = &means.data.f64[k * means.stride + resample];
        *mean = (segment > 0 ? *mean : 0) + fetched.data.f64[i * means.cols + k];
        if (segment == segments - 1) *mean /= (double)job.n;
      }
    }
    CS_TRY(cs_progress((double)(job.first_task + job.tasks) / (double)tasks));
  }
  return CS_OK;
}
