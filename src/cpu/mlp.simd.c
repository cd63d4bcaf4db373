// A network's products are small and many. They are done here and not by the BLAS, so that each
// tile is finished while it is in the cache, one pool of threads does all the work, single
// precision is fast with R's own BLAS too, and the result does not depend on the number of threads.
#include "cpu/mlp.h"

#include "core/threads.h"
#include "maths/mlp_rows.h"

// The registers hold VECTORS by STRIP sums. A thread's tile is PANEL rows by up to TILE_COLS
// columns, and takes the inner dimension DEPTH at a time.
enum { VECTORS = LANES_BYTES == 64 ? 4 : 2, PANEL = VECTORS * LANES, STRIP = 6 };
enum { TILE_COLS = 24 * STRIP, DEPTH = 96 };

typedef enum { FORWARD, BACKWARD, UPDATE } product_kind;

// Element [i, k] of the left operand is a[i + k * stride], or going back a[i * stride + k].
// Element [k, j] of the right one is b[k + j * stride], or in an update b[k * stride + j].
typedef struct {
  product_kind kind;
  const mlp_layer *layer;
  const mlp_step *step;
  mlp_matrix a, b;
  int cols, depth;
} product;

typedef union {
  lanes vector[VECTORS];
  real unit[PANEL];
  mlp_run run[PANEL / MLP_RUN];
} panel_column;

static void copy_panel(const product *p, int first_row, int first_k, int depth, panel_column *to) {
  int rows = (int)cs_min(PANEL, p->layer->units - first_row);
  if (rows < PANEL) memset(to, 0, (size_t)depth * sizeof *to);
  if (p->kind == BACKWARD) {
    for (int i = 0; i < rows; i++) {
      const real *from = mlp_at(p->a, first_k, first_row + i);
      for (int k = 0; k < depth; k++) to[k].unit[i] = from[k];
    }
    return;
  }
  for (int k = 0; k < depth; k++) {
    const real *from = mlp_at(p->a, first_row, first_k + k);
    MLP_EACH(v, VECTORS) if (v * LANES < rows) to[k].vector[v] = lanes_load(from + v * LANES);
  }
}

CS_INLINE void multiply_strip(int vectors, const panel_column *a, const real *const b[STRIP],
                              int64_t b_step, int depth, bool fresh, panel_column *sums) {
  lanes c[STRIP][VECTORS];
  MLP_EACH(j, STRIP) MLP_EACH(v, vectors) c[j][v] = fresh ? lanes_of(0) : sums[j].vector[v];
  for (int k = 0; k < depth; k++) {
    MLP_EACH(j, STRIP) {
      lanes factor = lanes_of(b[j][k * b_step]);
      MLP_EACH(v, vectors) c[j][v] += a[k].vector[v] * factor;
    }
  }
  MLP_EACH(j, STRIP) MLP_EACH(v, vectors) sums[j].vector[v] = c[j][v];
}

static void multiply_tile(const product *p, int first_row, int first_col, int cols,
                          panel_column *sums) {
  panel_column panel[DEPTH];
  bool narrow = MLP_PARTS == 1 && p->layer->units - first_row <= LANES;
  int64_t b_step = p->kind == UPDATE ? p->b.stride : 1;
  for (int k = 0; k < p->depth; k += DEPTH) {
    int depth = (int)cs_min(DEPTH, p->depth - k);
    copy_panel(p, first_row, k, depth, panel);
    for (int col = 0; col < cols; col += STRIP) {
      const real *b[STRIP];
      MLP_EACH(j, STRIP) {
        int64_t at = first_col + cs_min(col + j, cols - 1);
        b[j] = p->kind == UPDATE ? mlp_at(p->b, at, k) : mlp_at(p->b, k, at);
      }
      if (narrow)
        multiply_strip(1, panel, b, b_step, depth, k == 0, sums + col);
      else
        multiply_strip(VECTORS, panel, b, b_step, depth, k == 0, sums + col);
    }
  }
}

// The usual case of mlp_finish_forward(), whose other cases keep its numbers out of the registers.
CS_INLINE void finish_plain_forward(const mlp_layer *layer, int unit, int row,
                                    const panel_column *sums) {
  MLP_EACH(v, VECTORS) {
    lanes slope, value = mlp_activate(layer->activation, sums->vector[v], &slope);
    lanes_store(mlp_at(layer->value, unit + v * LANES, row), value);
    lanes_store(mlp_at(layer->delta, unit + v * LANES, row), slope);
  }
}

static void run_tile(const product *p, int first_row, int first_col, int cols) {
  panel_column sums[TILE_COLS];
  multiply_tile(p, first_row, first_col, cols, sums);
  // Copies, which need not be read again after each store.
  const mlp_layer layer = *p->layer;
  const mlp_step step = *p->step;
  const int rows = (int)cs_min(PANEL, layer.units - first_row);
#define EACH_RUN(finish, ...)                                                                      \
  for (int j = 0; j < cols; j++)                                                                   \
    for (int i = 0; i < rows; i += MLP_RUN)                                                        \
  finish(__VA_ARGS__, first_row + i, first_col + j, &sums[j].run[i / MLP_RUN])
  if (p->kind == UPDATE) {
    const mlp_rule rule = mlp_rule_of(&step);
    EACH_RUN(mlp_finish_update, &layer, &rule);
  } else if (p->kind == BACKWARD) {
    EACH_RUN(mlp_finish_backward, &layer);
  } else if (rows == PANEL && step.microbatch && layer.dropout == 0 && !layer.gate_value.data.f32) {
    for (int j = 0; j < cols; j++) finish_plain_forward(&layer, first_row, first_col + j, &sums[j]);
  } else {
    EACH_RUN(mlp_finish_forward, &layer, &step);
  }
}

static void run_product(product p) {
  int64_t panels = cs_ceil_div(p.layer->units, PANEL);
  int threads = cs_threads_for(panels * VECTORS * p.cols * (p.depth + 16), 1 << 17);
  int64_t across = cs_max(cs_ceil_div(p.cols, TILE_COLS), cs_ceil_div(threads, panels));
  int64_t width = cs_round_up(cs_ceil_div(p.cols, across), STRIP);
  across = cs_ceil_div(p.cols, width);
  CS_SHARE(tile, panels * across, threads, static,
           run_tile(&p, (int)(tile / across * PANEL), (int)(tile % across * width),
                    (int)cs_min(width, p.cols - tile % across * width)));
}

static void forward(const mlp_layer *layer, const mlp_step *step) {
  run_product(
      (product){FORWARD, layer, step, layer->weights, layer->input, step->rows, layer->inputs + 1});
}

static void backward(const mlp_layer *layer, const mlp_step *step) {
  const mlp_layer *above = layer + 1;
  run_product(
      (product){BACKWARD, layer, step, above->weights, above->delta, step->rows, above->units});
}

static void update(const mlp_layer *layer, const mlp_step *step) {
  run_product(
      (product){UPDATE, layer, step, layer->delta, layer->input, layer->inputs + 1, step->rows});
}

static void pack(mlp_matrix to, cs_array from, const double *scaling) {
  enum { ROWS = 64 };
  CS_OMP(parallel for num_threads(cs_threads_for(cs_length(from), 1 << 15)) schedule(static))
  for (int64_t first = 0; first < from.rows; first += ROWS) {
    int64_t end = cs_min(from.rows, first + ROWS);
    for (int64_t col = 0; col < from.cols; col++) {
      for (int64_t row = first; row < end; row++) {
        real *element = mlp_at(to, col, row);
        *element = from.data.f64 ? (real)mlp_standardise(from.data.f64[col * from.stride + row],
                                                         scaling + MLP_SCALING * col)
                                 : 1;
      }
    }
  }
}

static void gather(const mlp_gather *job) {
  int places = job->pass_count * job->rows;
  CS_OMP(parallel for num_threads(cs_threads_for(places * (job->records.stride + 256), 1 << 17)))
  for (int place = 0; place < places; place++) mlp_gather_row(job, place, 0);
}

static void score(const mlp_score *job) {
  int threads = cs_threads_for((int64_t)job->rows * job->units, 1 << 12);
  CS_SHARE(row, job->rows, threads, static, mlp_score_row(job, (int)row, 0));
}

const cs_mlp_loops CS_VARIANT(cs_mlp) = {pack, gather, forward, score, backward, update};
