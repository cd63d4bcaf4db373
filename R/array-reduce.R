# One reduction, by margin or by group, at the end of whatever arithmetic is pending.
#
# `statistic` is one of "sum", "mean", "count" (of values that are not missing), "prod", "min",
# "max", "any", "all" (both of logicals), "which.min", "which.max", "last.max" and "logsumexp".
# Results are device arrays, even of length one: integer for counts and places, logical for "any"
# and "all", and otherwise reals in the precision of `x`. See inst/maths/statistic.h.

# `extents` and `ends` are those of inst/maths/slices.h.
reduce_slices <- function(x, statistic, extents, na.rm = FALSE, ends = NULL, dim = NULL,
                          dimnames = NULL, names = NULL) {
  .Call(ffi_reduce_slices, list(
    x = x, statistic = statistic, extents = extents, na_rm = na.rm, ends = ends, dim = dim,
    dimnames = dimnames, names = names
  ))
}

# A vector with a result for each cell of the dimensions `margin`, the first varying fastest; or
# with no `margin`, one for all of `x`.
reduce_margin <- function(x, statistic, margin = NULL, na.rm = FALSE) {
  dim <- dim(x) %||% length(x)
  # Each dimension's place among the five extents: those that are kept go to the odd ones.
  kept <- match(seq_along(dim), margin, 0L) > 0
  slot <- 1 + cumsum(kept != c(TRUE, kept[-length(kept)]))
  if (slot[length(slot)] > 5) {
    return(reduce_margin(slices_as_columns(x, margin), statistic, 2, na.rm))
  }
  extents <- c(1, 1, 1, 1, 1)
  for (k in seq_along(dim)) extents[slot[k]] <- extents[slot[k]] * dim[k]
  results <- reduce_slices(x, statistic, extents, na.rm)
  if (!is.unsorted(margin)) {
    return(results)
  }
  with_shape(aperm(with_shape(results, dim[kept]), match(margin, sort(margin))))
}

# The same for the rows or columns of a matrix of reals without names, and else NULL. R takes as
# long to describe any other as the GPU takes to read 100 MB.
quick_margin <- function(x, statistic, margin, na.rm = FALSE) {
  .Call(ffi_quick_margin, list(x = x, statistic = statistic, margin = margin, na_rm = na.rm))
}

# A matrix with a column for each cell of the dimensions `margin`.
slices_as_columns <- function(x, margin) {
  dim <- dim(x)
  turn <- c(seq_along(dim)[-margin], margin)
  with_shape(if (is.unsorted(turn)) aperm(x, turn) else x, c(prod(dim[-margin]), prod(dim[margin])))
}

# A vector with a result for each group of the rows of `x`, column after column. `groups` is a list
# of their `count` and the `codes` of the rows: integers from 1, with NA for a row in no group.
reduce_groups <- function(x, statistic, groups, na.rm = FALSE) {
  rows <- length(groups$codes)
  cols <- if (rows > 0) length(x) / rows else NCOL(x)
  if (statistic %in% c("sum", "mean", "count", "min", "max", "any", "all")) {
    return(.Call(ffi_reduce_groups, list(
      x = x, statistic = statistic, codes = groups$codes, count = groups$count, cols = cols,
      na_rm = na.rm
    )))
  }
  # The others depend on the order in which rows are taken.
  sizes <- group_sizes(groups)
  places <- order_by(list(groups$codes), NA, FALSE)
  sorted <- gather(x, list(index_axis(places, rows), run_axis(cols)), c(1, rows))
  ends <- running_sums(recycled(sizes, groups$count * cols))
  reduce_slices(sorted, statistic, c(1, max(sizes, 0), length(ends), 1, 1), na.rm, ends)
}

group_sizes <- function(groups) groups$sizes %||% reduce_groups(groups$codes, "count", groups)

# Whole numbers, as integers if they all fit.
as_integers <- function(x) {
  if (is_recorded(x)) {
    return(recorded_integers(x))
  }
  if (largest_size(x) > .Machine$integer.max) x else stored_as(x, "integer")
}

stored_as <- function(x, storage) .Call(ffi_convert, list(x = x, storage = storage))

# cumsum(), in double for integers.
running_sums <- function(x) .Call(ffi_scan, list(x = x, kind = "sum"))

# 1 to `n`, on the device.
counting <- function(n) true_places(filled(TRUE, n))
