# The options that the batched fits share, checked and laid out by parameter for the engine.

most_fit_iterations <- 10000

# Returns `options`, and `starts`: a matrix with a row for each of the `fits`, or NULL.
fit_options <- function(parameters, fits, start, lower, upper, fixed, estimator, se, tol, maxit,
                        precision) {
  lower <- values_by_parameter(lower, parameters, -Inf, "lower")
  upper <- values_by_parameter(upper, parameters, Inf, "upper")
  crossed <- lower > upper | lower == Inf | upper == -Inf
  if (any(crossed)) abort("`lower` and `upper` leave no room for `", parameters[crossed][1], "`.")
  start <- split_start(start, parameters, fits)
  held <- fixed_parameters(fixed, parameters, start)
  valued <- !is.na(held$values)
  outside <- valued & (held$values < lower | held$values > upper)
  if (any(outside)) abort("`fixed` holds `", parameters[outside][1], "` outside its bounds.")
  pinned <- lower == upper
  start$shared[valued] <- held$values[valued]
  start$shared[pinned] <- lower[pinned]
  start$column[valued | pinned] <- 0L

  options <- list(
    lower = lower, upper = upper, start = start$shared, start_column = start$column,
    fixed = held$is_fixed | pinned, estimator = estimator, se = se,
    tol = check_number(tol, min = 0, below = 1),
    maxit = check_count(maxit, min = 0, max = most_fit_iterations), precision = precision
  )
  list(options = options, starts = start$matrix)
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

# Sorts starts into the `shared` values and a `matrix` of each fit's own, with the `column` that
# each parameter has there, or 0.
split_start <- function(start, parameters, fits) {
  column <- integer(length(parameters))
  if (inherits(start, "gpu_fits")) start <- as.list(start)[intersect(names(start), parameters)]
  if (is.list(start) && any(lengths(start) != 1)) start <- start_list_matrix(start, fits)
  if (is.list(start) || length(dim(start)) != 2) {
    shared <- values_by_parameter(start, parameters, NA, "start")
    if (any(is.infinite(shared))) abort("`start` must be finite.")
    return(list(shared = shared, column = column))
  }
  start <- as_data_matrix(start)
  if (nrow(start) == 1) {
    return(split_start(setNames(as.vector(start), colnames(start)), parameters, fits))
  }
  if (nrow(start) != fits) abort("`start` has ", nrow(start), " rows for ", fits, " fits.")
  places <- parameter_places(colnames(start), ncol(start), parameters, "start")
  column[places] <- seq_along(places)
  list(shared = values_by_parameter(NULL, parameters, NA), column = column, matrix = start)
}

start_list_matrix <- function(start, fits) {
  usable <- vapply(start, is_numbers, NA) & lengths(start) %in% c(1, fits)
  if (!all(usable)) {
    abort("Each element of `start` must be one number, or one for each of the ", fits, " fits.")
  }
  do.call(cbind, lapply(start, as.vector))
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
