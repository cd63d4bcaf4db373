#' Kernel regression
#'
#' The Nadaraya-Watson smoother: the mean of `y`, weighted by a Gaussian around each point. Far from
#' the data it gives the nearest response, and never `NaN`.
#'
#' [stats::ksmooth()] places the quartiles of its kernel at a quarter of its bandwidth, so its
#' `bandwidth = b` is `0.3706506 * b` here. It also cuts the kernel off at four standard deviations.
#'
#' @inheritParams gpu_kde
#' @param x Points, a row each: a numeric matrix, vector, data frame or [gpu_array()]. For `plot()`,
#'   a fit.
#' @param y A number for each row of `x`.
#' @param bandwidth The Gaussian's standard deviation: positive numbers, one or one for each column,
#'   or a rule of [gpu_kde()]. `NULL` chooses a multiple of Silverman's rule by leave-one-out
#'   cross-validation, on up to 5,000 rows. The copies of a row are left out together.
#' @return A list of class `gpu_ksmooth`, with `x`, `y`, `weights` and a `bandwidth` for each
#'   column. `predict()`, `fitted()` and `residuals()` evaluate it.
#' @seealso [gpu_gp()], which also gives intervals.
#' @examples
#' fit <- gpu_ksmooth(cars["speed"], cars$dist)
#' predict(fit, data.frame(speed = c(10, 20)))
#' plot(fit)
#' @export
gpu_ksmooth <- function(x, ...) UseMethod("gpu_ksmooth", dispatch_object(x, ...))

#' @rdname gpu_ksmooth
#' @method gpu_ksmooth default
#' @export
gpu_ksmooth.default <- function(x, y, bandwidth = NULL, weights = NULL, precision = NULL,
                                na.action = na.fail, ...) {
  check_dots_empty(...)
  data <- smoother_data(
    x,
    y = as_one_column(y), weights = weights, precision = precision, na.action = na.action
  )
  bandwidth <- choose_bandwidth(bandwidth %||% cross_validated_bandwidth(data), data)
  new_smoother(data, bandwidth, "gpu_ksmooth", y = data$y)
}

#' @rdname gpu_ksmooth
#' @method gpu_ksmooth formula
#' @export
gpu_ksmooth.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL) {
  model <- read_formula(formula, data, "weights")
  with_formula(gpu_ksmooth.default(x = model$x, y = model$y, ..., weights = model$weights), model)
}

cross_validated_bandwidth <- function(data) {
  usual <- normal_reference(data)
  sample <- validation_sample(data, original_rows(data$x, data$y))
  if (length(sample$rows) < 3) {
    return(usual)
  }
  x <- data$x[sample$rows, , drop = FALSE]
  weights <- sample$weights
  # A stray response would call for the widest bandwidth, only to dilute itself.
  y <- cbind(data$y[sample$rows])
  bulk <- survey_bulk(y, survey_columns(y))
  y <- clamp_columns(y, bulk$min, bulk$max)[, 1] - bulk$mean
  nearest <- y[gpu_knn(sweep(x, 2, usual, "/"), k = 2)$index[, 2]]
  error <- function(factor) {
    others <- sums_of_others(x, usual * factor, cbind(weights, weights * y))
    # Where a point's own term is all that the sum holds, the limit is its nearest neighbour.
    left_out <- ifelse(others[, 1] > 1e-10 * weights, others[, 2] / others[, 1], nearest)
    sum(weights * (y - left_out)^2)
  }
  usual * best_factor(error) * sample$shrink
}

#' @rdname gpu_ksmooth
#' @export
predict.gpu_ksmooth <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  sources <- sources_of(object, "y")
  check_field_sizes(object, y = nrow(object$x))
  # Standardised, the responses lose nothing to an offset or to the range of single precision.
  centre <- central_point(cbind(object$y))
  scale <- max(abs(object$y - centre), .Machine$double.xmin)
  predict_points(object, newdata, function(at) {
    means <- local_averages(sources, at, cbind((object$y - centre) / scale))$means
    centre + scale * means[, 1]
  })
}

#' @export
fitted.gpu_ksmooth <- function(object, ...) {
  check_dots_empty(...)
  predict(object)
}

#' @export
residuals.gpu_ksmooth <- function(object, ...) {
  check_method_dots("residuals", ...)
  naresid(object$na.action, object$y) - predict(object)
}

facts_of.gpu_ksmooth <- function(object, digits = 4) {
  smoother_facts(
    object, "Kernel regression on", digits,
    summary = list(residuals = summary(residuals(object))),
    glance = list(rmse = regression_rmse(object)), response = object$y,
    augment = function(newdata) list(.fitted = predict(object, newdata))
  )
}

#' @rdname gpu_ksmooth
#' @export
plot.gpu_ksmooth <- function(x, ...) plot_regression(x, NULL, ...)
