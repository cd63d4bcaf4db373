# Curves as the engine takes them: a `response`, `predictors` and `weights`, each with a column for
# each fit or one for all.

# Groups go to the engine as the columns of matrices, padded with NA. Those whose sizes are within a
# factor of two go together. Each batch has its `fits`, and the `rows` of the data as such a matrix.
group_batches <- function(layout) {
  sizes <- tabulate(layout$group, layout$fits)
  sorted <- order(layout$group, method = "radix")
  before <- cumsum(sizes) - sizes
  lapply(split(seq_len(layout$fits), as.integer(ceiling(log2(pmax(sizes, 4))))), function(fits) {
    points <- max(sizes[fits])
    rows <- matrix(NA_integer_, points, length(fits))
    places <- sequence(sizes[fits], from = (seq_along(fits) - 1) * points + 1)
    rows[places] <- sorted[sequence(sizes[fits], from = before[fits] + 1)]
    list(fits = fits, rows = rows)
  })
}

map_curves <- function(curves, f) {
  list(
    response = f(curves$response), predictors = lapply(curves$predictors, f),
    weights = if (!is.null(curves$weights)) f(curves$weights)
  )
}

padded_curves <- function(curves, rows) {
  map_curves(curves, function(x) array(as.vector(x)[c(rows)], dim(rows)))
}

# Some columns of `x`, or its only one as many times.
take_columns <- function(x, columns) {
  if (NCOL(x) == 1) {
    matrix(as.vector(x), length(x), length(columns))
  } else if (length(columns) == ncol(x) && all(columns == seq_along(columns))) {
    x
  } else {
    x[, columns, drop = FALSE]
  }
}

# Weights with a row for each point.
weights_by_point <- function(weights, points) {
  if (is.null(weights) || NROW(weights) == points) weights else matrix(as.vector(weights), points)
}

# Calls `f(curves, at)` on the curves of `fits[at]`, in blocks of about `cells` points. It returns a
# matrix with a row for each of them, and so does this, with NA where `fits` is.
by_curve_blocks <- function(curves, layout, fits, columns, f, cells = 2^19) {
  result <- matrix(NA_real_, length(fits), columns)
  blocks <- function(at, points) {
    size <- max(1, cells %/% points)
    lapply(seq_len(ceiling(length(at) / size)) - 1, function(i) {
      at[(i * size + 1):min((i + 1) * size, length(at))]
    })
  }
  if (is.null(layout$group)) {
    curves$weights <- weights_by_point(curves$weights, layout$points)
    for (at in blocks(which(!is.na(fits)), layout$points)) {
      some <- map_curves(curves, function(x) if (NCOL(x) == 1) x else take_columns(x, fits[at]))
      if (layout$fits == 1) some$response <- take_columns(curves$response, at)
      result[at, ] <- f(some, at)
    }
    return(result)
  }
  for (batch in group_batches(layout)) {
    column <- match(fits, batch$fits)
    for (at in blocks(which(!is.na(column)), nrow(batch$rows))) {
      result[at, ] <- f(padded_curves(curves, batch$rows[, column[at], drop = FALSE]), at)
    }
  }
  result
}

# Which points count: a matrix like the response, on the host.
present_points <- function(curves) {
  present <- !is.na(as.matrix(on_host(curves$response)))
  for (x in curves$predictors) if (anyNA(x)) present <- present & !is.na(as.vector(x))
  if (is.null(curves$weights)) present else present & !as.vector(curves$weights) %in% 0
}

# The engine's arguments but for the plan, with the formula compiled.
curve_batch <- function(model, curves) {
  predictors <- curves$predictors
  own <- vapply(predictors, NCOL, 0L) != 1
  inputs <- c(model$parameters, names(predictors)[!own], names(predictors)[own])
  shared <- lapply(unname(predictors[!own]), as.double)
  list(
    program = compile_expression(model$expr, inputs, wrt = model$parameters, env = model$env),
    guess = model$guess, responses = curves$response,
    weights = weights_by_point(curves$weights, NROW(curves$response)),
    shared = if (length(shared) == 1) shared[[1]] else do.call(cbind, shared),
    own = if (sum(own) == 1) predictors[own][[1]] else do.call(rbind, unname(predictors[own]))
  )
}

per_fit_parts <- function(batch) c("responses", "own", if (NCOL(batch$weights) > 1) "weights")

batch_of_fits <- function(batch, fits) {
  for (name in per_fit_parts(batch)) {
    if (!is.null(batch[[name]])) batch[[name]] <- take_columns(batch[[name]], fits)
  }
  batch
}

# Fits a batch from the matrix `starts`, with the parameters `held` at theirs. `...` replaces other
# options of the plan. It returns the `estimates`, `deviance` and `status`.
refit_batch <- function(batch, plan, starts, held = FALSE, ...) {
  plan <- with_starts(plan, starts)
  plan$options$fixed <- plan$options$fixed | held
  plan$options[c("se", "nstart", "restarts", ...names())] <- list("none", 1L, FALSE, ...)
  batch$guess <- "none"
  table <- run_curves(batch, plan)
  count <- ncol(starts)
  list(
    estimates = do.call(cbind, table[seq_len(count)]), deviance = table[[count + 2]],
    status = table[[count + 4]]
  )
}
