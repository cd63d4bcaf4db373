#include "cpu/blas.h"

#include "core/blas.h"
#include "core/scope.h"
#include "core/threads.h"
#include "cpu/tall.h"
#include "cpu/thin.h"

#include <R_ext/BLAS.h>

#ifdef CS_HAVE_SINGLE_BLAS
// R's headers declare double precision only.
void F77_NAME(sgemm)(const char *, const char *, const int *, const int *, const int *,
                     const float *, const float *, const int *, const float *, const int *,
                     const float *, float *, const int *FCLEN FCLEN);
void F77_NAME(sgemv)(const char *, const int *, const int *, const float *, const float *,
                     const int *, const float *, const int *, const float *, float *,
                     const int *FCLEN);
void F77_NAME(ssyrk)(const char *, const char *, const int *, const int *, const float *,
                     const float *, const int *, const float *, float *, const int *FCLEN FCLEN);
void F77_NAME(strsm)(const char *, const char *, const char *, const char *, const int *,
                     const int *, const float *, const float *, const int *, float *,
                     const int *FCLEN FCLEN FCLEN FCLEN);

// Calls the routine for the type of `x`.
#define BLAS(x, name, ...)                                                                         \
  ((x).type == CS_F64 ? F77_CALL(d##name)(__VA_ARGS__) : F77_CALL(s##name)(__VA_ARGS__))
static bool needs_widening(cs_array x) { return (void)x, false; }
#else
#define BLAS(x, name, ...) F77_CALL(d##name)(__VA_ARGS__)
static bool needs_widening(cs_array x) { return x.type == CS_F32; }
#endif

#define SCALAR(x, value)                                                                           \
  ((x).type == CS_F64 ? (const void *)&(double){value} : (const void *)&(float){(float)(value)})
#define INT(value) (&(int){(int)(value)})
#define MATRIX(x) (x).data.raw, INT((x).stride)

static const char *op(bool transpose) { return transpose ? "T" : "N"; }

static cs_status operand(cs_device *device, cs_array x, cs_array *usable) {
  *usable = x;
  return needs_widening(x) ? cs_as_double(device, x, usable) : CS_OK;
}

// The reference BLAS is 10 to 20 times slower than the engine's own tiles.
static int64_t largest_triangle(void) { return cs_has_tuned_blas ? INT32_MAX : 16; }

// In operations, of which reading a number from memory takes as long as about 30.
static double work_of(int64_t sums, int64_t terms, int64_t read) {
  return 2.0 * (double)sums * (double)terms + 30.0 * (double)read;
}

static cs_status gemm(cs_device *device, const cs_product *p) {
  if (!cs_has_tuned_blas && cs_suits_tiles(p)) return cs_thin_product(p);
  cs_scope scope = cs_scope_open();
  cs_array a, b, c;
  CS_TRY(operand(device, p->a, &a));
  CS_TRY(operand(device, p->b, &b));
  CS_TRY(operand(device, p->c, &c));
  // Some builds of gemv scale c by a zero beta, which keeps a NaN.
  if (c.cols == 1 && p->beta == 0) CS_TRY(device->ops->zero(device, c));
  int ticket = cs_begin_blas(work_of(cs_length(c), cs_inner_size(p), cs_length(a) + cs_length(b)));
  if (c.cols == 1) {
    BLAS(c, gemv, op(p->transpose_a), INT(a.rows), INT(a.cols), SCALAR(c, p->alpha), MATRIX(a),
         b.data.raw, INT(p->transpose_b ? b.stride : 1), SCALAR(c, p->beta), c.data.raw,
         INT(1) FCONE);
  } else {
    BLAS(c, gemm, op(p->transpose_a), op(p->transpose_b), INT(c.rows), INT(c.cols),
         INT(cs_inner_size(p)), SCALAR(c, p->alpha), MATRIX(a), MATRIX(b), SCALAR(c, p->beta),
         MATRIX(c) FCONE FCONE);
  }
  cs_end_blas(ticket);
  return cs_write_back_and_close(device, scope, p->c, c);
}

static cs_status gemm_among_passes(cs_device *device, const cs_product *p) {
  return cs_is_thin(p) ? cs_thin_product(p) : gemm(device, p);
}

// c = a'a. The shape alone fixes the parts and the order of their sum.
static cs_status tall_gram(cs_device *device, cs_array a, cs_array c) {
  enum { MOST_PARTS = 128, SQUARE = CS_TALL_COLUMNS * CS_TALL_COLUMNS };
  cs_scope scope = cs_scope_open();
  const cs_tall_loops *loops = CS_PICK(cs_tall, a.type);
  int64_t run = cs_round_up(cs_ceil_div(a.rows, MOST_PARTS), CS_TALL_RUN);
  cs_array parts;
  CS_TRY(cs_host_scratch(CS_F64, SQUARE, cs_ceil_div(a.rows, run), &parts));
  double *sums = parts.data.f64;
  CS_OMP_ONLY int threads =
      cs_threads_beside_blas(cs_threads_for(cs_length(a), 1 << 16), cs_length(a) * a.cols / 16);
  CS_OMP(parallel for num_threads(threads) schedule(dynamic))
  for (int64_t part = 0; part < parts.cols; part++) {
    memset(sums + part * SQUARE, 0, SQUARE * sizeof *sums);
    loops->add_gram(cs_rows(a, part * run, cs_min(run, a.rows - part * run)), sums + part * SQUARE);
  }
  for (int64_t i = SQUARE; i < cs_length(parts); i++) sums[i % SQUARE] += sums[i];
  cs_array total = cs_reshape(parts, CS_TALL_COLUMNS, CS_TALL_COLUMNS);
  CS_TRY(cs_copy(device, c, cs_block(total, 0, 0, c.rows, c.cols)));
  cs_scope_close(scope);
  return CS_OK;
}

static cs_status syrk(cs_device *device, const cs_rank_update *u) {
  bool tall = !u->outer && u->a.cols <= CS_TALL_COLUMNS && u->a.rows >= CS_TALL_RUN;
  if (tall && u->alpha == 1 && u->beta == 0) return tall_gram(device, u->a, u->c);
  // All of the square, as what lies below the diagonal may be anything.
  cs_product square = {u->a, u->a, u->c, !u->outer, u->outer, u->alpha, u->beta};
  if (!cs_has_tuned_blas && cs_suits_tiles(&square)) return cs_thin_product(&square);
  cs_scope scope = cs_scope_open();
  cs_array a, c;
  CS_TRY(operand(device, u->a, &a));
  CS_TRY(operand(device, u->c, &c));
  int ticket = cs_begin_blas(work_of(cs_length(a), c.rows, 0) / 2);
  BLAS(c, syrk, "U", op(!u->outer), INT(c.rows), INT(u->outer ? a.cols : a.rows),
       SCALAR(c, u->alpha), MATRIX(a), SCALAR(c, u->beta), MATRIX(c) FCONE FCONE);
  cs_end_blas(ticket);
  return cs_write_back_and_close(device, scope, u->c, c);
}

static cs_status trsm(cs_device *device, const cs_triangular_system *s) {
  cs_scope scope = cs_scope_open();
  cs_array a, b;
  CS_TRY(operand(device, s->a, &a));
  CS_TRY(operand(device, s->b, &b));
  // The reference BLAS has no threads of its own.
  int64_t sides = s->right ? b.rows : b.cols;
  int parts = cs_has_tuned_blas ? 1 : cs_threads_for(cs_length(b) * a.rows, 1 << 16);
  int64_t each = cs_ceil_div(sides, parts);
  int ticket = cs_begin_blas(parts > 1 ? 0 : work_of(cs_length(b), a.rows, cs_length(a)) / 2);
  CS_OMP(parallel for num_threads(parts) if (parts > 1))
  for (int64_t first = 0; first < sides; first += each) {
    cs_array x = cs_rows_of(b, !s->right, first, cs_min(each, sides - first));
    BLAS(x, trsm, s->right ? "R" : "L", s->lower ? "L" : "U", op(s->transpose), s->unit ? "U" : "N",
         INT(x.rows), INT(x.cols), SCALAR(x, 1), MATRIX(a), MATRIX(x) FCONE FCONE FCONE FCONE);
  }
  cs_end_blas(ticket);
  return cs_write_back_and_close(device, scope, s->b, b);
}

enum { TILE = 32 };

// Fills the tile of `to` at (row, col), on or above the diagonal, and its mirror image.
#define FILL_TILES(member)                                                                         \
  for (int64_t j = col; j < cs_min(col + TILE, to.cols); j++)                                      \
    for (int64_t i = row; i < cs_min(row + TILE, j + 1); i++) {                                    \
      __typeof__(*to.data.member) value = from.data.member[i * down + j * across];                 \
      to.data.member[j + i * to.stride] = form == CS_MIRROR_UPPER ? value : 0;                     \
      to.data.member[i + j * to.stride] = value;                                                   \
    }

static cs_status triangle(cs_device *device, cs_array to, cs_array from, cs_triangle_form form) {
  (void)device;
  int64_t down = form == CS_LOWER_TO_UPPER ? from.stride : 1;
  int64_t across = form == CS_LOWER_TO_UPPER ? 1 : from.stride;
  CS_OMP_ONLY int threads =
      cs_threads_beside_blas(cs_threads_for(cs_length(to), 1 << 17), cs_length(to));
  CS_OMP(parallel for num_threads(threads) schedule(dynamic))
  for (int64_t col = 0; col < to.cols; col += TILE)
    for (int64_t row = 0; row <= col; row += TILE) {
      if (to.type == CS_F64) {
        FILL_TILES(f64)
      } else {
        FILL_TILES(f32)
      }
    }
  return CS_OK;
}

const cs_blas_ops cs_cpu_blas = {.gemm = gemm,
                                 .gemm_among_passes = gemm_among_passes,
                                 .syrk = syrk,
                                 .trsm = trsm,
                                 .triangle = triangle,
                                 .largest_triangle = largest_triangle};
