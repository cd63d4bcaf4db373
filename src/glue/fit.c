#include "glue/fit.h"

#include "core/memory.h"
#include "core/threads.h"
#include "glue/arguments.h"
#include "glue/expression.h"
#include "glue/results.h"

static const double *per_parameter(SEXP list, const char *name, int count) {
  cs_array x = cs_arg_on_host(list, name, CS_F64);
  if (cs_length(x) != count) cs_abort(CS_ERROR_INTERNAL, "`%s` has the wrong length.", name);
  return x.data.f64;
}

// Returns whether any of the values is each fit's own.
static bool read_values(SEXP list, const char *name, const char *columns, int count,
                        cs_fit_values *values) {
  const double *given = per_parameter(list, name, count),
               *column = per_parameter(list, columns, count);
  bool own = false;
  for (int j = 0; j < count; j++) {
    values->f64[j] = given[j];
    values->f32[j] = (float)given[j];
    values->column[j] = (int)column[j] - 1;
    own |= column[j] > 0;
  }
  return own;
}

cs_fit_options cs_arg_fit_options(SEXP args) {
  SEXP list = cs_arg(args, "options");
  int count = Rf_length(cs_arg(list, "lower"));
  if (count < 1 || count > CS_FIT_MOST_PARAMETERS)
    cs_abort(CS_ERROR_INTERNAL, "A fit cannot have %d parameters.", count);
  cs_fit_options options = {.type = cs_arg_precision(list, "precision"), .method.count = count};
  options.method.estimator = cs_arg_choice(
      list, "estimator", (const char *[]){"ls", "poisson", "binomial", "robust", NULL});
  options.method.errors =
      cs_arg_choice(list, "se", (const char *[]){"sandwich", "model", "none", NULL});

  cs_fit_control *control = &options.control;
  control->tol = cs_arg_double(list, "tol");
  control->maxit = (int)cs_arg_count(list, "maxit");
  control->nstart = (int)cs_arg_count(list, "nstart");
  options.method.restarts = cs_arg_flag(list, "restarts") && control->maxit > 0;
  options.method.own_bounds = read_values(list, "lower", "lower_column", count, &control->lower);
  options.method.own_bounds |= read_values(list, "upper", "upper_column", count, &control->upper);
  read_values(list, "start", "start_column", count, &control->start);
  const double *fixed = per_parameter(list, "fixed", count);
  for (int j = 0; j < count; j++) control->fixed |= (uint32_t)(fixed[j] != 0) << j;
  return options;
}

cs_spot_form cs_arg_spot_form(SEXP args) {
  SEXP list = cs_arg(args, "form");
  return (cs_spot_form){
      .model = cs_arg_choice(list, "model", (const char *[]){"round", "elliptic", "rotated", NULL}),
      .rows = (int)cs_arg_count(list, "rows"),
      .cols = (int)cs_arg_count(list, "cols"),
      .integrate = cs_arg_flag(list, "integrate"),
      .fold = (int)cs_arg_count(list, "fold")};
}

static void make_status_factor(SEXP codes) {
  static const char *const names[] = {"converged", "iteration limit", "singular",
                                      "outside",   "unusable",        "stalled"};
  SEXP levels = PROTECT(Rf_allocVector(STRSXP, sizeof names / sizeof *names));
  for (int i = 0; i < Rf_length(levels); i++) SET_STRING_ELT(levels, i, Rf_mkChar(names[i]));
  Rf_setAttrib(codes, R_LevelsSymbol, levels);
  Rf_setAttrib(codes, R_ClassSymbol, PROTECT(Rf_mkString("factor")));
  UNPROTECT(2);
}

SEXP cs_new_fit_table(SEXP args, const cs_fit_options *options, int64_t rows, bool whole_size,
                      cs_fit_table *table) {
  int columns = cs_fit_columns(options->method), tail = cs_fit_tail(options->method);
  *table = (cs_fit_table){.rows = rows};
  if (!cs_arg_flag(args, "collect"))
    return cs_new_gpu_matrix(options->type, rows, columns, &table->matrix);
  if (rows > INT32_MAX || rows * columns * (int64_t)sizeof(double) > cs_host_capacity())
    cs_abort(CS_ERROR_MEMORY, "The table of fits is too large for the host.");
  SEXP list = PROTECT(Rf_allocVector(VECSXP, columns));
  for (int j = 0; j < columns; j++) {
    bool whole = j >= tail + CS_TAIL_ITERATIONS || (whole_size && j == tail + CS_TAIL_SIZE);
    SEXP column = SET_VECTOR_ELT(list, j, Rf_allocVector(whole ? INTSXP : REALSXP, (R_xlen_t)rows));
    table->columns[j] = whole ? cs_host_array(INTEGER(column), CS_I32, rows, 1)
                              : cs_host_array(REAL(column), CS_F64, rows, 1);
  }
  make_status_factor(VECTOR_ELT(list, tail + CS_TAIL_STATUS));
  // The ends of a column lie in small pages, which are slow to map. With a thread to a column,
  // those of all columns are mapped at once; cs_new_vector() would take them in turn.
  CS_OMP(parallel for num_threads(cs_threads_for(rows * columns, 1 << 16)) schedule(dynamic))
  for (int j = 0; j < columns; j++)
    cs_host_prefault(table->columns[j].data, cs_bytes(table->columns[j]));
  UNPROTECT(1);
  return list;
}

static cs_array images(SEXP args, const char *name, cs_spot_form form) {
  cs_array x = cs_arg_array(args, name);
  int64_t pixels = (int64_t)form.rows * form.cols;
  return cs_reshape(x, pixels, cs_length(x) / pixels);
}

CS_ENTRY(fit_gauss) {
  cs_fit_options options = cs_arg_fit_options(args);
  cs_spot_form form = cs_arg_spot_form(args);
  cs_spots spots = {images(args, "spots", form), images(args, "weights", form),
                    cs_arg_array(args, "starts")};
  if (spots.extras.data.raw) options.method.extra = CS_EXTRA_WEIGHT;
  cs_fit_table table;
  SEXP result = PROTECT(cs_new_fit_table(args, &options, spots.pixels.cols, false, &table));
  cs_check(cs_fit_spots(cs_current(), &options, form, &spots, &table));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(fit_formula) {
  static const char *const guesses[] = {"none", "SSlogis", "SSfpl", "SSmicmen", NULL};
  cs_fit_options options = cs_arg_fit_options(args);
  cs_curves curves = {cs_arg_array(args, "responses"), cs_arg_array(args, "weights"),
                      cs_arg_array(args, "shared"), cs_arg_array(args, "own"),
                      cs_arg_array(args, "starts")};
  if (curves.weights.data.raw) options.method.extra = CS_EXTRA_WEIGHT;
  int points = (int)curves.responses.rows;
  cs_formula formula = {.form = {.points = points,
                                 .shared = (int)curves.shared.cols,
                                 .own = (int)(curves.own.rows / cs_max(points, 1)),
                                 .guess = cs_arg_choice(args, "guess", guesses)},
                        .expression = cs_expression_of(cs_arg(args, "program"))};
  int predictors = formula.form.shared + formula.form.own;
  if (predictors > CS_CURVE_MOST_PREDICTORS ||
      formula.expression.input_count != options.method.count + predictors ||
      formula.expression.output_count != options.method.count + 1)
    cs_abort(CS_ERROR_INTERNAL, "A formula does not match its data.");
  cs_fit_table table;
  SEXP result = PROTECT(cs_new_fit_table(args, &options, curves.responses.cols, true, &table));
  cs_check(cs_fit_curves(cs_current(), &options, &formula, &curves, &table));
  UNPROTECT(1);
  return result;
}
