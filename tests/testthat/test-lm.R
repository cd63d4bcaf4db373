untidy_cars <- transform(mtcars,
  cyl = factor(cyl), twice_wt = 2 * wt, hp = replace(hp, c(3, 9), NA), w = rep(c(1, 2, 0, 0.5), 8)
)

# Fits the call with gpu_lm() and with lm(), and compares all that is read from them.
expect_lm_as_base <- function(call) {
  call <- substitute(call)
  ours <- eval(call, parent.frame())
  call[[1]] <- quote(lm)
  base <- eval(call, parent.frame())
  testthat::expect_setequal(names(ours), names(base))
  for (read in c(coef, fitted, residuals, vcov, confint, anova, df.residual)) {
    testthat::expect_equal(read(ours), read(base), tolerance = 1e-9)
  }
  if (!inherits(base, "mlm")) {
    new <- untidy_cars[1:4, ]
    predicted <- function(fit) suppressWarnings(predict(fit, new, interval = "prediction"))
    for (read in c(predicted, effects, logLik, cooks.distance, function(fit) summary(fit)[-1])) {
      testthat::expect_equal(read(ours), read(base), tolerance = 1e-9)
    }
  }
  ours
}

test_on_devices("gpu_lm gives what lm gives", {
  fit <- expect_lm_as_base(gpu_lm(mpg ~ wt * cyl + poly(disp, 2), untidy_cars))
  expect_s3_class(update(fit, . ~ wt), "lm", exact = TRUE)
  expect_false(any(rapply(unclass(fit), is_gpu_array)))
  expect_lm_as_base(gpu_lm(mpg ~ wt + twice_wt + hp, untidy_cars, na.action = na.exclude))
  expect_lm_as_base(gpu_lm(mpg ~ hp + cyl + offset(wt), untidy_cars, weights = w))
  expect_lm_as_base(gpu_lm(mpg ~ 0 + wt, untidy_cars, subset = cyl != 6, offset = qsec))
  expect_lm_as_base(gpu_lm(mpg ~ cyl, untidy_cars, contrasts = list(cyl = "contr.sum")))
  expect_lm_as_base(gpu_lm(cbind(mpg, qsec) ~ wt + cyl, untidy_cars))
  several <- lapply(c(gpu_lm, lm), function(f) f(cbind(mpg, qsec) ~ wt, untidy_cars, weights = w))
  expect_equal(residuals(several[[1]]), residuals(several[[2]]))
  expect_lm_as_base(gpu_lm(log(mpg) ~ wt + cyl, untidy_cars[rep(1:32, 20), ]))
  expect_equal(residuals(gpu_lm(mpg ~ 0, mtcars)), residuals(lm(mpg ~ 0, mtcars)))
})

test_on_devices("gpu_lm_fit gives what lm.fit and lm.wfit give", {
  x <- cbind(1, random_matrix(600, 4))
  y <- rnorm(600)
  weights <- rpois(600, 2)
  base <- lm.fit(x, y)
  expect_equal(gpu_lm_fit(x, y, keep_q = TRUE), base)
  fit <- gpu_lm_fit(gpu_array(x), gpu_array(y))
  expect_equal(fit[names(fit) != "qr"], base[names(base) != "qr"])
  expect_equal(qr.R(fit$qr), qr.R(base$qr))
  expect_equal(chol2inv(fit$qr$qr), chol2inv(base$qr$qr))
  base <- lm.wfit(x, y, weights, offset = x[, 2])
  expect_equal(gpu_lm_fit(gpu_array(x), y, weights, x[, 2], keep_q = TRUE)[names(base)], base)
  expect_close(gpu_lm_fit(x, y, precision = "single")$coefficients, lm.fit(x, y)$coefficients, 1e-4)

  deficient <- gpu_lm_fit(cbind(1, 1:4, 2 * (1:4)), c(1, 3, 2, 5))
  expect_identical(deficient$rank, 2L)
  expect_close(deficient$coefficients, c(0, 1.1, NA))
  expect_survives_failed_allocations(gpu_lm_fit(x, y))
})

test_on_devices("bad regression data are refused by name", {
  argument <- "cudastat_error_argument"
  expect_error(gpu_lm(cyl ~ wt, untidy_cars), "numeric response", class = argument)
  expect_error(gpu_lm(mpg ~ absent, mtcars), "absent", class = argument)
  expect_error(gpu_lm(mpg ~ hp, untidy_cars, na.action = na.fail), "missing", class = argument)
  expect_error(gpu_lm(mpg ~ log(vs), mtcars), "-Inf in row \"Mazda RX4\", column `log\\(vs\\)`")
  expect_error(gpu_lm(mpg ~ wt, mtcars, weights = -wt), "negative")
  expect_error(gpu_lm(mpg ~ wt, mtcars[0, ]), "no complete rows")
  expect_error(gpu_lm_fit(diag(3), 1:2), "`y` must have 3 rows")
  expect_error(gpu_lm_fit(diag(3), c(1, NA, 3)), "NA in row 2")
  expect_error(gpu_lm_fit(iris, iris$Sepal.Length), "Species")
  expect_error(gpu_lm_fit(diag(3), 1:3, tol = -1), "`tol`")
})

test_on_devices("NIST's linear problems come within 2.5 digits of lm", {
  problems <- read.csv(outside_data("nist-lls", "problems.csv"))
  reached <- read.csv(outside_data("nist-lls", "lm.csv"))
  digits <- function(estimate, certified) {
    min(15, -log10(abs(estimate - certified) / ifelse(certified == 0, 1, abs(certified))))
  }
  for (problem in split(problems, problems$name)) {
    data <- read.csv(outside_data("nist-lls", paste0(problem$name[1], ".csv")))
    base <- reached[match(problem$name[1], reached$name), ]
    fit <- suppressWarnings(summary(gpu_lm(as.formula(problem$formula[1]), data)))
    expect_gte(digits(fit$coefficients[, 1], problem$certified), base$digits_par - 2.5)
    expect_gte(digits(fit$coefficients[, 2], problem$certified_sd), base$digits_sd - 2.5)
    expect_gte(digits(fit$sigma, problem$residual_sd[1]), base$digits_residual_sd - 2.5)

    # Copies of the rows have the same solution, and are tall enough for CholeskyQR.
    tall <- gpu_lm(as.formula(problem$formula[1]), data[rep(seq_len(nrow(data)), 100), ])
    expect_gte(digits(coef(tall), problem$certified), base$digits_par - 2.5)
  }
})

test_on_devices("a fit keeps the parts that lm() is asked for", {
  for (asked in list(list(x = TRUE, y = TRUE), list(model = FALSE, qr = FALSE))) {
    arguments <- c(list(dist ~ speed, quote(cars)), asked)
    fit <- do.call(gpu_lm, arguments)
    expected <- do.call(lm, arguments)
    expect_setequal(names(fit), names(expected))
    expect_identical(fit[["x"]], expected[["x"]])
  }
  aliased <- mpg ~ wt + I(2 * wt) + hp
  expect_error(gpu_lm(aliased, mtcars, singular.ok = FALSE), class = "cudastat_error_numeric")
  expect_false(any(is.nan(coef(gpu_lm(aliased, mtcars, precision = "single")))))
  skip_if_not_installed("MASS")
  profile <- function(fit) MASS::boxcox(fit, plotit = FALSE)
  expect_equal(profile(gpu_lm(dist ~ speed, cars)), profile(lm(dist ~ speed, cars)))
})
