# Groupings: lists of the `codes` of the rows, which are integers on the device, the `count` of
# groups, and their `values`. Only the distinct values come to the host, where R's own functions
# label them. Where finding the groups has counted them, they have `sizes` too, and none is empty.

is_grouping <- function(x) is.atomic(x) && !is.raw(x) && (length(dim(x)) < 2 || is_bare_numbers(x))

are_groupings <- function(index, rows) {
  rows > 0 && length(index) > 0 && all(lengths(index) == rows & vapply(index, is_grouping, NA))
}

new_groups <- function(codes, values, sizes = NULL) {
  list(codes = codes, count = length(values), values = values, sizes = sizes)
}

# A group for each value of `x`, in their order, with the missing ones last.
distinct_values <- function(x) {
  x <- decoded(x)
  if (is.factor(x)) {
    groups <- distinct_values(as.integer(x))
    attributes(groups$values) <- list(levels = levels(x), class = class(x))
    return(groups)
  }
  if (!is_bare_numbers(x)) {
    values <- sort(unique(x), na.last = TRUE)
    return(new_groups(gpu_array(match(x, values)), values))
  }
  if (is_recorded(x)) {
    refuse_read(list(x), "List the groups, as in `tapply(x, factor(z, 1:k), sum, default = 0)`.")
  }
  x <- with_shape(x)
  limits <- summarise(x, "range", FALSE)
  if (!anyNA(limits)) {
    return(distinct_numbers(x, limits))
  }
  groups <- distinct_numbers(x, summarise(x, "range", TRUE))
  # NA and NaN are groups in the order in which they appear.
  absent <- peek(x, list(run_axis(1, which.max(is.na(x)))))
  is_other <- is.na(x) & is.nan(x) != is.nan(absent)
  if (any(is_other)) absent <- c(absent, if (is.nan(absent)) NA else NaN)
  codes <- ifelse(is.na(x), groups$count + 1L + is_other, groups$codes)
  new_groups(codes, c(groups$values, absent))
}

# The same for the numbers between `limits`; what is missing gets NA. Whole numbers that lie close
# together are counted, and others sorted.
distinct_numbers <- function(x, limits) {
  if (length(limits) == 0) {
    return(new_groups(NA_integer_, vector(typeof(x))))
  }
  span <- as.double(limits[2]) - limits[1] + 1
  is_dense <- max(abs(limits)) < 2^30 && span <= 1024 + length(x) &&
    (!is.double(x) || all(x == trunc(x), na.rm = TRUE))
  if (!is_dense) {
    sorted <- sorted_values(x)
    values <- take(sorted, true_places(c(is_step(sorted, `<`), TRUE)))
    return(new_groups(count_below(x, values), as.vector(values)))
  }
  codes <- if (is.integer(x)) x else stored_as(x, "integer")
  if (limits[1] != 1) codes <- elementwise("-", list(codes, as.integer(limits[1] - 1)))
  sizes <- group_sizes(list(codes = codes, count = span))
  if (summarise(sizes, "min", FALSE) > 0) {
    return(new_groups(codes, as.vector(limits[1]:limits[2], typeof(x)), sizes))
  }
  is_used <- sizes > 0
  used <- true_places(is_used)
  # The device renumbers the rows while the host makes room for the values.
  codes <- take(stored_as(running_sums(is_used), "integer"), codes)
  values <- if (limits[1] == 1) used else used + as.integer(limits[1] - 1)
  new_groups(codes, as.vector(values, typeof(x)), take(sizes, used))
}

# Of the groups that distinct_values() gives.
has_missing_group <- function(groups) anyNA(groups$values[groups$count])

# Moves the rows of each group i to group to[i], of those that have the new `values`.
regrouped <- function(groups, to, values) {
  is_same <- identical(to, seq_along(to))
  new_groups(if (is_same) groups$codes else take(gpu_array(to), groups$codes), values)
}

# A group for each of the strings that `levels_of()` makes of the distinct values of `x`.
as_levels <- function(x, levels_of, count_na = FALSE) {
  groups <- distinct_values(x)
  values <- groups$values
  if (is.integer(values) && !is.object(values) && !has_missing_group(groups) && !count_na) {
    return(new_groups(groups$codes, as.character(values), groups$sizes))
  }
  levels <- levels_of(values)
  to <- match(as.character(values), levels)
  # A factor may have a level NA, as well as elements that are missing.
  if (is.factor(values) && !count_na) to[is.na(values)] <- NA
  regrouped(groups, to, levels)
}

# A group for each combination, the first varying fastest. The `values` are a list of theirs.
crossed <- function(groupings) {
  if (prod(vapply(groupings, `[[`, 0, "count")) > .Machine$integer.max) {
    abort("attempt to make a table with >= 2^31 elements")
  }
  both <- function(a, b) {
    list(codes = a$codes + a$count * (b$codes - 1L), count = a$count * b$count)
  }
  groups <- Reduce(both, groupings)
  groups$values <- lapply(groupings, `[[`, "values")
  groups
}
