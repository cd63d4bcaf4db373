#' Segment an image or a volume by continuous max-flow
#'
#' Finds the region with the least sum of its pixels' `cost` and the cost of its boundary. It
#' minimises `sum(cost * u)` plus the boundary's cost over `u` from 0 to 1, and the region is where
#' `u > 0.5`.
#'
#' This is the anisotropic continuous max-flow of Zach, Niethammer and Frahm (2009), with forward
#' differences that are 0 at the last pixel. The primal-dual method of Chambolle and Pock (2011)
#' moves `u` and a flow that stays within the Wulff shape, and chooses its own step sizes. Every 20
#' steps, the flow gives a lower bound on the energy, and the loop ends if the gap is at most `tol`.
#'
#' With a box, thresholding loses nothing: the region is a minimum cut, and the gap is that of the
#' `labels`. With a disc or an ellipse, the gap is that of `relaxed`, which has soft edges, and the
#' energy of the labels is a little higher.
#'
#' To fix a pixel's label, give it a cost far larger than the shape, such as `-1e9` or `1e9`.
#'
#' @param cost A numeric matrix, or an array of three dimensions for a volume, plain or on the
#'   device: how much more a pixel costs inside the region than outside. It must be finite.
#' @param shape The cost of the boundary: [wulff_disc()], [wulff_ellipse()] or [wulff_box()].
#' @param weights `NULL`, or an array like `cost`, not negative, that scales the shape at each
#'   pixel. Small weights on an image's edges draw the boundary there.
#' @param tol The gap at which to stop, from 0 to 1. By default it is 1e-4; for a box it is 1e-7, or
#'   1e-6 in single precision.
#' @param maxit A whole number: the most steps to take. Reaching it gives a warning.
#' @param precision `"double"` or `"single"`. By default it is that of `cost` if that is on the
#'   device, and else double. The energies are always summed in double precision.
#' @return A list of class `gpu_maxflow`:
#'   * `labels`, a logical array like `cost`, and their `energy`;
#'   * `relaxed`, the array `u`, and its `relaxed_energy`;
#'   * `bound`, a lower bound on the energy;
#'   * `gap`, the relative duality gap: the distance from the energy to that bound, as a share of
#'     the distance to `sum(pmin(cost, 0))`, the energy if boundaries were free;
#'   * `iter`, `converged`, and the kind of `shape`.
#' @seealso [plot.gpu_maxflow()] draws the boundary. [gpu_mrf()] takes more than two labels.
#' @references
#' Zach, C., Niethammer, M. and Frahm, J.-M. (2009). Continuous maximal flows and Wulff shapes:
#' application to MRFs. *CVPR*.
#'
#' Chambolle, A. and Pock, T. (2011). A first-order primal-dual algorithm for convex problems with
#' applications to imaging. *Journal of Mathematical Imaging and Vision* 40.
#' @examples
#' noisy <- volcano + rnorm(length(volcano), sd = 25)
#' summit <- gpu_maxflow(150 - noisy, wulff_disc(30))
#' summit
#' plot(summit, noisy)
#' @export
gpu_maxflow <- function(cost, shape, weights = NULL, tol = NULL, maxit = 1e5, precision = NULL) {
  cost <- image_pixels(cost)
  if (!inherits(shape, "wulff_shape")) {
    refuse(shape, "shape", "made by `wulff_disc()`, `wulff_ellipse()` or `wulff_box()`")
  }
  precision <- check_precision(precision, cost)
  is_box <- shape$kind == "box"
  usual <- if (!is_box) 1e-4 else if (precision == "single") 1e-6 else 1e-7
  tol <- check_gap_tolerance(tol %||% usual)
  maxit <- check_count(maxit)
  size <- dim(cost)
  names <- dimnames(cost)
  weight <- fields_on_grid(list(check_field(weights %||% 1, "weights")), size, "weights")[[1]]
  limits <- shape_limits(shape, size, weight)
  cost <- with_shape(gpu_array(cost, "double"), size)
  check_finite_pixels(cost, "cost")

  unit <- typical_flow(cost, limits)
  problem <- list(
    kind = "cut", cost = in_flow_units(cost, unit, precision),
    limits = limits_in_flow_units(limits, unit, precision)
  )
  u <- starting_sets(problem$cost < 0, precision)
  run <- solve_flow(problem, list(u = u, flows = zero_flows(u, length(size))), tol, maxit)

  relaxed <- relaxed_set(gpu_array(run$state$u, "double"), if (is_box) cut_level else 0)
  labels <- relaxed > 0.5
  cuts <- c(cut_value(labels + 0, cost, limits), cut_value(relaxed, cost, limits))
  free <- sum(pmin(cost, 0))
  if (!all(is.finite(free + cuts))) abort("`cost` or the shape is too large to sum.")
  flow <- min(run$bound * unit, cuts)
  outcome <- flow_outcome(run, relative_gap(cuts[if (is_box) 1 else 2], flow))
  found <- list(
    labels = as_plain(with_shape(labels, size, names)), energy = free + cuts[1],
    relaxed = as_plain(with_shape(relaxed, size, names)), relaxed_energy = free + cuts[2],
    bound = free + flow
  )
  structure(c(found, outcome, shape = shape$kind), class = "gpu_maxflow")
}

# From 0 to 1, with `level` at 1/2. The stretch also takes a pixel that rounding has left just short
# to its end, where a huge cost is not paid.
relaxed_set <- function(u, level = 0) within_half((u - level) * (1 + 3 * level + 2^-20)) + 0.5

# The energy less the sum of the negative costs. No term is negative, so nothing cancels.
cut_value <- function(u, cost, limits) sum(cost * (u - (cost < 0)) + boundary_cost(u, limits))

cut_bounds <- function(u, outflow, problem) {
  cost <- problem$cost
  is_box <- is.null(problem$limits$radius)
  set <- if (is_box) gpu_array(u > cut_level, precision_of(u)) else relaxed_set(u)
  list(
    lower = sum(pmin(pmax(cost, 0) - outflow, pmax(-cost, 0))),
    upper = cut_value(set, cost, problem$limits)
  )
}
