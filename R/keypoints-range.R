# The range of an image's values, which its thresholds and levels are shares of.

# `values` with hot and dead pixels clipped, and their `limits`. They are made from all of `image`.
# A pixel is hot if it lies far beyond both the bulk of the values and every patch, so that neither
# a fine texture nor one small spot is taken for a fault.
without_hot_pixels <- function(values, image) {
  extremes <- as.vector(keypoint_step("pixel_and_patch_extremes")(values))
  limits <- extremes[1:2]
  if (!is.finite(limits[2] - limits[1])) {
    check_finite_pixels(image, "image")
    abort("`image` has values too large to subtract.")
  }
  fences <- function(bulk) bulk + c(-0.5, 0.5) * max(bulk[2] - bulk[1], 0)
  is_inside <- function(ends) limits[1] >= ends[1] && limits[2] <= ends[2]
  bulk <- extremes[3:4]
  if (!is_inside(fences(bulk))) {
    few <- max(floor(length(values) / 1000), min(4, floor(length(values) / 100)))
    bulk <- range(bulk, order_statistics(values, c(1 + few, length(values) - few)))
  }
  ends <- fences(bulk)
  if (is_inside(ends) || is_blank_range(bulk)) {
    return(list(values = values, limits = limits))
  }
  limits <- as.vector(range(ifelse(values >= ends[1] & values <= ends[2], values, bulk[1])))
  list(values = pmin(pmax(values, limits[1]), limits[2]), limits = limits)
}

# The least and greatest values, and then the least and greatest that a pixel reaches together with
# its four neighbours: the extremes of a dilation and of an erosion.
pixel_and_patch_extremes <- function(x) {
  steps <- list(c(1, 0, 0), c(-1, 0, 0), c(0, 1, 0), c(0, -1, 0))
  around <- c(list(x), lapply(steps, function(by) gpu_shift(x, by[seq_along(dim(x))], "nearest")))
  images <- list(x, x, Reduce(pmax, around), Reduce(pmin, around))
  do.call(c, Map(reduce_margin, images, c("min", "max")))
}

# A filter in single precision leaves about this much ripple on a constant image.
is_blank_range <- function(limits) limits[2] - limits[1] <= 1e-6 * max(abs(limits))
