#' Sort, search and accumulate device arrays
#'
#' These base functions work on a [gpu_array()] without fetching it, with base R's arguments and
#' results: `sort()`, `order()`, `which()`, `which.max()`, `which.min()`, `cumsum()`, `cumprod()`,
#' `cummax()`, `cummin()` and `diff()`. Sorting is stable, and on the device always a radix sort.
#' The vectors that `order()` takes may be plain or on the device.
#'
#' @return A `gpu_array`. A single number and a table of array indices come back plain.
#' @seealso [gpu_array-ranks]
#' @examples
#' x <- gpu_array(precip)
#' x[order(x, decreasing = TRUE)[1:3]]
#' which.min(x)
#' @name gpu_array-order
#' @aliases order which which.max which.min
#' @rawNamespace export(order, which, which.max, which.min)
NULL

order <- mask("order", "...", function(..., na.last, decreasing, method) {
  keys <- list(...)
  if (!all(vapply(keys, is_bare_numbers, NA))) {
    options <- list(na.last = na.last, decreasing = decreasing, method = method)
    return(call_on_host(quote(base::order), c(keys, options)))
  }
  check_choice(method, c("auto", "shell", "radix"))
  if (any(lengths(keys) != length(keys[[1]]))) abort("argument lengths differ")
  check_na_last(na.last)
  if (!is.logical(decreasing) || anyNA(decreasing) || !length(decreasing) %in% c(1, length(keys))) {
    refuse(decreasing, "decreasing", "TRUE or FALSE, once or for each vector")
  }
  places <- order_by(lapply(keys, with_shape), na.last, rep_len(decreasing, length(keys)))
  as_places(plain_if_single(placed_like(places, ...)), length(places))
})

check_na_last <- function(na.last) {
  if (!is.logical(na.last) || length(na.last) != 1) refuse(na.last, "na.last", "TRUE, FALSE or NA")
  na.last
}

# Stable sorts by each key in turn, from the last.
order_by <- function(keys, na.last, decreasing) {
  if (!isTRUE(na.last) && any_recorded(keys)) {
    return(recorded_order(keys, na.last, decreasing))
  }
  places <- if (is.na(na.last) && length(keys) > 1) {
    true_places(!Reduce(`|`, lapply(keys, is.na)))
  }
  for (k in rev(seq_along(keys))) {
    key <- if (is.null(places)) keys[[k]] else take(keys[[k]], places)
    step <- .Call(ffi_order, list(x = key, decreasing = decreasing[k]))
    absent <- if (isTRUE(na.last)) 0 else sum(is.na(key))
    if (absent > 0) {
      present <- length(key) - absent
      first <- gather(step, list(run_axis(if (is.na(na.last)) 0 else absent, present + 1)))
      step <- with_shape(c(first, gather(step, list(run_axis(present)))))
    }
    places <- if (is.null(places)) step else take(places, step)
  }
  places
}

take <- function(x, places) gather(x, list(index_axis(places, length(x))))

take_run <- function(x, count, first = 1) gather(x, list(run_axis(count, first)))

# Compares each element of a vector with the next.
is_step <- function(x, compare) compare(take_run(x, length(x) - 1), take_run(x, length(x) - 1, 2))

# The elements in order, without names.
sorted_values <- function(x, na.last = NA, decreasing = FALSE) {
  sorted <- if (!is_recorded(x)) .Call(ffi_sort, list(x = x, decreasing = decreasing))
  sorted %||% take(x, order_by(list(with_shape(x)), na.last, decreasing))
}

#' @export
sort.gpu_array <- function(x, decreasing = FALSE, na.last = NA, partial = NULL, method = NULL,
                           index.return = FALSE, ...) {
  check_dots_empty(...)
  if (!is_numbers(x) || !isFALSE(index.return) || length(dim(x)) == 1 || length(x) == 0) {
    given <- list(partial = partial, method = method, index.return = index.return)
    given <- c(list(x, decreasing, na.last = na.last), Filter(Negate(is.null), given))
    return(call_on_host(quote(sort), given))
  }
  # A full, stable sort meets what any `method` or `partial` promises.
  if (!is.null(method)) check_choice(method, c("auto", "shell", "quick", "radix"))
  if (!is.null(names(x)) && is.null(partial)) {
    return(x[order(x, na.last = na.last, decreasing = decreasing)])
  }
  plain_if_single(sorted_values(x, check_na_last(na.last), check_flag(decreasing)))
}

which <- mask("which", "x", function(x, arr.ind, useNames) {
  if (!is.logical(x)) abort("argument to 'which' is not logical")
  places <- true_places(x)
  if (!is.null(names(x))) names(places) <- names(x)[as.vector(places)]
  if (check_flag(arr.ind) && !is.null(dim(x))) {
    return(arrayInd(as_plain(places), dim(x), dimnames(x), useNames = check_flag(useNames)))
  }
  plain_if_single(places)
})

place_of_extreme <- function(x, name) {
  if (!is_numbers(x)) {
    return(masked_function(name)(host_copy(x)))
  }
  if (is_recorded(x)) {
    return(recorded_place_of_extreme(x, name))
  }
  place <- as_plain(reduce_margin(x, name, na.rm = TRUE))
  place <- place[!is.na(place)]
  `names<-`(place, if (length(place)) names(x)[place])
}

which.max <- mask("which.max", "x", function(x) place_of_extreme(x, "which.max"))
which.min <- mask("which.min", "x", function(x) place_of_extreme(x, "which.min"))

running <- function(x, kind, in_base) {
  if (!is_numbers(x)) {
    return(in_base(host_copy(x)))
  }
  totals <- .Call(ffi_scan, list(x = x, kind = kind))
  if (kind == "sum" && !is.double(x)) totals <- integer_sums(totals)
  plain_if_single(with_shape(totals, names = names(x)))
}

# Running sums of integers are NA from the first that overflows.
integer_sums <- function(sums) {
  if (is_recorded(sums)) {
    return(recorded_integer_sums(sums))
  }
  over <- true_places(abs(sums) > .Machine$integer.max)
  if (length(over)) {
    warn("integer overflow in 'cumsum'; use 'cumsum(gpu_array(., \"double\"))'")
    sums[over[1]:length(sums)] <- NA
  }
  stored_as(sums, "integer")
}

#' @export
cumsum.gpu_array <- function(x) running(x, "sum", cumsum)

#' @export
cumprod.gpu_array <- function(x) running(x, "product", cumprod)

#' @export
cummax.gpu_array <- function(x) running(x, "max", cummax)

#' @export
cummin.gpu_array <- function(x) running(x, "min", cummin)

#' @export
diff.gpu_array <- function(x, lag = 1, differences = 1, ...) {
  check_dots_empty(...)
  lag <- check_count(lag)
  if (as.double(lag) * check_count(differences) >= (if (is.matrix(x)) nrow(x) else length(x))) {
    # It is empty, in a form that depends on the version of R.
    return(diff(plain_blank(x), lag, differences))
  }
  for (i in seq_len(differences)) {
    rows <- if (is.matrix(x)) nrow(x) else length(x)
    x <- take_rows(x, (lag + 1):rows) - take_rows(x, 1:(rows - lag))
  }
  x
}
