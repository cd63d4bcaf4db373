#' Matrix products on the device
#'
#' `%*%`, [crossprod()][base::crossprod] and [tcrossprod()][base::tcrossprod] work on the device
#' when either operand is a [gpu_array()], with R's rules for vectors and dimnames. Operands are
#' numeric, integer or logical. A plain one is uploaded and takes the other's precision; single with
#' double gives double. `crossprod(x)` and `tcrossprod(x)` are exactly symmetric.
#'
#' @return A `gpu_array` matrix, or a plain one if it holds a single number.
#' @seealso [gpu_solve], [gpu_qr], [gpu_svd], [gpu_sparse()]
#' @examples
#' x <- gpu_array(as.matrix(trees))
#' crossprod(x)
#' x %*% c(1, 0, -1)
#' @name gpu_products
#' @aliases %*%,gpu_array,ANY-method %*%,ANY,gpu_array-method %*%,gpu_array,gpu_array-method
#' @aliases crossprod tcrossprod
#' @evalRd local({
#'   # From R 4.4, these two have S4 methods too.
#'   classes <- c("ANY", "gpu_array", "gpu_kernel_matrix", "gpu_sparse")
#'   pairs <- outer(classes, classes, paste, sep = ",")[-1]
#'   paste0("\\alias{", rep(c("crossprod", "tcrossprod"), each = 15), ",", pairs, "-method}")
#' })
#' @exportMethod %*%
#' @rawNamespace export(crossprod, tcrossprod)
NULL

set_mixed_method("%*%", function(x, y) dense_product(x, y))

# Whether each operand, if it is a vector, stands as a row. R takes whichever way conforms.
vectors_as_rows <- function(x, y, transpose_x, transpose_y) {
  inner_x <- dim(x)[2 - transpose_x]
  inner_y <- dim(y)[1 + transpose_y]
  if (is.null(inner_x) && is.null(inner_y)) {
    outer <- transpose_y || length(x) == 1 || (length(y) == 1 && !transpose_x)
    inner_x <- inner_y <- if (outer) 1 else length(x)
  }
  inner <- inner_x %||% inner_y
  c(
    is.null(dim(x)) && (length(x) == inner) != transpose_x,
    is.null(dim(y)) && (length(y) == inner) == transpose_y
  )
}

operand_shape <- function(x, is_row, transpose) {
  shape <- dim(x) %||% if (is_row) c(1, length(x)) else c(length(x), 1)
  if (transpose) rev(shape) else shape
}

dense_product <- function(x, y, transpose_x = FALSE, transpose_y = FALSE) {
  # Loops make many small products, which the checks below would cost more than.
  result <- .Call(ffi_quick_product, list(
    x = x, y = y, transpose_x = transpose_x, transpose_y = transpose_y
  ))
  if (!is.null(result)) {
    return(result)
  }
  if (is_sparse(x) || is_sparse(y)) {
    return(sparse_product(x, y, transpose_x, transpose_y))
  }
  if (is.complex(x) || is.complex(y)) {
    f <- if (transpose_x) base::crossprod else if (transpose_y) base::tcrossprod else `%*%`
    return(f(host_copy(x), host_copy(y)))
  }
  x <- as_operand(x, "x")
  y <- as_operand(y, "y")
  is_row <- vectors_as_rows(x, y, transpose_x, transpose_y)
  check_conformable(
    operand_shape(x, is_row[1], transpose_x), operand_shape(y, is_row[2], transpose_y)
  )
  result <- .Call(ffi_product, list(
    x = x, y = y, x_is_row = is_row[1], y_is_row = is_row[2], transpose_x = transpose_x,
    transpose_y = transpose_y, precision = check_precision(NULL, x, y)
  ))
  named_product(result, x, 1 + transpose_x, y, 2 - transpose_y)
}

symmetric_product <- function(x, outer) {
  if (is.complex(x)) {
    return(dense_product(x, x, !outer, outer))
  }
  x <- as_operand(x, "x")
  result <- .Call(ffi_symmetric_product, list(
    x = x, outer = outer, precision = precision_of(x) %||% "double"
  ))
  named_product(result, x, 2 - outer, x, 2 - outer)
}

# Whether the CPU back end leaves its products to R's BLAS, or multiplies by itself.
choose_blas <- function(wanted = Sys.getenv("CUDASTAT_BLAS")) {
  if (!nzchar(wanted)) wanted <- "auto"
  tuned <- "openblas|mkl|blis|flexiblas|veclib|accelerate|atlas|armpl|nvpl"
  is_tuned <- switch(check_choice(wanted, c("auto", "r", "own"), arg = "CUDASTAT_BLAS"),
    r = TRUE,
    own = FALSE,
    auto = grepl(tuned, extSoftVersion()[["BLAS"]], ignore.case = TRUE)
  )
  .Call(ffi_trust_blas, list(is_tuned = is_tuned))
}
