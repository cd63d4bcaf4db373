# The gradients of products, Cholesky factors, systems and determinants. A routine that reads one
# triangle of a matrix gives the other the gradient 0.

# A factor of a product. A vector is a column, unless it `is_row`.
as_factor <- function(x, transpose = FALSE, is_row = FALSE) {
  list(x = x, transpose = transpose, is_row = is_row)
}

transposed_factor <- function(factor) replace(factor, "transpose", !factor$transpose)

multiply_factors <- function(a, b, precision) {
  .Call(ffi_product, list(
    x = a$x, y = b$x, x_is_row = a$is_row, y_is_row = b$is_row, transpose_x = a$transpose,
    transpose_y = b$transpose, precision = precision
  ))
}

product_shares <- function(adjoint, args, result, wanted) {
  others <- c("y", "x")[wanted]
  args[others] <- lapply(args[others], missing_as_zero, result, args$skips_missing)
  a <- as_factor(args$x, args$transpose_x, args$x_is_row)
  b <- as_factor(args$y, args$transpose_y, args$y_is_row)
  g <- as_factor(in_full(adjoint, result, dim(result)))
  times <- function(left, right, transpose) {
    if (transpose) {
      multiply_factors(transposed_factor(right), transposed_factor(left), args$precision)
    } else {
      multiply_factors(left, right, args$precision)
    }
  }
  list(
    if (wanted[1]) times(g, transposed_factor(b), a$transpose),
    if (wanted[2]) times(transposed_factor(a), g, b$transpose)
  )
}

# The missing values of a row that is left out must not meet its adjoint of 0. In a stand-in, that
# costs a pass at each replay, so it is done only if a later reduction `skips_missing`.
missing_as_zero <- function(x, like, skips_missing) {
  if (!(if (is_recorded(x)) skips_missing else anyNA(x))) {
    return(x)
  }
  like <- zeros_like(like, length(x))
  with_shape(by_formula(quote(if (is.na(x)) 0 else x), like, x = x), dim(x))
}

# The transpose of a square matrix, as a view.
mirror_image <- function(x) {
  gather(x, list(run_axis(nrow(x)), run_axis(nrow(x))), c(nrow(x), 1), dim(x))
}

plus_transpose <- function(x) x + mirror_image(x)

# One triangle of a square matrix, times `scale`, and its diagonal times `diagonal` too.
triangle_of <- function(x, lower = FALSE, scale = 1, diagonal = 1) {
  n <- nrow(x)
  sign <- if (lower) -1L else 1L
  with_shape(dim = dim(x), by_formula(
    quote(if (col > row) scale * x else if (col == row) diagonal * x else 0), x,
    x = x, row = sign * seq_len(n), col = spread_out(sign * seq_len(n), n, length = n^2),
    scale = scale,
    diagonal = scale * diagonal
  ))
}

# The share of the matrix `x`, from that of its leading rows and columns.
leading_block_share <- function(block, x) {
  if (length(block) == length(x)) {
    return(block)
  }
  partial_adjoint(block, lapply(dim(block), run_axis), c(1, NROW(x)))
}

# As backsolve(), for a matrix that is known to be invertible.
solve_triangle <- function(r, x, precision, transpose = FALSE, lower = FALSE) {
  .Call(ffi_triangular_solve, list(
    r = r, x = x, size = nrow(x), lower = lower, transpose = transpose, precision = precision
  ))
}

symmetric_product_shares <- function(adjoint, args, result, wanted) {
  g <- as_factor(plus_transpose(in_full(adjoint, result, dim(result))))
  x <- as_factor(args$x)
  sides <- if (args$outer) list(g, x) else list(x, g)
  list(multiply_factors(sides[[1]], sides[[2]], args$precision))
}

# With U(x) for the upper triangle with its diagonal halved, the factor R changes by
# U(R^-T dA R^-1) R.
cholesky_shares <- function(adjoint, args, result, wanted) {
  g <- triangle_of(in_full(adjoint, result, dim(result)))
  inner <- multiply_factors(as_factor(g), as_factor(result, TRUE), args$precision)
  left <- solve_triangle(result, triangle_of(inner, diagonal = 0.5), args$precision)
  both <- solve_triangle(result, mirror_image(left), args$precision)
  list(triangle_of(plus_transpose(both), diagonal = 0.5))
}

cholesky_inverse_shares <- function(adjoint, args, result, wanted) {
  g <- plus_transpose(in_full(adjoint, result, dim(result)))
  right <- multiply_factors(as_factor(g), as_factor(result), args$precision)
  share <- solve_triangle(args$r, right, args$precision, transpose = TRUE)
  list(leading_block_share(triangle_of(share, scale = -1), args$r))
}

triangular_solve_shares <- function(adjoint, args, result, wanted) {
  g <- in_full(adjoint, result, dim(result))
  of_x <- solve_triangle(args$r, g, args$precision, !args$transpose, args$lower)
  of_r <- function() {
    sides <- if (args$transpose) list(result, of_x) else list(of_x, result)
    outer <- multiply_factors(as_factor(sides[[1]]), as_factor(sides[[2]], TRUE), args$precision)
    leading_block_share(triangle_of(outer, args$lower, scale = -1), args$r)
  }
  list(if (wanted[1]) of_r(), leading_block_share(of_x, args$x))
}

# a^-T b, where a NULL `b` is the identity.
solve_transposed <- function(a, b, precision) {
  .Call(ffi_solve, list(a = t(a), b = b, tol = 0, precision = precision))
}

solve_shares <- function(adjoint, args, result, wanted) {
  of_b <- solve_transposed(args$a, in_full(adjoint, result, dim(result)), args$precision)
  of_a <- function() -multiply_factors(as_factor(of_b), as_factor(result, TRUE), args$precision)
  list(if (wanted[1]) of_a(), of_b)
}

# Only the product of the factors is used, so each factor times its adjoint is the same number: the
# adjoint of the determinant's logarithm.
determinant_shares <- function(adjoint, args, result, wanted) {
  list(solve_transposed(args$a, NULL, args$precision) * mean(adjoint * result))
}

sparse_product_shares <- function(adjoint, args, result, wanted) {
  list(.Call(ffi_sparse_product, list(
    a = args$transposed, x = in_full(adjoint, result, dim(result)), precision = args$precision,
    transposed = args$a
  )))
}

kernel_product_shares <- function(adjoint, args, result, wanted) {
  list(.Call(ffi_kernel_multiply, list(
    v = in_full(adjoint, result, dim(result)), x = args$y, y = args$x, plan = args$plan,
    precision = args$precision
  )))
}
