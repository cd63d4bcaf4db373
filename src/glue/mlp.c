#include "methods/mlp.h"

#include "glue/arguments.h"
#include "glue/results.h"

static cs_mlp_engine read_engine(SEXP network) {
  int precision =
      cs_arg_choice(network, "precision", (const char *[]){"double", "single", "tf32", NULL});
  return (cs_mlp_engine){cs_current(), precision ? CS_F32 : CS_F64, precision == 2};
}

// R has made the network, or check_mlp() has checked that the parts agree.
static cs_mlp_model read_model(SEXP network) {
  cs_array units = cs_arg_on_host(network, "units", CS_I32);
  return (cs_mlp_model){.inputs = (int)cs_arg_count(network, "inputs"),
                        .depth = (int)cs_arg_count(network, "depth"),
                        .count = (int)units.rows,
                        .units = units.data.i32,
                        .activations = cs_arg_on_host(network, "activations", CS_I32).data.i32,
                        .dropout = cs_arg_on_host(network, "dropout", CS_F64).data.f64,
                        .classify = cs_arg_flag(network, "classify"),
                        .parameters = cs_arg_on_host(network, "parameters", CS_F64),
                        .scaling = cs_arg_on_device(network, "scaling", CS_F64)};
}

static cs_mlp_data read_data(SEXP data) {
  if (data == R_NilValue) return (cs_mlp_data){0};
  return (cs_mlp_data){cs_arg_array(data, "x"), cs_arg_array(data, "y"),
                       cs_arg_array(data, "weights")};
}

static cs_mlp_plan read_plan(SEXP args) {
  return (cs_mlp_plan){.data = {read_data(cs_arg(args, "data")), read_data(cs_arg(args, "more"))},
                       .members = cs_arg_on_device(args, "members", CS_I32),
                       .held_out = cs_arg_on_device(args, "held_out", CS_I32),
                       .batch_size = cs_arg_count(args, "batch_size"),
                       .settings = {.key = (uint64_t)cs_arg_count(args, "key"),
                                    .momentum = cs_arg_double(args, "momentum"),
                                    .weight_decay = cs_arg_double(args, "weight_decay"),
                                    .optimizer = (mlp_optimizer)cs_arg_count(args, "optimizer")}};
}

// Gives the `parameters` and `predictions`, once `f(held)` has trained the network through the next
// three entries, and what `f` gave as `run`.
CS_ENTRY(mlp_train) {
  cs_mlp_engine engine = read_engine(cs_arg(args, "network"));
  cs_mlp_model model = read_model(cs_arg(args, "network"));
  cs_mlp_plan plan = read_plan(args);
  cs_array parameters, predictions;
  int64_t rows = plan.data[0].x.rows + plan.data[1].x.rows;
  SEXP result = PROTECT(CS_NEW_LIST("parameters", "predictions", "run")), run;
  SET_VECTOR_ELT(result, 0,
                 cs_new_matrix(REALSXP, model.parameters.rows, MLP_GRADIENT, &parameters));
  SET_VECTOR_ELT(result, 1,
                 cs_new_matrix(REALSXP, rows, model.units[model.depth - 1], &predictions));
  cs_mlp_trainer *trainer;
  cs_check(cs_mlp_open_trainer(engine, &model, &plan, &trainer));
  SEXP held = PROTECT(R_MakeExternalPtr(trainer, R_NilValue, R_NilValue));
  cs_status status = cs_callback(Rf_lang2(cs_arg(args, "f"), held), &run);
  R_ClearExternalPtr(held);
  cs_mlp_close_trainer(trainer);
  cs_check(status);
  SET_VECTOR_ELT(result, 2, run);
  cs_check(cs_mlp_finish(trainer, parameters, predictions));
  UNPROTECT(2);
  return result;
}

static cs_mlp_trainer *arg_trainer(SEXP args) {
  SEXP held = cs_arg(args, "held");
  cs_mlp_trainer *trainer = TYPEOF(held) == EXTPTRSXP ? R_ExternalPtrAddr(held) : NULL;
  if (!trainer) cs_abort(CS_ERROR_INTERNAL, "The network is no longer on the device.");
  return trainer;
}

// Gives the loss of each of a list of `epochs`.
CS_ENTRY(mlp_epochs) {
  SEXP given = cs_arg(args, "epochs");
  int count = Rf_length(given);
  cs_require_agreement(TYPEOF(given) == VECSXP && count > 0 && count <= CS_MLP_MOST_TOGETHER);
  cs_mlp_epoch epochs[CS_MLP_MOST_TOGETHER];
  for (int i = 0; i < count; i++) {
    SEXP one = VECTOR_ELT(given, i);
    epochs[i] =
        (cs_mlp_epoch){arg_trainer(one), cs_arg_count(one, "epochs_done"),
                       cs_arg_count(one, "steps_done"), cs_arg_on_host(one, "rates", CS_F64)};
  }
  cs_array losses;
  SEXP result = PROTECT(cs_new_vector(REALSXP, count, &losses));
  cs_check(cs_mlp_run_epochs(epochs, count, losses.data.f64));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(mlp_validate) {
  double loss;
  cs_check(cs_mlp_validate(arg_trainer(args), &loss));
  return Rf_ScalarReal(loss);
}

CS_ENTRY(mlp_remember) {
  cs_check(cs_mlp_remember(arg_trainer(args)));
  return R_NilValue;
}

CS_ENTRY(epoch_order) {
  cs_array order;
  SEXP result = PROTECT(cs_new_vector(INTSXP, cs_arg_count(args, "count"), &order));
  cs_epoch_order((uint64_t)cs_arg_count(args, "key"), cs_arg_count(args, "epochs_done"), order);
  UNPROTECT(1);
  return result;
}

// NULL if `x` has a value that is not finite.
CS_ENTRY(mlp_predict) {
  cs_mlp_engine engine = read_engine(cs_arg(args, "network"));
  cs_mlp_model model = read_model(cs_arg(args, "network"));
  cs_array x = cs_arg_array(args, "x"), predictions;
  SEXP result = PROTECT(cs_new_matrix(REALSXP, x.rows, model.units[model.depth - 1], &predictions));
  bool refused = false;
  cs_check(cs_mlp_predict(engine, &model, x, predictions, &refused));
  UNPROTECT(1);
  return refused ? R_NilValue : result;
}
