# The uncertainty of what a Gaussian process has learnt. With few rows the most likely parameters
# fit them too well, and intervals from those alone are too narrow. So standard errors and
# simulations average over draws of the parameters from their posterior, made by random-walk
# Metropolis.

# With more rows, the parameters are known well enough.
most_sampled_rows <- 500

# For each of a fit's coefficients, the place in its `information` of what was learnt for it, or NA.
# The default kernel's lengthscales are learnt as one.
learnt_places <- function(object) {
  names <- names(coef(object))
  learnt <- rownames(object$information)
  places <- match(names, learnt)
  if (!"lengthscale" %in% names) {
    places[startsWith(names, "lengthscale") & is.na(places)] <- match("lengthscale", learnt)
  }
  setNames(places, names)
}

# A list of equally likely copies of `object`, each with parameters of its own; or just `object`.
plausible_fits <- function(object) {
  if (length(object$information) == 0 || nrow(object$x) > most_sampled_rows) {
    return(list(object))
  }
  # The draws are the same in every run, so those of the last fit can be kept.
  if (!identical(the$sampled$object, object)) {
    fits <- with_seed(1, gpu_with("cpu", sample_fits(object)))
    the$sampled <- list(object = object, fits = fits)
  }
  the$sampled$fits
}

sample_fits <- function(object) {
  rows <- which(original_rows(object$x, object$y) == seq_along(object$y))
  object$x <- x <- take_rows(object$x, rows)
  object$y <- object$y[rows]
  ratio <- object$relative_noise[rows]
  object["relative_noise"] <- list(ratio)
  data <- list(x = x, survey = survey_columns(x), precision = "double", relative_noise = ratio)
  problem <- gp_problem(data, object$y - trend_at(object, x), object$kernel, FALSE, list())
  table <- gp_parameters(problem, object$noise_var, NULL, FALSE)
  places <- learnt_places(object)[table$name]
  # `shift` is added to the logarithms of what was learnt.
  state_at <- function(shift) {
    table$value <- table$value * exp(ifelse(is.na(places), 0, shift[places]))
    gp_state(problem, table)
  }
  basis <- if (object$df > nrow(object$information)) trend_basis(x, object$x_center)
  prior <- parameter_prior(problem, table, match(seq_len(nrow(object$information)), places))
  evaluate <- function(shift) {
    state <- state_at(shift)
    given <- condition_on_host(problem, state, basis)
    c(state, given, list(height = (given$value %||% -Inf) + prior(shift)))
  }
  count <- if (length(rows) <= 100) 32 else 16
  draws <- metropolis(evaluate, object$information + diag(0.3, nrow(object$information)), count)
  lapply(draws, function(draw) {
    if (is.null(draw$value)) refuse_indefinite()
    object[c("kernel", "noise_var", "alpha")] <- draw[c("kernel", "noise_var", "alpha")]
    if (!is.null(basis)) object <- shift_trend(object, draw$trend$change)
    object["trend_error"] <- list(draw$trend$error)
    object$control$method <- "cholesky"
    object
  })
}

# The log density of a shift: Student's t with 3 degrees of freedom and a scale of 2, about values
# that suit the data, or for other kinds of parameter about the fit's. `rows` are those of the
# table.
parameter_prior <- function(problem, table, rows) {
  natural <- table$value
  spatial <- is_spatial_lengthscale(problem$kernel, table)
  natural[spatial] <- natural_lengthscales(problem, table)[spatial] / 2
  natural[is_scaling_variance(problem, table)] <- problem$variance
  natural[table$leaf == 0] <- problem$variance / 10
  offset <- log(table$value / natural)[rows]
  function(shift) sum(dt((offset + shift) / 2, 3, log = TRUE))
}

# The log-likelihood `value` and the weights `alpha`, or NULL. A `trend` that is learnt, on `basis`,
# is integrated out under a flat prior.
condition_on_host <- function(problem, state, basis) {
  k <- as_plain(kernel_dense(gp_matrix(problem, state)))
  r <- tryCatch(chol(k), error = function(e) NULL)
  if (is.null(r)) {
    return(NULL)
  }
  solved <- cholesky_solve(r, cbind(problem$y, basis$q))
  trend <- if (!is.null(basis)) fit_trend(basis, solved[, 1], solved[, -1, drop = FALSE])
  alpha <- trend$alpha %||% solved[, 1]
  logs <- 2 * sum(log(diag(r))) + (trend$log_determinant %||% 0)
  value <- gaussian_log_likelihood(problem$y, alpha, logs)
  if (is.finite(value) && is.null(trend) == is.null(basis)) {
    list(value = value, alpha = alpha, trend = trend)
  }
}

# `count` results of `evaluate`, whose `height` is the log density, from a chain that starts at
# zero. Steps have the shape of the inverse of `curvature`, and a size that adapts towards accepting
# 30%.
metropolis <- function(evaluate, curvature, count) {
  size <- nrow(curvature)
  pairs <- eigen(curvature, symmetric = TRUE)
  # Unlike the eigenvectors, the symmetric root does not depend on their signs.
  root <- pairs$vectors %*% (t(pairs$vectors) / sqrt(pmax(pairs$values, 0.3)))
  every <- min(4 + 2 * size, 30)
  warming <- 8
  at <- numeric(size)
  current <- evaluate(at)
  stride <- 2.4 / sqrt(size)
  draws <- list()
  progress <- progress_bar("Sampling the parameters")
  for (step in seq_len((warming + count) * every)) {
    proposal <- at + stride * drop(root %*% rnorm(size))
    trial <- evaluate(proposal)
    accepted <- isTRUE(log(runif(1)) < trial$height - current$height)
    if (accepted) {
      at <- proposal
      current <- trial
    }
    stride <- stride * exp((accepted - 0.3) / sqrt(step + 10))
    if (step > warming * every && step %% every == 0) draws <- c(draws, list(current))
    progress(step / ((warming + count) * every))
  }
  draws
}
