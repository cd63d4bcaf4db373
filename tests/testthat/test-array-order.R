awkward <- c(b = 2, n = NA, z = 0, m = -0, i = Inf, nan = NaN, j = -Inf, a = 2, t = -1e-310)

test_on_devices("order() is stable and places NA as base R does", {
  extremes <- c(3L, NA, -2147483647L, 2147483647L, 3L)
  for (x in list(awkward, extremes, c(TRUE, NA, FALSE), numeric(), 1)) {
    for (last in c(TRUE, FALSE, NA)) {
      for (down in c(TRUE, FALSE)) {
        expect_like_base(order(x, na.last = last, decreasing = down), x = x)
        expect_like_base(sort(x, down, na.last = last), x = x)
      }
    }
  }
  for (n in c(3071, 3072, 3073, 140001)) {
    expect_like_base(order(x), x = rnorm(n))
    expect_like_base(order(x, decreasing = TRUE), x = sample(-300:300, n, replace = TRUE))
  }
  single <- gpu_array(c(round(rnorm(5000), 1), NaN, -Inf), "single")
  expect_identical(as.vector(order(single)), base::order(as.vector(single)))
  expect_like_base(sort(x), x = matrix(6:1, 2))
  expect_survives_failed_allocations(order(single))
})

test_on_devices("later vectors break ties", {
  x <- sample(c(1:3, NA), 200, replace = TRUE)
  y <- sample(c(0.5, 1, NA), 200, replace = TRUE)
  for (last in c(TRUE, FALSE, NA)) expect_like_base(order(x, y, na.last = last), x = x)
  expect_like_base(order(x, y, decreasing = c(TRUE, FALSE), method = "radix"), x = x, y = y)
  expect_like_base(order(x, as.character(y)), x = x)
  expect_like_base(order(x, 1:3), x = x)
})

test_on_devices("quantiles and medians are base R's", {
  for (x in list(rnorm(101), 1:10, c(1, NA, 3, 8), matrix(rexp(12), 3), 5, numeric())) {
    for (type in 1:9) {
      expect_like_base(quantile(x, c(0, 0.3, 0.5, 1), TRUE, type = type), x = x, tolerance = 1e-15)
    }
    expect_like_base(quantile(x), x = x, tolerance = 1e-15)
    expect_like_base(median(x), x = x, tolerance = 1e-15)
    expect_like_base(median(x, na.rm = TRUE), x = x, tolerance = 1e-15)
  }
  x <- gpu_array(rnorm(1e4))
  expect_lt(bytes_downloaded(c(median(x), quantile(x))), 2000)
})

test_on_devices("which() and its kin find places", {
  for (n in c(0, 1, 2047, 2048, 2049, 70001)) {
    expect_like_base(which(x), x = sample(c(TRUE, FALSE, NA), n, replace = TRUE))
  }
  expect_like_base(which(x > 0), x = awkward)
  expect_like_base(which(x > 0, arr.ind = TRUE), x = named_matrix(3, 4))
  expect_like_base(which(x), x = 1:3)
  for (x in list(awkward, c(NA, NaN), integer(), c(FALSE, TRUE, TRUE), diag(3), -Inf)) {
    expect_like_base(which.max(x), x = x)
    expect_like_base(which.min(x), x = x)
  }
})

test_on_devices("running totals are base R's", {
  inputs <- list(
    awkward, c(1L, NA, 2L), c(TRUE, FALSE), numeric(), diag(2), c(2147483647L, 1L, -5L),
    rnorm(2049), c(1 + rnorm(9000) / 100, NA, 1), sample(-9:9, 5000, replace = TRUE)
  )
  for (x in inputs) {
    for (running in c(cumsum, cumprod, cummax, cummin)) {
      expect_like_base(running(x), x = x, tolerance = 1e-13)
    }
    expect_like_base(diff(x), x = x)
    expect_like_base(diff(x, 2, 2), x = x)
  }
  expect_warning(cumsum(gpu_array(c(2147483647L, 1L))), "integer overflow")
  expect_like_base(cumprod(x), x = c(0, 1:3000))
  sparse <- gpu_array(rexp(6e5) * rbinom(6e5, 1, 0.3))
  expect_false(is.unsorted(as.vector(cumsum(sparse))))
  expect_close(cumsum(gpu_array(rep(0.1, 1e5), "single")), 1:1e5 / 10, 1e-7)
  expect_survives_failed_allocations(cumsum(sparse))
})

test_on_devices("running totals carry across every level of tiles, and repeat", {
  skip_if_sanitized()
  for (n in c(4097, 32 * 4096, 33 * 4096 + 5, 1025 * 4096 + 77)) {
    x <- gpu_runif(n)
    sums <- as.vector(cumsum(x))
    expect_lt(worst_error(sums, cumsum(as.vector(x))), 1e-14)
    expect_identical(as.vector(cumsum(x)), sums)
  }
})
