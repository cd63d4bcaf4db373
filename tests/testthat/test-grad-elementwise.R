test_on_devices("mathematical functions have the gradients of their finite differences", {
  expect_gradients(
    runif(5, 0.2, 0.8),
    -x + 2 * x - x / 3 + 1 / x + abs(x - 0.1) + sqrt(x) + x %% 0.15 * 0,
    exp(x) + expm1(x) + log(x) + log1p(x) + log2(x) + log10(x) + log(x, 3),
    sin(x) + cos(x) + tan(x) + asin(x) + acos(x / 2) + atan(x) + atan2(x, 1 - x),
    sinh(x) + cosh(x) + tanh(x) + asinh(x) + acosh(x + 2) + atanh(x) + sinpi(x) + cospi(x),
    gamma(x + 1) + lgamma(x + 1) + digamma(x + 1) + lbeta(x + 1, 2 + x) + lchoose(x + 5, 2),
    x^2 + x^3 + x^0 + x^1 + x^5L + x^-1 + x^0.5 + x^2.5 + 2^x + x^x,
    pmin(x, 0.1, 1 - x) + pmax(x, rev(x) / 9) + floor(x + 3) * x + (x > 0) * x + as.integer(x)
  )
})

test_on_devices("distributions have gradients by their arguments and their parameters", {
  y <- c(0, 3, 1, 7)
  theta <- list(a = runif(4, 0.3, 0.7), b = 1.5)
  expect_gradients(
    theta,
    dnorm(y, x$a, x$b, log = TRUE) + dnorm(x$a) + pnorm(x$a, 1, x$b, log.p = TRUE) + qnorm(x$a),
    plogis(x$a, scale = x$b) + dlogis(y, x$a, x$b) + qlogis(x$a) + dexp(y, x$b, log = TRUE),
    dpois(y, x$a, log = TRUE) + dbinom(y, 9, x$a) + dnbinom(y, x$b, mu = x$a, log = TRUE),
    dgamma(y + 1, x$b, x$a, log = TRUE) + dbeta(x$a, x$b, 2) + dt(x$a, x$b, log = TRUE),
    dweibull(y + 1, x$b, x$a + 2, log = TRUE) + dlnorm(y + 1, x$a, x$b) + ppois(y, x$b)
  )
})

test_on_devices("what is recycled or repeated gets the sum of its uses", {
  m <- gpu_array(matrix(rnorm(12), 3))
  expect_gradients(
    rnorm(3),
    exp(m * x), m + x, x[1] * m, m - x[2], sweep(t(m), 2, x, "*"), outer(x, x), x %o% 1:2,
    suppressWarnings(x * 1:7), ifelse(gpu_array(c(TRUE, FALSE)), x, 0), scale(m * x),
    ifelse(TRUE, x, 0)
  )
  expect_gradient(function(x) sum(m + x), 2)
  expect_gradient(function(x) suppressWarnings(sum(1:7 + x)), c(1, 2, 3))
})

test_on_devices("a branch that is not taken adds nothing", {
  x <- c(-1, 0, 4)
  expect_equal(c(gpu_grad(function(x) sum(ifelse(x > 0, sqrt(x), 0)))(x)), c(0, 0, 0.25))
  expect_equal(c(gpu_grad(function(x) sum(ifelse(x > 0, x * log(x), x)))(x)), c(1, 1, log(4) + 1))
  expect_equal(c(gpu_grad(function(x) sum(x^2 + x^3))(x)), c(1, 0, 56))
  masked <- function(x) {
    y <- log(x)
    y[x <= 0] <- 0
    sum(y)
  }
  expect_equal(c(gpu_grad(masked)(x)), c(0, 0, 0.25))
})

test_on_devices("mapped and fused functions have gradients, with several results too", {
  k <- 0.5
  huber <- function(r) if (abs(r) <= k) r^2 / 2 else k * (abs(r) - k / 2)
  polar <- gpu_fuse(function(x, y) list(radius = sqrt(x^2 + y^2), angle = atan2(y, x), up = y > 0))
  x <- c(-2, 0.3, 1)
  expect_gradients(x, gpu_map(huber, x), polar(x, 2)$angle, with(polar(x, x[1]), radius * angle))
  k <- 1.5
  expect_gradients(x, gpu_map(huber, x))
})

test_that("a square costs no power or logarithm", {
  programs <- cudastat:::derivative_programs("^", NULL, list(c(1, 2), 2), c(TRUE, FALSE), list(1))
  expect_false(any(c("^", ".log", "/") %in% programs[[1]]$ops))
  expect_equal(cudastat:::evaluate_expression(programs[[1]], matrix(c(0, 3)))[, 1], c(0, 6))
})
