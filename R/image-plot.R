#' Draw an image
#'
#' Draws an image with its first row on top. Pixel `[i, j]` is centred on `x = j` and `y = i`, so
#' [points()] and [lines()] can draw over it. Alpha is left out, and a missing pixel is left blank.
#'
#' @param x An image: a numeric or logical matrix, or an array of `[row, column, channel]` with up
#'   to four channels, plain or on the device; or a raster.
#' @param ... Passed to [plot()], but for these:
#'   * `zlim`, two numbers: the values that are black and white. By default a grey image spans its
#'     own range, and colours span 0 to 1, to 255 or to their largest value, whichever suits them.
#'   * `col`, a vector of colours that replaces the greys.
#' @return `x`, invisibly.
#' @seealso [gpu_convolve()], `vignette("images", package = "cudastat")`
#' @examples
#' show_image(volcano, col = hcl.colors(50), main = "Maunga Whau")
#' top <- which(volcano == max(volcano), arr.ind = TRUE)
#' points(top[, "col"], top[, "row"], pch = 3)
#' @export
show_image <- function(x, ...) {
  plot_image(image_pixels(x, "x"), ...)
  invisible(x)
}

# Draws a plain or device image with its first row on top. Pixel [i, j] is centred on x = j, y = i,
# so that points() and lines() can draw over it. Grey values span `zlim`, or else their own range,
# in the colours `col`; colours span `zlim`, or else 0 to white. The rest of `...` goes to plot().
# `defaults` are further arguments, which those in `...` override.
plot_image <- function(image, ..., defaults = list()) {
  given <- list(...)
  given <- c(given, defaults[setdiff(names(defaults), names(given))])
  image <- as_plain(image)
  colours <- pixel_colours(image, given[["zlim"]], given[["col"]])
  has_axes <- check_flag(given[["axes"]] %||% TRUE, "axes")
  given[c("zlim", "col", "axes")] <- NULL
  right <- ncol(image) + 0.5
  bottom <- nrow(image) + 0.5
  draw_with(graphics::plot.default, given, list(
    x = NA, type = "n", xlim = c(0.5, right), ylim = c(bottom, 0.5), asp = 1, xaxs = "i",
    yaxs = "i", xlab = if (has_axes) "x" else "", ylab = if (has_axes) "y" else "", axes = FALSE
  ))
  draw_pixels(colours)
  if (has_axes) {
    ticks <- function(end) intersect(pretty(c(1, end)), seq_len(end))
    graphics::axis(1, ticks(right), pos = bottom)
    graphics::axis(2, ticks(bottom), pos = 0.5)
  }
  invisible()
}

# Adds a matrix of colours to a plot, after `left` columns and `top` rows.
draw_pixels <- function(colours, left = 0, top = 0) {
  x <- left + 0.5 + 0:ncol(colours)
  y <- top + 0.5 + 0:nrow(colours)
  if (can_draw_raster(colours)) {
    graphics::rasterImage(grDevices::as.raster(colours), min(x), max(y), max(x), min(y),
      interpolate = FALSE
    )
  } else {
    j <- col(colours)
    i <- row(colours)
    graphics::rect(x[j], y[i + 1], x[j + 1], y[i], col = colours, border = NA)
  }
}

# The colour of each pixel of a plain image, and NA where a value is missing.
pixel_colours <- function(image, zlim = NULL, col = NULL) {
  channels <- image_channels(image)
  if (channels > 4) abort("An image of ", channels, " channels cannot be drawn: choose up to 4.")
  shown <- without_alpha(image)
  is_grey <- length(dim(shown)) == 2
  if (!is_grey && !is.null(col)) abort("`col` is for grey images, and this one has colours.")
  zlim <- check_value_limits(zlim %||% value_limits(shown, is_grey))
  level <- pmin(pmax((shown - zlim[1]) / (zlim[2] - zlim[1]), 0), 1)
  if (is_grey) {
    col <- col %||% grDevices::gray(0:255 / 255)
    return(matrix(col[pmin(floor(level * length(col)) + 1, length(col))], nrow(image)))
  }
  level <- matrix(level, ncol = 3)
  known <- !is.na(rowSums(level))
  colours <- matrix(NA_character_, nrow(image), ncol(image))
  colours[known] <- grDevices::rgb(level[known, , drop = FALSE])
  colours
}

# Colours that slightly overshoot 1 or 255, as filtered ones do, keep that white.
value_limits <- function(values, is_grey) {
  seen <- values[is.finite(values)]
  if (length(seen) == 0) {
    return(0:1)
  }
  if (is_grey && min(seen) < max(seen)) {
    return(as.double(range(seen)))
  }
  top <- max(seen)
  c(0, if (top < 2) 1 else if (top < 510) 255 else top)
}

check_value_limits <- function(zlim) {
  if (!is.numeric(zlim) || length(zlim) != 2 || !all(is.finite(zlim)) || zlim[1] >= zlim[2]) {
    refuse(zlim, "zlim", "two finite numbers, the smaller first")
  }
  as.vector(zlim)
}
