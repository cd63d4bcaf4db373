# The covariance of each fit's estimates, from the slopes of its curve. Arrays here have a row for
# each fit, so that R's vector arithmetic runs over the fits.

#' @rdname gpu_nls_inference
#' @export
vcov.gpu_nls <- function(object, ...) {
  check_dots_empty(...)
  model <- inference_model(object)
  check_model_noise(model, "`vcov()`")
  roots <- covariance_roots(object, model)
  count <- length(model$parameters)
  rows <- lapply(seq_len(count), function(i) roots[, root_row(i, count), drop = FALSE])
  covariance <- array(0, c(count, count, nrow(object)))
  for (i in seq_len(count)) {
    for (j in seq_len(i)) covariance[i, j, ] <- covariance[j, i, ] <- rowSums(rows[[i]] * rows[[j]])
  }
  names <- list(model$parameters, model$parameters)
  if (is_single_curve(object, model)) {
    return(matrix(covariance, count, dimnames = names))
  }
  `dimnames<-`(covariance, c(names, list(if (is.character(attr(object, "row.names"))) {
    rownames(object)
  })))
}

root_row <- function(i, count) i + count * (seq_len(count) - 1)

# For each fit, a row that holds the matrix L, column by column, where L L' is the covariance.
covariance_roots <- function(table, model) {
  estimates <- fit_estimates(table)
  program <- curve_program(model, slopes = TRUE)
  free <- free_parameters(model$plan, table$curve)
  converged <- table$status == "converged"
  roots <- by_table_blocks(table, model, converged, ncol(estimates)^2, function(curves, rows) {
    points <- curve_points(curves, program, estimates[rows, , drop = FALSE])
    if (model$estimator == "robust") {
      points$weight <- without_outliers(points, fit_column(table, "nobs")[rows])
    }
    variance <- pmax(noise_of(model)$variance(points$mu), 1e-100)
    root_weight <- sqrt(points$weight / variance)
    inverse_root(lapply(points$slopes, `*`, root_weight), free[rows, , drop = FALSE])
  })
  roots * noise_scale(table, model)
}

# The formula as a program of the parameters and then the terms.
curve_program <- function(model, slopes = FALSE) {
  inputs <- c(model$parameters, names(model$terms))
  wrt <- if (slopes) model$parameters else character()
  compile_expression(model$expr, inputs, wrt = wrt, env = model$env)
}

# The response `y`, `weight`, mean `mu` and list of `slopes`, as matrices [fit, point] that are 0
# where a point is absent.
curve_points <- function(curves, program, estimates) {
  absent <- !t(present_points(curves))
  by_fit <- function(x) if (NCOL(x) == 1) rep(as.double(x), each = nrow(absent)) else c(t(x))
  parameters <- estimates[rep(seq_len(nrow(absent)), ncol(absent)), , drop = FALSE]
  inputs <- do.call(cbind, c(list(parameters), lapply(unname(curves$predictors), by_fit)))
  values <- evaluate_expression(program, inputs)
  where <- which(absent)
  shaped <- function(x) `dim<-`(replace(x, where, 0), dim(absent))
  list(
    y = shaped(by_fit(curves$response)), mu = shaped(values[, 1]),
    weight = shaped(by_fit(curves$weights %||% rep(1, ncol(absent)))),
    slopes = lapply(seq_len(ncol(values))[-1], function(j) shaped(values[, j]))
  )
}

# The inverse of R in each fit's QR factorisation of its `free` `columns`, by modified Gram-Schmidt.
inverse_root <- function(columns, free) {
  count <- length(columns)
  root <- lapply(seq_len(count), function(j) 1 * (col(free) == j))
  for (j in seq_len(count)) {
    per_length <- replace(1 / sqrt(rowSums(columns[[j]]^2)), !free[, j], 0)
    unit <- columns[[j]] * per_length
    unit[!free[, j], ] <- 0
    root[[j]] <- root[[j]] * per_length
    for (k in seq_len(count)[-seq_len(j)]) {
      along <- replace(rowSums(unit * columns[[k]]), !free[, k], 0)
      columns[[k]] <- columns[[k]] - along * unit
      root[[k]] <- root[[k]] - along * root[[j]]
    }
  }
  do.call(cbind, root)
}

# The standard errors of predictions with these `slopes`, each by the fit in its row of `roots`.
prediction_errors <- function(slopes, roots, rows) {
  count <- ncol(slopes)
  variance <- 0
  for (k in seq_len(count)) {
    upper <- seq_len(k)
    entries <- roots[rows, upper + count * (k - 1), drop = FALSE]
    terms <- slopes[, upper, drop = FALSE] * entries
    # The slope by a fixed parameter need not be finite.
    if (anyNA(terms)) terms[which(entries == 0)] <- 0
    variance <- variance + rowSums(terms)^2
  }
  sqrt(variance)
}
