local_cpu()

decay <- y ~ a * exp(-k * x) + b
decay_start <- c(a = 5, k = 0.5, b = 1)

# Groups of unequal size in shuffled rows, with a missing response, input and weight.
decay_data <- function(sizes = c(9, 12, 40)) {
  data <- data.frame(id = rep(letters[seq_along(sizes)], sizes), w = runif(sum(sizes), 0.5, 2))
  data$x <- unlist(lapply(sizes, function(size) seq(0, 8, length.out = size)))
  data$y <- 5 * exp(-0.6 * data$x) + 1 + rnorm(nrow(data), sd = 0.15 / sqrt(data$w))
  data$y[3] <- data$x[12] <- NA
  data$w[30] <- 0
  data[sample(nrow(data)), ]
}

own_nls <- function(formula, data, start) {
  data <- data[complete.cases(data) & data$w > 0, ]
  do.call(close_nls, list(formula, data, start, weights = data$w))
}

test_on_devices("each group's inference is that of nls, in any subset of the table", {
  data <- decay_data()
  fits <- gpu_nls(decay, data, decay_start, by = "id", weights = w)[c(3, 1, 2, 3), ]
  held <- gpu_nls(decay, data, decay_start[1:2], by = "id", weights = w, fixed = c(b = 1))
  tests <- anova(fits, held)
  for (i in 1:4) {
    own <- data[data$id == fits$id[i], ]
    full <- own_nls(decay, own, decay_start)
    less <- own_nls(y ~ a * exp(-k * x) + 1, own, decay_start[1:2])
    expect_equal(vcov(fits)[, , i], vcov(full), tolerance = 1e-5)
    expect_close(vcov(held)[, , fits$curve[i]], rbind(cbind(vcov(less), 0), 0), 1e-5)
    expect_close(logLik(fits)[i], c(logLik(full)), 1e-8)
    expect_close(unname(AIC(fits, held)[i, ]), AIC(full, less)$AIC, 1e-8)
    expect_close(BIC(fits)[i], BIC(full), 1e-8)
    expect_close(c(sigma(fits)[i], df.residual(fits)[i]), c(sigma(full), df.residual(full)), 1e-8)
    expect_equal(unlist(tests[i, 4:9]), unlist(anova(full, less)[2, ]), tolerance = 1e-6)
  }
  expect_identical(tests$id, fits$id)
  expect_identical(colnames(AIC(fits, held)), c("fits", "held"))
  expect_close(anova(held, fits)$`Pr(>F)`, tests$`Pr(>F)`[c(2, 3, 1)])
  expect_identical(anova(held, fits, held)$model, rep(2:3, each = 3))
})

test_that("columns with their own inputs and weights have the inference of groups", {
  data <- decay_data(c(12, 12, 12))
  wide <- lapply(data[c("x", "y", "w")], function(x) sapply(split(x, data$id), identity))
  columns <- gpu_nls(decay, wide, decay_start, weights = w)[3:2, ]
  groups <- gpu_nls(decay, data, decay_start, by = "id", weights = w)[3:2, ]
  expect_identical(dimnames(vcov(columns))[[3]], c("c", "b"))
  profile <- function(fits) confint(fits, method = "profile")
  band <- function(fits) predict(fits, list(x = 1:3), "prediction", weights = 3:1)
  for (f in list(vcov, AIC, profile, band)) expect_close(c(f(columns)), c(f(groups)), 1e-6)
  expect_close(
    predict(columns, interval = "prediction")[, 2, ],
    predict(groups, interval = "prediction")[data$id == "b", ], 1e-6
  )
})

test_that("a linear model has the bands of lm, in its shapes", {
  data <- data.frame(x = 1:9, y = 1:9 + rnorm(9), w = runif(9, 1, 3))
  fit <- gpu_nls(y ~ a + b * x, data, c(a = 0, b = 2), weights = w)
  line <- lm(y ~ x, data, weights = w)
  new <- data.frame(x = c(-3, NA, 20), w = 1:3)
  expect_close(vcov(fit), vcov(line))
  expect_equal(
    predict(fit, new, "confidence", 0.8, se.fit = TRUE),
    predict(line, new, se.fit = TRUE, interval = "confidence", level = 0.8),
    ignore_attr = c("names", "dimnames"), tolerance = 1e-6
  )
  expected <- predict(line, new, interval = "prediction", weights = new$w)
  expect_close(predict(fit, new, "prediction", weights = w), expected, 1e-6)
  expected <- suppressWarnings(predict(line, interval = "prediction"))
  expect_close(predict(fit, interval = "prediction"), expected, 1e-6)
  expect_close(c(confint(fit, method = "profile")), c(t(confint(line))), 1e-6)
})

test_that("bands cover the curve and new points, at dose 0 too", {
  dose <- c(0, 2^(-5:5))
  truth <- 5 + 95 / (1 + dose^1.3)
  draw <- function() matrix(rnorm(12 * 2000, truth, 3), 12)
  y <- draw()
  fits <- gpu_nls(y ~ SSfpl(log(dose), high, low, middle, scale))
  covered <- function(band, y) rowMeans(band[, , "lwr"] <= y & y <= band[, , "upr"])
  expect_lt(max(abs(covered(predict(fits, interval = "confidence"), truth) - 0.95)), 0.02)
  expect_lt(max(abs(covered(predict(fits, interval = "prediction"), draw()) - 0.95)), 0.02)
  expect_close(c(t(sqrt(apply(vcov(fits), 3, diag)))), unlist(fits[5:8], use.names = FALSE), 1e-6)
})

test_on_devices("profile limits are those of nls, and where the F test is just significant", {
  skip_if_not_installed("MASS")
  data <- decay_data()
  fits <- gpu_nls(decay, data, decay_start, by = "id", weights = w)
  limits <- confint(fits, level = 0.9, method = "profile")
  for (i in 1:3) {
    own <- data[data$id == fits$id[i] & complete.cases(data) & data$w > 0, ]
    one <- nls(decay, own, decay_start, weights = w)
    expect_close(unname(limits[i, ]), c(t(suppressMessages(confint(one, level = 0.9)))), 1e-3)
  }
  start <- data.frame(a = 5, k = limits[, "k_upper"], b = 1)
  held <- gpu_nls(decay, data, start, by = "id", weights = w, fixed = "k")
  expect_close(anova(held, fits)$`Pr(>F)`, rep(0.1, 3), 1e-5)
  expect_identical(c(confint(held, "k", method = "profile")), rep(start$k, 2))
})

test_that("a profile ends at a bound, at infinity, or with NA", {
  data <- data.frame(x = 1:6, y = c(1.2, 1.8, 3.2, 3.6, 4.9, 5.3))
  limits <- function(...) unname(confint(gpu_nls(..., data = data), method = "profile")[1, ])
  saturating <- y ~ SSmicmen(x, Vm, K)
  free <- limits(saturating)
  expect_identical(free[c(2, 4)], c(Inf, Inf))
  expect_close(limits(saturating, upper = c(K = 500))[3:4], c(free[3], 500), 1e-5)
  expect_identical(limits(y ~ SSasymp(x, top, first, lrc))[c(2, 5)], c(Inf, -Inf))
  expect_identical(limits(y ~ a * x, start = c(a = 0), upper = 0.5)[2], 0.5)
  expect_true(is.na(limits(y ~ a * x + sqrt(b), start = c(a = 1, b = 0.1))[3]))
  expect_identical(limits(y ~ a * b * x, start = c(a = 1, b = 2)), rep(NA_real_, 4))
  # A nearly straight curve also fits with both parameters negative, beyond a ridge.
  data$y <- data$x + c(0.3, -0.3, 0.3, -0.2, 0.2, -0.2)
  expect_true(all(limits(saturating) > 0))
})

test_on_devices("Poisson fits have the inference of glm", {
  skip_if_not_installed("MASS")
  data <- data.frame(x = 1:30 / 10, w = rep(1:2, 15))
  data$y <- rpois(30, exp(2 - data$x))
  fit <- function(...) gpu_nls(y ~ exp(a + b * x), data, ..., weights = w, estimator = "poisson")
  full <- fit(c(a = 0, b = 0))
  line <- glm(y ~ x, poisson, data, w, control = list(epsilon = 1e-14))
  expect_close(vcov(full), vcov(line), 1e-4)
  expect_close(c(AIC(full), BIC(full)), c(AIC(line), BIC(line)), 1e-6)
  expect_equal(
    unlist(anova(fit(c(a = 0), fixed = c(b = 0)), full)[3:6]),
    unlist(anova(update(line, ~1), line)[2, 1:4]),
    tolerance = 1e-4
  )
  expect_close(c(confint(full, method = "profile")), c(t(suppressMessages(confint(line)))), 1e-3)
  link <- predict(line, se.fit = TRUE)
  expected <- exp(link$fit + outer(qnorm(0.975) * link$se.fit, c(0, -1, 1)))
  expect_close(predict(full, interval = "confidence"), expected, 1e-4)
})

test_that("a prediction band covers new counts", {
  x <- 1:6
  draw <- function() matrix(rpois(6 * 2000, 400 * exp(-x / 2)), 6)
  y <- draw()
  fits <- gpu_nls(y ~ a * exp(-k * x), start = c(a = 300, k = 1), estimator = "poisson")
  band <- predict(fits, interval = "prediction")
  new <- draw()
  expect_lt(max(abs(rowMeans(band[, , 2] <= new & new <= band[, , 3]) - 0.955)), 0.02)
})

test_that("fits that failed have no inference, and spoil no other", {
  x <- 1:5
  y <- cbind(NA, x + sin(x), c(1, 2, NA, NA, NA))
  fits <- gpu_nls(y ~ a * x^b, start = c(a = 2, b = 2))
  known <- c(FALSE, TRUE, FALSE)
  expect_no_warning({
    expect_identical(!is.na(vcov(fits)[1, 2, ]), known)
    expect_identical(!is.na(confint(fits, method = "profile")[, 1]), known)
    expect_identical(!is.na(predict(fits, interval = "prediction")[1, , "upr"]), known)
    expect_identical(!is.na(anova(gpu_nls(y ~ a * x, start = c(a = 2)), fits)$`Pr(>F)`), known)
  })
  expect_identical(dim(vcov(fits[0, ])), c(2L, 2L, 0L))
  expect_identical(dim(confint(fits[0, ], method = "profile")), c(0L, 4L))
  expect_length(AIC(fits[0, ]), 0)
})

test_that("inference that has no meaning is refused by name", {
  data <- decay_data()
  fit <- function(formula = decay, by = "id", ...) gpu_nls(formula, data, decay_start, by, ...)
  fits <- fit()
  expect_refused(anova(fits), "two or more")
  expect_refused(anova(fits, test = "F"), "tables from")
  expect_refused(anova(fits, fits[1:2, ]), "no row for curve 3")
  expect_refused(anova(fits, fit(by = NULL)), "differ in their groups")
  expect_refused(anova(fits, fit(weights = w + 1)), "differ in their weights")
  expect_refused(AIC(fits, fit(weights = w)), "different points of curve 3")
  expect_refused(AIC(fits, fit(2 * y ~ a * exp(-k * x) + b)), "differ in their response")
  expect_refused(AIC(fits, fit(estimator = "poisson")), "differ in their estimator")
  expect_refused(vcov(fit(se = "sandwich")), "sandwich")
  expect_refused(vcov(replace(fits, "curve", 4:6)), "`curve` does not fit")
  expect_refused(confint(fits, method = "boot"), "`method`")
  expect_refused(predict(fits, interval = "confidence", level = 95), "`level`")
  expect_refused(predict(fits, weights = 1), "`weights` serves")
  expect_refused(predict(fits, data, "prediction", weights = 1:2), "`weights` must be")
  expect_refused(predict(fit(weights = w), data, "prediction"), "give the `weights`")

  chunks <- gpu_chunks(function(i) data[data$id == letters[i], ], 3)
  pieces <- gpu_nls(decay, chunks, decay_start, "id")
  expect_close(AIC(pieces), AIC(fits))
  expect_refused(vcov(pieces), "in pieces")
  pieces <- gpu_nls(decay, chunks, decay_start, "id", weights = w)
  expect_refused(AIC(pieces), "in pieces")
})
