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

# The table of data in pieces, less the weights of the first.
without_weights <- function(table) {
  model <- attr(table, "model", exact = TRUE)
  if (!is.null(model$weights)) attr(table, "model")$weights <- model$weights[0]
  table
}
