# Matching, poses and scenes. The photographs are rendered, so that their cameras are known exactly.
# Arguments pick cases: quick, shapes, million, and fountain, which needs CUDASTAT_TEST_DATA and the
# package jpeg.
#   CUDASTAT_DEVICE=cuda Rscript bench/locations.R quick
source("bench/common.R")
source("tests/testthat/helper-geometry.R")
set.seed(1)

check_pose <- function(pose, camera, degrees = 0.05, distance = 0.01) {
  errors <- pose_errors(pose, camera)
  stopifnot(pose$found, errors < c(degrees, distance))
  sprintf("%d inliers; off by %.3f degrees, %.1f mm", sum(pose$inlier), errors[1], 1000 * errors[2])
}

# A 768 by 512 photograph of two walls at z = -|x| / 2, papered with `texture`.
photograph <- function(camera, texture) {
  pixels <- cbind(rep(1:768, each = 512), 1:512, 1)
  rays <- pixels %*% t(solve(camera$K)) %*% camera$R
  to_wall <- function(normal) -sum(normal * camera$centre) / drop(rays %*% normal)
  depth <- pmin(to_wall(c(0.5, 0, 1)), to_wall(c(-0.5, 0, 1)))
  at <- t(camera$centre[2:1] + t(rays[, 2:1] * depth)) * 80 + 600
  at <- pmin(pmax(at, 1), 1199)
  corner <- floor(at[, 1]) + 1200 * (floor(at[, 2]) - 1)
  blend <- function(a, b, share) a + (b - a) * share
  down <- function(i) blend(texture[i], texture[i + 1], at[, 1] %% 1)
  matrix(blend(down(corner), down(corner + 1200), at[, 2] %% 1), 512)
}

# A million points in a thousand other places. Each quarter of a descriptor is that of a random row
# of `looks`, so that they spread over the same words as real ones.
other_places <- function(looks) {
  descriptors <- matrix(0, 1e6, 128)
  for (columns in split(1:128, rep(1:4, each = 32))) {
    descriptors[, columns] <- looks[sample(nrow(looks), 1e6, replace = TRUE), columns]
  }
  place <- rep(1:1000, each = 1000)
  points <- cbind(100 + 30 * (place %% 32), 30 * (place %/% 32), 0) + runif(3e6, -5, 5)
  list(points = points, descriptors = descriptors)
}

time_scene <- function(name, images, cameras, queries, truths, with_million) {
  keypoints <- lapply(images, gpu_keypoints)
  seconds <- gpu_time(scene <- gpu_scene(keypoints, cameras))
  print(scene)
  report(paste0(name, ": scene from keypoints, first call"), seconds)
  locate <- function(scene, i) predict(scene, queries[[i]], truths[[i]]$K)
  for (i in seq_along(queries)) {
    seconds <- median_time(pose <- locate(scene, i))
    note <- check_pose(pose, truths[[i]])
    report_limit(paste0(name, ": image to pose, 768 x 512"), seconds, 0.02, note)
  }
  seconds <- median_time(found <- gpu_keypoints(queries[[i]]))
  report(sprintf("  its %d keypoints", nrow(found$points)), seconds)
  report("  keypoints to pose", median_time(predict(scene, found, pose$K)))
  report("    matches to pose", median_time(gpu_pose(pose$pixels, pose$points, pose$K)))
  if (!with_million) {
    return(invisible())
  }
  others <- other_places(do.call(rbind, lapply(keypoints, `[[`, "descriptors")))
  building <- gpu_time(large <- gpu_scene(keypoints, cameras, others$points, others$descriptors))
  rm(others)
  print(large)
  report(paste0(name, ": scene with a million more points"), building)
  for (i in seq_along(queries)) {
    twice <- 2 * median_time(alone <- locate(scene, i))
    seconds <- median_time(pose <- locate(large, i))
    apart <- pose_errors(pose, alone)
    stopifnot(apart < c(0.005, 0.001))
    report(
      paste0(name, ": image to pose, a million more"), seconds, "twice the time without", twice, 1,
      sprintf("%s; moved by %.2f mm", check_pose(pose, truths[[i]]), 1000 * apart[2])
    )
  }
}

if (wanted("quick") || wanted("million")) {
  noise <- function(sigma) sigma * as.matrix(gpu_blur(matrix(rnorm(1200^2), 1200), sigma))
  texture <- noise(2.5) + noise(8)
  wide <- rbind(c(690, 0, 384), c(0, 690, 256), c(0, 0, 1))
  camera_at <- function(x, y = 0) camera_facing(c(x, y, -8), calibration = wide)
  cameras <- lapply(c(-2, 0, 2), camera_at)
  truth <- camera_at(0.8, 0.5)
  images <- lapply(cameras, photograph, texture)
  queries <- list(photograph(truth, texture))
  time_scene("walls", images, cameras, queries, list(truth), wanted("million"))
}

if ("fountain" %in% picked) {
  cameras <- fountain_cameras(data_file("vision", "pose", "cameras.csv"))
  images <- lapply(sprintf("fountain-%02d.jpg", 0:10), function(name) {
    jpeg::readJPEG(data_file("vision", "pose", name))
  })
  even <- seq(1, 11, 2)
  time_scene("fountain", images[even], cameras[even], images[-even], cameras[-even], TRUE)
}

if (wanted("shapes")) {
  camera <- camera_facing(c(1, 1, -8))
  for (case in list(c(200, 0.6), c(1500, 0.6), c(1500, 0.1), c(50000, 0.3))) {
    points <- random_place(case[1])$points
    pixels <- pixels_seen(camera, points) + rnorm(2 * case[1], sd = 0.3)
    wrong <- seq_len(case[1]) > case[1] * case[2]
    pixels[wrong, ] <- runif(2 * sum(wrong), 1, 480)
    seconds <- median_time(pose <- gpu_pose(pixels, points, lens), 3)
    label <- sprintf("pose, %d matches, %.0f%% inliers", case[1], 100 * case[2])
    report(label, seconds, note = check_pose(pose, camera, 0.1, 0.02))
  }
  truth <- rbind(c(0.9, 0.25, 20), c(-0.15, 1.05, 40), c(4e-4, -1e-4, 1))
  for (case in list(list(1000, 128, "sift"), list(8000, 128, "sift"), list(1000, 768, "csdd"))) {
    n <- case[[1]]
    a <- list(points = matrix(runif(2 * n, 1, 500), n), method = case[[3]])
    a$descriptors <- matrix(runif(n * case[[2]]), n)
    b <- replace(a, "points", list(mapped_by(truth, a$points) + rnorm(2 * n, sd = 0.3)))
    b$points[seq_len(n / 2), ] <- runif(n, 1, 500)
    seconds <- median_time(found <- gpu_match(a, b), 3)
    stopifnot(corner_error(found$transform, truth, 500, 500) < 0.5)
    report(sprintf("homography, %d %s keypoints", n, case[[3]]), seconds)
  }
}
