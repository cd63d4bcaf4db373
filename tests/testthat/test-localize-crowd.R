crowd_score <- function(density, side = 96, frames = 8, background = 20,
                        camera = with_poisson_noise, photons = 5000, sigma = 1.3, ...) {
  truth <- strewn_spots(density, side, frames, photons, sigma)
  score_spots(gpu_localize(camera(light_of(truth, side, frames, background)), ...), truth, side)
}

expect_scores <- function(score, recall = 0.95, precision = 0.98, rmse = Inf, cover = 0.88) {
  expect_gte(score[["recall"]], recall)
  expect_gte(score[["precision"]], precision)
  expect_lte(score[["rmse"]], rmse)
  expect_gte(score[["cover"]], cover)
}

test_on_devices("a crowded movie is resolved, with honest errors", {
  score <- crowd_score(1, side = 150)
  expect_scores(score, rmse = 0.09, cover = 0.9)
  expect_close(score[["photons"]], 1, 0.01)
  expect_scores(crowd_score(2), recall = 0.9, cover = 0.85)
})

test_on_devices("a neighbour does not bias a position", {
  truth <- data.frame(frame = rep(1:100, each = 2), x = c(12.2, 17.2), y = 14.4)
  light <- light_of(cbind(truth, photons = 5000, sigma = 1.3), 30)
  for (estimator in c("ls", "poisson")) {
    spots <- gpu_localize(with_poisson_noise(light), estimator = estimator)
    expect_identical(spots$frame, truth$frame)
    expect_lt(max(abs(tapply(spots$x - truth$x, truth$x, mean))), 0.02)
  }
})

test_on_devices("width, brightness, background and units need no setting", {
  columns <- col(diag(96))
  expect_scores(crowd_score(1, sigma = 0.8))
  expect_scores(crowd_score(0.3, sigma = 2.3))
  expect_scores(crowd_score(1, photons = 2e5))
  expect_scores(crowd_score(0.2, frames = 20, photons = 400))
  expect_scores(crowd_score(1, background = 0))
  expect_scores(crowd_score(1, background = 10 + 2 * columns))
  expect_scores(crowd_score(1, background = 60 + 40 * sin(columns / 8) * cos(t(columns) / 11)))
  expect_scores(crowd_score(1, camera = function(light) 1e-6 * with_poisson_noise(light)))
  expect_scores(expect_no_warning(crowd_score(1, camera = emccd_counts)))
})

test_on_devices("the joint fit honours the model, the precision and fixed widths", {
  expect_scores(crowd_score(0.5, model = "elliptic", precision = "double"), recall = 0.93)
  expect_scores(crowd_score(1, integrate = TRUE))
  movie <- with_poisson_noise(light_of(strewn_spots(1, 40, 2), 40))
  expect_close(unique(gpu_localize(movie, fixed = c(sigma = 1.35))$sigma), 1.35, 1e-6)
  expect_lte(max(gpu_localize(movie, upper = c(amplitude = 400))$amplitude), 400)
})

test_on_devices("tiles report each spot once, and a run repeats", {
  truth <- expand.grid(x = c(30.2, 75.5), y = seq(8.5, 140, by = 8), frame = 1:10)
  movie <- with_poisson_noise(light_of(cbind(truth, photons = 1000, sigma = 1.3), 150))
  spots <- gpu_localize(movie)
  expect_identical(nrow(spots), nrow(truth))
  expect_identical(gpu_localize(movie), spots)
})

test_on_devices("a hot pixel, however hot, is no spot and hides none", {
  truth <- expand.grid(x = c(8.2, 30.6), y = c(9.5, 31.1), frame = 1:3)
  movie <- with_poisson_noise(light_of(cbind(truth, photons = 2000, sigma = 1.3), 40))
  for (stray in c(500, 65535, 1e7, 1e12, -1e12, 1e30)) {
    movie[20, 20, ] <- stray
    spots <- gpu_localize(movie)
    expect_converged(spots)
    expect_close(sort(spots$x), sort(truth$x), 0.01)
  }
})

test_on_devices("a ridge is not a spot, and hides none beside it", {
  across <- col(diag(96)) - row(diag(96))
  truth <- data.frame(frame = 1:4, x = 70.2, y = 30.6, photons = 2000, sigma = 1.3)
  for (width in c(1.3, 3)) {
    ridge <- 20 + 100 * exp(-across^2 / (4 * width^2))
    spots <- gpu_localize(with_poisson_noise(light_of(truth, 96, background = ridge)))
    expect_identical(spots$frame, 1:4)
    expect_close(spots$x, truth$x, 0.005)
  }
})

test_on_devices("a clump that cannot be told apart says so", {
  lone <- expand.grid(x = c(10.2, 30.4, 50.1, 70.7), y = c(10.3, 70.5), frame = 1:5)
  clump <- data.frame(x = rnorm(400, 40, 2), y = rnorm(400, 40, 2), frame = 1:5)
  spots <- gpu_localize(with_poisson_noise(light_of(
    rbind(cbind(lone, photons = 5000, sigma = 1.3), cbind(clump, photons = 500, sigma = 1.3)), 80
  )))
  in_clump <- abs(spots$y - 40) < 15
  expect_true(any(spots$status[in_clump] == "unresolved"))
  expect_converged(spots[!in_clump, ])
})

test_on_devices("an EMCCD has no false spots in the dark, and honest errors in the light", {
  camera <- list(gain = 0.01, baseline = 500, read_variance = 900, excess_noise = 2)
  dark <- emccd_counts(array(0.03, c(256, 256, 32)))
  expect_lte(nrow(do.call(gpu_localize, c(list(dark), camera))), 2)
  expect_lte(nrow(gpu_localize(dark)), 2)
  for (overlap in c(TRUE, FALSE)) {
    score <- do.call(crowd_score, c(camera, list(
      density = 0.03, frames = 200, background = 5, photons = 2000, camera = emccd_counts,
      estimator = "poisson", overlap = overlap
    )))
    expect_close(score[["cover"]], 0.95, 0.04)
  }
})

test_on_devices("a camera that contradicts its settings is noticed, and bends no spot", {
  dim_movie <- function(...) crowd_score(0.1, frames = 40, background = 2, photons = 1000, ...)
  expect_warning(
    score <- dim_movie(camera = emccd_counts, gain = 0.01, baseline = 500, read_variance = 900),
    "`excess_noise`",
    class = "cudastat_warning_camera"
  )
  expect_scores(score, cover = 0.92)
  expect_warning(
    score <- dim_movie(camera = function(light) with_poisson_noise(light) + 100, baseline = 110),
    "`baseline`"
  )
  expect_close(score[["photons"]], 1, 0.02)
})

test_that("what the joint fit cannot do is refused, or left to lone fits", {
  movie <- with_poisson_noise(light_of(strewn_spots(0.2, 40, 2), 40))
  expect_refused(gpu_localize(movie, overlap = TRUE, model = "rotated"), "rotated")
  expect_refused(gpu_localize(movie, overlap = TRUE, fixed = c(x = 4)), "`x`")
  expect_identical(
    gpu_localize(movie, model = "rotated"), gpu_localize(movie, model = "rotated", overlap = FALSE)
  )
  expect_refused(gpu_localize(movie, overlap = NA), "`overlap`")
  expect_refused(gpu_localize(movie, excess_noise = 0.5), "`excess_noise`")
})
