# Drift to a fraction of the spots' precision. The correlation of the spots with those of other
# times is a sum over near pairs, of the triweight kernel (1 - u)^3 at their squared distance u in
# units of a radius. Newton's method climbs it, under a prior that keeps the path smooth.

# The `path` with its `axes` refined, and the kernel's `radius`. That shrinks from the one given,
# and the one that promises the least variance is kept. For z, `lateral` is the radius in x and y.
# Spots that are `held` out judge the path, and join the fit for its last steps.
refine_drift <- function(places, path, axes, radius, priors, lateral = NULL) {
  advance <- function(path, radius) drift_step(places, path, axes, radius, priors, lateral)
  best <- list(path = path, radius = radius, variance = Inf)
  for (radius in radius * 0.6^(0:8)) {
    step <- advance(path, radius)
    if (step$variance > 3 * best$variance) break
    if (step$variance < best$variance) best <- c(step, list(radius = radius))
    path <- step$path
  }
  for (round in 1:12) {
    step <- advance(best$path, best$radius)
    if (round == 1) best[c("bends", "variance")] <- step[c("bends", "variance")]
    places$held[] <- FALSE
    change <- max(abs(unlist(step$path[axes]) - unlist(best$path[axes])))
    best$path <- step$path
    if (round > 1 && change < best$radius / 50) break
  }
  best
}

# One step: the new `path`, and the trial of the old one.
drift_step <- function(places, path, axes, radius, priors, lateral = NULL) {
  radii <- c(x = lateral %||% radius, y = lateral %||% radius, z = radius)[union(c("x", "y"), axes)]
  still <- lapply(setNames(nm = names(radii)), function(axis) {
    places[[axis]] - path_at(path, axis, places$frame)
  })
  corner <- as.integer(round((places$frame - path$frame[1]) / diff(path$frame[1:2]))) + 1L
  corners <- length(path$frame)
  pairs <- near_pairs(still, radii, list(corner, places$blink))
  by_spot <- bin_summer(c(pairs$from, pairs$to), length(corner))
  trial <- held_out_trial(pairs, axes, radius, function(values) by_spot(values)[places$held])
  pairs$slack[places$held[pairs$from] | places$held[pairs$to]] <- 0
  weight <- pairs$slack^2
  # The Hessian is a multiple of the Laplacian of the graph that the pairs make of the corners.
  by_corners <- bin_summer(corner[pairs$from] + corners * (corner[pairs$to] - 1L), corners^2)
  links <- matrix(by_corners(weight), corners)
  laplacian <- diag(rowSums(links) + colSums(links)) - links - t(links)
  for (axis in axes) {
    curvature <- 2 * sum(weight - 4 * pairs$slack * pairs[[axis]]^2)
    # Along parallel lines, or with no pairs, the correlation has no peak.
    if (curvature <= 0) next
    force <- weight * pairs[[axis]] * radius
    forces <- by_spot(c(force, -force))
    squares <- bin_summer(places$blink)(forces)^2
    # The path has used up some degrees of freedom.
    count <- sum(squares > 0)
    noise <- sum(squares) * count / max(1, count - path$freedom[[axis]])
    noise <- noise + 1e-12 * radius^2 * curvature
    information <- laplacian * curvature^2 / (2 * sum(weight) * noise)
    score <- bin_summer(corner, corners)(forces) * curvature / noise + information %*% path[[axis]]
    smooth <- smooth_path(information, drop(score), priors)
    change <- smooth$path - path[[axis]]
    path[[axis]] <- path[[axis]] + pmin(pmax(change - median(change), -radius / 2), radius / 2)
    path$freedom[[axis]] <- smooth$freedom
  }
  c(trial, list(path = path))
}

# How well the spots that are held out agree with the others: `bends`, the curvature of the
# correlation at each, and the `variance` of their common shift, by a cautious sandwich formula.
held_out_trial <- function(pairs, axes, radius, by_spot) {
  bends <- noise <- 0
  for (apart in pairs[axes]) {
    force <- pairs$slack^2 * apart * radius
    noise <- noise + sum(by_spot(c(force, -force))^2)
    bends <- bends + by_spot(rep(pairs$slack * (pairs$slack - 4 * apart^2), 2))
  }
  curvature <- sum(bends) - 2 * sqrt(sum(bends^2))
  list(bends = bends, variance = if (curvature > 0) length(axes) * noise / curvature^2 else Inf)
}

# Pairs of spots `from` and `to` that share none of `groups`, within the `radii`. Each comes
# with its differences in those units, and its `slack`, which is 1 - u. A spot with many neighbours
# gets an even sample of them, which bounds the work, and the say of a bead.
near_pairs <- function(still, radii, groups) {
  cells <- grid_cells(still$x, still$y, radii[["x"]])
  by_cell <- order(cells)
  runs <- touching_runs(cells[by_cell], cells[by_cell])
  most <- 3 * min(10, ceiling(5e5 / length(cells)))
  # A spot's three runs share a stride. Otherwise the peak would look flatter in y than it is.
  stride <- rep.int(pmax(1, rowSums(matrix(runs$count, ncol = 3)) / most), 3)
  phase <- (seq_along(stride) * (sqrt(5) - 1) / 2) %% 1
  taken <- pmax(0, ceiling(runs$count / stride - phase))
  run <- rep.int(seq_along(taken), taken)
  skipped <- as.integer((sequence(taken) - 1 + phase[run]) * stride[run])
  at <- runs$first[run] + pmin(skipped, runs$count[run] - 1L)
  pairs <- list(from = rep.int(by_cell, 3)[run], to = by_cell[at], slack = 1)
  for (axis in names(radii)) {
    pairs[[axis]] <- (still[[axis]][pairs$from] - still[[axis]][pairs$to]) / radii[[axis]]
    pairs$slack <- pairs$slack - pairs[[axis]]^2
  }
  kept <- which(pairs$slack > 0)
  for (group in groups) kept <- kept[group[pairs$from[kept]] != group[pairs$to[kept]]]
  lapply(pairs, `[`, kept)
}

# A function that sums values in their `bins`, which run from 1 to `count`.
bin_summer <- function(bins, count = max(bins)) {
  by_bin <- order(bins)
  ends <- c(0L, cumsum(tabulate(bins, count))) + 1L
  function(values) diff(c(0, cumsum(values[by_bin]))[ends])
}

# The precisions of a random walk with a trend, and of an integrated random walk. Neither resists
# a straight line, and each has the pseudo-determinant 1, so that their evidence can be compared.
roughness_priors <- function(corners) {
  steps <- diff(diag(corners))
  lapply(list(sweep(steps, 2, colMeans(steps)), diff(steps)), function(root) {
    crossprod(root) / exp(2 * mean(log(svd(root, 0, 0)$d[seq_len(corners - 2)])))
  })
}

# The posterior mean of the `path` and its degrees of `freedom`, under the prior and the strength
# with the most evidence.
smooth_path <- function(information, score, priors) {
  unit <- mean(diag(information))
  # The correlation says nothing of a shift of all frames, so the mean is held at 0.
  information <- information + unit / length(score) + diag(1e-8 * unit, length(score))
  factor_at <- function(strength, prior) chol(information + unit * exp(strength) * prior)
  fits <- lapply(priors, function(prior) {
    optimize(tol = 0.3, interval = c(-12, 14), function(strength) {
      factor <- factor_at(strength, prior)
      explained <- sum(backsolve(factor, score, transpose = TRUE)^2)
      2 * sum(log(diag(factor))) - explained - (length(score) - 2) * strength
    })
  })
  best <- which.min(vapply(fits, `[[`, 0, "objective"))
  covariance <- chol2inv(factor_at(fits[[best]]$minimum, priors[[best]]))
  list(path = drop(covariance %*% score), freedom = sum(covariance * information))
}
