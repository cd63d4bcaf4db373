#' A camera's pose from points and their pixels
#'
#' Finds where a calibrated camera stands and how it is turned, from pixels matched to points in
#' space, of which many may be wrong. A point `X` is seen at the pixel `(x, y)` for which
#' `c(x, y, 1)` is a positive multiple of `K %*% R %*% (X - centre)`. The lens has no distortion.
#'
#' The search is that of [gpu_match()], with the poses through three matches as its candidates. A
#' pose is `found` only if matches made at random would seldom have so many inliers, and these do
#' not lie along one line. It takes five or six matches that are well apart.
#'
#' @inheritParams gpu_match
#' @param pixels A numeric matrix or data frame with a row for each match: two columns, or any
#'   number that include `x` and `y`.
#' @param points The same for the points: three columns, or any that include `X`, `Y` and `Z`.
#' @param K The 3 by 3 calibration matrix, `rbind(c(fx, skew, cx), c(0, fy, cy), c(0, 0, 1))`. `cx`
#'   and `cy` count pixels as `pixels` does.
#' @param x A result of `gpu_pose()`. `plot()` shows the camera among its inliers.
#' @return A list of class `gpu_pose`: `found`; the rotation `R` and the `centre`, which are `NA`
#'   unless found; `inlier` and `error`, in pixels, for each match; `K`, `pixels` and `points`; and
#'   the number of `samples` drawn.
#' @seealso [gpu_match()], [gpu_scene()]
#' @examples
#' set.seed(1)
#' K <- rbind(c(700, 0, 320), c(0, 700, 240), c(0, 0, 1))
#' points <- matrix(runif(600, -2, 2), 200)
#' seen <- t(K %*% (t(points) - c(0.5, 0, -8)))
#' pixels <- seen[, 1:2] / seen[, 3] + rnorm(400, sd = 0.3)
#' pixels[1:120, ] <- runif(240, 1, 480)
#'
#' pose <- gpu_pose(pixels, points, K)
#' pose
#' plot(pose)
#' @export
gpu_pose <- function(pixels, points, K, threshold = 2, confidence = 0.9999, maxit = 1e5) {
  settings <- ransac_settings(threshold, confidence, maxit)
  pixels <- read_coordinates(pixels, c("x", "y"), "pixels")
  points <- read_coordinates(points, c("X", "Y", "Z"), "points")
  if (nrow(points) != nrow(pixels)) {
    abort("`points` has ", nrow(points), " rows, and `pixels` has ", nrow(pixels), ".")
  }
  fit_pose(pixels, points, check_intrinsics(K, "K"), settings)
}

fit_pose <- function(pixels, points, calibration, settings) {
  fit <- no_consensus(0, 0)
  if (nrow(points) > 0) {
    source <- normalised_points(points)
    fit <- ransac(pose_problem(source$rows, pixels, calibration), settings)
  }
  rotation <- matrix(NA_real_, 3, 3)
  centre <- rep(NA_real_, 3)
  if (fit$found) {
    pose <- backsolve(calibration, fit$map)
    rotation <- pose[, 1:3]
    centre <- source$centre - source$scale * drop(crossprod(rotation, pose[, 4]))
  }
  structure(class = "gpu_pose", list(
    found = fit$found, R = rotation, centre = centre, inlier = fit$inlier, error = fit$error,
    K = calibration, pixels = pixels, points = points, samples = fit$samples
  ))
}

read_three_by_three <- function(x, arg) {
  if (!identical(dim(x), c(3L, 3L))) refuse(x, arg, "a 3 by 3 matrix")
  x <- matrix(as.double(as_plain(as_data_matrix(x, arg))), 3)
  if (!all(is.finite(x))) check_finite(x, arg)
  x
}

check_intrinsics <- function(x, arg) {
  x <- read_three_by_three(x, arg)
  if (x[3, 3] != 0) x <- x / x[3, 3]
  if (any(abs(x[lower.tri(x)]) > 1e-9) || !all(diag(x) > 0)) {
    abort("`", arg, "` must be upper triangular, with positive focal lengths.")
  }
  x
}

# A list of `K`, `R` and `centre`, by name or in that order. A rotation that was rounded, as in a
# file, becomes the nearest exact one.
read_camera <- function(camera, arg) {
  fields <- c("K", "R", "centre")
  if (is.list(camera) && length(camera) == 3 && is.null(names(camera))) names(camera) <- fields
  if (!is.list(camera) || !all(fields %in% names(camera))) {
    refuse(camera, arg, "a list of `K`, `R` and `centre`")
  }
  rotation <- read_three_by_three(camera$R, paste0(arg, "$R"))
  if (max(abs(crossprod(rotation) - diag(3))) > 0.01 || det(rotation) < 0) {
    abort("`", arg, "$R` is not a rotation.")
  }
  centre <- as_plain(if (is.list(camera$centre)) unlist(camera$centre) else camera$centre)
  if (!is.numeric(centre) || length(centre) != 3 || !all(is.finite(centre))) {
    refuse(centre, paste0(arg, "$centre"), "three finite numbers")
  }
  parts <- svd(rotation)
  list(
    K = check_intrinsics(camera$K, paste0(arg, "$K")), R = tcrossprod(parts$u, parts$v),
    centre = as.vector(centre, "double")
  )
}

#' @rdname gpu_pose
#' @export
print.gpu_pose <- function(x, digits = 4, ...) {
  check_print_dots(...)
  digits <- check_digits(digits)
  if (x$found) {
    cat("The pose has ", describe_inliers(x, digits), "\n", sep = "")
    centre <- format(zapsmall(x$centre), digits = digits, trim = TRUE)
    cat("Centre: ", toString(centre), "\nR:\n", sep = "")
    print(round(x$R, digits))
  } else {
    cat("No pose found among ", count_of(length(x$inlier), "matched point"), "\n", sep = "")
  }
  invisible(x)
}

#' @rdname gpu_pose
#' @export
plot.gpu_pose <- function(x, ...) {
  if (!x$found) abort("There is no pose to draw.")
  plot_cameras(x$points[x$inlier, , drop = FALSE], list(x), "#DF536B", ...)
  invisible(x)
}

# Points and cameras from above: along the axis that is most nearly the cameras' vertical, and
# without cameras along Z. A camera is a wedge as wide as its view.
plot_cameras <- function(points, cameras, colours, ...) {
  down <- Reduce(`+`, lapply(cameras, function(camera) camera$R[2, ]), c(0, 0, -1e-9))
  vertical <- which.max(abs(down))
  axes <- list(2:3, c(3, 1), 1:2)[[vertical]]
  if (down[vertical] > 0) axes <- rev(axes)
  points <- points[spread_rows(nrow(points), 20000), axes, drop = FALSE]
  centres <- t(vapply(cameras, function(camera) camera$centre[axes], numeric(2)))
  # A few far points should not shrink the rest.
  frame <- rbind(apply(points, 2, quantile, c(0.01, 0.99)), centres)
  reach <- 0.05 * max(apply(frame, 2, function(v) diff(range(v))))
  labels <- c("X", "Y", "Z")[axes]
  plot_with(points, list(
    xlim = range(frame[, 1]) + c(-reach, reach), ylim = range(frame[, 2]) + c(-reach, reach),
    asp = 1, pch = 20, cex = 0.3, col = "grey40", xlab = labels[1], ylab = labels[2]
  ), ...)
  for (i in seq_along(cameras)) {
    camera <- cameras[[i]]
    half <- max(abs(camera$K[1, 3]) / camera$K[1, 1], 0.2)
    wedge <- rbind(0, c(-half, 0, 1), c(half, 0, 1)) %*% camera$R[, axes]
    graphics::polygon(reach * wedge + rep(centres[i, ], each = 3), border = colours[i], lwd = 2)
  }
  graphics::points(centres, col = colours, pch = 19, cex = 0.7)
}
