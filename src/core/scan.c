#include "core/scan.h"

#include "core/command.h"
#include "core/scope.h"
#include "core/transfer.h"

static cs_status run_scan(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  return CS_OPS(device, scan)->scan(device, x[0], x[1], (cs_scan_kind)command->options[0]);
}

cs_status cs_scan(cs_device *device, cs_array to, cs_array x, cs_scan_kind kind) {
  if (cs_length(x) == 0) return CS_OK;
  cs_scope scope = cs_scope_open();
  CS_TRY(cs_submit(device, &(cs_command){run_scan, {to, x}, .writes = 1, .options = {kind}}));
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_which(cs_device *device, cs_array mask, bool keep_na, cs_value **out) {
  cs_type type = cs_length(mask) > INT32_MAX ? CS_F64 : CS_I32;
  if (cs_length(mask) == 0) return cs_scratch_value(device, type, 0, out);
  const cs_scan_ops *ops = CS_OPS(device, scan);
  cs_array ends;
  double total = 0;
  CS_TRY(cs_scratch(device, CS_F64, cs_ceil_div(cs_length(mask), CS_SCAN_TILE), 1, &ends));
  CS_TRY(ops->count(device, ends, mask, keep_na));
  CS_TRY(cs_scan(device, ends, ends, CS_SCAN_SUM));
  CS_TRY(cs_copy(device, cs_host_array(&total, CS_F64, 1, 1), cs_rows(ends, ends.rows - 1, 1)));
  CS_TRY(cs_scratch_value(device, type, (int64_t)total, out));
  return total > 0 ? ops->compact(device, (*out)->array, mask, ends, keep_na) : CS_OK;
}
