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
  data <- list(x = x, survey = survey_columns(x), precision = "double")
  problem <- gp_problem(data, object$y - object$mean, object$kernel, FALSE, list())
  table <- gp_parameters(problem, object$noise_var, NULL, FALSE)
  places <- learnt_places(object)[table$name]
  # `shift` is added to the logarithms of what was learnt.
  state_at <- function(shift) {
    table$value <- table$value * exp(ifelse(is.na(places), 0, shift[places]))
    gp_state(problem, table)
  }
  learns_mean <- object$df > nrow(object$information)
  prior <- parameter_prior(problem, table, match(seq_len(nrow(object$information)), places))
  evaluate <- function(shift) {
    state <- state_at(shift)
    given <- condition_on_host(problem, state, learns_mean)
    c(state, given, list(height = (given$value %||% -Inf) + prior(shift)))
  }
  count <- if (length(rows) <= 100) 32 else 16
  draws <- metropolis(evaluate, object$information + diag(0.3, nrow(object$information)), count)
  lapply(draws, function(draw) {
    if (is.null(draw$value)) refuse_indefinite()
    object[c("kernel", "noise_var", "alpha")] <- draw[c("kernel", "noise_var", "alpha")]
    object$mean <- object$mean + draw$shift_of_mean
    object$mean_error <- draw$mean_error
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

# The log-likelihood `value` and the weights `alpha`, or NULL. A mean that is learnt is integrated
# out under a flat prior: it moves by `shift_of_mean`, and the prediction at a point with kernel
# column k has the further error `sd * (1 - k'weights)`, of `mean_error`.
condition_on_host <- function(problem, state, learns_mean) {
  k <- as_plain(kernel_dense(gp_matrix(problem, state)))
  r <- tryCatch(chol(k), error = function(e) NULL)
  if (is.null(r)) {
    return(NULL)
  }
  solved <- cholesky_solve(r, cbind(problem$y, 1))
  precision <- sum(solved[, 2])
  shift <- if (learns_mean) sum(solved[, 1]) / precision else 0
  alpha <- solved[, 1] - shift * solved[, 2]
  logs <- 2 * sum(log(diag(r))) + if (learns_mean) log(precision) else 0
  value <- gaussian_log_likelihood(problem$y - shift, alpha, logs)
  if (is.finite(value)) {
    list(
      value = value, alpha = alpha, shift_of_mean = shift,
      mean_error = if (learns_mean) list(sd = 1 / sqrt(precision), weights = solved[, 2])
    )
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
