# Turns an integrand into the stages of inst/maths/integrand.h.
#
# The expression compiler knows only single numbers, so code on vectors is first traced. A traced
# vector is the `code` of one element, in terms of leaves and registers. A leaf is a vector of
# constants, or of coordinates' numbers; to index a traced vector is to index its leaves. Each sum
# or product becomes a stage that loops over the elements, and leaves its result in a register.

max_registers <- 32

# The points are uniform, or come from a `mixture`: see mixture_estimate().
integrand_stages <- function(f, box, mixture = NULL) {
  plan <- list2env(parent = emptyenv(), list(
    arg = "f", leaves = list(), registers = list(.r1 = NULL), stages = list(), depth = 0, steps = 0,
    helpers = new.env(parent = baseenv())
  ))
  u <- new_leaf(plan, seq_along(box$lower) - 1, uniform = TRUE)
  drawn <- if (!is.null(mixture)) trace_mixture(plan, u, mixture)
  point <- point_in_box(plan, box, drawn$u %||% u)
  given <- if (length(box$arguments) == 1) {
    list(point$x)
  } else {
    lapply(seq_along(box$arguments), take_elements, plan = plan, x = point$x)
  }
  name <- known_function_name(f)
  value <- if (is.null(name)) {
    trace_function(plan, f, "f", setNames(given, box$arguments))
  } else {
    trace_each(plan, as.name(name), given)
  }
  value <- as_traced(plan, value)
  if (value$length != 1) {
    abort("`f` gives ", value$length, " numbers for a point, not one: is `sum` or `prod` missing?")
  }
  if (!is.null(mixture)) {
    value <- trace_importance(plan, value, point$slope, drawn$log_density, mixture$absolute)
  } else if (!is.null(point$slope)) {
    value <- trace_template(
      plan, quote(if (value == 0) 0 else value * slope),
      value = value, slope = reduce_traced(plan, "prod", point$slope)
    )
  }
  add_stage(plan, value, ".r1", NA)
  lapply(plan$stages, compile_stage, plan)
}

# `size` counts calls as if nothing were shared, which bounds the time that a walk of `code` takes.
traced <- function(code, length, size = 1) {
  structure(list(code = code, length = length, size = size), class = "traced")
}

is_traced <- function(x) inherits(x, "traced")

new_leaf <- function(plan, values, uniform = FALSE) {
  name <- paste0(".v", length(plan$leaves) + 1)
  plan$leaves[[name]] <- list(values = as.vector(values, "double"), uniform = uniform)
  traced(as.name(name), length(values))
}

# Flags and literals stay in the code, where they can choose a branch or simplify a power.
as_traced <- function(plan, x, literal = FALSE) {
  if (is_traced(x)) {
    return(x)
  }
  if (!is_numbers(x) || length(x) == 0) cannot_compile(plan, "it uses ", describe_value(x))
  if (length(x) == 1 && (literal || is.logical(x))) traced(as.vector(x), 1) else new_leaf(plan, x)
}

# `code` with the traced vectors in `parts` put in place of their names.
fill_template <- function(plan, code, parts) {
  lengths <- vapply(parts, `[[`, 0, "length")
  if (length(setdiff(lengths, 1)) > 1) {
    cannot_compile(plan, "it combines vectors of lengths ", toString(setdiff(lengths, 1)))
  }
  size <- 1 + sum(vapply(parts, `[[`, 0, "size")[all.vars(code, unique = FALSE)], na.rm = TRUE)
  if (size > expression_limits$steps) too_large(plan)
  traced(do.call(substitute, list(code, lapply(parts, `[[`, "code"))), max(lengths), size)
}

trace_template <- function(plan, code, ...) fill_template(plan, code, list(...))

trace_each <- function(plan, head, arguments) {
  places <- paste0(".a", seq_along(arguments))
  code <- as.call(c(head, setNames(lapply(places, as.name), names(arguments))))
  fill_template(plan, code, setNames(lapply(arguments, as_traced, plan = plan), places))
}

take_elements <- function(plan, x, index) {
  places <- if (is_numbers(index) && !is_traced(index)) {
    tryCatch(seq_len(x$length)[as.vector(index)], error = function(e) NA)
  }
  if (length(places) == 0 || anyNA(places)) {
    cannot_compile(plan, "an index must be fixed, and pick some of the ", x$length, " elements")
  }
  if (length(running_registers(plan, x))) {
    cannot_compile(plan, "the result of `cumsum` or `cumprod` cannot be indexed")
  }
  leaves <- lapply(leaves_in(plan, x), function(leaf) {
    new_leaf(plan, leaf$values[pmin(places, length(leaf$values))], leaf$uniform)$code
  })
  traced(do.call(substitute, list(x$code, leaves)), length(places), x$size)
}

leaves_in <- function(plan, x) plan$leaves[intersect(all.vars(x$code), names(plan$leaves))]

# The registers of `x` that carry a running sum or product, and so change from step to step.
running_registers <- function(plan, x) {
  Filter(Negate(is.null), plan$registers[intersect(all.vars(x$code), names(plan$registers))])
}

folds <- list(
  sum = list("+", 0), prod = list("*", 1), min = list("pmin", Inf), max = list("pmax", -Inf),
  all = list("&", 1), any = list("|", 0), cumsum = list("+", 0), cumprod = list("*", 1)
)

reduce_traced <- function(plan, name, x) {
  if (x$length == 1 && !name %in% c("all", "any")) {
    return(x)
  }
  if (length(plan$registers) == max_registers) {
    cannot_compile(plan, "it has more than ", max_registers - 1, " sums, products and the like")
  }
  register <- paste0(".r", length(plan$registers) + 1)
  result <- traced(as.name(register), 1)
  update <- trace_each(plan, as.name(folds[[name]][[1]]), list(result, x))
  start <- folds[[name]][[2]]
  if (startsWith(name, "cum")) {
    plan$registers[[register]] <- list(code = update$code, start = start)
    return(update)
  }
  plan$registers[register] <- list(NULL)
  add_stage(plan, update, register, start)
  result
}

add_stage <- function(plan, update, register, start) {
  updates <- running_registers(plan, update)
  updates[[register]] <- list(code = update$code, start = start)
  stage <- list(updates = updates, leaves = leaves_in(plan, update), steps = update$length)
  plan$stages <- c(plan$stages, list(stage))
}

# A leaf that is the same at every step is a launch argument, and the others make up the table.
compile_stage <- function(stage, plan) {
  values <- lapply(stage$leaves, `[[`, "values")
  uniform <- vapply(stage$leaves, `[[`, NA, "uniform")
  fixed <- !uniform & lengths(lapply(values, unique)) == 1
  fixed <- fixed & cumsum(fixed) <= expression_limits$numbers / 2
  rows <- c(values[uniform], values[!uniform & !fixed])
  registers <- names(plan$registers)
  if (length(rows) + length(registers) > expression_limits$nodes) too_large(plan)
  updates <- lapply(registers, function(name) {
    stage$updates[[name]] %||% list(code = as.name(name), start = NA)
  })
  list(
    program = compile_expression(
      lapply(updates, `[[`, "code"), c(names(rows), registers),
      numbers = vapply(values[fixed], `[`, 0, 1), env = plan$helpers, arg = "f"
    ),
    uniforms = sum(uniform),
    table = t(matrix(vapply(rows, rep_len, numeric(stage$steps), stage$steps), stage$steps)),
    start = vapply(updates, `[[`, 0, "start")
  )
}
