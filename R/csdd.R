#' Centre-surround distribution distance of an image
#'
#' Collins and Ge's (2008) centre-surround distribution distance. It compares the distribution of
#' values in a disc around each pixel with that in the ring around the disc. So it finds a patch
#' that differs in texture alone, which a linear filter cannot.
#'
#' At a distance `r`, let `t = r^2 / (2 * sigma^2)`. The positive part of `(1 - t) * exp(-t)` weighs
#' the centre, and its negative part the ring, out to `5 * sigma`. The score is the Mallows (or
#' Wasserstein) distance between the two: the area between their cumulative distributions. A disc of
#' radius `sqrt(2) * sigma` that is 60 brighter or darker than its surround scores 60.
#'
#' For colours, the score is summed over the channels `(R + G + B) / 3`, `R - B` and
#' `(2 * G - R - B) / 2`. Each channel's range is cut into 128 levels. Differences within one level
#' are the only ones that the score misses. Hot and dead pixels, as [gpu_keypoints()] defines them,
#' get levels of their own, and do not widen the others. The image is mirrored at its edges.
#'
#' @inheritParams gpu_keypoints
#' @inheritParams gpu_blur
#' @param sigma One number from 0.5 to 256: the scale, in pixels.
#' @return A `gpu_array` matrix with a score for each pixel, in the units of `image`.
#' @references Collins, R. T. and Ge, W. (2008). CSDD features: center-surround distribution
#'   distance for feature extraction and matching. *European Conference on Computer Vision*.
#' @seealso [gpu_keypoints()] finds its maxima over place and scale.
#' @examples
#' x <- matrix(rnorm(60 * 80, sd = 5), 60)
#' patch <- (row(x) - 30)^2 + (col(x) - 50)^2 < 10^2
#' x[patch] <- 5 * x[patch]
#' show_image(gpu_csdd(x, 10 / sqrt(2)))
#' @export
gpu_csdd <- function(image, sigma, precision = NULL) {
  pixels <- picture_on_device(image)
  sigma <- check_number(sigma, min = 0.5, max = 256)
  precision <- check_precision(precision, image)
  check_finite_pixels(pixels, "image")
  on.exit(park_kept_steps())
  filters <- centre_surround_filters(sigma)
  edge <- check_edge("mirror")
  filtered <- function(x) Reduce(`+`, lapply(filters, convolved, x = x, edge = edge))
  channels <- opponent_channels(pixels)
  clipped <- lapply(channels, function(channel) without_hot_pixels(channel, pixels)$values)
  score <- sum_over_levels(clipped, precision, function(position, levels) {
    summed_sizes(filtered(shares_below(position, levels)))
  })
  score <- with_shape(score %||% filled(0, length(channels[[1]]), precision = precision))
  # What was clipped at each end is one more level, however wide.
  for (beyond in Map(`-`, channels, clipped)) {
    for (end in list(pmax(beyond, 0), pmin(beyond, 0))) {
      if (any(end != 0)) score <- score + with_shape(abs(filtered(gpu_array(end, precision))))
    }
  }
  with_shape(score, dim(pixels)[1:2])
}

csdd_levels <- 128

# Terms for convolved(), in whose sum the centre's weights add to 1 and the ring's to -1. The
# Laplacian of a Gaussian is two separable terms, but where pixels sample it too coarsely for its
# parts to balance, each part is scaled alone.
centre_surround_filters <- function(sigma) {
  along <- (seq(-ceiling(5 * sigma), ceiling(5 * sigma)) / sigma)^2 / 2
  bell <- exp(-along)
  bend <- (sum(along * bell) / sum(bell) - along) * bell
  if (sigma >= 1) {
    bend <- bend / sum(pmax(outer(bend, bell) + outer(bell, bend), 0))
    return(list(column_and_row(bend, bell), column_and_row(bell, bend)))
  }
  weights <- (1 - outer(along, along, "+")) * outer(bell, bell)
  list(list(weights / ifelse(weights > 0, sum(pmax(weights, 0)), sum(pmax(-weights, 0)))))
}

opponent_channels <- function(image) {
  if (length(dim(image)) == 2) {
    return(list(image))
  }
  red <- image_channel(image, 1)
  green <- image_channel(image, 2)
  blue <- image_channel(image, 3)
  list((red + green + blue) / 3, red - blue, green - (red + blue) / 2)
}

# The integral of `f(position, levels)` over the values of each channel, or NULL if all are
# constant. `position` is the channel from 0 to `csdd_levels`, and `f` sums over the `levels` that
# it is given, which are few enough to bound the memory.
sum_over_levels <- function(channels, precision, f) {
  room <- if (is.null(card_of_use())) 2^21 else 2^24
  at_once <- min(2^max(floor(log2(room / length(channels[[1]]))), 0), csdd_levels)
  batches <- lapply(seq(0, csdd_levels - 1, at_once), function(done) {
    gpu_array(done + seq_len(at_once), precision)
  })
  total <- NULL
  for (channel in channels) {
    limits <- as.vector(range(channel))
    width <- (limits[2] - limits[1]) / csdd_levels
    if (!is.finite(width)) abort("`image` has values too large to add.")
    if (width == 0) next
    position <- gpu_array((channel - limits[1]) / width, precision)
    for (levels in batches) {
      term <- f(position, levels) * width
      total <- if (is.null(total)) term else total + term
    }
  }
  total
}

# For each pixel and level, the mean of `position <= v` over the values `v` of that level. Unlike a
# test at one value, this integrates exactly wherever the two distributions do not cross. The
# floor keeps blurred tails from becoming subnormal numbers, on which a CPU is slow.
shares_below <- function(position, levels) {
  tops <- broadcast(levels, length(position), c(dim(position), length(levels)))
  pmin(pmax(tops - with_shape(position), 1e-20), 1)
}

summed_sizes <- function(layers) reduce_margin(abs(layers), "sum", 1:2)
