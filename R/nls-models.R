# The models that a formula may call: the self-starting ones of stats, and the user's own.

self_starting <- list(
  SSlogis = quote(Asym / (1 + exp((xmid - input) / scal))),
  SSfpl = quote(A + (B - A) / (1 + exp((xmid - input) / scal))),
  SSmicmen = quote(Vm * input / (K + input)),
  SSasymp = quote(Asym + (R0 - Asym) * exp(-exp(lrc) * input)),
  SSasympOff = quote(Asym * (1 - exp(-exp(lrc) * (input - c0)))),
  SSasympOrig = quote(Asym * (1 - exp(-exp(lrc) * input))),
  SSbiexp = quote(A1 * exp(-exp(lrc1) * input) + A2 * exp(-exp(lrc2) * input)),
  SSfol = quote(
    Dose * exp(lKe + lKa - lCl) * (exp(-exp(lKe) * input) - exp(-exp(lKa) * input)) /
      (exp(lKa) - exp(lKe))
  ),
  SSgompertz = quote(Asym * exp(-b2 * b3^x)),
  SSweibull = quote(Asym - Drop * exp(-exp(lrc) * x^pwr))
)

# The function that `expr` calls, or NULL.
called_function <- function(expr, env) {
  head <- if (is.call(expr)) expr[[1]]
  f <- if (is.name(head)) {
    get0(as.character(head), env, mode = "function") %||% stats_model(as.character(head))
  } else if (is_call_to(head, c("::", "$", "[["))) {
    tryCatch(eval(head, env), error = function(e) NULL)
  }
  if (is.function(f)) f
}

stats_model <- function(name) if (name %in% names(self_starting)) getExportedValue("stats", name)

# The name in stats of the self-starting model `f`, or NULL.
stats_model_name <- function(f) {
  if (inherits(f, "selfStart")) {
    Find(function(name) identical(f, stats_model(name)), names(self_starting))
  }
}

# The arguments of a call of the self-starting model `f`, in the order of its signature.
model_arguments <- function(expr, f) {
  arguments <- tryCatch(as.list(match.call(f, expr))[-1], error = function(e) NULL)
  if (!all(names(Filter(is_empty_argument, formals(f))) %in% names(arguments))) {
    abort(short_code(expr[[1]]), " in `formula` takes the arguments ", toString(formalArgs(f)), ".")
  }
  arguments[intersect(formalArgs(f), names(arguments))]
}

# For a right side that is one call of a self-starting model with a name for each parameter: the
# `model`, its `name` if it is from stats, the `parameters`, their `roles` among its arguments, and
# the other arguments as `inputs`. Otherwise NULL. `started` names those that have a start.
find_guess <- function(formula, data, started) {
  env <- environment(formula) %||% globalenv()
  rhs <- formula[[length(formula)]]
  model <- called_function(rhs, env)
  if (!inherits(model, "selfStart")) {
    return(NULL)
  }
  arguments <- model_arguments(rhs, model)
  roles <- attr(model, "pnames") %||% names(Filter(x = arguments, function(argument) {
    name <- term_name(argument)
    known <- name %in% names(data) || (exists(name, env) && !is.function(get(name, env)))
    is.name(argument) && (name %in% started || !known)
  }))
  parameters <- vapply(arguments[roles], term_name, "", USE.NAMES = FALSE)
  inputs <- arguments[setdiff(names(arguments), roles)]
  apart <- !anyDuplicated(parameters) && !any(parameters %in% unlist(lapply(inputs, all.vars)))
  if (all(vapply(arguments[roles], is.name, NA)) && apart) {
    list(
      model = model, name = stats_model_name(model), parameters = parameters, roles = roles,
      inputs = inputs
    )
  }
}

# Replaces the models of stats by their definitions. A user's model that computes its own gradient
# is defined again in `env`, without it.
expand_models <- function(expr, env) {
  rewrite(expr, function(part) {
    f <- called_function(part, env)
    name <- stats_model_name(f)
    if (!is.null(name)) {
      arguments <- lapply(model_arguments(part, f), expand_models, env)
      do.call(substitute, list(self_starting[[name]], arguments))
    } else if (inherits(f, "selfStart") || (is_users_function(f) && has_gradient(f))) {
      name <- term_name(part[[1]])
      env[[name]] <- value_only(f)
      as.call(c(as.name(name), lapply(as.list(part)[-1], expand_models, env)))
    }
  })
}

has_gradient <- function(f) any(grepl("\"gradient\"|gradient = ", deparse(body(f))))

# `f` less all that its value does not depend on, since the compiler makes its own derivatives.
value_only <- function(f) {
  env <- new.env(parent = environment(f))
  code <- rewrite(without_attributes(body(f)), function(part) {
    if (!is.null(stats_model_name(called_function(part, env)))) expand_models(part, env)
  })
  as.function(c(formals(f), list(needed_lines(code))), env)
}

without_attributes <- function(code) {
  rewrite(code, function(part) {
    sets <- c("attr", "attributes", "names")
    if (is_call_to(part, c("<-", "=")) && is_call_to(part[[2]], sets)) {
      part[[2]][[2]]
    } else if (is_call_to(part, c("structure", "as.vector", "unname")) && length(part) > 1) {
      without_attributes(part[[2]])
    }
  })
}

# A backward slice of a block: the lines that return, or set a variable that a later one reads. A
# branch is sliced as well. `wanted` names what is read after the block, if that is not the last.
needed_lines <- function(code, wanted = NULL) {
  lines <- if (is_call_to(code, "{")) as.list(code)[-1] else list(code)
  kept <- list()
  for (line in rev(lines)) {
    is_value <- is.null(wanted)
    if (is_value || "return" %in% all.names(line) || any(assigned_names(line) %in% wanted)) {
      if (is_call_to(line, "if")) line[-(1:2)] <- lapply(line[-(1:2)], needed_lines, wanted)
      kept <- c(list(line), kept)
      wanted <- union(as.character(wanted), all.vars(line))
    }
  }
  as.call(c(as.name("{"), kept))
}

assigned_names <- function(code) {
  names <- character()
  rewrite(code, function(part) {
    if (is_call_to(part, c("<-", "="))) names <<- c(names, all.vars(part[[2]])[1])
    NULL
  })
  names
}
