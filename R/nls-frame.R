# What a table of curves has in common with other models. Its tidiers give rows for each fit.

# A function that takes the points of `subset` from one of `variables`, or from their weights.
subset_taker <- function(subset, variables) {
  if (is.null(subset)) {
    return(identity)
  }
  subset <- on_host(decoded(subset))
  points <- max(vapply(variables, NROW, 0), 0)
  fits <- if (is.logical(subset)) length(subset) %in% c(1, points) else is.numeric(subset)
  rows <- if (fits) tryCatch(seq_len(points)[subset], error = function(e) NULL)
  if (is.logical(subset)) rows <- rows[!is.na(rows)]
  if (is.null(rows) || anyNA(rows) || is.matrix(subset)) {
    refuse(subset, "subset", "a condition for each point, or the numbers of points")
  }
  function(x) if (NROW(x) == points) take_rows(x, rows) else x
}

with_call <- function(table, call) {
  if (is.data.frame(table)) attr(table, "model")$call <- light_call(call, "gpu_nls")
  table
}

#' @export
getCall.gpu_nls <- function(x, ...) fit_model(x, "call")$call

# update.formula() would read the arithmetic as the terms of a linear model.
#' @export
update.gpu_nls <- function(object, formula., ..., evaluate = TRUE) {
  call <- as.list(getCall(object))
  changes <- match.call(expand.dots = FALSE)$...
  if (length(changes) != sum(nzchar(names(changes)))) abort("Name each argument that changes.")
  call[names(changes)] <- changes
  if (!missing(formula.)) {
    if (!inherits(formula., "formula")) refuse(formula., "formula.", "a formula")
    old <- formula(object)
    side <- function(new, was) do.call(substitute, list(new, list(. = was)))
    old[[length(old)]] <- side(formula.[[length(formula.)]], old[[length(old)]])
    if (length(formula.) == 3) old[[2]] <- side(formula.[[2]], old[[2]])
    call$formula <- old
  }
  call <- as.call(Filter(Negate(is.null), call))
  if (check_flag(evaluate)) eval(call, parent.frame()) else call
}

#' @export
nobs.gpu_nls <- function(object, ...) {
  check_method_dots("nobs", ...)
  fit_column(object, "nobs")
}

# The columns that tell the fits apart.
fit_keys <- function(table) {
  model <- fit_model(table)
  keys <- names(model$layout$keys) %||% if (!is_single_curve(table, model)) "curve"
  as.data.frame(table)[intersect(keys, names(table))]
}

#' @exportS3Method generics::tidy
tidy.gpu_nls <- function(x, conf.int = FALSE, conf.level = 0.95, ...) {
  check_dots_empty(...)
  estimates <- fit_estimates(x)
  terms <- colnames(estimates)
  errors <- lapply(paste0("se_", terms), function(name) x[[name]] %||% rep(NA_real_, nrow(x)))
  table <- data.frame(
    fit_keys(x)[rep(seq_len(nrow(x)), each = length(terms)), , drop = FALSE],
    term = rep(terms, nrow(x)), estimate = c(t(estimates)), std.error = c(do.call(rbind, errors)),
    check.names = FALSE, row.names = NULL
  )
  if (check_flag(conf.int)) {
    limits <- matrix(t(confint(x, level = conf.level)), 2)
    table[c("conf.low", "conf.high")] <- list(limits[1, ], limits[2, ])
  }
  as_tidy_table(table)
}

#' @exportS3Method generics::glance
glance.gpu_nls <- function(x, ...) {
  check_dots_empty(...)
  table <- fit_keys(x)
  table[c("sigma", "df.residual")] <- list(sigma(x), df.residual(x))
  kept <- c("deviance", "nobs", "iterations", "status")
  table[kept] <- lapply(kept, fit_column, table = x)
  as_tidy_table(table)
}

#' @exportS3Method generics::augment
augment.gpu_nls <- function(x, data = NULL, newdata = NULL, ...) {
  check_dots_empty(...)
  model <- curve_model(x)
  data <- as_curve_data(newdata %||% data)
  columns <- list(.fitted = predict(x, data))
  if (is.null(data)) {
    columns$.resid <- residuals(x)
    rows <- NROW(columns$.fitted)
    keys <- data_keys(model$layout)[model$layout$group, , drop = FALSE]
    data <- lapply(c(keys, model$variables), as_rows_of, rows, model$layout$columns)
    data <- list2DF(Filter(length, data), rows)
  } else {
    # A response that is computed for each fit, such as `y / max(y)`, would differ on other rows.
    left <- if (length(model$formula) == 3) model$formula[[2]]
    if (is.language(left) && is_elementwise(left) && all(all.vars(left) %in% names(data))) {
      response <- eval(left, lapply(data, decoded), environment(model$formula))
      columns$.resid <- as_numbers(response) - columns$.fitted
    }
  }
  add_columns(as_table(data), columns)
}

# A variable as a column of `rows`, or NULL if it is not one. That of a response with several
# `columns` is repeated for each.
as_rows_of <- function(x, rows, columns) {
  if (NCOL(x) == 1 && length(x) == rows * (columns %||% 1)) x[seq_len(rows)]
}

#' @exportS3Method ggplot2::predictdf
predictdf.gpu_nls <- function(model, xseq, se, level) {
  if (se) NextMethod() else model_curve(model, xseq)
}
