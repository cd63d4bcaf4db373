#' Compile an elementwise function once
#'
#' [gpu_map()] reads `f` afresh at each call, which takes a fraction of a millisecond. For the steps
#' of a loop, `gpu_fuse()` does that once, and returns a function that costs about as much to call
#' as one arithmetic operator.
#'
#' Its arguments are taken as reals. Numbers that `f` takes from outside are read now, so pass those
#' that change as arguments.
#'
#' @param f A function that [gpu_map()] can compile, with named arguments and no `...`.
#' @return A function with the arguments of `f`. They are device arrays or plain numbers, recycled
#'   as by `gpu_map()`, and the result is a `gpu_array`.
#' @examples
#' shrink <- gpu_fuse(function(x, by) sign(x) * pmax(abs(x) - by, 0))
#' x <- gpu_array(-3:3)
#' for (i in 1:4) x <- shrink(x, 0.5)
#' x
#' @export
gpu_fuse <- function(f) {
  label <- substitute(f)
  arguments <- formals(check_function(f))
  if (length(arguments) == 0 || "..." %in% names(arguments)) {
    abort("`f` must have named arguments, and no `...`.")
  }
  program <- compile_reals(f, label = label)
  operands <- as.call(c(list, sapply(names(arguments), as.name)))
  apply <- function(operands) apply_fused(program, operands)
  as.function(c(arguments, as.call(list(apply, operands))), environment(f) %||% baseenv())
}

compile_reals <- function(f, ...) compile_function(f, rep("double", length(formals(f))), ...)

apply_fused <- function(program, operands) {
  if (!.Call(ffi_recycle_evenly, list(operands = operands))) check_map_operands(operands)
  elementwise(program, operands) %||% {
    operands <- lapply(operands, decoded)
    check_map_operands(operands)
    elementwise(program, lapply(operands, as_plain))
  }
}
