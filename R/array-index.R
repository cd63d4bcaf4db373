# Subscripts of device arrays.

empty_subscript <- alist(, )[1]

# The values of `...`, with the empty symbol for each that is empty.
subscripts_of <- function(...) {
  subscripts <- rep(empty_subscript, ...length())
  if (length(subscripts) >= 1 && !missing(..1)) subscripts[1] <- list(..1)
  if (length(subscripts) >= 2 && !missing(..2)) subscripts[2] <- list(..2)
  for (k in seq_along(subscripts)[-(1:2)]) {
    if (!eval(call("missing", as.name(paste0("..", k))))) subscripts[k] <- list(...elt(k))
  }
  if (has_class(subscripts, c("integer64", "haven_labelled"))) {
    encoded <- vapply(subscripts, is_encoded, NA)
    subscripts[encoded] <- lapply(subscripts[encoded], decoded)
  }
  subscripts
}

# Base R's `operator` on the host copy, for what is not numbers.
index_on_host <- function(operator, x, subscripts, ...) {
  do.call(operator, c(list(host_copy(x)), lapply(subscripts, function(i) i), list(...)))
}

selected_names <- function(names, axis) {
  if (is.null(names)) {
    NULL
  } else if (is_recorded(axis$index)) {
    refuse_recorded_names(axis$index)
  } else if (is_gpu_array(axis$index) && axis$count > 1000) {
    .Call(ffi_selected_names, list(names = names, index = axis$index))
  } else {
    names[axis_places(axis)]
  }
}

# The `dim`, `dimnames` and `names` that drop() leaves.
dropped_shape <- function(dim, dimnames) {
  kept <- dim != 1
  named <- lengths(dimnames) > 0
  if (all(kept) && length(dim) > 1) {
    list(dim = dim, dimnames = dimnames)
  } else if (sum(kept) > 1) {
    list(dim = dim[kept], dimnames = if (any(named[kept], na.rm = TRUE)) dimnames[kept])
  } else {
    source <- which(if (any(kept)) kept else named)
    list(names = if (length(source) == 1 && isTRUE(named[source])) dimnames[[source]])
  }
}

gather_shaped <- function(x, axes, strides, shape) {
  if (is.null(shape[["dim"]]) && all(axis_counts(axes) == 1)) {
    return(`names<-`(peek(x, axes, strides), shape[["names"]]))
  }
  gather(x, axes, strides, shape[["dim"]], shape[["dimnames"]], shape[["names"]])
}

#' @export
`[.gpu_array` <- function(x, ..., drop = TRUE) {
  subscripts <- subscripts_of(...)
  # R's rank() would go on to compare classed numbers two at a time, each by a call of R code.
  if (length(subscripts) == 1 && is.logical(subscripts[[1]]) &&
    identical(sys.function(sys.parent()), base::rank)) {
    return(index_on_host(`[`, x, subscripts))
  }
  .Call(ffi_quick_subset, list(x = x, subscripts = subscripts, drop = drop)) %||%
    subset_array(x, subscripts, drop)
}

subset_array <- function(x, subscripts, drop) {
  if (!is_numbers(x)) {
    return(index_on_host(`[`, x, subscripts, drop = drop))
  }
  drop <- !isFALSE(as.logical(drop)[1])
  if (length(subscripts) > 1) {
    axes <- array_axes(x, subscripts)
    shape <- list(dim = axis_counts(axes), dimnames = dimnames(x))
    if (!is.null(shape$dimnames)) shape$dimnames[] <- Map(selected_names, shape$dimnames, axes)
    if (drop) shape <- dropped_shape(shape$dim, shape$dimnames)
    gather_shaped(x, axes, strides_of(dim(x)), shape)
  } else if (length(subscripts) == 0 || is.symbol(subscripts[[1]])) {
    x
  } else {
    axis <- vector_axis(x, subscripts[[1]])
    shape <- list(names = selected_names(names(x), axis))
    if (length(dim(x)) == 1 && (axis$count > 1 || !drop)) {
      dimnames <- if (!is.null(dimnames(x))) replace(dimnames(x), 1, list(shape$names))
      shape <- list(dim = axis$count, dimnames = dimnames)
    }
    gather_shaped(x, list(axis), 1, shape)
  }
}

# The place that the subscripts of `[[` name.
element_place <- function(x, subscripts) {
  flat <- length(subscripts) == 1
  extents <- if (flat) length(x) else dim(x)
  names <- if (flat) list(names(x)) else dimnames(x)
  if (length(subscripts) != length(extents)) abort("incorrect number of subscripts")
  places <- vapply(seq_along(extents), function(k) {
    if (is.symbol(subscripts[[k]])) abort("invalid subscript type 'symbol'")
    axis <- subscript_axis(subscripts[[k]], extents[[k]], names[[k]], bounded = TRUE)
    if (length(subscripts[[k]]) == 1 && isTRUE(subscripts[[k]])) axis <- run_axis(1)
    if (axis$count != 1) {
      abort("attempt to select ", if (axis$count > 1) "more" else "less", " than one element")
    }
    as.double(axis_places(axis))
  }, 0)
  sum((places - 1) * strides_of(extents)) + 1
}

#' @export
`[[.gpu_array` <- function(x, ..., exact = TRUE) {
  subscripts <- subscripts_of(...)
  if (!is_numbers(x) || !isTRUE(exact)) {
    return(index_on_host(`[[`, x, subscripts, exact = exact))
  }
  if (is_recorded_element(subscripts)) {
    return(recorded_element(x, subscripts))
  }
  if (length(subscripts) == 1 && identical(subscripts[[1]], NA)) subscripts[[1]] <- NA_integer_
  peek(x, list(number_axis(element_place(x, subscripts), length(x), bounded = TRUE)))
}

#' @method [<- gpu_array
#' @export
`[<-.gpu_array` <- function(x, ..., value = ...elt(...length())) {
  subscripts <- subscripts_of(...)
  if (missing(value)) subscripts <- subscripts[-length(subscripts)]
  .Call(ffi_quick_assign, list(x = x, subscripts = subscripts, value = value)) %||%
    assign_array(x, subscripts, value)
}

assign_array <- function(x, subscripts, value) {
  if (!is_numbers(x) || !is_bare_numbers(value)) {
    return(index_on_host(`[<-`, x, subscripts, value = host_copy(value)))
  }
  masked <- if (is_recording()) recorded_mask_assignment(x, subscripts, value)
  if (!is.null(masked)) {
    return(masked)
  }
  if (length(subscripts) > 1) {
    axes <- array_axes(x, subscripts)
    check_replacement(axes, value, abort)
    return(scatter(x, axes, strides_of(dim(x)), value))
  }
  if (length(subscripts) == 0 || is.symbol(subscripts[[1]])) {
    axis <- run_axis(length(x))
  } else {
    i <- subscripts[[1]]
    if (is.character(i) && !(is.matrix(i) && ncol(i) == length(dim(x)))) {
      return(assign_by_name(x, i, value))
    }
    axis <- vector_axis(x, i)
    plain_index <- if (!is_gpu_array(axis$index)) axis$index
    end <- max(0, plain_index, if (is.logical(i)) length(i), na.rm = TRUE)
    if (end > length(x)) x <- lengthened(x, axis$extent <- end)
  }
  check_replacement(list(axis), value, warn)
  scatter(x, list(axis), 1, value)
}

check_replacement <- function(axes, value, complain) {
  count <- prod(axis_counts(axes))
  has_na <- function(axis) {
    index <- axis$index
    if (is_recorded(index)) {
      is_known <- !is.null(known_fact(index, "largest place"))
      if (!is_known) record_check(!is.na(index), "NAs are not allowed in subscripted assignments")
      return(FALSE)
    }
    if (is_gpu_array(index) && length(index)) survey_columns(index)$bad_row > 0 else anyNA(index)
  }
  if (length(value) > 1 && any(vapply(axes, has_na, NA))) {
    abort("NAs are not allowed in subscripted assignments")
  }
  if (count > 0 && length(value) == 0) abort("replacement has length zero")
  if (count > 0 && count %% length(value) != 0) {
    complain("number of items to replace is not a multiple of replacement length")
  }
}

# `x` as a vector, padded with NA.
lengthened <- function(x, length, names = NULL) {
  added <- length - length(x)
  if (is.null(names) && !is.null(names(x))) names <- c(names(x), character(added))
  with_shape(c(with_shape(x), filled(NA, added)), names = names)
}

assign_by_name <- function(x, i, value) {
  places <- seq_along(x)
  names(places) <- names(x)
  places[i] <- seq_along(i)
  # Each subscript that was not found, or is empty or NA, has added an element.
  if (length(places) > length(x)) x <- lengthened(x, length(places), names(places))
  index <- match(i, names(x), incomparables = c(NA, ""))
  unnamed <- which(is.na(index))
  added <- which(names(x) %in% c(NA, ""))
  index[unnamed] <- added[length(added) - length(unnamed) + seq_along(unnamed)]
  x[index] <- value
  x
}

#' @method [[<- gpu_array
#' @export
`[[<-.gpu_array` <- function(x, ..., value = ...elt(...length())) {
  subscripts <- subscripts_of(...)
  if (missing(value)) subscripts <- subscripts[-length(subscripts)]
  if (!is_numbers(x) || !is_bare_numbers(value)) {
    return(index_on_host(`[[<-`, x, subscripts, value = host_copy(value)))
  }
  if (length(value) == 0) abort("replacement has length zero")
  if (length(value) > 1) abort("more elements supplied than there are to replace")
  if (is_recorded_element(subscripts)) {
    return(assign_array(x, subscripts, value))
  }
  may_add <- length(subscripts) == 1 && !is.symbol(subscripts[[1]]) &&
    (is.character(subscripts[[1]]) || isTRUE(subscripts[[1]] > length(x)))
  place <- if (may_add) subscripts[[1]] else element_place(x, subscripts)
  if (length(place) != 1) abort("attempt to select more or less than one element")
  if (is.na(place)) out_of_bounds()
  x[place] <- value
  x
}
