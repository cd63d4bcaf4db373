# SIFT's keypoints: extremes of the differences between neighbouring Gaussian levels.

# Lowe's settings, but for `contrast`, which is OpenCV's. See R/keypoints-peaks.R.
sift_settings <- list(sigma = 1.6, stored = 6, border = 5, contrast = 0.04 / 3, edge_ratio = 10)

sift_keypoints <- function(image) {
  grey <- without_hot_pixels(grey_image(image), image)
  limits <- grey$limits
  span <- limits[2] - limits[1]
  octaves <- sift_octaves(image)
  if (is_blank_range(limits) || length(octaves$rows) == 0) {
    return(no_sift_keypoints())
  }
  scanned <- kept_step("sift_scan")(gpu_array((grey$values - limits[1]) / span, "single"))
  on_space <- function(name) function(...) kept_step(name)(scanned$space, ...)
  peaks <- scale_space_peaks(scanned$flags, octaves, sift_settings, on_space("sift_refine"))
  angles <- if (length(peaks)) {
    t(as_plain(in_keypoint_batches(peaks$table, peaks$rows, on_space("sift_orientations"))))
  }
  found <- which(!is.na(angles))
  if (length(found) == 0) {
    return(no_sift_keypoints())
  }
  rows <- peaks$rows[(found - 1L) %/% nrow(angles) + 1L]
  angles <- angles[found]
  points <- c(peak_points(peaks$table, rows, 0.5, span), list(orientation = angles))
  frames <- matrix_part(peaks$table, index_axis(rows, nrow(peaks$table)), run_axis(6))
  frames <- cbind(frames, angles, deparse.level = 0)
  descriptors <- in_keypoint_batches(frames, seq_along(rows), on_space("sift_descriptors"))
  list(points = list2DF(points), descriptors = descriptors)
}

no_sift_keypoints <- function() {
  none <- numeric()
  list(
    points = data.frame(x = none, y = none, scale = none, score = none, orientation = none),
    descriptors = matrix(0, 0, 128)
  )
}

# The first octave has a pixel between each two of the image's.
sift_octaves <- function(image) octave_layout(2 * dim(image)[1:2] - 1, sift_settings)

# The scale `space` of Gaussian levels, and the `flags` of the extremes of their differences.
sift_scan <- function(grey) {
  octaves <- sift_octaves(grey)
  sigma <- sift_settings$sigma
  # A camera's image is taken to have a blur of half a pixel, which doubling makes 1.
  first <- gpu_blur(sift_doubled(grey), sqrt(sigma^2 - 1), "mirror")
  space <- do.call(c, gaussian_octaves(first, sigma, length(octaves$rows)))
  flags <- lapply(seq_along(octaves$rows), function(octave) {
    differences <- octave_view(space, octaves, octave, 1) - octave_view(space, octaves, octave)
    extreme_flags(differences, sift_settings, with_minima = TRUE)
  })
  list(space = space, flags = do.call(c, flags))
}

sift_doubled <- function(x) {
  below <- function(n) seq_len(2 * n - 1) %/% 2 + 1
  above <- function(n) (seq_len(2 * n - 1) + 1) %/% 2
  x <- x[above(nrow(x)), ] + x[below(nrow(x)), ]
  (x[, above(ncol(x))] + x[, below(ncol(x))]) / 4
}

sift_refine <- function(space, places, layout) {
  refined_peaks(places, layout, sift_settings, function(places, area) {
    looked_up(space, places + area) - looked_up(space, places)
  })
}
