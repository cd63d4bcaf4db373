random_camera <- function(distance = 8, calibration = lens) {
  direction <- rnorm(3)
  camera_facing(distance * direction / sqrt(sum(direction^2)), rnorm(3, sd = 0.2), calibration)
}

test_that("quartics have the real roots that polyroot() finds", {
  set.seed(1)
  coefficients <- rbind(matrix(rnorm(1000), 200), c(4, 0, -5, 0, 1), c(-1, 0, 0, 0, 1))
  roots <- matrix(cudastat:::quartic_roots(coefficients), ncol = 4)
  real <- apply(coefficients, 1, function(k) {
    all <- polyroot(k)
    sort(Re(all[abs(Im(all)) < 1e-6]))
  })
  expect_equal(apply(roots, 1, sort), real, tolerance = 1e-6)
})

test_that("the true pose is among those through three points", {
  set.seed(1)
  errors <- replicate(300, {
    camera <- random_camera(10^runif(1, 0.6, 1.6))
    points <- matrix(runif(9, -2, 2), 3)
    rays <- t(camera$R %*% (t(points) - camera$centre))
    by_row <- function(x) lapply(1:3, function(i) x[i, , drop = FALSE])
    rows <- cudastat:::three_point_poses(by_row(points), by_row(rays / sqrt(rowSums(rays^2))))
    truth <- cbind(camera$R, -camera$R %*% camera$centre)
    min(Inf, colSums(abs(t(do.call(cbind, rows)) - c(t(truth)))))
  })
  expect_lt(quantile(errors, 0.95), 1e-5)
})

test_on_devices("exact matches give the exact pose, for any lens, shape, units and origin", {
  skewed <- rbind(c(900, 12, 300), c(0, 500, 200), c(0, 0, 1))
  long <- rbind(c(20000, 0, 320), c(0, 20000, 240), c(0, 0, 1))
  cases <- list(
    list(), list(K = skewed), list(K = long, distance = 250), list(is_flat = TRUE), list(n = 6),
    list(scale = 1e-4), list(scale = 1e4), list(origin = c(5e5, 4e6, 100))
  )
  usual <- list(K = lens, distance = 8, is_flat = FALSE, n = 100, scale = 1, origin = numeric(3))
  for (case in lapply(cases, modifyList, x = usual)) {
    camera <- random_camera(case$distance, case$K)
    points <- matrix(runif(3 * case$n, -2, 2), case$n)
    if (case$is_flat) points[, 3] <- 0
    pixels <- pixels_seen(camera, points)
    wrong <- seq_len(case$n) > 40
    pixels[wrong, ] <- pixels[wrong, ] + sample(c(-200:-5, 5:200), 2 * sum(wrong), replace = TRUE)
    camera$centre <- case$scale * camera$centre + case$origin
    pose <- gpu_pose(pixels, t(case$scale * t(points) + case$origin), case$K)
    expect_pose(pose, camera, 1e-4, 1e-5 * case$scale * case$distance)
    expect_identical(pose$inlier, !wrong)
    expect_close(crossprod(pose$R), diag(3), 1e-7)
  }
})

test_on_devices("one noisy inlier in ten is enough, and a point behind the camera is none", {
  camera <- random_camera()
  points <- matrix(runif(1800, -2, 2), 600)
  pixels <- pixels_seen(camera, points) + rnorm(1200, sd = 0.3)
  pixels[-(1:61), ] <- runif(2 * 539, 1, 480)
  points[61, ] <- 2 * camera$centre - points[61, ]
  pose <- gpu_pose(pixels, points, lens)
  expect_pose(pose, camera, 0.15, 0.02)
  expect_identical(pose$inlier[1:61], 1:61 <= 60)
  expect_close(pose$error[1:60], sqrt(rowSums((pixels_seen(pose, points) - pixels)^2))[1:60], 1e-7)
  expect_identical(gpu_pose(pixels, points, lens, maxit = 70)$samples, 70)
})

test_on_devices("matches that determine no pose give none", {
  camera <- random_camera()
  points <- matrix(runif(900, -2, 2), 300)
  line <- outer(runif(300, -2, 2), c(1, 0.5, 0.2))
  thrice <- points[rep(1:3, 100), ]
  cases <- c(
    lapply(c(0, 1, 3, 5, 10, 30, 300), function(n) {
      list(matrix(runif(2 * n, 1, 480), n, 2), points[seq_len(n), , drop = FALSE])
    }),
    list(
      list(pixels_seen(camera, line), line), list(pixels_seen(camera, thrice), thrice),
      list(matrix(rnorm(600, 200, 3), 300), points), list(matrix(5, 300, 2), points),
      list(pixels_seen(camera, points), 0 * points)
    )
  )
  for (case in cases) {
    pose <- gpu_pose(case[[1]], case[[2]], lens, maxit = 2000)
    expect_false(pose$found || any(pose$inlier))
    expect_true(all(is.na(c(pose$R, pose$centre))))
  }
  expect_output(print(pose), "No pose")
  expect_refused(plot(pose), "no pose")
})

test_on_devices("untidy matches give the same pose, and bad ones are refused by name", {
  points <- matrix(runif(150, -2, 2), 50)
  pixels <- round(pixels_seen(random_camera(), points))
  table <- data.frame(Z = points[, 3], x = as.integer(pixels[, 1]), X = points[, 1])
  table <- cbind(table, y = pixels[, 2], Y = points[, 2])
  pose <- gpu_pose(pixels, points, lens)
  expect_equal(gpu_pose(table, table, as.data.frame(2 * lens)), pose)
  expect_equal(gpu_pose(gpu_array(pixels), gpu_array(points), lens), pose)
  expect_output(print(pose), "50 inliers of 50")
  withr::local_pdf(NULL)
  expect_invisible(plot(pose))

  expect_refused(gpu_pose(points, pixels, lens), "`pixels` has 3 columns")
  expect_refused(gpu_pose(pixels[-1, ], points, lens), "50 rows")
  expect_refused(gpu_pose(pixels, replace(points, 52, Inf), lens), "Inf in row 2, column 2")
  expect_refused(gpu_pose(pixels, points, t(lens)), "upper triangular")
  expect_refused(gpu_pose(pixels, points, diag(4)), "3 by 3")
})

test_on_devices("the fountain's matches give each pose within 0.05 degrees and 10 mm", {
  matches <- read.csv(outside_data("vision", "pose", "matches.csv"))
  cameras <- fountain_cameras(outside_data("vision", "pose", "cameras.csv"), origin = 0)
  for (rows in split(matches, matches$image)) {
    camera <- cameras[[rows$image[1] + 1]]
    expect_pose(gpu_pose(rows, rows, camera$K), camera, 0.05, 0.01)
  }
})
