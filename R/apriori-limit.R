# Keeps a search within its limit, and finds a support that would.

search_within_limit <- function(baskets, task, callback) {
  min_count <- least_count(task$support, baskets$n)
  refuse <- function(what) refuse_support(baskets, task, min_count, what)
  search_itemsets(baskets, task, new_budget(min_count, task$limit, refuse), callback)
}

# Counts the itemsets and the rules that are found. Past `most` of either, it calls `refuse`.
# Without one, it raises `min_count` until they fit again, as in mining for the top k.
new_budget <- function(min_count, most, refuse = NULL) {
  list2env(list(
    min_count = min_count, most = most, refuse = refuse, totals = c(itemsets = 0, rules = 0),
    kept = list()
  ))
}

spend <- function(budget, what, counts) {
  budget$totals[[what]] <- budget$totals[[what]] + length(counts)
  if (!is.null(budget$refuse)) {
    return(if (budget$totals[[what]] > budget$most) budget$refuse(what))
  }
  counts <- c(budget$kept[[what]], counts)
  excess <- length(counts) - budget$most
  if (excess > 0) {
    budget$min_count <- max(budget$min_count, sort(counts, partial = excess)[excess] + 1)
  }
  budget$kept[[what]] <- counts[counts >= budget$min_count]
}

# For more than `most` whose counts are not known.
overspend <- function(budget, what) {
  if (!is.null(budget$refuse)) budget$refuse(what)
  budget$min_count <- budget$min_count + ceiling(budget$min_count / 4)
}

# Refuses an explosion before it comes. Each sibling lacks some of its parent's baskets. If several
# together lack so few that the rest reach the support, every union of them is frequent.
foresee_itemsets <- function(found, task, budget) {
  size <- length(found$tree)
  level <- found$tree[[size]]
  is_plain <- !wants_closures(task) && all(task$costs != 1)
  is_worth_it <- length(level$item) < 3e4 || length(level$item) > budget$most / 30
  if (is.null(budget$refuse) || !is_plain || !is_worth_it) {
    return(invisible())
  }
  whole <- if (size > 1) found$tree[[size - 1]]$count[level$parent] else found$baskets$n
  lacking <- as.double(whole - level$count)[order(level$parent, -level$count)]
  together <- cumsum(lacking)
  together <- together - (together - lacking)[match(level$parent, level$parent)]
  families <- tabulate(tabulate(level$parent[whole - together >= budget$min_count]))
  joined <- seq_len(min(found$maxlen - size + 1, 40))[-1]
  siblings <- which(families > 0)
  coming <- sum(families[siblings] * outer(siblings, joined, choose))
  if (budget$totals[["itemsets"]] + coming > budget$most) budget$refuse("itemsets")
}

# The search for a support is kept small, so that the refusal is quick.
refuse_support <- function(baskets, task, min_count, what) {
  budget <- new_budget(min_count, min(task$limit, 2.5e5))
  search_itemsets(baskets, task, budget)
  support <- max(budget$min_count, min_count + 1) / baskets$n
  unit <- 10^(floor(log10(support)) - 2)
  enough <- format(ceiling(support / unit * (1 - 1e-14)) * unit, digits = 3, scientific = FALSE)
  abort(
    "A `support` of ", format(task$support), " gives more than the `limit` of ",
    count_of(task$limit, c(itemsets = "frequent itemset", rules = "rule")[[what]]), ". ",
    if (support > 1) "No support would do" else paste("A support of", enough, "would do"),
    if (support <= 1) paste(", with at most", format(budget$most, big.mark = ",", scientific = 9)),
    ". You can also raise `limit` or lower `maxlen`",
    if (!wants_closures(task)) ", or ask for closed itemsets", "."
  )
}
