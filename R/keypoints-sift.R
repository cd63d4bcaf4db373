# SIFT's keypoints. Every level of every octave lies in one vector, the scale space, so that the
# candidates of all octaves are refined and described together. Rows, columns and levels count
# from 0 here.

# Lowe's settings, but for `contrast`, a share of the image's range, which is OpenCV's.
sift_settings <- list(sigma = 1.6, levels = 3, contrast = 0.04 / 3, edge_ratio = 10, border = 5)

sift_keypoints <- function(image) {
  grey <- grey_image(image)
  limits <- finite_range(grey, image)
  octaves <- sift_octaves(dim(grey))
  if (is_blank_range(limits) || length(octaves$rows) == 0) {
    return(no_sift_keypoints())
  }
  step <- function(name) keypoint_step(name, length(grey))
  grey <- gpu_array((grey - limits[1]) / (limits[2] - limits[1]), "single")
  scanned <- step("sift_scan")(grey)
  for_each <- function(table, name) {
    f <- step(name)
    in_keypoint_batches(table, function(batch) f(scanned$space, batch))
  }

  candidates <- sift_candidates(as_plain(true_places(scanned$is_extreme)), octaves)
  if (length(candidates$octave) == 0) {
    return(no_sift_keypoints())
  }
  points <- distinct_extremes(for_each(candidates$table, "sift_refine"), candidates$octave, octaves)
  if (length(points$score) == 0) {
    return(no_sift_keypoints())
  }
  angles <- t(for_each(points$frames, "sift_orientations"))
  found <- which(!is.na(angles))
  if (length(found) == 0) {
    return(no_sift_keypoints())
  }
  owner <- (found - 1L) %/% nrow(angles) + 1L
  frames <- cbind(points$frames[owner, , drop = FALSE], angles[found])
  spacing <- 2^(points$octave[owner] - 2)
  list(
    points = list2DF(list(
      x = frames[, 2] * spacing + 1, y = frames[, 1] * spacing + 1, scale = frames[, 3] * spacing,
      score = points$score[owner] * (limits[2] - limits[1]), orientation = angles[found]
    )),
    descriptors = for_each(frames, "sift_descriptors")
  )
}

no_sift_keypoints <- function() {
  none <- numeric()
  list(
    points = data.frame(x = none, y = none, scale = none, score = none, orientation = none),
    descriptors = matrix(0, 0, 128)
  )
}

# The `rows` and `columns` of each octave, and how many elements of the scale space come `before`
# it. The first has a pixel between each two of the image's.
sift_octaves <- function(sides) {
  rows <- ceiling((2 * sides[1] - 1) / 2^(0:25))
  columns <- ceiling((2 * sides[2] - 1) / 2^(0:25))
  kept <- pmin.int(rows, columns) > 2 * sift_settings$border + 1
  sizes <- (rows * columns)[kept] * (sift_settings$levels + 3)
  list(rows = rows[kept], columns = columns[kept], before = cumsum(sizes) - sizes)
}

# The scale `space`, and for each pixel inside the borders of its inner levels, whether it
# `is_extreme`.
sift_scan <- function(grey) {
  octaves <- sift_octaves(dim(grey))
  inner <- sift_settings$levels
  sigmas <- sift_settings$sigma * 2^(0:(inner + 2) / inner)
  # A camera's image is taken to have a blur of half a pixel, which doubling makes 1.
  level <- gpu_blur(sift_doubled(grey), sqrt(sigmas[1]^2 - 1), "mirror")
  levels <- list()
  for (octave in seq_along(octaves$rows)) {
    own <- list(level)
    for (more in sqrt(diff(sigmas^2))) {
      own <- c(own, list(gpu_blur(own[[length(own)]], more, "mirror")))
    }
    levels <- c(levels, own)
    level <- own[[inner + 1]][seq(1, nrow(level), 2), seq(1, ncol(level), 2)]
  }
  space <- do.call(c, levels)
  is_extreme <- lapply(seq_along(octaves$rows), function(octave) {
    sides <- c(octaves$rows[octave], octaves$columns[octave], inner + 2)
    from <- function(first) gather(space, list(run_axis(prod(sides), first)), dim = sides)
    first <- octaves$before[octave] + 1
    sift_extremes(from(first + sides[1] * sides[2]) - from(first))
  })
  list(space = space, is_extreme = do.call(c, is_extreme))
}

sift_doubled <- function(x) {
  below <- function(n) seq_len(2 * n - 1) %/% 2 + 1
  above <- function(n) (seq_len(2 * n - 1) + 1) %/% 2
  x <- x[above(nrow(x)), ] + x[below(nrow(x)), ]
  (x[, above(ncol(x))] + x[, below(ncol(x))]) / 4
}

# The bar is half of what a keypoint needs, since refinement may raise a value.
sift_extremes <- function(differences) {
  margins <- c(sift_settings$border, sift_settings$border, 1)
  sides <- dim(differences)
  moved <- function(by) {
    gather(differences, Map(run_axis, sides - 2 * margins, margins + 1 + by), strides_of(sides))
  }
  highest <- sift_settings$contrast / 2
  lowest <- -highest
  for (k in (1:27)[-14]) {
    neighbour <- moved(c(arrayInd(k, c(3, 3, 3))) - 2)
    highest <- pmax(neighbour, highest)
    lowest <- pmin(neighbour, lowest)
  }
  centre <- moved(0)
  centre >= highest | centre <= lowest
}

# From places among the flags of sift_scan(): each one's `octave`, and a `table` for sift_refine().
sift_candidates <- function(places, octaves) {
  border <- sift_settings$border
  rows <- as.integer(octaves$rows - 2 * border)
  columns <- as.integer(octaves$columns - 2 * border)
  firsts <- as.integer(cumsum(c(1, rows * columns * sift_settings$levels)))
  octave <- findInterval(places, firsts)
  within <- places - firsts[octave]
  line <- within %/% rows[octave]
  list(octave = octave, table = cbind(
    within %% rows[octave] + border, line %% columns[octave] + border,
    line %/% columns[octave] + 1, octaves$before[octave], octaves$rows[octave],
    octaves$columns[octave]
  ))
}

# Fits a quadratic around each candidate, and moves to a neighbour if the peak is nearer to that.
# The result's columns are the row, column and level reached, the peak's offsets from them, and its
# score, which is 0 if the candidate is rejected.
sift_refine <- function(space, table) {
  at <- list(table[, 1], table[, 2], table[, 3])
  rows <- table[, 5]
  area <- rows * table[, 6]
  border <- sift_settings$border
  lowest <- c(border, border, 1)
  highest <- list(rows - border - 1, table[, 6] - border - 1, sift_settings$levels)
  shape <- c(nrow(table), 27)
  cube <- arrayInd(1:27, c(3, 3, 3)) - 2
  spread <- function(k) broadcast(cube[, k], shape[1], shape)
  around <- spread(1) + spread(2) * rows + spread(3) * area
  for (round in 1:3) {
    if (round > 1) {
      at <- lapply(1:3, function(k) {
        by <- gpu_array(ifelse(abs(peak[[k]]) > 0.6, sign(peak[[k]]), 0), "double")
        pmin(pmax(at[[k]] + by, lowest[k]), highest[[k]])
      })
    }
    places <- around + (table[, 4] + 1 + at[[1]] + at[[2]] * rows + at[[3]] * area)
    peak <- quadratic_peak(looked_up(space, places + area) - looked_up(space, places))
  }
  do.call(cbind, c(at, lapply(peak, gpu_array, "double")))
}

# `cube` has a row of 3 x 3 x 3 values for each candidate. Gives three offsets and a score.
quadratic_peak <- function(cube) {
  value <- function(by) cube[, 14 + by]
  slope <- function(a) (value(a) - value(-a)) / 2
  bend <- function(a) value(a) + value(-a) - 2 * value(0)
  twist <- function(a, b) (value(a + b) - value(a - b) - value(b - a) + value(-a - b)) / 4
  as_fused(newton_peak)(
    value(0), slope(1), slope(3), slope(9), bend(1), bend(3), bend(9), twist(1, 3),
    twist(1, 9), twist(3, 9), sift_settings$contrast, sift_settings$edge_ratio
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

# The candidates that were accepted, the strongest first, and one of any that ended on the same
# pixel. See patch_gradients() for `frames`.
distinct_extremes <- function(refined, octave, octaves) {
  rows <- octaves$rows[octave]
  columns <- octaves$columns[octave]
  before <- octaves$before[octave] + refined[, 3] * rows * columns
  score <- refined[, 7]
  kept <- which(score > 0 & !duplicated(before + refined[, 1] + refined[, 2] * rows))
  kept <- kept[sort.list(score[kept], decreasing = TRUE, method = "radix")]
  peak <- refined[kept, 1:3, drop = FALSE] + refined[kept, 4:6, drop = FALSE]
  peak[, 3] <- sift_settings$sigma * 2^(peak[, 3] / sift_settings$levels)
  frames <- cbind(peak, before[kept], rows[kept], columns[kept])
  list(frames = frames, octave = octave[kept], score = score[kept])
}
