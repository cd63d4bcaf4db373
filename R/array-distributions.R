#' Distributions on device arrays
#'
#' These functions work on the device when an argument is a [gpu_array()], and join the pass of any
#' pending [arithmetic][gpu_array-arithmetic]. With plain arguments they are
#' [R's own][cudastat-masks]. [gpu_map()] and the formulas of [gpu_nls()] can use them too.
#'
#' | Family | Functions |
#' |---|---|
#' | normal, logistic | `dnorm`, `pnorm`, `qnorm`, `dlogis`, `plogis`, `qlogis` |
#' | counts | `dbinom`, `pbinom`, `dpois`, `ppois`, `dnbinom`, `pnbinom` |
#' | gamma and its kin | `dgamma`, `pgamma`, `dchisq`, `pchisq`, `dexp`, `pexp` |
#' | beta, t, uniform | `dbeta`, `pbeta`, `dt`, `pt`, `dunif`, `punif` |
#' | Weibull, log-normal | `dweibull`, `pweibull`, `dlnorm`, `plnorm` |
#' | others | `lbeta`, `lchoose`, `atan2` |
#'
#' They take R's arguments, among them `log`, `lower.tail`, `log.p`, `mu`, `rate` and `scale`. With
#' `ncp`, R's own function reads the host copy. Arrays in single precision are computed in single.
#'
#' A parameter out of range gives `NaN`, and a count that is not whole has the density 0, both
#' without a warning.
#'
#' @return A `gpu_array` if an argument is one.
#' @seealso [gpu_random] for draws.
#' @examples
#' counts <- gpu_rpois(1000, 3)
#' optimize(function(rate) -sum(dpois(counts, rate, log = TRUE)), c(0, 10))$minimum
#' pgamma(gpu_array(c(1, 10, 1000)), shape = 2, lower.tail = FALSE, log.p = TRUE)
#' @name gpu_array-distributions
#' @aliases dnorm pnorm qnorm dlogis plogis qlogis dbinom pbinom dpois ppois dnbinom pnbinom dgamma
#'   pgamma dchisq pchisq dexp pexp dbeta pbeta dt pt dunif punif dweibull pweibull dlnorm plnorm
#'   lbeta lchoose atan2
#' @rawNamespace export(dnorm, pnorm, qnorm, dlogis, plogis, qlogis, dbinom, pbinom, dpois, ppois)
#' @rawNamespace export(dnbinom, pnbinom, dgamma, pgamma, dchisq, pchisq, dexp, pexp, dbeta, pbeta)
#' @rawNamespace export(dt, pt, dunif, punif, dweibull, pweibull, dlnorm, plnorm)
#' @rawNamespace export(lbeta, lchoose, atan2)
NULL

# R's functions in C also take a number for a flag.
check_numeric_flag <- function(x, arg) check_flag(if (is_number(x)) as.vector(x) != 0 else x, arg)

# `operands` and `flags` are lists named by argument. The default of an operand that was not `given`
# is compiled in.
distribution <- function(name, operands, given, flags, named) {
  operands <- operands[given]
  for (flag in names(flags)) flags[[flag]] <- check_numeric_flag(flags[[flag]], flag)
  longest <- operands[which.max(lengths(operands))]
  elementwise(name, operands, flags, like = longest, keep_all = TRUE, named = named) %||%
    call_on_host(own_name(name), c(operands, flags))
}

own_name <- function(name) {
  call("::", as.name(environmentName(environment(masked_function(name)))), as.name(name))
}

distribution_mask <- function(name) {
  formal <- formals(masked_function(name))
  formal <- formal[names(formal) != "ncp"]
  flags <- intersect(names(formal), c("log", "lower.tail", "log.p"))
  operands <- sapply(setdiff(names(formal), flags), as.name)
  is_given <- lapply(operands, function(x) bquote(!missing(.(x))))
  values <- Map(function(x, i) bquote(if (given[.(i)]) .(x)), operands, seq_along(operands))
  code <- bquote(distribution(
    .(name), .(as.call(c(quote(list), values))), given, .(passing_on(quote(list), flags)), named
  ))
  own <- list(
    given = as.call(c(quote(c), unname(is_given))),
    named = bquote(is.name(substitute(.(operands[[1]]))))
  )
  mask(name, distribution_test(formal, operands), as.function(c(formal, own, code), topenv()))
}

alternative_parameters <- list(c("rate", "scale"), c("prob", "mu"))

# Is one of the `operands` on the device? It evaluates no default that is code, such as `1 / rate`,
# and leaves it to R to object to two parameters that exclude each other.
distribution_test <- function(formal, operands) {
  pair <- Find(function(pair) all(pair %in% names(formal)), alternative_parameters)
  if (is.null(pair)) {
    return(names(operands))
  }
  found <- lapply(operands, function(x) {
    if (is.call(formal[[x]])) bquote(!missing(.(x)) && found(.(x))) else bquote(found(.(x)))
  })
  one_at_most <- bquote(missing(.(as.name(pair[1]))) || missing(.(as.name(pair[2]))))
  call("&&", one_at_most, Reduce(function(a, b) call("||", a, b), found))
}

for (name in c(
  paste0(c("d", "p", "q"), rep(c("norm", "logis"), each = 3)), "lbeta", "lchoose", "atan2",
  outer(c("d", "p"), FUN = paste0, c(
    "binom", "pois", "nbinom", "gamma", "chisq", "exp", "beta", "t", "unif", "weibull", "lnorm"
  ))
)) {
  assign(name, distribution_mask(name))
}
rm(name)
