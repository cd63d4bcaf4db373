# Generators, Monte Carlo integration, the bootstrap and launches of users' code. Arguments pick
# cases, such as `Rscript bench/simulation.R normal boot`. Sizes are smaller on the CPU.
source("bench/common.R")
set.seed(1)
shrink <- if (on_gpu) 1 else 100

within_errors <- function(estimate, exact, se) stopifnot(abs(estimate - exact) < 5 * se)

cases <- list()

cases$normal <- function() {
  peer <- if (on_gpu) run_peer("simulation.py", 1e9)
  for (precision in c("single", "double")) {
    n <- c(single = 1e9, double = 5e8)[[precision]] / shrink
    within_errors(mean(gpu_rnorm(n, precision = precision)^2), 1, sqrt(2 / n))
    draw <- function() gpu_rnorm(n, precision = precision)
    seconds <- median_time(draw())
    case <- sprintf("gpu_rnorm(%g), %s", n, precision)
    if (on_gpu) {
      report(case, seconds, "torch.randn", peer[precision], if (precision == "single") 1 else NA)
      report("  in a loop, with R's collections", median_time(for (i in 1:12) draw(), 3) / 12)
    } else {
      report(case, seconds, "rnorm", median_time(rnorm(n), 1))
    }
  }
}

cases$truncated <- function() {
  n <- 1e8 / shrink
  for (bounds in list(c(-2, -0.5), c(-Inf, -10), c(-0.5, Inf))) {
    draw <- function() gpu_rtruncnorm(n, lower = bounds[1], upper = bounds[2])
    within_errors(mean(draw()), -diff(dnorm(bounds)) / diff(pnorm(bounds)), 1 / sqrt(n))
    seconds <- median_time(draw())
    case <- sprintf("gpu_rtruncnorm(%g) on (%s)", n, toString(bounds))
    report_limit(case, seconds, 0.05)
  }
}

cases$others <- function() {
  n <- 1e8 / shrink
  calls <- alist(
    gpu_runif(n), gpu_rexp(n), gpu_rgamma(n, 2.5), gpu_rpois(n, 3), gpu_rpois(n, 300),
    gpu_rbinom(n, 1, 0.3), gpu_rbinom(n, 100, 0.3), gpu_sample(999, n, TRUE, prob = 1:999)
  )
  means <- c(0.5, 1, 2.5, 3, 300, 0.3, 30, 1999 / 3)
  for (i in seq_along(calls)) {
    within_errors(mean(eval(calls[[i]])), means[i], means[i] / sqrt(0.3 * n))
    seconds <- median_time(eval(calls[[i]]), 3)
    report(sprintf("%s, n = %g", deparse(calls[[i]]), n), seconds)
  }
}

cases$integrate <- function() {
  for (precision in c("double", "single")) {
    n <- 1e10 / shrink
    seconds <- median_time(
      disc <- gpu_integrate(function(x, y) x^2 + y^2 < 1, -1, 1, n, precision), 3
    )
    within_errors(disc$value, pi, disc$se)
    report(sprintf("area of a disc, %g points, %s", n, precision), seconds)
  }
  n <- 1e8 / shrink
  gaussian <- function(x) exp(-sum(x^2) / 9)
  seconds <- median_time(bell <- gpu_integrate(gaussian, rep(0, 100), 1, n), 3)
  within_errors(bell$value, (3 * sqrt(pi) * (pnorm(sqrt(2) / 3) - 0.5))^100, bell$se)
  report(sprintf("a Gaussian in 100 dimensions, %g points", n), seconds)
}

cases$boot <- function() {
  x <- rexp(1e6)
  resamples <- 1e4 / shrink
  seconds <- median_time(means <- gpu_boot(x, "mean", resamples), 3)
  within_errors(sd(means$t), sd(x) / 1000, 1e-3 / sqrt(2 * resamples))
  case <- sprintf("%g bootstrap means of 1e6", resamples)
  report_limit(case, seconds, 0.5)
  report("10000 bootstrap medians of 1e6", median_time(gpu_boot(x, "median", 1e4), 1))
  data <- data.frame(y = x[1:1e5], matrix(x[-(1:3e5)], ncol = 7))
  seconds <- median_time(gpu_boot(data, y ~ ., resamples), 1)
  report(sprintf("%g regressions, 1e5 rows, 8 coefficients", resamples), seconds)
}

cases$launch <- function() {
  if (!on_gpu) {
    return()
  }
  code <- "
    __global__ void twice(const double *x, double *out, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i] = 2 * x[i];
    }"
  report("gpu_module()", median_time(module <- gpu_module(code), 1))
  for (n in c(1e3, 1e8)) {
    x <- gpu_runif(n)
    stopifnot(all(module$twice(x, x, n = n) == 2 * x))
    report(sprintf("gpu_launch(), n = %g", n), median_time(module$twice(x, x, n = n)))
  }
}

for (case in cases[wanted(names(cases))]) case()
