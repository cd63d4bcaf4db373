#' Sparse matrices on the device
#'
#' `gpu_sparse()` copies a sparse matrix to the device, where `%*%`, [crossprod()] and
#' [tcrossprod()] multiply it by dense vectors and matrices, and [gpu_cg()] solves with it. `t()`,
#' `dim()`, `dimnames()` and `as.matrix()` work too. It needs the Matrix package.
#'
#' The matrix is held by rows and, unless it is symmetric, by columns as well, so that products with
#' its transpose are as fast and as repeatable. `solve()`, and a product of two sparse matrices,
#' are left to Matrix, on the host. With CUDA 13.0, a product with several columns can differ in its
#' last bits from run to run.
#'
#' @param x Any matrix of the Matrix package (general, symmetric, triangular, banded, diagonal,
#'   pattern or index), a plain numeric matrix, or a `gpu_sparse`.
#' @param precision `"double"` or `"single"`. The default is double, or that of a device `x`.
#' @return An S4 object of class `gpu_sparse`. Its product with a dense operand is a `gpu_array`.
#' @seealso [gpu_products]
#' @examplesIf requireNamespace("Matrix", quietly = TRUE)
#' a <- gpu_sparse(Matrix::bandSparse(5, k = 0:1, diagonals = list(rep(2, 5), rep(-1, 4))))
#' a %*% (1:5)
#' crossprod(a, diag(5))
#' @aliases gpu_sparse-class show,gpu_sparse-method
#' @aliases %*%,gpu_sparse,ANY-method %*%,ANY,gpu_sparse-method %*%,gpu_sparse,gpu_sparse-method
#' @aliases %*%,gpu_sparse,gpu_array-method %*%,gpu_array,gpu_sparse-method
#' @export
gpu_sparse <- function(x, precision = NULL) {
  precision <- check_precision(precision, stored_values(x))
  if (inherits(x, "gpu_sparse")) {
    if (identical(precision, precision_of(x@rows$values))) {
      return(x)
    }
    x <- sparse_on_host(x)
  }
  if (!requireNamespace("Matrix", quietly = TRUE)) abort("`gpu_sparse()` needs the Matrix package.")
  by_column <- as_compressed_columns(x)
  by_row <- Matrix::t(by_column)
  same <- function(part) identical(slot(by_row, part), slot(by_column, part))
  upload <- function(transpose) {
    list(
      starts = gpu_array(transpose@p), columns = gpu_array(transpose@i),
      values = gpu_array(transpose@x, precision), cols = nrow(transpose)
    )
  }
  rows <- upload(by_row)
  symmetric <- same("Dim") && same("p") && same("i") && same("x")
  new("gpu_sparse",
    rows = rows, columns = if (symmetric) rows else upload(by_column),
    diagonal = Matrix::diag(by_column, names = FALSE), labels = by_column@Dimnames
  )
}

# `rows` holds the compressed rows of the matrix, and `columns` those of its transpose.
#' @exportClass gpu_sparse
setClass("gpu_sparse",
  slots = c(rows = "list", columns = "list", diagonal = "numeric", labels = "list")
)

is_sparse <- function(x) isS4(x) && !is_gpu_array(x) && inherits(x, c("gpu_sparse", "sparseMatrix"))

stored_values <- function(x) if (inherits(x, "gpu_sparse")) x@rows$values else x

as_compressed_columns <- function(x) {
  if (isS4(x) && !is_gpu_array(x) && is(x, "Matrix")) {
    # Slots can be edited, and the device would follow a wrong index.
    problem <- validObject(x, test = TRUE)
    if (is.character(problem)) abort("`x` is not a valid matrix: ", problem[1])
  } else {
    x <- as_plain(as_data_matrix(x, "x"))
    stored <- which(is.na(x) | x != 0, arr.ind = TRUE)
    x <- Matrix::sparseMatrix(
      stored[, 1], stored[, 2],
      x = as.double(x[stored]), dims = dim(x), dimnames = dimnames(x)
    )
  }
  as(as(as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
}

sparse_on_host <- function(x) {
  Matrix::sparseMatrix(
    i = as.vector(x@columns$columns), p = as.vector(x@columns$starts),
    x = as.vector(x@columns$values), dims = dim(x), dimnames = x@labels, index1 = FALSE
  )
}

#' @export
dim.gpu_sparse <- function(x) c(x@columns$cols, x@rows$cols)

#' @export
dimnames.gpu_sparse <- function(x) if (any(lengths(x@labels) > 0)) x@labels

#' @export
t.gpu_sparse <- function(x) {
  initialize(x, rows = x@columns, columns = x@rows, labels = rev(x@labels))
}

#' @export
as.matrix.gpu_sparse <- function(x, ...) {
  check_dots_empty(...)
  as.matrix(sparse_on_host(x))
}

#' @export
Ops.gpu_sparse <- function(e1, e2) {
  abort("A `gpu_sparse` has products but no arithmetic: do that in Matrix, before `gpu_sparse()`.")
}

# R's default method would make a dense copy.
#' @rawNamespace S3method(base::solve, gpu_sparse)
solve.gpu_sparse <- function(a, b, ...) {
  b <- if (missing(b)) base::diag(1, nrow(a)) else as_plain(check_right_side(b, nrow(a)))
  x <- as_argument_errors(Matrix::solve(sparse_on_host(a), b, ...))
  x <- gpu_array(unname(as.matrix(x)), precision_of(a@rows$values))
  linalg_result(x, colnames(a), colnames(b), vector = !is.matrix(b))
}

#' @export
setMethod("show", "gpu_sparse", function(object) {
  cat(sprintf(
    "<gpu_sparse> %d x %d, %.0f stored values, %s\n", nrow(object), ncol(object),
    length(object@rows$values), check_precision(NULL, object@rows$values)
  ))
})

set_mixed_method("%*%", class = "gpu_sparse", function(x, y) sparse_product(x, y))

# At least one operand is sparse, on the device or of Matrix's classes.
sparse_product <- function(x, y, transpose_x = FALSE, transpose_y = FALSE) {
  if (!is_sparse(x)) x <- as_operand(x, "x")
  if (!is_sparse(y)) y <- as_operand(y, "y")
  precision <- check_precision(NULL, stored_values(x), stored_values(y))
  is_row <- vectors_as_rows(x, y, transpose_x, transpose_y)
  shapes <- list(operand_shape(x, is_row[1], transpose_x), operand_shape(y, is_row[2], transpose_y))
  check_conformable(shapes[[1]], shapes[[2]])

  if (is_sparse(x) && is_sparse(y)) {
    operand <- function(a, transpose) {
      if (inherits(a, "gpu_sparse")) a <- sparse_on_host(a)
      if (transpose) Matrix::t(a) else a
    }
    return(gpu_sparse(operand(x, transpose_x) %*% operand(y, transpose_y), precision))
  }
  result <- if (is_sparse(x)) {
    sparse_times_dense(x, transpose_x, y, transpose_y, shapes[[2]], precision)
  } else {
    t(sparse_times_dense(y, !transpose_y, x, !transpose_x, rev(shapes[[1]]), precision))
  }
  named_product(result, x, 1 + transpose_x, y, 2 - transpose_y)
}

# `shape` is that of the dense operand as it enters the product.
sparse_times_dense <- function(a, transpose_a, x, transpose_x, shape, precision) {
  if (!inherits(a, "gpu_sparse")) a <- gpu_sparse(a, precision)
  if (!is.matrix(x)) {
    x <- with_shape(x, shape)
  } else if (transpose_x) {
    x <- t(gpu_array(x, precision))
  }
  .Call(ffi_sparse_product, list(
    a = if (transpose_a) a@columns else a@rows, x = x, precision = precision,
    transposed = if (transpose_a) a@rows else a@columns # for the gradient
  ))
}
