#' Fourier transforms and convolutions of device arrays
#'
#' `fft()`, `mvfft()` and `convolve()` take a real or [complex][gpu_array-complex] [gpu_array()] of
#' any length and rank, and mean what they do in R. With plain arguments they are
#' [R's own][cudastat-masks].
#'
#' The GPU uses cuFFT, in the array's precision. The first transform of a shape makes a plan, which
#' takes longer than the transform, and the latest 16 plans are kept. The CPU uses R's own
#' transform. Lengths with only small prime factors, as from [nextn()], are fastest on both, and
#' `convolve()` pads to such a length for the types `"open"` and `"filter"`.
#'
#' @return A `gpu_array` if an argument is one. It is complex, except for the convolution of reals.
#' @seealso [gpu_array()], [gpu_convolve()]
#' @examples
#' x <- gpu_array(as.vector(sunspot.year))
#' n <- length(x)
#' periodogram <- Mod(fft(x - mean(x)))^2 / n
#' n / which.max(periodogram[2:(n / 2)])
#' convolve(gpu_array(1:3), c(0, 1, 0.5), type = "open")
#' @name gpu_array-fft
#' @aliases fft mvfft convolve
#' @rawNamespace export(convolve, fft, mvfft)
NULL

fft <- mask("fft", "z", function(z, inverse) {
  fourier(z, dim(z) %||% length(z), inverse) %||% stats::fft(host_copy(z), inverse)
})

mvfft <- mask("mvfft", "z", function(z, inverse) {
  (if (is.matrix(z)) fourier(z, nrow(z), inverse)) %||% stats::mvfft(host_copy(z), inverse)
})

# Transforms each block of `extents` in `z`, or gives NULL unless `z` holds numbers.
fourier <- function(z, extents, inverse) {
  if (!is_complex_operand(z)) {
    return(NULL)
  }
  inverse <- check_numeric_flag(inverse, "inverse")
  extents <- extents[extents > 1]
  if (length(z) == 0 || length(extents) == 0) {
    return(apply_complex("+", list(z, 0i)))
  }
  if (length(extents) <= 3) {
    return(transform_blocks(z, extents, inverse))
  }
  # cuFFT takes three dimensions at most. So each three in turn are transformed and moved last.
  turned <- z
  for (group in split(extents, (seq_along(extents) - 1) %/% 3)) {
    pairs <- complex_pairs(transform_blocks(turned, group, inverse))
    dim(pairs) <- c(2, prod(group), length(z) / prod(group))
    turned <- complex_array(aperm(pairs, c(1, 3, 2)), like = z)
  }
  turned
}

transform_blocks <- function(z, extents, inverse) {
  precision <- complex_precision(list(z))
  .Call(ffi_fft, list(
    x = z, extents = as.double(extents), inverse = inverse, precision = precision,
    attributes = complex_attributes(list(z), precision)
  )) %||% complex_array(transform_in_r(as.vector(z), extents, inverse), precision, like = z)
}

transform_in_r <- function(z, extents, inverse) {
  if (length(z) == prod(extents)) {
    dim(z) <- extents
    return(stats::fft(z, inverse))
  }
  dim(z) <- c(prod(extents), length(z) / prod(extents))
  if (length(extents) == 1) {
    return(stats::mvfft(z, inverse))
  }
  base::apply(z, 2, transform_in_r, extents, inverse)
}

convolve <- mask("convolve", c("x", "y"), function(x, y, conj, type) {
  type <- check_convolution_type(type)
  operands <- list(decoded(x), decoded(y))
  if (!all(vapply(operands, is_complex_operand, NA)) || any(lengths(operands) == 0)) {
    return(stats::convolve(host_copy(x), host_copy(y), conj, type))
  }
  conj <- check_numeric_flag(conj, "conj")
  # As in R, logicals give a complex result.
  real <- is.numeric(operands[[1]]) && is.numeric(operands[[2]])
  operands <- lapply(operands, gpu_array, precision = complex_precision(operands))
  sums <- if (type != "circular") {
    open_convolution(operands[[1]], operands[[2]], conj, real, type == "filter")
  } else {
    if (length(x) != length(y)) abort("length mismatch in convolution")
    circular_convolution(operands[[1]], operands[[2]], conj, real)
  }
  placed_like(sums, x, y)
})

check_convolution_type <- function(type) {
  choices <- eval(formals(stats::convolve)$type)
  tryCatch(match.arg(type, choices), error = function(e) {
    refuse(type, "type", "\"circular\", \"open\" or \"filter\"")
  })
}

circular_convolution <- function(x, y, conj, real) {
  spectrum <- fft(y)
  sums <- fft(fft(x) * (if (conj) Conj(spectrum) else spectrum), inverse = TRUE)
  (if (real) Re(sums) else sums) / length(x)
}

# R's is circular, of `x` after length(y) - 1 zeros and `y` before length(x) - 1. More zeros at the
# end make the length a fast one.
open_convolution <- function(x, y, conj, real, filter) {
  lead <- length(y) - 1
  count <- length(x) + lead
  padded_length <- nextn(if (conj) count else count + lead)
  sums <- circular_convolution(
    zero_padded(x, lead, padded_length), zero_padded(y, 0, padded_length), conj, real
  )
  # R's filter leaves out `lead` elements at each end, and one if that is 0.
  skipped <- if (filter) max(lead, 1) else 0
  kept <- if (count > 2 * skipped) (skipped + 1):(count - skipped) else integer()
  wrapped <- !conj && !filter && lead > 0
  result <- sums[if (wrapped) c(count + seq_len(lead), (lead + 1):count) else kept]
  if (!is.null(names(x))) {
    names(result) <- c(character(lead), names(x))[kept]
  } else if (!is.null(names(y))) {
    names(result) <- c(names(y), character(length(x) - 1))[kept]
  }
  result
}

zero_padded <- function(x, before, length) {
  pad <- function(part, ...) {
    c(filled(0L, before), with_shape(part), filled(0L, length - before - length(x)))
  }
  if (is.complex(x)) by_parts(x, pad) else pad(x)
}
