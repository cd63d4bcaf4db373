# Reads the arguments of gpu_svm() into the task of R/svm-problems.R.

svm_type_arguments <- list(
  "C-classification" = c("cost", "class.weights", "probability"),
  "nu-classification" = c("nu", "class.weights", "probability"),
  "eps-regression" = c("cost", "epsilon", "probability"),
  "nu-regression" = c("cost", "nu", "probability"),
  "one-classification" = "nu"
)

svm_kernel_arguments <- list(
  radial = "gamma", linear = character(), polynomial = c("gamma", "degree", "coef0"),
  sigmoid = c("gamma", "coef0")
)

most_svm_classes <- 1000

takes_gamma <- function(kernel) is.character(kernel) && kernel != "linear"

refuse_unused_svm_arguments <- function(type, kernel, given) {
  used <- c(svm_type_arguments[[type]], if (is.character(kernel)) svm_kernel_arguments[[kernel]])
  is_default <- function(x, default) identical(x, default) || identical(as_number(x), default)
  is_changed <- !mapply(is_default, given, formals(gpu_svm.default)[names(given)])
  unused <- setdiff(names(given)[is_changed], used)
  if (length(unused)) {
    owner <- if (unused[1] %in% unlist(svm_kernel_arguments)) "this `kernel`" else type
    abort("`", unused[1], "` has no meaning for ", owner, ".")
  }
}

check_grid <- function(values, arg) sort(unique(unname(check_scales(values, arg))))

check_folds <- function(cross, rows, combinations) {
  cross <- check_count(cross %||% if (combinations > 1) min(5, rows) else 0, 0, rows, "cross")
  if (cross == 1 || (cross == 0 && combinations > 1)) {
    abort("`cross` must be at least 2", if (combinations > 1) ", to choose `cost` or `gamma`", ".")
  }
  cross
}

svm_kernel <- function(gamma, kernel, degree, coef0) {
  if (!is.character(kernel)) {
    return(check_kernel(kernel))
  }
  degree <- check_count(degree, max = 100)
  coef0 <- check_number(coef0)
  switch(kernel,
    radial = kernel_gaussian(1 / sqrt(2 * gamma)),
    linear = kernel_linear(),
    polynomial = if (coef0 >= 0) {
      kernel_polynomial(degree, gamma, coef0)
    } else {
      kernel_formula(~ (gamma * dot + coef0)^degree, gamma = gamma, coef0 = coef0)
    },
    sigmoid = kernel_formula(~ tanh(gamma * dot + coef0), gamma = gamma, coef0 = coef0)
  )
}

# model_data() with the `type`, and with `y` as a factor, a plain vector or NULL.
svm_data <- function(x, y, type, weights, na.action) {
  if (!is.null(y)) y <- as_response(y, "y", column_units(y))
  usual <- if (is.factor(y)) "C-classification" else "eps-regression"
  if (is.null(y)) usual <- "one-classification"
  type <- check_choice(type %||% usual, names(svm_type_arguments), "type")
  if (is.null(y) != (type == "one-classification")) {
    abort(type, if (is.null(y)) " needs a response, `y`." else " takes no response.")
  }
  if (is.factor(y) && is_svm_regression(type)) abort("`y` must be numbers for ", type, ".")
  if (is.matrix(y)) y <- as_one_column(y)
  if (!is.null(weights)) weights <- as_one_column(as_numbers(weights, NA, "`weights`"), "weights")
  data <- model_data(x, y = y, weights = weights, na.action = na.action)
  check_weights(data$weights, "weights")
  if (is_svm_classification(type) && !is.factor(y)) {
    if (any(data$y != round(data$y))) abort("Numbers in `y` must be whole for ", type, ".")
    data$y <- factor(data$y)
  }
  c(data, list(type = type))
}

# The centres and scales of `x` and, for regression, of `y`. Rows of no weight have no say.
svm_scaling <- function(data, scale) {
  if (!is.logical(scale) || anyNA(scale) || !length(scale) %in% c(1, ncol(data$x))) {
    refuse(scale, "scale", "TRUE or FALSE, once or for each column")
  }
  counted <- if (any(data$weights == 0)) which(data$weights > 0)
  survey_of <- function(x) survey_columns(if (is.null(counted)) x else take_rows(x, counted))
  scaling <- function(survey, wanted) {
    found <- column_scaling(survey)
    wanted <- rep_len(wanted, length(found$scale))
    list(
      "scaled:center" = ifelse(wanted, found$center, 0),
      "scaled:scale" = ifelse(wanted, found$scale, 1)
    )
  }
  list(
    x = scaling(if (is.null(counted)) data$survey else survey_of(data$x), scale),
    y = if (is_svm_regression(data$type)) {
      scaling(survey_of(cbind(data$y)), any(scale, attr(scale, "y")))
    }
  )
}

# On the device, in double.
scaled_inputs <- function(x, scaling) {
  plan <- list(features = feature_recipe(seq_len(ncol(x)), scaling[[1]], 1 / scaling[[2]]))
  with_shape(kernel_features(x, plan, "double"), dim(x), list(NULL, colnames(x)))
}

# A task also has its `rows` in the data, the `labels` of its classes among the levels, its rows'
# `copies`, which leave out the classes' weights, and the `unit` of its `y`.
svm_task <- function(data, y_scaling, class.weights, nu, epsilon, tolerance) {
  weights <- data$weights %||% rep(1, nrow(data$x))
  rows <- which(weights > 0)
  used <- svm_type_arguments[[data$type]]
  task <- list(
    type = data$type, counts = length(rows), nu = NULL, epsilon = NULL,
    tolerance = check_number(tolerance, min = 1e-12, max = 1)
  )
  if ("nu" %in% used) task$nu <- check_number(nu, above = 0, max = 1)
  if ("epsilon" %in% used) task$epsilon <- check_number(epsilon, min = 0)
  factors <- 1
  if (is.factor(data$y)) {
    codes <- as.integer(data$y)[rows]
    rows <- rows[order(codes)]
    counts <- tabulate(codes, nlevels(data$y))
    task$labels <- which(counts > 0)
    task$counts <- counts[task$labels]
    classes <- length(task$counts)
    if (!classes %in% 2:most_svm_classes) {
      abort("`y` must have from 2 to ", most_svm_classes, " classes, not ", classes, ".")
    }
    factors <- rep(class_factors(class.weights, levels(data$y), counts), counts)
  } else if (!is.null(data$y)) {
    task$unit <- y_scaling[[2]]
    task$y <- (data$y[rows] - y_scaling[[1]]) / task$unit
  }
  task <- c(task, list(rows = rows, copies = weights[rows], weights = weights[rows] * factors))
  if (task$type == "nu-classification") check_nu_feasible(task)
  task
}

class_factors <- function(class.weights, levels, counts) {
  if (identical(class.weights, "inverse")) {
    return(1 / counts)
  }
  factors <- rep(1, length(levels))
  if (is.null(class.weights)) {
    return(factors)
  }
  # `1 / table(y)` is infinite for a level without rows.
  if (is.numeric(class.weights)) class.weights[names(class.weights) %in% levels[counts == 0]] <- 1
  given <- check_scales(class.weights, "class.weights")
  places <- match(names(given), levels)
  if (length(places) == 0 || anyNA(places) || anyDuplicated(places)) {
    abort("`class.weights` must be named after classes of `y`, each once.")
  }
  replace(factors, places, given)
}

check_nu_feasible <- function(task) {
  totals <- rowsum(task$weights, task_classes(task))
  most <- 2 * min(totals) / (min(totals) + max(totals))
  if (task$nu > most * (1 + 1e-12)) {
    abort("`nu` can be at most ", format(most, digits = 3), " for classes of such unequal sizes.")
  }
}
