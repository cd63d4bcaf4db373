# Subscripts whose values are recorded.

# A zero or a negative subscript would change the shape.
check_recorded_subscript <- function(i, extent) {
  if (!isTRUE(known_fact(i, "largest place") <= extent)) {
    record_check(
      i >= 1 & i < extent + 1,
      "subscript out of bounds: a recorded subscript must be from 1 to ", format(extent), "."
    )
  }
  i
}

# Notes that `i` has only whole numbers from 1 to `largest`.
as_places <- function(i, largest) note_fact(i, "largest place", largest)

refuse_recorded_names <- function(places) {
  refuse_read(list(places), "The result's names depend on them: remove the names with `unname()`.")
}

# See matrix_places().
recorded_matrix_places <- function(i, dim) {
  places <- 1
  for (k in seq_along(dim)) {
    along <- check_recorded_subscript(take_run(i, nrow(i), (k - 1) * nrow(i) + 1), dim[k])
    places <- places + (trunc(stored_as(along, "double")) - 1) * strides_of(dim)[k]
  }
  places
}

# Are the subscripts of `[[` single numbers, and one of them recorded?
is_recorded_element <- function(subscripts) {
  is_recording() && any_recorded(subscripts) &&
    all(vapply(subscripts, is.numeric, NA) & lengths(subscripts) == 1)
}

recorded_element <- function(x, subscripts) subset_array(with_shape(x, dim(x)), subscripts, TRUE)[1]

# An assignment through a recorded mask, or NULL. Where the mask is false, a step selects nothing.
# So the value must be the same for each element, row or column that it does select.
recorded_mask_assignment <- function(x, subscripts, value) {
  is_mask <- vapply(subscripts, function(i) is.logical(i) && is_recorded(i), NA)
  if (!any(is_mask) || length(value) == 0) {
    return(NULL)
  }
  if (length(subscripts) == 1) {
    return(recorded_element_choice(x, subscripts[[1]], value))
  }
  masks <- subscripts[is_mask]
  subscripts[is_mask] <- empty_subscript
  axes <- array_axes(x, subscripts)
  if (prod(axis_counts(axes)[seq_len(which(is_mask)[1] - 1)]) %% length(value) != 0) {
    return(NULL)
  }
  check_replacement(c(axes, lapply(masks, index_axis, 1)), value, abort)
  axes[is_mask] <- Map(recorded_mask_axis, masks, dim(x)[is_mask])
  scatter(x, axes, strides_of(dim(x)), value)
}

recorded_element_choice <- function(x, mask, value) {
  if (length(value) == 1 && length(mask) > 0 && length(mask) <= length(x)) {
    operands <- list(mask & !is.na(mask), value, x)
    with_attributes(elementwise("ifelse", operands, length = length(x), like = NULL), like = x)
  }
}

recorded_mask_axis <- function(mask, extent) {
  if (length(mask) > extent) abort("(subscript) logical subscript too long")
  places <- elementwise("ifelse", list(mask, seq_len(extent), NA), like = NULL)
  index_axis(places, extent, distinct = TRUE)
}
