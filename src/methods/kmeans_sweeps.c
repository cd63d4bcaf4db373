// The sweeps of kmeans_data.h: each runs one of the back end's operations over all rows.
#include "methods/kmeans_data.h"

#include "core/scope.h"
#include "core/threads.h"
#include "core/transfer.h"

cs_status cs_new_tally(const cs_cluster_data *data, int64_t cells, cs_tally *tally) {
  // A CPU thread wants a copy of its own; a card wants enough that additions seldom collide.
  int64_t copies = cs_min(cs_min(4 + data->rows / 16384, 512), (1 << 16) / cells);
  if (cs_is_cpu(data->device)) copies = cs_threads();
  int64_t room = cs_min(1 << 28, cs_spare_bytes(data) / 8);
  copies = cs_max(1, cs_min(copies, room / (8 * CS_LIMBS * cells)));
  cs_array words;
  CS_TRY(cs_scratch_zeros(data->device, CS_I64, cells, CS_LIMBS * copies, &words));
  *tally = (cs_tally){words.data.raw, cells, copies, data->frame.limb};
  return CS_OK;
}

static cs_status new_grid(const cs_cluster_data *data, const cs_points *points, cs_array centres,
                          cs_centre_grid *grid) {
  cs_device *device = data->device;
  static const int32_t sides[CS_GRID_DIMS] = {256, 16, 6};
  int dim = (int)centres.rows;
  int64_t k = centres.cols, wanted = cs_min(cs_min(128 * k, points->run.count / 16), 1 << 22);
  wanted = cs_min(wanted, cs_spare_bytes(data) / 128);
  int32_t side = sides[dim - 1];
  // A card has a thread for each cell of a block; the CPU does best with the two steps in balance.
  if (cs_is_cpu(device)) side = (int32_t)fmin(side, 1 + pow((double)wanted / 8, 0.5 / dim));
  *grid = (cs_centre_grid){.side = side, .k = (int32_t)k, .centres = centres.data.f64};
  grid->blocks = (int32_t)fmax(1, pow((double)wanted, 1.0 / dim) / grid->side);
  for (int a = 0; a < dim; a++) {
    cs_grid_axis axis = grid->axis[a] = points->frame->axis[a];
    grid->density[a] = grid->blocks * grid->side / fmax(axis.width, 1e-150);
  }
  int32_t count = cs_grid_power(grid->blocks * grid->side, dim);
  grid->room = (int32_t)cs_min(8 * (count + 4 * k), 1 << 28);
  cs_array cells, pool, used;
  CS_TRY(cs_scratch(device, CS_I32, 2, count, &cells));
  CS_TRY(cs_scratch(device, CS_I32, grid->room, 1, &pool));
  CS_TRY(cs_scratch_zeros(device, CS_I64, 1, 1, &used));
  grid->cells = cells.data.raw;
  grid->pool = pool.data.i32;
  grid->pool_used = used.data.raw;
  return CS_OK;
}

static cs_status find_nearest(const cs_cluster_data *data, const cs_row_block *block,
                              const cs_assignment *job, int32_t *nearest) {
  const cs_points *points = &block->points;
  if (job->branching)
    return data->ops->nearest_child(data->device, points, job->centres, block->parents,
                                    job->branching, nearest);
  if (data->sketched)
    return data->ops->nearest_by_sketch(data->device, points, job->centres, nearest, NULL);
  cs_centre_grid grid;
  CS_TRY(new_grid(data, points, job->centres, &grid));
  return data->ops->nearest_by_grid(data->device, points, &grid, nearest);
}

static cs_status assign_block(const cs_cluster_data *data, const cs_row_block *block,
                              const void *state) {
  const cs_assignment *job = state;
  if (!job->sums.words) return find_nearest(data, block, job, block->labels);
  const cs_points *points = &block->points;
  if (job->nearest)
    return data->ops->move(data->device, points, job->nearest + points->run.first, block->labels,
                           job->fresh, job->sums);
  cs_array nearest;
  CS_TRY(cs_scratch(data->device, CS_I32, points->run.count, 1, &nearest));
  CS_TRY(find_nearest(data, block, job, nearest.data.i32));
  return data->ops->move(data->device, points, nearest.data.i32, block->labels, job->fresh,
                         job->sums);
}

static cs_status search_block(const cs_cluster_data *data, const cs_row_block *block,
                              const void *state) {
  const cs_assignment *job = state;
  return find_nearest(data, block, job, job->nearest + block->points.run.first);
}

static cs_status run_assignment(const cs_cluster_data *data, cs_assignment job, cs_sweep sweep) {
  cs_scope scope = cs_scope_open();
  CS_TRY(cs_fetch(data->device, job.centres, CS_F64, NULL, &job.centres));
  sweep.centres = job.branching ? job.branching : job.centres.cols;
  sweep.needs |= CS_NEEDS_ROWS | (job.branching ? 0 : CS_SEARCHES);
  sweep.state = &job;
  CS_TRY(cs_run_sweep(data, sweep));
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_assign(const cs_cluster_data *data, cs_assignment job) {
  int needs = CS_WRITES_LABELS | (job.sums.words && !job.fresh ? CS_READS_LABELS : 0);
  return run_assignment(data, job, (cs_sweep){.needs = needs, .work = assign_block});
}

cs_status cs_search(const cs_cluster_data *data, cs_assignment job) {
  return run_assignment(data, job, (cs_sweep){.work = search_block});
}

typedef struct {
  cs_measurement job;
  bool by_label;
} measuring;

static cs_status measure_block(const cs_cluster_data *data, const cs_row_block *block,
                               const void *state) {
  const measuring *sweep = state;
  cs_measurement job = sweep->job;
  job.labels = sweep->by_label ? block->labels : NULL;
  job.distances = block->distances;
  return data->ops->measure(data->device, &block->points, &job);
}

cs_status cs_measure(const cs_cluster_data *data, cs_measure_mode mode, cs_array centres,
                     bool by_label, double *totals) {
  int64_t k = centres.cols;
  if (data->pieces)
    return data->pieces->sweep(data->pieces->state, CS_PIECES_MEASURE, centres, (cs_array){0},
                               cs_host_array(totals, CS_F64, k, 1));
  cs_scope scope = cs_scope_open();
  measuring sweep = {{.mode = mode}, by_label};
  CS_TRY(cs_fetch(data->device, centres, CS_F64, NULL, &sweep.job.centres));
  if (totals) CS_TRY(cs_new_tally(data, k, &sweep.job.tally));
  int needs = CS_NEEDS_ROWS | (by_label ? CS_READS_LABELS : 0) |
              (mode != CS_MEASURE_SET ? CS_READS_DISTANCES : 0) |
              (mode != CS_MEASURE_GAIN ? CS_WRITES_DISTANCES : 0);
  CS_TRY(cs_run_sweep(data, (cs_sweep){by_label ? 1 : k, needs, measure_block, &sweep}));
  if (totals) {
    cs_array on_device;
    CS_TRY(cs_scratch(data->device, CS_F64, k, 1, &on_device));
    CS_TRY(data->ops->total(data->device, sweep.job.tally, on_device.data.f64));
    CS_TRY(cs_copy(data->device, cs_host_array(totals, CS_F64, k, 1), on_device));
    for (int64_t j = 0; j < k; j++) totals[j] /= data->frame.square_unit;
  }
  cs_scope_close(scope);
  return CS_OK;
}

typedef struct {
  cs_draw_mode mode;
  cs_sampling sampling;
  cs_array bids, x, details;
} drawing;

static cs_status bid_block(const cs_cluster_data *data, const cs_row_block *block,
                           const void *state) {
  const drawing *draw = state;
  const int32_t *buckets = draw->mode == CS_DRAW_BY_LABEL ? block->labels : NULL;
  return data->ops->place_bids(data->device, &block->points, block->distances, buckets,
                               draw->sampling, draw->bids.data.raw);
}

static cs_status gather_block(const cs_cluster_data *data, const cs_row_block *block,
                              const void *state) {
  const drawing *draw = state;
  return data->ops->gather(data->device, &block->points, block->distances, draw->bids.data.raw,
                           draw->x, draw->details.data.f64);
}

cs_status cs_draw_rows(cs_cluster_data *data, cs_draw_mode mode, int64_t buckets, double floor,
                       cs_drawn *drawn) {
  CS_TRY(cs_scratch_zeros(data->device, data->input.type, data->dim, buckets, &drawn->x));
  CS_TRY(cs_host_scratch(CS_F64, CS_DETAILS, buckets, &drawn->details));
  cs_scope scope = cs_scope_open();
  drawing draw = {
      .mode = mode, .sampling = {data->key, data->draws++, floor, buckets}, .x = drawn->x};
  CS_TRY(cs_scratch_zeros(data->device, CS_I64, buckets, 1, &draw.bids));
  CS_TRY(cs_scratch_zeros(data->device, CS_F64, CS_DETAILS, buckets, &draw.details));
  int needs = CS_READS_DISTANCES | (mode == CS_DRAW_BY_LABEL ? CS_READS_LABELS : 0);
  CS_TRY(cs_run_sweep(data, (cs_sweep){4, needs, bid_block, &draw}));
  CS_TRY(
      cs_run_sweep(data, (cs_sweep){1, CS_NEEDS_ROWS | CS_READS_DISTANCES, gather_block, &draw}));
  CS_TRY(cs_copy(data->device, drawn->details, draw.details));
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_draw_centres(cs_cluster_data *data, cs_draw_mode mode, bool first, cs_array centres,
                          uint8_t *found) {
  cs_scope scope = cs_scope_open();
  cs_drawn drawn;
  cs_device *holder = data->streamed ? cs_cpu_device() : data->device;
  if (first) CS_TRY(holder->ops->zero(holder, data->distances));
  CS_TRY(cs_draw_rows(data, mode, centres.cols, first ? 1 : 0, &drawn));
  CS_TRY(cs_copy(data->device, centres, drawn.x));
  for (int64_t i = 0; i < centres.cols; i++)
    found[i] = drawn.details.data.f64[CS_DETAILS * i + CS_DETAIL_PRIORITY] > 0;
  cs_scope_close(scope);
  return CS_OK;
}
