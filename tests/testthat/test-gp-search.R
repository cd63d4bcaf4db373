rmse <- function(a, b) sqrt(mean((a - b)^2))

test_on_devices("the search finds the best maximum of a seasonal series", {
  skip_if_sanitized()
  expect_gt(c(logLik(gpu_gp(c(time(co2)), c(co2)))), -624.9)
  expect_gt(c(logLik(gpu_gp(c(time(AirPassengers)), log(c(AirPassengers))))), 102.25)
})

test_on_devices("copies of rows do not hide the noise", {
  x <- runif(100)
  y <- sin(6 * x) + rnorm(100, sd = 0.3)
  rows <- sample(100, replace = TRUE)
  expect_equal(sqrt(gpu_gp(x[rows], y[rows])$noise), 0.3, tolerance = 0.25)
  expect_gt(gpu_ksmooth(x[rows], y[rows])$bandwidth, gpu_ksmooth(x, y)$bandwidth / 2)
})

test_on_devices("the units of a column do not matter", {
  x <- cbind(runif(400), 1e4 * runif(400))
  fit <- gpu_gp(x, sin(6 * x[, 1]) + rnorm(400, sd = 0.1))
  expect_lt(rmse(fitted(fit), sin(6 * x[, 1])), 0.035)
})

covered <- function(fit, x, y) {
  band <- predict(fit, x, interval = "prediction")
  mean(y >= band[, "lwr"] & y <= band[, "upr"])
}

test_on_devices("intervals allow for what was learnt from few rows", {
  skip_if_sanitized()
  shares <- replicate(20, {
    x <- runif(108)
    y <- sin(6 * x) + rnorm(108, sd = 0.3)
    covered(stopping_short(gpu_gp(x[1:8], y[1:8])), x[-(1:8)], y[-(1:8)])
  })
  expect_gt(mean(shares), 0.88)
})

test_on_devices("intervals allow for many lengthscales that were learnt", {
  skip_if_sanitized()
  x <- state.x77[, -4]
  y <- state.x77[, 4]
  shares <- vapply(split(sample(50), 1:5), function(out) {
    covered(stopping_short(gpu_gp(x[-out, ], y[-out], ard = TRUE)), x[out, ], y[out])
  }, 0)
  expect_gte(mean(shares), 0.88)
})

test_that("a climb finds a ladder's peak from any rung, past rungs that cannot be evaluated", {
  set.seed(1)
  for (trial in 1:100) {
    size <- sample(6, 1)
    peak <- sample(size, 1)
    heights <- -abs(seq_len(size) - peak)
    heights[seq_len(size) < sample(peak, 1)] <- -Inf
    best <- climb_ladder(seq_len(size), sample(size, 1), function(i) list(value = heights[i]))
    expect_identical(best$rung, peak)
  }
})
