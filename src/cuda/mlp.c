#include "core/mlp.h"

#include "core/scope.h"
#include "cuda/launch.h"

enum { THREADS = 256, WARPS = THREADS / 32 };

typedef enum { FORWARD, BACKWARD, UPDATE } product_kind;

// See mlp_tile.cuh.
typedef struct {
  int warps_m, warps_n, warp_n, depth, stages;
} tile_shape;

static int tile_rows(tile_shape tile) { return 32 * tile.warps_m; }
static int tile_cols(tile_shape tile) { return tile.warp_n * tile.warps_n; }

static int64_t count_tiles(tile_shape tile, product_kind kind, const mlp_layer *layer, int rows) {
  return cs_ceil_div(layer->units, tile_rows(tile)) *
         cs_ceil_div(kind == UPDATE ? layer->inputs + 1 : rows, tile_cols(tile));
}

static int64_t shared_bytes(tile_shape tile, cs_type type) {
  int staged = tile.stages * (tile_rows(tile) + tile_cols(tile) + 16) * (tile.depth + 4);
  int sums = WARPS / (tile.warps_m * tile.warps_n) * tile_cols(tile) * (tile_rows(tile) + 4);
  return cs_max(staged, sums) * cs_type_size(type);
}

// The largest tile that gives each multiprocessor a few blocks, to hide one another's waits.
static tile_shape choose_tile(cs_mlp_engine engine, product_kind kind, const mlp_layer *layers,
                              int count, int rows) {
  static const tile_shape shapes[] = {{4, 2, 32, 32, 3},
                                      {2, 2, 32, 32, 4},
                                      {2, 1, 32, 64, 3},
                                      {1, 1, 32, 64, 4},
                                      {1, 1, 16, 128, 3}};
  const cs_cuda_context *card = cs_cuda(engine.device);
  tile_shape tile;
  double wanted = (kind == UPDATE ? 3 : 1.8) * card->multiprocessors;
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    tile = shapes[i];
    if (engine.type == CS_F64) tile.warp_n = 16, tile.depth /= 2;
    int64_t tiles = 0;
    for (int j = 0; j < count; j++) tiles += count_tiles(tile, kind, &layers[j], rows);
    if ((double)tiles >= wanted) break;
  }
  while (shared_bytes(tile, engine.type) > card->shared_per_block) {
    if (tile.stages > 2)
      tile.stages--;
    else
      tile.depth /= 2;
  }
  return tile;
}

// Three TF32 products beat one in single only on the data-centre chips.
static int tensor_terms(cs_mlp_engine engine) {
  int capability = cs_cuda(engine.device)->capability;
  if (engine.type == CS_F64 || capability < 80) return 0;
  if (engine.tf32) return 1;
  return capability == 80 || (capability >= 90 && capability < 110) ? 3 : 0;
}

static cs_status find_product(cs_mlp_engine engine, product_kind kind, tile_shape tile,
                              cs_function *function) {
  static const char *const names[] = {"forward", "backward", "update"};
  return cs_cuda_function(engine.device, function, "mlp.cu", names[kind],
                          "-DCS_BITS=%d -DTERMS=%d -DWARPS_M=%d -DWARPS_N=%d -DWARP_N=%d "
                          "-DDEPTH=%d -DSTAGES=%d",
                          cs_type_bits(engine.type), tensor_terms(engine), tile.warps_m,
                          tile.warps_n, tile.warp_n, tile.depth, tile.stages);
}

static cs_status plan_layer(cs_mlp_engine engine, product_kind kind, const mlp_layer *layer,
                            int rows, cs_function *function, cs_grid *grid) {
  tile_shape tile = choose_tile(engine, kind, layer, 1, rows);
  *grid =
      cs_grid_of(count_tiles(tile, kind, layer, rows), THREADS, shared_bytes(tile, engine.type));
  return find_product(engine, kind, tile, function);
}

static cs_status forward(cs_mlp_engine engine, const mlp_layer *layer, const mlp_step *step) {
  cs_function function;
  cs_grid grid;
  CS_TRY(plan_layer(engine, FORWARD, layer, step->rows, &function, &grid));
  return CS_LAUNCH(engine.device, function, grid, layer, step);
}

static cs_status backward(cs_mlp_engine engine, const mlp_layer *layer, const mlp_step *step) {
  cs_function function;
  cs_grid grid;
  CS_TRY(plan_layer(engine, BACKWARD, layer, step->rows, &function, &grid));
  return CS_LAUNCH(engine.device, function, grid, layer, layer + 1, step);
}

static cs_status update(cs_mlp_engine engine, const mlp_layer *layers, int count,
                        const mlp_step *step) {
  tile_shape tile = choose_tile(engine, UPDATE, layers, count, step->rows);
  mlp_group group = {0};
  for (int i = 0; i < count; i++) {
    group.layers[i] = layers[i];
    group.first_tile[i + 1] = group.first_tile[i] + (int)count_tiles(tile, UPDATE, &layers[i], 0);
  }
  cs_function function;
  CS_TRY(find_product(engine, UPDATE, tile, &function));
  cs_grid grid = cs_grid_of(group.first_tile[count], THREADS, shared_bytes(tile, engine.type));
  return CS_LAUNCH(engine.device, function, grid, &group, step);
}

static cs_status find_row_function(cs_mlp_engine engine, const char *name, cs_function *function) {
  return cs_cuda_function(engine.device, function, "mlp_rows.cu", name, "-DCS_BITS=%d",
                          cs_type_bits(engine.type));
}

static cs_grid warp_for_each(int64_t rows) {
  return cs_grid_of(cs_ceil_div(rows, WARPS), THREADS, 0);
}

static cs_status pack(cs_mlp_engine engine, mlp_matrix to, cs_array from, const double *scaling) {
  cs_function function;
  CS_TRY(find_row_function(engine, "pack", &function));
  cs_grid grid = cs_grid_of(cs_ceil_div(from.rows, 32) * cs_ceil_div(from.cols, 32), THREADS, 0);
  return CS_LAUNCH(engine.device, function, grid, &to, &from.data, &from.stride, &from.rows,
                   &from.cols, &scaling);
}

static cs_status gather(cs_mlp_engine engine, const mlp_gather *job) {
  cs_function function;
  CS_TRY(find_row_function(engine, "gather", &function));
  return CS_LAUNCH(engine.device, function, warp_for_each(job->pass_count * job->rows), job);
}

static cs_status score(cs_mlp_engine engine, const mlp_score *job) {
  cs_function function;
  CS_TRY(find_row_function(engine, "score", &function));
  return CS_LAUNCH(engine.device, function, warp_for_each(job->rows), job);
}

const cs_mlp_ops cs_cuda_mlp = {pack, gather, forward, score, backward, update};
