// Threads share out the rows or columns of the result. A small result is also cut into parts along
// the inner dimension, which the shape alone fixes, so no sum depends on the number of threads.
#include "cpu/thin.h"

#include "core/scope.h"
#include "core/threads.h"

enum {
  SHORT_SIDE = 256,
  LEAST_ROWS = 8,       // of the result, as lanes run down them
  LEAST_WORK = 1 << 18, // multiplications; below this, libraries use one thread
  LEAST_OWN_WORK = 1 << 12,
  GRAIN = 1 << 20,
  SMALL_RESULT = 1 << 15,
  LEAST_PART = 1024,
  MOST_PARTS = 32,
  ROW_MULTIPLE = 64, // whole tiles in any build
  ALIGNMENT = 64
};

static int64_t work_of(const cs_product *p) { return cs_length(p->c) * cs_inner_size(p); }

bool cs_is_thin(const cs_product *p) {
  if (cs_simd() == CS_SIMD_BASELINE) return false;
  if (p->alpha != 1 || (p->beta != 0 && p->beta != 1)) return false;
  int64_t shortest = cs_min(cs_inner_size(p), cs_min(p->c.rows, p->c.cols));
  return shortest <= SHORT_SIDE && p->c.rows >= LEAST_ROWS && p->c.cols > 1 &&
         work_of(p) >= LEAST_WORK;
}

static bool is_by_dots(const cs_product *p) {
  bool is_slim = p->c.rows < LEAST_ROWS || p->c.cols == 1;
  return is_slim && p->transpose_a && !p->transpose_b;
}

bool cs_suits_tiles(const cs_product *p) {
  if ((p->beta != 0 && p->beta != 1) || work_of(p) < LEAST_OWN_WORK) return false;
  return is_by_dots(p) || (p->c.rows >= LEAST_ROWS && p->c.cols > 1);
}

// Share `index` of `shares`, each of whole multiples. It gives its size, which may be 0.
static int64_t share_of(int64_t size, int64_t multiple, int64_t index, int64_t shares,
                        int64_t *first) {
  int64_t units = cs_ceil_div(size, multiple);
  *first = cs_min(size, units * index / shares * multiple);
  return cs_min(size, units * (index + 1) / shares * multiple) - *first;
}

static cs_product inner_part(cs_product p, int64_t part, int64_t parts) {
  int64_t first, count = share_of(cs_inner_size(&p), 1, part, parts, &first);
  p.a = cs_rows_of(p.a, !p.transpose_a, first, count);
  p.b = cs_rows_of(p.b, p.transpose_b, first, count);
  return p;
}

static cs_product outer_piece(cs_product p, int64_t piece, int64_t pieces) {
  int64_t first, count, row_multiple = is_by_dots(&p) ? 1 : ROW_MULTIPLE;
  if (p.c.rows >= p.c.cols && p.c.rows > row_multiple) {
    count = share_of(p.c.rows, row_multiple, piece, pieces, &first);
    p.a = cs_rows_of(p.a, p.transpose_a, first, count);
    p.c = cs_rows(p.c, first, count);
  } else {
    count = share_of(p.c.cols, CS_THIN_TILE_COLUMNS, piece, pieces, &first);
    p.b = cs_rows_of(p.b, !p.transpose_b, first, count);
    p.c = cs_cols(p.c, first, count);
  }
  return p;
}

// Adds the columns of `partial`, each a packed matrix like `c`, to `c`.
#define ADD_PARTS(member)                                                                          \
  for (int64_t part = 0; part < partial.cols; part++) {                                            \
    CS_OMP(simd)                                                                                   \
    for (int64_t i = 0; i < c.rows; i++)                                                           \
      c.data.member[i + j * c.stride] +=                                                           \
          partial.data.member[i + j * c.rows + part * partial.rows];                               \
  }

static void add_parts(cs_array c, cs_array partial) {
  CS_OMP(parallel for num_threads(cs_threads_for(cs_length(partial), 1 << 16)))
  for (int64_t j = 0; j < c.cols; j++) {
    if (c.type == CS_F64) {
      ADD_PARTS(f64)
    } else {
      ADD_PARTS(f32)
    }
  }
}

// One of the `pieces` of one inner part. Parts after the first go to the columns of `partial`.
static void run_task(const cs_product *p, int64_t task, int64_t pieces, cs_array partial,
                     cs_pointer room) {
  const cs_thin_loops *loops = CS_PICK(cs_thin, p->c.type);
  int64_t part = task / pieces;
  cs_product own = inner_part(*p, part, 1 + partial.cols);
  if (part > 0) {
    own.c = cs_reshape(cs_cols(partial, part - 1, 1), p->c.rows, p->c.cols);
    own.beta = 0;
  }
  own = outer_piece(own, task % pieces, pieces);
  room.u8 += -(uintptr_t)room.raw % ALIGNMENT;
  if (cs_length(own.c) == 0) return;
  if (is_by_dots(p))
    loops->multiply_columns(&own);
  else
    loops->multiply(&own, room);
}

cs_status cs_thin_product(const cs_product *p) {
  int64_t parts = 1, size = cs_length(p->c);
  int64_t small = is_by_dots(p) ? MOST_PARTS : SMALL_RESULT;
  while (size <= small && parts < MOST_PARTS && cs_inner_size(p) >= 2 * parts * LEAST_PART)
    parts *= 2;
  int threads = cs_threads_for(work_of(p), is_by_dots(p) ? GRAIN / 8 : GRAIN);
  threads = cs_threads_beside_blas(threads, work_of(p) / 12);
  int64_t pieces = cs_ceil_div(threads, parts);

  cs_scope scope = cs_scope_open();
  cs_array rooms, partial = {0};
  CS_TRY(cs_host_scratch(p->c.type, CS_THIN_ROWS * CS_THIN_DEPTH + ALIGNMENT, threads, &rooms));
  if (parts > 1) CS_TRY(cs_host_scratch(p->c.type, size, parts - 1, &partial));
  CS_SHARE(task, parts * pieces, threads, dynamic,
           run_task(p, task, pieces, partial,
                    cs_cols(rooms, threads > 1 ? cs_thread_index() : 0, 1).data));
  if (parts > 1) add_parts(p->c, partial);
  cs_scope_close(scope);
  return CS_OK;
}
