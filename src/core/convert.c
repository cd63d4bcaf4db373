#include "core/convert.h"

#include "core/threads.h"

enum { BLOCK = 1024, ELEMENTS_PER_THREAD = 32768, LEAST_TEAM = 32, TASKS_PER_THREAD = 8 };

#define EACH(statement)                                                                            \
  CS_OMP(simd)                                                                                     \
  for (int64_t i = 0; i < count; i++) {                                                            \
    statement;                                                                                     \
  }                                                                                                \
  break

const double *cs_widen(cs_array column, int64_t count, double *buffer) {
  cs_pointer from = column.data;
  switch (column.type) {
  case CS_F64:
    return from.f64;
  case CS_F32:
    EACH(buffer[i] = from.f32[i]);
  case CS_I32: {
    // Two passes, because the first alone is vectorised and NA is rare.
    int32_t missing = 0;
    CS_OMP(simd reduction(| : missing))
    for (int64_t i = 0; i < count; i++) {
      buffer[i] = from.i32[i];
      missing |= from.i32[i] == CS_NA_INTEGER;
    }
    for (int64_t i = 0; missing && i < count; i++) buffer[i] = cs_double_of_integer(from.i32[i]);
    break;
  }
  case CS_I64:
    EACH(buffer[i] = (double)from.i64[i]);
  case CS_U16:
    EACH(buffer[i] = from.u16[i]);
  case CS_U8:
    EACH(buffer[i] = from.u8[i]);
  }
  return buffer;
}

static void narrow(cs_array column, int64_t count, const double *from, double shift) {
  cs_pointer to = column.data;
  switch (column.type) {
  case CS_F64:
    EACH(to.f64[i] = from[i] - shift);
  case CS_F32:
    EACH(to.f32[i] = (float)(from[i] - shift));
  case CS_I32:
    EACH(to.i32[i] = cs_integer_of_double(from[i] - shift));
  case CS_I64:
    EACH(to.i64[i] = (int64_t)(from[i] - shift));
  case CS_U16:
    EACH(to.u16[i] = (uint16_t)(from[i] - shift));
  case CS_U8:
    EACH(to.u8[i] = (uint8_t)(from[i] - shift));
  }
}

static void convert_run(cs_array to, cs_array from, int64_t count, double shift) {
  if (to.type == from.type && shift == 0) {
    memcpy(to.data.raw, from.data.raw, (size_t)(count * cs_type_size(to.type)));
    return;
  }
  double buffer[BLOCK];
  for (int64_t first = 0; first < count; first += BLOCK) {
    int64_t n = cs_min(BLOCK, count - first);
    narrow(cs_rows(to, first, n), n, cs_widen(cs_rows(from, first, n), n, buffer), shift);
  }
}

static void convert_range(cs_array to, int64_t to_at, cs_array from, int64_t from_at, int64_t count,
                          const double *centre) {
  while (count > 0) {
    int64_t to_row = to_at % to.rows, from_row = from_at % from.rows, col = from_at / from.rows;
    int64_t run = cs_min(count, cs_min(to.rows - to_row, from.rows - from_row));
    convert_run(cs_block(to, to_row, to_at / to.rows, run, 1),
                cs_block(from, from_row, col, run, 1), run, centre ? centre[col] : 0);
    to_at += run;
    from_at += run;
    count -= run;
  }
}

// Every slot of a transfer gets the same team, if it gets one. OpenMP ends the threads that a
// smaller team leaves out, and starting them again can take longer than a slot.
static int team_for(int64_t count) {
  int64_t worthwhile = count / ELEMENTS_PER_THREAD;
  return worthwhile < 4 ? 1 : (int)cs_min(cs_threads(), cs_max(worthwhile, LEAST_TEAM));
}

void cs_convert(cs_array to, int64_t to_first, cs_array from, int64_t from_first, int64_t count,
                const double *centre) {
  if (cs_is_packed(to)) to = cs_reshape(to, cs_length(to), 1);
  if (cs_is_packed(from) && !centre) from = cs_reshape(from, cs_length(from), 1);
  int threads = team_for(count);
  if (threads == 1) {
    convert_range(to, to_first, from, from_first, count, centre);
    return;
  }
  // Several tasks each make up for a thread that is held up, as on a shared machine.
  int64_t task = cs_round_up(count / threads / TASKS_PER_THREAD, 64);
  CS_OMP(parallel for schedule(dynamic) num_threads(threads))
  for (int64_t first = 0; first < count; first += task)
    convert_range(to, to_first + first, from, from_first + first, cs_min(task, count - first),
                  centre);
}
