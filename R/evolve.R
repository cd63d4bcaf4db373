#' Evolved expressions and rules
#'
#' Genetic programming. A numeric response evolves an expression (symbolic regression), and a factor
#' evolves if-then rules. The result is R code. The search keeps the best model of each size (the
#' Pareto *front*), and one of those is chosen on held-out rows.
#'
#' **Expressions** minimise squared error. Each term has a coefficient and the whole has an
#' intercept, whatever `functions` says; these are tuned by least squares and Levenberg-Marquardt.
#' Interval arithmetic admits only expressions that are finite wherever each column is within its
#' range in the data, and a little beyond. Far outside it, an expression may be wild or `NaN`. The
#' search's loss has a penalty on expressions whose values could spread much wider than `y`.
#'
#' **Rules** are evolved as one set for each class, against all other classes. A rule joins
#' conditions such as `age > 40` or `colour == "red"` by "and". The set that is most often right is
#' tried first, and a row that meets no rule gets the commonest class among such rows. There may be
#' up to 40 classes.
#'
#' The rules that are chosen have the least loss on the held-out rows. For expressions, BIC chooses
#' among those whose held-out loss is within one standard error of the best one's, or within two if
#' they are smaller than it. Constants and thresholds are then tuned again, with those rows
#' included. The search is random: use [set.seed()].
#'
#' @inheritParams gpu_mlp
#' @param x Inputs, a row each: a numeric matrix, vector, data frame or [gpu_array()].
#' @param formula,data,subset A formula, a data frame and the rows to use: see [cudastat-models].
#' @param y Numbers for an expression; or a factor, strings or logicals for rules.
#' @param population The number of trees, a whole number from 2 to 100,000. The default is 1,000,
#'   and for rules 300 for each class, from 1,000 to 4,000 in all.
#' @param generations A whole number. The search ends sooner if a fit is exact.
#' @param functions For expressions, some of `"+"`, `"-"`, `"*"`, `"/"`, `"square"`, `"sqrt"`,
#'   `"log"`, `"exp"`, `"sin"`, `"cos"`, `"tanh"` and `"abs"`. The default is all up to `"exp"`.
#'   Coefficients have signs, so either of `"+"` and `"-"` gives both.
#' @param max_size A whole number. For expressions, the most variables, constants and functions in a
#'   tree, not counting coefficients: 40 by default, and up to 255. For rules, the most conditions
#'   for one class: 12 by default, and up to 128.
#' @param validation The share of the rows that is held out, from 0 to below 1. With none, the
#'   training rows choose the model, which favours large ones.
#' @param max_rows A whole number of at least 100: with more rows than this, a random sample of that
#'   many is used. All the rows of rare classes are kept.
#' @param class.weights For rules, what a row of each class counts for: positive numbers named after
#'   classes, with 1 for the rest, or `"inverse"` for one over each class's size. The default is one
#'   over the square root of that size, so that rare classes count.
#' @param weights A number of at least 0 for each row.
#' @param callback `NULL`, or a function that is called after each generation with a list of
#'   `generation`, and the `loss`, `size` and code (`best`) of the tree with the least training
#'   loss. For rules there is such a tree for each class: `loss` is their mean and `size` their sum.
#'   If it returns `FALSE`, the search stops.
#' @param precision `"double"` or `"single"`, for the search. The default is single for a single
#'   `gpu_array` `x`, and else double.
#' @return A list of class `gpu_evolve`, for [predict.gpu_evolve()], with:
#' * `best`, an [expression()] in the data's variables. `eval(fit$best, newdata)` gives what
#'   `predict()` does for complete rows, with classes as strings, and one value if it is constant.
#' * `front`, a data frame of the models by `size`: their `loss` and `validation_loss` before the
#'   last tuning, whether each was `chosen`, and their `code`. A loss is the mean squared error, or
#'   the share of wrong classes under the classes' weights. The size of rules counts their
#'   conditions.
#' * `rules`, for classes: a data frame of each class's rules, with the share of the class that each
#'   finds (`coverage`) and the share of its finds that are right (`confidence`). `best` omits the
#'   rules of a class that gets all remaining rows anyway.
#' * `history`, a data frame of the `loss` and `size` that `callback` sees in each generation.
#' @seealso [predict.gpu_evolve()], [gpu_apriori()], `vignette("rules", package = "cudastat")`
#' @examples
#' set.seed(1)
#' fit <- gpu_evolve(Volume ~ Girth + Height, trees, population = 200, generations = 20)
#' fit
#' eval(fit$best, list(Girth = 12, Height = 75))
#'
#' gpu_evolve(Species ~ ., iris, population = 300, generations = 20)
#' @export
gpu_evolve <- function(x, ...) UseMethod("gpu_evolve", dispatch_object(x, ...))

#' @rdname gpu_evolve
#' @method gpu_evolve default
#' @export
gpu_evolve.default <- function(x, y, population = NULL, generations = 100, functions = NULL,
                               max_size = NULL, validation = 0.25, max_rows = 10000,
                               class.weights = NULL, weights = NULL, callback = NULL,
                               precision = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  generations <- check_count(generations, max = 1e6)
  if (!is.null(callback)) check_function(callback)
  precision <- check_precision(precision, x)
  data <- network_data(x, y, weights, na.action)
  is_rules <- is.factor(data$y)
  if (NCOL(data$y) != 1) abort("`y` must have one column, not ", ncol(data$y), ".")
  if (is_rules && !is.null(functions)) abort("`functions` is only for a numeric response.")
  if (!is_rules && !is.null(class.weights)) abort("`class.weights` is only for classes.")
  data$x <- as_plain(data$x)
  problem <- evolution_problem(data, class.weights, validation, max_rows)
  problem$columns <- attr(x, "formula_columns") %||% plain_columns(data$x, x, data$units)
  problem$precision <- precision
  usual <- min(max(1000, 300 * length(problem$labels)), 4000)
  problem$population <- check_count(population %||% usual, 2, 1e5, "population")

  search <- function(task) evolve_forest(task, problem$population, generations, callback)
  found <- if (is_rules) {
    evolve_rules(problem, max_size, search)
  } else {
    evolve_expression(problem, functions, max_size, search)
  }
  fields <- c(evolved_front(found, problem), describe_network_data(data))
  fields$fitted.values <- evolved_outputs(found$code[[found$chosen]], data$x, data$y)
  new_fit("gpu_evolve", c(fields, list(precision = precision)), data)
}

#' @rdname gpu_evolve
#' @method gpu_evolve formula
#' @export
gpu_evolve.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL) {
  model <- read_formula(formula, data, "weights")
  x <- structure(model$x, formula_columns = formula_columns(model$design, data))
  with_formula(gpu_evolve.default(x = x, y = model$y, ..., weights = model$weights), model)
}

# The rows that the search uses, in random order: their `x`, `y` or `class` among the `labels`, the
# `copies` that each stands for and their `weights`; which are for `training`, `held_out`, and
# `judging` the front; and the columns that are `varying`.
evolution_problem <- function(data, class.weights, validation, max_rows) {
  validation <- check_number(validation, min = 0, below = 1)
  max_rows <- check_count(max_rows, min = 100)
  copies <- relative_weights(data$weights %||% rep(1, nrow(data$x)))
  rows <- which(copies > 0)
  weights <- copies
  problem <- list(varying = which(data$survey$min < data$survey$max))
  if (length(problem$varying) == 0) problem$varying <- 1L
  class <- rep(1L, nrow(data$x))
  if (is.factor(data$y)) {
    present <- which(tabulate(data$y[rows], nlevels(data$y)) > 0)
    if (length(present) < 2 || length(present) > most_rule_classes) {
      abort("`y` must have from 2 to ", most_rule_classes, " classes, not ", length(present), ".")
    }
    weights <- copies * rule_class_weights(class.weights, data$y, copies)[as.integer(data$y)]
    class <- match(as.integer(data$y), present)
    problem$labels <- levels(data$y)[present]
  } else {
    problem$scaling <- expression_scaling(take_rows(unname(data$x), rows), data$y[rows])
  }

  rows <- rows[sample.int(length(rows))]
  counts <- tabulate(class[rows])
  taken <- fair_shares(counts, max_rows)
  turn <- stats::ave(rows, class[rows], FUN = seq_along)
  is_taken <- turn <= taken[class[rows]]
  rows <- rows[is_taken]
  class <- class[rows]
  is_held_out <- turn[is_taken] <= pmin(round(validation * taken), taken - 1)[class]
  stands_for <- (counts / taken)[class]
  c(problem, list(
    x = unname(data$x[rows, , drop = FALSE]), y = as.vector(data$y[rows]), class = class,
    copies = copies[rows] * stands_for, weights = weights[rows] * stands_for,
    training = which(!is_held_out), held_out = which(is_held_out),
    judging = which(is_held_out | !any(is_held_out))
  ))
}

# How many of each of `counts` make up to `total`, where the largest give way first.
fair_shares <- function(counts, total) {
  sorted <- sort(counts)
  pmin(counts, floor(max((total - cumsum(sorted) + sorted) / rev(seq_along(sorted)))))
}

code_text <- function(code) paste(trimws(deparse(code, 500, backtick = TRUE)), collapse = " ")

# The fields of a fit that come from what a search has `found`.
evolved_front <- function(found, problem) {
  chosen <- found$chosen
  users_code <- found$users_code %||% lapply(found$code, in_users_terms, problem$columns)
  front <- data.frame(
    size = found$size, loss = found$loss,
    validation_loss = if (length(problem$held_out)) found$judged else NA_real_,
    chosen = seq_along(found$size) == chosen, code = vapply(users_code, code_text, "")
  )
  list(
    best = as.expression(users_code[chosen]), front = front, rules = found$rules,
    history = found$history, models = as.expression(found$code), size = found$size[chosen],
    sizes = found$size
  )
}
