// Feeds the interpreter a run of elements at a time, converting and recycling what needs it.
#include "cpu/pass.h"

#include "cpu/expression.h"
#include "maths/elementwise.h"

// In reals: the longest run; the longest with views, whose copies should stay in the first-level
// cache; and the room that the inputs' copies share.
enum { RUN = 2048, RUN_OF_VIEWS = 512, INPUT_ROOM = 8192 };

// In bytes: how far ahead memory is fetched, and the least array that is worth it.
enum { LEAD = 4096, LEAST_STREAM = 256 << 10 };

typedef int32_t integers __attribute__((vector_size(4 * LANES)));

CS_INLINE real element(cs_array x, int64_t i) {
  if (x.type == CS_I32) return (real)cs_double_of_integer(x.data.i32[i]);
  return x.type == CS_F32 ? (real)x.data.f32[i] : (real)x.data.f64[i];
}

CS_INLINE bool holds_reals(cs_array x) { return x.type == (CS_BITS == 32 ? CS_F32 : CS_F64); }

static void convert(real *to, cs_array from, int64_t count) {
  int64_t i = 0;
  if (holds_reals(from)) {
    memcpy(to, from.data.raw, (size_t)count * sizeof *to);
  } else if (from.type == CS_I32) {
    for (; i + LANES <= count; i += LANES) {
      integers x;
      memcpy(&x, from.data.i32 + i, sizeof x);
      lanes_mask na = __builtin_convertvector(x == CS_NA_INTEGER, lanes_mask);
      lanes_store(to + i, lanes_select(na, cs_missing(), __builtin_convertvector(x, lanes)));
    }
    for (; i < count; i++) to[i] = element(from, i);
  } else if (from.type == CS_F32) {
    CS_OMP(simd)
    for (int64_t k = 0; k < count; k++) to[k] = (real)from.data.f32[k];
  } else {
    CS_OMP(simd)
    for (int64_t k = 0; k < count; k++) to[k] = (real)from.data.f64[k];
  }
}

static void fill(real *to, real x, int64_t count) {
  CS_OMP(simd)
  for (int64_t i = 0; i < count; i++) to[i] = x;
}

static void read_strided(real *to, cs_array x, int64_t at, int64_t stride, int64_t count) {
  if (stride == 1) {
    convert(to, cs_rows(x, at, count), count);
  } else if (stride == 0) {
    fill(to, element(x, at), count);
  } else if (holds_reals(x)) {
    const real *from = (const real *)x.data.raw + at;
    for (int64_t i = 0; i < count; i++) to[i] = from[i * stride];
  } else {
    for (int64_t i = 0; i < count; i++) to[i] = element(x, at + i * stride);
  }
}

// The offset of the line along the first axis that has these steps on the others, or -1 if it is
// all fill.
static int64_t line_at(const cs_view *view, const int64_t *steps) {
  int64_t offset = view->origin;
  for (int k = 1; k < view->rank; k++) {
    int64_t place = cs_fold(steps[k] + view->axes[k].shift, view->axes[k].count, view->boundary);
    if (place < 0) return -1;
    offset += place * view->axes[k].stride;
  }
  return offset;
}

// `count` elements of a line from `place` on, which may begin before it and end after it.
static void read_line(real *to, const cs_pass_input *input, int64_t line, int64_t place,
                      int64_t count) {
  const cs_view *view = &input->view;
  cs_view_axis axis = view->axes[0];
  for (int64_t end = place + count, n; place < end; place += n, to += n) {
    int64_t folded = cs_fold(place, axis.count, view->boundary);
    n = place >= 0 && place < axis.count ? cs_min(end, axis.count) - place : 1;
    if (folded < 0)
      *to = (real)view->fill;
    else
      read_strided(to, input->array, line + folded * axis.stride, axis.stride, n);
  }
}

static cs_pointer read_view(const cs_pass_input *input, int64_t first, int64_t count,
                            real *buffer) {
  const cs_view *view = &input->view;
  cs_view_axis axis = view->axes[0];
  int64_t steps[CS_MAX_VIEW_AXES] = {0};
  for (int k = 0; k < view->rank; first /= view->axes[k++].count)
    steps[k] = first % view->axes[k].count;
  // While each line goes on where the last ended, they are read in place from `start`.
  bool is_in_place = axis.stride == 1 && holds_reals(input->array);
  int64_t start = 0;
  for (int64_t done = 0, n; done < count; done += n, steps[0] = 0) {
    int64_t line = line_at(view, steps), place = steps[0] + axis.shift;
    n = cs_min(count - done, axis.count - steps[0]);
    if (done == 0) start = line + place;
    bool is_inner = line >= 0 && place >= 0 && place + n <= axis.count;
    if (is_in_place && !(is_inner && line + place == start + done)) {
      if (done > 0) convert(buffer, cs_rows(input->array, start, done), done);
      is_in_place = false;
    }
    if (line < 0)
      fill(buffer + done, (real)view->fill, n);
    else if (!is_in_place)
      read_line(buffer + done, input, line, place, n);
    for (int k = 1; k < view->rank && ++steps[k] == view->axes[k].count; k++) steps[k] = 0;
  }
  return is_in_place ? cs_rows(input->array, start, count).data : (cs_pointer){buffer};
}

// Are its lines short runs of neighbours that lie apart, as the channels of every other pixel do?
static bool has_short_lines(const cs_pass_input *input) {
  const cs_view_axis *axes = input->view.axes;
  return input->view.rank > 1 && holds_reals(input->array) && axes[0].stride == 1 &&
         axes[0].shift == 0 && axes[0].count <= 256 && axes[1].stride != axes[0].count;
}

CS_INLINE void copy_short(real *to, const real *from, int64_t count) {
  if (count < LANES) {
    memcpy(to, from, (size_t)count * sizeof *to);
    return;
  }
  for (int64_t i = 0; i + LANES < count; i += LANES) lanes_store(to + i, lanes_load(from + i));
  lanes_store(to + count - LANES, lanes_load(from + count - LANES));
}

// Finding a line costs more than copying it, so this steps from one to the next. It also fetches
// later lines, since the processor does not look ahead across the gaps.
static cs_pointer read_short_lines(const cs_pass_input *input, int64_t first, int64_t count,
                                   real *buffer) {
  enum { LINES_AHEAD = 32, CACHE_LINE = 64 };
  const cs_view *view = &input->view;
  int64_t length = view->axes[0].count, steps[CS_MAX_VIEW_AXES] = {0}, line = -1;
  cs_view_axis next = view->axes[1];
  int64_t size = sizeof(real), ahead = LINES_AHEAD * next.stride * size;
  for (int k = 0; k < view->rank; first /= view->axes[k++].count)
    steps[k] = first % view->axes[k].count;
  for (int64_t done = 0, n; done < count; done += n, steps[0] = 0) {
    int64_t place = steps[1] + next.shift;
    bool follows = line >= 0 && steps[1] > 0 && place > 0 && place < next.count;
    line = follows ? line + next.stride : line_at(view, steps);
    n = cs_min(count - done, length - steps[0]);
    if (line < 0) {
      fill(buffer + done, (real)view->fill, n);
    } else {
      const real *from = (const real *)input->array.data.raw + line + steps[0];
      for (int64_t at = 0; at < n * size; at += CACHE_LINE) cs_prefetch(from, ahead + at);
      copy_short(buffer + done, from, n);
    }
    for (int k = 1; k < view->rank && ++steps[k] == view->axes[k].count; k++) steps[k] = 0;
  }
  return (cs_pointer){buffer};
}

static cs_pointer look_up(const cs_pass_input *input, int64_t first, int64_t count, real *buffer) {
  cs_array table = input->array, index = cs_rows(input->index, first, count);
  real missing = (real)cs_na_real();
  if (index.type == CS_I32 && holds_reals(table)) {
    const real *from = table.data.raw;
    for (int64_t i = 0; i < count; i++) {
      uint64_t place = (uint64_t)((int64_t)index.data.i32[i] - 1);
      buffer[i] = place < (uint64_t)table.rows ? from[place] : missing;
    }
    return (cs_pointer){buffer};
  }
  for (int64_t i = 0; i < count; i++) {
    double place = index.type == CS_I32   ? index.data.i32[i]
                   : index.type == CS_F32 ? (double)index.data.f32[i]
                                          : index.data.f64[i];
    bool found = place >= 1 && place < (double)table.rows + 1;
    buffer[i] = found ? element(table, (int64_t)place - 1) : missing;
  }
  return (cs_pointer){buffer};
}

// An input's values for a run: its own memory if that will do, else `buffer`.
static cs_pointer gather(const cs_pass_input *input, int64_t first, int64_t count, real *buffer) {
  if (input->index.data.raw) return look_up(input, first, count, buffer);
  if (has_short_lines(input)) return read_short_lines(input, first, count, buffer);
  if (input->view.rank > 0) return read_view(input, first, count, buffer);
  cs_array x = input->array;
  if (input->each == 1 && first + count <= x.rows && holds_reals(x))
    return cs_rows(x, first, count).data;
  int64_t each = input->each, at = first / each % x.rows, repeats = each - first % each;
  if (each == 1 && at + count <= x.rows && holds_reals(x)) return cs_rows(x, at, count).data;
  for (int64_t done = 0, n; done < count; done += n, repeats = each) {
    n = cs_min(count - done, each == 1 ? x.rows - at : repeats);
    if (each == 1)
      convert(buffer + done, cs_rows(x, at, n), n);
    else
      fill(buffer + done, element(x, at), n);
    at = each == 1 || at + 1 == x.rows ? 0 : at + 1;
  }
  return (cs_pointer){buffer};
}

// How a pass is fed. The streams of `hints` are where its arrays would have element 0.
typedef struct {
  const cs_pass *pass;
  int64_t run;
  cs_run_hints hints;
  real singles[CS_MAX_PASS_INPUTS];
} feeder;

// Neighbours share a stream, as the shifts of a stencil do along a column.
static void add_stream(cs_run_hints *hints, cs_array x, int64_t offset) {
  if (!holds_reals(x) || cs_bytes(x) < LEAST_STREAM) return;
  const char *stream = (const char *)x.data.raw + (offset * (int64_t)sizeof(real) + LEAD);
  for (int k = 0; k < hints->stream_count; k++)
    if (llabs((intptr_t)stream - (intptr_t)hints->streams[k]) < LEAD / 2) return;
  hints->streams[hints->stream_count++] = stream;
}

// An input is a stream if, away from its boundaries, its elements follow each other in memory.
static void add_input_stream(cs_run_hints *hints, const cs_pass *pass, int i) {
  const cs_view *view = &pass->inputs[i].view;
  int64_t offset = view->rank > 0 ? view->origin : 0, packed = 1;
  for (int k = 0; k < view->rank; packed *= view->axes[k++].count) {
    if (view->axes[k].stride != packed) return;
    offset += view->axes[k].shift * packed;
  }
  if (view->rank > 0 || cs_access_of(pass, i) == CS_ACCESS_DIRECT)
    add_stream(hints, pass->inputs[i].array, offset);
}

static void start_feeder(feeder *feed, const cs_pass *pass) {
  int buffers = 0;
  feed->pass = pass;
  feed->run = RUN;
  feed->hints.singles = 0;
  feed->hints.stream_count = 0;
  for (int i = 0; i < pass->expression.input_count; i++) {
    if (cs_access_of(pass, i) == CS_ACCESS_SINGLE) {
      feed->hints.singles |= 1u << i;
      feed->singles[i] = element(pass->inputs[i].array, 0);
    } else {
      buffers++;
      if (pass->inputs[i].view.rank > 0) feed->run = RUN_OF_VIEWS;
      add_input_stream(&feed->hints, pass, i);
    }
  }
  // A power of two leaves the interpreter no short block.
  while (feed->run * buffers > INPUT_ROOM) feed->run /= 2;
}

static void evaluate_run(feeder *feed, int64_t first, int64_t count, const cs_pointer *out) {
  _Alignas(64) real buffers[INPUT_ROOM];
  const cs_pass *pass = feed->pass;
  cs_pointer in[CS_MAX_PASS_INPUTS];
  real *buffer = buffers;
  for (int i = 0; i < pass->expression.input_count; i++) {
    in[i].raw = &feed->singles[i];
    if (feed->hints.singles >> i & 1) continue;
    in[i] = gather(&pass->inputs[i], first, count, buffer);
    if (in[i].raw == buffer) buffer += feed->run;
  }
  cs_run_hints hints = feed->hints;
  for (int k = 0; k < hints.stream_count; k++) hints.streams[k] += first * (int64_t)sizeof(real);
  CS_VARIANT(cs_interpreter).evaluate_run(&pass->expression, in, out, count, &hints);
}

static void narrow(cs_array to, const real *from) {
  int64_t i = 0;
  for (; to.type == CS_I32 && i + LANES <= to.rows; i += LANES) {
    lanes x = lanes_load(from + i);
    integers whole =
        __builtin_convertvector(lanes_select(x != x, lanes_of(CS_NA_INTEGER), x), integers);
    memcpy(to.data.i32 + i, &whole, sizeof whole);
  }
  if (to.type == CS_I32) {
    for (; i < to.rows; i++) to.data.i32[i] = cs_integer_of_double(from[i]);
  } else if (to.type == CS_F32) {
    CS_OMP(simd)
    for (int64_t k = 0; k < to.rows; k++) to.data.f32[k] = (float)from[k];
  } else {
    CS_OMP(simd)
    for (int64_t k = 0; k < to.rows; k++) to.data.f64[k] = from[k];
  }
}

static void store(const cs_pass *pass, int64_t first, int64_t end, const cs_array *to) {
  _Alignas(64) real results[CS_MAX_PASS_OUTPUTS][RUN];
  cs_pointer out[CS_MAX_PASS_OUTPUTS];
  feeder feed;
  start_feeder(&feed, pass);
  for (int k = 0; k < pass->expression.output_count; k++) add_stream(&feed.hints, to[k], 0);
  for (; first < end; first += feed.run) {
    int64_t count = cs_min(feed.run, end - first);
    for (int k = 0; k < pass->expression.output_count; k++)
      out[k] = holds_reals(to[k]) ? cs_rows(to[k], first, count).data : (cs_pointer){results[k]};
    evaluate_run(&feed, first, count, out);
    for (int k = 0; k < pass->expression.output_count; k++)
      if (!holds_reals(to[k])) narrow(cs_rows(to[k], first, count), results[k]);
  }
}

static const double *read_doubles(const cs_pass *pass, int64_t first, int64_t end, double *buffer) {
  const cs_expression *f = &pass->expression;
  if (f->node_count == 1 && f->input_count == 1 && cs_access_of(pass, 0) == CS_ACCESS_DIRECT &&
      pass->type == CS_F64 && pass->inputs[0].array.type == CS_F64)
    return pass->inputs[0].array.data.f64 + first;
  _Alignas(64) real results[RUN];
  feeder feed;
  start_feeder(&feed, pass);
  for (int64_t at = first; at < end; at += feed.run) {
    cs_array part = cs_host_array(buffer + (at - first), CS_F64, cs_min(feed.run, end - at), 1);
    evaluate_run(&feed, at, part.rows, CS_BITS == 64 ? &part.data : &(cs_pointer){results});
    if (CS_BITS != 64) narrow(part, results);
  }
  return buffer;
}

static cs_total total_by_element(const real *x, int64_t count, cs_reduction kind) {
  cs_total total = cs_total_empty(kind);
  for (int64_t i = 0; i < count; i++) total = cs_total_merge(kind, total, cs_total_of(kind, x[i]));
  return total;
}

// Takes the exponent out only when the running product nears the end of double's range.
static cs_total product(const real *x, int64_t count) {
  cs_total total = cs_total_empty(CS_PRODUCT);
  for (int64_t i = 0; i < count; i++) {
    double next = total.first * x[i];
    if (fabs(next) > 0x1p-500 && fabs(next) < 0x1p500)
      total.first = next;
    else
      total = cs_total_merge(CS_PRODUCT, total, cs_total_of(CS_PRODUCT, x[i]));
  }
  return total;
}

// A sum or a range of whole vectors, with a cs_total in each lane.
static cs_total total_by_lane(const real *x, int64_t count, cs_reduction kind) {
  cs_total total = cs_total_empty(kind);
  lanes first = lanes_of((real)total.first), second = lanes_of((real)total.second);
  lanes_mask missing = {0};
  for (int64_t i = 0; i < count; i += LANES) {
    lanes value = lanes_load(x + i);
    missing -= value != value;
    if (kind == CS_RANGE) {
      first = lanes_min(value, first);
      second = lanes_max(value, second);
    } else {
      value = lanes_select(value != value, lanes_of(0), value);
      lanes sum = first + value, from_value = sum - first;
      second += (first - (sum - from_value)) + (value - from_value);
      first = sum;
    }
  }
  for (int i = 0; i < LANES; i++)
    total = cs_total_merge(kind, total, (cs_total){first[i], second[i], missing[i], 0});
  for (int64_t i = 0; total.missing && !total.has_na && i < count; i++)
    total.has_na = cs_is_na_real(x[i]);
  // Singles can overflow where the total, a double, does not.
  bool overflow = CS_BITS == 32 && kind == CS_SUM && !isfinite(total.first);
  return overflow ? total_by_element(x, count, kind) : total;
}

static cs_total reduce(const cs_pass *pass, int64_t first, int64_t end, cs_reduction kind) {
  _Alignas(64) real results[RUN];
  cs_total total = cs_total_empty(kind);
  feeder feed;
  start_feeder(&feed, pass);
  for (; first < end; first += feed.run) {
    int64_t count = cs_min(feed.run, end - first), whole = count - count % LANES;
    evaluate_run(&feed, first, count, &(cs_pointer){results});
    cs_total head =
        kind == CS_PRODUCT ? product(results, whole) : total_by_lane(results, whole, kind);
    total = cs_total_merge(kind, total, head);
    total = cs_total_merge(kind, total, total_by_element(results + whole, count - whole, kind));
  }
  return total;
}

const cs_pass_loops CS_VARIANT(cs_pass_span) = {store, reduce, read_doubles};
