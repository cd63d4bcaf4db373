# A fit of gpu_lm() or gpu_glm() beside R's own, as other packages see them.
fit_pairs <- function() {
  list(
    lm = list(gpu_lm(mpg ~ wt + hp + qsec + drat, mtcars), lm(mpg ~ wt + hp + qsec + drat, mtcars)),
    weighted = list(
      gpu_lm(mpg ~ wt + factor(cyl), mtcars, weights = mtcars$gear),
      lm(mpg ~ wt + factor(cyl), mtcars, weights = mtcars$gear)
    ),
    gaussian = list(gpu_glm(mpg ~ wt + hp, data = mtcars), glm(mpg ~ wt + hp, data = mtcars)),
    binomial = list(gpu_glm(vs ~ wt + hp, binomial, mtcars), glm(vs ~ wt + hp, binomial, mtcars)),
    poisson = list(gpu_glm(carb ~ wt + hp, poisson, mtcars), glm(carb ~ wt + hp, poisson, mtcars))
  )
}

expect_same_answers <- function(questions) {
  pairs <- fit_pairs()
  for (name in names(pairs)) {
    for (question in questions) {
      answers <- lapply(pairs[[name]], function(fit) withr::with_seed(1, eval(question)))
      testthat::expect_equal(answers[[1]], answers[[2]], label = paste(name, deparse1(question)))
    }
  }
}

test_on_devices("a fit has the class and the fields of R's own", {
  expect_same_answers(expression(
    attributes(fit)$class, sort(names(fit)), coef(summary(fit)), anova(fit), cooks.distance(fit),
    fit$terms[[3]], fit$model[[1]], update(fit, method = "model.frame")[[2]]
  ))
})

test_on_devices("sandwich and lmtest answer as for R's own", {
  skip_if_not_installed("sandwich")
  skip_if_not_installed("lmtest")
  expect_same_answers(expression(
    sandwich::vcovCL(fit, ~carb), sandwich::vcovHC(fit), sandwich::NeweyWest(fit),
    suppressWarnings(sandwich::vcovBS(fit, R = 5)),
    unclass(lmtest::coeftest(fit, sandwich::sandwich)), lmtest::bptest(fit)$p.value,
    lmtest::waldtest(fit, 1)$Res.Df, lmtest::lrtest(fit, 1)$Chisq
  ))
  errors <- sqrt(diag(sandwich::vcovCL(fit_pairs()$lm[[1]], ~carb)))
  expect_equal(errors[["wt"]], 0.554, tolerance = 1e-3)
})

test_on_devices("car answers as for R's own", {
  skip_if_not_installed("car")
  withr::local_pdf(NULL)
  expect_same_answers(expression(
    car::outlierTest(fit), car::Anova(fit), car::vif(fit),
    car::linearHypothesis(fit, "wt = 1")[[4]],
    suppressWarnings(utils::capture.output(car::residualPlots(fit, terms = ~wt)))
  ))
})

test_on_devices("emmeans answers as for R's own", {
  skip_if_not_installed("emmeans")
  expect_same_answers(expression(
    as.data.frame(emmeans::emmeans(fit, ~wt, at = list(wt = 2:3), type = "response"))
  ))
})
