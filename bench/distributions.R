# Densities, distribution functions and draws, beside PyTorch on the GPU and base R on the CPU.
#   CUDASTAT_DEVICE=cuda Rscript bench/distributions.R [case ...]
source("bench/common.R")

n <- if (on_gpu) 1e7 + 1 else 3e5 + 1
set.seed(1)
data <- list(
  p = gpu_runif(n), x = gpu_rgamma(n, 3), z = gpu_rnorm(n), a = gpu_runif(n, 0.5, 30),
  large = gpu_runif(n, 1e3, 1e5)
)
data <- within(data, {
  k <- gpu_rpois(n, a, precision = "double")
  wins <- gpu_rbinom(n, 50, p, precision = "double")
  near <- large + z * sqrt(large)
})

cases <- alist(
  dpois = sum(dpois(k, a, log = TRUE)), dbinom = sum(dbinom(wins, 50, p, log = TRUE)),
  dnbinom = sum(dnbinom(k, a, 0.5, log = TRUE)), dgamma = sum(dgamma(x, a, 2, log = TRUE)),
  dbeta = sum(dbeta(p, a, x, log = TRUE)), dt = sum(dt(z, a, log = TRUE)),
  dweibull = sum(dweibull(x, 1.5, a, log = TRUE)), dlnorm = sum(dlnorm(x, z, 2, log = TRUE)),
  pgamma = pgamma(x, a), pgamma_large = pgamma(near, large), ppois = ppois(k, a),
  pbeta = pbeta(p, a, x), pt = pt(z, a), lbeta = lbeta(a, x),
  rbeta = gpu_rbeta(n, a, x), rt = gpu_rt(n, a),
  rmvnorm = gpu_rmvnorm(n %/% 10, numeric(10), diag(10) + 1)
)
cases <- cases[wanted(names(cases))]

in_r <- list(gpu_rbeta = rbeta, gpu_rt = rt, gpu_rmvnorm = function(n, mean, sigma) {
  matrix(rnorm(n * length(mean)), n) %*% chol(sigma) + rep(mean, each = n)
})
some <- lapply(data, `[`, 1:1000)
for (code in cases[!startsWith(names(cases), "r")]) {
  stopifnot(all.equal(eval(code, some), eval(code, lapply(some, as.vector)), tolerance = 1e-11))
}

# PyTorch has no incomplete beta ratio, so pbeta and pt have no peer on the GPU.
peer <- if (with_peers) run_peer("distributions.py", sprintf("%.0f", n), names(cases))
plain <- if (!on_gpu) c(lapply(data, as.vector), in_r)
for (name in names(cases)) {
  timed <- call("median_time", cases[[name]], 3)
  theirs <- if (!on_gpu) eval(timed, plain) else if (with_peers) peer[name] else NA
  report(
    deparse1(cases[[name]]), eval(timed, data), if (on_gpu) "PyTorch" else "base R", theirs,
    if (on_gpu) 0.5 else NA
  )
}
