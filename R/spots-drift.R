#' Correct a movie's spots for drift
#'
#' A sample moves during a long movie, which smears the picture. This finds the path along which the
#' spots of different times agree best, and subtracts it. It needs no fiducial beads, but benefits
#' from any that there are.
#'
#' Images of a few runs of frames are first aligned by cross-correlation, to about a pixel. The
#' correlation is then maximised on the spots themselves, over a piecewise linear path with up to
#' 256 knots. The data choose the width of the correlation's kernel and the smoothness of the path.
#' No random numbers are drawn.
#'
#' The sample must be rigid, and must show the same structure or molecules at different times. If
#' it does not, that is an error; if only part of the movie does not, a warning names the frames.
#' All rows are taken to be of one movie, whatever groups the table has.
#'
#' @param spots A result of [gpu_localize()], or any data frame with `frame`, and `x` and `y` in
#'   pixels. If it has a `status`, only the rows that have `"converged"` count.
#' @return `spots`, with the drift subtracted from `x` and `y` in every row, and from `z` if it has
#'   one. The attribute `drift` is a data frame of `frame`, `x`, `y` and any `z`: how far the sample
#'   had moved, for each frame from the table's first, where it is 0, to its last.
#' @seealso [gpu_link()], [gpu_render()], `vignette("super-resolution", package = "cudastat")`
#' @examples
#' set.seed(1)
#' molecules <- matrix(runif(200, 1, 32), 100)
#' frame <- rep(1:150, each = 10)
#' seen <- molecules[sample(100, 1500, replace = TRUE), ] + rnorm(3000, sd = 0.1)
#' spots <- data.frame(frame, x = seen[, 1] + frame / 100, y = seen[, 2] + sin(frame / 50))
#' drift <- attr(gpu_drift(spots), "drift")
#' matplot(drift$frame, drift[c("x", "y")], type = "l")
#' @export
gpu_drift <- function(spots) {
  columns <- spot_columns(spots, c("frame", "x", "y"), "z")
  rows <- located_rows(spots, columns[c("frame", "x", "y")])
  places <- lapply(columns, `[`, rows[order(columns$frame[rows])])
  if (length(rows) < 50 || all(places$frame == places$frame[1])) {
    abort("`spots` must have at least 50 converged spots, in at least 2 frames.")
  }
  clock <- drift_clock(unique(places$frame))
  places$given_frame <- places$frame
  places$frame <- clock(places$frame)
  path <- estimate_drift(places)
  span <- range(columns$frame, na.rm = TRUE)
  drift <- data.frame(frame = seq.int(span[1], span[2]))
  for (axis in intersect(c("x", "y", "z"), names(path))) {
    moved <- path_at(path, axis, clock(drift$frame))
    drift[[axis]] <- moved - moved[1]
    spots[[axis]] <- columns[[axis]] - drift[[axis]][columns$frame - span[1] + 1]
  }
  if (inherits(spots, "gpu_localizations") && !is.null(attr(spots, "model"))) {
    attr(spots, "model")$drifts <- c(fit_model(spots)$drifts, list(drift))
  }
  structure(spots, drift = drift)
}

# A function that renumbers frames so that a long gap among the `seen` ones is shortened, since it
# would take most of the path's corners.
drift_clock <- function(seen) {
  steps <- diff(seen)
  longest <- ceiling(median(steps) * max(length(seen) / 4, 10))
  ticks <- seen[1] + cumsum(c(0, pmin(steps, longest)))
  function(frames) approx(seen, ticks, frames, rule = 2)$y
}

# A path is a list of the `frame` of each corner, the drift there along each axis, and each axis's
# degrees of `freedom`.
path_at <- function(path, axis, frames) {
  method <- if (length(path$frame) > 1) "linear" else "constant"
  approx(path$frame, path[[axis]], frames, method, rule = 2)$y
}

# `places` are in order of frame.
estimate_drift <- function(places) {
  pixel <- max(1, spot_field(places$x, places$y)$side / 1024)
  some <- with_blinks(places, even_rows(length(places$frame), 1e6), pixel)
  span <- range(places$frame)
  step <- ceiling(diff(span) / min(255, length(places$frame) %/% 2))
  corners <- span[1] + step * 0:max(2, ceiling(diff(span) / step))
  some <- lapply(some, `[`, !duplicated(some$blink) & !some$held)
  paths <- lapply(coarse_paths(some, pixel), function(path) {
    moved <- lapply(c(x = "x", y = "y"), path_at, path = path, frames = corners)
    c(moved, list(frame = corners, freedom = c(x = 1, y = 1, z = 1) * length(path$frame)))
  })
  places <- with_blinks(places, spots_of_some_tiles(places, paths[[1]], 16 * pixel, 3e5), pixel)
  priors <- roughness_priors(length(corners))
  trials <- lapply(paths, function(path) drift_step(places, path, c("x", "y"), 1.5 * pixel, priors))
  path <- paths[[which.max(vapply(trials, function(trial) sum(trial$bends), 0))]]
  lateral <- refine_drift(places, path, c("x", "y"), 3 * pixel, priors)
  check_drift_peak(lateral, places, pixel)
  path <- lateral$path
  places <- lapply(places, `[`, is.finite(places$z))
  if (length(places$z) == 0) {
    return(path)
  }
  path$z <- numeric(length(path$frame))
  spread <- diff(quantile(places$z, c(0.02, 0.98), names = FALSE))
  if (spread == 0) path else refine_drift(places, path, "z", spread, priors, lateral$radius)$path
}

# Any spots can be made to agree somewhat, but those that were held out agree only on a true path,
# and then in each eighth of the movie. The fixed edges of a field make a peak too, but a broad one.
check_drift_peak <- function(peak, places, pixel) {
  noise <- function(bends) sqrt(sum(bends^2))
  if (sum(peak$bends) <= 3.3 * noise(peak$bends) || sqrt(peak$variance) > pixel / 8) {
    abort(
      "The drift cannot be found: the spots of different frames have too little in common. ",
      "`spots` needs more rows, or a sample with structure."
    )
  }
  eighth <- as.integer(ceiling(8 * seq_along(peak$bends) / length(peak$bends)))
  is_lost <- vapply(split(peak$bends, eighth), FUN.VALUE = NA, function(own) {
    sum(own) <= 2 * noise(own) && sum(own) + 3 * noise(own) < sum(peak$bends) / 12
  })
  if (any(is_lost) && length(eighth) > 200) {
    frames <- as.integer(range(places$given_frame[places$held][is_lost[eighth]]))
    warn(
      "The drift is a guess in some of frames ", frames[1], " to ", frames[2],
      ", whose spots have too little in common with the others.",
      kind = "convergence"
    )
  }
}

# The `rows` of `places`, each with the number of its `blink`. The spots of a blink err together,
# and say nothing of drift between distant times. What shines for long is a bead, and does. A third
# of the blinks are `held` out.
with_blinks <- function(places, rows, pixel) {
  places <- lapply(places, `[`, rows)
  first <- first_of_chain(link_spots(places, pixel / 2, 0))
  is_bead <- tabulate(first)[first] > min(50, diff(range(places$frame)) / 8)
  blink <- ifelse(is_bead, seq_along(first), first)
  c(places, list(blink = blink, held = (blink * (sqrt(5) - 1) / 2) %% 1 < 1 / 3))
}

# At most `most` of the spots. Whole tiles of the sample are kept, so spots keep their neighbours.
spots_of_some_tiles <- function(places, path, side, most) {
  count <- length(places$frame)
  if (count <= most) {
    return(seq_len(count))
  }
  tile <- function(axis) floor((places[[axis]] - path_at(path, axis, places$frame)) / side)
  # The R2 sequence spreads the tiles evenly over the field.
  lot <- (tile("x") * 0.7548776662 + tile("y") * 0.5698402910) %% 1
  kept <- which(lot <= quantile(lot, min(1, 2 * most / count), na.rm = TRUE))
  kept[spread_rows(length(kept), most)]
}

# The spots' places on the camera, for a table from which gpu_drift() may have taken drift.
with_drift_restored <- function(table, model) {
  for (drift in model$drifts) {
    at <- match(spot_columns(table, "frame")$frame, drift$frame)
    table$x <- table$x + drift$x[at]
    table$y <- table$y + drift$y[at]
  }
  table
}
