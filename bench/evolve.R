# Genetic programming: the interpreter's speed, and default runs beside Operon and rpart. Arguments
# pick cases: quick, nodes, one-core, expressions, rules, other and shapes.
source("bench/common.R")
engine <- asNamespace("cudastat")

# Random trees of `size` nodes over + * /, grown by joining a leaf to a random node.
random_forest <- function(count, size, columns) {
  leaves <- list(
    kind = rep(engine$node_kind("column"), count), column = rep(1L, count), number = rep(1, count),
    size = rep(1L, count), group = rep(1L, count)
  )
  forest <- leaves
  for (round in seq_len(size %/% 2)) {
    pool <- engine$join_forests(forest, leaves)
    pool$span <- engine$subtree_spans(pool$kind)
    plan <- engine$new_plan(seq_len(count), engine$random_nodes(pool, seq_len(count)))
    plan$b <- length(forest$kind) + seq_len(count)
    plan$kind <- engine$node_kind(sample(c("+", "+", "*", "/"), count, TRUE))
    forest <- engine$graft_trees(pool, plan)$children
  }
  forest$column <- sample.int(columns, length(forest$kind), TRUE)
  forest$number <- runif(length(forest$kind), 0.5, 1.5)
  forest
}

values_in_r <- function(tree, x) {
  stack <- list()
  for (i in seq_along(tree$kind)) {
    name <- names(engine$node_arities)[tree$kind[i]]
    is_leaf <- name == "column"
    value <- if (is_leaf) x[, tree$column[i]] else get(name)(stack[[2]], stack[[1]])
    stack <- c(list(tree$number[i] * value), if (is_leaf) stack else stack[-(1:2)])
  }
  stack[[1]]
}

# A whole call: the trees go to the device, and their losses come back.
time_nodes <- function(trees, size, rows, precision, target = NA) {
  x <- matrix(runif(rows * 10, 0.5, 1.5), rows)
  y <- rnorm(rows)
  forest <- random_forest(trees, size, ncol(x))
  data <- engine$forest_data(x, y, rep(1 / rows, rows), precision)
  seconds <- median_time(loss <- engine$run_forest(forest, data)$loss)
  for (i in c(1, trees)) {
    stopifnot(abs(loss[i] / mean((y - values_in_r(engine$take_trees(forest, i), x))^2) - 1) < 1e-4)
  }
  nodes <- as.double(rows) * length(forest$kind)
  report(
    sprintf("%d trees of %d nodes, %d rows, %s", trees, size, rows, precision), seconds,
    sprintf("%g nodes a second", target), nodes / target, 1,
    sprintf("%.3g nodes a second", nodes / seconds)
  )
}

dataset <- function(name, package = "mlbench") {
  get(data(list = name, package = package, envir = environment()))
}

r_squared <- function(predicted, y) 1 - sum((y - predicted)^2) / sum((y - mean(y))^2)

# Default runs from each seed, with a column of `score`, `size` and `seconds` for each.
default_runs <- function(train, test, seeds = 1:3) {
  vapply(seeds, function(seed) {
    set.seed(seed)
    seconds <- gpu_time(fit <- gpu_evolve(y ~ ., train))
    predicted <- predict(fit, test)
    stopifnot(isTRUE(all.equal(rep_len(eval(fit$best, test), nrow(test)), as.vector(predicted))))
    score <- if (is.factor(test$y)) mean(predicted == test$y) else r_squared(predicted, test$y)
    c(score = score, size = fit$size, seconds = seconds)
  }, numeric(3))
}

report_runs <- function(name, runs, peers) {
  report_limit(name, median(runs["seconds", ]), 5, sprintf(
    "test score %.4f (%s), size %s; %s", median(runs["score", ]),
    toString(sprintf("%.3f", runs["score", ])), median(runs["size", ]), peers
  ))
}

with_response <- function(d, name = names(d)[ncol(d)]) {
  data.frame(d[names(d) != name], y = d[[name]])
}

compare_with_operon <- function(name, seeds = 1:3) {
  peers <- read.csv(data_file("learning", "evolve", "reference.csv"))
  peers <- peers[peers$data == name & peers$peer == "operon", ]
  d <- with_response(read.csv(data_file("learning", "evolve", paste0(name, ".csv.gz"))))
  rows <- function(text) d[eval(str2lang(text[1])), ]
  runs <- default_runs(rows(peers$train_rows), rows(peers$test_rows), seeds)
  report_runs(name, runs, sprintf("Operon's median %.4f", median(peers$test_r2)))
}

# Every fourth row is for testing, unless `tested` says otherwise.
compare_with_rpart <- function(name, d, tested = seq_len(nrow(d)) %% 4 == 0, cp = 0.01,
                               seeds = 1:3) {
  train <- na.omit(d[!tested, ])
  test <- na.omit(d[tested, ])
  peers <- if (!is.factor(d$y)) {
    sprintf("lm %.4f", r_squared(predict(lm(y ~ ., train), test), test$y))
  }
  if (requireNamespace("rpart", quietly = TRUE)) {
    tree <- rpart::rpart(y ~ ., train, cp = cp)
    peers <- c(peers, sprintf("rpart %.4f", if (is.factor(d$y)) {
      mean(predict(tree, test, type = "class") == test$y)
    } else {
      r_squared(predict(tree, test), test$y)
    }))
  }
  report_runs(name, default_runs(train, test, seeds), toString(peers))
}

compare_on_shuttle <- function(seeds = 1:3) {
  d <- with_response(dataset("Shuttle"))
  compare_with_rpart("Shuttle", d, seq_len(nrow(d)) > 43500, 0.001, seeds)
}

generated <- function(rows, columns, f, noise) {
  x <- matrix(runif(rows * columns), rows)
  data.frame(x, y = f(x) + rnorm(rows, sd = noise))
}
friedman <- function(x) {
  10 * sin(pi * x[, 1] * x[, 2]) + 20 * (x[, 3] - 0.5)^2 + 10 * x[, 4] + 5 * x[, 5]
}

set.seed(1)
if (on_gpu && (wanted("quick") || wanted("nodes"))) {
  for (precision in c("single", "double")) time_nodes(10000, 49, 1e5, precision, 3e11)
}
if (wanted("nodes")) {
  shapes <- list(c(1000, 49, 1000), c(1000, 9, 1e4), c(1000, 49, 1e4), c(100, 199, 1e5))
  if (on_gpu) shapes <- c(shapes, list(c(1000, 49, 1e5), c(1000, 49, 1e6), c(20000, 49, 1000)))
  for (s in shapes) for (precision in c("single", "double")) time_nodes(s[1], s[2], s[3], precision)
}

if ("quick" %in% picked) {
  compare_with_operon("AirfoilSelfNoise", 1)
  compare_on_shuttle(1)
}

if (wanted("expressions")) {
  for (name in c("AirfoilSelfNoise", "Concrete", "Poly-10", "Pagie-1")) compare_with_operon(name)
}

if (wanted("rules")) {
  compare_on_shuttle()
  compare_with_rpart("Pima", with_response(dataset("PimaIndiansDiabetes")))
  compare_with_rpart("BreastCancer", with_response(dataset("BreastCancer")[-1]))
}

if (wanted("other")) {
  sets <- list(
    BostonHousing = with_response(dataset("BostonHousing")),
    Servo = with_response(dataset("Servo")),
    airquality = with_response(airquality, "Ozone"), quakes = with_response(quakes, "mag"),
    Friedman = generated(1000, 10, friedman, 1), Glass = with_response(dataset("Glass")),
    Vehicle = with_response(dataset("Vehicle")), Sonar = with_response(dataset("Sonar")),
    Ionosphere = with_response(dataset("Ionosphere")[-2]), DNA = with_response(dataset("DNA")),
    Satellite = with_response(dataset("Satellite")),
    Letter = with_response(dataset("LetterRecognition"), "lettr")
  )
  for (name in names(sets)) compare_with_rpart(name, sets[[name]])
}

if (wanted("shapes")) {
  for (shape in list(c(100, 5), c(2000, 100), c(10000, 10), c(1e6, 10))) {
    train <- generated(shape[1], shape[2], friedman, 1)
    runs <- default_runs(train, generated(2000, shape[2], friedman, 0), 1)
    report_runs(sprintf("Friedman, %d x %d", shape[1], shape[2]), runs, "tested without noise")
  }
}

if (wanted("one-core")) {
  gpu_use("cpu")
  options(cudastat.threads = 1)
  for (precision in c("single", "double")) time_nodes(1000, 49, 1e4, precision, 3e9)
}
