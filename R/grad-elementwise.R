# The gradient of elementwise work, and the fused passes in which the other rules are written.

# `value`, which is computed only the first time that `key` is seen. Compiling a program takes far
# longer than recording it.
cached_program <- function(key, value) {
  if (is.null(the$gradient_programs) || utils::numhash(the$gradient_programs) >= 4096) {
    the$gradient_programs <- utils::hashtab()
  }
  utils::gethash(the$gradient_programs, key) %||% utils::sethash(the$gradient_programs, key, value)
}

# Runs a program on `operands`, with the length and precision of `like`.
run_like <- function(program, operands, like) {
  precision <- stored_precision(like)
  if (common_precision(operands) != precision) {
    program$inputs <- c(program$inputs, "unread")
    operands <- c(operands, list(gpu_array(0, precision)))
  }
  elementwise(program, unname(operands), like = NULL, length = length(like))
}

# The elementwise `.formula` of the named operands, with the length and precision of `.like`. It may
# use the compiler's own functions, such as .times(), in which zero beats Inf and NaN.
by_formula <- function(.formula, .like, ...) {
  operands <- list(...)
  program <- cached_program(list(.formula, names(operands)), {
    replace(compile_expression(.formula, names(operands), env = NULL), "types", "double")
  })
  run_like(program, operands, .like)
}

elementwise_shares <- function(adjoint, args, result, wanted) {
  adjoints <- as_arrays(adjoint)
  results <- as_arrays(result)
  operands <- args$operands
  like <- results[[which.max(lengths(adjoints) > 0)]]
  each <- args[["each"]] %||% 1
  f <- args[["f"]] %||% args$name
  programs <- derivative_programs(f, args[["flags"]], operands, wanted, adjoints)
  if (each > 1) {
    is_read <- seq_along(operands) %in% unlist(lapply(programs, `[[`, "reads"))
    operands[is_read] <- lapply(operands[is_read], spread_out, each, length = length(like))
  }
  available <- c(operands, adjoints, results)
  Map(programs, args$operands, f = function(program, x) {
    if (!is.null(program)) {
      share <- run_derivative(program, available[program$reads], like)
      sum_of_repeats(share, like, length(x), each)
    }
  })
}

run_derivative <- function(program, operands, like) {
  if (all(vapply(operands, is_host_number, NA))) {
    evaluate_expression(program, matrix(as.double(unlist(operands)), 1))[1]
  } else if (identical(program$ops, "input") && length(operands[[1]]) %in% c(1, length(like))) {
    operands[[1]]
  } else {
    run_like(program, operands, like)
  }
}

# For each operand of `f`, a program that gives its share, or NULL for none. A program `reads` some
# of the operands, the results' adjoints and the results, which are counted in that order.
derivative_programs <- function(f, flags, operands, wanted, adjoints) {
  types <- vapply(operands, typeof, "")
  program <- f
  if (is.character(f)) {
    program <- cached_program(list(f, types, flags), compile_known(list(f, operands, flags)))
  }
  exponents <- program$operands[2, program$ops == "^"]
  known <- rep(NA_real_, length(operands))
  for (k in program$values[exponents[program$ops[exponents] == "input"]]) {
    if (is_host_number(operands[[k]]) && operands[[k]] %in% 0:5) known[k] <- operands[[k]]
  }
  seeds <- vapply(adjoints, function(x) if (is.null(x)) 0 else if (identical(x, 1)) 1 else NA, 0)
  key <- list(program[c("ops", "operands", "values", "outputs")], wanted, c(known, seeds))
  programs <- cached_program(key, differentiate_program(program, wanted, known, seeds))
  lapply(programs, function(one) if (!is.null(one)) replace(one, "numbers", list(program$numbers)))
}

# `known` has a number for each operand and `seeds` for each adjoint. One that is NA is read, and
# any other is compiled in, which spares `x^2` its power.
differentiate_program <- function(program, wanted, known, seeds) {
  graph <- new_graph("f")
  fixed <- unname(c(known, seeds))
  inputs <- input_terms(graph, seq_along(fixed), rep("double", length(fixed)))
  inputs[!is.na(fixed)] <- lapply(fixed[!is.na(fixed)], constant_term, graph = graph)
  nodes <- integer(length(program$ops))
  for (i in seq_along(nodes)) {
    operands <- program$operands[, i]
    nodes[i] <- if (program$ops[i] == "input") {
      inputs[[program$values[i]]]$node
    } else {
      add_node(graph, program$ops[i], nodes[operands[!is.na(operands)]], program$values[i])
    }
  }
  outputs <- nodes[program$outputs]
  weighted <- lapply(which(!seeds %in% 0), function(k) {
    apply_primitive(graph, ".times", list(inputs[[length(known) + k]], term(outputs[k], "double")))
  })
  total <- Reduce(function(a, b) apply_primitive(graph, "+", list(a, b)), weighted)
  slopes <- differentiate(graph, total, inputs[which(wanted)])

  # A result is read, where a derivative needs it, and not computed again.
  for (k in which(lengths(graph$operands[outputs]) > 0 & program$types == "double")) {
    graph$ops[outputs[k]] <- "input"
    graph$operands[[outputs[k]]] <- integer()
    graph$values[outputs[k]] <- length(inputs) + k
  }
  programs <- vector("list", length(wanted))
  programs[wanted] <- lapply(slopes, program_of_slope, graph = graph)
  programs
}

program_of_slope <- function(slope, graph) {
  if (isTRUE(constant_of(graph, slope) == 0)) {
    return(NULL)
  }
  program <- as_program(graph, list(term(slope$node, "double")), NULL)
  is_input <- program$ops == "input"
  program$reads <- program$values[is_input]
  program$values[is_input] <- seq_along(program$reads)
  program$inputs <- sprintf("input%d", seq_along(program$reads))
  program
}

# The adjoint of `count` elements that were repeated `each` times and recycled to `length`, from the
# `share` of those copies, in the precision of `like`.
sum_of_repeats <- function(share, like, count, each = 1, length = base::length(like)) {
  if (count == length && each == 1) {
    return(share)
  }
  if (count == 1) each <- length
  cycles <- ceiling(length / (count * each))
  padded <- count * each * cycles
  if (padded == length && length(share) == 1) {
    return(share * (length / count))
  }
  if (length(share) != length) share <- in_full(share, zeros_like(like, length))
  if (padded > length) {
    share <- bind_parts(list(share, 0), c(length, padded - length), across = 1, by_row = FALSE)
  }
  if (padded == count) {
    return(share)
  }
  extents <- if (each == 1) c(count, cycles, 1, 1, 1) else c(1, each, count, cycles, 1)
  reduce_slices(share, "sum", extents)
}

# In the precision of `like`. They take no memory until they are read.
zeros_like <- function(like, length) filled(0, length, precision = stored_precision(like))
