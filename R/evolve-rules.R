# The task of evolving rules. Each class has a group of trees, which tell it from all the others. A
# tree is an "or" of rules, each an "and" of conditions, and no change breaks that form.

most_rule_classes <- 40 # R's parser takes 50 calls one inside another

# What a row of each class counts for. By default a class counts as the square root of its size.
rule_class_weights <- function(class.weights, y, weights) {
  totals <- as.vector(tapply(weights, y, sum, default = 0))
  if (is.null(class.weights)) 1 / sqrt(totals) else class_factors(class.weights, levels(y), totals)
}

# The problem's columns, where those of an ordered factor mark its level or a higher one. Their
# descriptions get the levels that they `mark`, and their `own` code.
rule_columns <- function(problem) {
  x <- problem$x
  columns <- problem$columns
  for (j in rev(seq_along(columns))) {
    column <- columns[[j]]
    column$own <- column_symbol(j)
    column$marks <- column[["level"]]
    if (isTRUE(column$is_ordered) && column$level < length(column$levels)) {
      x[, j] <- x[, j] + x[, j + 1]
      column$own <- call("+", column$own, columns[[j + 1]]$own)
      column$marks <- c(column$level, columns[[j + 1]]$marks)
    }
    columns[[j]] <- column
  }
  list(x = x, columns = columns)
}

# A mistake's cost for each row and class. A rule that fires wrongly is often overruled by one of
# the true class, the more so among many classes, while a row that is missed is lost.
mistake_costs <- function(class, weights, classes) {
  is_own <- outer(class, seq_len(classes), "==")
  weights * ifelse(is_own, 1, max(2 / classes, 0.5))
}

rule_shapes <- list("test", "test", c("test", "test", "&"), c("test", "test", "&", "test", "&"))

# A new rule holds for a random row of its class, with some room to spare.
rule_sprouter <- function(ranks, class, columns, max_size) {
  shapes <- rule_shapes[lengths(rule_shapes) <= max_size]
  by_class <- order(class)
  counts <- tabulate(class)
  function(group) {
    forest <- random_shapes(shapes, list(test = node_kind(c(">=", "<="))), group)
    row <- by_class[(cumsum(counts) - counts + 1L)[group] + draw_below(counts[group])]
    column <- draw_from(columns, length(forest$kind))
    number <- ranks[cbind(rep(row, forest$size), column)]
    is_lower <- forest$kind == node_kind(">=")
    spare <- (number - !is_lower) * runif(length(number))^2
    c(forest, list(column = column, number = number - spare))
  }
}

rule_changes <- c(shift = 0.25, narrow = 0.25, add_rule = 0.2, replace = 0.2, prune = 0.1)

breed_rules <- function(pool, parent, donor, sprouts, max_size) {
  count <- length(parent)
  change <- draw_from(names(rule_changes), count, rule_changes)
  roots <- tree_roots(pool)
  is_in_rule <- pool$kind != node_kind("|")
  other <- ifelse(runif(count) < 0.5, random_nodes(pool, donor, is_in_rule), roots[sprouts])
  leaf <- random_nodes(pool, parent, pool$span == 1)
  plan <- new_plan(parent, random_nodes(pool, parent, is_in_rule))
  plan <- amend_plan(plan, change == "shift", at = leaf, a = leaf)
  plan <- amend_plan(plan, change == "narrow", b = other, kind = node_kind("&"))
  plan <- amend_plan(plan, change == "replace", a = other)
  plan <- amend_plan(plan, change == "add_rule",
    at = roots[parent], a = roots[parent], b = other, kind = node_kind("|")
  )
  grafted <- graft_trees(pool, prune_plan(plan, pool, change == "prune", max_size))
  children <- grafted$children
  shifted <- grafted$places$root[change == "shift"]
  steps <- rnorm(length(shifted)) * 10^runif(length(shifted), -2.5, -0.5)
  children$number[shifted] <- children$number[shifted] + steps
  children
}

condition_count <- function(nodes) (nodes + 1L) %/% 2L

# Thresholds are searched among ranks, from 0 to 1, so that no scale or stray value matters.
rule_task <- function(problem, max_size) {
  x <- problem$x[problem$training, , drop = FALSE]
  class <- problem$class[problem$training]
  classes <- length(problem$labels)
  ranks <- matrix(apply(x, 2, rank), nrow(x)) / (nrow(x) + 1)
  # With weights that differ a little, only rules that make the same mistakes have the same loss.
  weights <- proportions(problem$weights[problem$training] * runif(nrow(x), 0.995, 1.005))
  costs <- mistake_costs(class, weights, classes)
  data <- forest_data(ranks, outer(class, seq_len(classes), "==") + 0, costs, problem$precision)
  varying <- which(apply(x, 2, function(values) any(values != values[1])))
  rules_of <- function(forest, i) tree_rules(take_trees(forest, i), x, ranks)
  list(
    groups = classes, has_weights = FALSE, digits = 12, exact = 0, rules_of = rules_of,
    sprout = rule_sprouter(ranks, class, if (length(varying)) varying else 1L, max_size),
    breed = function(...) breed_rules(..., max_size),
    judge = function(forest) run_forest(forest, data, forest$group),
    leaders = function(forest) match(seq_len(classes), forest$group),
    describe = function(leaders, with_code) {
      standing <- list(loss = mean(leaders$loss), size = sum(condition_count(leaders$size)))
      if (with_code) {
        sets <- lapply(seq_len(classes), function(i) rules_of(leaders, i))
        codes <- lapply(sets, rule_set_code, problem$columns, users_rule_code)
        standing$best <- as.expression(setNames(codes, problem$labels))
      }
      standing
    }
  )
}

# The one tree of `forest` as a set: a list of rules, which each have the `column`, `is_above` and
# `threshold` of their conditions. No row of `x` is on a threshold. Conditions that all its rows
# meet are left out, and so are rules with a condition that none meets.
tree_rules <- function(forest, x, ranks) {
  stack <- list()
  for (i in seq_along(forest$kind)) {
    name <- names(node_arities)[forest$kind[i]]
    depth <- length(stack) + 1 - node_arities[[name]]
    value <- switch(name,
      "|" = c(stack[[depth]], stack[[depth + 1]]),
      "&" = list(c(stack[[depth]][[1]], stack[[depth + 1]][[1]])),
      list(i)
    )
    stack <- c(stack[seq_len(depth - 1)], list(value))
  }
  rules <- lapply(stack[[1]], function(nodes) {
    is_above <- forest$kind[nodes] == node_kind(">=")
    threshold <- unlist(Map(function(j, rank, is_above) {
      is_high <- if (is_above) ranks[, j] >= rank else ranks[, j] > rank
      threshold_between(max(x[!is_high, j], -Inf), min(x[is_high, j], Inf))
    }, forest$column[nodes], forest$number[nodes], is_above))
    rule <- list(column = forest$column[nodes], is_above = is_above, threshold = threshold)
    never <- ifelse(is_above, Inf, -Inf)
    if (!any(threshold == never)) lapply(rule, `[`, is.finite(threshold))
  })
  Filter(Negate(is.null), rules)
}

# A number of few digits near the middle of a gap.
threshold_between <- function(low, high) {
  if (!is.finite(low) || !is.finite(high)) {
    return(if (is.finite(low)) high else low)
  }
  middle <- low / 2 + high / 2
  short <- as.numeric(sprintf("%.*e", 0:14, middle))
  c(short[abs(short - middle) < high / 4 - low / 4], if (middle < high) middle else low)[1]
}
