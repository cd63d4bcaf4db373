# Frames of 45 x 70 pixels: more than one word of marks, and tiles of unequal size.
movie_truth <- data.frame(
  frame = c(1, 1, 1, 3, 3), x = c(2.2, 20.4, 52.7, 33.5, 68.6), y = c(30.3, 32.6, 8.1, 20.5, 43.8),
  amplitude = c(400, 300, 900, 250, 500), sigma = 1.2
)

movie_light <- function(background = 10) {
  each <- draw_spots(cbind(movie_truth, background = 0), 45, 70)
  background + sapply(1:3, simplify = "array", function(frame) {
    rowSums(each[, , movie_truth$frame == frame, drop = FALSE], dims = 2)
  })
}

# From each published fit, whose pixels and frames count from 0, to the nearest of ours.
distances_to <- function(published, fits) {
  fits <- fits[fits$status == "converged", ]
  mapply(published$frame, published$x, published$y, FUN = function(frame, x, y) {
    min(Inf, sqrt((fits$x - 1 - x)^2 + (fits$y - 1 - y)^2)[fits$frame == frame + 1])
  })
}

read_movie <- function(name) {
  skip_if_not_installed("tiff")
  tiff::readTIFF(outside_data("spots", name), all = TRUE, as.is = TRUE)
}

test_on_devices("spots are found in order and placed in their frames, at the edges too", {
  exact <- gpu_localize(movie_light())
  expect_converged(exact)
  expect_parameters(exact, movie_truth, 1e-4)
  expect_lt(max(abs(residuals(exact)), na.rm = TRUE), 0.05)
  noisy <- gpu_localize(with_poisson_noise(movie_light()), estimator = "poisson")
  expect_identical(noisy$frame, exact$frame)
  expect_lt(max(abs(noisy$x - exact$x) / noisy$se_x, abs(noisy$y - exact$y) / noisy$se_y), 4)
})

test_on_devices("every form of a movie gives the same table", {
  movie <- with_poisson_noise(movie_light() / 5)
  table <- function(x) as.data.frame(gpu_localize(x))
  expected <- table(movie)
  expect_identical(nrow(expected), 5L)
  frames <- lapply(1:3, function(i) movie[, , i])
  forms <- list(
    movie + 0, array(as.raw(movie), dim(movie)), gpu_array(movie), frames,
    replace(frames, 2, list(frames[[2]] + 0))
  )
  for (form in forms) expect_identical(table(form), expected)
  withr::with_options(list(cudastat.chunk_size = 2), expect_identical(table(frames), expected))
  expect_identical(table(movie[, , 0]), expected[0, ])
  expect_close(as.matrix(gpu_localize(movie, collect = FALSE)), data.matrix(expected), 1e-6)

  before <- gpu_memory()$uploaded
  gpu_localize(forms[[2]], overlap = FALSE)
  expect_lt(gpu_memory()$uploaded - before, 1.1 * length(movie))
})

test_on_devices("the camera's terms are applied, and hot or dead pixels do no harm", {
  map <- function(values) matrix(values, 45, 70)
  gain <- map(runif(45 * 70, 0.3, 0.7))
  baseline <- map(rnorm(45 * 70, 100, 5))
  variance <- map(4)
  counts <- movie_light(0.5) / c(gain) + c(baseline)
  variance[32, 20] <- variance[10, 10] <- 1e8
  counts[32, 20, ] <- counts[10, 10, ] <- 5000
  gain[8, 53] <- NA
  counts[21, 33, 3] <- NA
  for (estimator in c("ls", "poisson")) {
    fits <- gpu_localize(counts, 7, NULL, gain, baseline, variance, estimator = estimator)
    expect_parameters(fits, movie_truth, 1e-3)
  }
  dim_counts <- with_poisson_noise(movie_light(0.5)) + rnorm(length(counts), 100, 2)
  fits <- gpu_localize(dim_counts, baseline = 100, read_variance = 4, estimator = "poisson")
  expect_converged(fits)
  expect_close(fits$x, movie_truth$x, 0.003)
})

test_on_devices("the threshold is in standard deviations of the noise", {
  shape <- draw_spots(data.frame(amplitude = 1, x = 4, y = 4, sigma = 7 / 6, background = 0))
  frame <- matrix(rnorm(64^2, 1000, 10), 64)
  frame[20:26, 20:26] <- 1000 + 20 * 10 * shape / sqrt(sum((shape - mean(shape))^2))
  expect_identical(nrow(gpu_localize(frame, threshold = 18)), 1L)
  expect_identical(nrow(gpu_localize(frame, threshold = 23)), 0L)
})

test_on_devices("pure noise gives under one spot in a million pixels", {
  n <- 2^20
  noises <- list(
    rnorm(n), rpois(n, 0.002), rpois(n, 0.05), rpois(n, 1), rpois(n, 50),
    100 + rgamma(n, rpois(n, 2), scale = 30) + rnorm(n, sd = 10), numeric(n)
  )
  found <- vapply(noises, function(noise) nrow(gpu_localize(array(noise, c(256, 256, 16)))), 0)
  expect_lt(sum(found), length(noises) / 2)
})

test_on_devices("published fits of beads and of Picasso's movie are found", {
  beads <- cbind(read.csv(outside_data("spots", "sdt_beads_locs_2d.csv")), frame = 0)
  distances <- distances_to(beads, gpu_localize(read_movie("sdt_beads.tif")))
  expect_gte(sum(distances < 0.5), 57)
  expect_lt(median(distances), 0.05)
  picasso <- read.csv(outside_data("spots", "picasso_sim_locs.csv"))
  distances <- distances_to(picasso, gpu_localize(read_movie("picasso_sim.tif")))
  expect_gte(sum(distances < 0.5), 28)
  expect_lt(median(distances), 0.05)
})

test_on_devices("the hot pixels of a calibrated camera are not taken for spots", {
  movie <- read_movie("storm_scmos.tif")
  terms <- read.csv(outside_data("spots", "storm_scmos_calibration.csv.gz"))
  map <- function(values) replace(matrix(0, 256, 256), cbind(terms$y, terms$x) + 1, values)
  variance <- map(terms$variance)
  for (estimator in c("ls", "poisson")) {
    fits <- gpu_localize(
      movie,
      gain = map(terms$gain), baseline = map(100 + terms$offset), read_variance = variance,
      estimator = estimator
    )
    expect_gt(sum(fits$status == "converged"), 900)
    narrow <- fits[fits$status == "converged" & fits$sigma < 0.5, ]
    expect_lte(max(0, variance[cbind(round(narrow$y), round(narrow$x))]), 100)
  }
})

test_on_devices("a failed allocation is a clean error in a movie", {
  movie <- movie_light()
  expect_survives_failed_allocations(gpu_localize(movie))
})

test_that("bad movies and camera terms are refused by name", {
  movie <- movie_light()
  for (bad in list(NULL, 1:9, "a", list(1), data.frame(a = 1:4))) {
    expect_refused(gpu_localize(bad), "`movie`")
  }
  expect_refused(gpu_localize(list()), "no frames")
  expect_refused(gpu_localize(list(diag(4), diag(5))), "Frame 2")
  expect_refused(gpu_localize(diag(2)), "are 2 x 2")
  expect_refused(gpu_localize(movie, size = 2), "`size`")
  expect_refused(gpu_localize(movie, threshold = 0), "`threshold`")
  expect_refused(gpu_localize(movie, gain = matrix(1, 70, 45)), "45 x 70 matrix")
  expect_refused(gpu_localize(movie, gain = 0), "`gain`")
  expect_refused(gpu_localize(movie, baseline = NA), "`baseline`")
  expect_refused(gpu_localize(movie, read_variance = -1), "`read_variance`")
  expect_refused(gpu_localize(movie, modle = "round"), "`modle`")
  expect_refused(gpu_localize(movie, model = "square"), "`model`")
})

test_that("a table of localizations plots frames, renderings and single fits", {
  withr::local_pdf(NULL)
  movie <- with_poisson_noise(movie_light())
  fits <- gpu_localize(movie, model = "rotated", size = 8)
  expect_no_error(plot(fits, frame = 3, main = "Mine"))
  expect_no_error(plot(fits, movie, frame = 2))
  expect_no_error(plot(subset(fits, photons > 2000), zoom = 3))
  expect_no_error(plot(fits[0, ], zoom = 1))
  expect_no_error(plot(fits[1, ]))
  expect_refused(plot(fits, frame = 4), "`frame`")
  expect_refused(plot(fits, movie[, , 1], frame = 1), "45 x 70 x 3")
})

test_on_devices("a table of no spots says so", {
  expect_output(print(gpu_localize(matrix(10, 30, 30))), "No spots.*`threshold`")
})
