# The marginal likelihood of a Gaussian process, and its derivatives by the logarithms of the free
# parameters. With alpha = K^-1 y, the gradient is (alpha' dK alpha - tr(K^-1 dK)) / 2, and the
# average information, (dK alpha)' K^-1 (dK alpha) / 2, stands in for the negative Hessian. A linear
# trend is at its best for each K, so the same holds with what it leaves of y.

gaussian_log_likelihood <- function(y, alpha, log_determinant) {
  -(sum(y * as.vector(alpha)) + log_determinant + length(y) * log(2 * pi)) / 2
}

# NULL where the matrix is not positive definite.
exact_likelihood <- function(problem, state) {
  dense <- kernel_dense(gp_matrix(problem, state))
  r <- tryCatch(chol(dense), cudastat_error_numeric = function(e) NULL)
  if (is.null(r)) {
    return(NULL)
  }
  alpha <- cholesky_solve(r, problem$y)
  trend <- NULL
  if (!is.null(problem$basis)) {
    trend <- fit_trend(problem$basis, alpha, cholesky_solve(r, problem$basis$q))
    if (is.null(trend)) {
      return(NULL)
    }
    alpha <- gpu_array(trend$alpha)
  }
  value <- gaussian_log_likelihood(problem$y, alpha, 2 * sum(log(diag(r))))
  if (is.finite(value)) list(value = value, r = r, alpha = alpha, trend = trend)
}

# The sum of `use(part)` over the kernel matrices that add up to dK for one row of the table.
over_derivative <- function(problem, state, wrt, precision, use) {
  leaf <- kernel_leaves(state$kernel)[[wrt$leaf]]
  shared_period <- wrt$field == "period" && length(leaf$period) == 1
  columns <- if (shared_period) seq_along(problem$centre) else wrt$place
  Reduce(`+`, lapply(columns, function(column) {
    use(gp_matrix(problem, state, precision, c(wrt, column = column)))
  }))
}

free_rows <- function(table) lapply(which(table$free), function(i) lapply(table, `[[`, i))

exact_score <- function(problem, table, exact) {
  state <- gp_state(problem, table)
  inverse <- chol2inv(exact$r)
  alpha <- as.vector(exact$alpha)
  # A column for each parameter: the trace, and then dK alpha.
  parts <- vapply(free_rows(table), FUN.VALUE = c(0, alpha), function(wrt) {
    if (wrt$leaf == 0) {
      noise <- row_noise(state$noise_var, problem)
      return(c(sum(noise * diag(inverse)), noise * alpha))
    }
    over_derivative(problem, state, wrt, "double", function(part) {
      dense <- kernel_dense(part)
      c(sum(inverse * dense), as.vector(dense %*% exact$alpha))
    })
  })
  moved <- parts[-1, , drop = FALSE]
  list(
    gradient = (colSums(alpha * moved) - parts[1, ]) / 2,
    information = as.matrix(crossprod(backsolve(exact$r, moved, transpose = TRUE))) / 2
  )
}

# With the response, these fill one pass of a product.
probe_count <- 15

# Solves for `y` and for probes z ~ N(0, P), where P is the preconditioner. The closer P is to K,
# the less the estimates that are made from them vary. The trend of a `basis` is taken from `y`.
probe_solve <- function(k, y, basis = NULL) {
  preconditioner <- kernel_preconditioner(k)
  draws <- function(rows) gpu_rnorm(rows * probe_count, dim = c(rows, probe_count))
  factor <- preconditioner$factor
  probes <- factor %*% draws(ncol(factor)) + sqrt(preconditioner$shift) * draws(nrow(k))
  if (!is.null(preconditioner$scale)) probes <- probes * preconditioner$scale
  run <- kernel_cg_run(k, cbind(y, probes, basis$q, deparse.level = 0), 1e-3, 1000, preconditioner)
  if (run$indefinite) refuse_indefinite()
  if (!run$converged) warn_unconverged(run$iterations, run$residual)
  alpha <- run$x[, 1, drop = FALSE]
  if (!is.null(basis)) {
    trend <- fit_trend(basis, alpha, run$x[, -seq_len(1 + probe_count), drop = FALSE])
    alpha <- matrix(trend$alpha %||% refuse_indefinite())
  }
  list(
    alpha = gpu_array(alpha), solved = run$x[, 1 + seq_len(probe_count), drop = FALSE],
    whitened = preconditioner$solve(probes), preconditioner = preconditioner, run = run
  )
}

# One estimate for each probe, by Lanczos quadrature: the coefficients of conjugate gradients make a
# tridiagonal matrix whose spectrum stands for that of P^-1 K. A probe's whitened direction is
# uniform, so its squared length can be replaced by its mean, n.
log_determinant_estimates <- function(probed) {
  vapply(seq_len(probe_count) + 1, FUN.VALUE = 0, function(column) {
    alpha <- probed$run$alpha[, column]
    steps <- seq_len(min(sum(alpha > 0), 300))
    alpha <- alpha[steps]
    beta <- probed$run$beta[steps[-1] - 1, column]
    before <- alpha[-length(alpha)]
    tridiagonal <- diag(1 / alpha + c(0, beta / before), length(alpha))
    tridiagonal[cbind(steps[-1], steps[-1] - 1)] <- sqrt(beta) / before
    pairs <- eigen(tridiagonal, symmetric = TRUE)
    nrow(probed$solved) * sum(pairs$vectors[1, ]^2 * log(pairs$values))
  }) + probed$preconditioner$log_determinant
}

# As exact_score(), with tr(K^-1 dK) as the mean of (K^-1 z)' dK (P^-1 z), and with the covariance
# that this gives the gradient as `noise`. The information takes a second solve, unless it is given.
stochastic_score <- function(problem, table, information = NULL) {
  state <- gp_state(problem, table)
  # The probes' own noise is far above the error of single products.
  k <- gp_iterative_matrix(problem, state, "single")
  probed <- probe_solve(k, problem$y, problem$basis)
  left <- cbind(probed$alpha, probed$solved)
  right <- cbind(probed$alpha, probed$whitened)
  parts <- lapply(free_rows(table), function(wrt) {
    image <- if (wrt$leaf == 0) {
      k$ridge * right
    } else {
      over_derivative(problem, state, wrt, k$precision, function(part) double_product(part)(right))
    }
    list(forms = as.vector(colSums(left * image)), moved = image[, 1, drop = FALSE])
  })
  forms <- vapply(parts, `[[`, numeric(1 + probe_count), "forms")
  traces <- forms[-1, , drop = FALSE]
  list(
    gradient = (forms[1, ] - colMeans(traces)) / 2, noise = cov(traces) / (4 * probe_count),
    information = information %||% rough_information(k, parts, probed$preconditioner)
  )
}

# It only shapes the steps, so a rough solve is enough.
rough_information <- function(k, parts, preconditioner) {
  moved <- do.call(cbind, lapply(parts, `[[`, "moved"))
  product <- as.matrix(crossprod(moved, kernel_cg_run(k, moved, 0.02, 1000, preconditioner)$x))
  (product + t(product)) / 4
}
