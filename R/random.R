#' Random numbers on the device
#'
#' These are [runif()], [rnorm()], [rexp()], [rgamma()], [rbeta()], [rt()], [rpois()] and
#' [rbinom()], with the draws made on the device and left there, and the normal distribution
#' restricted to an interval.
#'
#' Each call takes a key from R's generator, so [set.seed()] repeats it. The draws are not R's own,
#' but are the same, to rounding, on either back end and on any number of threads.
#'
#' Parameters are recycled to length `n`. One that is missing or out of range gives `NaN` (`NA` in
#' an integer result), with a warning.
#'
#' `gpu_rtruncnorm()` is exact, and about as fast, for infinite bounds, narrow intervals and far
#' tails. With `sd = 0` it gives the point of the interval that is nearest to `mean`.
#'
#' @param n The number of draws, or a longer vector whose length is that number. It may be left out
#'   if `dim` is given.
#' @param min,max,mean,sd,rate,shape,scale,shape1,shape2,df,lambda,size,prob Numeric vectors, plain
#'   or on the device, as in R's own generators. For the truncated normal, `mean` and `sd` are those
#'   of the normal before it is truncated.
#' @param lower,upper Numeric vectors of bounds, plain or on the device, which may be infinite.
#' @param dim Whole numbers, the dimensions of the result; `NULL` gives a vector.
#' @param precision `"double"` or `"single"`. With `NULL`, counts are integers, as in R, and other
#'   draws have the precision of the parameters that are on the device, or else double.
#' @return A [gpu_array].
#' @seealso [gpu_sample()], [gpu_rmvnorm()], [gpu_array-distributions]
#' @examples
#' set.seed(1)
#' gpu_rnorm(dim = c(2, 3))
#' gpu_rpois(4, lambda = c(1, 10, 100, 1000))
#' mean(gpu_rtruncnorm(1e4, upper = -10))
#' @name gpu_random
NULL

#' @rdname gpu_random
#' @export
gpu_runif <- function(n, min = 0, max = 1, dim = NULL, precision = NULL) {
  draw_variates("uniform", n, list(min = min, max = max), dim, precision)
}

#' @rdname gpu_random
#' @export
gpu_rnorm <- function(n, mean = 0, sd = 1, dim = NULL, precision = NULL) {
  draw_variates("normal", n, list(mean = mean, sd = sd), dim, precision)
}

#' @rdname gpu_random
#' @export
gpu_rexp <- function(n, rate = 1, dim = NULL, precision = NULL) {
  draw_variates("exponential", n, list(rate = rate), dim, precision)
}

#' @rdname gpu_random
#' @export
gpu_rgamma <- function(n, shape, rate = 1, scale = 1 / rate, dim = NULL, precision = NULL) {
  if (!missing(rate) && !missing(scale)) abort("Give `rate` or `scale`, not both.")
  rate <- decoded(rate)
  if (!is_numbers(rate)) refuse(rate, "rate", "numeric")
  draw_variates("gamma", n, list(shape = shape, scale = scale), dim, precision)
}

#' @rdname gpu_random
#' @export
gpu_rbeta <- function(n, shape1, shape2, dim = NULL, precision = NULL) {
  draw_variates("beta", n, list(shape1 = shape1, shape2 = shape2), dim, precision)
}

#' @rdname gpu_random
#' @export
gpu_rt <- function(n, df, dim = NULL, precision = NULL) {
  draw_variates("t", n, list(df = df), dim, precision)
}

#' @rdname gpu_random
#' @export
gpu_rpois <- function(n, lambda, dim = NULL, precision = NULL) {
  draw_variates("poisson", n, list(lambda = lambda), dim, precision, counts = TRUE)
}

#' @rdname gpu_random
#' @export
gpu_rbinom <- function(n, size, prob, dim = NULL, precision = NULL) {
  draw_variates("binomial", n, list(size = size, prob = prob), dim, precision, counts = TRUE)
}

#' @rdname gpu_random
#' @export
gpu_rtruncnorm <- function(n, mean = 0, sd = 1, lower = -Inf, upper = Inf, dim = NULL,
                           precision = NULL) {
  parameters <- list(mean = mean, sd = sd, lower = lower, upper = upper)
  draw_variates("truncated_normal", n, parameters, dim, precision)
}

draw_variates <- function(family, n, parameters, dim = NULL, precision = NULL, counts = FALSE) {
  if (!is.null(dim)) dim <- check_dim(dim)
  n <- count_draws(n, dim)
  parameters <- lapply(parameters, decoded)
  for (name in names(parameters)) {
    if (!is_numbers(parameters[[name]])) refuse(parameters[[name]], name, "numeric")
  }
  if (!is.null(precision)) {
    if (!identical(precision, "single")) precision <- check_precision(precision)
  } else if (!counts) {
    precision <- common_precision(parameters)
  }
  direct <- if (is_recording()) recorded_direct_draws(family, n, parameters, dim, precision)
  if (!is.null(direct)) {
    return(direct)
  }
  result <- .Call(ffi_draw, list(
    family = family, n = n, parameters = parameters, dim = dim, precision = precision
  ))
  if (result$invalid) {
    culprits <- paste0("`", names(parameters), "`", collapse = " or ")
    warn("NAs produced: ", culprits, " is missing or out of range.", kind = "na")
  }
  result$draws
}

check_dim <- function(dim) {
  sizes <- if (is.numeric(dim) && length(dim) > 0) as.vector(decoded(dim)) else NA
  if (!isTRUE(all(sizes >= 0 & sizes < 2^31 & sizes == floor(sizes)))) {
    refuse(dim, "dim", "whole numbers from 0 to 2^31 - 1")
  }
  as.integer(sizes)
}

count_draws <- function(n, dim) {
  if (missing(n)) {
    if (is.null(dim)) abort("Give the number of draws as `n`, or their dimensions as `dim`.")
    return(min(prod(dim), 2^53))
  }
  if (isTRUE(as_number(n) > 0)) n <- floor(as_number(n))
  n <- if (length(n) == 1 || is.null(n)) check_count(n, 0, 2^52, "n") else length(n)
  check_fills_dim(n, dim, "n")
}

check_fills_dim <- function(n, dim, arg) {
  if (!is.null(dim) && n != prod(dim)) {
    abort(sprintf("`%s` is %.0f, and `dim` has room for %.0f draws.", arg, n, prod(dim)))
  }
  n
}
