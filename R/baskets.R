#' Baskets, packed for mining
#'
#' With many baskets, [gpu_apriori()] spends most of its time reading them. `gpu_baskets()` does
#' that once, so that you can mine them again and again. It keeps a bit on the device for each
#' basket and item, if those take at most a quarter of the free memory. Otherwise they are packed a
#' block at a time, whenever they are counted.
#'
#' @param x Baskets in any form that [gpu_apriori()] takes. [gpu_chunks()] are read once to list
#'   their items, and then read whenever they are counted. Packed baskets that were saved, or are on
#'   another device, are packed again on this one.
#' @param support The lowest support that you will mine at, from 0 to 1. Rarer items are left out.
#' @inheritParams gpu_apriori
#' @return A list of class `gpu_baskets`, to give to [gpu_apriori()] as `x`. `n` is the number of
#'   baskets, `names` has the items that were kept, rarest first, and `counts` the number of baskets
#'   with each.
#' @seealso [gpu_apriori()]
#' @examples
#' baskets <- gpu_baskets(data.frame(lapply(mtcars[c("cyl", "vs", "am", "gear")], factor)))
#' baskets
#' sapply(c(0.4, 0.2, 0.1), function(support) nrow(gpu_apriori(baskets, support)))
#' @export
gpu_baskets <- function(x, support = 0, na.action = na.fail) {
  baskets <- open_baskets(x, check_number(support, min = 0, max = 1), na.action)
  new_model(with_bitmaps(baskets), "gpu_baskets")
}

#' @export
print.gpu_baskets <- function(x, ...) {
  check_print_dots(...)
  check_baskets(x)
  cat(
    count_of(x$n, "basket"), " of ", count_of(length(x$names), "item"),
    if (x$min_count > 1) paste(" that are in at least", format(x$min_count, big.mark = ",")),
    if (is.null(x$bits)) ", streamed" else c(", packed in ", format_bytes(4 * length(x$bits))),
    "\n",
    sep = ""
  )
  invisible(x)
}

check_baskets <- function(x) {
  check_model(x, c(
    "n", "names", "counts", "known", "min_count", "entries", "pairings", "rows", "pieces", "bits"
  ))
  slabs <- c(slab_bytes(x) / 4, ceiling(x$n / slab_baskets))
  fits <- all(lengths(x[c("n", "min_count", "entries", "pairings")]) == 1) &&
    length(x$counts) == length(x$names) && !anyNA(x$names) &&
    isFALSE(is.unsorted(c(x$min_count, x$counts, x$n))) &&
    (is.null(x$bits) || identical(as.double(dim(x$bits)), slabs)) &&
    (is.null(x$rows) || length(x$rows$starts) == x$n + 1)
  if (!fits) abort_damaged("x", "its parts do not agree")
  x
}

# The fewest of `n` baskets that reach `support`. 0.07 * 100 is a little over 7 in floating point.
least_count <- function(support, n) max(1, ceiling(support * n * (1 - 1e-13)))

# Tidy baskets, as `rows` or in `pieces`, without bitmaps yet. Rare items come first, so that an
# itemset's first items leave few baskets to look at.
open_baskets <- function(x, support, na.action) {
  if (inherits(x, "gpu_baskets")) {
    if (least_count(support, check_baskets(x)$n) < x$min_count) {
      abort("`x` was packed for a higher `support`, of ", count_of(x$min_count, "basket"), ".")
    }
    is_here <- identical(
      .Call(ffi_card_of, list(x = x$bits)), .Call(ffi_current_card, list())
    )
    if (!is_here) x["bits"] <- list(NULL)
    return(unclass(x)[names(x) != "format_version"])
  }
  survey <- list(sizes = numeric(), names = character(), counts = numeric(), pairings = 0)
  if (is_chunks(x)) {
    each_piece(list(read = x$read, pieces = seq_len(x$n)), function(piece) {
      survey <<- survey_baskets(survey, read_baskets(piece, na.action))
      NULL
    })
  } else {
    read <- read_baskets(x, na.action)
    survey <- survey_baskets(survey, read)
  }
  n <- sum(survey$sizes)
  if (n == 0) abort("`x` has no baskets.")
  if (n > .Machine$integer.max) abort("`x` has over 2^31 - 1 baskets.")
  min_count <- least_count(support, n)
  kept <- which(survey$counts >= min_count)
  kept <- kept[order(survey$counts[kept], survey$names[kept], method = "radix")]
  list(
    n = as.integer(n), names = survey$names[kept], counts = as.integer(survey$counts[kept]),
    known = survey$names, min_count = min_count, entries = sum(survey$counts),
    pairings = survey$pairings, rows = if (!is_chunks(x)) tidy_baskets(read, survey$names[kept]),
    pieces = if (is_chunks(x)) list(read = x$read, sizes = survey$sizes, na.action = na.action),
    bits = NULL, na.action = if (!is_chunks(x)) read$na.action
  )
}

# Adds a piece to the `sizes` of the pieces, the `counts` of the items, and the `pairings` of items
# within baskets.
survey_baskets <- function(survey, read) {
  names <- union(survey$names, read$names[!is.na(read$names)])
  rows <- tidy_baskets(read, names)
  sizes <- diff(rows$starts)
  earlier <- c(survey$counts, numeric(length(names) - length(survey$counts)))
  list(
    sizes = c(survey$sizes, length(sizes)), names = names,
    counts = earlier + tabulate(rows$items, length(names)),
    pairings = survey$pairings + sum(sizes * (sizes - 1)) / 2
  )
}

# Calls `visit` with the tidy rows of each piece.
sweep_baskets <- function(baskets, visit) {
  pieces <- baskets$pieces
  if (is.null(pieces)) {
    return(visit(baskets$rows))
  }
  for (i in seq_along(pieces$sizes)) {
    read <- each_piece(list(read = pieces$read, pieces = i), read_baskets, pieces$na.action)[[1]]
    if (length(read$starts) != pieces$sizes[i] + 1) {
      abort("Piece ", i, " has changed since it was first read.")
    }
    visit(tidy_baskets(read, baskets$names))
  }
}

# The layout of bitmaps is in src/core/apriori.h.
slab_baskets <- 4096
slab_bytes <- function(baskets) length(baskets$names) * slab_baskets / 8

pack_baskets <- function(baskets, rows) {
  .Call(ffi_pack_baskets, c(rows, highest = length(baskets$names)))
}

with_bitmaps <- function(baskets) {
  bytes <- slab_bytes(baskets) * ceiling(baskets$n / slab_baskets)
  if (is.null(baskets$bits) && is.null(baskets$pieces) && has_room_for(4 * bytes)) {
    baskets$bits <- pack_baskets(baskets, baskets$rows)
  }
  baskets
}

# The baskets that hold each `parent`, a place in the last level of `tree`, with its `item`.
count_itemsets <- function(baskets, tree, parent, item) {
  sets <- list(tree = tree, parent = parent, item = item, highest = length(baskets$names))
  count_in <- function(bits) .Call(ffi_count_itemsets, c(sets, list(bits = bits)))
  total <- integer(length(item))
  if (length(item) == 0) {
    return(total)
  }
  if (!is.null(baskets$bits)) {
    return(count_in(baskets$bits))
  }
  step <- slab_baskets * max(1, min(spare_bytes(2^28), 2^28) %/% slab_bytes(baskets))
  sweep_baskets(baskets, function(rows) {
    count <- length(rows$starts) - 1
    for (first in seq_len(ceiling(count / step)) * step - step + 1) {
      block <- some_baskets(rows, first, min(first + step - 1, count))
      total <<- total + count_in(pack_baskets(baskets, block))
    }
  })
  total
}

# A quarter of the device's free memory, after a collection if that falls short of what is `wanted`.
spare_bytes <- function(wanted) {
  has_room_for(min(4 * wanted, gpu_memory()$limit / 2))
  available_bytes() / 4
}

# Runs of consecutive itemsets that have about as many `extensions` as can be counted at once: the
# `first` and `last` of each. Streamed baskets are read for each run, so their runs are longer.
counting_batches <- function(baskets, extensions, size) {
  most <- if (is.null(baskets$bits)) 2^23 else 2^20
  each <- 80 + 4 * size # bytes on a GPU, at worst
  total <- sum(extensions, 0)
  most <- max(1, min(most, spare_bytes(each * min(most, total)) / each))
  last <- if (total > most) which(diff(cumsum(as.double(extensions)) %/% most) > 0)
  last <- c(last, if (total > 0) length(extensions))
  list(first = c(1L, last + 1L)[seq_along(last)], last = last)
}
