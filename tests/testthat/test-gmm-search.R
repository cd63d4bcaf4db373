test_on_devices("the fit does not depend on a column's units", {
  set.seed(10)
  x <- cbind(rnorm(200, rep(c(-4, 4), 100)), rnorm(200))
  for (covariance in c("full", "diagonal")) {
    plain <- gpu_gmm(x, 2, covariance)
    scaled <- gpu_gmm(x %*% diag(c(1, 1000)), 2, covariance)
    expect_equal(scaled$loglik + 200 * log(1000), plain$loglik, tolerance = 1e-6)
    expect_equal(sort(scaled$means[, 1]), c(-4, 4), tolerance = 0.1, ignore_attr = TRUE)
  }
})

test_on_devices("a stray row leaves the other components alone", {
  x <- cbind(rnorm(200, rep(c(-4, 4), 100)), rnorm(200))
  fit <- gpu_gmm(rbind(x, c(0, -99999)), 3)
  expect_identical(sort(tabulate(fit$cluster)), c(1L, 100L, 100L))
})

test_on_devices("default starts find the best known maxima", {
  skip_if_not_installed("mclust")
  expect_gt(gpu_gmm(mclust::diabetes[-1], 3)$loglik, -2303.5)
  expect_gt(gpu_gmm(mclust::thyroid[-1], 3)$loglik, -2238.4)
  expect_gt(gpu_gmm(mclust::thyroid[-1], 3, "spherical")$loglik, -3148.5)
})

test_on_devices("BIC chooses among several k, and never a collapsed fit", {
  skip_if_not_installed("mclust")
  skip_if_sanitized()
  fit <- gpu_gmm(mclust::diabetes[-1], 1:9)
  expect_identical(nrow(fit$means), 3L)
  expect_identical(fit$candidates$k, 1:9)
  expect_equal(BIC(fit), fit$candidates$BIC[3])

  fit <- expect_no_warning(gpu_gmm(MASS::geyser, 1:9))
  expect_identical(nrow(fit$means), 4L)
  expect_false(any(fit$collapsed))
  withr::local_pdf(NULL)
  expect_identical(plot(fit, "bic"), fit)
})

test_on_devices("logLik() scores new data", {
  fit <- gpu_gmm(faithful, 2)
  found <- logLik(fit, newdata = faithful[1:50, 2:1])
  expect_equal(c(found), sum(predict(fit, faithful[1:50, ], "logdensity")))
  expect_equal(nobs(found), 50)
  expect_error(logLik(fit, newdata = replace(faithful, cbind(3, 1), NA)), "row 3")
})
