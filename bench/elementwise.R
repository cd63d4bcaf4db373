# Elementwise arithmetic and reductions. Name cases to run only those:
#   CUDASTAT_DEVICE=cuda Rscript bench/elementwise.R [bandwidth] [gaussian] [small] [loop]
# Short work is timed several in a row, here and in the peer.
source("bench/common.R")
suppressPackageStartupMessages(library(Matrix)) # it makes R's full collections slow

n <- if (on_gpu) 1e8 else 1e7
set.seed(1)
piece <- rnorm(1e6)
copies <- n / length(piece)
spread <- function(precision) cudastat:::broadcast(gpu_array(piece, precision), length = n) + 0
# R would compile a bare loop anew within each timing.
time_each <- function(rounds, work, times = 5) {
  work <- compiler::cmpfun(work)
  loop <- compiler::cmpfun(function() for (i in seq_len(rounds)) work())
  median_time(loop(), times) / rounds # nolint: object_usage_linter.
}
peer <- if (on_gpu && (wanted("bandwidth") || wanted("gaussian"))) run_peer("elementwise.py", n)

for (precision in if (wanted("bandwidth") || wanted("gaussian")) c("double", "single")) {
  x <- spread(precision)
  gpu_time(x)
  tolerance <- if (precision == "double") 1e-12 else 1e-6
  bytes <- n * if (precision == "double") 8 else 4
  rate <- function(bytes, seconds) sprintf("%.0f GB/s", bytes / seconds / 1e9)
  copy <- if (on_gpu) peer[[paste0("copy_", precision)]] else NA

  if (wanted("bandwidth")) {
    stopifnot(all.equal(sum(x * 0.5 + 1), copies * sum(piece * 0.5 + 1), tolerance))
    # The loop also fills the memory pool, as PyTorch's copy has its target ready.
    seconds <- time_each(if (on_gpu) 50 else 10, function() gpu_time(x * 0.5 + 1), times = 3)
    report(paste("x * 0.5 + 1 with R's collections,", precision), seconds, "copy", copy)
    seconds <- median_time(list(x * 0.5 + 1, x * 0.5 + 1, x * 0.5 + 1), 11, again = FALSE) / 3
    report(paste("x * 0.5 + 1,", precision), seconds, "copy", copy, 0.8, rate(2 * bytes, seconds))
    seconds <- time_each(10, function() sum(x))
    report(paste("sum(x),", precision), seconds, "half a copy", copy / 2, 0.8, rate(bytes, seconds))
  }
  if (wanted("gaussian")) {
    m <- 0.25
    stopifnot(all.equal(sum(exp(-(x - m)^2 / 2)), copies * sum(exp(-(piece - m)^2 / 2)), tolerance))
    seconds <- time_each(10, function() sum(exp(-(x - m)^2 / 2)))
    case <- paste("sum(exp(-(x - m)^2 / 2)),", precision)
    if (on_gpu) {
      report(case, seconds, "PyTorch", peer[[paste0("gaussian_", precision)]], 3)
    } else {
      plain <- as.vector(x)
      report(case, seconds, "base R", median_time(sum(exp(-(plain - m)^2 / 2)), times = 3))
    }
  }
  rm(x)
}

if (wanted("small")) {
  x <- gpu_array(piece[1:1000])
  rounds <- 2000
  each <- function(case, seconds) {
    report_limit(case, seconds / rounds, 25e-6, sprintf("%.1f us", 1e6 * seconds / rounds))
  }
  chain <- function(x) {
    for (i in seq_len(rounds)) x <- x + 1
    x
  }
  each("x <- x + 1, 1,000 numbers", median_time(chain(x)))
  each("x + 1, each computed alone", median_time(lapply(seq_len(rounds), function(i) x + 1)))
  each("sum(x), back in R", rounds * time_each(rounds, function() sum(x)))
}

if (wanted("loop")) {
  rounds <- if (on_gpu) 10000 else 100
  x <- gpu_array(rep(piece, 10))
  invisible(gc())
  before <- gpu_memory(reset = TRUE)
  seconds <- median_time(times = 3, {
    for (i in seq_len(rounds)) x <- x * 0.5 + 1
    x
  })
  after <- gpu_memory()
  stopifnot(identical(range(x), c(2, 2)))
  downloaded <- after$downloaded - before$downloaded
  report_limit(
    sprintf("%d rounds of x <- x * 0.5 + 1, 1e7 numbers", rounds), seconds, 1,
    sprintf("peak %.2f GiB, %.0f bytes downloaded", after$peak / 2^30, downloaded)
  )
}
