# Groups whose labels are recorded. Their number is known only from `factor(labels, levels)`, which
# a stand-in cannot be, so tapply() looks for that call in its argument.

# A grouping, as in R/array-grouping.R, if `x` is recorded and the `levels` are numbers in order.
factor_or_grouping <- function(x = character(), levels, ...) {
  is_taken <- is_recorded(x) && !missing(levels) && ...length() == 0 && is.numeric(levels) &&
    !is.object(levels) && length(levels) > 0 && !anyNA(levels) &&
    !is.unsorted(levels, strictly = TRUE)
  if (!is_taken) {
    return(factor(x, levels, ...))
  }
  codes <- count_below(x, levels)
  codes <- ifelse(take(levels, codes) == with_shape(x), codes, NA)
  structure(crossed(list(new_groups(codes, as.character(levels)))), class = "recorded_grouping")
}

# nolint start: object_name_linter.
recorded_tapply <- function(X, INDEX, FUN = NULL, ..., default = NA, simplify = TRUE) {
  f <- if (!is.null(FUN)) match.fun(FUN)
  code <- substitute(INDEX)
  if (is_call_to(code, "factor") && identical(get0("factor", parent.frame(), "function"), factor)) {
    INDEX <- eval.parent(as.call(c(factor_or_grouping, as.list(code)[-1])))
  }
  if (!inherits(INDEX, "recorded_grouping")) {
    return(tapply(X, INDEX, f, ..., default = default, simplify = simplify))
  }
  if (length(X) != length(INDEX$codes)) abort("arguments must have same length")
  name <- one_summary_name(X, f, ..., default = default, simplify = simplify)
  x <- if (!is.null(name)) as_recorded(X, is_plain = FALSE)
  result <- if (!is.null(name)) summarise_groups(x, unclass(INDEX), name, default, ...)
  placed_like(result %||% refuse_read(list(INDEX$codes)), X)
}
# nolint end
