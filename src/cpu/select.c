#include "core/select.h"

#include "core/host.h"
#include "core/threads.h"

enum { RUN = 8192, SHORT_RUN = 128, TILE = 32, GRAIN = 1 << 15, SLICE = 1 << 26 };

// Inlined for each size, these become plain loads and stores.
CS_INLINE void move(uint8_t *to, int64_t to_at, const uint8_t *from, int64_t from_at, int size) {
  memcpy(to + to_at * size, from + from_at * size, (size_t)size);
}

// Steps `first` to `end` of the first axis, in one combination of the others.
typedef struct {
  int64_t origin; // -1 if the other axes select nothing
  int64_t item;   // of step 0, among all that are selected
  int64_t first, end;
} run;

typedef struct {
  cs_array to, from;
  const cs_selection *selection;
  bool scatter;
  uint64_t missing;
} movement;

CS_INLINE void gather_run(const movement *m, run r, int size) {
  cs_axis axis = m->selection->axes[0];
  uint8_t *to = m->to.data.u8 + r.item * size;
  const uint8_t *from = m->from.data.u8;
  uint32_t narrow_missing = (uint32_t)m->missing;
  const uint8_t *missing = size == 8 ? (const uint8_t *)&m->missing : (uint8_t *)&narrow_missing;
  if (r.origin >= 0 && axis.stride == 1 && !cs_is_indexed(axis)) {
    memcpy(to + r.first * size, from + (r.origin + r.first) * size,
           (size_t)((r.end - r.first) * size));
    return;
  }
  for (int64_t k = r.first; k < r.end; k++) {
    int64_t offset = r.origin;
    bool found = offset >= 0 && cs_axis_step(&axis, k, &offset);
    move(to, k, found ? from : missing, found ? offset : 0, size);
  }
}

CS_INLINE void scatter_run(const movement *m, run r, int size) {
  cs_axis axis = m->selection->axes[0];
  int64_t period = cs_length(m->from), source = (r.item + r.first) % period;
  for (int64_t k = r.first; k < r.end && r.origin >= 0; k++) {
    int64_t offset = r.origin;
    if (cs_axis_step(&axis, k, &offset)) move(m->to.data.u8, offset, m->from.data.u8, source, size);
    if (++source == period) source = 0;
  }
}

static void move_run(const movement *m, run r) {
  bool wide = m->to.type == CS_F64;
  if (m->scatter) {
    wide ? scatter_run(m, r, 8) : scatter_run(m, r, 4);
  } else {
    wide ? gather_run(m, r, 8) : gather_run(m, r, 4);
  }
}

// The offset of combination `outer` of the axes after the first `skip`, or -1.
static int64_t origin_of(const cs_selection *selection, int64_t outer, int skip) {
  int64_t offset = selection->origin;
  for (const cs_axis *axis = selection->axes + skip; axis < selection->axes + selection->rank;
       axis++) {
    if (!cs_axis_step(axis, outer % axis->count, &offset)) return -1;
    outer /= axis->count;
  }
  return offset;
}

static cs_status move_runs(const movement *m, int64_t count) {
  int64_t steps = m->selection->axes[0].count, pieces = cs_ceil_div(steps, RUN);
  int64_t runs = count / steps * pieces, slice = SLICE / cs_min(steps, RUN);
  CS_OMP_ONLY int threads = cs_threads_for(count, GRAIN);
  for (int64_t start = 0; start < runs; start += slice) {
    int64_t stop = cs_min(runs, start + slice);
    CS_OMP(parallel for num_threads(threads) if (threads > 1) schedule(static))
    for (int64_t i = start; i < stop; i++) {
      int64_t outer = i / pieces, first = i % pieces * RUN;
      move_run(m, (run){origin_of(m->selection, outer, 1), outer * steps, first,
                        cs_min(steps, first + RUN)});
    }
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

// A gather whose first axis is a short run of neighbours, such as the channels of a pixel. It walks
// the second axis in pieces, and so finds the offset of the other axes once for many runs.
CS_INLINE void gather_short_runs(const movement *m, int64_t outer, int64_t first, int64_t end,
                                 int size) {
  enum { CHUNK = 32 }; // bytes, which a copy of a fixed size moves without a call
  const cs_selection *selection = m->selection;
  cs_axis axis = selection->axes[1];
  int64_t bytes = selection->axes[0].count * size, origin = origin_of(selection, outer, 2);
  uint8_t *to = m->to.data.u8 + (outer * axis.count + first) * bytes;
  uint8_t missing[SHORT_RUN * sizeof(double)];
  uint32_t narrow_missing = (uint32_t)m->missing;
  for (int64_t at = 0; at < bytes; at += size)
    memcpy(missing + at, size == 8 ? (const void *)&m->missing : &narrow_missing, (size_t)size);
  for (int64_t k = first; k < end; k++, to += bytes) {
    int64_t offset = origin, at = 0;
    bool found = origin >= 0 && cs_axis_step(&axis, k, &offset);
    const uint8_t *from = found ? m->from.data.u8 + offset * size : missing;
    for (; at + CHUNK <= bytes; at += CHUNK) memcpy(to + at, from + at, CHUNK);
    for (; at < bytes; at += size) memcpy(to + at, from + at, (size_t)size);
  }
}

static bool has_short_runs(const cs_selection *selection) {
  cs_axis first = selection->axes[0];
  return selection->rank > 1 && !cs_is_indexed(first) && first.stride == 1 &&
         first.count <= SHORT_RUN && selection->axes[1].count >= 16;
}

static cs_status move_short_runs(const movement *m, int64_t count) {
  int64_t run = m->selection->axes[0].count, steps = m->selection->axes[1].count;
  int64_t piece = cs_min(steps, RUN / run), pieces = cs_ceil_div(steps, piece);
  int64_t tasks = count / run / steps * pieces, slice = SLICE / (piece * run);
  CS_OMP_ONLY int threads = cs_threads_for(count, GRAIN);
  for (int64_t start = 0; start < tasks; start += slice) {
    int64_t stop = cs_min(tasks, start + slice);
    CS_OMP(parallel for num_threads(threads) if (threads > 1) schedule(static))
    for (int64_t i = start; i < stop; i++) {
      int64_t outer = i / pieces, first = i % pieces * piece, end = cs_min(steps, first + piece);
      m->to.type == CS_F64 ? gather_short_runs(m, outer, first, end, 8)
                           : gather_short_runs(m, outer, first, end, 4);
    }
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

static cs_status gather(cs_device *device, cs_array to, cs_array from,
                        const cs_selection *selection, uint64_t missing) {
  (void)device;
  if (has_short_runs(selection))
    return move_short_runs(&(movement){to, from, selection, false, missing}, cs_length(to));
  return move_runs(&(movement){to, from, selection, false, missing}, cs_length(to));
}

static cs_status scatter(cs_device *device, cs_array to, const cs_selection *selection,
                         int64_t count, cs_array from) {
  (void)device;
  return move_runs(&(movement){to, from, selection, true, 0}, count);
}

// Through a buffer, because lines that lie a power of two apart push each other out of the cache.
CS_INLINE void transpose_tile(cs_array to, cs_array from, int64_t row, int64_t col, int size) {
  int64_t rows = cs_min(TILE, from.rows - row), cols = cs_min(TILE, from.cols - col);
  uint8_t tile[TILE * TILE * sizeof(double)];
  for (int64_t j = 0; j < cols; j++)
    for (int64_t i = 0; i < rows; i++)
      move(tile, i * TILE + j, from.data.u8, (col + j) * from.stride + row + i, size);
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < cols; j++)
      move(to.data.u8, (row + i) * to.stride + col + j, tile, i * TILE + j, size);
}

static cs_status transpose(cs_device *device, cs_array to, cs_array from) {
  (void)device;
  int64_t across = cs_ceil_div(from.cols, TILE), tiles = across * cs_ceil_div(from.rows, TILE);
  CS_OMP_ONLY int threads = cs_threads_for(cs_length(to), GRAIN);
  for (int64_t start = 0; start < tiles; start += SLICE / (TILE * TILE)) {
    int64_t stop = cs_min(tiles, start + SLICE / (TILE * TILE));
    CS_OMP(parallel for num_threads(threads) if (threads > 1) schedule(static))
    for (int64_t tile = start; tile < stop; tile++) {
      int64_t row = tile / across * TILE, col = tile % across * TILE;
      to.type == CS_F64 ? transpose_tile(to, from, row, col, 8)
                        : transpose_tile(to, from, row, col, 4);
    }
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

static cs_status keep_last(cs_device *device, cs_array to, cs_axis axis, cs_array latest) {
  (void)device;
  for (int64_t k = axis.count; k-- > 0;) {
    int64_t place = 0;
    bool wins = cs_axis_step(&axis, k, &place) && latest.data.i64[place]++ == 0;
    to.data.f64[k] = wins ? (double)place + 1 : 0;
    if (k % (1 << 22) == 0) CS_TRY(cs_poll());
  }
  return CS_OK;
}

const cs_select_ops cs_cpu_select = {gather, scatter, transpose, keep_last};
