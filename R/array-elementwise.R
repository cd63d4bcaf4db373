# Elementwise work on device arrays. It only extends a graph, which the engine runs as one pass when
# a value or a reduction is needed. See docs/expressions.md.

# Applies `f` to a list of operands, recycled to the longest or to `length`. It gives NULL if the
# engine does not take one of them.
# * `f`: a program, or the name of a function that the compiler knows.
# * `flags`: a named list of that function's TRUE or FALSE arguments.
# * `like`: the operands whose dimensions and names the result takes, the first where they differ.
# * `keep_all`: take their other attributes too?
# * `named`: for each operand, does the user have a variable for it?
# * `each`: how often each element of an operand is repeated.
elementwise <- function(f, operands, flags = NULL, like = operands, keep_all = FALSE, named = NULL,
                        length = NULL, each = 1) {
  .Call(ffi_elementwise, list(
    f = f, operands = operands, flags = flags, like = like, keep_all = keep_all, named = named,
    length = length, each = each
  ))
}

# The engine calls this, with a function's name, its operands and its flags.
compile_known <- function(call) {
  compile_function(call[[1]], vapply(call[[2]], typeof, ""), call[[3]], arg = call[[1]])
}

# rep(x, each = each, length.out = length) with the dimensions `dim`, as a device array that takes
# no memory inside a fused pass. `m - broadcast(v, nrow(m), dim(m))` takes v[j] from column j.
broadcast <- function(x, each = 1, dim = NULL, length = prod(dim)) {
  if (!is_gpu_array(x)) x <- gpu_array(x)
  repeated <- elementwise("identity", list(x), like = NULL, length = length, each = each)
  if (is.null(dim)) repeated else with_shape(repeated, dim)
}

# The same within a recorded step, which would otherwise store every repeat of a constant.
spread_out <- function(x, each, dim = NULL, length = prod(dim)) {
  if (is_recording() && !is_recorded(x)) x <- as_recorded(x, is_plain = TRUE)
  broadcast(x, each, dim, length)
}

# What the function `name`, of the Summary group or "mean" or "anyNA", gives for `x` alone. "any"
# and "all" take only logicals. It is empty for an extreme of no elements, and NULL unless `x` holds
# numbers. `frame` is the user's, where a variable may hold `x`.
summarise <- function(x, name, na_rm, frame = NULL) {
  if (is_recorded(x)) {
    return(recorded_summary(x, name, na_rm))
  }
  .Call(ffi_summarise, list(name = name, x = x, frame = frame, na_rm = na_rm))
}

# Calls `f` on host copies, for arguments that the engine does not take.
call_on_host <- function(f, arguments) {
  name <- if (is_recording() && any_recorded(arguments)) rev(all.names(f))[1]
  if (!is.null(the$recording$mode) && isTRUE(name %in% known_names)) {
    return(ask_mode("elementwise", name, arguments))
  }
  plain <- lapply(arguments, host_copy)
  # By name, so that an error's call does not spell out the data.
  symbols <- sprintf("x%d", seq_along(plain))
  call <- as.call(c(f, setNames(lapply(symbols, as.name), names(plain))))
  eval(call, setNames(plain, symbols), topenv())
}
