#' Fit a Gaussian to each of many small images
#'
#' Fits `amplitude * exp(-(u^2 / sigma_x^2 + v^2 / sigma_y^2) / 2) + background` to every image by
#' Levenberg-Marquardt, where `u` and `v` are a pixel's distances from the centre along the spot's
#' axes. `x` counts columns and `y` rows, and the middle of the first pixel is (1, 1). It finds its
#' own starting values, for bright or dark spots, and gives standard errors.
#'
#' @section The models:
#' `"round"` has one width, `sigma`. `"elliptic"` has `sigma_x` and `sigma_y`. `"rotated"` adds
#' `angle`, in radians from the x axis towards the y axis. Widths are positive, and the angle lies
#' in \eqn{[-\pi/4, \pi/4]}, so `sigma_x` is the width along the axis nearer to x. If a width is
#' bounded or fixed the range is \eqn{[-\pi/2, \pi/2]}, and if the angle is, its own bounds apply. A
#' round spot has no angle, and `se_angle` is then very large or infinite.
#'
#' @section Standard errors:
#' Least squares with `se = "model"` assumes constant noise, as [nls()] does, which gives errors
#' that are far too small for photon counts. `"sandwich"` takes the variance to be a constant plus a
#' multiple of the signal, estimates both from the fit's own residuals, and widens the error a
#' little for their uncertainty, so that 1.96 errors either side make a 95% interval. For Poisson
#' fits `"model"` is the Cramer-Rao bound, which holds if the data are in photons; `"sandwich"` also
#' allows for a camera's gain and read noise. A fixed parameter has the error 0.
#'
#' @section Status:
#' * `"converged"`: an undamped step would move the fit by less than `sqrt(tol)` standard errors, or
#'   by no more than rounding.
#' * `"iteration limit"`: that was not so after `maxit` steps.
#' * `"singular"`: the data do not determine some parameter, as in a flat image.
#' * `"outside"`: the centre of a spot is outside its image.
#' * `"unusable"`: there are fewer observations than free parameters; or there is an infinite
#'   observation, a negative count in a Poisson fit, a proportion outside 0 to 1 or a negative
#'   weight; or the model is not finite at the start. The estimates are `NaN`.
#' * `"stalled"`: 50 steps gained next to nothing and came no nearer to converging. A parameter is
#'   running off to infinity, or the model has a kink at the optimum.
#'
#' @param spots A numeric array `[row, column, spot]`, plain or on the device, or one matrix. Each
#'   side has 3 to 128 pixels. `NA` pixels are left out. [gpu_chunks()] may give such arrays a piece
#'   at a time, and the other arguments then apply to each piece.
#' @param model `"round"`, `"elliptic"` or `"rotated"`.
#' @param estimator `"ls"` for least squares, or `"poisson"` for the likelihood of counts.
#' @param start Starting values: a named vector or list for all fits, or a matrix or data frame with
#'   a row for each fit, such as an earlier result. What is absent or `NA` is found from the image.
#'   A fit that fails from the given start, or accounts for much less signal than the image holds,
#'   is repeated from starting values found in the image.
#' @param weights Weights of the pixels, in a matrix for all spots or an array like `spots`.
#' @param lower,upper Bounds, as named vectors or lists. A Poisson fit keeps `background` at 0 or
#'   more, unless `lower` says otherwise.
#' @param fixed Parameters that are not fitted: a named vector of their values, or the names of
#'   those that keep their value in `start`.
#' @param integrate `TRUE` averages the Gaussian over each pixel, which matters for widths under
#'   about one pixel. `FALSE` takes it at the pixel's centre.
#' @param se `"sandwich"`, `"model"`, or `"none"` for no standard errors. The default is
#'   `"sandwich"` for least squares, and `"model"` for Poisson fits.
#' @param tol The convergence tolerance, a number from 0 to below 1: see "Status".
#' @param maxit The most steps to try for one fit, up to 10,000.
#' @param precision `"single"` or `"double"`. The default is that of `spots` if it is a `gpu_array`,
#'   else single.
#' @param collect `TRUE` gives a data frame. `FALSE` leaves the results on the device, as a matrix
#'   in which `status` is a number: its place in the list under "Status", so 1 for `"converged"`.
#' @param cl A cluster over which to spread the fits, or `NULL`: see [gpu_chunks()].
#' @return A data frame of class `gpu_spots` with a row for each spot: the parameters,
#'   `se_<parameter>`, `photons` (the volume under the peak), `deviance` (the weighted sum of
#'   squares, or the Poisson deviance), `iterations`, `status`, and `spot`, its place in `spots`.
#' @seealso [gpu_fits] for the methods, [gpu_localize()] to find the spots of whole frames, and
#'   [gpu_nls()] for other models.
#' @examples
#' shape <- outer(1:7, 1:7, function(y, x) 200 * exp(-((x - 4.2)^2 + (y - 3.7)^2) / 3) + 10)
#' spots <- array(rpois(49 * 1000, shape), c(7, 7, 1000))
#' fits <- gpu_fit_gauss2d(spots, estimator = "poisson")
#' c(spread = sd(fits$x), bound = mean(fits$se_x))
#' @export
gpu_fit_gauss2d <- function(spots, model = c("round", "elliptic", "rotated"),
                            estimator = c("ls", "poisson"), start = NULL, weights = NULL,
                            lower = NULL, upper = NULL, fixed = NULL, integrate = FALSE,
                            se = c("sandwich", "model", "none"), tol = 1e-4, maxit = 50,
                            precision = NULL, collect = TRUE, cl = NULL) {
  if (is_chunks(spots)) {
    arguments <- mget(setdiff(names(formals()), c("spots", "cl")))
    return(fit_chunks(spots, cl, "gpu_fit_gauss2d", "spots", arguments, "spot"))
  }
  shape <- spot_shape(spots)
  precision <- check_precision(precision, spots, default = "single")
  estimator <- check_choice(estimator)
  if (estimator == "poisson" && identical(se, eval(formals()$se))) se <- "model"
  plan <- spot_plan(
    shape, check_choice(model), estimator, start, lower, upper, fixed, integrate,
    check_choice(se), tol, maxit, precision
  )
  started <- !is.na(plan$options$start) | plan$options$start_column > 0
  plan$options$restarts <- any(started & !plan$options$fixed)
  weights <- check_fit_weights(weights, shape[1:2], shape)
  collect <- check_flag(collect)
  arguments <- c(plan, list(spots = spots, weights = weights, collect = collect))
  per_fit <- c("spots", if (length(weights) == length(spots)) "weights")
  table <- run_fits("fit_gauss", arguments, shape[3], per_fit, cl)
  columns <- fit_column_names(plan$options, "photons")
  if (!collect) {
    return(with_shape(table, dim(table), list(NULL, columns)))
  }
  names(table) <- columns
  table$spot <- seq_len(shape[3])
  new_fit_table(table, "gpu_spots", spot_record(plan, spots, shape), dimnames(spots)[3][[1]])
}

spot_sides <- c(3, 128)

spot_shape <- function(spots) {
  if (!is_numbers(spots) || !length(dim(spots)) %in% 2:3) {
    refuse(spots, "spots", "a numeric array [row, column, spot], or a matrix")
  }
  shape <- c(dim(spots), 1L)[1:3]
  if (any(shape[1:2] < spot_sides[1] | shape[1:2] > spot_sides[2])) {
    abort(
      "Each side of a spot must have ", spot_sides[1], " to ", spot_sides[2],
      " pixels, and those of `spots` are ", shape[1], " x ", shape[2], "."
    )
  }
  shape
}

spot_parameters <- function(model) {
  shape <- switch(model,
    round = "sigma",
    elliptic = c("sigma_x", "sigma_y"),
    rotated = c("sigma_x", "sigma_y", "angle")
  )
  c("amplitude", "x", "y", shape, "background")
}

# The `options`, `starts` and `form` that the engine takes.
spot_plan <- function(shape, model, estimator, start, lower, upper, fixed, integrate, se, tol,
                      maxit, precision) {
  parameters <- spot_parameters(model)
  lower <- values_by_parameter(lower, parameters, NA, "lower")
  upper <- values_by_parameter(upper, parameters, NA, "upper")
  plan <- fit_options(
    parameters, shape[3], start, lower, upper, fixed, estimator, se, tol, maxit, precision
  )
  options <- plan$options
  widths <- startsWith(parameters, "sigma")
  if (any(options$upper[widths] <= 0)) abort("`upper` must allow a width above 0.")
  if (estimator == "poisson" && is.na(lower[["background"]])) {
    free <- !options$fixed[["background"]] && options$upper[["background"]] > 0
    if (free) plan$options$lower[["background"]] <- 0
  }
  limited <- options$fixed | options$upper < Inf | options$lower > ifelse(widths, 0, -Inf)
  fold <- if (model != "rotated" || limited[["angle"]]) 0 else if (any(limited[widths])) 2 else 1
  plan$form <- list(
    model = model, rows = shape[1], cols = shape[2], integrate = check_flag(integrate), fold = fold
  )
  plan
}

# What the methods need later. Large images would swell a saved table, so only small ones are kept.
spot_record <- function(plan, images, shape) {
  small <- prod(shape) <= 1e6
  list(
    parameters = names(plan$options$lower), estimator = plan$options$estimator, form = plan$form,
    precision = plan$options$precision, shape = shape,
    images = if (small) if (is.list(images)) lapply(images, as_plain) else as_plain(images)
  )
}
