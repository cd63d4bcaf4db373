# The table that the batched fits return: a data frame whose attribute `model` says how it was made.

fit_column_names <- function(options, size) {
  parameters <- names(options$lower)
  errors <- if (options$se != "none") paste0("se_", parameters)
  c(parameters, errors, size, "deviance", "iterations", "status")
}

# `columns` is a named list of them. `labels` name the rows if they can.
new_fit_table <- function(columns, class, model, labels = NULL) {
  if (is.null(labels) || anyNA(labels) || anyDuplicated(labels)) {
    labels <- .set_row_names(length(columns$status))
  }
  structure(
    columns,
    row.names = labels, model = new_model(model, NULL),
    class = c(class, "gpu_fits", "data.frame")
  )
}

# The record of how `table` was made, checked for `fields`, and the table for the `columns` that
# tie its rows to the data.
fit_model <- function(table, fields = character(), columns = character()) {
  model <- check_model(attr(table, "model", exact = TRUE), c("parameters", fields), "object")
  absent <- setdiff(c(if (length(columns)) c(model$parameters, "status"), columns), names(table))
  if (length(absent)) abort("The table of fits has lost its column `", absent[1], "`.")
  model
}

#' Work with a table of fits
#'
#' [gpu_fit_gauss2d()], [gpu_localize()] and [gpu_nls()] return data frames that keep their class
#' and these methods when rows are filtered or reordered.
#'
#' For curves, `predict()` gives a matrix with a column for each row of the table. If the fits were
#' made `by` groups, and `newdata` is absent or has the `by` columns, it gives a vector instead:
#' each row by its own group's fit, or `NA` if the table has none. Groups with several responses
#' give a column for each response. `plot()` shows the first 12 fits. [gpu_nls_inference] has bands,
#' profile intervals and comparisons of models.
#'
#' For spots, `predict()` and `fitted()` give the models as an array `[row, column, spot]`. `plot()`
#' of one row shows its data, model and residual; of several, their centres, widths and photons.
#'
#' @param x,object A table of fits.
#' @param spots The array that was fitted. A table keeps it if it has at most a million pixels.
#' @param parm Names or numbers of parameters, or `NULL` for all.
#' @param level The confidence level, one number between 0 and 1.
#' @param n How many rows to print.
#' @param ... For `plot()`, graphical parameters; for `print()`, arguments of [print.data.frame()].
#' @return `coef()` gives a matrix with a row for each fit, and `confint()` one with Wald limits
#'   `<parameter>_lower` and `<parameter>_upper`: from Student's t for curves by least squares, else
#'   from the normal. Their rows are named by the `by` groups, or as the table's are. `summary()`
#'   gives a list with the counts of each `status`, and `estimates`: quartiles of each parameter and
#'   its median standard error, over the fits that converged.
#' @seealso [gpu_nls_inference], [cudastat-models]
#' @examples
#' fits <- gpu_nls(rate ~ SSmicmen(conc, Vm, K), Puromycin, by = "state")
#' coef(fits)
#' predict(fits, data.frame(conc = c(0.1, 1)))
#' plot(fits)
#' @name gpu_fits
NULL

#' @export
`[.gpu_fits` <- function(x, ...) {
  part <- NextMethod()
  if (is.data.frame(part)) attr(part, "model") <- attr(x, "model", exact = TRUE)
  part
}

# The rows of different calls do not refer to the same data.
#' @export
rbind.gpu_fits <- function(..., deparse.level = 1) {
  whole <- rbind.data.frame(..., deparse.level = deparse.level)
  models <- lapply(Filter(Negate(is.null), list(...)), attr, "model", exact = TRUE)
  if (all(vapply(models, identical, NA, models[[1]]))) {
    return(whole)
  }
  if (!inherits(whole, "gpu_spots")) {
    return(as.data.frame(whole))
  }
  attr(whole, "model")$images <- NULL
  whole
}

#' @export
as.data.frame.gpu_fits <- function(x, ...) {
  attr(x, "model") <- NULL
  NextMethod()
}

#' @rdname gpu_fits
#' @export
coef.gpu_fits <- function(object, ...) {
  check_dots_empty(...)
  labelled_fits(fit_estimates(object), object)
}

fit_estimates <- function(table) {
  do.call(cbind, as.list(table)[fit_model(table, columns = "status")$parameters])
}

# The matrix `x`, whose rows are those of `table`, named by their groups or as the table names them.
labelled_fits <- function(x, table) {
  keys <- as.list(table)[intersect(names(fit_model(table)$layout$keys), names(table))]
  labels <- attr(table, "row.names")
  `rownames<-`(x, group_labels(keys) %||% if (is.character(labels)) labels)
}

group_labels <- function(keys) if (length(keys)) do.call(paste, c(unname(keys), sep = "."))

#' @rdname gpu_fits
#' @export
confint.gpu_fits <- function(object, parm = NULL, level = 0.95, ...) {
  check_dots_empty(...)
  parm <- check_parm(parm, fit_model(object)$parameters)
  labelled_fits(wald_limits(object, parm, level, Inf), object)
}

wald_limits <- function(table, parm, level, df) {
  factor <- t_factor(level, df)
  limits <- do.call(cbind, lapply(parm, function(name) {
    fit_column(table, name) + outer(factor * fit_column(table, paste0("se_", name)), c(-1, 1))
  }))
  `colnames<-`(limits, limit_names(parm))
}

limit_names <- function(parm) paste0(rep(parm, each = 2), c("_lower", "_upper"))

# How many standard errors an interval reaches to either side.
t_factor <- function(level, df) {
  distinct <- unique(df)
  qt(interval_tails(level)[[2]], replace(distinct, distinct <= 0, NA))[match(df, distinct)]
}

fit_column <- function(table, name) {
  table[[name]] %||% abort("The table of fits has no column `", name, "`.")
}

#' @rdname gpu_fits
#' @export
print.gpu_fits <- function(x, n = if (nrow(x) > 20) 10 else 20, ...) {
  n <- if (identical(n, Inf)) nrow(x) else min(check_count(n, min = 0), nrow(x))
  print(as.data.frame(x)[seq_len(n), , drop = FALSE], ...)
  if (n < nrow(x)) {
    cat("... and", format(nrow(x) - n, big.mark = ","), "more rows.")
    if (is.factor(x[["status"]])) cat(" In all: ", format_statuses(table(x$status)), ".", sep = "")
    cat("\n")
  }
  invisible(x)
}

format_statuses <- function(counts) {
  counts <- counts[counts > 0]
  toString(paste(format(counts, big.mark = ",", trim = TRUE), names(counts)))
}

#' @rdname gpu_fits
#' @export
summary.gpu_fits <- function(object, ...) {
  model <- fit_model(object)
  if (!all(c(model$parameters, "status") %in% names(object))) {
    return(NextMethod())
  }
  good <- which(object$status == "converged")
  estimates <- vapply(model$parameters, FUN.VALUE = numeric(4), function(name) {
    errors <- as.double(object[[paste0("se_", name)]][good])
    c(quantile(object[[name]][good], 1:3 / 4), "median se" = median(errors, na.rm = TRUE))
  })
  status <- c(table(object$status))
  heading <- c(
    if (!is.null(model$formula)) deparse1(model$formula),
    paste("Fits:", if (sum(status)) format_statuses(status) else "none")
  )
  structure(
    list(heading = heading, formula = model$formula, status = status, estimates = t(estimates)),
    shown = if (length(good)) list(estimates = t(estimates)),
    class = c("summary.gpu_fits", "gpu_summary")
  )
}
