#' Centre, scale, correlate and compare device arrays
#'
#' `sweep()`, `outer()`, `scale()`, `var()`, `sd()`, `cov()`, `cor()` and `dist()` work on a
#' [gpu_array()] without fetching it, with base R's arguments and results. For `var()`, `cov()`,
#' `cor()` and `outer()`, either operand may be plain. With plain data they are [R's
#' own][cudastat-masks].
#'
#' Covariances are products of centred columns, and distances come from direct differences, so a
#' large offset costs no digits. Rank correlations, pairwise deletion, the Canberra and binary
#' distances, and distances of data that are not all finite are computed by base R from a copy.
#'
#' @return A `gpu_array`, or one plain number. `dist()` returns an ordinary `dist` object, which
#'   [hclust()] and [cmdscale()] take.
#' @seealso [gpu_array()], [gpu_array-multivariate]
#' @examples
#' x <- gpu_array(trees)
#' cor(x)
#' head(sweep(x, 2, colMeans(x)))
#' hclust(dist(scale(x)))
#' @name gpu_array-statistics
#' @aliases sweep outer var sd cov cor dist
#' @rawNamespace export(cor, cov, dist, outer, sd, sweep, var)
NULL

# `values`, laid along the dimensions `margin` of `x` and repeated along the others.
spread <- function(values, x, margin) {
  values <- if (is_plain_stand_in(x)) {
    as_recorded(values, is_plain = TRUE)
  } else {
    gpu_array(values, if (!is_device_operand(values) && is.double(values)) precision_of(x))
  }
  size <- prod(dim(x)[margin])
  if (length(values) == 0) values <- take(values, NA_integer_)
  if (size %% length(values) != 0) {
    # R goes on recycling from one repeat of the margin into the next.
    margin <- c(margin, seq_along(dim(x))[-margin])
    size <- length(x)
  }
  if (length(values) != size) values <- recycled(values, size)
  if (length(x) > 0 && all(diff(margin) == 1)) {
    return(broadcast(values, strides_of(dim(x))[margin[1]], dim(x)))
  }
  strides <- replace(numeric(length(dim(x))), margin, strides_of(dim(x)[margin]))
  gather(values, lapply(dim(x), run_axis), strides, dim = dim(x))
}

sweep <- mask("sweep", "x", function(x, MARGIN, STATS, FUN, check.margin, ...,
                                     .f = match.fun(FUN)) {
  if (!is_numbers(x) || !is_bare_numbers(STATS) || is.null(dim(x))) {
    return(base::sweep(host_copy(x), MARGIN, host_copy(STATS), .f, check.margin, ...))
  }
  margin <- if (is.character(MARGIN)) match(MARGIN, names(dimnames(x))) else MARGIN
  if (!is.numeric(margin) || !length(margin) || !all(margin %in% seq_along(dim(x))) ||
    anyDuplicated(margin)) {
    refuse(MARGIN, "MARGIN", "numbers or names of dimensions of `x`")
  }
  if (check_flag(check.margin)) check_statistics(STATS, dim(x)[margin])
  .f(x, spread(STATS, x, margin), ...)
})

check_statistics <- function(stats, extents) {
  count <- length(stats)
  sizes <- cumprod(c(1, extents))
  if (count > prod(extents)) {
    warn("STATS is longer than the extent of 'dim(x)[MARGIN]'")
  } else if (!is.null(dim(stats))) {
    if (!identical(as.double(dim(stats)[dim(stats) > 1]), as.double(extents[extents > 1]))) {
      warn("length(STATS) or dim(STATS) do not match dim(x)[MARGIN]")
    }
  } else if (count > 0 && any(pmax(sizes, count) %% pmin(sizes, count) != 0)) {
    warn("STATS does not recycle exactly across MARGIN")
  }
}

# `x`, which is `X` or `Y`, on the device. R's outer product of integers is real.
outer_operand <- function(x, X, Y, FUN) {
  if (is_recording() && !is_device_operand(X) && !is_device_operand(Y)) {
    return(as_recorded(if (identical(FUN, "*")) x * 1 else x))
  }
  if (!is_device_operand(x)) x <- gpu_array(x, if (is.double(x)) check_precision(NULL, X, Y))
  if (identical(FUN, "*") && !is.double(x)) gpu_array(x, check_precision(NULL, X, Y)) else x
}

outer <- mask("outer", c("X", "Y"), function(X, Y, FUN, ..., .f = match.fun(FUN)) {
  if (!is_bare_numbers(X) || !is_bare_numbers(Y)) {
    return(base::outer(host_copy(X), host_copy(Y), if (identical(FUN, "*")) FUN else .f, ...))
  }
  side <- function(x) outer_operand(x, X, Y, FUN)
  size <- as.double(length(X)) * length(Y)
  values <- .f(
    broadcast(side(X), length = size), broadcast(side(Y), max(1, length(X)), length = size), ...
  )
  names_of <- function(x) {
    if (is.array(x)) dimnames(x) %||% vector("list", length(dim(x))) else list(names(x))
  }
  dim(values) <- c(dim(X) %||% length(X), dim(Y) %||% length(Y))
  dimnames <- c(names_of(X), names_of(Y))
  if (length(unlist(dimnames))) dimnames(values) <- dimnames
  values
})

# A second pass takes out the first's rounding, so that a constant column is centred to zero.
column_means <- function(x, na.rm = FALSE) {
  means <- colMeans(x, na.rm)
  refined <- means + colMeans(x - spread(means, x, 2), na.rm)
  ifelse(is.finite(means), refined, means)
}

#' @export
scale.gpu_array <- function(x, center = TRUE, scale = TRUE) {
  if (is.complex(x)) {
    return(base::scale(host_copy(x), center, scale))
  }
  x <- as_columns(x, "x")
  given <- function(values, arg) {
    if (!is_numbers(values) || length(values) != ncol(x)) {
      abort("length of '", arg, "' must equal the number of columns of 'x'")
    }
    on_host(values)
  }
  if (!isFALSE(center)) {
    center <- given(if (isTRUE(center)) column_means(x, na.rm = TRUE) else center, "center")
    x <- x - spread(center, x, 2)
  }
  if (isTRUE(scale)) {
    counts <- as.vector(colSums(!is.na(x)))
    scale <- sqrt(on_host(colSums(x^2, na.rm = TRUE)) / pmax(1, counts - 1))
  }
  if (!isFALSE(scale)) x <- x / spread(given(scale, "scale"), x, 2)
  if (is.numeric(center)) attr(x, "scaled:center") <- center
  if (is.numeric(scale)) attr(x, "scaled:scale") <- on_host(scale)
  with_attributes(x)
}

cov <- mask("cov", c("x", "y"), function(x, y, use, method) {
  covariance(x, y, use, method, correlate = FALSE)
})

cor <- mask("cor", c("x", "y"), function(x, y, use, method) {
  covariance(x, y, use, method, correlate = TRUE)
})

var <- mask("var", c("x", "y"), function(x, y, na.rm, use) {
  if (missing(use)) use <- if (check_flag(na.rm)) "na.or.complete" else "everything"
  if (is.null(y) && !is.matrix(x) && use %in% c("everything", "na.or.complete")) {
    return(variance(x, na.rm = use != "everything"))
  }
  covariance(x, y %||% if (!is.matrix(x)) x, use, "pearson", correlate = FALSE)
})

sd <- mask("sd", "x", function(x, na.rm) sqrt(variance(x, check_flag(na.rm))))

dist <- mask("dist", "x", function(x, method, diag, upper, p, call = match.call()) {
  # Base R checks the arguments and names the method, given no rows to speak of.
  template <- stats::dist(0, method, diag, upper, p)
  method <- attr(template, "method")
  power <- switch(method,
    euclidean = 2,
    manhattan = 1,
    maximum = Inf,
    minkowski = check_number(p, above = 0)
  )
  x <- as_columns(x, "x")
  result <- if (is.null(power) || length(x) == 0 || survey_columns(x)$bad_row > 0) {
    stats::dist(host_copy(x), method, diag, upper, p)
  } else {
    distances <- .Call(ffi_dist, list(x = x, precision = check_precision(NULL, x), power = power))
    attributes(distances) <- c(list(Size = nrow(x), Labels = rownames(x)), attributes(template)[-1])
    distances
  }
  attr(result, "call") <- call
  result
})
