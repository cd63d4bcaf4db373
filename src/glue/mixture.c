// Entries of mixtures of Gaussians.
#include "methods/mixture.h"

#include "glue/arguments.h"
#include "glue/results.h"

static cs_mixture read_mixture(SEXP args, cs_array x) {
  cs_array origin = cs_arg_on_host(args, "origin", CS_F64);
  cs_mixture mixture = {cs_arg_flag(args, "full"), cs_arg_on_host(args, "proportions", CS_F64),
                        cs_arg_on_host(args, "means", CS_F64),
                        cs_arg_on_host(args, "spreads", CS_F64), origin.data.f64};
  int64_t k = mixture.means.rows, dim = x.cols;
  if (k == 0 || mixture.means.cols != dim || cs_length(origin) != dim ||
      cs_length(mixture.proportions) != k ||
      cs_length(mixture.spreads) != k * dim * (mixture.full ? dim : 1))
    cs_abort(CS_ERROR_INTERNAL, "The parts of a mixture do not agree in shape.");
  if (mixture.full) mixture.spreads = cs_reshape(mixture.spreads, dim * dim, k);
  return mixture;
}

// NULL if `x` is `unchecked` and has a value that is not finite.
CS_ENTRY(mixture_scores) {
  enum { CLASS, PROB, LOG_DENSITY };
  cs_array x = cs_arg_array(args, "x");
  cs_mixture mixture = read_mixture(args, x);
  bool refused = false;
  cs_mixture_sweep sweep = {.refused = cs_arg_flag(args, "unchecked") ? &refused : NULL};
  int type = cs_arg_choice(args, "type", (const char *[]){"class", "prob", "logdensity", NULL});
  SEXP result =
      PROTECT(type == CLASS  ? cs_new_vector(INTSXP, x.rows, &sweep.labels)
              : type == PROB ? cs_new_matrix(REALSXP, x.rows, mixture.means.rows, &sweep.shares)
                             : cs_new_vector(REALSXP, x.rows, &sweep.log_density));
  cs_check(cs_run_mixture(cs_current(), &mixture, x, cs_arg_precision(args, "precision"), &sweep));
  UNPROTECT(1);
  return refused ? R_NilValue : result;
}

CS_ENTRY(mixture_moments) {
  cs_array x = cs_arg_array(args, "x");
  cs_mixture mixture = read_mixture(args, x);
  cs_mixture_sweep sweep = {.weights = cs_arg_array(args, "weights")};
  int64_t sums = mixture.full ? (x.cols + 1) * (x.cols + 1) : 2 * x.cols + 1;
  SEXP result = PROTECT(CS_NEW_LIST("moments", "loglik"));
  SET_VECTOR_ELT(result, 0, cs_new_matrix(REALSXP, sums, mixture.means.rows, &sweep.moments));
  SET_VECTOR_ELT(result, 1, cs_new_vector(REALSXP, 1, &sweep.log_likelihood));
  cs_check(cs_run_mixture(cs_current(), &mixture, x, cs_arg_precision(args, "precision"), &sweep));
  UNPROTECT(1);
  return result;
}
