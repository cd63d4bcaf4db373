# A population of trees, and what changes all of them at once.
#
# A forest has its trees end to end, in postfix order: each node's `kind`, `column` and `number`
# (see inst/maths/evolve.h). Its other fields, such as `size` and `group`, have a value for each
# tree. A subtree goes by the place of its root.

node_arities <- c(
  one = 0L, column = 0L, "+" = 2L, "*" = 2L, "/" = 2L, square = 1L, sqrt = 1L, log = 1L, exp = 1L,
  sin = 1L, cos = 1L, tanh = 1L, abs = 1L, ">=" = 0L, "<=" = 0L, "&" = 2L, "|" = 2L
)
node_fields <- c("kind", "column", "number")
most_tree_nodes <- 255

node_kind <- function(names) match(names, names(node_arities))

# Unlike sample(), it takes one number for itself.
draw_from <- function(values, count, prob = NULL) {
  values[sample.int(length(values), count, TRUE, prob)]
}

# A whole number from 0 to just under each of `limits`.
draw_below <- function(limits) as.integer(runif(length(limits)) * limits)

tree_roots <- function(forest) cumsum(forest$size)

take_trees <- function(forest, trees) {
  size <- forest$size[trees]
  nodes <- sequence(size, tree_roots(forest)[trees] - size + 1L)
  is_of_nodes <- names(forest) %in% node_fields
  c(lapply(forest[is_of_nodes], `[`, nodes), lapply(forest[!is_of_nodes], `[`, trees))
}

# With the fields of `a`.
join_forests <- function(a, b) Map(c, a, b[names(a)])

# The number of nodes in each subtree. One starts just after the latest node that left the stack one
# value lower than its root does.
subtree_spans <- function(kind) {
  count <- length(kind)
  place <- seq_len(count)
  keys <- cumsum(1 - unname(node_arities)[kind]) * (count + 1) + place
  sorted <- order(keys, method = "radix")
  before <- findInterval(keys[sorted] - (count + 1), keys[sorted])
  replace(place, sorted, sorted - c(0L, sorted)[before + 1L])
}

# Trees of the given `shapes`, which are vectors of the names of kinds or of `choices` among kinds.
random_shapes <- function(shapes, choices, group) {
  forest <- list(kind = unlist(shapes), size = lengths(shapes))
  forest <- take_trees(forest, draw_from(seq_along(shapes), length(group)))
  kind <- node_kind(forest$kind)
  for (name in names(choices)) {
    open <- which(forest$kind == name)
    kind[open] <- draw_from(choices[[name]], length(open))
  }
  list(kind = kind, size = forest$size, group = group)
}

# For each of `trees`, one of its nodes among those that are `allowed`, of which each has some.
random_nodes <- function(forest, trees, allowed = rep(TRUE, length(forest$kind))) {
  seen <- c(0L, cumsum(allowed)[tree_roots(forest)])
  which(allowed)[seen[trees] + 1L + draw_below(seen[trees + 1L] - seen[trees])]
}

# A plan makes a child of each tree in `parent`, by replacing its subtree `at` with the subtree `a`;
# or with the function `kind` of `a` and, if it takes two operands, of `b`. A 0 stands for none.
new_plan <- function(parent, at) {
  list(parent = parent, at = at, a = at, b = 0L * at, kind = 0L * at)
}

# `plan` with the values in `...`, which are for every child or are one for all, in `chosen` places.
amend_plan <- function(plan, chosen, ...) {
  changes <- list(...)
  for (name in names(changes)) {
    value <- changes[[name]]
    plan[[name]][chosen] <- if (length(value) == 1) value else value[chosen]
  }
  plan
}

# The `chosen` children, and those that would be too large, lose a node with one of its operands.
prune_plan <- function(plan, pool, chosen, max_size) {
  span <- c(0L, pool$span)
  grown <- span[plan$a + 1L] + span[plan$b + 1L] + (plan$kind > 0) - pool$span[plan$at]
  is_lone <- rep(pool$size == 1, pool$size)
  at <- random_nodes(pool, plan$parent, pool$span > 1 | is_lone)
  right <- at - !is_lone[at]
  keeps_left <- node_arities[pool$kind[at]] == 2 & runif(length(at)) < 0.5
  chosen <- chosen | pool$size[plan$parent] + grown > max_size
  amend_plan(plan, chosen, at = at, a = right - keeps_left * pool$span[right], b = 0L, kind = 0L)
}

# The children of a `plan`, and the `places` in them of `a`, of `b` and of the `root` of the graft.
# The `pool` is a forest with each node's `span`.
graft_trees <- function(pool, plan) {
  span <- c(0L, pool$span)
  end <- tree_roots(pool)[plan$parent]
  start <- end - pool$size[plan$parent] + 1L
  counts <- rbind(
    plan$at - pool$span[plan$at] + 1L - start, span[plan$a + 1L], span[plan$b + 1L],
    plan$kind > 0, end - plan$at
  )
  firsts <- rbind(start, plan$a - counts[2, ] + 1L, plan$b - counts[3, ] + 1L, 1L, plan$at + 1L)
  children <- lapply(pool[node_fields], `[`, sequence(counts, firsts))
  ends <- matrix(cumsum(counts), 5)
  children$kind[ends[4, plan$kind > 0]] <- plan$kind[plan$kind > 0]
  children[c("size", "group")] <- list(as.integer(colSums(counts)), pool$group[plan$parent])
  list(children = children, places = list(a = ends[2, ], b = ends[3, ], root = ends[4, ]))
}

# Up to `most` of the trees that `forest` gives when one node goes, with one of its operands if it
# has two. With `has_weights`, what stays takes on that node's weight.
pruned_trees <- function(forest, most, has_weights) {
  forest$span <- subtree_spans(forest$kind)
  arity <- node_arities[forest$kind]
  pairs <- which(arity == 2)
  at <- c(seq_along(arity), pairs)
  a <- c(seq_along(arity) - (arity > 0), pairs - 1L - forest$span[pairs - 1L])
  tree <- rep(seq_along(forest$size), forest$size)
  # A tree of one node stays as it is, so that there is always a result.
  chosen <- which(a != at | forest$size[tree[at]] == 1)
  chosen <- chosen[sample.int(length(chosen), min(most, length(chosen)))]
  plan <- new_plan(tree[at[chosen]], at[chosen])
  plan$a <- a[chosen]
  grafted <- graft_trees(forest, plan)
  if (has_weights) {
    grafted$children$number[grafted$places$a] <- forest$number[plan$a] * forest$number[plan$at]
  }
  grafted$children
}
