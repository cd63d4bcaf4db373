# How often each row is in each resample, which the means of an identity matrix give away.
resample_counts <- function(n, R) round(n * withr::with_seed(7, gpu_boot(diag(n), "mean", R))$t)

seeded_boot <- function(...) withr::with_seed(7, gpu_boot(...))

expect_replicates <- function(data, statistic, reference, R = 20) {
  n <- nrow(data)
  result <- seeded_boot(data, statistic, R)
  each <- apply(resample_counts(n, R), 1, function(counts) reference(data[rep(1:n, counts), ]))
  expect_close(result$t0, reference(data), 1e-9)
  expect_close(result$t, matrix(each, R, byrow = TRUE), 1e-9)
  invisible(result)
}

test_on_devices("resamples are multinomial", {
  for (n in c(2, 7, 65)) {
    counts <- resample_counts(n, 300)
    expect_true(all(rowSums(counts) == n))
    expect_gt(chisq.test(colSums(counts))$p.value, 1e-4)
    expect_close(mean((counts - 1)^2), 1 - 1 / n, 0.2)
  }
})

test_on_devices("each statistic is that of the resampled rows", {
  data <- mtcars[-1, ]
  data$disp <- data$disp + 1e6
  expect_replicates(data, mean, colMeans)
  expect_replicates(data, "var", function(d) vapply(d, var, 0))
  expect_replicates(data, sd, function(d) vapply(d, sd, 0))
  for (width in c(2, 11)) {
    expect_replicates(data[1:width], "cor", function(d) cor(d)[upper.tri(diag(width))])
  }
  for (formula in c(mpg ~ ., mpg ~ 1, log(mpg) ~ wt * factor(am) + offset(qsec / 10))) {
    fit <- expect_replicates(data, formula, function(d) coef(lm(formula, d)))
    expect_named(fit$t0, names(coef(lm(formula, data))))
  }
  ratio <- function(d) mean(d$hp) / mean(d$wt)
  expect_replicates(data, function(wt, hp) hp / wt, ratio)
  expect_replicates(data, function(mpg) mpg["hp"] / mpg["wt"], ratio)
  expect_replicates(data[c("hp", "wt")], function(a, b) c(a / b, b), function(d) {
    c(ratio(d), mean(d$wt))
  })
})

test_on_devices("one huge value spoils no resample", {
  for (huge in c(1e9, 1e15)) {
    x <- c(rnorm(100), huge)
    counts <- resample_counts(101, 50)
    found <- seeded_boot(x, "sd", 50)$t[, 1]
    expect_equal(found / apply(counts, 1, function(k) sd(rep(x, k))), rep(1, 50))
  }
  data <- data.frame(x = c(rnorm(100), 1e7), y = rnorm(101))
  expected <- apply(counts, 1, function(k) lm.wfit(cbind(1, data$x), data$y, k)$coefficients)
  expect_equal(c(t(seeded_boot(data, y ~ x, 50)$t) / expected), rep(1, 100), tolerance = 1e-6)
  expected <- apply(counts, 1, function(k) cor(rep(data$x, k), rep(data$y, k)))
  expect_equal(seeded_boot(data, "cor", 50)$t[, 1], expected)
})

test_on_devices("each type of interval is that of the boot package", {
  skip_if_not_installed("boot")
  result <- gpu_boot(rexp(60), R = 4999)
  expected <- boot::boot.ci(result, 0.9, c("norm", "basic", "perc", "bca"))
  fields <- c(norm = "normal", basic = "basic", perc = "percent", bca = "bca")
  for (type in names(fields)) {
    ends <- utils::tail(c(expected[[fields[type]]]), 2)
    expect_equal(c(confint(result, level = 0.9, type = type)), ends, tolerance = 2e-3)
  }
  expect_refused(confint(result, type = "stud"), "`type`")
})

test_on_devices("long data give the same resamples on any device and in any slices", {
  x <- rexp(2 * 16384 + 1)
  seeded <- function(x) withr::with_seed(1, gpu_boot(x, "mean", 9)$t)
  expect_close(seeded(gpu_array(x)), gpu_with("cpu", seeded(x)))
  few <- list(cudastat.chunk_size = 2, cudastat.threads = 1)
  expect_identical(seeded(x), withr::with_options(few, seeded(x)))
  expect_lt(max(abs(seeded(x) - mean(x))), 4.5 * sd(x) / sqrt(length(x)))
  expect_close(unname(cudastat:::resample_means(matrix(1, length(x)), 2)), matrix(1, 2))
})

test_on_devices("quantiles have the exact bootstrap distribution", {
  x <- c(8, 1, 4, 64)
  probs <- c(0, 0.4, 0.5, 1)
  key <- function(t) apply(round(t, 6), 1, toString)
  exact <- table(key(t(apply(expand.grid(x, x, x, x), 1, quantile, probs)))) / 256
  result <- gpu_boot(x, "quantile", 8000, probs)
  expect_equal(result$t0, quantile(x, probs))
  seen <- table(factor(key(result$t), names(exact)))
  expect_identical(sum(seen), 8000L)
  expect_gt(chisq.test(seen, p = exact)$p.value, 1e-4)
  expect_close(sd(gpu_boot(qnorm(ppoints(2001)), median, 2000)$t), sqrt(pi / 2 / 2001), 0.1)
})

test_on_devices("influence values are those of the boot package, which takes the result", {
  skip_if_not_installed("boot")
  influence <- function(data, statistic, ...) boot::empinf(data = data, statistic = statistic, ...)
  ratio <- gpu_boot(boot::city, function(x, u) x / u, 2000)
  expect_close(ratio$L, influence(boot::city, function(d, w) sum(d$x * w) / sum(d$u * w)), 1e-3)
  expect_close(gpu_boot(cars, cor, 5)$L, influence(cars, boot::corr), 1e-3)
  spread <- function(d, w) sqrt(cov.wt(d, as.vector(w), method = "ML")$cov[1] * 50 / 49)
  expect_close(gpu_boot(cars$speed, sd, 5)$L, influence(cars, spread), 1e-3)
  fit <- gpu_boot(cars, dist ~ speed, 999)
  slope <- influence(cars, function(d, w) coef(lm(dist ~ speed, d, weights = as.vector(w)))[2])
  expect_close(fit$influence[, 2], slope, 1e-3)

  # Davison and Hinkley's example of a ratio.
  intervals <- boot::boot.ci(ratio, type = c("norm", "basic", "perc", "bca"))
  expect_close(intervals$bca[4:5], c(1.25, 2.1), 0.06)
  expect_close(intervals$percent[4:5], as.vector(confint(ratio)), 1e-3)
  bca <- function(object, ...) boot::boot.ci(object, type = "bca", ...)$bca[4:5]
  expect_close(bca(fit, index = 2), bca(fit, index = 2, L = slope), 1e-3)
  expect_close(bca(gpu_boot(faithful$waiting, median, 999)), c(73, 77), 0.03)
})

test_on_devices("resamples without an answer give NA and a warning", {
  data <- data.frame(y = c(1, 3, 2, 5, 4), rare = c(0.1, 0.1, 0.1, 0.1, 0.7))
  counts <- resample_counts(5, 200)
  for (statistic in list(y ~ rare, "cor")) {
    expect_warning(result <- withr::with_seed(7, gpu_boot(data, statistic, 200)), "give NA")
    expect_identical(is.na(result$t[, 1]), counts[, 5] %in% c(0, 5))
    expect_true(all(is.finite(summary(result))))
  }
})

test_on_devices("the result prints, plots and leaves out incomplete rows on request", {
  fit <- gpu_boot(airquality, Ozone ~ Temp, 200, na.action = na.omit)
  expect_close(fit$t0, coef(lm(Ozone ~ Temp, airquality)))
  expect_output(print(fit), "200 resamples of 116 rows.*Temp")
  expect_identical(dimnames(confint(fit, "Temp", 0.9)), list("Temp", c("5 %", "95 %")))
  expect_close(vcov(fit), cov(fit$t))
  withr::local_pdf(NULL)
  expect_identical(plot(fit, "Temp"), fit)
  expect_output(print(gpu_boot(1:5, R = 1)), "t1")
})

test_on_devices("what cannot be bootstrapped is refused", {
  expect_refused(gpu_boot(c(1, NA)), "row 2")
  expect_refused(gpu_boot(1), "two rows")
  expect_refused(gpu_boot(iris), "Species")
  for (R in c(0, 2e9)) expect_refused(gpu_boot(1:3, R = R), "`R`")
  expect_refused(gpu_boot(diag(99), R = 1e7), "limit")
  expect_refused(gpu_boot(1:3, "mode"), "`statistic`")
  expect_refused(gpu_boot(1:3, "quantile", probs = 2), "`probs`")
  expect_refused(gpu_boot(1:3, "mean", probs = 0.5), "`probs`")
  expect_refused(gpu_boot(cars, "median"), "one column")
  expect_refused(gpu_boot(1:3, "cor"), "two columns")
  expect_refused(gpu_boot(cars, dist ~ absent), "absent")
  expect_refused(gpu_boot(iris, Species ~ .), "numeric response")
  expect_refused(gpu_boot(1:3, function(m) "a"), "must give numbers")
  for (f in list(function(d, i) mean(d[i]), function(x) mean(x, trim = 0.1), mad, max)) {
    expect_refused(gpu_boot(1:3, f), "column means")
  }
  expect_refused(gpu_boot(cars, function(d, i) d[i, 1]), "column means")
  expect_refused(gpu_boot(cars, function(d) mean(d$dist)), "column means")
  expect_error(gpu_boot(cars, dist ~ speed + I(2 * speed)), class = "cudastat_error_numeric")
  expect_survives_failed_allocations(gpu_boot(cars, "cor", 5))
})
