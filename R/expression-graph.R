# The graph that an expression becomes. Equal nodes are one node, and constants are folded.

# It has `room` for so many nodes, of which a program keeps those that it needs.
new_graph <- function(arg, room = 4 * expression_limits$nodes) {
  list2env(parent = emptyenv(), list(
    arg = arg, room = room, steps = 0, ops = character(), operands = list(), values = numeric(),
    numbers = numeric(), outside = list(), known = new.env(parent = emptyenv())
  ))
}

# A node, with the type that R would give its value.
term <- function(node, type) list(node = node, type = unname(type))

# `value` is that of a constant, or the position of an input or a number.
add_node <- function(graph, op, operands, value = 0) {
  key <- paste(c(op, operands, sprintf("%a", as.double(value))), collapse = " ")
  node <- graph$known[[key]]
  if (is.null(node)) {
    node <- graph$known[[key]] <- length(graph$ops) + 1L
    if (node > graph$room) too_large(graph)
    graph$ops[node] <- op
    graph$operands[[node]] <- as.integer(operands)
    graph$values[node] <- value
  }
  node
}

too_large <- function(graph) {
  cannot_compile(graph, "it needs more than ", expression_limits$nodes, " operations")
}

constant_term <- function(graph, value) {
  value <- as.vector(value)
  term(add_node(graph, "constant", NULL, as.double(value)), typeof(value))
}

number_term <- function(graph, value) {
  if (length(graph$numbers) == expression_limits$numbers) {
    cannot_compile(graph, "it uses more than ", expression_limits$numbers, " variables")
  }
  graph$numbers <- c(graph$numbers, as.double(value))
  term(add_node(graph, "number", NULL, length(graph$numbers)), typeof(value))
}

# The value of a term that is constant, else NULL.
constant_of <- function(graph, x) {
  if (graph$ops[x$node] == "constant") as.vector(graph$values[x$node], x$type)
}

apply_primitive <- function(graph, op, terms) {
  terms <- unname(terms)
  meaning <- primitives[[op]]
  constants <- lapply(terms, constant_of, graph = graph)
  if (all(lengths(constants) == 1)) {
    return(constant_term(graph, suppressWarnings(do.call(meaning, constants))))
  }
  samples <- lapply(terms, function(x) as.vector(1, x$type))
  type <- typeof(suppressWarnings(do.call(meaning, samples)))
  nodes <- vapply(terms, `[[`, 0L, "node")
  # An integer NA is carried as NaN, which it is not.
  if (op == "is.nan" && terms[[1]]$type != "double") {
    return(constant_term(graph, FALSE))
  }
  node <- simplified(graph, op, nodes, constants) %||% add_node(graph, op, nodes)
  if (type == "integer" && op %in% c("+", "-", "*", "%%", "%/%", ".negate", ".round", ".signif")) {
    node <- add_node(graph, ".integer", node)
  }
  term(node, type)
}

# A cheaper node with the same value, or NULL.
simplified <- function(graph, op, nodes, constants) {
  is <- function(i, value) isTRUE(constants[[i]] == value)
  plain_factor <- function(x) isTRUE(is.finite(x) && x != 0)
  switch(op,
    "-" = if (is(2, 0)) nodes[1],
    "*" = if (is(1, 1)) nodes[2] else if (is(2, 1)) nodes[1],
    "/" = if (is(2, 1)) nodes[1],
    "^" = if (length(constants[[2]])) simple_power(graph, nodes[1], constants[[2]]),
    ".round" = if (is(2, 0)) add_node(graph, ".rint", nodes[1]),
    ".select" = if (is(1, 0)) nodes[3] else if (is(1, 1)) nodes[2],
    ".times" = if (any(vapply(constants, plain_factor, NA))) {
      simplified(graph, "*", nodes, constants) %||% add_node(graph, "*", nodes)
    }
  )
}

simple_power <- function(graph, base, exponent) {
  square <- function(x) add_node(graph, "*", c(x, x))
  switch(match(exponent, c(0:4, 0.5), nomatch = 7),
    add_node(graph, "constant", NULL, 1),
    base,
    square(base),
    add_node(graph, "*", c(base, square(base))),
    square(square(base)),
    add_node(graph, "sqrt", base),
    NULL
  )
}

needed_nodes <- function(graph, roots) {
  needed <- seq_along(graph$ops) %in% roots
  for (node in rev(seq_len(max(0, roots)))) {
    if (needed[node]) needed[graph$operands[[node]]] <- TRUE
  }
  needed
}

# The nodes that `outputs` need, as the plain list that src/glue/expression.c reads.
as_program <- function(graph, outputs, inputs) {
  if (length(outputs) > expression_limits$outputs) {
    cannot_compile(graph, "it has more than ", expression_limits$outputs, " results")
  }
  roots <- vapply(outputs, `[[`, 0L, "node", USE.NAMES = FALSE)
  needed <- needed_nodes(graph, roots)
  if (sum(needed) > expression_limits$nodes) too_large(graph)
  position <- cumsum(needed)
  list(
    ops = graph$ops[needed],
    operands = vapply(graph$operands[needed], function(x) position[x][1:3], integer(3)),
    values = graph$values[needed], numbers = graph$numbers, inputs = as.character(inputs),
    outputs = position[roots], types = vapply(outputs, `[[`, "", "type", USE.NAMES = FALSE)
  )
}
