#' The gradient of a function
#'
#' Turns a function that gives one number, such as a log likelihood, into one that gives its
#' derivatives by every element of its first argument. They come from reverse-mode automatic
#' differentiation, so they are exact to rounding, and together cost about as much as a few calls of
#' `f`, however many there are. The function is recorded and replayed as by [gpu_compile()], whose
#' page says what it may contain.
#'
#' The result can be the `gr` of [optim()], and can be called in a step for [gpu_compile()] or
#' [gpu_iterate()], where its `value` costs nothing unless it is used. It can also be differentiated
#' again: the gradient of its element `i` is row `i` of the Hessian.
#'
#' @section What has a gradient:
#' Arithmetic, mathematical and distribution functions, `ifelse()`, `pmin()` and `pmax()`;
#' subscripts, assignments to them, `rep()`, `t()`, `aperm()`, `diag()`, `c()`, `cbind()`, `rbind()`
#' and [gpu_shift()]; sums, means, products, extremes and [gpu_logsumexp()], of all elements, by
#' margin or by group; `cumsum()` and the like; `sort()`, medians and quantiles; dense, sparse and
#' kernel products, `chol()`, `chol2inv()`, `backsolve()`, `solve()` and `det()`; [gpu_conv2d()] and
#' [gpu_pool2d()]; `fft()` and complex arithmetic. If `theta` reaches an operation that has none,
#' such as `trigamma()`, the error names it.
#'
#' * Comparisons, rounding and whatever gives integers have the derivative 0.
#' * The branch that `ifelse()` does not take adds 0, even where it is `NaN`. So does an element
#'   that `na.rm` leaves out. But if a matrix with `NA` is an argument of `f` and enters a matrix
#'   product, only `na.rm` keeps that `NA` out of the gradient.
#' * Elements that tie for `max()`, `min()` or `median()` share its derivative equally. In `pmax()`
#'   and `pmin()` the first takes all of it, and in `cummax()` and `cummin()` the last. `abs()` has
#'   0 at 0.
#' * `chol()` and the triangular routines read one triangle, so the other gets 0. `det()` of a
#'   singular matrix has no gradient here, and is an error.
#' * A uniform, normal or exponential draw is differentiated in its parameters by
#'   reparameterisation, as `mean + sd * z`. The parameters of other draws may not depend on
#'   `theta`.
#'
#' @param f A function `f(theta, ...)` that gives one number. `theta` is a numeric vector, matrix or
#'   array, plain or on the device, or a list of them, which may be nested. Integers count as reals.
#' @return A function with the arguments of `f`. It gives the gradient, with the shape, names and
#'   precision of `theta`, and plain where `theta` is plain. The attribute `value` holds
#'   `f(theta, ...)`, as a plain number.
#' @seealso [gpu_compile()], [gpu_iterate()], `vignette("likelihood", package = "cudastat")`
#' @examples
#' x <- gpu_array(cbind(1, mtcars$wt))
#' y <- gpu_array(mtcars$am)
#' deviance <- function(beta) -2 * sum(dbinom(y, 1, plogis(x %*% beta), log = TRUE))
#' gradient <- gpu_grad(deviance)
#' gradient(c(intercept = 0, weight = 0))
#' optim(c(0, 0), deviance, gradient, method = "BFGS")$par
#'
#' # Parameters in a list, and a row of the Hessian.
#' log_likelihood <- function(theta, z) sum(dnorm(z, theta$mean, exp(theta$log_sd), log = TRUE))
#' score <- gpu_grad(log_likelihood)
#' theta <- list(mean = 3, log_sd = 0)
#' unlist(score(theta, mtcars$wt))
#' unlist(gpu_grad(function(theta, z) score(theta, z)$mean)(theta, mtcars$wt))
#' @export
gpu_grad <- function(f) compiled(check_function(f), record_gradient, tidied = without_old_value)

# R's arithmetic passes a gradient's `value` on to the next `theta`.
without_old_value <- function(arguments) {
  if (length(arguments) == 0) abort("The gradient needs `theta`, the first argument of `f`.")
  if (!is.null(attr(arguments[[1]], "value", exact = TRUE))) attr(arguments[[1]], "value") <- NULL
  arguments
}

# The gradient of `f` by the first of `arguments`, while a step is being recorded.
record_gradient <- function(f, arguments) {
  theta <- arguments[[1]]
  for (item in items_of(theta)) {
    if (!is.null(item) && (!is_bare_numbers(item) || is.logical(item))) {
      refuse(item, "theta", "numeric, or a list of what is numeric")
    }
  }
  # A stand-in of its own tells `theta` from the same array among the other arguments.
  sources <- lapply(leaves_of(theta), function(x) as_recorded(if (is.double(x)) x else x * 1))
  if (length(sources) == 0) refuse(theta, "theta", "at least one number")
  arguments[[1]] <- with_leaves(theta, sources)
  start <- tape_length()
  value <- call_by_name(f, arguments)
  if (!is_bare_numbers(value) || length(value) != 1) {
    abort("`f` must give one number to have a gradient, not ", describe_form(value), ".")
  }
  adjoints <- gradients_on_tape(tape_since(start), value, sources)
  gradient <- with_leaves(theta, Map(gradient_like, adjoints, sources))
  attr(gradient, "value") <- as.vector(value)
  gradient
}

gradient_like <- function(adjoint, x) {
  names <- if (length(dim(x)) != 1) names(x)
  as_recorded(with_shape(in_full(adjoint, x), dim(x), dimnames(x), names), is_plain_stand_in(x))
}
