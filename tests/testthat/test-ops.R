pairs <- expand.grid(a = awkward, b = awkward)
whole <- c(NA, 0L, 1L, -1L, 2L, 7L, -7L, 46341L, .Machine$integer.max, -.Machine$integer.max)
whole_pairs <- expand.grid(a = whole, b = whole)

test_on_devices("operators agree with R on awkward numbers", {
  for (op in c("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "&", "|")) {
    code <- call(op, quote(a), quote(b))
    expect_same_on_device(a = pairs$a, b = pairs$b, exact_na = FALSE, quoted = code)
  }
  expect_same_on_device(
    a^b,
    a = pairs$a, b = pairs$b, tolerance = 1e-15, floor = 1e-300, exact_na = FALSE
  )
  expect_same_on_device(10^a + 2^a, a = 0:22)

  # Past 2^11, R's own remainders are rounded; and R has changed its mind about infinite operands.
  exact <- pairs[!(abs(pairs$a / pairs$b) > 2000) %in% TRUE | pairs$b %in% 0, ]
  exact <- exact[!is.infinite(exact$a) & !exact$a %in% 1e-300 & !exact$b %in% c(1e15, 1e300), ]
  expect_same_on_device(a %% b, a = exact$a, b = exact$b, tolerance = 1e-15, exact_na = FALSE)
  expect_same_on_device(a %/% b, a = exact$a, b = exact$b, exact_na = FALSE)
  expect_same_on_device(a %% 7 + a %/% 7, a = c(2^52 + 1, -1e15, 123456789012))
})

test_on_devices("NA stays apart from NaN", {
  x <- c(NA, NaN, 1, -1)
  expect_same_on_device(sqrt(-abs(x) * 2 + 1) / 3, x = x)
  expect_same_on_device((x > 0) * 1.5, x = x)
  kinds <- quote(is.na(x) + 2 * is.nan(x) + 4 * is.finite(x) + 8 * is.infinite(1 / (x - 1)))
  expect_same_on_device(x = x, quoted = kinds)
  expect_same_on_device(is.nan(i) | is.nan(i %/% 0L), i = c(NA, 1L))
})

test_on_devices("integers keep their type, and overflow as in R", {
  for (op in c("+", "-", "*", "/", "%%", "%/%", "<")) {
    code <- bquote(suppressWarnings(.(call(op, quote(a), quote(b)))))
    expect_same_on_device(a = whole_pairs$a, b = whole_pairs$b, quoted = code)
  }
  expect_same_on_device(1 / -(i * -1L), i = c(0L, 2L))
  expect_same_on_device(-l + abs(l) + +l, l = c(TRUE, FALSE, NA))
  large <- gpu_array(c(1L, NA, .Machine$integer.max))
  expect_warning(large + 1L, "integer overflow", class = "cudastat_warning_overflow")
  expect_warning((large - 5L) * -2L, "integer overflow")
  expect_no_warning(large - large + 1L)
  expect_no_warning(large + c(5L, 5L, 0L))
})

test_on_devices("the Math group agrees with R", {
  skipped <- c("cumsum", "cumprod", "cummax", "cummin")
  x <- c(awkward, rnorm(100, sd = 3), runif(50))
  for (name in setdiff(c(getGroupMembers("Math"), "round", "signif"), skipped)) {
    # R loses digits where these reflect or cross zero, and when it multiplies by pi.
    loose <- grepl("gamma|pi$", name)
    used <- if (loose) x[!(abs(x) > 1e4 | abs(x) < 1e-8 & x != 0) %in% TRUE] else x
    expect_same_on_device(
      x = used, tolerance = if (loose) 1e-12 else 1e-15, floor = if (loose) 1 else 1e-300,
      quoted = call(name, quote(x))
    )
  }
  expect_same_on_device(exp(x), x = c(-708, -720, -730), tolerance = 1e-6)
  expect_same_on_device(log(x, 3) + log(x, base = 2) + log(x, 10), x = x, tolerance = 1e-15)
})

test_on_devices("round() and signif() choose R's neighbour", {
  x <- c(awkward[-(31:32)], 0.15, 0.25, 0.35, 2.675, 1250, 1350, round(runif(300, -50, 50), 3))
  digits <- rep(c(-2, 0, 1, 2, 5, 20, NA), each = length(x))
  expect_same_on_device(round(x, digits), x = x, exact_na = FALSE)
  expect_same_on_device(signif(x, digits = digits), x = x, tolerance = 3e-16, exact_na = FALSE)
  expect_same_on_device(round(i, -1), i = c(15L, 25L, NA))
})

test_on_devices("operands recycle, and attributes follow R's rules", {
  m <- matrix(1:6 + 0.5, 2, dimnames = list(c("a", "b"), NULL))
  expect_same_on_device(v - m, m = m, v = c(p = 1, q = 2))
  expect_same_on_device(matrix(2, 2, 3) > m / 2, m = m)
  expect_same_on_device(u * v, u = c(p = 1), v = c(a = 1, b = 2))
  expect_same_on_device(1:3 + v, v = c(a = 1, b = 2, c = 3))
  expect_same_on_device(!a, a = array(0:7, c(2, 2, 2), list(NULL, c("x", "y"), NULL)))
  expect_same_on_device(a + 1:3, a = array(1:3, 3, list(letters[1:3])))

  x <- structure(gpu_array(1:2), unit = "m")
  expect_as_in_r(sqrt(2 * x), structure(sqrt(2 * 1:2), unit = "m"))
  expect_as_in_r(x > 1, c(FALSE, TRUE))

  expect_warning(y <- gpu_array(1:5) + 1:2, "not a multiple")
  expect_as_in_r(y, c(2L, 4L, 4L, 6L, 6L))
  expect_error(gpu_array(m) + t(m), "non-conformable", class = "cudastat_error_argument")
  expect_error(gpu_array(m) + 1:12, "do not match the length", class = "cudastat_error_argument")
})

test_on_devices("empty arrays give empty results", {
  expect_same_on_device(exp(x) + 1:3, x = numeric())
  expect_same_on_device(m * 2, m = matrix(0, 0, 3))
  expect_same_on_device(m > numeric(), m = diag(2))
  expect_same_on_device(x + NULL, x = 1:2)
})

test_on_devices("plain operands adopt the precision, and double wins", {
  precision <- cudastat:::precision_of
  single <- gpu_array(c(0.1, 0.2, NA), "single")
  expect_identical(precision(single * c(1, 2, 3) + gpu_array(1:3)), "single")
  expect_identical(as.vector(single == 0.1), c(TRUE, FALSE, NA))
  expect_null(attr(single > 0, "precision"))

  mixed <- single / 3 + gpu_array(c(0, 0, 0))
  expect_identical(precision(mixed), "double")
  expect_identical(as.vector(mixed)[1:2], as.vector(single / 3)[1:2])
  expect_as_in_r((single > 0) * gpu_array(rep(16777217L, 3)), c(16777217L, 16777217L, NA))

  x <- runif(1000, 0.1, 0.9)
  code <- quote(exp(x) + log(x) * sqrt(x) + pnorm(x) + qnorm(x) + digamma(x) + x^1.5 + round(x))
  expect_close(eval(code, list(x = gpu_array(x, "single"))), eval(code), 1e-6)
})

test_on_devices("other kinds of operand get R's own result", {
  x <- gpu_array(c(1, 2))
  expect_identical(x == "1", c(TRUE, FALSE))
  expect_identical(x^1i, (1:2)^1i)
  expect_identical(as.Date("2020-01-01") + x, as.Date(c("2020-01-02", "2020-01-03")))
  expect_identical(x * data.frame(a = 3:4), data.frame(a = c(3, 8)))
  expect_error(x + "a", "non-numeric")
  expect_error(x + list(1), "non-numeric")
})

test_on_devices("R's methods for structures, which Matrix wakes, do not take over", {
  skip_if_not_installed("Matrix")
  loadNamespace("Matrix")
  m <- matrix(c(1.25, 2, 3, 4), 2)
  for (code in alist(abs(-m), round(m, 1), signif(m), log(base = 2, x = m), cumsum(m), m > 1:2)) {
    expect_same_on_device(m = m, tolerance = 1e-15, quoted = code)
  }
  expect_silent(expect_same_on_device(a * a + array(1, dim(a)), a = array(1:8, c(2, 2, 2))))
})

test_on_devices("with a Matrix object on either side, the result is Matrix's own", {
  skip_if_not_installed("Matrix")
  m <- matrix(c(1, 0, 2, 0), 2)
  for (other in list(Matrix::Matrix(m, sparse = TRUE), Matrix::Matrix(m, sparse = FALSE))) {
    for (plain in list(m, c(2, 3), 1)) {
      expect_identical(other * gpu_array(plain), other * plain)
      expect_identical(gpu_array(plain) > other, plain > other)
    }
  }
})

test_on_devices("an array from another device, or from a file, is an operand too", {
  pending <- gpu_with("cpu", gpu_array(c(1, 2), "single") + 1)
  restored <- unserialize(serialize(pending, NULL))
  expect_as_in_r(pending * restored, c(4, 9))
  expect_identical(cudastat:::precision_of(-restored), "single")
  expect_identical(sum(restored), 5)
})
