# Work on data of ten times the memory limit, beside the time that gpu_array() takes to upload them.
# Arguments pick cases: kmeans, predict, kernel and fits.
source("bench/common.R")
set.seed(1)

with_limit <- function(x, code) {
  gc()
  withr::with_options(list(cudastat.memory_limit = gpu_memory()$used + 8 * length(x) / 10), code)
}

# Seconds for `work()` under that limit, once its result is found equal to that in memory.
under_limit <- function(x, work, same = identical) {
  expected <- work()
  with_limit(x, {
    stopifnot(isTRUE(same(work(), expected)))
    median_time(work())
  })
}

report_rate <- function(case, seconds, x, precision = "double") {
  upload <- if (on_gpu) median_time(gpu_array(x, precision)) else NA
  report(paste("streamed", case), seconds, "upload", upload, 0.8)
}

nearly <- function(a, b) all.equal(a, b, tolerance = 1e-12)

x <- as.matrix(gpu_rnorm(dim = c(if (on_gpu) 4e6 else 1e5, 64), precision = "double"))
some <- x[1:100, ]

if (wanted("kmeans")) {
  seconds <- vapply(c(1, 11), function(count) {
    under_limit(x, function() quietly(gpu_kmeans(x, some, count)))
  }, 0)
  report_rate("k-means, k = 100: an iteration", diff(seconds) / 10, x)
}

if (wanted("predict")) {
  rows <- x[1:2000, ]
  models <- list(
    "k-means, k = 100" = quietly(gpu_kmeans(rows, some)),
    "a mixture of 8" = quietly(gpu_gmm(rows, 8, "diagonal")),
    "a network of 32 units" = gpu_mlp(rows, rows[, 1], 32, epochs = 2, precision = "double")
  )
  for (name in names(models)) {
    seconds <- under_limit(x, function() predict(models[[name]], x), nearly)
    report_rate(paste("predict() of", name), seconds, x)
  }
}

if (wanted("kernel")) {
  # Making the matrix checks the points, once for all products, and is not timed.
  time_product <- function(a, b) {
    v <- rnorm(nrow(b))
    make <- function() gpu_kernel_matrix(a, b, kernel_gaussian(8))
    expected <- as.vector(make() %*% v)
    with_limit(x, {
      k <- make()
      stopifnot(isTRUE(nearly(as.vector(k %*% v), expected)))
      median_time(k %*% v)
    })
  }
  report_rate("kernel product, against 100 columns", time_product(x, some), x)
  report_rate("kernel product, for 100 rows", time_product(some, x), x)
}

rm(x)
for (side in c(7, 15, 31)[wanted("fits")]) {
  count <- 1000 * ceiling((if (on_gpu) 1e5 else 1e4) / side^2)
  profile <- exp(-(seq_len(side) - side / 2)^2 / (2 * 1.3^2))
  spots <- rep(as.double(rpois(1000 * side^2, 10 + 500 * outer(profile, profile))), count / 1000)
  dim(spots) <- c(side, side, count)
  seconds <- under_limit(spots, function() gpu_fit_gauss2d(spots))
  report_rate(sprintf("fits, %.0f of %d x %d", count, side, side), seconds, spots, "single")
}
