# Boltzmann machines and NMF, beside eager PyTorch and scikit-learn.
#   CUDASTAT_DEVICE=cuda Rscript bench/features.R [rbm] [nmf] [losses] [likelihood] [dbn]
source("bench/common.R")
set.seed(1)

# The seconds that each further unit of `count` costs, which leaves out setting up.
marginal_time <- function(fit, count) {
  (median_time(fit(1 + count), 3) - median_time(fit(1), 3)) / count
}

rbm <- function() {
  x <- gpu_rbinom(size = 1, prob = 0.3, dim = c(60000, 784), precision = "single")
  fit <- function(epochs) gpu_rbm(x, 1024, epochs = epochs, batch_size = 256)
  seconds <- marginal_time(fit, if (on_gpu) 4 else 1)
  peer <- if (on_gpu) run_peer("features.py", "rbm") else NA
  report("RBM epoch, 60,000 x 784, 1,024 hidden", seconds, "PyTorch", peer, 1)
}

nmf_methods <- list(
  hals = list(method = "hals"), multiplicative = list(method = "multiplicative"),
  kl = list(loss = "kl")
)

nmf <- function() {
  peer <- if (on_gpu) run_peer("features.py", "nmf") else NA
  for (precision in c("double", "single")) {
    x <- gpu_runif(dim = c(60000, 784), precision = precision)
    for (name in names(nmf_methods)) {
      fit <- function(maxit) {
        do.call(gpu_nmf, c(list(x, 64, maxit = maxit, tol = 0), nmf_methods[[name]]))
      }
      case <- paste0(name, "_", precision)
      seconds <- marginal_time(fit, if (on_gpu) 100 else 5)
      report(paste("NMF iteration, rank 64,", case), seconds, "PyTorch", peer[case], 1)
    }
  }
}

losses <- function() {
  x <- fashion_mnist("t10k", 2000)$x / 255
  start <- list(w = matrix(runif(2000 * 16), 2000) / 4, h = matrix(runif(16 * 784), 16) / 4)
  parts <- c(list(x = x), start)
  for (name in names(parts)) writeBin(c(parts[[name]]), file.path(tempdir(), name))
  peer <- run_peer("features.py", "losses", tempdir(), dim(x), 16, 100)
  for (name in names(nmf_methods)) {
    arguments <- c(list(x, 16, maxit = 100, tol = 0, start = start), nmf_methods[[name]])
    loss <- do.call(gpu_nmf, arguments)$objective
    cat(sprintf("NMF loss, %-14s %.8g | scikit-learn %.8g\n", name, loss, peer[name]))
  }
}

likelihood <- function() {
  train <- fashion_mnist("train", 50000)$x > 127
  test <- fashion_mnist("t10k", 10000)$x > 127
  rates <- (colSums(train) + 0.5) / (nrow(train) + 1)
  independent <- mean(test %*% log(rates) + (!test) %*% log1p(-rates))
  cat(sprintf("Independent pixels: %.1f nats for a held-out image\n", independent))
  for (persistent in c(TRUE, FALSE)) {
    fit <- gpu_rbm(train, 20, epochs = 20, batch_size = 128, persistent = persistent)
    seconds <- gpu_time(annealed <- gpu_log_partition(fit, chains = 400))
    cat(sprintf(
      "20 units, persistent %s: %.1f nats; log Z %.3f, by AIS %.3f (se %.3f) in %.1f s\n",
      persistent, logLik(fit, test) / nrow(test), gpu_log_partition(fit, "exact")$value,
      annealed$value, annealed$se, seconds
    ))
  }
}

# Rows with 32 hidden causes. It needs about 25 GB on the card.
dbn <- function() {
  causes <- gpu_rnorm(dim = c(1e6, 32), precision = "single")
  x <- causes %*% gpu_rnorm(dim = c(32, 2000), precision = "single") > 0
  hidden <- c(5000, 5000, 6000, 6000)
  seconds <- gpu_time(fit <- gpu_dbn(x, hidden, epochs = 1, batch_size = 1024))
  print(fit)
  report_limit("DBN, 101 million weights, a million rows", seconds, 120)
}

cases <- c("rbm", "nmf", "likelihood", if (on_gpu) c("losses", "dbn"))
for (case in cases[wanted(cases)]) get(case)()
