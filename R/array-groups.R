#' Summaries of the groups in a device array
#'
#' `rowsum()`, `tapply()`, `tabulate()` and `table()` work on a [gpu_array()] without fetching it,
#' with base R's arguments and results. Groups may be factors, strings or numbers on the host, or
#' numbers on the device, which is fastest. `tapply()` stays on the device for the functions that
#' [apply()][gpu_logsumexp] knows, where they give one value. `table(exclude = )` uses the host
#' copy.
#'
#' Sums use fixed-point arithmetic, with a scale for each group. So they are reproducible bit for
#' bit, whatever the order of the rows, and a group of small values keeps its digits beside large
#' ones.
#'
#' @param x A device vector or matrix of numbers.
#' @param group A vector or factor with an element for each row of `x`.
#' @param reorder `TRUE` or `FALSE`: sort the groups, or keep them in the order that they appear in?
#' @param na.rm `TRUE` or `FALSE`: leave out `NA` and `NaN`?
#' @param ... Must be empty.
#' @return A `gpu_array`, except that `table()` gives an ordinary table.
#' @seealso [gpu_array()], [gpu_array-margins]
#' @examples
#' x <- gpu_array(as.matrix(iris[1:4]))
#' rowsum(x, iris$Species)
#' tapply(x[, 1], iris$Species, sd)
#' table(round(x[, 1]), iris$Species)
#' @name gpu_array-groups
#' @aliases tapply tabulate table
#' @rawNamespace export(table, tabulate, tapply)
NULL

#' @rdname gpu_array-groups
#' @export
rowsum.gpu_array <- function(x, group, reorder = TRUE, na.rm = FALSE, ...) {
  check_dots_empty(...)
  if (!is.numeric(x) || length(dim(x)) > 2 || length(x) == 0 || !is_grouping(group)) {
    return(rowsum(host_copy(x), host_copy(group), reorder, na.rm = na.rm))
  }
  if (length(group) != NROW(x)) abort("incorrect length for 'group'")
  groups <- distinct_values(group)
  if (has_missing_group(groups)) warn("missing values for 'group'")
  if (!check_flag(reorder)) {
    firsts <- as.vector(reduce_groups(counting(NROW(x)), "min", groups))
    groups <- regrouped(groups, order(order(firsts)), groups$values[order(firsts)])
  }
  sums <- reduce_groups(x, "sum", groups, check_flag(na.rm))
  if (!is.double(x)) sums <- stored_as(sums, "integer")
  labels <- list(as.character(groups$values), if (is.matrix(x)) colnames(x))
  placed_like(with_shape(sums, c(groups$count, NCOL(x)), labels), x)
}

tapply <- mask("tapply", c("X", "INDEX"), function(X, INDEX, FUN, ..., default, simplify,
                                                   .f = if (!is.null(FUN)) match.fun(FUN)) {
  name <- one_summary_name(X, .f, ..., default = default, simplify = simplify)
  index <- if (is.list(INDEX)) INDEX else list(INDEX)
  result <- if (!is.null(name) && are_groupings(index, length(X))) {
    groups <- crossed(lapply(index, as_levels, function(values) levels(as.factor(values))))
    summarise_groups(gpu_array(X), groups, name, default, ...)
  }
  placed_like(result, X, INDEX) %||% base::tapply(
    host_copy(X), lapply(index, host_copy), .f, ...,
    default = default, simplify = simplify
  )
})

# As summary_name(), if the device can give tapply()'s one number for each group.
one_summary_name <- function(.x, .f, ..., default, simplify) {
  name <- summary_name(.f, ...)
  is_taken <- !is.null(name) && length(summary_template(name, ...)) == 1 && isTRUE(simplify) &&
    is_bare_numbers(.x) && is_bare_numbers(default) && length(default) == 1
  if (is_taken) name
}

summarise_groups <- function(x, groups, .name, default, ...) {
  sizes <- group_sizes(groups)
  is_full <- !is.null(groups$sizes)
  if (!is_full && !could_be(any(sizes > 0))) {
    return(NULL)
  }
  x <- with_shape(x)
  values <- summarise_by(x, .name, group_parts(x, groups, sizes), ...)
  if (!is.null(values)) {
    if (!is_full || !is.na(default)) {
      values <- ifelse(sizes > 0, values, if (is.na(default)) NA else default)
    }
    with_shape(values, lengths(groups$values, use.names = FALSE), groups$values)
  }
}

# The groups of the vector `x`, as summarise_by() takes them.
group_parts <- function(x, groups, sizes) {
  list(
    reduce = function(values, statistic, na.rm) reduce_groups(values, statistic, groups, na.rm),
    spread = function(values) take(values, groups$codes),
    sizes = function() sizes,
    at_ranks = function(ranks) {
      places <- order_by(list(groups$codes, x), TRUE, c(FALSE, FALSE))
      starts <- running_sums(sizes) - sizes
      take(x, take(places, pmax(ranks, 1) + spread(starts, ranks, 2)))
    }
  )
}

tabulate <- mask("tabulate", "bin", function(bin, nbins, has_nbins = !missing(nbins)) {
  if (!is.numeric(bin)) abort("'bin' must be numeric or a factor")
  codes <- if (is.double(bin)) stored_as(bin, "integer") else bin
  if (!has_nbins) nbins <- max(codes, 1L, na.rm = TRUE)
  count <- check_count(if (is_number(nbins)) trunc(nbins) else nbins, min = 0, arg = "nbins")
  plain_if_single(group_sizes(list(codes = codes, count = count)))
})

table <- mask("table", "...", function(..., useNA, dnn, deparse.level, .has_dnn = !missing(dnn),
                                       .code = substitute(list(...))) {
  index <- list(...)
  use_na <- check_choice(useNA, c("no", "ifany", "always"))
  if (!.has_dnn) dnn <- table_labels(as.list(.code)[-1], deparse.level)
  if (!are_groupings(index, length(..1))) {
    return(call_on_host(quote(base::table), c(index, list(useNA = use_na, dnn = dnn))))
  }
  levels_of <- function(values) as.character(names(base::table(values, useNA = use_na)))
  groups <- crossed(lapply(index, as_levels, levels_of, count_na = use_na != "no"))
  counts <- as.vector(group_sizes(groups))
  names(groups$values) <- dnn
  `class<-`(array(counts, lengths(groups$values, use.names = FALSE), groups$values), "table")
})

# The names that table() gives its dimensions, from the `code` of its arguments.
table_labels <- function(code, deparse.level) {
  level <- check_count(deparse.level, min = 0, max = 2)
  labels <- names(code) %||% character(length(code))
  for (i in which(labels == "")) {
    is_name <- is.symbol(code[[i]])
    if (level + is_name >= 2) labels[i] <- deparse(code[[i]], nlines = 1, backtick = !is_name)
  }
  labels
}
