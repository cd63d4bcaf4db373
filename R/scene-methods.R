#' @rdname gpu_scene
#' @export
predict.gpu_scene <- function(object, image, K, views = 8, ratio = 0.8, threshold = 2,
                              confidence = 0.9999, maxit = 1e4, ...) {
  check_dots_empty(...)
  check_scene(object)
  if (missing(image) || missing(K)) abort("Give an `image` and its calibration matrix `K`.")
  calibration <- check_intrinsics(K, "K")
  views <- check_count(views)
  ratio <- check_number(ratio, above = 0, max = 1)
  settings <- c(ransac_settings(threshold, confidence, maxit), least = least_scene_inliers)
  query <- scene_keypoints(image, "image")
  kind <- list(method = object$method, descriptors = matrix(0, 0, nrow(object$descriptors)))
  check_comparable(query, kind, c("`image`", "the scene"))

  locate <- function(query) locate_keypoints(object, query, calibration, views, ratio, settings)
  pose <- locate(query)
  # Buildings are often symmetric, so that their mirror image has a weak pose of its own.
  is_weak <- pose$found && mean(pose$inlier) < 0.5
  is_sift <- identical(query$method, "sift") && ncol(query$descriptors) == 128
  if (is_weak && is_sift &&
    sum(locate(mirrored_sift(query, calibration[1, 3]))$inlier) > sum(pose$inlier)) {
    refusal <- no_consensus(length(pose$inlier), pose$samples)
    pose[names(refusal)] <- refusal
    pose$R[] <- pose$centre[] <- NA_real_
  }
  pose
}

# The keypoints of the image with left and right exchanged about the column `middle`. A descriptor
# has 8 directions, in 4 cells across the keypoint's direction, in 4 along it.
mirrored_sift <- function(keypoints, middle) {
  keypoints$points[, 1] <- 2 * middle - keypoints$points[, 1]
  columns <- c(array(1:128, c(8, 4, 4))[c(1, 8:2), 4:1, ])
  keypoints$descriptors <- keypoints$descriptors[, columns, drop = FALSE]
  keypoints
}

locate_keypoints <- function(object, query, calibration, views, ratio, settings) {
  left <- integer()
  if (nrow(query$points) >= least_scene_inliers) {
    query$descriptors <- gpu_array(query$descriptors, "double")
    leaf <- find_leaves(object$tree, query$descriptors, "image")
    left <- utils::head(rank_documents(leaf_level(object$tree, object$index), leaf)$document, views)
  }
  repeat {
    is_near <- overlaps_first(object$views, left)
    pose <- pose_in_views(object, left[is_near], query, calibration, ratio, settings)
    left <- left[!is_near]
    if (pose$found || length(left) == 0) {
      return(pose)
    }
  }
}

# Whether the ball of each of these views meets that of the first.
overlaps_first <- function(views, rows) {
  apart <- function(values) (values[rows] - values[rows[1]])^2
  reach <- views$radius[rows] + views$radius[rows[1]]
  sqrt(apart(views$X) + apart(views$Y) + apart(views$Z)) <= reach
}

pose_in_views <- function(scene, views, query, calibration, ratio, settings) {
  columns <- sort.int(unique(c(integer(), unlist(scene$members[views]))), method = "radix")
  owner <- scene$point[columns]
  # Sending all of a small scene is quicker than picking from it on the host.
  stored <- scene$descriptors
  if (4 * length(columns) > ncol(stored)) stored <- gpu_array(stored)
  descriptors <- t(matrix_part(stored, run_axis(nrow(stored)), index_axis(columns, ncol(stored))))
  check_field_fits("descriptors", !anyNA(descriptors))
  check_field_fits("point", isTRUE(all(owner >= 1 & owner <= nrow(scene$points))))
  near <- ratio_matches(query$descriptors, descriptors, ratio, owner = owner)
  points <- unname(take_rows(scene$points, owner[near$b]))
  check_field_fits("points", !anyNA(points))
  pose <- fit_pose(take_rows(query$points, near$a), points, calibration, settings)
  pose$pairs <- cbind(keypoint = near$a, point = owner[near$b])
  pose
}

# Only sizes are checked here, since a query must not read the whole scene.
check_scene <- function(object) {
  check_model(object, c(
    "points", "descriptors", "point", "cameras", "views", "members", "tree", "index", "method"
  ), "object")
  check_tree(object$tree, "object$tree")
  check_field_fits("points", identical(ncol(object$points), 3L))
  check_field_fits("point", identical(length(object$point), ncol(object$descriptors)))
  check_field_fits("views", identical(nrow(object$views), length(object$index$documents)))
  check_field_fits("members", length(object$members) == nrow(object$views))
  object
}

#' @rdname gpu_scene
#' @export
print.gpu_scene <- function(x, ...) {
  check_print_dots(...)
  check_scene(x)
  kinds <- table(x$views$kind)
  cat(
    "Scene of ", count_of(nrow(x$points), "point"),
    if (length(x$cameras)) paste(" and", count_of(length(x$cameras), "camera")), "\n",
    count_of(length(x$point), "descriptor"), ", from ", count_of(x$sightings, "sighting"), "\n",
    count_of(nrow(x$views), "view"), " (", toString(paste(kinds, names(kinds))), "), indexed by ",
    count_of(leaf_level(x$tree)$branching, "word"), "\n",
    sep = ""
  )
  invisible(x)
}

#' @rdname gpu_scene
#' @export
plot.gpu_scene <- function(x, poses = NULL, ...) {
  check_scene(x)
  if (inherits(poses, "gpu_pose")) poses <- list(poses)
  if (!is.null(poses) && !(is.list(poses) && all(vapply(poses, inherits, NA, "gpu_pose")))) {
    refuse(poses, "poses", "a result of `predict()`, or a list of them")
  }
  poses <- Filter(function(pose) pose$found, poses)
  colours <- rep(c("#2297E6", "#DF536B"), c(length(x$cameras), length(poses)))
  plot_cameras(x$points, c(x$cameras, poses), colours, ...)
  invisible(x)
}
