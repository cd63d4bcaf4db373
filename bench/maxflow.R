# Whole calls of the max-flow solver, from plain data. Arguments pick cases: quick (the two fields
# that have time limits), cuts, denoise, stereo and sweep. All but the sweep and the first field
# need CUDASTAT_TEST_DATA.
source("bench/common.R")
set.seed(1)
times <- if (on_gpu) 5 else 1

picture <- function(...) round(255 * png::readPNG(data_file("vision", ...)))

progress <- function(fit) sprintf("%d steps, gap %.2g", fit$iter, fit$gap)

# Truncated absolute differences of the colours, for the disparities 0 to `count - 1`.
difference_cost <- function(left, right, count) {
  vapply(seq_len(count) - 1, function(d) {
    pmin(rowSums(abs(left - right[, pmax(seq_len(ncol(left)) - d, 1), ]), dims = 2), 60)
  }, left[, , 1])
}

# A slanted wall behind six boxes, with texture at two scales and a camera's noise.
simulated_pair <- function(rows, columns, count) {
  truth <- round(count * (0.1 + 0.3 * .row(c(rows, columns)) / rows))
  for (d in round(count * seq(0.45, 0.9, length.out = 6))) {
    truth[sample(0.7 * rows, 1) + 1:(rows / 4), sample(0.7 * columns, 1) + 1:(columns / 4)] <- d
  }
  noise <- function(sd) gpu_rnorm(dim = c(rows, columns, 3), sd = sd)
  right <- as.array(128 + gpu_blur(noise(40), 1) + gpu_blur(noise(600), 6))
  seen <- c(row(truth)) + rows * (pmax(c(col(truth) - truth), 1) - 1)
  left <- as.array(noise(2)) + c(matrix(right, ncol = 3)[seen, ])
  list(left = left, right = right, truth = truth)
}

simulated_field <- function(size, prior = "linear", limit = NA) {
  pair <- gpu_with("cpu", simulated_pair(size[1], size[2], size[3]))
  cost <- difference_cost(pair$left, pair$right, size[3])
  seconds <- median_time(fit <- gpu_mrf(cost, 20, prior, tol = 0.02), times)
  stopifnot(fit$converged, mean(abs(fit$labels - 1 - pair$truth) > 1) < 0.25)
  case <- sprintf("MRF to 2%%, %s, %s", prior, paste(size, collapse = " x "))
  report_limit(case, seconds, limit, progress(fit))
}

middlebury <- function(name, count, scale, most_bad) {
  part <- function(which) picture("stereo", paste0(name, "-", which, ".png"))
  left <- part("left")
  right <- part("right")
  seconds <- median_time(fit <- gpu_stereo(left, right, count), min(times, 3))
  bad <- 100 * mean(abs(fit$disparity - part("truth") / scale)[part("nonocc") == 255] > 1)
  stopifnot(bad <= most_bad)
  report(paste("Stereo,", name), seconds, note = sprintf("%s, %.2f%% bad", progress(fit), bad))
}

quick <- function() {
  simulated_field(c(240, 320, 32), limit = 0.02)
  views <- lapply(paste0("tsukuba-", c("left", "right"), ".png"), function(f) picture("stereo", f))
  cost <- difference_cost(views[[1]], views[[2]], 16)
  seconds <- median_time(fit <- gpu_mrf(cost, 20), times)
  stopifnot(fit$energy <= 1.001 * 1174508, fit$bound <= 1174508)
  report_limit("Tsukuba's MRF within 0.1%", seconds, 0.05, progress(fit))
}

cuts <- function() {
  coins <- picture("segmentation", "coins.png")
  cost <- abs(coins - 160) - abs(coins - 60)
  shapes <- list(
    box = wulff_box(40), "lopsided box" = wulff_box(c(25, 10), c(100, 70)), disc = wulff_disc(40)
  )
  least <- c(2807935, 2870765, 2789035.7) - sum(abs(coins - 60))
  for (k in seq_along(shapes)) {
    seconds <- median_time(fit <- gpu_maxflow(cost, shapes[[k]]), times)
    stopifnot(if (k < 3) fit$energy == least[k] else fit$relaxed_energy < least[k] + 30)
    report(paste("Coins,", names(shapes)[k]), seconds, note = progress(fit))
  }
}

denoise <- function() {
  x <- picture("denoising", "camera-noisy.png") / 255
  for (precision in c("double", "single")) {
    seconds <- median_time(u <- gpu_denoise(x, 0.08, precision = precision), times)
    slope <- sqrt((gpu_shift(u, c(1, 0)) - u)^2 + (gpu_shift(u, c(0, 1)) - u)^2)
    excess <- sum((u - x)^2 / 2 + 0.08 * slope) / 1424.3865 - 1
    stopifnot(excess < 1e-4)
    report(paste("Denoising 512 x 512,", precision), seconds, note = sprintf("%.1e above", excess))
  }
}

stereo <- function() {
  middlebury("tsukuba", 16, 16, 3.70)
  middlebury("teddy", 60, 4, 10.32)
}

sweep <- function() {
  simulated_field(c(120, 160, 8))
  simulated_field(c(120, 160, 16), "potts")
  if (on_gpu) simulated_field(c(720, 1280, 64))
  large <- if (on_gpu) list(c(2048, 2048), c(256, 256, 256))
  for (size in c(list(c(512, 512), c(64, 64, 64)), large)) {
    smooth <- gpu_blur(gpu_rnorm(dim = size), 4)
    cost <- as.array(smooth / sd(smooth) + gpu_rnorm(dim = size))
    for (shape in list(wulff_box(0.5), wulff_disc(0.5), wulff_ellipse(seq_along(size) / 4, 1))) {
      seconds <- median_time(fit <- gpu_maxflow(cost, shape, precision = "single"), times)
      stopifnot(fit$converged)
      case <- sprintf("Max-flow, %s, %s", shape$kind, paste(size, collapse = " x "))
      report(case, seconds, note = progress(fit))
    }
  }
}

cases <- c("quick", "cuts", "denoise", "stereo", "sweep")
for (case in cases[wanted(cases)]) get(case)()
