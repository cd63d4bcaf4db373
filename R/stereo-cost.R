# The cost of each disparity at each pixel of the left image, as an array of [row, column, label].

# Differences of brightness are in the units of stereo_view(), and costs go from 0 to 1.
stereo_constants <- list(
  census_reach = 2, # a window of 5 by 5
  census_softness = 0.25, # the difference from which a neighbour counts as brighter or darker
  shares = c(census = 0.4, slope = 0.45, colour = 0.15),
  mismatch = c(census = 0.8, slope = 0.8, colour = 1.5), # the difference that costs in full
  unseen = 0.7, # the cost of a match beyond the right image
  edge = 2, # the difference over which the tie between two pixels falls to 1 / e
  least_tie = 0.1,
  pooling_steps = c(1, 2),
  doubt = 0.1, # the weight of a pixel that the right image matches with another
  refining_steps = c(1, 2, 4)
)

# An image as a list of `channels` and their mean, `grey`. The unit is the mean difference between
# neighbours, and each channel's median is 0, so a change of gain or offset changes nothing.
stereo_view <- function(image) {
  image <- gpu_array(image, "double")
  channels <- if (image_channels(image) == 1) {
    list(with_shape(image, dim(image)))
  } else {
    lapply(1:3, function(k) with_shape(image_channel(image, k), dim(image)[1:2]))
  }
  grey <- sum_of(channels) / length(channels)
  steps <- sum_of(lapply(unit_steps(2), function(by) abs(gpu_shift(grey, by) - grey))) / 2
  # The cap keeps a few stray pixels from setting the unit.
  units <- c(mean(pmin(steps, quantile(steps, 0.99, names = FALSE))), mean(steps), 1)
  unit <- units[units > 0][1]
  channels <- lapply(channels, function(x) in_flow_units(x - median(x), unit, "single"))
  list(channels = channels, grey = sum_of(channels) / length(channels))
}

matching_cost <- function(left, right, count) {
  size <- c(dim(left$grey), count)
  # The mean difference of the features that `f` gives of a view.
  apart <- function(f) {
    each <- Map(function(a, b) abs(at_disparities(b, count) - with_shape(a)), f(left), f(right))
    sum_of(each) / length(each)
  }
  features <- list(
    census = function(view) soft_census(view$grey),
    slope = function(view) {
      lapply(view$channels, function(x) (gpu_shift(x, c(0, 1)) - gpu_shift(x, c(0, -1))) / 2)
    },
    colour = function(view) view$channels
  )
  cost <- sum_of(Map(
    function(f, share, mismatch) share * pmin(apart(f) / mismatch, 1),
    features, stereo_constants$shares, stereo_constants$mismatch
  ))
  is_seen <- at_disparities(filled(1, dim = size[1:2], precision = "single"), count)
  is_seen * cost + (1 - is_seen) * stereo_constants$unseen
}

# Is each neighbour brighter or darker? This is the census transform of Zabih and Woodfill (1994),
# from -1 to 1, with a ramp so that noise does not decide between equals.
soft_census <- function(grey) {
  reach <- -stereo_constants$census_reach:stereo_constants$census_reach
  offsets <- Filter(function(by) any(by != 0), Map(c, reach, rep(reach, each = length(reach))))
  grey <- grey / stereo_constants$census_softness
  lapply(offsets, function(by) pmin(pmax(gpu_shift(grey, by) - grey, -1), 1))
}

# A view whose element [y, x, d + 1] is the matrix's [y, x - d], or 0 before its first column.
at_disparities <- function(x, count) {
  rows <- nrow(x)
  padded <- c(filled(0, rows * count, precision = "single"), x)
  axes <- list(run_axis(rows), run_axis(ncol(x)), run_axis(count, count + 1, -1))
  gather(padded, axes, c(1, rows, rows), dim = c(dim(x), count))
}

# How strongly each pixel is tied to the one `by` further on: 1 for the same colour, and near 0
# across an edge.
colour_tie <- function(view, by) {
  apart <- do.call(pmax, lapply(view$channels, function(x) abs(gpu_shift(x, by) - x)))
  exp(-apart / stereo_constants$edge)
}

# Averages each disparity's costs over nearby pixels of like colour, by three taps that are twice as
# far apart in each round: an edge-avoiding a trous filter.
pooled_cost <- function(cost, view) {
  for (by in spread_steps(stereo_constants$pooling_steps)) {
    after <- colour_tie(view, by)
    before <- gpu_shift(after, -by)
    total <- 1 + before + after
    cost <- cost * with_shape(1 / total) + gpu_shift(cost, c(by, 0)) * with_shape(after / total) +
      gpu_shift(cost, c(-by, 0)) * with_shape(before / total)
  }
  cost
}

# Each of the `distances` down the columns and then along the rows.
spread_steps <- function(distances) Map(`*`, unit_steps(2), rep(distances, each = 2))

# Does the right image's best match for each pixel's own best match lead back to it? It does not
# where the pixel is hidden on the right.
is_matched_both_ways <- function(cost) {
  size <- dim(cost)
  pixels <- prod(size[1:2])
  best <- reduce_margin(cost, "which.min", 1:2)
  # Right pixel x meets left pixel x + d, so each label starts one column later.
  padded <- c(cost, filled(1, size[1] * size[3], precision = "single"))
  axes <- list(run_axis(pixels), run_axis(size[3]))
  sheared <- gather(padded, axes, c(1, pixels + size[1]), dim = c(pixels, size[3]))
  back <- reduce_margin(sheared, "which.min", 1)
  partner <- counting(pixels) - size[1] * (best - 1)
  partner >= 1 & abs(back[pmax(partner, 1)] - best) <= 1
}
