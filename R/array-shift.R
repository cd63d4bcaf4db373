#' Shift an array, with a rule for its boundary
#'
#' Each element of the result is the element of `x` that lies `by` places further on: for a matrix,
#' `gpu_shift(x, c(1, 0))[i, j]` is `x[i + 1, j]`. Filters, differences and other stencils are sums
#' of such shifts.
#'
#' A shift copies nothing. Like a slice, it is read in place by the [pass][gpu_array-arithmetic]
#' that uses it, so a sum of 25 shifts reads `x` once.
#'
#' @param x A device array, or a plain numeric or logical vector, matrix or array.
#' @param by Whole numbers of any size and sign, one for each dimension of `x`.
#' @param boundary What lies beyond the ends. Before a dimension that starts `a b c`:
#'   * `"nearest"`: `a a | a b c`
#'   * `"reflect"`: `b a | a b c`
#'   * `"mirror"`: `c b | a b c`
#'   * `"wrap"`: the other end, `b c | a b c`
#'   * one number, or `NA`: that value.
#' @return A `gpu_array` with the dimensions and names of `x`, which do not move. It has the type
#'   and precision of `x`, unless that type cannot hold `boundary`.
#' @seealso [gpu_convolve()], [gpu_array-shape]
#' @examples
#' gpu_shift(1:5, 2, "reflect")
#'
#' x <- gpu_array(volcano)
#' laplacian <- gpu_shift(x, c(1, 0)) + gpu_shift(x, c(-1, 0)) +
#'   gpu_shift(x, c(0, 1)) + gpu_shift(x, c(0, -1)) - 4 * x
#' range(laplacian)
#' @export
gpu_shift <- function(x, by, boundary = "nearest") {
  if (!is_device_operand(x) || !is_numbers(x)) x <- gpu_array(x)
  counts <- dim(x) %||% length(x)
  if (is.object(by)) by <- as_plain(as_numbers(by))
  if (!is.numeric(by) || length(by) != length(counts) || !all(is.finite(by) & by == trunc(by))) {
    refuse(by, "by", sprintf("%d whole number(s), one for each dimension of `x`", length(counts)))
  }
  fill <- 0
  if (!is.character(boundary) || length(boundary) != 1 || !boundary %in% shift_boundaries) {
    fill <- check_fill(boundary)
    x <- able_to_hold(x, fill)
    boundary <- "fill"
  }
  if (length(x) == 0) {
    return(x)
  }
  if (length(counts) <= most_view_axes) {
    return(shifted(x, counts, by, boundary, fill))
  }
  for (k in which(by != 0)) {
    around <- c(prod(counts[seq_len(k - 1)]), counts[k], prod(counts[-seq_len(k)]))
    x <- shifted(x, around, c(0, by[k], 0), boundary, fill)
  }
  x
}

shift_boundaries <- c("nearest", "reflect", "mirror", "wrap")

most_view_axes <- 4

shifted <- function(x, counts, by, boundary, fill) {
  .Call(ffi_shift, list(x = x, counts = counts, by = by, boundary = boundary, fill = fill))
}

check_fill <- function(boundary) {
  fill <- decoded(boundary)
  if (!is_bare_numbers(fill) || length(fill) != 1) {
    choices <- toString(dQuote(shift_boundaries, FALSE))
    refuse(boundary, "boundary", paste(choices, "or one number"))
  }
  as.vector(fill)
}

# `x` in the narrowest type, from its own on, that has `value`.
able_to_hold <- function(x, value) {
  if (is.double(x) || is.logical(value) || (is.na(value) && !is.nan(value))) {
    return(x)
  }
  whole <- isTRUE(value == trunc(value) && abs(value) <= .Machine$integer.max)
  if (whole && is.integer(x)) x else x + if (whole) 0L else 0
}
