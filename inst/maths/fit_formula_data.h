// The data of a curve, as the sweeps of both back ends read them.
#ifndef CUDASTAT_FIT_FORMULA_DATA_H
#define CUDASTAT_FIT_FORMULA_DATA_H

#include "fit_step.h"

// How a back end evaluates the formula.
typedef struct curve_program curve_program;

// Where a team's first fit has its values, and how many reals later the next fit has its own.
typedef struct {
  const real *data;
  int64_t stride;
} curve_column;

struct fit_model {
  cs_curve_form form;
  const curve_program *program;
  curve_column responses, weights, shared, own;
  bool surveys_input; // the first predictor, where finite, stands in for the response
};

CS_INLINE curve_column curve_predictor(const fit_model *curve, int k) {
  const cs_curve_form form = curve->form;
  curve_column column = k < form.shared ? curve->shared : curve->own;
  column.data += (int64_t)(k < form.shared ? k : k - form.shared) * form.points;
  return column;
}

// The response, or NaN where predictor k is missing.
CS_INLINE lanes curve_response(const fit_model *curve, lanes y, int k, lanes predictor) {
  if (curve->surveys_input && k == 0)
    return lanes_select((y == y) & fit_is_finite(predictor), predictor, lanes_of(RL(NAN)));
  return lanes_select(predictor == predictor, y, predictor);
}

#endif
