test_on_devices("products have gradients by both factors", {
  plain <- matrix(rnorm(8), 4)
  expect_gradients(
    list(a = matrix(rnorm(12), 3), b = matrix(rnorm(8), 4), u = rnorm(3), v = rnorm(4)),
    x$a %*% x$b, x$a %*% x$v, x$u %*% x$a, x$a %*% plain, t(plain) %*% x$b, x$v %*% x$v,
    x$u %*% t(x$v), crossprod(x$a, x$u), crossprod(x$v, x$b), crossprod(x$b, t(x$a)),
    tcrossprod(x$a, t(x$b)), tcrossprod(x$u, x$v), tcrossprod(x$v, x$a), crossprod(x$a),
    tcrossprod(x$a), crossprod(x$u), tcrossprod(x$u), sum(x$a %*% x$b)
  )
})

test_on_devices("rows that na.rm leaves out do not spoil the gradient of a product", {
  x <- gpu_array(replace(matrix(rnorm(12), 4), 6, NA))
  expect_gradient(function(beta) sum((x %*% beta)^2, na.rm = TRUE), rnorm(3))
  expect_gradient(function(beta, x) mean(exp(x %*% beta), na.rm = TRUE), rnorm(3), x)
  expect_gradient(function(beta) sum(ifelse(1:4 != 2, sin(x %*% beta), 0)), rnorm(3))
})

test_on_devices("Cholesky factors and triangular systems have gradients", {
  expect_gradients(
    list(a = matrix(runif(16), 4) + diag(4, 4), b = matrix(rnorm(8), 4)),
    chol(x$a), chol(crossprod(x$a)), chol(x$a[1, 1, drop = FALSE]), sum(log(diag(chol(x$a)))),
    chol2inv(x$a), chol2inv(x$a, 2), chol2inv(chol(x$a)), backsolve(x$a, x$b),
    backsolve(x$a, x$b[, 1], transpose = TRUE), backsolve(x$a, x$b, k = 3),
    forwardsolve(x$a, x$b), forwardsolve(x$a, 1:4, transpose = TRUE),
    backsolve(diag(4) + 1, x$b)
  )
})

test_on_devices("a Gaussian process's likelihood has first and second derivatives", {
  distances <- gpu_array(as.matrix(dist(runif(6))))
  y <- rnorm(6)
  f <- function(theta) {
    r <- chol(exp(theta[1] - distances^2 * exp(theta[2])) + exp(theta[3]) * diag(6))
    sum(log(diag(r))) + sum(backsolve(r, y, transpose = TRUE)^2) / 2 + sum(chol2inv(r))
  }
  expect_gradient(f, c(0, 1, -1))
  expect_gradient(function(theta) weighted_total(gpu_grad(f)(theta)), c(0, 1, -1))
})
