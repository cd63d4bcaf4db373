#' Arithmetic on device arrays
#'
#' The operators, the `Math` group and the tests for missing values work on a [gpu_array()] as they
#' do on a plain vector or matrix, and return a `gpu_array`. Plain and device operands mix in either
#' order. A plain operand adopts the precision of the array, and single with double gives double.
#'
#' A chain of these operations waits until its value is needed, and then runs as one pass over the
#' data, with no temporary arrays. A [sum()] or another [summary][gpu_array-summary] at the end of
#' the chain joins that pass. So time such code with [gpu_time()]. For the same reason, there is no
#' warning when `NaN` is produced, as by `sqrt(-1)`. Integer overflow does warn.
#'
#' @param e1,e2,x Device arrays, or plain numeric or logical vectors, matrices or arrays. With an
#'   operand of any other kind, such as a date or a data frame, R works on the array's host copy.
#' @param digits,... Numbers: `digits` for [round()] and [signif()], and `base` for [log()].
#' @return A `gpu_array`.
#' @seealso [gpu_map()] to fuse a function of your own.
#' @examples
#' x <- gpu_array(c(a = 1, b = 4, c = NA))
#' as.vector(round(sqrt(x) / 3, 2))
#' sum(exp(-(x - 2)^2 / 2), na.rm = TRUE)
#' @name gpu_array-arithmetic
#' @aliases Ops,ts,ts-method
#' @evalRd sprintf("\\alias{Ops,%s-method}", sapply(operator_signatures, paste, collapse = ","))
NULL

#' @rdname gpu_array-arithmetic
#' @export
Ops.gpu_array <- function(e1, e2) {
  .Call(ffi_operate, list(
    name = .Generic, # nolint: object_usage_linter.
    operands = if (missing(e2)) list(e1) else list(e1, e2), code = substitute(list(e1, e2))
  ))
}

# `code` is what the user wrote for `x`.
operate <- function(name, x, code) {
  .Call(ffi_operate, list(name = name, operands = list(x), code = call("list", code)))
}

# The engine calls this, with an operator and operands that it does not take.
operate_on_host <- function(call) {
  if (any(vapply(call[[2]], is_encoded, NA))) {
    return(do.call(call[[1]], lapply(call[[2]], decoded)))
  }
  operate_on_complex(call[[1]], call[[2]]) %||% call_on_host(as.name(call[[1]]), call[[2]])
}

# Base R has S4 methods for arrays and structures, which would otherwise be nearer than these.
operator_signatures <- local({
  others <- c("gpu_array", "gpu_tensor", "vector", "structure", "array", "ANY")
  signatures <- c(Map(c, "gpu_array", others), Map(c, others, "gpu_array"))
  unique(c(signatures, list(c("gpu_tensor", "gpu_tensor"))))
})

#' @exportMethod Ops
NULL

for (classes in operator_signatures) setMethod("Ops", unname(classes), Ops.gpu_array)

# The engine calls this for two operands whose shapes differ.
check_recycling <- function(operands) {
  dim1 <- dim(operands[[1]])
  dim2 <- dim(operands[[2]])
  if (!is.null(dim1) && !is.null(dim2)) {
    if (length(dim1) != length(dim2) || any(dim1 != dim2)) {
      abort(
        "non-conformable arrays: ", paste(dim1, collapse = " x "), " and ",
        paste(dim2, collapse = " x "), "."
      )
    }
    return(invisible())
  }
  sizes <- lengths(operands)
  if (min(sizes) > 1 && sizes[1] != sizes[2]) {
    if (!is.null(if (sizes[1] < sizes[2]) dim1 else dim2)) {
      abort(sprintf(
        "dims [product %.0f] do not match the length of object [%.0f].", min(sizes), max(sizes)
      ))
    }
    if (max(sizes) %% min(sizes) != 0) {
      warn("longer object length is not a multiple of shorter object length", kind = "recycling")
    }
  }
}

# R warns of overflow at once, but the result is not computed yet. So each integer array carries a
# bound on its size, and only an operation whose bound is too large is checked.
# The engine calls this, with the operator, its operands and its result.
watch_overflow <- function(call) {
  op <- call[[1]]
  operands <- call[[2]]
  if (!op %in% c("+", "-", "*")) {
    return()
  }
  bounds <- vapply(operands, integer_bound, 0)
  bound <- if (op == "*") prod(bounds) else sum(bounds)
  if (bound > .Machine$integer.max) {
    bound <- largest_size(elementwise(op, list(operands[[1]] * 1, operands[[2]])))
    if (bound > .Machine$integer.max) warn("NAs produced by integer overflow", kind = "overflow")
  }
  .Call(ffi_integer_bound, list(x = call[[3]], bound = min(bound, .Machine$integer.max)))
}

integer_bound <- function(x) {
  if (is.logical(x)) {
    return(1)
  }
  known <- .Call(ffi_integer_bound, list(x = x, bound = NULL))
  if (is.nan(known)) .Call(ffi_integer_bound, list(x = x, bound = known <- largest_size(x)))
  known
}

largest_size <- function(x) {
  if (!is.object(x)) {
    return(max(0, x, -min(0, x, na.rm = TRUE), na.rm = TRUE))
  }
  max(0, abs(summarise(x, "range", TRUE)))
}

#' @rdname gpu_array-arithmetic
#' @export
Math.gpu_array <- function(x, ...) {
  apply_math(.Generic, x, substitute(x), ...) # nolint: object_usage_linter.
}

apply_math <- function(name, x, code, ...) {
  if (startsWith(name, "cum")) {
    get(paste0(name, ".gpu_array"))(x)
  } else if (...length() == 0 || name == "trunc") {
    operate(name, x, code)
  } else if (name == "log" && !is_gpu_array(x) && is_gpu_array(..1)) {
    # For `log(base = 2, x = y)`, R hands the method each value under the other's name.
    apply_math(name, ..1, NULL, x)
  } else {
    elementwise(name, list(x, ...), keep_all = TRUE, named = is.name(code)) %||%
      call_on_host(as.name(name), list(x, ...))
  }
}

#' @rdname gpu_array-arithmetic
#' @export
setMethod("Math", "gpu_array", function(x) {
  apply_math(.Generic, x, substitute(x)) # nolint: object_usage_linter.
})

#' @rdname gpu_array-arithmetic
#' @export
setMethod("log", "gpu_array", function(x, ...) apply_math("log", x, substitute(x), ...))

#' @rdname gpu_array-arithmetic
#' @export
setMethod("Math2", "gpu_array", function(x, digits) {
  name <- .Generic # nolint: object_usage_linter.
  code <- substitute(x)
  if (missing(digits)) apply_math(name, x, code) else apply_math(name, x, code, digits)
})

#' @rdname gpu_array-arithmetic
#' @export
is.na.gpu_array <- function(x) operate("is.na", x, substitute(x))

#' @rdname gpu_array-arithmetic
#' @export
is.nan.gpu_array <- function(x) operate("is.nan", x, substitute(x))

#' @rdname gpu_array-arithmetic
#' @export
is.finite.gpu_array <- function(x) operate("is.finite", x, substitute(x))

#' @rdname gpu_array-arithmetic
#' @export
is.infinite.gpu_array <- function(x) operate("is.infinite", x, substitute(x))
