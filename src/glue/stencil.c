// Convolution as passes over shifted views, built here because R takes longer to describe a small
// filter than the GPU takes to apply it. See R/convolve.R.
#include "core/pass.h"
#include "core/scope.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/array.h"

// Weights are numbers and shifts are arguments, so only the count of `taps` shapes the kernel. A
// further input, if there is one, is the sum so far.
static cs_expression weighted_sum(double *weights, int taps, int inputs) {
  cs_expression sum;
  cs_check(cs_expression_scratch(4 * inputs, taps, 1, &sum));
  sum.input_count = inputs;
  sum.numbers = weights;
  int count = 0;
  for (int k = 0, total = 0; k < inputs; k++, total = count - 1) {
    sum.nodes[count++] = (cs_node){.op = CS_OP_INPUT, .index = k};
    if (k < taps) {
      sum.nodes[count] = (cs_node){.op = CS_OP_NUMBER, .index = k};
      sum.nodes[count + 1] = (cs_node){.op = CS_OP_multiply, .operands = {count - 1, count}};
      count += 2;
    }
    if (k == 0) continue;
    sum.nodes[count] = (cs_node){.op = CS_OP_add, .operands = {total, count - 1}};
    count++;
  }
  sum.node_count = count;
  sum.outputs[0] = count - 1;
  cs_assign_slots(&sum);
  return sum;
}

// Where the pass that starts at weight `first` ends, with room for so many that are not zero. It
// takes whole columns if it can, so that passes have one pattern and share a kernel.
static int64_t end_of_pass(const double *all, int64_t rows, int64_t first, int64_t end, int room) {
  int64_t at = first;
  for (; at < end && room > 0; at++) room -= all[at] != 0;
  int64_t whole = at - at % rows;
  return at < end && whole > first ? whole : at;
}

// `view` is that of the image, unshifted. A filter with more weights than a pass has inputs takes
// several, each of which adds to `to`. Zeros are left out, but for one if there is nothing else.
static void convolve(cs_device *device, cs_array to, cs_array from, cs_view view, SEXP filter) {
  const double *all = REAL_RO(filter);
  int64_t rows = Rf_nrows(filter), columns = Rf_ncols(filter), end = rows * columns;
  while (end > 1 && all[end - 1] == 0) end--;
  for (int64_t at = 0; at < end;) {
    cs_scope scope = cs_scope_open();
    cs_pass pass = {.type = to.type, .length = to.rows};
    double weights[CS_MAX_PASS_INPUTS];
    int taps = 0, adds = at > 0;
    while (at < end - 1 && all[at] == 0) at++;
    for (int64_t last = end_of_pass(all, rows, at, end, CS_MAX_PASS_INPUTS - adds); at < last;
         at++) {
      if (all[at] == 0 && end > 1) continue;
      int64_t by[2] = {rows / 2 - at % rows, columns / 2 - at / rows};
      for (int k = 0; k < 2; k++)
        view.axes[k].shift = cs_least_shift((double)by[k], view.axes[k].count, view.boundary);
      pass.inputs[taps] = (cs_pass_input){.array = from, .each = 1, .view = view};
      weights[taps++] = all[at];
    }
    if (adds) pass.inputs[taps] = (cs_pass_input){.array = to, .each = 1};
    pass.expression = weighted_sum(weights, taps, taps + adds);
    cs_check(cs_pass_store(device, &pass, &to));
    cs_scope_close(scope);
  }
}

// The image `x`, of reals, convolved with each of the plain matrices `filters` in turn. `fills` has
// a number for each.
CS_ENTRY(quick_stencils) {
  static const char *const boundaries[] = {"nearest", "reflect", "mirror", "wrap", "fill", NULL};
  SEXP x = cs_arg(args, "x"), filters = cs_arg(args, "filters");
  SEXP dim = Rf_getAttrib(x, R_DimSymbol);
  cs_array fills = cs_arg_on_host(args, "fills", CS_F64);
  cs_view view = {.rank = Rf_length(dim),
                  .is_shifted = true,
                  .boundary = cs_arg_choice(args, "boundary", boundaries)};
  cs_require_agreement(TYPEOF(x) == REALSXP && Rf_xlength(x) > 0 && view.rank >= 2 &&
                       view.rank <= CS_MAX_VIEW_AXES && TYPEOF(filters) == VECSXP &&
                       Rf_xlength(filters) == cs_length(fills));
  int64_t length = 1;
  for (int k = 0; k < view.rank; length *= view.axes[k++].count)
    view.axes[k] = (cs_view_axis){.count = INTEGER(dim)[k], .stride = length};

  cs_value *value = cs_value_of(x);
  cs_check(cs_value_force(value));
  for (int i = 0; i < Rf_length(filters); i++) {
    SEXP filter = VECTOR_ELT(filters, i);
    cs_require_agreement(TYPEOF(filter) == REALSXP && Rf_isMatrix(filter) &&
                         Rf_xlength(filter) > 0);
    cs_array from = value->array;
    view.fill = from.type == CS_F32 ? (float)fills.data.f64[i] : fills.data.f64[i];
    cs_check(cs_scratch_value(value->device, from.type, length, &value));
    convolve(value->device, value->array, from, view, filter);
  }
  return cs_wrap_as(value, false, x);
}
