// compile-with: -Dword=uint32_t -Dindex_t=uint32_t
// compile-with: -Dword=uint64_t -Dindex_t=int64_t
#include "prelude.cuh"

#include "maths/selection.h"

#define TILE 32

constexpr int batch = CS_SELECT_BYTES / sizeof(word);

// A block takes `batch` * CS_SELECT_THREADS neighbouring items, of which a thread has every
// CS_SELECT_THREADS-th.
CS_INLINE index_t item_of(int i) {
  return ((index_t)blockIdx.x * batch + i) * CS_SELECT_THREADS + threadIdx.x;
}

// The offsets of this thread's items, and whether each selects anything. It goes axis by axis, so
// that the loads of an index are in flight together.
CS_INLINE void find_offsets(int64_t *offsets, bool *found, const cs_selection &selection,
                            const cs_selection_divisors &divisors, index_t count) {
  index_t rest[batch];
  CS_UNROLL
  for (int i = 0; i < batch; i++) {
    found[i] = item_of(i) < count;
    rest[i] = found[i] ? item_of(i) : 0;
    offsets[i] = selection.origin;
  }
  CS_UNROLL
  for (int k = 0; k < CS_MAX_AXES; k++) {
    if (k >= selection.rank) break;
    const cs_axis &axis = selection.axes[k];
    int64_t places[batch];
    CS_UNROLL
    for (int i = 0; i < batch; i++) {
      index_t next = cs_divide(rest[i], axis.count, divisors.of_axis[k]);
      places[i] = rest[i] - next * (index_t)axis.count;
      rest[i] = next;
    }
    if (axis.index) {
      CS_UNROLL
      for (int i = 0; i < batch; i++) places[i] = (int64_t)axis.index[places[i]] - 1;
    } else if (axis.long_index) {
      CS_UNROLL
      for (int i = 0; i < batch; i++) places[i] = cs_long_place(axis.long_index[places[i]]);
    }
    uint64_t extent = axis.index || axis.long_index ? axis.extent : axis.count;
    CS_UNROLL
    for (int i = 0; i < batch; i++) {
      found[i] &= (uint64_t)places[i] < extent;
      offsets[i] += places[i] * axis.stride;
    }
  }
}

// Memory bandwidth bounds it.
KERNEL __launch_bounds__(CS_SELECT_THREADS)
    gather(word *__restrict__ to, const word *__restrict__ from, const cs_selection selection,
           const cs_selection_divisors divisors, int64_t count, uint64_t missing) {
  int64_t offsets[batch];
  bool found[batch];
  find_offsets(offsets, found, selection, divisors, (index_t)count);
  word values[batch];
  CS_UNROLL
  for (int i = 0; i < batch; i++) values[i] = found[i] ? from[offsets[i]] : (word)missing;
  CS_UNROLL
  for (int i = 0; i < batch; i++)
    if (item_of(i) < (index_t)count) to[item_of(i)] = values[i];
}

// `from` is recycled, and has `period` elements. Memory bandwidth bounds it.
KERNEL __launch_bounds__(CS_SELECT_THREADS)
    scatter(word *__restrict__ to, const word *__restrict__ from, const cs_selection selection,
            const cs_selection_divisors divisors, int64_t count, int64_t period) {
  word values[batch];
  CS_UNROLL
  for (int i = 0; i < batch; i++) {
    index_t item = item_of(i);
    values[i] = from[item - cs_divide(item, period, divisors.of_period) * (index_t)period];
  }
  int64_t offsets[batch];
  bool found[batch];
  find_offsets(offsets, found, selection, divisors, (index_t)count);
  CS_UNROLL
  for (int i = 0; i < batch; i++)
    if (found[i]) to[offsets[i]] = values[i];
}

// A block of 256 threads turns one tile in shared memory, so that both sides are coalesced; memory
// bandwidth bounds it.
KERNEL transpose(word *__restrict__ to, int64_t to_stride, const word *__restrict__ from,
                 int64_t from_stride, int64_t rows, int64_t cols) {
  __shared__ word tile[TILE][TILE + 1];
  unsigned down = (unsigned)cs_ceil_div(rows, TILE);
  int64_t row = (int64_t)(blockIdx.x % down) * TILE, col = (int64_t)(blockIdx.x / down) * TILE;
  int lane = threadIdx.x % TILE, warp = threadIdx.x / TILE;
  CS_UNROLL
  for (int i = 0; i < TILE; i += 8)
    if (row + lane < rows && col + warp + i < cols)
      tile[warp + i][lane] = from[(col + warp + i) * from_stride + row + lane];
  __syncthreads();
  CS_UNROLL
  for (int i = 0; i < TILE; i += 8)
    if (col + lane < cols && row + warp + i < rows)
      to[(row + warp + i) * to_stride + col + lane] = tile[lane][warp + i];
}

// Threads stride over the steps of an axis, and note the last that selects each place; the atomics
// bound it.
KERNEL note_latest(unsigned long long *latest, const cs_axis axis) {
  for (int64_t k = grid_index(); k < axis.count; k += grid_size()) {
    int64_t place = 0;
    if (cs_axis_step(&axis, k, &place)) atomicMax(latest + place, (unsigned long long)k);
  }
}

// Threads stride over the same steps; the scattered reads bound it.
KERNEL keep_latest(double *to, const int64_t *latest, const cs_axis axis) {
  for (int64_t k = grid_index(); k < axis.count; k += grid_size()) {
    int64_t place = 0;
    to[k] = cs_axis_step(&axis, k, &place) && latest[place] == k ? (double)place + 1 : 0;
  }
}
