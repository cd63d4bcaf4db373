#' The items of itemsets
#'
#' [gpu_apriori()] writes a set of items as text such as `"{bread,milk}"`. The names are sorted, as
#' numbers where they are numbers, and otherwise by their characters' codes. A name that is empty,
#' or has a comma, a brace or a double quote, is quoted as in a CSV file. `split_itemsets()` gives
#' the names back.
#'
#' @param labels A character vector or factor: the column `items`, `lhs` or `rhs` of a result.
#' @return A list with a character vector for each label.
#' @seealso [gpu_apriori()]
#' @examples
#' sets <- gpu_apriori(list(c("salt, fine", "oil"), "oil"), target = "itemsets")
#' sets$items
#' split_itemsets(sets$items)
#' @export
split_itemsets <- function(labels) {
  if (is.factor(labels)) labels <- as.character(labels)
  if (!is.character(labels)) refuse(labels, "labels", "a character vector")
  labels <- enc2utf8(labels)
  name <- "(?:\"(?:[^\"]++|\"\")*+\"|[^\",{}]++)"
  pattern <- sprintf("^[{]%s(?:,%s)*+[}]\\z", name, name)
  bad <- which(!validUTF8(labels) | !grepl(pattern, labels, perl = TRUE, useBytes = TRUE))
  if (length(bad)) abort(describe_value(labels[bad[1]]), " is not a set such as \"{a,b}\".")
  inner <- substr(labels, 2, nchar(labels) - 1)
  sets <- strsplit(inner, ",", fixed = TRUE)
  quoted <- grep("\"", inner, fixed = TRUE)
  names <- regmatches(inner[quoted], gregexpr(name, inner[quoted], perl = TRUE))
  text <- gsub("\"\"", "\"", gsub("^\"|\"$", "", unlist(names)), fixed = TRUE)
  sets[quoted] <- split(text, rep(seq_along(names), lengths(names)))
  sets
}

# Labels for some `nodes` of a tree. The text is made when it is first read.
itemset_labels <- function(names, tree, nodes) {
  sorted <- order(suppressWarnings(as.numeric(names)), names, method = "radix")
  names <- names[sorted]
  odd <- grep("^$|[\",{}]", names)
  names[odd] <- paste0("\"", gsub("\"", "\"\"", names[odd], fixed = TRUE), "\"")
  tree <- lapply(tree, `[`, c("parent", "item"))
  .Call(ffi_itemset_labels, list(tree = tree, nodes = nodes, names = names, ranks = order(sorted)))
}

# The nodes before each level, and in all.
node_offsets <- function(tree) c(0L, cumsum(vapply(tree, function(level) length(level$item), 0L)))

# The `nodes` with at least `minlen` items and their `count`, by size and then by falling count.
frequent_nodes <- function(tree, minlen) {
  before <- node_offsets(tree)
  parts <- lapply(which(seq_along(tree) >= minlen), function(size) {
    sorted <- order(tree[[size]]$count, decreasing = TRUE, method = "radix")
    list(nodes = before[size] + sorted, count = tree[[size]]$count[sorted])
  })
  bind_itemsets(c(list(list(nodes = integer(), count = integer())), parts))
}

itemset_table <- function(baskets, tree, sets) {
  list2DF(list(
    items = itemset_labels(baskets$names, tree, sets$nodes), count = sets$count,
    support = sets$count / baskets$n
  ))
}

rule_table <- function(found) {
  none <- list(
    lhs = integer(), rhs = integer(), count = integer(), confidence = numeric(), lift = numeric()
  )
  rules <- bind_itemsets(c(list(none), found$rules))
  sorted <- order(rules$confidence, rules$count, decreasing = TRUE, method = "radix")
  rules <- lapply(rules, `[`, sorted)
  labels <- function(nodes) itemset_labels(found$baskets$names, found$tree, nodes)
  list2DF(list(
    lhs = labels(rules$lhs), rhs = labels(match(rules$rhs, found$tree[[1]]$item)),
    count = rules$count, support = rules$count / found$baskets$n, confidence = rules$confidence,
    lift = rules$lift
  ))
}

# The `tree` of some itemsets and their beginnings, and the `nodes` of those itemsets, 0 for an
# empty one. `items` has them one after another, each ascending, and none above `highest`.
itemset_tree <- function(items, sizes, highest) {
  starts <- cumsum(as.double(sizes)) - sizes
  nodes <- integer(length(sizes))
  alive <- seq_along(sizes)
  place <- rep(1L, length(sizes))
  tree <- list()
  before <- 0L
  for (size in seq_len(max(sizes, 0))) {
    going <- sizes[alive] >= size
    alive <- alive[going]
    key <- child_key(place[going], items[starts[alive] + size], highest)
    keys <- sort(unique(key), method = "radix")
    place <- match(key, keys)
    nodes[alive] <- before + place
    before <- before + length(keys)
    tree[[size]] <- keyed_children(keys, highest)
  }
  list(tree = tree, nodes = nodes)
}

# A number for each itemset of a level, in the level's order.
child_key <- function(parent, item, highest) (parent - 1) * highest + item - 1

keyed_children <- function(keys, highest) {
  list(parent = as.integer(keys %/% highest) + 1L, item = as.integer(keys %% highest) + 1L)
}
