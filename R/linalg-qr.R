#' The QR decomposition on the device
#'
#' `qr()` of a [gpu_array()] gives R's own decomposition, with the same rank, pivot and signs, and
#' its large part on the device. [qr.coef()][base::qr.coef], [qr.fitted()][base::qr.fitted],
#' [qr.resid()][base::qr.resid], [qr.qy()][base::qr.qy], [qr.qty()][base::qr.qty],
#' [qr.Q()][base::qr.Q], [qr.R()][base::qr.R], [qr.solve()][base::qr.solve] and `solve()` work on it
#' there, and any other function reads a fetched copy.
#'
#' Tall blocks of columns are factorised by CholeskyQR2, which is several times faster than
#' Householder's method. The result of its first round is checked, and a block that is too
#' ill-conditioned for it takes Householder's method instead, so the accuracy is the same either
#' way.
#'
#' @param x A numeric matrix on the device, with finite values.
#' @param tol One number. A column is moved to the end, and left out of the rank, if what the
#'   earlier columns leave of it is less than `tol` times its norm. The default is R's `1e-7` in
#'   double precision, and `1e-4` in single.
#' @param LAPACK `TRUE` or `FALSE`. `TRUE` runs in base R, on a fetched copy.
#' @param a A result of `qr()`.
#' @param b A numeric vector or matrix, plain or on the device.
#' @param ... Must be empty.
#' @return `qr()` returns a list of class `c("gpu_qr", "qr")` with R's fields `qr`, `rank`, `qraux`
#'   and `pivot`, and `blocks`, which lets the reflections be applied as matrix products. The other
#'   functions return a `gpu_array`, or a plain object if it holds a single number.
#' @seealso [gpu_lm()], [gpu_solve]
#' @examples
#' x <- gpu_array(cbind(1, as.matrix(trees[1:2])))
#' decomposition <- qr(x)
#' decomposition$rank
#' qr.coef(decomposition, trees$Volume)
#' @name gpu_qr
#' @aliases gpu_qr-class qr.coef qr.fitted qr.resid qr.qy qr.qty qr.Q qr.R qr.solve
#' @exportClass gpu_qr
#' @rawNamespace export(qr.Q, qr.R, qr.coef, qr.fitted, qr.qty, qr.qy, qr.resid, qr.solve)
NULL

setOldClass("gpu_qr")

#' @rdname gpu_qr
#' @export
qr.gpu_array <- function(x, tol = NULL, LAPACK = FALSE, ...) {
  check_dots_empty(...)
  if (!check_flag(LAPACK) && !is.complex(x)) {
    return(device_qr(x, tol))
  }
  if (!is.null(tol)) abort("`tol` has no meaning with `LAPACK = TRUE` or a complex `x`.")
  qr.default(host_copy(x), LAPACK = TRUE)
}

default_rank_tolerance <- function(precision) if (precision == "single") 1e-4 else 1e-7

# `x` may be plain, which spares the device a copy of it. The package's own code calls this or a
# method, since R CMD check takes qr.Q() and the rest for S3 methods if it calls the generic.
device_qr <- function(x, tol = NULL, precision = check_precision(NULL, x), arg = "x") {
  x <- as_columns(x, arg)
  tol <- check_number(tol %||% default_rank_tolerance(precision), min = 0, arg = "tol")
  result <- .Call(ffi_qr, list(x = x, tol = tol, precision = precision))
  if (result$rank < 0) refuse_not_finite(x, arg)
  names <- dimnames(x)
  if (!is.null(names)) {
    names[2] <- list(names[[2]][result$pivot])
    result$qr <- with_shape(result$qr, dim(x), names)
  }
  structure(result, class = c("gpu_qr", "qr"))
}

# The arguments that the engine takes for a decomposition, and those in `...`.
qr_arguments <- function(qr, ..., rank = qr$rank) {
  if (!is.list(qr) || !is.matrix(qr$qr) || !is.matrix(qr$blocks) || !is_number(qr$rank)) {
    abort_damaged("qr", "it needs its `qr`, `rank` and `blocks`")
  }
  precision <- check_precision(NULL, qr$qr, ...)
  list(qr = qr$qr, blocks = qr$blocks, rank = rank, precision = precision, ...)
}

# A device matrix without names; `job` is "qy", "qty", "fitted" or "resid".
apply_q <- function(qr, y, job, rank = qr$rank) {
  .Call(ffi_qr_apply, qr_arguments(qr, y = y, job = job, rank = rank))
}

apply_q_named <- function(qr, y, job, rank = qr$rank) {
  y <- check_right_side(y, NROW(qr$qr), "y")
  result <- apply_q(qr, y, job, rank)
  if (is.matrix(y)) {
    named_product(result, y, 1, y, 2)
  } else {
    linalg_result(result, names(y), vector = TRUE)
  }
}

qr_mask <- function(name, on_device) mask(name, "qr", on_device, "gpu_qr")

qr.qy <- qr_mask("qr.qy", function(qr, y) apply_q_named(qr, y, "qy"))
qr.qty <- qr_mask("qr.qty", function(qr, y) apply_q_named(qr, y, "qty"))
qr.resid <- qr_mask("qr.resid", function(qr, y) apply_q_named(qr, y, "resid"))

qr.fitted <- qr_mask("qr.fitted", function(qr, y, k) {
  apply_q_named(qr, y, "fitted", check_count(k, min = 0, max = qr$rank))
})

qr.Q <- qr_mask("qr.Q", function(qr, complete, Dvec) {
  cols <- if (check_flag(complete)) NROW(qr$qr) else min(dim(qr$qr))
  if (!missing(Dvec)) {
    if (!is_numbers(Dvec) || length(Dvec) < cols) refuse(Dvec, "Dvec", paste(cols, "numbers"))
    return(qr.qy(qr, base::diag(as.vector(Dvec)[seq_len(cols)], NROW(qr$qr), cols)))
  }
  linalg_result(.Call(ffi_qr_q, qr_arguments(qr, cols = cols)))
})

qr.R <- qr_mask("qr.R", function(qr, complete) {
  rows <- if (check_flag(complete)) NROW(qr$qr) else min(dim(qr$qr))
  r <- .Call(ffi_qr_r, qr_arguments(qr, rows = rows))
  linalg_result(r, rownames(qr$qr)[seq_len(rows)], colnames(qr$qr))
})

# The coefficients in the columns' own order, from the `effects` Q'y. Aliased ones are `fill`.
qr_coefficients <- function(qr, effects, fill = NA_real_) {
  precision <- check_precision(NULL, effects)
  solved <- .Call(ffi_triangular_solve, list(
    r = qr$qr, x = effects, size = qr$rank, lower = FALSE, transpose = FALSE, precision = precision
  ))
  if (qr$rank == ncol(qr$qr)) {
    return(solved)
  }
  all <- matrix(fill, ncol(qr$qr), ncol(effects))
  all[qr$pivot[seq_len(qr$rank)], ] <- as_plain(solved)
  gpu_array(all, precision)
}

named_coefficients <- function(qr, y, fill, arg) {
  y <- check_right_side(y, NROW(qr$qr), arg)
  coefficients <- qr_coefficients(qr, apply_q(qr, y, "qty"), fill)
  linalg_result(coefficients, colnames(qr$qr)[order(qr$pivot)], colnames(y), vector = !is.matrix(y))
}

qr.coef <- qr_mask("qr.coef", function(qr, y) named_coefficients(qr, y, NA_real_, "y"))

#' @rdname gpu_qr
#' @method solve gpu_qr
#' @rawNamespace S3method(base::solve, gpu_qr)
solve.gpu_qr <- function(a, b, ...) {
  check_dots_empty(...)
  if (!isTRUE(a$rank == min(dim(a$qr)))) abort("`a` is a singular matrix.", kind = "numeric")
  if (missing(b)) b <- base::diag(1, nrow(as_square(a$qr, "a")))
  named_coefficients(a, b, 0, "b")
}

solve_by_qr <- function(a, b, tol, given_tol = if (!missing(tol)) tol) {
  if (inherits(a, "qr")) {
    return(base::solve(a, b))
  }
  if (is.complex(a)) {
    return(base::qr.solve(host_copy(a), if (missing(b)) diag(nrow(a)) else host_copy(b), tol))
  }
  precision <- check_precision(NULL, a, if (!missing(b)) b)
  solve.gpu_qr(device_qr(a, given_tol, precision, "a"), b)
}

qr.solve <- mask("qr.solve", c("a", "b"), solve_by_qr, c("gpu_array", "gpu_qr"))
