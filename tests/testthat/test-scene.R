arc_cameras <- function(angles = c(-40, -20, 0, 20, 40)) {
  lapply(angles / 180, function(a) camera_facing(7 * c(sinpi(a), 0.05, -cospi(a))))
}

test_on_devices("tracks are triangulated where the points are, and new views are found", {
  place <- random_place(300)
  cameras <- arc_cameras()
  scene <- gpu_scene(lapply(cameras, keypoints_seen, place = place), cameras)
  near <- gpu_knn(place$points, scene$points)
  expect_gt(length(unique(near$index)), 290)
  expect_identical(anyDuplicated(near$index), 0L)
  expect_lt(max(near$distance), 0.03)
  expect_identical(ncol(scene$descriptors), nrow(scene$points))

  camera <- camera_facing(c(1, -1, -5), calibration = lens * c(0.7, 0.7, 1))
  query <- keypoints_seen(place, camera)
  pose <- predict(scene, query, camera$K)
  expect_pose(pose, camera, 0.05, 0.005)
  expect_identical(pose$pixels, query$points[pose$pairs[, "keypoint"], ])
  expect_identical(pose$points, unname(scene$points[pose$pairs[, "point"], ]))
  expect_output(print(scene), "and 5 cameras")
  withr::local_pdf(NULL)
  expect_invisible(plot(scene, pose, main = "From above"))
  expect_refused(plot(scene, camera), "`poses`")
})

test_that("a track loses a wrong sighting, and is dropped if behind or too far", {
  cameras <- arc_cameras()
  points <- rbind(c(1, 1, 0), c(0, 0, 5000), c(0, 0, -30), c(-1, 0.5, 1))
  pixels <- do.call(rbind, lapply(cameras, pixels_seen, points))
  pixels[8, ] <- pixels[8, ] + 30
  found <- cudastat:::triangulate_tracks(pixels, rep(1:5, each = 4), rep(1:4, 5), cameras, 1)
  expect_close(found$points, points[c(1, 4), ], 1e-8)
  expect_identical(found$kept, c(1L, 4L, 5L, 9L, 12L, 13L, 16L, 17L, 20L))
})

test_on_devices("each point's descriptors become the modes that gpu_meanshift() finds", {
  sizes <- c(1, 2, 2, 3, 5, 9, 30, 70)
  point <- sample(rep(seq_along(sizes), sizes))
  x <- matrix(rnorm(length(point) * 4, sd = 0.3), ncol = 4) + 4 * rbinom(length(point), 2, 0.3)
  found <- cudastat:::compress_descriptors(x, point, 1)
  for (i in seq_along(sizes)) {
    own <- x[point == i, , drop = FALSE]
    expected <- if (sizes[i] == 1) own else unname(gpu_meanshift(own, 1)$modes)
    in_order <- function(modes) modes[order(modes[, 1]), , drop = FALSE]
    modes <- found$descriptors[found$point == i, , drop = FALSE]
    expect_lt(max(abs(in_order(modes) - in_order(expected))), 0.01)
  }
  expect_identical(cudastat:::compress_descriptors(x, point, 0)$descriptors, x)
})

test_that("set cover takes the largest gain in turn, and leaves what adds almost nothing", {
  sets <- list(1:60, 1:100, 50:149, 101:180, c(1:99, 181), integer())
  expect_identical(cudastat:::greedy_cover(sets, 181), c(2L, 4L))
})

test_on_devices("a synthetic view replaces real ones that each see a part of a wall", {
  place <- random_place(400)
  place$points <- place$points %*% diag(c(1, 0.5, 0.05))
  cameras <- lapply(c(-0.5, 0, 0.5), function(x) camera_facing(c(x, 0, -3.7), c(x, 0, 0)))
  seen <- lapply(cameras, function(camera) {
    which(abs(pixels_seen(camera, place$points)[, 1] - 320) < 320)
  })
  scene <- gpu_scene(
    cameras = cameras, points = place$points, descriptors = place$descriptors[unlist(seen), ],
    point = unlist(seen), view = rep(1:3, lengths(seen))
  )
  expect_identical(scene$views$kind, "synthetic")
  expect_gt(scene$views$points, max(lengths(seen)))
})

test_on_devices("among many places the right one is retrieved, and a new one gets no pose", {
  places <- lapply(1:20, function(i) random_place(400, c(20 * i, 0, 0)))
  points <- do.call(rbind, lapply(places, `[[`, "points"))
  descriptors <- do.call(rbind, lapply(places, `[[`, "descriptors"))
  for (view in list(NULL, rep(paste("view", 1:20), each = 400))) {
    scene <- gpu_scene(points = points, descriptors = descriptors, view = view)
    expect_identical(unique(scene$views$kind), if (is.null(view)) "region" else "real")
    for (i in c(1, 7, 20)) {
      camera <- camera_facing(c(20 * i + 2, 1, -6), c(20 * i, 0, 0))
      pose <- predict(scene, keypoints_seen(places[[i]], camera), lens, views = 1)
      expect_pose(pose, camera, 0.05, 0.005)
    }
    # The second has the looks of a known place, in another shape.
    others <- list(random_place(400), replace(places[[1]], "points", random_place(400)["points"]))
    for (other in others) {
      expect_false(predict(scene, keypoints_seen(other, arc_cameras()[[2]]), lens)$found)
    }
  }
})

test_on_devices("points of other places change no pose, and descriptors may be whole numbers", {
  place <- random_place(200)
  cameras <- arc_cameras(c(-20, 0, 20))
  whole <- function(x) {
    x$descriptors <- matrix(as.integer(128 + 25 * x$descriptors), nrow(x$descriptors))
    x
  }
  views <- lapply(cameras, function(camera) whole(keypoints_seen(place, camera)))
  others <- whole(random_place(10000, c(50, 0, 0)))
  camera <- camera_facing(c(1, 1, -6))
  query <- whole(keypoints_seen(place, camera))
  alone <- predict(gpu_scene(views, cameras), query, lens)
  expect_pose(alone, camera, 0.05, 0.005)
  among <- predict(gpu_scene(views, cameras, others$points, others$descriptors), query, lens)
  expect_equal(among, alone)
})

test_on_devices("mirrored keypoints are those of the mirrored image", {
  image <- as.matrix(gpu_blur(matrix(rnorm(65 * 81), 65), 2))
  mirrored <- cudastat:::mirrored_sift(gpu_keypoints(image), 41)
  flipped <- gpu_keypoints(image[, 81:1])
  near <- gpu_knn(flipped$descriptors, mirrored$descriptors)
  expect_lt(median(near$distance), 0.1)
  expect_lt(median(abs(flipped$points$x[near$index] - mirrored$points$x)), 0.1)
})

test_on_devices("a saved scene answers the same, and bad input is refused by name", {
  place <- random_place(60)
  cameras <- arc_cameras(c(-10, 10))
  views <- lapply(cameras, keypoints_seen, place = place)
  scene <- gpu_scene(views, lapply(cameras, unname))
  expect_damage_noticed(scene, views[[1]], setdiff(names(scene), "cameras"), K = lens)

  expect_refused(predict(scene, views[[1]]), "`K`")
  expect_refused(predict(scene, views[[1]], lens, nonsense = 1), "nonsense")
  expect_refused(predict(scene, volcano, lens), "128 columns")
  expect_refused(predict(scene, c(views[[1]], method = "csdd"), lens), "takes SIFT")
  expect_refused(gpu_scene(), "Give `images`")
  expect_refused(gpu_scene(views, cameras[1]), "2 `images`, and 1 `cameras`")
  expect_refused(gpu_scene(views, cameras[c(1, 1)]), "0 points")
  expect_refused(gpu_scene(list(matrix(0, 40, 40), matrix(0, 40, 40)), cameras), "0 points")
  own <- function(...) gpu_scene(points = place$points, ...)
  expect_refused(own(descriptors = place$descriptors[-1, ]), "Give `point`")
  expect_refused(own(descriptors = place$descriptors, point = 2:61), "from 1 to 60")
  expect_refused(own(descriptors = place$descriptors, cameras = cameras), "`view`")
  cameras[[2]]$R <- -cameras[[2]]$R
  expect_refused(gpu_scene(views, cameras), "`cameras[[2]]$R` is not a rotation")
})

test_on_devices("the fountain's odd views are found from its even ones, and nothing else is", {
  skip_if_not_installed("jpeg")
  skip_if_not_installed("png")
  skip_if_sanitized()
  cameras <- fountain_cameras(outside_data("vision", "pose", "cameras.csv"))
  images <- lapply(sprintf("fountain-%02d.jpg", 0:10), function(name) {
    jpeg::readJPEG(outside_data("vision", "pose", name))
  })
  even <- seq(1, 11, 2)
  scene <- gpu_scene(images[even], cameras[even])
  expect_lte(ncol(scene$descriptors), scene$sightings / 2)
  for (i in seq(2, 10, 2)) {
    expect_pose(predict(scene, images[[i]], cameras[[i]]$K), cameras[[i]], 0.05, 0.01)
  }
  others <- list(
    matrix(0.5, 512, 768), png::readPNG(outside_data("vision", "features", "graf-1.png")),
    images[[6]][, 768:1]
  )
  for (image in others) expect_false(predict(scene, image, cameras[[1]]$K)$found)
})
