#' Denoise an image by total variation
#'
#' Gives the image `u` that minimises `sum((u - x)^2) / 2 + lambda * TV(u)`, the model of Rudin,
#' Osher and Fatemi (1992). It flattens noise and keeps edges.
#'
#' `TV(u)` is the sum over pixels of the length of the gradient, by forward differences that are 0
#' in the last row and column. Each colour is denoised alone, and alpha is left as it is. The solver
#' is that of [gpu_maxflow()]. Unless it warns, the energy of the result is within a relative `tol`
#' of the minimum.
#'
#' @param x An image of finite numbers: a matrix, or an array of `[row, column, channel]` with up to
#'   four channels, plain or on the device; or a raster, which is read as 0 to 1.
#' @param lambda One number in the units of `x`, not negative. The standard deviation of the noise
#'   is a good start. A disc of radius `r` loses about `2 * lambda / r` of its contrast.
#' @param tol The duality gap at which to stop, as a share of the energy.
#' @param precision `"double"` or `"single"`. By default it is that of `x` if that is on the device,
#'   and else double.
#' @inheritParams gpu_maxflow
#' @return A `gpu_array` of reals with the dimensions of `x`, in the units of `x`.
#' @seealso [gpu_blur()], [show_image()]
#' @examples
#' steps <- round(volcano / 30) * 30
#' noisy <- steps + rnorm(length(steps), sd = 10)
#' clean <- gpu_denoise(noisy, lambda = 10)
#' c(before = sd(noisy - steps), after = sd(clean - steps))
#' @export
gpu_denoise <- function(x, lambda, tol = 1e-5, maxit = 1e5, precision = NULL) {
  x <- check_image(x)
  lambda <- check_number(lambda, min = 0)
  tol <- check_gap_tolerance(tol)
  maxit <- check_count(maxit)
  precision <- check_precision(precision, x)
  image <- gpu_array(x, "double")
  shown <- without_alpha(image)
  clean <- denoised(with_shape(shown, dim(shown)), lambda, tol, maxit, precision)
  if (length(clean) < length(image)) clean <- c(clean, image_channel(image, dim(x)[3]))
  with_shape(gpu_array(clean, precision), dim(x), dimnames(x))
}

# In double. The solver sees each channel without its mean, which the result keeps.
denoised <- function(image, lambda, tol, maxit, precision) {
  pixels <- prod(dim(image)[1:2])
  means <- as.vector(colMeans(with_shape(image, c(pixels, length(image) / pixels))))
  level <- rep(gpu_array(means), each = pixels)
  centred <- image - level
  contrast <- max(abs(centred))
  if (!is.finite(contrast)) abort("`x` is too large to sum.")
  # No pixel moves by more than four times lambda, and a lambda beyond this leaves the image flat.
  unit <- min(lambda, contrast * sum(dim(image)[1:2]))
  if (unit <= contrast * .Machine$double.eps) {
    return(image)
  }
  u <- in_flow_units(centred, unit, precision)
  problem <- list(
    kind = "squares", cost = u, limits = list(radius = 1), flat_energy = sum(u^2) / 2,
    cancelled = sum(abs(u))
  )
  run <- solve_flow(problem, list(u = u, flows = zero_flows(u, 2)), tol, maxit)
  flow_outcome(run, relative_gap(run$energy, run$bound))
  is_flat <- run$energy == problem$flat_energy
  gpu_array(run$state$u, "double") * (if (is_flat) 0 else unit) + level
}

# Where the answer is a flat image, `u` comes near it long before its energy does. The gap is judged
# against at most 10 lambda^2 a pixel, or else one wild pixel's energy would hide all the rest.
square_bounds <- function(u, outflow, problem) {
  energy <- sum((u - problem$cost)^2 / 2 + boundary_cost(u, problem$limits, 2))
  upper <- pmin(energy, problem$flat_energy)
  list(
    lower = -sum(outflow * (problem$cost + outflow / 2)), upper = upper,
    scale = pmin(upper, 10 * length(u))
  )
}
