// Feeds the interpreter a run of elements at a time, converting and recycling what needs it.
#include "cpu/pass.h"

#include "cpu/expression.h"
#include "cudastat/elementwise.h"

// In reals: the longest run, and the room that the inputs' copies share.
enum { RUN = 2048, INPUT_ROOM = 8192 };

typedef int32_t integers __attribute__((vector_size(4 * LANES)));

CS_INLINE real element(cs_array x, int64_t i) {
  if (x.type == CS_I32) return (real)cs_double_of_integer(x.data.i32[i]);
  return x.type == CS_F32 ? (real)x.data.f32[i] : (real)x.data.f64[i];
}

static void convert(real *to, cs_array from, int64_t count) {
  int64_t i = 0;
  if (from.type == CS_I32) {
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

// An input's values for a run: its own memory if that will do, else `buffer`.
static cs_pointer gather(cs_pass_input input, int64_t first, int64_t count, real *buffer) {
  cs_array x = input.array;
  int64_t each = x.rows == 1 ? first + count : input.each;
  int64_t at = first / each % x.rows, repeats = each - first % each;
  if (each == 1 && at + count <= x.rows && x.type == (CS_BITS == 32 ? CS_F32 : CS_F64))
    return cs_rows(x, at, count).data;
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

static int64_t run_length(const cs_pass *pass) {
  return cs_min(RUN, INPUT_ROOM / cs_max(1, pass->expression.input_count) / 64 * 64);
}

static void evaluate_run(const cs_pass *pass, int64_t first, int64_t count, cs_pointer out) {
  _Alignas(64) real buffers[INPUT_ROOM];
  cs_pointer in[CS_MAX_PASS_INPUTS];
  for (int i = 0; i < pass->expression.input_count; i++)
    in[i] = gather(pass->inputs[i], first, count, buffers + i * run_length(pass));
  CS_VARIANT(cs_interpreter).evaluate(&pass->expression, in, &out, count);
}

static void narrow(cs_array to, const real *from) {
  int64_t i = 0;
  for (; to.type == CS_I32 && i + LANES <= to.rows; i += LANES) {
    lanes x = lanes_load(from + i);
    integers whole =
        __builtin_convertvector(lanes_select(x != x, lanes_of(CS_NA_INTEGER), x), integers);
    memcpy(to.data.i32 + i, &whole, sizeof whole);
  }
  for (; i < to.rows; i++) {
    if (to.type == CS_I32)
      to.data.i32[i] = cs_integer_of_double(from[i]);
    else if (to.type == CS_F32)
      to.data.f32[i] = (float)from[i];
    else
      to.data.f64[i] = from[i];
  }
}

static void store(const cs_pass *pass, int64_t first, int64_t end, cs_array to) {
  _Alignas(64) real results[RUN];
  for (int64_t run = run_length(pass); first < end; first += run) {
    cs_array part = cs_rows(to, first, cs_min(run, end - first));
    evaluate_run(pass, first, part.rows, to.type == pass->type ? part.data : (cs_pointer){results});
    if (to.type != pass->type) narrow(part, results);
  }
}

static const double *read_doubles(const cs_pass *pass, int64_t first, int64_t end, double *buffer) {
  const cs_expression *f = &pass->expression;
  if (f->node_count == 1 && f->input_count == 1 && cs_access_of(pass, 0) == CS_ACCESS_DIRECT &&
      pass->type == CS_F64 && pass->inputs[0].array.type == CS_F64)
    return pass->inputs[0].array.data.f64 + first;
  _Alignas(64) real results[RUN];
  for (int64_t at = first, run = run_length(pass); at < end; at += run) {
    cs_array part = cs_host_array(buffer + (at - first), CS_F64, cs_min(run, end - at), 1);
    evaluate_run(pass, at, part.rows, CS_BITS == 64 ? part.data : (cs_pointer){results});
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
  for (int64_t run = run_length(pass); first < end; first += run) {
    int64_t count = cs_min(run, end - first), whole = count - count % LANES;
    evaluate_run(pass, first, count, (cs_pointer){results});
    cs_total head =
        kind == CS_PRODUCT ? product(results, whole) : total_by_lane(results, whole, kind);
    total = cs_total_merge(kind, total, head);
    total = cs_total_merge(kind, total, total_by_element(results + whole, count - whole, kind));
  }
  return total;
}

const cs_pass_loops CS_VARIANT(cs_pass_span) = {store, reduce, read_doubles};
