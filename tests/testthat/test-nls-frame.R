skip_if_not_installed("generics")
skip_if_not_installed("broom")

kinetics <- rate ~ top * conc / (half + conc)
guess <- c(top = 200, half = 0.05)

test_on_devices("a curve takes a subset and is tidied as one of nls() is", {
  fit <- gpu_nls(kinetics, Puromycin, guess, subset = state == "treated", weights = 1 / conc)
  expected <- nls(kinetics, Puromycin, guess, subset = state == "treated", weights = 1 / conc)
  expect_equal(nobs(fit), nobs(expected))
  expect_equal(generics::tidy(fit), broom::tidy(expected)[1:3], tolerance = 1e-4)
  shared <- c("sigma", "df.residual", "deviance", "nobs")
  expect_equal(generics::glance(fit)[shared], broom::glance(expected)[shared], tolerance = 1e-6)
  own <- generics::augment(fit)
  expect_identical(own$conc, Puromycin$conc[1:12])
  expect_equal(own$.resid, c(residuals(expected)), tolerance = 1e-4)
  expect_equal(generics::augment(fit, Puromycin)$.resid[1:12], own$.resid)
  for (rows in list(1:12, -(13:23), c(rep(TRUE, 12), rep(NA, 11)))) {
    expect_equal(coef(update(fit, subset = rows)), coef(fit))
  }
  expect_refused(update(fit, subset = 30), "`subset` must be")
})

test_on_devices("the tidiers keep many fits apart", {
  fits <- gpu_nls(kinetics, Puromycin, guess, by = "state", subset = conc > 0.02)
  table <- generics::tidy(fits, conf.int = TRUE)
  expect_identical(table$state, rep(fits$state, each = 2))
  expect_identical(table$std.error[table$term == "half"], fits$se_half)
  expect_equal(table$conf.high[table$term == "top"], unname(confint(fits)[, "top_upper"]))
  expect_identical(generics::glance(fits)$nobs, fits$nobs)
  expect_identical(generics::augment(fits)$state, Puromycin$state[Puromycin$conc > 0.02])
  pieces <- gpu_chunks(function(i) split(Puromycin, ~state)[[i]], 2)
  expect_equal(coef(update(update(fits, data = pieces), maxit = 500)), coef(fits))

  t <- 1:6
  y <- outer(exp(-t / 3), 1:2) + rnorm(12, sd = 0.01)
  wide <- gpu_nls(y ~ a * exp(-t / b), start = c(a = 1, b = 2), subset = -1)
  expect_identical(generics::tidy(wide)$curve, rep(1:2, each = 2))
  expect_equal(with(generics::augment(wide), .fitted2 + .resid2), y[-1, 2])
})

test_on_devices("update() keeps the arithmetic of a formula", {
  fit <- gpu_nls(kinetics, Puromycin, guess)
  found <- update(fit, . ~ low + 2 * ., start = c(guess, low = 0))
  expected <- gpu_nls(rate ~ low + 2 * top * conc / (half + conc), Puromycin, c(guess, low = 0))
  expect_equal(coef(found), coef(expected), tolerance = 1e-6)
})

test_on_devices("curves and linear models draw in geom_smooth() as R's own do", {
  skip_if_not_installed("ggplot2")
  drawn <- function(method, formula, se = TRUE, ...) {
    layer <- ggplot2::geom_smooth(
      method = method, formula = formula, se = se, n = 5, method.args = list(...)
    )
    ggplot2::layer_data(ggplot2::ggplot(Puromycin, ggplot2::aes(conc, rate)) + layer)
  }
  expect_equal(drawn(gpu_lm, y ~ log(x)), drawn(lm, y ~ log(x)))
  expect_equal(drawn(gpu_glm, y ~ x, family = poisson), drawn(glm, y ~ x, family = poisson))
  curve <- y ~ top * x / (half + x)
  expected <- drawn(nls, curve, FALSE, start = guess)$y
  expect_equal(drawn(gpu_nls, curve, FALSE, start = guess)$y, expected, tolerance = 1e-4)
  band <- drawn(gpu_nls, curve, start = guess)
  expect_true(all(band$ymin < expected & expected < band$ymax))
})
