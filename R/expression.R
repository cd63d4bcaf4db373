# The expression compiler: from R code to a program that either back end can run. The page
# docs/expressions.md shows its use.

# `nodes`, `numbers` and `outputs` repeat limits of src/core/expression.h. `steps` bounds the work
# on helper functions that call one another.
expression_limits <- list(nodes = 1024, numbers = 128, outputs = 128, depth = 100, steps = 20000)

# Compiles `expr`, or a list of expressions that then share their common parts.
# * `inputs`: the names of the values that differ from element to element.
# * `numbers`: named numbers. They lead `program$numbers`, where they may be changed afterwards.
# * `wrt`: names of inputs or numbers. The outputs are each expression's value and then its
#   derivatives by these.
# * `env`: where other names are found, as single numbers or as the user's own functions.
# * `arg`: the argument that errors blame.
compile_expression <- function(expr, inputs, numbers = numeric(), wrt = character(),
                               env = baseenv(), arg = "formula") {
  graph <- new_graph(arg)
  terms <- c(
    input_terms(graph, inputs, rep("double", length(inputs))),
    lapply(as.list(numbers), number_term, graph = graph)
  )
  if (!is.list(expr) && !is.expression(expr)) expr <- list(expr)
  outputs <- lapply(expr, function(one) {
    value <- walk_body(one, new_scope(graph, terms, env))
    c(list(value), differentiate(graph, value, terms[wrt]))
  })
  program <- as_program(graph, unlist(outputs, recursive = FALSE), inputs)
  names(program$numbers) <- c(names(numbers), character(length(graph$numbers) - length(numbers)))
  program
}

# Compiles a call of `f` on one input for each of `types`, whose names, if any, name its arguments,
# and then on the list `constants`. `f` may also be the name of a function that the compiler knows.
# `label` is the code that the user wrote for it. `results` are from result_functions().
compile_function <- function(f, types, constants = NULL, arg = "f", label = as.name(arg),
                             results = NULL) {
  graph <- new_graph(arg)
  inputs <- sprintf("input%d", seq_along(types))
  terms <- setNames(input_terms(graph, inputs, types), names(types))
  terms <- c(terms, lapply(constants, constant_term, graph = graph))
  name <- if (is.character(f)) f else known_function_name(f)
  scope <- new_scope(graph, list(), NULL)
  if (is.null(name) && !is_users_function(f)) {
    cannot_compile(graph, short_code(label), " is not supported. See `?gpu_map` for what is")
  }
  walk_one <- function(f) {
    if (is.null(name)) inline(f, arg, terms, scope) else apply_known(name, terms, scope)
  }
  as_program(graph, lapply(results %||% list(f), walk_one), inputs)
}

# A program's outputs as the columns of a matrix, computed on the host. `x` is a matrix with a
# column for each input.
evaluate_expression <- function(program, x) {
  .Call(ffi_evaluate_expression, list(program = program, x = x))
}

input_terms <- function(graph, inputs, types) {
  terms <- lapply(seq_along(inputs), function(i) term(add_node(graph, "input", NULL, i), types[i]))
  setNames(terms, inputs)
}

# The variables of one function call. `env` is NULL within the compiler's own definitions.
new_scope <- function(graph, terms, env, depth = 0) {
  list2env(list(graph = graph, terms = terms, env = env, depth = depth), parent = emptyenv())
}

cannot_compile <- function(graph, ...) abort("Cannot compile `", graph$arg, "`: ", ..., ".")

short_code <- function(expr) {
  text <- deparse(expr, nlines = 1)
  paste0("`", strtrim(text, 60), if (nchar(text) > 60) "...", "`")
}

is_call_to <- function(expr, names) {
  is.call(expr) && is.name(expr[[1]]) && as.character(expr[[1]]) %in% names
}

is_empty_argument <- function(x) identical(x, quote(expr = )) # nolint: spaces_inside_linter.

walk <- function(expr, scope, walker = walk_call) {
  graph <- scope$graph
  if (is.name(expr)) {
    return(walk_name(as.character(expr), scope))
  }
  if (!is.call(expr)) {
    if (!is_scalar(expr)) cannot_compile(graph, short_code(expr), " is not a single number")
    return(constant_term(graph, expr))
  }
  graph$steps <- graph$steps + 1
  scope$depth <- scope$depth + 1
  if (scope$depth > expression_limits$depth) {
    cannot_compile(graph, "calls are nested more than ", expression_limits$depth, " deep")
  }
  if (graph$steps > expression_limits$steps) too_large(graph)
  value <- walker(expr, scope)
  scope$depth <- scope$depth - 1
  value
}

is_scalar <- function(x) is_numbers(x) && length(x) == 1

walk_name <- function(name, scope) {
  if (!nzchar(name)) cannot_compile(scope$graph, "a call has an empty argument")
  if (name %in% names(scope$terms)) {
    return(scope$terms[[name]] %||% cannot_compile(scope$graph, "`", name, "` has no value"))
  }
  if (grepl("^[.][.]([.]|[0-9]+)$", name)) cannot_compile(scope$graph, "`...` is not supported")
  env <- scope$env %||% baseenv()
  if (!exists(name, env)) cannot_compile(scope$graph, "`", name, "` was not found")
  outside_term(as.name(name), scope)
}

# `fixed` is a list of local variables.
outside_value <- function(expr, scope, fixed = list()) {
  tryCatch(decoded(eval(expr, fixed, scope$env %||% baseenv())), error = function(e) {
    cannot_compile(scope$graph, short_code(expr), " fails with \"", conditionMessage(e), "\"")
  })
}

# A value from the environment. A flag is compiled in, so that it can choose a branch.
outside_term <- function(expr, scope, fixed = list()) {
  graph <- scope$graph
  value <- outside_value(expr, scope, fixed)
  if (!is_scalar(value)) {
    cannot_compile(graph, short_code(expr), " must be a single number, not ", describe_value(value))
  }
  value <- as.vector(value)
  if (is.logical(value) || identical(expr, quote(pi))) {
    return(constant_term(graph, value))
  }
  key <- paste(format(scope$env), deparse1(expr), sprintf("%a", as.double(value)))
  graph$outside[[key]] <- graph$outside[[key]] %||% number_term(graph, value)
}

walk_call <- function(expr, scope) {
  head <- expr[[1]]
  qualified <- is_call_to(head, "::") && length(head) == 3 && is.name(head[[3]]) &&
    deparse1(head[[2]]) %in% c("base", "stats", "cudastat")
  if (qualified) head <- head[[3]]
  if (!is.name(head)) unsupported(expr, scope)
  name <- as.character(head)
  if (name %in% names(statements)) {
    if (name != "{" && length(expr) < 3) unsupported(expr, scope)
    return(statements[[name]](expr, scope))
  }
  own <- if (!qualified && !is.null(scope$env)) get0(name, scope$env, mode = "function")
  own <- unprepared(own)
  known <- is_known(name, internal = is.null(scope$env))
  # A package that masks a known function, to give it methods, keeps its meaning.
  if (!is_users_function(own) || (known && isNamespace(environment(own)))) own <- NULL
  if (is.null(own) && !known) unsupported(expr, scope)
  terms <- lapply(as.list(expr)[-1], walk, scope)
  if (is.null(own)) apply_known(name, terms, scope) else inline(own, name, terms, scope)
}

unsupported <- function(expr, scope) {
  name <- deparse(expr[[1]], nlines = 1)
  cannot_compile(
    scope$graph, "`", name, "` is not supported, in ", short_code(expr), ". ",
    if (name %in% c("min", "max")) paste0("Use `p", name, "`") else "See `?gpu_map` for what is"
  )
}

is_users_function <- function(f) {
  typeof(f) == "closure" && !isS4(f) &&
    !environmentName(environment(f)) %in% c("base", "stats", "utils", "methods", "cudastat")
}

# The arguments in the order of `f`'s own, with NULL for those not given.
match_terms <- function(f, name, terms, graph) {
  formal <- names(formals(f))
  if ("..." %in% formal) cannot_compile(graph, "`", name, "` takes `...`, which is not supported")
  call <- as.call(c(as.name(name), setNames(as.list(seq_along(terms)), names(terms))))
  matched <- tryCatch(as.list(match.call(f, call))[-1], error = function(e) {
    cannot_compile(graph, "the arguments of `", name, "` must be among (", toString(formal), ")")
  })
  lapply(setNames(nm = formal), function(one) if (!is.null(matched[[one]])) terms[[matched[[one]]]])
}

inline <- function(f, name, terms, caller, env = environment(f)) {
  terms <- match_terms(f, name, terms, caller$graph)
  scope <- new_scope(caller$graph, terms, env, caller$depth)
  defaults <- Filter(Negate(is_empty_argument), formals(f))
  for (one in names(defaults)) {
    if (is.null(terms[[one]])) scope$terms[[one]] <- walk(defaults[[one]], scope)
  }
  walk_body(body(f), scope)
}
