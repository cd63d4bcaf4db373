// Goto's algorithm, except that b is mostly read where it lies: with a short side, a copy of b
// would be used too few times to pay for itself. A tile of the result is summed in registers.
#include "cpu/thin.h"

enum {
  VECTORS = LANES_BYTES == 64 ? 4 : 2, // down a tile; only AVX-512 has 32 registers
  PANEL = VECTORS * LANES,
  COLUMNS = CS_THIN_TILE_COLUMNS,
  SIZE = sizeof(real),
  FEW = 4,
  STRIDED_DEPTH = 128 // rows of a transposed b that is read in place: each takes a cache line
};

// Element (i, j) is at data[i * down + j * across].
typedef struct {
  real *data;
  int64_t down, across;
} matrix;

static matrix matrix_of(cs_array x, bool transpose) {
  return transpose ? (matrix){x.data.raw, x.stride, 1} : (matrix){x.data.raw, 1, x.stride};
}

CS_INLINE matrix from_corner(matrix x, int64_t i, int64_t j) {
  x.data += i * x.down + j * x.across;
  return x;
}

// Copies FEW rows, each of which lies together, to columns that are `height` apart.
static void turn_rows(real *to, int64_t height, matrix a, int64_t depth) {
  typedef real few __attribute__((vector_size(FEW * sizeof(real))));
  for (int64_t k = 0; k < depth; k++, to += height) {
    const real *x = a.data + k;
    // The next rows are far off, where the processor would not look ahead.
    cs_prefetch(x, (FEW + k % FEW) * a.down * SIZE);
    few column = {x[0], x[a.down], x[2 * a.down], x[3 * a.down]};
    memcpy(to, &column, sizeof column);
  }
}

// Copies up to PANEL rows together, column by column, with zeros to fill the last vector.
static void pack_panel(real *to, matrix a, int64_t rows, int64_t depth) {
  int64_t height = cs_round_up(rows, LANES), done = a.down == 1 ? rows / LANES * LANES : 0;
  for (int64_t k = 0; k < depth; k++) {
    for (int64_t i = 0; i < done; i += LANES)
      lanes_store(to + k * height + i, lanes_load(a.data + k * a.across + i));
    if (rows < height) lanes_store(to + (k + 1) * height - LANES, lanes_of(0));
  }
  for (; a.across == 1 && done + FEW <= rows; done += FEW)
    turn_rows(to + done, height, from_corner(a, done, 0), depth);
  for (int64_t k = 0; k < depth && done < rows; k++)
    for (int64_t i = done; i < rows; i++) to[k * height + i] = a.data[i * a.down + k * a.across];
}

// The rows of a transposed b may lie a power of two apart, and push each other out of the cache.
static matrix pack_columns(real *to, matrix b, int64_t depth) {
  for (int64_t k = 0; k < depth; k++)
    memcpy(to + k * COLUMNS, b.data + k * b.down, COLUMNS * sizeof *to);
  return (matrix){to, COLUMNS, 1};
}

typedef struct {
  const real *panel;
  matrix b, c;
  int64_t rows, cols, depth;
  real alpha;
  bool adds; // to what c holds
  // A guess at what a later tile needs, which is fetched meanwhile: `ahead` elements from `coming`.
  const real *coming;
  int64_t ahead;
} tile;

static void put_part_of_tile(const tile *t, real sums[COLUMNS][PANEL]) {
  for (int64_t j = 0; j < t->cols; j++) {
    real *to = t->c.data + j * t->c.across;
    if (t->adds)
      for (int64_t i = 0; i < t->rows; i++) sums[j][i] += to[i];
    memcpy(to, sums[j], (size_t)t->rows * sizeof *to);
  }
}

// A tile that lacks columns repeats its last.
CS_INLINE void multiply_tile(const tile *t, int vectors) {
  lanes sums[COLUMNS][VECTORS];
  const real *b[COLUMNS], *a = t->panel;
  CS_UNROLL
  for (int j = 0; j < COLUMNS; j++) {
    b[j] = t->b.data + cs_min(j, t->cols - 1) * t->b.across;
    CS_UNROLL
    for (int v = 0; v < vectors; v++) sums[j][v] = lanes_of(0);
  }
  for (int64_t k = 0, at = 0; k < t->depth; k++, at += t->b.down, a += vectors * LANES) {
    cs_prefetch(t->coming, (t->ahead + k * COLUMNS) * SIZE);
    CS_UNROLL
    for (int j = 0; j < COLUMNS; j++) {
      CS_UNROLL
      for (int v = 0; v < vectors; v++) sums[j][v] += lanes_load(a + v * LANES) * b[j][at];
    }
  }
  bool is_whole = t->rows == vectors * LANES && t->cols == COLUMNS, adds = is_whole && t->adds;
  real part[COLUMNS][PANEL];
  matrix c = is_whole ? t->c : (matrix){part[0], 1, PANEL};
  CS_UNROLL
  for (int j = 0; j < COLUMNS; j++) {
    CS_UNROLL
    for (int v = 0; v < vectors; v++) {
      real *to = c.data + j * c.across + v * LANES;
      lanes sum = t->alpha * sums[j][v];
      lanes_store(to, adds ? lanes_load(to) + sum : sum);
    }
  }
  if (!is_whole) put_part_of_tile(t, part);
}

static void multiply_any_tile(const tile *t) {
  int64_t vectors = cs_ceil_div(t->rows, LANES);
  if (vectors == 1) multiply_tile(t, 1);
  if (vectors == 2) multiply_tile(t, 2);
  if (VECTORS == 4 && vectors == 3) multiply_tile(t, VECTORS - 1);
  if (VECTORS == 4 && vectors == 4) multiply_tile(t, VECTORS);
}

// The size of each of the fewest even blocks of at most `most`.
static int64_t even_block(int64_t size, int64_t most) {
  return cs_ceil_div(size, cs_ceil_div(size, most));
}

static void multiply(const cs_product *p, cs_pointer room) {
  matrix a = matrix_of(p->a, p->transpose_a), b = matrix_of(p->b, p->transpose_b);
  matrix c = matrix_of(p->c, false);
  int64_t inner = cs_inner_size(p);
  bool packs_b = p->transpose_b && p->c.rows > PANEL;
  int64_t depth = even_block(inner, p->transpose_b && !packs_b ? STRIDED_DEPTH : CS_THIN_DEPTH);
  real *panels = room.raw, columns[COLUMNS * CS_THIN_DEPTH];
  for (int64_t top = 0; top < p->c.rows; top += CS_THIN_ROWS) {
    int64_t rows = cs_min(CS_THIN_ROWS, p->c.rows - top);
    for (int64_t k = 0; k < inner; k += depth) {
      tile t = {.depth = cs_min(depth, inner - k),
                .alpha = (real)p->alpha,
                .adds = k > 0 || p->beta != 0,
                .coming = b.data};
      for (int64_t i = 0; i < rows; i += PANEL)
        pack_panel(panels + i * t.depth, from_corner(a, top + i, k), cs_min(PANEL, rows - i),
                   t.depth);
      for (int64_t j = 0; j < p->c.cols; j += COLUMNS) {
        t.b = from_corner(b, k, j);
        t.cols = cs_min(COLUMNS, p->c.cols - j);
        t.ahead = p->transpose_b ? (k + depth) * b.down + j * depth
                                 : k + (j + 2 * (int64_t)COLUMNS) * b.across;
        if (packs_b && t.cols == COLUMNS) t.b = pack_columns(columns, t.b, t.depth);
        for (int64_t i = 0; i < rows; i += PANEL) {
          t.panel = panels + i * t.depth;
          t.c = from_corner(c, top + i, j);
          t.rows = cs_min(PANEL, rows - i);
          multiply_any_tile(&t);
        }
      }
    }
  }
}

static real dot(const real *a, const real *b, int64_t length) {
  lanes sums[FEW] = {0};
  int64_t k = 0;
  for (; k + (int64_t)FEW * LANES <= length; k += (int64_t)FEW * LANES) {
    CS_UNROLL
    for (int64_t v = 0; v < FEW; v++)
      sums[v] += lanes_load(a + k + v * LANES) * lanes_load(b + k + v * LANES);
  }
  real sum = 0;
  for (; k < length; k++) sum += a[k] * b[k];
  for (int v = 0; v < FEW; v++)
    for (int i = 0; i < LANES; i++) sum += sums[v][i];
  return sum;
}

static void multiply_columns(const cs_product *p) {
  matrix a = matrix_of(p->a, false), b = matrix_of(p->b, false), c = matrix_of(p->c, false);
  for (int64_t j = 0; j < p->c.cols; j++)
    for (int64_t i = 0; i < p->c.rows; i++) {
      real *to = from_corner(c, i, j).data;
      real sum = (real)p->alpha * dot(a.data + i * a.across, b.data + j * b.across, p->a.rows);
      *to = p->beta == 0 ? sum : *to + sum;
    }
}

const cs_thin_loops CS_VARIANT(cs_thin) = {multiply, multiply_columns};
