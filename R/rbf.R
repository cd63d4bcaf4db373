#' Radial basis function networks
#'
#' Fits a network of Gaussian bumps, `exp(-d^2 / (2 * width^2))`, in three steps and with no
#' training loop. The centres come from [gpu_kmeans()]. Each width is `spread` times the root mean
#' square distance from its centre to the nearest others. The output weights come from least
#' squares by QR, a block of rows at a time. Classes are fitted as columns of 0 and 1. Their
#' probabilities are a softmax of those outputs, calibrated by leaving out one row at a time. Stray
#' inputs are treated as in [gpu_mlp()].
#'
#' @inheritParams gpu_mlp
#' @param centers The number of centres, or a matrix or data frame with one in each row, on the
#'   scale of `x`. The default is twice the square root of the number of rows, up to 500.
#' @param neighbors A whole number: how many of the nearest centres set a width.
#' @param spread A positive number. Larger is smoother.
#' @param ridge A number of at least 0: the penalty on the squares of the output weights, added to
#'   the sum of squared errors. The intercept is not penalised.
#' @param precision `"double"` or `"single"`. The default is that of a `gpu_array` `x`, else double.
#' @param object A `gpu_rbf` fit.
#' @param newdata Inputs, or a data frame for a formula. `NULL` means the data of the fit.
#' @param type `"class"` or `"prob"` for a classifier, and `"response"` for regression.
#' @return A list of class `gpu_rbf`, with `centers` on the scale of `x`; `widths`, in standardised
#'   units; `coefficients`, with a row for the intercept and for each centre; for a classifier
#'   `calibration`, the softmax's slope and then its biases; `fitted.values` and `y`.
#'   `predict()`, `fitted()`, `residuals()` and `summary()` are as in [predict.gpu_mlp()].
#'   `plot()` draws the data against the fitted values, or for a classifier the confusion table
#'   as stacked bars.
#' @seealso [gpu_ran()] learns such a network row by row.
#' @examples
#' set.seed(1)
#' fit <- gpu_rbf(Species ~ ., iris, centers = 12)
#' summary(fit)
#'
#' fit <- gpu_rbf(cars$speed, cars$dist, centers = 4)
#' predict(fit, c(10, 20))
#' plot(fit)
#' @export
gpu_rbf <- function(x, ...) UseMethod("gpu_rbf", dispatch_object(x, ...))

#' @rdname gpu_rbf
#' @method gpu_rbf default
#' @export
gpu_rbf.default <- function(x, y, centers = NULL, neighbors = 2, spread = 1.5, ridge = 0.001,
                            weights = NULL, standardize = TRUE, precision = NULL,
                            na.action = na.fail, ...) {
  check_dots_empty(...)
  if (missing(x) || missing(y)) abort("Give `x` and `y`, or a formula and `data`.")
  neighbors <- check_count(neighbors)
  spread <- check_number(spread, min = 1e-6, max = 1e6)
  ridge <- check_number(ridge, min = 0)
  precision <- check_precision(precision, x)
  data <- network_data(x, y, weights, na.action)
  scaling <- input_scaling(data, check_flag(standardize))

  # A constant column says nothing, so it is divided away.
  fit <- list(
    x_center = scaling$center, x_scale = ifelse(scaling$constant, Inf, scaling$scale),
    x_limits = scaling$limits, precision = precision
  )
  inputs <- rbf_inputs(fit, within_limits(data$x, fit$x_limits))
  placed <- place_centers(fit, inputs, centers, data)
  fit$centers <- t(t(placed) * scaling$scale + scaling$center)
  dimnames(fit$centers) <- list(NULL, data$input_names)
  fit$widths <- spread * center_spacing(placed, neighbors, inputs)
  fit <- solve_rbf(fit, data, ridge)
  fit$fitted.values <- name_outputs(rbf_outputs(fit, data$x, data$y), data$y, rownames(data$x))
  new_fit("gpu_rbf", c(fit, describe_network_data(data)), data)
}

#' @rdname gpu_rbf
#' @method gpu_rbf formula
#' @export
gpu_rbf.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL) {
  model <- read_formula(formula, data, "weights")
  with_formula(gpu_rbf.default(x = model$x, y = model$y, ..., weights = model$weights), model)
}

rbf_most_centers <- 10000

# Standardised in double, and then narrowed.
rbf_inputs <- function(fit, x) {
  x <- with_shape(gpu_array(x, "double"), dim(x))
  by_column <- function(values) broadcast(unname(values), nrow(x), dim(x))
  gpu_array((x - by_column(fit$x_center)) / by_column(fit$x_scale), fit$precision)
}

# A plain matrix, in standardised units.
place_centers <- function(fit, inputs, centers, data) {
  if (is.null(dim(centers)) && length(centers) <= 1) {
    count <- if (is.null(centers)) usual_center_count(data) else centers
    count <- check_count(count, max = rbf_most_centers, arg = "centers")
    # Centres need only cover the data, so it does not matter if they are still moving.
    clusters <- withCallingHandlers(
      gpu_kmeans(inputs, count, iter.max = 30, weights = data$weights, moves = FALSE),
      cudastat_warning_convergence = function(w) invokeRestart("muffleWarning")
    )
    return(unname(clusters$centers))
  }
  centers <- match_columns(centers, data$input_names, data$inputs, "centers", data$units)
  check_finite(centers)
  if (nrow(centers) > rbf_most_centers) abort("There may be at most 10000 `centers`.")
  centers <- as_plain(rbf_inputs(replace(fit, "precision", "double"), centers))
  if (anyDuplicated(centers)) abort("`centers` must be distinct.")
  centers
}

# No more than there are distinct points, as far as a few thousand evenly spaced rows show.
usual_center_count <- function(data) {
  rows <- if (is.null(data$weights)) seq_len(nrow(data$x)) else which(data$weights > 0)
  some <- rows[seq(1, length(rows), length.out = min(length(rows), 2000))]
  min(round(2 * sqrt(length(rows))), 500, sum(!duplicated(as_plain(take_rows(data$x, some)))))
}

# A lone centre takes its distance from the data instead.
center_spacing <- function(centers, neighbors, inputs) {
  if (nrow(centers) == 1) {
    spacing <- sqrt(mean(as.vector(gpu_knn(centers, inputs, k = 1)$distance)^2))
    return(if (spacing > 0) spacing else 1)
  }
  neighbors <- min(neighbors, nrow(centers) - 1)
  distances <- as_plain(gpu_knn(centers, centers, k = neighbors + 1)$distance)
  sqrt(rowSums(distances^2) / neighbors)
}

# In a block of rows: 64 MiB.
most_rbf_features <- 2^23

# A column of ones, and then one for each centre.
rbf_features <- function(fit, x) {
  inputs <- rbf_inputs(fit, within_limits(x, fit$x_limits))
  bumps <- gaussian_bumps(inputs, rbf_inputs(fit, fit$centers), fit$widths, fit$precision)
  cbind(1, bumps, deparse.level = 0)
}

gaussian_bumps <- function(inputs, centers, widths, precision) {
  squares <- gpu_kernel_matrix(inputs, centers, kernel_formula(~ d^2))[, , drop = FALSE]
  exp(squares * broadcast(gpu_array(-0.5 / widths^2, precision), nrow(inputs), dim(squares)))
}

# `fit` with its output layer. The triangular factor of [features, targets] holds all that least
# squares needs of the rows so far. It starts as the rows of the penalty.
solve_rbf <- function(fit, data, ridge) {
  targets <- unname(network_targets(data$y))
  means <- if (is.factor(data$y)) numeric(ncol(targets)) else data$y_survey$mean
  weights <- relative_weights(data$weights %||% rep(1, nrow(targets)))
  rows <- which(weights > 0)
  own <- seq_len(nrow(fit$centers) + 1)
  triangle <- diag(sqrt(ridge) * (own > 1), length(own), length(own) + ncol(targets))
  blocks <- row_blocks(length(rows), sum(dim(fit$centers)), most_rbf_features)
  progress <- progress_bar("Least squares")
  for (i in seq_along(blocks)) {
    block <- rows[blocks[[i]]]
    centred <- sweep(take_rows(targets, block), 2, means)
    more <- cbind(rbf_features(fit, take_rows(data$x, block)), centred, deparse.level = 0)
    stacked <- device_qr(rbind(triangle, more * sqrt(weights[block])), tol = 0)
    triangle <- qr.R(stacked)
    progress(i / length(blocks))
  }
  features <- device_qr(triangle[, own, drop = FALSE])
  effects <- triangle[, -own, drop = FALSE]
  solved <- as_plain(qr.coef(features, effects))
  solved[is.na(solved)] <- 0
  solved[1, ] <- solved[1, ] + means
  fit$coefficients <- name_outputs(solved, data$y, c("(Intercept)", paste0("center", own[-1] - 1)))
  if (is.factor(data$y)) fit$calibration <- calibrate_rbf(fit, features, data, weights)
  fit
}

# The intercept is added in double, where a large offset costs no digits.
rbf_sums <- function(fit, x) {
  intercepts <- fit$coefficients[1, ]
  slopes <- rbind(0, unname(fit$coefficients)[-1, , drop = FALSE])
  outputs <- matrix(rep(intercepts, each = nrow(x)), nrow(x), length(intercepts))
  if (nrow(x) > 0) {
    weigh <- function(block) matrix(as.vector(rbf_features(fit, block) %*% slopes), nrow(block))
    outputs <- outputs + unname(by_row_blocks(x, sum(dim(fit$centers)), weigh, most_rbf_features))
  }
  outputs
}

rbf_outputs <- function(fit, x, y) {
  sums <- rbf_sums(fit, x)
  if (!is.factor(y)) {
    return(sums)
  }
  # A fit of format 1 has no calibration, and no data to make one from.
  if (isTRUE(fit$format_version == 1)) {
    return(pmax(sums, 0) / rowSums(pmax(sums, 0)))
  }
  rbf_probabilities(sums, fit$calibration)
}

check_rbf <- function(object, arg = deparse(substitute(object))) {
  check_model(object, c(
    "centers", "widths", "coefficients", "x_center", "x_scale", "precision", "inputs",
    "input_names", "y", "fitted.values"
  ), arg)
  count <- length(object$widths)
  sound <- identical(dim(object$centers), c(count, object$inputs)) &&
    identical(dim(object$coefficients), c(count + 1L, count_outputs(object$y))) &&
    are_limits(object$x_limits, object$inputs)
  if (!sound) abort_damaged(arg, "the parts of its network do not agree")
  if (is.factor(object$y) && object$format_version > 1) {
    check_field_sizes(object, calibration = 1 + nlevels(object$y))
  }
  check_field_sizes(
    object,
    x_center = object$inputs, x_scale = object$inputs, widths = count,
    centers = length(object$centers), coefficients = length(object$coefficients)
  )
}

#' @rdname gpu_rbf
#' @export
predict.gpu_rbf <- function(object, newdata = NULL, type = c("class", "prob", "response"), ...) {
  check_dots_empty(...)
  check_rbf(object)
  predict_network(object, newdata, if (!missing(type)) check_choice(type), function(x) {
    predict_complete(x, function(x) rbf_outputs(object, x, object$y))
  })
}

#' @export
fitted.gpu_rbf <- function(object, ...) {
  check_dots_empty(...)
  predict(object, type = "response")
}

#' @export
residuals.gpu_rbf <- function(object, ...) {
  check_method_dots("residuals", ...)
  network_residuals(check_rbf(object))
}

describe_rbf <- function(fit, digits) {
  sprintf(
    "Radial basis function network for %s: %d-%d-%d, with widths from %.*g to %.*g",
    if (is.factor(fit$y)) "classification" else "regression", fit$inputs, nrow(fit$centers),
    ncol(fit$coefficients), digits, min(fit$widths), digits, max(fit$widths)
  )
}

facts_of.gpu_rbf <- function(object, digits = 4) {
  network_facts(check_rbf(object), heading = describe_rbf(object, digits), tidy = function() {
    weights <- spread_columns(one_as_vector(object$coefficients[-1, , drop = FALSE]), "weight")
    data.frame(labelled_rows(object$centers), width = object$widths, weights, check.names = FALSE)
  })
}

#' @export
plot.gpu_rbf <- function(x, ..., xlab = "Fitted", ylab = "Observed", pch = 1) {
  if (is.factor(check_rbf(x)$y)) {
    confusion <- network_scores(x)$training$confusion
    graphics::barplot(confusion, legend.text = TRUE, xlab = xlab, ylab = ylab, ...)
  } else {
    graphics::matplot(x$fitted.values, x$y, xlab = xlab, ylab = ylab, pch = pch, ...)
    graphics::abline(0, 1, lty = 3)
  }
  invisible(x)
}
