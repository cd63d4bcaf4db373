# Reading a movie from a TIFF file, and the tools for a table of ten million spots. They run in R.
source("bench/common.R")
set.seed(1)

if (wanted("tiff")) {
  light <- 20 + 300 * outer(dnorm(1:128, 60.3, 1.2), dnorm(1:128, 40.7, 1.2)) * 9
  frame <- matrix(rpois(128^2, light) + 0.5, 128) / 65535
  path <- tempfile(fileext = ".tif")
  for (frames in c(2000, 8000)) {
    tiff::writeTIFF(rep(list(frame), frames), path, 16, "none")
    seconds <- system.time(spots <- gpu_localize(path))[[3]]
    stopifnot(nrow(spots) == frames)
    report(paste("TIFF of", frames, "frames of 128 x 128"), seconds)
  }
  unlink(path)
}

if (any(wanted(c("drift", "table")))) {
  # 200,000 molecules in 512 x 512 pixels, which blink for two frames of 50,000.
  frame <- sample(49999L, 5e6, TRUE) + rep(0:1, each = 5e6)
  drift <- cbind(1:50000 / 1e4, sin(1:50000 / 4000))
  seen <- matrix(runif(4e5, 1, 512), 2e5)[rep(sample(2e5, 5e6, TRUE), 2), ] + drift[frame, ]
  spots <- data.frame(
    frame,
    x = rnorm(1e7, seen[, 1], 0.1), y = rnorm(1e7, seen[, 2], 0.1), se_x = 0.1, se_y = 0.1,
    photons = 1000
  )[order(frame), ]
}

# These run on one thread, so the processor's time is what an idle machine would take.
timed <- function(case, code) {
  report(paste(case, "of ten million spots"), sum(system.time(code)[1:2]))
  code
}

if (wanted("drift")) {
  found <- attr(timed("gpu_drift", gpu_drift(spots)), "drift")
  error <- apply(as.matrix(found[-1]) - drift, 2, sd)
  cat("The drift is off by", signif(error, 2), "pixels\n")
  stopifnot(error < 0.05)
}

if (wanted("table")) {
  stopifnot(
    abs(nrow(timed("gpu_link", gpu_link(spots))) / 5e6 - 1) < 0.02,
    sum(timed("gpu_render", gpu_render(spots, 8))) == sum(spots$x >= 0.5 & spots$y >= 0.5),
    nrow(timed("as_thunderstorm", as_thunderstorm(spots, 100))) == 1e7
  )
}
