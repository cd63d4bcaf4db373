#include "core/select.h"

#include "cuda/launch.h"

enum { THREADS = 256, TILE = 32, THIN = 8 };

// `count` is the number of items, for a function that numbers them.
static cs_status find(cs_device *device, cs_function *out, const char *name, cs_type type,
                      int64_t count) {
  return cs_cuda_function(device, out, "select.cu", name, "-Dword=uint%d_t -Dindex_t=%s",
                          cs_type_bits(type), count < 1 << 30 ? "uint32_t" : "int64_t");
}

// `extra` is the last argument: the bits of NA for a gather, and the period for a scatter.
static cs_status move(cs_device *device, const char *name, cs_array to, cs_array from,
                      const cs_selection *selection, int64_t period, uint64_t extra) {
  int64_t count = cs_selection_length(selection);
  cs_function function;
  CS_TRY(find(device, &function, name, to.type, count));
  cs_selection_divisors divisors = {.of_period = cs_divisor_of(period)};
  for (int k = 0; k < selection->rank; k++)
    divisors.of_axis[k] = cs_divisor_of(selection->axes[k].count);
  int64_t blocks = cs_ceil_div(count * cs_type_size(to.type), CS_SELECT_THREADS * CS_SELECT_BYTES);
  return CS_LAUNCH(device, function, cs_grid_of(blocks, CS_SELECT_THREADS, 0), &to.data, &from.data,
                   selection, &divisors, &count, &extra);
}

static cs_status gather(cs_device *device, cs_array to, cs_array from,
                        const cs_selection *selection, uint64_t missing) {
  return move(device, "gather", to, from, selection, 1, missing);
}

static cs_status scatter(cs_device *device, cs_array to, const cs_selection *selection,
                         int64_t count, cs_array from) {
  int64_t period = cs_min(count, cs_length(from));
  return move(device, "scatter", to, from, selection, period, (uint64_t)period);
}

static cs_status transpose(cs_device *device, cs_array to, cs_array from) {
  // Tiles of a thin matrix would be nearly empty, and the cache serves its few rows or columns.
  if (cs_min(to.rows, to.cols) <= THIN && cs_is_packed(to)) {
    cs_selection turned = {
        .rank = 2,
        .axes = {{.count = from.cols, .stride = from.stride}, {.count = from.rows, .stride = 1}}};
    return cs_gather(device, to, from, &turned);
  }
  cs_function function;
  CS_TRY(find(device, &function, "transpose", to.type, 0));
  int64_t tiles = cs_ceil_div(from.rows, TILE) * cs_ceil_div(from.cols, TILE);
  return CS_LAUNCH(device, function, cs_grid_of(tiles, THREADS, 0), &to.data, &to.stride,
                   &from.data, &from.stride, &from.rows, &from.cols);
}

static cs_status keep_last(cs_device *device, cs_array to, cs_axis axis, cs_array latest) {
  cs_function note, keep;
  CS_TRY(find(device, &note, "note_latest", CS_F64, 0));
  CS_TRY(find(device, &keep, "keep_latest", CS_F64, 0));
  cs_grid grid = cs_grid_over(device, axis.count, THREADS);
  CS_TRY(CS_LAUNCH(device, note, grid, &latest.data, &axis));
  return CS_LAUNCH(device, keep, grid, &to.data, &latest.data, &axis);
}

const cs_select_ops cs_cuda_select = {gather, scatter, transpose, keep_last};
