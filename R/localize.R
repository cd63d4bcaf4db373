#' Find and fit the spots of a movie
#'
#' Finds the bright spots of each frame and fits Gaussians to them, on the device, a batch of frames
#' at a time. Spots that overlap are fitted together.
#'
#' # Overlapping spots
#'
#' A frame is taken to be a smooth background plus spots. A spot is added, or split in two, if that
#' lowers the deviance by `threshold` squared, and dropped if it no longer does. Its standard errors
#' allow for its neighbours. Ridges and hot pixels are not reported. A spot has the status
#' `"unresolved"` if its neighbours leave its position unknown, or its pixels are still badly
#' fitted. Two spots less than about one width apart look like one bright spot.
#'
#' The usual width of the spots, and how the noise grows with the signal, are learnt from the first
#' frames that have a hundred spots, within the first four million pixels. Each spot's width is
#' shrunk towards the usual one, the more so the less the widths vary. Pixels are weighted by their
#' noise, unless you ask for `estimator = "ls"`, and both kinds of `se` come from that noise. If you
#' describe the camera, or ask for `estimator = "poisson"`, and the movie's noise does not match,
#' there is a warning.
#'
#' # Lone spots
#'
#' With `overlap = FALSE`, a window around each spot is fitted as by [gpu_fit_gauss2d()]. That is
#' quicker, and biased by any neighbour in the window. A spot is then a peak of the smoothed frame
#' where a Gaussian of width `size / 6` stands `threshold` standard deviations above a constant.
#' Peaks nearer than `size / 3` pixels count as one. Spots are also fitted alone if you ask for
#' `model = "rotated"`, bound or fix `x` or `y`, or give a start for anything but a width.
#'
#' # The camera
#'
#' Photons are `(count - baseline) * gain`. A pixel with much read noise counts for less, in the
#' search and in the fit. A lone Poisson fit adds the read variance to both the photons and the
#' model, and takes a sum that is still negative as 0. Pixels that are not finite, that have `NA` in
#' a camera term, or that lie past the frame's edge are left out.
#'
#' @param movie A numeric, integer or raw array `[row, column, frame]`, one matrix, a list of
#'   matrices of one size, or the path of a [TIFF file][cudastat-tiff], which need not fit in
#'   memory. A frame has at least 3 pixels a side and at most \eqn{2^{28}} in all. [gpu_chunks()]
#'   may give some frames at a time.
#' @param size The side of a spot's window, from 3 to 128 pixels: about six times its width. The
#'   joint fit starts from that width, and enlarges the window as the spots need.
#' @param threshold The detection threshold: a positive number of standard deviations of the local
#'   noise. `NULL` chooses one from 5.25 to 7, which lets through fewer than one false spot in a
#'   million pixels.
#' @param gain,baseline,read_variance The camera's photons per count, its count in the dark, and the
#'   variance of that count. Each is one number, or a matrix like a frame.
#' @param ... Arguments of [gpu_fit_gauss2d()], by name, except `weights`. Starts are shared by all
#'   spots. In them, and in bounds, `x` and `y` count within the window. For `plot()`,
#'   graphical parameters.
#' @param overlap `TRUE` or `FALSE`: whether spots that overlap are fitted together.
#' @param excess_noise A number from 1 to 100 that multiplies the variance of the photons: 2 for an
#'   EMCCD.
#' @param calibration A result of [gpu_calibrate_z()], which adds the columns `z` and `se_z`, or
#'   `NULL`. The model is then `"elliptic"`, and the defaults are the calibration's `size` and
#'   `estimator = "poisson"`.
#' @inheritParams gpu_fit_gauss2d
#' @param x A result of `gpu_localize()`.
#' @param frame For `plot()`: a frame on which to circle the spots, in red where the fit has not
#'   converged. `NULL` renders all converged spots as a super-resolved image, unless the movie has
#'   one frame; a table of one row shows that spot's data, model and residual.
#' @param zoom The rendered image's pixels for each of the camera's. The default makes it about a
#'   thousand across.
#' @return A data frame of class `gpu_localizations`, with `frame`, the columns of
#'   [gpu_fit_gauss2d()] in photons, and `peak_x` and `peak_y`, the pixel at which each spot was
#'   found. `x` and `y` count within the frame, from 1. Fits that failed have rows too, so select
#'   those whose `status` is `"converged"`. For `plot()`, the table keeps the path of a file, or a
#'   movie of up to a million pixels; give it a larger one as `movie`. `residuals()` subtracts only
#'   the spot's own model from its window, so its neighbours still show there; `deviance` is
#'   computed with them subtracted too.
#' @seealso [gpu_fits] for the methods. The next steps are [gpu_drift()], [gpu_link()],
#'   [gpu_render()] and [as_thunderstorm()]: see
#'   `vignette("super-resolution", package = "cudastat")`.
#' @examples
#' light <- outer(1:40, 1:60, function(y, x) {
#'   20 + 300 * exp(-((x - 15.2)^2 + (y - 20.7)^2) / 3) + 200 * exp(-((x - 44)^2 + (y - 9.5)^2) / 3)
#' })
#' movie <- array(rpois(40 * 60 * 50, light), c(40, 60, 50))
#' spots <- gpu_localize(movie, estimator = "poisson")
#' plot(spots, frame = 1)
#' plot(spots)
#' plot(spots[1, ])
#' @export
gpu_localize <- function(movie, size = 7, threshold = NULL, gain = 1, baseline = 0,
                         read_variance = 0, ..., overlap = TRUE, excess_noise = 1,
                         calibration = NULL, cl = NULL) {
  if (!is.null(calibration)) {
    given <- setdiff(names(match.call(expand.dots = FALSE)), c("", "...", "calibration"))
    return(localize_with_depth(calibration, c(mget(given), list(...))))
  }
  if (is_path(movie)) movie <- tiff_chunks(movie)
  described <- !missing(gain) || !missing(baseline) || !missing(excess_noise)
  size <- check_count(size, min = spot_sides[1], max = spot_sides[2])
  threshold <- if (is.null(threshold)) NaN else check_number(threshold, above = 0)
  excess_noise <- check_number(excess_noise, min = 1, max = 100)
  overlap <- if (!missing(overlap)) check_flag(overlap)
  settings <- localize_settings(...)
  collect <- check_flag(settings$collect)
  opening <- if (is_chunks(movie)) opening_pieces(movie, cl) else list(movie)
  pieces <- unlist(lapply(opening, movie_pieces), recursive = FALSE)
  shape <- movie_shape(movie_pieces(opening[[1]]))
  search <- c(
    localize_plan(settings, size, pieces[[1]], overlap, names(list(...))),
    check_camera(gain, baseline, read_variance, shape),
    list(rows = shape[1], cols = shape[2], threshold = threshold, excess_noise = excess_noise)
  )
  search[c("crowd", "collect")] <- list(NULL, TRUE)
  if (!is.null(search$joint)) {
    search$optics <- learn_optics(search, pieces)
    search$crowd <- crowd_plan(search, search$optics)
    if (described || settings$estimator == "poisson") warn_of_camera(search$optics, search)
  }
  if (is_chunks(movie) && is.null(cl)) movie <- with_pieces_read(movie, opening)
  localize_frames(movie, search, collect, cl)
}

#' @export
print.gpu_localizations <- function(x, ...) {
  if (nrow(x) > 0) {
    return(NextMethod())
  }
  writeLines("No spots. With a lower `threshold`, gpu_localize() finds fainter ones.")
  invisible(x)
}

# The first pieces of a movie in chunks, as far as the sample of learn_optics() can go. With a
# cluster, only its workers need be able to read them.
opening_pieces <- function(chunks, cl) {
  map_pieces(NULL, cl, read_opening, count = 1, take = function(items) chunks)[[1]]
}

read_opening <- function(chunks) {
  opening <- list()
  pixels <- 0
  while (length(opening) < chunks$n && pixels < sample_pixels[["most"]]) {
    i <- length(opening) + 1
    opening[i] <- each_piece(list(read = chunks$read, pieces = i), function(piece) {
      if (is_path(piece)) {
        piece <- structure(do.call(c, read_opening(tiff_chunks(piece))), partial = TRUE)
      }
      shape <- movie_shape(movie_pieces(piece))
      if (i > 1) check_frame_size(shape, movie_shape(movie_pieces(opening[[1]])))
      pixels <<- pixels + prod(shape)
      piece
    })
  }
  opening
}

check_frame_size <- function(shape, first) {
  if (any(shape[1:2] != first[1:2])) abort("Its frames differ in size from those of the first.")
}

# The same chunks, without reading their `opening` again.
with_pieces_read <- function(chunks, opening) {
  is_whole <- vapply(opening, function(piece) is.null(attr(piece, "partial")), NA)
  read <- chunks$read
  chunks$read <- function(i) if (isTRUE(is_whole[i])) opening[[i]] else read(i)
  chunks
}

# The table of a movie in any form, once the `search` is settled.
localize_frames <- function(movie, search, collect, cl = NULL) {
  if (is_path(movie)) movie <- tiff_chunks(movie)
  if (is_chunks(movie)) {
    arguments <- list(search = search, collect = collect)
    spots <- fit_chunks(movie, cl, "localize_frames", "movie", arguments, "frame")
    return(with_movie_file(spots, movie))
  }
  pieces <- movie_pieces(movie)
  shape <- movie_shape(pieces)
  check_frame_size(shape, c(search$rows, search$cols))
  found <- run_localize(search, pieces, shape[3], cl)
  table <- c(
    list(frame = found$places[3, ] + 1L),
    setNames(found$table, fit_column_names(search$options, "photons")),
    list(peak_x = found$places[2, ] + 1L, peak_y = found$places[1, ] + 1L)
  )
  attr(table$status, "levels") <- c(levels(table$status), "unresolved")
  if (is.null(search$joint)) table <- with_excess_noise(table, search)
  record <- c(spot_record(search, if (collect) pieces, shape), list(
    camera = search[c("gain", "baseline", "read_variance")], optics = search$optics
  ))
  table[c("x", "y")] <- Map(`+`, table[c("x", "y")], window_corners(table, record))
  if (!collect) {
    return(device_table(table, search$options$precision))
  }
  new_fit_table(table, c("gpu_localizations", "gpu_spots"), record)
}

# Of lone fits, only the errors of the Poisson model do not come from the residuals.
with_excess_noise <- function(table, search) {
  if (search$options$estimator != "poisson" || search$excess_noise == 1) {
    return(table)
  }
  errors <- startsWith(names(table), "se_") & search$options$se == "model"
  table[errors] <- lapply(table[errors], `*`, sqrt(search$excess_noise))
  table$deviance <- table$deviance / search$excess_noise
  table
}

movie_pieces <- function(movie) if (is.list(movie) && !is.object(movie)) movie else list(movie)

# The rows, columns and frames of a movie that is given as a list of arrays.
movie_shape <- function(pieces) {
  if (length(pieces) == 0) abort("`movie` has no frames.")
  shapes <- vapply(pieces, FUN.VALUE = integer(3), function(piece) {
    if (!(is_numbers(piece) || is.raw(piece)) || !length(dim(piece)) %in% 2:3) {
      refuse(piece, "movie", "a numeric array [row, column, frame], or a list of matrices")
    }
    c(dim(piece), 1L)[1:3]
  })
  if (length(pieces) > 1 && any(shapes[3, ] != 1)) {
    abort("A list `movie` must hold matrices: one frame each, of one colour.")
  }
  differs <- which(colSums(shapes[1:2, , drop = FALSE] != shapes[1:2, 1]) > 0)
  if (length(differs)) abort("Frame ", differs[1], " of `movie` differs in size from the first.")
  sides <- unname(shapes[1:2, 1])
  if (any(sides < 3) || prod(sides) > 2^28) {
    abort(
      "A frame has at least 3 pixels a side and at most 2^28 in all, and those of `movie` are ",
      sides[1], " x ", sides[2], "."
    )
  }
  c(sides, sum(shapes[3, ]))
}

# The terms as the engine takes them: the read variance in photons, and NA in the gain alone.
check_camera <- function(gain, baseline, read_variance, shape) {
  camera <- list(gain = gain, baseline = baseline, read_variance = read_variance)
  for (name in names(camera)) {
    term <- camera[[name]]
    fits <- if (length(term) == 1) is_number(term) else identical(as.integer(dim(term)), shape[1:2])
    if (!is.numeric(term) || !fits) {
      refuse(term, name, paste0("one number, or a ", shape[1], " x ", shape[2], " matrix"))
    }
    camera[[name]] <- as.vector(decoded(term), "double")
    if (any(is.infinite(camera[[name]]))) abort("`", name, "` must be finite.")
  }
  if (any(camera$gain <= 0, na.rm = TRUE)) abort("`gain` must be above 0; NA leaves a pixel out.")
  if (any(camera$read_variance < 0, na.rm = TRUE)) abort("`read_variance` must not be negative.")
  if (any(camera$read_variance != 0, na.rm = TRUE)) {
    camera$read_variance <- camera$read_variance * camera$gain^2
  }
  unknown <- is.na(camera$read_variance)
  if (any(unknown)) camera$gain <- ifelse(unknown, NA, camera$gain)
  camera$read_variance[unknown] <- 0
  camera
}

# The arguments of gpu_fit_gauss2d(), with its defaults for those that are not in `...`.
localize_settings <- function(...) {
  settings <- as.list(formals(gpu_fit_gauss2d))
  settings <- lapply(settings[setdiff(names(settings), c("spots", "weights", "cl"))], eval)
  refuse_unused(substitute(list(...)), names(settings))
  given <- list(...)
  choices <- settings[c("model", "estimator", "se")]
  settings[names(given)] <- given
  for (name in names(choices)) {
    settings[[name]] <- check_choice(settings[[name]], choices[[name]], name)
  }
  settings
}

# A fit starts on its own peak, and so is not drawn to a brighter neighbour in the window.
localize_plan <- function(settings, size, piece, overlap, given) {
  plan <- spot_plan(
    c(size, size, 1), settings$model, settings$estimator, settings$start, settings$lower,
    settings$upper, settings$fixed, settings$integrate, settings$se, settings$tol, settings$maxit,
    check_precision(settings$precision, piece, default = "single")
  )
  plan$joint <- joint_settings(overlap, settings, plan$options, given)
  # A wrong baseline must not bend the spots.
  lower <- values_by_parameter(settings$lower, names(plan$options$lower), -Inf, "lower")
  if (!is.null(plan$joint) && !plan$options$fixed[["background"]]) {
    plan$joint$lower[6] <- lower[["background"]]
  }
  centre <- c("x", "y")[is.na(plan$options$start[c("x", "y")])]
  plan$options$start[centre] <- (size + 1) %/% 2
  plan
}
