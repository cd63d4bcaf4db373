#include "glue/kmeans.h"

#include "core/host.h"
#include "core/scope.h"
#include "core/threads.h"
#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/results.h"

static double *survey_field(SEXP args, const char *name) {
  return cs_arg_on_host(cs_arg(args, "survey"), name, CS_F64).data.f64;
}

void cs_arg_cluster_data(SEXP args, cs_data_use use, cs_cluster_data *data) {
  cs_cluster_input input = {.x = cs_arg_array(args, "x"),
                            .weights = cs_arg_array(args, "weights"),
                            .type = cs_arg_precision(args, "precision"),
                            .survey = {.mean = survey_field(args, "mean"),
                                       .sd = survey_field(args, "sd"),
                                       .min = survey_field(args, "min"),
                                       .max = survey_field(args, "max")}};
  cs_check(cs_open_cluster_data(cs_current(), &input, use, data));
}

cs_array cs_new_centres(const cs_cluster_data *data, int64_t k) {
  cs_array centres;
  cs_check(cs_host_scratch(CS_F64, data->dim, k, &centres));
  return centres;
}

cs_array cs_arg_centres(SEXP args, const cs_cluster_data *data) {
  cs_array rows = cs_arg_on_host(args, "centers", CS_F64), centres;
  cs_require_agreement(rows.cols == data->dim);
  cs_check(cs_shift_centres(data, rows, &centres));
  return centres;
}

cs_centre_tree cs_arg_tree_shape(SEXP args, int64_t *nodes) {
  cs_centre_tree tree = {.branching = cs_arg_count(args, "branching"),
                         .depth = cs_arg_count(args, "depth")};
  *nodes = 0;
  for (int64_t level = 0; level < tree.depth; level++) *nodes = (*nodes + 1) * tree.branching;
  return tree;
}

SEXP cs_centres_to_r(const cs_cluster_data *data, cs_array centres) {
  cs_array rows;
  SEXP result = cs_new_matrix(REALSXP, centres.cols, data->dim, &rows);
  for (int64_t j = 0; j < rows.rows; j++)
    for (int64_t col = 0; col < data->dim; col++)
      rows.data.f64[col * rows.rows + j] = centres.data.f64[j * data->dim + col] + data->shift[col];
  return result;
}

void cs_count_from_one(cs_array labels) {
  CS_OMP(parallel for simd num_threads(cs_threads_for(labels.rows, 1 << 18)))
  for (int64_t i = 0; i < labels.rows; i++) labels.data.i32[i]++;
}

// The R functions that a run calls.
typedef struct {
  const cs_cluster_data *data;
  SEXP watcher; // takes each iteration, and returns TRUE to stop
  SEXP sweeps;  // a list by cs_piece_sweep, or NULL
  bool wants_centres;
} r_side;

static cs_status tell_r(void *state, const cs_lloyd_step *step, bool *stop) {
  const r_side *r = state;
  cs_scope scope = cs_scope_open();
  SEXP seen = PROTECT(CS_NEW_LIST("iteration", "objective", "changed", "centers"));
  SET_VECTOR_ELT(seen, 0, Rf_ScalarInteger((int)step->iteration));
  SET_VECTOR_ELT(seen, 1, Rf_ScalarReal(step->objective));
  SET_VECTOR_ELT(seen, 2, Rf_ScalarInteger((int)step->changed));
  if (r->wants_centres) {
    cs_array centres = cs_new_centres(r->data, step->centres.cols);
    cs_check(cs_copy(r->data->device, centres, step->centres));
    SET_VECTOR_ELT(seen, 3, cs_centres_to_r(r->data, centres));
  }
  SEXP answer;
  cs_status status = cs_callback(Rf_lang2(r->watcher, seen), &answer);
  UNPROTECT(1);
  CS_TRY(status);
  *stop = Rf_asLogical(answer) == TRUE;
  cs_scope_close(scope);
  // The user's code may have turned to another card.
  return r->data->device->ops->enter(r->data->device);
}

// The function for each kind of sweep takes the centres and how many rows are wanted.
static cs_status sweep_in_r(void *state, cs_piece_sweep kind, cs_array centres, cs_array rows,
                            cs_array figures) {
  const r_side *r = state;
  SEXP count = PROTECT(Rf_ScalarReal((double)rows.cols)), answer;
  SEXP call = Rf_lang3(VECTOR_ELT(r->sweeps, kind), cs_centres_to_r(r->data, centres), count);
  UNPROTECT(1);
  CS_TRY(cs_callback(call, &answer));
  cs_check(cs_copy(r->data->device, rows, cs_arg_array(PROTECT(answer), "rows")));
  cs_check(cs_copy(r->data->device, figures, cs_arg_array(answer, "figures")));
  UNPROTECT(1);
  return CS_OK;
}

// For data in pieces, the engine holds only centres, unshifted and on the CPU, and R the labels.
static cs_cluster_data describe_pieces(SEXP args, const cs_pieces *pieces) {
  cs_cluster_data data = {.device = cs_cpu_device(),
                          .input.weights = cs_arg_array(args, "weights"),
                          .pieces = pieces,
                          .rows = cs_arg_count(args, "rows"),
                          .dim = cs_arg_array(args, "centers").cols,
                          .mean = survey_field(args, "mean")};
  data.shift = memset(cs_new_centres(&data, 1).data.raw, 0, (size_t)data.dim * sizeof(double));
  return data;
}

CS_ENTRY(kmeans) {
  cs_cluster_data data;
  r_side r = {&data, cs_arg(args, "watcher"), cs_arg(args, "sweeps"),
              cs_arg_flag(args, "wants_centres")};
  cs_pieces pieces = {sweep_in_r, &r};
  if (r.sweeps == R_NilValue)
    cs_arg_cluster_data(args, CS_FOR_KMEANS, &data);
  else
    data = describe_pieces(args, &pieces);
  cs_kmeans_job job = {.given = cs_arg(args, "centers") != R_NilValue,
                       .moves = cs_arg_flag(args, "moves"),
                       .starts = cs_arg_count(args, "nstart"),
                       .maxit = cs_arg_count(args, "maxit"),
                       .tol = cs_arg_double(args, "tol"),
                       .watcher = {tell_r, &r}};
  job.centres =
      job.given ? cs_arg_centres(args, &data) : cs_new_centres(&data, cs_arg_count(args, "k"));
  if (!job.given) data.key = cs_draw_key();

  SEXP result = PROTECT(CS_NEW_LIST("cluster", "weights", "withinss", "centers", "total", "start",
                                    "iter", "converged", "stopped"));
  cs_array weights, within;
  SET_VECTOR_ELT(result, 0, cs_new_vector(INTSXP, data.labels.rows, &job.labels));
  SET_VECTOR_ELT(result, 1, cs_new_vector(REALSXP, job.centres.cols, &weights));
  SET_VECTOR_ELT(result, 2, cs_new_vector(REALSXP, job.centres.cols, &within));
  job.weights = weights.data.f64;
  job.within = within.data.f64;
  cs_check(cs_kmeans(&data, &job));
  cs_count_from_one(job.labels);
  SET_VECTOR_ELT(result, 3, cs_centres_to_r(&data, job.centres));
  SET_VECTOR_ELT(result, 4, Rf_ScalarReal(job.total));
  SET_VECTOR_ELT(result, 5, Rf_ScalarInteger((int)job.start + 1));
  SET_VECTOR_ELT(result, 6, Rf_ScalarInteger((int)job.iterations));
  SET_VECTOR_ELT(result, 7, Rf_ScalarLogical(job.converged));
  SET_VECTOR_ELT(result, 8, Rf_ScalarLogical(job.stopped));
  UNPROTECT(1);
  return result;
}

// NULL if `x` has a value that is not finite, or is beyond `largest`.
CS_ENTRY(label_rows) {
  int64_t nodes;
  cs_labelling job = {.x = cs_arg_array(args, "x"),
                      .centres = cs_arg_on_host(args, "centers", CS_F64),
                      .tree = cs_arg_tree_shape(args, &nodes),
                      .largest = cs_arg_double(args, "largest")};
  cs_require_agreement(job.centres.cols == job.x.cols &&
                       (job.tree.depth == 0 || job.centres.rows == nodes));
  SEXP labels = PROTECT(cs_new_vector(INTSXP, job.x.rows, &job.labels));
  cs_check(cs_label_rows(cs_current(), &job));
  if (!job.refused) cs_count_from_one(job.labels);
  UNPROTECT(1);
  return job.refused ? R_NilValue : labels;
}
