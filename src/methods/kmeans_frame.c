// Works out, from a survey of the data, the shifts and scales that all sweeps use.
#include "methods/kmeans.h"

#include "core/scope.h"
#include "core/transfer.h"

enum { AXIS_SAMPLE = 1021 };

// The largest power of two that takes `most` to no more than `limit`, within double's range.
static double scale_for(double most, double limit) {
  return most > 0 ? ldexp(limit, -(int)cs_max(ilogb(most) + 1, -960)) : 1;
}

static bool narrows(const cs_cluster_input *input) {
  return input->type == CS_F32 && input->x.type != CS_F32;
}

static double shift_of(const cs_cluster_input *input, int64_t col) {
  const cs_survey *survey = &input->survey;
  double mean = survey->mean[col], min = survey->min[col], max = survey->max[col];
  // Numbers within a factor of two of each other subtract exactly.
  if (!narrows(input)) return max <= 2 * min && min > 0 ? min : min >= 2 * max && max < 0 ? max : 0;
  // Near the mean, with few enough digits that whole numbers stay whole.
  return survey->sd[col] > 0 ? mean - remainder(mean, ldexp(1, ilogb(survey->sd[col]))) : mean;
}

// The bulk is twice the span of the middle 98% of a sample, which a few wild rows do not stretch.
static cs_status find_axis(const cs_cluster_data *data, int64_t col, cs_grid_axis *axis) {
  const cs_cluster_input *input = &data->input;
  int64_t count = cs_min(data->rows, AXIS_SAMPLE);
  double values[AXIS_SAMPLE], shift = data->shift[col];
  cs_array spaced = cs_reshape(cs_cols(input->x, col, 1), 1, count);
  spaced.stride = data->rows / count;
  cs_ranked *ranked;
  CS_TRY(cs_copy(data->device, cs_host_array(values, CS_F64, 1, count), spaced));
  CS_TRY(cs_rank_values(values, count, &ranked));
  double low = ranked[count / 100].value - shift;
  double high = ranked[count - 1 - count / 100].value - shift;
  double reach = high > low ? (high - low) / 2 : INFINITY;
  double min = input->survey.min[col] - shift, max = input->survey.max[col] - shift;
  low = fmax(min, low - reach);
  // Narrowing may round a value outwards.
  double slack = narrows(input) ? 2e-7 * fmax(fabs(min), fabs(max)) + 1e-44 : 0;
  *axis = (cs_grid_axis){low, fmin(max, high + reach) - low, min - low - slack, max - low + slack};
  return CS_OK;
}

cs_status cs_make_frame(cs_cluster_data *data) {
  const cs_survey *survey = &data->input.survey;
  cs_kmeans_frame *frame = &data->frame;
  cs_array columns, on_device;
  CS_TRY(cs_host_scratch(CS_F64, data->dim, 3, &columns));
  data->mean = columns.data.f64;
  data->shift = columns.data.f64 + 2 * data->dim;
  double *unit = columns.data.f64 + data->dim, diagonal = 0;
  frame->limb = ldexp(1, cs_limb_bits(data->rows));
  for (int64_t col = 0; col < data->dim; col++) {
    double min = survey->min[col], max = survey->max[col], shift = shift_of(&data->input, col);
    data->shift[col] = shift;
    data->shifted |= shift != 0;
    data->mean[col] = survey->mean[col] - shift;
    unit[col] = scale_for(fmax(fabs(min - shift), fabs(max - shift)), frame->limb);
    diagonal = hypot(diagonal, max - min);
    if (data->dim <= CS_GRID_DIMS) CS_TRY(find_axis(data, col, &frame->axis[col]));
  }
  frame->sketch_scale = scale_for(diagonal, CS_SKETCH_RADIUS);
  frame->square_unit = scale_for(diagonal * diagonal, frame->limb);
  CS_TRY(cs_clone(data->device, cs_cols(columns, 0, 2), CS_F64, &on_device));
  frame->mean = on_device.data.f64;
  frame->unit = on_device.data.f64 + data->dim;
  return CS_OK;
}
