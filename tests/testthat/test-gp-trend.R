# Universal kriging, by its textbook formulas.
direct_kriging <- function(x, y, kernel, noise, at = x) {
  inverse <- solve(direct_kernel(kernel, x) + diag(noise, nrow(x)))
  h <- cbind(1, x)
  covariance <- solve(t(h) %*% inverse %*% h)
  beta <- drop(covariance %*% t(h) %*% inverse %*% y)
  left <- y - drop(h %*% beta)
  cross <- direct_kernel(kernel, at, x)
  lever <- cbind(1, at) - cross %*% inverse %*% h
  list(
    beta = beta, beta_covariance = covariance,
    mean = drop(cbind(1, at) %*% beta + cross %*% inverse %*% left),
    covariance = direct_kernel(kernel, at) - cross %*% inverse %*% t(cross) +
      lever %*% covariance %*% t(lever),
    log_likelihood = (c(determinant(inverse / (2 * pi))$modulus) - sum(left * inverse %*% left)) / 2
  )
}

sloping <- function(n) {
  d <- data.frame(u = runif(n), v = runif(n), noise = 10^runif(n, -3, -1))
  d$y <- 5 + 4 * d$u - 2 * d$v + sin(12 * d$u) / 2 + rnorm(n, sd = sqrt(d$noise))
  d
}

test_on_devices("a linear trend and known noise give the closed forms, by either method", {
  d <- sloping(120)
  x <- as.matrix(d[1:2])
  at <- 3 * random_points(6, 2)
  kernel <- kernel_matern(2.5, c(0.2, 1), 0.3)
  expected <- direct_kriging(x, d$y, kernel, d$noise, at)
  se <- sqrt(diag(expected$covariance))
  for (method in c("cg", "cholesky")) {
    tolerance <- if (method == "cg") 1e-5 else 1e-10
    fit <- gpu_gp(x, d$y, kernel, d$noise, optimize = FALSE, method = method, trend = "linear")
    found <- predict(fit, at, se.fit = TRUE, interval = "prediction", noise_var = 1:6)
    half <- qnorm(0.975) * sqrt(se^2 + 1:6)
    expect_close(found$fit, expected$mean + cbind(0, -half, half), tolerance)
    expect_close(found$se.fit, se, tolerance)
    expect_close(fit$slopes, expected$beta[-1], tolerance)
    expect_close(vcov(fit)[-1, -1], expected$beta_covariance[-1, -1], tolerance)
    expect_close(fitted(fit), predict(fit), tolerance)
    expect_lt(abs(logLik(fit) - expected$log_likelihood), 1e-8 + 4 * fit$log_likelihood_se)
    expect_lt(fit$log_likelihood_se, 2)
  }
  own <- predict(fit, se.fit = TRUE, interval = "prediction")
  expect_close(((own$fit[, 3] - own$fit[, 1]) / qnorm(0.975))^2, own$se.fit^2 + d$noise, 1e-10)
  expect_equal(rowMeans(confint(fit)), coef(fit)[c("mean", "slope_u", "slope_v")])
  draws <- as.matrix(simulate(fit, 20000, seed = 1, newdata = at, type = "latent"))
  expect_close(cov(t(draws)), expected$covariance, 0.04)
  expect_damage_noticed(fit, at)
})

test_on_devices("the search maximises the likelihood with a trend and weights", {
  d <- sloping(150)
  x <- as.matrix(d[1:2])
  ratio <- d$noise * mean(1 / d$noise)
  likelihood <- function(logs) {
    kernel <- kernel_gaussian(exp(logs[1]), exp(logs[2]))
    direct_kriging(x, d$y, kernel, exp(logs[3]) * ratio)$log_likelihood
  }
  fit <- gpu_gp(y ~ u + v, d, kernel_gaussian(), weights = 1 / noise, trend = "linear")
  expect_equal(c(logLik(fit)), likelihood(log(coef(fit)[1:3])))
  best <- optim(log(coef(fit)[1:3]), likelihood, method = "BFGS", control = list(fnscale = -1))
  expect_lt(best$value - logLik(fit), 1e-3)
  expect_identical(attr(logLik(fit), "df"), 6L)
  expect_equal(fit$noise_var * fit$relative_noise / d$noise, rep(1, 150), tolerance = 0.3)
  expect_lt(best$value - likelihood(log(coef(update(fit, method = "cg"))[1:3])), 0.5)
})

test_on_devices("a trend carries on past the data, with intervals that hold it", {
  d <- sloping(60)
  d$group <- gl(2, 30)
  d$level <- 0.1
  fit <- gpu_gp(y ~ u + v + group + level, d, noise_var = noise, trend = "linear")
  expect_equal(fit$noise_var * fit$relative_noise, d$noise)
  expect_false("noise_var" %in% rownames(vcov(fit)))
  expect_identical(fit$slopes[["level"]], 0)
  band <- predict(fit, data.frame(u = 6, v = 0.5, group = "2", level = 0.1), interval = "conf")
  expect_true(band[, "lwr"] < 28 && 28 < band[, "upr"] && band[, "lwr"] > 10)
})

test_on_devices("the noise of rows follows a subset and incomplete rows", {
  d <- sloping(30)
  d$noise[4] <- NA
  fit <- gpu_gp(y ~ u, d, noise_var = noise, subset = v > 0.2, na.action = na.omit)
  expect_equal(fit$noise_var * fit$relative_noise, c(na.omit(d$noise[d$v > 0.2])))
  one <- function(variance) gpu_gp(y ~ u, d, noise_var = variance, optimize = FALSE)
  expect_identical(one(0.3)$noise_var, 0.3)
  expect_equal(fitted(one(rep(0.3, 30))), fitted(one(0.3)))
})

test_on_devices("noise and trends that make no sense are refused", {
  expect_refused(gpu_gp(1:4, 1:4, noise_var = 1:3), "`noise_var` has 3 rows")
  expect_refused(gpu_gp(1:4, 1:4, noise_var = c(1, 1, -1, 1)), "must not be negative")
  expect_refused(gpu_gp(1:4, 1:4, noise_var = 1:4, weights = 1:4), "must be one number")
  expect_refused(gpu_gp(1:4, 1:4, weights = 0:3), "must be positive")
  expect_refused(gpu_gp(1:4, 1:4, mean = 0, trend = "linear"), "learns its `mean`")
  expect_refused(gpu_gp(1:2, 1:2, trend = "linear"), "needs more rows")
  expect_refused(predict(gpu_gp(1:4, 1:4, optimize = FALSE), 2, noise_var = 1), "prediction")
  expect_equal(predict(stopping_short(gpu_gp(1:9, 2 * (1:9), trend = "linear")), 100), 200)
})

test_on_devices("the plot of a surface draws contours of its uncertainty", {
  d <- sloping(30)
  file <- withr::local_tempfile()
  withr::with_pdf(file, plot(gpu_gp(y ~ u + v, d, optimize = FALSE)), compress = FALSE)
  expect_true(any(grepl("+/-", readLines(file, warn = FALSE), fixed = TRUE, useBytes = TRUE)))
})
