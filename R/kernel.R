#' Kernel functions
#'
#' Kernels for [gpu_kernel_matrix()], [gpu_gp()], [gpu_kpca()] and [gpu_svm()]. They combine with
#' `+` and `*`, with each other and with positive numbers.
#'
#' With `d` the Euclidean distance between two points after each column is divided by its
#' lengthscale, and `dot` their dot product:
#'
#' | Kernel | Value |
#' |---|---|
#' | Gaussian | `variance * exp(-d^2 / 2)` |
#' | Matern, `nu = 0.5` | `variance * exp(-d)` |
#' | Matern, `nu = 1.5` | `variance * (1 + s) * exp(-s)`, with `s = sqrt(3) * d` |
#' | Matern, `nu = 2.5` | `variance * (1 + s + s^2 / 3) * exp(-s)`, with `s = sqrt(5) * d` |
#' | periodic | `variance * exp(-2 * sum((sin(pi * (x - y) / period) / lengthscale)^2))` |
#' | Epanechnikov | `max(0, 1 - d^2)`, which is not positive definite |
#' | polynomial | `(scale * dot + offset)^degree` |
#' | linear | `dot` |
#'
#' A combination may use up to seven different distances and dot products.
#'
#' @param lengthscale,period Positive numbers: one, or one for each column of the data.
#' @param variance,scale One positive number.
#' @param nu The smoothness: 0.5, 1.5 or 2.5.
#' @param degree A whole number from 1 to 100.
#' @param offset One number, at least 0.
#' @param formula A one-sided formula in `d`, the Euclidean distance, and `dot`. It may use the
#'   functions that [gpu_map()] lists. Other variables keep the values that they have now.
#' @param ... For `kernel_formula()`, the formula's parameters, as named numbers; [gpu_gp()] learns
#'   the positive ones. For `plot()`, graphical parameters.
#' @return A list of class `gpu_kernel`, with the `family` and its parameters, or for a sum or a
#'   product its `parts`. `coef()` gives the parameters as one named vector.
#' @seealso [gpu_kernel_matrix()], `vignette("smoothing", package = "cudastat")`
#' @examples
#' kernel_matern(2.5, lengthscale = c(1, 10))
#' seasonal <- kernel_periodic(12) * kernel_gaussian(60) + kernel_formula(~ a / (1 + d), a = 0.2)
#' coef(seasonal)
#' plot(seasonal, to = 100)
#' @name gpu_kernel
NULL

new_kernel <- function(family, ...) structure(list(family = family, ...), class = "gpu_kernel")

check_kernel <- function(kernel, arg = deparse(substitute(kernel))) {
  if (!inherits(kernel, "gpu_kernel") || !is.list(kernel) || !is.character(kernel$family)) {
    refuse(kernel, arg, "a kernel, such as `kernel_gaussian()`")
  }
  kernel
}

check_scales <- function(x, arg = deparse(substitute(x))) {
  values <- if (is.numeric(x)) setNames(as.vector(decoded(x), "double"), names(x))
  if (length(values) == 0 || !all(is.finite(values) & values > 0)) {
    refuse(x, arg, "positive finite numbers")
  }
  values
}

#' @rdname gpu_kernel
#' @export
kernel_gaussian <- function(lengthscale = 1, variance = 1) {
  new_kernel("gaussian",
    lengthscale = check_scales(lengthscale), variance = check_number(variance, above = 0)
  )
}

#' @rdname gpu_kernel
#' @export
kernel_matern <- function(nu = 1.5, lengthscale = 1, variance = 1) {
  if (!as_number(nu) %in% c(0.5, 1.5, 2.5)) refuse(nu, "nu", "0.5, 1.5 or 2.5")
  new_kernel("matern",
    nu = as_number(nu), lengthscale = check_scales(lengthscale),
    variance = check_number(variance, above = 0)
  )
}

#' @rdname gpu_kernel
#' @export
kernel_periodic <- function(period = 1, lengthscale = 1, variance = 1) {
  new_kernel("periodic",
    period = check_scales(period), lengthscale = check_scales(lengthscale),
    variance = check_number(variance, above = 0)
  )
}

#' @rdname gpu_kernel
#' @export
kernel_epanechnikov <- function(lengthscale = 1) {
  new_kernel("epanechnikov", lengthscale = check_scales(lengthscale))
}

#' @rdname gpu_kernel
#' @export
kernel_polynomial <- function(degree = 2, scale = 1, offset = 1) {
  new_kernel("polynomial",
    degree = check_count(degree, max = 100), scale = check_number(scale, above = 0),
    offset = check_number(offset, min = 0)
  )
}

#' @rdname gpu_kernel
#' @export
kernel_linear <- function() new_kernel("linear")

#' @rdname gpu_kernel
#' @export
kernel_formula <- function(..., formula) {
  parameters <- list(...)
  # `formula` follows the dots so that it cannot swallow a parameter named `f`.
  if (missing(formula)) {
    first <- match("", names(parameters) %||% character(length(parameters)))
    formula <- if (!is.na(first)) parameters[[first]]
    if (!is.na(first)) parameters <- parameters[-first]
  }
  if (!inherits(formula, "formula") || length(formula) != 2) {
    refuse(formula, "formula", "a one-sided formula, such as `~ exp(-d)`")
  }
  parameters <- check_formula_parameters(parameters)
  if (!any(c("d", "dot") %in% all.vars(formula))) abort("`formula` must use `d` or `dot`.")
  env <- environment(formula) %||% baseenv()
  # The compiler's limits on size and depth also bound the copying below.
  compile_expression(formula[[2]], c("d", "dot"), parameters, env = env)
  # With copies, a kernel neither changes later nor holds on to the caller's data.
  # It is refused now if it needs more than they hold.
  copies <- portable_environment(formula, env, c("d", "dot", names(parameters)), most = Inf)
  parent.env(copies) <- baseenv()
  compile_expression(formula[[2]], c("d", "dot"), parameters, env = copies)
  environment(formula) <- copies
  new_kernel("formula", formula = formula, parameters = parameters)
}

check_formula_parameters <- function(parameters) {
  names <- names(parameters) %||% character(length(parameters))
  if (anyDuplicated(names) || any(names %in% c("", "d", "dot"))) {
    abort("The parameters of `formula` need distinct names, other than `d` and `dot`.")
  }
  vapply(setNames(nm = names), function(name) check_number(parameters[[name]], arg = name), 0)
}

#' @export
Ops.gpu_kernel <- function(e1, e2) {
  operator <- .Generic # nolint: object_usage_linter.
  if (missing(e2) || !operator %in% c("+", "*")) abort("Kernels combine only by `+` and `*`.")
  family <- if (operator == "+") "sum" else "product"
  parts <- lapply(list(e1, e2), function(x) {
    number <- as_number(x)
    if (is.finite(number) && number > 0) x <- new_kernel("constant", variance = number)
    if (!inherits(x, "gpu_kernel")) {
      abort("A kernel combines with kernels and positive numbers, not ", describe_value(x), ".")
    }
    if (x$family == family) x$parts else list(x)
  })
  new_kernel(family, parts = do.call(c, parts))
}

#' @export
format.gpu_kernel <- function(x, digits = 4, ...) {
  if (!is.null(x$parts)) {
    parts <- vapply(x$parts, format, "", digits = digits)
    nested <- vapply(x$parts, function(part) part$family == "sum", NA)
    parts[nested] <- paste0("(", parts[nested], ")")
    return(paste(parts, collapse = if (x$family == "sum") " + " else " * "))
  }
  numbers <- function(values) {
    text <- toString(c(signif(utils::head(values, 12), digits), if (length(values) > 12) "..."))
    if (length(values) > 1) paste0("c(", text, ")") else text
  }
  if (x$family == "constant") {
    return(numbers(x$variance))
  }
  values <- if (x$family == "formula") as.list(x$parameters) else unclass(x)[-1]
  arguments <- sprintf("%s = %s", names(values), vapply(values, numbers, ""))
  if (x$family == "formula") arguments <- c(deparse1(x$formula), arguments)
  paste0("kernel_", x$family, "(", toString(arguments), ")")
}

#' @export
print.gpu_kernel <- function(x, ...) {
  cat(strwrap(format(x, ...), exdent = 2), sep = "\n")
  invisible(x)
}

#' @rdname gpu_kernel
#' @param x A kernel. `plot()` draws its value between the origin and points on the first axis.
#' @param to One positive number: where the plot ends. The default suits the kernel's scales.
#' @export
plot.gpu_kernel <- function(x, to = NULL, ...) {
  table <- kernel_parameters(x)
  scales <- table[table$field %in% c("lengthscale", "period"), ]
  first <- scales$value[scales$place == 1]
  to <- check_number(to %||% (3 * if (length(first)) max(first) else 1), above = 0, arg = "to")
  along <- seq(0, to, length.out = 501)
  points <- outer(along, seq_len(max(1, scales$place)) == 1)
  values <- as.matrix(gpu_kernel_matrix(points, points[1, , drop = FALSE], x))
  plot_with(cbind(along, values), list(type = "l", xlab = "distance", ylab = "kernel"), ...)
  invisible(x)
}
