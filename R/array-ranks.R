#' Quantiles and ranks of device arrays
#'
#' `median()`, `quantile()`, `IQR()`, `summary()`, `rank()` and `findInterval()` work on a
#' [gpu_array()] without fetching it, with base R's arguments and results. Either vector of
#' `findInterval()` may be plain.
#'
#' Medians, and up to 16 quantiles at once, are found by selection, which is several times faster
#' than sorting. Quantiles of any `type` but 7 use the host copy.
#'
#' @return `rank()` and `findInterval()` give a `gpu_array`, or one plain number. The others give
#'   plain results.
#' @seealso [gpu_array()], [gpu_array-order]
#' @examples
#' x <- gpu_array(precip)
#' summary(x)
#' quantile(x, 0.9)
#' head(rank(x))
#' tabulate(findInterval(x, c(0, 20, 40, 60)))
#' @name gpu_array-ranks
#' @aliases rank findInterval IQR
#' @rawNamespace export(findInterval, IQR, rank)
NULL

most_selected <- 32 # CS_MOST_RANKS

# The values that would stand at `ranks` in each sorted column of `x`, as a device vector. `ranks`
# serves all columns, or has a column for each; none may reach a column's missing values.
values_at_ranks <- function(x, ranks) .Call(ffi_select_ranks, list(x = x, ranks = ranks))

# The same for all the elements, as a plain vector.
order_statistics <- function(x, ranks) {
  x <- with_shape(x)
  wanted <- unique(ranks)
  values <- if (length(wanted) %in% seq_len(most_selected)) {
    as.vector(values_at_ranks(x, wanted))
  } else {
    as.vector(take(sorted_values(x), wanted))
  }
  values[match(ranks, wanted)]
}

count_present <- function(x) as_plain(reduce_margin(x, "count"))

#' @export
median.gpu_array <- function(x, na.rm = FALSE, ...) {
  if (!is_numbers(x)) {
    return(median(host_copy(x), na.rm, ...))
  }
  if (is_recorded(x) && length(x) > 0) {
    return(recorded_statistic(x, "median", check_flag(na.rm)))
  }
  count <- count_present(x)
  if (count == 0 || !check_flag(na.rm) && count < length(x)) {
    return(as.vector(NA, typeof(x)))
  }
  middle <- order_statistics(x, unique(c((count + 1) %/% 2, count %/% 2 + 1)))
  if (length(middle) == 1) middle else mean(middle)
}

#' @export
quantile.gpu_array <- function(x, probs = seq(0, 1, 0.25), na.rm = FALSE, names = TRUE, type = 7,
                               digits = 7, ...) {
  check_dots_empty(...)
  if (is_gpu_array(probs)) probs <- as_plain(probs)
  in_r <- function(x) quantile(x, probs, na.rm, names, type, digits)
  is_taken <- is_numbers(x) && length(x) > 0 && isTRUE(type == 7)
  if (is_taken && is_recorded(x)) {
    return(recorded_quantiles(x, probs, check_flag(na.rm), template = in_r(0)))
  }
  count <- if (is_taken) count_present(x) else 0
  if (count == 0) {
    return(in_r(host_copy(x)))
  }
  # R checks the arguments and names the result, given one number and any NA.
  result <- in_r(c(0, if (count < length(x)) NA))
  known <- !is.na(probs)
  index <- 1 + (count - 1) * pmax(0, pmin(1, probs[known]))
  ends <- matrix(order_statistics(x, c(floor(index), ceiling(index))), ncol = 2)
  share <- index - floor(index)
  between <- (1 - share) * ends[, 1] + share * ends[, 2]
  result[known] <- ifelse(ends[, 1] == ends[, 2], ends[, 1], between)
  result
}

IQR <- mask("IQR", "x", function(x, na.rm, type) {
  if (!is_numbers(x)) {
    return(stats::IQR(host_copy(x), na.rm, type))
  }
  diff(as.double(quantile(x, c(0.25, 0.75), na.rm, names = FALSE, type = type)))
})

# mean(x, trim), or NULL where only base R can say.
trimmed_mean <- function(x, trim, na.rm) {
  is_taken <- is_numbers(x) && is_number(trim) && trim > 0 && trim < 0.5
  if (is_taken && is_recorded(x) && length(x) > 0) {
    return(recorded_trimmed_mean(x, trim, na.rm))
  }
  count <- if (is_taken) count_present(x) else 0
  if (count == 0) {
    return(NULL)
  }
  if (count < length(x) && !na.rm) {
    return(NA_real_)
  }
  middle_mean(x, count, trim)
}

# `count` values of `x` are not missing.
middle_mean <- function(x, count, trim) {
  left_out <- floor(count * trim)
  mean(take_run(sorted_values(with_shape(x), na.last = TRUE), count - 2 * left_out, left_out + 1))
}

#' @method summary gpu_array
#' @export
summary.gpu_array <- function(object, ..., digits, quantile.type = 7) {
  options <- c(if (!missing(digits)) list(digits = digits), quantile.type = quantile.type)
  summary_of <- function(x, f = summary) do.call(f, c(list(x, ...), options))
  count <- if (is_numbers(object)) count_present(object) else 0
  if (count == 0) {
    return(summary_of(host_copy(object)))
  }
  if (is.matrix(object)) {
    columns <- lapply(seq_len(ncol(object)), function(j) with_shape(object[, j]))
    header <- matrix(0, 0, ncol(object), dimnames = list(NULL, colnames(object)))
    names(columns) <- names(as.data.frame(header))
    return(summary_of(columns, summary.data.frame))
  }
  # R makes the object, from a sample that has the same kinds of value.
  absent <- length(object) - count
  if (is.logical(object)) {
    counts <- c(sum(!object, na.rm = TRUE), sum(object, na.rm = TRUE), absent)
    result <- summary_of(c(FALSE, TRUE, NA)[counts > 0])
    result[-1] <- counts[counts > 0]
    return(result)
  }
  quartiles <- quantile(object, na.rm = TRUE, names = FALSE, type = quantile.type)
  values <- append(quartiles, mean(object, na.rm = TRUE), 3)
  result <- summary_of(c(0, if (absent > 0) NA))
  result[] <- c(if (missing(digits)) values else signif(values, digits), if (absent > 0) absent)
  result
}

# How many of the sorted `breaks` are at most each element of `x`, or `strictly` less.
count_below <- function(x, breaks, strictly = FALSE) {
  .Call(ffi_search, list(x = x, breaks = breaks, strictly = strictly))
}

# Is the vector `x` in order, with nothing missing? A short one is quicker read on the host.
is_sorted <- function(x) {
  if (length(x) <= 4096 && !is_recorded(x)) {
    x <- as_plain(x)
    return(!anyNA(x) && !is.unsorted(x))
  }
  is_rising <- if (length(x) == 1) !anyNA(x) else all(is_step(x, `<=`))
  is_rising & !is.na(is_rising)
}

findInterval <- mask("findInterval", c("x", "vec"), function(x, vec, rightmost.closed, all.inside,
                                                             left.open) {
  n <- length(vec)
  if (!is_bare_numbers(x) || !is_bare_numbers(vec) || length(x) == 0 || n == 0) {
    given <- list(x, vec, rightmost.closed, all.inside, left.open)
    return(call_on_host(quote(base::findInterval), given))
  }
  operands <- list(x, vec)
  vec <- with_shape(vec)
  record_check(is_sorted(vec), "'vec' must be sorted non-decreasingly and not contain NAs")
  found <- count_below(x, vec, check_flag(left.open))
  if (check_flag(all.inside)) {
    found <- found + (found == 0L) - (found == n)
  } else if (check_flag(rightmost.closed)) {
    # What equals the outermost break moves inside.
    reached <- count_below(x, take_run(vec, 1, if (left.open) 1 else n), !left.open)
    found <- if (left.open) found + (found == 0L & reached) else found - (found == n & !reached)
  }
  placed_like(plain_if_single(found), operands[[1]], operands[[2]])
})

rank <- mask("rank", "x", function(x, na.last, ties.method) {
  ties <- check_choice(ties.method, c("average", "first", "last", "random", "max", "min"))
  is_known <- is.logical(na.last) && length(na.last) == 1 || identical(na.last, "keep")
  is_taken <- is_numbers(x) && is_known && length(x) > 0 && length(x) < 2^31
  if (is_taken && is_recorded(x)) {
    return(recorded_rank(x, ties))
  }
  count <- if (is_taken) count_present(x) else 0
  if (count == 0) {
    return(base::rank(host_copy(x), na.last, ties))
  }
  names <- names(x)
  x <- with_shape(x)
  if (count == length(x)) {
    return(plain_if_single(with_shape(ranks_of(x, ties), names = names)))
  }
  present <- true_places(!is.na(x))
  ranks <- ranks_of(take(x, present), ties)
  if (is.na(na.last)) {
    return(plain_if_single(with_shape(ranks, names = if (length(names)) names[as.vector(present)])))
  }
  absent <- if (na.last == "keep") NA else cumsum(is.na(x)) + na.last * count
  ranks <- take(ranks, pmax(cumsum(!is.na(x)), 1L)) + isFALSE(na.last) * (length(x) - count)
  with_shape(ifelse(is.na(x), absent, ranks), names = names)
})

# `x` is a vector with nothing missing.
ranks_of <- function(x, ties) {
  n <- length(x)
  keys <- switch(ties,
    random = list(x, stats::runif(n)),
    last = list(x, -counting(n)),
    list(x)
  )
  places <- order_by(keys, TRUE, c(FALSE, FALSE))
  sorted <- if (ties %in% c("average", "min", "max")) take(x, places)
  ranks <- switch(ties,
    average = (count_below(sorted, sorted, TRUE) + 1 + count_below(sorted, sorted)) / 2,
    min = count_below(sorted, sorted, TRUE) + 1L,
    max = count_below(sorted, sorted),
    counting(n)
  )
  scatter(ranks, list(index_axis(places, n, distinct = TRUE)), 1, ranks)
}
