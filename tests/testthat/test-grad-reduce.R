test_on_devices("summaries of all elements have gradients", {
  expect_gradients(
    c(1.2, -0.4, 2, 0.7, -1.5),
    sum(x), mean(x), prod(x), min(x), max(x), range(x), gpu_logsumexp(x), max(x, 1, x[1] * 3),
    sum(x, x^2), var(x), sd(x), proportions(x)
  )
  gaps <- c(1, NA, 1, NaN, 1)
  expect_gradients(
    c(1.2, -0.4, 2, 0.7, -1.5),
    sum(x * gaps, na.rm = TRUE), mean(x * gaps, na.rm = TRUE), prod(x * gaps, na.rm = TRUE),
    max(x * gaps, na.rm = TRUE)
  )
})

test_on_devices("summaries by margin have gradients", {
  gaps <- replace(rep(1, 24), c(2, 9), NA)
  expect_gradients(
    array(sample(24) / 10, 2:4),
    rowSums(x), colMeans(x), rowMeans(x * gaps, TRUE, 2), apply(x, 2, sum), apply(x, c(1, 3), max),
    apply(x, c(3, 1), mean), apply(x, 3, prod), apply(x, 2, min), gpu_logsumexp(x, 2),
    gpu_logsumexp(x, c(1, 3)), apply(x, 2, sd), apply(x * gaps, 3, max, na.rm = TRUE),
    x[apply(x, 3, which.max)]
  )
})

test_on_devices("summaries by group have gradients", {
  group <- c("b", "a", "b", "c", "a", "b")
  partial <- replace(group, 2, NA)
  gaps <- c(NA, 1, 1, 1, 1, 1)
  expect_gradients(
    sample(6) / 4,
    rowsum(x, group), rowsum(cbind(x, x^2), group), rowsum(x * gaps, group, na.rm = TRUE),
    tapply(x, group, mean), tapply(x, partial, sum), tapply(x, partial, max),
    tapply(x * gaps, group, mean, na.rm = TRUE), tapply(x, partial, prod)
  )
})

test_on_devices("ties share a gradient, and zeros and infinities spoil none", {
  at <- function(f, x) c(gpu_grad(f)(x))
  expect_equal(at(max, c(1, 3, 3, 2)), c(0, 0.5, 0.5, 0))
  expect_equal(at(prod, c(2, 0, 3)), c(0, 6, 0))
  expect_equal(at(prod, c(0, 0, 3)), c(0, 0, 0))
  expect_equal(at(gpu_logsumexp, c(-Inf, 1000, 1000)), c(0, 0.5, 0.5))
  expect_equal(at(function(x) sum(cummax(x)), c(2, 1, 2, 0)), c(2, 0, 2, 0))
  for (x in list(c(2, 0, 3), c(0, 0, 3))) {
    expect_gradient(function(x) weighted_total(gpu_grad(prod)(x)), x)
    expect_gradient(function(x) weighted_total(gpu_grad(function(x) sum(cumprod(x)))(x)), x)
  }
})

test_on_devices("running totals have gradients", {
  expect_gradients(sample(11) / 5 - 1, cumsum(x), cumprod(x), cummax(x), cummin(x), cumprod(x[1]))
  expect_gradient(function(x) sum(cumsum(x)), matrix(rnorm(4), 2))
})
