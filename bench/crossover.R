# The size from which each routine beats base R, from plain R data and back. Sizes double, and the
# first of two wins in a row is reported. A loss that takes over half a second ends the search.
source("bench/common.R")
set.seed(1)

crossover <- function(name, first, prepare, ours, base) {
  win <- NULL
  for (n in first * 2^(0:14)) {
    data <- prepare(n)
    seconds <- c(median_time(ours(data), 3), median_time(base(data), 3))
    if (seconds[1] >= seconds[2]) {
      win <- NULL
      if (seconds[1] > 0.5) break
    } else if (is.null(win)) {
      win <- list(n = n, seconds = seconds)
    } else {
      case <- sprintf("%s, n = %.0f%s", name, win$n, if (win$n == first) " or less" else "")
      return(report(case, win$seconds[1], "base R", win$seconds[2]))
    }
  }
  report(sprintf("%s, not by n = %.0f", name, n), seconds[1], "base R", seconds[2])
}

normal <- function(rows, cols) matrix(rnorm(rows * cols), rows)

crossover(
  "sum(exp(-x^2)) of n numbers", 2048, runif,
  function(x) sum(exp(-gpu_array(x)^2)), function(x) sum(exp(-x^2))
)
crossover(
  "chol() of n x n", 64, function(n) crossprod(normal(n, n)) + diag(n),
  function(x) as.matrix(chol(gpu_array(x))), chol
)
crossover(
  "least squares on n x 20", 1024, function(n) normal(n, 20),
  function(x) gpu_lm_fit(x, x[, 1]^2), function(x) lm.fit(x, x[, 1]^2)
)
crossover(
  "kernel product on n 3-D points", 64, function(n) normal(n, 3),
  function(x) as.vector(gpu_kernel_matrix(x) %*% x[, 1]),
  function(x) exp(-as.matrix(dist(x))^2 / 2) %*% x[, 1]
)
crossover(
  "k-means on n x 10, k = 10", 256, function(n) normal(n, 10),
  function(x) gpu_kmeans(x, x[1:10, ], iter.max = 1000),
  function(x) kmeans(x, x[1:10, ], iter.max = 1000, algorithm = "Lloyd")
)
crossover(
  "network of 10 units on n x 10", 128, function(n) normal(n, 10),
  # Like nnet(), it then has no weight decay to choose.
  function(x) {
    gpu_mlp(x, x[, 1] * x[, 2], hidden = 10, epochs = 100, optimizer = "rprop", weight_decay = 0)
  },
  function(x) nnet::nnet(x, x[, 1] * x[, 2], size = 10, linout = TRUE, trace = FALSE)
)
pixels <- expand.grid(row = 1:7, column = 1:7)
spot <- 10 + 500 * exp(-((pixels$row - 4.2)^2 + (pixels$column - 3.9)^2) / 3.4)
crossover(
  "n Gaussian fits of 7 x 7", 1, function(n) array(rpois(49 * n, spot), c(7, 7, n)),
  gpu_fit_gauss2d,
  function(spots) {
    apply(spots, 3, function(value) {
      nls(
        value ~ b + a * exp(-((column - x)^2 + (row - y)^2) / (2 * s^2)),
        cbind(pixels, value = c(value)), list(a = 450, x = 4, y = 4, s = 1.2, b = 8)
      )
    })
  }
)
