# From the classes' fronts of rule sets to decision lists, in which the first set that fires
# decides. A `part` of the data has `x`, `class` and `weights`.

condition_holds <- function(rule, i, x) {
  (x[, rule$column[i]] > rule$threshold[i]) == rule$is_above[i]
}

rule_fires <- function(rule, x, conditions = seq_along(rule$column)) {
  Reduce(`&`, lapply(conditions, condition_holds, rule = rule, x = x), rep(TRUE, nrow(x)))
}

set_fires <- function(set, x) Reduce(`|`, lapply(set, rule_fires, x), rep(FALSE, nrow(x)))

set_size <- function(set) sum(vapply(set, function(rule) length(rule$column), 0L))

# The threshold above which `values` have the most `gain`, in the widest gap of those that do.
best_threshold <- function(values, gain, otherwise) {
  sorted <- order(values, method = "radix")
  values <- values[sorted]
  gaps <- which(diff(values) > 0)
  below <- cumsum(gain[sorted])[gaps]
  slack <- 1e-10 * sum(abs(gain))
  if (length(gaps) == 0 || min(below) > sum(gain[sorted][values <= otherwise]) + slack) {
    return(otherwise)
  }
  gaps <- gaps[below <= min(below) + slack]
  gap <- gaps[which.max(values[gaps + 1] - values[gaps])]
  threshold_between(values[gap], values[gap + 1])
}

# Moves each threshold in turn to its best place for the rows that it decides. `gain` is what a row
# is worth if the set fires.
tune_rule_set <- function(set, x, gain) {
  fires <- lapply(set, rule_fires, x)
  for (r in seq_along(set)) {
    rule <- set[[r]]
    is_open <- !Reduce(`|`, fires[-r], FALSE)
    for (i in seq_along(rule$column)) {
      rows <- which(is_open & rule_fires(rule, x, seq_along(rule$column)[-i]))
      signed <- if (rule$is_above[i]) gain[rows] else -gain[rows]
      rule$threshold[i] <- best_threshold(x[rows, rule$column[i]], signed, rule$threshold[i])
    }
    set[[r]] <- rule
    fires[[r]] <- rule_fires(rule, x)
  }
  set
}

# A `set` for `class` that is tuned on `part`, with the rows where it `fires` and its `precision`.
tuned_set <- function(set, class, part) {
  is_own <- part$class == class
  set <- tune_rule_set(set, part$x, part$costs[, class] * (2 * is_own - 1))
  fires <- set_fires(set, part$x)
  # One row's doubt puts a set that has seen little after one that has seen much.
  doubt <- mean(part$weights)
  precision <- sum(part$weights[fires & is_own]) / (sum(part$weights[fires]) + doubt)
  list(set = set, class = class, fires = fires, precision = precision)
}

# The `sets` of tuned_set(), the most precise first, and the class that rows get `otherwise`. A last
# set that only says the same is left out.
decision_list <- function(sets, part) {
  sets <- sets[order(-vapply(sets, `[[`, 0, "precision"))]
  sets <- Filter(function(set) any(set$fires), sets)
  is_left <- !Reduce(`|`, lapply(sets, `[[`, "fires"), rep(FALSE, length(part$class)))
  if (!any(is_left) && length(sets) > 0) {
    otherwise <- sets[[length(sets)]]$class
  } else {
    totals <- rowsum(part$weights[is_left], part$class[is_left])
    otherwise <- as.integer(rownames(totals))[which.max(totals)]
  }
  if (length(sets) > 0 && sets[[length(sets)]]$class == otherwise) sets <- sets[-length(sets)]
  list(sets = lapply(sets, `[`, c("set", "class")), otherwise = otherwise)
}

list_loss <- function(decisions, part) {
  class <- rep(decisions$otherwise, nrow(part$x))
  for (step in rev(decisions$sets)) class[set_fires(step$set, part$x)] <- step$class
  sum(part$weights[class != part$class])
}

list_size <- function(decisions) sum(vapply(decisions$sets, function(step) set_size(step$set), 0L))

# For each price of a condition, a row with the tree that each class would buy, or 0 for none.
trees_by_price <- function(forest, part) {
  prices <- c(0, 0.5^seq(20, 0, by = -0.5))
  unique(vapply(seq_len(ncol(part$costs)), function(class) {
    trees <- front_trees(forest, which(forest$group == class))
    loss <- c(sum(part$costs[part$class == class, class]), forest$loss[trees])
    size <- c(0, condition_count(forest$size[trees]))
    c(0L, trees)[max.col(-outer(prices, size) - rep(loss, each = length(prices)), "first")]
  }, integer(length(prices))))
}

rule_part <- function(problem, rows) {
  part <- list(
    x = problem$x[rows, , drop = FALSE], class = problem$class[rows],
    weights = proportions(problem$weights[rows])
  )
  c(part, list(costs = mistake_costs(part$class, part$weights, length(problem$labels))))
}

# As evolve_expression(), with the `users_code` of each model, and the `rules` of the chosen one.
evolve_rules <- function(problem, max_size, search) {
  max_size <- check_count(max_size %||% 12, max = 128, arg = "max_size")
  problem[c("x", "columns")] <- rule_columns(problem)
  task <- rule_task(problem, 2 * max_size - 1)
  run <- search(task)
  forest <- run$forest

  training <- rule_part(problem, problem$training)
  bought <- rbind(0L, trees_by_price(forest, training))
  trees <- setdiff(bought, 0)
  sets <- list()
  sets[trees] <- lapply(trees, function(i) {
    tuned_set(task$rules_of(forest, i), forest$group[i], training)
  })
  lists <- lapply(seq_len(nrow(bought)), function(i) decision_list(sets[bought[i, ]], training))
  loss <- vapply(lists, list_loss, 0, training)
  kept <- front_trees(list(size = vapply(lists, list_size, 0L), loss = loss))
  judged <- vapply(lists[kept], list_loss, 0, rule_part(problem, problem$judging))
  chosen <- which.min(round(judged, 12))

  all <- rule_part(problem, c(problem$training, problem$held_out))
  # A class that the chosen list does without still shows the set that it would buy next.
  cheaper <- if (kept[chosen] == 1) bought else bought[seq_len(kept[chosen]), , drop = FALSE]
  shown <- setdiff(apply(cheaper, 2, function(trees) c(rev(trees[trees > 0]), 0)[1]), 0)
  trees <- setdiff(c(bought[kept, ], shown), 0)
  sets[trees] <- lapply(sets[trees], function(tuned) tuned_set(tuned$set, tuned$class, all))
  # The sets keep their order, so that each list is the one that was judged.
  final <- Map(function(decisions, i) {
    decisions$sets <- lapply(decisions$sets, function(step) sets[[bought[i, step$class]]])
    decisions
  }, lists[kept], kept)
  code_of <- function(how) lapply(final, list_code, problem, how)
  list(
    history = run$history, size = vapply(final, list_size, 0L), loss = loss[kept],
    code = code_of(own_rule_code), users_code = code_of(users_rule_code),
    judged = judged, chosen = chosen,
    rules = evolved_rule_table(sets[shown], problem, all)
  )
}

# A row for each rule of some tuned sets, with its share of its class and its share of hits.
evolved_rule_table <- function(sets, problem, part) {
  rules <- unlist(lapply(sets, `[[`, "set"), recursive = FALSE)
  class <- unlist(lapply(sets, function(tuned) rep(tuned$class, length(tuned$set))))
  weights <- problem$copies[c(problem$training, problem$held_out)]
  shares <- vapply(seq_along(rules), function(i) {
    fires <- rule_fires(rules[[i]], part$x)
    is_own <- part$class == class[i]
    sum(weights[fires & is_own]) / c(sum(weights[is_own]), sum(weights[fires]))
  }, numeric(2))
  data.frame(
    class = factor(problem$labels[class], problem$labels),
    rule = vapply(rules, function(rule) code_text(users_rule_code(rule, problem$columns)), ""),
    coverage = shares[1, ], confidence = shares[2, ]
  )
}

joined_code <- function(codes, operator, none) {
  if (length(codes) == 0) none else Reduce(function(a, b) call(operator, a, b), codes)
}

comparison_code <- function(code, is_above, threshold) {
  call(if (is_above) ">" else "<=", code, signed_code(threshold))
}

own_rule_code <- function(rule, columns) {
  codes <- lapply(columns[rule$column], `[[`, "own")
  joined_code(Map(comparison_code, codes, rule$is_above, rule$threshold), "&", TRUE)
}

# All conditions on one factor become one test of its levels.
users_rule_code <- function(rule, columns) {
  columns <- columns[rule$column]
  subjects <- vapply(columns, function(column) code_text(column$variable %||% column$code), "")
  codes <- lapply(split(seq_along(columns), match(subjects, subjects)), function(conditions) {
    column <- columns[[conditions[1]]]
    is_above <- rule$is_above[conditions]
    if (!is.null(column$variable)) {
      allowed <- Map(function(column, is_above) {
        seq_along(column$levels) %in% column$marks == is_above
      }, columns[conditions], is_above)
      chosen <- which(Reduce(`&`, allowed))
      return(list(level_test(column$variable, column$levels, chosen)))
    }
    code <- bracketed_code(column$code)
    if (isTRUE(column$is_flag)) {
      return(lapply(is_above, function(is_true) if (is_true) code else call("!", code)))
    }
    Map(comparison_code, list(code), is_above, rule$threshold[conditions])
  })
  joined_code(unlist(unname(codes), recursive = FALSE), "&", TRUE)
}

rule_set_code <- function(set, columns, how) {
  codes <- lapply(set, how, columns)
  is_and <- function(code) length(codes) > 1 && is_call_to(code, "&")
  joined_code(lapply(codes, function(code) if (is_and(code)) call("(", code) else code), "|", FALSE)
}

list_code <- function(decisions, problem, how) {
  code <- problem$labels[decisions$otherwise]
  for (step in rev(decisions$sets)) {
    test <- rule_set_code(step$set, problem$columns, how)
    code <- call("ifelse", test, problem$labels[step$class], code)
  }
  code
}
