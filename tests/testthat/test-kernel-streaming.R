# Whether points stream goes by the whole limit, which here includes what is in use. So the
# constants of recordings that earlier tests have left must go.
assign("kept_steps", NULL, cudastat:::the)

test_on_devices("products under a limit of a tenth of the points equal those in memory", {
  x <- matrix(rnorm(4e5), ncol = 20)
  y <- x[1:37, ] + 0.5
  v <- matrix(rnorm(74), 37)
  w <- rnorm(nrow(x))
  kernel <- kernel_matern(lengthscale = 4)
  whole <- gpu_kernel_matrix(x, y, kernel)
  expected <- lapply(list(whole %*% v, crossprod(whole, w), whole[5:7, 1:2]), as.matrix)
  rm(whole)
  gc()
  withr::local_options(cudastat.memory_limit = gpu_memory()$used + 8 * length(x) / 10)
  k <- gpu_kernel_matrix(x, y, kernel)
  expect_identical(dim(k), c(20000L, 37L))
  expect_close(k %*% v, expected[[1]])
  expect_close(crossprod(k, w), expected[[2]])
  expect_close(k[5:7, 1:2], expected[[3]])
})

test_on_devices("products stream when neither side fits", {
  x <- matrix(sample(20, 4500, TRUE), ncol = 3)
  kernels <- list(kernel_gaussian(4), kernel_periodic(period = 7) + kernel_linear())
  for (case in list(list("double", 1, 1e-12), list("single", 2, 1e-5), list("double", 35, 1e-12))) {
    v <- matrix(rnorm(1500 * case[[2]]), 1500)
    for (kernel in kernels) {
      make <- function() gpu_kernel_matrix(x, kernel = kernel, ridge = 0.5, precision = case[[1]])
      expected <- as.matrix(make()) %*% v
      room <- if (ncol(v) > 2) 14e4 else 1e5
      withr::with_options(list(cudastat.memory_limit = settled_memory() + room), {
        expect_true(cudastat:::is_streamed(make()))
        expect_close(make() %*% v, expected, case[[3]])
      })
    }
  }
})

test_on_devices("a streamed product survives failed allocations, and may be empty", {
  x <- matrix(rnorm(3000), ncol = 3)
  withr::local_options(cudastat.memory_limit = settled_memory() + 9e4)
  k <- gpu_kernel_matrix(x, x[1:2, ])
  expect_survives_failed_allocations(k %*% 1:2)
  expect_survives_failed_allocations(crossprod(k, x[, 1]))
  none <- gpu_kernel_matrix(x, x[0, ])
  expect_close(none %*% matrix(0, 0, 2), matrix(0, 1000, 2))
  expect_identical(dim(crossprod(none, x)), c(0L, 3L))
})

for (kind in cluster_kinds) {
  test_on_devices(paste("products from two", kind, "workers equal those from none"), {
    x <- matrix(rnorm(303), ncol = 3, dimnames = list(paste0("p", 1:101), NULL))
    v <- cbind(a = rnorm(101), b = 1)
    here <- gpu_kernel_matrix(x, ridge = 0.5)
    spread <- gpu_kernel_matrix(x, ridge = 0.5, cl = local_cluster(kind, device))
    expect_equal(as.matrix(spread %*% v), as.matrix(here %*% v), tolerance = 1e-12)
    expect_close(rowSums(spread), rowSums(here))
    expect_close(solve(spread, v), solve(here, v), 1e-8)

    # As when it has been saved and is read in another process.
    spread$cluster <- list(cl = "dead", process = "another")
    expect_close(spread %*% v, here %*% v)
    expect_error(gpu_kernel_matrix(x, cl = 2), "`cl` must be")
  })
}
