# The operands and the results of linear algebra.

# A matrix or a vector of numbers; as in R, an array of another rank counts as a vector.
as_operand <- function(x, arg) {
  if (is.data.frame(x) || (isS4(x) && !is_gpu_array(x))) x <- as_data_matrix(x, arg)
  x <- decoded(x)
  if (!is_numbers(x)) refuse(x, arg, "a numeric matrix or vector")
  if (is.null(dim(x)) || is.matrix(x)) x else if (is_gpu_array(x)) with_shape(x) else c(x)
}

# What as.matrix() makes of numbers, where they are: an array of over two dimensions is one column.
as_columns <- function(x, arg) {
  if (length(dim(x)) > 2 && is_numbers(x)) x <- if (is_gpu_array(x)) with_shape(x) else c(x)
  as_data_matrix(x, arg)
}

check_square <- function(x, arg) {
  if (nrow(x) != ncol(x)) abort("`", arg, "` (", nrow(x), " x ", ncol(x), ") must be square.")
  x
}

as_square <- function(x, arg) check_square(as_data_matrix(x, arg), arg)

as_nonempty_square <- function(x, arg) {
  x <- as_square(x, arg)
  if (nrow(x) == 0) abort("`", arg, "` has no rows.")
  x
}

check_right_side <- function(b, rows, arg = deparse(substitute(b))) {
  force(arg)
  b <- as_operand(b, arg)
  if (NROW(b) != rows) abort("`", arg, "` must have ", rows, " rows, not ", NROW(b), ".")
  b
}

check_conformable <- function(left, right) {
  if (left[2] != right[1]) {
    sizes <- sprintf("%.0f x %.0f", c(left[1], right[1]), c(left[2], right[2]))
    abort("non-conformable arguments: ", sizes[1], " times ", sizes[2], ".")
  }
}

# For a factorisation that has met a value that is not finite: names it, or else blames the range.
refuse_not_finite <- function(x, arg) {
  check_finite(x, arg)
  abort("`", arg, "` has values too large for this precision.", kind = "numeric")
}

machine_epsilon <- function(precision) if (precision == "single") 2^-23 else 2^-52

column_norms <- function(x) sqrt(as.vector(colSums(x^2)))

# The engine's matrix as the user gets it: named, a vector if asked, and plain if it is one number.
linalg_result <- function(x, row_names = NULL, col_names = NULL, vector = FALSE) {
  if (vector) {
    x <- with_shape(x, names = row_names)
  } else if (!is.null(row_names) || !is.null(col_names)) {
    x <- with_shape(x, dim(x), list(row_names, col_names))
  }
  if (length(x) == 1) as_plain_result(x) else x
}

# The result of a product, whose dimnames are the sides `x_side` of `x` and `y_side` of `y`.
named_product <- function(result, x, x_side, y, y_side) {
  side <- function(of, which) if (length(dimnames(of)) == 2) dimnames(of)[which] else list(NULL)
  names <- if (!is.null(dimnames(x) %||% dimnames(y))) c(side(x, x_side), side(y, y_side))
  if (!is.null(names[[1]]) || !is.null(names[[2]])) result <- with_shape(result, dim(result), names)
  linalg_result(result)
}
