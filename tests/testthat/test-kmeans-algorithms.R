# The most that moving one row to another cluster would lower the sum of squares.
best_transfer <- function(x, fit) {
  squares <- apply(fit$centers, 1, function(center) colSums((t(x) - center)^2))
  own <- cbind(seq_len(nrow(x)), fit$cluster)
  size <- fit$size[fit$cluster]
  saving <- ifelse(size > 1, squares[own] * size / (size - 1), 0)
  costs <- sweep(squares, 2, fit$size / (fit$size + 1), "*")
  costs[own] <- Inf
  max(saving - apply(costs, 1, min))
}

test_on_devices("Hartigan-Wong ends where no single transfer helps", {
  helped <- 0
  for (k in c(3, 8, 20)) {
    x <- matrix(rnorm(150 * 5), 150)
    lloyd <- gpu_kmeans(x, x[1:k, ])
    fit <- gpu_kmeans(x, x[1:k, ], algorithm = "Hartigan-Wong")
    expect_lt(best_transfer(x, fit), 1e-9)
    expect_lte(fit$tot.withinss, lloyd$tot.withinss)
    expect_equal(fit$centers, rowsum(x, fit$cluster) / fit$size, ignore_attr = TRUE)
    expect_lt(best_transfer(x, gpu_kmeans(x, k, algorithm = "Hartigan-Wong")), 1e-9)
    helped <- helped + (best_transfer(x, lloyd) > 0)
  }
  expect_gt(helped, 0)
})

test_on_devices("MacQueen's algorithm gives what stats gives", {
  x <- matrix(rnorm(600), 200)
  expected <- kmeans(x, x[1:6, ], 100, algorithm = "MacQueen")
  expect_equal(gpu_kmeans(x, x[1:6, ], algorithm = "MacQueen")$centers, expected$centers)
})

test_on_devices("a far row leaves the sums of squares right, or is named", {
  x <- matrix(rnorm(400), 200)
  x[7, 2] <- 9.97e36
  expect_error(gpu_kmeans(x, 3), "row 7")
  x[7, 2] <- 1e9
  fit <- gpu_kmeans(x, x[6:8, ])
  expected <- kmeans(x, x[6:8, ], 100, algorithm = "Lloyd")
  expect_identical(fit$cluster, expected$cluster)
  expect_equal(fit$withinss, expected$withinss)
})
