# Mixtures and vocabulary trees. Arguments pick cases: score, em and tree; "alone" omits PyTorch.
source("bench/common.R")
n <- if (on_gpu) 1e6 else 2e4
normal_matrix <- function(d, precision) gpu_rnorm(n * d, dim = c(n, d), precision = precision)
set.seed(1)

time_scores <- function(fit, x, case, peer) {
  rows <- c(sample.int(n, 19), n)
  expected <- apply(as.matrix(x[rows, ]), 1, function(row) {
    log(mean(exp(colSums(dnorm(row, t(fit$means), sqrt(t(fit$covariances)), log = TRUE)))))
  })
  error <- max(abs(predict(fit, x, "logdensity")[rows] / expected - 1))
  stopifnot(error < if (identical(attr(x, "precision"), "single")) 1e-6 else 1e-14)
  seconds <- median_time(predict(fit, x, "logdensity"))
  report(case, seconds, "PyTorch", peer, 2, sprintf("%g rows, error %.1e", n, error))
}

# Frames of 39 features against 4,096 diagonal Gaussians. Our time includes the mixture's way to the
# device and the scores' way back to R; the peer leaves both on the device.
if (wanted("score")) {
  k <- 4096
  peer <- if (with_peers) run_peer("gmm.py", n, 39, k)
  fit <- gpu_gmm(matrix(rnorm(3900), 100), 1, "diagonal")
  fit$proportions <- rep(1 / k, k)
  fit$means <- matrix(rnorm(k * 39), k)
  fit$covariances <- matrix(runif(k * 39) + 0.5, k)
  # One narrow component far from the rest rules out the tensor cores.
  narrow <- fit
  narrow$covariances[1, ] <- 1e-4
  for (precision in c("single", "double")) {
    x <- normal_matrix(39, precision)
    time_scores(fit, x, paste("scoring against 4,096,", precision), c(peer, NA)[precision])
    time_scores(narrow, x, "  with one narrow component", c(peer, NA)[precision])
  }
}

if (wanted("em")) {
  x <- normal_matrix(39, "single")
  for (model in list(list("diagonal", 1024), list("full", 32))) {
    start <- as.matrix(x[seq_len(model[[2]]), ])
    run <- function(maxit) suppressWarnings(gpu_gmm(x, start, model[[1]], tol = 0, maxit = maxit))
    fit <- run(6)
    stopifnot(fit$iter == 6, diff(fit$history) > 0)
    each <- (median_time(run(6), 3) - median_time(run(1), 3)) / 5
    report(sprintf("EM on %g x 39, k = %d, %s: an iteration", n, model[[2]], model[[1]]), each)
  }
}

if (wanted("tree")) {
  x <- normal_matrix(128, "single")
  seconds <- median_time(tree <- gpu_vocabulary_tree(x, 10, 4), 1)
  stopifnot(identical(predict(tree, x), tree$leaf))
  report(sprintf("a tree of 10^4 words from %g x 128", n), seconds,
    note = paste("iterations", toString(tree$levels$iter))
  )
  report("  quantising the same rows", median_time(predict(tree, x), 3))
}
