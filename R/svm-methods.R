# Predictions, summaries and plots of support vector machines.

# A plain matrix with a column for each pair. `x` and `support` are features under the plan of
# `points`. Each class's support vectors meet the rows once, for all of their pairs.
svm_decisions <- function(machine, points, x, support) {
  classes <- length(machine$nSV)
  rho <- rep(machine$rho, each = nrow(x))
  if (classes <= 2) {
    return(kernel_sums(points, x, support, machine$coefs) - rho)
  }
  pairs <- class_pairs(classes)
  decisions <- matrix(-rho, nrow(x))
  for (class in seq_len(classes)) {
    own <- sum(machine$nSV[seq_len(class - 1)]) + seq_len(machine$nSV[class])
    sums <- kernel_sums(points, x, support[own, , drop = FALSE], machine$coefs[own, , drop = FALSE])
    joined <- which(pairs[1, ] == class | pairs[2, ] == class)
    decisions[, joined] <- decisions[, joined] + sums
  }
  decisions
}

# For each class, `f` of the decision values of its pairs, signed in its favour: a column each.
over_classes <- function(decisions, classes, f) {
  pairs <- class_pairs(classes)
  matrix(ncol = classes, vapply(seq_len(classes), function(class) {
    as_first <- decisions[, pairs[1, ] == class, drop = FALSE]
    f(cbind(as_first, -decisions[, pairs[2, ] == class, drop = FALSE]))
  }, numeric(nrow(decisions))))
}

# Ties go to the earlier class.
elected_class <- function(decisions, classes) {
  max.col(over_classes(decisions, classes, function(own) rowSums(own > 0)), "first")
}

check_svm <- function(object, arg = deparse(substitute(object))) {
  check_model(object, c(
    "type", "kernel", "precision", "x", "y", "levels", "labels", "x.scale", "y.scale", "SV",
    "coefs", "rho", "nSV", intersect(c("probA", "probB"), names(attr(object, "outline")))
  ), arg)
  check_field_fits("type", isTRUE(object$type %in% names(svm_type_arguments)))
  classifies <- is_svm_classification(object$type)
  classes <- if (classifies) length(object$labels) else 1
  are_known <- all(object$labels %in% seq_along(object$levels))
  check_field_fits("labels", !classifies || classes > 1 && are_known)
  check_field_fits("levels", identical(object$levels, levels(object$y)))
  pairs <- max(1, classes * (classes - 1) / 2)
  check_field_sizes(object, nSV = classes, rho = pairs)
  count <- sum(object$nSV)
  check_field_fits("nSV", all(object$nSV >= 0) && identical(count, nrow(object$coefs)))
  check_field_sizes(object, SV = count * ncol(object$x), coefs = count * max(1, classes - 1))
  if (!is.null(object[["probA"]])) check_field_sizes(object, probA = pairs, probB = pairs)
  is_scaling <- function(scaling, size) {
    identical(unname(lengths(scaling)), c(size, size)) && all(is.finite(unlist(scaling)))
  }
  check_field_fits("x.scale", is_scaling(object$x.scale, ncol(object$x)))
  check_field_fits("y.scale", !is_svm_regression(object$type) || is_scaling(object$y.scale, 1L))
  object
}

decisions_at <- function(object, x) {
  if (nrow(x) == 0) {
    return(matrix(0, 0, length(object$rho)))
  }
  k <- resident(gpu_kernel_matrix(
    scaled_inputs(x, object$x.scale), object$SV, object$kernel,
    precision = object$precision
  ))
  svm_decisions(object, list(plan = k$plan, precision = k$precision), k$rows, k$cols)
}

#' Use a support vector machine
#'
#' Predictions and plots for a fit of [gpu_svm()].
#'
#' @param object,x A [gpu_svm()] fit.
#' @param newdata Inputs, or a data frame for a formula. `NULL` means the data of the fit.
#' @param type `"class"` is the winner of the votes, or for one-class `TRUE` for a usual row.
#'   `"prob"` needs a fit with `probability = TRUE`; its likeliest class can differ from the winner.
#'   `"decision"` gives the decision values. `"response"` is for regression. The default is
#'   `"class"` or `"response"`.
#' @param decision.values,probability `TRUE` to attach those values too, as e1071 does, in the
#'   attributes `decision.values` and `probabilities`.
#' @param which `"fit"`, `"tuning"` or both. The default is `"tuning"` after a search.
#' @param ... For `plot()`, graphical arguments.
#' @return `predict()` gives a factor, or a logical or numeric vector. Probabilities are a matrix
#'   with a column for each level, and decision values a matrix with one for each pair. `fitted()`
#'   is `predict()` on the fit's data, and `residuals()` is for regression. For a linear kernel,
#'   `coef()` gives the intercept and slopes of the decision value in the scaled columns, with a
#'   column for each pair if there are several.
#'
#'   `"tuning"` plots the cross-validated error, and rings the best. `"fit"` plots a regression as
#'   for [gpu_ksmooth()]. For classes in two columns it shows their regions, with the support
#'   vectors ringed. Otherwise it shows each row's margin: the least decision value in favour of its
#'   own class.
#' @seealso [gpu_svm()], [cudastat-models]
#' @examples
#' fit <- gpu_svm(Species ~ Petal.Length + Petal.Width, iris)
#' table(predict(fit), iris$Species)
#' predict(fit, iris[c(1, 71), ], type = "decision")
#' plot(fit)
#' @export
predict.gpu_svm <- function(object, newdata = NULL,
                            type = c("class", "prob", "decision", "response"),
                            decision.values = FALSE, probability = FALSE, ...) {
  check_dots_empty(...)
  if (any(check_flag(decision.values), check_flag(probability))) {
    return(structure(
      if (missing(type)) predict(object, newdata) else predict(object, newdata, type),
      decision.values = if (decision.values) predict(object, newdata, "decision"),
      probabilities = if (probability) predict(object, newdata, "prob")
    ))
  }
  regresses <- is_svm_regression(check_svm(object)$type)
  type <- if (missing(type) && regresses) "response" else check_choice(type)
  if (type != "decision" && regresses != (type == "response")) {
    abort("`type` cannot be \"", type, "\" for ", object$type, ".")
  }
  if (type == "prob" && is.null(object[["probA"]])) {
    abort("Probabilities need a classifier that was fitted with `probability = TRUE`.")
  }
  values <- predict_points(object, newdata, outputs = length(object$rho), function(x) {
    svm_outputs(object, decisions_at(object, x), type)
  })
  if (type != "class" || is.null(object$levels)) {
    return(values)
  }
  structure(values, levels = object$levels, class = class(object$y))
}

svm_outputs <- function(object, decisions, type) {
  labels <- object$labels
  if (type == "decision") {
    pairs <- if (length(labels)) matrix(object$levels[labels][class_pairs(length(labels))], 2)
    `colnames<-`(decisions, if (length(labels)) paste(pairs[1, ], pairs[2, ], sep = "/"))
  } else if (type == "prob") {
    all_levels <- matrix(0, nrow(decisions), length(object$levels))
    all_levels[, labels] <- coupled_probabilities(decisions, object)
    `colnames<-`(all_levels, object$levels)
  } else if (type == "response") {
    object$y.scale[[1]] + object$y.scale[[2]] * decisions[, 1]
  } else if (length(labels)) {
    labels[elected_class(decisions, length(labels))]
  } else {
    decisions[, 1] > 0
  }
}

#' @export
fitted.gpu_svm <- function(object, ...) {
  check_dots_empty(...)
  predict(object)
}

#' @export
coef.gpu_svm <- function(object, ...) {
  check_method_dots("coef", ...)
  if (!identical(check_svm(object)$kernel, kernel_linear())) {
    abort("Only `kernel = \"linear\"` has slopes. See `coefs` for the support vectors' weights.")
  }
  classes <- rep(seq_along(object$nSV), object$nSV)
  pairs <- if (length(object$labels)) class_pairs(length(object$labels)) else cbind(1:2)
  slopes <- apply(pairs, 2, function(pair) {
    first <- object$coefs[, pair[2] - 1] * (classes == pair[1])
    crossprod(object$SV, first + object$coefs[, pair[1]] * (classes == pair[2]))
  })
  terms <- svm_outputs(object, rbind(-object$rho, matrix(slopes, ncol = ncol(pairs))), "decision")
  rownames(terms) <- c("(Intercept)", column_labels(object$x))
  if (ncol(terms) == 1) terms[, 1] else terms
}

#' @export
residuals.gpu_svm <- function(object, ...) {
  check_method_dots("residuals", ...)
  if (!is_svm_regression(check_svm(object)$type)) abort("Only regression has residuals.")
  naresid(object$na.action, object$y) - predict(object)
}

describe_svm <- function(fit, digits) {
  numbers <- function(values) paste(names(values), signif(values, digits))
  settings <- unlist(fit[intersect(svm_type_arguments[[fit$type]], c("cost", "nu", "epsilon"))])
  has_gamma <- !is.na(fit$gamma)
  is_radial <- has_gamma && fit$kernel$family == "gaussian"
  kernel <- if (is_radial) "radial kernel" else format(fit$kernel, digits = digits)
  c(
    paste0("Support vector machine for ", fit$type, " on ", describe_points(fit$x)),
    paste0("  ", toString(c(kernel, numbers(c(if (is_radial) c(gamma = fit$gamma), settings))))),
    paste0(
      "  ", count_of(fit$tot.nSV, "support vector"),
      if (length(fit$labels)) paste(" in", length(fit$labels), "classes"),
      if (!fit$converged) "; not converged"
    ),
    if (!is.null(fit$tuning)) {
      paste0(
        "  cross-validated ", svm_error_name(fit), " ", signif(min(fit$tuning$error), digits),
        if (nrow(fit$tuning) > 1) paste(", the least of", nrow(fit$tuning))
      )
    }
  )
}

svm_error_name <- function(fit) if (is_svm_regression(fit$type)) "mean squared error" else "error"

# How the fit does on its own rows.
svm_training_scores <- function(fit) {
  fit["na.action"] <- list(NULL)
  weights <- fit$weights %||% rep(1, nrow(fit$x))
  if (is_svm_regression(fit$type)) {
    return(list(rmse = regression_rmse(fit)))
  }
  predicted <- predict(fit)
  if (is.null(fit$y)) {
    return(list(inlier_share = weighted.mean(predicted, weights)))
  }
  list(
    accuracy = weighted.mean(predicted == fit$y, weights),
    confusion = table(observed = fit$y[weights > 0], predicted = predicted[weights > 0])
  )
}

facts_of.gpu_svm <- function(object, digits = 4) {
  fit <- check_svm(object)
  check_model(fit, c("cost", "gamma", "index", "tot.nSV", "objective", "converged"), "object")
  check_field_sizes(fit, index = nrow(fit$SV))
  check_field_fits("x", is.null(fit$y) || length(fit$y) == nrow(fit$x))
  delayedAssign("scores", svm_training_scores(fit))
  titles <- c(
    rmse = "training RMSE", accuracy = "training accuracy", confusion = "confusion",
    inlier_share = "share of usual rows"
  )
  tables <- Filter(length, list(
    support_vectors = if (length(fit$labels)) setNames(fit$nSV, fit$levels[fit$labels]),
    tuning = if (NROW(fit$tuning) > 1) fit$tuning
  ))
  model_facts(
    describe_svm(fit, digits), count_observations(fit$x, fit$weights),
    summary = c(scores, tables), shown = c(setNames(scores, titles[names(scores)]), tables),
    glance = c(
      fit[c("cost", "gamma", "tot.nSV", "objective", "converged")], scores[1],
      cv_error = if (is.null(fit$tuning)) NA_real_ else min(fit$tuning$error)
    ),
    response = if (is_svm_regression(fit$type)) fit$y,
    tidy = function() {
      coefs <- spread_columns(one_as_vector(fit$coefs), "coef")
      class <- if (length(fit$labels)) list(class = fit$y[fit$index])
      data.frame(c(list(row = fit$index), class, coefs))
    },
    augment = function(newdata) {
      Filter(Negate(is.null), list(
        .fitted = predict(fit, newdata),
        .prob_ = if (!is.null(fit[["probA"]])) predict(fit, newdata, type = "prob")
      ))
    }
  )
}
