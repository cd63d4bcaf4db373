#' Gaussian and Laplacian pyramids
#'
#' `gpu_pyramid()` gives an image at a series of scales, each with half the rows and columns of the
#' one before, rounded up. `gpu_collapse()` puts the image together again.
#'
#' A level of the Gaussian pyramid is the one before, smoothed each way by `c(1, 4, 6, 4, 1) / 16`
#' with the boundary `"mirror"`, at rows and columns 1, 3, 5 and so on. A level of the Laplacian
#' pyramid is the Gaussian level minus the next one enlarged, so it holds the detail of one scale;
#' its last level is the Gaussian one. These are the pyramids of Burt and Adelson (1983), with the
#' values of OpenCV's `pyrDown` and `pyrUp`.
#'
#' Each channel is treated alone. A missing pixel makes its neighbours `NA` at each level. Both
#' functions work inside [gpu_compile()], [gpu_iterate()] and [gpu_grad()].
#'
#' @param x An image: a numeric or logical matrix, or an array of `[row, column, channel]`, plain or
#'   on the device; or a raster, which is read as 0 to 1. For `plot()`, a pyramid.
#' @param levels A whole number: how many arrays to give, the full-sized one included. The smallest
#'   possible level has one pixel. By default the last is the first with no side over 16.
#' @param type `"gaussian"` or `"laplacian"`.
#' @param pyramid A result of `gpu_pyramid()`, whose levels may have been changed. A plain list of
#'   arrays, as from `lapply()` or `Map()`, is taken to be a Laplacian pyramid.
#' @param ... Passed to [plot()], but for `zlim` and `col`, which are as in [show_image()].
#' @inheritParams gpu_convolve
#' @return `gpu_pyramid()` gives a list of device arrays, the finest first, of class `gpu_pyramid`.
#'   `plot()` draws them side by side, with mid-grey for no detail. `gpu_collapse()` gives a device
#'   array: of a Gaussian pyramid, its first level.
#' @seealso [gpu_blur()], [show_image()]
#' @examples
#' bands <- gpu_pyramid(volcano, 4, "laplacian")
#' bands
#' plot(bands)
#' max(abs(gpu_collapse(bands) - volcano))
#'
#' bands[[1]] <- 3 * bands[[1]] # sharpens
#' show_image(gpu_collapse(bands))
#' @export
gpu_pyramid <- function(x, levels = NULL, type = c("gaussian", "laplacian"), precision = NULL) {
  type <- check_choice(type)
  x <- device_image(image_pixels(x, "x"), precision)
  halvings <- ceiling(log2(max(dim(x)[1:2])))
  levels <- check_count(levels %||% max(halvings - 3, 1), max = halvings + 1, arg = "levels")
  pyramid <- list(x)
  for (k in seq_len(levels - 1)) {
    pyramid[[k + 1]] <- halved_image(pyramid[[k]])
    if (type == "laplacian") {
      pyramid[[k]] <- pyramid[[k]] - doubled_image(pyramid[[k + 1]], dim(pyramid[[k]]))
    }
  }
  structure(pyramid, class = c(paste0("gpu_", type, "_pyramid"), "gpu_pyramid", "list"))
}

#' @rdname gpu_pyramid
#' @export
gpu_collapse <- function(pyramid) {
  levels <- check_pyramid(pyramid)
  precision <- common_precision(levels)
  if (inherits(pyramid, "gpu_gaussian_pyramid")) levels <- levels[1]
  add_coarser <- function(detail, coarser) detail + doubled_image(coarser, dim(detail))
  Reduce(add_coarser, lapply(levels, device_image, precision), right = TRUE)
}

# The levels as a plain list.
check_pyramid <- function(pyramid, arg = "pyramid") {
  if (!is.list(pyramid) || is.data.frame(pyramid) || length(pyramid) == 0) {
    refuse(pyramid, arg, "a list of images from gpu_pyramid()")
  }
  labels <- sprintf("%s[[%d]]", arg, seq_along(pyramid))
  levels <- lapply(seq_along(pyramid), function(k) image_pixels(pyramid[[k]], labels[k]))
  for (k in seq_along(levels)[-1]) {
    sides <- dim(levels[[k - 1]])
    sides[1:2] <- (sides[1:2] + 1L) %/% 2L
    if (!identical(unname(dim(levels[[k]])), unname(sides))) {
      refuse(levels[[k]], labels[k], describe_size(sides))
    }
  }
  levels
}

binomial_smooth <- function(x, gain) {
  weights <- gain * c(1, 4, 6, 4, 1) / 16
  convolved(x, column_and_row(weights, weights), list(rule = "mirror", fill = 0), "separable")
}

odd_places <- function(n) seq.int(1L, n, 2L)

image_part <- function(x, rows, columns) {
  if (is.matrix(x)) x[rows, columns, drop = FALSE] else x[rows, columns, , drop = FALSE]
}

halved_image <- function(x) {
  image_part(binomial_smooth(x, 1), odd_places(nrow(x)), odd_places(ncol(x)))
}

# Zeros go between the pixels, and smoothing fills them in. An odd side is cut from an even one.
doubled_image <- function(x, sides) {
  spread <- zero_image(dim(x) * c(2, 2, 1)[seq_along(sides)], precision_of(x))
  rows <- odd_places(nrow(spread))
  columns <- odd_places(ncol(spread))
  if (is.matrix(x)) spread[rows, columns] <- x else spread[rows, columns, ] <- x
  image_part(binomial_smooth(spread, 2), seq_len(sides[1]), seq_len(sides[2]))
}

# Some levels of a Gaussian pyramid must not pass for a Laplacian one, as a plain list would.
#' @export
`[.gpu_pyramid` <- function(x, ...) structure(NextMethod(), class = class(x))

#' @export
print.gpu_pyramid <- function(x, ...) {
  check_print_dots(...)
  type <- if (inherits(x, "gpu_gaussian_pyramid")) "Gaussian" else "Laplacian"
  sizes <- vapply(x, function(level) describe_size(dim(level)), "")
  text <- paste0("A ", type, " pyramid of ", count_of(length(x), "level"), ": ", toString(sizes))
  writeLines(strwrap(text, exdent = 2))
  invisible(x)
}

#' @rdname gpu_pyramid
#' @export
plot.gpu_pyramid <- function(x, ...) {
  given <- list(...)
  levels <- lapply(check_pyramid(x, "x"), function(level) without_alpha(as_plain(level)))
  is_detail <- !inherits(x, "gpu_gaussian_pyramid") & seq_along(levels) < length(levels)
  whole <- levels[[which(!is_detail)[1]]]
  colours <- Map(levels, is_detail, f = function(level, is_detail) {
    limits <- if (is_detail) detail_limits(level) else value_limits(whole, is.matrix(whole))
    pixel_colours(level, given[["zlim"]] %||% limits, given[["col"]])
  })
  widths <- vapply(levels, ncol, 0)
  lefts <- cumsum(c(0, widths[-length(widths)] + ceiling(widths[1] / 50)))
  given[c("zlim", "col")] <- NULL
  draw_with(graphics::plot.default, given, list(
    x = NA, type = "n", xlim = c(0, max(lefts + widths)) + 0.5,
    ylim = c(nrow(levels[[1]]), 0) + 0.5, asp = 1, xlab = "", ylab = "", axes = FALSE
  ))
  Map(draw_pixels, colours, lefts)
  invisible(x)
}

# Even about zero. A few strong edges would otherwise leave the rest a flat grey.
detail_limits <- function(level) {
  sizes <- abs(level[is.finite(level) & level != 0])
  c(-1, 1) * if (length(sizes)) quantile(sizes, 0.99, names = FALSE) else 1
}
