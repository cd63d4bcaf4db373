# Symbolic regression: the task of evolving an expression, and the front that comes of it.

usual_tree_functions <- c("+", "-", "*", "/", "square", "sqrt", "log", "exp")

# The kinds of nodes for `functions`. Weights have signs, so a difference is a sum.
check_tree_functions <- function(functions) {
  known <- c(usual_tree_functions, "sin", "cos", "tanh", "abs")
  functions <- functions %||% usual_tree_functions
  if (!is.character(functions) || length(functions) == 0 || !all(functions %in% known)) {
    unknown <- if (is.character(functions)) utils::head(setdiff(functions, known), 1)
    wanted <- paste("some of", toString(dQuote(known, FALSE)))
    refuse(if (length(unknown)) unknown else functions, "functions", wanted)
  }
  sort(unique(node_kind(sub("-", "+", functions, fixed = TRUE))))
}

# The search sees `(x - origin) / unit`. Products and logarithms mean most from 0, so the origin
# moves only where a column's spread would be lost in its size, as with dates.
column_frame <- function(values) {
  ends <- range(values)
  width <- ends[2] - ends[1]
  origin <- 0
  if (width > 0 && min(abs(ends)) > 50 * width) {
    step <- 10^floor(log10(width))
    origin <- signif(step * floor(ends[1] / step), 15)
  }
  sizes <- abs(values[values != origin] - origin)
  unit <- if (length(sizes)) low_median(sizes) else 1
  ends <- (ends - origin) / unit
  # New rows may lie a little outside the range, but a column is trusted to keep its sign.
  wider <- ends + c(-1, 1) * (ends[2] - ends[1]) / 10
  if (ends[1] >= 0) wider[1] <- max(wider[1], ends[1] / 2)
  if (ends[2] <= 0) wider[2] <- min(wider[2], ends[2] / 2)
  c(origin = origin, unit = unit, low = wider[1], high = wider[2])
}

# How the search sees the data. Each field but `center` and `scale`, of `y`, is for each column.
expression_scaling <- function(x, y) {
  frames <- vapply(seq_len(ncol(x)), function(j) column_frame(x[, j]), numeric(4))
  scaling <- c(
    list(origin = frames[1, ], unit = frames[2, ], ranges = frames[3:4, , drop = FALSE]),
    list(largest_integer = ifelse(colSums(x != round(x)) == 0, apply(abs(x), 2, max), NA)),
    column_scaling(survey_columns(y))[c("center", "scale")]
  )
  if (!all(abs(log10(c(scaling$unit, scaling$scale))) < 100)) {
    abort("The sizes of `x` and `y` must lie between 1e-100 and 1e100. Change their units.")
  }
  scaling
}

expression_data <- function(problem, rows) {
  scaling <- problem$scaling
  x <- t((t(problem$x[rows, , drop = FALSE]) - scaling$origin) / scaling$unit)
  y <- (problem$y[rows] - scaling$center) / scaling$scale
  data <- forest_data(x, y, proportions(problem$weights[rows]), problem$precision, scaling$ranges)
  c(data, list(spread_cost = min(0.04, 16 / length(y)) / max(diff(range(y)), 1)))
}

# An expression whose interval is far wider than the response has terms that cancel, or a spike
# where there are no rows, and is apt to fail on new ones. So its loss is multiplied by a penalty,
# which fades as rows are added and leaves an exact fit exact.
tune_expressions <- function(forest, data, steps, tuning_rows, tolerance) {
  forest <- run_forest(forest, data, 1L, steps, tuning_rows, tolerance)
  forest$loss <- forest$loss * (1 + data$spread_cost * forest$spread)
  forest
}

# Each tree tuned for as long as does it most good.
polish_expressions <- function(forest, data) {
  tuned <- lapply(c(0, 4, 40), tune_expressions, forest = forest, data = data, 16384, 1e-8)
  best <- max.col(-do.call(cbind, lapply(tuned, `[[`, "loss")), "last")
  take_trees(Reduce(join_forests, tuned), (best - 1) * length(best) + seq_along(best))
}

sprout_shapes <- strsplit(split = " ", c(
  "column", "column", "column", "one", "column unary", "column column binary",
  "column column binary", "column one +", "column column binary column binary",
  "column unary one +", "column column binary unary", "column one + unary", "one column one + /",
  "column unary unary", "one column unary one + /", "one column unary unary one + /"
))

# Tuning seldom carries a rate or a frequency far, or across zero, so they start at random.
takes_rate <- function(kind) kind %in% node_kind(c("exp", "sin", "cos", "tanh"))

expression_sprouter <- function(kinds, columns, max_size) {
  arities <- node_arities[kinds]
  choices <- Filter(length, list(unary = kinds[arities == 1], binary = kinds[arities == 2]))
  words <- c("one", "column", names(arities), names(choices))
  shapes <- Filter(function(x) all(x %in% words) && length(x) <= max_size, sprout_shapes)
  function(group) {
    forest <- random_shapes(shapes, choices, group)
    count <- length(forest$kind)
    # Columns are about 1, so a constant of this size shifts one by about its own size.
    number <- ifelse(forest$kind == node_kind("one"), rnorm(count, 0.5), 1)
    rates <- which(takes_rate(forest$kind)) - 1L
    number[rates] <- rnorm(length(rates), sd = 1.5)
    c(forest, list(column = draw_from(columns, count), number = number))
  }
}

# How often each change is made.
expression_changes <- c(
  replace = 0.25, add_term = 0.2, combine = 0.27, apply = 0.08, swap_leaf = 0.08, prune = 0.08,
  shake = 0.04
)

plan_expressions <- function(pool, parent, donor, sprouts, kinds, change) {
  count <- length(parent)
  roots <- tree_roots(pool)
  arities <- node_arities[kinds]
  at <- random_nodes(pool, parent)
  other <- ifelse(runif(count) < 0.5, random_nodes(pool, donor), roots[sprouts])
  plan <- amend_plan(new_plan(parent, at), change == "replace", a = other)
  is_leaf <- pool$span == 1
  plan <- amend_plan(plan, change == "swap_leaf",
    at = random_nodes(pool, parent, is_leaf), a = random_nodes(pool, sprouts, is_leaf)
  )
  if (node_kind("+") %in% kinds) {
    root <- roots[parent]
    plan <- amend_plan(plan, change == "add_term",
      at = root, a = root, b = other, kind = node_kind("+")
    )
  }
  if (any(arities == 2)) {
    combines <- change == "combine"
    plan <- amend_plan(plan, combines, b = other, kind = draw_from(kinds[arities == 2], count))
    plan <- amend_plan(plan, combines & runif(count) < 0.25, a = other, b = at)
  }
  if (any(arities == 1)) {
    plan <- amend_plan(plan, change == "apply", kind = draw_from(kinds[arities == 1], count))
  }
  plan
}

breed_expressions <- function(pool, parent, donor, sprouts, kinds, max_size) {
  count <- length(parent)
  change <- draw_from(names(expression_changes), count, expression_changes)
  plan <- plan_expressions(pool, parent, donor, sprouts, kinds, change)
  plan <- prune_plan(plan, pool, change == "prune", max_size)
  grafted <- graft_trees(pool, plan)
  children <- grafted$children
  places <- grafted$places

  # A graft takes over the weight of what it replaces, and its operands start afresh. The second of
  # a sum is small, so that the child starts near its parent.
  is_sum <- plan$kind == node_kind("+")
  children$number[places$b] <- ifelse(is_sum, rnorm(count, sd = 0.5), 1)
  children$number[places$a] <- ifelse(takes_rate(plan$kind), rnorm(count, sd = 1.5), 1)
  children$number[places$root] <- pool$number[plan$at]
  shaken <- which(rep(change == "shake", children$size) & runif(length(children$kind)) < 0.3)
  children$number[shaken] <- children$number[shaken] * rnorm(length(shaken), 1)
  children
}

expression_task <- function(problem, kinds, max_size) {
  scaling <- problem$scaling
  data <- expression_data(problem, problem$training)
  exact <- if (problem$precision == "double") 1e-20 else 1e-11
  islands <- max(1, min(4, problem$population %/% 100))
  list(
    groups = islands, has_weights = TRUE, digits = 4, exact = exact,
    sprout = expression_sprouter(kinds, problem$varying, max_size),
    breed = function(...) breed_expressions(..., kinds, max_size),
    judge = function(forest) tune_expressions(forest, data, 3, 1024, 1e-3),
    leaders = function(forest) order(pmax(forest$loss, exact), forest$size)[1],
    describe = function(leaders, with_code) {
      standing <- list(loss = leaders$loss * scaling$scale^2, size = leaders$size)
      sum <- if (with_code && is.finite(leaders$loss)) tree_sum(leaders, scaling)
      if (!is.null(sum)) {
        code <- rounded_code(sum, problem, problem$training)
        standing$best <- as.expression(in_users_terms(code, problem$columns))
      }
      standing
    }
  )
}

# The mean of `rows`, and then each tree of `forest` after polishing on them, as sums. A tree that
# has become unfit gives NULL.
polished_sums <- function(forest, problem, rows) {
  mean <- new_sum(weighted.mean(problem$y[rows], problem$weights[rows]))
  if (length(forest$size) == 0) {
    return(list(mean))
  }
  forest <- polish_expressions(forest, expression_data(problem, rows))
  c(list(mean), lapply(seq_along(forest$size), function(i) {
    if (is.finite(forest$loss[i])) tree_sum(take_trees(forest, i), problem$scaling)
  }))
}

# With a column for each of `codes`.
squared_errors <- function(codes, problem, rows) {
  columns <- column_variables(problem$x[rows, , drop = FALSE])
  errors <- lapply(codes, function(code) problem$y[rows] - eval(code, columns))
  matrix(pmin(unlist(errors)^2, 1e300, na.rm = TRUE), length(rows))
}

mean_squared_errors <- function(codes, problem, rows) {
  colSums(proportions(problem$weights[rows]) * squared_errors(codes, problem, rows))
}

# Which models have a mean loss within a standard error of the least, or within two if they are
# smaller? `losses` has a column for each model, by size, and a row for each row, whose `shares` sum
# to 1. A loss below `exact` counts as none.
is_near_best <- function(losses, shares, exact) {
  means <- colSums(shares * losses)
  best <- which.min(means)
  unit <- max(means[1], .Machine$double.xmin)
  error_of <- function(x) {
    unit * sqrt(colSums((shares * sweep(x, 2, colSums(shares * x)) / unit)^2))
  }
  # The error of the difference is the sharper, unless one wild row has inflated it.
  error <- pmin(error_of(losses - losses[, best]), error_of(losses[, best, drop = FALSE]))
  means <= max(means[best], exact) + ifelse(seq_along(means) < best, 2, 1) * error
}

# A few held-out rows can rule a model out, but cannot tell good ones apart. So of those that they
# leave, this is the best on all rows by Schwarz's criterion, with a node as half a parameter.
chosen_expression <- function(codes, size, problem, exact) {
  shares_of <- function(rows) proportions(problem$weights[rows])
  judged <- squared_errors(codes, problem, problem$judging)
  is_left <- is_near_best(judged, shares_of(problem$judging), exact)
  rows <- seq_along(problem$y)
  loss <- pmax(mean_squared_errors(codes, problem, rows), exact)
  which.min(ifelse(is_left, length(rows) * log(loss) + size / 2 * log(length(rows)), Inf))
}

# What gpu_evolve() needs of a search: the `history`; each model's `size`, `loss`, `judged` loss and
# `code`; and which is `chosen`.
evolve_expression <- function(problem, functions, max_size, search) {
  kinds <- check_tree_functions(functions)
  max_size <- check_count(max_size %||% 40, max = most_tree_nodes, arg = "max_size")
  task <- expression_task(problem, kinds, max_size)
  run <- search(task)

  front <- take_trees(run$forest, front_trees(run$forest, exact = task$exact))
  rows <- c(problem$training, problem$held_out)
  trained <- polished_sums(front, problem, problem$training)
  final <- polished_sums(front, problem, rows)
  is_fit <- lengths(trained) > 0 & lengths(final) > 0
  codes <- lapply(trained[is_fit], sum_code, problem$scaling)
  loss <- mean_squared_errors(codes, problem, problem$training)
  size <- c(0L, front$size)[is_fit]
  exact <- task$exact * problem$scaling$scale^2
  kept <- front_trees(list(size = size, loss = loss), exact = exact)
  list(
    history = run$history, size = size[kept], loss = loss[kept],
    code = lapply(final[is_fit][kept], rounded_code, problem, rows),
    judged = mean_squared_errors(codes[kept], problem, problem$judging),
    chosen = chosen_expression(codes[kept], size[kept], problem, exact)
  )
}
