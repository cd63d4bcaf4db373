#' Convolve or blur an image
#'
#' `gpu_convolve()` gives the convolution of an image with any filter, and `gpu_blur()` with a
#' Gaussian. Each channel is filtered alone, alpha too.
#'
#' This is true convolution, so an image of one bright pixel gives the filter the right way round,
#' with its centre on that pixel. The centre is `filter[nrow %/% 2 + 1, ncol %/% 2 + 1]`, as in
#' SciPy's `ndimage.convolve`. For a correlation, reverse the filter's rows and columns. A filter
#' may be larger than the image. A pixel of the result is `NA` if it gives a non-zero weight to a
#' missing pixel.
#'
#' The Gaussian is sampled at whole pixels, out to `4 * sigma` rounded to the nearest, and scaled to
#' sum to 1.
#'
#' Both work inside [gpu_compile()], [gpu_iterate()] and [gpu_grad()], where the image and the
#' filter have gradients, and `sigma` has none.
#'
#' @section Methods:
#' `"auto"` takes the one that should be fastest:
#' * `"direct"` sums shifted copies of the image, about 30 in each pass over it.
#' * `"separable"` does that down the columns and then along the rows, for a filter that is the
#'   outer product of two vectors. It cannot be used for a filter that is an argument of a recorded
#'   step, whose values are not yet known.
#' * `"fft"` multiplies Fourier transforms, in a time that hardly depends on the filter. Its
#'   rounding error is relative to the image's largest value, so `"auto"` avoids it where a few
#'   values dwarf the rest. A recorded step cannot look for those, and uses it beyond 400 weights.
#'
#' @param x An image: a numeric or logical matrix, or an array of `[row, column, channel]`, plain or
#'   on the device; or a raster, which is read as 0 to 1. A vector is filtered along its length.
#' @param filter A matrix of finite numbers, plain or on the device. A vector is one column.
#' @param sigma The standard deviation in pixels, from 0 to 100,000: one number, or two, for down
#'   the columns and along the rows.
#' @param boundary What lies beyond the edges, as in [gpu_shift()]: `"reflect"`, `"mirror"`,
#'   `"nearest"`, `"wrap"` or a number.
#' @param method One string: see Methods.
#' @param precision `"double"` or `"single"`. By default it is that of the device arrays given, and
#'   else double.
#' @return A `gpu_array` of reals with the dimensions of `x`, in the units of `x`.
#' @seealso [show_image()] draws the result, and [gpu_pyramid()] smooths at every scale.
#' @examples
#' slope <- gpu_convolve(volcano, outer(c(1, 2, 1), c(1, 0, -1)) / 8, "nearest")
#' show_image(slope)
#' show_image(volcano - gpu_blur(volcano, 3))
#' @export
gpu_convolve <- function(x, filter, boundary = "reflect",
                         method = c("auto", "direct", "separable", "fft"), precision = NULL) {
  method <- if (missing(method)) "auto" else check_choice(method)
  image <- filter_input(x, precision, filter)
  edge <- check_edge(boundary)
  filter <- check_filter(filter)
  if (length(dim(x)) < 2 && ncol(filter) > 1) refuse(filter, "filter", "a vector, as `x` is")
  factors <- if (method == "auto" || method == "separable") filter_factors(filter, edge)
  if (method == "separable" && is.null(factors)) {
    abort("`filter` is not known to be the outer product of two vectors, so it is not separable.")
  }
  if (method == "auto" && !is.null(factors)) {
    if (stencil_cost(factors) >= stencil_cost(list(filter))) factors <- NULL
  }
  shaped_as_input(convolved(image, factors %||% list(filter), edge, method), x)
}

#' @rdname gpu_convolve
#' @export
gpu_blur <- function(x, sigma, boundary = "reflect", precision = NULL) {
  image <- filter_input(x, precision)
  is_vector <- length(dim(x)) < 2
  if (!is.numeric(sigma) || length(sigma) == 0 || length(sigma) > 2 - is_vector) {
    refuse(sigma, "sigma", if (is_vector) "one number" else "one or two numbers")
  }
  down <- gaussian_weights(sigma[1])
  across <- if (is_vector) 1 else if (length(sigma) == 1) down else gaussian_weights(sigma[2])
  shaped_as_input(convolved(image, column_and_row(down, across), check_edge(boundary)), x)
}

gaussian_weights <- function(sigma) {
  sigma <- check_number(sigma, min = 0, max = 1e5, arg = "sigma")
  radius <- floor(4 * sigma + 0.5)
  weights <- if (radius == 0) 1 else exp(-(-radius:radius / sigma)^2 / 2)
  weights / sum(weights)
}

column_and_row <- function(down, across) {
  list(`dim<-`(down, c(length(down), 1L)), `dim<-`(across, c(1L, length(across))))
}

# The image on the device, as reals. Device arrays in `...` have a say in the precision.
filter_input <- function(x, precision, ...) {
  if (length(dim(x)) < 2 && is_numbers(x)) x <- with_shape(gpu_array(x), c(length(x), 1))
  x <- image_pixels(x, "x")
  own <- precision_of(x)
  is_ready <- !is.null(own) && is.null(precision) && (...length() == 0 || !is.object(..1))
  if (is_ready) x else device_image(x, check_precision(precision, x, ...))
}

shaped_as_input <- function(result, x) {
  if (length(dim(x)) < 2) with_shape(result, dim(x), dimnames(x), names(x)) else result
}

# The `rule` of a boundary, and its `fill`.
check_edge <- function(boundary) {
  if (is.character(boundary) && length(boundary) == 1 && boundary %in% shift_boundaries) {
    list(rule = boundary, fill = 0)
  } else {
    list(rule = "fill", fill = as.double(check_fill(boundary)))
  }
}

# A matrix of doubles, which is plain unless it is recorded.
check_filter <- function(filter) {
  if (is.object(filter) && !is_gpu_array(filter)) filter <- as_data_matrix(filter, "filter")
  if (!is_numbers(filter) || length(filter) == 0 || length(dim(filter)) > 2) {
    refuse(filter, "filter", "a numeric matrix or vector")
  }
  sides <- if (is.matrix(filter)) dim(filter) else c(length(filter), 1L)
  if (is_recorded(filter)) {
    return(with_shape(filter, sides))
  }
  weights <- `dim<-`(as.double(filter), sides)
  if (!all(is.finite(weights))) check_finite(weights, "filter")
  weights
}

# A column and a row whose product is `filter`, to rounding in each weight, or NULL.
filter_factors <- function(filter, edge) {
  if (is.object(filter) || is.infinite(edge$fill)) {
    return(NULL)
  }
  size <- abs(filter)
  largest <- base::which.max(size)
  down <- filter[, (largest - 1) %/% nrow(filter) + 1]
  across <- filter[(largest - 1) %% nrow(filter) + 1, ]
  if (size[largest] > 0) across <- across / filter[largest]
  error <- abs(filter - down * rep(across, each = length(down)))
  if (all(error <= 1e-14 * size + 1e-20 * size[largest])) column_and_row(down, across)
}

# `x` convolved with each of `filters` in turn, which are one matrix, or a column and a row.
convolved <- function(x, filters, edge, method = "auto") {
  sides <- dim(x)[1:2]
  for (i in seq_along(filters)) {
    if (any(dim(filters[[i]]) > sides)) filters[[i]] <- folded_filter(filters[[i]], sides, edge)
  }
  if (method == "fft" || method == "auto" && suits_transform(x, filters, edge)) {
    return(convolved_by_transform(x, Reduce(`%*%`, filters), edge))
  }
  # What lies beyond the edge has been through the first filter too.
  fills <- edge$fill * if (length(filters) == 1) 1 else c(1, sum(filters[[1]]))
  rule <- edge$rule
  .Call(ffi_quick_stencils, list(x = x, filters = filters, boundary = rule, fills = fills)) %||%
    Reduce(function(x, i) sum_of_shifts(x, filters[[i]], rule, fills[i]), seq_along(fills), x)
}

# The same sum by the array operations that can be recorded and differentiated.
sum_of_shifts <- function(x, filter, rule, fill) {
  taps <- if (is.object(filter)) seq_along(filter) else which(filter != 0)
  if (is_device_operand(filter)) filter <- device_image(filter, precision_of(x))
  total <- NULL
  for (tap in if (length(taps)) taps else 1) {
    by <- c(dim(filter) %/% 2 + 1 - arrayInd(tap, dim(filter)), 0)[seq_along(dim(x))]
    term <- shifted(x, dim(x), by, rule, fill) * filter[tap]
    total <- if (is.null(total)) term else total + term
  }
  total
}

# For each pixel, in multiplications and additions. A trip through memory is worth about five.
stencil_cost <- function(filters) {
  cost <- 0
  for (filter in filters) {
    cost <- cost + 5 + if (is.object(filter)) length(filter) else sum(filter != 0)
  }
  cost
}

# A filter with the same effect and at most about twice the image's `sides`: weights that always
# meet the same pixel are added together.
folded_filter <- function(filter, sides, edge) {
  fold_rows <- function(weights, n) {
    period <- boundary_period(n, edge$rule)
    radius <- if (is.na(period)) n else period %/% 2
    if (nrow(weights) <= 2 * radius + 1) {
      return(weights)
    }
    offsets <- seq_len(nrow(weights)) - 1 - nrow(weights) %/% 2
    rows <- if (is.na(period)) pmin(pmax(offsets, -n), n) + n else (offsets + radius) %% period
    sums <- unname(rowsum(weights, as.integer(rows)))
    if (nrow(sums) %% 2 == 0) rbind(sums, 0) else sums
  }
  if (is.object(filter)) filter else t(fold_rows(t(fold_rows(filter, sides[1])), sides[2]))
}

# After how many places a side of `n` pixels repeats, or NA if it does not.
boundary_period <- function(n, rule) {
  switch(rule, wrap = n, reflect = 2 * n, mirror = max(2 * n - 2, 1), NA)
}
