#' Fit a formula to each of many curves
#'
#' Nonlinear least squares, or Poisson likelihood, for any number of curves at once: one for each
#' column of a matrix response, or for each group of rows. The formula is compiled with its
#' derivatives, so it may use the functions that [gpu_map()] knows and your own functions of them.
#'
#' A variable is a vector with an element for each point, which all fits share; a matrix like the
#' response, with a column for each fit; or a matrix of one row, with one number for each fit. A
#' point is left out if its response or a predictor is `NA`. A part of the formula that has no
#' parameter, such as `y / max(y)` or `state == "treated"`, may use any R function, and is computed
#' for each fit by itself. A curve has at most \eqn{2^{24}} points and 32 predictors.
#'
#' [SSlogis()], [SSfpl()] and [SSmicmen()] need no `start` when they are the whole right side. The
#' other self-starting models of stats can be used with a `start`.
#'
#' @inheritSection gpu_fit_gauss2d Status
#' @inheritParams gpu_fit_gauss2d
#' @param formula A formula as for [nls()], with at most 20 parameters.
#' @param data A data frame or a list. Variables that are not there are taken from the formula's
#'   environment. [gpu_chunks()] may give some whole curves at a time; the result then follows the
#'   order of the pieces, and keeps no data.
#' @param start Starting values, whose names are the parameters: a vector or list for all fits, or a
#'   matrix or data frame with a row for each fit, such as an earlier result. A data frame that has
#'   the `by` columns is matched on them. An element of a list that the formula indexes, as in
#'   `b[2]` or `b[treatment]`, gives the parameters `b1`, `b2` and so on.
#' @param by The names of the columns of `data` whose values make the groups, or a formula of them
#'   such as `~ plate + well`. Groups come in sorted order, and `NA` is a value like any other.
#' @param ... Must be empty: the arguments after it are given by name.
#' @param weights A weight for each point, or a matrix like the response. As in [nls()], it is
#'   looked for in `data`.
#' @param lower,upper Bounds, as named vectors or lists.
#' @param se `"model"` assumes constant noise, as [nls()] does. `"sandwich"` allows for noise that
#'   grows with the fitted value: see [gpu_fit_gauss2d()]. `"none"` gives no standard errors.
#' @param precision `"double"` or `"single"`. The default is that of the response if it is a
#'   `gpu_array`, else double.
#' @return A data frame of class `gpu_nls` with a row for each fit: the `by` columns, the
#'   parameters, `se_<parameter>`, `nobs`, `deviance`, `iterations`, `status`, and `curve`, the
#'   number of its column or group. It keeps the data, for its [methods][gpu_fits].
#' @examples
#' gpu_nls(density ~ SSlogis(log(conc), Asym, xmid, scal), DNase, by = "Run")
#'
#' dose <- c(0, 2^(-5:5))
#' y <- matrix(rnorm(12 * 500, 100 / (1 + dose^1.2), 3), 12)
#' fits <- gpu_nls(
#'   y ~ low + (high - low) / (1 + (dose / ec50)^hill),
#'   start = c(low = 0, high = 90, ec50 = 2, hill = 1)
#' )
#' summary(fits)
#' @export
gpu_nls <- function(formula, data = NULL, start = NULL, by = NULL, ...,
                    estimator = c("ls", "poisson"), weights = NULL, lower = NULL, upper = NULL,
                    fixed = NULL, se = c("model", "sandwich", "none"), tol = 1e-12, maxit = 1000,
                    precision = NULL, collect = TRUE, cl = NULL) {
  check_dots_empty(...)
  if (!inherits(formula, "formula")) refuse(formula, "formula", "a formula")
  if (is_chunks(data)) {
    arguments <- mget(setdiff(names(formals()), c("data", "...", "weights", "cl")))
    return(fit_curve_chunks(data, cl, arguments, substitute(weights), parent.frame()))
  }
  data <- as_curve_data(data)
  by <- by_names(by, data)
  sizes <- vector_parameters(formula, start)
  given <- list(start = start, lower = lower, upper = upper, fixed = fixed)
  given <- lapply(lapply(given, decoded), spread_vectors, sizes)
  named <- curve_parameters(formula, given$start, given$fixed, by)
  model <- read_curve_formula(formula, data, named$parameters, sizes, named$guess)
  layout <- curve_layout(model$variables, as.list(data)[by])
  curves <- curve_values(model, layout)
  curves$weights <- curve_weights(decoded(eval(substitute(weights), data, parent.frame())), layout)

  plan <- fit_options(
    model$parameters, layout$fits, starts_by_key(given$start, layout$keys), given$lower,
    given$upper, given$fixed, check_choice(estimator), check_choice(se), tol, maxit,
    check_precision(precision, curves$response)
  )
  check_started(plan$options, model$guess)
  columns <- fit_column_names(plan$options, "nobs")
  names <- c(by, columns, "curve")
  twice <- names[duplicated(names)]
  if (length(twice)) abort("The result cannot have two columns named `", twice[1], "`.")
  collect <- check_flag(collect)
  table <- if (is.null(by)) {
    fit_curves(model, curves, plan, collect, cl)
  } else {
    fit_groups(model, curves, plan, layout, collect, cl)
  }
  if (!collect) {
    return(with_shape(table, dim(table), list(NULL, columns)))
  }
  names(table) <- columns
  new_fit_table(
    c(layout$keys, table, list(curve = seq_len(layout$fits))), "gpu_nls",
    curve_record(formula, model, curves, layout, plan$options),
    labels = if (is.null(by)) colnames(curves$response)
  )
}

fit_curve_chunks <- function(chunks, cl, arguments, weights, frame) {
  if (!is.null(cl)) {
    frame <- portable_environment(weights, frame)
    formula <- arguments$formula
    environment(arguments$formula) <- portable_environment(formula, environment(formula))
    if (inherits(arguments$by, "formula")) arguments$by <- all.vars(arguments$by)
  }
  fit_chunks(chunks, cl, "gpu_nls", "data", c(arguments, list(weights = weights)), "curve", frame)
}

# The `parameters`, and the `guess` that finds those that have no start.
curve_parameters <- function(formula, start, fixed, by) {
  if (!is.null(start) && !is.list(start) && !is_numbers(start)) {
    refuse(start, "start", "a named vector, list, matrix or data frame")
  }
  started <- colnames(start) %||% names(start)
  if (inherits(start, "gpu_nls")) started <- fit_model(start)$parameters
  parameters <- unique(c(setdiff(started, by), if (!is.character(fixed)) names(fixed)))
  guess <- find_guess(formula[[length(formula)]])
  complete <- all(guess$parameters %in% parameters) && !anyNA(start, recursive = TRUE)
  if (!complete && !is.null(guess) && all(parameters %in% guess$parameters)) {
    return(list(parameters = guess$parameters, guess = guess))
  }
  if (length(parameters) == 0 || any(parameters %in% c("", NA))) {
    abort("`start` must name the parameters and give their starting values.")
  }
  if (length(parameters) > curve_limits$parameters) {
    refuse_too_many(length(parameters), "parameters")
  }
  list(parameters = parameters)
}

check_started <- function(options, guess) {
  wanting <- is.na(options$start) & options$start_column == 0
  if (guess == "none" && any(wanting)) {
    abort("`start` has no value for `", names(options$start)[wanting][1], "`.")
  }
}

starts_by_key <- function(start, keys) {
  if (is.null(keys) || !is.data.frame(start) || !all(names(keys) %in% names(start))) {
    return(start)
  }
  rows <- match_keys(keys, start[names(keys)])
  if (anyNA(rows)) {
    abort("`start` has no row for the group ", format_key(keys, which(is.na(rows))[1]), ".")
  }
  start[rows, setdiff(names(start), names(keys)), drop = FALSE]
}

# The `response`, with a column for each fit unless there are groups, and the `predictors`.
curve_values <- function(model, layout) {
  if (length(model$variables) == 0) abort("`formula` has no variable with data.")
  if (length(model$terms) > curve_limits$predictors) {
    refuse_too_many(length(model$terms), "predictors")
  }
  longest <- if (is.null(layout$group)) layout$points else max(tabulate(layout$group))
  if (layout$points == 0) abort("The data have no rows.")
  if (longest > curve_limits$points) abort("A curve has at most 2^24 points, not ", longest, ".")
  value_of <- function(expr) evaluate_term(expr, model$variables, layout, model$env)
  response <- value_of(model$response)
  if (is.null(layout$group) && NCOL(response) != layout$fits) {
    response <- matrix(rep(as.vector(response), layout$fits), layout$points)
  }
  list(response = response, predictors = lapply(model$terms, value_of))
}

curve_weights <- function(weights, layout) {
  if (is.null(layout$group)) {
    return(check_fit_weights(weights, layout$points, c(layout$points, layout$fits)))
  }
  if (!is.null(weights) && (!is_numbers(weights) || length(weights) != layout$points)) {
    refuse(weights, "weights", "a number for each row of `data`")
  }
  if (!is.null(weights)) as.vector(weights)
}

# One call of the engine, on data with a column for each fit.
fit_curves <- function(model, curves, plan, collect, cl) {
  predictors <- curves$predictors
  points <- NROW(curves$response)
  own <- vapply(predictors, NCOL, 0L) != 1
  inputs <- c(model$parameters, names(predictors)[!own], names(predictors)[own])
  program <- compile_expression(model$expr, inputs, wrt = model$parameters, env = model$env)
  weights <- curves$weights
  if (NROW(weights) != points && !is.null(weights)) weights <- matrix(as.vector(weights), points)
  arguments <- c(plan, list(
    program = program, guess = model$guess, responses = curves$response, weights = weights,
    shared = if (!all(own)) do.call(cbind, lapply(unname(predictors[!own]), as.double)),
    own = if (sum(own) == 1) predictors[own][[1]] else do.call(rbind, unname(predictors[own])),
    collect = collect
  ))
  per_fit <- c("responses", "own", if (NCOL(weights) > 1) "weights")
  run_fits("fit_formula", arguments, NCOL(curves$response), per_fit, cl)
}

fit_groups <- function(model, curves, plan, layout, collect, cl) {
  batches <- group_batches(layout)
  tables <- lapply(batches, function(batch) {
    padded <- function(x) if (!is.null(x)) array(as.vector(x)[c(batch$rows)], dim(batch$rows))
    if (!is.null(plan$starts)) plan$starts <- as_plain(plan$starts)[batch$fits, , drop = FALSE]
    fit_curves(model, plan = plan, collect = TRUE, cl = cl, curves = list(
      response = padded(curves$response), predictors = lapply(curves$predictors, padded),
      weights = padded(curves$weights)
    ))
  })
  place <- order(unlist(lapply(batches, `[[`, "fits"), use.names = FALSE))
  table <- lapply(join_columns(tables), `[`, place)
  if (collect) table else device_table(table, plan$options$precision)
}

# What the methods need later.
curve_record <- function(formula, model, curves, layout, options) {
  used <- intersect(names(model$variables), unlist(lapply(model$terms, all.vars)))
  # As nls() does, it keeps the user's constants and helpers as they are now.
  code <- as.call(c(quote(list), model$expr, unname(model$terms)))
  own <- c(model$parameters, names(model$variables))
  c(model[c("parameters", "expr", "terms")], list(
    constants = as.list(portable_environment(code, model$env, own, Inf), TRUE, sorted = TRUE),
    formula = formula, estimator = options$estimator, precision = options$precision,
    free = sum(!options$fixed), layout = layout, response = on_host(curves$response),
    variables = lapply(model$variables[used], on_host)
  ))
}
