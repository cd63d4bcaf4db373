#' Fit a formula to each of many curves
#'
#' Nonlinear least squares, a robust form of it, or the Poisson or binomial likelihood, for any
#' number of curves at once: one for each column of a matrix response, or for each group of rows.
#' The formula is compiled with its derivatives, so it may use the functions that [gpu_map()] knows
#' and your own functions of them.
#'
#' A variable is a vector with an element for each point, which all fits share; a matrix like the
#' response, with a column for each fit; or a matrix of one row, with one number for each fit. A
#' point is left out if its response or a predictor is `NA`. A part of the formula that has no
#' parameter, such as `y / max(y)` or `state == "treated"`, may use any R function, and is computed
#' for each fit by itself. A curve has at most \eqn{2^{24}} points and 32 predictors.
#'
#' A response of several columns, such as `cbind(A, B)`, may go with groups. There is then a fit for
#' each group and column, and the result names the column in `response`.
#'
#' A self-starting model needs no `start` when it is the whole right side: see [gpu_nls_starts].
#'
#' A fit that fails is not an error: its `status` says what happened. It has `NA` for each parameter
#' that never left its `start`.
#'
#' @section Robust fits:
#' A robust fit is least squares without the curve's outliers, which are its largest weighted
#' residuals. It tries several sets of them, and drops a point if that lowers the sum of squares by
#' more than chance would. Outliers may take up to half of the residual degrees of freedom, and must
#' leave two. `nobs` counts the points that were kept. `deviance` is their sum of squares, unless a
#' dropped point fails a stricter test: that point then still counts towards the noise, so that the
#' standard errors are not too small. A robust fit costs 10 to 30 plain ones, and `iterations`
#' counts only the last of them.
#'
#' @section Several starts:
#' With `nstart` above 1, each fit keeps the best of that many starts, of which `start` is the
#' first. Half of the others are spread over a parameter's bounds if it has both, else from a
#' seventh of its start to seven times it. The other half lie near the best fit so far. They use no
#' random numbers. A fit that has not converged after them is tried once more, in steps that
#' multiply its parameters. `maxit` holds for each start, and `iterations` counts the steps from the
#' one that was kept.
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
#'   The groups of a grouped data frame of dplyr count too.
#' @param ... Must be empty: the arguments after it are given by name.
#' @param estimator `"ls"` for least squares; `"poisson"` for the likelihood of counts;
#'   `"binomial"` for that of a proportion, with the number of its trials in `weights`, or of 0 and
#'   1; or `"robust"`. For a likelihood the formula gives the mean itself, with no link.
#' @param nstart The number of starts for each fit, from 1 to 1,000.
#' @param weights A weight for each point, or a matrix like the response. As in [nls()], it is
#'   looked for in `data`.
#' @param subset `NULL`, or the points to fit: a condition or row numbers, looked for in `data` too.
#' @param lower,upper Bounds, in any form that `start` may have, and so for all fits or for each.
#'   `NA` is no bound. A parameter whose bounds are equal is fixed.
#' @param se `"model"` assumes constant noise, as [nls()] does. `"sandwich"` allows for noise that
#'   grows with the fitted value: see [gpu_fit_gauss2d()]. `"none"` gives no standard errors.
#' @param precision `"double"` or `"single"`. The default is that of the response if it is a
#'   `gpu_array`, else double.
#' @return A data frame of class `gpu_nls` with a row for each fit: the `by` columns, the
#'   parameters, `se_<parameter>`, `nobs`, `deviance`, `iterations`, `status`, and `curve`, the
#'   number of its column or group. It keeps the data, for its [methods][gpu_fits] and for
#'   [inference][gpu_nls_inference].
#'   With `collect = FALSE`, the `by` groups name the rows of the matrix.
#' @seealso [gpu_fits], [gpu_nls_inference], [gpu_nls_starts],
#'   `vignette("nonlinear-least-squares", package = "cudastat")`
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
#'
#' y[3, ] <- 20
#' summary(gpu_nls(y ~ SSfpl(log(dose), high, low, middle, scale), estimator = "robust"))
#'
#' beetles <- data.frame(dose = 1:6, dead = c(1, 4, 9, 13, 18, 20), n = 20)
#' gpu_nls(
#'   dead / n ~ 1 / (1 + (ld50 / dose)^slope), beetles, c(ld50 = 2, slope = 1),
#'   estimator = "binomial", weights = n
#' )
#' @export
gpu_nls <- function(formula, data = NULL, start = NULL, by = NULL, ...,
                    estimator = c("ls", "poisson", "binomial", "robust"), weights = NULL,
                    lower = NULL, upper = NULL, fixed = NULL, se = c("model", "sandwich", "none"),
                    nstart = 1, tol = 1e-12, maxit = 1000, precision = NULL, collect = TRUE,
                    cl = NULL, subset = NULL) {
  check_dots_empty(...)
  if (!inherits(formula, "formula")) refuse(formula, "formula", "a formula")
  if (is_chunks(data)) {
    arguments <- mget(setdiff(names(formals()), c("data", "...", "weights", "subset", "cl")))
    code <- list(weights = substitute(weights), subset = substitute(subset))
    return(with_call(fit_curve_chunks(data, cl, arguments, code, parent.frame()), match.call()))
  }
  data <- as_curve_data(data)
  by <- by_names(by, data)
  sizes <- vector_parameters(formula, start)
  given <- list(start = start, lower = lower, upper = upper, fixed = fixed)
  given <- lapply(lapply(given, decoded), spread_vectors, sizes)
  named <- curve_parameters(formula, data, given$start, given$fixed, by)
  model <- read_curve_formula(formula, data, named$parameters, sizes, named$guess)
  keys <- as.list(data)[by]
  take <- subset_taker(eval(substitute(subset), data, parent.frame()), c(model$variables, keys))
  model$variables <- lapply(model$variables, take)
  model <- with_layout(model, lapply(keys, take))
  layout <- model$layout
  curves <- curve_values(model, layout)
  weights <- decoded(eval(substitute(weights), data, parent.frame()))
  curves$weights <- curve_weights(take(weights), layout)

  plan <- fit_options(
    model$parameters, layout$fits, rows_by_key(given$start, layout),
    rows_by_key(given$lower, layout, "lower"), rows_by_key(given$upper, layout, "upper"),
    given$fixed, check_choice(estimator), check_choice(se), tol, maxit,
    check_precision(precision, curves$response)
  )
  plan$options$nstart <- check_count(nstart, min = 1, max = most_fit_starts)
  plan$options$restarts <- TRUE
  if (plan$options$estimator == "binomial") check_trials(curves)
  check_started(plan$options, model$self_start)
  columns <- fit_column_names(plan$options, "nobs")
  names <- c(names(layout$keys), columns, "curve")
  twice <- names[duplicated(names)]
  if (length(twice)) abort("The result cannot have two columns named `", twice[1], "`.")
  collect <- check_flag(collect)
  started <- with_self_starts(plan, model, curves)
  table <- if (is.null(by)) {
    fit_curves(model, curves, started, collect, cl)
  } else {
    fit_groups(model, curves, started, layout, collect, cl)
  }
  table <- review_unconverged(table, plan, model, curves)
  if (!collect) {
    return(with_shape(table, dim(table), list(group_labels(layout$keys), columns)))
  }
  names(table) <- columns
  new_fit_table(
    c(layout$keys, table, list(curve = seq_len(layout$fits))), "gpu_nls",
    c(curve_record(formula, model, curves, plan), list(call = light_call(match.call(), "gpu_nls"))),
    labels = if (is.null(by)) colnames(curves$response)
  )
}

# `code` has the expressions that are evaluated in each piece.
fit_curve_chunks <- function(chunks, cl, arguments, code, frame) {
  if (!is.null(cl)) {
    frame <- portable_environment(as.call(c(quote(list), code)), frame)
    formula <- arguments$formula
    environment(arguments$formula) <- portable_environment(formula, environment(formula))
    if (inherits(arguments$by, "formula")) arguments$by <- all.vars(arguments$by)
  }
  arguments <- c(arguments, code)
  without_weights(fit_chunks(chunks, cl, "gpu_nls", "data", arguments, "curve", frame))
}

check_started <- function(options, self_start) {
  wanting <- is.na(options$start) & options$start_column == 0
  if (is.null(self_start) && any(wanting)) {
    abort("`start` has no value for `", names(options$start)[wanting][1], "`.")
  }
}

curve_weights <- function(weights, layout) {
  if (is.null(layout$group)) {
    return(check_fit_weights(weights, layout$points, c(layout$points, layout$fits)))
  }
  sizes <- layout$points / c(1, layout$columns)
  if (!is.null(weights) && (!is_numbers(weights) || !length(weights) %in% sizes)) {
    refuse(weights, "weights", "a number for each row of `data`")
  }
  if (!is.null(weights)) rep_len(as.vector(weights), layout$points)
}

# One call of the engine, on data with a column for each fit.
fit_curves <- function(model, curves, plan, collect, cl) {
  run_curves(curve_batch(model, curves), plan, collect, cl)
}

run_curves <- function(batch, plan, collect = TRUE, cl = NULL) {
  arguments <- c(engine_plan(plan), batch, list(collect = collect))
  run_fits("fit_formula", arguments, NCOL(batch$responses), per_fit_parts(batch), cl)
}

fit_groups <- function(model, curves, plan, layout, collect, cl) {
  batches <- group_batches(layout)
  tables <- lapply(batches, function(batch) {
    fit_curves(model, padded_curves(curves, batch$rows), plan_of_fits(plan, batch$fits), TRUE, cl)
  })
  place <- order(unlist(lapply(batches, `[[`, "fits"), use.names = FALSE))
  table <- lapply(join_columns(tables), `[`, place)
  if (collect) table else device_table(table, plan$options$precision)
}
