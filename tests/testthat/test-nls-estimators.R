wells <- 10^seq(-2, 2, length.out = 10)
hill_curve <- y ~ low + (high - low) / (1 + (wells / ec50)^hill)
hill_start <- c(low = 0, high = 90, ec50 = 2, hill = 1)

# Curves whose `ec50` is 1, with `shift` added to the point `at` of each.
plate <- function(n, shift) {
  y <- matrix(rnorm(10 * n, 5 + 95 / (1 + wells^1.2), 3), 10)
  at <- cbind(sample(10, n, replace = TRUE), seq_len(n))
  y[at] <- y[at] + shift
  list(y = y, at = at)
}

spoilt <- function(ec50, fits) mean(!(fits$status == "converged" & abs(log(abs(ec50))) < log(1.5)))

test_on_devices("one gross outlier in ten wells seldom spoils a robust fit", {
  data <- plate(400, c(-45, 45))
  fits <- gpu_nls(hill_curve, data, hill_start)
  expect_gt(spoilt(fits$ec50, fits), 0.4)
  for (precision in c("double", "single")) {
    fits <- gpu_nls(hill_curve, data, hill_start, estimator = "robust", precision = precision)
    expect_lt(spoilt(fits$ec50, fits), 0.05)
  }
  fits <- gpu_nls(y ~ SSfpl(log(wells), high, low, middle, scale), data, estimator = "robust")
  expect_lt(spoilt(exp(fits$middle), fits), 0.05)
})

test_on_devices("the intervals of robust fits cover, with an outlier or without", {
  for (shift in c(0, 60)) {
    fits <- gpu_nls(hill_curve, plate(1000, shift), hill_start, estimator = "robust")
    limits <- confint(fits, "ec50")
    expect_gt(mean(limits[, 1] < 1 & 1 < limits[, 2]), 0.91)
  }
})

test_on_devices("a robust fit is least squares on the points that it keeps", {
  data <- plate(40, 1e4)
  data$w <- runif(10, 0.5, 2)
  data$y[cbind(data$at[1, 1] %% 10 + 1, 1)] <- NA
  fits <- gpu_nls(hill_curve, data, hill_start, estimator = "robust", weights = w)
  alone <- gpu_nls(
    hill_curve, list(y = data$y[, 7]), hill_start,
    estimator = "robust", weights = data$w
  )
  expect_identical(coef(alone)[1, ], coef(fits)[7, ])
  data$y[data$at] <- NA
  clean <- gpu_nls(hill_curve, data, hill_start, weights = w)
  same <- which(fits$nobs == clean$nobs)
  expect_gt(length(same), 20)
  expect_close(coef(fits)[same, ], coef(clean)[same, ], 1e-5)
  expect_close(fits$deviance[same], clean$deviance[same], 1e-8)
  band <- function(x) predict(x[same, ], list(wells = 1:2), "prediction", weights = 1)
  expect_close(band(fits), band(clean), 1e-5)
  expect_close(sqrt(vcov(fits)["ec50", "ec50", ]), fits$se_ec50, 1e-5)

  expect_refused(logLik(fits), "needs a likelihood")
  expect_refused(AIC(fits), "needs a likelihood")
  expect_refused(anova(fits, fits), "needs a likelihood")
  expect_refused(confint(fits, method = "profile"), "needs a likelihood")
})

test_on_devices("a robust fit of a long curve withstands many outliers", {
  for (n in c(40, 300, 9000)) {
    x <- runif(n, 0, 4)
    y <- 10 * exp(-x) + rnorm(n, sd = 0.1)
    wild <- sample(n, n / 5)
    fit <- gpu_nls(
      y ~ a * exp(-k * x), list(y = replace(y, wild, y[wild] + runif(n / 5, 3, 30))),
      c(a = 5, k = 2),
      estimator = "robust"
    )
    expect_converged(fit)
    expect_parameters(fit, c(a = 10, k = 1), 0.03)
    expect_close(fit$nobs / n, 0.8, 0.05)
  }
})

test_on_devices("a binomial fit and its inference are those of glm", {
  data <- data.frame(x = -3:4, n = c(20, 25, 0, 30, 18, 22, 20, 9))
  data$k <- c(0, 3, 0, 14, 12, 19, 20, 9)
  fit <- function(...) {
    gpu_nls(k / n ~ 1 / (1 + exp(-a - b * x)), data, estimator = "binomial", weights = n, ...)
  }
  full <- fit(start = c(a = 1, b = 0))
  less <- fit(start = c(b = 1), fixed = c(a = 0))
  reference <- glm(k / n ~ x, binomial, data[-3, ], n, control = list(epsilon = 1e-14))
  expect_converged(full)
  expect_close(unlist(full[1:4]), c(coef(summary(reference))[, 1:2]), 1e-6)
  expect_close(full$deviance, deviance(reference), 1e-6)
  expect_close(vcov(full), vcov(reference), 1e-6)
  expect_close(AIC(full), AIC(reference), 1e-6)
  test <- anova(update(reference, ~ . - 1), reference, test = "Chisq")
  expect_close(anova(less, full)$`Pr(>Chi)`, test$`Pr(>Chi)`[2], 1e-6)
  for (b in confint(full, "b", method = "profile")) {
    held <- glm(k / n ~ offset(b * x), binomial, data[-3, ], n)
    expect_close(deviance(held) - deviance(reference), qchisq(0.95, 1), 1e-3)
  }
  link <- predict(reference, list(x = 0.5), se.fit = TRUE)
  band <- plogis(link$fit + qnorm(c(0.5, 0.025, 0.975)) * link$se.fit)
  expect_close(c(predict(full, list(x = 0.5), "confidence")), band, 1e-6)
  expect_parameters(fit(start = c(a = 1, b = 0), precision = "single"), coef(full)[1, ], 1e-3)
})

test_on_devices("a binomial response is a proportion with its trials, or 0 and 1", {
  fit <- function(formula, ...) gpu_nls(formula, mtcars, estimator = "binomial", ...)
  found <- fit(am ~ SSlogis(wt, top, middle, scale), fixed = c(top = 1))
  expect_close(found$deviance, deviance(glm(am ~ wt, binomial, mtcars)), 1e-6)
  expect_refused(fit(gear / 5 ~ p, start = c(p = 0.5)), "trials in `weights`")
  expect_true(fit(gear ~ p, start = c(p = 0.5), weights = carb)$status == "unusable")
})
