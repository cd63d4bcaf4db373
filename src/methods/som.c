#include "methods/som.h"

#include "core/scope.h"
#include "core/transfer.h"

cs_status cs_unit_means(const cs_cluster_data *data, cs_array codes, cs_array means,
                        cs_array weights) {
  // Most rows change their unit in an epoch, so summing afresh is less work than moving them.
  cs_assignment job = {.centres = codes, .fresh = true};
  int64_t k = codes.cols, cells = cs_sum_cells(data->dim, k);
  cs_array totals, report;
  CS_TRY(cs_scratch(data->device, CS_F64, cells, 1, &totals));
  CS_TRY(cs_scratch(data->device, CS_F64, 2 * k + 1, 1, &report));
  CS_TRY(cs_new_tally(data, cells, &job.sums));
  CS_TRY(cs_assign(data, job));
  CS_TRY(data->ops->total(data->device, job.sums, totals.data.f64));
  CS_TRY(data->ops->average(data->device, &data->frame, totals.data.f64, codes, means,
                            report.data.f64));
  return cs_copy(data->device, weights, cs_reshape(report, k, 1));
}

typedef struct {
  cs_array codes;
  cs_placed_rows placed;
} placing;

static cs_status place_block(const cs_cluster_data *data, const cs_row_block *block,
                             const void *state) {
  const placing *job = state;
  const cs_points *points = &block->points;
  cs_device *device = data->device;
  int64_t first = points->run.first - data->first, count = points->run.count;
  cs_array nearest, second, squares;
  CS_TRY(cs_scratch(device, CS_I32, count, 1, &nearest));
  CS_TRY(cs_scratch_zeros(device, CS_I32, count, 1, &second));
  CS_TRY(cs_scratch(device, CS_F64, count, 1, &squares));
  CS_TRY(data->ops->nearest_by_sketch(device, points, job->codes, nearest.data.i32,
                                      job->codes.cols > 1 ? second.data.i32 : NULL));
  cs_measurement distances = {.mode = CS_MEASURE_SET,
                              .centres = job->codes,
                              .labels = nearest.data.i32,
                              .distances = squares.data.f64};
  CS_TRY(data->ops->measure(device, points, &distances));
  CS_TRY(cs_copy(device, cs_rows(job->placed.nearest, first, count), nearest));
  CS_TRY(cs_copy(device, cs_rows(job->placed.second, first, count), second));
  return cs_copy(device, cs_rows(job->placed.squares, first, count), squares);
}

cs_status cs_place_rows(const cs_cluster_data *data, cs_array codes, cs_placed_rows placed) {
  // The grid that serves few columns finds only the nearest, so such data are streamed, which
  // sketches each chunk.
  cs_cluster_data sketched = *data;
  sketched.streamed = data->streamed || !data->sketched;
  sketched.sketched = true;
  placing job = {codes, placed};
  return cs_run_sweep(&sketched,
                      (cs_sweep){codes.cols, CS_NEEDS_ROWS | CS_SEARCHES, place_block, &job});
}
