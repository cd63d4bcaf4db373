# The p-value of a chi-squared test of `x` against R's distribution function, in about 30 bins.
fit_p_value <- function(x, cdf, quantile) {
  x <- as.vector(x)
  breaks <- unique(quantile(c(0.001, 1:29 / 30, 0.999)))
  expected <- length(x) * diff(c(0, cdf(breaks), 1))
  observed <- tabulate(findInterval(x, breaks, left.open = TRUE) + 1, length(expected))
  if (anyNA(x) || any(observed[expected == 0] > 0)) {
    return(0)
  }
  terms <- ((observed - expected)^2 / expected)[expected > 0]
  pchisq(sum(terms), length(terms) - 1, lower.tail = FALSE)
}

expect_fits <- function(name, ..., precision = NULL, n = 5e4) {
  x <- get(paste0("gpu_r", name))(n, ..., precision = precision)
  with_parameters <- function(prefix) function(at) get(paste0(prefix, name))(at, ...)
  p <- fit_p_value(x, with_parameters("p"), with_parameters("q"))
  testthat::expect_gt(p, 1e-4, label = paste(name, toString(c(...)), precision))
}

# The truncated normal's distribution function, from whichever tail keeps its digits.
ptruncnorm <- function(x, mean, sd, lower, upper) {
  if (lower > mean) {
    return(1 - ptruncnorm(-x, -mean, sd, -upper, -lower))
  }
  share <- function(at) exp(pnorm(at, mean, sd, log.p = TRUE) - pnorm(upper, mean, sd, TRUE, TRUE))
  (share(x) - share(lower)) / (1 - share(lower))
}

test_on_devices("continuous generators fit R's distributions", {
  for (precision in c("double", "single")) {
    expect_fits("unif", precision = precision)
    expect_fits("unif", -1e30, 3e30, precision = precision)
    expect_fits("norm", precision = precision)
    expect_fits("norm", 1e-20, 1e-22, precision = precision)
    expect_fits("exp", precision = precision)
    expect_fits("exp", 1e25, precision = precision)
    expect_fits("gamma", 2.5, 3, precision = precision)
  }
  for (shape in c(0.01, 0.5, 1, 1e3, 1e18)) expect_fits("gamma", shape, scale = 7)
})

test_on_devices("beta and t draws fit, at small and large parameters", {
  shapes <- list(c(2, 5), c(0.5, 0.5), c(0.02, 3), c(1, 0.4), c(1e9, 3e9), c(1, 1e12))
  for (shape in shapes) expect_fits("beta", shape[1], shape[2])
  for (df in c(0.1, 1, 2, 7.5, 1e12, Inf)) expect_fits("t", df)
  expect_fits("beta", 2, 5, precision = "single")
  expect_fits("t", 3, precision = "single")
  for (tiny in c(1e-8, 1e-300)) expect_lt(abs(mean(gpu_rbeta(1e4, tiny, 3 * tiny)) - 0.25), 0.02)
  limits <- gpu_rbeta(5, c(0, 2, Inf, 2, Inf), c(2, 0, 2, Inf, Inf))
  expect_identical(as.vector(limits), c(0, 1, 1, 0, 0.5))
  expect_warning(expect_true(all(is.na(gpu_rt(3, c(0, -1, NA))))), "`df`")
  expect_warning(expect_true(all(is.na(gpu_rbeta(2, c(-1, NA), 1)))), "`shape1`")
})

test_on_devices("multivariate normal draws have their mean and covariance, in any units", {
  units <- c(1e-8, 1, 1e8)
  for (rank in 3:2) {
    sigma <- crossprod(matrix(rnorm(3 * rank), rank)) * outer(units, units)
    centre <- c(a = 1, b = -2, c = 3) * units
    x <- withr::with_seed(1, gpu_rmvnorm(2e4, centre, sigma))
    expect_on_device(x)
    x <- as.matrix(x)
    expect_identical(colnames(x), names(centre))
    spread <- sqrt(diag(sigma))
    expect_lt(max(abs(colMeans(x) - centre) / spread), 0.04)
    expect_lt(max(abs(cov(x) - sigma) / outer(spread, spread)), 0.04)
    expect_identical(qr(scale(x))$rank, rank)
    again <- gpu_with("cpu", as.matrix(withr::with_seed(1, gpu_rmvnorm(2e4, centre, sigma))))
    expect_close(t(x) / spread, t(again) / spread)
  }
  expect_identical(as.matrix(gpu_rmvnorm(2, 1:2, diag(c(0, 4))))[, 1], c(1, 1))
  expect_identical(attr(gpu_rmvnorm(2, gpu_array(1:2, "single")), "precision"), "single")
  expect_identical(dim(gpu_rmvnorm(0, sigma = diag(2))), c(0L, 2L))
  expect_identical(dim(gpu_rmvnorm(1, 3, 4)), c(1L, 1L))
  expect_refused(gpu_rmvnorm(2, 1:3, diag(2)), "`mean` has length 3")
  expect_refused(gpu_rmvnorm(2, c(1, NA)), "`mean` must be finite")
  expect_refused(gpu_rmvnorm(2, sigma = matrix(1:6, 2)), "square")
  expect_refused(gpu_rmvnorm(2, sigma = matrix(1:4, 2)), "symmetric")
  expect_refused(gpu_rmvnorm(2, sigma = matrix(c(1, 2, 2, 1), 2)), "positive semi-definite")
})

test_on_devices("counts fit R's distributions", {
  for (lambda in c(0.002, 1, 9.99, 10, 47.3, 1e6, 1e14)) expect_fits("pois", lambda)
  sizes <- c(1, 2, 19, 20, 100, 100, 1e9, 1e9, 1e14)
  probs <- c(0.3, 0.9, 0.5, 0.5, 0.11, 0.97, 2e-9, 1 - 2e-8, 0.4)
  for (i in seq_along(sizes)) expect_fits("binom", sizes[i], probs[i])
})

test_on_devices("truncated normals fit, in the middle, on narrow intervals and in far tails", {
  cases <- list(
    c(0, 1, -Inf, Inf), c(2, 1, 0, 1.5), c(0, 1, -Inf, -10), c(0, 1, 0, Inf), c(1, 2, -0.1, Inf),
    c(0, 1, -1, 1.4), c(0, 1, -0.01, 2.6), c(0, 1, 3, 3 + 1e-6), c(0, 1, 40, 40.05),
    c(-1000, 1, 0, Inf), c(5, 1e6, 0, 1)
  )
  for (case in cases) {
    x <- as.vector(gpu_rtruncnorm(3e4, case[1], case[2], case[3], case[4]))
    expect_true(all(x >= case[3] & x <= case[4]))
    u <- ptruncnorm(x, case[1], case[2], case[3], case[4])
    expect_gt(fit_p_value(u, punif, qunif), 1e-4, label = toString(case))
  }
  far <- as.vector(gpu_rtruncnorm(3e4, mean = -1e200, lower = 0))
  expect_gt(fit_p_value(far * 1e200, pexp, qexp), 1e-4)
})

test_on_devices("truncated normals have their exact means", {
  errors <- function(x, exact) abs(mean(x) - exact) / sd(x) * sqrt(length(x))
  inside <- 2 + (dnorm(-2) - dnorm(-0.5)) / (pnorm(-0.5) - pnorm(-2))
  expect_lt(errors(as.vector(gpu_rtruncnorm(2e5, 2, 1, 0, 1.5)), inside), 4)
  expect_lt(errors(as.vector(gpu_rtruncnorm(2e5, upper = -10)), -dnorm(10) / pnorm(-10)), 4)
})

test_on_devices("single truncated normals stay inside bounds that single cannot hold", {
  x <- as.vector(gpu_rtruncnorm(1e3, 0, 1, 0.7, 0.7 + 3e-7, precision = "single"))
  expect_true(all(x >= 0.7 & x <= 0.7 + 3e-7))
})

test_on_devices("neighbouring draws and successive calls are uncorrelated", {
  for (precision in c("double", "single")) {
    x <- matrix(as.vector(gpu_rnorm(1e5, precision = precision)), ncol = 4, byrow = TRUE)
    x <- cbind(x, x^2, as.vector(gpu_rnorm(25000, precision = precision)))
    expect_lt(max(abs(cor(x) - diag(9))), 4.5 / sqrt(25000))
  }
})

test_on_devices("a seed gives the same draws on any device, threads and length", {
  generators <- list(
    function(n, ...) gpu_runif(n, 1, 2:3, ...), gpu_rnorm, gpu_rexp,
    function(n, ...) gpu_rgamma(n, c(0.5, 4), ...), function(n, ...) gpu_rpois(n, c(2, 200), ...),
    function(n, ...) gpu_rbinom(n, c(1, 5, 500), 0.3, ...),
    function(n, ...) gpu_rbeta(n, c(0.5, 4), 2, ...), function(n, ...) gpu_rt(n, c(1.9, 8), ...),
    function(n, ...) gpu_rtruncnorm(n, -2:2, lower = 0, ...)
  )
  for (generate in generators) {
    for (precision in c("double", "single")) {
      seeded <- function(n) withr::with_seed(3, as.vector(generate(n, precision = precision)))
      x <- seeded(9001)
      expect_identical(seeded(1027), x[1:1027])
      alone <- withr::with_options(list(cudastat.threads = 1), gpu_with("cpu", seeded(9001)))
      expect_close(x, alone, if (precision == "single") 2e-6 else 1e-13)
    }
  }
})

test_on_devices("parameters are recycled, from the host or the device and of any type", {
  z <- withr::with_seed(1, as.vector(gpu_rnorm(7)))
  for (mean in list(1:3, c(1, 2, 3), gpu_array(1:3), gpu_array(1:3, "single"))) {
    x <- withr::with_seed(1, gpu_rnorm(7, mean, c(1, 10), precision = "double"))
    expect_close(x, rep_len(1:3, 7) + rep_len(c(1, 10), 7) * z)
  }
  expect_identical(as.vector(gpu_rnorm(2, gpu_array(5), 0)), c(5, 5))
  expect_identical(as.vector(gpu_rbinom(3, 7, c(TRUE, FALSE))), c(7L, 0L, 7L))
})

test_on_devices("results have R's types, and the shape and precision asked for", {
  expect_on_device(gpu_runif(3))
  expect_identical(dim(gpu_rexp(dim = 2:4)), 2:4)
  expect_identical(dim(gpu_rpois(6, 1, dim = c(2, 3))), 2:3)
  expect_length(gpu_rnorm(c(5, 5, 5)), 3)
  expect_length(gpu_rnorm(2.9), 2)
  expect_length(gpu_rgamma(0, 1), 0)
  expect_type(gpu_rbinom(2, 10, 0.5), "integer")
  expect_type(gpu_rpois(2, c(1, 1e10)), "double")
  expect_identical(attr(gpu_rnorm(2, gpu_array(1:2, "single")), "precision"), "single")
  expect_identical(attr(gpu_rbinom(2, 1, 0.5, precision = "single"), "precision"), "single")
})

test_on_devices("edge and invalid parameters give what R gives", {
  edges <- c(NA, NaN, -Inf, -1, 0, 0.5, 1, Inf)
  for (name in c("runif", "rnorm", "rexp", "rgamma", "rpois", "rbinom")) {
    grid <- unname(as.list(expand.grid(rep(list(edges), 2 - name %in% c("rexp", "rpois")))))
    if (name == "rgamma") grid <- lapply(grid, function(p) p[grid[[1]] >= 0 & grid[[2]] >= 0])
    arguments <- c(length(grid[[1]]), grid)
    expect_warning(x <- do.call(paste0("gpu_", name), arguments), class = "cudastat_warning_na")
    expected <- suppressWarnings(do.call(name, arguments))
    expect_identical(is.na(as.vector(x)), is.na(expected), label = name)
    expect_identical(is.infinite(as.vector(x)), is.infinite(expected), label = name)
  }
  expect_warning(expect_true(all(is.na(gpu_rnorm(2, numeric())))), "NAs produced")
  expect_warning(expect_true(anyNA(gpu_rtruncnorm(1, lower = 2, upper = 1))), "NAs produced")
  expect_identical(as.vector(gpu_rtruncnorm(3, c(-5, 1, 5), 0, 1, 2)), c(1, 1, 2))
  expect_identical(as.vector(gpu_rtruncnorm(1, 0, 1, 3, 3)), 3)
})

test_on_devices("no extreme parameter hangs the truncated normal", {
  sizes <- c(0, 5e-324, 1e-160, 1, 1e160, 1.7e308, Inf)
  p <- expand.grid(mean = c(sizes, -sizes), sd = sizes, lower = c(sizes, -sizes), upper = sizes)
  x <- as.vector(suppressWarnings(gpu_rtruncnorm(nrow(p), p$mean, p$sd, p$lower, p$upper)))
  valid <- is.finite(p$mean) & is.finite(p$sd) & p$lower <= p$upper & p$lower < Inf
  expect_identical(!is.na(x), valid)
  expect_true(all((x >= p$lower & x <= p$upper)[valid]))
})

test_on_devices("bad arguments are refused by name", {
  for (n in list(-1, NA, NULL, "a", Inf)) expect_refused(gpu_rnorm(n), "`n`")
  expect_refused(gpu_rnorm(), "`n`")
  expect_refused(gpu_rnorm(2, "a"), "`mean`")
  expect_refused(gpu_rpois(2, factor(1)), "`lambda`")
  expect_refused(gpu_rgamma(2, 1, rate = 2, scale = 2), "not both")
  expect_refused(gpu_runif(5, dim = 2:3), "room for 6")
  expect_refused(gpu_runif(dim = c(2, NA)), "`dim`")
  expect_refused(gpu_rexp(2, precision = "half"), "`precision`")
  expect_error(gpu_rnorm(1e14), class = "cudastat_error_memory")
  expect_survives_failed_allocations(gpu_rtruncnorm(10, 1:10, lower = c(0, 1)))
})
