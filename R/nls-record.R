# What a table of curves keeps for its methods, and how they read it back.

curve_record <- function(formula, model, curves, plan) {
  used <- intersect(names(model$variables), unlist(lapply(model$terms, all.vars)))
  # As nls() does, it keeps the user's constants and helpers as they are now.
  code <- as.call(c(quote(list), model$expr, unname(model$terms)))
  own <- c(model$parameters, names(model$variables))
  options <- plan$options
  plan["starts"] <- list(NULL)
  c(model[c("parameters", "expr", "terms", "layout")], list(
    constants = as.list(portable_environment(code, model$env, own, Inf), TRUE, sorted = TRUE),
    formula = formula, estimator = options$estimator, precision = options$precision,
    free = sum(!options$fixed), response = on_host(curves$response),
    variables = lapply(model$variables[used], on_host), weights = on_host(curves$weights),
    plan = plan
  ))
}

curve_fields <- c("parameters", "expr", "terms", "constants", "layout", "response", "variables")

# The record of `table`, with the environment of its code as `env`.
curve_model <- function(table, fields = character()) {
  model <- fit_model(table, c(curve_fields, fields), "curve")
  check_field_fits("curve", all(table$curve >= 1 & table$curve <= model$layout$fits, na.rm = TRUE))
  c(model, list(env = list2env(model$constants, parent = globalenv()), guess = "none"))
}

# The same for inference, which needs the weights and the options of the fit.
inference_model <- function(table) {
  if (is.null(fit_model(table)$plan)) {
    abort("These fits were saved by a release that did not keep their weights: fit them again.")
  }
  curve_model(table, c("plan", "weights", "estimator"))
}

check_data_kept <- function(model) {
  if (is.null(model$response)) {
    abort(
      "Fits of data in pieces keep none of them: use `predict()` with `newdata` and no interval, ",
      "or fit the curves of interest again in memory."
    )
  }
}

# Calls `f(curves, rows)` on blocks of the `rows` of `table`, as by_curve_blocks() does. A row that
# is not `wanted` gets NA.
by_table_blocks <- function(table, model, wanted, columns, f) {
  check_data_kept(model)
  predictors <- lapply(model$terms, evaluate_term, model$variables, model$layout, model$env)
  curves <- list(response = model$response, predictors = predictors, weights = model$weights)
  fits <- replace(table$curve, !wanted %in% TRUE, NA)
  by_curve_blocks(curves, model$layout, fits, columns, f, 2^19 / length(model$parameters))
}

# Which parameters the `fits` were free to move: a matrix with a row for each.
free_parameters <- function(plan, fits) {
  bounds <- plan_bounds(plan_of_fits(plan, fits), length(fits))
  bounds$lower < bounds$upper & rep(!plan$options$fixed, each = length(fits))
}

# Was the response one vector? The methods then answer in the shapes of nls().
is_single_curve <- function(table, model) {
  nrow(table) == 1 && is.null(model$layout$group) && model$layout$fits == 1 &&
    !is.matrix(model$response)
}

# The table of data in pieces, less the weights of the first.
without_weights <- function(table) {
  model <- attr(table, "model", exact = TRUE)
  if (!is.null(model$weights)) attr(table, "model")$weights <- model$weights[0]
  table
}
