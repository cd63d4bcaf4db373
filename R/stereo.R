#' Disparities from a stereo pair
#'
#' Finds how far each pixel of the left image has moved in the right one: left column `x` matches
#' right column `x - d`. The images must be rectified, so that a point is in the same row of both.
#' Depth is the focal length in pixels, times the distance between the cameras, over `d`.
#'
#' 1. The cost of a match compares the census transform of 5 by 5 pixels, the slope along the row,
#'    and a little of the colour. Each image is measured by its own contrast, so the two may differ
#'    in exposure and in units.
#' 2. Costs are averaged over nearby pixels of like colour. They count for less at a pixel whose
#'    best match prefers another, as happens where it is hidden in the right image.
#' 3. [gpu_mrf()] chooses whole disparities with the linear prior, which is weaker across the left
#'    image's edges.
#' 4. The costs of the disparities on either side give fractions of a pixel, which are averaged
#'    within each surface.
#'
#' Every pixel gets a disparity. One that is not `matched` has it mostly from its neighbours.
#'
#' @param left,right Images of the same height and width: matrices, or arrays of
#'   `[row, column, channel]`, plain or on the device; or rasters. Alpha is not used, and if one is
#'   grey, both are compared in grey.
#' @param disparities A whole number, at most the width: the search is from 0 to `disparities - 1`.
#'   Time and memory grow with it, by about 150 bytes for each pixel and disparity.
#' @param lambda One number, not negative: the penalty for a step of 1 between neighbours of the
#'   same colour, where the worst match costs 1. More gives a smoother map.
#' @param tol The duality gap at which to stop, from 0 to 1.
#' @inheritParams gpu_maxflow
#' @return A list of class `gpu_stereo`:
#'   * `disparity`, a matrix with a number for each pixel of `left`;
#'   * `matched`, a logical matrix: does the pixel pass the left-right check, that is, is it the
#'     best match of its own best match?
#'   * `gap`, `iter` and `converged`, as in [gpu_mrf()]; `disparities` and `lambda`.
#' @seealso [plot.gpu_stereo()] draws the map.
#' @examples
#' # Random dots, in which a square is nearer than its background.
#' truth <- matrix(2, 60, 80)
#' truth[20:40, 30:55] <- 6
#' right <- matrix(runif(length(truth)), 60)
#' left <- right
#' left[] <- right[cbind(c(row(truth)), pmax(c(col(truth) - truth), 1))]
#' fit <- gpu_stereo(left, right, disparities = 10)
#' fit
#' plot(fit)
#' @export
gpu_stereo <- function(left, right, disparities, lambda = 0.2, tol = 0.1, maxit = 1e5) {
  left <- without_alpha(check_image(left))
  right <- without_alpha(check_image(right))
  size <- dim(left)[1:2]
  names <- dimnames(left)[1:2]
  if (!identical(size, dim(right)[1:2])) {
    other <- describe_size(dim(right)[1:2])
    abort("`left` is ", describe_size(size), ", and `right` is ", other, ".")
  }
  count <- check_count(disparities, max = size[2])
  lambda <- check_number(lambda, min = 0)
  tol <- check_gap_tolerance(tol)
  maxit <- check_count(maxit)
  views <- list(left, right)
  if (image_channels(left) != image_channels(right)) views <- lapply(views, grey_image)
  views <- lapply(views, stereo_view)

  cost <- pooled_cost(matching_cost(views[[1]], views[[2]], count), views[[1]])
  matched <- is_matched_both_ways(cost)
  trust <- gpu_array(ifelse(matched, 1, stereo_constants$doubt), "single")
  penalties <- lapply(unit_steps(2), function(by) {
    tie <- pmax(colour_tie(views[[1]], by), stereo_constants$least_tie)
    lambda * with_shape(gpu_array(tie, "double"))
  })
  precision <- if (tol < 1e-5) "double" else "single"
  fit <- solve_field(cost * trust, penalties, "linear", tol, maxit, precision)
  disparity <- refined_disparity(with_shape(fit$labels, size), cost, trust)
  structure(class = "gpu_stereo", c(
    list(
      disparity = as_plain(with_shape(disparity, size, names)),
      matched = as_plain(with_shape(matched, size, names))
    ),
    fit[c("gap", "iter", "converged")], list(disparities = count, lambda = lambda)
  ))
}

# A cost of absolute differences is shaped like a V, whose tip the labels on either side locate. A
# steep V locates it well, and so weighs more in the average over a surface.
refined_disparity <- function(labels, cost, trust) {
  count <- dim(cost)[3]
  before <- counting(length(labels)) - length(labels)
  cost_at <- function(by) {
    places <- before + length(labels) * pmin(pmax(with_shape(labels) + by, 1), count)
    with_shape(gpu_array(cost[places], "double"), dim(labels))
  }
  lower <- cost_at(-1)
  higher <- cost_at(1)
  slope <- pmax(pmax(lower, higher) - cost_at(0), 1e-4)
  offset <- within_half((lower - higher) / (2 * slope)) * (labels > 1 & labels < count)
  weight <- slope^2 * trust
  sums <- list(weight * (labels - 1 + offset), weight)
  for (by in spread_steps(stereo_constants$refining_steps)) {
    # Both neighbours count or neither, since one alone would pull along a slanted surface.
    is_near <- function(by) abs(gpu_shift(labels, by, -1) - labels) <= 1
    is_inner <- is_near(by) & is_near(-by)
    sums <- lapply(sums, function(x) {
      ifelse(is_inner, (gpu_shift(x, -by) + x + gpu_shift(x, by)) / 3, x)
    })
  }
  pmin(pmax(sums[[1]] / sums[[2]], 0), count - 1)
}
