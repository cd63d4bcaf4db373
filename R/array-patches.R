# The patches of images that a sliding window covers (im2col), and the adjoint of that (col2im).
# Images are [channel, row, column, case]. A tap is one place in the window, counted by columns.

# A window on images of dimensions `dim`. Its other fields have a number for the rows and one for
# the columns: its `size` and `stride`, the zeros `before` the image, and its `count` of positions.
new_window <- function(dim, size, stride, before, count) {
  lapply(mget(c("dim", "size", "stride", "before", "count")), as.double)
}

# The dimensions of an array with `channels` numbers for each position of the window.
windowed_dim <- function(window, channels) c(channels, window$count, window$dim[4])

# Each patch is then one pixel, and the patches are the images as they stand.
is_pixelwise <- function(window) {
  all(window$size == 1, window$stride == 1, window$before == 0, window$count == window$dim[2:3])
}

# The elements of [channel, tap, position, case], with zeros beyond the images.
patches_of <- function(x, window) {
  if (is_pixelwise(window)) {
    return(x)
  }
  pixels_along <- function(k) {
    starts <- (seq_len(window$count[k]) - 1) * window$stride[k] - window$before[k]
    pixels <- outer(seq_len(window$size[k]) - 1, starts, `+`)
    replace(pixels, pixels < 0 | pixels >= window$dim[k + 1], NA)
  }
  patches <- gather_by_tables(x, window$dim, pixels_along(1), pixels_along(2) * window$dim[2])
  as_operation(patches, "patches", from = x, window = window)
}

patch_shares <- function(adjoint, args, result, wanted) {
  list(summed_patches(in_full(adjoint, result), args$window))
}

# The images in which each pixel is the sum of its places in the `patches`.
summed_patches <- function(patches, window) {
  if (is_pixelwise(window)) {
    return(patches)
  }
  keeps_size <- all(window$stride == 1, window$count == window$dim[2:3])
  is_one_pass <- keeps_size && prod(window$size) <= most_taps_in_pass
  images <- if (is_one_pass) sum_shifted_taps(patches, window) else sum_gathered(patches, window)
  as_operation(images, "summed_patches", from = patches, window = window)
}

summed_patch_shares <- function(adjoint, args, result, wanted) {
  list(patches_of(in_full(adjoint, result), args$window))
}

# A pass reads at most 32 arrays, and the work that joins it needs a few of those.
most_taps_in_pass <- 25

# The row and the column of each tap, counting from 0.
taps_of <- function(window) asplit(arrayInd(seq_len(prod(window$size)), window$size) - 1, 1)

sum_shifted_taps <- function(patches, window) {
  dim <- window$dim
  taps <- taps_of(window)
  strides <- c(1, strides_of(dim)[-1] * length(taps))
  shifts <- Map(taps, seq_along(taps), f = function(tap, k) {
    .Call(ffi_shift_slice, list(
      x = patches, origin = (k - 1) * dim[1], counts = dim, strides = strides,
      by = c(0, window$before - tap, 0)
    ))
  })
  Reduce(function(a, b) elementwise("+", list(a, b), like = NULL), shifts)
}

# Collects, for each pixel, its place in each of the patches that can cover it, and adds those up.
sum_gathered <- function(patches, window) {
  dim <- window$dim
  size <- window$size
  layers <- ceiling(size / window$stride)
  patch_dim <- c(dim[1], prod(size) * window$count[1], window$count[2], dim[4])
  places_along <- function(k) {
    padded <- seq_len(dim[k + 1]) - 1 + window$before[k]
    position <- outer(1 - seq_len(layers[k]), padded %/% window$stride[k], `+`)
    tap <- rep(padded, each = layers[k]) - position * window$stride[k]
    places <- tap * c(1, size[1])[k] + position * c(prod(size), patch_dim[2])[k]
    replace(places, tap >= size[k] | position < 0 | position >= window$count[k], NA)
  }
  parts <- gather_by_tables(patches, patch_dim, places_along(1), places_along(2))
  if (prod(layers) == 1) {
    return(parts)
  }
  reduce_slices(parts, "sum", c(dim[1], prod(layers), prod(dim[-1]), 1, 1))
}

# From images of dimensions `dim`, the elements of [channel, i, j, r, s, case]: those of the pixel
# that is `down[i, r] + across[j, s]` pixels from the first, or 0 where that is NA. The index has
# an element for each tap of each position, so it is made on the device.
gather_by_tables <- function(x, dim, down, across) {
  pixels <- dim[2] * dim[3]
  mode <- if (pixels <= .Machine$integer.max) "integer" else "double"
  taps <- nrow(down) * nrow(across)
  # With a row for each tap, the tables are read in longer runs.
  by_tap <- function(table, rows) gpu_array(as.vector(table[rows, ], mode))
  in_column <- by_tap(down + 1, rep(seq_len(nrow(down)), nrow(across)))
  of_column <- by_tap(across, rep(seq_len(nrow(across)), each = nrow(down)))
  of_column <- gather(of_column, lapply(c(taps, ncol(down), ncol(across)), run_axis), c(1, 0, taps))
  index <- elementwise("+", list(in_column, of_column), like = NULL)
  .Call(ffi_gather_padded, list(
    x = x, axes = list(run_axis(dim[1]), index_axis(index, pixels), run_axis(dim[4])),
    strides = c(1, dim[1], dim[1] * pixels)
  ))
}

# `f(patches, window)` gives `channels` numbers for each position of a window. This gives them for
# all of `x`, from blocks whose patches take bounded memory: some cases, or some columns of one.
by_blocks_of_patches <- function(x, window, channels, f) {
  check_room_for(windowed_dim(window, channels), x)
  dim <- window$dim
  in_column <- dim[1] * prod(window$size) * window$count[1]
  columns <- max(1, floor(most_patch_elements() / in_column))
  if (is_recording() || columns >= window$count[2] * dim[4]) {
    return(with_shape(f(patches_of(x, window), window), windowed_dim(window, channels)))
  }
  cases <- max(1, columns %/% window$count[2])
  starts <- expand.grid(
    column = seq(0, window$count[2] - 1, by = columns), case = seq(0, dim[4] - 1, by = cases)
  )
  parts <- Map(starts$column, starts$case, f = function(column, case) {
    part <- window
    part$count[2] <- min(columns, window$count[2] - column)
    part$before[2] <- window$before[2] - column * window$stride[2]
    part$dim[4] <- min(cases, dim[4] - case)
    f(patches_of(take_run(x, prod(part$dim), case * prod(dim[1:3]) + 1), part), part)
  })
  bind_parts(parts, lengths(parts), 1, by_row = FALSE, dim = windowed_dim(window, channels))
}

# Otherwise, blocks would be made for minutes before the memory ran out.
check_room_for <- function(dim, like) {
  bytes <- prod(dim) * if (stored_precision(like) == "single") 4 else 8
  if (bytes > 2^30 && !is_recording() && bytes > gpu_memory()$limit) {
    shape <- describe_size(sprintf("%.0f", dim))
    abort("A result of ", shape, " does not fit in the device's memory.", kind = "memory")
  }
}

most_patch_elements <- function() the$most_patch_elements %||% 2^24

# `x` as a device array of reals with four dimensions, of which only the last may be empty.
check_images <- function(x, precision, layout, arg = deparse(substitute(x))) {
  force(arg)
  x <- decoded(x)
  if (!is_numbers(x) || length(dim(x)) != 4 || any(dim(x)[1:3] == 0)) {
    refuse(x, arg, paste0("a numeric array of four dimensions, `[", layout, "]`"))
  }
  device_image(x, precision)
}

image_layout <- "channel, row, column, case"

# One whole number for the rows and one for the columns, from one or two.
check_directions <- function(x, min = 1, max = .Machine$integer.max, wanted = NULL,
                             arg = deparse(substitute(x))) {
  values <- if (is.numeric(x) && length(x) %in% 1:2) as.vector(decoded(x), "double") else NA
  if (!isTRUE(all(values >= min & values <= max & values == floor(values)))) {
    refuse(x, arg, paste0(wanted, sprintf("one or two whole numbers from %.0f to %.0f", min, max)))
  }
  rep_len(values, 2)
}
