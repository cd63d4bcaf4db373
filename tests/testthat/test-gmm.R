covariances <- c("full", "diagonal", "spherical")

log_row_sums <- function(logs) {
  most <- apply(logs, 1, max)
  most + log(rowSums(exp(logs - most)))
}

test_on_devices("scores are those of the closed form", {
  for (covariance in covariances) {
    for (shape in list(c(1, 1, 1), c(255, 2, 7), c(257, 8, 9), c(130, 19, 70), c(40, 53, 65))) {
      fit <- random_mixture(shape[3], shape[2], covariance)
      x <- matrix(rnorm(shape[1] * shape[2], sd = 2), shape[1])
      shares <- log_shares(fit, x)
      density <- log_row_sums(shares)
      expect_close(predict(fit, x, "logdensity"), density)
      expect_close(predict(fit, x, "prob"), exp(shares - density), 1e-11)
      expect_identical(predict(fit, x), max.col(shares, "first"))
      if (covariance == "spherical" || covariance == "full" && ncol(x) > 50) next
      expect_close(predict(fit, gpu_array(x, "single"), "logdensity"), density, 2e-6)
      expect_close(predict(fit, gpu_array(x, "single"), "prob"), exp(shares - density), 5e-5)
    }
  }
})

test_on_devices("scores hold far from the origin and far from every component", {
  fit <- random_mixture(5, 3, "diagonal")
  fit$means <- round(fit$means)
  x <- rbind(matrix(round(rnorm(60)), 20), 300)
  expected <- log_row_sums(log_shares(fit, x))
  fit$means <- fit$means + 1e9
  fit$precision <- "single"
  expect_close(predict(fit, x + 1e9, "logdensity") / expected, rep(1, 21), 1e-6)
  withr::local_options(cudastat.chunk_size = 4)
  expect_close(rowSums(predict(fit, x + 1e9, "prob")), rep(1, 21), 1e-6)
})

test_on_devices("many narrow components far apart lose no digits", {
  fit <- random_mixture(64, 8, "diagonal")
  fit$means <- 1e6 * fit$means
  x <- fit$means + rnorm(64 * 8)
  expect_close(predict(fit, x, "logdensity"), diag(log_shares(fit, x)), 1e-9)
  wild <- predict(random_mixture(64, 8, "diagonal"), x[1:2, ] * 1e200, "logdensity")
  expect_identical(wild, c(-Inf, -Inf))
})

test_on_devices("iris reaches the known likelihood", {
  fit <- gpu_gmm(iris[1:4], 3)
  expect_equal(round(fit$loglik, 2), -180.19)
  expect_equal(BIC(fit), -2 * fit$loglik + 44 * log(150))
  expect_equal(sum(predict(fit, iris, "logdensity")), fit$loglik)
  expect_identical(predict(fit, iris), fit$cluster)
  expect_identical(sort(tabulate(fit$cluster)), c(45L, 50L, 55L))
  shifted <- gpu_gmm(iris[1:4] + 1e6, 3, precision = "single")
  expect_equal(shifted$loglik, fit$loglik, tolerance = 1e-4)
})

test_on_devices("EM never lowers the likelihood, and ends where the weighted moments agree", {
  x <- blobs(300, 3, 3, spread = 0.4)
  for (covariance in covariances) {
    fit <- gpu_gmm(x, 3, covariance, tol = 1e-13)
    expect_gt(min(diff(fit$history)), -1e-9)
    shares <- proportions(exp(log_shares(fit, x)), 1)
    expect_close(fit$proportions, colMeans(shares), 1e-5)
    second <- cov.wt(x, shares[, 2] / sum(shares[, 2]), method = "ML")
    expect_close(fit$means[2, ], second$center, 1e-5)
    switch(covariance,
      full = expect_close(fit$covariances[, , 2], second$cov, 1e-5),
      diagonal = expect_close(fit$covariances[2, ], diag(second$cov), 1e-5),
      spherical = expect_close(fit$covariances[2], mean(diag(second$cov)), 1e-5)
    )
  }
})

test_on_devices("it agrees with mclust", {
  skip_if_not_installed("mclust")
  withr::local_package("mclust", quietly = TRUE)
  sets <- list(
    list(faithful, 2, starts = 1), list(mclust::banknote[-1], 2, starts = 1),
    list(mclust::thyroid[-1], 3, starts = 30)
  )
  for (set in sets) {
    for (i in 1:3) {
      fit <- gpu_gmm(set[[1]], set[[2]], covariances[i], nstart = set$starts, tol = 1e-9)
      expected <- Mclust(set[[1]], set[[2]], c("VVV", "VVI", "VII")[i],
        control = emControl(tol = 1e-10), verbose = FALSE
      )
      expect_equal(c(fit$loglik, fit$df, BIC(fit)), c(expected$loglik, expected$df, -expected$bic),
        tolerance = 1e-6, ignore_attr = TRUE
      )
    }
  }
})

test_on_devices("weights count as copies, whatever the chunks", {
  x <- as.matrix(faithful)
  weights <- sample(0:3, nrow(x), TRUE)
  for (covariance in covariances[1:2]) {
    copies <- gpu_gmm(x[rep(seq_along(weights), weights), ], x[1:2, ], covariance)
    fit <- withr::with_options(
      list(cudastat.chunk_size = 100), gpu_gmm(x, x[1:2, ], covariance, weights = weights)
    )
    expect_equal(coef(fit), coef(copies))
    expect_equal(logLik(fit), logLik(copies))
  }
})

test_on_devices("collapse is held at the floor, and reported", {
  x <- rbind(matrix(rnorm(200), 100), matrix(9, 10, 2))
  for (covariance in covariances) {
    expect_warning(fit <- gpu_gmm(x, 2, covariance), "1 of 2", class = "cudastat_warning_collapse")
    expect_identical(fit$collapsed, unname(fit$means[, 1] > 8))
    expect_true(is.finite(fit$loglik))
  }
  for (flat in list(cbind(x, 5), cbind(x, x[, 1] + x[, 2]), x[1:2, ], rep(1:2, 5))) {
    expect_warning(fit <- gpu_gmm(flat, 2), class = "cudastat_warning_collapse")
    expect_true(all(is.finite(predict(fit, flat, "logdensity"))))
  }
  expect_warning(gpu_gmm(faithful, 4, maxit = 2), class = "cudastat_warning_convergence")
})

test_on_devices("more starts never do worse", {
  x <- blobs(200, 2, 8, spread = 0.2)
  run <- function(n) withr::with_seed(2, gpu_gmm(x, 4, "spherical", nstart = n, tol = 1e-3))
  expect_gte(run(3)$loglik, run(1)$loglik)
})

test_on_devices("it simulates, prints and plots", {
  withr::local_pdf(NULL)
  for (covariance in covariances) {
    fit <- gpu_gmm(faithful, 2, covariance)
    before <- .Random.seed
    drawn <- simulate(fit, 20000, seed = 1)
    expect_identical(.Random.seed, before)
    expect_named(drawn, names(faithful))
    density <- predict(fit, drawn[1:2000, ], "logdensity")
    expect_equal(mean(density), fit$loglik / 272, tolerance = 0.02)
    expect_close(colMeans(drawn[attr(drawn, "component") == 1, ]), fit$means[1, ], 0.005)
    expect_output(print(fit), paste("2 Gaussians with", covariance))
    expect_output(print(summary(fit)), "collapsed")
    for (columns in list(1, 1:2, 1:3)) {
      expect_silent(plot(gpu_gmm(trees[columns], 1, covariance)))
    }
  }
  expect_identical(dim(simulate(fit, 0)), c(0L, 2L))
  expect_identical(dim(fitted(fit)), dim(faithful))
  gaps <- predict(fit, data.frame(waiting = c(NA, 50), eruptions = 2), "prob")
  expect_identical(is.na(unname(gaps)), matrix(c(TRUE, FALSE), 2, 2))
  expect_identical(dim(predict(fit, faithful[0, ], "prob")), c(0L, 2L))
})

test_on_devices("it survives failed allocations", {
  fit <- random_mixture(2, 2, "full")
  expect_survives_failed_allocations(predict(fit, faithful, "prob"))
  expect_survives_failed_allocations(gpu_gmm(faithful, faithful[1:2, ], tol = 1))
})

test_that("bad arguments and damaged mixtures are refused", {
  expect_refused(gpu_gmm(faithful), "`k`")
  expect_refused(gpu_gmm(faithful, 0), "`k`")
  expect_refused(gpu_gmm(iris, 2), "Species")
  expect_refused(gpu_gmm(matrix(0, 2, 1e5), 2), "too many parameters")
  for (arg in c("covariance", "nstart", "tol", "maxit", "variance_floor", "precision", "weights")) {
    expect_refused(do.call(gpu_gmm, c(list(faithful, 2), setNames(list(-1), arg))), arg)
  }
  fit <- gpu_gmm(faithful, 2)
  expect_refused(predict(fit, type = "prob"), "`newdata`")
  expect_refused(simulate(fit, 2e9), "`nsim`")
  for (field in c("means", "proportions", "covariances")) {
    expect_refused(predict(replace(fit, field, list(fit[[field]] * NA)), faithful), field)
    expect_refused(predict(replace(fit, field, list(fit[[field]][-1])), faithful), field)
  }
  expect_refused(
    predict(replace(fit, "covariances", list(-fit$covariances)), faithful),
    "covariances"
  )
})
