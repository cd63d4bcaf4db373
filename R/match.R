#' Match the keypoints of two images
#'
#' Pairs each keypoint of `a` with the one of `b` whose descriptor is nearest, if the next is
#' clearly farther (Lowe's ratio test). It then finds the homography or affine map that most pairs
#' agree with. Descriptors are compared by Euclidean distance, and centre-surround ones by the
#' Mallows distance.
#'
#' The search is RANSAC: maps through small samples of the pairs are scored in batches on the
#' device, and the best is refined on its inliers, with less weight for those that fit worse. The
#' samples come from a fixed sequence, so the result does not depend on the seed.
#'
#' A map is `found` only if pairs made at random would seldom have so many inliers, and these do not
#' lie along one line. That takes about two more pairs than the three or four that determine it.
#'
#' @param a,b Results of [gpu_keypoints()], or lists with `points`, a data frame or matrix of `x`
#'   and `y`, and `descriptors`, a numeric matrix with a row for each point.
#' @param model `"homography"`, `"affine"`, or `"none"` for the ratio test alone.
#' @param ratio A number up to 1: the nearest descriptor must be closer than this times the next.
#'   With 1, every keypoint of `a` is paired.
#' @param threshold A positive number of pixels: an inlier's error is less than this.
#' @param confidence A number below 1. The search stops once it has drawn a sample of inliers with
#'   this probability.
#' @param maxit A whole number: the most samples.
#' @param x A result of `gpu_match()`.
#' @param images `NULL`, or a list of the two images, to draw under the keypoints.
#' @param outliers `TRUE` to draw the pairs that are not inliers too.
#' @param digits A whole number of significant digits.
#' @param ... For `plot()`, graphical parameters.
#' @return A list of class `gpu_match`:
#'   * `pairs`, an integer matrix whose columns `a` and `b` number the keypoints; `distance`,
#'     between their descriptors; and `from` and `to`, their pixels.
#'   * `found`; and `transform`, the 3 by 3 matrix that takes `c(x, y, 1)` of `a` to a multiple of
#'     that of `b`. It is all `NA` if none was found or asked for.
#'   * `inlier`, a logical for each pair, all `TRUE` for `"none"`; and `error`, in pixels of `b`.
#'   * `model`, and the number of `samples` drawn.
#' @seealso [gpu_keypoints()], [gpu_pose()]
#' @examples
#' # The second view is turned and moved, and a third of its points are misplaced.
#' set.seed(1)
#' a <- list(points = matrix(runif(120, 1, 200), 60), descriptors = matrix(rnorm(60 * 16), 60))
#' b <- list(
#'   points = a$points %*% rbind(c(0.9, 0.2), c(-0.2, 0.9)) + 40,
#'   descriptors = a$descriptors + rnorm(60 * 16, sd = 0.2)
#' )
#' b$points[1:20, ] <- runif(40, 1, 200)
#' matched <- gpu_match(a, b, "affine")
#' matched
#' plot(matched, outliers = TRUE)
#' @export
gpu_match <- function(a, b, model = c("homography", "affine", "none"), ratio = 0.8, threshold = 3,
                      confidence = 0.9999, maxit = 1e5) {
  model <- check_choice(model)
  ratio <- check_number(ratio, above = 0, max = 1)
  settings <- ransac_settings(threshold, confidence, maxit)
  a <- read_keypoints(a, "a")
  b <- read_keypoints(b, "b")
  check_comparable(a, b, c("`a`", "`b`"))
  near <- ratio_matches(a$descriptors, b$descriptors, ratio, "csdd" %in% c(a$method, b$method))
  from <- a$points[near$a, , drop = FALSE]
  to <- b$points[near$b, , drop = FALSE]
  fit <- if (model == "none") {
    replace(no_consensus(nrow(from), 0), "inlier", list(rep(TRUE, nrow(from))))
  } else {
    fit_plane_map(from, to, model, settings)
  }
  colnames(from) <- colnames(to) <- c("x", "y")
  structure(class = "gpu_match", list(
    pairs = cbind(a = near$a, b = near$b), inlier = fit$inlier,
    transform = fit$map %||% matrix(NA_real_, 3, 3), found = fit$found, error = fit$error,
    distance = near$distance, from = from, to = to, model = model, samples = fit$samples
  ))
}

#' @rdname gpu_match
#' @export
print.gpu_match <- function(x, digits = 4, ...) {
  check_print_dots(...)
  digits <- check_digits(digits)
  pairs <- paste(count_of(nrow(x$pairs), "pair"), "of keypoints")
  name <- if (x$model == "affine") "affine map" else "homography"
  if (x$found) {
    cat("The ", name, " has ", describe_inliers(x, digits), "\n", sep = "")
    print(x$transform, digits = digits)
  } else {
    cat(if (x$model != "none") paste("No", name, "found among "), pairs, "\n", sep = "")
  }
  invisible(x)
}

#' @rdname gpu_match
#' @export
plot.gpu_match <- function(x, images = NULL, outliers = FALSE, ...) {
  shown <- which(x$inlier | check_flag(outliers))
  if (is.null(images)) {
    extent <- function(points) ceiling(1.02 * c(max(1, points[, 2]), max(1, points[, 1])))
    sides <- rbind(extent(x$from), extent(x$to))
  } else {
    if (!is.list(images) || length(images) != 2) refuse(images, "images", "a list of two images")
    images <- lapply(images, function(image) as_plain(image_pixels(image, "images")))
    sides <- rbind(dim(images[[1]])[1:2], dim(images[[2]])[1:2])
  }
  left <- c(0, ceiling(1.03 * sides[1, 2]))
  plot_with(cbind(0.5 + c(0, left[2] + sides[2, 2]), 0.5 + c(0, max(sides[, 1]))), list(
    type = "n", ylim = c(max(sides[, 1]), 0) + 0.5, asp = 1, axes = FALSE, xlab = "", ylab = ""
  ), ...)
  for (i in seq_along(images)) draw_pixels(pixel_colours(images[[i]]), left[i])
  graphics::rect(left + 0.5, sides[, 1] + 0.5, left + sides[, 2] + 0.5, 0.5, border = "grey50")

  # More lines than this would hide the images.
  joined <- shown[spread_rows(length(shown), 60)]
  colours <- ifelse(x$inlier, "#2297E6", "#DF536B")
  ends <- cbind(x$from, x$to[, 1] + left[2], x$to[, 2])
  graphics::segments(
    ends[joined, 1], ends[joined, 2], ends[joined, 3], ends[joined, 4],
    col = colours[joined], lwd = 0.6
  )
  graphics::points(ends[shown, c(1, 3)], ends[shown, c(2, 4)],
    col = colours[shown], pch = 20, cex = 0.5
  )
  invisible(x)
}
