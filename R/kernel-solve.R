#' Solve with a kernel matrix, and factorise it
#'
#' `solve()` uses a Cholesky factor where the matrix fits in memory and that is quicker, and else
#' conjugate gradients, which never store the matrix and need a positive definite kernel. Their
#' preconditioner is a low-rank pivoted Cholesky factor, and works best with a positive `ridge`.
#' With a matrix in single precision the iterations use single products, and the solution is refined
#' until its residual in double precision meets `tol`.
#'
#' `chol()`, `qr()` and `determinant()` build the matrix on the device. `chol(pivot = TRUE)` never
#' builds it, and takes memory in proportion to its rank. It draws pivots in proportion to what is
#' left of the diagonal, the same in every run.
#'
#' @param a,x A [gpu_kernel_matrix()].
#' @param b A numeric vector or matrix with finite values. Without it, `solve()` gives the inverse.
#' @param tol One number. For `solve()`, the relative residual at which iterations stop: by default
#'   `1e-8`, or `1e-4` in single precision. For `chol()`, the factor stops growing when no diagonal
#'   element of the remainder is above this: by default `nrow(x)` times the rounding error of the
#'   largest.
#' @param maxit A whole number: the most iterations, after which `solve()` warns.
#' @param method `"auto"`, `"cholesky"` or `"cg"`.
#' @param pivot,logarithm `TRUE` or `FALSE`.
#' @param rank A whole number: the most rows of the pivoted factor. It implies `pivot = TRUE`.
#' @param ... For `qr()`, as in [gpu_qr]; otherwise not used.
#' @return `solve()` gives a `gpu_array` in double precision; [gpu_cg()] also reports the iterations
#'   and the residual. `chol(pivot = TRUE)` gives a `gpu_array` `u` with the attributes `rank`, its
#'   number of rows, and `pivot`, such that `crossprod(u)` is near `x[pivot, pivot]`. The rest are
#'   as for a [gpu_array()].
#' @seealso [gpu_cg()], [gpu_solve]
#' @examples
#' x <- seq(0, 1, length.out = 200)
#' k <- gpu_kernel_matrix(x, kernel = kernel_gaussian(0.2), ridge = 0.01)
#' weights <- solve(k, sin(6 * x))
#' max(abs(k %*% weights - sin(6 * x)))
#' attr(chol(gpu_kernel_matrix(x), pivot = TRUE), "rank")
#' @name gpu_kernel_solve
NULL

check_symmetric <- function(k, arg) {
  if (!is.null(k$y)) abort("`", arg, "` must be a symmetric kernel matrix, made without `y`.")
  if (nrow(k) == 0) abort("`", arg, "` has no rows.")
}

#' @rdname gpu_kernel_solve
#' @method solve gpu_kernel_matrix
#' @rawNamespace S3method(base::solve, gpu_kernel_matrix)
solve.gpu_kernel_matrix <- function(a, b, tol = NULL, maxit = 1000,
                                    method = c("auto", "cholesky", "cg"), ...) {
  check_dots_empty(...)
  method <- check_choice(method)
  tol <- check_cg_tolerance(tol, a$precision)
  maxit <- check_count(maxit)
  check_square(a, "a")
  if (missing(b)) {
    return(solve(in_precision(a, "double")[, , drop = FALSE]))
  }
  b <- check_right_side(b, nrow(a))
  check_finite(b)
  if (method == "auto") method <- quicker_method(a, NCOL(b))
  if (method != "lu") check_symmetric(a, "a")
  x <- if (method == "cg") gpu_cg(a, b, tol, maxit)$x else direct_solve(a, b, method)
  x <- with_shape(gpu_array(x), c(nrow(a), NCOL(b)))
  linalg_result(x, colnames(a), colnames(b), vector = !is.matrix(b))
}

# A factor costs n^3 / 3 operations, and a hundred iterations some 200 n^2 for each of the kernel
# function's thirty, two a feature and one a column. Without a ridge they may never converge.
quicker_method <- function(k, columns, work = slice_work()) {
  n <- as.double(nrow(k))
  if (!is.null(k$y)) {
    return("lu")
  }
  iterable <- all(k$ridge > 0) && is_definite_kernel(k$kernel)
  even <- 600 * (30 + 2 * ncol(k$plan$features) + columns)
  slower <- iterable && n > max(even / factor_handicap(k$precision, work), quick_factor_rows(work))
  if (slower || !has_room_for(17 * n^2)) "cg" else "direct"
}

slice_work <- function() .Call(ffi_slice_work, list())

# A factor is always in double, and iterations are in `precision`. This is what that costs the
# factor on this device, beyond what it does where doubles run at half the rate.
factor_handicap <- function(precision, work) max(1, work[[precision]] / work$double / 2)

# A factor of this size is made in a moment, so there is nothing to gain by iterating.
quick_factor_rows <- function(work) (3 * work$double)^(1 / 3)

is_definite_kernel <- function(kernel) {
  !any(vapply(kernel_leaves(kernel), `[[`, "", "family") %in% c("epanechnikov", "formula"))
}

direct_solve <- function(k, b, method) {
  dense <- kernel_dense(in_precision(k, "double"))
  indefinite <- function(error) {
    if (method == "direct" && !is_definite_kernel(k$kernel)) {
      return(NULL)
    }
    abort(conditionMessage(error), " A larger `ridge` may help.", kind = "numeric")
  }
  r <- if (method != "lu") tryCatch(chol(dense), cudastat_error_numeric = indefinite)
  if (is.null(r)) solve(dense, b) else cholesky_solve(r, b)
}

#' @rdname gpu_kernel_solve
#' @export
chol.gpu_kernel_matrix <- function(x, pivot = !is.null(rank), rank = NULL, tol = NULL, ...) {
  check_dots_empty(...)
  check_symmetric(x, "x")
  if (!check_flag(pivot)) {
    if (!is.null(rank)) abort("`rank` needs `pivot = TRUE`.")
    return(chol(x[, , drop = FALSE]))
  }
  n <- nrow(x)
  if (!is.null(tol)) tol <- check_number(tol, min = 0)
  # Where the rank is left open, the room for it grows only as far as it is needed.
  for (most in if (is.null(rank)) 256 * 4^(0:12) else check_count(rank)) {
    low <- low_rank_factor(x, min(most, n), x$ridge, function(top) tol %||% (n * 2^-52 * top))
    if (length(low$pivots) < most || most >= n) break
  }
  pivoted_triangle(x, low)
}

# A low-rank factor in the form that chol(pivot = TRUE) has in base R.
pivoted_triangle <- function(x, low) {
  n <- nrow(x)
  order <- c(low$pivots, setdiff(seq_len(n), low$pivots))
  kept <- seq_along(low$pivots)
  r <- t(gpu_array(low$factor[order, kept, drop = FALSE]))
  # What lies below the diagonal is only rounding error.
  r[, kept] <- r[, kept, drop = FALSE] * outer(kept, kept, `<=`)
  r <- with_shape(gpu_array(r, x$precision), dim(r), if (!is.null(colnames(x))) {
    list(NULL, colnames(x)[order])
  })
  attr(r, "pivot") <- order
  attr(r, "rank") <- length(kept)
  r
}

#' @rdname gpu_kernel_solve
#' @export
qr.gpu_kernel_matrix <- function(x, ...) qr.gpu_array(x[, , drop = FALSE], ...)

#' @rdname gpu_kernel_solve
#' @export
determinant.gpu_kernel_matrix <- function(x, logarithm = TRUE, ...) {
  determinant(x[, , drop = FALSE], logarithm, ...)
}
