# Variances and slices of stand-ins.

# See variance().
recorded_variance <- function(x, na.rm) {
  if (length(x) < 2) {
    return(NA_real_)
  }
  count <- length(x) - if (na.rm) sum(is.na(x)) else 0
  centre <- mean(x, na.rm = na.rm)
  is_unknown <- if (na.rm) count < 2 else anyNA(x)
  squares <- pmax(0, centred_squares(x, centre, count, na.rm))
  ifelse(is_unknown, NA, ifelse(is.finite(centre), squares / (count - 1), NaN))
}

# apply() of any function to the rows or columns of a matrix, which is recorded for each of them.
recorded_apply <- function(x, margin, f, simplify) {
  if (!is.matrix(x) || !is_numbers(x) || length(x) == 0 || length(margin) != 1) refuse_read(list(x))
  x <- as_plain_result(x)
  slice <- function(i) {
    values <- if (margin == 1) x[i, , drop = FALSE] else x[, i, drop = FALSE]
    with_shape(values, names = dimnames(x)[[3 - margin]])
  }
  values <- lapply(seq_len(dim(x)[margin]), function(i) f(slice(i)))
  names(values) <- dimnames(x)[[margin]]
  are_alike <- all(vapply(values, is_leaf, NA)) && length(unique(lengths(values))) == 1
  is_other <- !vapply(values, is_leaf, NA) & !vapply(values, is.list, NA)
  if (isTRUE(simplify) && any(is_other)) refuse_read(list(x))
  if (!isTRUE(simplify) || !are_alike) {
    return(values)
  }
  taken <- 0
  next_blank <- function(slice) plain_blank(values[[taken <<- taken + 1]])
  like <- base::apply(plain_blank(x), margin, next_blank)
  as_plain_result(with_attributes(recorded_unlist(values), like))
}
