# Draws whose parameters, weights or covariances are recorded.

# As arithmetic on a standard draw, which joins the pass that uses it and has a gradient. It is NULL
# for other families, and for parameters that are plain single numbers.
recorded_direct_draws <- function(family, n, parameters, dim, precision) {
  is_fixed <- lengths(parameters) <= 1 & !vapply(parameters, is_gpu_array, NA)
  if (!family %in% names(standard_parameters) || all(is_fixed) || n == 0) {
    return(NULL)
  }
  z <- draw_variates(family, n, standard_parameters[[family]], dim, precision)
  operands <- lapply(unname(parameters), function(x) {
    if (length(x) > n) x <- x[seq_len(n)]
    if (is_gpu_array(x) && !is_plain_stand_in(x)) gpu_array(x, precision) else x
  })
  program <- compile_expression(from_standard[[family]], c("z", "a", "b")[0:length(operands) + 1])
  elementwise(program, c(list(z), operands), like = list(z), length = n)
}

standard_parameters <- list(uniform = list(0, 1), normal = list(0, 1), exponential = list(1))

from_standard <- alist(
  uniform = if (b - a >= 0 & b - a < Inf) a + (b - a) * z else NaN,
  normal = if (b >= 0 & b < Inf) a + b * z else NaN,
  exponential = if (a > 0) 1 / a * z else NaN
)

# See covariance_root(). A singular `sigma` has no Cholesky factor, and is an error.
recorded_covariance_root <- function(sigma) {
  sigma <- gpu_array(check_square(sigma, "sigma"), "double")
  sd <- sqrt(abs(diag(sigma, names = FALSE)))
  record_check(abs(sigma - t(sigma)) <= 1e-6 * outer(sd, sd), "`sigma` must be symmetric.")
  root <- chol(sigma)
  with_shape(root, dim(root))
}

recorded_weights <- function(prob) {
  record_check(is.finite(prob) & prob >= 0, "`prob` must be finite, and must not be negative.")
  record_check(max(prob) > 0, "`prob` must not all be zero.")
  prob
}

# The first `size` distinct ones among the whole numbers `draws`.
recorded_first_distinct <- function(draws, size) {
  n <- length(draws)
  places <- order_by(list(draws), TRUE, FALSE)
  sorted <- take(draws, places)
  is_new <- sorted != shifted(sorted, n, -1, "fill", 0)
  is_first <- scatter(is_new, list(index_axis(places, n, distinct = TRUE)), 1, is_new)
  ranks <- running_sums(is_first)
  record_check(ranks[n] >= size, "Too many draws were repeats.")
  ranks <- ifelse(is_first, ranks, NA)
  scatter(filled(1L, size), list(index_axis(ranks, size, distinct = TRUE)), 1, draws)
}
