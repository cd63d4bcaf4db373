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
  cs_array rates = cs_arg_on_host(args, "rates", CS_F64);
  return (cs_mlp_plan){.data = {read_data(cs_arg(args, "data")), read_data(cs_arg(args, "more"))},
                       .members = cs_arg_on_device(args, "members", CS_I32),
                       .held_out = cs_arg_on_device(args, "held_out", CS_I32),
                       .batch_size = cs_arg_count(args, "batch_size"),
                       .epochs_done = cs_arg_count(args, "epochs_done"),
                       .steps_done = cs_arg_count(args, "steps_done"),
                       .epochs = rates.rows,
                       .patience = cs_arg_count(args, "patience"),
                       .cosine = cs_arg_flag(args, "cosine"),
                       .rates = rates.data.f64,
                       .settings = {.key = (uint64_t)cs_arg_count(args, "key"),
                                    .momentum = cs_arg_double(args, "momentum"),
                                    .weight_decay = cs_arg_double(args, "weight_decay"),
                                    .optimizer = (mlp_optimizer)cs_arg_count(args, "optimizer")}};
}

CS_ENTRY(mlp_train) {
  cs_mlp_engine engine = read_engine(cs_arg(args, "network"));
  cs_mlp_model model = read_model(cs_arg(args, "network"));
  cs_mlp_plan plan = read_plan(args);
  cs_mlp_fit fit = {0};
  int64_t rows = plan.data[0].x.rows + plan.data[1].x.rows;
  SEXP result =
      PROTECT(CS_NEW_LIST("parameters", "history", "predictions", "epochs", "best_epoch", "steps"));
  SET_VECTOR_ELT(result, 0,
                 cs_new_matrix(REALSXP, model.parameters.rows, MLP_GRADIENT, &fit.parameters));
  SET_VECTOR_ELT(result, 1, cs_new_matrix(REALSXP, plan.epochs, 3, &fit.history));
  SET_VECTOR_ELT(result, 2,
                 cs_new_matrix(REALSXP, rows, model.units[model.depth - 1], &fit.predictions));
  cs_check(cs_mlp_train(engine, &model, &plan, &fit));
  SET_VECTOR_ELT(result, 3, Rf_ScalarInteger((int)fit.epochs));
  SET_VECTOR_ELT(result, 4, Rf_ScalarInteger((int)fit.best_epoch));
  SET_VECTOR_ELT(result, 5, Rf_ScalarReal((double)fit.steps));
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
