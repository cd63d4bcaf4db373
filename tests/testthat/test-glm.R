# Fits the call with gpu_glm() and with glm(), and compares the fits and what is read from them.
expect_glm_as_base <- function(call) {
  call <- substitute(call)
  ours <- eval(call, parent.frame())
  call[[1]] <- quote(glm)
  base <- eval(call, parent.frame())
  fields <- setdiff(names(base), c("call", "family", "qr", "effects"))
  testthat::expect_equal(unclass(ours)[fields], unclass(base)[fields], tolerance = 1e-8)
  predicted <- function(fit) suppressWarnings(predict(fit, type = "response", se.fit = TRUE))
  for (read in c(vcov, hatvalues, logLik, predicted, function(fit) anova(fit, test = "Chisq"))) {
    suppressWarnings(testthat::expect_equal(read(ours), read(base), tolerance = 1e-8))
  }
  list(ours = ours, base = base)
}

test_on_devices("gpu_glm gives what glm gives, in each family", {
  for (link in c("logit", "probit", "cloglog")) {
    expect_glm_as_base(gpu_glm(cbind(ncases, ncontrols) ~ agegp + alcgp, binomial(link), esoph))
  }
  for (family in list(poisson(), poisson("sqrt"), quasipoisson(), Gamma(), gaussian())) {
    expect_false(is.null(device_family(family)))
    expect_glm_as_base(gpu_glm(breaks ~ wool * tension, family, warpbreaks))
  }
  fits <- expect_glm_as_base(gpu_glm(factor(am) ~ wt, "binomial", mtcars))
  expect_s3_class(update(fits$ours, . ~ hp), c("glm", "lm"), exact = TRUE)
  expect_false(any(rapply(unclass(fits$ours), is_gpu_array)))
  uploaded <- gpu_memory()$uploaded
  update(fits$ours, . ~ . + drat)
  expect_gt(gpu_memory()$uploaded, uploaded)
  skip_if_not_installed("MASS")
  expect_equal(suppressMessages(confint(fits$ours)), suppressMessages(confint(fits$base)))
})

test_on_devices("weights, offsets, missing values and aliased columns are as in glm", {
  data <- data.frame(x = rnorm(400), group = gl(4, 100), time = runif(400, 1, 3), w = rpois(400, 2))
  data$y <- rpois(400, data$time * exp(0.3 * data$x))
  data$x[c(5, 50)] <- NA
  expect_glm_as_base(gpu_glm(y ~ x + group + offset(log(time)), poisson, data, weights = w))
  expect_glm_as_base(gpu_glm(y ~ x + I(2 * x) + time, poisson, data, na.action = na.exclude))
  expect_glm_as_base(gpu_glm(y ~ 0 + x, poisson, data, subset = w > 1, start = 0.1))
  expect_equal(deviance(gpu_glm(y ~ 0, poisson, data)), deviance(glm(y ~ 0, poisson, data)))
})

test_on_devices("other families, and edited ones, run their own functions", {
  edited <- poisson()
  edited$variance <- function(mu) mu^1.5
  for (family in list(inverse.gaussian(), quasi(power(1 / 3), "mu"), edited)) {
    expect_null(device_family(family))
    expect_glm_as_base(gpu_glm(breaks ~ wool + tension, family, warpbreaks))
  }
})

test_on_devices("hard fits warn or fail as glm's do", {
  separated <- data.frame(x = 1:10, y = rep(0:1, each = 5))
  expect_warning(
    expect_warning(gpu_glm(y ~ x, binomial, separated), class = "cudastat_warning_convergence"),
    "0 or 1"
  )
  steep <- data.frame(x = 1:6, y = c(0, 0, 1, 2, 9, 30))
  expect_error(gpu_glm(y ~ x, poisson("identity"), steep), "give `start`")
  halved <- lapply(c(gpu_glm, glm), function(fit) {
    suppressWarnings(fit(y ~ x, poisson("identity"), steep, start = c(1, 1), maxit = 5))
  })
  expect_true(halved[[1]]$boundary)
  expect_equal(coef(halved[[1]]), coef(halved[[2]]))

  expect_error(gpu_glm(mpg ~ wt, binomial, mtcars), "y <= 1", class = "cudastat_error_argument")
  expect_error(gpu_glm(am ~ log(vs), binomial, mtcars), "-Inf in row \"Mazda RX4\"")
  expect_error(gpu_glm(am ~ wt, binomial, mtcars, start = 1), "`start`")
  expect_error(gpu_glm(Species ~ ., gaussian, iris), class = "cudastat_error_argument")
  expect_survives_failed_allocations(gpu_glm(mpg ~ wt, gaussian, mtcars))
})

test_on_devices("the coefficients of columns without names have none, as in glm.fit()", {
  x <- cbind(1, mtcars$wt)
  expect_equal(gpu_glm_fit(x, mtcars$mpg)$coefficients, glm.fit(x, mtcars$mpg)$coefficients)
})
