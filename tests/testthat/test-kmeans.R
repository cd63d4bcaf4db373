kmeans_fields <- c("centers", "totss", "withinss", "tot.withinss", "betweenss", "size", "iter")

test_on_devices("given centres, it is Lloyd's algorithm", {
  shapes <- list(
    c(300, 1, 4), c(1025, 2, 17), c(700, 3, 9), c(257, 4, 1), c(511, 16, 8), c(400, 17, 7),
    c(300, 128, 9), c(129, 129, 5), c(260, 300, 33)
  )
  for (shape in shapes) {
    x <- blobs(shape[1], shape[2], 6, spread = 1)
    start <- x[seq_len(shape[3]), , drop = FALSE]
    fit <- gpu_kmeans(x, start)
    expected <- kmeans(x, start, 100, algorithm = "Lloyd")
    expect_identical(fit$cluster, expected$cluster)
    expect_equal(fit[kmeans_fields], expected[kmeans_fields], tolerance = 1e-12)
    expect_true(all(diff(fit$objective) <= 1e-12 * fit$totss))
  }
})

test_on_devices("few clusters of wide rows have exact sums, with weights too", {
  for (shape in list(c(4200, 64, 3), c(2049, 95, 48), c(700, 97, 49))) {
    x <- blobs(shape[1], shape[2], 6, spread = 2)
    weights <- runif(shape[1])
    fit <- suppressWarnings(gpu_kmeans(x, x[seq_len(shape[3]), ], 6, weights = weights))
    expect_close(fit$centers, rowsum(weights * x, fit$cluster) / c(rowsum(weights, fit$cluster)))
  }
})

test_on_devices("new rows get the same labels in chunks, however each chunk lies", {
  withr::local_options(cudastat.chunk_size = 64)
  for (d in c(2, 9)) {
    x <- blobs(300, d, 5) + rep(c(0, 1e6, -40), each = 100)
    model <- with_centers(x[seq(1, 300, 10), ])
    expected <- nearest_centre(x, model$centers)
    expect_identical(predict(model, x), expected)
    expect_identical(predict(model, gpu_array(x)), expected)
    x[290, 2] <- NaN
    expect_identical(predict(model, x), replace(expected, 290, NA))
    x[290, 2] <- -1e141
    expect_error(predict(model, x), "beyond 1e140", class = "cudastat_error_argument")
  }
})

test_on_devices("single precision stores the data, and changes nothing else", {
  for (d in c(2, 20, 150)) {
    x <- gpu_array(blobs(500, d, 5, spread = 1), "single")
    stored <- as.matrix(x)
    expected <- kmeans(stored, stored[1:7, ], 100, algorithm = "Lloyd")
    fit <- gpu_kmeans(x, stored[1:7, ])
    expect_identical(fit$cluster, expected$cluster)
    expect_close(fit$centers, expected$centers)
  }
})

test_on_devices("the nearest centre is exact where rounding cannot tell", {
  for (d in c(1, 2, 3, 5, 40, 140)) {
    # Tight groups far apart, with many centres in each, and more centres than one panel holds.
    x <- blobs(900, d, 4, spread = 1e-5)
    centers <- x[301:900, , drop = FALSE]
    x <- x[1:300, , drop = FALSE]
    expect_identical(predict(with_centers(centers), x), nearest_centre(x, centers))

    few <- centers[1:30, , drop = FALSE]
    expect_identical(predict(with_centers(few), x), nearest_centre(x, few))

    # Exact ties go to the first centre.
    x <- matrix(sample(0:2, 300 * d, TRUE), ncol = d)
    centers <- x[1:40, , drop = FALSE] + 0
    expect_identical(predict(with_centers(centers), x), nearest_centre(x, centers))

    # One wild centre, one wild row, and centres that are all far from the data.
    x <- blobs(200, d, 5)
    centers <- rbind(1e30, x[1:20, , drop = FALSE] + 0.01)
    expect_identical(predict(with_centers(centers), x), nearest_centre(x, centers))
    expect_identical(predict(with_centers(centers + 1e4), x), nearest_centre(x, centers + 1e4))
    x[7, ] <- 1e7
    expect_identical(predict(with_centers(centers), x), nearest_centre(x, centers))
  }
})

test_on_devices("a grid of many blocks finds the nearest centre", {
  for (d in 1:3) {
    x <- matrix(rt(40000 * d, 3), ncol = d)
    centers <- x[1:60, , drop = FALSE]
    expect_identical(predict(with_centers(centers), x), nearest_centre(x, centers))
  }
})

test_on_devices("shifted or rescaled data give the same clusters", {
  for (d in c(2, 6)) {
    x <- round(64 * blobs(400, d, 5)) / 64
    expected <- gpu_kmeans(x, x[1:5, ])
    for (precision in c("double", "single")) {
      shifted <- gpu_kmeans(x + 1e9, x[1:5, ] + 1e9, precision = precision)
      expect_identical(shifted$cluster, expected$cluster)
      expect_close(shifted$withinss, expected$withinss, 1e-9)
    }
    constant <- gpu_kmeans(cbind(x, 1e100), cbind(x[1:5, ], 1e100), weights = rep(0.1, 400))
    expect_close(constant$withinss, expected$withinss / 10)
    for (scale in 2^c(-300, 300)) {
      expect_identical(gpu_kmeans(x * scale, x[1:5, ] * scale)$cluster, expected$cluster)
    }
  }
})

test_on_devices("an empty cluster is reseeded, unless there are too few distinct points", {
  fit <- gpu_kmeans(c(0, 1, 10, 11), c(0, 10, 500))
  expect_setequal(fit$size, 1:2)
  expect_equal(fit$tot.withinss, 0.5)
  expect_true(all(fit$centers >= 0 & fit$centers <= 11))

  for (centers in list(3, c(2, 7, 9))) {
    expect_error(
      gpu_kmeans(c(2, 2, 2, 7, 7), centers), "too few distinct points for 3 clusters: it has 2",
      class = "cudastat_error_argument"
    )
  }
  x <- matrix(rnorm(50), 10)[rep(1:10, 7), ]
  expect_error(gpu_kmeans(x, 11), "too few distinct")
  expect_equal(gpu_kmeans(x, 10)$size, rep(7, 10))
  expect_equal(gpu_kmeans(x, x[rep(1, 10), ])$size, rep(7, 10))
})

test_on_devices("a weight counts as that many copies of a row", {
  x <- blobs(200, 5, 4, spread = 1)
  weights <- sample(0:3, 200, TRUE)
  start <- x[weights > 0, ][1:4, ]
  fit <- gpu_kmeans(x, start, weights = weights)
  copies <- kmeans(x[rep(1:200, weights), ], start, 100, algorithm = "Lloyd")
  expect_identical(rep(fit$cluster, weights), copies$cluster)
  expect_equal(fit[kmeans_fields[1:5]], copies[kmeans_fields[1:5]], tolerance = 1e-12)
  expect_equal(fit$weight, copies$size)
  expect_identical(fit$size, tabulate(fit$cluster))
  expect_equal(gpu_kmeans(x, start, weights = weights * 1e-200)$centers, fit$centers)
  expect_error(gpu_kmeans(1:4, 3, weights = c(1, 0, 0, 1)), "of positive weight")
})

test_on_devices("the result does not depend on chunks, threads or the memory limit", {
  for (d in c(2, 9)) {
    x <- blobs(6000, d, 4)
    weights <- runif(6000)
    run <- function(...) {
      withr::with_options(list(...), gpu_kmeans(x, x[1:4, ], weights = weights, tol = 0.01))
    }
    expected <- run()
    expect_identical(run(cudastat.chunk_size = 1000), expected)
    expect_identical(run(cudastat.threads = 1), expected)
    gc()
    limit <- gpu_memory(reset = TRUE)$used + 43200 # a tenth of the wider data
    expect_identical(run(cudastat.memory_limit = limit), expected)
    expect_lte(gpu_memory()$peak, limit)
  }
})

test_on_devices("it survives failed allocations", {
  x <- blobs(40, 5, 2)
  expect_survives_failed_allocations(stopping_short(gpu_kmeans(x, 2, 1, moves = FALSE)))
  fit <- gpu_kmeans(x[, 1:2], 2)
  expect_survives_failed_allocations(predict(fit, x[, 1:2]))
})
