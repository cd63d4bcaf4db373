test_on_devices("ifelse() recycles its branches to the test, and takes its shape", {
  m <- matrix(c(-1, 2, NA, 4, -5, 6), 2, dimnames = list(c("a", "b"), NULL))
  expect_same_on_device(ifelse(m > 0, log(m), v), m = m, v = 1:4, tolerance = 1e-15)
  expect_same_on_device(ifelse(i, 1:9, FALSE), i = c(a = 0L, b = 3L, c = NA))
  expect_same_on_device(ifelse(c(TRUE, FALSE), 0, x * 2), x = c(1, 2, 3))
  expect_same_on_device(ifelse(c(TRUE, TRUE), x, stop("not taken")), x = c(1, 2))
  expect_identical(ifelse(gpu_array(c(1, -1)) > 0, "up", "down"), c("up", "down"))
})

test_on_devices("pmin() and pmax() agree with R", {
  pairs <- expand.grid(a = awkward[1:8], b = awkward[1:8])
  expect_same_on_device(pmin(a, b), a = pairs$a, b = pairs$b, exact_na = FALSE)
  expect_same_on_device(pmax(a, b, -1, na.rm = TRUE), a = pairs$a, b = pairs$b)
  expect_same_on_device(pmax(m, 2L), m = matrix(c(1:3, NA), 2))
  expect_same_on_device(pmin(2, v), v = c(a = 1, b = 3))
  many <- replicate(40, rnorm(5), simplify = FALSE)
  expect_as_in_r(do.call(pmax, lapply(many, gpu_array)), do.call(pmax, many))
  expect_warning(pmin(gpu_array(1:3), 1:2), "fractionally")
  expect_error(pmin(gpu_array(1:3), na.rm = NA), "na.rm", class = "cudastat_error_argument")
})

test_that("with plain arguments they are R's own", {
  expect_identical(ifelse(TRUE, 1, stop("not taken")), 1)
  expect_identical(ifelse(c(a = TRUE, b = NA), "x", stop("not taken")), c(a = "x", b = NA))
  expect_identical(pmin(as.Date("2020-01-05"), as.Date("2020-01-02")), as.Date("2020-01-02"))
  expect_identical(pmax(c(1, NA), 0, na.rm = TRUE), c(1, 0))
  expect_identical(pnorm(1:2, sd = 2, lower = FALSE), stats::pnorm(1:2, 0, 2, FALSE))
  expect_warning(qnorm(2), "NaN")
})

test_on_devices("gpu_map() gives what the function gives for each element", {
  limit <- 1.5
  settings <- list(weights = c(2, 3))
  clip <- function(u, top = limit) pmin(u, top)
  f <- function(x, y, power = 2) {
    if (is.na(x)) {
      return(-1)
    }
    z <- x * settings$weights[2]
    if (z < 0 && y > 2) {
      z <- -z
    }
    if (y == 1) z <- clip(z)
    z^power + plogis(y)
  }
  x <- matrix(c(NA, rnorm(29)), 3, dimnames = list(letters[1:3], NULL))
  expected <- replace(x, TRUE, mapply(f, x, 1:3))
  expect_as_in_r(gpu_map(f, y = 1:3, gpu_array(x)), expected, 1e-15)
  limit <- 0
  expect_as_in_r(gpu_map(f, x, 1:3, 3), replace(x, TRUE, mapply(f, x, 1:3, 3)), 1e-14)

  expect_as_in_r(gpu_map("pmax", c(1L, NA, 3L), 2L, na.rm = TRUE), c(2L, 2L, 3L))
  expect_as_in_r(gpu_map(function(x) 7, 1:3), c(7, 7, 7))
  expect_as_in_r(gpu_map(function(x, y) x > y, numeric(), 1), logical())
  in_single <- gpu_map(function(x, i) x * (i %% 2L), gpu_array(3, "single"), c(16777217L, 2L))
  expect_as_in_r(in_single, c(3, 0))
})

test_on_devices("gpu_map() names what it cannot take", {
  expect_refused(gpu_map(function(x) x - mean(x), 1:3), "`mean` is not supported")
  expect_refused(gpu_map(function(x) max(x, 0), 1:3), "`pmax`")
  expect_refused(gpu_map(function(x) for (i in 1:2) x, 1:3), "`for` loop has no value")
  expect_refused(gpu_map(sum, 1:3), "`sum` is not supported")
  expect_refused(gpu_map(rev, 1:3), "`rev` is not supported")
  expect_refused(gpu_map(function(x, y) x + y, 1:3), "`y` has no value")
  expect_refused(gpu_map(function(x) x, 1:3, z = 1), "must be among (x)")
  expect_refused(gpu_map(function(x) x + letters, 1:3), "`letters` must be a single number")
  expect_refused(gpu_map(NULL, 1), "`f` must be a function")
  expect_refused(gpu_map(exp), "at least one array")
  expect_refused(gpu_map(exp, x = "a"), "`x` must be numeric")
  expect_refused(gpu_map(`+`, 1:3, 1:2), "`..2` has length 2")
  expect_refused(gpu_map(`+`, matrix(1:6, 2), matrix(1:6, 3)), "non-conformable")
  expect_refused(do.call(gpu_map, c(pmin, rep(list(1:2), 40))), "at most 32 arrays")
})
