# The arguments and results of a recorded step: nested lists, whose leaves are arrays of numbers.

# Each call of a compiled function asks this of every item, so it keeps to R's quickest tests.
is_leaf <- function(x) {
  (is.double(x) || is.integer(x) || is.logical(x)) &&
    (!is.object(x) || inherits(x, "gpu_array")) && length(x) > 0
}

# A list with a class, such as a fit, is opened only if `classed`.
is_branch <- function(x, classed) is.list(x) && (classed || !is.object(x) || is.data.frame(x))

# Whatever is not a branch, in a flat list.
items_of <- function(x, classed = TRUE) {
  if (!is_branch(x, classed)) {
    return(list(x))
  }
  c(list(), unlist(lapply(unclass(x), items_of, classed), recursive = FALSE, use.names = FALSE))
}

map_items <- function(x, f, classed = TRUE) {
  if (!is_branch(x, classed)) {
    return(f(x))
  }
  mapped <- lapply(unclass(x), map_items, f, classed)
  attributes(mapped) <- attributes(x)
  mapped
}

leaves_of <- function(x) {
  items <- items_of(x)
  items[vapply(items, is_leaf, NA)]
}

with_leaves <- function(x, leaves) {
  taken <- 0
  map_items(x, function(item) if (is_leaf(item)) leaves[[taken <<- taken + 1]] else item)
}

# Attributes are part of an outline, and so constant. To let those that `names_of()` gives vary,
# this puts them in a list with their owner. lowered() undoes it.
lifted <- function(x, names_of, classed = TRUE) {
  own <- attributes(x)[names_of(x)]
  for (name in names(own)) attr(x, name) <- NULL
  if (is_branch(x, classed)) {
    x <- `attributes<-`(lapply(unclass(x), lifted, names_of, classed), attributes(x))
  }
  if (length(own)) structure(c(list(x), own), is_lifted = TRUE) else x
}

lowered <- function(x, classed = TRUE) {
  if (!is_branch(x, classed)) {
    return(x)
  }
  parts <- lapply(unclass(x), lowered, classed)
  if (is.null(attr(x, "is_lifted"))) {
    return(`attributes<-`(parts, attributes(x)))
  }
  x <- parts[[1]]
  for (name in names(parts)[-1]) attr(x, name) <- parts[[name]]
  x
}

# All of `x` but the elements of its leaves, and its other items.
outline_of <- function(x, classed = TRUE) {
  if (is_branch(x, classed)) {
    list(attributes(x), lapply(unclass(x), outline_of, classed))
  } else if (is_leaf(x)) {
    list(typeof(x), length(x), attributes(x))
  }
}

are_same_objects <- function(a, b) .Call(ffi_same_objects, list(a = a, b = b))

array_attributes <- c("class", "precision", "dim", "dimnames", "names")

has_recorded <- function(x) {
  is_recorded(x) || is.list(x) && any(vapply(unclass(x), has_recorded, NA)) ||
    any(vapply(attributes(x), has_recorded, NA))
}

recorded_attribute_names <- function(x) names(Filter(has_recorded, attributes(x)))

without_recorded_attributes <- function(x) {
  for (name in recorded_attribute_names(x)) attr(x, name) <- NULL
  x
}

# Makes the stand-ins in `x` the program's outputs. It gives their `shapes`, and a `template` from
# which filled_in() makes `x` again. Neither holds a stand-in.
record_outputs <- function(x) {
  shapes <- list()
  template_of <- function(x) {
    if (!has_recorded(x)) {
      return(list(constant = x))
    }
    node <- if (is.list(x)) {
      list(parts = lapply(unname(unclass(x)), template_of), attributes = attributes(x))
    } else if (!is_recorded(x)) {
      list(constant = without_recorded_attributes(x), attributes = attributes(x))
    } else if (is.complex(x)) {
      list(
        pairs = template_of(complex_pairs(as_device_array(x))), is_plain = is_plain_stand_in(x),
        attributes = own_attributes(x)
      )
    } else if (length(x) == 0) {
      empty <- plain_blank(without_recorded_attributes(x))
      list(constant = if (is_plain_stand_in(x)) empty else gpu_array(empty, precision_of(x)))
    } else {
      record_results("output", list(x))
      shapes[[length(shapes) + 1]] <<- list(
        is_logical = is.logical(x), dim = dim(x), dimnames = dimnames(x),
        names = if (length(dim(x)) != 1) names(x)
      )
      others <- attributes(x)[!names(attributes(x)) %in% array_attributes]
      if (!is_gpu_array(x)) others$class <- oldClass(x)
      list(output = length(shapes), is_plain = !is_device_operand(x), attributes = others)
    }
    node$attributes <- lapply(node$attributes, template_of)
    node
  }
  template <- template_of(x)
  list(template = template, shapes = shapes)
}

filled_in <- function(template, outputs) {
  if (!is.null(template$pairs)) {
    pairs <- filled_in(template$pairs, outputs)
    like <- `attributes<-`(raw(length(pairs) / 2), lapply(template$attributes, filled_in, outputs))
    z <- complex_array(pairs, like = like)
    return(if (template$is_plain) as_plain(z) else z)
  }
  x <- if (!is.null(template$output)) {
    if (template$is_plain) as_plain(outputs[[template$output]]) else outputs[[template$output]]
  } else if (!is.null(template$parts)) {
    lapply(template$parts, filled_in, outputs)
  } else {
    template$constant
  }
  for (name in names(template$attributes)) {
    attr(x, name) <- filled_in(template$attributes[[name]], outputs)
  }
  x
}
