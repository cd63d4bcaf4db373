#' Kernel density estimates
#'
#' A mixture of Gaussians, one at each point, evaluated exactly and in any number of dimensions.
#' Sums are taken on the log scale, so log densities stay finite far from the data.
#'
#' Silverman's and Scott's rules take a multiple of each column's standard deviation, with [stray
#' values][cudastat-models] left out. For a column with long tails they take the interquartile range
#' instead, as [stats::density()] does. `"loo"` (leave-one-out) suits data with several modes. It
#' searches on up to 5,000 distinct rows, and leaves out all the copies of a row together.
#'
#' @param x Points, a row each: a numeric matrix, vector, data frame or [gpu_array()]. For `plot()`,
#'   a fit; with more than two columns it shows the margin of the first two.
#' @param formula,data,subset A formula, the data frame that has its variables, and the rows to use:
#'   see [cudastat-models]. The formula is one-sided unless the model takes a `y`.
#' @param bandwidth The Gaussian's standard deviation: positive numbers, one or one for each column.
#'   Or a rule: `"silverman"` or `"scott"`; `"loo"`, for the greatest leave-one-out likelihood; and
#'   for one column without weights, `"nrd0"`, `"nrd"`, `"ucv"`, `"bcv"` or `"SJ"`, as in
#'   [stats::density()].
#' @param weights `NULL`, or a number of at least 0 for each row.
#' @param precision `"double"` or `"single"`. The default is that of a device array, else double.
#' @param na.action A function such as [na.omit()], for incomplete rows.
#' @param object A fit.
#' @param newdata Points with the columns of `x`; by default, `x`. Incomplete rows give `NA`.
#' @param log `TRUE` or `FALSE`: give the logarithm of the density?
#' @param nsim A whole number: how many points to draw.
#' @param seed `NULL` or a whole number, as in [simulate()].
#' @param ... With a formula, the other arguments. For `plot()`, graphical parameters.
#' @return A list of class `gpu_kde`, with `x`, `weights` and a `bandwidth` for each column.
#'   `predict()` and `fitted()` give densities, and `simulate()` a data frame of new points.
#'   `logLik()` sums the log densities; its `df` is `NA`.
#' @seealso [gpu_meanshift()] for its modes, and [gpu_gmm()] for a mixture of a few Gaussians.
#' @examples
#' fit <- gpu_kde(faithful)
#' predict(fit, data.frame(eruptions = c(4, 40), waiting = 80), log = TRUE)
#' plot(fit)
#' @export
gpu_kde <- function(x, ...) UseMethod("gpu_kde", dispatch_object(x, ...))

#' @rdname gpu_kde
#' @method gpu_kde default
#' @export
gpu_kde.default <- function(x, bandwidth = "silverman", weights = NULL, precision = NULL,
                            na.action = na.fail, ...) {
  check_dots_empty(...)
  data <- smoother_data(x, weights = weights, precision = precision, na.action = na.action)
  new_smoother(data, choose_bandwidth(bandwidth %||% "silverman", data), "gpu_kde")
}

#' @rdname gpu_kde
#' @method gpu_kde formula
#' @export
gpu_kde.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL) {
  model <- read_formula(formula, data, "weights", response = FALSE)
  with_formula(gpu_kde.default(x = model$x, ..., weights = model$weights), model)
}

#' @rdname gpu_kde
#' @export
predict.gpu_kde <- function(object, newdata = NULL, log = FALSE, ...) {
  check_dots_empty(...)
  check_flag(log)
  sources <- sources_of(object)
  predict_points(object, newdata, function(at) {
    density <- log_density(object, at, sources)
    if (log) density else exp(density)
  })
}

#' @export
fitted.gpu_kde <- function(object, ...) {
  check_dots_empty(...)
  predict(object)
}

#' @rdname gpu_kde
#' @export
logLik.gpu_kde <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  if (!is.null(newdata)) {
    return(summed_log_lik(predict(object, newdata, log = TRUE), NA_real_))
  }
  value <- sum((object$weights %||% 1) * log_density(object, object$x))
  structure(value, df = NA_real_, nobs = nrow(object$x), class = "logLik")
}

#' @rdname gpu_kde
#' @export
simulate.gpu_kde <- function(object, nsim = 1, seed = NULL, ...) {
  check_dots_empty(...)
  check_sources(object)
  nsim <- check_count(nsim)
  with_recorded_seed(seed, {
    rows <- sample.int(nrow(object$x), nsim, replace = TRUE, prob = object$weights)
    noise <- rnorm(as.double(nsim) * ncol(object$x)) * rep(object$bandwidth, each = nsim)
    points <- object$x[rows, , drop = FALSE] + noise
    rownames(points) <- NULL
    as.data.frame(points)
  })
}

facts_of.gpu_kde <- function(object, digits = 4) {
  smoother_facts(
    object, "Kernel density estimate of", digits,
    summary = list(density_at_the_points = summary(predict(object))),
    glance = list(logLik = c(logLik(object))),
    augment = function(newdata) list(.density = predict(object, newdata))
  )
}

#' @rdname gpu_kde
#' @export
plot.gpu_kde <- function(x, ...) {
  margin <- without_formula(x)
  shown <- seq_len(min(2, ncol(x$x)))
  margin[c("x", "bandwidth")] <- list(x$x[, shown, drop = FALSE], x$bandwidth[shown])
  if (length(shown) == 2) {
    plot_surface(margin$x, function(points) predict(margin, points), 2 * margin$bandwidth, ...)
  } else {
    steps <- axis_steps(x$x, 512, 3 * x$bandwidth)
    plot_with(cbind(steps, predict(margin, steps)), c(axis_labels(x$x, "density"), type = "l"), ...)
    graphics::rug(x$x[plotted_rows(x$x)])
  }
  invisible(x)
}
