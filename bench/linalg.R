# Linear algebra in double, beside PyTorch on the card and base R on the host. Arguments pick cases:
#   CUDASTAT_DEVICE=cuda Rscript bench/linalg.R product cholesky qr solve lm glm cg
# The CPU back end takes smaller sizes.
source("bench/common.R")
cases <- c("product", "cholesky", "qr", "solve", "lm", "glm", "cg")
cases <- cases[wanted(cases)]
torch <- if (on_gpu) run_peer("linalg.py", cases) else numeric()
size <- if (on_gpu) 8192 else 2048
rows <- if (on_gpu) 1e6 else 1e5
set.seed(1)

normal <- function(rows, cols) gpu_rnorm(rows * cols, dim = c(rows, cols))

check <- function(actual, expected, tolerance = 1e-11) {
  stopifnot(max(abs(as.vector(actual) - as.vector(expected))) <= tolerance * max(abs(expected)))
}

bench_product <- function() {
  a <- normal(size, size)
  b <- normal(size, size)
  check((a %*% b)[1:3, 1:3], as.matrix(a[1:3, ]) %*% as.matrix(b[, 1:3]))
  seconds <- median_time(a %*% b, 11)
  rate <- sprintf("%.3g TFLOP/s", 2 * size^3 / seconds / 1e12)
  report(paste("product,", size), seconds, "cuBLAS", torch["product"], 0.95, rate)
}

bench_cholesky <- function() {
  a <- crossprod(normal(size, size)) / size
  diag(a) <- diag(a) + 1
  check(crossprod(chol(a))[, size], a[, size])
  report(paste("Cholesky,", size), median_time(chol(a), 11), "PyTorch", torch["cholesky"], 0.95)
  plain <- as.matrix(a)
  report(
    "Cholesky, from a plain matrix and back", median_time(as.matrix(chol(gpu_array(plain)))),
    "chol", median_time(chol(plain), 1), if (on_gpu) 12 else NA
  )
}

bench_qr <- function() {
  x <- normal(rows, 64)
  decomposition <- qr(x)
  q <- qr.Q(decomposition)
  check(crossprod(q), diag(64), 1e-13)
  check(q[1:999, ] %*% qr.R(decomposition), x[1:999, ], 1e-13)
  seconds <- median_time(qr.Q(qr(x)), 11)
  report(sprintf("QR with Q, %g x 64", rows), seconds, "PyTorch", torch["qr"], 5)
  rotation <- qr.Q(qr(matrix(rnorm(64^2), 64)))
  for (condition in c(1e5, 1e12)) {
    hard <- x %*% (condition^-(0:63 / 63) * rotation)
    seconds <- median_time(qr.Q(qr(hard, tol = 0)), 3)
    report(sprintf("the same, condition number %g", condition), seconds, "PyTorch", torch["qr"])
  }
}

bench_solve <- function() {
  a <- normal(size, size)
  b <- rnorm(size)
  check(a %*% solve(a, b), b, 1e-7)
  report(paste("solve,", size), median_time(solve(a, b), 3), "PyTorch", torch["solve"])
  report("the same, tol = 0", median_time(solve(a, b, tol = 0), 3), "PyTorch", torch["solve"])
}

bench_lm <- function() {
  x <- as.matrix(normal(rows, 64))
  y <- drop(x %*% rnorm(64)) + rnorm(rows)
  base_seconds <- median_time(base <- lm.fit(x, y), 1)
  check(gpu_lm_fit(x, y)$coefficients, base$coefficients)
  report(
    sprintf("least squares, %g x 64, from a plain matrix", rows), median_time(gpu_lm_fit(x, y)),
    "lm.fit", base_seconds, if (on_gpu) 40 else NA
  )
  seconds <- median_time(gpu_lm_fit(x, y, keep_q = TRUE), 3)
  report("the same, fetching Q's reflections too", seconds, "lm.fit", base_seconds)
}

bench_glm <- function() {
  x <- as.matrix(normal(rows / 5, 64))
  data <- list(x = x, y = rbinom(nrow(x), 1, plogis(x %*% rnorm(64, sd = 0.1))))
  base_seconds <- median_time(base <- glm(y ~ x, binomial, data), 1)
  check(coef(gpu_glm(y ~ x, binomial, data)), coef(base))
  seconds <- median_time(gpu_glm(y ~ x, binomial, data), 1)
  report(sprintf("logistic regression, %g x 64", nrow(x)), seconds, "glm", base_seconds)
}

# The five-point Laplacian on a square grid.
bench_cg <- function() {
  side <- round(sqrt(rows))
  bands <- list(rep(2, side), rep(-1, side - 1))
  line <- Matrix::bandSparse(side, k = 0:1, diagonals = bands, symmetric = TRUE)
  one <- Matrix::Diagonal(side)
  host <- as(Matrix::kronecker(line, one) + Matrix::kronecker(one, line), "CsparseMatrix")
  a <- gpu_sparse(host)
  b <- rnorm(side^2)
  held <- gpu_array(b)
  check(a %*% held, as.vector(host %*% b))
  ten_products <- function(a, x) for (i in 1:10) a %*% x
  report(
    sprintf("sparse product, %d rows", side^2), median_time(ten_products(a, held), 3) / 10,
    "Matrix", median_time(ten_products(host, b), 3) / 10
  )
  seconds <- median_time(fit <- gpu_cg(a, held), 1)
  check(as.vector(host %*% as.vector(fit$x)), b, 1e-7)
  report("conjugate gradients on it", seconds, note = paste(fit$iterations, "iterations"))
}

for (case in cases) match.fun(paste0("bench_", case))()
