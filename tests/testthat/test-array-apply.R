for (f in summary_functions) {
  test_on_devices(paste("apply() gives R's", f, "for any margins of any array"), {
    for (round in 1:60) {
      dim <- sample(c(1, 2, 3, 5), sample(6, 1, prob = c(1, 6, 4, 2, 2, 2)), replace = TRUE)
      x <- array(untidy_values(prod(dim)), dim)
      if (runif(1) < 0.5) {
        dimnames(x) <- lapply(dim, function(n) if (runif(1) < 0.6) letters[seq_len(n)])
        if (runif(1) < 0.5 && length(dimnames(x))) names(dimnames(x)) <- LETTERS[seq_along(dim)]
      }
      margin <- sample(length(dim), sample(length(dim), 1))
      expect_like_base(apply(x, margin, f), x = x, tolerance = 1e-13)
      expect_like_base(apply(x, margin, f, na.rm = TRUE), x = x, tolerance = 1e-13)
    }
  })
}

test_on_devices("every way of sharing out slices agrees with R, and stays on the device", {
  shapes <- list(
    c(3, 30011), c(30011, 3), c(129, 700), c(700, 129), c(20, 2100), c(1, 150001), c(33, 4100),
    c(5, 300, 40), c(2, 90, 2, 70), c(600, 3, 50), c(2, 3, 20000)
  )
  for (dim in shapes) {
    x <- array(round(rnorm(prod(dim)), 2), dim)
    x[sample(length(x), 2)] <- NA
    margins <- list(1, 2, c(1, 3), c(4, 2))[seq_along(dim)]
    for (margin in margins[vapply(margins, function(m) prod(dim[m]), 0) < 1e5]) {
      for (f in c(sum, max, which.min, median)) {
        expect_like_base(apply(x, margin, f), x = x, tolerance = 1e-13)
      }
      expect_like_base(apply(1 + x / 64, margin, prod, na.rm = TRUE), x = x, tolerance = 1e-11)
      expect_close(gpu_logsumexp(x, margin), log(apply(exp(x), margin, sum)))
    }
  }
  x <- gpu_rnorm(dim = c(3000, 20))
  for (f in summary_functions) {
    y <- if (f %in% c("any", "all")) x > 0 else x
    expect_lt(bytes_downloaded(expect_on_device(apply(y, 1, f))), 100, label = f)
  }
})

test_on_devices("apply() takes margins by name or by exclusion, and leaves the rest to R", {
  x <- named_matrix(4, 3)
  calls <- expression(
    apply(x, "col", max), apply(x, -1, sd), apply(x, 3, sum), apply(x, c(1, 1), sum),
    apply(x, 1, sum, 1), apply(x, 1, mean, trim = 0.4), apply(x, 2, function(v) v[1]),
    apply(x, 1, max, simplify = FALSE), apply(x[0, ], 2, sum), apply(x[0, ], 1, sum),
    apply(c(x), 1, sum), apply(x, 2, stats::sd), apply(x, 1, base::which.max)
  )
  for (code in calls) eval(bquote(expect_like_base(.(code), x = x, tolerance = 1e-13)))
  expect_like_base(apply(x, 1, sum), x = matrix(.Machine$integer.max, 2, 2))
  expect_warning(apply(gpu_array(rbind(NA, 1:2)), 1, max, na.rm = TRUE), "no non-missing")
})

test_on_devices("margins keep R's digits, and its difference between NA and NaN", {
  x <- rbind(c(1e17, 1, -1e17), c(NaN, 1, 2), c(NA, 1, 2), c(Inf, -Inf, 0))
  expect_identical(as.vector(rowSums(gpu_array(x))), c(1, NaN, NA, NaN))
  expect_identical(is.nan(as.vector(apply(gpu_array(x), 1, max))), c(FALSE, TRUE, FALSE, FALSE))
  expect_like_base(apply(x, 1, prod), x = rbind(c(1e300, 1e300, 1e-300), 2), tolerance = 1e-15)
  level <- matrix(runif(50), 50, 777)
  expect_identical(as.vector(rowMeans(gpu_array(level))), level[, 1])
  expect_true(all(apply(gpu_array(level), 1, sd) == 0))
  expect_true(all(tapply(gpu_array(level), row(level), sd) == 0))
  offset <- matrix(1e9 + rnorm(600), 200)
  expect_lt(worst_error(apply(gpu_array(offset), 2, var), apply(offset, 2, var)), 1e-12)
})

test_on_devices("arrays in single give results in single", {
  x <- gpu_array(matrix(rnorm(6000, 3), 2000), "single")
  for (f in c(sum, mean, max, sd, median)) {
    expect_identical(attr(apply(x, 2, f), "precision"), "single")
    expect_close(apply(x, 2, f), apply(as.matrix(x), 2, f), 1e-6)
  }
  expect_close(gpu_logsumexp(x, 1), log(rowSums(exp(as.matrix(x)))), 1e-6)
})

test_on_devices("pending arithmetic joins the reduction, which repeats on any number of threads", {
  x <- gpu_rnorm(dim = c(5000, 64))
  before <- settled_memory()
  y <- exp(x) * 2
  sums <- colSums(y)
  expect_lt(gpu_memory()$used - before, 1e5)
  expect_close(sums, colSums(2 * exp(as.matrix(x))))
  each <- function() lapply(list(colSums(x), rowSums(x), gpu_logsumexp(x, 2)), as.vector)
  expect_identical(withr::with_options(list(cudastat.threads = 1), each()), each())
  expect_survives_failed_allocations(apply(x, 2, median))
})

test_on_devices("gpu_logsumexp() neither overflows nor underflows", {
  x <- rbind(
    c(1000, 1000), c(-1000, -1001), c(-Inf, -Inf), c(-Inf, 2), c(Inf, Inf), c(Inf, 0), c(NA, 1)
  )
  expected <- c(1000 + log(2), -1000 + log1p(exp(-1)), -Inf, 2, Inf, Inf, NA)
  expect_close(gpu_logsumexp(x, 1), expected, 1e-15)
  expect_equal(gpu_logsumexp(1:3), log(sum(exp(1:3))))
  expect_identical(gpu_logsumexp(numeric()), -Inf)
  expect_named(gpu_logsumexp(named_matrix(2, 3), "col"), c("c1", "c2", "c3"))
  expect_error(gpu_logsumexp(x, 3), "`margin` must be")
  expect_error(gpu_logsumexp("a"), "`x` must be")
})

test_on_devices("max.col() breaks ties as R does", {
  for (cols in c(1, 2, 7, 300)) {
    for (round in 1:5) {
      m <- matrix(untidy_values(40 * cols), 40)
      for (ties in c("first", "last")) expect_like_base(max.col(m, ties), m = m)
    }
  }
  m <- matrix(rnorm(3000), 1000)
  expect_like_base(max.col(m), m = m)
  tied <- as.vector(max.col(gpu_array(cbind(1, 0, 1 + 1e-7, runif(500) / 2))))
  expect_setequal(tied, c(1, 3))
  expect_like_base(max.col(m, "middle"), m = m)
  held <- gpu_rnorm(dim = c(1000, 9))
  expect_lt(bytes_downloaded(best <- lapply(list(held + 1), max.col, "f")[[1]]), 100)
  expect_identical(as.vector(best), max.col(as.matrix(held), "first"))
  expect_identical(as.vector(max.col(as.matrix(held) * -1, "last")), as.vector(max.col(-held)))
})

test_that("reductions compile for each architecture", {
  generated <- paste0(
    expression_source(cudastat:::compile_expression(quote(a + b), c("a", "b"), env = NULL)),
    "#define LAYOUTS(X) X(0, 2, 1)\n",
    "#define INPUTS(X) X(0, double, 5, 0, 0, double) X(1, int32_t, 2, 0, 0, double)\n"
  )
  for (statistic in c(0, 3, 5, 8, 11)) {
    options <- sprintf(
      "-DUNROLL=4 -DBATCH=4 -DSTATISTIC=%d -DHAS_REPEATS=%d -DCS_BITS=%d -Dindex_t=%s", statistic,
      statistic %% 2, 64 - 32 * statistic %% 2, if (statistic < 5) "uint32_t" else "int64_t"
    )
    expect_compiles("slices.cu", options, generated)
    if (statistic %in% c(0, 5)) expect_compiles("groups.cu", options, generated)
  }
})

test_on_devices("slices and lookups are reduced where they lie", {
  x <- matrix(rnorm(4000), 200)
  g <- sample(7, 200, replace = TRUE)
  expect_like_base(apply(x[-1, ] - x[-200, ], 2, max), x = x)
  expect_like_base(rowsum(x[200:1, 3:9], g), x = x, g = g, tolerance = 1e-13)
  expect_like_base(tapply(x[, 2][g], g, median), x = x, g = g)
})

test_on_devices("the number of margins that are left out decides the shape, as in R", {
  for (dimnames in list(NULL, list(A = 1:2, B = letters[1:3], C = LETTERS[1:4]))) {
    x <- array(rnorm(24), 2:4, dimnames)
    for (margin in list(-1, -3, -(1:2))) {
      expect_like_base(apply(x, margin, max), x = x)
      expect_like_base(apply(x, margin, range), x = x)
    }
  }
})

test_on_devices("quantiles and lengths of slices and of groups are R's", {
  calls <- expression(
    apply(x, 1, quantile), apply(x, 2, quantile, c(0.9, 0.025), TRUE), apply(x, 2, length),
    apply(x, 1, quantile, p = 0.3, na.rm = TRUE), apply(x, 2, quantile, 0:15 / 15, names = FALSE),
    apply(x, 2:1, quantile, 0.5), apply(x, 2, quantile, 0.2, type = 1), apply(x, 2, quantile, 2),
    apply(x, 2, quantile, c(0.5, NA)), apply(x, 2, length, na.rm = TRUE), tapply(x, g, length),
    tapply(x, g, quantile, 0.7, na.rm = TRUE), tapply(x, g, quantile, 0.1), tapply(x, g, quantile)
  )
  for (round in 1:12) {
    rows <- sample(c(1, 2, 5), 1)
    x <- named_matrix(rows, 5, if (round > 3) untidy_values(5 * rows) else rnorm(5 * rows))
    g <- factor(sample(c(1, 3, 4), length(x), replace = TRUE), 1:5)
    for (code in calls) eval(bquote(expect_like_base(.(code), x = x, tolerance = 1e-14)))
  }
  draws <- matrix(rnorm(15000), 5000)
  expect_like_base(apply(x, 2, quantile, c(0.025, 0.975)), x = draws, tolerance = 1e-14)
  x <- gpu_array(draws, "single")
  g <- gpu_array(rep(1:3, 5000))
  expect_lt(bytes_downloaded(limits <- apply(x, 2, quantile, c(0.025, 0.975))), 100)
  expect_identical(attr(limits, "precision"), "single")
  expect_lt(bytes_downloaded(tapply(x, g, length) + tapply(x, g, quantile, 0.9)), 1000)
})

test_on_devices("proportions of a margin stay on the device", {
  x <- named_matrix(4, 3, rpois(12, 3))
  for (margin in list(NULL, 1, "col", 2:1, 3)) {
    expect_like_base(proportions(x, margin), x = x, tolerance = 1e-14)
  }
  expect_like_base(prop.table(x, 1), x = c(a = 1, b = 2))
  x <- gpu_runif(dim = c(3000, 4))
  expect_lt(bytes_downloaded(expect_on_device(prop.table(x, 1))), 100)
})
