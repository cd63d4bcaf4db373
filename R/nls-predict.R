# Fitted values, predictions and their bands. A `frame` is where they are wanted: the `variables` at
# some `points`, with a `group` for each point if each has its own fit. The `columns` of a grouped
# response lie end to end.

#' @rdname gpu_nls_inference
#' @export
predict.gpu_nls <- function(object, newdata = NULL,
                            interval = c("none", "confidence", "prediction"), level = 0.95,
                            se.fit = FALSE, weights = NULL, ...) {
  check_dots_empty(...)
  interval <- check_choice(interval)
  plain <- !check_flag(se.fit) && interval == "none"
  model <- if (plain) curve_model(object) else inference_model(object)
  newdata <- as_curve_data(newdata, "newdata")
  weights <- decoded(eval(substitute(weights), newdata, parent.frame()))
  if (!is.null(weights) && interval != "prediction") {
    abort("`weights` serves only `interval = \"prediction\"`.")
  }
  if (!missing(level) && interval == "none") abort("`level` needs an `interval`.")
  frame <- if (is.null(newdata)) own_frame(object, model) else new_frame(model, newdata)
  if (!plain) check_model_noise(model, "A band")
  found <- predict_curves(object, model, frame, if (!plain) covariance_roots(object, model))
  shape <- prediction_shape(object, model, frame)
  fit <- if (interval == "none") {
    in_shape(found$fit, shape)
  } else {
    if (interval == "prediction") found$weight <- new_weights(object, model, frame, weights)
    band <- curve_band(object, model, found, fit_rows(object, frame), level)
    in_shape(c(found$fit, band), c(shape, list(c("fit", "lwr", "upr"))))
  }
  if (!se.fit) {
    return(fit)
  }
  list(
    fit = fit, se.fit = in_shape(found$se, shape), df = scale_freedom(object),
    residual.scale = noise_scale(object, model)
  )
}

#' @rdname gpu_fits
#' @export
fitted.gpu_nls <- function(object, ...) {
  check_dots_empty(...)
  predict(object)
}

#' @rdname gpu_fits
#' @export
residuals.gpu_nls <- function(object, ...) {
  fitted <- fitted(object, ...)
  model <- fit_model(object)
  if (is.matrix(fitted) && is.null(model$layout$group)) {
    as.matrix(model$response)[, object$curve, drop = FALSE] - fitted
  } else {
    c(model$response) - fitted
  }
}

#' @export
formula.gpu_nls <- function(x, ...) fit_model(x, "formula")$formula

# The `variables`, less the columns of fits that are not among `curves`.
own_variables <- function(variables, curves) {
  lapply(variables, function(x) if (NCOL(x) == 1) x else x[, curves, drop = FALSE])
}

own_frame <- function(table, model) {
  check_data_kept(model)
  layout <- model$layout
  list(
    variables = own_variables(model$variables, table$curve), points = layout$points,
    group = layout$group, columns = layout$columns, is_own = TRUE
  )
}

new_frame <- function(model, newdata) {
  layout <- model$layout
  keys <- data_keys(layout)
  keyed <- any(names(keys) %in% names(newdata))
  absent <- setdiff(c(names(model$variables), if (keyed) names(keys)), names(newdata))
  if (length(absent)) abort("`newdata` has no column `", absent[1], "`.")
  variables <- lapply(setNames(nm = names(model$variables)), function(name) {
    as_fitted(on_host(newdata[[name]]), model$variables[[name]], name)
  })
  given <- c(variables, if (keyed) as.list(newdata)[names(keys)])
  points <- if (is.data.frame(newdata)) nrow(newdata) else curve_layout(given)$points
  if (!keyed) {
    return(list(variables = variables, points = points))
  }
  group <- match_keys(lapply(given[names(keys)], rep, length.out = points), keys)
  columns <- layout$columns
  if (is.null(columns)) {
    return(list(variables = variables, points = points, group = group))
  }
  for (name in names(variables)) {
    check_in_layout(variables[[name]], name, list(points = points, fits = columns))
  }
  list(
    variables = lapply(variables, stack_columns, points, columns), points = points * columns,
    group = stacked_groups((group - 1L) %/% columns + 1L, columns), columns = columns
  )
}

# The new column `x` in the unit, or with the levels, of the `fitted` one.
as_fitted <- function(x, fitted, name) {
  label <- paste0("Column `", name, "` of `newdata`")
  if (!is.factor(fitted)) {
    return(in_unit(x, unit_of(fitted), label))
  }
  x <- as.character(decoded(x))
  unknown <- setdiff(x, c(levels(fitted), NA))
  if (length(unknown)) abort(label, " has the new level \"", unknown[1], "\".")
  factor(x, levels(fitted), ordered = is.ordered(fitted))
}

# For each dimension of the predictions, its length or its names.
prediction_shape <- function(table, model, frame) {
  if (!is.null(frame$columns)) {
    return(list(frame$points / frame$columns, levels(rev(model$layout$keys)[[1]])))
  }
  by_fit <- is.null(frame$group) && !is_single_curve(table, model)
  c(list(frame$points), if (by_fit) nrow(table))
}

in_shape <- function(values, shape) {
  if (length(shape) == 1) {
    return(values)
  }
  names <- lapply(shape, function(x) if (is.character(x)) x)
  dim(values) <- vapply(shape, function(x) if (is.character(x)) length(x) else x, 0)
  if (any(lengths(names))) dimnames(values) <- names
  values
}

# The row of `table` that makes each prediction.
fit_rows <- function(table, frame) {
  if (is.null(frame$group)) {
    rep(seq_len(nrow(table)), each = frame$points)
  } else {
    match(frame$group, table$curve)
  }
}

# The predictions as a vector `fit`, and their `se` if the covariances' `roots` are given.
predict_curves <- function(table, model, frame, roots) {
  layout <- list(points = frame$points, fits = if (is.null(frame$group)) nrow(table) else 1)
  for (name in names(frame$variables)) check_in_layout(frame$variables[[name]], name, layout)
  if (!is.null(frame$group)) {
    # Rows of no known group make one more.
    layout$group <- replace(frame$group, is.na(frame$group), 0L)
    layout$fits <- model$layout$fits + 1
  }
  predictors <- lapply(unname(model$terms), evaluate_term, frame$variables, layout, model$env)
  program <- curve_program(model, slopes = !is.null(roots))
  estimates <- fit_estimates(table)
  rows <- fit_rows(table, frame)
  fit <- numeric(length(rows))
  se <- if (!is.null(roots)) numeric(length(rows))
  block <- 65536
  for (before in seq(0, by = block, length.out = ceiling(length(fit) / block))) {
    at <- before + seq_len(min(block, length(fit) - before))
    inputs <- lapply(predictors, function(x) x[(at - 1) %% length(x) + 1])
    inputs <- do.call(cbind, c(list(estimates[rows[at], , drop = FALSE]), inputs))
    values <- evaluate_expression(program, inputs)
    fit[at] <- values[, 1]
    if (!is.null(roots)) se[at] <- prediction_errors(values[, -1, drop = FALSE], roots, rows[at])
  }
  list(fit = fit, se = if (!is.null(roots)) replace(se, is.na(fit), NA))
}

# The weights of the points that a prediction band is for, to be recycled along the predictions.
new_weights <- function(table, model, frame, weights) {
  if (!is.null(weights)) {
    if (!length(weights) %in% c(1, frame$points / (frame$columns %||% 1))) {
      refuse(weights, "weights", "one number, or one for each point")
    }
    return(as.double(check_weights(weights)))
  }
  if (is.null(model$weights)) {
    return(1)
  }
  if (is.null(frame$is_own)) abort("The fits are weighted: give the `weights` of the new points.")
  as.double(own_variables(list(weights_by_point(model$weights, frame$points)), table$curve)[[1]])
}

# The lower limits and then the upper: of the curve, or of new points if `found` has their `weight`.
curve_band <- function(table, model, found, rows, level) {
  noise <- noise_of(model)
  if (noise$counts) {
    found$fit[found$fit < noise$range[1] | found$fit > noise$range[2]] <- NA
  }
  if (noise$counts && !is.null(found$weight)) {
    return(unlist(lapply(unname(interval_tails(level)), count_limit, noise, found)))
  }
  se <- found$se
  if (!is.null(found$weight)) se <- sqrt(se^2 + noise_scale(table, model)[rows]^2 / found$weight)
  half <- t_factor(level, scale_freedom(table))[rows] * se
  exact <- which(half == 0)
  limit <- function(half) replace(noise$band(found$fit, half), exact, found$fit[exact])
  c(limit(-half), limit(half))
}

# The quantile `p` of a new count, moved from the mean as far as the error of that widens its
# spread.
count_limit <- function(p, noise, found) {
  weight <- replace(found$weight, found$weight <= 0, NA)
  widening <- sqrt(1 + found$se^2 * weight / pmax(noise$variance(found$fit), 1e-100))
  limit <- found$fit + (noise$quantile(p, found$fit, weight) - found$fit) * widening
  pmin(pmax(round(limit * weight) / weight, noise$range[1]), noise$range[2])
}
