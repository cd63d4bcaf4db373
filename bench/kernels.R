# Kernel products beside KeOps and PyTorch (on the CPU, beside kernlab), a Gaussian process on
# kin40k beside GPyTorch, and a solve on a million points. Arguments pick among:
#   products shapes gp solve
source("bench/common.R")
set.seed(1)

relative_error <- function(actual, expected) sqrt(sum((actual - expected)^2) / sum(expected^2))

# exp(-d^2) on distinct sets of points with mean squared distance 1. The time includes the checks
# and the scaling of gpu_kernel_matrix(); the error is that of 16 rows, against base R.
time_product <- function(precision, n, d, vectors) {
  draw <- function(cols, sd) gpu_rnorm(n * cols, sd = sd, dim = c(n, cols), precision = precision)
  x <- draw(d, sqrt(0.5 / d))
  y <- draw(d, sqrt(0.5 / d))
  v <- draw(vectors, 1)
  product <- function() gpu_kernel_matrix(x, y, kernel_gaussian(sqrt(0.5))) %*% v
  rows <- sample.int(n, 16)
  some <- as.matrix(x[rows, ])
  all <- as.matrix(y)
  squares <- outer(rowSums(some^2), rowSums(all^2), "+") - 2 * tcrossprod(some, all)
  error <- relative_error(as.matrix(product())[rows, ], exp(-squares) %*% as.matrix(v))
  stopifnot(error <= c(single = 5e-6, double = 1e-13)[[precision]])
  seconds <- median_time(product(), 3)
  note <- sprintf("%.1f G pairs/s, error %.1e", n^2 / seconds / 1e9, error)
  report(paste(precision, n, d, vectors, sep = ","), seconds, note = note)
  seconds
}

if (wanted("products") && on_gpu) {
  cases <- data.frame(
    precision = rep(c("single", "double"), c(5, 2)), n = c(1e6, 2e5, 2e5, 2e5, 6e4, 2e5, 2e5),
    d = c(3, 10, 10, 50, 784, 3, 50), vectors = c(1, 1, 16, 1, 1, 1, 1)
  )
  targets <- c(1.4, 1.7, 2, 3, 2, 1.5, 2)
  labels <- do.call(paste, c(cases, sep = ","))
  ours <- do.call(Map, c(time_product, cases))
  peers <- run_peer("kernels.py", labels)
  print(round(1000 * cbind(ms = peers), 1))
  for (i in seq_along(labels)) {
    best <- sort(peers[startsWith(names(peers), paste0(labels[i], ":"))])[1]
    case <- with(cases[i, ], sprintf("%s, %g x %d, %d-column product", precision, n, d, vectors))
    report(case, ours[[i]], strsplit(names(best), ":")[[1]][2], best, targets[i])
  }
}

# Other shapes and reductions, which have no peer here.
if (wanted("shapes") && on_gpu) {
  points <- function(n, d) gpu_rnorm(n * d, dim = c(n, d), precision = "single")
  rate <- function(case, pairs, seconds) {
    report(case, seconds, note = sprintf("%.1f G pairs/s", pairs / seconds / 1e9))
  }
  product <- function(case, n, m, d, kernel) {
    k <- gpu_kernel_matrix(points(n, d), points(m, d), kernel)
    v <- points(m, 1)
    rate(case, n * m, median_time(k %*% v, 3))
  }
  product("wide spread, 2e5 points, 3 columns", 2e5, 2e5, 3, kernel_gaussian(0.1))
  product("wide spread, 2e4 points, 784 columns", 2e4, 2e4, 784, kernel_gaussian(3))
  product("100 rows against 1e7, 3 columns", 100, 1e7, 3, kernel_gaussian())
  product("formula, 2e5 points, 3 columns", 2e5, 2e5, 3, kernel_formula(~ 1 / (1 + d^2)))
  x <- points(2e5, 3)
  density <- gpu_kde(x)
  rate("log density, 2e5 points, 3 columns", 4e10, median_time(predict(density, log = TRUE), 3))
  rate("10 neighbours, 2e5 points, 3 columns", 4e10, median_time(gpu_knn(x, k = 10), 3))
}

if (wanted("products") && !on_gpu) {
  withr::with_options(list(cudastat.threads = 1), {
    x <- matrix(rnorm(6e4, sd = sqrt(1 / 6)), ncol = 3)
    y <- matrix(rnorm(6e4, sd = sqrt(1 / 6)), ncol = 3)
    v <- rnorm(2e4)
    peer <- median_time(expected <- kernlab::kernelMult(kernlab::rbfdot(1), x, y, v), 1)
    ours <- median_time(actual <- gpu_kernel_matrix(x, y, kernel_gaussian(sqrt(0.5))) %*% v)
    stopifnot(relative_error(as.matrix(actual), expected) < 1e-13)
    report("double, 2e4 points, 3 columns, one thread", ours, "kernelMult", peer, 10)
  })
}

if (wanted("gp") && (on_gpu || "gp" %in% picked)) {
  files <- c(data_file("gp", "kin40k_data.csv.gz"), data_file("gp", "kin40k_test_mask.csv.gz"))
  data <- as.matrix(read.csv(files[1], header = FALSE))
  test <- read.csv(files[2], header = FALSE)[[1]] == 1
  data <- scale(data, colMeans(data[!test, ]), apply(data[!test, ], 2, sd))
  runs <- lapply(c(double = "double", single = "single"), function(precision) {
    seconds <- median_time(times = 1, {
      fit <- gpu_gp(data[!test, 1:8], data[!test, 9], ard = TRUE, precision = precision)
      predicted <- predict(fit, data[test, 1:8])
    })
    print(fit)
    rmse <- sqrt(mean((predicted - data[test, 9])^2))
    stopifnot(rmse <= 0.08)
    list(seconds = seconds, note = sprintf("test RMSE %.4f", rmse))
  })
  peers <- if (with_peers) run_peer("gp.py", files) else c(`none:seconds` = NA_real_)
  print(peers)
  best <- sort(c(peers[endsWith(names(peers), ":seconds")], NA), na.last = TRUE)[1]
  for (precision in names(runs)) {
    run <- runs[[precision]]
    report(paste("kin40k, fit and test,", precision), run$seconds, "GPyTorch", best, 3, run$note)
  }
}

if (wanted("solve")) {
  n <- if (on_gpu) 1e6 else 2e4
  x <- matrix(runif(3 * n), n)
  b <- sin(2 * pi * x[, 1]) * cos(2 * pi * x[, 2]) + x[, 3]^2
  kernel <- kernel_matern(1.5, 0.2)
  invisible(gc())
  gpu_memory(reset = TRUE)
  # One run, compiling included.
  seconds <- gpu_time({
    k <- gpu_kernel_matrix(x, kernel = kernel, ridge = 0.01, precision = "single")
    fit <- gpu_cg(k, b, tol = 1e-3)
  })
  peak <- gpu_memory()$peak
  # The residual of 100 rows, in base R.
  weights <- as.vector(fit$x)
  left <- vapply(sample.int(n, 100), FUN.VALUE = 0, function(i) {
    r <- sqrt(3 * ((x[, 1] - x[i, 1])^2 + (x[, 2] - x[i, 2])^2 + (x[, 3] - x[i, 3])^2)) / 0.2
    b[i] - sum((1 + r) * exp(-r) * weights) - 0.01 * weights[i]
  })
  stopifnot(fit$converged)
  report_limit(sprintf("solve, Matern 3/2, %.0e points", n), seconds, 120, note = sprintf(
    "%d iterations, residual %.1e (sampled: %.1e), peak %.1f GiB",
    fit$iterations, fit$residual, sqrt(mean(left^2) / mean(b^2)), peak / 2^30
  ))
}
