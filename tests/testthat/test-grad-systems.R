test_on_devices("systems and determinants have gradients", {
  fixed <- matrix(rnorm(9), 3) + diag(3, 3)
  expect_gradients(
    matrix(rnorm(9), 3) + diag(3, 3)[c(2, 1, 3), ],
    solve(x), solve(x, 1:3), solve(fixed, x), solve(x, t(x)), det(x), determinant(x)$modulus,
    mahalanobis(x, x[1, ], crossprod(x)), norm(x, "F"), cor(x), scale(x),
    tolerance = 1e-6
  )
  slope <- gpu_grad(function(x) det(x) + sum(solve(x)))
  expect_gradient(function(x) weighted_total(slope(x)), fixed, tolerance = 1e-6)
})

test_on_devices("sparse and kernel products have gradients", {
  skip_if_not_installed("Matrix")
  sparse <- gpu_sparse(Matrix::rsparsematrix(9, 4, 0.5))
  points <- matrix(rnorm(8), 4)
  square <- gpu_kernel_matrix(points, ridge = 0.5)
  tall <- gpu_kernel_matrix(matrix(rnorm(12), 6), points, kernel_matern() * kernel_linear())
  expect_gradients(
    matrix(rnorm(8), 4),
    sparse %*% x, crossprod(sparse, sparse %*% x[, 1])^2, square %*% x, tall %*% x[, 2]^2
  )
})

test_on_devices("sorted values and quantiles have gradients", {
  groups <- rep(1:2, c(5, 7))
  expect_gradients(
    matrix(sample(12) / 4, 4),
    sort(x), median(x), median(x[-1]), quantile(x, c(0.1, 0.75)), apply(x, 2, median), mean(x, 0.2),
    tapply(x, factor(1 + (x > 1.1), 1:2), mean),
    tapply(x, groups, median), median(c(x, NA), na.rm = TRUE), x[cbind(1:4, max.col(x, "first"))]
  )
  expect_close(c(gpu_grad(median)(c(1, 2, 2, 2, 3))), c(0, 1, 1, 1, 0) / 3)
})
