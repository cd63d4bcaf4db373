#' Render spots as a super-resolved image
#'
#' Counts the spots in each pixel of a grid that is finer than the camera's.
#'
#' @param spots A result of [gpu_localize()], or any data frame with `x` and `y` in pixels. If it
#'   has a `status`, only the rows that have `"converged"` count.
#' @param zoom A whole number: how many pixels of the image span one of the camera's.
#' @param blur The standard deviation of a Gaussian blur, in the camera's pixels, such as the spots'
#'   typical `se_x`. It may span up to 50 of the image's pixels.
#' @param size The rows and columns of the camera's frame. `NULL` takes the movie's, or for a plain
#'   data frame the smallest that holds every spot. Spots outside are left out.
#' @return A numeric matrix `[row, column]` of `size * zoom`, with at most \eqn{2^{28}} elements.
#'   It covers the frame exactly, so a spot falls in column `floor((x - 0.5) * zoom) + 1`.
#' @seealso [gpu_drift()], [gpu_link()], [show_image()]
#' @examples
#' angle <- runif(5000, 0, 2 * pi)
#' spots <- data.frame(x = 4.5 + 2 * cos(angle), y = 4.5 + 2 * sin(angle))
#' picture <- gpu_render(spots, zoom = 10, blur = 0.1, size = c(8, 8))
#' plot(as.raster(picture / max(picture)))
#' @export
gpu_render <- function(spots, zoom = 10, blur = 0, size = NULL) {
  places <- spot_columns(spots, c("y", "x"))
  places <- lapply(places, `[`, located_rows(spots, places))
  zoom <- check_count(zoom)
  blur <- check_number(blur, min = 0, max = 50 / zoom)
  if (is.null(size) && inherits(spots, "gpu_localizations")) {
    size <- fit_model(spots, "shape")$shape[1:2]
  }
  if (is.null(size)) {
    size <- vapply(places, function(values) floor(max(values, 1) + 0.5), 0)
  } else {
    if (length(size) != 2) refuse(size, "size", "two whole numbers: rows and columns")
    size <- c(check_count(size[1], arg = "size"), check_count(size[2], arg = "size"))
  }
  sides <- as.double(size) * zoom
  if (prod(sides) > 2^28) {
    abort(
      "The image would have ", sides[1], " x ", sides[2], " pixels, which is over 2^28: ",
      "give a smaller `zoom` or `size`."
    )
  }
  row <- floor((places$y - 0.5) * zoom)
  col <- floor((places$x - 0.5) * zoom)
  inside <- row >= 0 & row < sides[1] & col >= 0 & col < sides[2]
  image <- as.double(tabulate((col * sides[1] + row + 1)[inside], prod(sides)))
  dim(image) <- sides
  if (blur > 0) blur_image(image, blur * zoom) else image
}

blur_image <- function(image, width) t(blur_columns(t(blur_columns(image, width)), width))

blur_columns <- function(image, width) {
  reach <- ceiling(3 * width)
  weights <- exp(-(-reach:reach / width)^2 / 2)
  margin <- matrix(0, reach, ncol(image))
  blurred <- filter(c(rbind(margin, image, margin)), weights / sum(weights))
  matrix(blurred, ncol = ncol(image))[reach + seq_len(nrow(image)), , drop = FALSE]
}
