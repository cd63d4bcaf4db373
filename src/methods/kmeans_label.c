// Labels rows that have not been surveyed. Each chunk is surveyed on the device and labelled as a
// data set of its own, so the host reads the rows only once.
#include "methods/kmeans.h"

#include "core/chunks.h"
#include "core/scope.h"
#include "core/select.h"
#include "core/transfer.h"

typedef struct {
  cs_labelling *job;
  cs_array centres; // a column each, on the device
} labeller;

static bool is_within(const cs_survey *survey, int64_t dim, double largest) {
  for (int64_t col = 0; col < dim; col++)
    if (fmax(-survey->min[col], survey->max[col]) > largest) return false;
  return survey->bad_row < 0;
}

cs_status cs_shift_centres(const cs_cluster_data *data, cs_array rows, cs_array *shifted) {
  CS_TRY(cs_host_scratch(CS_F64, rows.cols, rows.rows, shifted));
  for (int64_t j = 0; j < rows.rows; j++)
    for (int64_t col = 0; col < rows.cols; col++)
      shifted->data.f64[j * rows.cols + col] =
          rows.data.f64[col * rows.stride + j] - data->shift[col];
  return CS_OK;
}

static cs_status label_chunk(cs_device *device, const cs_chunk *chunk, void *state) {
  cs_labelling *job = ((labeller *)state)->job;
  cs_cluster_input input = {.x = chunk->in[0], .type = chunk->in[0].type};
  CS_TRY(cs_scratch_survey(device, input.x, &input.survey));
  job->refused = !is_within(&input.survey, input.x.cols, job->largest);
  if (job->refused) return CS_OK;

  cs_cluster_data data;
  CS_TRY(cs_open_cluster_data(device, &input, CS_FOR_ONE_SWEEP, &data));
  data.labels = chunk->out[0];
  data.quiet = chunk->count < job->x.rows;
  data.done = (double)chunk->first / (double)job->x.rows;
  cs_centre_tree tree = job->tree;
  tree.centres = ((labeller *)state)->centres;
  if (data.shifted) CS_TRY(cs_shift_centres(&data, job->centres, &tree.centres));
  if (tree.depth > 0) return cs_descend_tree(&data, tree);
  return cs_assign(&data, (cs_assignment){.centres = tree.centres});
}

cs_status cs_label_rows(cs_device *device, cs_labelling *job) {
  labeller state = {.job = job};
  cs_array rows;
  CS_TRY(cs_fetch(device, job->centres, CS_F64, NULL, &rows));
  CS_TRY(cs_scratch(device, CS_F64, rows.cols, rows.rows, &state.centres));
  CS_TRY(cs_transpose(device, state.centres, rows));
  cs_chunk_job chunks = {.items = job->x.rows,
                         .quiet = true,
                         .waits = true,
                         .refused = &job->refused,
                         .in = {{job->x, job->x.type == CS_F32 ? CS_F32 : CS_F64}},
                         .out = {{job->labels, CS_I32}},
                         .work = label_chunk,
                         .state = &state};
  return cs_run_chunks(device, &chunks);
}
