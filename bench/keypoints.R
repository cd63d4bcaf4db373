# Keypoints and centre-surround scores. Each time is that of a whole call, from a plain image to
# plain keypoints. Arguments pick cases: quick, shapes and scores.
#   CUDASTAT_DEVICE=cuda Rscript bench/keypoints.R quick
source("bench/common.R")

# Noise at four scales, which has about as many keypoints as a photograph, and one bright disc.
scene <- function(shape) {
  layers <- lapply(c(2, 4, 8, 16), function(sigma) sigma * gpu_blur(gpu_rnorm(dim = shape), sigma))
  x <- as.array(Reduce(`+`, layers))
  x <- 0.5 + 0.5 * x / max(abs(x))
  distance <- sqrt(outer((seq_len(shape[1]) - 60)^2, (seq_len(shape[2]) - 90)^2, "+"))
  x[distance < 40] <- 0.3
  x[distance <= 12] <- 1
  x
}

time_keypoints <- function(method, shape, limit = NA) {
  x <- scene(shape)
  first <- gpu_time(found <- gpu_keypoints(x, method))
  best <- found$points[1, ]
  stopifnot(abs(best$x - 90) < 1, abs(best$y - 60) < 1, abs(log(best$scale / 8)) < 0.2)
  seconds <- median_time(again <- gpu_keypoints(x, method), if (on_gpu) 9 else 1)
  stopifnot(identical(again, found))
  label <- paste0(method, " keypoints, ", paste(shape, collapse = " x "))
  note <- sprintf("%d keypoints; first call %.2f s", nrow(found$points), first)
  report_limit(label, seconds, limit, note)
}

set.seed(1)
if (wanted("quick")) {
  # SIFT's share of the 20 ms from an image to its pose.
  time_keypoints("sift", c(512, 768), 0.012)
  time_keypoints("csdd", c(480, 640, 3), 0.05)
}

if (wanted("shapes")) {
  shapes <- list(c(240, 320), c(512, 768, 3), c(130, 3001))
  if (on_gpu) shapes <- c(shapes, list(c(1080, 1920, 3), c(3000, 4000)))
  for (method in c("sift", "csdd")) for (shape in shapes) time_keypoints(method, shape)
}

for (sigma in c(2, 8, 32)[wanted("scores") & c(TRUE, TRUE, on_gpu)]) {
  x <- 60 * (outer((1:480 - 240)^2, (1:640 - 320)^2, "+") <= 2 * sigma^2)
  seconds <- median_time(score <- gpu_csdd(x, sigma, "single"), if (on_gpu) 5 else 1)
  stopifnot(abs(score[240, 320] - 60) < 0.1)
  report(sprintf("score map, 480 x 640, sigma %g", sigma), seconds)
}
