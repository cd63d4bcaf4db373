#' Use itemsets and rules
#'
#' `predict()` finds the rules that *fire* for each new basket: those whose left side the basket
#' contains. For itemsets, it finds those that the basket contains. `plot()` shows support against
#' confidence, and the strongest rules as a graph. All methods use the table's current rows, so
#' filter and sort it first.
#'
#' `tidy()` gives the plain table. `augment()` adds the first row that fires to a data frame or
#' matrix of baskets: `.rule`, `.rhs` and `.confidence`, or `.itemset`. See [cudastat-models] for
#' the other methods.
#'
#' @param object,x A result of [gpu_apriori()].
#' @param newdata Baskets, in any form that [gpu_apriori()] takes but [gpu_baskets()]. A missing
#'   value, or an item that no rule has, fires nothing.
#' @param top The most rows to give for a basket, a whole number or `Inf`: those that come first in
#'   `object`. The result may have 50 million rows in all.
#' @param novel `TRUE` or `FALSE`: leave out rules whose right side the basket holds already?
#' @param which The panels, by default both.
#'   * `"scatter"`: support against confidence, darker for a higher lift. For itemsets, support
#'     against size.
#'   * `"graph"`: a dot for each of the strongest rules, with lines from the items on its left and
#'     an arrow to its right. Its area shows the support.
#' @param strongest How many rules the graph shows, by lift; or itemsets, by size and then support.
#' @param ... For `plot()`, graphical parameters such as `main`; otherwise not used.
#' @return `predict()` returns a data frame with a row for each basket and rule that fires: `basket`
#'   and `rule` (or `itemset`), their positions in `newdata` and `object`, and then the columns of
#'   `object`.
#' @seealso [gpu_apriori()], [cudastat-models]
#' @examples
#' baskets <- list(
#'   c("bread", "milk"), c("bread", "butter", "milk"), c("bread", "butter", "jam", "milk"),
#'   c("jam", "bread"), "tea"
#' )
#' rules <- gpu_apriori(baskets, support = 0.4, confidence = 0.6)
#' predict(rules, list("butter", c("bread", "jam")), novel = TRUE)
#' summary(rules)
#' plot(rules)
#' @export
predict.gpu_apriori <- function(object, newdata, top = Inf, novel = FALSE, ...) {
  check_dots_empty(...)
  record <- mining_of(object)
  require_newdata(newdata)
  if (!identical(as_number(top), Inf)) top <- check_count(top)
  is_rules <- record$target == "rules"
  if (check_flag(novel) && !is_rules) abort("`novel` is only for rules.")
  index <- index_itemsets(object[[if (is_rules) "lhs" else "items"]], if (novel) object$rhs)
  fired <- list(list(basket = integer(), row = integer()))
  seen <- 0L
  look_at <- function(piece) {
    piece <- basket_variables(record$design, piece)
    read <- read_baskets(piece, na.pass, "newdata")
    check_basket_columns(piece, index$names)
    room <- 5e7 - sum(vapply(fired, function(part) length(part$row), 0))
    part <- fired_rows(index, tidy_baskets(read, index$names), top, room)
    fired <<- c(fired, list(list(basket = seen + part$basket, row = part$row)))
    seen <<- seen + length(read$starts) - 1L
  }
  if (is_chunks(newdata)) {
    each_piece(list(read = newdata$read, pieces = seq_len(newdata$n)), look_at)
  } else {
    look_at(newdata)
  }
  fired <- setNames(bind_itemsets(fired), c("basket", if (is_rules) "rule" else "itemset"))
  list2DF(c(fired, lapply(as.list(object), take_rows, fired[[2]])))
}

basket_variables <- function(design, newdata) {
  if (is.null(design)) {
    return(newdata)
  }
  if (is.matrix(newdata)) newdata <- as_table(newdata)
  if (!is.data.frame(newdata)) refuse(newdata, "newdata", "a data frame")
  absent <- setdiff(design$columns, names(newdata))
  if (length(absent)) abort("`newdata` has no column `", absent[1], "`.")
  has_all <- all(all.vars(design$terms) %in% names(newdata))
  evaluate_frame(if (has_all) design$terms else delete.response(design$terms), newdata)
}

# Columns of another kind than those that were mined would give other items, and fire nothing.
check_basket_columns <- function(newdata, items) {
  if (length(dim(newdata)) == 2 && is.null(colnames(newdata)) && any(grepl("[^0-9]", items))) {
    abort("`newdata` must have the names of items as its column names.")
  }
  for (name in if (is.data.frame(newdata)) names(newdata)) {
    column <- decoded(newdata[[name]])
    mined <- c(flag = name %in% items, levels = any(startsWith(items, paste0(name, "="))))
    if (any(mined) && !mined[[if (is_numbers(column)) "flag" else "levels"]] &&
      !all(is.na(column))) {
      kind <- if (mined[["flag"]]) "logical" else "a factor or text"
      abort("Column `", name, "` of `newdata` must be ", kind, ", as it was when mined.")
    }
  }
}

# What fired_rows() needs to look up the sets with these `labels`: the `keys` of each level of their
# tree, and the `rows` that have each node. `unless` has a label of one item for each row, or NULL.
index_itemsets <- function(labels, unless) {
  distinct <- unique(labels)
  read <- listed_baskets(split_itemsets(distinct), "object")
  rhs <- if (!is.null(unless)) vapply(split_itemsets(unique(unless)), `[`, "", 1)
  names <- union(read$names, rhs)
  sets <- tidy_baskets(read, names)
  built <- itemset_tree(sets$items, diff(sets$starts), length(names))
  nodes <- built$nodes[match(labels, distinct)]
  offsets <- node_offsets(built$tree)
  list(
    names = names, offsets = offsets, rows = order(nodes),
    starts = starts_of(tabulate(nodes, offsets[length(offsets)])),
    keys = lapply(built$tree, function(level) child_key(level$parent, level$item, length(names))),
    unless = if (!is.null(unless)) match(rhs, names)[match(unless, unique(unless))]
  )
}

# Each `basket` and `row` that fires, for blocks of baskets that shrink and grow to suit the work.
fired_rows <- function(index, rows, top, room) {
  count <- length(rows$starts) - 1
  parts <- list(list(basket = integer(), row = integer()))
  progress <- progress_bar("Predicting")
  done <- 0
  step <- 1024
  while (done < count) {
    block <- (done + 1):min(done + step, count)
    part <- fired_in_block(index, rows, block)
    step <- if (is.null(part)) ceiling(length(block) / 4) else ceiling(1.25 * step)
    if (is.null(part)) next
    part <- take_itemsets(part, seq_along(part$row) - match(part$basket, part$basket) < top)
    room <- room - length(part$row)
    if (room < 0) abort("Over 50 million rows would fire. Give `top`, or fewer baskets or rules.")
    parts <- c(parts, list(part))
    done <- done + length(block)
    progress(done / count)
  }
  bind_itemsets(parts)
}

# Walks the tree with all the baskets at once: a walker is a basket, a node that it holds, and the
# place `at` of that node's last item. It gives NULL if the block has too much work.
fired_in_block <- function(index, rows, block) {
  is_heavy <- function(work) length(block) > 1 && sum(as.double(work)) > 2^21
  highest <- length(index$names)
  walkers <- list(basket = block, place = rep(1L, length(block)), at = rows$starts[block])
  basket <- node <- integer()
  for (size in seq_along(index$keys)) {
    later <- rows$starts[walkers$basket + 1L] - walkers$at
    if (is_heavy(later)) {
      return(NULL)
    }
    at <- sequence(later, walkers$at + 1L)
    key <- child_key(rep(walkers$place, later), rows$items[at], highest)
    place <- findInterval(key, index$keys[[size]])
    walkers <- list(basket = rep(walkers$basket, later), place = place, at = at)
    walkers <- take_itemsets(walkers, index$keys[[size]][pmax(place, 1L)] == key)
    basket <- c(basket, walkers$basket)
    node <- c(node, index$offsets[size] + walkers$place)
  }
  each <- index$starts[node + 1L] - index$starts[node]
  if (is_heavy(each)) {
    return(NULL)
  }
  row <- index$rows[sequence(each, index$starts[node] + 1L)]
  fired <- list(basket = rep(basket, each), row = row)
  if (!is.null(index$unless)) {
    sizes <- rows$starts[block + 1L] - rows$starts[block]
    items <- rows$items[sequence(sizes, rows$starts[block] + 1L)]
    held <- child_key(rep(block, sizes), items, highest)
    fired <- take_itemsets(fired, !child_key(fired$basket, index$unless[row], highest) %in% held)
  }
  lapply(fired, `[`, order(fired$basket, fired$row))
}
