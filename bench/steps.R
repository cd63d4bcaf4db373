# Recorded steps, in microseconds a step. Each figure is a whole call of gpu_iterate(), recording
# included, over its number of steps. The peer is JAX with the whole loop inside `jit`, or on the
# CPU vectorised base R. Arguments pick cases: metropolis, logistic, maxflow, calls and sweep.
source("bench/common.R")
set.seed(1)
peer <- if (with_peers) run_peer("steps.py", picked) else NA

# `steps` is for the GPU; the CPU takes fewer.
report_step <- function(case, key, step, state, steps, target, in_r = NULL) {
  if (!on_gpu) steps <- steps / 50
  each <- function(step) median_time(gpu_iterate(step, state, steps), 3) / steps
  seconds <- each(step)
  note <- sprintf("%.2f us; %.2f if compiled before", 1e6 * seconds, 1e6 * each(gpu_compile(step)))
  if (on_gpu) {
    report(case, seconds, "JAX", peer[key], target, sprintf("%s; JAX %.2f", note, 1e6 * peer[key]))
  } else {
    base <- if (!is.null(in_r)) median_time(for (i in seq_len(steps)) in_r(), 3) / steps else NA
    report(case, seconds, "base R", base, 1, note)
  }
}

metropolis_step <- function(normal = gpu_rnorm, uniform = gpu_runif) {
  function(x) {
    proposal <- x + normal(length(x))
    ifelse(log(uniform(length(x))) < (x^2 - proposal^2) / 2, proposal, x)
  }
}

metropolis <- function(chains = 1e4, steps = 1e4) {
  start <- gpu_rnorm(chains, 3)
  x <- gpu_iterate(metropolis_step(), start, 200)$state
  stopifnot(abs(mean(x)) < 5 / sqrt(chains), abs(sd(x) - 1) < 5 / sqrt(chains))
  plain <- as.vector(x)
  in_r <- metropolis_step(stats::rnorm, stats::runif)
  case <- sprintf("Metropolis step, %g chains", chains)
  key <- paste0("metropolis_", as.integer(chains))
  report_step(case, key, metropolis_step(), start, steps, 2, function() in_r(plain))
}

logistic <- function(rows = 1e5, cols = 50, precisions = c("double", "single")) {
  plain <- matrix(rnorm(rows * cols), rows)
  outcome <- rbinom(rows, 1, plogis(plain %*% rnorm(cols, sd = 0.2)))
  in_r <- function(b = matrix(0, cols)) b - crossprod(plain, plogis(plain %*% b) - outcome) / rows
  for (precision in precisions) {
    x <- gpu_array(plain, precision)
    y <- gpu_array(outcome, precision)
    gradient <- gpu_grad(function(b) {
      eta <- x %*% b
      mean(log1p(exp(eta)) - y * eta)
    })
    step <- function(b) b - gradient(b)
    start <- gpu_array(numeric(cols), precision)
    stopifnot(max(abs(as.vector(gpu_iterate(step, start, 2)$state) - in_r(in_r()))) < 1e-5)
    case <- sprintf("Logistic gradient step, %g x %d, %s", rows, cols, precision)
    key <- paste("logistic", as.integer(rows), cols, precision, sep = "_")
    report_step(case, key, step, start, 5000, 1, in_r)
  }
}

# Chambolle and Pock's primal-dual step, with forward differences and the unit ball.
maxflow <- function(size = c(320, 240, 32)) {
  cost <- gpu_rnorm(dim = size, precision = "single")
  axes <- asplit(diag(3), 1)
  step <- function(s) {
    q <- Map(function(p, by) p + 0.28 * (gpu_shift(s$ahead, by) - s$ahead), s$p, axes)
    size <- pmax(1, sqrt(q[[1]]^2 + q[[2]]^2 + q[[3]]^2))
    p <- lapply(q, function(q) q / size)
    divergence <- Reduce(`+`, Map(function(p, by) p - gpu_shift(p, -by, 0), p, axes))
    u <- pmin(pmax(s$u + 0.28 * (divergence - cost), 0), 1)
    list(u = u, ahead = 2 * u - s$u, p = p)
  }
  start <- list(u = 0 * cost, ahead = 0 * cost, p = rep(list(0 * cost), 3))
  stopifnot(max(abs(gpu_iterate(step, start, 3)$state$u - step(step(step(start)))$u)) < 1e-5)
  case <- paste("Max-flow step,", paste(size, collapse = " x "))
  report_step(case, paste(c("maxflow", size), collapse = "_"), step, start, 2500, 1.3)
}

# What R and the recorder add to a call.
calls <- function() {
  x <- gpu_rnorm(1e4)
  f <- function(x) {
    for (i in 1:10) x <- tanh(x - mean(x))
    x
  }
  compiled <- gpu_compile(f)
  each <- function(f) median_time(for (i in 1:200) f(x)) / 200
  report("A compiled function of 30 operations", each(compiled), "the plain function", each(f))
  report("Recording it", median_time(gpu_compile(f)(x)))
  report("gpu_iterate(), 10 Metropolis steps", median_time(gpu_iterate(metropolis_step(), x, 10)))
}

sweep <- function() {
  for (chains in c(100, 1e5, 1e6)) metropolis(chains, 2000)
  logistic(1000, 10, "double")
  logistic(1e6, 20, "single")
  logistic(1e4, 500, "double")
  maxflow(c(64, 64, 16))
}

cases <- c("metropolis", "logistic", "maxflow", "calls", "sweep")
for (case in cases[wanted(cases)]) get(case)()
