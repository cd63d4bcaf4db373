# Finding and fitting the spots of a movie, from R's memory. The cases are "sparse", "crowded" and
# "sweep".
source("bench/common.R")
source("tests/testthat/helper-movies.R")
set.seed(1)

frames <- if (on_gpu) 1000 else 20

# The `light` of a few frames, with noise, repeated to `count` frames.
repeated_movie <- function(light, count) {
  array(rpois(length(light), light), c(dim(light)[1:2], count))
}

if (wanted("sparse")) {
  # 1,024 spots a frame, 16 pixels apart.
  profile <- exp(-((0:511 %% 16 - 7.3)^2) / (2 * 1.2^2))
  movie <- repeated_movie(array(20 + 300 * outer(profile, profile), c(512, 512, 10)), frames)
  for (overlap in c(TRUE, FALSE)) {
    spots <- gpu_localize(movie, estimator = "poisson", overlap = overlap)
    stopifnot(abs(nrow(spots) / frames - 1024) < 0.5)
    stopifnot(abs(median((spots$x - 1) %% 16) - 7.3) < 0.01)
    seconds <- median_time(gpu_localize(movie, estimator = "poisson", overlap = overlap), 3)
    case <- sprintf("%d sparse frames, overlap = %s", frames, overlap)
    report(case, seconds, note = sprintf("%.0f frames/s", frames / seconds))
  }
}

# Pixels are of 100 nm, so `density` counts the spots in a square micrometre.
time_crowd <- function(density, side = 512, count = frames, photons = 5000, sigma = 1.3, ...) {
  distinct <- min(count, ceiling(2^20 / side^2))
  truth <- strewn_spots(density, side, distinct, photons, sigma)
  movie <- repeated_movie(light_of(truth, side, distinct), count)
  spots <- gpu_localize(movie, ...)
  score <- score_spots(spots[spots$frame <= distinct, ], truth, side)
  case <- sprintf("%d of %d^2, %g/um^2, %g photons, sd %g", count, side, density, photons, sigma)
  note <- sprintf(
    "recall %.3f, precision %.3f, RMSE %.1f nm, cover %.3f %s", score[["recall"]],
    score[["precision"]], 100 * score[["rmse"]], score[["cover"]], toString(c(...))
  )
  report(case, median_time(gpu_localize(movie, ...), 1), note = note)
}

if (wanted("crowded")) for (density in 1:2) time_crowd(density)

if (wanted("sweep")) {
  some <- frames / 5
  time_crowd(0.1, count = some, photons = 300)
  time_crowd(0.3, count = some, sigma = 2.2)
  time_crowd(1, count = some, photons = 50000)
  time_crowd(1, count = some, model = "elliptic")
  time_crowd(1, count = some, precision = "double")
  time_crowd(1, side = 50, count = 100 * some)
  time_crowd(1, side = 1000, count = 1)
}
