#' Label pixels by a Markov random field
#'
#' Finds the labels with the least energy: the sum of each pixel's `cost` for its label, and of a
#' penalty for each pair of pixels that are adjacent in a row or a column. For the labels `a` and
#' `b`, that is `lambda * abs(a - b)` with the linear prior, and `lambda * (a != b)` with the Potts
#' prior. If `cost` is a negative log-likelihood, these are the most probable labels.
#'
#' Both run on the solver of [gpu_maxflow()]. Ordered labels become a stack of level sets, in which
#' a minimum cut is the global minimum (Ishikawa, 2003), so the gap can be as small as you like.
#'
#' The Potts model is NP-hard, and is relaxed: each pixel is shared among the labels, and takes that
#' with the largest share. On images this is usually the minimum or very near it, and `gap` says how
#' near. If the relaxation is solved and the gap of the labels is still above `tol`, they are
#' improved pixel by pixel, and returned with that gap.
#'
#' @param cost A numeric array of `[row, column, label]`, plain or on the device. `Inf` forbids a
#'   label at a pixel.
#' @param lambda One number in the units of `cost`, not negative.
#' @param prior `"linear"` or `"potts"`.
#' @param tol The gap at which to stop, from 0 to 1.
#' @param weights `NULL`, or a matrix of `[row, column]`, not negative, that scales the penalty
#'   between each pixel and the next below it and to its right; or a list of two such matrices, one
#'   for each direction.
#' @param precision `"double"` or `"single"`. By default it is single, or double if `tol` is below
#'   1e-5. The energy is always summed in double precision.
#' @inheritParams gpu_maxflow
#' @return A list of class `gpu_mrf`:
#'   * `labels`, an integer matrix, from 1, and their `energy`;
#'   * `bound`, a lower bound on the energy;
#'   * `gap`, the relative duality gap: the distance from the energy to that bound, as a share of
#'     the distance to the sum of each pixel's least cost. If no cost is negative, it is at least
#'     `1 - bound / energy`;
#'   * `iter`, `converged`, `prior`, `lambda`, and the number of labels, `count`.
#' @seealso [plot.gpu_mrf()] draws the labels.
#' @references
#' Ishikawa, H. (2003). Exact optimization for Markov random fields with convex priors. *IEEE
#' Transactions on Pattern Analysis and Machine Intelligence* 25.
#' @examples
#' heights <- c(100, 130, 160, 190)
#' noisy <- volcano + rnorm(length(volcano), sd = 20)
#' cost <- outer(noisy, heights, function(x, mean) -dnorm(x, mean, 20, log = TRUE))
#' bands <- gpu_mrf(cost, lambda = 1, prior = "potts")
#' bands
#' plot(bands)
#' @export
gpu_mrf <- function(cost, lambda, prior = c("linear", "potts"), tol = 1e-3, weights = NULL,
                    maxit = 1e5, precision = NULL) {
  if (length(dim(cost)) != 3) refuse(cost, "cost", "a numeric array of [row, column, label]")
  cost <- image_pixels(cost)
  lambda <- check_number(lambda, min = 0)
  prior <- check_choice(prior)
  tol <- check_gap_tolerance(tol)
  maxit <- check_count(maxit)
  precision <- check_precision(precision, default = if (tol < 1e-5) "double" else "single")
  weights <- fields_on_grid(check_fields(weights %||% 1, "weights"), dim(cost)[1:2], "weights", 2)
  penalties <- lapply(weights, `*`, lambda)
  if (!all(is.finite(vapply(penalties, max, 0)))) abort("`lambda` times `weights` is too large.")
  fit <- solve_field(cost, penalties, prior, tol, maxit, precision)
  fit$labels <- as_plain(with_shape(as_integers(fit$labels), dim(cost)[1:2], dimnames(cost)[1:2]))
  structure(c(fit, list(prior = prior, lambda = lambda, count = dim(cost)[3])), class = "gpu_mrf")
}

# `penalties` has a field for the pairs down the columns, and one for those along the rows. The
# `labels` stay on the device.
solve_field <- function(cost, penalties, prior, tol, maxit, precision) {
  size <- dim(cost)
  cost <- with_shape(gpu_array(cost, "double"), size)
  least <- reduce_margin(cost, "min", 1:2)
  free <- sum(least)
  if (!is.finite(free)) refuse_field_cost(cost, least)
  field <- list(
    excess = cost - least, penalties = penalties, prior = prior,
    before = gpu_array(counting(length(least)) - length(least), "double")
  )
  run <- if (size[3] == 1) {
    list(labels = filled(1, dim = size[1:2]), labelled = 0, bound = 0, iter = 0, stopped = "gap")
  } else {
    relaxed_labels(field, tol, maxit, precision)
  }
  labels <- run$labels
  energy <- run$labelled
  if (prior == "potts" && relative_gap(energy, run$bound) > tol) {
    labels <- polished_labels(labels, field)
    energy <- labels_energy(labels, field)
  }
  bound <- min(run$bound, energy)
  outcome <- flow_outcome(run, relative_gap(energy, bound))
  c(list(labels = labels, energy = free + energy, bound = free + bound), outcome)
}

refuse_field_cost <- function(cost, least) {
  first <- as.vector(which(is.na(cost) | cost == -Inf)[1])
  if (!is.na(first)) {
    place <- paste(c("row", "column", "label"), arrayInd(first, dim(cost)))
    abort("`cost` has ", format(as.vector(cost[first])), " in ", toString(place), ".")
  }
  first <- as.vector(which(!is.finite(least))[1])
  if (is.na(first)) abort("`cost` is too large to sum.")
  place <- paste(c("row", "column"), arrayInd(first, dim(cost)[1:2]))
  abort("`cost` forbids every label in ", toString(place), ".")
}

# A `field` has the `excess` of each cost over its pixel's least, the `penalties`, the `prior`, and
# for each pixel the place in `excess` that is one label `before` its first.
labels_energy <- function(labels, field) {
  labels <- with_shape(labels, dim(field$excess)[1:2])
  pairs <- Map(function(by, penalty) {
    jump <- abs(gpu_shift(labels, by) - labels)
    penalty * if (field$prior == "potts") sign(jump) else jump
  }, unit_steps(2), field$penalties)
  sum(field$excess[field$before + length(labels) * with_shape(labels)] + sum_of(pairs))
}

# Iterated conditional modes for the Potts prior. The black squares of a chessboard, and then the
# white, take the label that is best beside their neighbours.
polished_labels <- function(labels, field, most_sweeps = 20) {
  size <- dim(field$excess)
  labels <- with_shape(labels, size[1:2])
  each_label <- rep(gpu_array(seq_len(size[3])), each = length(labels))
  penalties <- lapply(field$penalties, function(penalty) penalty + 0 * labels)
  is_black <- gpu_array((.row(size[1:2]) + .col(size[1:2])) %% 2 == 0)
  pull <- function(by, penalty) {
    with_shape(penalty) * (each_label == with_shape(gpu_shift(labels, by, 0)))
  }
  for (sweep in seq_len(most_sweeps)) {
    before <- labels
    for (moves in list(is_black, !is_black)) {
      local <- field$excess
      for (k in 1:2) {
        by <- unit_steps(2)[[k]]
        local <- local - pull(by, penalties[[k]]) - pull(-by, gpu_shift(penalties[[k]], -by))
      }
      labels <- ifelse(moves, reduce_margin(local, "which.min", 1:2) + 0, labels)
    }
    if (all(labels == before)) break
  }
  labels
}
