#' Summaries along the margins of a device array
#'
#' `apply()` works on a [gpu_array()] without fetching it, for any `MARGIN` of an array of any rank,
#' if `FUN` is `sum`, `prod`, `min`, `max`, `range`, `mean`, `var`, `sd`, `median`, `which.min`,
#' `which.max`, `any`, `all` or `length`, with no further argument but `na.rm`; or `quantile`, with
#' up to 16 `probs`. Any other function gets the host copy. `proportions()`, `prop.table()` and
#' `max.col()` also stay on the device. With `ties.method = "random"`, the default of `max.col()`,
#' rows whose largest values are tied are fetched, for R to choose among them.
#'
#' `gpu_logsumexp()` computes `log(sum(exp(x)))` without overflow or underflow.
#'
#' Pending [arithmetic][gpu_array-arithmetic] on `x` is done in the same pass. Results are
#' reproducible bit for bit.
#'
#' @param x A numeric vector, matrix or array, plain or on the device.
#' @param margin `NULL` for all elements, or the numbers or names of the dimensions to keep, as
#'   `MARGIN` of [base::apply()].
#' @return A `gpu_array` with base R's shape and names, or one plain number.
#' @seealso [gpu_array-margins], [gpu_array-groups]
#' @examples
#' x <- gpu_array(state.x77)
#' apply(x, 2, median)
#' head(max.col(scale(x)))
#' # Rows of log-likelihoods become probabilities.
#' scores <- -x / 10
#' head(exp(scores - gpu_logsumexp(scores, 1)))
#' @aliases apply proportions prop.table
#' @rawNamespace export(apply, proportions, prop.table)
#' @export
gpu_logsumexp <- function(x, margin = NULL) {
  if (!is_device_operand(x) || !is_numbers(x)) x <- gpu_array(x)
  if (is.null(margin)) {
    return(as_plain_result(reduce_margin(x, "logsumexp")))
  }
  kept <- margin_numbers(x, margin) %||%
    refuse(margin, "margin", "numbers or names of dimensions of `x`")
  along_margin(reduce_margin(x, "logsumexp", kept), x, kept)
}

# The distinct dimensions of `x` that `margin` names, or NULL.
margin_numbers <- function(x, margin) {
  if (is.character(margin)) margin <- match(margin, names(dimnames(x)))
  if (!is.numeric(margin) || length(margin) == 0) {
    return(NULL)
  }
  all <- seq_along(dim(x))
  margin <- as.vector(margin)
  if (all(-margin %in% all)) margin <- all[margin]
  if (length(margin) && sum(all %in% margin) == length(margin)) margin
}

# One value for each cell of `margin`, in the shape that apply() gives.
along_margin <- function(values, x, margin, as_vector = length(margin) == 1) {
  if (!as_vector) {
    return(with_shape(values, dim(x)[margin], dimnames(x)[margin]))
  }
  names <- dimnames(x)[[margin[1]]]
  if (length(margin) > 1) names <- names[seq_along(values)]
  plain_if_single(if (is.null(names)) values else with_shape(values, names = names))
}

apply <- mask("apply", "X", function(X, MARGIN, FUN, ..., simplify, .f = match.fun(FUN)) {
  name <- summary_name(.f, ...)
  is_usual <- !is.null(name) && ...length() == 0 && identical(simplify, TRUE)
  (if (is_usual) quick_summary(X, name, MARGIN)) %||%
    apply_to_slices(..., X = X, MARGIN = MARGIN, .f = .f, .name = name, simplify = simplify)
})

# The commonest cases, with little R in the way; else NULL. See quick_margin().
quick_summary <- function(x, name, margin) {
  unless_missing <- function(values) if (!is.null(values) && !anyNA(values)) values
  switch(name,
    sum = , max = , min = , mean = , prod = quick_margin(x, name, margin),
    which.max = , which.min = unless_missing(quick_margin(x, name, margin, TRUE)),
    var = , sd = {
      centre <- if (identical(precision_of(x), "double")) quick_margin(x, "mean", margin)
      if (is.null(centre)) {
        return(NULL)
      }
      sides <- dim(x)
      squares <- (x - if (margin == 1) centre else broadcast(centre, sides[1], sides))^2
      sums <- if (sides[3 - margin] > 1) unless_missing(quick_margin(squares, "sum", margin))
      if (!is.null(sums)) (if (name == "sd") sqrt else identity)(sums / (sides[3 - margin] - 1))
    }
  )
}

# `.name` is that of `.f`, if the device knows it.
apply_to_slices <- function(..., X, MARGIN, .f, .name, simplify) {
  margin <- if (!is.null(.name) && isTRUE(simplify)) margin_numbers(X, MARGIN)
  # Of a slice that is a matrix, var() gives covariances.
  is_taken <- !is.null(margin) && is_numbers(X) && length(X) > 0 &&
    (.name != "var" || length(dim(X)) - length(margin) != 2)
  values <- if (is_taken) summarise_by(X, .name, margin_parts(X, margin), ...)
  if (is.null(values) && is_recorded(X)) {
    return(recorded_apply(X, margin_numbers(X, MARGIN), function(slice) .f(slice, ...), simplify))
  }
  if (is.null(values)) {
    return(base::apply(host_copy(X), MARGIN, .f, ..., simplify = simplify))
  }
  values <- placed_like(values, X)
  each <- summary_template(.name, ...)
  if (length(each) > 1) {
    with_shape(values, c(length(each), dim(X)[margin]), stacked_dimnames(names(each), X, margin))
  } else {
    along_margin(values, X, margin, as_vector = length(MARGIN) == 1)
  }
}

# For several values from each slice, which have the names `labels`.
stacked_dimnames <- function(labels, x, margin) {
  dimnames <- c(list(labels), dimnames(x)[margin])
  # As in R, the slice's first dimension lends its label if it has as many names.
  inner <- utils::head(dimnames(x)[-margin], 1)
  if (isTRUE(nzchar(names(inner))) && length(inner[[1]]) == length(labels)) {
    names(dimnames)[1] <- names(inner)
  }
  if (!is.null(names(dimnames)) || any(lengths(dimnames) > 0)) dimnames
}

shares_of_margin <- function(x, margin) {
  if (length(margin) == 0) {
    return(x / sum(x))
  }
  if (!is.array(x) || length(x) == 0) {
    return(base::proportions(host_copy(x), margin))
  }
  sweep(x, margin, apply(x, margin, sum), `/`, check.margin = FALSE)
}

proportions <- mask("proportions", "x", shares_of_margin)
prop.table <- mask("prop.table", "x", shares_of_margin)

# The slices of `x`, as summarise_by() takes them.
margin_parts <- function(x, margin) {
  list(
    reduce = function(values, statistic, na.rm) reduce_margin(values, statistic, margin, na.rm),
    spread = function(values) spread(values, x, margin),
    sizes = function() length(x) / prod(dim(x)[margin]),
    at_ranks = function(ranks) values_at_ranks(slices_as_columns(x, margin), ranks)
  )
}

# What base R's max.col() gives, by way of as.matrix.gpu_array(). It cannot be masked, since
# R CMD check takes that name for a method of max().
largest_columns <- function(m, ties) {
  if (!is_numbers(m) || !is.matrix(m) || length(m) == 0) {
    return(base::max.col(host_copy(m), ties))
  }
  places <- reduce_margin(m, if (ties == "last") "last.max" else "which.max", 1)
  if (ties == "random") {
    if (is_recorded(m)) refuse_random_ties()
    # R counts values as tied within 1e-5 of the largest size, and ties can chain once.
    size <- reduce_margin(ifelse(is.finite(m), abs(m), 0), "max", 1)
    near <- m >= reduce_margin(m, "max", 1) - 2.1e-5 * size
    tied <- true_places(reduce_margin(near, "sum", 1) > 1)
    if (length(tied)) places[tied] <- base::max.col(host_copy(m[tied, , drop = FALSE]))
  }
  plain_if_single(places)
}
