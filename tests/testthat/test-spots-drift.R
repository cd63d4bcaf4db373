molecules <- function(count, side) matrix(runif(2 * count, 1, side), count)

wave <- function(frames) {
  time <- (seq_len(frames) - 1) / frames
  cbind(2 * time + sin(2 * pi * time) / 2, sin(3 * pi * time))
}

# The root mean square error of the path along each axis, but for a shift of all frames.
drift_error <- function(spots, truth) {
  path <- attr(testthat::expect_no_warning(gpu_drift(spots)), "drift")
  apply(as.matrix(path[-1]) - truth[path$frame, ], 2, stats::sd)
}

test_that("drift of many shapes is recovered to 0.05 pixels", {
  set.seed(1)
  time <- 0:199 / 200
  shapes <- list(
    none = matrix(0, 200, 2), far = 12 * wave(200), settling = cbind(-3 * exp(-8 * time), time^2),
    shaking = cbind(sin(16 * pi * time), cos(20 * pi * time)) / 2,
    walk = apply(matrix(rnorm(400, sd = 0.05), 200), 2, cumsum),
    knock = cbind(time + 1.5 * (time > 0.4), -(time > 0.7))
  )
  for (drift in shapes) {
    expect_lt(max(drift_error(drifting_spots(molecules(150, 40), drift, 20), drift)), 0.05)
  }
})

test_that("drift is recovered from lines, a lattice, beads, a wide field and a cluttered one", {
  set.seed(2)
  drift <- wave(300)
  along <- runif(5000, -15, 15)
  line <- rep(1:10, 500)
  lines <- molecules(10, 30)[line, ] + along * cbind(cos(line), sin(line))
  lattice <- 6 * as.matrix(expand.grid(1:8, 1:8))
  for (case in list(list(lines, 25), list(lattice, 10), list(molecules(3000, 2048), 30))) {
    expect_lt(max(drift_error(drifting_spots(case[[1]], drift, case[[2]]), drift)), 0.05)
  }
  expect_lt(max(drift_error(drifting_spots(molecules(2, 40), drift, 2, 0.03), drift)), 0.05)
  spots <- drifting_spots(molecules(150, 40), drift, 20)
  clutter <- runif(6000) < 0.6
  spots[clutter, c("x", "y")] <- molecules(sum(clutter), 40)
  spots$x[1] <- 1e12
  expect_lt(max(drift_error(spots[!spots$frame %in% 100:120, ], drift)), 0.05)
})

test_that("the sample of a spot's neighbours favours neither axis", {
  set.seed(6)
  cloud <- molecules(30, 100)[rep(1:30, 400), ] + rnorm(24000, sd = 0.8)
  pairs <- function(x, y) cudastat:::near_pairs(list(x = x, y = y), c(x = 1.8, y = 1.8), list())
  down <- pairs(cloud[, 1], cloud[, 2])$y
  across <- pairs(cloud[, 2], cloud[, 1])$x
  expect_equal(mean(down^2), mean(across^2), tolerance = 0.03)
})

test_that("a long gap in the frames costs no detail", {
  set.seed(5)
  drift <- wave(300) + 1.5 * (1:300 > 150)
  spots <- drifting_spots(molecules(150, 40), drift, 20)
  frames <- c(1:150, 1e5 + 1:150)
  path <- attr(gpu_drift(transform(spots, frame = frames[frame])), "drift")
  expect_lt(max(apply(path[frames, -1] - drift, 2, stats::sd)), 0.05)
})

test_that("every row is corrected, in depth too, whatever its order and status", {
  set.seed(3)
  drift <- cbind(wave(100), 0:99 * 2)
  spots <- drifting_spots(cbind(molecules(80, 30), runif(80, -400, 400)), drift, 20, c(.1, .1, 25))
  spots$status <- sample(c("converged", "unresolved"), 2000, TRUE, c(9, 1))
  spots$z[1:50] <- spots$x[60] <- spots$frame[70] <- NA
  expect_true(all(drift_error(spots, drift) < c(0.05, 0.05, 5)))
  seed <- .Random.seed
  corrected <- gpu_drift(spots)
  expect_identical(.Random.seed, seed)
  path <- attr(corrected, "drift")
  expect_equal(unlist(path[1, ]), c(frame = 1, x = 0, y = 0, z = 0))
  for (axis in c("x", "y", "z")) {
    expect_equal(corrected[[axis]], spots[[axis]] - path[[axis]][spots$frame])
  }
  shuffled <- transform(spots[sample(2000), 4:1], frame = frame + 999)
  shuffled$x[spots[row.names(shuffled), "status"] != "converged"] <- NA
  expect_close(attr(gpu_drift(shuffled), "drift")$x, path$x, 0.01)
  skip_if_not_installed("tibble")
  tidy <- gpu_drift(tibble::as_tibble(spots))
  expect_s3_class(tidy, "tbl_df")
  expect_identical(attr(tidy, "drift"), path)
})

test_on_devices("a corrected table of gpu_localize() still finds its images", {
  drift <- wave(40)
  movie <- lapply(1:40, function(i) {
    light <- function(x) astigmatic_light(x + drift[i, 1], 12 + drift[i, 2], 0, 3000, 5, 30, 0)
    with_poisson_noise(light(7) + light(20))
  })
  spots <- gpu_localize(movie)
  corrected <- gpu_drift(spots)
  expect_lt(max(drift_error(spots, drift)), 0.05)
  expect_equal(residuals(subset(corrected, frame > 30)), residuals(subset(spots, frame > 30)))
  expect_equal(fitted(gpu_drift(corrected)), fitted(spots))
  expect_identical(gpu_link(corrected)$detections, c(40L, 40L))
})

test_that("spots with nothing in common, and bad tables, are refused", {
  set.seed(4)
  still <- matrix(0, 100, 2)
  for (side in c(30, 300)) {
    strangers <- drifting_spots(molecules(1e6, side), still, 10)
    expect_refused(gpu_drift(strangers), "too little in common")
  }
  spots <- drifting_spots(molecules(50, 30), still, 20)
  fading <- spots
  fading[fading$frame > 70, c("x", "y")] <- molecules(600, 30)
  expect_warning(gpu_drift(fading), "frames 7. to 100", class = "cudastat_warning_convergence")
  expect_refused(gpu_drift(spots[0, ]), "at least 50")
  expect_refused(gpu_drift(transform(spots, frame = 1)), "2 frames")
  expect_refused(gpu_drift(as.matrix(spots)), "must be a data frame")
  expect_refused(gpu_drift(spots[-1]), "no column `frame`")
  expect_refused(gpu_drift(cbind(spots, x = 1)), "two columns named `x`")
  expect_refused(gpu_drift(transform(spots, frame = frame / 2)), "whole numbers")
  expect_refused(gpu_drift(transform(spots, y = factor(y))), "`spots$y` must be plain numbers")
  expect_refused(gpu_drift(transform(spots, status = 1)), "`spots$status`")
})
