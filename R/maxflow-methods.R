#' Print and draw segmentations and disparity maps
#'
#' `plot()` draws the boundary that [gpu_maxflow()] has found over an image; the labels of
#' [gpu_mrf()] in colours, or their boundaries over an image; and the disparities of [gpu_stereo()],
#' with the nearest brightest. Pixel `[i, j]` is at `x = j`, `y = i`, with the first row on top.
#'
#' @param x A result of one of those functions.
#' @param image `NULL`, or an image with the rows and columns of the labels; for a volume, also an
#'   array like them. Without one, a max-flow is drawn over its `relaxed`.
#' @param slice For a volume, a whole number: the slice to draw. By default it is the middle one.
#' @param border The colour of the boundaries.
#' @param digits A whole number of significant digits.
#' @param ... For `plot()`, `col` and `zlim` for the colours of a grey image, and arguments of
#'   [plot.default()].
#' @return `x`, invisibly.
#' @seealso [show_image()]
#' @examples
#' summit <- gpu_maxflow(150 - volcano, wulff_disc(20))
#' plot(summit, volcano, border = "blue", col = terrain.colors(50))
#' @export
plot.gpu_maxflow <- function(x, image = NULL, slice = NULL, border = "red", ...) {
  size <- dim(x$labels)
  image <- image_pixels(image %||% x$relaxed, "image")
  labels <- x$labels
  if (length(size) == 3) {
    slice <- check_count(slice %||% ceiling(size[3] / 2), max = size[3], arg = "slice")
    labels <- image_channel(labels, slice)
    if (identical(dim(image), size)) image <- image_channel(image, slice)
  } else if (!is.null(slice)) {
    abort("`slice` is for volumes, and this is an image.")
  }
  plot_boundaries(labels, image, border, ...)
  invisible(x)
}

#' @rdname plot.gpu_maxflow
#' @export
plot.gpu_mrf <- function(x, image = NULL, border = "red", ...) {
  if (!is.null(image)) {
    plot_boundaries(x$labels, image_pixels(image), border, ...)
  } else if (!missing(border)) {
    abort("`border` is for boundaries over an `image`, which is not given.")
  } else {
    palette <- if (x$prior == "potts") "Dark 3" else "viridis"
    colours <- grDevices::hcl.colors(max(x$count, 2), palette)
    plot_image(x$labels, ..., defaults = list(col = colours, zlim = c(0.5, length(colours) + 0.5)))
  }
  invisible(x)
}

#' @rdname plot.gpu_maxflow
#' @export
plot.gpu_stereo <- function(x, ...) {
  limits <- c(0, max(x$disparities - 1, 1))
  plot_image(x$disparity, ..., defaults = list(col = grDevices::hcl.colors(256), zlim = limits))
  invisible(x)
}

# Draws the sides of the pixels that part two labels.
plot_boundaries <- function(labels, image, border, ...) {
  if (!identical(dim(image)[1:2], dim(labels))) {
    abort(
      "`image` is ", describe_size(dim(image)[1:2]), ", and the labels are ",
      describe_size(dim(labels)), "."
    )
  }
  as_argument_errors(grDevices::col2rgb(border))
  plot_image(image, ...)
  below <- which(diff(labels + 0) != 0, arr.ind = TRUE) + 0.5
  beside <- which(diff(t(labels) + 0) != 0, arr.ind = TRUE) + 0.5
  x <- c(below[, 2], beside[, 1])
  y <- c(below[, 1], beside[, 2])
  is_level <- seq_along(x) <= nrow(below)
  graphics::segments(x - is_level, y - (!is_level), x, y, col = border, lwd = 2)
}

#' @rdname plot.gpu_maxflow
#' @export
print.gpu_maxflow <- function(x, digits = 7, ...) {
  check_print_dots(...)
  digits <- check_digits(digits)
  noun <- if (length(dim(x$labels)) == 3) "voxel" else "pixel"
  cat(
    "Max-flow on ", describe_size(dim(x$labels)), " ", noun, "s, with the Wulff shape \"", x$shape,
    "\"\n", count_of(sum(x$labels), noun), " inside, with energy ",
    format(x$energy, digits = digits),
    if (x$shape != "box") paste0(" (relaxed: ", format(x$relaxed_energy, digits = digits), ")"),
    "\n", describe_gap(x, digits),
    sep = ""
  )
  invisible(x)
}

#' @rdname plot.gpu_maxflow
#' @export
print.gpu_mrf <- function(x, digits = 7, ...) {
  check_print_dots(...)
  digits <- check_digits(digits)
  cat(
    "Markov random field on ", describe_size(dim(x$labels)), " pixels, with the ",
    if (x$prior == "potts") "Potts" else "linear", " prior and lambda ",
    format(x$lambda, digits = digits), "\n", length(unique(c(x$labels))), " of ",
    count_of(x$count, "label"), " used, with energy ", format(x$energy, digits = digits), "\n",
    describe_gap(x, digits),
    sep = ""
  )
  invisible(x)
}

#' @rdname plot.gpu_maxflow
#' @export
print.gpu_stereo <- function(x, digits = 3, ...) {
  check_print_dots(...)
  digits <- check_digits(digits)
  number <- function(x) format(x, digits = digits)
  cat(
    "Disparities of ", describe_size(dim(x$disparity)), " pixels, from ", number(min(x$disparity)),
    " to ", number(max(x$disparity)), " of a possible ", x$disparities - 1, "\n",
    number(100 * mean(x$matched)), "% matched both ways\n", describe_gap(x, digits),
    sep = ""
  )
  invisible(x)
}

describe_gap <- function(x, digits) {
  gap <- format(x$gap, digits = min(digits, 2))
  paste0("Duality gap ", gap, "; ", describe_convergence(x), "\n")
}
