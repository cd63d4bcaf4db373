// A fused pass whose views all read one array near the element: a stencil. PLACES has, for each
// input, its place in the window as `down + 64 * across`, or -1 if it is no view. The greatest are
// SPAN_DOWN and SPAN_ACROSS. The array is of `from_t`, and BOUNDARY is -1 unless views are shifts.
#include "pass.cuh" // which includes generated.cuh

#include "maths/window.h"

constexpr int places[] = {PLACES}, warps = CS_PASS_THREADS / 32;
constexpr int down = CS_PATCH_DOWN(SPAN_DOWN, sizeof(real)), across = CS_PATCH_ACROSS(SPAN_DOWN);
constexpr int tile_rows = 32 * down, tile_cols = warps * across;
constexpr int pitch = (tile_rows + SPAN_DOWN + down - 1) / down * down;
constexpr int held_cols = tile_cols + SPAN_ACROSS;

struct alignas(down * sizeof(real)) packet {
  real at[down];
};

// The place along `axis` that stands for `place` in the window of element 0, or -1 for the fill.
CS_INLINE int folded(const cs_window &window, int axis, int place, int span) {
  place = min(place, window.counts[axis] - 1 + span) + window.first[axis];
  return BOUNDARY < 0 ? place : cs_fold(place, window.counts[axis], (cs_boundary)BOUNDARY);
}

// Slices may leave out a corner of their window, which may then lie off the array.
CS_INLINE real read_at(const from_t *from, const cs_window &window, int origin, int row, int col) {
  if (BOUNDARY == CS_BOUNDARY_FILL && (row < 0 || col < 0)) return (real)window.fill;
  int offset = origin + row * window.strides[0] + col * window.strides[1];
  return as_real(from[BOUNDARY < 0 ? max(0, min(offset, window.length - 1)) : offset]);
}

CS_INLINE void fill_tile(real *tile, const from_t *from, const cs_window &window, int origin,
                         int top, int left) {
  constexpr int runs = (pitch + 31) / 32, rounds = (held_cols + warps - 1) / warps;
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  real loaded[rounds][runs];
  CS_UNROLL
  for (int j = 0; j < rounds; j++) {
    int col = folded(window, 1, left + min(warp + j * warps, held_cols - 1), SPAN_ACROSS);
    CS_UNROLL
    for (int i = 0; i < runs; i++) {
      int row = folded(window, 0, top + min(lane + 32 * i, pitch - 1), SPAN_DOWN);
      loaded[j][i] = read_at(from, window, origin, row, col);
    }
  }
  CS_UNROLL
  for (int j = 0; j < rounds; j++) {
    CS_UNROLL
    for (int i = 0; i < runs; i++)
      if (warp + j * warps < held_cols && lane + 32 * i < pitch)
        tile[(warp + j * warps) * pitch + lane + 32 * i] = loaded[j][i];
  }
}

// Places are constants, so the compiler reads each packet once for all of a thread's elements.
CS_INLINE real neighbour(const packet *corner, int i, int j) {
  packet whole = corner[j * (pitch / down) + i / down];
  return whole.at[i % down];
}

// A block brings a tile and its border into shared memory, applying the boundary's rule once for
// each value. A thread then takes a patch of `down` by `across` elements. Memory bandwidth bounds
// it, up to a few dozen operations an element.
KERNEL __launch_bounds__(CS_PASS_THREADS)
    store_tiles(const cs_pass_sources sources, const cs_numbers numbers, const from_t *from,
                const cs_window window, const cs_pass_targets to) {
  __shared__ packet tile[pitch / down * held_cols];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int rows = window.counts[0], cols = window.counts[1], strip = blockIdx.x / window.tiles[0];
  int top = (blockIdx.x - strip * window.tiles[0]) * tile_rows, plane = strip / window.tiles[1];
  int left = (strip - plane * window.tiles[1]) * tile_cols;
  fill_tile((real *)tile, from, window, window.origin + plane * window.strides[2], top, left);
  __syncthreads();

  left += warp * across;
  const packet *corner = tile + warp * across * (pitch / down) + lane;
  packet results[expression_outputs][across];
  CS_UNROLL
  for (int j = 0; j < across; j++) {
    CS_UNROLL
    for (int i = 0; i < down; i++) {
      real in[expression_inputs + 1], out[expression_outputs];
      index_t at = min(top + lane * down + i, rows - 1) +
                   (min(left + j, cols - 1) + plane * cols) * (index_t)rows;
#define X(position, type, access, layout, boundary, index_type)                                    \
  if constexpr (constexpr int place = places[position]; place >= 0)                                \
    in[position] = neighbour(corner, i + place % 64, j + place / 64);                              \
  else                                                                                             \
    in[position] = load<type, access, index_type>(sources.inputs[position], {}, at, 0, 0);
      INPUTS(X)
#undef X
      expression(numbers, in, out);
      CS_UNROLL
      for (int k = 0; k < expression_outputs; k++) results[k][j].at[i] = out[k];
    }
  }

  // Results pass through the tile, so that neighbouring threads write neighbouring elements.
  packet *mine = tile + warp * across * 32;
  CS_UNROLL
  for (int k = 0; k < expression_outputs; k++) {
    __syncthreads();
    CS_UNROLL
    for (int j = 0; j < across; j++) mine[j * 32 + lane] = results[k][j];
    __syncwarp();
    CS_UNROLL
    for (int n = 0; n < across * down; n++) {
      int row = top + n % down * 32 + lane, col = left + n / down;
      if (row < rows && col < cols)
        put(to.outputs[k], row + (col + plane * cols) * rows, ((real *)mine)[n * 32 + lane],
            STORED >> 4 * k & 15);
    }
  }
}
