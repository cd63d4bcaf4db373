# The pictures that the kernel methods share.

most_plotted_points <- 5000

plotted_rows <- function(x) spread_rows(nrow(x), most_plotted_points)

axis_labels <- function(x, second = "y") {
  labels <- column_labels(x)
  list(xlab = labels[1], ylab = if (ncol(x) > 1) labels[2] else second)
}

# Even steps over the range of `values`, and `margin` further each way.
axis_steps <- function(values, count, margin = 0) {
  ends <- range(values) + c(-1, 1) * margin
  if (ends[1] == ends[2]) ends <- ends + c(-1, 1) * max(1, abs(ends[1])) / 2
  seq(ends[1], ends[2], length.out = count)
}

# `value_at(points)` over the plane of the two columns of `x`, under the points themselves.
plot_surface <- function(x, value_at, margin, ...) {
  steps <- lapply(1:2, function(j) axis_steps(x[, j], 100, margin[j]))
  values <- matrix(value_at(unname(as.matrix(expand.grid(steps)))), 100)
  surface <- list(x = steps[[1]], y = steps[[2]], z = values)
  defaults <- c(axis_labels(x), list(
    col = grDevices::hcl.colors(64, "YlGnBu", rev = TRUE), useRaster = can_draw_raster(values)
  ))
  draw_with(graphics::image, list(...), c(x = quote(surface), defaults))
  graphics::points(x[plotted_rows(x), , drop = FALSE], pch = 20, cex = 0.4, col = "#00000060")
  if (diff(range(values)) > 0) graphics::contour(surface, add = TRUE, col = "grey25")
}

# A curve in one dimension, a surface in two, and else the data against the fit. `band_at()` takes
# a fit and points, and gives the columns fit, and optionally lower and upper.
plot_regression <- function(fit, band_at, ...) {
  object <- without_formula(fit)
  x <- object$x
  shown <- plotted_rows(x)
  style <- list(pch = 20, col = "#00000060")
  if (ncol(x) == 2) {
    plot_surface(x, function(points) predict(object, points), c(0, 0), ...)
  } else if (ncol(x) > 2) {
    fitted <- predict(object, x[shown, , drop = FALSE])
    plot_with(cbind(fitted, observed = object$y[shown]), style, ...)
    graphics::abline(0, 1, col = 4)
  } else {
    steps <- axis_steps(x, 400)
    band <- as.matrix(band_at(object, steps))
    limits <- list(ylim = range(band, object$y[shown]))
    plot_with(cbind(x[shown], object$y[shown]), c(axis_labels(x), style, limits), ...)
    if (ncol(band) == 3) {
      outline <- c(band[, 2], rev(band[, 3]))
      graphics::polygon(c(steps, rev(steps)), outline, col = "#2297E640", border = NA)
    }
    graphics::lines(steps, band[, 1], col = 4, lwd = 2)
  }
  invisible(fit)
}
