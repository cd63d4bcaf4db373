#' Apply an elementwise function in one pass
#'
#' `gpu_map()` compiles `f` and applies it to each element of its arguments, which are recycled. The
#' whole function runs as one pass with no temporary arrays, together with any pending
#' [arithmetic][gpu_array-arithmetic] before and after it.
#'
#' @section What can be compiled:
#' This list holds for every elementwise function or formula that cudastat compiles.
#' * Operators: `+`, `-`, `*`, `/`, `^`, `%%`, `%/%`, the comparisons, `!`, `&`, `|`, `&&`, `||` and
#'   `xor`.
#' * The elementwise members of the `Math` group, from `abs` and `exp` to `round` and `trigamma`,
#'   and `atan2`, `factorial` and `lfactorial`.
#' * `ifelse`, `pmin`, `pmax`, `is.na`, `is.nan`, `is.finite`, `is.infinite`, `as.double`,
#'   `as.numeric`, `as.integer`, `as.logical`, `identity` and `I`.
#' * The [distributions][gpu_array-distributions] without `ncp`, `dcauchy`, `beta`, `lbeta` and
#'   `lchoose`.
#' * Local assignments, `return`, and `if`, where each element takes its own branch. A condition
#'   that is `NA` gives `NA`.
#' * `for` loops over fixed numbers, such as `1:5` or `seq_along(theta)`, without `break` or `next`.
#'   A loop is unrolled, so each iteration counts towards the limits below.
#' * Single numbers from the function's environment, such as `rate`, `theta[2]`, `theta[i]` in a
#'   loop, or `fit$sigma`. A new value needs no new compile.
#' * Functions of your own that keep to this list.
#'
#' Any other call is an error that names it. A function may have up to 1,024 operations, nested up
#' to 100 deep, and take up to 32 arrays and 128 single numbers. There is no warning when it
#' produces `NaN` or when an integer overflows to `NA`.
#'
#' @param f A function, or its name as a string.
#' @param ... The arguments of `f`, matched by name or position: device arrays, or plain numeric or
#'   logical vectors, matrices or arrays. Each length must divide the longest, and arrays of that
#'   length must have the same dimensions.
#' @return A `gpu_array` with the dimensions and names of the first of the longest arguments that
#'   has them. It is in single precision if the real arrays among the arguments all are. If `f` ends
#'   in a call of `list()`, with up to 8 elements, the result is such a list of arrays, all from one
#'   pass.
#' @seealso [gpu_fuse()] to compile a function once for many calls.
#' @examples
#' huber <- function(r, k = 1.345) if (abs(r) <= k) r^2 / 2 else k * (abs(r) - k / 2)
#' residuals <- gpu_array(rnorm(1000))
#' sum(gpu_map(huber, residuals))
#' sum(gpu_map(huber, residuals, k = 2))
#' @export
gpu_map <- function(f, ...) {
  label <- substitute(f)
  if (is.character(f) && all(nzchar(f))) {
    f <- get0(check_string(f), parent.frame(), mode = "function", ifnotfound = f)
  }
  check_function(f)
  operands <- lapply(list(...), decoded)
  check_map_operands(operands)
  named <- vapply(as.list(substitute(list(...)))[-1], is.name, NA)
  operands <- lapply(operands, function(x) if (is_gpu_array(x)) x else as_plain(x))

  # A flag such as `log = TRUE` is compiled in, so that only its own branch is computed.
  is_flag <- vapply(operands, function(x) identical(x, TRUE) || identical(x, FALSE), NA) &
    nzchar(names(operands) %||% "") & seq_along(operands) > 1
  types <- vapply(operands[!is_flag], typeof, "")
  results <- result_functions(f)
  program <- compile_function(f, types, operands[is_flag], label = label, results = results)
  values <- elementwise(program, operands[!is_flag], named = named[!is_flag])
  as_results(as_device_result(values), results)
}

check_map_operands <- function(operands) {
  if (length(operands) == 0) abort("`gpu_map()` needs at least one array to apply `f` to.")
  labels <- sprintf("..%d", seq_along(operands))
  given <- nzchar(names(operands))
  labels[given] <- names(operands)[given]
  sizes <- lengths(operands)
  shape <- NULL
  for (i in seq_along(operands)) {
    x <- operands[[i]]
    if (!is_numbers(x)) refuse(x, labels[i], "numeric, integer or logical")
    if (min(sizes) > 0 && max(sizes) %% sizes[i] != 0) {
      abort(sprintf(
        "`%s` has length %.0f, which does not divide %.0f.", labels[i], sizes[i], max(sizes)
      ))
    }
    if (sizes[i] == max(sizes) && !is.null(dim(x))) check_recycling(list(shape <- shape %||% x, x))
  }
}
