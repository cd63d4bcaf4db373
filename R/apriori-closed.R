# Closed and maximal itemsets. The closure of an itemset is all that its baskets have in common, and
# every closed itemset is the closure of a free one (Pasquier, Bastide, Taouil and Lakhal).

closed_table <- function(found, task) {
  baskets <- found$baskets <- with_bitmaps(found$baskets)
  task$min_count <- least_count(task$support, baskets$n)
  singles <- found$tree[[1]]
  # Items that are in every basket are the closure of the empty set, and part of every other.
  common <- which(baskets$counts == baskets$n)
  is_wanted <- task$target == "closed" || length(singles$item) == 0
  parts <- list(list(items = integer(), sizes = 0L[is_wanted], count = baskets$n[is_wanted]))
  partners <- item_partners(singles, found$pairs, baskets$n)
  progress <- progress_bar("Closing")
  for (size in seq_along(found$tree)) {
    parts <- c(parts, level_closures(baskets, found$tree[seq_len(size)], partners, task))
    progress(size / length(found$tree))
  }
  sets <- bind_itemsets(parts)
  owner <- seq_along(sets$sizes)
  owner <- c(rep(owner, sets$sizes), rep(owner, each = length(common)))
  items <- c(sets$items, rep(common, length(sets$sizes)))
  sizes <- sets$sizes + length(common)
  built <- itemset_tree(items[order(owner, items)], sizes, length(baskets$names))
  kept <- which(!duplicated(built$nodes) & sizes >= task$minlen & sizes <= task$maxlen)
  kept <- kept[order(sizes[kept], -sets$count[kept], built$nodes[kept])]
  itemset_table(baskets, built$tree, list(nodes = built$nodes[kept], count = sets$count[kept]))
}

# Each item with itself and with those that it makes a frequent pair with, by falling count.
item_partners <- function(singles, pairs, n) {
  owner <- c(seq_along(singles$item), pairs$parent, match(pairs$item, singles$item))
  key <- function(owner, count) owner * (n + 1) - count
  keys <- key(owner, c(singles$count, pairs$count, pairs$count))
  list(
    item = c(singles$item, pairs$item, singles$item[pairs$parent])[order(keys)],
    # The place of the last partner that has at least `count`.
    place = function(owner, count) findInterval(key(owner, count), sort(keys))
  )
}

# The closures of the last level of `tree`, in parts: their `items`, `sizes` and `count`.
level_closures <- function(baskets, tree, partners, task) {
  count <- tree[[length(tree)]]$count
  rarest <- seq_along(count)
  for (level in rev(tree[-1])) rarest <- level$parent[rarest]
  # Only a partner of the rarest item can be in the closure, or make a larger itemset frequent.
  before <- partners$place(rarest - 1, 0)
  tried <- partners$place(rarest, if (task$target == "closed") count else 0) - before
  batches <- counting_batches(baskets, tried, length(tree))
  Map(function(first, last) {
    sets <- first:last
    parent <- rep(sets, tried[sets])
    item <- partners$item[sequence(tried[sets], before[sets] + 1L)]
    counted <- count_itemsets(baskets, tree, parent, item)
    inside <- counted == count[parent]
    per_set <- function(chosen) tabulate(parent[chosen] - first + 1L, length(sets))
    kept <- rep(TRUE, length(sets))
    if (task$target == "maximal") {
      kept <- per_set(counted >= task$min_count & !inside) == 0
      inside <- inside & rep(kept, tried[sets])
    }
    list(items = item[inside], sizes = per_set(inside)[kept], count = count[sets][kept])
  }, batches$first, batches$last)
}
