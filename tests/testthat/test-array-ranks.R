test_on_devices("medians, quantiles and summaries are R's", {
  for (n in rep(c(1, 2, 3, 10, 257, 2049, 70001), c(4, 4, 4, 6, 6, 6, 3))) {
    x <- untidy_values(n)
    probs <- runif(sample(c(0, 1, 16, 40), 1))
    expect_like_base(median(x), x = x)
    expect_like_base(median(x, na.rm = TRUE), x = x)
    expect_like_base(quantile(x), x = x)
    expect_like_base(quantile(x, c(probs, NA), na.rm = TRUE), x = x)
    expect_like_base(quantile(x, probs, na.rm = TRUE, names = FALSE), x = x)
    expect_like_base(summary(x), x = x, tolerance = 1e-14)
  }
  m <- matrix(c(rnorm(29), NA), 10)
  expect_like_base(summary(m), m = m)
  expect_like_base(summary(m, digits = 2), m = named_matrix(5, 2))
  expect_like_base(summary(c(m), digits = 3, quantile.type = 1), m = m)
  expect_like_base(quantile(m, 2, na.rm = TRUE), m = m)
  expect_like_base(median(x), x = numeric())
})

test_on_devices("selection copes with any order and any scale, and fetches only its answer", {
  n <- 40000
  scattered <- rnorm(n) * 10^runif(n, -300, 300)
  for (x in list(seq_len(n) / 3, n:1, rep(2, n), 1e9 + runif(n), scattered)) {
    expect_like_base(quantile(x, c(0, 1e-4, 0.5, 0.77, 1)), x = x)
  }
  x <- gpu_rnorm(n, precision = "single")
  expect_lt(bytes_downloaded(found <- list(median(x), summary(x))), 500)
  expect_identical(found[[1]], median(as.vector(x)))
})

test_on_devices("rank() is R's, for every way with ties and missing values", {
  for (n in rep(c(0, 1, 2, 9, 500), c(1, 3, 3, 6, 4))) {
    x <- untidy_values(n)
    if (runif(1) < 0.5) names(x) <- sprintf("n%d", seq_len(n))
    for (ties in c("average", "first", "last", "random", "max", "min")) {
      na_last <- sample(list(TRUE, FALSE, NA, "keep"), 1)[[1]]
      expect_like_base(withr::with_seed(1, rank(x, na_last, ties)), x = x)
    }
  }
  x <- gpu_rnorm(2000)
  expect_lt(bytes_downloaded(expect_on_device(rank(x))), 100)
})

test_on_devices("findInterval() is R's, with either vector on the device", {
  for (round in 1:100) {
    x <- untidy_values(sample(c(1, 50), 1))
    vec <- sort(sample(c(-Inf, -1, 0, 0.5, 1, 1, 2), sample(0:9, 1), replace = TRUE))
    flags <- runif(3) < 0.4
    expect_like_base(findInterval(x, vec, flags[1], flags[2], flags[3]), x = x)
    expect_like_base(findInterval(x, vec, flags[1], flags[2], flags[3]), vec = vec)
  }
  expect_like_base(findInterval(x, vec), x = runif(5000), vec = sort(runif(3001)))
  expect_like_base(findInterval(1, vec), vec = c(2, 1))
  expect_like_base(findInterval(1, vec), vec = c(1, NA))
})

test_on_devices("sort() keeps every bit of its values", {
  for (n in c(1, 5, 3073, 20000)) {
    for (x in list(rnorm(n), sample(-9:9, n, TRUE), runif(n) < 0.5, untidy_values(n))) {
      expect_like_base(sort(x), x = x)
      expect_like_base(sort(x, decreasing = TRUE, na.last = TRUE), x = x)
    }
    single <- gpu_rnorm(n, precision = "single")
    expect_identical(as.vector(sort(single, TRUE)), sort(as.vector(single), TRUE))
  }
  expect_like_base(1 / sort(x), x = c(1, -0, 0, -1))
})

test_on_devices("trimmed means and interquartile ranges are R's, and fetch no data", {
  for (round in 1:20) {
    x <- untidy_values(sample(0:12, 1))
    skip <- round %% 2 == 0
    trim <- sample(c(-1, 0.1, 0.25, 0.49, 0.5), 1)
    expect_like_base(mean(x, trim, skip), x = x, tolerance = 1e-14)
    expect_like_base(IQR(x, skip), x = x, tolerance = 1e-14)
  }
  x <- gpu_rnorm(5000)
  expect_lt(bytes_downloaded(mean(x, trim = 0.1) / IQR(x)), 200)
})
