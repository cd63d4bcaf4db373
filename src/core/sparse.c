#include "core/sparse.h"

#include "core/blas.h"
#include "core/recorder.h"
#include "core/scope.h"

// A sparse entry costs about as much as this many dense operations.
#define FLOPS_PER_ENTRY 64.0

static cs_status run_multiply(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  return cs_sparse_multiply(device, &(cs_sparse){x[0].rows, x[1].rows, x[2], x[3], x[4]}, x[0],
                            x[1]);
}

cs_status cs_sparse_multiply(cs_device *device, const cs_sparse *a, cs_array to, cs_array from) {
  if (cs_length(to) == 0) return CS_OK;
  if (a->values.rows == 0) return device->ops->zero(device, to);
  // cuSPARSE's descriptors last for one call, which a graph would outlive.
  if (cs_is_recorder(device))
    return cs_record(&(cs_command){
        run_multiply, {to, from, a->starts, a->columns, a->values}, .writes = 1, .waits = true});
  double per_column = FLOPS_PER_ENTRY * (double)(a->values.rows + a->rows);
  int64_t step = 1 + (int64_t)fmin(cs_slice_work(device, to.type) / per_column, 32767);
  step = cs_round_up(step, 4); // before CUDA 13.1, cuSPARSE needs a slice aligned to 16 bytes
  for (int64_t first = 0; first < to.cols; first += step) {
    int64_t count = cs_min(step, to.cols - first);
    if (first > 0) CS_TRY(cs_end_slice(device));
    CS_TRY(CS_OPS(device, sparse)
               ->multiply(device, a, cs_cols(to, first, count), cs_cols(from, first, count)));
  }
  return CS_OK;
}

cs_status cs_column_dots(cs_device *device, cs_dots dots) {
  cs_scope scope = cs_scope_open();
  cs_array partial;
  CS_TRY(CS_OPS(device, sparse)->partial_dots(device, &dots, &partial));
  for (int64_t j = 0; j < partial.cols; j++) {
    const double *pairs = cs_cols(partial, j, 1).data.f64;
    dots.plain[j] = dots.scaled[j] = 0;
    for (int64_t i = 0; i < partial.rows; i += 2) {
      dots.plain[j] += pairs[i];
      dots.scaled[j] += pairs[i + 1];
    }
  }
  cs_scope_close(scope);
  return CS_OK;
}
