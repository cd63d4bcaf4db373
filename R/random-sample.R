#' Random samples and permutations on the device
#'
#' [sample()], with the draws made on the device. It obeys [set.seed()] as [gpu_runif()] does.
#'
#' @param x A vector to choose from, plain or on the device, or one number for `1:x`. It has at most
#'   2^31 - 1 elements.
#' @param size The number of items to choose. The default is as many as there are, or as `dim` has
#'   room for.
#' @param replace `TRUE` to sample with replacement.
#' @param prob Weights, one for each item, plain or on the device: finite, not negative, and not all
#'   zero. They need not sum to one.
#' @param dim Whole numbers, the dimensions of the result; `NULL` gives a vector.
#' @param precision `"double"` or `"single"`. The default, `NULL`, keeps the type of `x`.
#' @return A [gpu_array]; or, if `x` is not numeric or logical, a plain object of its kind.
#' @seealso [gpu_random], [gpu_boot()]
#' @examples
#' gpu_sample(5)
#' gpu_sample(c(10, 20, 30), 8, replace = TRUE, prob = c(1, 1, 8))
#' @export
gpu_sample <- function(x, size, replace = FALSE, prob = NULL, dim = NULL, precision = NULL) {
  if (is.null(x) || is.data.frame(x) || !(is.atomic(x) || is.list(x))) refuse(x, "x", "a vector")
  x <- decoded(x)
  counted <- is_number(x) && is.finite(as.vector(x)) && x >= 1
  items <- check_count(if (counted) floor(as.vector(x)) else length(x), 0, arg = "x")
  if (!is.null(dim)) dim <- check_dim(dim)
  if (missing(size)) size <- if (is.null(dim)) items else prod(dim)
  if (isTRUE(as_number(size) > 0)) size <- floor(as_number(size))
  size <- check_count(size, 0, 2^52)
  check_fills_dim(size, dim, "size")
  if (!is.null(precision)) precision <- check_precision(precision)

  chosen <- sample_places(items, size, check_flag(replace), sampling_weights(decoded(prob), items))
  if (!counted && !is_numbers(x)) {
    chosen <- x[as.vector(chosen)]
    if (!is.null(dim)) dim(chosen) <- dim
    return(chosen)
  }
  if (!counted) chosen <- with_shape(gpu_array(x), names = names(x))[as_places(chosen, items)]
  chosen <- gpu_array(with_shape(chosen, dim, names = if (is.null(dim)) names(chosen)), precision)
  if (counted && is.integer(chosen)) as_places(chosen, items) else chosen
}

# The weights as a device vector of doubles, scaled so that their sum cannot overflow.
sampling_weights <- function(prob, items) {
  if (is.null(prob)) {
    return(NULL)
  }
  if (!is_numbers(prob)) refuse(prob, "prob", "a numeric vector")
  if (length(prob) != items) abort("`prob` has ", length(prob), " weights for ", items, " items.")
  prob <- with_shape(gpu_array(prob, "double"))
  prob <- if (is_recorded(prob)) recorded_weights(prob) else check_weights(prob, "prob")
  gpu_array(prob / max(prob))
}

sample_places <- function(items, size, replace, weights) {
  if (size > 0 && items == 0) abort("`x` is empty, so nothing can be drawn from it.")
  if (replace || size == 0) {
    if (is.null(weights)) {
      return(draw_variates("index", size, list(items), counts = TRUE))
    }
    return(draw_variates("weighted_index", size, list(cumsum(weights)), counts = TRUE))
  }
  available <- if (is.null(weights)) items else sum(weights > 0)
  if (is_recorded(available)) {
    record_check(size <= available, "Too few items have a weight above zero.")
    available <- items
  }
  if (size > available) {
    abort(
      sprintf("Cannot draw %.0f of %.0f items", size, available),
      if (available < items) " with a weight above zero", " without replacement."
    )
  }
  if (is.null(weights) && size < items / 64) {
    return(first_distinct_places(items, size))
  }
  # Items arrive in the right order if each waits an exponential time whose rate is its weight.
  waits <- if (is.null(weights)) gpu_runif(items) else log(gpu_rexp(items)) - log(weights)
  places <- gpu_array(order(waits))
  if (size < items) places[seq_len(size)] else places
}

# Takes time and memory in proportion to `size`, however many items there are.
first_distinct_places <- function(items, size) {
  # Fewer than one draw in 64 is a repeat, so a second round has a chance of under 1e-20.
  draw <- function() draw_variates("index", size + size %/% 16 + 40, list(items), counts = TRUE)
  if (is_recording()) {
    return(recorded_first_distinct(draw(), size))
  }
  places <- integer()
  while (length(places) < size) places <- unique(c(places, as.vector(draw())))
  gpu_array(places[seq_len(size)])
}
