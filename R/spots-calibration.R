#' Depth from astigmatism
#'
#' A cylindrical lens makes a spot wide above the focus and tall below it. `gpu_calibrate_z()`
#' measures the two widths of beads at known depths, and [gpu_localize()] takes the result as its
#' `calibration`, to give each spot a depth.
#'
#' Beads are found in each frame and fitted with an elliptic Gaussian. Those with a neighbour in
#' their window are left out where others remain. Each squared width is then a polynomial in depth,
#' of degree 2 to 8 as the data demand, fitted robustly so that a few clumps of beads do no harm.
#' The lens's axes must lie along the rows and the columns.
#'
#' @section The depth of a spot:
#' `z` is the depth whose two widths are nearest to the spot's own, each weighted by its standard
#' error. `se_z` allows for the noise of the spot and of the calibration. Both are in the unit of
#' the calibration's `z`. They are `NA` where the fit has not converged, where the depth lies
#' outside the calibrated range by more than three standard errors or a tenth of that range, and
#' where no depth gives such a shape: the widths miss the curves by over five standard errors and
#' over 15%.
#'
#' @param stack Images of one or more beads, a frame for each depth: an array, a list of matrices or
#'   the path of a [TIFF file][cudastat-tiff], as the `movie` of [gpu_localize()].
#' @param z A numeric vector with the depth of each frame, in any order, with at least five distinct
#'   values. For export to ThunderSTORM, they must be in nanometres.
#' @param size The side of a bead's window in pixels, or `NULL` for about four times the largest
#'   width. [gpu_localize()] then uses the same.
#' @param ... Arguments of [gpu_localize()], by name, such as the camera's `gain` and `baseline`.
#'   For `plot()`, graphical parameters.
#' @param x A result of `gpu_calibrate_z()`.
#' @return A list of class `gpu_z_calibration`. `curves` is a data frame of `z`, `sigma_x` and
#'   `sigma_y`, and the standard errors of those widths. `beads` has the widths that were measured,
#'   and `size` is the window's side.
#' @seealso [gpu_localize()], [as_thunderstorm()]
#' @examples
#' bead <- function(z, photons) {
#'   across <- dnorm(1:25, 13.2, 1.2 * sqrt(1 + ((z - 250) / 400)^2))
#'   down <- dnorm(1:25, 12.7, 1.2 * sqrt(1 + ((z + 250) / 400)^2))
#'   matrix(rpois(25^2, 20 + photons * outer(down, across)), 25)
#' }
#' depths <- seq(-600, 600, by = 20)
#' calibration <- gpu_calibrate_z(lapply(depths, bead, photons = 30000), depths)
#' calibration
#' plot(calibration)
#' spots <- gpu_localize(lapply(c(-300, 0, 150), bead, photons = 3000), calibration = calibration)
#' spots[c("x", "y", "z", "se_z")]
#' @export
gpu_calibrate_z <- function(stack, z, size = NULL, ...) {
  z <- check_depths(z)
  arguments <- c(list(movie = stack), astigmatic_arguments(list(...)))
  if ("calibration" %in% names(arguments)) abort("Unused argument: `calibration`.")
  if (!check_flag(arguments$collect %||% TRUE, "collect")) abort("`collect` must be TRUE.")
  calibration <- calibrate_with_window(arguments, z, size %||% 15)
  if (is.null(size)) {
    widest <- max(calibration$curves[c("sigma_x", "sigma_y")])
    size <- min(max(2 * ceiling(2 * widest) + 1, 7), spot_sides[2])
    if (size != calibration$size) calibration <- calibrate_with_window(arguments, z, size)
  }
  calibration
}

check_depths <- function(z) {
  z <- decoded(z)
  if (!is.numeric(z) || !all(is.finite(z))) refuse(z, "z", "finite numbers, one for each frame")
  z <- as.vector(z, "double")
  if (length(unique(z)) < 5) abort("`z` must have a depth for each frame, and at least 5 distinct.")
  z
}

calibrate_with_window <- function(arguments, z, size) {
  fits <- withCallingHandlers(
    do.call(gpu_localize, c(arguments, list(size = size))),
    cudastat_error_argument = function(e) {
      abort(gsub("`movie`", "`stack`", conditionMessage(e), fixed = TRUE))
    }
  )
  model <- fit_model(fits)
  if (model$shape[3] != length(z)) {
    abort("`z` has ", length(z), " depths, and `stack` has ", model$shape[3], " frames.")
  }
  beads <- usable_beads(fits, z, size)
  grid <- seq(min(beads$z), max(beads$z), length.out = 201)
  across <- fit_width_curve(beads$z, beads$sigma_x, beads$se_sigma_x, grid)
  down <- fit_width_curve(beads$z, beads$sigma_y, beads$se_sigma_y, grid)
  if (diff(range(log(across$width / down$width))) < 0.2) {
    abort("The beads of `stack` show no astigmatism: their shape hardly changes with `z`.")
  }
  curves <- data.frame(
    z = grid, sigma_x = across$width, sigma_y = down$width,
    se_sigma_x = across$se, se_sigma_y = down$se
  )
  new_model(
    list(curves = curves, beads = beads, size = model$form$rows, integrate = model$form$integrate),
    "gpu_z_calibration"
  )
}

# The fits of lone beads, with their depths. What is narrower than half a pixel is a hot pixel, and
# what is far dimmer than the beads is noise.
usable_beads <- function(fits, z, size) {
  good <- has_widths(fits) & pmin(fits$sigma_x, fits$sigma_y) > 0.5
  brightest <- tapply(fits$photons[good], fits$frame[good], max)
  good <- good & fits$photons > median(as.double(brightest)) / 20
  crowded <- logical(nrow(fits))
  for (rows in split(seq_len(nrow(fits)), fits$frame)) {
    apart <- as.matrix(dist(cbind(fits$peak_x[rows], fits$peak_y[rows]), "maximum"))
    crowded[rows] <- rowSums(apart < size) > 1
  }
  good <- good & !(crowded & fits$frame %in% fits$frame[good & !crowded])
  columns <- c("sigma_x", "sigma_y", "se_sigma_x", "se_sigma_y")
  beads <- list2DF(c(list(z = z[fits$frame[good]]), lapply(as.list(fits)[columns], `[`, good)))
  depths <- length(unique(beads$z))
  if (depths < 5) abort("Beads were found at ", depths, " depths of `stack`, and 5 are needed.")
  beads
}

# The `width` at each depth of `grid`, and its `se`. The outliers are those of a flexible curve, and
# all degrees are then compared with the same weights.
fit_width_curve <- function(z, width, se, grid) {
  degrees <- 2:max(2, min(8, length(unique(z)) %/% 4))
  basis <- poly(z, max(degrees))
  design <- cbind(1, basis)
  weights <- width_weights(design, z, width, pmax(se / width, 1e-4))
  fits <- lapply(degrees, function(degree) lm.wfit(design[, 0:degree + 1], width^2, weights))
  squares <- vapply(fits, function(fit) sum(weights * fit$residuals^2), 0)
  count <- sum(weights > 0)
  # Beads may differ by more than their noise, but not by less.
  dispersion <- max(1, min(squares) / max(1, count - ncol(design)))
  best <- which.min(squares / dispersion + 2 * degrees * log(count))
  fit <- fits[[best]]
  at <- cbind(1, predict(basis, grid))[, 0:degrees[best] + 1]
  squared <- drop(at %*% fit$coefficients)
  if (!isTRUE(all(squared > 0)) || fit$df.residual < 1) {
    abort("The widths of the beads in `stack` follow no smooth curve of `z`.")
  }
  variance <- rowSums(at %*% chol2inv(qr.R(fit$qr)) * at) * dispersion
  list(width = sqrt(squared), se = sqrt(variance / squared) / 2)
}

# Weights for the squared widths: their precision times Tukey's biweight, from a running median.
width_weights <- function(design, z, width, relative_se) {
  span <- 2 * floor(max(1, 1.5 * length(z) / length(unique(z)))) + 1
  expected <- replace(z, order(z), runmed(width[order(z)]^2, span))
  for (step in 1:10) {
    spread <- 2 * pmax(expected, min(width)^2) * relative_se
    residual <- (width^2 - expected) / spread
    limit <- 6 * max(mad(residual, 0), 1)
    weights <- pmax(1 - (residual / limit)^2, 0)^2 / spread^2
    expected <- lm.wfit(design, width^2, weights)$fitted.values
  }
  weights
}

check_calibration <- function(x, arg = deparse(substitute(x))) {
  if (!inherits(x, "gpu_z_calibration")) refuse(x, arg, "a result of `gpu_calibrate_z()`")
  check_model(x, c("curves", "beads", "size", "integrate"), arg)
  curves <- as.matrix(x$curves)
  if (nrow(curves) < 2 || !all(is.finite(curves), curves[, 2:3] > 0, diff(curves[, 1]) > 0)) {
    abort_damaged(arg, "its `curves` should be positive widths at rising depths")
  }
  x
}

#' @rdname gpu_calibrate_z
#' @export
print.gpu_z_calibration <- function(x, ...) {
  check_print_dots(...)
  curves <- check_calibration(x)$curves
  span <- function(values) paste(signif(range(values), 3), collapse = " to ")
  cat(
    "Calibration of depth, from ", nrow(x$beads), " images of beads at ",
    length(unique(x$beads$z)), " depths\n", "z: ", span(curves$z), "\n",
    "Widths in pixels: ", span(curves$sigma_x), " along x, ", span(curves$sigma_y), " along y\n",
    "Window: ", x$size, " x ", x$size, " pixels\n",
    sep = ""
  )
  invisible(x)
}

#' @rdname gpu_calibrate_z
#' @export
plot.gpu_z_calibration <- function(x, ...) {
  widths <- c("sigma_x", "sigma_y")
  curves <- check_calibration(x)$curves
  colours <- c("firebrick", "steelblue")
  draw_with(graphics::matplot, list(...), list(
    x = x$beads$z, y = as.matrix(x$beads[widths]), pch = 1, cex = 0.5, col = colours,
    ylim = range(curves[widths]) * c(0.9, 1.1), xlab = "z", ylab = "width, pixels"
  ))
  graphics::matlines(curves$z, curves[widths], lty = 1, col = colours)
  graphics::legend("top", widths, lty = 1, col = colours, bty = "n")
  invisible(x)
}
