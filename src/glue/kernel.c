// Entries for kernel matrices. Each takes the features `x` and `y` and the `plan` of kernel_plan().
#include "methods/kernel.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/expression.h"
#include "glue/results.h"
#include "methods/knn.h"

static void require(bool holds) {
  if (!holds) cs_abort(CS_ERROR_ARGUMENT, "A kernel matrix is damaged: its parts do not match.");
}

static const cs_expression *formula_of(SEXP plan, int groups) {
  cs_array room;
  cs_check(cs_host_scratch(CS_U8, sizeof(cs_expression), 1, &room));
  cs_expression *formula = room.data.raw;
  *formula = cs_expression_of(cs_arg(plan, "program"));
  require(formula->input_count == groups && formula->output_count >= 1 &&
          formula->output_count <= 2);
  return formula;
}

static cs_kernel kernel_of(SEXP plan, int64_t features) {
  static const char *const shapes[] = {"distance", "gaussian", "matern1", "matern3",
                                       "matern5",  "formula",  NULL};
  cs_array ends = cs_arg_on_host(plan, "ends", CS_I32), dots = cs_arg_on_host(plan, "dots", CS_I32);
  require(ends.rows >= 1 && ends.rows <= CS_MAX_GROUPS && dots.rows == ends.rows);
  cs_kernel kernel = {.shape = (cs_shape)cs_arg_choice(plan, "shape", shapes),
                      .scale = cs_arg_double(plan, "scale"),
                      .groups = (int)ends.rows};
  for (int i = 0; i < kernel.groups; i++) {
    kernel.ends[i] = ends.data.i32[i];
    kernel.dots |= (unsigned)(dots.data.i32[i] != 0) << i;
    require(kernel.ends[i] > (i ? kernel.ends[i - 1] : 0));
  }
  require(kernel.ends[kernel.groups - 1] == features);
  if (kernel.shape == CS_SHAPE_FORMULA) kernel.formula = formula_of(plan, kernel.groups);
  return kernel;
}

static cs_pairs pairs_of(SEXP args) {
  cs_type type = cs_arg_precision(args, "precision");
  cs_pairs pairs = {.x = cs_arg_on_device(args, "x", type), .y = cs_arg_on_device(args, "y", type)};
  pairs.kernel = kernel_of(cs_arg(args, "plan"), pairs.x.cols);
  require(pairs.x.cols == pairs.y.cols);
  return pairs;
}

static void take_vectors(SEXP args, cs_pairs *pairs) {
  pairs->v = cs_arg_on_device(args, "v", pairs->x.type);
  pairs->width = pairs->v.cols;
  require(pairs->v.rows == pairs->y.rows);
}

// The `features` of `list`, for points of so many columns, on the device.
static cs_array recipe_of(SEXP list, int64_t columns) {
  cs_array recipe = cs_arg_on_host(list, "features", CS_F64);
  require(recipe.rows * sizeof(double) == sizeof(cs_feature));
  const cs_feature *features = recipe.data.raw;
  for (int64_t i = 0; i < recipe.cols; i++)
    require(features[i].column >= 0 && features[i].column < (double)columns);
  cs_check(cs_fetch(cs_current(), recipe, CS_F64, NULL, &recipe));
  return recipe;
}

CS_ENTRY(kernel_features) {
  cs_device *device = cs_current();
  cs_array x =
      cs_arg_on_device(args, "x", cs_type_of(cs_arg(args, "x")) == CS_F32 ? CS_F32 : CS_F64);
  cs_array recipe = recipe_of(args, x.cols), out;
  cs_type type = cs_arg_precision(args, "precision");
  SEXP result = PROTECT(cs_new_gpu_matrix(type, x.rows, recipe.cols, &out));
  cs_check(CS_OPS(device, kernel)->features(device, x, recipe, out));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(kernel_multiply) {
  cs_device *device = cs_current();
  cs_pairs pairs = pairs_of(args);
  take_vectors(args, &pairs);
  cs_array out;
  SEXP result = PROTECT(cs_new_gpu_matrix(pairs.x.type, pairs.x.rows, pairs.width, &out));
  if (cs_length(out) > 0)
    cs_check(pairs.y.rows ? cs_kernel_multiply(device, pairs, out)
                          : device->ops->zero(device, out));
  UNPROTECT(1);
  return result;
}

// Here `x` and `y` are the points themselves, and the result is a plain matrix.
CS_ENTRY(kernel_stream) {
  SEXP plan = cs_arg(args, "plan");
  cs_streamed_product job = {.type = cs_arg_precision(args, "precision"),
                             .add = cs_expression_of(cs_arg(args, "add")),
                             .x = cs_arg_array(args, "x"),
                             .y = cs_arg_array(args, "y"),
                             .v = cs_arg_array(args, "v")};
  require(job.x.cols == job.y.cols && job.v.rows == job.y.rows);
  job.recipe = recipe_of(plan, job.x.cols);
  job.kernel = kernel_of(plan, job.recipe.cols);
  SEXP result = PROTECT(cs_new_matrix(REALSXP, job.x.rows, job.v.cols, &job.out));
  cs_device *device = job.y.rows ? cs_current() : cs_cpu_device();
  if (cs_length(job.out) > 0)
    cs_check(job.y.rows ? cs_kernel_stream(device, &job) : device->ops->zero(device, job.out));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(kernel_store) {
  cs_pairs pairs = pairs_of(args);
  cs_array out;
  SEXP result = PROTECT(cs_new_gpu_matrix(pairs.x.type, pairs.x.rows, pairs.y.rows, &out));
  if (cs_length(out) > 0)
    cs_check(cs_kernel_store(cs_current(), pairs, cs_arg_double(args, "ridge"), out));
  UNPROTECT(1);
  return result;
}

// The slots of the reduction, as a plain matrix.
CS_ENTRY(kernel_log_sum) {
  cs_pairs pairs = pairs_of(args);
  pairs.reduction = CS_REDUCE_LOG_SUM;
  take_vectors(args, &pairs);
  require(pairs.y.rows > 0 && pairs.width > 0 && pairs.width <= CS_MAX_VECTORS);
  cs_array out;
  int64_t slots = cs_slot_count(pairs.reduction, pairs.width);
  SEXP result = PROTECT(cs_new_matrix(REALSXP, pairs.x.rows, slots, &out));
  if (out.rows > 0) cs_check(cs_kernel_reduce(cs_current(), pairs, out));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(kernel_smallest) {
  cs_pairs pairs = pairs_of(args);
  pairs.reduction = CS_REDUCE_SMALLEST;
  pairs.width = cs_arg_count(args, "k");
  require(pairs.kernel.shape == CS_SHAPE_DISTANCE && pairs.width > 0 &&
          pairs.width <= pairs.y.rows);
  cs_knn_search search = {.pairs = pairs,
                          .wants_filter = cs_arg_flag(args, "filter"),
                          .scale = cs_arg_double(args, "scale")};
  SEXP result = PROTECT(CS_NEW_LIST("index", "distance", "filtered"));
  SET_VECTOR_ELT(result, 0, cs_new_matrix(INTSXP, pairs.x.rows, pairs.width, &search.index));
  SET_VECTOR_ELT(result, 1, cs_new_matrix(REALSXP, pairs.x.rows, pairs.width, &search.distance));
  if (pairs.x.rows > 0) cs_check(cs_find_neighbours(cs_current(), &search));
  SET_VECTOR_ELT(result, 2, Rf_ScalarReal((double)search.filtered));
  UNPROTECT(1);
  return result;
}

// The factor has `rank` columns, of which those past the pivots are zero.
CS_ENTRY(kernel_low_rank) {
  cs_device *device = cs_current();
  cs_pairs pairs = pairs_of(args);
  cs_low_rank low_rank = {.ridge = cs_arg_double(args, "ridge"),
                          .tolerance = cs_arg_double(args, "tolerance")};
  cs_array diagonal = cs_arg_array(args, "diagonal"), pivots, kept;
  int64_t n = pairs.x.rows, most = cs_arg_count(args, "rank");
  require(pairs.x.type == CS_F64 && cs_length(diagonal) == n && low_rank.tolerance >= 0);
  SEXP result = PROTECT(CS_NEW_LIST("factor", "remainder", "pivots"));
  SET_VECTOR_ELT(result, 0, cs_new_gpu_matrix(CS_F64, n, most, &low_rank.factor));
  SET_VECTOR_ELT(result, 1, cs_new_gpu_vector(CS_F64, n, &low_rank.diagonal));
  cs_check(cs_copy(device, low_rank.diagonal, diagonal));
  cs_check(cs_host_scratch(CS_I32, most, 1, &pivots));
  low_rank.pivots = pivots.data.i32;
  cs_check(cs_kernel_low_rank(device, pairs, &low_rank));
  if (low_rank.rank < most)
    cs_check(
        device->ops->zero(device, cs_cols(low_rank.factor, low_rank.rank, most - low_rank.rank)));
  SET_VECTOR_ELT(result, 2, cs_new_vector(INTSXP, low_rank.rank, &kept));
  for (int64_t i = 0; i < low_rank.rank; i++) kept.data.i32[i] = low_rank.pivots[i] + 1;
  UNPROTECT(1);
  return result;
}
