#' A kernel matrix that is never stored
#'
#' Stands for the matrix whose element `[i, j]` is the kernel between row `i` of `x` and row `j` of
#' `y`, plus `ridge` on the diagonal. It holds only the points, so a million by a million is fine.
#'
#' * `%*%`, `crossprod()`, `tcrossprod()`, and the sums and means of rows and columns compute the
#'   elements as they go, in memory linear in the points. Products in single precision are summed in
#'   double.
#' * `[` computes a block on the device, and `K[, ]` all of it. `as.matrix()` gives a plain matrix.
#' * `t()`, `dim()`, `dimnames()` and `diag()` are as in R.
#' * For `solve()`, `chol()`, `qr()` and `determinant()`, see [gpu_kernel_solve].
#'
#' Points are centred in double precision before they are rounded to single, so a large offset costs
#' no accuracy. Points that would take over a quarter of the memory limit stay on the host, and
#' products take them a block at a time.
#'
#' @param x,y Points, a row each: numeric matrices, vectors, data frames or [gpu_array()]s, with
#'   finite values. Columns are matched by name where both have names.
#' @param kernel A kernel, such as [kernel_gaussian()].
#' @param ridge One number, at least 0. Unless it is 0, the matrix must be square.
#' @param precision `"double"` or `"single"`. The default is that of device arrays, else double.
#' @param cl `NULL`, or a cluster whose workers share the rows of each product: see [gpu_chunks()].
#' @return An object of class `gpu_kernel_matrix`. Its products and blocks are `gpu_array`s, or
#'   plain if they hold a single number or would take over a quarter of the memory limit.
#' @seealso [gpu_kernel], [gpu_kernel_solve], [gpu_gp()]
#' @examples
#' x <- scale(faithful)
#' k <- gpu_kernel_matrix(x, kernel = kernel_matern(lengthscale = 2), ridge = 0.1)
#' k
#' head(k %*% x)
#' k[1:3, 1:3]
#' @aliases gpu_kernel_matrix-class show,gpu_kernel_matrix-method
#' @aliases %*%,gpu_kernel_matrix,gpu_kernel_matrix-method
#' @aliases %*%,gpu_kernel_matrix,ANY-method
#' @aliases %*%,ANY,gpu_kernel_matrix-method
#' @aliases %*%,gpu_kernel_matrix,gpu_array-method
#' @aliases %*%,gpu_array,gpu_kernel_matrix-method
#' @exportClass gpu_kernel_matrix
#' @export
gpu_kernel_matrix <- function(x, y = x, kernel = kernel_gaussian(), ridge = 0, precision = NULL,
                              cl = NULL) {
  if (missing(kernel) && !missing(y) && inherits(y, "gpu_kernel")) {
    return(gpu_kernel_matrix(x, kernel = y, ridge = ridge, precision = precision, cl = cl))
  }
  count_workers(cl)
  symmetric <- missing(y) || is_same_data(x, y)
  check_kernel(kernel)
  ridge <- check_number(ridge, min = 0)
  units <- column_units(x)
  x <- as_data_matrix(x, units = units)
  if (ncol(x) == 0) abort("`x` has no columns.")
  y <- if (!symmetric) matching_points(y, x, "y", units)
  precision <- check_precision(precision, x, y)
  if (ridge > 0 && !symmetric && nrow(x) != nrow(y)) {
    abort("`ridge` needs a square matrix, not ", nrow(x), " x ", nrow(y), ".")
  }
  surveys <- list(x = if (nrow(x)) check_finite(x), y = if (NROW(y)) check_finite(y))
  plan <- plan_for_points(kernel, y %||% x, if (symmetric) surveys$x else surveys$y, colnames(x))
  check_feature_range(plan, x, surveys$x, precision, "x")
  check_feature_range(plan, y, surveys$y, precision, "y")
  streamed <- !is.null(cl) || is_large((as.double(nrow(x)) + NROW(y)) * ncol(plan$features))
  new_kernel_matrix(x, y, plan, ridge, precision, kernel, streamed, hold_cluster(cl))
}

setOldClass("gpu_kernel_matrix")

# Comparing device arrays by value would fetch them.
is_same_data <- function(x, y) {
  on_device <- is_gpu_array(x) || is_gpu_array(y)
  if (on_device) .Call(ffi_is_same_array, list(x = x, y = y)) else identical(x, y)
}

# More points, with their columns in the order of `x`'s.
matching_points <- function(points, x, arg, units) {
  by_name <- !is.null(colnames(x)) && all(colnames(x) %in% colnames(points))
  if (!by_name && !is.null(dim(points)) && ncol(points) != ncol(x)) {
    abort("`", arg, "` has ", ncol(points), " columns, and `x` has ", ncol(x), ".")
  }
  match_columns(points, if (by_name) colnames(x), ncol(x), arg, units)
}

# `y` is NULL for a symmetric matrix. Nothing is checked. For kernel_dense() and for conjugate
# gradients, `ridge` may have an element for each row.
new_kernel_matrix <- function(x, y, plan, ridge, precision, kernel, streamed = FALSE,
                              cluster = NULL) {
  rows <- if (!streamed) kernel_features(x, plan, precision)
  cols <- if (is.null(y) || streamed) rows else kernel_features(y, plan, precision)
  asS4(new_model(class = "gpu_kernel_matrix", list(
    x = x, y = y, kernel = kernel, ridge = ridge, precision = precision, plan = plan, rows = rows,
    cols = cols, cluster = cluster
  )))
}

in_precision <- function(k, precision) {
  if (k$precision == precision) {
    return(k)
  }
  new_kernel_matrix(k$x, k$y, k$plan, k$ridge, precision, k$kernel, is_streamed(k), k$cluster)
}

# The arguments of an engine call on `k`; those in `...` come first, and so win.
kernel_arguments <- function(k, ...) {
  check_model(k, c("rows", "cols", "plan", "ridge", "precision"), "x")
  k <- resident(k)
  ridge <- if (length(k$ridge) == 1) k$ridge else 0
  list(..., x = k$rows, y = k$cols, plan = k$plan, ridge = ridge, precision = k$precision)
}

# K v, as a device matrix, for a `v` that conforms.
kernel_times <- function(k, v) {
  if (is_streamed(k)) {
    return(streamed_times(k, v))
  }
  product <- .Call(ffi_kernel_multiply, kernel_arguments(k, v = v))
  if (k$ridge == 0) {
    return(product)
  }
  product + k$ridge * with_shape(gpu_array(v, k$precision), dim(product))
}

kernel_dense <- function(k) {
  dense <- .Call(ffi_kernel_store, kernel_arguments(k))
  if (length(k$ridge) > 1) diag(dense) <- diag(dense) + k$ridge
  dense
}

kernel_product <- function(k, v, arg) {
  if (inherits(v, "gpu_kernel_matrix")) v <- v[, , drop = FALSE]
  v <- as_operand(v, arg)
  if (!is.matrix(v) && ncol(k) == 1 && length(v) != 1) v <- t(v)
  check_conformable(dim(k), c(NROW(v), NCOL(v)))
  if (identical(precision_of(v), "double")) k <- in_precision(k, "double")
  product <- kernel_times(k, v)
  if (is_gpu_array(product)) {
    return(linalg_result(product, rownames(k), colnames(v)))
  }
  `colnames<-`(`rownames<-`(product, rownames(k)), colnames(v))
}

# A product with a kernel matrix on either side.
mixed_kernel_product <- function(x, y, transpose_x = FALSE, transpose_y = FALSE) {
  flip <- function(a, wanted, arg) {
    if (!inherits(a, "gpu_kernel_matrix")) a <- as_operand(a, arg)
    if (wanted && !is.null(dim(a))) t(a) else a
  }
  if (inherits(x, "gpu_kernel_matrix")) {
    return(kernel_product(flip(x, transpose_x), flip(y, transpose_y, "y"), "y"))
  }
  t(kernel_product(flip(y, !transpose_y), flip(x, !transpose_x, "x"), "x"))
}

set_mixed_method("%*%", class = "gpu_kernel_matrix", function(x, y) mixed_kernel_product(x, y))

kernel_margins <- function(k, na.rm, dims, mean) {
  check_count(dims, max = 1)
  sums <- drop(kernel_product(k, matrix(rep(1, ncol(k))), "x"))
  if (check_flag(na.rm) && anyNA(sums)) abort("A kernel matrix cannot leave out its `NaN`.")
  if (mean) sums / ncol(k) else sums
}

kernel_matrix_diagonal <- function(k, sizes, names) {
  if (length(sizes)) abort("'nrow' or 'ncol' cannot be specified when 'x' is a matrix")
  if (!is.null(k$y)) abort("`diag()` needs a symmetric kernel matrix, made without `y`.")
  values <- gpu_array(kernel_diagonal(k$x, k$plan) + k$ridge, k$precision)
  linalg_result(values, if (names) rownames(k), vector = TRUE)
}

#' @export
Ops.gpu_kernel_matrix <- function(e1, e2) {
  abort("A kernel matrix has no arithmetic. Combine kernels, use `ridge`, or store it by `x[, ]`.")
}

#' @export
dim.gpu_kernel_matrix <- function(x) c(nrow(x$x), nrow(x$y %||% x$x))

#' @export
dimnames.gpu_kernel_matrix <- function(x) {
  names <- list(rownames(x$x), rownames(x$y %||% x$x))
  if (any(lengths(names) > 0)) names
}

#' @export
t.gpu_kernel_matrix <- function(x) {
  if (!is.null(x$y)) x[c("x", "y", "rows", "cols")] <- list(x$y, x$x, x$cols, x$rows)
  x
}

#' @export
`[.gpu_kernel_matrix` <- function(x, i, j, ..., drop = TRUE) {
  if (nargs() - (!missing(drop)) != 3) abort("A kernel matrix takes two indices, as in `x[i, j]`.")
  i <- if (missing(i)) seq_len(nrow(x)) else kernel_positions(i, nrow(x), rownames(x))
  j <- if (missing(j)) seq_len(ncol(x)) else kernel_positions(j, ncol(x), colnames(x))
  take <- function(features, points, rows) {
    if (is.null(features)) {
      return(kernel_features(points[rows, , drop = FALSE], x$plan, x$precision))
    }
    if (identical(rows, seq_len(nrow(features)))) features else features[rows, , drop = FALSE]
  }
  aligned <- identical(i, j) && !anyDuplicated(i)
  block <- .Call(ffi_kernel_store, list(
    x = take(x$rows, x$x, i), y = take(x$cols, x$y %||% x$x, j), plan = x$plan,
    ridge = if (aligned) x$ridge else 0, precision = x$precision
  ))
  if (!aligned && x$ridge > 0 && any(i %in% j)) {
    cells <- merge(list(at = i, row = seq_along(i)), list(at = j, col = seq_along(j)))
    cells <- cbind(cells$row, cells$col)
    block[cells] <- block[cells] + x$ridge
  }
  block <- linalg_result(block, rownames(x)[i], colnames(x)[j])
  if (check_flag(drop)) drop(block) else block
}

kernel_positions <- function(index, size, names) {
  if (is_gpu_array(index)) index <- as.vector(index)
  positions <- tryCatch(
    if (is.character(index)) match(index, names) else seq_len(size)[index],
    error = function(e) abort("Invalid subscript: ", conditionMessage(e), ".")
  )
  if (anyNA(positions)) abort("Subscript out of bounds.")
  positions
}

#' @export
as.matrix.gpu_kernel_matrix <- function(x, ...) {
  check_dots_empty(...)
  as_plain(x[, , drop = FALSE])
}

#' @export
print.gpu_kernel_matrix <- function(x, ...) {
  cat(sprintf("A %d x %d kernel matrix in %s precision", nrow(x), ncol(x), x$precision))
  cat(if (x$ridge > 0) paste(", with ridge", format(x$ridge)), "\n", sep = "")
  print(x$kernel)
  if (all(dim(x) > 0)) {
    print(as_plain(x[seq_len(min(nrow(x), 5)), seq_len(min(ncol(x), 5)), drop = FALSE]), ...)
  }
  invisible(x)
}

setMethod("show", "gpu_kernel_matrix", function(object) print.gpu_kernel_matrix(object))

#' @export
str.gpu_kernel_matrix <- function(object, ...) {
  cat(sprintf(" gpu_kernel_matrix [1:%d, 1:%d]", nrow(object), ncol(object)), format(object$kernel))
  cat("\n")
}
