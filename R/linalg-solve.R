#' Cholesky factors, linear systems and determinants on the device
#'
#' [chol()], [chol2inv()][base::chol2inv], [backsolve()][base::backsolve],
#' [forwardsolve()][base::forwardsolve], [solve()][base::solve], [determinant()] and [det()] take
#' R's own arguments, and work on the device when an operand is a [gpu_array()].
#'
#' A matrix that is not positive definite, is singular, or has a value that is not finite gives an
#' error of class `cudastat_error_numeric` or `cudastat_error_argument` that names the place.
#' `solve()` estimates the condition number as R does, and its `tol` defaults to the machine epsilon
#' of the precision in use. `chol(pivot = TRUE)` runs in base R, on a fetched copy.
#'
#' @param x,a,b Numeric matrices, at least one of them on the device; `b` may be a vector.
#' @param pivot,logarithm `TRUE` or `FALSE`, as in base R.
#' @param tol One number: the least reciprocal condition number that `solve()` accepts.
#' @param ... Passed to base R by `chol(pivot = TRUE)`, and otherwise must be empty.
#' @return A `gpu_array`, or a plain object if it holds a single number.
#' @seealso [gpu_products], [gpu_qr], [gpu_cg()]
#' @examples
#' a <- gpu_array(matrix(c(4, 2, 2, 10), 2))
#' r <- chol(a)
#' backsolve(r, backsolve(r, c(6, 12), transpose = TRUE))
#' solve(a, c(6, 12))
#' det(a)
#' @name gpu_solve
#' @aliases solve chol2inv backsolve forwardsolve
#' @rawNamespace export(backsolve, chol2inv, forwardsolve, solve)
NULL

#' @rdname gpu_solve
#' @export
chol.gpu_array <- function(x, pivot = FALSE, ...) {
  if (check_flag(pivot)) {
    return(chol(host_copy(x), pivot = TRUE, ...))
  }
  check_dots_empty(...)
  x <- as_nonempty_square(x, "x")
  r <- .Call(ffi_cholesky, list(x = x, precision = check_precision(NULL, x)))
  if (is_recorded(r)) check_recorded_factor(r)
  if (!is_gpu_array(r)) {
    finite <- survey_columns(x)$bad_row == 0
    abort(
      "The leading minor of order ", r, " is not positive definite",
      if (!finite) ", and `x` has a value that is not finite", ".",
      kind = "numeric"
    )
  }
  named_product(r, x, 1, x, 2)
}

chol2inv <- mask("chol2inv", "x", function(x, size) {
  if (length(x) == 0) {
    return(base::chol2inv(host_copy(x), size))
  }
  x <- as_data_matrix(x, "x")
  size <- check_count(size, max = min(dim(x)))
  if (is_recorded(x)) check_recorded_triangle(x, size)
  linalg_result(.Call(ffi_cholesky_inverse, list(
    r = x, size = size, precision = check_precision(NULL, x)
  )))
})

backsolve <- mask("backsolve", c("r", "x"), function(r, x, k, upper.tri, transpose,
                                                     size = if (!missing(k)) k) {
  triangular_solve(as_columns(r, "r"), x, size, upper.tri, transpose)
})

forwardsolve <- mask("forwardsolve", c("l", "x"), function(l, x, k, upper.tri, transpose,
                                                           size = if (!missing(k)) k) {
  triangular_solve(as_columns(l, "l"), x, size, upper.tri, transpose)
})

triangular_solve <- function(r, x, k, upper.tri, transpose) {
  x <- as_operand(x, "x")
  k <- check_count(k %||% ncol(r), max = min(dim(r)), arg = "k")
  if (NROW(x) < k) abort("`x` must have at least ", k, " rows, not ", NROW(x), ".")
  if (is_recorded(r) || is_recorded(x)) check_recorded_triangle(r, k)
  solution <- .Call(ffi_triangular_solve, list(
    r = r, x = x, size = k, lower = !check_flag(upper.tri), transpose = check_flag(transpose),
    precision = check_precision(NULL, r, x)
  ))
  linalg_result(solution, vector = !is.matrix(x))
}

cholesky_solve <- function(r, b) backsolve(r, backsolve(r, b, transpose = TRUE))

#' @rdname gpu_solve
#' @method solve gpu_array
#' @rawNamespace S3method(base::solve, gpu_array)
solve.gpu_array <- function(a, b, tol = NULL, ...) {
  check_dots_empty(...)
  if (is.complex(a) || (!missing(b) && is.complex(b))) {
    arguments <- c(list(a), if (!missing(b)) list(b), tol = tol)
    return(call_on_host(quote(base::solve), arguments))
  }
  a <- as_nonempty_square(a, "a")
  b <- if (!missing(b)) check_right_side(b, nrow(a), "b")
  precision <- check_precision(NULL, a, b)
  tol <- check_number(tol %||% machine_epsilon(precision), arg = "tol")
  x <- .Call(ffi_solve, list(a = a, b = b, tol = tol, precision = precision))
  if (is.null(x)) refuse_not_finite(a, "a")
  col_names <- if (is.null(b)) rownames(a) else colnames(b)
  linalg_result(x, colnames(a), col_names, vector = !is.null(b) && !is.matrix(b))
}

# S3 dispatch sees only `a`. The second class outranks Matrix's catch-all for a sparse `a`, which
# would call itself for ever.
solve <- mask("solve", "b", classes = c("gpu_array", "gpu_vector"), function(a, b, ...) {
  if (!is.object(a) && is_numbers(a)) {
    solve.gpu_array(a, b, ...)
  } else if (inherits(a, c("Matrix", "MatrixFactorization"))) {
    Matrix::solve(a, host_copy(b), ...)
  } else {
    base::solve(a, b, ...)
  }
})

#' @rdname gpu_solve
#' @export
determinant.gpu_array <- function(x, logarithm = TRUE, ...) {
  check_dots_empty(...)
  check_flag(logarithm)
  x <- as_square(x, "x")
  factors <- if (nrow(x) == 0) {
    1
  } else {
    as.vector(.Call(ffi_determinant_factors, list(a = x, precision = check_precision(NULL, x))))
  }
  # What follows an exact zero may be NaN.
  is_singular <- any(factors == 0, na.rm = TRUE)
  if (could_be(is_singular)) factors <- ifelse(rep(is_singular, length(factors)), 0, factors)
  modulus <- if (logarithm) sum(log(abs(factors))) else prod(abs(factors))
  sign <- 1L - 2L * (sum(factors < 0, na.rm = TRUE) %% 2L)
  structure(list(modulus = structure(modulus, logarithm = logarithm), sign = sign), class = "det")
}
