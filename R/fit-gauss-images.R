# The images behind a table of spots: their models, and their data.

#' @rdname gpu_fits
#' @export
fitted.gpu_spots <- function(object, ...) {
  check_dots_empty(...)
  model <- fit_model(object, "form", "status")
  table <- with_drift_restored(as.data.frame(object), model)
  table[c("x", "y")] <- Map(`-`, table[c("x", "y")], window_corners(object, model))
  spot_images(table, model$form$rows, model$form$cols, model$form$integrate)
}

#' @rdname gpu_fits
#' @export
predict.gpu_spots <- function(object, ...) fitted(object, ...)

#' @rdname gpu_fits
#' @export
residuals.gpu_spots <- function(object, spots = NULL, ...) {
  fitted_windows(object, fit_model(object), spots) - fitted(object, ...)
}

# The x and y before the first pixel of each spot's window.
window_corners <- function(table, model) {
  if (is.null(model$camera)) {
    return(list(0, 0))
  }
  if (is.data.frame(table)) fit_model(table, columns = c("peak_x", "peak_y"))
  lapply(as.list(table)[c("peak_x", "peak_y")], `-`, (model$form$rows + 1) %/% 2)
}

# The pixels that were fitted, as [row, column, spot], from `images` or from the table's own copy.
fitted_windows <- function(table, model, images) {
  if (is.null(model$camera)) {
    fit_model(table, columns = "spot")
    spots <- kept_images(model, images, "spots", spot_shape)
    sides <- model$shape[1:2]
    at <- outer(seq_len(prod(sides)), (table$spot - 1) * prod(sides), "+")
    return(array(as.vector(spots[c(at)]), c(sides, nrow(table))))
  }
  fit_model(table, columns = "frame")
  size <- model$form$rows
  corners <- window_corners(table, model)
  within <- function(at, most) ifelse(at >= 1 & at <= most, at, NA_integer_)
  images <- indexed_movie(images)
  windows <- array(NA_real_, c(size, size, nrow(table)))
  for (spots in split(seq_len(nrow(table)), table$frame)) {
    photons <- movie_frame(model, images, table$frame[spots[1]])
    for (i in spots) {
      windows[, , i] <- photons[
        within(corners[[2]][i] + seq_len(size), nrow(photons)),
        within(corners[[1]][i] + seq_len(size), ncol(photons))
      ]
    }
  }
  windows
}

kept_images <- function(model, given, arg, shape_of) {
  if (is.null(given)) {
    if (is.null(model$images)) abort("The table has not kept its images: give them as `", arg, "`.")
    return(model$images)
  }
  if (!identical(as.integer(shape_of(given)), as.integer(model$shape))) {
    shape <- paste(model$shape, collapse = " x ")
    abort("`", arg, "` must be the ", shape, " pixels that were fitted.")
  }
  given
}

# One frame, in photons.
movie_frame <- function(model, movie, frame) {
  movie <- indexed_movie(movie %||% model$images)
  if (inherits(movie, "cudastat_tiff")) {
    file <- kept_images(model, movie, "movie", function(file) file$shape)
    counts <- read_tiff_frames(file, frame)[[1]]
  } else {
    pieces <- kept_images(model, if (!is.null(movie)) movie_pieces(movie), "movie", movie_shape)
    pixels <- prod(model$shape[1:2])
    before <- (frame - 1) * pixels
    counts <- if (length(pieces) > 1) pieces[[frame]] else pieces[[1]][before + seq_len(pixels)]
  }
  matrix((as.vector(counts, "double") - model$camera$baseline) * model$camera$gain, model$shape[1])
}

# The spots that a table's rows describe, as an array [row, column, spot]. `integrate` averages over
# each pixel by four-point Gauss-Legendre.
spot_images <- function(table, rows, cols, integrate) {
  each <- function(...) {
    given <- intersect(c(...), names(table))
    rep(if (length(given)) table[[given[1]]] else numeric(nrow(table)), each = rows * cols)
  }
  dx <- rep(seq_len(cols), each = rows) - each("x")
  dy <- seq_len(rows) - each("y")
  cosine <- cos(each("angle"))
  sine <- sin(each("angle"))
  width <- each("sigma", "sigma_x")
  height <- each("sigma", "sigma_y")
  nodes <- if (integrate) c(-1, 1) %x% c(0.16999052179242813, 0.43056815579702629) else 0
  weights <- if (integrate) rep(c(0.32607257743127307, 0.17392742256872693), 2) else 1
  shape <- 0
  for (i in seq_along(nodes)) {
    for (j in seq_along(nodes)) {
      u <- ((dx + nodes[i]) * cosine + (dy + nodes[j]) * sine) / width
      v <- ((dy + nodes[j]) * cosine - (dx + nodes[i]) * sine) / height
      shape <- shape + weights[i] * weights[j] * exp(-(u^2 + v^2) / 2)
    }
  }
  array(each("amplitude") * shape + each("background"), c(rows, cols, nrow(table)))
}
