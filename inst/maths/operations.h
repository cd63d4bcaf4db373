// The operations of a compiled expression, and the numbers that it takes at each launch.
#ifndef CUDASTAT_OPERATIONS_H
#define CUDASTAT_OPERATIONS_H

// X(name in C, name in R, operands, cost in additions). elementwise.h defines cs_op_<name>(), and
// R/expression-functions.R says what each means.
#define CS_OPERATIONS(X)                                                                           \
  X(add, "+", 2, 1)                                                                                \
  X(subtract, "-", 2, 1)                                                                           \
  X(multiply, "*", 2, 1)                                                                           \
  X(divide, "/", 2, 8)                                                                             \
  X(power, "^", 2, 100)                                                                            \
  X(modulo, "%%", 2, 30)                                                                           \
  X(quotient, "%/%", 2, 30)                                                                        \
  X(less, "<", 2, 2)                                                                               \
  X(less_equal, "<=", 2, 2)                                                                        \
  X(greater, ">", 2, 2)                                                                            \
  X(greater_equal, ">=", 2, 2)                                                                     \
  X(equal, "==", 2, 2)                                                                             \
  X(unequal, "!=", 2, 2)                                                                           \
  X(both, "&", 2, 2)                                                                               \
  X(either, "|", 2, 2)                                                                             \
  X(opposite, "!", 1, 2)                                                                           \
  X(is_na, "is.na", 1, 1)                                                                          \
  X(is_nan, "is.nan", 1, 2)                                                                        \
  X(is_finite, "is.finite", 1, 1)                                                                  \
  X(is_infinite, "is.infinite", 1, 1)                                                              \
  X(abs, "abs", 1, 1)                                                                              \
  X(sign, "sign", 1, 2)                                                                            \
  X(sqrt, "sqrt", 1, 10)                                                                           \
  X(floor, "floor", 1, 2)                                                                          \
  X(ceiling, "ceiling", 1, 2)                                                                      \
  X(trunc, "trunc", 1, 2)                                                                          \
  X(exp, "exp", 1, 25)                                                                             \
  X(expm1, "expm1", 1, 30)                                                                         \
  X(log, ".log", 1, 40)                                                                            \
  X(log1p, "log1p", 1, 40)                                                                         \
  X(log2, "log2", 1, 40)                                                                           \
  X(log10, "log10", 1, 40)                                                                         \
  X(cos, "cos", 1, 40)                                                                             \
  X(sin, "sin", 1, 40)                                                                             \
  X(tan, "tan", 1, 50)                                                                             \
  X(cospi, "cospi", 1, 50)                                                                         \
  X(sinpi, "sinpi", 1, 50)                                                                         \
  X(tanpi, "tanpi", 1, 60)                                                                         \
  X(acos, "acos", 1, 50)                                                                           \
  X(asin, "asin", 1, 50)                                                                           \
  X(atan, "atan", 1, 50)                                                                           \
  X(atan2, "atan2", 2, 60)                                                                         \
  X(cosh, "cosh", 1, 40)                                                                           \
  X(sinh, "sinh", 1, 40)                                                                           \
  X(tanh, "tanh", 1, 40)                                                                           \
  X(acosh, "acosh", 1, 60)                                                                         \
  X(asinh, "asinh", 1, 60)                                                                         \
  X(atanh, "atanh", 1, 60)                                                                         \
  X(gamma, "gamma", 1, 150)                                                                        \
  X(lgamma, "lgamma", 1, 150)                                                                      \
  X(digamma, "digamma", 1, 150)                                                                    \
  X(trigamma, "trigamma", 1, 150)                                                                  \
  X(negate, ".negate", 1, 1)                                                                       \
  X(integer, ".integer", 1, 2)                                                                     \
  X(times, ".times", 2, 2)                                                                         \
  X(select, ".select", 3, 2)                                                                       \
  X(minimum, ".minimum", 2, 2)                                                                     \
  X(maximum, ".maximum", 2, 2)                                                                     \
  X(rint, ".rint", 1, 2)                                                                           \
  X(round, ".round", 2, 60)                                                                        \
  X(signif, ".signif", 2, 80)                                                                      \
  X(pnorm, ".pnorm", 1, 60)                                                                        \
  X(log_pnorm, ".log_pnorm", 1, 120)                                                               \
  X(qnorm, ".qnorm", 1, 100)                                                                       \
  X(qnorm_of_log, ".qnorm_of_log", 1, 150)                                                         \
  CS_DISTRIBUTION_OPERATIONS(X)

// Those that distributions.h defines instead.
#define CS_DISTRIBUTION_OPERATIONS(X)                                                              \
  X(lbeta, "lbeta", 2, 300)                                                                        \
  X(lchoose, "lchoose", 2, 350)                                                                    \
  X(log_dpois, ".log_dpois", 2, 250)                                                               \
  X(log_dbinom, ".log_dbinom", 3, 400)                                                             \
  X(log_dnbinom, ".log_dnbinom", 3, 450)                                                           \
  X(log_dnbinom_mu, ".log_dnbinom_mu", 3, 450)                                                     \
  X(log_dgamma, ".log_dgamma", 3, 300)                                                             \
  X(log_dbeta, ".log_dbeta", 3, 450)                                                               \
  X(log_dt, ".log_dt", 2, 250)                                                                     \
  X(pgamma_odds, ".pgamma_odds", 2, 2000)                                                          \
  X(pbeta_odds, ".pbeta_odds", 3, 2000)                                                            \
  X(pt_odds, ".pt_odds", 2, 2000)                                                                  \
  X(ppois_odds, ".ppois_odds", 2, 2000)                                                            \
  X(pbinom_odds, ".pbinom_odds", 3, 2000)                                                          \
  X(pnbinom_odds, ".pnbinom_odds", 3, 2000)                                                        \
  X(pnbinom_mu_odds, ".pnbinom_mu_odds", 3, 2000)

// Device code may declare fewer: a launch then copies only that much of the host's argument.
#ifndef CS_MAX_NUMBERS
#define CS_MAX_NUMBERS 128
#endif

// In the working precision. Pass it to a device function by value.
typedef union {
  double f64[CS_MAX_NUMBERS];
  float f32[CS_MAX_NUMBERS];
} cs_numbers;

#endif
