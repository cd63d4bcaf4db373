// Entries for k-means on data in pieces: see R/kmeans-pieces.R. A piece comes with the survey of
// the whole, and the number of rows before it.
#include "glue/kmeans.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/results.h"

static cs_array open_piece(SEXP args, cs_cluster_data *data) {
  cs_arg_cluster_data(args, CS_FOR_ONE_SWEEP, data);
  data->first = cs_arg_count(args, "first");
  data->quiet = true;
  return cs_arg_centres(args, data);
}

CS_ENTRY(step_piece) {
  cs_cluster_data data;
  cs_lloyd run = {.centres = open_piece(args, &data), .maxit = 1};
  cs_array weights;
  SEXP result = PROTECT(CS_NEW_LIST("cluster", "weights", "means"));
  SET_VECTOR_ELT(result, 0, cs_new_vector(INTSXP, data.rows, &data.labels));
  SET_VECTOR_ELT(result, 1, cs_new_vector(REALSXP, run.centres.cols, &weights));
  run.weights = weights.data.f64;
  cs_check(cs_run_lloyd(&data, &run));
  cs_count_from_one(data.labels);
  SET_VECTOR_ELT(result, 2, cs_centres_to_r(&data, run.centres));
  UNPROTECT(1);
  return result;
}

// With no `labels`, there is one centre.
static void read_labels(SEXP args, int64_t k, cs_cluster_data *data) {
  cs_array given = cs_arg_on_host(args, "labels", CS_I32);
  cs_check(cs_host_scratch(CS_I32, data->rows, 1, &data->labels));
  bool valid = !given.data.raw || cs_length(given) == data->rows;
  for (int64_t row = 0; valid && row < data->rows; row++) {
    int32_t label = given.data.raw ? given.data.i32[row] : 1;
    valid = label >= 1 && label <= k;
    if (valid) data->labels.data.i32[row] = label - 1;
  }
  if (!valid) cs_abort(CS_ERROR_INTERNAL, "A piece does not match its labels.");
}

CS_ENTRY(measure_piece) {
  cs_cluster_data data;
  cs_array centres = open_piece(args, &data), within, fields[3];
  int64_t buckets = cs_arg_count(args, "buckets");
  data.key = (uint64_t)cs_arg_count(args, "key");
  read_labels(args, centres.cols, &data);
  cs_check(cs_host_scratch(CS_F64, data.rows, 1, &data.distances));
  SEXP result = PROTECT(CS_NEW_LIST("priority", "weight", "distance", "withinss", "x"));
  for (int i = 0; i < 3; i++)
    SET_VECTOR_ELT(result, i, cs_new_vector(REALSXP, buckets, &fields[i]));
  SET_VECTOR_ELT(result, 3, cs_new_vector(REALSXP, centres.cols, &within));
  cs_check(cs_measure(&data, CS_MEASURE_SET, centres, true, within.data.f64));

  cs_array rows = cs_new_centres(&data, buckets);
  cs_drawn drawn = {0};
  if (buckets > 0) {
    cs_check(cs_draw_rows(&data, CS_DRAW_ANYWHERE, buckets, cs_arg_double(args, "floor"), &drawn));
    cs_check(cs_copy(data.device, rows, drawn.x));
  }
  for (int64_t i = 0; i < buckets; i++) {
    const double *details = drawn.details.data.f64 + CS_DETAILS * i;
    fields[0].data.f64[i] = details[CS_DETAIL_PRIORITY];
    fields[1].data.f64[i] = details[CS_DETAIL_WEIGHT];
    fields[2].data.f64[i] = details[CS_DETAIL_DISTANCE];
  }
  SET_VECTOR_ELT(result, 4, cs_centres_to_r(&data, rows));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(choose_centres) {
  cs_cluster_data data;
  cs_arg_cluster_data(args, CS_FOR_KMEANS, &data);
  data.key = cs_draw_key();
  cs_lloyd run = {.centres = cs_new_centres(&data, cs_arg_count(args, "k")),
                  .maxit = cs_arg_count(args, "maxit")};
  run.progress_step = 1 / ((1.0 + CS_MOVE_BUDGET) * (double)run.maxit);
  cs_check(cs_choose_centres(&data, cs_arg_flag(args, "moves") && run.centres.cols > 1, run));
  return cs_centres_to_r(&data, run.centres);
}
