# A forest of trees that are written in postfix order, such as "x1 x2 * one +". Comparisons are
# written as ">=x1". The `numbers` are recycled over the nodes.
forest_of <- function(texts, numbers = 1) {
  words <- strsplit(texts, " ")
  all <- unlist(words)
  has_column <- grepl("x[0-9]+$", all)
  names <- sub("x[0-9]+$", "", all)
  list(
    kind = cudastat:::node_kind(replace(names, names == "", "column")),
    column = replace(rep(1L, length(all)), has_column, as.integer(sub(".*x", "", all[has_column]))),
    number = rep_len(numbers, length(all)), size = lengths(words), group = rep(1L, length(texts))
  )
}

random_tree_text <- function(depth, functions, leaves = c("x1", "x2", "x3", "one")) {
  if (depth == 0 || runif(1) < 0.15) {
    return(sample(leaves, 1))
  }
  name <- sample(functions, 1)
  arity <- cudastat:::node_arities[[name]]
  operands <- replicate(arity, random_tree_text(depth - 1, functions, leaves))
  paste(c(operands, name), collapse = " ")
}

# Tree `i` on the rows of `x`, by base R.
tree_values <- function(forest, i, x) {
  tree <- cudastat:::take_trees(forest, i)
  stack <- list()
  for (node in seq_along(tree$kind)) {
    arity <- cudastat:::node_arities[tree$kind[node]]
    number <- tree$number[node]
    column <- x[, tree$column[node]]
    value <- switch(names(arity),
      one = number + 0 * column,
      column = number * column,
      square = number * stack[[1]]^2,
      ">=" = ,
      "<=" = get(names(arity))(column, number),
      "&" = ,
      "|" = get(names(arity))(stack[[2]], stack[[1]]),
      number * suppressWarnings(do.call(names(arity), rev(stack[seq_len(arity)])))
    )
    stack <- c(list(value), stack[seq_along(stack) > arity])
  }
  stack[[1]] + sum(tree$offset)
}

# Each tree's weighted sum of squared errors, by base R.
tree_losses <- function(forest, x, y, weights) {
  vapply(seq_along(forest$size), function(i) sum(weights * (y - tree_values(forest, i, x))^2), 0)
}

tuned_forest <- function(forest, x, y, steps, precision = "double", weights = rep(1, nrow(x))) {
  data <- cudastat:::forest_data(x, y, weights, precision, apply(x, 2, range))
  cudastat:::run_forest(forest, data, steps = steps)
}

# The code of a fit, its printed code, and that of each model on its front, do what predict() does.
expect_code_predicts <- function(fit, data) {
  run <- function(code) rep_len(as.vector(eval(code, data, globalenv())), nrow(data))
  expected <- as.vector(predict(fit, data))
  testthat::expect_equal(run(fit$best), expected)
  testthat::expect_equal(run(parse(text = utils::capture.output(print(fit))[-1])), expected)
  testthat::expect_equal(
    lapply(lapply(fit$front$code, str2lang), run),
    lapply(fit$front$size, function(size) as.vector(predict(fit, data, size = size)))
  )
}
