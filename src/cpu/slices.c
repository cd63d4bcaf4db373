// A task takes neighbouring slices into a row of totals, a step along them at a time. The shape
// alone fixes the tasks, so results do not depend on the number of threads.
#include "cpu/slices.h"

#include "core/scope.h"
#include "core/threads.h"
#include "cpu/pass.h"

enum {
  WINDOW = 4096,       // elements that are evaluated at once
  SHORT_BLOCK = 128,   // the most elements, in `inner` whole runs, that are too few for a task
  MOST_BLOCKS = 128,   // of those in a task
  TASK_SIZE = 1 << 16, // elements, before slices are cut into parts
  BUSY_TASKS = 256,
  GRAIN = 1 << 15
};

typedef struct {
  const cs_pass *pass;
  const cs_pass_loops *reader;
  const cs_slice_loops *loops;
  cs_slices slices;
  cs_statistic statistic;
  cs_results to;
  int64_t blocks;       // of `inner` slices that a task takes; more than 1 only if they are short
  int64_t tiles, parts; // tasks across the `inner` slices of a block, and along them
  cs_total *partial;    // [slice][part], if there are parts
} job;

// Where block `index` starts, and how long its runs are.
static int64_t locate(cs_slices slices, int64_t index, int64_t *run) {
  *run = slices.run;
  if (!slices.ends) {
    index += index / slices.middle * slices.middle * (slices.repeats - 1);
    return index * slices.inner * slices.run;
  }
  int64_t start = index > 0 ? (int64_t)slices.ends[index - 1] : 0;
  *run = (int64_t)slices.ends[index] - start;
  return start;
}

// Short blocks are read together, and turned so that each step is a row.
static void take_short_blocks(const job *it, int64_t task) {
  cs_slices s = it->slices;
  int64_t each = cs_ceil_div(s.middle, it->blocks), top = task % each * it->blocks, run;
  int64_t blocks = cs_min(it->blocks, s.middle - top), block = task / each * s.middle + top;
  int64_t start = locate(s, block, &run), size = s.inner * run, width = blocks * s.inner;
  double buffer[WINDOW], step[CS_ROW_TOTALS];
  cs_total_row row;
  it->loops->clear(it->statistic, &row, width);
  for (int64_t repeat = 0; repeat < s.repeats; repeat++, start += size * s.middle) {
    const double *x = it->reader->read(it->pass, start, start + blocks * size, buffer);
    for (int64_t r = 0; r < run; r++, x += s.inner) {
      for (int64_t i = 0; i < s.inner; i++) {
        _Pragma("GCC unroll 4") for (int64_t b = 0; b < blocks; b++) step[b * s.inner + i] =
            x[b * size + i];
      }
      it->loops->add(it->statistic, &row, step, width, repeat * run + r);
    }
  }
  it->loops->put(it->statistic, &row, width, run * s.repeats, it->to, block * s.inner);
}

// Adds the steps from `place` up to `end`, which lie in one run from `start`. Where the task has
// all of a block's slices, `fold` steps make one row.
static void add_steps(const job *it, cs_total_row *row, int64_t start, int64_t width, int64_t fold,
                      int64_t place, int64_t end) {
  double buffer[WINDOW];
  int64_t inner = it->slices.inner, most = width < inner ? 1 : WINDOW / (fold * width) * fold;
  for (; place < end; place += most, start += most * inner) {
    int64_t steps = cs_min(most, end - place);
    const double *x = it->reader->read(it->pass, start, start + steps * width, buffer);
    for (int64_t r = 0; r < steps; r += fold)
      it->loops->add(it->statistic, row, x + r * width, cs_min(fold, steps - r) * width, place + r);
  }
}

static cs_total unfold(const job *it, const cs_total_row *row, int64_t i, int64_t width,
                       int64_t fold) {
  cs_reduction kind = cs_reduction_of(it->statistic);
  cs_total total = cs_total_at(row, i);
  for (int64_t k = 1; k < fold; k++) {
    cs_total next = cs_total_at(row, k * width + i);
    if (kind == CS_PLACE) next.second += cs_place_sign(it->statistic) * (double)k;
    total = cs_total_merge(kind, total, next);
  }
  return total;
}

static void take_tile(const job *it, int64_t task) {
  cs_slices s = it->slices;
  int64_t part = task % it->parts, tile = task / it->parts, block = tile / it->tiles, run;
  int64_t left = tile % it->tiles * CS_ROW_TOTALS, width = cs_min(CS_ROW_TOTALS, s.inner - left);
  int64_t start = locate(s, block, &run) + left, slice = block * s.inner + left;
  int64_t length = run * s.repeats, piece = cs_ceil_div(length, it->parts);
  int64_t fold = cs_min(CS_ROW_TOTALS / s.inner, cs_min(run, piece) / 16);
  fold = fold >= 8 ? cs_min(fold / 8 * 8, 64) : cs_max(fold, 1);

  cs_total_row row;
  it->loops->clear(it->statistic, &row, fold * width);
  for (int64_t place = part * piece, end = cs_min(length, place + piece); place < end;) {
    int64_t repeat = place / run, stop = cs_min(end, (repeat + 1) * run);
    int64_t offset = (place + repeat * run * (s.middle - 1)) * s.inner;
    add_steps(it, &row, start + offset, width, fold, place, stop);
    place = stop;
  }
  if (fold == 1 && it->parts == 1) {
    it->loops->put(it->statistic, &row, width, length, it->to, slice);
    return;
  }
  for (int64_t i = 0; i < width; i++) {
    cs_total total = unfold(it, &row, i, width, fold);
    if (it->parts > 1)
      it->partial[(slice + i) * it->parts + part] = total;
    else
      cs_put_result(it->statistic, it->to, slice + i, total, length - total.missing);
  }
}

static void merge_parts(const job *it) {
  int64_t count = cs_slice_count(it->slices);
  CS_OMP(parallel for num_threads(cs_threads_for(count * it->parts, GRAIN)))
  for (int64_t slice = 0; slice < count; slice++) {
    const cs_total *parts = it->partial + slice * it->parts;
    cs_total total = parts[0];
    for (int64_t i = 1; i < it->parts; i++)
      total = cs_total_merge(cs_reduction_of(it->statistic), total, parts[i]);
    int64_t run;
    locate(it->slices, slice / it->slices.inner, &run);
    cs_put_result(it->statistic, it->to, slice, total, run * it->slices.repeats - total.missing);
  }
}

// Gives the number of tasks.
static int64_t plan(job *it) {
  cs_slices s = it->slices;
  int64_t size = s.inner * s.run, length = s.run * s.repeats;
  it->blocks = it->tiles = it->parts = 1;
  if (!s.ends && size > 0 && size <= SHORT_BLOCK && s.middle > 1 && size * s.repeats < TASK_SIZE) {
    it->blocks = cs_min(WINDOW / size, cs_min(CS_ROW_TOTALS / s.inner, MOST_BLOCKS));
    return cs_ceil_div(s.middle, it->blocks) * s.outer;
  }
  it->tiles = cs_ceil_div(s.inner, CS_ROW_TOTALS);
  int64_t tasks = it->tiles * s.middle * s.outer;
  int64_t most = length * cs_min(s.inner, CS_ROW_TOTALS) / TASK_SIZE;
  it->parts = cs_max(1, cs_min(most, BUSY_TASKS / tasks));
  return tasks * it->parts;
}

static cs_status reduce(cs_device *device, const cs_pass *pass, cs_slices slices,
                        cs_statistic statistic, cs_results to) {
  job it = {.pass = pass,
            .reader = CS_PICK(cs_pass_span, pass->type),
            .loops = CS_PICK(cs_slice_rows, CS_F64),
            .slices = slices,
            .statistic = statistic,
            .to = to};
  int64_t tasks = plan(&it);
  if (it.parts > 1) {
    cs_array memory;
    CS_TRY(cs_host_scratch(CS_U8, sizeof(cs_total), cs_slice_count(slices) * it.parts, &memory));
    it.partial = memory.data.raw;
  }
  int64_t cost = pass->length * (cs_expression_cost(&pass->expression) + 1);
  int threads = cs_threads_beside_blas(cs_threads_for(cost, GRAIN),
                                       pass->length + cost / CS_COST_PER_NANOSECOND);
  int64_t at_once = cs_max(threads, tasks / (1 + pass->length / cs_pass_slice(device, pass)));
  for (int64_t first = 0; first < tasks; first += at_once) {
    if (first > 0) CS_TRY(cs_poll());
    CS_SHARE(i, cs_min(at_once, tasks - first), threads, static,
             (it.blocks > 1 ? take_short_blocks : take_tile)(&it, first + i));
  }
  if (it.parts > 1) merge_parts(&it);
  return CS_OK;
}

const cs_slices_ops cs_cpu_slices = {reduce};
