#include "cuda/kernel.h"

#include "core/memory.h"
#include "core/scope.h"
#include "core/survey.h"

enum { THREADS = 256, FEWEST_EXPANDED = 512 };

static cs_status features(cs_device *device, cs_array x, cs_array recipe, cs_array out) {
  cs_function function;
  const char *name = x.type == CS_F64 ? "features_of_double" : "features_of_float";
  CS_TRY(cs_kernel_support(device, out.type, name, &function));
  int64_t count = cs_length(out);
  return CS_LAUNCH(device, function, cs_grid_over(device, count, THREADS), &x.data, &recipe.data,
                   &out.data, &out.rows, &count);
}

static cs_status add_squares(cs_device *device, cs_array x, double factor, cs_array totals) {
  cs_function function;
  CS_TRY(cs_kernel_support(device, x.type, "add_squares", &function));
  return CS_LAUNCH(device, function, cs_grid_over(device, x.rows, THREADS), &x.data, &x.stride,
                   &x.rows, &x.cols, &factor, &totals.data);
}

static cs_status subtract_squares(cs_device *device, cs_array x, cs_array totals) {
  return add_squares(device, x, -1, totals);
}

typedef struct {
  cs_array each;
  double mean, max;
} squared_norms;

static cs_status find_norms(cs_device *device, cs_array x, squared_norms *norms) {
  double sd, min;
  cs_survey survey = {.mean = &norms->mean, .sd = &sd, .min = &min, .max = &norms->max};
  CS_TRY(cs_scratch_zeros(device, CS_F64, x.rows, 1, &norms->each));
  CS_TRY(add_squares(device, x, 1, norms->each));
  return cs_survey_columns(device, norms->each, &survey);
}

static cs_status expand_points(cs_device *device, cs_array x, cs_array norms, int is_right,
                               cs_array *out) {
  int features = (int)x.cols;
  CS_TRY(cs_scratch(device, x.type == CS_F32 ? CS_U16 : CS_F64,
                    cs_expanded_length(features, cs_type_bits(x.type)), x.rows, out));
  cs_function function;
  CS_TRY(cs_kernel_support(device, x.type, "expand", &function));
  return CS_LAUNCH(device, function, cs_grid_over(device, cs_length(*out), THREADS), &x.data,
                   &x.stride, &x.rows, &features, &norms.data, &is_right, &out->data);
}

// How much a kernel value changes with the squared distance, at most and relative to a Gaussian's.
// Matern's with nu = 1/2 has no bound.
static double steepness(cs_shape shape) {
  if (shape == CS_SHAPE_GAUSSIAN) return 1;
  return shape == CS_SHAPE_MATERN3 ? 0.35 : shape == CS_SHAPE_MATERN5 ? 0.12 : INFINITY;
}

static bool gains_by_expanding(cs_device *device, const cs_pairs *pairs) {
  cs_array x = pairs->x, y = pairs->y;
  if (isinf(steepness(pairs->kernel.shape)) || cs_min(x.rows, y.rows) < FEWEST_EXPANDED)
    return false;
  if (x.type == CS_F64 && !cs_has_fast_doubles(device)) return false;
  return (x.rows + y.rows) * (x.cols + 8) * 16 < cs_memory_available(device);
}

// An expanded distance has an error in proportion to the points' squared norms, so these are
// bounded. That also keeps every Gaussian far from underflow. In single the tensor cores truncate,
// which adds a bias of about 2.4e-9 of the norms for each feature.
static cs_status expand(cs_device *device, cs_pairs *pairs) {
  if (!gains_by_expanding(device, pairs)) return CS_OK;
  squared_norms x, y;
  CS_TRY(find_norms(device, pairs->x, &x));
  CS_TRY(find_norms(device, pairs->y, &y));
  double usual = pairs->x.type == CS_F32 ? fmin(8, 1500 / (double)pairs->x.cols) : 64;
  usual /= steepness(pairs->kernel.shape);
  if (!(x.mean + y.mean <= usual && x.max + y.max <= 7 * usual)) return CS_OK;
  CS_TRY(expand_points(device, pairs->x, x.each, 0, &pairs->expanded_x));
  return expand_points(device, pairs->y, y.each, 1, &pairs->expanded_y);
}

static cs_status gather(cs_device *device, cs_array x, cs_array rows, cs_array out) {
  cs_function function;
  CS_TRY(cs_kernel_support(device, x.type, "gather", &function));
  int64_t count = cs_length(out);
  return CS_LAUNCH(device, function, cs_grid_over(device, count, THREADS), &x.data, &x.stride,
                   &rows.data, &out.rows, &count, &out.data);
}

static cs_status add_to_row(cs_device *device, cs_array x, double amount) {
  cs_function function;
  CS_TRY(cs_kernel_support(device, x.type, "add_to_row", &function));
  return CS_LAUNCH(device, function, cs_grid_over(device, x.cols, THREADS), &x.data, &x.stride,
                   &x.cols, &amount);
}

const cs_kernel_ops cs_cuda_kernel = {.features = features,
                                      .expand = expand,

                                      .reduce = cs_cuda_reduce_pairs,
                                      .store = cs_cuda_store_pairs,
                                      .gather = gather,
                                      .subtract_squares = subtract_squares,
                                      .add_to_row = add_to_row};
