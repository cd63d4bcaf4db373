#' Find and describe an image's keypoints
#'
#' Finds places that can be recognised in another picture of the same scene, even if that is
#' rotated, nearer or differently lit, and describes each by a row of numbers.
#'
#' Values are read relative to the image's own range, so its units do not matter. A blank image has
#' no keypoints, and nor has one that is too small to hold any. The arithmetic is in single
#' precision.
#'
#' Hot and dead pixels are first clipped to the range of the others. They are specks or lines up to
#' two pixels wide that lie beyond that range by half its width, or up to four wide and beyond it by
#' four widths. They may make up 25 pixels of a small image, or 0.1% of a large one.
#'
#' @section SIFT:
#' Lowe's (2004) scale-invariant feature transform, on the image in grey and at twice its size.
#' Keypoints are the extremes, over place and scale, of differences of Gaussians, less those that
#' are faint or lie on an edge. Each takes the direction of the gradients around it, and is listed
#' once for each strong direction. Its descriptor has 8 directions in each of 4 by 4 cells, and
#' length 1. Compare descriptors by Euclidean distance.
#'
#' @section Centre-surround:
#' Collins and Ge's (2008) keypoints are the maxima of [gpu_csdd()] over place and scale, less
#' ridges and those under 5% of the image's range. They are patches that differ from their surround
#' in colour or texture, and a disc of radius `a` has the scale `a / sqrt(2)`. The search uses
#' differences of Gaussians on a pyramid, from a scale of about 2.5 pixels.
#'
#' The descriptor is six cumulative distributions of 128 levels: the centre's and then the ring's,
#' for each channel in turn. Each is multiplied by the width of a level, so the Manhattan distance
#' between two descriptors is the sum of six Mallows distances, as a share of white. White is 1, 255
#' or 65,535 if the image fits one of those and spans a sixteenth of it. Otherwise black and white
#' are the image's own extremes. These descriptors change with the lighting, and SIFT's hardly do.
#'
#' @param image An image of up to 2^25 pixels: a numeric or logical matrix, or an array of
#'   `[row, column, channel]`, plain or on the device; or a raster. Values must be finite. Alpha is
#'   left out.
#' @param method One string: `"sift"` or `"csdd"`.
#' @return A list of plain data, of class `gpu_keypoints`:
#'   * `points`, a data frame with the highest score first. `x` counts columns and `y` rows, with
#'     pixel `[i, j]` centred on `x = j`, `y = i`. `scale` is the Gaussian's standard deviation in
#'     pixels, and `score` is in the image's units. SIFT's `orientation` is in radians, from the
#'     `x` axis towards the `y` axis.
#'   * `descriptors`, a matrix with a row for each point.
#'   * `method`, and `size`, the image's rows and columns.
#' @references Lowe, D. G. (2004). Distinctive image features from scale-invariant keypoints.
#'   *International Journal of Computer Vision*, 60, 91-110.
#'
#' Collins, R. T. and Ge, W. (2008). CSDD features: center-surround distribution distance for
#'   feature extraction and matching. *European Conference on Computer Vision*.
#' @seealso [plot.gpu_keypoints()] draws them, and [gpu_match()] pairs those of two images.
#' @examples
#' hills <- as.matrix(gpu_blur(matrix(rnorm(60 * 80), 60), 3))
#' found <- gpu_keypoints(hills)
#' found
#' head(found$descriptors[, 1:8])
#' @export
gpu_keypoints <- function(image, method = c("sift", "csdd")) {
  method <- if (missing(method)) "sift" else check_choice(method)
  found <- device_keypoints(image, method)
  found$descriptors <- as_plain(found$descriptors)
  found
}

# The same, with the descriptors left on the device.
device_keypoints <- function(image, method) {
  pixels <- picture_on_device(image)
  on.exit(park_kept_steps())
  found <- switch(method, sift = sift_keypoints(pixels), csdd = csdd_keypoints(pixels))
  structure(c(found, list(method = method, size = dim(pixels)[1:2])), class = "gpu_keypoints")
}

most_keypoint_pixels <- 2^25

# Grey or three colours, in double, so that a change of units is lost in the rounding to single.
picture_on_device <- function(image) {
  if (is_recorded(image)) refuse_recording("Keypoints and their scores cannot be recorded.")
  pixels <- image_pixels(image, "image")
  if (image_channels(pixels) > 4) check_image(pixels, "image")
  count <- prod(dim(pixels)[1:2])
  if (count > most_keypoint_pixels) {
    abort("`image` has ", count_of(count, "pixel"), ", and the limit is 2^25: shrink or crop it.")
  }
  without_alpha(with_shape(device_image(pixels, "double"), dim(pixels)))
}

# The function of single numbers called `name`, as one pass. Reading its code takes longer than a
# batch does, so that is done once.
keypoint_pass <- function(name) {
  if (is.null(the$keypoint_passes[[name]])) {
    # The compiler reads the body of a function only if that belongs to no namespace that it knows.
    f <- `environment<-`(get(name), new.env(parent = baseenv()))
    the$keypoint_passes[[name]] <- gpu_fuse(f)
  }
  the$keypoint_passes[[name]]
}

# Gives `f` the `rows` of the device matrix `table` in batches of one size, so that one recording
# serves any number of rows. `f` returns a row for each, and these are bound on the device.
in_keypoint_batches <- function(table, rows, f, size = keypoint_batch_size()) {
  count <- length(rows)
  parts <- lapply(seq.int(0L, count - 1L, size), function(done) {
    taken <- min(size, count - done)
    batch <- c(rows[done + seq_len(taken)], rep.int(rows[count], size - taken))
    result <- f(matrix_part(table, index_axis(batch, nrow(table))))
    if (taken < size) matrix_part(result, run_axis(taken)) else result
  })
  if (length(parts) == 1) parts[[1]] else do.call(rbind, parts)
}

keypoint_batch_size <- function() if (is.null(card_of_use())) 256L else 4096L

# `table[places]` with the shape of `places`, which are known to be in range.
looked_up <- function(table, places) {
  gather(table, list(index_axis(places, length(table))), dim = dim(places))
}

#' @export
print.gpu_keypoints <- function(x, ...) {
  count <- nrow(x$points)
  kind <- c(sift = "SIFT keypoint", csdd = "centre-surround keypoint")[[x$method]]
  cat(count_of(count, kind), " in an image of ", x$size[1], " rows and ", x$size[2], " columns\n",
    sep = ""
  )
  if (count > 0) {
    cat("Each has a descriptor of ", ncol(x$descriptors), " numbers. The strongest:\n", sep = "")
    draw_with(print, list(...), list(x = x$points[seq_len(min(count, 6)), ], digits = 4))
  }
  invisible(x)
}

#' Draw keypoints over their image
#'
#' Each keypoint is a circle of radius `sqrt(2) * scale`, the size of the disc that would give it,
#' with a spoke for its orientation if it has one.
#'
#' @param x A result of [gpu_keypoints()].
#' @param image The image in which they were found, or `NULL` for an empty frame.
#' @param n One whole number: at most this many are drawn, the strongest first.
#' @param col The colours of the circles, recycled.
#' @param ... Passed to [show_image()].
#' @return `x`, invisibly.
#' @seealso [gpu_keypoints()], [gpu_match()]
#' @examples
#' plot(gpu_keypoints(volcano), volcano, col = "red")
#' @export
plot.gpu_keypoints <- function(x, image = NULL, n = 500, col = "orange", ...) {
  n <- check_number(n, min = 0, arg = "n")
  pixels <- if (is.null(image)) array(NA_real_, x$size) else image_pixels(image, "image")
  if (any(dim(pixels)[1:2] != x$size)) {
    refuse(image, "image", sprintf("the keypoints' image, of %d by %d", x$size[1], x$size[2]))
  }
  plot_image(pixels, ...)
  shown <- x$points[seq_len(min(n, nrow(x$points))), ]
  radius <- sqrt(2) * shown$scale
  if (nrow(shown) > 0) {
    graphics::symbols(shown$x, shown$y, circles = radius, inches = FALSE, add = TRUE, fg = col)
  }
  if (length(shown$orientation)) {
    tip <- complex(real = shown$x, imaginary = shown$y) + radius * exp(1i * shown$orientation)
    graphics::segments(shown$x, shown$y, Re(tip), Im(tip), col = col)
  }
  invisible(x)
}
