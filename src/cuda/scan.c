#include "core/scan.h"

#include "core/gpu.h"
#include "core/scope.h"
#include "cuda/launch.h"

enum { THREADS = 256, TILE = 16 * THREADS }; // as in scan.cu

static cs_status scan_in(cs_device *device, cs_type type, cs_array to, cs_array x,
                         cs_scan_kind kind, cs_array redo) {
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "scan.cu", "scan",
                          "-Dfrom_t=%s -Dto_t=%s -DKIND=%d -DCS_BITS=%d", cs_type_name(x.type),
                          cs_type_name(to.type), (int)kind, cs_type_bits(type)));
  int64_t length = cs_length(x), tiles = cs_ceil_div(length, TILE), totals = 0;
  for (int64_t count = tiles; count > 1; count = cs_ceil_div(count, 32)) totals += count;
  cs_array board = {0};
  if (tiles > 1) CS_TRY(cs_scratch_zeros(device, CS_I64, 2 * (1 + totals), 1, &board));
  return CS_LAUNCH(device, function, cs_grid_of(tiles, THREADS, 0), &to.data, &x.data, &length,
                   &board.data, &redo.data);
}

// Doubles add or multiply singles in fewer steps, where they are fast. They are also the way
// through missing values and infinities, and back from a sum's overflow.
static cs_status scan(cs_device *device, cs_array to, cs_array x, cs_scan_kind kind) {
  cs_array redo = {0};
  if (x.type == CS_F32 && kind > CS_SCAN_PRODUCT) return scan_in(device, CS_F32, to, x, kind, redo);
  if (x.type == CS_F32 && cs_length(x) > TILE && !cs_has_fast_doubles(device)) {
    CS_TRY(cs_scratch_zeros(device, CS_I64, 1, 1, &redo));
    CS_TRY(scan_in(device, CS_F32, to, x, kind, redo));
  }
  return scan_in(device, CS_F64, to, x, kind, redo);
}

static cs_status count(cs_device *device, cs_array counts, cs_array mask, bool keep_na) {
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "which.cu", "count", "-Dto_t=int32_t"));
  int64_t length = cs_length(mask);
  int keep = keep_na;
  return CS_LAUNCH(device, function, cs_grid_of(counts.rows, THREADS, 0), &counts.data, &mask.data,
                   &length, &keep);
}

static cs_status compact(cs_device *device, cs_array to, cs_array mask, cs_array ends,
                         bool keep_na) {
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "which.cu", "compact", "-Dto_t=%s",
                          cs_type_name(to.type)));
  int64_t length = cs_length(mask);
  int keep = keep_na;
  return CS_LAUNCH(device, function, cs_grid_of(ends.rows, THREADS, 0), &to.data, &mask.data,
                   &length, &ends.data, &keep);
}

const cs_scan_ops cs_cuda_scan = {scan, count, compact};
