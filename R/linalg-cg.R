#' Solve a positive definite system by conjugate gradients
#'
#' Solves `a %*% x = b` with products alone, so `a` may be far too large to factorise. Dense and
#' sparse matrices are preconditioned by their diagonal (Jacobi), and a kernel matrix by a [pivoted
#' Cholesky factor][gpu_kernel_solve]. Each iteration takes one product for all the columns of `b`.
#'
#' The residual that is reported is computed afresh from `x`. If it is above `tol`, there is a
#' warning of class `cudastat_warning_convergence`. Symmetry is not checked: an asymmetric matrix
#' usually ends in that warning.
#'
#' @param a A symmetric positive definite matrix: plain, a [gpu_array()], a [gpu_sparse()], one of
#'   the Matrix package, or a [gpu_kernel_matrix()].
#' @param b A numeric vector or matrix with finite values, plain or on the device.
#' @param tol One number: the largest acceptable norm of `b - a %*% x`, relative to that of `b`. The
#'   default is `1e-8` in double precision and `1e-4` in single.
#' @param maxit A whole number, the most iterations. The default is ten times the rows of `a`, but
#'   at least 100 and at most 100,000.
#' @return A list: `x`, a `gpu_array` shaped like `b`; `iterations`; `residual`, the relative
#'   residual of each column; and `converged`, `TRUE` if all of them are within `tol`.
#' @seealso [gpu_solve] for direct solves.
#' @examples
#' a <- toeplitz(c(4, -1, rep(0, 98)))
#' fit <- gpu_cg(a, rep(1, 100))
#' fit[-1]
#' @export
gpu_cg <- function(a, b, tol = NULL, maxit = NULL) {
  system <- cg_system(a)
  b <- check_right_side(b, nrow(a) %||% length(a))
  check_finite(b)
  precision <- check_precision(system$precision, stored_values(a), b)
  tol <- check_cg_tolerance(tol, precision)
  maxit <- check_count(maxit %||% min(max(10 * NROW(b), 100), 1e5), arg = "maxit")

  scale <- extreme_scale(b)
  scaled <- if (is.null(scale)) b else as_plain(b) / scale
  fit <- if (is.null(system$solver)) {
    conjugate_gradients(
      system$product, scaled, tol, maxit,
      precision = precision, diagonal = system$diagonal, history = 0
    )
  } else {
    system$solver(scaled, tol, maxit)
  }
  if (!is.null(scale)) fit$x <- gpu_array(as_plain(fit$x) * scale, precision)
  fit$x <- linalg_result(fit$x, colnames(a), colnames(b), vector = !is.matrix(b))
  fit[c("x", "iterations", "residual", "converged")]
}

check_cg_tolerance <- function(tol, precision) {
  check_number(tol %||% if (precision == "single") 1e-4 else 1e-8, above = 0, arg = "tol")
}

# What to divide `b` by if the squares of some column could leave the range of doubles, or NULL.
extreme_scale <- function(b) {
  survey <- survey_columns(b)
  size <- pmax(survey$max, -survey$min)
  size[size == 0] <- 1
  if (any(abs(log10(size)) > 15)) rep(size, each = NROW(b))
}

# How to solve with `a`: its `product` and `diagonal` for conjugate_gradients(), or else a `solver`
# of its own and its `precision`.
cg_system <- function(a) UseMethod("cg_system")

#' @method cg_system default
#' @export
cg_system.default <- function(a) {
  if (is_sparse(a)) {
    a <- gpu_sparse(a)
    check_square(a, "a")
    values <- a@rows$values
    if (length(values) && survey_columns(values)$bad_row > 0) {
      abort("`a` has a value that is not finite.")
    }
    list(product = a@rows, diagonal = positive_diagonal(a@diagonal))
  } else {
    a <- as_square(a, "a")
    check_finite(a)
    list(product = a, diagonal = positive_diagonal(as.vector(diag(a))))
  }
}

positive_diagonal <- function(diagonal) {
  first <- which(diagonal <= 0)[1]
  if (!is.na(first)) {
    abort(
      "`a` is not positive definite: diagonal element ", first, " is ", diagonal[first], ".",
      kind = "numeric"
    )
  }
  diagonal
}

# `a` and `precondition` are functions from a device matrix shaped like `b` to another, or matrices.
# The result adds `alpha` and `beta`, the coefficients of the first `history` iterations, which give
# each column's Lanczos matrix; they are 0 once a column is done. Without `verify`, the residual is
# the recurrence's own and there is no warning.
conjugate_gradients <- function(a, b, tol, maxit, precondition = NULL,
                                precision = check_precision(NULL, b), diagonal = NULL,
                                verify = TRUE, history = min(maxit, 1000)) {
  jacobi <- is.null(precondition) && !is.null(diagonal)
  fit <- .Call(ffi_conjugate_gradients, list(
    a = a, b = b, precondition = precondition, inverse_diagonal = if (jacobi) 1 / diagonal,
    tol = tol, maxit = maxit, verify = verify, history = history, precision = precision
  ))
  fit[c("alpha", "beta")] <- lapply(fit[c("alpha", "beta")], take_rows, seq_len(fit$recorded))
  fit$converged <- isTRUE(all(fit$residual <= tol))
  if (verify && !fit$converged) {
    cause <- if (fit$indefinite) {
      "the matrix is not positive definite in this precision"
    } else if (fit$iterations == maxit) {
      "`maxit` was reached"
    } else {
      "rounding allows no less"
    }
    warn(
      "Conjugate gradients stopped after ", fit$iterations, " iterations at a relative ",
      "residual of ", signif(max(fit$residual), 3), ", above `tol` = ", tol, ": ", cause, ".",
      kind = "convergence"
    )
  }
  fit
}
