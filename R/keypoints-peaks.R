# Peaks over place and scale, for both kinds of keypoint. Every level of every octave lies in one
# vector, the scale space, so that the candidates of all octaves are refined together. Rows, columns
# and levels count from 0 here.
#
# A method's `settings` are the `sigma` of level 0 in an octave's pixels; how many levels of an
# octave are `stored`; the `border` that is not searched; the least `contrast`, as a share of the
# image's range; and the `edge_ratio`, the most that one curvature may be of the other.

# Levels 1 to this are searched. The scale doubles over as many.
octave_levels <- 3

# The `rows` and `columns` of each octave, from the `sides` of the first, and how many elements of
# the scale space come `before` it.
octave_layout <- function(sides, settings) {
  rows <- ceiling(sides[1] / 2^(0:25))
  columns <- ceiling(sides[2] / 2^(0:25))
  kept <- pmin.int(rows, columns) > 2 * settings$border + 1
  sizes <- (rows * columns)[kept] * settings$stored
  list(rows = rows[kept], columns = columns[kept], before = cumsum(sizes) - sizes)
}

# One list of the Gaussian levels of `count` octaves, six for each. `x` has a blur of `sigma`.
gaussian_octaves <- function(x, sigma, count) {
  increments <- sigma * sqrt(diff(4^(0:(octave_levels + 2) / octave_levels)))
  levels <- list()
  for (octave in seq_len(count)) {
    if (octave > 1) x <- every_other_pixel(levels[[length(levels) - 2]])
    levels <- c(levels, list(x))
    for (more in increments) {
      x <- gpu_blur(x, more, "mirror")
      levels <- c(levels, list(x))
    }
  }
  levels
}

every_other_pixel <- function(x) {
  steps <- c(2, 2, 1)[seq_along(dim(x))]
  sides <- ceiling(dim(x) / steps)
  gather(x, Map(run_axis, sides, 1, steps), strides_of(dim(x)), dim = sides)
}

# A view of five levels of an octave, from level `first`.
octave_view <- function(space, octaves, octave, first = 0) {
  sides <- c(octaves$rows[octave], octaves$columns[octave], octave_levels + 2)
  start <- octaves$before[octave] + first * sides[1] * sides[2] + 1
  gather(space, list(run_axis(prod(sides), start)), dim = sides)
}

# For each searched pixel of an octave's `scores`, is it a maximum, or `with_minima` either extreme?
# The bar is half of what a keypoint needs, since refinement may raise a value.
extreme_flags <- function(scores, settings, with_minima) {
  margins <- c(settings$border, settings$border, 1)
  sides <- dim(scores)
  moved <- function(by) {
    gather(scores, Map(run_axis, sides - 2 * margins, margins + 1 + by), strides_of(sides))
  }
  highest <- settings$contrast / 2
  lowest <- -highest
  for (k in (1:27)[-14]) {
    neighbour <- moved(cube_offsets[k, ])
    highest <- pmax(neighbour, highest)
    if (with_minima) lowest <- pmin(neighbour, lowest)
  }
  centre <- moved(0)
  if (with_minima) centre >= highest | centre <= lowest else centre >= highest
}

cube_offsets <- arrayInd(1:27, c(3, 3, 3)) - 2

# The peaks among the `flags` of all octaves, or NULL: the `rows` of refined_peaks()'s `table` that
# are kept, the strongest first. `refine` is given a batch of the flags' places, and the `layout`.
scale_space_peaks <- function(flags, octaves, settings, refine) {
  places <- true_places(flags)
  count <- length(places)
  if (count == 0) {
    return(NULL)
  }
  layout <- do.call(cbind, octaves)
  table <- in_keypoint_batches(
    with_shape(places, c(count, 1)), seq_len(count), function(batch) refine(batch, layout),
    size = 4L * keypoint_batch_size()
  )
  found <- as_plain(matrix_part(table, run_axis(count), run_axis(2, 8)))
  rows <- which(found[, 1] > 0)
  rows <- rows[!duplicated(found[rows, 2])]
  rows <- rows[sort.list(found[rows, 1], decreasing = TRUE, method = "radix")]
  if (length(rows)) list(table = table, rows = rows)
}

# The `x`, `y`, `scale` and `score` of these `rows` of refined_peaks()'s `table`. A pixel of the
# first octave is `spacing` of the image's, and a score of 1 is `unit` in its values.
peak_points <- function(table, rows, spacing, unit) {
  found <- as_plain(matrix_part(table, index_axis(rows, nrow(table)), index_axis(c(1:3, 7:8), 9)))
  spacing <- spacing * 2^(found[, 4] - 1)
  list(
    x = found[, 2] * spacing + 1, y = found[, 1] * spacing + 1, scale = found[, 3] * spacing,
    score = found[, 5] * unit
  )
}

# For the `places` of flags: each one's `octave`; the `rows`, `columns` and `before` of that, from
# the `layout`; and the row, column and level that it is `at`.
flagged_candidates <- function(places, layout, border) {
  layout <- gpu_array(layout)
  sizes <- (layout[, 1] - 2 * border) * (layout[, 2] - 2 * border) * octave_levels
  firsts <- cumsum(sizes) - sizes + 1
  places <- gpu_array(with_shape(places), "double")
  octave <- findInterval(places, firsts)
  of_octave <- function(k) looked_up(layout, octave + (k - 1) * nrow(layout))
  rows <- of_octave(1)
  columns <- of_octave(2)
  within <- places - looked_up(firsts, octave)
  line <- floor(within / (rows - 2 * border))
  level <- floor(line / (columns - 2 * border))
  list(octave = octave, rows = rows, columns = columns, before = of_octave(3), at = list(
    within - line * (rows - 2 * border) + border, line - level * (columns - 2 * border) + border,
    level + 1
  ))
}

# Fits a quadratic around each candidate, and moves to a neighbour if the peak is nearer to that.
# `scores_at(places, area)` reads the scale space, where the candidates' levels have `area` pixels.
#
# The result's first six columns are the peak's frame: its row, column and scale in its level, the
# elements of the space before that level, and the level's sides. Then come its octave, its score,
# which is 0 if it is rejected, and the element that it reached, as other candidates may have.
refined_peaks <- function(places, layout, settings, scores_at) {
  border <- settings$border
  start <- flagged_candidates(places, layout, border)
  at <- start$at
  rows <- start$rows
  area <- rows * start$columns
  lowest <- c(border, border, 1)
  highest <- list(rows - border - 1, start$columns - border - 1, octave_levels)
  shape <- c(length(places), 27)
  spread <- function(k) spread_out(cube_offsets[, k], shape[1], shape)
  around <- spread(1) + spread(2) * rows + spread(3) * area
  for (round in 1:3) {
    if (round > 1) {
      at <- lapply(1:3, function(k) {
        by <- gpu_array(ifelse(abs(peak[[k]]) > 0.6, sign(peak[[k]]), 0), "double")
        pmin(pmax(at[[k]] + by, lowest[k]), highest[[k]])
      })
    }
    before <- start$before + at[[3]] * area
    element <- before + 1 + at[[1]] + at[[2]] * rows
    peak <- quadratic_peak(scores_at(around + element, area), settings)
  }
  peak <- lapply(peak, gpu_array, "double")
  scale <- settings$sigma * 2^((at[[3]] + peak[[3]]) / octave_levels)
  cbind(
    at[[1]] + peak[[1]], at[[2]] + peak[[2]], scale, before, rows, start$columns, start$octave,
    peak[[4]], element,
    deparse.level = 0
  )
}

# `cube` has a row of 3 x 3 x 3 values for each candidate. Gives three offsets and a score.
quadratic_peak <- function(cube, settings) {
  value <- function(by) cube[, 14 + by]
  slope <- function(a) (value(a) - value(-a)) / 2
  bend <- function(a) value(a) + value(-a) - 2 * value(0)
  twist <- function(a, b) (value(a + b) - value(a - b) - value(b - a) + value(-a - b)) / 4
  keypoint_pass("newton_peak")(
    value(0), slope(1), slope(3), slope(9), bend(1), bend(3), bend(9), twist(1, 3),
    twist(1, 9), twist(3, 9), settings$contrast, settings$edge_ratio
  )
}

# One Newton step by Cramer's rule, from the derivatives in row (r), column (c) and level (l).
newton_peak <- function(value, r, c, l, rr, cc, ll, rc, rl, cl, contrast, ratio) {
  minor_rr <- cc * ll - cl * cl
  minor_rc <- rl * cl - rc * ll
  minor_rl <- rc * cl - rl * cc
  minor_cl <- rc * rl - rr * cl
  minor_ll <- rr * cc - rc * rc
  determinant <- rr * minor_rr + rc * minor_rc + rl * minor_rl
  scale <- ifelse(abs(determinant) > 1e-30, -1 / determinant, 0)
  down <- scale * (minor_rr * r + minor_rc * c + minor_rl * l)
  across <- scale * (minor_rc * r + (rr * ll - rl * rl) * c + minor_cl * l)
  up <- scale * (minor_rl * r + minor_cl * c + minor_ll * l)
  height <- abs(value + (r * down + c * across + l * up) / 2)
  is_near <- scale != 0 & pmax(abs(down), abs(across), abs(up)) < 0.7
  is_round <- (rr + cc)^2 * ratio < (ratio + 1)^2 * minor_ll
  list(down, across, up, ifelse(is_near & is_round & height >= contrast, height, 0))
}
