# Reads a formula for gpu_nls(): which names are parameters, and which parts are data.

# The `parameters`, and the self-starting model, or `guess`, that finds those that have no start.
curve_parameters <- function(formula, data, start, fixed, by) {
  if (!is.null(start) && !is.list(start) && !is_numbers(start)) {
    refuse(start, "start", "a named vector, list, matrix or data frame")
  }
  started <- colnames(start) %||% names(start)
  if (inherits(start, "gpu_nls")) started <- fit_model(start)$parameters
  if (length(by) && is.data.frame(start) && !is.numeric(start[["response"]])) {
    by <- c(by, "response")
  }
  parameters <- unique(c(setdiff(started, by), if (!is.character(fixed)) names(fixed)))
  guess <- find_guess(formula, data, parameters)
  complete <- all(guess$parameters %in% parameters) && !anyNA(start, recursive = TRUE)
  wanted <- !complete && !is.null(guess) && all(parameters %in% guess$parameters)
  if (wanted) parameters <- guess$parameters
  if (length(parameters) == 0 || any(parameters %in% c("", NA))) {
    abort("`start` must name the parameters and give their starting values.")
  }
  if (length(parameters) > curve_limits$parameters) {
    refuse_too_many(length(parameters), "parameters")
  }
  list(parameters = parameters, guess = if (wanted) guess)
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

term_name <- function(expr) if (is.name(expr)) as.character(expr) else deparse1(expr)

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
    name <- term_name(part)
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
# of a whole column. The list `first` gives the first terms, whatever they hold.
split_terms <- function(expr, parameters, variables, first = list()) {
  terms <- list()
  as_term <- function(part) {
    terms[[term_name(part)]] <<- part
    as.name(term_name(part))
  }
  lapply(first, as_term)
  expr <- rewrite(expr, function(part) {
    used <- all.vars(part)
    if (any(used %in% parameters) || !any(used %in% names(variables))) {
      return(NULL)
    }
    numeric <- all(vapply(variables[intersect(used, names(variables))], is_numbers, NA))
    listed <- any(vapply(first, identical, NA, part))
    if (is.name(part) || listed || !numeric || !is_elementwise(part)) as_term(part)
  })
  list(expr = expr, terms = terms)
}

# The model: `response`, `terms` and `expr` as code; `parameters`, `variables` and `env`; and, if
# starts are wanting, the `self_start`, with the name that the engine knows it by as `guess`. With
# no left side, or with parameters there, the difference of the sides is fitted to 0.
read_curve_formula <- function(formula, data, parameters, sizes, guess) {
  env <- new.env(parent = environment(formula) %||% globalenv())
  sides <- lapply(lapply(as.list(formula)[-1], expand_models, env), expand_indexing, sizes)
  if (length(sides) == 2 && any(all.vars(sides[[1]]) %in% parameters)) {
    sides <- list(call("-", sides[[2]], sides[[1]]))
  }
  if (length(sides) == 1) sides <- c(list(0), sides)
  unused <- setdiff(parameters, all.vars(sides[[2]]))
  if (length(unused)) abort("The parameter `", unused[1], "` is not in `formula`.")
  found <- find_variables(as.call(c(quote(list), sides, guess$inputs)), parameters, data, env)
  parts <- as.list(found$expr)[-1]
  if (!is.null(guess)) guess$inputs[] <- parts[-(1:2)]
  first <- if (!is.null(guess$name)) guess$inputs
  c(
    split_terms(parts[[2]], parameters, found$variables, first),
    list(
      response = parts[[1]], variables = found$variables, parameters = parameters, env = env,
      self_start = guess, guess = c(intersect(guess$name, engine_guesses), "none")[1]
    )
  )
}
