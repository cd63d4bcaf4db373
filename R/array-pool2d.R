#' The pooling layer of a network
#'
#' Takes the maximum or the mean of each window of each channel, in a batch of images. Rows and
#' columns that are left over after the last whole window are dropped.
#'
#' It can be recorded by [gpu_compile()] and [gpu_iterate()], and has a gradient under [gpu_grad()].
#' Where a window's maximum is tied, the gradient goes to the first such pixel, counting by columns.
#' A window with a missing value gives a missing value.
#'
#' Adding a bias to each channel gives the same result after pooling as before, and so does a ReLU
#' with `"max"`. Doing them afterwards is faster, since there are fewer pixels.
#'
#' @param x A numeric array `[channel, row, column, case]`, plain or on the device.
#' @param size One or two whole numbers: the rows and the columns of a window.
#' @param stride One or two whole numbers: how far the window moves along the rows and the columns.
#' @param type `"max"` or `"mean"`.
#' @return A `gpu_array` `[channel, row, column, case]` without names. It is in single precision if
#'   `x` is, and otherwise in double.
#' @seealso [gpu_conv2d()]
#' @examples
#' x <- array(1:20, c(1, 4, 5, 1))
#' gpu_pool2d(x)[1, , , 1]
#' gpu_pool2d(x, size = c(2, 3), stride = 1, type = "mean")[1, , , 1]
#' @export
gpu_pool2d <- function(x, size = 2, stride = size, type = c("max", "mean")) {
  precision <- check_precision(NULL, x)
  x <- check_images(x, precision, image_layout)
  window <- padded_window(dim(x), check_directions(size), check_directions(stride), "valid")
  type <- check_choice(type)
  dim <- windowed_dim(window, dim(x)[1])
  if (dim[4] == 0) {
    return(gpu_array(array(0, dim), precision))
  }
  pool <- if (prod(window$size) <= most_taps_in_pass) pool_views else pool_patches
  pooled <- pool(x, window, type)
  as_operation(
    with_shape(pooled$values, dim), "pool",
    from = x, window = window, winners = pooled$winners
  )
}

# These two give the pooled `values`; and for a maximum that may need a gradient, the tap that each
# comes from, as `winners`.

# One pass, which reads a view for each tap.
pool_views <- function(x, window, type) {
  dim <- window$dim
  views <- lapply(taps_of(window), function(tap) {
    pixels <- Map(run_axis, window$count, tap + 1, window$stride)
    gather(x, c(list(run_axis(dim[1])), pixels, list(run_axis(dim[4]))), strides_of(dim))
  })
  has_winners <- type == "max" && is_recorded(x)
  key <- list("pool", length(views), type, has_winners)
  program <- cached_program(key, pooling_program(length(views), type, has_winners))
  results <- elementwise(program, views, like = NULL)
  if (has_winners) list(values = results[[1]], winners = results[[2]]) else list(values = results)
}

pooling_program <- function(count, type, has_winners) {
  names <- paste0("tap", seq_len(count))
  taps <- lapply(names, as.name)
  joined <- function(name) Reduce(function(a, b) call(name, a, b), taps)
  value <- if (type == "mean") call("/", joined("+"), as.double(count)) else joined("pmax")
  if (!has_winners) {
    return(compile_expression(value, names, env = NULL))
  }
  winner <- as.double(count)
  for (k in rev(seq_len(count - 1))) {
    winner <- bquote(if (.(taps[[k]]) == best) .(as.double(k)) else .(winner))
  }
  winner <- call("{", call("<-", quote(best), value), winner)
  compile_expression(list(value, winner), names, env = NULL)
}

pool_patches <- function(x, window, type) {
  channels <- window$dim[1]
  taps <- prod(window$size)
  over_taps <- function(patches, statistic) {
    reduce_slices(patches, statistic, c(channels, taps, length(patches) / channels / taps, 1, 1))
  }
  if (type == "max" && is_recorded(x)) {
    patches <- patches_of(x, window)
    return(list(values = over_taps(patches, "max"), winners = over_taps(patches, "which.max")))
  }
  list(values = by_blocks_of_patches(x, window, channels, function(p, window) over_taps(p, type)))
}

pool_shares <- function(adjoint, args, result, wanted) {
  channels <- args$window$dim[1]
  taps <- prod(args$window$size)
  axes <- lapply(c(channels, taps, length(result) / channels), run_axis)
  at_each_tap <- function(values) gather(values, axes, c(1, 0, channels))
  g <- at_each_tap(in_full(adjoint, result))
  patches <- if (is.null(args$winners)) {
    by_formula(quote(g / taps), g, g = g, taps = taps)
  } else {
    tap <- rep(as.double(seq_len(taps)), each = channels)
    winner <- at_each_tap(args$winners)
    by_formula(quote(if (winner == tap) g else 0), g, g = g, winner = winner, tap = tap)
  }
  list(summed_patches(patches, args$window))
}
