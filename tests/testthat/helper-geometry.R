# Simulated cameras and keypoints, and the errors of poses and maps.

lens <- rbind(c(700, 0, 320), c(0, 690, 240), c(0, 0, 1))

# A camera at `centre` that faces `target`, with Y pointing down.
camera_facing <- function(centre, target = c(0, 0, 0), calibration = lens) {
  unit <- function(v) v / sqrt(sum(v^2))
  cross <- function(a, b) a[c(2, 3, 1)] * b[c(3, 1, 2)] - a[c(3, 1, 2)] * b[c(2, 3, 1)]
  ahead <- unit(target - centre)
  right <- unit(cross(c(0, 1, 0), ahead))
  list(K = calibration, R = unname(rbind(right, cross(ahead, right), ahead)), centre = centre)
}

pixels_seen <- function(camera, points) {
  seen <- t(camera$K %*% camera$R %*% (t(points) - camera$centre))
  seen[, 1:2, drop = FALSE] / seen[, 3]
}

pose_errors <- function(pose, camera) {
  c(
    degrees = 2 * asin(sqrt(sum((pose$R - camera$R)^2) / 8)) * 180 / pi,
    distance = sqrt(sum((pose$centre - camera$centre)^2))
  )
}

expect_pose <- function(pose, camera, degrees, distance) {
  testthat::expect_true(pose$found)
  errors <- pose_errors(pose, camera)
  testthat::expect_lt(errors[["degrees"]], degrees)
  testthat::expect_lt(errors[["distance"]], distance)
}

mapped_by <- function(transform, pixels) {
  moved <- cbind(pixels, 1) %*% t(transform)
  moved[, 1:2] / moved[, 3]
}

corner_error <- function(found, truth, rows, columns) {
  corners <- cbind(c(1, columns, 1, columns), c(1, 1, rows, rows))
  mean(sqrt(rowSums((mapped_by(found, corners) - mapped_by(truth, corners))^2)))
}

random_place <- function(n, centre = c(0, 0, 0), width = 16) {
  list(
    points = matrix(runif(3 * n, -2, 2), n) + rep(centre, each = n),
    descriptors = matrix(rnorm(n * width), n)
  )
}

# The points of `place` that fall in a 640 by 480 image, and `clutter` keypoints of nothing.
keypoints_seen <- function(place, camera, noise = 0.1, clutter = 20) {
  pixels <- pixels_seen(camera, place$points)
  rows <- which(abs(pixels[, 1] - 320) < 320 & abs(pixels[, 2] - 240) < 240)
  points <- rbind(pixels[rows, ], matrix(runif(2 * clutter, 1, 480), clutter, 2))
  width <- ncol(place$descriptors)
  looks <- rbind(place$descriptors[rows, ], matrix(rnorm(clutter * width), clutter, width))
  list(
    points = points + rnorm(length(points), sd = noise),
    descriptors = looks + rnorm(length(looks), sd = 0.1)
  )
}

# The true camera of each view of the fountain, whose pixels count from `origin`.
fountain_cameras <- function(file, origin = 1) {
  table <- read.csv(file)
  lapply(split(table, seq_len(nrow(table))), function(row) {
    list(
      K = rbind(c(row$fx, 0, row$cx + origin), c(0, row$fy, row$cy + origin), c(0, 0, 1)),
      R = matrix(unlist(row[paste0("r", rep(1:3, each = 3), 1:3)]), 3, byrow = TRUE),
      centre = c(row$centre_x, row$centre_y, row$centre_z)
    )
  })
}
