# Centre-surround keypoints. A difference of Gaussians stands in for the filter of gpu_csdd(), so
# that one pyramid of each level of each channel gives the scores at all scales.

# See R/keypoints-peaks.R. Score 0 lies midway between Gaussians of 1 and 2^(1 / 3) pixels.
csdd_settings <- list(sigma = 2^(1 / 6), stored = 5, border = 2, contrast = 0.05, edge_ratio = 10)

csdd_keypoints <- function(image) {
  clipped <- without_hot_pixels(image, image)
  image <- clipped$values
  limits <- clipped$limits
  span <- limits[2] - limits[1]
  octaves <- csdd_octaves(dim(image)[1:2])
  space <- if (!is_blank_range(limits) && length(octaves$rows) > 0) {
    channels <- opponent_channels((image - limits[1]) / span)
    sum_over_levels(channels, "single", kept_step("csdd_space"))
  }
  peaks <- if (!is.null(space)) {
    flags <- kept_step("csdd_flags")(space, dim(image)[1:2])
    scale_space_peaks(flags, octaves, csdd_settings, function(batch, layout) {
      kept_step("csdd_refine")(space, batch, layout)
    })
  }
  if (is.null(peaks)) {
    none <- numeric()
    points <- data.frame(x = none, y = none, scale = none, score = none)
    return(list(points = points, descriptors = matrix(0, 0, 6 * csdd_levels)))
  }
  points <- peak_points(peaks$table, peaks$rows, 2, span)
  count <- length(peaks$rows)
  ends <- black_and_white(limits)
  channels <- opponent_channels((image - ends[1]) / (ends[2] - ends[1]))
  descriptors <- in_keypoint_batches(
    gpu_array(cbind(points$y - 1, points$x - 1, points$scale)), seq_len(count),
    function(batch) csdd_descriptors(channels, batch),
    size = ceiling(count / ceiling(count / 2048))
  )
  list(points = list2DF(points), descriptors = descriptors)
}

# The first octave has every other pixel of the image.
csdd_octaves <- function(sides) octave_layout(ceiling(sides / 2), csdd_settings)

# What `levels` add to the scale space of scores. See sum_over_levels().
csdd_space <- function(position, levels) {
  count <- length(csdd_octaves(dim(position))$rows)
  # The pyramid's smoothing is a blur of half a pixel of its second level.
  halved <- gpu_pyramid(shares_below(position, levels), 2)[[2]]
  blurred <- gaussian_octaves(gpu_blur(halved, sqrt(1 - 0.5^2), "mirror"), 1, count)
  finer <- which(seq_along(blurred) %% (octave_levels + 3) != 0)
  sums <- lapply(finer, function(k) summed_sizes(blurred[[k]] - blurred[[k + 1]]))
  # The difference is log(ratio of scales) * sigma^2 times the Laplacian of a Gaussian.
  do.call(c, sums) * (exp(1) / 2 / log(2^(1 / octave_levels)))
}

csdd_flags <- function(space, sides) {
  octaves <- csdd_octaves(sides)
  do.call(c, lapply(seq_along(octaves$rows), function(octave) {
    extreme_flags(octave_view(space, octaves, octave), csdd_settings, with_minima = FALSE)
  }))
}

csdd_refine <- function(space, places, layout) {
  refined_peaks(places, layout, csdd_settings, function(places, area) looked_up(space, places))
}

# Descriptors of two images are comparable only on the same levels, so the usual scales come before
# an image's own `limits`. Filters overshoot those scales a little.
black_and_white <- function(limits) {
  whites <- c(1, 255, 65535)
  fits <- limits[1] >= -0.1 * whites & limits[2] <= 1.1 * whites & diff(limits) >= whites / 16
  if (any(fits)) c(0, whites[fits][1]) else limits
}

# Places `down` and `across` from a keypoint of scale 1: `count` for the centre and then as many for
# the ring, on a sunflower's spiral and as dense as the weights, so that each counts the same.
centre_surround_places <- function(count) {
  # The weight within `t` is proportional to `t * exp(-t)`, which falls again over the ring.
  t <- seq(0, 16, 1 / 256)
  mass <- 1 + sign(t - 1) * (1 - t * exp(1 - t))
  radius <- sqrt(2 * stats::approx(mass, t, (seq_len(2 * count) - 0.5) / count)$y)
  angle <- seq_along(radius) * pi * (3 - sqrt(5))
  list(down = radius * sin(angle), across = radius * cos(angle))
}

csdd_places <- centre_surround_places(512)

# A row for each row, column and scale of `frames`. The `channels` have a white of 1.
csdd_descriptors <- function(channels, frames) {
  sides <- dim(channels[[1]])
  shape <- c(length(csdd_places$down), nrow(frames))
  each <- function(x) broadcast(x, shape[1], shape)
  nearest <- function(k, offsets) {
    at <- floor(each(frames[, k]) + each(frames[, 3]) * offsets + 0.5) %% (2 * sides[k] - 2)
    pmin(at, 2 * sides[k] - 2 - at)
  }
  places <- nearest(1, csdd_places$down) + nearest(2, csdd_places$across) * sides[1] + 1
  parts <- lapply(seq_along(channels), function(k) {
    lowest <- if (k == 1) 0 else -1
    width <- (1 - lowest) / csdd_levels
    position <- (looked_up(channels[[k]], places) - lowest) / width
    sampled_distributions(with_shape(position, c(shape[1] / 2, 2 * shape[2]))) * width
  })
  if (length(parts) == 1) {
    # Both channels of colour are 0 in a grey image.
    step <- (seq_len(csdd_levels) > csdd_levels / 2) * 2 / csdd_levels
    parts[2:3] <- list(broadcast(gpu_array(step, "single"), 1, dim(parts[[1]])))
  }
  t(do.call(rbind, lapply(parts, with_shape, c(2 * csdd_levels, shape[2]))))
}

# The column means of shares_below() at every level, with a column for each of `position`. They
# come from each level's count of values, and the sum of how far into it they lie.
sampled_distributions <- function(position) {
  shape <- c(csdd_levels, ncol(position))
  position <- pmin(pmax(position, 0), csdd_levels)
  level <- pmin(floor(position), csdd_levels - 1)
  firsts <- broadcast(seq(1, by = csdd_levels, length.out = shape[2]), nrow(level), dim(level))
  groups <- list(codes = stored_as(with_shape(level + firsts), "integer"), count = prod(shape))
  counts <- gpu_array(with_shape(group_sizes(groups), shape), "single")
  beyond <- reduce_groups(gpu_array(with_shape(position - level), "single"), "sum", groups)
  running <- gpu_array(lower.tri(diag(csdd_levels), diag = TRUE), "single")
  (running %*% counts - beyond) / nrow(position)
}
