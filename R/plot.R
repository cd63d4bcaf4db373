# What the plot methods share.

# Calls a drawing function with `defaults`, which the user's own arguments override. Large data go
# quoted, since the function may deparse them for a label.
draw_with <- function(draw, given, defaults) {
  arguments <- c(defaults[setdiff(names(defaults), names(given))], given)
  do.call(draw, arguments, envir = parent.frame())
}

plot_with <- function(points, defaults, ...) {
  draw_with(graphics::plot, list(...), c(x = quote(points), defaults))
}

plot_history <- function(values, step, label, ...) {
  points <- cbind(seq_along(values), values)
  plot_with(points, list(type = "o", pch = 20, xlab = step, ylab = label), ...)
}

# Draws those of the named functions `panels` that `which` asks for, side by side.
plot_panels <- function(which, panels) {
  if (!is.character(which) || length(which) == 0) check_choice(which, names(panels))
  chosen <- unique(vapply(which, check_choice, "", names(panels), "which"))
  if (length(chosen) > 1) {
    before <- graphics::par(mfrow = c(1, length(chosen)))
    on.exit(graphics::par(before))
  }
  for (name in chosen) panels[[name]]()
}

# A raster has no seams between its cells.
can_draw_raster <- function(values) {
  support <- grDevices::dev.capabilities("rasterImage")$rasterImage
  identical(support, "yes") || (identical(support, "non-missing") && !anyNA(values))
}

check_tile_shape <- function(shape, pixels, arg) {
  whole <- is.numeric(shape) && length(shape) == 2 && isTRUE(all(shape >= 1 & shape %% 1 == 0))
  if (!whole || prod(shape) != pixels) {
    refuse(shape, arg, paste("two whole numbers whose product is", pixels))
  }
  shape
}

# Each row of `x` as a small image of the dimensions `shape`, filled row by row and scaled to its
# own largest value. They lie a pixel apart, `across` to a line, in a matrix as image() takes it.
tile_picture <- function(x, shape, across) {
  x <- as_plain(x)
  x <- x / pmax(apply(abs(x), 1, max), .Machine$double.xmin)
  down <- ceiling(nrow(x) / across)
  tiles <- array(NA_real_, c(shape[2] + 1, shape[1] + 1, across * down))
  tiles[seq_len(shape[2]), seq_len(shape[1]), seq_len(nrow(x))] <- t(x)
  dim(tiles) <- c(shape[2] + 1, shape[1] + 1, across, down)
  picture <- matrix(aperm(tiles, c(1, 3, 2, 4)), (shape[2] + 1) * across)
  picture[, rev(seq_len(ncol(picture)))]
}

# Without a `shape`, rows of a square length are squares, and others are strips. Signed values are
# shown on a scale that is even about zero.
plot_tiles <- function(x, shape, title, ...) {
  side <- sqrt(ncol(x))
  shape <- shape %||% if (side == round(side)) c(side, side) else c(1, ncol(x))
  check_tile_shape(shape, ncol(x), "shape")
  signed <- min(x) < 0
  picture <- tile_picture(x, shape, across = if (shape[1] == 1) 1 else ceiling(sqrt(nrow(x))))
  before <- graphics::par(mar = c(1, 1, 3, 1))
  on.exit(graphics::par(before))
  draw_with(graphics::image, list(...), list(
    x = 0:nrow(picture), y = 0:ncol(picture), z = quote(picture), zlim = c(-signed, 1),
    axes = FALSE, xlab = "", ylab = "", main = title, asp = if (shape[1] > 1) 1 else NA,
    col = grDevices::hcl.colors(63, if (signed) "Blue-Red 3" else "Grays", rev = !signed),
    useRaster = can_draw_raster(picture)
  ))
}
