# Reads a formula for gpu_nls(): which names are parameters, and which parts are data.

# R's self-starting models, by their definitions. The first three can find their own start here.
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

# The arguments of a call of one of those, in the order of its signature, or NULL.
self_start_arguments <- function(expr) {
  if (is.call(expr) && is_call_to(expr[[1]], "::")) expr[[1]] <- expr[[1]][[3]]
  if (!is_call_to(expr, names(self_starting))) {
    return(NULL)
  }
  name <- as.character(expr[[1]])
  model <- getExportedValue("stats", name)
  arguments <- tryCatch(as.list(match.call(model, expr))[-1], error = function(e) NULL)
  wanted <- names(formals(model))
  if (!setequal(names(arguments), wanted)) {
    abort("`", name, "` in `formula` takes the arguments ", toString(wanted), ".")
  }
  structure(arguments[wanted], model = name)
}

# For a right side that is one call of a model that can find its start: its `name`, `input` and
# `parameters`. Otherwise NULL.
find_guess <- function(rhs) {
  arguments <- self_start_arguments(rhs)
  name <- attr(arguments, "model")
  if (isTRUE(name %in% names(self_starting)[1:3]) && all(vapply(arguments[-1], is.name, NA))) {
    parameters <- unname(vapply(arguments[-1], as.character, ""))
    if (!anyDuplicated(parameters)) {
      list(name = name, input = arguments[[1]], parameters = parameters)
    }
  }
}

# Rewrites `expr` from the top: `replace(part)` gives a part's replacement, or NULL to look inside.
rewrite <- function(expr, replace, depth = 0) {
  if (depth > expression_limits$depth) abort("`formula` is nested too deeply.")
  replacement <- replace(expr)
  if (!is.null(replacement) || !is.call(expr)) {
    return(replacement %||% expr)
  }
  for (i in seq_along(expr)[-1]) {
    if (is.language(expr[[i]]) && !is_empty_argument(expr[[i]])) {
      expr[[i]] <- rewrite(expr[[i]], replace, depth + 1)
    }
  }
  expr
}

expand_self_starting <- function(expr) {
  rewrite(expr, function(part) {
    arguments <- self_start_arguments(part)
    if (!is.null(arguments)) {
      do.call(substitute, list(
        self_starting[[attr(arguments, "model")]], lapply(arguments, expand_self_starting)
      ))
    }
  })
}

# The lengths of the elements of a list `start` that the formula indexes, as `b[2]` or `b[group]`.
vector_parameters <- function(expr, start) {
  indexed <- character()
  rewrite(expr, function(part) {
    if (is_call_to(part, c("[", "[[")) && is.name(part[[2]])) {
      indexed <<- c(indexed, as.character(part[[2]]))
    }
    NULL
  })
  if (is.list(start) && !is.data.frame(start)) lengths(start[intersect(names(start), indexed)])
}

# As in nls(), the elements of the vector `b` are the parameters b1, b2...
spread_vectors <- function(values, sizes) {
  if (!is.list(values) || !any(names(values) %in% names(sizes))) {
    return(values)
  }
  do.call(c, lapply(seq_along(values), function(i) {
    name <- names(values)[i]
    if (!name %in% names(sizes)) {
      return(values[i])
    }
    setNames(as.list(values[[i]]), paste0(name, seq_along(values[[i]])))
  }))
}

expand_indexing <- function(expr, sizes) {
  rewrite(expr, function(part) {
    if (!is_call_to(part, c("[", "[[")) || !deparse1(part[[2]]) %in% names(sizes)) {
      return(NULL)
    }
    name <- as.character(part[[2]])
    elements <- lapply(paste0(name, seq_len(sizes[[name]])), as.name)
    index <- if (length(part) == 3) part[[3]]
    if (is.language(index)) {
      choose <- function(i, rest) {
        bquote(ifelse(as.numeric(.(index)) == .(i), .(elements[[i]]), .(rest)))
      }
      return(Reduce(choose, seq_along(elements), NaN, right = TRUE))
    }
    if (!is_number(index) || !index %in% seq_along(elements)) {
      abort(short_code(part), " in `formula` is not among the values of `start`.")
    }
    elements[[index]]
  })
}

is_extraction <- function(expr) is_call_to(expr, c("$", "@", "[", "[["))

# Can `expr` be computed for all fits at once, because no row of it depends on another?
is_elementwise <- function(expr) {
  if (!is.call(expr)) {
    return(TRUE)
  }
  name <- if (is.name(expr[[1]])) as.character(expr[[1]]) else ""
  known <- name %in% c("(", "I", "as.numeric") || (nzchar(name) && is_known(name, internal = FALSE))
  known && all(vapply(as.list(expr)[-1], is_elementwise, NA))
}

# Finds the data of `expr` in `data` or `env`. It returns the `variables`, and `expr` with any part
# such as `frame$x` turned into the name of one. Single numbers of `env` are left to the compiler.
find_variables <- function(expr, parameters, data, env) {
  variables <- list()
  expr <- rewrite(expr, function(part) {
    lookup <- is.name(part) || is_extraction(part)
    if (!lookup || any(all.vars(part) %in% parameters)) {
      return(NULL)
    }
    name <- if (is.name(part)) as.character(part) else deparse1(part)
    value <- tryCatch(decoded(eval(part, data, env)), error = function(e) NULL)
    if (is.null(value) || is.function(value)) {
      abort("`", name, "` in `formula` is neither a parameter in `start` nor a variable in `data`.")
    }
    if (length(value) == 1 && !any(all.vars(part) %in% names(data))) {
      return(part)
    }
    variables[[name]] <<- value
    as.name(name)
  })
  list(expr = expr, variables = variables)
}

# Splits the right side into `terms`, which R computes from the variables, and an `expr` of them and
# the parameters for the compiler. R takes what the compiler cannot: factors, strings and functions
# of a whole column. `first`, if given, is the first term whatever it holds.
split_terms <- function(expr, parameters, variables, first = NULL) {
  terms <- list()
  as_term <- function(part) {
    name <- if (is.name(part)) as.character(part) else deparse1(part)
    terms[[name]] <<- part
    as.name(name)
  }
  if (!is.null(first)) as_term(first)
  expr <- rewrite(expr, function(part) {
    used <- all.vars(part)
    if (any(used %in% parameters) || !any(used %in% names(variables))) {
      return(NULL)
    }
    numeric <- all(vapply(variables[intersect(used, names(variables))], is_numbers, NA))
    if (is.name(part) || identical(part, first) || !numeric || !is_elementwise(part)) as_term(part)
  })
  list(expr = expr, terms = terms)
}

# The model: `response`, `terms` and `expr` as code, and `parameters`, `variables`, `guess`, `env`.
# With no left side, or with parameters there, the difference of the sides is fitted to 0.
read_curve_formula <- function(formula, data, parameters, sizes, guess) {
  env <- environment(formula) %||% globalenv()
  sides <- lapply(lapply(as.list(formula)[-1], expand_self_starting), expand_indexing, sizes)
  if (length(sides) == 2 && any(all.vars(sides[[1]]) %in% parameters)) {
    sides <- list(call("-", sides[[2]], sides[[1]]))
  }
  if (length(sides) == 1) sides <- c(list(0), sides)
  unused <- setdiff(parameters, all.vars(sides[[2]]))
  if (length(unused)) abort("The parameter `", unused[1], "` is not in `formula`.")
  parts <- call("list", sides[[1]], sides[[2]], guess$input %||% 0)
  found <- find_variables(parts, parameters, data, env)
  first <- if (!is.null(guess)) found$expr[[4]]
  c(
    split_terms(found$expr[[3]], parameters, found$variables, first),
    list(
      response = found$expr[[2]], variables = found$variables, parameters = parameters,
      guess = guess$name %||% "none", env = env
    )
  )
}
