test_on_devices("one start finds every group of a lattice, where plain seeds do not", {
  truth <- as.matrix(expand.grid(1:7, 1:7))
  x <- truth[rep(1:49, 20), ] + rnorm(49 * 40, sd = 0.18)
  best <- gpu_kmeans(x, truth)$tot.withinss
  excess <- function(moves) replicate(3, gpu_kmeans(x, 49, moves = moves)$tot.withinss / best - 1)
  expect_lt(max(excess(moves = TRUE)), 0.005)
  expect_gt(max(excess(moves = FALSE)), 0.02)
})

test_on_devices("the defaults come within 0.1% of the reference on published sets", {
  reference <- read.csv(outside_data("clustering", "reference.csv"))
  for (i in seq_len(nrow(reference))) {
    x <- as.matrix(read.table(outside_data("clustering", paste0(reference$name[i], ".data.gz"))))
    excess <- replicate(if (nrow(x) < 1e4) 5 else 1, gpu_kmeans(x, reference$k[i])$tot.withinss)
    expect_lt(max(excess) / reference$sse_lloyd[i] - 1, 0.001, label = reference$name[i])
  }
})

test_on_devices("many centres are seeded in batches, up to one for each row", {
  for (d in c(2, 5)) {
    group <- rep(1:250, 3)
    x <- matrix(rnorm(250 * d), 250)[group, ] + rnorm(750 * d, sd = 1e-5)
    fit <- gpu_kmeans(x, 250)
    expect_identical(fit$size, rep(3L, 250))
    expect_lt(fit$tot.withinss, 1e-6)
    expect_identical(gpu_kmeans(x[1:210, ], 210)$size, rep(1L, 210))
  }
})

test_on_devices("a sample of large data does not miss a few far rows", {
  x <- c(rnorm(140000), 1e5 + 0:1, -1e5)
  fit <- gpu_kmeans(x, 3)
  expect_identical(sort(fit$size), c(1L, 2L, 140000L))
})

test_on_devices("data past the memory limit are seeded from a sample", {
  x <- matrix(10 * diag(6), 6)[rep(1:6, 2000), ] + rnorm(72000)
  gc()
  withr::local_options(cudastat.memory_limit = gpu_memory()$used + 3e5)
  expect_identical(gpu_kmeans(x, 6)$size, rep(2000L, 6))
})

test_on_devices("the best of several starts is kept", {
  x <- blobs(400, 2, 20, spread = 0.1)
  last <- numeric()
  fit <- gpu_kmeans(x, 15, nstart = 5, moves = FALSE, callback = function(step) {
    last[step$start] <<- step$objective
  })
  expect_length(unique(last), 5)
  expect_equal(fit$tot.withinss, min(last))
  expect_length(fit$objective, fit$iter)
  expect_identical(predict(fit, x), fit$cluster)
})

test_on_devices("a seed gives the same result again, and on the CPU", {
  x <- blobs(600, 5, 12)
  run <- function() withr::with_seed(3, gpu_kmeans(x, 10))
  expect_identical(run(), run())
  expect_identical(run()$cluster, gpu_with("cpu", run())$cluster)
  before <- .Random.seed
  gpu_kmeans(x, x[1:3, ])
  expect_identical(.Random.seed, before)
})

test_on_devices("a callback sees each iteration, and may stop the run", {
  x <- matrix(runif(1000), 500, dimnames = list(NULL, c("a", "b")))
  steps <- list()
  watch <- function(step) {
    steps[[step$iteration]] <<- step
    step$iteration < 3
  }
  expect_silent(fit <- gpu_kmeans(x, x[1:9, ], callback = watch))
  expect_length(steps, 3)
  expect_false(fit$converged)
  expect_identical(steps[[3]]$centers, fit$centers)
  lloyd <- lapply(1:2, function(n) suppressWarnings(kmeans(x, x[1:9, ], n, algorithm = "Lloyd")))
  expect_equal(steps[[2]]$centers, lloyd[[2]]$centers)
  expect_equal(steps[[2]]$objective, lloyd[[2]]$tot.withinss)
  expect_identical(steps[[2]]$changed, sum(lloyd[[1]]$cluster != lloyd[[2]]$cluster))
  expect_identical(gpu_kmeans(x, 9, nstart = 4, callback = watch)$iter, 3L)

  # It may use the package itself, and its errors pass through.
  nested <- function(step) gpu_kmeans(step$centers, 1)
  expect_identical(kmeans_result(x, x[1:9, ], callback = nested), kmeans_result(x, x[1:9, ]))
  expect_error(gpu_kmeans(x, 2, callback = function(step) stop("mine")), "mine")
  expect_message(stopping_short(gpu_kmeans(x, 2, 1, trace = 1)), "Iteration 1: sum of squares")
})

test_on_devices("stopping short is a warning, and `tol` is a way to converge", {
  x <- matrix(runif(2000), 1000)
  expect_warning(fit <- gpu_kmeans(x, x[1:20, ], 2), "2 iterations", class = "cudastat_warning")
  expect_identical(fit$ifault, 2L)
  loose <- gpu_kmeans(x, x[1:20, ], tol = 0.05)
  expect_true(loose$converged)
  expect_lt(loose$iter, gpu_kmeans(x, x[1:20, ])$iter)
})
