# The parts of the language that are not functions of values: blocks, assignment, `if`, `for` and
# `return`.

# Walks code whose value is that of the function, so that it may `return()`.
walk_body <- function(expr, scope) walk(expr, scope, walk_tail)

walk_tail <- function(expr, scope) {
  if (is_call_to(expr, "return") && length(expr) == 2) {
    walk_body(expr[[2]], scope)
  } else if (is_call_to(expr, "if")) {
    walk_if(expr, scope, walk_body)
  } else if (is_call_to(expr, "{")) {
    walk_block(expr, scope, tail = TRUE)
  } else {
    walk_call(expr, scope)
  }
}

walk_block <- function(expr, scope, tail = FALSE) {
  lines <- Filter(Negate(is_line_note), as.list(expr)[-1])
  if (length(lines) == 0) cannot_compile(scope$graph, "`{}` has no value")
  for (i in seq_len(length(lines) - 1)) {
    line <- lines[[i]]
    if (is_call_to(line, "for")) line <- unrolled(line, scope)
    if (tail && is_call_to(line, c("if", "{", "return")) && "return" %in% all.names(line)) {
      return(walk_body(followed_by(line, lines[-seq_len(i)]), scope))
    }
    walk_effects(line, scope)
  }
  if (tail) walk_body(lines[[length(lines)]], scope) else walk(lines[[length(lines)]], scope)
}

# A line that may return, with the rest of its block moved into each of its branches.
followed_by <- function(line, rest) {
  block <- function(first) as.call(c(as.name("{"), first, rest))
  switch(as.character(line[[1]]),
    "return" = line,
    "{" = block(as.list(line)[-1]),
    "if" = call("if", line[[2]], block(list(line[[3]])), block(as.list(line)[-(1:3)]))
  )
}

# Walks a line whose value is not used, which lets an `if` go without `else`.
walk_effects <- function(expr, scope) {
  if (is_call_to(expr, "if")) {
    if (length(expr) == 3) expr[[4]] <- NA
    walk(expr, scope, function(expr, scope) walk_if(expr, scope, walk_effects))
  } else if (is_call_to(expr, "for")) {
    walk_effects(unrolled(expr, scope), scope)
  } else if (is_call_to(expr, "{")) {
    walk(as.call(c(as.list(expr), NA)), scope)
  } else {
    walk(expr, scope)
  }
}

# A `for` loop as a block, with its body once for each value. Reals enter as if from outside, so
# that new ones need no new compile.
unrolled <- function(loop, scope) {
  graph <- scope$graph
  if (length(loop) != 4) unsupported(loop, scope)
  fixed <- fixed_variables(loop[[3]], scope) %||%
    cannot_compile(graph, "a loop must run over fixed values, unlike ", short_code(loop[[3]]))
  values <- outside_value(loop[[3]], scope, fixed)
  if (length(values) > expression_limits$steps) too_large(graph)
  if (length(values) && !is_numbers(values)) {
    cannot_compile(graph, "a loop must run over numbers, not ", describe_value(values))
  }
  rounds <- lapply(as.vector(values), function(value) {
    list(call("<-", loop[[2]], if (is.double(value)) call("[[", value, 1) else value), loop[[4]])
  })
  as.call(c(as.name("{"), unlist(rounds, recursive = FALSE)))
}

# The values of the local variables in `expr`, or NULL unless all are known by now.
fixed_variables <- function(expr, scope) {
  graph <- scope$graph
  used <- all.vars(if (is_call_to(expr, "$")) expr[[2]] else expr)
  values <- lapply(scope$terms[intersect(used, names(scope$terms))], function(x) {
    if (any(vapply(graph$outside, identical, NA, x))) {
      as.vector(graph$numbers[graph$values[x$node]], x$type)
    } else if (!is.null(x)) {
      constant_of(graph, x)
    }
  })
  if (all(lengths(values) == 1)) values
}

# Each element takes its own branch: both are computed, and so is every variable that they set.
walk_if <- function(expr, scope, walk_branch = walk) {
  graph <- scope$graph
  if (length(expr) != 4) cannot_compile(graph, short_code(expr), " has no `else`")
  test <- walk(expr[[2]], scope)
  known <- constant_of(graph, test)
  if (length(known) && !is.na(known)) {
    return(walk_branch(expr[[if (known) 3 else 4]], scope))
  }
  before <- scope$terms
  yes <- walk_branch(expr[[3]], scope)
  after_yes <- scope$terms
  scope$terms <- before
  no <- walk_branch(expr[[4]], scope)
  choose <- function(yes, no) {
    if (identical(yes, no)) {
      yes
    } else if (!is.null(yes) && !is.null(no)) {
      apply_primitive(graph, ".select", list(test, yes, no))
    }
  }
  for (name in union(names(after_yes), names(scope$terms))) {
    scope$terms[name] <- list(choose(after_yes[[name]], scope$terms[[name]]))
  }
  apply_primitive(graph, ".select", list(test, yes, no))
}

walk_assignment <- function(expr, scope) {
  if (length(expr) != 3 || !is.name(expr[[2]])) {
    cannot_compile(scope$graph, "only a name can be assigned to, unlike in ", short_code(expr))
  }
  value <- walk(expr[[3]], scope)
  scope$terms[[as.character(expr[[2]])]] <- value
}

# Such as `theta[2]` or `fit$sigma`, which R computes once.
walk_extraction <- function(expr, scope) {
  outside_term(expr, scope, fixed_variables(expr, scope) %||% unsupported(expr, scope))
}

statements <- list(
  "{" = walk_block, "if" = walk_if, "<-" = walk_assignment, "=" = walk_assignment,
  "[" = walk_extraction, "[[" = walk_extraction, "$" = walk_extraction,
  "for" = function(expr, scope) cannot_compile(scope$graph, "a `for` loop has no value")
)
