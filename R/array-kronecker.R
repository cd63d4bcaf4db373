#' Outer and Kronecker products of device arrays
#'
#' `%o%`, `kronecker()` and `%x%` work on a [gpu_array()] without fetching it, with base R's
#' arguments and results, as [outer()][gpu_array-statistics] does. Either operand may be plain.
#' Neither is copied to the size of the result, and the product joins the
#' [pass][gpu_array-arithmetic] that uses it.
#'
#' @return A `gpu_array`.
#' @seealso [gpu_array()], [gpu_products]
#' @examples
#' x <- gpu_array(matrix(1:4, 2))
#' kronecker(x, diag(2))
#' sum(x %o% x)
#' @name gpu_array-kronecker
#' @aliases %o% kronecker
#' @rawNamespace export("%o%")
NULL

`%o%` <- mask("%o%", c("X", "Y"), function(X, Y) outer(X, Y))

kronecker_product <- function(X, Y, FUN = "*", make.dimnames = FALSE, ...) {
  if (!is_bare_numbers(X) || !is_bare_numbers(Y) || length(X) == 0 || length(Y) == 0) {
    return(kronecker(host_copy(X), host_copy(Y), FUN, make.dimnames, ...))
  }
  factors <- list(X, Y)
  rank <- max(1, lengths(lapply(factors, dim)))
  dims <- vapply(factors, function(x) c(dim(x) %||% length(x), rep(1, rank))[1:rank], numeric(rank))
  dim(dims) <- c(rank, 2)
  dim <- dims[, 1] * dims[, 2]
  if (max(dim) > .Machine$integer.max) abort("An R array has at most 2^31 - 1 rows and columns.")
  # Along each dimension of the result, the place in `Y` varies faster than that in `X`.
  axes <- lapply(t(dims[, 2:1]), run_axis)
  enlarged <- function(k) {
    strides <- matrix(0, 2, rank)
    strides[3 - k, ] <- strides_of(dims[, k])
    gather(outer_operand(factors[[k]], X, Y, FUN), axes, c(strides))
  }
  values <- match.fun(FUN)(enlarged(1), enlarged(2), ...)
  dim(values) <- dim
  if (check_flag(make.dimnames)) dimnames(values) <- kronecker_names(factors, dims)
  values
}

kronecker_names <- function(factors, dims) {
  names <- lapply(factors, function(x) if (is.array(x)) dimnames(x) else list(names(x)))
  if (all(vapply(factors, function(x) is.null(dimnames(x) %||% names(x)), NA))) {
    return(NULL)
  }
  lapply(seq_len(nrow(dims)), function(d) {
    along <- function(k) names[[k]][d][[1]] %||% character(dims[d, k])
    paste(rep(along(1), each = dims[d, 2]), along(2), sep = ":")
  })
}

set_mixed_method("kronecker", kronecker_product)
