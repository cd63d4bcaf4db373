#' Sums, means and extremes of device arrays
#'
#' [sum()], [prod()], [min()], [max()], [range()], [any()], [all()], [mean()] and [anyNA()] reduce a
#' [gpu_array()] on its device, in the same pass as any [arithmetic][gpu_array-arithmetic] that is
#' still pending. Sums use compensated summation, so they are as accurate as R's, and an array in
#' single precision is summed in double.
#'
#' @param x A device array.
#' @param ... Device arrays or plain vectors. R chooses the method by the first. `range()` also
#'   takes `finite`.
#' @param na.rm `TRUE` or `FALSE`: leave out `NA` and `NaN`?
#' @param trim A number: the share to trim from each end.
#' @param recursive `TRUE` or `FALSE`; as in R, it matters only for lists.
#' @return A plain number or logical value, and two for `range()`.
#' @seealso [gpu_array()], [gpu_array-margins], [gpu_array-ranks]
#' @examples
#' x <- gpu_array(c(1, 5, NA))
#' range(x, na.rm = TRUE)
#' mean(is.na(x))
#' @name gpu_array-summary
NULL

#' @rdname gpu_array-summary
#' @export
Summary.gpu_array <- function(..., na.rm = FALSE) {
  name <- .Generic # nolint: object_usage_linter.
  if (...length() == 1 && (is.logical(..1) || name != "any" && name != "all")) {
    result <- summarise(..1, name, na.rm, parent.frame())
    if (length(result)) {
      return(result)
    }
  }
  summarise_parts(name, list(...), !isFALSE(as.logical(na.rm)[1]), parent.frame())
}

# R combines the arrays' own summaries with whatever else there is, and gives its own warnings.
summarise_parts <- function(name, parts, na_rm, frame) {
  if (is_recording() && any_recorded(parts)) {
    return(recorded_summary_of_parts(name, parts, na_rm))
  }
  finite <- name == "range" && isTRUE(parts[["finite"]])
  # A sum can be NaN where no element is, and must then stay so.
  each_skips <- name %in% c("sum", "prod")
  parts[] <- lapply(parts, function(x) {
    if (is_gpu_array(x) && is_numbers(x)) {
      if (finite && is.double(x)) x <- elementwise(".finite", list(x))
      if (name %in% c("any", "all") && !is.logical(x)) {
        if (is.double(x) && length(x)) warn("coercing argument of type 'double' to logical")
        x <- x != 0
      }
      summarise(x, name, na_rm || finite, frame)
    } else if (each_skips) {
      get(name)(host_copy(x), na.rm = na_rm)
    } else {
      host_copy(x)
    }
  })
  do.call(name, c(parts, list(na.rm = na_rm && !each_skips)))
}

#' @rdname gpu_array-summary
#' @export
mean.gpu_array <- function(x, trim = 0, na.rm = FALSE, ...) {
  result <- if (identical(trim, 0)) summarise(x, "mean", isTRUE(na.rm), parent.frame())
  if (is.null(result)) {
    trimmed_mean(x, trim, isTRUE(na.rm)) %||% mean(host_copy(x), trim = trim, na.rm = na.rm)
  } else if (!is.object(result) && is.infinite(result)) {
    # The sum may overflow where the mean does not. Scaling by a power of two is exact.
    summarise(x * 2^-64, "mean", TRUE) * 2^64
  } else {
    result
  }
}

#' @rdname gpu_array-summary
#' @export
anyNA.gpu_array <- function(x, recursive = FALSE) {
  summarise(x, "anyNA", FALSE, parent.frame()) %||% anyNA(host_copy(x))
}
