#' The convolution layer of a network
#'
#' Slides filters over a batch of images. As in other libraries for networks, the filters are not
#' flipped, so this is a cross-correlation: without stride or padding, `result[o, r, s, n]` is the
#' sum of `filters[o, c, i, j] * x[c, r + i - 1, s + j - 1, n]` over `c`, `i` and `j`.
#'
#' Channels come first, so `result + bias` adds a number to each output channel, and a change of
#' `dim` makes each case a column for a dense layer.
#'
#' It can be recorded by [gpu_compile()] and [gpu_iterate()], and [gpu_grad()] has its gradient in
#' `x` and in `filters`.
#'
#' @section Memory:
#' The patches under the filters are copied to the columns of a matrix, which is then multiplied.
#' That matrix has a number for each weight of one filter at each pixel of the result. A plain call
#' makes it in blocks of about 17 million numbers. A recorded step makes all of it at once, so give
#' that a batch of moderate size.
#'
#' @param x A numeric array `[channel, row, column, case]`, plain or on the device.
#' @param filters A numeric array `[output channel, input channel, row, column]`, plain or on the
#'   device.
#' @param stride One or two whole numbers: how far the filters move along the rows and the columns.
#' @param padding The zeros around each image:
#'   * `"same"`: enough for `ceiling(rows / stride)` rows, and likewise columns. Of an odd number of
#'     zeros, the extra one goes after the image.
#'   * `"valid"`: none.
#'   * one or two whole numbers up to 10,000: so many rows, and columns, on each side.
#' @return A `gpu_array` `[output channel, row, column, case]` without names. It is in single
#'   precision if the device arrays among `x` and `filters` are, and otherwise in double.
#' @seealso [gpu_pool2d()]
#' @examples
#' x <- array(volcano, c(1, dim(volcano), 1))
#' filters <- array(0, c(2, 1, 3, 3))
#' filters[1, 1, , 2] <- filters[2, 1, 2, ] <- c(-1, 0, 1) / 2
#' slopes <- gpu_conv2d(x, filters, padding = "valid")
#' dim(slopes)
#'
#' gradient <- gpu_grad(function(filters) mean(gpu_conv2d(x, filters, stride = 2)^2))
#' dim(gradient(filters))
#' @export
gpu_conv2d <- function(x, filters, stride = 1, padding = "same") {
  precision <- check_precision(NULL, x, filters)
  x <- check_images(x, precision, image_layout)
  filters <- check_images(filters, precision, "output channel, input channel, row, column")
  shape <- dim(filters)
  if (shape[4] == 0) abort("`filters` has no columns.")
  if (shape[2] != dim(x)[1]) {
    abort("`filters` has ", shape[2], " input channel(s), but `x` has ", dim(x)[1], ".")
  }
  window <- padded_window(dim(x), shape[3:4], check_directions(stride), padding)
  if (dim(x)[4] == 0) {
    return(gpu_array(array(0, windowed_dim(window, shape[1])), precision))
  }
  inner <- prod(shape[-1])
  weights <- as_factor(with_shape(filters, c(shape[1], inner)))
  by_blocks_of_patches(x, window, shape[1], function(patches, window) {
    columns <- length(patches) / inner
    multiply_factors(weights, as_factor(with_shape(patches, c(inner, columns))), precision)
  })
}

padded_window <- function(dim, size, stride, padding) {
  image <- dim[2:3]
  if (identical(padding, "same")) {
    count <- ceiling(image / stride)
    before <- base::pmax((count - 1) * stride + size - image, 0) %/% 2
    return(new_window(dim, size, stride, before, count))
  }
  if (identical(padding, "valid")) padding <- 0
  padding <- check_directions(padding, 0, 1e4, wanted = "\"same\", \"valid\", or ")
  padded <- image + 2 * padding
  if (any(size > padded)) {
    abort(sprintf(
      "A window of %.0f x %.0f does not fit in images of %.0f x %.0f%s.", size[1], size[2],
      padded[1], padded[2], if (any(padding > 0)) ", padding included" else ""
    ))
  }
  # Any stride past the image gives one position, and a huge one would overflow a view's offsets.
  stride <- base::pmin(stride, padded)
  new_window(dim, size, stride, padding, (padded - size) %/% stride + 1)
}
