feature_image <- function(name) {
  testthat::skip_if_not_installed("png")
  png::readPNG(outside_data("vision", "features", paste0(name, ".png")))
}

feature_reference <- function() read.csv(outside_data("vision", "features", "reference.csv"))

# The places `from` and `to`, counted from 0, of the nearest descriptors that pass the ratio test.
nearest_keypoints <- function(a, b) {
  if (a$method == "sift") {
    distances <- sqrt(pmax(2 - 2 * tcrossprod(a$descriptors, b$descriptors), 0))
  } else {
    others <- t(b$descriptors)
    distances <- t(apply(a$descriptors, 1, function(one) colSums(abs(others - one))))
  }
  best <- cbind(seq_len(nrow(distances)), max.col(-distances, "first"))
  nearest <- distances[best]
  distances[best] <- Inf
  kept <- nearest < 0.8 * distances[cbind(best[, 1], max.col(-distances, "first"))]
  list(from = as.matrix(a$points[kept, 1:2]) - 1, to = as.matrix(b$points[best[kept, 2], 1:2]) - 1)
}

# How many matches the true homography confirms, and the corner error of one fitted to those.
judge_keypoints <- function(a, b, truth_file) {
  truth <- as.matrix(read.table(outside_data("vision", "features", truth_file)))
  moved <- function(places, by) {
    seen <- tcrossprod(cbind(places, 1), by)
    seen[, 1:2] / seen[, 3]
  }
  apart <- function(p, q) sqrt(rowSums((p - q)^2))
  pairs <- nearest_keypoints(a, b)
  is_correct <- apart(moved(pairs$from, truth), pairs$to) < 3
  from <- pairs$from[is_correct, ]
  to <- pairs$to[is_correct, ]
  terms <- rbind(cbind(from, 1, 0, 0, 0, -from * to[, 1]), cbind(0, 0, 0, from, 1, -from * to[, 2]))
  fitted <- matrix(c(qr.solve(terms, c(to), 1e-12), 1), 3, byrow = TRUE)
  corners <- as.matrix(expand.grid(c(0, a$size[2] - 1), c(0, a$size[1] - 1)))
  list(
    correct = sum(is_correct), share = mean(is_correct),
    corner_error = mean(apart(moved(corners, fitted), moved(corners, truth)))
  )
}

random_hills <- function(rows = 65, columns = 81) {
  hills <- as.matrix(gpu_blur(matrix(rnorm(rows * columns), rows), 2))
  (hills - min(hills)) / diff(range(hills))
}

# For each of the points `a`, the row of the nearest of `b` in the columns of `a`, or NA if far.
same_keypoints <- function(a, b, within = 0.02) {
  others <- t(b[names(a)])
  apply(a, 1, function(one) {
    distances <- colSums(abs(others - one))
    if (min(distances) < within) which.min(distances) else NA
  })
}

# The weights of the centre and ring around a pixel, with the image's mirrored `values` under them.
centre_and_ring <- function(x, row, column, sigma) {
  by <- -ceiling(6 * sigma):ceiling(6 * sigma)
  mirrored <- function(at, n) c(1:n, (n - 1):2)[(at - 1) %% (2 * n - 2) + 1]
  t <- c(outer(by^2, by^2, "+")) / (2 * sigma^2)
  weights <- (1 - t) * exp(-t)
  list(
    values = c(x[mirrored(row + by, nrow(x)), mirrored(column + by, ncol(x))]),
    centre = proportions(pmax(weights, 0)), ring = proportions(pmax(-weights, 0))
  )
}

direct_csdd <- function(x, row, column, sigma) {
  around <- centre_and_ring(x, row, column, sigma)
  turn <- order(around$values)
  sum(abs(cumsum((around$centre - around$ring)[turn]))[-length(turn)] * diff(around$values[turn]))
}

disc_mask <- function(row, column, radius, sides = c(65, 81)) {
  outer((seq_len(sides[1]) - row)^2, (seq_len(sides[2]) - column)^2, "+") <= radius^2
}

# Stripes of 78 and 178 in a disc, on a ground of their mean.
texture_patch <- function(mask) 128 + 50 * mask * (-1)^col(mask)

# Replaces one of the package's own objects until the calling test ends.
local_internal <- function(name, value, frame = parent.frame()) {
  before <- utils::getFromNamespace(name, "cudastat")
  withr::defer(utils::assignInNamespace(name, before, "cudastat"), frame)
  utils::assignInNamespace(name, value, "cudastat")
}
