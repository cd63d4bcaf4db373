# RANSAC with local optimisation, for any map that takes a homogeneous row `x` of `from` to the
# pixel `(P x)[1:2] / (P x)[3]`. Affine maps, homographies and cameras are all such matrices `P`.
#
# A `problem` has `from`, with a last column of ones; `to`, the pixels; `size`, the matches that
# determine a map; and two functions:
#   solve(samples)        the maps through each row of match numbers, as the list of P's three rows,
#                         each a matrix with a row for each map. They need not all be finite
#   linearise(map, rows, weight)  the derivatives `x` and `y` of the pixels of these rows in the
#                         map's parameters, each times its `weight`; and `move(step)`, the map with
#                         its parameters changed
#
# Solving is a few hundred short vector operations for a whole batch, and stays on the host. Scoring
# every map against every match is the work that grows, and goes to the device.

ransac_settings <- function(threshold, confidence, maxit) {
  list(
    threshold = check_number(threshold, above = 0, below = 1e100),
    confidence = check_number(confidence, above = 0, below = 1),
    maxit = check_count(maxit, max = 1e8)
  )
}

# Whether a `map` was `found`; each match's `error` in pixels and whether it is an `inlier`; and the
# number of `samples` drawn.
ransac <- function(problem, settings) {
  count <- nrow(problem$from)
  if (count <= problem$size) {
    return(no_consensus(count, 0))
  }
  score <- map_scorer(problem, settings$threshold)
  most <- needed <- min(settings$maxit, 10 * choose(count, problem$size))
  best <- list(cost = Inf, raw_cost = Inf)
  drawn <- 0
  while (drawn < needed) {
    batch <- min(max(64, drawn), ceiling(needed - drawn), 8192)
    samples <- distinct_samples(count, problem$size, drawn + seq_len(batch))
    drawn <- drawn + batch
    found <- best_of_batch(problem, samples, score)
    if (is.null(found) || found$cost >= best$raw_cost) next
    refined <- with_one_blas_thread(refine_map(problem, found$map, settings$threshold))
    if (refined$cost < best$cost) best <- refined
    best$raw_cost <- found$cost
    all_inliers <- mean(best$error < settings$threshold)^problem$size
    if (all_inliers > 0) needed <- min(most, log1p(-settings$confidence) / log1p(-all_inliers))
  }
  if (is.null(best$map) || !beats_chance(problem, best, settings, drawn)) {
    return(no_consensus(count, drawn))
  }
  inlier <- best$error < settings$threshold
  list(found = TRUE, map = best$map, error = best$error, inlier = inlier, samples = drawn)
}

no_consensus <- function(count, samples) {
  list(found = FALSE, error = rep(NA_real_, count), inlier = logical(count), samples = samples)
}

best_of_batch <- function(problem, samples, score) {
  rows <- problem$solve(samples)
  usable <- which(is.finite(rowSums(rows[[1]] + rows[[2]] + rows[[3]])))
  if (length(usable) == 0) {
    return(NULL)
  }
  blocks <- row_blocks(length(usable), nrow(problem$from), 2^22)
  cost <- unlist(lapply(blocks, function(block) score(lapply(rows, take_rows, usable[block]))))
  best <- usable[which.min(cost)]
  list(map = do.call(rbind, lapply(rows, take_rows, best)), cost = min(cost))
}

# For each of `turns`, a row of `size` different numbers up to `count`. Each is drawn among those
# that are left, and then steps over the earlier ones, which are kept in order. The draws are Weyl's
# sequences, the fractions of turn^2 times irrational numbers, so that a search always repeats.
distinct_samples <- function(count, size, turns) {
  sorted <- list()
  for (i in seq_len(size)) {
    uniform <- (turns * ((turns * sqrt(c(2, 3, 5, 7)[i])) %% 1)) %% 1
    drawn <- 1L + as.integer(uniform * (count - i + 1))
    for (earlier in sorted) drawn <- drawn + (drawn >= earlier)
    for (j in seq_along(sorted)) {
      larger <- pmax.int(sorted[[j]], drawn)
      sorted[[j]] <- pmin.int(sorted[[j]], drawn)
      drawn <- larger
    }
    sorted[[i]] <- drawn
  }
  do.call(cbind, sorted)
}

# A function that gives each map its sum of squared errors, each capped at the threshold's square
# (MSAC). It takes one product and one reduction. A point behind the camera is an outlier.
map_scorer <- function(problem, threshold) {
  from <- gpu_array(problem$from)
  x <- gpu_array(problem$to[, 1])
  y <- gpu_array(problem$to[, 2])
  cap <- threshold^2
  function(rows) {
    shape <- c(length(x), nrow(rows[[1]]))
    all <- tcrossprod(from, gpu_array(do.call(rbind, rows)))
    size <- prod(shape)
    seen <- lapply(1 + size * 0:2, function(at) gather(all, list(run_axis(size, at)), dim = shape))
    squares <- (seen[[1]] / seen[[3]] - x)^2 + (seen[[2]] / seen[[3]] - y)^2
    as.vector(colSums(ifelse(seen[[3]] > 0 & squares < cap, squares, cap)))
  }
}

# The pixels `x` and `y` to which `map` takes the rows of `from`, and their `depth`.
project_rows <- function(map, from) {
  depth <- drop(from %*% map[3, ])
  list(x = drop(from %*% map[1, ]) / depth, y = drop(from %*% map[2, ]) / depth, depth = depth)
}

reprojection_errors <- function(problem, map) {
  seen <- project_rows(map, problem$from)
  x <- problem$to[, 1] - seen$x
  y <- problem$to[, 2] - seen$y
  error <- sqrt(x * x + y * y)
  error[!(seen$depth > 0) | is.na(error)] <- Inf
  list(map = map, x = x, y = y, error = error)
}

# Gauss-Newton steps on the inliers, which are chosen afresh each time. They have Cauchy's weights,
# at a scale that follows their median error, since keypoints' errors have long tails.
refine_map <- function(problem, map, threshold) {
  now <- reprojection_errors(problem, map)
  for (iteration in 1:30) {
    rows <- which(now$error < threshold)
    if (length(rows) <= problem$size) break
    error <- now$error[rows]
    scale <- max(cauchy_scale * low_median(error), 1e-3 * threshold)
    root <- 1 / sqrt(1 + (error / scale)^2)
    local <- problem$linearise(now$map, rows, root)
    x <- local$x
    y <- local$y
    normal <- crossprod(x) + crossprod(y)
    step <- damped_step(normal, crossprod(x, root * now$x[rows]) + crossprod(y, root * now$y[rows]))
    if (is.null(step)) break
    now <- reprojection_errors(problem, local$move(step))
    if (sum(step * (normal %*% step)) < length(rows) * (0.005 * scale)^2) break
  }
  c(now, cost = sum(pmin.int(now$error, threshold)^2))
}

# In median errors. It keeps 97% of the efficiency of least squares where errors are Gaussian.
cauchy_scale <- 2.5

# The damping only settles directions that the matches leave free, as a homography's scale is.
damped_step <- function(normal, slope) {
  size <- sqrt(diag(normal))
  if (all(is.finite(size) & size > 0)) {
    drop(solve(normal / tcrossprod(size) + diag(1e-9, length(size)), slope / size)) / size
  }
}

# An a contrario test: would matches paired at random give any of the maps that were tried so many
# inliers? Inliers that lie together count once, and those along one line determine nothing.
beats_chance <- function(problem, best, settings, drawn) {
  inlier <- best$error < settings$threshold
  pixels <- problem$to[inlier, , drop = FALSE]
  side <- 4 * settings$threshold
  sources <- problem$from[inlier, , drop = FALSE] %*% sqrt(c(2, 3, 5, 7)[seq_len(ncol(best$map))])
  support <- min(length(unique(pixel_cells(pixels, side))), length(unique(drop(sources))))
  least <- max(problem$size + 1, settings$least)
  if (support < least || width_of(pixels) < settings$threshold / 2) {
    return(FALSE)
  }
  expected <- chance_inliers(problem, best, settings$threshold, side)
  maps <- 4 * min(drawn, choose(length(inlier), problem$size))
  maps * stats::ppois(support - problem$size - 1, expected, lower.tail = FALSE) < 1e-3
}

pixel_cells <- function(pixels, side) floor(pixels[, 1] / side) + 2^26 * floor(pixels[, 2] / side)

# The standard deviation of points in their narrowest direction.
width_of <- function(pixels) {
  x <- pixels[, 1] - mean(pixels[, 1])
  y <- pixels[, 2] - mean(pixels[, 2])
  sqrt(max(0, mean(x * x + y * y) - sqrt(mean(x * x - y * y)^2 + 4 * mean(x * y)^2)) / 2)
}

# How many inliers a map has by chance, from the density of pixels: over their whole range, or, if
# that is higher, around the places that the map points to.
chance_inliers <- function(problem, best, threshold, side) {
  to <- problem$to
  count <- nrow(to)
  cells <- pixel_cells(to, side)
  aimed <- pixel_cells(to - cbind(best$x, best$y), side)
  crowd <- tabulate(match(cells, cells), count)
  others <- sum(crowd[match(aimed, cells)] - (aimed == cells), na.rm = TRUE)
  area <- (diff(range(to[, 1])) + side) * (diff(range(to[, 2])) + side)
  pi * threshold^2 * max((count - problem$size) / area, others / count / side^2)
}

# Points as homogeneous `rows` near the origin and of about unit size, with the `centre` and `scale`
# that bring them there. Medians keep a wild point from deciding either.
normalised_points <- function(points) {
  some <- points[even_rows(nrow(points), 31), , drop = FALSE]
  centre <- vapply(seq_len(ncol(some)), function(j) low_median(some[, j]), 0)
  scale <- low_median(colSums(abs(t(some) - centre)))
  if (!is.finite(scale) || scale == 0) scale <- 1
  moved <- (points - rep(centre, each = nrow(points))) / scale
  list(rows = cbind(moved, 1, deparse.level = 0), centre = centre, scale = scale)
}

# Of vectors in space, a row each.
row_cross <- function(a, b) {
  a[, c(2, 3, 1), drop = FALSE] * b[, c(3, 1, 2), drop = FALSE] -
    a[, c(3, 1, 2), drop = FALSE] * b[, c(2, 3, 1), drop = FALSE]
}

row_dot <- function(a, b) drop((a * b) %*% c(1, 1, 1))

unit_vectors <- function(a) a / sqrt(row_dot(a, a))

# The three rows of the matrices `sum(left[[i]] %o% right[[i]])`, one matrix for each row of those.
outer_sums <- function(left, right) {
  lapply(1:3, function(k) {
    left[[1]][, k] * right[[1]] + left[[2]][, k] * right[[2]] + left[[3]][, k] * right[[3]]
  })
}

sampled_rows <- function(x, samples) {
  lapply(seq_len(ncol(samples)), function(j) x[samples[, j], , drop = FALSE])
}

describe_inliers <- function(x, digits) {
  paste0(
    count_of(sum(x$inlier), "inlier"), " of ", format(length(x$inlier), big.mark = ","),
    ", with a median error of ", format(median(x$error[x$inlier]), digits = digits), " pixels"
  )
}
