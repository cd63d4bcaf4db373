#' Predict and simulate from a Gaussian process
#'
#' The mean takes one kernel product. Standard errors and simulations also solve with the kernel
#' matrix, which a fit does not keep, so ask for many points in one call. `simulate()` stores the
#' covariance of its points.
#'
#' Up to 500 rows, standard errors, intervals and simulations allow for the uncertainty of the
#' parameters that were learnt, and of the mean. They average over draws from the posterior of
#' those, under wide priors about values that suit the data; the first call on a fit makes the
#' draws, which are the same in every run. With more rows, or with `optimize = FALSE`, the
#' parameters count as known, except those of a linear trend.
#'
#' @param object,x A fit of [gpu_gp()].
#' @param newdata Points with the columns of the fit; by default, its own. Incomplete rows give
#'   `NA`.
#' @param se.fit `TRUE` or `FALSE`: also give the standard deviation of the latent function?
#' @param interval `"none"`; `"confidence"`, for the latent function; or `"prediction"`, for a new
#'   response, with its noise.
#' @param level One number between 0 and 1.
#' @param noise_var For a prediction interval, the noise variance of the new responses: one number,
#'   or one for each row. `NULL` is the fit's `noise_var`, or for its own rows their own.
#' @param nsim A whole number of draws from the posterior.
#' @param seed `NULL` or a whole number, as in [simulate()].
#' @param type `"response"` adds noise to the draws, and `"latent"` does not.
#' @param ... For `plot()`, graphical parameters; otherwise not used.
#' @return `predict()` gives what [predict.lm()] does: a vector; with `interval`, a matrix with the
#'   columns `fit`, `lwr` and `upr`; with `se.fit`, a list of that `fit`, `se.fit`, `df` and
#'   `residual.scale`. `simulate()` gives a data frame with a column for each draw. `plot()` shows
#'   the mean and its interval in one dimension, and the data against the fit in more than two. In
#'   two it shows the mean, greyer where it is less certain, with dashed contours of the interval's
#'   half-width.
#' @seealso [gpu_gp()], [cudastat-models]
#' @examples
#' fit <- gpu_gp(pressure$temperature, log(pressure$pressure), kernel_matern(2.5))
#' ahead <- seq(300, 600, by = 10)
#' predict(fit, ahead[1:3], se.fit = TRUE)
#' matplot(ahead, simulate(fit, 5, newdata = ahead, type = "latent"), type = "l")
#' @export
predict.gpu_gp <- function(object, newdata = NULL, se.fit = FALSE,
                           interval = c("none", "confidence", "prediction"), level = 0.95,
                           noise_var = NULL, ...) {
  check_dots_empty(...)
  check_gp(object)
  interval <- check_choice(interval)
  level <- check_number(level, above = 0, below = 1)
  spread <- check_flag(se.fit) || interval != "none"
  if (!is.null(noise_var) && interval != "prediction") {
    abort("`noise_var` is only for `interval = \"prediction\"`.")
  }
  use_cpu_if_small(newdata, nrow(object$x) <= 500 && count_cells(newdata) <= 1e4)
  fits <- if (spread) plausible_fits(object)
  usual_noise <- mean(vapply(fits, `[[`, 0, "noise_var"))
  parts <- predict_points(object, newdata, function(at) {
    parts <- list(fit = posterior_mean(object, at))
    if (!spread) {
      return(parts)
    }
    squares <- Reduce(`+`, lapply(fits, function(one) {
      apart <- if (length(fits) > 1) posterior_mean(one, at) - parts$fit else 0
      posterior_variance(one, at) + apart^2
    }))
    c(parts, list(se = sqrt(squares / length(fits))))
  })
  fit <- parts$fit
  if (interval != "none") {
    noise <- if (interval == "prediction") usual_noise else 0
    if (is.null(newdata) && !is.null(object$relative_noise)) {
      noise <- napredict(object$na.action, row_noise(noise, object))
    }
    if (!is.null(noise_var)) noise <- check_new_noise(noise_var, length(fit))
    half <- qnorm((1 + level) / 2) * sqrt(parts$se^2 + noise)
    fit <- cbind(fit = fit, lwr = fit - half, upr = fit + half)
  }
  if (!se.fit) {
    return(fit)
  }
  list(fit = fit, se.fit = parts$se, df = Inf, residual.scale = sqrt(usual_noise))
}

check_new_noise <- function(noise_var, rows) {
  noise <- as_one_column(noise_var)
  if (!length(noise) %in% c(1, rows) || any(noise < 0, na.rm = TRUE)) {
    refuse(noise_var, "noise_var", "a number of at least 0, or one for each row")
  }
  noise
}

check_gp <- function(object) {
  fields <- c("kernel", "noise_var", "mean", "alpha", "x", "y", "control", "precision")
  optional <- c("relative_noise", "slopes", "x_center", "trend_error")
  check_model(object, c(fields, intersect(optional, names(attr(object, "outline")))), "object")
  rows <- nrow(object$x)
  if (!is.null(object$relative_noise)) check_field_sizes(object, relative_noise = rows)
  if (!is.null(object$slopes)) {
    check_field_sizes(object, slopes = ncol(object$x), x_center = ncol(object$x))
  }
  check_field_sizes(object, noise_var = 1, mean = 1, alpha = rows, y = rows, x = length(object$x))
}

posterior_mean <- function(object, at) {
  k <- gpu_kernel_matrix(at, object$x, object$kernel, precision = "double")
  trend_at(object, at) + as.vector(k %*% object$alpha)
}

# A function that takes kernel columns c, and gives two matrices whose cross product is c' K^-1 c.
explained_by_data <- function(object, columns) {
  k <- gpu_kernel_matrix(object$x, object$x, object$kernel, precision = object$precision)
  k$ridge <- row_noise(object$noise_var, object)
  method <- object$control$method
  if (method == "auto") method <- quicker_method(k, columns)
  if (method != "cg") {
    r <- chol(kernel_dense(in_precision(k, "double")))
    return(function(cross) rep(list(gpu_array(backsolve(r, cross, transpose = TRUE))), 2))
  }
  preconditioner <- kernel_preconditioner(k)
  exact <- double_product(in_precision(k, "double"))
  function(cross) {
    solved <- kernel_cg(k, cross, object$control$tol, 1000, preconditioner)$x
    # This form's error is of second order in the solve's, and errs towards more variance.
    list(solved, 2 * cross - exact(solved))
  }
}

cross_covariance <- function(object, at) {
  kernel_dense(gpu_kernel_matrix(object$x, at, object$kernel, precision = "double"))
}

posterior_variance <- function(object, at) {
  if (nrow(at) == 0) {
    return(numeric())
  }
  explain <- explained_by_data(object, nrow(at))
  variance <- kernel_diagonal(at, kernel_plan(object$kernel, object$x[1, ]))
  progress <- progress_bar("Standard errors")
  for (rows in row_blocks(nrow(at), 2 * nrow(object$x), most = 2^27)) {
    block <- take_rows(at, rows)
    cross <- cross_covariance(object, block)
    halves <- explain(cross)
    explained <- as.vector(colSums(halves[[1]] * halves[[2]]))
    variance[rows] <- variance[rows] - explained + rowSums(trend_errors(object, block, cross)^2)
    progress(max(rows) / nrow(at))
  }
  pmax(variance, 0)
}

#' @rdname predict.gpu_gp
#' @export
simulate.gpu_gp <- function(object, nsim = 1, seed = NULL, newdata = NULL,
                            type = c("response", "latent"), ...) {
  check_dots_empty(...)
  check_gp(object)
  nsim <- check_count(nsim)
  noisy <- check_choice(type) == "response"
  fits <- plausible_fits(object)
  draw_at <- function(at) {
    chosen <- if (length(fits) > 1) sample.int(length(fits), nsim, TRUE) else rep(1, nsim)
    draws <- matrix(0, nrow(at), nsim, dimnames = list(rownames(at), NULL))
    for (i in if (nrow(at) > 0) unique(chosen)) {
      noise_var <- noisy * row_noise(fits[[i]]$noise_var, if (is.null(newdata)) object)
      draws[, chosen == i] <- posterior_draws(fits[[i]], at, sum(chosen == i), noise_var)
    }
    draws
  }
  with_recorded_seed(seed, {
    draws <- predict_points(object, newdata, draw_at, jointly = TRUE)
    setNames(as.data.frame(draws), paste0("sim_", seq_len(nsim)))
  })
}

posterior_draws <- function(object, at, nsim, noise_var) {
  prior <- kernel_dense(gpu_kernel_matrix(at, kernel = object$kernel, precision = "double"))
  cross <- cross_covariance(object, at)
  halves <- explained_by_data(object, nrow(at))(cross)
  covariance <- prior - crossprod(halves[[1]], halves[[2]])
  variance <- as.vector(diag(covariance)) + noise_var
  # A smooth function's covariance is singular to rounding: it takes the least jitter that works.
  for (jitter in 10^(-14:-5) * max(prior, .Machine$double.xmin)) {
    diag(covariance) <- variance + jitter
    r <- tryCatch(chol(covariance), cudastat_error_numeric = function(e) NULL)
    if (!is.null(r)) break
  }
  noise <- gpu_rnorm(as.double(nrow(at)) * nsim, dim = c(nrow(at), nsim))
  draws <- posterior_mean(object, at) + as.matrix(crossprod(r %||% refuse_indefinite(), noise))
  errors <- trend_errors(object, at, cross)
  draws + errors %*% matrix(rnorm(ncol(errors) * nsim), ncol(errors), nsim)
}

#' @export
residuals.gpu_gp <- function(object, ...) {
  check_method_dots("residuals", ...)
  check_gp(object)
  residuals <- row_noise(object$noise_var, object) * object$alpha
  naresid(object$na.action, setNames(residuals, rownames(object$x)))
}

#' @export
fitted.gpu_gp <- function(object, ...) {
  check_dots_empty(...)
  naresid(object$na.action, object$y) - residuals(object)
}

#' @export
coef.gpu_gp <- function(object, ...) {
  check_method_dots("coef", ...)
  c(coef(object$kernel), noise_var = object$noise_var, trend_coefficients(object))
}

# The errors of a linear trend are, for many rows, independent of the others.
#' @export
vcov.gpu_gp <- function(object, ...) {
  check_method_dots("vcov", ...)
  others <- parameter_covariance(object)
  if (is.null(object$slopes)) {
    return(others)
  }
  names <- c(rownames(others), names(trend_coefficients(object)))
  in_trend <- seq_along(names) > nrow(others)
  covariance <- matrix(0, length(names), length(names), dimnames = list(names, names))
  covariance[!in_trend, !in_trend] <- others
  covariance[in_trend, in_trend] <- tcrossprod(object$trend_error$root)
  covariance
}

# The information is about the logarithms. A direction that the data say nothing of gets a huge
# variance, and leaves the others alone.
parameter_covariance <- function(object) {
  information <- object$information
  if (length(information) == 0) {
    return(information)
  }
  pairs <- eigen(information, symmetric = TRUE)
  inverse <- pairs$vectors %*% (t(pairs$vectors) / pmax(pairs$values, 1e-8))
  places <- na.omit(learnt_places(object))
  values <- coef(object)[names(places)]
  inverse[places, places, drop = FALSE] * outer(values, values)
}

# Except for the trend, on the scale of the logarithms, so that no limit is negative.
#' @export
confint.gpu_gp <- function(object, parm = NULL, level = 0.95, ...) {
  check_dots_empty(...)
  errors <- sqrt(diag(vcov(check_gp(object))))
  parm <- check_parm(parm, as.character(names(errors)))
  estimates <- coef(object)[parm]
  reach <- outer(errors[parm], qnorm(interval_tails(level)))
  limits <- estimates * exp(reach / estimates)
  in_trend <- parm %in% names(trend_coefficients(object))
  limits[in_trend, ] <- (estimates + reach)[in_trend, ]
  limits
}

#' @export
logLik.gpu_gp <- function(object, ...) {
  check_dots_empty(...)
  structure(object$log_likelihood, df = object$df, nobs = nobs(object), class = "logLik")
}

gp_heading <- function(x, digits) {
  c(
    paste("Gaussian process on", describe_points(x$x)),
    strwrap(paste("Kernel:", format(x$kernel, digits = digits)), exdent = 2),
    sprintf(
      "Noise variance: %.*g%s; %s: %.*g", digits, x$noise_var,
      if (is.null(x$relative_noise)) "" else ", times each row's ratio",
      if (is.null(x$slopes)) "prior mean" else "linear trend, with mean", digits, x$mean
    ),
    paste0(
      sprintf("Log-likelihood: %.2f", x$log_likelihood),
      if (x$log_likelihood_se > 0) sprintf(" (estimated, standard error %.2g)", x$log_likelihood_se)
    ),
    if (!x$converged) "The search for the parameters did not converge."
  )
}

facts_of.gpu_gp <- function(object, digits = 4) {
  estimates <- coef(check_gp(object))
  delayedAssign("errors", unname(sqrt(diag(vcov(object)))[names(estimates)]))
  model_facts(
    heading = gp_heading(object, digits), nobs = length(object$y), response = object$y,
    summary = list(
      residuals = summary(residuals(object)),
      coefficients = cbind(Estimate = estimates, `Std. Error` = errors)
    ),
    tidy = function(conf.int = FALSE, conf.level = 0.95) {
      table <- term_table(estimates, std.error = errors)
      if (!check_flag(conf.int)) {
        return(table)
      }
      limits <- confint(object, level = conf.level)
      rows <- match(table$term, rownames(limits))
      cbind(table, conf.low = limits[rows, 1], conf.high = limits[rows, 2], row.names = NULL)
    },
    glance = c(sigma = sqrt(object$noise_var), likelihood_statistics(object), object["converged"]),
    augment = function(newdata, se_fit = FALSE, interval = "none", conf.level = 0.95) {
      found <- predict(object, newdata, se.fit = se_fit, interval = interval, level = conf.level)
      band <- as.data.frame(if (se_fit) found$fit else found)
      names(band) <- c(".fitted", ".lower", ".upper")[seq_along(band)]
      c(band, if (se_fit) list(.se.fit = found$se.fit))
    }
  )
}

#' @rdname predict.gpu_gp
#' @export
plot.gpu_gp <- function(x, level = 0.95, ...) {
  band_at <- function(fit, points) predict(fit, points, interval = "confidence", level = level)
  plot_regression(x, band_at, ...)
}
