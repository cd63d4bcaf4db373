# Conjugate gradients on a kernel matrix, preconditioned by a low-rank factor.

#' @export
cg_system.gpu_kernel_matrix <- function(a) {
  check_symmetric(a, "a")
  list(precision = a$precision, solver = function(b, tol, maxit) kernel_cg(a, b, tol, maxit))
}

# Runs that restart from the true residual, in double, for as long as that helps. Single products
# take the residual down only so far in each run, and give way to double ones if they stall.
kernel_cg <- function(k, b, tol, maxit, preconditioner = kernel_preconditioner(k)) {
  k <- resident(k)
  b <- with_shape(gpu_array(b, "double"), c(NROW(b), NCOL(b)))
  exact <- in_precision(k, "double")
  size <- column_norms(b)
  best <- list(x = 0 * b, left = b, residual = as.double(size > 0))
  iterations <- 0L
  while (any(best$residual > tol) && iterations < maxit) {
    before <- max(best$residual)
    wanted <- max(0.9 * tol / before, if (k$precision == "single") 1e-4)
    run <- kernel_cg_run(k, best$left, wanted, maxit - iterations, preconditioner)
    iterations <- iterations + max(1L, as.integer(run$iterations))
    x <- best$x + run$x
    left <- b - double_product(exact)(x)
    residual <- column_norms(left) / ifelse(size > 0, size, 1)
    if (isTRUE(max(residual) < before)) best <- list(x = x, left = left, residual = residual)
    if (max(best$residual) < before / 2) next
    if (k$precision == "double") break
    k <- exact
  }
  converged <- all(best$residual <= tol)
  if (!converged) warn_unconverged(iterations, best$residual)
  list(x = best$x, iterations = iterations, residual = best$residual, converged = converged)
}

# One run of preconditioned conjugate gradients, whose residual is the recurrence's own.
kernel_cg_run <- function(k, b, tol, maxit, preconditioner) {
  conjugate_gradients(
    double_product(k), b, tol, maxit, preconditioner$solve, "double",
    verify = FALSE
  )
}

warn_unconverged <- function(iterations, residual) {
  warn(
    "Conjugate gradients stopped after ", iterations, " iterations at a relative residual of ",
    signif(max(residual), 3), ". A larger ridge, or more iterations, may help.",
    kind = "convergence"
  )
}

# The product of `k` with a double matrix, as a double matrix, whatever the precision of `k`.
double_product <- function(k) {
  function(v) {
    product <- gpu_array(.Call(ffi_kernel_multiply, kernel_arguments(k, v = v)), "double")
    product + k$ridge * v
  }
}

# P = L t(L) + shift I, which is near the matrix: its `factor` L, `shift`, `log_determinant`, and
# `solve`, by Woodbury's identity. The rank keeps a solve with P well below the cost of a product.
# Where each row has its own ridge, P also has its rows and columns multiplied by `scale`.
kernel_preconditioner <- function(k) {
  n <- as.double(nrow(k))
  has_room_for(8 * n * 32 * sqrt(n))
  bytes <- min(20 * 2^30, available_bytes() / if (length(k$ridge) == 1) 3 else 6)
  rank <- max(1, floor(min(n / 4, 16 * sqrt(n), 4096, bytes / (8 * n))))
  low <- low_rank_factor(k, rank, 0, function(largest) max(10 * min(k$ridge) / n, 1e-13 * largest))
  factor <- low$factor
  rank <- max(1, length(low$pivots))
  if (rank < ncol(factor) / 2) factor <- factor[, seq_len(rank), drop = FALSE]
  shifts <- k$ridge + max(0, mean(low$remainder))
  if (length(shifts) == 1) {
    return(woodbury_preconditioner(factor, shifts))
  }
  shifts <- pmax(shifts, 1e-12 * max(colSums(factor^2)), .Machine$double.xmin)
  scale <- gpu_array(sqrt(shifts / mean(shifts)))
  even <- woodbury_preconditioner(gpu_array(factor / scale), mean(shifts))
  list(
    factor = even$factor, shift = even$shift, scale = scale,
    log_determinant = even$log_determinant + 2 * sum(log(scale)),
    solve = function(v) even$solve(v / scale) / scale
  )
}

woodbury_preconditioner <- function(factor, shift) {
  inner <- gpu_array(crossprod(factor))
  shift <- max(shift, 1e-12 * max(inner), .Machine$double.xmin)
  identity <- gpu_array(diag(gpu_array(rep(1, ncol(factor))), ncol(factor)))
  r <- gpu_array(chol(inner + shift * identity))
  inverse <- gpu_array(backsolve(r, identity))
  list(
    factor = factor, shift = shift,
    log_determinant = 2 * sum(log(diag(r))) + (nrow(factor) - ncol(factor)) * log(shift),
    solve = function(v) {
      (v - factor %*% (inverse %*% crossprod(inverse, crossprod(factor, v)))) / shift
    }
  )
}

# K + ridge I is near L t(L), for `factor` L; `remainder` is the diagonal of the difference.
low_rank_factor <- function(k, rank, ridge, tolerance) {
  diagonal <- kernel_diagonal(k$x, k$plan) + ridge
  if (!all(is.finite(diagonal))) abort("The kernel is not finite at distance 0.", kind = "numeric")
  .Call(ffi_kernel_low_rank, kernel_arguments(
    in_precision(k, "double"),
    rank = rank, ridge = ridge, diagonal = diagonal, tolerance = tolerance(max(0, diagonal))
  ))
}
