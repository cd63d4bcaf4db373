# Reads images as png, jpeg and tiff return them: [row, column] or [row, column, channel], where
# 1 to 4 channels are grey, grey and alpha, colour, and colour and alpha.

# The numbers of an image, with its dimensions and in its own units, plain or on the device as `x`
# is. A raster, which has colours and no numbers, gives 0 to 1.
image_pixels <- function(x, arg = deparse(substitute(x))) {
  force(arg)
  pixels <- if (is_gpu_array(x)) x else plain_pixels(x, arg)
  if (!is_numbers(pixels) || !length(dim(pixels)) %in% 2:3) {
    refuse(x, arg, "an image: a numeric matrix, or an array of [row, column, channel]")
  }
  if (length(pixels) == 0) abort("`", arg, "` has no pixels.")
  pixels
}

plain_pixels <- function(x, arg) {
  if (inherits(x, "nativeRaster")) {
    return(native_raster_pixels(x))
  }
  if (inherits(x, "raster")) {
    colours <- as_argument_errors(grDevices::col2rgb(as.vector(unclass(x)), alpha = TRUE))
    return(interleaved_pixels(colours, dim(x), if (all(colours[4, ] == 255)) 1:3 else 1:4))
  }
  if (is.data.frame(x) || isS4(x) && is(x, "Matrix")) x <- as_data_matrix(x, arg)
  if (is.raw(x)) storage.mode(x) <- "integer"
  x <- as_numbers(x, NA, paste0("`", arg, "`"))
  # Readers attach what they know of the file, which is not true of a result.
  if (is_numbers(x) && !all(names(attributes(x)) %in% c("dim", "dimnames"))) {
    attributes(x) <- list(dim = dim(x), dimnames = dimnames(x))
  }
  x
}

# Each integer packs red, green, blue and alpha, from its lowest byte up.
native_raster_pixels <- function(x) {
  bytes <- as.integer(writeBin(as.vector(unclass(x)), raw(), endian = "little"))
  channels <- list(1, c(1, 4), 1:3, 1:4)[[match(attr(x, "channels") %||% 4, 1:4, 4)]]
  interleaved_pixels(bytes, dim(x), channels)
}

# Rasters go row by row, with four values from 0 to 255 for each pixel.
interleaved_pixels <- function(values, sides, channels) {
  pixels <- aperm(array(values / 255, c(4, rev(sides)))[channels, , , drop = FALSE])
  if (length(channels) == 1) dim(pixels) <- sides
  pixels
}

image_channels <- function(x) if (length(dim(x)) == 3) dim(x)[3] else 1L

# image_pixels() of a picture: it has at most four channels, and every value is finite. A recorded
# image has no values to look at.
check_image <- function(x, arg = deparse(substitute(x))) {
  force(arg)
  x <- image_pixels(x, arg)
  if (image_channels(x) > 4) {
    abort("`", arg, "` has ", image_channels(x), " channels, and an image has at most 4.")
  }
  if (!is_recorded(x)) check_finite_pixels(x, arg)
  x
}

check_finite_pixels <- function(x, arg) {
  if (is.finite(max(x)) && is.finite(min(x))) {
    return(invisible())
  }
  first <- as.vector(which(!is.finite(x))[1])
  place <- paste(c("row", "column", "channel")[seq_along(dim(x))], arrayInd(first, dim(x)))
  abort("`", arg, "` has ", format(as.vector(x[first])), " in ", toString(place), ".")
}

# A matrix if the picture is grey, and else its three colours. Alpha is left out.
without_alpha <- function(x) {
  if (length(dim(x)) == 2 || dim(x)[3] == 3) {
    x
  } else if (dim(x)[3] == 4) {
    x[, , 1:3, drop = FALSE]
  } else {
    image_channel(x, 1)
  }
}

# A matrix, even of one row or column.
image_channel <- function(x, k) {
  channel <- x[, , k, drop = FALSE]
  dim(channel) <- dim(x)[1:2]
  channel
}

# A picture as a matrix, in its own units. Colours have the weights of ITU-R BT.601.
grey_image <- function(x) {
  x <- without_alpha(x)
  if (length(dim(x)) == 2) {
    return(x)
  }
  0.299 * image_channel(x, 1) + 0.587 * image_channel(x, 2) + 0.114 * image_channel(x, 3)
}

# Reals on the device, in `precision`, which by default is that of `x` or else double.
device_image <- function(x, precision = NULL) {
  precision <- check_precision(precision, x)
  if (identical(precision_of(x), precision)) x else gpu_array(x, precision)
}
