# The options that the batched fits share, checked and laid out by parameter for the engine.

most_fit_iterations <- 10000

most_fit_starts <- 1000

# Returns the plan: `options`, and two matrices with a row for each of the `fits`, or NULL: their
# own `starts` and `bounds`. The options' `start_column`, `lower_column` and `upper_column` point
# into those, or are 0 where all fits share the value.
fit_options <- function(parameters, fits, start, lower, upper, fixed, estimator, se, tol, maxit,
                        precision) {
  plan <- bounds_plan(parameters, fits, lower, upper)
  bounds <- plan_bounds(plan, if (is.null(plan$bounds)) 1 else fits)
  check_room(bounds$lower > bounds$upper | bounds$lower == Inf | bounds$upper == -Inf, parameters)
  start <- split_by_fit(start, parameters, fits, NA, "start")
  if (any(is.infinite(start$shared))) abort("`start` must be finite.")
  held <- fixed_parameters(fixed, parameters, start)
  valued <- !is.na(held$values)
  outside <- valued & rowSums(held$values < t(bounds$lower) | held$values > t(bounds$upper)) > 0
  if (any(outside)) abort("`fixed` holds `", parameters[outside][1], "` outside its bounds.")
  pinned <- plan$options$lower == plan$options$upper
  start$shared[valued] <- held$values[valued]
  start$shared[pinned] <- plan$options$lower[pinned]
  start$column[valued | pinned] <- 0L

  options <- c(plan$options, list(
    start = start$shared, start_column = start$column, fixed = held$is_fixed | pinned,
    estimator = estimator, se = se, tol = check_number(tol, min = 0, below = 1),
    maxit = check_count(maxit, min = 0, max = most_fit_iterations), precision = precision,
    nstart = 1L, restarts = FALSE
  ))
  list(options = options, starts = start$matrix, bounds = plan$bounds)
}

bounds_plan <- function(parameters, fits, lower, upper) {
  lower <- split_by_fit(lower, parameters, fits, -Inf, "lower")
  upper <- split_by_fit(upper, parameters, fits, Inf, "upper")
  own <- function(side, default) {
    if (!is.null(side$matrix)) replace(as_plain(side$matrix), is.na(as_plain(side$matrix)), default)
  }
  options <- list(
    lower = lower$shared, upper = upper$shared, lower_column = lower$column,
    upper_column = after_columns(upper$column, lower$matrix)
  )
  list(options = options, bounds = cbind(own(lower, -Inf), own(upper, Inf)))
}

# The `columns` of a matrix, once it is bound to the right of `left`.
after_columns <- function(columns, left) columns + (ncol(left) %||% 0L) * (columns > 0)

check_room <- function(crossed, parameters) {
  if (any(crossed)) {
    at <- which(crossed, arr.ind = TRUE)[1, ]
    fit <- if (nrow(crossed) > 1) paste(" in fit", at[[1]])
    abort("`lower` and `upper` leave no room for `", parameters[at[[2]]], "`", fit, ".")
  }
}

# A matrix with a row for each of `count` fits, of the `shared` values and the `columns` of `own`.
values_by_fit <- function(shared, columns, own, count) {
  values <- matrix(rep(shared, each = count), count, length(shared))
  if (any(columns > 0)) values[, columns > 0] <- as_plain(own)[, columns[columns > 0]]
  values
}

# The plan's starts, as a matrix with a row for each of `count` fits. NA is a start not given.
plan_starts <- function(plan, count) {
  starts <- values_by_fit(plan$options$start, plan$options$start_column, plan$starts, count)
  `colnames<-`(starts, names(plan$options$lower))
}

# The plan's bounds, as the matrices `lower` and `upper` with a row for each of `count` fits.
plan_bounds <- function(plan, count) {
  options <- plan$options
  list(
    lower = values_by_fit(options$lower, options$lower_column, plan$bounds, count),
    upper = values_by_fit(options$upper, options$upper_column, plan$bounds, count)
  )
}

with_starts <- function(plan, starts) {
  plan$starts <- starts
  plan$options$start_column <- seq_len(ncol(starts))
  plan
}

# The plan of some of the `fits`.
plan_of_fits <- function(plan, fits) {
  for (name in c("starts", "bounds")) {
    if (!is.null(plan[[name]])) plan[[name]] <- as_plain(plan[[name]])[fits, , drop = FALSE]
  }
  plan
}

# One plan for the fits of all `plans`, which have so many `counts` and differ only in their bounds.
join_plans <- function(plans, counts) {
  plan <- plans[[1]]
  if (is.null(plan$bounds) && all(vapply(plans, identical, NA, plan))) {
    return(plan)
  }
  bounds <- do.call(Map, c(list(rbind), Map(plan_bounds, plans, counts)))
  plan$bounds <- cbind(bounds$lower, bounds$upper)
  plan$options$lower_column <- seq_len(ncol(bounds$lower))
  plan$options$upper_column <- after_columns(plan$options$lower_column, bounds$lower)
  plan$options$fixed <- Reduce(`&`, lapply(plans, function(plan) plan$options$fixed))
  plan
}

# The engine reads the fits' own bounds from further columns of their `starts`.
engine_plan <- function(plan) {
  if (!is.null(plan$bounds)) {
    columns <- c("lower_column", "upper_column")
    plan$options[columns] <- lapply(plan$options[columns], after_columns, plan$starts)
    plan$starts <- cbind(on_host(plan$starts), plan$bounds)
  }
  plan[c("options", "starts")]
}

# Where each of `count` values, which may have `names`, belongs among the parameters.
parameter_places <- function(names, count, parameters, arg) {
  if (is.null(names)) {
    if (count != length(parameters)) {
      abort("`", arg, "` must have names, or a value for each of ", toString(parameters), ".")
    }
    return(seq_len(count))
  }
  places <- match(names, parameters)
  if (anyNA(places)) {
    abort(
      "`", arg, "` names `", names[is.na(places)][1], "`, which is not among the parameters: ",
      toString(parameters), "."
    )
  }
  if (anyDuplicated(places)) abort("`", arg, "` names `", names[duplicated(places)][1], "` twice.")
  places
}

# A number for each parameter, from a vector or a list; `default` stands in for NA and the absent.
values_by_parameter <- function(x, parameters, default, arg) {
  values <- rep(as.double(default), length(parameters))
  names(values) <- parameters
  if (length(x) == 0 && (is.null(x) || is.vector(x))) {
    return(values)
  }
  if (is.list(x) && all(lengths(x) == 1) && all(vapply(x, is_numbers, NA))) {
    x <- vapply(x, as.vector, 0, "double")
  }
  if (!is_numbers(x) || length(dim(x)) > 1) refuse(x, arg, "a named numeric vector or list")
  if (length(x) == 1 && is.null(names(x)) && arg %in% c("lower", "upper")) {
    x <- rep(as.vector(x), length(parameters))
  }
  places <- parameter_places(names(x), length(x), parameters, arg)
  x <- as.vector(x, "double")
  values[places[!is.na(x)]] <- x[!is.na(x)]
  values
}

# Sorts starts or bounds into the `shared` values and a `matrix` of each fit's own, with the
# `column` that each parameter has there, or 0.
split_by_fit <- function(x, parameters, fits, default, arg) {
  column <- integer(length(parameters))
  if (inherits(x, "gpu_fits")) x <- as.list(x)[intersect(names(x), parameters)]
  if (is.list(x) && any(lengths(x) != 1)) x <- list_by_fit(x, fits, arg)
  if (is.list(x) || length(dim(x)) != 2) {
    return(list(shared = values_by_parameter(x, parameters, default, arg), column = column))
  }
  x <- as_data_matrix(x, arg)
  if (nrow(x) == 1) {
    return(split_by_fit(setNames(as.vector(x), colnames(x)), parameters, fits, default, arg))
  }
  if (nrow(x) != fits) abort("`", arg, "` has ", nrow(x), " rows for ", fits, " fits.")
  places <- parameter_places(colnames(x), ncol(x), parameters, arg)
  column[places] <- seq_along(places)
  list(shared = values_by_parameter(NULL, parameters, default), column = column, matrix = x)
}

list_by_fit <- function(x, fits, arg) {
  usable <- vapply(x, is_numbers, NA) & lengths(x) %in% c(1, fits)
  if (!all(usable)) {
    abort("Each element of `", arg, "` must be one number, or one for each of the ", fits, " fits.")
  }
  do.call(cbind, lapply(x, as.vector))
}

# `fixed` is the values to hold parameters at, or the names of those that keep their start.
fixed_parameters <- function(fixed, parameters, start) {
  if (is.logical(fixed)) {
    fixed <- parameters[values_by_parameter(fixed, parameters, FALSE, "fixed") != 0]
  }
  if (!is.character(fixed)) {
    values <- values_by_parameter(fixed, parameters, NA, "fixed")
    if (any(is.infinite(values))) abort("`fixed` must be finite.")
    return(list(is_fixed = !is.na(values), values = values))
  }
  is_fixed <- seq_along(parameters) %in% parameter_places(fixed, 0, parameters, "fixed")
  unknown <- is_fixed & is.na(start$shared) & start$column == 0
  if (any(unknown)) {
    abort("`fixed` names `", parameters[unknown][1], "`, which has no value in `start`.")
  }
  list(is_fixed = is_fixed, values = values_by_parameter(NULL, parameters, NA))
}

# Weights with the shape `whole` of the data, or the shape `one` of a single fit's. A fit whose own
# weights are unsound gets a status, but shared ones would spoil every fit.
check_fit_weights <- function(weights, one, whole) {
  if (is.null(weights)) {
    return(NULL)
  }
  has_shape <- function(shape) {
    given <- dim(weights) %||% length(weights)
    identical(as.double(given[given != 1]), as.double(shape[shape != 1]))
  }
  if (!is_numbers(weights) || !(has_shape(one) || has_shape(whole))) {
    shapes <- unique(c(paste(one, collapse = " x "), paste(whole, collapse = " x ")))
    refuse(weights, "weights", paste("numbers of size", paste(shapes, collapse = " or ")))
  }
  if (has_shape(one)) check_weights(as.vector(weights), "weights")
  weights
}
