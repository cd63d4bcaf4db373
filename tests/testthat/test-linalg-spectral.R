test_on_devices("svd gives R's values and shapes, and vectors that rebuild the matrix", {
  for (precision in names(tolerance_of)) {
    tolerance <- tolerance_of[[precision]]
    for (shape in list(c(1, 1), c(4, 1), c(1, 4), c(9, 9), c(5, 12), c(300, 7))) {
      x <- random_matrix(shape[1], shape[2])
      parts <- lapply(svd(gpu_array(x, precision)), as_plain)
      expect_identical(lapply(parts, dim), lapply(svd(x), dim))
      expect_close(parts$d, svd(x)$d, tolerance)
      expect_close(parts$u %*% (parts$d * t(parts$v)), x, tolerance)
      expect_close(crossprod(parts$u), diag(min(shape)), tolerance)
    }
  }
})

test_on_devices("a large svd is as exact as R's, whatever its spectrum and scale", {
  set.seed(1)
  p <- 120
  basis <- function(rows) qr.Q(qr(matrix(rnorm(rows * p), rows)))
  spectra <- list(
    seq(2, 1, length.out = p), 10^-seq(0, 3, length.out = p), 10^-seq(0, 12, length.out = p),
    rep(c(1, 1e-3), each = p / 2), c(p:3, 0, 0), 1e200 * p:1, 1e-200 * p:1
  )
  for (d in spectra) {
    x <- basis(300) %*% (d * t(basis(p)))
    for (precision in c("double", if (d[1] %in% 1:p) "single")) {
      tolerance <- if (precision == "double") 5e-14 else 2e-5
      parts <- lapply(svd(gpu_array(x, precision)), as_plain)
      expect_false(is.unsorted(-parts$d))
      expect_lt(max(abs(parts$d - d)) / d[1], tolerance)
      expect_lt(max(abs(parts$u %*% (parts$d * t(parts$v)) - x)) / d[1], tolerance)
      for (vectors in parts[-1]) expect_lt(max(abs(crossprod(vectors) - diag(p))), tolerance)
    }
  }
  graded <- basis(p) %*% (spectra[[2]] * t(basis(p)))
  parts <- lapply(cudastat:::svd_by_eigen(graded, "double"), as_plain)
  expect_close(parts$d, spectra[[2]], 1e-14)
  expect_close(parts$u %*% (parts$d * parts$vt), graded, 1e-13)
})

test_on_devices("svd heeds nu and nv, and takes singular matrices", {
  x <- cbind(1, 0, 1:6, 2 * (1:6))
  for (x in list(x, t(x), crossprod(x))) {
    for (counts in list(c(0, 0), c(2, 0), c(0, 1), dim(x))) {
      parts <- lapply(svd(gpu_array(x), counts[1], counts[2]), as_plain)
      base <- svd(x, counts[1], counts[2])
      expect_identical(lapply(parts, dim), lapply(base, dim))
      expect_close(parts$d, base$d)
      for (vectors in parts[-1]) expect_close(crossprod(vectors), diag(ncol(vectors)))
    }
  }
  expect_error(svd(gpu_array(c(1, NA))), "NA in row 2")
  expect_error(svd(gpu_array(matrix(0, 0, 2))), "no rows")
})

test_on_devices("eigen of a symmetric matrix matches R's", {
  for (precision in names(tolerance_of)) {
    for (n in c(1, 2, 40)) {
      a <- random_positive_definite(n) - 2 * diag(n)
      held <- gpu_array(a, precision)
      parts <- eigen(held)
      expect_s3_class(parts, "eigen")
      vectors <- as.matrix(parts$vectors)
      expect_close(parts$values, eigen(a)$values, tolerance_of[precision])
      expect_close(vectors %*% (as.vector(parts$values) * t(vectors)), a, tolerance_of[precision])
      expect_close(eigen(held, only.values = TRUE)$values, eigen(a)$values, tolerance_of[precision])
    }
  }
  expect_on_device(parts$vectors)
})

test_on_devices("eigen reads the lower triangle if told, and leaves other matrices to R", {
  a <- random_matrix(4, 4)
  expect_close(eigen(gpu_array(a), symmetric = TRUE)$values, eigen(a, symmetric = TRUE)$values)
  expect_identical(eigen(gpu_array(a)), eigen(a))
  expect_error(eigen(gpu_array(a[1:3, ])), "must be square")
  held <- gpu_array(crossprod(a))
  expect_survives_failed_allocations(eigen(held, symmetric = TRUE))
  expect_survives_failed_allocations(svd(held))
})
