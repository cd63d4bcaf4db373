#' Resource-allocating networks
#'
#' A network of Gaussian units, `exp(-d^2 / (2 * width^2))`, that reads its rows once, in order, and
#' grows as it needs to (Platt, 1991). `update(fit, x, y)` goes on with more rows. A long-term
#' memory keeps it from forgetting the earlier ones. It draws no random numbers.
#'
#' A row adds a unit when its error is above `tolerance` and it is more than `distance` from every
#' centre. Otherwise the output weights are solved again, on it and on the memory. An error that
#' persists in the memory adds a unit too, if that explains more than noise would. Each unit takes
#' the width that suits the memory best. The output also has an intercept and a linear term for
#' each input. Classes are fitted as in [gpu_rbf()], and `update()` may bring new ones.
#'
#' The memory has up to 2,000 items. Each row enters it, and when it is full, close items merge. Old
#' rows count as much as new ones, so the network does not track a relation that drifts.
#'
#' The first call sets the scales. Inputs are standardised without their [stray
#' values][cudastat-models], and those with long tails are compressed by `asinh()`. A lone response
#' far from all others is brought nearer. A network that began with fewer than 50 rows is rebuilt
#' from its memory each time the number of rows doubles, until its scales are based on 50 rows.
#'
#' @inheritParams gpu_mlp
#' @param tolerance A number of at least 0: the error that is too small to add a unit, in standard
#'   deviations of the response. For classes, an error of 1 counts as two of those.
#' @param distance A positive number, in standardised inputs. The default is the typical distance
#'   between two rows: the square root of twice the number of inputs.
#' @param max_units A whole number, up to 1,000. With that many units, only the weights go on
#'   learning, and `print()` says so.
#' @param weights `NULL`, or a number of at least 0 for each row. Those of `update()` are on the
#'   scale of the first call's.
#' @param object A `gpu_ran` fit.
#' @param newdata Inputs, or a data frame for a formula. For `predict()`, `NULL` means the rows of
#'   the latest call. For `update()`, it has more rows to learn, with their response.
#' @param type `"class"` or `"prob"` for a classifier, and `"response"` for regression.
#' @return A list of class `gpu_ran`, with `centers` on the scale of `x`, in the order that they
#'   came; `widths`, in standardised units; `coefficients`, with a row for the intercept, each
#'   standardised input and each centre; `memory`, a list of `x`, `y` and `weights`; and `added`,
#'   the number of rows that had been learned when each unit came. `fitted()`, `residuals()` and
#'   `summary()` are as in [predict.gpu_mlp()], for the rows of the latest call; `nobs()` counts
#'   all. `plot()` draws the number of units against the rows learned.
#'
#'   `update()` learns more when it is given `x` and `y`, or for a formula a data frame as `x` or
#'   `newdata`. It then also takes `weights`, `na.action`, `tolerance`, `distance` and
#'   `max_units`.
#'   Otherwise it repeats the first call with changes, as for any model, without the later rows.
#' @references Platt, J. (1991). A resource-allocating network for function interpolation. *Neural
#'   Computation*, 3, 213--225.
#' @seealso [gpu_rbf()], [gpu_mlp()]
#' @examples
#' x <- seq(0, 6, length.out = 200)
#' fit <- gpu_ran(x, sin(x))
#' fit <- update(fit, x + 6, sin(x + 6))
#' predict(fit, c(pi / 2, 7 * pi / 2))
#' plot(fit)
#'
#' fit <- gpu_ran(Species ~ ., iris[1:100, ])
#' fit <- update(fit, newdata = iris[101:150, ])
#' table(predict(fit, iris), iris$Species)
#' @export
gpu_ran <- function(x, ...) UseMethod("gpu_ran", dispatch_object(x, ...))

#' @rdname gpu_ran
#' @method gpu_ran default
#' @export
gpu_ran.default <- function(x, y, tolerance = 0.02, distance = NULL, max_units = 500,
                            weights = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  if (missing(x) || missing(y)) abort("Give `x` and `y`, or a formula and `data`.")
  data <- network_data(x, y, weights, na.action)
  if (data$inputs > 2000) abort("There may be at most 2000 inputs.")
  fit <- c(
    ran_settings(tolerance, distance %||% sqrt(2 * data$inputs), max_units),
    describe_network_data(data)
  )
  weights <- data$weights %||% 1
  fit$weight_unit <- max(weights) / max(relative_weights(weights))
  new_fit("gpu_ran", describe_ran_rows(start_ran(fit, ran_rows(fit, data)), data), data)
}

#' @rdname gpu_ran
#' @method gpu_ran formula
#' @export
gpu_ran.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL) {
  model <- read_formula(formula, data, "weights")
  with_formula(gpu_ran.default(x = model$x, y = model$y, ..., weights = model$weights), model)
}

ran_settings <- function(tolerance, distance, max_units, units = 0) {
  list(
    tolerance = check_number(tolerance, min = 0, max = 1e6),
    distance = check_number(distance, above = 0),
    max_units = check_count(max_units, min = max(1, units), max = 1000)
  )
}

# The rows of `data` that count, in the form of the memory.
ran_rows <- function(fit, data) {
  plain <- function(values) matrix(as.vector(values, "double"), nrow(data$x))
  rows <- list(
    x = plain(data$x), y = plain(network_targets(data$y)),
    weights = (data$weights %||% rep(1, nrow(data$x))) / fit$weight_unit
  )
  lapply(rows, take_rows, rows$weights > 0)
}

# Learns `rows` from nothing, on scales of their own.
start_ran <- function(fit, rows) {
  fit$scaling <- ran_scaling(rows$x)
  fit$y_scaling <- if (is.factor(fit$y)) {
    class_scaling(ncol(rows$y))
  } else {
    center_and_scale(survey_columns(tamed_responses(rows, fit$scaling)))
  }
  fit$memory <- lapply(rows, take_rows, 0)
  fit[c("centers", "widths", "added")] <- list(fit$memory$x, numeric(), numeric())
  fit$state <- new_ran_state(ncol(rows$x), ncol(rows$y), nrow(rows$x))
  ran_learn(fit, rows, settle = TRUE)
}

class_scaling <- function(classes) rbind(center = numeric(classes), scale = 0.5)

continue_ran <- function(fit, rows) {
  basis <- fit$state$scaled_on
  seen <- fit$state$rows
  if (basis < 50 && seen + nrow(rows$x) >= 2 * basis) {
    return(start_ran(fit, join_ran_rows(fit$memory, rows)))
  }
  fit$scaling <- complete_scale(fit$scaling, rows$x)
  fit$y_scaling <- complete_scale(fit$y_scaling, rows$y)
  ran_learn(fit, rows)
}

# Names what was learned, and adds the fitted values of `data`.
describe_ran_rows <- function(fit, data) {
  dimnames(fit$centers) <- list(NULL, fit$input_names)
  units <- sprintf("center%d", seq_along(fit$widths))
  terms <- c("(Intercept)", column_labels(fit$centers), units)
  fit$coefficients <- name_outputs(fit$coefficients, data$y, terms)
  fit[c("y", "weights")] <- list(data$y, data$weights)
  fit$fitted.values <- name_outputs(ran_outputs(fit, data$x), data$y, rownames(data$x))
  fit
}

#' @rdname gpu_ran
#' @export
update.gpu_ran <- function(object, x, y, ..., newdata = NULL, weights = NULL) {
  if (is.null(newdata) && (missing(x) || inherits(x, "formula") || is.character(x))) {
    call <- match.call()
    names(call)[names(call) == "x"] <- "formula."
    call[[1]] <- quote(stats::update.default)
    call$object <- object
    return(eval(call, parent.frame()))
  }
  check_ran(object)
  if (!is.null(newdata)) {
    if (!missing(x)) abort("Give `x` or `newdata`, not both.")
    x <- newdata
  }
  if (missing(y)) y <- design_response(object$design, x)
  if (is.null(y)) abort("Give `y`, or for a formula a data frame that has the response.")
  if (!is.null(object$design)) {
    code <- substitute(weights)
    if (any(all.vars(code) %in% names(x))) weights <- eval(code, x, parent.frame())
    x <- design_inputs(object$design, x, "x")
  }
  learn_more_rows(object, x, y, ..., weights = weights)
}

learn_more_rows <- function(fit, x, y, ..., weights = NULL, na.action = na.fail,
                            tolerance = fit$tolerance, distance = fit$distance,
                            max_units = fit$max_units) {
  check_dots_empty(...)
  settings <- ran_settings(tolerance, distance, max_units, length(fit$widths))
  fit[names(settings)] <- settings
  if (is.factor(fit$y)) fit <- with_new_classes(fit, as_response(y, "y", NULL))
  data <- network_data(x, y, weights, na.action, like = fit)
  fit <- describe_ran_rows(continue_ran(fit, ran_rows(fit, data)), data)
  fit["na.action"] <- list(data$na.action)
  attr(fit, "outline")[c("weights", "na.action")] <- c(
    field_outline(data$weights), field_outline(data$na.action)
  )
  fit
}

# A new class has had a target of 0 in every row so far.
with_new_classes <- function(fit, y) {
  new <- if (is.factor(y)) setdiff(levels(droplevels(y)), levels(fit$y))
  widen <- function(values) cbind(values, matrix(0, nrow(values), length(new)))
  levels(fit$y) <- c(levels(fit$y), new)
  fit$y_scaling <- class_scaling(nlevels(fit$y))
  fit$memory$y <- widen(fit$memory$y)
  fit$state$solution <- widen(fit$state$solution)
  fit$state$scatter <- c(fit$state$scatter, numeric(length(new)))
  fit$state$variance <- rep_len(fit$state$variance, nlevels(fit$y))
  fit
}

# The units are evaluated on the device, a block of rows at a time.
ran_outputs <- function(fit, x) {
  direct <- seq_len(1 + fit$inputs)
  weights <- unname(fit$coefficients)
  centers <- ran_inputs(fit$scaling, unname(fit$centers))$z
  sum_block <- function(block) {
    inputs <- ran_inputs(fit$scaling, unname(as_plain(block)))
    sums <- cbind(1, inputs$linear) %*% weights[direct, , drop = FALSE]
    if (nrow(centers) == 0) {
      return(sums)
    }
    bumps <- gaussian_bumps(gpu_array(inputs$z), gpu_array(centers), fit$widths, "double")
    sums + as.vector(bumps %*% weights[-direct, , drop = FALSE])
  }
  if (nrow(x) == 0) {
    return(weights[0, , drop = FALSE])
  }
  blocks <- row_blocks(nrow(x), sum(dim(centers)), most_rbf_features)
  sums <- do.call(rbind, lapply(blocks, function(rows) sum_block(take_rows(x, rows))))
  if (is.factor(fit$y)) rbf_probabilities(sums, fit$calibration) else sums
}

check_ran <- function(object, arg = deparse(substitute(object))) {
  check_model(object, c(
    ran_learned, "coefficients", "scaling", "y_scaling", "inputs", "input_names", "y",
    "fitted.values", "tolerance", "distance", "max_units", "weight_unit"
  ), arg)
  check_field_sizes(object, inputs = 1, weight_unit = 1, max_units = 1)
  units <- nrow(object$centers)
  outputs <- count_outputs(object$y)
  terms <- 1 + object$inputs + units
  items <- length(object$memory$weights)
  has_shape <- function(part, ...) identical(dim(part), as.integer(c(...))) && !anyNA(part)
  check_field_fits("memory", has_shape(object$memory$x, items, object$inputs))
  check_field_fits("memory", has_shape(object$memory$y, items, outputs) && items < ran_memory_size)
  check_field_fits("state", has_shape(object$state$solution, terms, outputs))
  if (is.factor(object$y)) check_field_sizes(object, calibration = 1 + outputs)
  check_field_sizes(
    object,
    centers = units * object$inputs, widths = units, added = units, scaling = 5 * object$inputs,
    y_scaling = 2 * outputs, coefficients = terms * outputs
  )
}

#' @rdname gpu_ran
#' @export
predict.gpu_ran <- function(object, newdata = NULL, type = c("class", "prob", "response"), ...) {
  check_dots_empty(...)
  check_ran(object)
  outputs_of <- function(x) predict_complete(x, function(rows) ran_outputs(object, rows))
  predict_network(object, newdata, if (!missing(type)) check_choice(type), outputs_of)
}

#' @export
fitted.gpu_ran <- function(object, ...) fitted.gpu_rbf(object, ...)

#' @export
residuals.gpu_ran <- function(object, ...) {
  check_method_dots("residuals", ...)
  network_residuals(check_ran(object))
}

facts_of.gpu_ran <- function(object, digits = 4) {
  units <- length(check_ran(object)$widths)
  heading <- paste0(
    "Resource-allocating network for ", if (is.factor(object$y)) "classification" else "regression",
    ": ", count_of(units, "unit"), if (!has_room_for_unit(object)) " (its `max_units`)", " after ",
    count_of(object$state$rows, "row"), ", with ", count_of(nrow(object$memory$x), "memory item")
  )
  facts <- network_facts(object, heading = heading, tidy = function() {
    weights <- one_as_vector(utils::tail(object$coefficients, units))
    columns <- c(list(width = object$widths), object["added"], spread_columns(weights, "weight"))
    data.frame(labelled_rows(object$centers), columns, check.names = FALSE)
  })
  facts$nobs <- object$state$rows
  facts
}

#' @export
plot.gpu_ran <- function(x, ..., xlab = "Rows learned", ylab = "Units", type = "s") {
  units <- length(check_ran(x)$widths)
  plot(c(0, x$added, x$state$rows), c(0:units, units), xlab = xlab, ylab = ylab, type = type, ...)
  invisible(x)
}
