#' Support vector machines
#'
#' Classification with any number of classes, regression and novelty detection, with the arguments,
#' defaults and fields of `e1071::svm()`. Several classes are handled one against one, with a vote.
#' All pairs, folds and costs are solved together, and memory stays bounded however many rows there
#' are.
#'
#' Unlike e1071's, a pair's decision value is positive for the earlier level of `y`, whatever the
#' order of the rows; `class.weights` counts in nu-classification too; a constant column does not
#' stop the scaling of the others; every factor has a column for each level; and it is an error to
#' change an argument that the fit would not use.
#'
#' @inheritParams gpu_mlp
#' @param x Inputs, a row each: a numeric matrix, vector, data frame or [gpu_array()].
#' @param formula,data,subset A formula, a data frame and the rows to use: see [cudastat-models].
#' @param y A factor, strings or logicals to classify, numbers for regression, or `NULL` for
#'   one-class.
#' @param type `"C-classification"`, `"nu-classification"`, `"eps-regression"`, `"nu-regression"` or
#'   `"one-classification"`. The default follows `y`. Numbers are taken as classes if this says so.
#' @param kernel `"radial"`, `exp(-gamma * d^2)`; `"linear"`; `"polynomial"`,
#'   `(gamma * dot + coef0)^degree`; `"sigmoid"`, `tanh(gamma * dot + coef0)`; or any [gpu_kernel].
#'   It sees the scaled columns.
#' @param gamma,cost Positive numbers. `gamma` is by default one over the number of columns. `cost`
#'   is the price of an error, except in nu-classification and one-class. With several values, each
#'   combination is cross-validated and the best is fitted.
#' @param degree A whole number from 1 to 100.
#' @param coef0 One number.
#' @param nu For the nu types and one-class, a number above 0 and at most 1. It bounds the share of
#'   support vectors from below, and that of errors from above.
#' @param epsilon For eps-regression, a number of at least 0: errors up to this size, in the scaled
#'   `y`, are free.
#' @param scale `TRUE`, `FALSE`, or one of them for each column: standardise it? A numeric `y` is
#'   scaled if any column is. With a formula, one `TRUE` leaves the columns of factors as they are.
#' @param class.weights Positive numbers named after classes, which multiply their cost, or
#'   `"inverse"` for one over each class's size.
#' @param weights A number of at least 0 for each row, which counts as so many copies of it, except
#'   in the scaling.
#' @param probability `TRUE` to fit, on five folds, Platt's sigmoids for classes, or for regression
#'   the scale `sigma` of Laplace errors.
#' @param cross A whole number of folds for cross-validation, or 0 for none. The default is 5 where
#'   there is a choice to make, and else 0. Folds are random, and balanced in the classes.
#' @param tolerance A number from 1e-12 to 1: how far the optimality conditions may be broken.
#' @param precision `"double"` or `"single"`, for the kernel's values. The default is single for a
#'   single `gpu_array` `x`. Otherwise it is double, except that training takes single precision
#'   where its rounding stays well below `tolerance`.
#' @return A list of class `gpu_svm`, for [predict.gpu_svm()], with:
#' * `index`, the support vectors' places among the complete rows; `SV`, those rows after scaling;
#'   their number `tot.nSV`, and `nSV` for each class. They are sorted by class.
#' * `coefs`, with a row for each of them and a column for each other class, and `rho`, which is
#'   subtracted from each pair's sum.
#' * `objective`, the minimised dual summed over pairs; `gap`, the largest breach of the optimality
#'   conditions; and `converged`.
#' * `cost`, `gamma` and `kernel` as fitted, and the scaling in `x.scale` and `y.scale`.
#' * After cross-validation, `tuning`: each combination's `error`, the weighted share of wrong
#'   classes or the mean squared error, and its standard error `se`. For the best there are
#'   `accuracies` in percent for each fold and `tot.accuracy`, or `MSE` and `tot.MSE`.
#' * With `probability`, `probA` and `probB`, or `sigma` in the units of `y`.
#' @seealso [predict.gpu_svm()], [gpu_kernel]
#' @examples
#' set.seed(1)
#' fit <- gpu_svm(Species ~ ., iris, cost = 10^(-1:2), gamma = c(0.03, 0.3), probability = TRUE)
#' summary(fit)
#' predict(fit, iris[c(1, 71, 150), ], type = "prob")
#' plot(fit)
#'
#' plot(gpu_svm(dist ~ speed, cars, kernel = kernel_matern(lengthscale = 2)))
#' plot(gpu_svm(faithful, nu = 0.1))
#' @export
gpu_svm <- function(x, ...) UseMethod("gpu_svm", dispatch_object(x, ...))

#' @rdname gpu_svm
#' @method gpu_svm default
#' @export
gpu_svm.default <- function(x, y = NULL, type = NULL, kernel = "radial", gamma = NULL, cost = 1,
                            nu = 0.5, epsilon = 0.1, scale = TRUE, class.weights = NULL,
                            probability = FALSE, cross = NULL, tolerance = 0.001, degree = 3,
                            coef0 = 0, weights = NULL, precision = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  precision <- if (!is.null(precision) || identical(precision_of(x), "single")) {
    check_precision(precision, x)
  }
  data <- svm_data(x, y, type, weights, na.action)
  if (!inherits(kernel, "gpu_kernel")) kernel <- check_choice(kernel, names(svm_kernel_arguments))
  refuse_unused_svm_arguments(data$type, kernel, list(
    gamma = gamma, degree = degree, coef0 = coef0, cost = cost, nu = nu, epsilon = epsilon,
    class.weights = class.weights, probability = check_flag(probability)
  ))
  gamma <- if (takes_gamma(kernel)) check_grid(gamma %||% (1 / ncol(data$x)), "gamma") else NA_real_
  cost <- check_grid(cost, "cost")
  kernels <- lapply(gamma, svm_kernel, kernel, degree, coef0)
  scaling <- svm_scaling(data, scale)
  task <- svm_task(data, scaling$y, class.weights, nu, epsilon, tolerance)
  cross <- check_folds(cross, length(task$rows), length(gamma) * length(cost))
  inputs <- scaled_inputs(data$x, scaling$x)
  if (!identical(task$rows, seq_len(nrow(inputs)))) inputs <- inputs[task$rows, , drop = FALSE]

  search <- if (cross > 0) search_svm(task, inputs, kernels, gamma, cost, cross, precision)
  best <- search$best %||% c(cost = 1, gamma = 1)
  kernel <- kernels[[best[["gamma"]]]]
  cost <- cost[best[["cost"]]]
  fields <- list(
    type = data$type, kernel = kernel, cost = cost, gamma = gamma[best[["gamma"]]],
    nu = task$nu, epsilon = task$epsilon, precision = precision %||% "double",
    x = as_plain(data$x), y = data$y, weights = data$weights, levels = levels(data$y),
    labels = task$labels, x.scale = scaling$x, y.scale = scaling$y
  )
  machine <- train_svm(task, inputs, kernel, cost, probability, precision)
  new_fit("gpu_svm", c(fields, machine, search$fields), data)
}

#' @rdname gpu_svm
#' @method gpu_svm formula
#' @export
gpu_svm.formula <- function(formula, data = NULL, ..., scale = TRUE, weights = NULL,
                            subset = NULL) {
  model <- read_formula(formula, data, "weights", response = NA)
  if (isTRUE(scale)) {
    levels <- model$design$levels
    prefixes <- c(names(levels), sprintf("`%s`", names(levels)))
    scale <- !colnames(model$x) %in% unlist(Map(paste0, prefixes, levels))
    attr(scale, "y") <- TRUE
  }
  fit <- gpu_svm.default(x = model$x, y = model$y, ..., scale = scale, weights = model$weights)
  with_formula(fit, model)
}

# The `points` of R/svm-descent.R. A `precision` of NULL is the least that the task needs.
svm_points <- function(task, inputs, kernel, cost, precision) {
  k <- resident(gpu_kernel_matrix(inputs, kernel = kernel, precision = precision %||% "double"))
  if (is.null(precision) && is_single_enough(task, k, max(cost))) k <- in_precision(k, "single")
  list(features = k$rows, plan = k$plan, precision = k$precision)
}

# Rounding spoils a bounded kernel in proportion to the size of the features, and a gradient sums
# such errors at random. The tolerance of nu-classification is not known beforehand.
is_single_enough <- function(task, k, cost) {
  if (k$plan$shape == "formula" || task$type == "nu-classification") {
    return(FALSE)
  }
  survey <- survey_columns(k$rows)
  each <- k$plan$scale * (1 + sqrt(sum(survey$mean^2 + survey$sd^2))) * cost * max(task$weights)
  terms <- sum(utils::tail(sort(task$counts), 2))
  error <- 2^-23 * (each * sqrt(terms) + max(abs(task$y %||% 1)))
  k$plan$scale > 1e-10 && isTRUE(error <= task$tolerance / 4)
}

# The fields of a fit that come from its solution.
train_svm <- function(task, inputs, kernel, cost, probability, precision) {
  folds <- if (probability) min(5, length(task$rows)) else 0
  if (probability) task$folds <- svm_folds(task$counts, folds)
  variants <- list(cost = rep(cost, folds + 1), fold = 0:folds)
  solved <- solve_svm(task, svm_points(task, inputs, kernel, cost, precision), variants)
  warn_of_svm(task, solved)
  machine <- svm_machine(task, solved, 1)
  support <- as_plain(inputs[machine$support, , drop = FALSE])
  c(
    list(
      SV = support, index = task$rows[machine$support], coefs = machine$coefs, rho = machine$rho,
      nSV = machine$nSV, tot.nSV = nrow(support), objective = sum(solved$objective[, 1]),
      gap = max(solved$gap[, 1]), converged = all(solved$converged[, 1] == 1)
    ),
    if (probability) calibrate_svm(task, solved$held_out)
  )
}

# One variant's machine: its `support` among the task's rows, `coefs`, `nSV` and `rho`.
svm_machine <- function(task, solved, variant) {
  coefs <- solved$coefs[[variant]]
  support <- which(rowSums(coefs != 0) > 0)
  list(
    support = support, coefs = coefs[support, , drop = FALSE], rho = solved$rho[, variant],
    nSV = diff(c(0L, findInterval(cumsum(task$counts), support)))
  )
}

warn_of_svm <- function(task, solved) {
  if (!all(solved$converged == 1)) {
    warn(
      "Training stopped with a gap of ", format(max(solved$gap), digits = 3),
      ", above `tolerance`. Scale the columns, or lower `cost`.",
      kind = "convergence"
    )
  }
  if (any(solved$margin[, 1] <= least_svm_margin)) {
    warn("The classes overlap too much for this `nu` to leave a margin. Raise it.", kind = "margin")
  }
}
