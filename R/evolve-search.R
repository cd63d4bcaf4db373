# The search of genetic programming, for expressions and rules alike. The population is in groups,
# which each keep their own front of size against loss: one for each class, or islands that exchange
# a few subtrees. A task has:
#   groups     their number
#   sprout     a function that gives a small random tree for each of some groups
#   breed      a function of a pool, its parents, donors and sprouts, that gives a child of each
#   judge      a function that gives a forest its `loss`, and may tune it
#   has_weights  are the nodes' numbers weights?
#   digits     losses that agree to so many digits mark copies of one tree
#   exact      a loss that cannot be bettered
#   leaders    a function that gives the places of the best trees, one for each target
#   describe   a function that gives their `loss`, `size` and, if asked, R code

tree_padding <- 128

# The data of the interpreter, on the device. Rows of no weight fill the last tile.
forest_data <- function(x, targets, weights, precision, ranges = matrix(0, 2, ncol(x))) {
  count <- nrow(x)
  rows <- c(seq_len(count), rep(1L, -count %% tree_padding))
  padded <- function(values) unname(as.matrix(values))[rows, , drop = FALSE]
  parts <- list(
    x = padded(x), targets = padded(targets), ranges = ranges,
    weights = padded(weights) * (seq_along(rows) <= count)
  )
  c(lapply(parts, gpu_array, precision), list(precision = precision, rows = length(rows)))
}

# `forest` with each tree's `loss`, which is infinite if it is unfit. With `steps`, expressions are
# first tuned on a random stretch of up to `tuning_rows` rows, and get an `offset` and a `spread`.
run_forest <- function(forest, data, target = 1L, steps = NULL, tuning_rows = Inf, tolerance = 0) {
  rows <- if (is.null(steps)) 0 else min(tuning_rows, data$rows)
  result <- .Call(ffi_run_forest, c(forest[c(node_fields, "size")], data, list(
    target = rep_len(target, length(forest$size)), steps = steps %||% 0, tolerance = tolerance,
    tuning_rows = rows,
    skipped_rows = tree_padding * draw_below((data$rows - rows) / tree_padding + 1)
  )))
  result$loss[!is.finite(result$loss)] <- Inf
  utils::modifyList(forest, Filter(length, result))
}

# For trees in order of group and loss, how many earlier ones of the group are no larger.
count_dominators <- function(size, group) {
  count <- length(size)
  running <- c(0L, cumsum(rep(seq_len(max(size)), each = count) >= size))
  column <- (size - 1) * count
  running[column + seq_len(count)] - running[column + match(group, group)]
}

# Up to `room` trees of each group, from the fittest down: Fonseca and Fleming's Pareto ranking. Of
# copies the smallest stays, or else the first.
surviving_trees <- function(forest, room, task) {
  loss <- signif(pmax(forest$loss, task$exact), task$digits)
  sorted <- order(forest$group, loss, forest$size, forest$loss, method = "radix")
  is_new <- function(values) c(TRUE, values[-1] != values[-length(values)])
  starts_group <- is_new(forest$group[sorted])
  sorted <- sorted[starts_group | is_new(loss[sorted]) & is.finite(loss[sorted])]
  group <- forest$group[sorted]
  sorted <- sorted[order(group, count_dominators(forest$size[sorted], group), method = "radix")]
  take_trees(forest, sorted[seq_along(sorted) - match(group, group) < room])
}

# The places, by size, of those of `trees` whose loss is below that of all smaller ones.
front_trees <- function(forest, trees = seq_along(forest$size), exact = 0) {
  trees <- trees[order(forest$size[trees], forest$loss[trees])]
  loss <- pmax(forest$loss[trees], exact)
  trees[loss < c(Inf, cummin(loss)[-length(loss)])]
}

# A tree of each of `groups`, as a tournament of three would choose among trees in order.
chosen_parents <- function(forest, groups) {
  counts <- tabulate(forest$group)
  first <- cumsum(counts) - counts + 1L
  first[groups] + as.integer(counts[groups] * (1 - runif(length(groups))^(1 / 3)))
}

migration_rate <- 0.02

offspring_of <- function(forest, group, task) {
  migrates <- runif(length(group)) < migration_rate
  donor_group <- replace(group, migrates, draw_from(seq_len(task$groups), sum(migrates)))
  pool <- join_forests(forest[c(node_fields, "size", "group")], task$sprout(group))
  pool$span <- subtree_spans(pool$kind)
  sprouts <- length(forest$size) + seq_along(group)
  task$breed(pool, chosen_parents(forest, group), chosen_parents(forest, donor_group), sprouts)
}

# Random changes seldom find the one part of a good tree that does nothing, so every so many
# generations, and at the end, each tree on a front is also tried without each of its parts.
generations_between_prunings <- 10

pruned_forest <- function(forest, room, task) {
  fronts <- lapply(split(seq_along(forest$size), forest$group), front_trees, forest = forest)
  fronts <- take_trees(forest, unlist(fronts))
  if (length(fronts$size) == 0) {
    return(forest)
  }
  children <- pruned_trees(fronts, 3 * room * task$groups, task$has_weights)
  surviving_trees(join_forests(task$judge(children), forest), room, task)
}

# After an exact fit, the search goes on until so many generations have found no smaller one.
generations_after_exact <- 15

# The last `forest`, and the `history` of its leaders.
evolve_forest <- function(task, population, generations, callback) {
  room <- ceiling(population / task$groups)
  group <- rep(seq_len(task$groups), each = room)
  forest <- surviving_trees(task$judge(task$sprout(group)), room, task)
  loss <- size <- numeric()
  settled <- 0
  progress <- progress_bar("Evolving")
  for (generation in seq_len(generations)) {
    children <- task$judge(offspring_of(forest, group, task))
    forest <- surviving_trees(join_forests(children, forest), room, task)
    if (settled > 0 || generation %% generations_between_prunings == 0) {
      forest <- pruned_forest(forest, room, task)
    }
    leaders <- take_trees(forest, task$leaders(forest))
    standing <- task$describe(leaders, with_code = !is.null(callback))
    is_same <- all(leaders$loss <= task$exact) && isTRUE(standing$size == size[generation - 1])
    settled <- if (is_same) settled + 1 else 0
    loss[generation] <- standing$loss
    size[generation] <- standing$size
    progress(generation / generations)
    if (!is.null(callback) && isFALSE(callback(c(list(generation = generation), standing)))) break
    if (settled >= generations_after_exact) break
  }
  for (round in 1:3) forest <- pruned_forest(forest, room, task)
  list(forest = forest, history = data.frame(generation = seq_along(loss), loss, size))
}
