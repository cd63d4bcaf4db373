curve_fields <- c("parameters", "expr", "terms", "constants", "layout", "response", "variables")

#' @rdname gpu_fits
#' @export
predict.gpu_nls <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  model <- fit_model(object, curve_fields, "curve")
  if (is.null(newdata)) {
    check_data_kept(model)
    return(predict_curves(object, model, own_variables(model, object$curve), model$layout$group))
  }
  newdata <- as_curve_data(newdata, "newdata")
  absent <- setdiff(names(model$variables), names(newdata))
  if (length(absent)) abort("`newdata` has no column `", absent[1], "`.")
  keys <- model$layout$keys
  keyed <- names(keys) %in% names(newdata)
  if (any(keyed) && !all(keyed)) abort("`newdata` has no column `", names(keys)[!keyed][1], "`.")
  variables <- lapply(setNames(nm = names(model$variables)), function(name) {
    label <- paste0("Column `", name, "` of `newdata`")
    in_unit(on_host(newdata[[name]]), unit_of(model$variables[[name]]), label)
  })
  points <- if (is.data.frame(newdata)) nrow(newdata) else curve_layout(variables)$points
  predict_curves(object, model, variables, if (any(keyed)) match_keys(newdata, keys), points)
}

#' @rdname gpu_fits
#' @export
fitted.gpu_nls <- function(object, ...) predict(object, newdata = NULL, ...)

#' @rdname gpu_fits
#' @export
residuals.gpu_nls <- function(object, ...) {
  fitted <- fitted(object, ...)
  response <- fit_model(object)$response
  if (is.matrix(fitted)) {
    as.matrix(response)[, object$curve, drop = FALSE] - fitted
  } else {
    c(response) - fitted
  }
}

#' @export
formula.gpu_nls <- function(x, ...) fit_model(x, "formula")$formula

check_data_kept <- function(model) {
  if (is.null(model$response)) {
    abort("Fits of data in pieces keep none of them: use `predict()` with `newdata`.")
  }
}

# The model's variables, less the columns of fits that are not among `curves`.
own_variables <- function(model, curves) {
  lapply(model$variables, function(x) if (NCOL(x) == 1) x else x[, curves, drop = FALSE])
}

# With a `group` for each point, a vector. Otherwise a matrix with a column for each row of `table`,
# or a vector if the response was one.
predict_curves <- function(table, model, variables, group, points = model$layout$points) {
  layout <- list(points = points, fits = if (is.null(group)) nrow(table) else 1)
  for (name in names(variables)) {
    check_in_layout(variables[[name]], name, layout)
  }
  if (!is.null(group)) {
    # Rows of no known group make one more.
    layout$group <- replace(group, is.na(group), 0L)
    layout$fits <- model$layout$fits + 1
  }
  env <- list2env(model$constants, parent = globalenv())
  predictors <- lapply(model$terms, evaluate_term, variables, layout, env)
  program <- compile_expression(model$expr, c(model$parameters, names(predictors)), env = env)
  estimates <- coef(table)
  row_of <- if (!is.null(group)) match(group, table$curve)
  values <- numeric(if (is.null(group)) as.double(points) * nrow(table) else points)
  block <- 65536
  for (before in seq(0, by = block, length.out = ceiling(length(values) / block))) {
    at <- before + seq_len(min(block, length(values) - before))
    rows <- if (is.null(group)) (at - 1) %/% points + 1 else row_of[at]
    inputs <- lapply(unname(predictors), function(x) x[(at - 1) %% length(x) + 1])
    inputs <- do.call(cbind, c(list(estimates[rows, , drop = FALSE]), inputs))
    values[at] <- evaluate_expression(program, inputs)
  }
  single <- is.null(model$layout$group) && model$layout$fits == 1 && !is.matrix(model$response)
  if (is.null(group) && !(single && nrow(table) == 1)) dim(values) <- c(points, nrow(table))
  values
}

#' @rdname gpu_fits
#' @export
plot.gpu_nls <- function(x, ...) {
  model <- fit_model(x, curve_fields, "curve")
  check_data_kept(model)
  shown <- x[seq_len(min(nrow(x), 12)), ]
  if (nrow(shown) == 0) abort("`x` has no rows to plot.")
  if (nrow(shown) > 1) {
    panels <- grDevices::n2mfrow(nrow(shown))
    wide <- diff(graphics::par("din")) <= 0
    old <- graphics::par(mfrow = if (wide) rev(panels) else panels, mar = c(4, 4, 2, 1))
    on.exit(graphics::par(old))
  }
  for (i in seq_len(nrow(shown))) plot_curve(shown[i, ], model, ...)
  invisible(x)
}

# Against the variable if there is just one, and else against the fitted values.
plot_curve <- function(fit, model, ...) {
  layout <- model$layout
  grouped <- !is.null(layout$group)
  rows <- if (grouped) which(layout$group == fit$curve) else seq_len(layout$points)
  y <- if (grouped) model$response[rows] else as.matrix(model$response)[, fit$curve]
  variables <- own_variables(model, fit$curve)
  simple <- length(variables) == 1 && is.numeric(variables[[1]]) && NROW(variables[[1]]) > 1
  x <- c(if (simple) variables[[1]] else fitted(fit))[rows]
  title <- if (grouped) format_key(layout$keys, fit$curve) else paste("Curve", fit$curve)
  if (fit$status != "converged") title <- paste0(title, " (", fit$status, ")")
  seen <- is.finite(x) & is.finite(y)
  draw_with(graphics::plot, list(...), list(
    x = x, y = y, main = title, xlab = if (simple) names(variables) else "fitted",
    ylab = if (length(model$formula) == 3) deparse1(model$formula[[2]]) else "0",
    xlim = if (!any(seen)) 0:1, ylim = if (!any(seen)) 0:1
  ))
  if (!simple) {
    graphics::abline(0, 1, col = 2)
  } else if (any(seen)) {
    grid <- sort(graphics::grconvertX(seq(0, 1, length.out = 200), "npc"))
    grid <- c(min(x[seen]), grid[grid > min(x[seen]) & grid < max(x[seen])], max(x[seen]))
    # A function of the whole column, such as mean(), would change on a finer grid.
    if (!all(vapply(model$terms, is_elementwise, NA))) grid <- sort(x)
    graphics::lines(grid, predict(fit, setNames(list(grid), names(variables))), col = 2)
  }
}
