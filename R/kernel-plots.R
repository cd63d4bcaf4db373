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

# `value_at(points)` on a grid over the plane of the two columns of `x`, as image() takes it.
surface_of <- function(x, value_at, count, margin = c(0, 0)) {
  steps <- lapply(1:2, function(j) axis_steps(x[, j], count, margin[j]))
  values <- matrix(value_at(unname(as.matrix(expand.grid(steps)))), count)
  list(x = steps[[1]], y = steps[[2]], z = values)
}

# That surface, under the points themselves. It turns grey where the surface `.doubt` is high.
plot_surface <- function(x, value_at, margin, ..., .doubt = NULL) {
  surface <- surface_of(x, value_at, 100, margin)
  values <- surface$z
  defaults <- c(axis_labels(x), list(
    col = grDevices::hcl.colors(64, "YlGnBu", rev = TRUE), useRaster = can_draw_raster(values)
  ))
  draw_with(graphics::image, list(...), c(x = quote(surface), defaults))
  if (!is.null(.doubt) && diff(range(.doubt$z)) > 0) draw_doubt(.doubt, diff(range(values)))
  graphics::points(x[plotted_rows(x), , drop = FALSE], pch = 20, cex = 0.4, col = "#00000060")
  if (diff(range(values)) > 0) graphics::contour(surface, add = TRUE, col = "grey25")
}

# A veil that is thickest where an interval is as wide as the `span` of the picture's values.
draw_doubt <- function(half_widths, span) {
  veil <- grDevices::rgb(0.6, 0.6, 0.6, seq(0, 0.85, length.out = 32))
  graphics::image(half_widths,
    zlim = c(0, max(half_widths$z, span / 2)), col = veil, add = TRUE,
    useRaster = can_draw_raster(half_widths$z)
  )
  levels <- unique(signif(quantile(half_widths$z, c(0.3, 0.6, 0.9), names = FALSE), 2))
  graphics::contour(half_widths,
    levels = levels, labels = paste0("+/-", levels), add = TRUE, col = "#D55E00", lty = 2
  )
}

# A curve in one dimension, a surface in two, and else the data against the fit. `band_at()` is
# NULL, or takes a fit and points, and gives the columns fit, lower and upper.
plot_regression <- function(fit, band_at, ...) {
  object <- without_formula(fit)
  x <- object$x
  shown <- plotted_rows(x)
  style <- list(pch = 20, col = "#00000060")
  if (ncol(x) == 2) {
    half_width <- function(points) band_at(object, points) %*% c(0, -0.5, 0.5)
    doubt <- if (!is.null(band_at)) surface_of(x, half_width, 50)
    plot_surface(x, function(points) predict(object, points), c(0, 0), ..., .doubt = doubt)
  } else if (ncol(x) > 2) {
    fitted <- predict(object, x[shown, , drop = FALSE])
    plot_with(cbind(fitted, observed = object$y[shown]), style, ...)
    graphics::abline(0, 1, col = 4)
  } else {
    steps <- axis_steps(x, 400)
    band <- as.matrix((band_at %||% predict)(object, steps))
    limits <- list(ylim = range(band, object$y[shown]))
    labels <- axis_labels(x, response_name(fit[["design"]]))
    plot_with(cbind(x[shown], object$y[shown]), c(labels, style, limits), ...)
    if (ncol(band) == 3) {
      outline <- c(band[, 2], rev(band[, 3]))
      graphics::polygon(c(steps, rev(steps)), outline, col = "#2297E640", border = NA)
    }
    graphics::lines(steps, band[, 1], col = 4, lwd = 2)
  }
  invisible(fit)
}
