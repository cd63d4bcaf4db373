#' Compile an elementwise function once
#'
#' [gpu_map()] translates `f` afresh at each call, which takes a fraction of a millisecond. For the
#' steps of a loop, `gpu_fuse()` does that once, and returns a function that costs about as much to
#' call as one arithmetic operator.
#'
#' Integer and logical arguments are treated as real numbers. Variables that `f` takes from its
#' environment are read when `gpu_fuse()` is called, so pass those that change as arguments.
#'
#' @param f A function that [gpu_map()] can compile, with named arguments and no `...`.
#' @return A function with the arguments of `f`. They are device arrays or plain numbers, recycled
#'   as by `gpu_map()`, and the result is a `gpu_array`, or a list of them if `f` ends in `list()`.
#' @seealso [gpu_compile()] for functions that are not elementwise.
#' @examples
#' shrink <- gpu_fuse(function(x, by) sign(x) * pmax(abs(x) - by, 0))
#' x <- gpu_array(-3:3)
#' for (i in 1:4) x <- shrink(x, 0.5)
#' x
#'
#' polar <- gpu_fuse(function(x, y) list(radius = sqrt(x^2 + y^2), angle = atan2(y, x)))
#' polar(x, 1)
#' @export
gpu_fuse <- function(f) {
  label <- substitute(f)
  arguments <- formals(check_function(f))
  if (length(arguments) == 0 || "..." %in% names(arguments)) {
    abort("`f` must have named arguments, and no `...`.")
  }
  results <- result_functions(f)
  program <- compile_reals(f, label = label, results = results)
  operands <- as.call(c(list, sapply(names(arguments), as.name)))
  apply <- function(operands) apply_fused(program, operands)
  if (length(results)) {
    apply <- function(operands) as_results(apply_fused(program, operands), results)
  }
  as.function(c(arguments, as.call(list(apply, operands))), environment(f) %||% baseenv())
}

compile_reals <- function(f, ...) compile_function(f, rep("double", length(formals(f))), ...)

apply_fused <- function(program, operands) {
  if (!.Call(ffi_recycle_evenly, list(operands = operands))) check_map_operands(operands)
  as_device_result(elementwise(program, operands)) %||% {
    operands <- lapply(operands, decoded)
    check_map_operands(operands)
    elementwise(program, lapply(operands, as_plain))
  }
}

most_results <- 8

# If the user's `f` ends in `list(...)` and returns nowhere else, a function for each element of
# that list. The compiler merges what they share.
result_functions <- function(f) {
  if (!is_users_function(f)) {
    return(NULL)
  }
  lines <- if (is_call_to(body(f), "{")) as.list(body(f))[-1] else list(body(f))
  last <- if (length(lines)) lines[[length(lines)]]
  if (is_call_to(last, "return") && length(last) == 2) last <- last[[2]]
  ending_in <- function(code) as.call(c(as.name("{"), lines[-length(lines)], list(code)))
  if (!is_call_to(last, "list") || length(last) < 2 || "return" %in% all.names(ending_in(last))) {
    return(NULL)
  }
  if (length(last) > most_results + 1) {
    abort("`f` may give at most ", most_results, " results, not ", length(last) - 1, ".")
  }
  lapply(as.list(last)[-1], function(code) `body<-`(f, value = ending_in(code)))
}

as_results <- function(values, results) {
  if (is.null(results)) {
    return(values)
  }
  setNames(if (length(results) == 1) list(values) else values, names(results))
}
