#' Linear regression on the device
#'
#' `gpu_lm()` is [lm()] with its [QR decomposition][gpu_qr] done on the device, and `gpu_lm_fit()`
#' is [lm.fit()] or, with weights, [lm.wfit()]. A fit is an ordinary `lm` object, so `summary()`,
#' `confint()`, `anova()`, `predict()`, `plot()`, `update()` and other packages' methods work on it,
#' on the host.
#'
#' A large model matrix is built on the device. Most of `gpu_lm()`'s time then goes on fetching the
#' decomposition, which is as large as that matrix. `gpu_lm_fit()` does without it.
#'
#' @param formula,data,subset,na.action,contrasts,model,qr,singular.ok,method As in [lm()].
#' @param weights `NULL`, or a numeric vector of weights that are not negative. `gpu_lm()` looks for
#'   it, and for `offset`, in `data` first.
#' @param offset `NULL`, or a numeric vector that is a known part of the prediction.
#' @param tol One number: the tolerance of [qr()][gpu_qr] for aliased columns, whose coefficients
#'   are `NA`. The default is R's `1e-7` in double precision, and `1e-4` in single.
#' @param precision `"double"` or `"single"`. The default is that of a device `x`, else double.
#' @param x A numeric matrix or data frame, plain or on the device. No intercept is added. In
#'   `gpu_lm()`, `TRUE` or `FALSE`: keep the model matrix in the fit?
#' @param y A numeric vector, or a matrix with a column for each response. In `gpu_lm()`, `TRUE` or
#'   `FALSE`: keep the response in the fit?
#' @param keep_q `TRUE` or `FALSE`. The reflections that make up Q are as large as `x`, and fetching
#'   them takes longer than the fit. So by default the result's `qr` has only the triangle R, with
#'   the rank and pivot, which is all that [qr.R()] and [chol2inv()] need. `TRUE` gives all of it.
#' @return `gpu_lm()` returns an object of class `lm`, and `gpu_lm_fit()` the list
#'   that [lm.fit()] gives. Both hold plain R data only.
#' @seealso [gpu_glm()], and `vignette("regression", package = "cudastat")`.
#' @examples
#' fit <- gpu_lm(mpg ~ wt + factor(cyl), mtcars)
#' summary(fit)
#' predict(fit, data.frame(wt = 3, cyl = 6), interval = "prediction")
#'
#' gpu_lm_fit(cbind(1, mtcars$wt), mtcars$mpg)$coefficients
#' @export
gpu_lm <- function(formula, data, weights = NULL, tol = NULL, subset, na.action, offset = NULL,
                   contrasts = NULL, precision = NULL, model = TRUE, x = FALSE, y = FALSE,
                   qr = TRUE, singular.ok = TRUE, method = c("qr", "model.frame")) {
  if (missing(formula)) abort("`formula` is missing.")
  call <- match.call()
  keep <- c(model = check_flag(model), x = check_flag(x), y = check_flag(y), qr = check_flag(qr))
  check_flag(singular.ok)
  method <- check_choice(method)
  framed <- c("", "formula", "data", "weights", "subset", "na.action", "offset")
  framing <- call[names(call) %in% framed]
  framing[[1]] <- quote(stats::model.frame)
  framing$drop.unused.levels <- TRUE
  caller <- parent.frame()
  frame <- as_argument_errors(with_conformed_variables(framing, caller, function(frame, mend) {
    `attr<-`(frame, "terms", mend(attr(frame, "terms")))
  }))
  if (method == "model.frame") {
    return(frame)
  }
  terms <- attr(frame, "terms")
  y <- as_numbers(model.response(frame))
  if (!is_numbers(y)) refuse(y, "formula", "a formula with a numeric response")
  precision <- check_precision(precision, y)
  x <- as_argument_errors(device_design(terms, frame, contrasts, precision))
  offset <- as.vector(model.offset(frame))

  labels <- c("data", names(frame)[1])
  fit <- least_squares(x, y, model.weights(frame), offset, tol, precision, labels, keep[["qr"]])
  if (!singular.ok && fit$rank < ncol(x)) abort("The fit is singular.", kind = "numeric")
  fit$na.action <- attr(frame, "na.action")
  fit$offset <- offset
  fit$contrasts <- attr(x, "contrasts")
  fit <- c(fit, list(
    xlevels = .getXlevels(terms, frame), call = call, terms = terms, model = frame,
    x = if (keep[["x"]]) plain_design(x), y = y
  ))
  fit[names(keep)[!keep]] <- NULL
  # A class of its own would send other packages down other paths, since many test the first.
  structure(fit, class = c(if (is.matrix(fit$coefficients)) "mlm", "lm"))
}

#' @rdname gpu_lm
#' @export
gpu_lm_fit <- function(x, y, weights = NULL, offset = NULL, tol = NULL, precision = NULL,
                       keep_q = FALSE) {
  least_squares(as_data_matrix(x), y, weights, offset, tol, precision, keep_q = check_flag(keep_q))
}

# `labels` are what errors call `x` and `y`.
least_squares <- function(x, y, weights, offset, tol, precision, labels = c("x", "y"),
                          keep_q = TRUE) {
  precision <- check_precision(precision, x, y)
  if (nrow(x) == 0) abort("`", labels[1], "` has no complete rows.")
  y <- regression_values(y, x, labels[2])
  if (!is.null(weights)) check_right_side(weights, nrow(x))
  weights <- as.vector(check_weights(weights, rows = row_labels(x)))
  if (!is.null(offset)) offset <- regression_values(offset, x, "offset")
  if (!length(offset) %in% c(0, nrow(x), length(y))) {
    abort("`offset` must have one column, or as many as the response.")
  }
  response <- if (is.null(offset)) y else y - as.vector(offset)

  fit <- if (is.null(weights)) {
    project(device_qr(x, tol, precision, labels[1]), response)
  } else {
    weighted_projection(x, response, weights, tol, precision, labels[1])
  }
  result <- list(
    coefficients = fit$coefficients, residuals = fit$residuals, effects = fit$effects,
    rank = fit$qr$rank, fitted.values = y - fit$residuals, assign = attr(x, "assign"),
    qr = plain_qr(fit$qr, tol %||% default_rank_tolerance(precision), keep_q),
    df.residual = nrow(fit$qr$qr) - fit$qr$rank
  )
  result$weights <- weights
  result
}

# A plain, finite vector, or a matrix of several columns, with the rows of `x`.
regression_values <- function(y, x, arg) {
  y <- as_plain(check_right_side(y, nrow(x), arg))
  check_finite(y, arg, rows = row_labels(x))
  if (NCOL(y) == 1 && is.matrix(y)) setNames(c(y), rownames(y)) else y
}

# The coefficients, effects and residuals of `y` on the columns that `qr` decomposes, named as
# lm.fit() names them.
project <- function(qr, y) {
  held <- gpu_array(y, precision_of(qr$qr))
  effects <- apply_q(qr, held, "qty")
  labels <- coefficient_names(qr)
  shaped <- function(values, row_names) {
    values <- as.vector(values)
    if (is.matrix(y)) {
      return(matrix(values, ncol = ncol(y), dimnames = list(row_names, colnames(y))))
    }
    names(values) <- row_names
    values
  }
  residuals <- as.vector(apply_q(qr, held, "resid"))
  attributes(residuals) <- attributes(y)
  coefficients <- shaped(qr_coefficients(qr, effects), labels)
  coefficients[!seq_along(qr$pivot) %in% qr$pivot[seq_len(qr$rank)]] <- NA # single gives NaN
  list(
    qr = qr, coefficients = coefficients, residuals = residuals,
    effects = shaped(effects, effect_names(qr, labels))
  )
}

coefficient_names <- function(qr) {
  colnames(qr$qr)[order(qr$pivot)] %||% if (length(qr$pivot)) paste0("x", seq_along(qr$pivot))
}

effect_names <- function(qr, labels) {
  names <- character(nrow(qr$qr))
  names[seq_len(qr$rank)] <- labels[qr$pivot[seq_len(qr$rank)]]
  names
}

# As in R, rows without weight stay out of the decomposition, but get residuals.
weighted_projection <- function(x, y, weights, tol, precision, arg) {
  if (ncol(x) > 0) check_finite(x, arg)
  used <- weights > 0
  root <- sqrt(weights[used])
  take <- function(part) if (all(used)) part else take_rows(part, which(used))
  qr <- device_qr(gpu_array(take(x), precision) * root, tol, precision, arg)
  fit <- project(qr, take(y) * root)
  residuals <- y
  residuals[used] <- fit$residuals / root
  if (!all(used)) {
    known <- aliased_as_zero(fit$coefficients)
    residuals[!used] <- y[!used] - as.vector(take_rows(x, which(!used)) %*% known)
  }
  fit$residuals <- residuals
  fit
}

aliased_as_zero <- function(coefficients) replace(coefficients, is.na(coefficients), 0)

# The decomposition as R's models hold it. Without Q, it is that of the triangle itself.
plain_qr <- function(qr, tol, keep_q = TRUE) {
  structure(class = "qr", list(
    qr = as_plain(if (keep_q) qr$qr else qr.R(qr)), qraux = qr$qraux * keep_q, pivot = qr$pivot,
    tol = tol, rank = qr$rank
  ))
}
