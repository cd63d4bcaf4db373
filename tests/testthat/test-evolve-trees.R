all_functions <- c("+", "+", "*", "/", "square", "sqrt", "log", "exp", "sin", "cos", "tanh", "abs")
positive_rows <- function(n) matrix(runif(3 * n, 0.5, 2), n)

test_on_devices("the interpreter gives the losses that R does, for any number of rows", {
  forest <- forest_of(replicate(60, random_tree_text(4, all_functions)), runif(997, 0.3, 1))
  for (n in c(1, 127, 300)) {
    x <- positive_rows(n)
    y <- rnorm(n, 10)
    weights <- runif(n)
    expected <- tree_losses(forest, x, y, weights)
    tame <- which(expected < 1e3 * n)
    expect_gt(length(tame), 30)
    for (precision in c("double", "single")) {
      loss <- run_forest(forest, forest_data(x, y, weights, precision))$loss
      expect_close(loss[tame] / expected[tame], tame^0, if (precision == "double") 1e-10 else 1e-3)
      expect_true(all(loss[is.na(expected)] == Inf))
    }
  }
})

test_on_devices("each rule is scored on its own target, whatever the slices", {
  leaves <- c(">=x1", "<=x1", ">=x2", "<=x3")
  forest <- forest_of(replicate(20, random_tree_text(3, c("&", "|"), leaves)), sample(5, 97, TRUE))
  x <- matrix(sample(5, 600, TRUE), 200)
  y <- matrix(rbinom(400, 1, 0.5), 200)
  weights <- matrix(runif(400), 200)
  losses <- sapply(1:2, function(k) tree_losses(forest, x, y[, k], weights[, k]))
  data <- forest_data(x, y, weights, "double")
  expect_close(run_forest(forest, data, 1:2)$loss, losses[cbind(1:20, 1:2)])
  withr::local_options(cudastat.chunk_size = 3)
  expect_close(run_forest(forest, data, 1:2)$loss, losses[cbind(1:20, 1:2)])
})

test_on_devices("the terms of a sum get the coefficients of lm(), even if two are the same", {
  x <- positive_rows(200)
  y <- x[, 1] * x[, 2] - log(x[, 3]) + rnorm(200, sd = 0.1)
  weights <- runif(200)
  forest <- forest_of(c("x1 x2 * x3 log +", "x1 x2 * x3 log x3 log + +"))
  expected <- lm(y ~ I(x[, 1] * x[, 2]) + log(x[, 3]), weights = weights)
  tuned <- tuned_forest(forest, x, y, 0, weights = weights)
  expect_close(c(tuned$offset[1], tuned$number[c(3, 5)]), unname(coef(expected)), 1e-8)
  expect_close(tuned$loss, rep(deviance(expected), 2), 1e-8)
  expect_close(tuned_forest(forest, x, y, 0, "single", weights)$loss, tuned$loss, 1e-3)
})

test_on_devices("Levenberg-Marquardt finds the constants inside each function", {
  x <- positive_rows(150)
  inner <- "x1 x2 +"
  for (text in c(
    paste(inner, c("square", "sqrt", "log", "exp", "sin", "cos", "tanh", "x3 *", "x3 /")),
    paste("x3", inner, c("*", "/")), paste(inner, "abs x3 *")
  )) {
    truth <- forest_of(text, runif(20, 0.4, 0.7))
    y <- 3 * tree_values(truth, 1, x) + 1
    start <- replace(truth, "number", list(truth$number * runif(truth$size, 0.85, 1.15)))
    expect_lt(tuned_forest(start, x, y, 40)$loss, 1e-16, label = text)
  }
})

test_on_devices("tuning lowers the loss, and what it admits is within its interval", {
  x <- cbind(runif(140, -1, 1), runif(140, 0, 3), runif(140, 1, 2))
  y <- sin(3 * x[, 1]) + x[, 2] / x[, 3]
  forest <- forest_of(replicate(150, random_tree_text(4, all_functions)), rnorm(997, 0.5))
  linear <- tuned_forest(forest, x, y, 0)
  tuned <- tuned_forest(forest, x, y, 5)
  fit <- which(is.finite(tuned$loss))
  expect_gt(length(fit), 40)
  expect_true(all(tuned$loss[fit] <= linear$loss[fit] * (1 + 1e-6)))
  expect_close(tuned$loss[fit], tree_losses(take_trees(tuned, fit), x, y, 1), 1e-4)
  grid <- as.matrix(expand.grid(lapply(1:3, function(j) seq(min(x[, j]), max(x[, j]), len = 12))))
  widths <- vapply(fit, function(i) diff(range(tree_values(tuned, i, grid))), 0)
  expect_true(all(widths <= tuned$spread[fit] * (1 + 1e-6) + 1e-6))
})

test_on_devices("a pole between the rows, or too deep a stack, makes a tree unfit", {
  x <- cbind(c(-3:-1, 1:3), 1:6)
  deep <- function(n) paste(c(rep("x2", n), rep("+", n - 1)), collapse = " ")
  unfit <- c("one x1 /", "x1 square log", "x1 sqrt", "one x2 sin /", "x2 exp exp", deep(17))
  fit <- c("one x2 /", "one x1 x1 * one + /", "x1 abs sqrt", deep(16))
  loss <- tuned_forest(forest_of(c(unfit, fit)), x, rnorm(6), 3)$loss
  expect_identical(is.finite(loss), rep(c(FALSE, TRUE), c(6, 4)))
  expect_error(tuned_forest(forest_of("x1 +"), x, 1:6, 1), class = "cudastat_error_internal")
})

test_on_devices("a tree may have 255 nodes, and more constants than are tuned", {
  x <- matrix(rnorm(128 * 200), 200)
  forest <- forest_of(paste("x1", paste0("x", 2:128, " +", collapse = " ")))
  y <- as.vector(x %*% c(rnorm(31), rep(1, 97)))
  expect_lt(tuned_forest(forest, x, y, 3)$loss, 1e-15)
})

test_that("subtrees are found and grafted", {
  pool <- forest_of(c("x1 x2 + log x3 *", "x2", "one x1 /"))
  pool$span <- subtree_spans(pool$kind)
  expect_identical(pool$span, c(1L, 1L, 3L, 4L, 1L, 6L, 1L, 1L, 1L, 3L))
  plan <- list(
    parent = c(1L, 2L, 3L), at = c(3L, 7L, 9L), a = c(10L, 7L, 9L), b = c(0L, 4L, 0L),
    kind = c(0L, node_kind(c("*", "exp")))
  )
  expected <- forest_of(c("one x1 / log x3 *", "x2 x1 x2 + log *", "one x1 exp /"))
  expect_identical(graft_trees(pool, plan)$children, expected)
})

test_that("a tree's rank counts those that are no larger and no worse", {
  set.seed(1)
  size <- sample(9L, 50, TRUE)
  group <- sort(sample(3L, 50, TRUE))
  expected <- vapply(1:50, function(i) sum(1:50 < i & size <= size[i] & group == group[i]), 0L)
  expect_identical(count_dominators(size, group), expected)
})

test_that("a tree's simplified code gives the tree's values", {
  set.seed(1)
  x <- positive_rows(20)
  scaling <- list(
    origin = c(0, 100, -7), unit = c(1, 0.01, 30), center = 2, scale = 3,
    largest_integer = rep(NA, 3)
  )
  columns <- column_variables(t(t(x) * scaling$unit + scaling$origin))
  forest <- forest_of(replicate(200, random_tree_text(4, all_functions)), rnorm(997, 0.8, 0.5))
  forest$offset <- rnorm(200)
  errors <- unlist(lapply(1:200, function(i) {
    expected <- 2 + 3 * tree_values(forest, i, x)
    if (isTRUE(all(abs(expected) < 1e3))) {
      code <- code_text(sum_code(tree_sum(take_trees(forest, i), scaling), scaling))
      max(abs(eval(str2lang(code), columns) - expected))
    }
  }))
  expect_gt(length(errors), 80)
  expect_lt(max(errors), 1e-6)
})
