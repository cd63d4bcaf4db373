#' Multivariate normal draws on the device
#'
#' Each row is a draw. As with [gpu_rnorm()], [set.seed()] repeats them, and they are the same, to
#' rounding, on either back end.
#'
#' @param n The number of draws.
#' @param mean A numeric vector, plain or on the device: one number, or one for each variable.
#' @param sigma The covariance matrix, plain or on the device: symmetric and positive semi-definite.
#'   It is factored on the host.
#' @param precision `"double"` or `"single"`. With `NULL`, that of the parameters that are on the
#'   device, or else double.
#' @return A [gpu_array] of `n` rows, with a column for each variable, named as `mean` or `sigma`.
#' @seealso [gpu_random]
#' @examples
#' set.seed(1)
#' draws <- gpu_rmvnorm(1e4, c(a = 1, b = -1), matrix(c(1, 0.8, 0.8, 1), 2))
#' cor(draws)
#' @export
gpu_rmvnorm <- function(n, mean = 0, sigma = diag(length(mean)), precision = NULL) {
  n <- check_count(n, 0)
  mean <- decoded(mean)
  if (!is_numbers(mean) || length(mean) == 0) refuse(mean, "mean", "numeric")
  precision <- check_precision(precision %||% common_precision(list(mean, sigma)))
  sigma <- as_data_matrix(sigma)
  sigma <- on_host(sigma)
  root <- if (is_recorded(sigma)) recorded_covariance_root(sigma) else covariance_root(sigma)
  if (!length(mean) %in% c(1, ncol(root))) {
    abort(sprintf("`mean` has length %.0f, and `sigma` %.0f columns.", length(mean), ncol(root)))
  }
  record_check(is.finite(mean), "`mean` must be finite.")
  names <- (if (length(mean) == ncol(root)) names(mean)) %||% colnames(sigma)
  draws <- gpu_rnorm(dim = c(n, nrow(root)), precision = precision) %*% gpu_array(root, precision)
  draws <- draws + broadcast(gpu_array(mean, precision), n, dim(draws))
  with_shape(draws, dim(draws), if (!is.null(names)) list(NULL, names))
}

# A square matrix whose crossprod() is `sigma`. It comes from the correlations, so that the rank it
# finds does not depend on the variables' units.
covariance_root <- function(sigma) {
  invalid <- function(what) abort("`sigma` must be ", what, ".")
  if (nrow(sigma) != ncol(sigma) || length(sigma) == 0) invalid("a square matrix")
  if (!all(is.finite(sigma))) invalid("finite")
  sd <- sqrt(abs(diag(sigma)))
  sd[sd == 0] <- 1
  correlation <- unname(sigma / sd / rep(sd, each = length(sd)))
  tolerance <- 1e-6 # a matrix may have been computed in single
  if (max(abs(correlation - t(correlation))) > tolerance) invalid("symmetric")
  root <- tryCatch(chol(correlation), error = function(e) {
    parts <- eigen(correlation, symmetric = TRUE)
    if (min(parts$values) < -tolerance * max(parts$values)) invalid("positive semi-definite")
    kept <- parts$values > length(sd) * .Machine$double.eps * max(parts$values)
    parts$vectors %*% (sqrt(parts$values * kept) * t(parts$vectors))
  })
  root * rep(sd * (diag(sigma) != 0), each = length(sd))
}
