test_on_devices("prcomp() is R's, up to signs", {
  unsigned <- function(fit) {
    signed <- c("rotation", "x")
    fit[signed] <- lapply(fit[signed], function(m) if (length(m)) abs(as.matrix(m)))
    fit
  }
  settings <- list(
    list(), list(scale. = TRUE, rank. = 2), list(center = FALSE, tol = 0.1), list(retx = FALSE),
    list(center = 1:4, scale. = 4:1)
  )
  for (setting in settings) {
    fit <- function(x) unsigned(do.call(prcomp, c(list(x), setting)))
    expect_equal(fit(gpu_array(USArrests)), fit(as.matrix(USArrests)))
  }
  wide <- matrix(rnorm(50), 5)
  expect_equal(prcomp(gpu_array(wide))$sdev, prcomp(wide)$sdev)
  graded <- matrix(rnorm(3000), 1000) %*% (10^c(0, -5, -10) * qr.Q(qr(matrix(rnorm(9), 3))))
  expect_close(prcomp(gpu_array(graded))$sdev / prcomp(graded)$sdev, rep(1, 3), 1e-4)
  fit <- prcomp(gpu_array(USArrests, "single"))
  expect_close(as.matrix(predict(fit, USArrests)), as.matrix(fit$x), 1e-5)
  expect_refused(prcomp(gpu_array(cbind(1:5, 1)), scale. = TRUE), "constant")
  expect_refused(prcomp(gpu_array(cbind(1:3, c(1, NA, 2)))), "NA in row 2")
})

test_on_devices("mahalanobis() is R's", {
  x <- as.matrix(USArrests)
  held <- gpu_array(x)
  expected <- mahalanobis(x, colMeans(x), cov(x))
  expect_equal(as.vector(mahalanobis(held, colMeans(held), cov(held))), unname(expected))
  expect_named(mahalanobis(held, FALSE, solve(cov(x)), inverted = TRUE), rownames(x))
  expect_equal(mahalanobis(x, colMeans(held), cov(held)), expected)
  expect_equal(as.vector(mahalanobis(held[2, ], colMeans(x), cov(x))), expected[[2]])
})

test_on_devices("norm() is R's, at any scale", {
  extremes <- list(diag(1e200, 2), diag(1e-200, 3), diag(0, 2))
  for (x in c(list(matrix(rnorm(35), 5), matrix(-5:6, 4)), extremes)) {
    for (type in c("O", "1", "i", "F", "e", "M", "2")) {
      expect_close(norm(gpu_array(x), type), norm(x, type), 1e-12)
    }
    expect_equal(norm(gpu_array(x)), norm(x))
  }
  expect_true(is.na(norm(gpu_array(diag(c(1, NA))), "F")))
  expect_refused(norm(gpu_array(diag(2)), "x"), "`type`")
})

test_on_devices("the 2-norm of a vector is its length, and fetches no data", {
  for (x in list(rnorm(9), 1:4, c(3e200, 4e200), 0, c(1, NA), c(1, Inf))) {
    expect_like_base(norm(x, "2"), x = x, tolerance = 1e-14)
  }
  x <- gpu_rnorm(5000)
  expect_lt(bytes_downloaded(norm(x, "2")), 100)
})
