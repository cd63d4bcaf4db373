# The range of an image's values, which its thresholds and levels are shares of.

# `values` with hot and dead pixels clipped, and their `limits`. They are made from all of `image`.
# A pixel is hot if it lies far beyond both the bulk of the values and every patch, so that neither
# a fine texture nor one small spot is taken for a fault.
without_hot_pixels <- function(values, image) {
  extremes <- as.vector(kept_step("pixel_and_patch_extremes")(values))
  limits <- extremes[1:2]
  if (!is.finite(limits[2] - limits[1])) {
    check_finite_pixels(image, "image")
    abort("`image` has values too large to subtract.")
  }
  fences <- function(bulk, widths) bulk + c(-widths, widths) * max(bulk[2] - bulk[1], 0)
  is_inside <- function(ends) limits[1] >= ends[1] && limits[2] <= ends[2]
  # The range that is exceeded, if one is. A Gaussian spot of 1.2 pixels exceeds neither.
  exceeded <- function(narrow, wide) {
    if (!is_inside(fences(wide, 4))) wide else if (!is_inside(fences(narrow, 0.5))) narrow
  }
  bulk <- exceeded(extremes[3:4], extremes[5:6])
  if (!is.null(bulk)) {
    count <- length(values)
    few <- max(count %/% 1000, min(25, count %/% 100))
    most <- order_statistics(values, c(1 + few, count - few))
    bulk <- exceeded(range(extremes[3:4], most), range(extremes[5:6], most))
  }
  if (is.null(bulk) || is_blank_range(bulk)) {
    return(list(values = values, limits = limits))
  }
  ends <- fences(bulk, 0.5)
  limits <- as.vector(range(ifelse(values >= ends[1] & values <= ends[2], values, bulk[1])))
  list(values = pmin(pmax(values, limits[1]), limits[2]), limits = limits)
}

# The least and greatest values; then those that a pixel reaches together with the four that are 1
# away, and 2 away. These are the extremes of a dilation and of an erosion.
pixel_and_patch_extremes <- function(x) {
  steps <- list(c(1, 0, 0), c(-1, 0, 0), c(0, 1, 0), c(0, -1, 0))
  images <- list(x, x)
  for (reach in 1:2) {
    around <- lapply(steps, function(by) gpu_shift(x, reach * by[seq_along(dim(x))], "mirror"))
    images <- c(images, list(Reduce(pmax, around, x), Reduce(pmin, around, x)))
  }
  do.call(c, Map(reduce_margin, images, c("min", "max")))
}

# A filter in single precision leaves about this much ripple on a constant image.
is_blank_range <- function(limits) limits[2] - limits[1] <= 1e-6 * max(abs(limits))
