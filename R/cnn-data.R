# The images of gpu_cnn(). They are kept as a matrix with a column for each, and their `image` is
# its channels, rows and columns.

# A list of `images`, `image` and the cases' `names`. `like` is the `image` that they must have.
image_stack <- function(x, arg, like = NULL) {
  if (is.list(x) && !is.object(x)) x <- stacked_images(x, arg)
  if (is.raw(x)) storage.mode(x) <- "integer"
  x <- as_numbers(x, NA, paste0("`", arg, "`"))
  dim <- if (is_numbers(x)) dim(x)
  # For a fit, one image may come without a dimension for the cases.
  is_one <- !is.null(like) && (length(dim) == 2 || length(dim) == 3 && like[1] > 1)
  names <- if (!is_one) dimnames(x)[[max(1, length(dim))]]
  if (is_one) dim <- c(dim, 1L)
  if (!length(dim) %in% 3:4) {
    refuse(x, arg, "images: [row, column, case], [row, column, channel, case] or a list")
  }
  image <- c(if (length(dim) == 4) dim[3] else 1L, dim[1:2])
  if (any(image == 0)) abort("The images of `", arg, "` have no pixels.")
  if (!is.null(like) && any(image != like)) {
    abort("`", arg, "` has images of ", describe_image(image), ", not ", describe_image(like), ".")
  }
  shape <- c(prod(image), dim[length(dim)])
  if (is_gpu_array(x)) x <- with_shape(x, shape) else attributes(x) <- list(dim = shape)
  list(images = x, image = image, names = names)
}

describe_image <- function(image) {
  paste(image[2], "x", image[3], "with", count_of(image[1], "channel"))
}

stacked_images <- function(x, arg) {
  if (length(x) == 0) abort("`", arg, "` has no images.")
  labels <- sprintf("%s[[%d]]", arg, seq_along(x))
  pixels <- Map(function(image, label) as_plain(image_pixels(image, label)), x, labels)
  shapes <- vapply(pixels, function(one) c(image_channels(one), dim(one)[1:2]), c(0, 0, 0))
  odd <- which(colSums(shapes != shapes[, 1]) > 0)[1]
  if (!is.na(odd)) {
    abort(
      "`", labels[odd], "` is ", describe_image(shapes[, odd]), ", and the first image ",
      describe_image(shapes[, 1]), "."
    )
  }
  dim <- c(shapes[c(2, 3, 1), 1], length(x))
  array(unlist(pixels, use.names = FALSE), dim, list(NULL, NULL, NULL, names(x)))
}

# A data matrix that stands for the images: the number of each, or NA if a pixel is not finite.
image_numbers <- function(stack) {
  numbers <- matrix(seq_len(ncol(stack$images)), dimnames = list(stack$names, NULL))
  if (length(numbers) && survey_columns(stack$images)$bad_row > 0) {
    numbers[as.vector(colSums(!is.finite(stack$images))) > 0] <- NA
  }
  numbers
}

# As network_data(), with the `images` and `image`, and their numbers as `x`.
image_network_data <- function(x, y, weights, na.action, like = NULL, prefix = "") {
  arg <- paste0(prefix, "x")
  stack <- image_stack(x, arg, like[["image"]])
  numbers <- image_numbers(stack)
  if (length(numbers) == 0) abort("`", arg, "` has no images.")
  if (NROW(y) != length(numbers)) {
    abort(
      "`", prefix, "y` has ", count_of(NROW(y), "row"), ", and `", arg, "` has ",
      count_of(length(numbers), "image"), ", which its last dimension counts."
    )
  }
  if (anyNA(numbers) && identical(na.action, na.fail)) {
    abort(
      "Image ", which(is.na(numbers))[1], " of `", arg, "` has a pixel that is missing or not ",
      "finite. Use `na.action = na.omit` to leave out such images."
    )
  }
  if (!is.null(like)) like <- list(inputs = 1L, y = like$y, y_units = like$y_units)
  c(network_data(numbers, y, weights, na.action, like, prefix), stack[c("images", "image")])
}

describe_image_data <- function(data) describe_network_data(data)[c("weights", "y_units")]

# As column_scaling(), for the channels, from images of about a million values in all.
channel_scaling <- function(data, standardize) {
  counted <- data$x[if (is.null(data$weights)) TRUE else data$weights > 0]
  chosen <- counted[scattered_rows(length(counted), max(100, 1e6 / nrow(data$images)))]
  dim <- c(prod(data$image[2:3]), data$image[1], length(chosen))
  values <- array(as_plain(data$images[, chosen]), dim)
  by_channel <- matrix(aperm(values, c(1, 3, 2)), ncol = data$image[1])
  column_scaling(survey_columns(by_channel), standardize)
}

# The images of those `numbers` on the device, standardised, with their channels first.
image_columns <- function(images, numbers, network, precision) {
  numbers <- as.vector(numbers)
  if (!identical(numbers, seq_len(ncol(images)))) images <- images[, numbers, drop = FALSE]
  pixels <- prod(network$image[2:3])
  axes <- lapply(c(network$image[1], pixels, length(numbers)), run_axis)
  x <- gather(gpu_array(images, "double"), axes, c(pixels, 1, nrow(images)), dim(images))
  gpu_array((x - network$x_center) / network$x_scale, precision)
}

# Each column of `x` with its own random shift and flip.
jittered <- function(x, image, settings) {
  if (settings$shift == 0 && !settings$flip) {
    return(x)
  }
  draw <- function(count) {
    broadcast(floor(count * gpu_runif(ncol(x), precision = "double")), nrow(x), dim(x))
  }
  # These count from 0.
  place <- arrayInd(seq_len(nrow(x)), image) - 1
  moved <- function(place, size) {
    pmin(pmax(place + draw(2 * settings$shift + 1) - settings$shift, 0), size - 1)
  }
  row <- moved(place[, 2], image[2])
  column <- moved(place[, 3], image[3])
  if (settings$flip) column <- abs(draw(2) * (image[3] - 1) - column)
  first <- broadcast((seq_len(ncol(x)) - 1) * nrow(x) + 1, nrow(x), dim(x))
  with_shape(take(x, first + place[, 1] + image[1] * (row + image[2] * column)), dim(x))
}
