#include "methods/nmf.h"

#include "core/blas.h"
#include "core/hals.h"
#include "core/host.h"
#include "core/map.h"
#include "core/reduce.h"
#include "core/scope.h"
#include "core/select.h"

cs_status cs_hals_sweep(cs_device *device, cs_array w, cs_array gram, cs_array target) {
  const cs_hals_ops *ops = CS_OPS(device, hals);
  int64_t slice = cs_max(1024, (int64_t)cs_slice_work(device, w.type) / (32 * cs_length(gram)));
  for (int64_t first = 0; first < w.rows; first += slice) {
    int64_t rows = cs_min(slice, w.rows - first);
    CS_TRY(first > 0 ? cs_end_slice(device) : cs_poll());
    CS_TRY(ops->sweep(device, cs_rows(w, first, rows), gram, cs_rows(target, first, rows)));
  }
  return CS_OK;
}

static cs_status scratch_product(cs_device *device, cs_array a, cs_array b, bool transpose_a,
                                 bool transpose_b, cs_array *out) {
  CS_TRY(cs_scratch(device, a.type, transpose_a ? a.cols : a.rows, transpose_b ? b.rows : b.cols,
                    out));
  return cs_gemm(device, (cs_product){a, b, *out, transpose_a, transpose_b, 1, 0});
}

// The data over their fitted values.
static cs_status find_ratios(cs_device *device, cs_factorisation f, cs_expression ratio,
                             cs_array *out) {
  cs_array fitted;
  CS_TRY(scratch_product(device, f.flip ? f.h : f.w, f.flip ? f.w : f.h, false, true, &fitted));
  CS_TRY(cs_scratch(device, f.x.type, f.x.rows, f.x.cols, out));
  return CS_MAP(device, *out, ratio, f.x, fitted);
}

// The column sums of `h`, in each row of scratch that is shaped like `w`.
static cs_status spread_sums(cs_device *device, cs_factorisation f, cs_array *out) {
  cs_array sums;
  CS_TRY(cs_scratch(device, f.h.type, f.h.cols, 1, &sums));
  cs_pass h = cs_pass_over(f.h);
  cs_slices columns = {1, f.h.rows, f.h.cols, 1, 1, NULL};
  CS_TRY(cs_reduce_slices(device, &h, columns, CS_STAT_SUM, cs_results_in(sums)));
  CS_TRY(cs_scratch(device, f.w.type, f.w.rows, f.w.cols, out));
  cs_selection spread = {.rank = 2,
                         .axes = {{.count = f.w.rows}, {.count = f.w.cols, .stride = 1}}};
  return cs_gather(device, *out, sums, &spread);
}

cs_status cs_multiplicative_update(cs_device *device, cs_factorisation f, cs_expression rescale,
                                   const cs_expression *ratio, cs_array updated) {
  cs_array up, down, gram;
  if (ratio) {
    CS_TRY(find_ratios(device, f, *ratio, &f.x));
    CS_TRY(spread_sums(device, f, &down));
  } else {
    CS_TRY(scratch_product(device, f.h, f.h, true, false, &gram));
    CS_TRY(scratch_product(device, f.w, gram, false, false, &down));
  }
  CS_TRY(scratch_product(device, f.x, f.h, f.flip, false, &up));
  return CS_MAP(device, updated, rescale, f.w, up, down);
}
