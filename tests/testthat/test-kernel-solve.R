test_on_devices("Cholesky reproduces the reference Gaussian processes", {
  reference <- read.csv(outside_data("gp", "reference_r.csv"))
  for (case in split(reference, reference$name)) {
    data <- gp_fold(case$name)
    x <- data$x[seq_len(case$n_train), ]
    y <- data$y[seq_len(case$n_train)]
    kernel <- kernel_matern(1.5, case$lengthscale)
    r <- chol(gpu_kernel_matrix(x, kernel = kernel, ridge = case$noise_var))
    weights <- backsolve(r, backsolve(r, y, transpose = TRUE))
    predicted <- as.vector(gpu_kernel_matrix(data$test_x, x, kernel) %*% weights)
    expect_close(sqrt(mean((predicted - data$test_y)^2)), case$rmse, 1e-9)
    expect_close(2 * sum(log(diag(r))), case$logdet, 1e-9)
    expect_close(sum(y * weights), case$y_Kinv_y, 1e-9)
  }
})

test_on_devices("factors and direct solves agree with base R", {
  x <- random_points(131, 2)
  b <- matrix(rnorm(262), 131)
  k <- gpu_kernel_matrix(x, kernel = kernel_matern(), ridge = 0.1)
  dense <- direct_kernel(kernel_matern(), x) + diag(0.1, 131)
  expect_close(chol(k), chol(dense))
  expect_close(qr.coef(qr(k), b), solve(dense, b), 1e-11)
  expect_close(solve(k, b), solve(dense, b), 1e-11)
  expect_close(solve(k, gpu_array(b[, 1])), solve(dense, b[, 1]), 1e-11)
  expect_close(solve(k), solve(dense), 1e-11)
  expect_close(determinant(k)$modulus, determinant(dense)$modulus)
})

test_on_devices("a matrix that is not positive definite is solved, or named", {
  x <- 1:9
  far <- kernel_formula(~d)
  expect_close(solve(gpu_kernel_matrix(x, kernel = far), x), solve(abs(outer(x, x, "-")), x))
  shifted <- gpu_kernel_matrix(x, x + 0.1)
  expect_close(solve(shifted, x), solve(as.matrix(shifted), x), 1e-11)
  expect_error(solve(gpu_kernel_matrix(c(1, 1)), 1:2), "ridge", class = "cudastat_error_numeric")
})

test_on_devices("the pivoted factor is triangular, stops at the rank, and is exact at full rank", {
  x <- random_points(300, 2)
  k <- gpu_kernel_matrix(x, kernel = kernel_matern(0.5), ridge = 0.01)
  r <- chol(k, pivot = TRUE)
  pivot <- attr(r, "pivot")
  expect_on_device(r)
  expect_setequal(pivot, 1:300)
  expect_close(as.matrix(r), chol(as.matrix(k)[pivot, pivot]), 1e-11)

  quadratic <- gpu_kernel_matrix(x, kernel = kernel_polynomial(2))
  r <- chol(quadratic, pivot = TRUE)
  expect_identical(attr(r, "rank"), 6L)
  expect_close(crossprod(r), as.matrix(quadratic)[attr(r, "pivot"), attr(r, "pivot")], 1e-11)

  r <- chol(gpu_kernel_matrix(x), rank = 40)
  expect_identical(dim(r), c(40L, 300L))
  expect_close(crossprod(r), direct_kernel(kernel_gaussian(), x[attr(r, "pivot"), ]), 1e-3)
  long <- gpu_kernel_matrix(seq(0, 1, length.out = 2e5), kernel = kernel_polynomial(2))
  expect_identical(attr(chol(long, pivot = TRUE), "rank"), 3L)
  expect_survives_failed_allocations(chol(quadratic, rank = 3))
})

test_on_devices("conjugate gradients reach the tolerance, in double from single products too", {
  x <- matrix(runif(1800), 600)
  b <- cbind(sin(3 * rowSums(x)), rnorm(600), 0)
  kernel <- kernel_matern(1.5, 0.5)
  dense <- direct_kernel(kernel, x) + diag(0.01, 600)
  for (precision in c("double", "single")) {
    k <- gpu_kernel_matrix(x, kernel = kernel, ridge = 0.01, precision = precision)
    fit <- gpu_cg(k, b, tol = 1e-9)
    residual <- sqrt(colSums((b - dense %*% as.matrix(fit$x))^2) / colSums(b^2))[1:2]
    expect_true(fit$converged)
    expect_lt(max(residual), 1e-9)
    expect_close(fit$residual, c(residual, 0), 1e-2)
  }
  expect_warning(solve(k, b, method = "cg", maxit = 2), class = "cudastat_warning_convergence")
})

test_on_devices("solve() iterates where the matrix does not fit", {
  x <- seq(0, 1, length.out = 1500)
  k <- gpu_kernel_matrix(x, kernel = kernel_gaussian(0.1), ridge = 0.01)
  gc()
  withr::local_options(cudastat.memory_limit = gpu_memory()$used + 8 * 1500^2 / 2)
  expect_close(as.vector(k %*% solve(k, cos(5 * x))), cos(5 * x), 1e-7)
})

test_that("where doubles are slow, work in single turns to iterations sooner", {
  fast <- list(single = 2^42, double = 2^41)
  slow <- list(single = 2^37, double = 2^32)
  method <- function(n, precision, work) {
    k <- gpu_kernel_matrix(matrix(runif(2 * n), n), ridge = 0.1, precision = precision)
    cudastat:::quicker_method(k, 1, work)
  }
  expect_identical(method(3000, "single", fast), "direct")
  expect_identical(method(3000, "double", slow), "direct")
  expect_identical(method(2000, "single", slow), "direct")
  expect_identical(method(3000, "single", slow), "cg")

  is_exact <- function(precision, work) {
    problem <- list(y = numeric(3000), method = "auto", precision = precision)
    cudastat:::gp_is_exact(problem, 6000, 1, work)
  }
  expect_true(is_exact("single", fast))
  expect_true(is_exact("double", slow))
  expect_false(is_exact("single", slow))
})
