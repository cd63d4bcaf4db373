#' Compile a function of arrays
#'
#' Gives a function that returns what `f` returns, in less time. The first call records what `f`
#' does to its arguments. Later calls with arguments of the same shapes replay that record, with no
#' R code between the operations, and with neighbouring operations fused. Below, the function that
#' is recorded is called the *step*.
#'
#' @section What can be recorded:
#' Whatever stays on the device, and gives a result whose shape does not depend on the data:
#' * arithmetic, real and complex; the distribution functions, `ifelse()`, `pmin()` and [gpu_map()];
#' * subscripts and assignments to them, `rep()`, `t()`, `diag()`, `c()`, `cbind()`, `matrix()`,
#'   `outer()`, `sweep()`, [gpu_shift()], [gpu_conv2d()] and [gpu_pool2d()];
#' * sums and other reductions, `cumsum()`, `var()`, `cor()`, `scale()`, `norm()`, `which.max()`,
#'   `apply()`, and `tabulate()` with `nbins`; `rowsum()` and `tapply()` with plain groups, and
#'   `tapply(x, factor(z, levels), f)` with recorded numbers `z`;
#' * `sort()`, `order()`, `rank()`, `median()`, `quantile()` and `findInterval()`;
#' * products with dense, sparse and kernel matrices, `chol()`, `backsolve()`, `solve()`, `det()`,
#'   `mahalanobis()`, `fft()` and `convolve()`;
#' * the generators, such as [gpu_rnorm()], [gpu_rmvnorm()] and [gpu_sample()].
#'
#' The step may use R's `for` loops, `sapply()` and the like, and functions of your own. Single
#' numbers, such as `sum(x)`, stay on the device too. On the GPU, a short step is replayed more
#' slowly if it has `solve()`, `det()`, a kernel product or a transform. `qr()`, `eigen()`, `svd()`
#' and [gpu_cg()] cannot be recorded.
#'
#' While it is recorded, an array has a shape and no values. So it is an error to branch on it, to
#' print it, or to make a shape or names that depend on it, as `x[x > 0]` does. Use `ifelse()` and
#' `unname()` for those; `x[x > 0] <- 0` is allowed. Where a plain argument sets a size or chooses a
#' branch, the function is recorded for each of its values.
#'
#' Each call checks what would change a result's shape or type, and stops with an error: a recorded
#' subscript that is not from 1 to the extent, a missing value that `sort()`, `rank()` or `cov()`
#' would have to handle, or a sum of integers that is too large for one. A recorded covariance for
#' `gpu_rmvnorm()` must be positive definite.
#'
#' An error during a replay, as from `chol()`, is not caught by a `tryCatch()` inside the step: put
#' that around the call. The functions of a family, such as `binomial()$linkinv`, cannot be
#' recorded.
#'
#' The generators give fresh draws at each call, and after [set.seed()] the same ones as in `f`.
#' R's own, such as `rnorm()`, are refused, and so are the random ties of `max.col()` and `rank()`.
#'
#' A change to a variable or function that `f` reads from outside takes effect, because `f` is then
#' recorded again. That takes some milliseconds, so pass values that change often as arguments. A
#' function that calls `get()`, `eval()`, `as.formula()` or the like is recorded at every call. Side
#' effects, such as `cat()` or `<<-`, happen only while recording. A replay gives no warnings, such
#' as those for integer overflow or for a generator's parameter out of range; the result is `NA` all
#' the same.
#'
#' A step may have up to 20,000 array operations, counting every iteration of a loop. The function
#' keeps its latest eight recordings, and their memory, for as long as it exists.
#'
#' @param f A function. Its arguments may be device arrays, plain numbers, vectors and matrices, and
#'   lists of them. Anything else, such as a string, a single logical or a function, is an option:
#'   each value gets a recording of its own.
#' @return A function of class `gpu_compiled`, with the arguments of `f`.
#' @seealso [gpu_iterate()] for loops, and [gpu_grad()] for gradients.
#' @examples
#' standardise <- gpu_compile(function(x) (x - mean(x)) / sqrt(mean((x - mean(x))^2)))
#' standardise(gpu_array(c(1, 2, 6)))
#' standardise(gpu_array(c(5, 0, 1)))
#' @export
gpu_compile <- function(f) {
  check_function(f)
  if (inherits(f, "gpu_compiled")) f else compiled(f, call_by_name, is_state = FALSE)
}

# So that it may fill a slot for a function, as in stats4::mle().
setOldClass(c("gpu_compiled", "function"))

# A function that records and replays `call_with(f, arguments)`. If its first argument `is_state`,
# that is never fixed to its value. `tidied()` drops from the arguments what needs no new recording.
compiled <- function(f, call_with, is_state = TRUE, tidied = identity) {
  force(call_with)
  cache <- new.env(parent = emptyenv())
  formal <- formals(f) %||% if (is.primitive(f)) formals(function(...) NULL)
  first <- if (is_state) setdiff(names(formal)[1], "...")
  record <- function(arguments) {
    cache$lifts_values <- isTRUE(cache$lifts_values) || has_value(arguments)
    arguments <- lowered(arguments, FALSE)
    outputs <- record_outputs(call_with(prepared(f), arguments))
    record_results("end")
    c(outputs, finish_recording())
  }
  replay <- function(arguments) {
    if (length(first) && !identical(names(arguments)[1], first)) {
      abort("The gradient needs `", first, "`, the first argument of `f`.")
    }
    arguments <- tidied(arguments)
    if (is_recording()) {
      return(call_with(prepared(f), arguments))
    }
    if (isTRUE(cache$lifts_values)) arguments <- lifted(arguments, value_name, FALSE)
    found <- find_recording(cache, record, list(f), arguments, is_state)
    filled_in(found$recording$template, run_program(found$recording, found$inputs)$outputs)
  }
  code <- as.call(list(replay, given_arguments_code(names(formal))))
  structure(as.function(c(formal, code), environment()), class = c("gpu_compiled", "function"))
}

# Code that lists the arguments that a call has given, so that `f` applies its own defaults. It
# holds R's functions themselves, since an argument may have the name of one.
given_arguments_code <- function(formal) {
  one <- function(name) {
    listed <- passing_on(list, name)
    if (name == "...") listed else call("if", as.call(list(missing, as.name(name))), NULL, listed)
  }
  as.call(c(c, list(list()), lapply(formal, one)))
}

# R's arithmetic passes a gradient's attribute `value` on. Each new value of an attribute would need
# a recording, so once a function has met that one, it takes it as an input beside its array.
has_value <- function(x) {
  !is.null(value_name(x)) || is_branch(x, FALSE) && any(vapply(x, has_value, NA))
}

value_name <- function(x) if (is_leaf(attr(x, "value", exact = TRUE))) "value"

# The user's function behind one that compiled() has made.
recorded_source <- function(f) {
  while (inherits(f, "gpu_compiled")) f <- environment(f)$f
  f
}

#' @export
print.gpu_compiled <- function(x, ...) {
  cat("A compiled function, with ", count_of(length(environment(x)$cache$recordings), "recording"),
    ", made from\n",
    sep = ""
  )
  print(recorded_source(x), ...)
  invisible(x)
}
