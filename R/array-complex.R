#' Complex arrays on the device
#'
#' [fft()][gpu_array-fft] gives a complex [gpu_array()], and so do `gpu_array()` of complex numbers
#' and arithmetic between a device array and a complex one. These stay on the device:
#' * `+`, `-`, `*` and `/`, with complex or real operands, plain or on the device;
#' * `Re()`, `Im()`, `Mod()`, `Arg()`, `Conj()`, `abs()` and `exp()`;
#' * subscripts with `[`, assignment to them, `t()` and setting `dim()`.
#'
#' Unlike [real arithmetic][gpu_array-arithmetic], these are not fused: each is a pass of its own,
#' and a subscript reads the whole array. Any other function reads the host copy. `as.vector()`,
#' `as.complex()`, `as.matrix()` and `as.array()` give plain objects.
#'
#' A product or quotient with an infinite operand may be `NaN` where R's is infinite.
#'
#' @param z A device array, complex or real.
#' @return A `gpu_array`.
#' @seealso [gpu_array()], [gpu_array-fft]
#' @examples
#' z <- gpu_array(c(3, 0)) + 4i
#' Mod(z)
#' as.vector(z * Conj(z))
#' @name gpu_array-complex
#' @aliases gpu_complex-class
#' @exportClass gpu_complex
NULL

setOldClass(c("gpu_complex", "gpu_array"))

#' @rdname gpu_array-complex
#' @export
Complex.gpu_array <- function(z) {
  name <- .Generic # nolint: object_usage_linter.
  if (is.complex(z)) {
    apply_complex(name, list(z))
  } else if (!is_numbers(z)) {
    call_on_host(as.name(name), list(z))
  } else {
    z <- z + 0 # a real, and never -0
    switch(name,
      Mod = abs(z),
      Arg = atan2(0, z),
      Im = apply_complex(name, list(z)),
      z
    )
  }
}

# The real device array that holds the parts of each element in turn, or NULL.
complex_pairs <- function(x) .Call(ffi_complex_pairs, list(x = x))

is_bare_complex <- function(x) is.complex(x) && (!is.object(x) || is_gpu_array(x))
is_complex_operand <- function(x) is_bare_numbers(x) || is_bare_complex(x)

# As common_precision(), where complex arrays count too.
complex_precision <- function(operands) {
  precision <- "double"
  for (x in operands) {
    if (!is_device_operand(x) || is.integer(x) || is.logical(x)) next
    precision <- attr(x, "precision")
    if (!identical(precision, "single")) {
      return("double")
    }
  }
  precision
}

own_attributes <- function(x) {
  all <- attributes(x)
  all[["class"]] <- all[["precision"]] <- NULL
  all
}

# Those of a complex result, which takes each attribute from the first of `like` that has it.
complex_attributes <- function(like, precision) {
  all <- as.list(own_attributes(like[[1]]))
  if (length(like) > 1) {
    all <- c(all, own_attributes(like[[2]]))
    all <- all[!duplicated(names(all))]
    if (!is.null(all[["dim"]])) all[["names"]] <- NULL
  }
  rank <- length(all[["dim"]])
  if (precision == "single") all[["precision"]] <- precision
  all[["class"]] <- c("gpu_complex", "gpu_array", if (rank == 2) "matrix", if (rank > 0) "array")
  all
}

# The complex `x`, or the numbers whose parts in turn are the real `x`, on the device and with the
# attributes of `like`.
complex_array <- function(x, precision = complex_precision(list(x)), like = x) {
  .Call(ffi_complex_array, list(
    x = x, precision = precision, attributes = complex_attributes(list(like), precision)
  ))
}

plain_complex <- function(x, asked) {
  `attributes<-`(.Call(ffi_complex_download, list(x = x, asked = asked)), own_attributes(x))
}

# `operation` is one of those in src/glue/complex.c.
apply_complex <- function(operation, operands) {
  precision <- complex_precision(operands)
  sizes <- lengths(operands)
  like <- operands[sizes == if (all(sizes > 0)) max(sizes) else 0]
  result <- .Call(ffi_complex_apply, list(
    operation = operation, a = operands[[1]], b = if (length(operands) == 2) operands[[2]] else 0,
    precision = precision, attributes = complex_attributes(like, precision)
  ))
  if (is.complex(result)) result else with_attributes(result, operands[[1]])
}

# An operator or a function of the Math group on the device, or NULL if that is not for here.
operate_on_complex <- function(name, operands) {
  binary <- length(operands) == 2
  operation <- if (!binary) {
    switch(name, "-" = "negate", exp = "exp", abs = "Mod")
  } else if (name %in% c("+", "-", "*", "/")) {
    name
  }
  if (!is.null(operation) && all(vapply(operands, is_complex_operand, NA))) {
    if (binary) check_recycling(operands)
    apply_complex(operation, operands)
  }
}

# Rearranges a complex array as `f` does a real one. `f` is also given `Re` or `Im`.
by_parts <- function(z, f) {
  re <- f(Re(z), Re)
  im <- f(Im(z), Im)
  if (is_gpu_array(re) || is_gpu_array(im)) {
    apply_complex("join", list(re, im))
  } else {
    `attributes<-`(complex(real = re, imaginary = im), attributes(re))
  }
}

# Base R can leave the class on a result that is not complex, which the next method takes.

#' @export
`[.gpu_complex` <- function(x, ..., drop = TRUE) {
  if (!is.complex(x)) {
    return(NextMethod())
  }
  subscripts <- subscripts_of(...)
  by_parts(x, function(part, take) do.call(`[`, c(list(part), subscripts, list(drop = drop))))
}

#' @method [<- gpu_complex
#' @export
`[<-.gpu_complex` <- function(x, ..., value = ...elt(...length())) {
  if (!is.complex(x) || !is_complex_operand(value)) {
    return(NextMethod())
  }
  subscripts <- subscripts_of(...)
  if (missing(value)) subscripts <- subscripts[-length(subscripts)]
  by_parts(x, function(part, take) {
    assigned <- function() do.call(`[<-`, c(list(part), subscripts, list(value = take(value))))
    if (identical(take, Re)) assigned() else suppressWarnings(assigned())
  })
}

#' @export
t.gpu_complex <- function(x) {
  if (is.complex(x)) by_parts(x, function(part, take) t(part)) else NextMethod()
}

#' @method dim<- gpu_complex
#' @export
`dim<-.gpu_complex` <- function(x, value) {
  if (is.complex(x)) complex_array(x, like = `dim<-`(Re(x), value)) else NextMethod()
}

#' @export
as.complex.gpu_array <- function(x, ...) plain_vector(x, "complex", is_asked_for())
