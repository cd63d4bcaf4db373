#include "core/sort.h"

#include "core/scan.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "cuda/launch.h"

enum { THREADS = CS_DIGITS, TILE = 12 * THREADS }; // as in sort.cu

static cs_status find(cs_device *device, cs_function *out, const char *name, cs_keyed keyed) {
  return cs_cuda_function(device, out, "sort.cu", name,
                          "-Dsort_key=uint%d_t -Dplace_t=%s -DHAS_PLACES=%d",
                          cs_type_bits(keyed.keys.type), cs_type_name(keyed.places.type),
                          keyed.places.data.raw != NULL);
}

static cs_status make_keys(cs_device *device, cs_keyed to, cs_array x, bool decreasing,
                           cs_key_facts *facts) {
  cs_function function;
  CS_TRY(find(device, &function, "make_keys", to));
  cs_array bits;
  CS_TRY(cs_scratch_zeros(device, CS_I64, 2, 1, &bits));
  int is_integer = x.type == CS_I32, down = decreasing;
  CS_TRY(CS_LAUNCH(device, function, cs_grid_over(device, to.keys.rows, THREADS), &to.keys.data,
                   &to.places.data, &x.data, &to.keys.rows, &is_integer, &down, &bits.data));
  // Work that is replayed from a workspace may not wait, so it assumes the worst.
  *facts = (cs_key_facts){.varying = UINT64_MAX, .lossy = 1};
  return device->workspace ? CS_OK : cs_copy(device, cs_host_array(facts, CS_I64, 2, 1), bits);
}

static cs_status read_keys(cs_device *device, cs_array to, cs_keyed from, bool decreasing) {
  cs_function function;
  CS_TRY(find(device, &function, "read_keys", from));
  int is_integer = to.type == CS_I32, down = decreasing;
  return CS_LAUNCH(device, function, cs_grid_of(cs_ceil_div(to.rows, TILE), THREADS, 0), &to.data,
                   &from.keys.data, &to.rows, &is_integer, &down);
}

static cs_status pass(cs_device *device, cs_keyed to, cs_keyed from, int shift) {
  cs_function count, move;
  CS_TRY(find(device, &count, "count_digits", to));
  CS_TRY(find(device, &move, "move_keys", to));
  int64_t length = from.keys.rows;
  cs_grid grid = cs_grid_of(cs_ceil_div(length, TILE), THREADS, 0);
  cs_scope scope = cs_scope_open();
  cs_array table;
  CS_TRY(cs_scratch(device, CS_F64, grid.blocks * CS_DIGITS, 1, &table));
  CS_TRY(CS_LAUNCH(device, count, grid, &table.data, &from.keys.data, &length, &shift));
  CS_TRY(cs_scan(device, table, table, CS_SCAN_SUM));
  CS_TRY(CS_LAUNCH(device, move, grid, &to.keys.data, &to.places.data, &from.keys.data,
                   &from.places.data, &table.data, &length, &shift));
  cs_scope_close(scope);
  return CS_OK;
}

const cs_sort_ops cs_cuda_sort = {make_keys, read_keys, pass};
