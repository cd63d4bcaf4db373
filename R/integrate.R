#' Monte Carlo integration
#'
#' Estimates the integral of `f` over a box from its values at `n` random points. The points are
#' drawn, evaluated and summed in one pass, and never stored. It obeys [set.seed()].
#'
#' `f` is compiled, and may use what [gpu_map()] allows. It takes either one argument for each
#' dimension, as in `function(x, y) x * y`, or the whole point as one vector, as in
#' `function(x) exp(-sum(x^2))`. On such a vector it may also use `[` with fixed indices, `length`,
#' `seq_along`, `rev`, `diff`, `cumsum`, `cumprod`, `sum`, `prod`, `mean`, `min`, `max`, `all` and
#' `any`, `c`, `%*%`, assignment to fixed elements, vectors and matrices from outside, and short
#' `for` loops. That form takes up to 100,000 dimensions, and about 30 sums or products. Such a
#' function is recorded, as by [gpu_compile()], except that an `if` on the point takes both
#' branches. So such a branch may set only its own function's variables.
#'
#' An infinite range is mapped to a finite one. Where only a few of the points matter, as with a
#' narrow peak or a rare event, it turns to adaptive importance sampling, in up to 300 dimensions:
#' `f` is called in R at some thousands of points to find its mass, and then `n` new points are
#' drawn mostly there, in double precision. If that fails too, there is a warning and the standard
#' error is `NA`. Like any sampler, it cannot know of a further peak that none of its points comes
#' near.
#'
#' @param f An R function that gives one number.
#' @param lower,upper Numeric vectors with a bound for each dimension, which may be infinite. One
#'   number serves all dimensions. Names, if any, are matched to the arguments of `f`.
#' @param n The number of points, a whole number of at least 2.
#' @param precision `"double"` or `"single"`, for the points and `f`. Sums are always in double
#'   precision.
#' @return A list of class `gpu_integral`: `value`, its standard error `se`, `n`, and the
#'   `method`, `"plain"` or `"adaptive"`.
#' @seealso [gpu_random], `vignette("monte-carlo", package = "cudastat")`
#' @examples
#' gpu_integrate(function(x, y) x^2 + y^2 < 1, lower = -1, upper = 1, n = 1e5)
#' gpu_integrate(dnorm, -Inf, 1.96, n = 1e5)
#' gpu_integrate(function(x) sqrt(sum(x^2)), rep(0, 100), 1, n = 1e4)
#' gpu_integrate(function(x) prod(dnorm(x)), rep(-20, 5), 20, n = 1e4)
#' @export
gpu_integrate <- function(f, lower, upper, n = 1e6, precision = "double") {
  f <- recorded_source(check_function(f))
  box <- integration_box(f, lower, upper)
  n <- check_count(n, 2, 2^53)
  estimate <- best_estimate(f, box, n, check_precision(precision))
  if (!estimate$sound) {
    warn(doubt_about(estimate), ", so the value has no standard error.", kind = "convergence")
    estimate$se <- NA_real_
  }
  widths <- box$upper - box$lower
  widths <- widths[is.finite(widths)]
  log_unit <- sum(log(widths)) + estimate$shift
  # In many dimensions the volume may be out of range although the integral is not.
  scaled <- function(x) {
    if (estimate$shift == 0 && abs(log_unit) < 700) {
      x * prod(widths)
    } else {
      sign(x) * exp(log(abs(x)) + log_unit)
    }
  }
  structure(
    list(value = scaled(estimate$mean), se = scaled(estimate$se), n = n, method = estimate$method),
    class = "gpu_integral"
  )
}

doubt_about <- function(estimate) {
  if (isTRUE(estimate$diverges)) {
    "The integral may diverge at an end of the range"
  } else if (estimate$mean == 0 && estimate$se == 0) {
    "`f` was 0 at every point"
  } else {
    "Too few of the points fell where `f` matters"
  }
}

#' @export
print.gpu_integral <- function(x, digits = getOption("digits"), ...) {
  check_print_dots(...)
  cat(
    format(x$value, digits = digits),
    if (is.na(x$se)) " with unknown error",
    if (!is.na(x$se)) c(" with standard error ", format(x$se, digits = 2)),
    ", from ", format(x$n, big.mark = ",", scientific = FALSE), " points\n",
    sep = ""
  )
  invisible(x)
}

max_dimensions <- 1e5

# `lower` and `upper` at full length, and the `arguments` of `f` that take the point.
integration_box <- function(f, lower, upper) {
  arguments <- required_arguments(f, "f")
  bounds <- list(lower = lower, upper = upper)
  dimensions <- if (length(arguments) > 1) length(arguments) else max(lengths(bounds), 1)
  if (dimensions > max_dimensions) abort("The range may have at most 100,000 dimensions.")
  box <- Map(check_bound, bounds, names(bounds), list(arguments), dimensions)
  width <- box$upper - box$lower
  wrong <- which(is.na(width) | width < 0)
  if (length(wrong)) abort("`lower` must be below `upper`, and is not in dimension ", wrong[1], ".")
  if (any(is.infinite(width) & is.finite(box$lower) & is.finite(box$upper))) {
    abort("The range is too wide: use `-Inf` and `Inf` for no bounds.")
  }
  c(box, list(arguments = arguments))
}

check_bound <- function(bound, arg, arguments, dimensions) {
  bound <- decoded(bound)
  if (!is.numeric(bound) || anyNA(bound)) refuse(bound, arg, "a numeric vector without NA")
  if (!length(bound) %in% c(1, dimensions)) {
    abort(
      "`", arg, "` has ", length(bound), " bounds for ", dimensions, " dimension",
      if (dimensions > 1) "s", if (length(arguments) > 1) paste0(": ", toString(arguments)), "."
    )
  }
  bound <- as_plain(bound)
  if (length(arguments) > 1 && setequal(names(bound), arguments)) bound <- bound[arguments]
  rep_len(as.double(bound), dimensions)
}

# From a uniform to a standard range with no, one and two infinite ends, and their derivatives.
range_maps <- alist(u, u / (1 - u), 0.75 * (u - 0.5) / (u * (1 - u)))
range_slopes <- alist(u^0, 1 / (1 - u)^2, 0.75 * (0.5 - u * (1 - u)) / (u * (1 - u))^2)

# Each coordinate's number of infinite `ends`, and the `origin` and `scale` of its standard range.
box_shape <- function(box) {
  open_below <- box$lower == -Inf
  open_above <- box$upper == Inf
  ends <- open_below + open_above
  list(
    ends = ends, origin = ifelse(open_below, ifelse(open_above, 0, box$upper), box$lower),
    scale = ifelse(ends == 0, box$upper - box$lower, ifelse(open_above, 1, -1))
  )
}

# The points `x` that columns of uniforms `u` make, and that map's `slope` if a range is infinite.
point_in_box <- function(box, u) {
  shape <- box_shape(box)
  kinds <- unique(shape$ends)
  pick <- function(maps) {
    by_kind <- lapply(maps[kinds + 1], eval, list(u = u))
    for (k in seq_along(kinds)[-1]) {
      by_kind[[1]] <- ifelse(rep_len(shape$ends == kinds[k], length(u)), by_kind[[k]], by_kind[[1]])
    }
    by_kind[[1]]
  }
  slope <- if (any(kinds > 0)) pick(range_slopes)
  list(x = shape$origin + shape$scale * pick(range_maps), slope = slope)
}
