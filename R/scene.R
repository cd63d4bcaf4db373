#' Find where a photograph was taken
#'
#' `gpu_scene()` builds a searchable model of a place: points in space, with descriptors of how they
#' look. `predict()` finds the camera of a new image in it, or says that it is not `found`. The
#' method follows Irschara, Zach, Frahm and Bischof (2009), "From structure-from-motion point clouds
#' to fast location recognition".
#'
#' Each image's SIFT keypoints are matched to those of the six nearest cameras that face its way.
#' Chains of matches that agree with the cameras are triangulated. You may give `points` and
#' `descriptors` of your own instead, or as well.
#'
#' Mean shift then merges the descriptors of each point. The sets of points that the cameras see,
#' and that synthetic cameras around them would see, are thinned by greedy set cover, and indexed by
#' a [gpu_vocabulary_tree()]. Points without a `view` are divided into regions instead.
#'
#' `predict()` retrieves the views that are most like the image. It matches the image to the points
#' of the best and of those that overlap it, and calls on the search of [gpu_pose()]. If that fails,
#' it goes on to the others. A pose needs inliers in at least 12 separate places of the image, and
#' is refused if the image's mirror image has more.
#'
#' @inheritParams gpu_pose
#' @param images `NULL`, or a list of two or more images, as [show_image()] takes them. Any of them
#'   may be keypoints instead, as for [gpu_match()].
#' @param cameras A list with a `list(K, R, centre)` for each image: see [gpu_pose()]. Pixel
#'   `[i, j]` is at `x = j` and `y = i`, so add 1 to a `cx` and `cy` that count from 0. Without
#'   `images`, it is `NULL` or the cameras that `view` numbers.
#' @param points `NULL`, or a numeric matrix or data frame of `X`, `Y` and `Z`.
#' @param descriptors With `points`, a numeric matrix with a row for each sighting of a point. They
#'   are compared by Euclidean distance, and must be of the same kind and scale as the queries'.
#' @param point Whole numbers: each descriptor's row of `points`. `NULL` is one for each, in order.
#' @param view `NULL`, or a vector that names the image in which each descriptor was seen.
#' @param bandwidth The standard deviation for mean shift: a number, with 0 to keep all descriptors.
#'   `NULL` is 0.3 of the median distance between descriptors.
#' @param ratio A number up to 1, for the ratio test of [gpu_match()].
#' @param threshold A positive number of pixels: the largest error of a sighting that is
#'   triangulated, or of a pose's inlier.
#' @param object,x A result of `gpu_scene()`.
#' @param image An image, or its keypoints.
#' @param views A whole number: how many views to retrieve.
#' @param poses `NULL`, a result of `predict()` or a list of them, to draw in red among the scene's
#'   points and cameras.
#' @return A list of class `gpu_scene`: `points`; `descriptors`, a *column* each, and the `point` of
#'   each; the number of `sightings` that they replace, and the `bandwidth`; `cameras`; `views`, a
#'   data frame of each one's `kind`, number of `points`, centre and `radius`; `members`, the
#'   descriptors of each view; the `tree` and its `index`; and the keypoints' `method`.
#'
#'   `predict()` gives what [gpu_pose()] gives, and `pairs`: each match's `keypoint` and `point`.
#' @seealso [gpu_keypoints()], [gpu_pose()]
#' @examples
#' set.seed(1)
#' K <- rbind(c(700, 0, 320), c(0, 700, 240), c(0, 0, 1))
#' points <- matrix(runif(900, -2, 2), 300)
#' looks <- matrix(rnorm(300 * 16), 300)
#' camera_at <- function(x) list(K = K, R = diag(3), centre = c(x, 0, -8))
#' keypoints_of <- function(camera) {
#'   seen <- t(K %*% (t(points) - camera$centre))
#'   list(points = seen[, 1:2] / seen[, 3], descriptors = looks + rnorm(300 * 16, sd = 0.1))
#' }
#'
#' cameras <- lapply(c(-2, 0, 2), camera_at)
#' scene <- gpu_scene(lapply(cameras, keypoints_of), cameras)
#' scene
#' pose <- predict(scene, keypoints_of(camera_at(0.7)), K)
#' pose
#' plot(scene, pose)
#' @export
gpu_scene <- function(images = NULL, cameras = NULL, points = NULL, descriptors = NULL,
                      point = NULL, view = NULL, bandwidth = NULL, ratio = 0.8, threshold = 1) {
  if (!is.null(bandwidth)) bandwidth <- check_number(bandwidth, min = 0)
  ratio <- check_number(ratio, above = 0, max = 1)
  threshold <- check_number(threshold, above = 0)
  cameras <- check_cameras(cameras)
  is_given <- !all(vapply(list(points, descriptors, point, view), is.null, NA))
  if (is.null(images) && !is_given) {
    abort("Give `images` and `cameras`, or `points` and `descriptors`.")
  }
  given <- if (is_given) {
    read_sightings(points, descriptors, point, view, if (is.null(images)) length(cameras) else 0)
  }
  found <- if (!is.null(images)) sightings_in_images(images, cameras, ratio, threshold)
  sightings <- join_sightings(found, given, length(cameras))
  seen <- length(unique(sightings$point))
  if (seen < least_scene_inliers) {
    abort(
      "The scene has ", count_of(seen, "point"), ", and a pose needs ", least_scene_inliers, ".",
      if (!is.null(images)) " Check that the images overlap, and that `cameras` are theirs."
    )
  }
  bandwidth <- bandwidth %||% descriptor_bandwidth((found %||% given)$descriptors)
  index_scene(sightings, cameras, bandwidth, found$method)
}

least_scene_inliers <- 12

index_scene <- function(sightings, cameras, bandwidth, method) {
  points <- sightings$points
  colnames(points) <- c("X", "Y", "Z")
  modes <- compress_descriptors(sightings$descriptors, sightings$point, bandwidth)
  views <- choose_views(sightings, cameras)
  by_point <- order(modes$point)
  count <- tabulate(modes$point, nrow(points))
  start <- cumsum(count) - count + 1L
  members <- lapply(views$members, function(rows) by_point[sequence(count[rows], start[rows])])

  tree <- grow_vocabulary(modes$descriptors)
  leaf <- find_leaves(tree, modes$descriptors, "descriptors")[unlist(members)]
  index <- document_index(leaf_level(tree), leaf, rep(seq_along(members), lengths(members)))
  new_model(list(
    points = points, descriptors = t(modes$descriptors), point = modes$point,
    sightings = length(sightings$point), bandwidth = bandwidth, cameras = cameras,
    views = view_table(views, points), members = members, tree = tree, index = index,
    method = method
  ), "gpu_scene")
}

check_cameras <- function(cameras) {
  if (!is.null(cameras) && (!is.list(cameras) || is.data.frame(cameras))) {
    refuse(cameras, "cameras", "a list with a `list(K, R, centre)` for each camera")
  }
  lapply(seq_along(cameras), function(i) read_camera(cameras[[i]], paste0("cameras[[", i, "]]")))
}

# The keypoints that `x` is, or those of the image that it is, whose descriptors stay on the device.
scene_keypoints <- function(x, arg) {
  if (!is.list(x) || is.data.frame(x)) x <- device_keypoints(image_pixels(x, arg), "sift")
  x <- read_keypoints(x, arg)
  if (identical(x$method, "csdd")) abort("`", arg, "` has \"csdd\" keypoints: a scene takes SIFT.")
  if (!is.null(dimnames(x$descriptors))) dimnames(x$descriptors) <- NULL
  x
}

sightings_in_images <- function(images, cameras, ratio, threshold) {
  if (!is.list(images) || is.object(images) || length(images) < 2) {
    refuse(images, "images", "a list of two or more images")
  }
  if (length(cameras) != length(images)) {
    abort("There are ", length(images), " `images`, and ", length(cameras), " `cameras`.")
  }
  labels <- paste0("images[[", seq_along(images), "]]")
  keypoints <- lapply(seq_along(images), function(i) {
    found <- scene_keypoints(images[[i]], labels[i])
    replace(found, "descriptors", list(as_plain(found$descriptors)))
  })
  for (i in seq_along(images)) {
    check_comparable(keypoints[[1]], keypoints[[i]], paste0("`", labels[c(1, i)], "`"))
  }
  c(triangulate_keypoints(keypoints, cameras, ratio, threshold), method = keypoints[[1]]$method)
}

# The user's own points. With `cameras` of them, `view` numbers those.
read_sightings <- function(points, descriptors, point, view, cameras) {
  points <- read_coordinates(points, c("X", "Y", "Z"), "points")
  descriptors <- as_plain(as_data_matrix(descriptors, "descriptors"))
  check_finite(descriptors, "descriptors")
  if (!is.null(dimnames(descriptors))) dimnames(descriptors) <- NULL
  count <- nrow(descriptors)
  if (is.null(point) && count != nrow(points)) {
    abort("`descriptors` has ", count, " rows, and `points` has ", nrow(points), ". Give `point`.")
  }
  numbers <- function(x, most, arg) {
    x <- as_plain(x)
    if (!is.numeric(x) || length(x) != count || !isTRUE(all(x >= 1 & x <= most & x %% 1 == 0))) {
      refuse(x, arg, paste("a whole number from 1 to", most, "for each row of `descriptors`"))
    }
    as.integer(x)
  }
  if (cameras > 0) {
    view <- numbers(view, cameras, "view")
  } else if (!is.null(view)) {
    if (!is.atomic(view) || length(view) != count) {
      refuse(view, "view", "a vector with a value for each row of `descriptors`")
    }
    view <- as.vector(view)
    view <- match(view, unique(view), incomparables = NA)
  }
  list(
    points = points, descriptors = descriptors, view = view %||% rep(NA_integer_, count),
    point = numbers(point %||% seq_len(count), nrow(points), "point")
  )
}

join_sightings <- function(found, given, cameras) {
  if (is.null(found) || is.null(given)) {
    return(found %||% given)
  }
  check_comparable(found, given, c("`images`", "`points`"))
  list(
    points = rbind(found$points, given$points), view = c(found$view, given$view + cameras),
    point = c(found$point, given$point + nrow(found$points)),
    descriptors = rbind(found$descriptors, given$descriptors)
  )
}
