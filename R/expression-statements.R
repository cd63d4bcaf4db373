# The parts of the language that are not functions of values: blocks, assignment, `if` and `return`.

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
  } else if (is_call_to(expr, "{")) {
    walk(as.call(c(as.list(expr), NA)), scope)
  } else {
    walk(expr, scope)
  }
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
  used <- all.vars(if (is_call_to(expr, "$")) expr[[2]] else expr)
  if (any(used %in% names(scope$terms))) unsupported(expr, scope)
  outside_term(expr, scope)
}

statements <- list(
  "{" = walk_block, "if" = walk_if, "<-" = walk_assignment, "=" = walk_assignment,
  "[" = walk_extraction, "[[" = walk_extraction, "$" = walk_extraction
)
