test_on_devices("several starts find the least of minima that lie close together", {
  t <- 50 * 2^(0:6)
  truth <- cbind(a = 1000, b = 1950, T1 = runif(1500, 200, 2500))
  y <- abs(1000 - 1950 * exp(-outer(t, truth[, 3], "/")) + rnorm(7 * 1500, sd = 25))
  fit <- function(start, ...) gpu_nls(y ~ abs(a - b * exp(-t / T1)), NULL, start, ...)
  start <- c(a = 800, b = 1600, T1 = 1000)
  least <- fit(truth)$deviance
  one <- fit(start)
  several <- fit(start, nstart = 8)
  expect_gt(mean(one$deviance > 1.001 * least), 0.03)
  expect_lt(mean(several$deviance > 1.001 * least), 0.005)
  expect_true(all(several$deviance <= one$deviance & several$a > 0))
  withr::local_options(cudastat.chunk_size = 101)
  expect_identical(coef(fit(start, nstart = 8)), coef(several))
  expect_refused(fit(start, nstart = 0), "`nstart`")
})

test_on_devices("several starts range over the bounds, and leave what is fixed", {
  x <- 1:40 / 4
  w <- runif(30, 0.5, 5)
  y <- 2 * sin(outer(x, w)) + rnorm(40 * 30, sd = 0.1)
  fits <- gpu_nls(
    y ~ a * sin(w * x), NULL, c(w = 1),
    fixed = c(a = 2), lower = c(w = 0), upper = c(w = 6), nstart = 60
  )
  expect_parameters(fits, data.frame(a = 2, w), 0.02)
})

test_on_devices("a fit crosses a long curved valley, and a plateau does not catch it", {
  x <- seq(50, 125, 5)
  y <- 0.005 * exp(6000 / (x + 340))
  fit <- gpu_nls(y ~ a * exp(b / (x + d)), start = c(a = 1, b = 3e5, d = 2e4))
  expect_converged(fit)
  expect_parameters(fit, c(a = 0.005, b = 6000, d = 340), 1e-5)
  x <- 1:8
  y <- 500 * (1 - exp(-0.4 * x))
  fit <- gpu_nls(y ~ a * (1 - exp(-k * x)), start = c(a = 1, k = 1))
  expect_parameters(fit, c(a = 500, k = 0.4), 1e-8)
})

test_on_devices("each fit may have its own bounds", {
  data <- data.frame(id = rep(c("c", "a", "d", "b"), each = 6), x = 1:6)
  data$y <- 10 * exp(-0.5 * data$x) + rnorm(24, sd = 0.05)
  lower <- data.frame(id = c("d", "c", "b", "a"), k = c(0.3, NA, 0.7, 0))
  upper <- cbind(k = c(0.4, Inf, 1, 0.3), a = c(20, 20, 9, 20))
  fit <- function(data, ...) gpu_nls(y ~ a * exp(-k * x), data, c(a = 5, k = 1), by = "id", ...)
  fits <- fit(data, lower = lower, upper = upper, nstart = 4)
  expect_converged(fits)
  expect_identical(c(fits$k[-3], fits$a[3]), c(0.4, 0.7, 0.3, 9))
  expect_identical(df.residual(fits), c(4L, 4L, 4L, 5L))
  for (i in 1:4) {
    one <- fit(data[data$id == letters[i], ], lower = c(k = lower$k[5 - i]), upper = upper[i, ])
    expect_close(unlist(fits[i, 2:7]), unlist(one[2:7]), 1e-6)
    expect_close(confint(fits[i, ], method = "profile"), confint(one, method = "profile"), 1e-4)
  }
  keyed <- data.frame(id = letters[1:4], upper)
  pieces <- gpu_chunks(function(i) split(data, data$id > "a")[[i]], 2)
  expect_close(confint(fit(pieces, lower = lower, upper = keyed)), confint(fits), 1e-5)

  expect_refused(fit(data, lower = upper[1:3, ]), "`lower` has 3 rows for 4 fits")
  expect_refused(fit(data, lower = lower[-1, ]), "`lower` has no row for the group d")
  expect_refused(fit(data, lower = c(k = 0.35), upper = upper), "no room for `k` in fit 4")
  expect_refused(fit(data, upper = upper, fixed = c(a = 10)), "`a` outside its bounds")
})

test_on_devices("a fit that stalls at its start has no estimates", {
  x <- 1:6
  fit <- gpu_nls(y ~ a * exp(-k * x), list(y = exp(-x)), c(a = 2, k = 1e4))
  expect_false(fit$status == "converged")
  expect_true(all(is.na(coef(fit))))
})
