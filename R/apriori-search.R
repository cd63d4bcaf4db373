# The search for frequent itemsets, a level at a time. A level has the fields that
# src/methods/apriori.h describes: `parent`, `item`, `count`, `bound` and `subsets`. A tree is a
# list of levels with the first three. A node is a place in all its levels, one after another.

# Gives the `tree`, the parts of the `rules`, the frequent `pairs`, the `baskets` with any bitmaps
# that were made, and the `maxlen` that held. `budget` is told of all that is found.
search_itemsets <- function(baskets, task, budget, callback = NULL) {
  task$costs <- item_costs(task)
  task$progress <- progress_bar("Mining")
  found <- list(tree = list(), rules = list(), baskets = baskets, maxlen = task$maxlen)
  level <- single_items(baskets, task, budget)
  repeat {
    size <- length(found$tree) + 1
    if (size == 2) found$pairs <- level
    if (wants_closures(task)) level <- take_itemsets(level, level$count < level$bound)
    found$tree[[size]] <- level[c("parent", "item", "count")]
    if (length(level$item) == 0) break
    if (task$target == "rules" && size >= max(2, task$minlen)) {
      found$rules <- c(found$rules, level_rules(found, level, task, budget))
    }
    if (size <= found$maxlen && is_stopped_by(callback, found, budget)) found$maxlen <- size
    # Closures are looked for among the pairs.
    if (size >= max(found$maxlen, 2 * wants_closures(task))) break
    foresee_itemsets(found, task, budget)
    pairs <- if (size == 1 && prefers_direct_pairs(baskets, level)) {
      direct_pairs(baskets, level, task, budget)
    }
    if (is.null(pairs)) found$baskets <- with_bitmaps(found$baskets)
    level <- frequent_itemsets(pairs %||% next_level(found, level, task, budget), budget)
  }
  found
}

wants_closures <- function(task) task$target %in% c("closed", "maximal")

# An itemset can give a rule only if the costs of its items add up to at most 1: one item may be
# unfit for the left side, provided that it is fit for the right.
item_costs <- function(task) (!task$lhs) * (2L - task$rhs)

is_stopped_by <- function(callback, found, budget) {
  if (is.null(callback)) {
    return(FALSE)
  }
  size <- length(found$tree)
  itemsets <- itemset_table(found$baskets, found$tree, frequent_nodes(found$tree, size))
  isFALSE(callback(list(level = size, itemsets = itemsets, total = budget$totals[["itemsets"]])))
}

single_items <- function(baskets, task, budget) {
  item <- which(baskets$counts >= budget$min_count & task$costs <= 1)
  spend(budget, "itemsets", baskets$counts[item])
  item <- item[baskets$counts[item] >= budget$min_count]
  root <- rep(1L, length(item))
  list(
    parent = root, item = item, count = baskets$counts[item], bound = baskets$n * root,
    subsets = matrix(root, 1), cost = if (any(task$costs == 1)) task$costs[item]
  )
}

take_itemsets <- function(level, kept) {
  if (all(kept)) {
    return(level)
  }
  kept <- which(kept)
  lapply(level, function(field) if (is.matrix(field)) field[, kept, drop = FALSE] else field[kept])
}

frequent_itemsets <- function(level, budget) {
  if (min(level$count, Inf) >= budget$min_count) {
    return(level)
  }
  take_itemsets(level, level$count >= budget$min_count)
}

bind_itemsets <- function(parts) {
  if (length(parts) == 1) {
    return(parts[[1]])
  }
  join <- function(...) if (is.matrix(..1)) cbind(...) else c(...)
  do.call(Map, c(list(join), parts))
}

next_level <- function(found, level, task, budget) {
  size <- length(found$tree)
  above <- if (size > 1) length(found$tree[[size - 1]]$item) else 1
  ends <- c(0L, cumsum(tabulate(level$parent, above)))
  batches <- counting_batches(found$baskets, ends[level$parent + 1L] - seq_along(level$item), size)
  parts <- Map(function(first, last) {
    sets <- .Call(ffi_join_itemsets, list(
      level = level, ends = ends, first = first, last = last, min_count = budget$min_count,
      tree = found$tree, bits = found$baskets$bits, highest = length(found$baskets$names)
    ))
    if (!is.null(level$cost)) {
      sets$cost <- level$cost[sets$parent] + task$costs[sets$item]
      sets <- take_itemsets(sets, sets$cost <= 1)
    }
    if (anyNA(sets$count)) {
      unknown <- which(is.na(sets$count))
      sets$count[unknown] <- count_itemsets(
        found$baskets, found$tree, sets$parent[unknown], sets$item[unknown]
      )
      sets <- frequent_itemsets(sets, budget)
    }
    spend(budget, "itemsets", sets$count)
    # The number of levels is not known, so each takes a fifth of what is left of the bar.
    task$progress(1 - 0.8^(size - 1 + last / length(level$item)))
    sets
  }, batches$first, batches$last)
  if (length(parts)) bind_itemsets(parts) else take_itemsets(level, FALSE)
}

# Among many items, few of which are in any one basket, it is quicker to count the pairs within each
# basket than to intersect all pairs of bitmaps. The costs are rough nanoseconds.
prefers_direct_pairs <- function(baskets, level) {
  threads <- .Call(ffi_threads, list())
  entries <- sum(as.double(level$count))
  direct <- (baskets$pairings * (entries / baskets$entries)^2 + 4 * entries) / threads
  each_slab <- if (current_device() == "cpu") 8 / threads else 0.01
  direct < choose(length(level$item), 2) * (25 + each_slab * ceiling(baskets$n / slab_baskets))
}

# The second level, or NULL if it has to be counted in bitmaps after all.
direct_pairs <- function(baskets, level, task, budget) {
  costs <- replace(rep(2L, length(task$costs)), level$item, task$costs[level$item])
  pairs_in <- function(rows, min_count) {
    pairs <- .Call(ffi_frequent_pairs, c(rows, list(
      lowest = level$item[1], highest = length(costs), costs = costs, min_count = min_count,
      most = min(choose(length(level$item), 2), if (is.null(baskets$rows)) 2^23 else task$limit)
    )))
    if (!is.null(pairs)) {
      dim(pairs) <- c(3, length(pairs) / 3)
      list(lower = pairs[1, ], item = pairs[2, ], count = pairs[3, ])
    }
  }
  if (is.null(baskets$pieces)) {
    while (is.null(pairs <- pairs_in(baskets$rows, budget$min_count))) overspend(budget, "itemsets")
  } else {
    pairs <- pairs_of_pieces(baskets, level, budget$min_count, pairs_in)
  }
  if (is.null(pairs)) {
    return(NULL)
  }
  spend(budget, "itemsets", frequent_itemsets(pairs, budget)$count)
  pairs <- frequent_itemsets(pairs, budget)
  place <- replace(integer(length(costs)), level$item, seq_along(level$item))
  pairs <- lapply(pairs, `[`, order(pairs$lower, pairs$item))
  first <- place[pairs$lower]
  second <- place[pairs$item]
  list(
    parent = first, item = pairs$item, count = pairs$count, bound = level$count[first],
    subsets = rbind(second, first, deparse.level = 0),
    cost = if (!is.null(level$cost)) level$cost[first] + level$cost[second]
  )
}

# A frequent pair has that support in at least one piece (Savasere, Omiecinski and Navathe). This
# gives each such pair with its count in all, or NULL if they are too many to count in one sweep.
pairs_of_pieces <- function(baskets, level, min_count, pairs_in) {
  highest <- length(baskets$names)
  keys <- numeric()
  most <- min(2^23, spare_bytes(2^30) / 84)
  sweep_baskets(baskets, function(rows) {
    if (!is.null(keys)) {
      pairs <- pairs_in(rows, least_count(min_count / baskets$n, length(rows$starts) - 1))
      keys <<- if (!is.null(pairs)) union(keys, child_key(pairs$lower, pairs$item, highest))
      if (length(keys) > most) keys <<- NULL
    }
  })
  if (!is.null(keys)) {
    pairs <- keyed_children(sort(keys), highest)
    count <- count_itemsets(baskets, list(level), match(pairs$parent, level$item), pairs$item)
    list(lower = pairs$parent, item = pairs$item, count = count)
  }
}

# The rules of the last level, in a part for each place that their right side has in the itemset.
level_rules <- function(found, level, task, budget) {
  tree <- found$tree
  size <- length(tree)
  before <- node_offsets(tree)[size - 1]
  ancestor <- seq_along(level$item)
  parts <- list()
  for (place in size:1) {
    item <- tree[[place]]$item[ancestor]
    ancestor <- tree[[place]]$parent[ancestor]
    lhs <- level$subsets[place, ]
    confidence <- level$count / tree[[size - 1]]$count[lhs]
    kept <- which(confidence >= task$confidence * (1 - 1e-13))
    item <- item[kept]
    lift <- confidence[kept] * found$baskets$n / found$baskets$counts[item]
    allowed <- task$rhs[item] & lift >= task$lift * (1 - 1e-13)
    if (!is.null(level$cost)) allowed <- allowed & level$cost[kept] == task$costs[item]
    kept <- kept[allowed]
    spend(budget, "rules", level$count[kept])
    parts[[place]] <- list(
      lhs = before + lhs[kept], rhs = item[allowed], count = level$count[kept],
      confidence = confidence[kept], lift = lift[allowed]
    )
  }
  parts
}
