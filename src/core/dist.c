#include "core/dist.h"

#include "core/host.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/transfer.h"

enum { MOST_PAIRS = 1 << 25, TERM_COST = 64, POWER_COST = 30 * TERM_COST };

cs_status cs_dist(cs_device *device, cs_array to, cs_array x, double power) {
  bool cheap = power == 1 || power == 2 || isinf(power);
  double pair_cost = (double)x.cols * (cheap ? TERM_COST : POWER_COST);
  int64_t pairs = (int64_t)fmin(MOST_PAIRS, cs_slice_work(device, x.type) / pair_cost);
  pairs = cs_min(pairs, cs_memory_available(device) / cs_type_size(x.type) / 2);
  cs_dist_slice slice = {.x = x, .power = power};
  for (; slice.first < x.rows - 1; slice.first = slice.end) {
    slice.end = cs_min(x.rows - 1, slice.first + cs_max(1, pairs / (x.rows - slice.first)));
    int64_t done = cs_pairs_before(slice.first, x.rows);
    cs_scope scope = cs_scope_open();
    CS_TRY(cs_scratch(device, x.type, cs_pairs_before(slice.end, x.rows) - done, 1, &slice.to));
    CS_TRY(CS_OPS(device, dist)->slice(device, &slice));
    CS_TRY(cs_copy(device, cs_rows(to, done, slice.to.rows), slice.to));
    cs_scope_close(scope);
    CS_TRY(cs_progress((double)done / (double)to.rows));
  }
  return CS_OK;
}
