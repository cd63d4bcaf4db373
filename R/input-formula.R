# The variables of a formula, read as R/input-classes.R says before R's model.frame() sees them.

# `code` is a list of the formula and of expressions such as the weights. Their variables are found
# in `data`, and then in `env`. The result has both again, with those variables decoded and in the
# given `units`; the `units` that they now have; and the names of those that are `classed`.
conform_variables <- function(code, data, env, units = NULL) {
  names <- unique(unlist(lapply(code, all.vars)))
  columns <- if (is.list(data)) names(data)
  if ("." %in% names) names <- union(names, columns)
  if (is.environment(data)) env <- data
  overlay <- new.env(parent = env %||% globalenv())
  found <- classed <- character()
  for (name in setdiff(names, c(".", "", NA))) {
    x <- if (name %in% columns) data[[name]] else tryCatch(get0(name, overlay), error = identity)
    unit <- if (name %in% names(units)) units[[name]] else unit_of(x)
    found[[name]] <- unit
    if (is.data.frame(x) && any(vapply(x, is_encoded, NA))) {
      x[] <- lapply(x, decoded) # as in `y ~ d$x`
    } else if (is_encoded(x) || !is.na(unit_of(x))) {
      x <- in_unit(x, unit, paste0("Variable `", name, "`"))
      classed <- c(classed, name)
    } else {
      next
    }
    if (name %in% columns) data[[name]] <- x else overlay[[name]] <- x
  }
  if (length(overlay) > 0) env <- overlay
  list(data = if (is.environment(data)) env else data, env = env, units = found, classed = classed)
}

# model.frame(), with incomplete rows left in, and with the variables' units in the attribute
# `units`. `...` are expressions, such as `weights` and `subset`.
evaluate_frame <- function(formula, data, ..., units = NULL) {
  home <- environment(formula)
  read <- conform_variables(list(formula, ...), data, home, units)
  environment(formula) <- read$env
  call <- as.call(list(
    quote(model.frame), quote(formula), quote(read$data),
    na.action = na.pass, ...
  ))
  frame <- tryCatch(eval(call), error = function(e) {
    abort("The formula cannot be evaluated: ", conditionMessage(e), ".")
  })
  environment(attr(frame, "terms")) <- home
  structure(frame, units = read$units)
}

# As in lm(), a level of an input counts only if a complete row has it. Rows of other levels are
# incomplete already, and get NA.
drop_unused_levels <- function(frame) {
  inputs <- setdiff(seq_along(frame), attr(attr(frame, "terms"), "response"))
  coded <- Filter(function(j) is.factor(frame[[j]]) || is.character(frame[[j]]), inputs)
  complete <- if (length(coded)) complete.cases(frame)
  for (j in if (any(complete)) coded) {
    values <- frame[[j]]
    if (is.character(values) && is.null(dim(values))) values <- factor(values)
    used <- levels(values)[tabulate(values[complete], nlevels(values)) > 0]
    if (length(used) < nlevels(values)) frame[[j]] <- factor(values, used, exclude = NULL)
  }
  frame
}

# Evaluates `call`, of model.frame() or glm(), in `frame`, on conformed variables. `finish` is given
# its result, and a function that makes terms conform new data in the same way.
with_conformed_variables <- function(call, frame, finish) {
  formula <- as.formula(eval(call$formula, frame), env = frame)
  home <- environment(formula)
  extras <- as.list(call)[intersect(c("weights", "subset", "offset"), names(call))]
  read <- conform_variables(c(formula, extras), eval(call$data, frame), home)
  environment(formula) <- read$env
  call$formula <- formula
  if (!is.null(call$data)) call$data <- quote(.conformed_data)
  call <- sparing_complete_frames(call, read$data, frame)
  result <- eval(call, list(.conformed_data = read$data), frame)
  finish(result, function(terms) {
    environment(terms) <- home
    conforming_terms(terms, read$units[read$classed])
  })
}

# The `call` of model.frame() or glm(), with an `na.action` that does not copy a complete frame.
sparing_complete_frames <- function(call, data, env) {
  own <- attr(data, "na.action")
  action <- if ("na.action" %in% names(call)) {
    eval(call$na.action, env)
  } else {
    if (is.null(own) || is.numeric(own)) getOption("na.action") else own
  }
  usual <- list(na.omit = stats::na.omit, na.exclude = stats::na.exclude)
  if (is.character(action)) action <- usual[[action[1]]]
  if (any(vapply(usual, identical, NA, action))) {
    call$na.action <- function(frame) if (anyNA(frame, recursive = TRUE)) action(frame) else frame
  }
  call
}

# `terms` that bring each variable in `units` to that unit, wherever R evaluates them.
conforming_terms <- function(terms, units) {
  if (length(units) == 0) {
    return(terms)
  }
  helpers <- new.env(parent = baseenv())
  for (name in c("decoded", "unit_of", "in_unit")) {
    helpers[[name]] <- `environment<-`(get(name), helpers)
  }
  conformed <- Map(function(name, unit) {
    as.call(list(helpers$in_unit, as.name(name), unit, paste0("Variable `", name, "`")))
  }, names(units), units)
  wrap <- function(code) {
    if (is.name(code)) {
      return(conformed[[as.character(code)]] %||% code)
    }
    if (!is.call(code) || identical(code[[1]], quote(`$`))) {
      return(code)
    }
    as.call(c(code[[1]], lapply(as.list(code)[-1], wrap)))
  }
  attr(terms, "predvars") <- wrap(attr(terms, "predvars"))
  terms
}
