# Pictures of spots. Images are drawn as they are stored: the first row at the top.

#' @rdname gpu_fits
#' @export
plot.gpu_spots <- function(x, spots = NULL, ...) {
  model <- fit_model(x, "form", "spot")
  if (nrow(x) != 1) {
    return(plot_spot_overview(x, model, ...))
  }
  plot_spot(fitted_windows(x, model, spots), fitted(x), c(0, 0), ...)
  invisible(x)
}

#' @rdname gpu_localize
#' @export
plot.gpu_localizations <- function(x, movie = NULL, frame = NULL, zoom = NULL, ...) {
  model <- fit_model(x, c("form", "shape", "camera"), c("frame", "peak_x", "peak_y"))
  if (is.null(frame) && nrow(x) == 1) {
    plot_spot(fitted_windows(x, model, movie), fitted(x), unlist(window_corners(x, model)), ...)
    return(invisible(x))
  }
  has_movie <- !is.null(movie %||% model$images)
  if (is.null(frame) && is.null(zoom) && model$shape[3] == 1 && has_movie) frame <- 1
  if (is.null(frame)) {
    plot_rendering(x, model$shape, zoom, ...)
  } else {
    frame <- check_count(frame, max = model$shape[3])
    photons <- movie_frame(model, movie, frame)
    limits <- quantile(photons[is.finite(photons)], c(0.001, 0.999), names = FALSE)
    if (isTRUE(limits[1] < limits[2])) photons <- pmin(pmax(photons, limits[1]), limits[2])
    draw_image(photons, c(0, 0), list(...), paste("Frame", frame))
    own <- with_drift_restored(x[x$frame == frame & is.finite(x$x), ], model)
    if (nrow(own) > 0) {
      graphics::symbols(
        own$x, own$y,
        circles = rep(model$form$rows / 2, nrow(own)), inches = FALSE, add = TRUE,
        fg = ifelse(own$status == "converged", "yellow", "red")
      )
    }
  }
  invisible(x)
}

# `corner` is the x and y before the first pixel, and `zoom` the image's pixels for each unit.
draw_image <- function(image, corner, given, title, limits = NULL, zoom = 1, palette = NULL) {
  edges <- function(count, before) before + 0.5 + 0:count / zoom
  x <- edges(ncol(image), corner[1])
  y <- edges(nrow(image), corner[2])
  seen <- image[is.finite(image)]
  draw_with(graphics::image, given, list(
    x = x, y = y, z = t(image), ylim = rev(range(y)), asp = 1, xlab = "x", ylab = "y", main = title,
    zlim = limits %||% if (length(seen)) range(seen) else 0:1, axes = FALSE,
    col = if (is.null(palette)) grDevices::gray(0:99 / 99) else grDevices::hcl.colors(99, palette),
    useRaster = can_draw_raster(image)
  ))
  if (!"axes" %in% names(given)) {
    ticks <- function(edges) Filter(function(at) at > min(edges) && at < max(edges), pretty(edges))
    graphics::axis(1, ticks(x), pos = max(y))
    graphics::axis(2, ticks(y), pos = min(x))
  }
}

plot_spot <- function(data, model, corner, ...) {
  old <- graphics::par(mfrow = c(1, 3), pty = "s")
  on.exit(graphics::par(old))
  data <- data[, , 1]
  model <- model[, , 1]
  finite_range <- function(x) if (any(is.finite(x))) range(x, finite = TRUE) else 0:1
  limits <- finite_range(c(data, model))
  draw_image(data, corner, list(...), "Data", limits)
  draw_image(model, corner, list(...), "Model", limits)
  largest <- max(abs(finite_range(data - model)))
  title <- paste0("Residual (up to ", format(largest, digits = 2), ")")
  draw_image(data - model, corner, list(...), title, c(-largest, largest), palette = "Blue-Red")
}

plot_spot_overview <- function(x, model, ...) {
  good <- as.data.frame(x)[x$status == "converged", ]
  if (nrow(good) == 0) abort("`x` has no converged fit to plot.")
  old <- graphics::par(mfrow = c(1, 3), pty = "s")
  on.exit(graphics::par(old))
  some <- good[even_rows(nrow(good), 10000), ]
  draw_with(graphics::plot, list(...), list(
    x = some$x, y = some$y, xlim = c(0, model$form$cols) + 0.5, ylim = c(model$form$rows, 0) + 0.5,
    pch = if (nrow(some) > 500) "." else 1, xlab = "x", ylab = "y", main = "Centres"
  ))
  widths <- as.matrix(good[startsWith(names(good), "sigma")])
  graphics::hist(widths, 40, xlab = "pixels", main = "Widths")
  if ("photons" %in% names(good)) graphics::hist(good$photons, 40, xlab = "", main = "Photons")
  invisible(x)
}

# A histogram of the centres, blurred by their median error with its brightest parts clipped.
plot_rendering <- function(x, shape, zoom, ...) {
  most <- max(1, floor(4096 / max(shape[1:2])))
  zoom <- check_count(zoom %||% max(1, round(1000 / max(shape[1:2]))), max = most, arg = "zoom")
  image <- gpu_render(x, zoom)
  count <- sum(image)
  good <- which(x$status == "converged")
  error <- zoom * median(as.double(x[["se_x"]][good]), na.rm = TRUE)
  width <- min(max(error, 1.5, na.rm = TRUE), 8)
  image <- blur_image(image, width)
  white <- if (count > 0) quantile(image[image > 0], 0.97, names = FALSE) else 1
  title <- paste(format(count, big.mark = ",", scientific = FALSE), "localizations")
  draw_image(pmin(image, white), c(0, 0), list(...), title, c(0, white), zoom, "Inferno")
}
