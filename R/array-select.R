# Selections: which elements the engine gathers or scatters. A selection is a list of axes, the
# first varying fastest, with the stride of each in the array.

# `count` places from `first`, `step` apart.
run_axis <- function(count, first = 1, step = 1) {
  list(count = count, index = NULL, first = first, step = step)
}

# The places in `index`, plain or on the device. One that is NA or past `extent` selects nothing.
# It is `distinct` if it is known not to repeat a place.
index_axis <- function(index, extent, distinct = FALSE) {
  list(count = length(index), index = index, extent = extent, distinct = distinct)
}

# The engine settles repeated places with a table as long as the axis, which a few are not worth.
without_repeats <- function(axis) {
  if (is.null(axis$index) || is_gpu_array(axis$index) || axis$count > axis$extent / 64) {
    return(axis)
  }
  index_axis(replace(axis$index, duplicated(axis$index, fromLast = TRUE), NA), axis$extent, TRUE)
}

axis_places <- function(axis) {
  as.vector(axis$index %||% seq.int(axis$first, by = axis$step, length.out = axis$count))
}

axis_counts <- function(axes) vapply(axes, .subset2, 0, "count")

strides_of <- function(dim) cumprod(c(1, dim[-length(dim)]))

most_axes <- 8

# Calls an entry that takes a selection. Axes past the engine's limit are folded into one index.
call_selecting <- function(entry, x, axes, strides, ...) {
  if (length(axes) > most_axes) {
    folded <- most_axes:length(axes)
    offsets <- Map(function(axis, by) (axis_places(axis) - 1) * by, axes[folded], strides[folded])
    offsets <- as.vector(Reduce(function(a, b) outer(a, b, `+`), offsets))
    axes <- c(axes[-folded], list(index_axis(offsets + 1, max(0, offsets + 1, na.rm = TRUE))))
    strides <- c(strides[-folded], 1)
  }
  entry(list(x = x, axes = axes, strides = strides, ...))
}

gather <- function(x, axes, strides = 1, dim = NULL, dimnames = NULL, names = NULL) {
  call_selecting(
    function(args) .Call(ffi_gather, args), x, axes, strides,
    dim = dim, dimnames = dimnames, names = names
  )
}

# The same elements, as a plain vector.
peek <- function(x, axes, strides = 1) {
  if (is_recording() && has_recorded(list(x, axes))) {
    return(as_plain_result(gather(x, axes, strides)))
  }
  call_selecting(function(args) .Call(ffi_peek, args), x, axes, strides)
}

# `x` with `value`, recycled, in the selected places.
scatter <- function(x, axes, strides, value) {
  changed <- call_selecting(
    function(args) .Call(ffi_scatter, args), x, lapply(axes, without_repeats), strides,
    value = value, storage = common_storage(list(x, value))
  )
  with_attributes(changed, like = x)
}

# A device array whose every element is `value`.
filled <- function(value, count = prod(dim), dim = NULL, precision = NULL) {
  gather(gpu_array(value, precision), list(run_axis(count, step = 0)), dim = dim)
}

# The `rows` and `columns` of a matrix, which are axes, as a device matrix without names.
matrix_part <- function(x, rows, columns = run_axis(ncol(x))) {
  gather(x, list(rows, columns), c(1, nrow(x)), dim = c(rows$count, columns$count))
}

# The places of the true elements, and with `keep_na` an NA for each NA.
true_places <- function(mask, keep_na = FALSE) .Call(ffi_which, list(x = mask, keep_na = keep_na))

out_of_bounds <- function() abort("subscript out of bounds")

# The axis for the subscript `i` of `extent` places. An array's subscript is `bounded`: it may not
# pass the end, as a vector's may.
subscript_axis <- function(i, extent, names, bounded) {
  if (is.character(i)) {
    places <- match(i, names, incomparables = c(NA, ""))
    if (bounded && anyNA(places)) out_of_bounds()
    return(index_axis(places, extent))
  }
  if (is.logical(i)) {
    return(mask_axis(i, extent, bounded))
  }
  if (!typeof(i) %in% c("integer", "double", "NULL")) {
    abort("invalid subscript type '", typeof(i), "'")
  }
  if (is_recorded(i)) {
    return(index_axis(check_recorded_subscript(i, extent), extent))
  }
  if (is_gpu_array(i) && length(i) > 1) {
    survey <- survey_columns(with_shape(i))
    if (survey$min >= 1 && survey$max < extent + 1) {
      return(index_axis(i, extent))
    }
  }
  number_axis(as.vector(if (is.factor(i)) unclass(i) else host_copy(i)), extent, bounded)
}

mask_axis <- function(mask, extent, bounded) {
  if (bounded && length(mask) > extent) abort("(subscript) logical subscript too long")
  if (is_gpu_array(mask) || extent > 1e5) {
    if (length(mask) > 0 && length(mask) < extent) mask <- recycled(mask, extent)
    return(index_axis(true_places(mask, keep_na = TRUE), extent, distinct = TRUE))
  }
  number_axis(seq_len(max(extent, length(mask)))[as.vector(mask)], extent, bounded)
}

number_axis <- function(i, extent, bounded) {
  if (is.double(i)) i <- replace(trunc(i), is.infinite(i), NA)
  if (length(i) == 0) {
    return(run_axis(0))
  }
  low <- min(i, Inf, na.rm = TRUE)
  high <- max(i, -Inf, na.rm = TRUE)
  if (low < 0) {
    if (high > 0 || anyNA(i)) abort("can't mix positive and negative subscripts, or NA with either")
    return(excluding_axis(-i[i < 0 & -i <= extent], extent))
  }
  if (bounded && high > extent) out_of_bounds()
  if (low == 0) {
    return(number_axis(i[is.na(i) | i > 0], extent, bounded))
  }
  consecutive <- high - low + 1 == length(i) && isFALSE(is.unsorted(i, strictly = TRUE))
  if (consecutive && high <= extent) run_axis(length(i), low) else index_axis(i, extent)
}

excluding_axis <- function(left_out, extent) {
  left_out <- sort(unique(left_out))
  leading <- sum(left_out == seq_along(left_out))
  trailing <- sum(left_out == extent - length(left_out) + seq_along(left_out))
  if (leading + trailing >= length(left_out)) {
    run_axis(extent - length(left_out), leading + 1)
  } else if (extent > 1e5) {
    mask <- scatter(filled(TRUE, extent), list(index_axis(left_out, extent)), 1, FALSE)
    index_axis(true_places(mask), extent, distinct = TRUE)
  } else {
    index_axis(seq_len(extent)[-left_out], extent)
  }
}

# The axes for an array's subscripts; an empty subscript is the empty symbol.
array_axes <- function(x, subscripts) {
  dim <- dim(x)
  if (length(subscripts) != length(dim)) abort("incorrect number of dimensions")
  dimnames <- dimnames(x)
  for (k in seq_along(dim)) {
    subscripts[[k]] <- if (is.symbol(subscripts[[k]])) {
      run_axis(dim[[k]])
    } else {
      subscript_axis(subscripts[[k]], dim[[k]], dimnames[[k]], bounded = TRUE)
    }
  }
  subscripts
}

# The axis for one subscript of the elements, or for a matrix with a column for each dimension.
vector_axis <- function(x, i) {
  if (is.matrix(i) && ncol(i) == length(dim(x)) && (is.numeric(i) || is.character(i))) {
    i <- matrix_places(i, dim(x), dimnames(x))
  }
  subscript_axis(i, length(x), names(x), bounded = FALSE)
}

matrix_places <- function(i, dim, dimnames) {
  if (is_recorded(i)) {
    return(recorded_matrix_places(i, dim))
  }
  if (is_gpu_array(i) && nrow(i) > 1) {
    survey <- survey_columns(i)
    if (all(survey$min >= 1 & survey$max < dim + 1)) {
      steps <- t(trunc(gpu_array(with_shape(i, dim(i)), "double")) - 1)
      return(colSums(steps * strides_of(dim)) + 1)
    }
  }
  i <- host_copy(i)
  places <- rep(1, nrow(i))
  for (k in seq_along(dim)) {
    # As in base R, the first zero or NA of a row settles it.
    open <- !is.na(places) & places > 0
    along <- i[open, k]
    if (is.character(along)) {
      along <- match(along, dimnames[[k]], incomparables = c(NA, ""))
      if (anyNA(along[!is.na(i[open, k])])) out_of_bounds()
    }
    along <- trunc(along)
    if (any(along < 0, na.rm = TRUE)) abort("negative values are not allowed in a matrix subscript")
    if (any(along > dim[k], na.rm = TRUE)) out_of_bounds()
    places[open] <- (along != 0) * (places[open] + (along - 1) * strides_of(dim)[k])
  }
  places
}
