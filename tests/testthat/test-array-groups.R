# Labels for `n` rows, of a random kind.
untidy_groups <- function(n) {
  labels <- switch(sample(7, 1),
    1:3,
    c(-2L, 0L, 7L),
    c(5L, 100000L, -.Machine$integer.max),
    c(2, 3, 1e5),
    c(0.5, -Inf, 0.1 + 0.2, 0.3, NaN),
    c(TRUE, FALSE),
    c(-1, 0, 1)
  )
  sample(c(labels, if (runif(1) < 0.3) NA), n, replace = TRUE)
}

host_groups <- function(n) {
  labels <- sample(c("b", "a", "C", if (runif(1) < 0.3) NA), n, replace = TRUE)
  switch(sample(5, 1),
    labels,
    factor(labels, c("b", "unused", "C", "a")),
    addNA(factor(labels)),
    as.Date("2020-01-01") + sample(3, n, replace = TRUE),
    untidy_groups(n)
  )
}

test_on_devices("rowsum() gives R's results, with groups on either side", {
  for (round in 1:80) {
    n <- sample(c(1, 2, 9, 300), 1)
    x <- untidy_values(n * sample(c(1, 3), 1))
    if (length(x) > n) x <- named_matrix(n, 3, x)
    h <- host_groups(n)
    reorder <- runif(1) < 0.6
    na_rm <- runif(1) < 0.5
    expect_like_base(rowsum(x, h, reorder, na.rm = na_rm), x = x, tolerance = 1e-13)
    g <- untidy_groups(n)
    expect_like_base(rowsum(x, g, reorder, na.rm = na_rm), x = x, g = g, tolerance = 1e-13)
  }
  expect_like_base(rowsum(x, c(1, 1, 2)), x = c(.Machine$integer.max, 1L, 1L))
  expect_like_base(rowsum(x, 1:2), x = 1:3)
  expect_warning(rowsum(gpu_array(1:2), c(1, NA)), "missing values")
})

test_on_devices("tapply() gives R's results", {
  for (round in 1:40) {
    n <- sample(c(1, 4, 30, 400), 1)
    x <- untidy_values(n)
    g <- untidy_groups(n)
    h <- host_groups(n)
    for (f in summary_functions) {
      expect_like_base(tapply(x, g, f), x = x, g = g, tolerance = 1e-13)
      expect_like_base(tapply(x, list(a = h, g), f, na.rm = TRUE), x = x, g = g, tolerance = 1e-13)
    }
    expect_like_base(tapply(x, h, sum, default = 0), x = x, tolerance = 1e-13)
  }
  calls <- expression(
    tapply(x, g), tapply(x, g, length), tapply(x, g[-1], sum), tapply(x, g, sum, simplify = FALSE),
    tapply(4:1, g, sum), tapply(x, data.frame(u = c("a", "b"), v = 1:4), max)
  )
  for (code in calls) eval(bquote(expect_like_base(.(code), x = 1:4, g = c(1, 1, 2, 2))))
})

test_on_devices("table() and tabulate() give R's results", {
  for (round in 1:40) {
    n <- sample(c(1, 5, 200), 1)
    g <- untidy_groups(n)
    h <- host_groups(n)
    use <- sample(c("no", "ifany", "always"), 1)
    expect_like_base(table(g), g = g)
    expect_like_base(table(g, kind = h, g > 0, useNA = use), g = g)
    expect_like_base(tabulate(g, 6), g = g)
  }
  calls <- expression(
    tabulate(g), tabulate(g / 2), tabulate(g, 0), tabulate(g, -1), tabulate(g[0]), table(g[0]),
    table(g, g[-1]), table(g, dnn = "n"), table(g + 1, deparse.level = 2), table(g, exclude = 2),
    table(g, deparse.level = 0), table(g * NA)
  )
  for (code in calls) eval(bquote(expect_like_base(.(code), g = c(2L, 5L, 2L, NA))))
})

test_on_devices("few, many, sorted and skewed groups agree with R, and stay on the device", {
  n <- 60001
  x <- matrix(rnorm(2 * n), n)
  for (g in list(
    sample(3, n, TRUE), sample(1500, n, TRUE), sort(sample(50, n, TRUE)), sample(n, n, TRUE),
    as.integer(pmin(1 / runif(n), 3e4))
  )) {
    expect_like_base(rowsum(x, g), x = x, g = g, tolerance = 1e-13)
    expect_like_base(tabulate(g), g = g)
    for (f in c(max, mean, which.max)) {
      expect_like_base(tapply(x, g, f), x = x[, 1], g = g, tolerance = 1e-13)
    }
  }
  x <- gpu_array(x[, 1])
  g <- gpu_array(sample(10, n, TRUE))
  expect_lt(bytes_downloaded(list(rowsum(x, g), tapply(x, g, median), table(g))), 1000)
  expect_survives_failed_allocations(rowsum(x, g))
})

test_on_devices("each group keeps its digits, and the order of rows does not matter", {
  scales <- c(1e-310, 1e-300, 1e-20, 1, 1e20, 1e300)
  g <- sample(6, 50000, replace = TRUE)
  x <- scales[g] * exp(rnorm(50000, sd = 3))
  sums <- as.vector(rowsum(gpu_array(x), g))
  expect_lt(worst_error(sums, vapply(split(x, g), sum, 0)), 1e-15)
  shuffled <- sample(50000)
  expect_identical(as.vector(rowsum(gpu_array(x[shuffled]), g[shuffled])), sums)
  expect_identical(as.vector(rowsum(gpu_array(c(1e25, 3.25, -1e25)), c(1, 1, 1))), 3.25)
  single <- rowsum(gpu_array(rep(0.1, 50000), "single"), g)
  expect_identical(attr(single, "precision"), "single")
  expect_lt(worst_error(single, 0.1 * tabulate(g)), 2e-7)
})

test_on_devices("the reduction by groups takes every statistic, for each column", {
  x <- matrix(rnorm(60), 20)
  codes <- c(rep(c(3L, 1L), 9), NA, 1L)
  reduce <- function(statistic) {
    as.vector(cudastat:::reduce_groups(gpu_array(x), statistic, list(codes = codes, count = 3)))
  }
  in_r <- function(f) c(apply(x, 2, function(v) vapply(split(v, factor(codes, 1:3)), f, 0)))
  expect_close(reduce("logsumexp"), in_r(function(v) log(sum(exp(v)))))
  expect_close(reduce("prod"), in_r(prod))
  expect_close(reduce("count"), in_r(length))
})
