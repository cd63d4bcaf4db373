# Gaussian fits beside Gpufit on the GPU, or beside a loop of minpack.lm on the CPU:
#   Rscript bench/fits.R [CASE...]
# Both sides fit the same 25,000 simulated spots, repeated to make up the count.
source("bench/common.R")

cases <- read.table(header = TRUE, text = "
  name      model     side  estimator  precision  copies  device_target  host_target
  round     round     7     ls         single     80      30             4
  poisson   round     7     poisson    single     80      40             5
  large     round     15    ls         single     20      10             4
  elliptic  elliptic  9     ls         single     80      15             4
  rotated   rotated   9     ls         single     80      15             4
  double    round     7     ls         double     80      10             5
")
cases <- cases[wanted(cases$name), ]
if (!on_gpu) cases$copies <- 4
distinct <- 25000

simulate_case <- function(case) {
  centre <- function() (case$side + 1) / 2 + runif(distinct, -0.5, 0.5)
  shape <- switch(case$model,
    round = list(sigma = 1.3),
    elliptic = list(sigma_x = 1.3, sigma_y = 1.3),
    rotated = list(sigma_x = 1.5, sigma_y = 1.1, angle = 0.4)
  )
  truth <- data.frame(amplitude = 500, x = centre(), y = centre(), shape, background = 10)
  expected <- cudastat:::spot_images(truth, case$side, case$side, integrate = FALSE)
  start <- as.matrix(truth) * runif(distinct * ncol(truth), 0.8, 1.2)
  start[, c("x", "y")] <- (case$side + 1) / 2
  list(
    spots = as.double(rpois(length(expected), expected)), start = start,
    centres = as.matrix(truth[c("x", "y")])
  )
}

gpufit_figures <- function(data) {
  folder <- tempfile()
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  write.csv(cases, file.path(folder, "cases.csv"), row.names = FALSE)
  for (name in cases$name) {
    write <- function(x, part) writeBin(as.vector(x), file.path(folder, paste0(name, ".", part)))
    write(data[[name]]$spots, "spots")
    write(t(data[[name]]$start), "starts")
    write(t(data[[name]]$centres), "centres")
  }
  run_peer("fits.py", folder)
}

# Seconds a spot, for the round model by least squares.
minpack_time <- function(data, count = 200) {
  grid <- expand.grid(y = 1:7, x = 1:7)
  residuals <- function(p, z) {
    p[1] * exp(-((grid$x - p[2])^2 + (grid$y - p[3])^2) / (2 * p[4]^2)) + p[5] - z
  }
  median_time(times = 3, for (i in seq_len(count)) {
    minpack.lm::nls.lm(data$start[i, ], fn = residuals, z = data$spots[49 * (i - 1) + 1:49])
  }) / count
}

run_case <- function(case, data, peer) {
  figure <- function(part) peer[paste0(case$name, ".", part)]
  count <- distinct * case$copies
  spots <- rep(data$spots, case$copies)
  dim(spots) <- c(case$side, case$side, count)
  on_device <- gpu_array(spots, case$precision)
  start <- gpu_array(data$start[rep(seq_len(distinct), case$copies), ], case$precision)
  fit <- function(x, ...) {
    gpu_fit_gauss2d(x, case$model, case$estimator, precision = case$precision, ...)
  }
  routes <- list(
    device = function() fit(on_device, start = start, se = "none", collect = FALSE),
    host = function() fit(spots)
  )
  for (route in names(routes)) {
    table <- as.data.frame(routes[[route]]()[seq_len(distinct), ])
    rmse <- sqrt(mean((as.matrix(table[c("x", "y")]) - data$centres)^2))
    converged <- mean(as.integer(table$status) == 1)
    stopifnot(rmse < 0.03, converged > 0.999)
    seconds <- median_time(routes[[route]]())
    note <- sprintf(
      "%.1f M/s, RMSE %.5f px (Gpufit %.5f), converged %.4f (%.4f)", count / seconds / 1e6, rmse,
      figure("rmse"), converged, figure("converged")
    )
    target <- case[[paste0(route, "_target")]]
    report(paste(case$name, "from the", route), seconds, "Gpufit", figure(route), target, note)
  }
  if (case$name == "round") {
    one_core <- withr::with_options(list(cudastat.threads = 1), gpu_with("cpu", {
      some <- array(data$spots, c(7, 7, distinct))
      median_time(fit(some), 3)
    }))
    report("round, one core", one_core, "nls.lm", distinct * minpack_time(data), 100)
  }
}

set.seed(1)
cases_by_name <- split(cases, cases$name)[cases$name]
data <- lapply(cases_by_name, simulate_case)
peer <- if (on_gpu && nzchar(Sys.getenv("GPUFIT_LIBRARY"))) gpufit_figures(data) else NA_real_
for (case in cases_by_name) run_case(case, data[[case$name]], peer)
