# Reads baskets as people have them. Each reader gives `names`; `items`, places among those, one
# basket after another; and `starts`, the number of items before each basket and after the last.
# Names and items may repeat, and the name NA stands for a missing value.

read_baskets <- function(x, na.action, arg = "x") {
  if (is_gpu_array(x)) x <- as_plain(x)
  if (is.table(x) && length(dim(x)) > 2) x <- counted_rows(x, arg)
  read <- if (isS4(x) && !is.null(attr(x, "itemInfo"))) {
    transaction_baskets(x)
  } else if (isS4(x) && is(x, "Matrix")) {
    sparse_baskets(x, arg)
  } else if (is.data.frame(x)) {
    table_baskets(x, arg)
  } else if (is.matrix(x) && is_numbers(decoded(x))) {
    matrix_baskets(decoded(x), arg)
  } else if (is.list(x) && !is_chunks(x) && !inherits(x, "gpu_baskets") && length(dim(x)) < 2) {
    listed_baskets(x, arg)
  } else {
    refuse(x, arg, "a list of baskets, a logical or sparse matrix, or a data frame of factors")
  }
  read$names <- enc2utf8(as.character(read$names))
  if (!all(validUTF8(read$names))) abort("`", arg, "` has an item whose name is not valid text.")
  without_incomplete_baskets(read, na.action, arg)
}

# A contingency table as a data frame, with a row for each case that it counts.
counted_rows <- function(x, arg) {
  if (!is.numeric(x) || !isTRUE(all(x >= 0 & x %% 1 == 0)) || sum(x + 0) > 1e7) {
    abort("The counts of `", arg, "` must be whole numbers, at least 0 and at most 1e7 in all.")
  }
  cells <- expand.grid(dimnames(provideDimnames(x)))
  list2DF(lapply(cells, rep, as.vector(x)))
}

starts_of <- function(sizes) {
  starts <- c(0, cumsum(as.double(sizes)))
  if (starts[length(starts)] > .Machine$integer.max) {
    abort("The baskets hold over 2^31 - 1 items in all. Give them in pieces, with gpu_chunks().")
  }
  as.integer(starts)
}

# From the basket and the item of each entry, in any order.
paired_baskets <- function(basket, item, names, count) {
  list(starts = starts_of(tabulate(basket, count)), items = item[order(basket)], names = names)
}

# The names of items, of which a number is written in full whatever its type.
item_text <- function(x) {
  # As doubles, long identifiers would lose their last digits.
  if (inherits(x, "integer64")) loadNamespace("bit64") else x <- decoded(x)
  text <- as.character(x)
  if (is.double(x) && !is.object(x)) {
    whole <- which(x == round(x))
    text[whole] <- sprintf("%.0f", x[whole] + 0) # which turns -0 into 0
    text[is.na(x)] <- NA
  }
  text
}

listed_baskets <- function(x, arg) {
  x <- unclass(x)
  # unlist() would take a factor's codes, and write numbers among text in its own way.
  odd <- vapply(x, is.object, NA)
  if (any(odd)) x[odd] <- lapply(x[odd], function(b) if (is.atomic(b)) item_text(b) else list(b))
  values <- unlist(x, recursive = FALSE, use.names = FALSE) %||% character()
  is_flags <- is.logical(values) && !all(is.na(values))
  if (!(is.character(values) || is_numbers(values)) || is_flags) {
    abort("Each basket of `", arg, "` must be a vector of text or numbers, or a factor.")
  }
  if (is.character(values) && any(odd <- vapply(x, is.double, NA))) {
    x[odd] <- lapply(x[odd], item_text)
    values <- unlist(x, use.names = FALSE)
  }
  distinct <- unique(values)
  list(starts = starts_of(lengths(x)), items = match(values, distinct), names = item_text(distinct))
}

# A missing `value` gets the item after the last column.
column_items <- function(column, values, count, arg) {
  if (any(values < 0, na.rm = TRUE)) abort("`", arg, "` must not have negative numbers.")
  replace(column, is.na(values), count + 1L)
}

column_item_names <- function(names, count) {
  names <- names %||% rep(NA, count)
  c(ifelse(is.na(names) | names == "", seq_len(count), names), NA)
}

matrix_baskets <- function(x, arg) {
  held <- if (anyNA(x)) which(x != 0 | is.na(x)) else which(x != 0)
  column <- as.integer((held - 1) %/% nrow(x)) + 1L
  paired_baskets(
    as.integer(held - (column - 1) * nrow(x)), column_items(column, x[held], ncol(x), arg),
    column_item_names(colnames(x), ncol(x)), nrow(x)
  )
}

sparse_baskets <- function(x, arg) {
  x <- as(as(x, "RsparseMatrix"), "generalMatrix")
  read <- list(starts = x@p, items = x@j + 1L, names = column_item_names(colnames(x), ncol(x)))
  if (is(x, "nsparseMatrix")) {
    return(read)
  }
  held <- x@x != 0 | is.na(x@x)
  read$starts <- c(0L, cumsum(held))[x@p + 1L]
  read$items <- column_items(read$items, x@x, ncol(x), arg)[held]
  read
}

# arules keeps a sparse matrix with a column for each basket.
transaction_baskets <- function(x) {
  data <- attr(x, "data")
  list(starts = attr(data, "p"), items = attr(data, "i") + 1L, names = attr(x, "itemInfo")$labels)
}

table_baskets <- function(x, arg) {
  columns <- Map(variable_items, as.list(x), names(x), arg)
  names <- lapply(unname(columns), `[[`, "names")
  before <- starts_of(lengths(names))
  held <- lapply(unname(columns), function(column) which(column$codes > 0))
  items <- lapply(seq_along(held), function(j) columns[[j]]$codes[held[[j]]] + before[j])
  paired_baskets(as.integer(unlist(held)), as.integer(unlist(items)), unlist(names), nrow(x))
}

# The `names` of a column's items, and each row's place among them, or 0.
variable_items <- function(values, name, arg) {
  values <- decoded(values)
  if (is.character(values) && is.null(dim(values))) values <- factor(values, unique(values))
  if (is.factor(values)) {
    names <- ifelse(is.na(levels(values)), NA, paste0(name, "=", levels(values)))
  } else if (is_numbers(values) && is.null(dim(values)) && all(unclass(values) %in% c(0, 1, NA))) {
    names <- name
  } else {
    abort(
      "Column `", name, "` of `", arg, "` must be a factor, text or logical, not ",
      class(values)[1], ". cut() makes a factor of numbers."
    )
  }
  list(codes = replace(as.integer(values), is.na(values), length(names) + 1L), names = c(names, NA))
}

without_incomplete_baskets <- function(read, na.action, arg) {
  if (is.character(na.action) && length(na.action) == 1) {
    na.action <- get0(na.action, mode = "function", ifnotfound = na.action)
  }
  check_function(na.action)
  if (!anyNA(read$names) || !any(tabulate(read$items, length(read$names))[is.na(read$names)])) {
    return(read)
  }
  incomplete <- findInterval(which(is.na(read$names)[read$items]) - 1L, read$starts)
  if (identical(na.action, na.fail)) {
    abort(
      "`", arg, "` has NA in basket ", incomplete[1], ". Use `na.action = na.omit` to leave out ",
      "such baskets, or `na.pass` to keep their other items."
    )
  }
  sizes <- diff(read$starts)
  omitted <- attr(na.action(replace(sizes, incomplete, NA)), "na.action")
  kept <- !seq_along(sizes) %in% omitted
  list(
    starts = starts_of(sizes[kept]), items = read$items[rep(kept, sizes)], names = read$names,
    na.action = omitted
  )
}

# `starts` and `items`, now places among `names`, which ascend in each basket and do not repeat.
# Other items are left out.
tidy_baskets <- function(read, names) {
  codes <- match(read$names, names, incomparables = NA)
  .Call(ffi_tidy_baskets, list(starts = read$starts, items = read$items, codes = codes))
}

# The baskets `first` to `last` of those.
some_baskets <- function(rows, first, last) {
  list(starts = rows$starts[first:(last + 1)], items = rows$items)
}
