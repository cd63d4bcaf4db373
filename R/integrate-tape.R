# Turns the tape of an integrand into the stages of inst/maths/integrand.h.
#
# A recorded vector becomes a node of one expression graph, which gives any one of its elements. The
# graph's inputs are registers and rows of a table. A row holds constants, or the numbers of the
# coordinates whose uniforms it stands for; to index a vector is to index its rows. Each reduction
# is a stage that loops over the elements, and leaves its result in a register.

max_registers <- 32

stage_folds <- lapply(FUN = setNames, nm = c("step", "start"), list(
  sum = list("+", 0), prod = list("*", 1), min = list("pmin", Inf), max = list("pmax", -Inf),
  all = list("&", 1), any = list("|", 0)
))

# `u` is the stand-in for the uniforms, and `value` the integrand's.
stages_of_tape <- function(tape, u, value) {
  graph <- new_graph("f", room = 16 * expression_limits$nodes)
  graph$nodes <- new.env(parent = emptyenv())
  graph$nodes[[node_key(u)]] <- row_node(graph, seq_along(u) - 1, "uniform")
  last <- list(register = input_node(graph, list(kind = "register", start = NA)), steps = 1)
  withCallingHandlers(
    for (place in seq_along(tape)) {
      results <- as_arrays(tape[[place]]$result)
      if (length(results[[1]]) == 0) next
      nodes <- entry_nodes(graph, tape[[place]]$name, tape[[place]]$args, results[[1]])
      for (k in seq_along(results)) graph$nodes[[node_key(results[[k]])]] <- nodes[k]
    },
    cudastat_error_argument = function(e) {
      invokeRestart("refuse_entry", place, sub("^Cannot compile `f`: ", "", e$message))
    }
  )
  last$update <- node_of(graph, value)
  lapply(c(graph$stages, list(last)), compile_stage, graph)
}

node_key <- function(x) sprintf("%.0f", recorded_id(x))

node_of <- function(graph, x) {
  if (is_recorded(x)) graph$nodes[[node_key(x)]] else row_node(graph, as_plain(x))
}

input_node <- function(graph, input) {
  graph$inputs <- c(graph$inputs, list(input))
  add_node(graph, "input", NULL, length(graph$inputs))
}

row_node <- function(graph, values, kind = "constants") {
  row <- list(kind = kind, values = as.vector(values, "double"))
  if (kind == "constants" && length(unique(row$values)) == 1) {
    return(constant_term(graph, row$values[1])$node)
  }
  known <- Position(function(other) identical(other, row), graph$inputs)
  if (is.na(known)) input_node(graph, row) else add_node(graph, "input", NULL, known)
}

known_node <- function(graph, name, nodes, types = "double", flags = NULL) {
  terms <- c(Map(term, nodes, types), lapply(flags, constant_term, graph = graph))
  apply_known(name, terms, new_scope(graph, list(), NULL))$node
}

# Builds the `roots` of `source` anew in `graph`, with what `leaf(node)` gives for its leaves.
copy_nodes <- function(graph, source, roots, leaf) {
  copies <- integer()
  for (i in which(needed_nodes(source, roots))) {
    terms <- lapply(copies[source$operands[[i]]], term, "double")
    copies[i] <- if (length(terms)) apply_primitive(graph, source$ops[i], terms)$node else leaf(i)
  }
  copies[roots]
}

indexed_node <- function(graph, x, places) {
  node <- node_of(graph, x)
  if (length(x) == 1 || length(places) == length(x) && !is.unsorted(places, strictly = TRUE)) {
    return(node)
  }
  copy_nodes(graph, graph, node, function(leaf) {
    input <- if (graph$ops[leaf] == "input") graph$inputs[[graph$values[leaf]]]
    if (!is.null(input$running)) abort("the result of `cumsum` or its kin cannot be indexed")
    if (length(input$values) > 1) row_node(graph, input$values[places], input$kind) else leaf
  })
}

# The elements at `places` of all the `parts` in a row.
picked_node <- function(graph, parts, places) {
  ends <- c(0, cumsum(lengths(parts)))
  if (anyNA(places) || any(places > max(ends))) abort("an index is NA or out of range")
  owners <- findInterval(places - 1, ends)
  node <- NULL
  for (k in unique(owners)) {
    is_own <- owners == k
    own <- indexed_node(graph, parts[[k]], ifelse(is_own, places, places[is_own][1]) - ends[k])
    if (!is.null(node)) own <- known_node(graph, ".select", c(row_node(graph, is_own), own, node))
    node <- own
  }
  node
}

selected_places <- function(args) {
  if (has_recorded(args$axes)) abort("an index may not depend on the point")
  offsets <- Map(function(axis, by) (trunc(axis_places(axis)) - 1) * by, args$axes, args$strides)
  1 + c(Reduce(function(a, b) outer(a, b, `+`), offsets))
}

entry_nodes <- function(graph, name, args, result) {
  x <- args[["x"]]
  if (name %in% c("operate", "elementwise")) {
    return(elementwise_nodes(graph, args[["f"]] %||% args[["name"]], args, result))
  }
  if (any(recorded_ids(args) %in% the$recording$ragged)) abort("a length depends on the point")
  if (name %in% c("alias", "convert", "reshape", "restore", "upload")) {
    return(node_of(graph, x))
  }
  switch(name,
    gather = picked_node(graph, list(x), selected_places(args)),
    transpose = indexed_node(graph, x, c(t(array(seq_along(x), dim(x))))),
    scatter = {
      to <- selected_places(args)
      from <- length(x) + rep_len(seq_along(args$value), length(to))[!is.na(to)]
      picked_node(graph, list(x, args$value), replace(seq_along(x), to[!is.na(to)], from))
    },
    bind = {
      firsts <- cumsum(c(0, lengths(args$parts)))
      blocks <- lapply(which(args$sizes > 0), function(k) {
        dim <- c(args$sizes[k], args$across)
        array(firsts[k] + seq_along(args$parts[[k]]), if (args$by_row) dim else rev(dim))
      })
      picked_node(graph, args$parts, c(do.call(if (args$by_row) rbind else cbind, blocks)))
    },
    product = product_node(graph, x, args$y, dim(result), args$transpose_x, args$transpose_y),
    symmetric_product = product_node(graph, x, x, dim(result), !args$outer, args$outer),
    scan = fold_node(graph, sub("product", "prod", args$kind), node_of(graph, x), length(x), TRUE),
    reduce_slices = {
      if (length(result) > 1 || args$na_rm) abort("a margin or `na.rm` is not supported")
      total <- fold_node(graph, sub("mean", "sum", args$statistic), node_of(graph, x), length(x))
      known_node(graph, "/", c(total, row_node(graph, length(x)^(args$statistic == "mean"))))
    },
    abort(if (name == "draw") no_draws else no_stage)
  )
}

# A result is ragged, as in merge_ways(), unless an operand that is not gives it its length.
elementwise_nodes <- function(graph, f, args, result) {
  operands <- args$operands
  is_ragged <- vapply(operands, function(x) any(recorded_id(x) %in% the$recording$ragged), NA)
  is_long <- !is_ragged & lengths(operands) > 1
  if (any(is_ragged) && !any(if (identical(f, "ifelse")) is_long[1] else is_long)) {
    the$recording$ragged <- c(the$recording$ragged, recorded_id(result))
  }
  nodes <- lapply(operands, function(x) {
    indexed_node(graph, x, rep(seq_along(x), each = args$each %||% 1, length.out = length(result)))
  })
  if (is.character(f)) {
    return(known_node(graph, f, nodes, vapply(operands, typeof, ""), args$flags))
  }
  graph$literals <- c(graph$literals, f$values[f$ops == "constant"])
  f$operands <- lapply(asplit(f$operands, 2), function(x) x[!is.na(x)])
  copy_nodes(graph, f, f$outputs, function(leaf) {
    value <- if (f$ops[leaf] == "number") f$numbers[f$values[leaf]] else f$values[leaf]
    if (f$ops[leaf] == "input") nodes[[value]] else row_node(graph, value)
  })
}

# An inner product is a stage. Any other is written out, term by term.
product_node <- function(graph, x, y, dim, transpose_x, transpose_y) {
  left <- matrix(seq_along(x), dim[1], byrow = transpose_x)
  right <- matrix(seq_along(y), ncol = dim[2], byrow = transpose_y)
  times <- function(k) {
    i <- rep(left[, k], dim[2])
    j <- rep(right[k, ], each = dim[1])
    known_node(graph, "*", c(indexed_node(graph, x, i), indexed_node(graph, y, j)))
  }
  if (all(dim == 1)) {
    return(fold_node(graph, "sum", times(seq_along(x)), length(x)))
  }
  if (ncol(left) > expression_limits$nodes / 4) too_large(graph)
  Reduce(function(a, b) known_node(graph, "+", c(a, b)), lapply(seq_len(ncol(left)), times))
}

# A running result has no stage of its own: each stage that uses it updates its register.
fold_node <- function(graph, name, node, steps, is_running = FALSE) {
  force(node)
  fold <- stage_folds[[name]] %||% abort(no_stage)
  if (steps == 1) {
    return(node)
  }
  if (sum(vapply(graph$inputs, `[[`, "", "kind") == "register") == max_registers) {
    abort("it has more than ", max_registers - 1, " sums, products and the like")
  }
  register <- input_node(graph, list(kind = "register", start = fold$start))
  update <- known_node(graph, fold$step, c(register, node))
  if (is_running) {
    return(graph$inputs[[graph$values[register]]]$running <- update)
  }
  graph$stages <- c(graph$stages, list(list(register = register, update = update, steps = steps)))
  register
}

compile_stage <- function(stage, graph) {
  kinds <- vapply(graph$inputs, `[[`, "", "kind")
  nodes <- which(graph$ops == "input")
  is_used <- needed_nodes(graph, stage$update)[nodes]
  rows <- c(which(is_used & kinds == "uniform"), which(is_used & kinds == "constants"))
  registers <- which(kinds == "register")
  if (length(c(rows, registers)) > expression_limits$nodes) too_large(graph)
  updates <- lapply(registers, function(i) {
    if (nodes[i] == stage$register) stage$update else if (is_used[i]) graph$inputs[[i]]$running
  })
  outputs <- lapply(Map(`%||%`, updates, nodes[registers]), term, "double")
  program <- with_launch_numbers(as_program(graph, outputs, c(rows, registers)), graph$literals)
  is_input <- program$ops == "input"
  program$values[is_input] <- match(program$values[is_input], c(rows, registers))
  table <- lapply(graph$inputs[rows], function(row) rep_len(row$values, stage$steps))
  start <- replace(vapply(graph$inputs[registers], `[[`, 0, "start"), lengths(updates) == 0, NA)
  list(
    program = program, uniforms = sum(kinds[rows] == "uniform"), start = start,
    table = matrix(as.double(unlist(table)), ncol = stage$steps, byrow = TRUE)
  )
}

# Most constants become launch arguments, so that new bounds or variables need no new compile.
with_launch_numbers <- function(program, literals) {
  stays <- abs(program$values) %in% c(abs(literals %||% 0), 0, 0.5, 1, 2, Inf, NA, NaN)
  lifted <- utils::head(which(program$ops == "constant" & !stays), expression_limits$numbers)
  program$numbers <- program$values[lifted]
  program$ops[lifted] <- "number"
  program$values[lifted] <- seq_along(lifted)
  program
}
