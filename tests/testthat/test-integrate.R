expect_integral <- function(f, lower, upper, exact, n = 2e4, ...) {
  result <- gpu_integrate(f, lower, upper, n, ...)
  testthat::expect_lt(abs(result$value - exact), 4.5 * result$se)
  testthat::expect_lt(result$se, 0.05 * abs(exact))
}

# A box this small is one point, up to rounding.
expect_same_at_point <- function(f, point = c(0.5, -1.25, 2.5, 0.75)) {
  value <- gpu_integrate(f, point, point + 2^-40, 5)$value * 2^(40 * length(point))
  testthat::expect_equal(value, c(f(point)), tolerance = 1e-9)
}

test_on_devices("integrals match their closed forms", {
  for (precision in c("double", "single")) {
    expect_integral(function(x, y) x^2 + y^2 < 1, -1, 1, pi, precision = precision)
    expect_integral(dnorm, -Inf, Inf, 1, precision = precision)
  }
  expect_integral(exp, -Inf, 1, exp(1))
  expect_integral(function(x, rate = 2) exp(-rate * x), 1, Inf, exp(-2) / 2)
  expect_integral(function(a, b) a / b, c(b = 1, a = 0), c(b = 2, a = 4), 8 * log(2))
  expect_integral(function(x) exp(-sum(x^2)), c(-Inf, 0, -Inf, 0), c(Inf, Inf, 0, 9), pi^2 / 8)
  expect_integral(function(x) sum(x^2), rep(0, 3000), 1, 1000, n = 100)
  expect_close(gpu_integrate(function(x) 1e-300, rep(0, 400), 10, 2)$value, 1e100, 1e-10)
  expect_identical(gpu_integrate(exp, 1, 1, 10)$value, 0)
})

test_on_devices("narrow peaks and rare events are found", {
  skip_if_sanitized()
  expect_integral(function(x) prod(dnorm(x)), rep(-10, 20), 10, 1)
  expect_integral(function(x) dnorm(x, 1000), -Inf, Inf, 1, precision = "single")
  expect_integral(function(x) sum(x^2) < 1, rep(-1, 14), 1, pi^7 / factorial(7))
  unequal <- function(x) 0.9 * prod(dnorm(x, 3, 0.5)) + 0.1 * prod(dnorm(x, -3))
  expect_integral(unequal, rep(-10, 6), 10, 1)
  expect_integral(function(x) 1e-200 * x, 0, 1, 5e-201)
  expect_identical(expect_no_warning(gpu_integrate(sin, 0, 2 * pi, 1e4))$method, "plain")
})

test_on_devices("an integral that is out of reach claims no precision", {
  skip_if_sanitized()
  expect_unsure <- function(f, lower, upper, text) {
    expect_warning(result <- gpu_integrate(f, lower, upper, 1e5), text)
    expect_identical(result$se, NA_real_)
    expect_output(print(result), "unknown error")
  }
  expect_unsure(function(x) 1 / x, 0, 1, "diverge")
  expect_unsure(function(x) x > 2, 0, 1, "0 at every point")
  expect_unsure(function(x) prod(dnorm(abs(x), 3, 0.3)), rep(-10, 10), 10, "Too few")
})

test_on_devices("in one dimension the points are those of gpu_runif(), at any n", {
  for (precision in c("double", "single")) {
    for (n in c(2, 3, 1023, 1025, 5001)) {
      u <- withr::with_seed(4, as.vector(gpu_runif(n, precision = precision)))
      result <- withr::with_seed(4, gpu_integrate(identity, 0, 1, n, precision))
      expect_close(c(result$value, result$se), c(mean(u), sd(u) / sqrt(n)))
    }
  }
  offset <- gpu_integrate(function(x) 1e12 + x, 0, 1, 1e4)
  expect_close(offset$se, sqrt(1 / 12 / 1e4), 0.05)
})

test_on_devices("code on the point as a vector means what it means in R", {
  weights <- c(3, -1, 2, 5)
  norm <- function(v, power = 2) sum(abs(v)^power)^(1 / power)
  bend <- function(a) if (a > 1) a else a^2
  functions <- list(
    function(x) x[1] * x[[4]] - sum(weights * x) + prod(x[-1], 2) + max(x, 0) - min(rev(x)[1:2]),
    function(x) {
      d <- length(x)
      centred <- x - mean(x)
      sum(centred^2) / (d - 1) + sum(100 * (x[-1] - x[-d]^2)^2) + sum(diff(x) * seq_len(d - 1))
    },
    function(x) max(cumsum(x)) + sum(cumprod(x) * cumsum(cumsum(x)) / seq_along(x)) + any(x > 2),
    function(x) {
      if (all(x > 1)) {
        return(0)
      }
      shift <- 1
      if (x[2] < 0) shift <- norm(x, 3)
      for (i in 2:3) shift <- shift + x[i] / i
      if (length(x) > 9) stop("unreachable")
      norm(x - shift) + bend(x[3]) + sum(stats::dnorm(x, weights, log = TRUE), pmax(x, 1))
    }
  )
  for (f in functions) expect_same_at_point(f)
})

test_on_devices("the point may be joined, multiplied and assigned to", {
  w <- c(3, -1, 2, 5)
  a <- matrix(sin(1:16), 4)
  for (f in list(
    function(x) drop(w %*% x) + t(x) %*% a %*% x + crossprod(x) + sum(crossprod(a, x) * w),
    function(x) sum(c(1, x, x[2])^2 * 1:6) + sum(cbind(x, w, 1) * 1:12) + sum(rbind(x, w) * 1:8),
    function(x) sum(t(matrix(x, 2)) * w) + sum(rep(x, each = 2) * 1:8) + sum(x * 1:2),
    function(x) sum(gpu_map(function(a) if (a > 0 && a < 1) log(a) else 0, x)),
    function(x) prod(x^0) + sum(cumprod(x^0)) + sum(x * 0),
    function(x) sum(sapply(1:4, function(i) x[i]^i)) + max(cumsum(x), 0) + sum(cumsum(x > 0)),
    function(x) sum(dcauchy(x), beta(abs(x), 2), I(x), base::pmax(x, 1), log(abs(x), 3), x[-(1:4)]),
    function(x) {
      y <- numeric(4)
      for (i in 2:4) y[i] <- x[i] <- x[i - 1] * x[i]
      x[c(1, 1)] <- c(7, x[2])
      x[x < 0] <- 0.25
      sum(x * w, y)
    }
  )) {
    expect_same_at_point(f)
  }
})

test_on_devices("vectors from outside may have a class, and stand in any argument", {
  series <- ts(c(2, 3, 4, 1))
  shares <- proportions(table(c(1, 2, 2, 3, 4)))
  expect_same_at_point(function(x) sum(series - x, x * shares, dnorm(series, x[1], log = TRUE)))
  expect_same_at_point(function(x) sum(ifelse(c(1, 0, 0, 1), x, 2), log(2:5, x[3])))
})

test_on_devices("each point takes its own branches", {
  w <- c(3, -1, 2, 5)
  k <- 7
  nested <- function(v) {
    if (v[1] > 1) {
      return(1)
    }
    if (v[2] < 0 && v[4] > -1 || v[3] < -1) {
      if (v[3] > 0) {
        return(v[4])
      }
      v <- v * 2
    } else if (v[4] > 0) {
      if (v[1] > 0) return(5) else return(6)
    }
    sum(v)
  }
  f <- function(x) {
    shift <- 0
    if (x[1] > 0) shift <- w
    if (x[2] > 0) k <- 2
    for (i in 1:4) {
      if (x[i] > 1.5) {
        return(i + nested(-x))
      }
    }
    k * nested(x) + sum((x - shift)^2)
  }
  set.seed(1)
  for (i in 1:25) expect_same_at_point(f, round(rnorm(4) * 64) / 64 + 2^-8)
  branching <- gpu_compile(function(x) if (sum(x) > 0) x else -x)
  expect_error(branching(gpu_array(1:3)), "ifelse", class = "cudastat_error_recording")
})

test_on_devices("a function of single numbers may loop, and use vectors from outside", {
  w <- c(3, -1, 2, 5)
  horner <- function(x) {
    total <- 0
    for (i in seq_along(w)) total <- total * x + w[i]
    total
  }
  expect_same_at_point(horner, 0.25)
  expect_same_at_point(function(x) if (x > 0) sum(dnorm(x, w)) + sum(x[-1]) else 0, 0.25)
  expect_integral(function(x, y) if (x > y) max(x, 0.5) else sum(y * w), 0, 1, 3 + 17 / 48)
  expect_integral(function(x) mean(x), rep(0, 1e5), 1, 0.5, n = 10)
})

test_that("new bounds and outside variables need no new compile", {
  source_for <- function(rate, upper) {
    f <- function(x) exp(-rate * sum(x^2))
    stages <- cudastat:::integrand_stages(f, cudastat:::integration_box(f, 0, rep(upper, 3)))
    .Call(cudastat:::ffi_integrand_source, list(stages = stages, precision = "double"))
  }
  expect_identical(source_for(0.3, 5), source_for(1.7, 9))
})

test_on_devices("a seed gives the same integral on any device and threads", {
  seeded <- function() {
    withr::with_seed(1, gpu_integrate(function(x) sum(x^2), rep(0, 7), 1, 30001)$value)
  }
  expect_identical(seeded(), withr::with_options(list(cudastat.threads = 1), seeded()))
  expect_close(seeded(), gpu_with("cpu", seeded()))
  expect_output(print(gpu_integrate(identity, 0, 1, 1e3)), "standard error .* 1,000 points")
  expect_survives_failed_allocations(gpu_integrate(identity, 0, 1, 10))
})

test_on_devices("what cannot be integrated is refused", {
  expect_refused(gpu_integrate("exp", 0, 1), "`f`")
  expect_refused(gpu_integrate(function() 1, 0, 1), "at least one argument")
  expect_refused(gpu_integrate(exp, NA, 1), "`lower`")
  expect_refused(gpu_integrate(exp, 0, numeric()), "0 bounds")
  expect_refused(gpu_integrate(exp, 1, 0), "below `upper`")
  expect_refused(gpu_integrate(exp, Inf, Inf), "below `upper`")
  expect_refused(gpu_integrate(exp, 0, 1, n = 1), "`n`")
  expect_refused(gpu_integrate(exp, 0, rep(1, 1e6)), "100,000")
  expect_refused(gpu_integrate(function(x, y) x, 0, 1:3), "3 bounds for 2 dimensions")
  expect_refused(gpu_integrate(function(x) x^2, 0, 1:2), "2 numbers for a point")
  expect_refused(gpu_integrate(function(x) x[3], 0, 1:2), "index")
  expect_refused(gpu_integrate(function(x) sum(x * 1:3), 0, 1:2), "not a multiple")
  expect_refused(gpu_integrate(function(x) sum(sort(x)), 0, 1:2), "`sort` is not supported")
  expect_refused(gpu_integrate(function(x) mean(x, trim = 0.1), 0, 1:2), "`mean` is not")
  expect_refused(gpu_integrate(function(x) sum(x * absent), 0, 1:2), "absent")
  expect_refused(gpu_integrate(function(x) runif(1) * x[1], 0, 1:2), "random numbers")
  expect_refused(gpu_integrate(function(x) x[, 1], 0, 1:2), "dimensions")
  endless <- function(x) sum(endless(x))
  expect_refused(gpu_integrate(endless, 0, 1:2), "nested")
  expect_error(gpu_integrate(log, -1, 1, 100), "NaN", class = "cudastat_error_numeric")
})

test_on_devices("a refusal shows the line, and no branch is taken in silence", {
  refused <- function(code, text) {
    f <- as.function(c(formals(identity), substitute(code)))
    expect_refused(gpu_integrate(f, 0, 1:3), text)
  }
  refused(text = "cannot be indexed.\nIn: `second <- totals[2]`", {
    totals <- cumsum(x)
    second <- totals[2]
    second + 1
  })
  refused(x[1 + (x[1] > 0)], "index may not depend")
  refused(sum(x[x > 0]), "`[` is not supported")
  refused(while (x[1] > 0) x <- x - 1, "In: `while")
  refused(gpu_runif(1) * x[1], "random numbers")
  refused(if (x > 0) 1 else 2, "not of length 1")
  refused(if (x[1] > 0) 1, "do not all give a number")
  refused(sum(if (x[1] > 0.5) 1 else x), "a length depends")
  refused(for (i in 1:3) if (x[i] > 0.5) break, "`break` is not supported")
  refused(for (i in 1:1e6) x <- x + 1, "too many operations")
  refused(sum(sapply(1:32, function(i) sum(x^i))), "more than 31 sums")
  count <- 0
  state <- new.env()
  bump <- function() count <<- count + 1
  refused(if (x[1] > 0.5) bump() else 0, "`<<-` is not supported")
  refused(if (x[1] > 0.5) state$a <- 1 else 0, "environment")
  refused(bump() * x, "3 numbers")
  expect_identical(count, 1)
})

test_that("an integrand compiles for each architecture", {
  f <- function(x) x[1] * exp(-sum(1:3 * cumsum(x)))
  stages <- cudastat:::integrand_stages(f, cudastat:::integration_box(f, 0, c(1, 2, Inf)))
  source <- .Call(cudastat:::ffi_integrand_source, list(stages = stages, precision = "double"))
  for (bits in c(32, 64)) expect_compiles("integrate.cu", paste0("-DCS_BITS=", bits), source)
  proposals <- list(list(center = 0, scale = 1), list(center = 1:3, scale = 3:1))
  mixture <- list(proposals = proposals, shares = 1:2 / 3, drawn = 2, shift = 1, absolute = FALSE)
  stages <- cudastat:::integrand_stages(f, cudastat:::integration_box(f, 0, c(1, 2, Inf)), mixture)
  source <- .Call(cudastat:::ffi_integrand_source, list(stages = stages, precision = "double"))
  expect_compiles("integrate.cu", "-DCS_BITS=64", source)
})
