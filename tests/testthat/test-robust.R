test_on_devices("bandwidths survive skew and a stray value", {
  skewed <- rlnorm(1000, 0, 2)
  expect_equal(gpu_kde(skewed)$bandwidth, bw.nrd0(skewed), tolerance = 0.3, ignore_attr = TRUE)
  stray <- c(rnorm(1000), 9999)
  expect_equal(predict(gpu_kde(stray), 0), 0.39, tolerance = 0.1, ignore_attr = TRUE)
  groups <- gpu_meanshift(c(rnorm(500, -4), rnorm(500, 4), 9999))
  expect_identical(sort(tabulate(groups$cluster), decreasing = TRUE)[1:2], c(500L, 500L))
})

test_on_devices("a density can choose its bandwidth by leaving one out", {
  x <- c(rnorm(100, -5, 0.3), rnorm(100, 5, 0.3))
  score <- function(h) sum(log(colSums(dnorm(outer(x, x, "-"), sd = h) * (1 - diag(200)))))
  best <- optimize(score, c(0.02, 3), maximum = TRUE)$maximum
  expect_equal(gpu_kde(x, "loo")$bandwidth, best, tolerance = 0.1, ignore_attr = TRUE)
})

test_on_devices("one stray input does not spoil the fit to the other rows", {
  x <- runif(400)
  truth <- sin(6 * x)
  y <- truth + rnorm(400, sd = 0.1)
  for (stray in c(-999, 1e12)) {
    x[1] <- stray
    for (model in list(gpu_ksmooth, gpu_rbf, gpu_mlp, gpu_gp)) {
      expect_lt(sqrt(mean((predict(model(x, y), x[-1]) - truth[-1])^2)), 0.08)
    }
  }
})

test_on_devices("a network's search holds out no row with a stray input", {
  x <- cbind(runif(20), c(-999, runif(18), 1e12))
  limits <- cbind(c(-Inf, Inf), c(-1, 2))
  expect_identical(cudastat:::rows_within(c(1:5, 20L), gpu_array(x), limits), 2:5)
  expect_identical(cudastat:::rows_within(1:20, x, NULL), 1:20)
})

test_on_devices("a far point leaves the other rows' kernel sums right", {
  x <- rbind(matrix(rnorm(300), 100), 1e20)
  expected <- rowSums(exp(-as.matrix(dist(x))^2 / 2))
  found <- gpu_kernel_matrix(x, kernel = kernel_gaussian(1)) %*% rep(1, 101)
  expect_equal(as.vector(found), unname(expected))
})

test_on_devices("a row comes first among its own neighbours", {
  expect_identical(gpu_knn(c(10, 20, 20, 35), k = 2)$index[, -1], c(2L, 3L, 2L, 2L))
})

test_that("only values beyond a wide gap count as stray", {
  for (draw in list(rnorm, runif, rexp, function(n) rbinom(n, 1, 0.03), function(n) rpois(n, 2))) {
    x <- cbind(as.double(draw(500)))
    survey <- survey_columns(x)
    expect_identical(survey_bulk(x, survey)[names(survey)], survey)
    spoilt <- rbind(x, -1e6)
    bulk <- survey_bulk(spoilt, survey_columns(spoilt))
    expect_equal(bulk[c("mean", "sd", "min", "max")], survey[c("mean", "sd", "min", "max")])
  }
})
