# The mean of a Gaussian process: a constant, or a plane that is fitted by generalised least squares
# (universal kriging).

# A column of ones, and for a plane those of `x` about `center`. A constant has a `center` of NULL.
trend_columns <- function(x, center) {
  ones <- matrix(1, nrow(x), 1)
  if (is.null(center)) ones else cbind(ones, unname(t(t(as_plain(x)) - center)))
}

trend_at <- function(trend, x) {
  if (is.null(trend$slopes)) {
    return(trend$mean)
  }
  as.vector(trend_columns(x, trend$x_center) %*% c(trend$mean, trend$slopes))
}

# `trend`, or a fit, with `change` added to its mean and slopes.
shift_trend <- function(trend, change) {
  trend$mean <- trend$mean + change[1]
  if (!is.null(trend$slopes)) trend$slopes <- trend$slopes + change[-1]
  trend
}

# Orthonormal columns `q`, which are trend_columns() times `map`. Where some are collinear, as the
# levels of a factor are, `q` has fewer.
trend_basis <- function(x, center) {
  columns <- trend_columns(x, center)
  norms <- sqrt(colSums(columns^2))
  norms[norms == 0] <- Inf
  parts <- svd(t(t(columns) / norms))
  kept <- parts$d > 1e-7 * parts$d[1]
  map <- t(t(parts$v / norms) / parts$d)
  list(q = parts$u[, kept, drop = FALSE], map = map[, kept, drop = FALSE])
}

# The `mean`, `slopes` and `x_center` that the search starts from, and how many are `learnt`.
first_trend <- function(data, kind, mean) {
  if (kind == "constant") {
    value <- if (is.null(mean)) base::mean(data$y) else check_number(mean)
    return(list(mean = value, slopes = NULL, x_center = NULL, learnt = as.integer(is.null(mean))))
  }
  survey <- data$survey
  center <- ifelse(survey$min == survey$max, survey$min, survey$mean)
  basis <- trend_basis(data$x, center)
  if (ncol(basis$q) >= nrow(data$x)) {
    abort("A linear `trend` has ", count_of(ncol(basis$q), "coefficient"), ", and needs more rows.")
  }
  slopes <- setNames(numeric(length(center)), column_labels(data$x))
  level <- list(mean = base::mean(data$y), slopes = slopes, x_center = center)
  fitted <- shift_trend(level, as.vector(basis$map %*% crossprod(basis$q, data$y - level$mean)))
  c(fitted, learnt = ncol(basis$q))
}

# Generalised least squares, from `alpha`, which is K^-1 y, and `solved`, which is K^-1 q. It gives
# the `change` to the trend, the `alpha` of what that leaves of y, and the `log_determinant` of its
# precision; or NULL if that is not definite. In `error`, tcrossprod(root) is its covariance, and a
# prediction with trend columns h and kernel column k has the further errors h'root - k'weights.
fit_trend <- function(basis, alpha, solved) {
  solved <- as_plain(solved)
  precision <- crossprod(basis$q, solved)
  r <- tryCatch(chol((precision + t(precision)) / 2), error = function(e) NULL)
  if (is.null(r)) {
    return(NULL)
  }
  inverse <- backsolve(r, diag(nrow(r)))
  error <- list(root = basis$map %*% inverse, weights = solved %*% inverse)
  effects <- crossprod(inverse, crossprod(basis$q, as.vector(alpha)))
  list(
    change = as.vector(error$root %*% effects), error = error,
    alpha = as.vector(alpha) - as.vector(error$weights %*% effects),
    log_determinant = 2 * sum(log(diag(r)))
  )
}

# A column for each independent error of a learnt trend: how far one standard deviation of it moves
# the predictions `at` points whose kernel columns are `cross`.
trend_errors <- function(object, at, cross) {
  error <- object$trend_error
  if (is.null(error)) {
    return(matrix(0, nrow(at), 0))
  }
  trend_columns(at, object$x_center) %*% error$root - as_plain(crossprod(cross, error$weights))
}

trend_coefficients <- function(object) {
  slopes <- object$slopes
  c(mean = object$mean, if (length(slopes)) setNames(slopes, paste0("slope_", names(slopes))))
}
