flag_settings <- function(name) {
  if (startsWith(name, "d")) {
    return(list(list(), list(log = TRUE)))
  }
  list(list(), list(lower.tail = FALSE), list(log.p = TRUE), list(lower.tail = FALSE, log.p = TRUE))
}

test_on_devices("the normal and logistic distributions agree with R, far into their tails", {
  for (name in c("dnorm", "pnorm", "qnorm", "dlogis", "plogis", "qlogis")) {
    for (flags in flag_settings(name)) {
      x <- if (!startsWith(name, "q")) {
        c(rnorm(50, sd = 8), -37, 37, -1000, 1000)
      } else if (isTRUE(flags$log.p)) {
        -c(rexp(50), 10^c(-300, -20, -5, 1, 2), 700)
      } else {
        c(runif(50), 10^-c(3, 12, 50, 300), 1 - 1e-10)
      }
      edges <- expand.grid(
        x = c(NA, NaN, -Inf, Inf, -1, 0, 1, 0.3), location = c(NA, 0, 1, Inf),
        scale = c(NA, -1, 0, 2, Inf)
      )
      cases <- rbind(edges, data.frame(x, location = 0, scale = 1))
      expect_same_on_device(
        x = cases$x, location = cases$location, scale = cases$scale, tolerance = 1e-12,
        floor = 1e-300, exact_na = FALSE,
        quoted = as.call(c(as.name(name), alist(x, location, scale), flags))
      )
    }
  }
  expect_same_on_device(pnorm(m), m = matrix(c(NA, NaN, 0, 1), 2), tolerance = 1e-15)
  expect_same_on_device(dnorm(1, mean), mean = c(a = 0, b = 2), tolerance = 1e-15)
  far <- -10^c(3, 5, 10, 100)
  expect_as_in_r(pnorm(qnorm(gpu_array(far), log.p = TRUE), log.p = TRUE), far, 1e-14)
  expect_error(pnorm(gpu_array(1), log.p = "yes"), "log.p", class = "cudastat_error_argument")
})

# Each family's call without its prefix, in `x` and the parameters `a` and `b`.
families <- alist(
  binom(x, a, b), pois(x, a), nbinom(x, a, b), nbinom(x, a, mu = b), gamma(x, a, b),
  gamma(x, a, scale = b), beta(x, a, b), t(x, a), chisq(x, a), exp(x, a), weibull(x, a, b),
  lnorm(x, a, b), unif(x, a, b)
)

with_prefix <- function(family, prefix, flags = NULL) {
  as.call(c(as.name(paste0(prefix, family[[1]])), as.list(family)[-1], flags))
}

# Its density and its distribution function, with each setting of the flags.
calls_of <- function(family) {
  c(
    lapply(flag_settings("d"), with_prefix, family = family, prefix = "d"),
    lapply(flag_settings("p"), with_prefix, family = family, prefix = "p")
  )
}

# Parameters from `smallest` to `largest`, and variates at tail probabilities down to exp(-`depth`).
random_cases <- function(family, n, smallest, largest, depth) {
  spread <- function(from = smallest, to = largest) exp(runif(n, log(from), log(to)))
  cases <- data.frame(a = spread(), b = spread())
  name <- as.character(family[[1]])
  if (name == "binom") cases$a <- ceiling(cases$a)
  if (name %in% c("binom", "nbinom") && is.null(family$mu)) cases$b <- runif(n, 0.01, 0.99)
  if (name == "weibull") cases$a <- spread(0.3, 10)
  if (name == "lnorm") cases <- data.frame(a = rnorm(n), b = spread(0.3, 3))
  if (name == "unif") cases$a <- -cases$a
  cases$x <- exp(-spread(0.5, depth))
  tails <- lapply(c(TRUE, FALSE), function(lower) {
    suppressWarnings(eval(with_prefix(family, "q", list(lower.tail = lower)), cases))
  })
  cases$x <- ifelse(runif(n) < 0.5, tails[[1]], tails[[2]])
  cases[is.finite(cases$x) & (cases$x == 0 | abs(cases$x) > 1e-290), ]
}

# A log density passes through 0, where only its absolute error can be small.
expect_cases_as_in_r <- function(code, cases, tolerance = 1e-12, floor = 1e-300, precision = NULL) {
  on_device <- lapply(cases, gpu_array, precision)
  expected <- suppressWarnings(eval(code, lapply(on_device, as.vector)))
  if (isTRUE(code[["log"]])) floor <- 1
  expect_as_in_r(eval(code, on_device), expected, tolerance, floor, FALSE, deparse1(code))
}

edge_values <- c(NA, NaN, -Inf, Inf, -1, 0, 0.3, 1, 2.5, 3, 3 + 1e-9, 40)
edge_grid <- expand.grid(x = edge_values, a = edge_values, b = edge_values)

# Without those where R has NaN for a limit that exists, or its versions differ.
edge_cases <- function(family) {
  x <- edge_grid$x
  a <- edge_grid$a
  b <- edge_grid$b
  unsettled <- switch(as.character(family[[1]]),
    binom = , gamma = , chisq = a == Inf,
    nbinom = a == Inf | a == 0 & b %in% c(0, Inf),
    beta = (x <= 0 | x >= 1) & (a %in% c(0, Inf) | b %in% c(0, Inf)),
    weibull = a == Inf | b == Inf,
    lnorm = x == Inf & a == Inf,
    FALSE
  )
  edge_grid[!unsettled %in% TRUE, ]
}

for (family in families) {
  test_on_devices(paste(deparse1(family), "is R's in both tails, at the edges, and in single"), {
    for (cases in list(random_cases(family, 400, 1e-3, 1e3, 300), edge_cases(family))) {
      for (code in calls_of(family)) expect_cases_as_in_r(code, cases)
    }
    cases <- random_cases(family, 200, 0.3, 1e3, 10)
    for (code in calls_of(family)[2:4]) {
      expect_cases_as_in_r(code, cases, 1e-4, floor = 1e-30, precision = "single")
    }
  })
}

test_on_devices("pbeta() counts a mass at 0 from there on", {
  x <- gpu_array(c(-1, 0, 0.5, 1))
  expect_identical(as.vector(pbeta(x, 0, 2)), c(0, 1, 1, 1))
  expect_identical(as.vector(pbeta(x, 2, Inf)), c(0, 1, 1, 1))
  expect_equal(as.vector(pbeta(x, 0, 0)), c(0, 0.5, 0.5, 1))
  expect_identical(as.vector(pbeta(x, 2, 0)), c(0, 0, 0, 1))
})

test_on_devices("huge and tiny parameters keep their digits", {
  z <- rnorm(300) * c(0.1, 1, 3, 10)
  a <- round(10^runif(300, 3, 15))
  around <- function(mean, sd) round(mean + z * sd)
  tiny <- 10^-runif(300, 3, 200)
  # R's own are exact here only because a quarter of a whole number is.
  cases <- list(
    list(quote(gamma(x, a)), x = around(a, sqrt(a)), a = a),
    list(quote(gamma(x, a)), x = exp(z / 3), a = tiny),
    list(quote(pois(x, a)), x = around(a, sqrt(a)), a = a),
    list(quote(binom(x, a, 0.25)), x = around(a / 4, sqrt(a) / 3), a = a),
    list(quote(beta(x, a, b)), x = runif(300), a = tiny, b = rev(tiny)),
    list(quote(beta(x, 2.5, b)), x = exp(z / 8) / a, b = a),
    list(quote(t(x, a)), x = z, a = a^runif(300, 1, 20)),
    list(quote(t(x, a)), x = z / tiny, a = runif(300, 0, 5))
  )
  for (case in cases) {
    for (code in calls_of(case[[1]])[-(1:2)]) expect_cases_as_in_r(code, case[-1])
  }
  for (case in cases[-(1:3)]) expect_cases_as_in_r(calls_of(case[[1]])[[2]], case[-1])

  # Successive Poisson probabilities have a known ratio, which R 4.2's miss by up to 1e-8.
  k <- gpu_array(around(a, sqrt(a)))
  ratio <- dpois(k, a, log = TRUE) - dpois(k - 1, a, log = TRUE)
  expect_as_in_r(ratio, log(a / as.vector(k)), 1e-12, floor = 1)
  expect_close(dnbinom(gpu_array(0:40), 1e30, mu = 20), dpois(0:40, 20))
  expect_close(pnbinom(gpu_array(0:40), 1e300, mu = 20), ppois(0:40, 20))
})

test_on_devices("probabilities are probabilities for any valid parameters", {
  wild <- function() gpu_array(10^runif(3000, -300, 300))
  x <- wild()
  a <- wild()
  b <- wild()
  for (code in alist(
    pgamma(x, a), pgamma(a, a), pbeta(x / (1 + x), a, b), pbeta(1 / (1 + b / a), a, b), pt(x, a),
    ppois(x, a), pbinom(x, ceiling(a), b / (1 + b)), pnbinom(x, a, mu = b), pnbinom(b, a, mu = b)
  )) {
    lower <- eval(code)
    code$lower.tail <- FALSE
    expect_true(all(lower >= 0 & abs(lower + eval(code) - 1) < 1e-15), label = deparse1(code))
  }
})

test_on_devices("edges and gaps of the other functions give what R gives", {
  for (code in alist(lbeta(x, a), lchoose(x, a), atan2(x, a))) {
    expect_cases_as_in_r(code, edge_grid, floor = 1)
  }
  gaps <- c(NA, NaN, 1)
  expect_same_on_device(pbeta(x, 2, 3) + dexp(x) + dt(x, 2), x = gaps, tolerance = 1e-14)
  expect_identical(as.vector(pgamma(gpu_array(c(0.5, 5)), Inf)), c(0, 0))
})

test_on_devices("lbeta() and lchoose() do not cancel", {
  a <- 10^runif(500, -200, 200)
  expect_same_on_device(lbeta(a, b), a = a, b = c(rev(a), runif(500, 0, 30)), tolerance = 1e-13,
    floor = 1
  )
  n <- c(round(10^runif(300, 0, 15)), runif(200, -30, 30))
  k <- round(c(n[1:150] * runif(150), runif(350, 0, 40)))
  expect_same_on_device(lchoose(n, k), n = n, k = k, tolerance = 1e-12, floor = 1)
})

test_on_devices("masks take R's arguments, and keep a likelihood on the device", {
  m <- matrix(c(0, 1, 4, 2), 2, dimnames = list(c("a", "b"), NULL))
  for (code in alist(
    dpois(m, 1:2), dpois(2L, m), dgamma(2, rate = m + 1, shape = 3), pgamma(1, 2, , m + 1, FALSE),
    dnbinom(mu = m, size = 2, x = 1, log = 1), pt(m, 3, lower = FALSE), atan2(1, m),
    dt(m, 3, 1), pchisq(m, 2, ncp = 1), dbeta(m / 5, 1, 2, 3), dgamma(m, 2, rate = 2, scale = 0.5),
    dgamma(m, 2, 2, 2), dnbinom(m, 2, 0.5, 1), dpois(m), dpois(m, "a"), dexp(m, numeric()),
    dunif(m, max = 3)
  )) {
    eval(bquote(expect_like_base(.(code), m = m, tolerance = 1e-13)))
  }
  counts <- gpu_rpois(1e4, 3)
  expect_lt(bytes_downloaded(total <- sum(dnbinom(counts, 2, mu = 3, log = TRUE))), 1e3)
  expect_equal(total, sum(dnbinom(as.vector(counts), 2, mu = 3, log = TRUE)), tolerance = 1e-13)
  mapped <- gpu_map(function(k, m) pnbinom(k, mu = m, size = 2, lower.tail = FALSE), counts, 3)
  expect_close(mapped, pnbinom(as.vector(counts), 2, mu = 3, lower.tail = FALSE))
  expect_refused(gpu_map(function(x) dt(x, 3, 1), 1), "`ncp` of `dt` is not supported")
  expect_refused(gpu_map(function(x) dgamma(x, 1, 2, 3), 1), "`rate` or `scale`, not both")
  expect_refused(gpu_map(function(x) dnbinom(x, 1, 0.5, 3), 1), "`prob` or `mu`, not both")
})

# Compares the compiler's derivative by each of `wrt` with a difference of R's own values.
expect_slopes <- function(code, cases, wrt) {
  program <- cudastat:::compile_expression(code, names(cases), wrt = wrt)
  actual <- cudastat:::evaluate_expression(program, as.matrix(cases))
  for (k in seq_along(wrt)) {
    step <- 1e-4 * abs(cases[[wrt[k]]])
    at <- function(by) eval(code, replace(cases, wrt[k], list(cases[[wrt[k]]] + by * step)))
    expected <- (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)
    error <- abs(actual[, k + 1] - expected) / (abs(expected) + 1e-4 * abs(at(0)) / step + 1e-300)
    testthat::expect_lt(max(error), 1e-6, label = paste(deparse1(code), "by", wrt[k]))
  }
}

test_that("every continuous argument has its derivative", {
  set.seed(1)
  for (family in families) {
    name <- as.character(family[[1]])
    cases <- random_cases(family, 60, 0.1, 300, 5)
    if (name == "beta") cases <- cases[cases$x < 0.98, ]
    if (name == "binom") cases <- cases[cases$x < cases$a, ]
    counted <- c(if (name %in% c("binom", "pois", "nbinom")) "x", if (name == "binom") "a")
    for (code in calls_of(family)) expect_slopes(code, cases, setdiff(all.vars(family), counted))
  }
  cases <- data.frame(a = c(0.3, 4.5, 200, -2.5, 1.5), b = c(2, 3, 7, 4, 5))
  expect_slopes(quote(lchoose(a, b)), cases, "a")
  expect_slopes(quote(lbeta(a^2, b)), cases, c("a", "b"))
})

test_that("derivatives are finite at the ends of the support", {
  for (code in alist(
    pgamma(x, a, b), pweibull(x, a, b), plnorm(x, a, b), pbeta(x, a, b), pexp(x, a * b),
    dgamma(x, a, b), dweibull(x, a, b), dlnorm(x, a, b), dbeta(x, a, b), pnbinom(x, a, mu = b)
  )) {
    program <- cudastat:::compile_expression(code, c("x", "a", "b"), wrt = c("a", "b"))
    x <- if (is.null(code$mu)) c(-1, 0, Inf) else c(-1, Inf)
    slopes <- cudastat:::evaluate_expression(program, cbind(x, 2, 3))[, -1]
    expect_true(all(slopes == 0), label = deparse1(code))
  }
})

test_on_devices("gpu_nls() fits the shape of a distribution function", {
  d <- data.frame(x = 0:30 / 2)
  d$y <- 5 * pgamma(d$x, 3, 0.6) + rnorm(31, sd = 0.02)
  model <- y ~ top * pgamma(x, shape, rate)
  start <- list(top = 4, shape = 2, rate = 0.5)
  expected <- coef(nls(model, d, start))
  for (precision in c("double", "single")) {
    expect_close(c(coef(gpu_nls(model, d, start = start, precision = precision))), expected, 1e-4)
  }
})

test_that("a curve of distribution functions compiles for each architecture", {
  code <- quote(pgamma(x, a) + pbeta(x, a, b) * dnbinom(x, a, mu = b))
  program <- cudastat:::compile_expression(code, c("a", "b", "x"), wrt = c("a", "b"))
  options <- paste(
    "-DCS_BITS=32 -DCOUNT=2 -DESTIMATOR=0 -DERRORS=0 -DEXTRA=1 -DSHARED=1 -DGUESS=0",
    "-DRESTARTS=0 -DOWN_BOUNDS=0 -DTEAM=32 -DTHREADS=64"
  )
  expect_compiles("fit_formula.cu", options, expression_source(program, "formula"))
})

test_that("device code without distributions does not include them", {
  source_of <- function(code) expression_source(cudastat:::compile_expression(code, "x"))
  expect_no_match(source_of(quote(dnorm(x) + dexp(x))), "distributions.h", fixed = TRUE)
  expect_match(source_of(quote(dt(x, 3))), "distributions.h", fixed = TRUE)
})
