# Showing a device array fetches only the corner that is shown.

describe_array <- function(x) {
  size <- format(dim(x) %||% length(x), scientific = FALSE, trim = TRUE)
  reals <- complex_pairs(x) %||% x
  card <- .Call(ffi_card_of, list(x = reals))
  paste0(
    paste(size, collapse = " x "), " ",
    paste(c(precision_of(reals), if (!is.double(x)) typeof(x)), collapse = " "),
    if (is.null(card)) ", in R's memory" else paste(", on", device_name(card))
  )
}

# The first `counts` places of each dimension, as a plain array. It is read where it is, and
# needs no device if that is R's memory.
corner <- function(x, counts) {
  card <- .Call(ffi_card_of, list(x = x))
  extents <- dim(x) %||% length(x)
  values <- if (is.complex(x)) {
    pairs <- with_shape(complex_pairs(x), as.integer(c(2, extents)))
    parts <- matrix(corner(pairs, c(2, counts)), 2)
    complex(real = parts[1, ], imaginary = parts[2, ])
  } else if (is.null(card)) {
    do.call(.subset, c(list(x), lapply(counts, seq_len)))
  } else {
    gpu_with(device_name(card), peek(x, lapply(counts, run_axis), strides_of(extents)))
  }
  first <- function(names, count) names[seq_len(count)]
  if (is.null(dim(x))) {
    return(`names<-`(values, first(names(x), counts)))
  }
  array(values, counts, if (!is.null(dimnames(x))) Map(first, dimnames(x), counts))
}

#' @export
print.gpu_array <- function(x, ..., n = NULL) {
  if (is_recorded(x)) refuse_read(list(x))
  if (!is_numbers(x) && is.null(complex_pairs(x))) {
    print(as_plain(x), ...)
    return(invisible(x))
  }
  extents <- dim(x) %||% length(x)
  rank <- length(extents)
  if (is.null(n)) n <- if (length(x) <= 200) 200 else if (rank == 1) 50 else c(10, 6, 2)
  if (!is.numeric(n) || length(n) == 0 || anyNA(n) || any(n < 1)) refuse(n, "n", "positive counts")
  limits <- if (length(n) == 1) n else c(n, rep(1, rank))[seq_len(rank)]
  counts <- pmin(extents, floor(limits))
  cat("<gpu_array: ", describe_array(x), ">\n", sep = "")
  print(corner(x, counts), ...)
  if (any(counts < extents)) {
    whole <- if (rank == 1) "as.vector" else if (rank == 2) "as.matrix" else "as.array"
    cat("The first ", paste(counts, collapse = " x "), "; ", whole, "() fetches all.\n", sep = "")
  }
  invisible(x)
}

#' @rdname gpu_array
#' @usage NULL
#' @export
setMethod("show", "gpu_array", function(object) print.gpu_array(object))

#' @exportS3Method utils::str gpu_array
str.gpu_array <- function(object, ..., give.head = TRUE) {
  if (is_recorded(object)) refuse_read(list(object))
  if (!is_numbers(object)) {
    return(utils::str(as_plain(object), ..., give.head = give.head))
  }
  shown <- min(length(object), 5)
  flat <- if (is.null(.Call(ffi_card_of, list(x = object)))) {
    .subset(object, seq_len(shown))
  } else {
    corner(with_shape(object), shown)
  }
  cat(
    if (give.head) paste0(" gpu_array [", describe_array(object), "]") else "",
    vapply(flat, format, "", digits = 3), if (length(object) > shown) "..."
  )
  cat("\n")
}

#' @export
format.gpu_array <- function(x, ...) format(host_copy(x), ...)

# Base R can leave the class of a matrix on a vector, so these go by the dimensions.
ends_method <- function(generic, x) {
  class <- if (is.null(dim(x))) "default" else "array"
  utils::getS3method(generic, class, envir = asNamespace("utils"))
}

#' @exportS3Method utils::head gpu_array
head.gpu_array <- function(x, ...) ends_method("head", x)(x, ...)

#' @exportS3Method utils::tail gpu_array
tail.gpu_array <- function(x, ...) ends_method("tail", x)(x, ...)
