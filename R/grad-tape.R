# Reverse-mode differentiation of the recorder's tape.
#
# The adjoint of an array is the derivative of the final number by each of its elements. Its shape
# means nothing, and it may be one number, plain or recorded, that holds for all elements. Rules
# compute adjoints by array operations, which are recorded in their turn.

# The rule for an engine entry, or NULL. To give an entry a gradient, add it here.
gradient_rule <- function(name) {
  switch(name,
    alias = ,
    complex_array = ,
    convert = ,
    reshape = ,
    restore = ,
    upload = new_rule("x", function(adjoint, ...) list(adjoint)),
    elementwise = ,
    operate = new_rule("operands", elementwise_shares),
    gather = new_rule("x", gather_shares),
    scatter = new_rule(c("x", "value"), scatter_shares),
    shift = new_rule("x", shift_shares),
    transpose = new_rule("x", transpose_shares),
    bind = new_rule("parts", bind_shares),
    reduce_slices = new_rule("x", slice_reduction_shares),
    reduce_groups = new_rule("x", group_reduction_shares),
    scan = new_rule("x", scan_shares),
    product = new_rule(c("x", "y"), product_shares),
    symmetric_product = new_rule("x", symmetric_product_shares),
    cholesky = new_rule("x", cholesky_shares),
    cholesky_inverse = new_rule("r", cholesky_inverse_shares),
    triangular_solve = new_rule(c("r", "x"), triangular_solve_shares),
    solve = new_rule(c("a", "b"), solve_shares),
    determinant_factors = new_rule("a", determinant_shares),
    sparse_product = new_rule("x", sparse_product_shares),
    kernel_multiply = new_rule("v", kernel_product_shares),
    select_ranks = new_rule("x", rank_selection_shares),
    complex_apply = new_rule(c("a", "b"), complex_shares),
    fft = new_rule("x", transform_shares),
    patches = new_rule("from", patch_shares),
    summed_patches = new_rule("from", summed_patch_shares),
    pool = new_rule("from", pool_shares)
  )
}

# Puts `result`, which several entries have made, on the tape as one `operation` with the arguments
# in `...`. Its gradient then comes from the rule of that name, and not from those entries.
as_operation <- function(result, operation, ...) {
  if (!is_recorded(result)) {
    return(result)
  }
  .Call(ffi_alias, list(x = result, is_plain = FALSE, operation = operation, ...))
}

# `operands` names the entry's arguments that are arrays, or lists of arrays, with a derivative.
# `shares(adjoint, args, result, wanted)` gives a list of what each of those arrays adds to its own
# adjoint: NULL for nothing, a whole adjoint, or a partial_adjoint(). It may skip any that is not
# `wanted`. Where `result` is a list, so is `adjoint`, with NULL for an unused array. `args` gains
# `skips_missing`: does a later reduction have `na.rm`?
new_rule <- function(operands, shares) list(operands = operands, shares = shares)

# The gradients of `value` by the stand-ins `sources`, from the `entries` of the tape between them.
# One that `value` does not depend on is 0.
gradients_on_tape <- function(entries, value, sources) {
  adjoints <- new.env(parent = emptyenv())
  adjoints_of <- function(keys) unname(mget(keys, adjoints, ifnotfound = list(NULL)))
  if (tape_key(value) != no_key) adjoints[[tape_key(value)]] <- 1
  skips_missing <- FALSE
  for (entry in rev(dependent_entries(entries, sources))) {
    received <- adjoints_of(entry$result_keys)
    if (all(lengths(received) == 0)) next
    if (is.null(entry$rule)) refuse_gradient(entry)
    skips_missing <- skips_missing || isTRUE(entry$args[["na_rm"]])
    shares <- entry$rule$shares(
      if (is.list(entry$result)) received else received[[1]],
      c(entry$args, skips_missing = skips_missing), entry$result, entry$wanted
    )
    for (k in which(entry$wanted & lengths(shares) > 0)) {
      key <- entry$keys[k]
      adjoints[[key]] <- add_share(adjoints[[key]], shares[[k]], entry$operands[[k]])
    }
  }
  lapply(adjoints_of(tape_keys(sources)), `%||%`, 0)
}

no_key <- "none"

# Only a stand-in for reals, or for pairs of them, has an adjoint.
tape_key <- function(x) {
  id <- if ((is.double(x) || is.complex(x)) && length(x) > 0) recorded_id(x)
  if (is.null(id)) no_key else sprintf("%.0f", id)
}

tape_keys <- function(arrays) vapply(arrays, tape_key, "", USE.NAMES = FALSE)

as_arrays <- function(x) if (is.list(x)) x else list(x)

arrays_within <- function(x) {
  if (is.list(x)) do.call(c, unname(lapply(x, arrays_within))) else list(x)
}

# The entries that make reals from anything that depends on `sources`. Each gains its `rule`, its
# `operands` with their `keys`, which of those are `wanted` as they depend on `sources`, and its
# `result_keys`.
dependent_entries <- function(entries, sources) {
  dependent <- new.env(parent = emptyenv())
  depend <- function(keys) lengths(mget(keys, dependent, ifnotfound = list(NULL)), FALSE) > 0
  for (key in tape_keys(sources)) dependent[[key]] <- TRUE
  entries <- lapply(entries, function(entry) {
    operation <- if (entry$name == "alias") entry$args[["operation"]]
    rule <- gradient_rule(operation %||% entry$name)
    operands <- arrays_within(if (is.null(rule)) entry$args else entry$args[rule$operands])
    keys <- tape_keys(operands)
    wanted <- depend(keys)
    if (!any(wanted)) {
      return(NULL)
    }
    # Counts are not reals, but their distribution does change smoothly.
    if (entry$name == "draw") refuse_gradient(entry)
    result_keys <- tape_keys(as_arrays(entry$result))
    # A result that has only new attributes shares its operand's adjoint.
    made <- result_keys[result_keys != no_key & !depend(result_keys)]
    for (key in made) dependent[[key]] <- TRUE
    if (length(made)) c(entry, mget(c("rule", "operands", "keys", "wanted", "result_keys")))
  })
  entries[lengths(entries) > 0]
}

refuse_gradient <- function(entry) {
  name <- gsub("_", " ", entry$args[["family"]] %||% entry$name)
  if (entry$name != "draw") {
    abort("The operation `", name, "` has no gradient, and `theta` reaches it.", kind = "gradient")
  }
  abort(
    "Draws from the ", name, " distribution have no gradient, and `theta` reaches a parameter.",
    kind = "gradient"
  )
}

# The adjoint of `x` so far, which may be NULL, plus a rule's `share`.
add_share <- function(so_far, share, x) {
  if (is.list(share)) {
    return(add_partial_adjoint(so_far, share, x))
  }
  share <- in_precision_of(share, x)
  if (is.null(so_far)) {
    share
  } else if (is_host_number(so_far) && is_host_number(share)) {
    so_far + share
  } else {
    elementwise("+", list(so_far, share), like = NULL)
  }
}

is_host_number <- function(x) length(x) == 1 && !is_gpu_array(x)

# Unlike precision_of(), it also answers for a plain stand-in.
stored_precision <- function(x) {
  if (identical(attr(x, "precision"), "single")) "single" else "double"
}

# A share that leaves the arithmetic of `x` in its precision.
in_precision_of <- function(share, x) {
  if (is_host_number(share)) {
    return(as.double(share))
  }
  wanted <- stored_precision(x)
  if (is_gpu_array(share) && is.double(share) && stored_precision(share) == wanted) {
    share
  } else if (length(share) == 1 && is.double(share)) {
    as_recorded(share, is_plain = TRUE)
  } else {
    gpu_array(share, wanted)
  }
}

# An adjoint with an element for each of `x`, in its precision, as a device array.
in_full <- function(adjoint, x, dim = NULL) {
  precision <- stored_precision(x)
  if (is_host_number(adjoint)) {
    return(filled(adjoint, length(x), dim, precision))
  }
  if (length(adjoint) != length(x) || stored_precision(adjoint) != precision) {
    adjoint <- by_formula(quote(adjoint), x, adjoint = adjoint)
  }
  with_shape(adjoint, dim)
}
